#pragma once

// BiCGStab, for general systems, in little memory.

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/bicgstab.hpp>
#include <saddle/solver/krylov_solver.hpp>

namespace saddle {

/// Solves A x = b for any square A, real or complex, with two products in each iteration. Its
/// residual need not fall at every step. `krylov_solver` has the calls.
template <real_or_complex T, memory_space Space>
class bicgstab : public krylov_solver<detail::krylov::bicgstab_recurrence<T>, Space> {
 public:
  /// Allocates seven vectors and 256 KiB, and does not wait.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET bicgstab(const Executor& exec, size_type size)
      : bicgstab::krylov_solver{exec, size, {}} {}
};

template <executor Executor>
bicgstab(const Executor&, size_type) -> bicgstab<double, space_of<Executor>>;

}  // namespace saddle
