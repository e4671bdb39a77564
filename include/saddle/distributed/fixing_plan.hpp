#pragma once

// Fixes some unknowns of a distributed system at given values, as a Dirichlet condition does.

#include <cstddef>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/detail/assembly/fixing.hpp>
#include <saddle/distributed/matrix.hpp>

namespace saddle::mpi {

/// `saddle::fixing_plan` across ranks. It serves every matrix of one `assembly_plan`, and keeps the
/// columns that it clears for as long as their matrix lives. Move-only.
///
/// Every call is collective, allocates and waits. Misuse on any rank throws on all, on either
/// executor, before anything is written. Results repeat as those of `mpi::spmv` do.
template <memory_space Space>
class fixing_plan {
 public:
  using space = Space;

  fixing_plan() = default;

  /// `fixed` holds global indices. Any rank may list any unknown, and several may list the same.
  /// Each needs a stored diagonal entry. The matrix's values are not read.
  template <executor_for<Space> Executor, real_or_complex T, element Index>
    requires index_integer<std::remove_const_t<Index>>
  SADDLE_PER_TARGET fixing_plan(const Executor& exec, const matrix<T, Space>& a,
                                array_view<Index, Space> fixed)
      : fixer_{exec, a, array_view<const Index, Space>{fixed}, "mpi::fixing_plan"} {}

  /// The memory that this rank's plan holds, apart from the matrix's pattern.
  [[nodiscard]] std::size_t bytes() const noexcept { return fixer_.bytes(); }

  /// Subtracts the fixed columns, times `fixed_values`, from this rank's part of the right-hand
  /// side. Then it clears the fixed rows and columns, and leaves the equations `diagonal` x =
  /// `diagonal` value. `fixed_values` has a value for each unknown that this rank listed.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
  SADDLE_PER_TARGET void apply(const Executor& exec, array_view<U, Space> fixed_values,
                               matrix<T, Space>& a, array_view<T, Space> rhs,
                               detail::coefficient_for<T, Space> diagonal = 1) const {
    fixer_.run(exec, array_view<const T, Space>{fixed_values}, a, true, a.values().data(), rhs,
               diagonal, "mpi::fixing_plan::apply");
  }

  /// Changes `rhs` as `apply` would, and leaves the matrix as it is. For a matrix that `apply` has
  /// cleared, the diagonal is the one that it left, and `diagonal` is not used.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
  SADDLE_PER_TARGET void apply_to_rhs(const Executor& exec, array_view<U, Space> fixed_values,
                                      const matrix<T, Space>& a, array_view<T, Space> rhs,
                                      detail::coefficient_for<T, Space> diagonal = 1) const {
    fixer_.run(exec, array_view<const T, Space>{fixed_values}, a, false, static_cast<T*>(nullptr),
               rhs, diagonal, "mpi::fixing_plan::apply_to_rhs");
  }

 private:
  detail::ranks::rank_fixer<Space> fixer_;
};

}  // namespace saddle::mpi
