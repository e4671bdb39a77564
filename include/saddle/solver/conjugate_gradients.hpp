#pragma once

// The method of conjugate gradients, for symmetric positive definite systems.

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/cg.hpp>
#include <saddle/solver/jacobi.hpp>
#include <saddle/solver/krylov_solver.hpp>

namespace saddle {

/// Solves A x = b for a symmetric positive definite A. `krylov_solver` has the calls.
template <real_scalar T, memory_space Space>
class conjugate_gradients : public krylov_solver<detail::krylov::cg_recurrence<T>, Space> {
 public:
  /// Allocates three vectors and 256 KiB, and does not wait.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET conjugate_gradients(const Executor& exec, size_type size)
      : conjugate_gradients::krylov_solver{exec, size, {}} {}
};

template <executor Executor>
conjugate_gradients(const Executor&, size_type) -> conjugate_gradients<double, space_of<Executor>>;

}  // namespace saddle
