#pragma once

// The calls that `sparse_cholesky` and `sparse_ldlt` share.

#include <cstddef>
#include <optional>
#include <type_traits>

#include <saddle/core.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/shared/factor_stages.hpp>
#include <saddle/direct/detail/solver/checked_solver.hpp>
#include <saddle/direct/detail/solver/symmetric_pivoting.hpp>
#include <saddle/direct/options.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/direct/solver_batch.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/dense.hpp>

namespace saddle {

/// A multifrontal factorisation of a sparse symmetric matrix of doubles. It keeps no pointer to the
/// caller's arrays, and serves one call at a time. The same calls repeat bit for bit on one kind of
/// executor, at any host thread count. Move-only.
template <memory_space Space>
class symmetric_solver {
 public:
  using value_type = double;
  using space = Space;

  /// Orders the unknowns and plans the fronts, on the host. It forgets any earlier matrix, and
  /// leaves the factors' memory to the first `factor`. Allocates and waits.
  template <index_integer Index, index_integer Offset, executor_for<Space> Executor>
  SADDLE_PER_TARGET void analyse(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                                 kkt::triangle stored = kkt::triangle::lower) {
    solver::analyse(solver_, setup_, exec, pattern, stored,
                    std::optional<host_view<const Index>>{});
  }

  /// The same with the caller's permutation, in which `order[k]` is eliminated k-th.
  template <index_integer Index, index_integer Offset, executor_for<Space> Executor>
  SADDLE_PER_TARGET void analyse(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                                 kkt::triangle stored,
                                 std::type_identity_t<host_view<const Index>> order) {
    solver::analyse(solver_, setup_, exec, pattern, stored, std::optional{order});
  }

  /// Known after `analyse`. Neither waits nor allocates.
  [[nodiscard]] factor_statistics statistics() const {
    return solver_.get(calls().statistics).statistics();
  }

  /// The entries of L, with its diagonal. Known after `analyse`. Neither waits nor allocates.
  [[nodiscard]] size_type factor_entry_count() const { return statistics().factor_entries; }

  /// Factors a matrix with the analysed pattern, and replans if its pivots fail. A matrix that is
  /// singular or not finite is no error: the status and `inertia` show it. Waits, and allocates the
  /// first time and to replan.
  template <detail::readable_as<double> T, index_integer Index, index_integer Offset,
            executor_for<Space> Executor>
  SADDLE_PER_TARGET factor_result factor(const Executor& exec,
                                         csr_view<T, Space, Index, Offset> matrix) {
    return solver_.get(calls().factor)
        .factor(exec, csr_view<const double, Space, Index, Offset>{matrix});
  }

  /// As the last `factor` found it. It throws after a `refactor`, whose inertia is in `summary`.
  /// Neither waits nor allocates.
  [[nodiscard]] kkt::inertia inertia() const { return solver_.get(calls().inertia).inertia(); }

  /// Solves with the last factors and refines, and replans if that stalls. `rhs` and `solution` may
  /// be one array. Throws if the factorisation failed. Waits, and may allocate.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET solve_result solve(const Executor& exec, array_view<const double, Space> rhs,
                                       array_view<double, Space> solution) {
    const char* const call = calls().solve;
    solver& own = solver_.get(call);
    const auto column = own.as_column(rhs, call, "rhs");
    return own.solve(exec, column, own.as_column(solution, call, "solution"));
  }

  /// The same for each column.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET solve_result solve(const Executor& exec, dense_view<const double, Space> rhs,
                                       dense_view<double, Space> solution) {
    return solver_.get(calls().solve).solve(exec, rhs, solution);
  }

  /// Factors new values with the present pivots, once `factor` has run, and leaves the outcome in
  /// `summary`. Only enqueues: no wait and no allocation.
  template <detail::readable_as<double> T, index_integer Index, index_integer Offset,
            executor_for<Space> Executor>
  SADDLE_PER_TARGET void refactor(const Executor& exec, csr_view<T, Space, Index, Offset> matrix) {
    solver_.get(calls().refactor)
        .refactor(exec, csr_view<const double, Space, Index, Offset>{matrix});
  }

  /// Solves with the last factors and refines. If they failed, the solution is NaN. `rhs` and
  /// `solution` may be one array. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void solve_factored(const Executor& exec, array_view<const double, Space> rhs,
                                        array_view<double, Space> solution) {
    const char* const call = calls().solve_factored;
    solver& own = solver_.get(call);
    const auto column = own.as_column(rhs, call, "rhs");
    own.solve_factored(exec, column, own.as_column(solution, call, "solution"));
  }

  /// The same for each column, one after another.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void solve_factored(const Executor& exec, dense_view<const double, Space> rhs,
                                        dense_view<double, Space> solution) {
    solver_.get(calls().solve_factored).solve_factored(exec, rhs, solution);
  }

  /// One element, which each factorisation and solve updates in the order of its stream. Its
  /// address is the same from the first `analyse` on. Neither waits nor allocates.
  [[nodiscard]] array_view<const factor_summary, Space> summary() const {
    return solver_.get(calls().summary).summary();
  }

  /// Room for `count` matrices of the analysed pattern, all factored by the present pivots, once
  /// `factor` has run. It copies the plan, so the solver may then replan, move or end. Allocates
  /// and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET solver_batch<symmetric_solver> batch(const Executor& exec,
                                                                       size_type count) const {
    return {exec, solver_.get(calls().batch), count};
  }

  /// What `batch` would take of the executor's memory. Plans it on the host, and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::size_t batch_bytes(const Executor& exec,
                                                          size_type count) const {
    return solver_batch<symmetric_solver>::bytes_for(exec, solver_.get(calls().batch), count);
  }

 protected:
  explicit symmetric_solver(const cholesky_options& options)
      : setup_{detail::direct::settings_of(options)} {}
  explicit symmetric_solver(const ldlt_options& options)
      : setup_{detail::direct::settings_of(options)} {}

 private:
  friend class solver_batch<symmetric_solver>;

  using solver = detail::direct::checked_solver<detail::direct::symmetric_pivoting<Space>>;

  [[nodiscard]] const detail::direct::call_names& calls() const { return *setup_.calls; }

  detail::direct::settings setup_;
  detail::analysis_holder<solver> solver_;
};

}  // namespace saddle
