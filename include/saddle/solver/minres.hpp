#pragma once

// MINRES, for symmetric systems that may be indefinite.

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/minres.hpp>
#include <saddle/solver/krylov_solver.hpp>

namespace saddle {

/// Solves A x = b for any symmetric A. `krylov_solver` has the calls.
template <real_scalar T, memory_space Space>
class minres : public krylov_solver<detail::krylov::minres_recurrence<T>, Space> {
 public:
  /// Allocates seven vectors and 256 KiB, and does not wait.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET minres(const Executor& exec, size_type size)
      : minres::krylov_solver{exec, size, {}} {}
};

template <executor Executor>
minres(const Executor&, size_type) -> minres<double, space_of<Executor>>;

}  // namespace saddle
