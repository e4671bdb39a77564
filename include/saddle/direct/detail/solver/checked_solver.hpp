#pragma once

#include <bit>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/shared/factor_stages.hpp>
#include <saddle/direct/detail/solver/adaptive_factors.hpp>
#include <saddle/direct/detail/symbolic/choose_order.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>
#include <saddle/sparse/options.hpp>

// The checks of a sparse solver's arguments, and of the order of its calls.
namespace saddle::detail::direct {

inline const char* why_unsolvable(factor_status status) {
  switch (status) {
    case factor_status::not_definite:
      return "the matrix is singular or not positive definite";
    case factor_status::not_symmetric:
      return "the matrix is not symmetric";
    case factor_status::stale:
      return "factor must come first: the last one did not finish, or a graph has since been "
             "replayed that was captured before the pivots changed";
    case factor_status::not_finite:
      return "the matrix is not finite, or its factors overflowed";
    default:
      return "the matrix is singular";
  }
}

template <class Pivoting>
class checked_solver {
 public:
  using factors = adaptive_factors<Pivoting>;
  using space = typename factors::space;
  using number = typename factors::number;

  template <executor_for<space> Executor>
  checked_solver(const Executor& exec, const settings& setup, const factor_stages& stages)
      : setup_{setup}, stages_{stages}, factors_{exec, setup} {}

  /// Keeps the solver that `holder` has, if any, because graphs know its summary's address.
  template <executor_for<space> Executor, class Index, class Offset>
  static void analyse(analysis_holder<checked_solver>& holder, const settings& setup,
                      const Executor& exec, csr_pattern<space, Index, Offset> given,
                      kkt::triangle stored, std::optional<host_view<const Index>> order) {
    const char* const call = setup.calls->analyse;
    holder.require_unmoved(call);
    require_within_limits(given, setup, call);
    const auto pattern = checked_pattern(exec, given, call);
    const factor_stages stages{exec, pattern, stored, call};
    if (order) {
      require_size(*order, stages.order(), call, "order");
    }
    planned_pattern<space> planned{exec, pattern, call};
    auto fresh = holder.find() ? nullptr : std::make_unique<checked_solver>(exec, setup, stages);
    checked_solver& solver = fresh ? *fresh : *holder.find();
    with_host_memory(call, "analyse this matrix", [&] {
      solver.factors_.analyse(
          exec, std::move(planned), pattern_on_host(exec, pattern, stored),
          order ? std::optional{checked_order<Index>(*order, call)} : std::nullopt);
    });
    solver.stages_ = stages;
    if (fresh) {
      holder.keep(std::move(fresh));
    }
  }

  [[nodiscard]] factor_statistics statistics() const { return factors_.statistics(); }
  [[nodiscard]] kkt::inertia inertia() const {
    return stages_.inertia(setup_.calls->inertia, "; after refactor, read summary()");
  }

  [[nodiscard]] kkt::triangle stored() const { return stages_.stored(); }
  [[nodiscard]] const Pivoting& pivoting() const { return factors_.pivoting(); }

  template <executor_for<space> Executor>
  [[nodiscard]] auto current_plan(const Executor& exec) const {
    require_not_capturing(exec, setup_.calls->batch);
    return factors_.current_plan(exec, setup_.calls->batch);
  }

  [[nodiscard]] array_view<const factor_summary, space> summary() {
    return factors_.plans().summary();
  }

  template <executor_for<space> Executor, class Matrix>
  factor_result factor(const Executor& exec, const Matrix& matrix) {
    const char* const call = setup_.calls->factor;
    require_not_capturing(exec, call);
    stages_.require_analysed(exec, matrix.pattern(), call);
    if constexpr (is_symmetric) {
      stages_.require_symmetric_if_full(exec, matrix, call);
    }
    begin_factoring(exec, matrix);
    const size_type replans = statistics().replans;
    const factor_summary found = factors_.factor(exec, values_of(matrix), call);
    stages_.end_factor(found.inertia.negative, found.inertia.zero);
    return {found.status, statistics().replans != replans};
  }

  template <executor_for<space> Executor, class Matrix>
  void refactor(const Executor& exec, const Matrix& matrix) {
    const char* const call = setup_.calls->refactor;
    factors_.plans().plan_to_enqueue(exec, call);
    factors_.plans().pattern().require_same(exec, matrix.pattern(), call);
    begin_factoring(exec, matrix);
    factors_.refactor(exec, values_of(matrix), call);
  }

