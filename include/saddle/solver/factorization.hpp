#pragma once

// The interface that every sparse symmetric factorisation has.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/sparse/csr.hpp>

namespace saddle {

/// A solver of sparse symmetric systems: `analyse` once for a pattern, `factor` for each set of
/// values, and `solve` for each right-hand side. docs/factorisations.md has the contract.
template <class Solver, class Executor, class Index = std::int32_t, class Offset = Index,
          class T = double>
concept symmetric_factorization =
    executor<Executor> && requires(Solver& solver, const Executor& exec,
                                   csr_view<const T, space_of<Executor>, Index, Offset> matrix,
                                   array_view<const T, space_of<Executor>> rhs,
                                   array_view<T, space_of<Executor>> solution) {
      solver.analyse(exec, matrix.pattern(), kkt::triangle::lower);
      solver.factor(exec, matrix);
      { solver.inertia() } -> std::same_as<kkt::inertia>;
      solver.solve(exec, rhs, solution);
    };

/// How any factorisation's `solve` ended.
struct [[nodiscard]] solve_report {
  /// False if an inner iteration did not converge, or if the backward error is not finite.
  bool solved;
  /// The steps of refinement or of an inner iteration, or 0 if the solver does not say.
  size_type steps;
};

/// Calls `solver.solve`, and gives one kind of result whether that returns a `krylov_result`, a
/// `solve_result` or nothing. It waits, allocates, throws and repeats as that call does.
template <class Solver, executor Executor, element T, detail::readable_as<T> U>
SADDLE_PER_TARGET solve_report solve_with(const Executor& exec, Solver& solver,
                                          array_view<U, space_of<Executor>> rhs,
                                          array_view<T, space_of<Executor>> solution) {
  const auto solve = [&] {
    return solver.solve(exec, array_view<const T, space_of<Executor>>{rhs}, solution);
  };
  if constexpr (std::same_as<decltype(solve()), krylov_result>) {
    const krylov_result result = solve();
    return {result.converged(), result.iterations};
  } else if constexpr (std::same_as<decltype(solve()), solve_result>) {
    const solve_result result = solve();
    return {std::isfinite(result.backward_error), result.refinement_steps};
  } else {
    static_assert(std::is_void_v<decltype(solve())>,
                  "solve_with: solve must return a krylov_result, a solve_result or void");
    solve();
    return {true, 0};
  }
}

}  // namespace saddle
