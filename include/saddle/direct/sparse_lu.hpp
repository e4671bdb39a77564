#pragma once

// Sparse LU, for any square matrix.

#include <complex>
#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>

#include <saddle/core.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/direct/detail/shared/factor_stages.hpp>
#include <saddle/direct/detail/solver/checked_solver.hpp>
#include <saddle/direct/detail/solver/lu/pivoting.hpp>
#include <saddle/direct/options.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/direct/solver_batch.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// A multifrontal factorisation of a square sparse matrix of `double`, or of any complex type of
/// it. The pivots are fixed by a plan, and each factorisation is checked. When that check fails,
/// the calls that wait search for pivots on the host and replan.
///
/// It keeps no pointer to the caller's arrays, and serves one call at a time. The same calls repeat
/// bit for bit on one kind of executor, at any host thread count. Move-only.
template <real_or_complex T, memory_space Space>
  requires std::same_as<detail::real_of<T>, double> && (!std::is_const_v<T>)
class sparse_lu {
 public:
  using value_type = T;
  using space = Space;

  sparse_lu() : sparse_lu{lu_options{}} {}
  explicit sparse_lu(const lu_options& options) : setup_{detail::direct::settings_of(options)} {}

  /// The executor only gives the memory space. Neither waits nor allocates.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET explicit sparse_lu(const Executor& /*exec*/, const lu_options& options = {})
      : sparse_lu{options} {}

  /// Orders the unknowns for pivots on the diagonal, on the host. If the first `factor` must move
  /// rows, it orders them again. It forgets any earlier matrix. Allocates and waits.
  template <index_integer Index, index_integer Offset, executor_for<Space> Executor>
  SADDLE_PER_TARGET void analyse(const Executor& exec, csr_pattern<Space, Index, Offset> pattern) {
    solver::analyse(solver_, setup_, exec, pattern, kkt::triangle::full,
                    std::optional<host_view<const Index>>{});
  }

  /// The same with the caller's permutation, in which column `order[k]` is eliminated k-th.
  template <index_integer Index, index_integer Offset, executor_for<Space> Executor>
  SADDLE_PER_TARGET void analyse(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                                 std::type_identity_t<host_view<const Index>> order) {
    solver::analyse(solver_, setup_, exec, pattern, kkt::triangle::full, std::optional{order});
  }

  /// Known after `analyse`, unless the first `factor` moves rows. Neither waits nor allocates.
  [[nodiscard]] factor_statistics statistics() const {
    return solver_.get(calls().statistics).statistics();
  }

  /// The entries of L and U, with the diagonal once. Neither waits nor allocates.
  [[nodiscard]] size_type factor_entry_count() const { return statistics().factor_entries; }

  /// Factors a matrix with the analysed pattern, and replans if its pivots fail. A matrix that is
  /// singular or not finite is no error: the result shows it. Waits, and allocates the first time
  /// and to replan.
  template <detail::readable_as<T> U, index_integer Index, index_integer Offset,
            executor_for<Space> Executor>
  SADDLE_PER_TARGET lu_result factor(const Executor& exec,
                                     csr_view<U, Space, Index, Offset> matrix) {
    solver& own = solver_.get(calls().factor);
    const auto [status, replanned] =
        own.factor(exec, csr_view<const T, Space, Index, Offset>{matrix});
    if (status != factor_status::singular) {
      return {status, replanned, std::nullopt, false};
    }
    const auto [row, is_structural] = own.pivoting().singularity();
    return {status, replanned, row, is_structural};
  }

  /// Solves with the last matrix, its transpose or its conjugate transpose. It refines, and replans
  /// if that stalls. `rhs` and `solution` may be one array. Throws if the factorisation failed.
  /// Waits, and may allocate.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET solve_result solve(const Executor& exec, array_view<const T, Space> rhs,
                                       array_view<T, Space> solution,
                                       matrix_form form = matrix_form::as_stored) {
    const auto column = as_column(rhs, calls().solve, "rhs");
    return solve(exec, column, as_column(solution, calls().solve, "solution"), form);
  }

  /// The same for each column.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET solve_result solve(const Executor& exec, dense_view<const T, Space> rhs,
                                       dense_view<T, Space> solution,
                                       matrix_form form = matrix_form::as_stored) {
    return solver_.get(calls().solve).solve(exec, rhs, solution, form);
  }

  /// Factors new values with the present pivots and scales, once `factor` has run, and leaves the
  /// outcome in `summary`. Only enqueues: no wait and no allocation.
  template <detail::readable_as<T> U, index_integer Index, index_integer Offset,
            executor_for<Space> Executor>
  SADDLE_PER_TARGET void refactor(const Executor& exec, csr_view<U, Space, Index, Offset> matrix) {
    solver_.get(calls().refactor).refactor(exec, csr_view<const T, Space, Index, Offset>{matrix});
  }

  /// Solves with the last factors and refines. If they failed, the solution is NaN. `rhs` and
  /// `solution` may be one array. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void solve_factored(const Executor& exec, array_view<const T, Space> rhs,
                                        array_view<T, Space> solution,
                                        matrix_form form = matrix_form::as_stored) {
    const auto column = as_column(rhs, calls().solve_factored, "rhs");
    solve_factored(exec, column, as_column(solution, calls().solve_factored, "solution"), form);
  }

  /// The same for each column, one after another.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void solve_factored(const Executor& exec, dense_view<const T, Space> rhs,
                                        dense_view<T, Space> solution,
                                        matrix_form form = matrix_form::as_stored) {
    solver_.get(calls().solve_factored).solve_factored(exec, rhs, solution, form);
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
  [[nodiscard]] SADDLE_PER_TARGET solver_batch<sparse_lu> batch(const Executor& exec,
                                                                size_type count) const {
    return {exec, solver_.get(calls().batch), count};
  }

  /// What `batch` would take of the executor's memory. Plans it on the host, and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::size_t batch_bytes(const Executor& exec,
                                                          size_type count) const {
    return solver_batch<sparse_lu>::bytes_for(exec, solver_.get(calls().batch), count);
  }

 private:
  friend class solver_batch<sparse_lu>;

  using number = std::conditional_t<complex_scalar<T>, std::complex<double>, double>;
  using solver = detail::direct::checked_solver<detail::direct::lu_pivoting<Space, number>>;

  [[nodiscard]] const detail::direct::call_names& calls() const { return *setup_.calls; }

  template <class U>
  dense_view<U, Space> as_column(array_view<U, Space> vector, const char* call,
                                 const char* name) const {
    return solver_.get(call).as_column(vector, call, name);
  }

  detail::direct::settings setup_;
  detail::analysis_holder<solver> solver_;
};

template <executor Executor>
sparse_lu(const Executor&, const lu_options& = {}) -> sparse_lu<double, space_of<Executor>>;

}  // namespace saddle
