#pragma once

// A sparse factorisation as a preconditioner.

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>

namespace saddle {

/// Solves with the last factors of a sparse solver, such as those of an earlier or a simpler
/// matrix. It does not own the solver, and so follows each new factorisation.
template <class Solver>
class factor_preconditioner {
 public:
  static constexpr bool is_costly = true;

  explicit factor_preconditioner(Solver& solver) noexcept : solver_{&solver} {}

  /// y = inverse(factors) x. If the solver has `solve_factored`, as saddle's own do, it only
  /// enqueues, and factors that failed give NaN. Otherwise it waits, allocates and throws as the
  /// solver's `solve` does. It repeats bit for bit if the solver does.
  template <executor Executor, real_or_complex T>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, space_of<Executor>> x,
                                    array_view<T, space_of<Executor>> y) const {
    if constexpr (requires { solver_->solve_factored(exec, x, y); }) {
      solver_->solve_factored(exec, x, y);
    } else {
      // A rough solve still serves, since the method judges only its own true residual.
      static_cast<void>(solver_->solve(exec, x, y));
    }
  }

 private:
  Solver* solver_;
};

}  // namespace saddle
