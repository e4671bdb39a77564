#pragma once

// Restarted GMRES, for general systems.

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/gmres.hpp>
#include <saddle/solver/krylov_solver.hpp>
#include <saddle/solver/options.hpp>

namespace saddle {

/// Solves A x = b for any square A, real or complex. Each iterate has the least residual among
/// those that the iterations since the last restart can reach. `krylov_solver` has the calls.
template <real_or_complex T, memory_space Space>
class gmres : public krylov_solver<detail::krylov::gmres_recurrence<T, Space>, Space> {
 public:
  /// Allocates `restart` + 2 vectors, or 2 `restart` + 1 if it is flexible, two square matrices of
  /// order `restart` + 1, and scratch for its sums. Does not wait.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET gmres(const Executor& exec, size_type size, const gmres_options& options = {})
      : gmres::krylov_solver{exec, size, {exec, size, options}} {}
};

template <executor Executor>
gmres(const Executor&, size_type, const gmres_options& = {}) -> gmres<double, space_of<Executor>>;

}  // namespace saddle
