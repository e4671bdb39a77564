#pragma once

#include <complex>
#include <concepts>

#include <saddle/core/memory_space.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>

// What each backend of the multifrontal L D U is given. L and U have unit diagonals, and U
// transposed has the pattern of L. Columns are those of its `front_tree`, which has no pairs, and
// every pointer is into the executor's memory.
namespace saddle::detail::direct {

template <class T>
concept lu_scalar = std::same_as<T, double> || std::same_as<T, std::complex<double>>;

/// Entries (i, j) and (j, i), where i > j.
template <class T>
struct alignas(16) mirrored {
  T below;
  T above;
};

/// The matrix to factor. The size of a complex number is here the larger of its parts' magnitudes.
template <lu_scalar T>
struct lu_values {
  const T* diagonal;
  /// Goes with the tree's `entry_rows`. What the matrix lacks is zero.
  const mirrored<T>* beside;
  /// Stands in for any pivot of a smaller size. If it is 0, none is replaced.
  double least_pivot;
};

/// The results of a factorisation, which may all hold anything when `factor` begins.
template <lu_scalar T>
struct lu_storage {
  /// L and U, and whatever else the backend needs: `storage_size()` elements, aligned to 16 bytes.
  T* fronts;
  /// The inverse of D. If any entry of the matrix is not finite, one of these is 0 or not finite.
  T* inverse_diagonal;
  /// For each pivot, the largest size below it in L D, and the largest beside it in D U. These give
  /// the largest multiplier, and the growth. A solve does not read them.
  mirrored<double>* largest;
};

/// To solve with the conjugate transpose, conjugate the sides and the solutions.
enum class lu_form : bool { plain, transposed };

/// Each backend has these members. Only the constructor may wait or allocate. Sizes count `T`s.
///
///   static constexpr cost_model costs;
///   lu_fronts(exec, front_tree&&);
///   size_type table_bytes();
///   size_type factor_bytes();
///   size_type storage_size();
///   size_type solve_scratch_size();
///   void factor(exec, lu_values<T>, lu_storage<T>, gate);
///   void solve(exec, lu_storage<T>, sides_of<T>, lu_form, gate);
template <memory_space Space, lu_scalar T>
class lu_fronts {
  static_assert(sizeof(Space) == 0, "the CUDA executor needs <saddle/direct.cuh>");
};

}  // namespace saddle::detail::direct