  template <executor_for<space> Executor, class T>
  solve_result solve(const Executor& exec, dense_view<const T, space> rhs,
                     dense_view<T, space> solution, matrix_form form = matrix_form::as_stored) {
    const char* const call = setup_.calls->solve;
    require_not_capturing(exec, call);
    require_sides(rhs, solution, form, call);
    require(factors_.plans().plan().is_allocated(), call, ": factor must come first");
    const size_type replans = statistics().replans;
    const factor_summary found = factors_.settle(exec, call);
    if (!allows_solves(found.status, setup_.accepts_unverified())) {
      pivoting().refuse_solve(found, why_unsolvable(found.status), call);
    }
    solve_result result = factors_.solve(exec, as_numbers<const number>(rhs),
                                         as_numbers<number>(solution), form, call);
    result.replanned = statistics().replans != replans;
    return result;
  }

  template <executor_for<space> Executor, class T>
  void solve_factored(const Executor& exec, dense_view<const T, space> rhs,
                      dense_view<T, space> solution, matrix_form form = matrix_form::as_stored) {
    const char* const call = setup_.calls->solve_factored;
    require_sides(rhs, solution, form, call);
    factors_.solve_factored(exec, as_numbers<const number>(rhs), as_numbers<number>(solution), form,
                            call);
  }

  template <class T>
  [[nodiscard]] dense_view<T, space> as_column(array_view<T, space> vector, const char* call,
                                               const char* name) const {
    require_size(vector, stages_.order(), call, name);
    return {vector, vector.size(), 1};
  }

 private:
  static constexpr bool is_symmetric = factors::elimination::is_symmetric;

  /// All complex types are laid out alike, and share the work on one.
  template <class Number, class T>
  static dense_view<Number, space> as_numbers(dense_view<T, space> sides) {
    return std::bit_cast<dense_view<Number, space>>(sides);
  }

  template <class Matrix>
  static const number* values_of(const Matrix& matrix) {
    return reinterpret_cast<const number*>(matrix.values().data());
  }

  template <class Executor, class Index, class Offset>
  static auto pattern_on_host(const Executor& exec, csr_pattern<space, Index, Offset> pattern,
                              kkt::triangle stored) {
    if constexpr (std::same_as<space, host_space>) {
      return Pivoting::template read<Index, Offset>(pattern.row_offsets(), pattern.columns(),
                                                    stored);
    } else {
      return Pivoting::template read<Index, Offset>(to_host(exec, pattern.row_offsets()),
                                                    to_host(exec, pattern.columns()), stored);
    }
  }

  template <class Pattern>
  static void require_within_limits(const Pattern& pattern, const settings& setup,
                                    const char* call) {
    constexpr size_type limit = largest<int> - 1;
    require(pattern.row_count() <= limit && pattern.entry_count() <= limit, call,
            ": the matrix has ", pattern.row_count(), " rows and ", pattern.entry_count(),
            " entries, but the limit for each is ", limit);
    const size_type positive_count = setup.options.positive_count.value_or(0);
    require(positive_count <= pattern.row_count(), call, ": positive_count is ", positive_count,
            ", but the matrix has only ", pattern.row_count(), " rows");
  }

  template <class Executor, class Matrix>
  void begin_factoring(const Executor& exec, const Matrix& matrix) {
    stages_.forget_factors();
    if constexpr (is_symmetric) {
      if (auto& plan = factors_.plans().plan(); stages_.stored() == kkt::triangle::full) {
        plan.elimination().inspect_full(exec, matrix, plan.control());
      }
    }
  }

  template <class T>
  void require_sides(dense_view<const T, space> rhs, dense_view<T, space> solution,
                     matrix_form form, const char* call) const {
    require(form <= matrix_form::conjugate_transposed, call,
            ": form must be as_stored, transposed or conjugate_transposed, but is ",
            static_cast<int>(form));
    require(rhs.row_count() == stages_.order() && solution.row_count() == stages_.order() &&
                rhs.column_count() == solution.column_count(),
            call, ": a matrix of order ", stages_.order(), " and an rhs of ", rhs.row_count(),
            " x ", rhs.column_count(), " cannot give a solution of ", solution.row_count(), " x ",
            solution.column_count());
    const bool in_place = rhs.storage().data() == solution.storage().data() &&
                          rhs.row_stride() == solution.row_stride() &&
                          rhs.column_stride() == solution.column_stride();
    require(in_place || rhs.column_count() == 1 || !overlap(rhs.storage(), solution.storage()),
            call, ": rhs and solution overlap, but are not the same matrix");
  }

  settings setup_;
  factor_stages stages_;
  factors factors_;
};

}  // namespace saddle::detail::direct
