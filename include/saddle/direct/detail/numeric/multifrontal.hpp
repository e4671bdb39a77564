#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/memory_space.hpp>

// What each backend of the multifrontal LDL^T is given. Columns are those of its `front_tree`, and
// every pointer is into the executor's memory.
namespace saddle::detail::direct {

/// The matrix to factor. `below` goes with the tree's `entry_rows`.
struct matrix_values {
  const double* diagonal;
  const double* below;
  /// The sign for each column's pivot, should it be replaced. Null if none may be, as in a
  /// matrix that is meant to be definite.
  const std::int8_t* expected_signs;
};

/// The results of a factorisation.
struct factor_storage {
  /// L, and whatever else the backend needs, in its own layout: `storage_size()` elements, which
  /// may hold anything when `factor` begins.
  double* fronts;
  /// The diagonal of the inverse of D.
  double* inverse_diagonal;
  /// Its entry beside the diagonal, at each column that opens a pair. Null if none does.
  double* inverse_beside;
};

/// Right-hand sides, one after another, which a solve overwrites with their solutions.
template <class T>
struct sides_of {
  T* values;
  int count;
  /// `count * solve_scratch_size()` elements, which may hold anything.
  T* scratch;
};

using solve_sides = sides_of<double>;

/// Kernels read this before they touch a `factor_storage`, and return at once if it is 0. So a
/// graph can hold steps that prove needless, and can outlive the storage. The host does not call a
/// backend whose gate is shut.
using gate = const int*;

SADDLE_HOST_DEVICE inline bool lets_through([[maybe_unused]] gate flag) {
#ifdef __CUDA_ARCH__
  return __ldg(flag) != 0;
#else
  return true;
#endif
}

/// Each backend has these members. Only the constructor may wait or allocate.
///
///   static constexpr cost_model costs;
///   multifrontal(exec, front_tree&&);       tables, in proportion to the tree's own
///   size_type table_bytes();
///   size_type factor_bytes();               the part of the storage that a solve reads
///   size_type storage_size();
///   size_type solve_scratch_size();
///   void factor(exec, matrix_values, factor_storage, gate);
///   void solve(exec, factor_storage, solve_sides, gate);
template <memory_space Space>
class multifrontal {
  static_assert(sizeof(Space) == 0, "the CUDA executor needs <saddle/direct.cuh>");
};

}  // namespace saddle::detail::direct
