#pragma once

#include <concepts>
#include <cstddef>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/solver/factor_plan.hpp>
#include <saddle/direct/detail/solver/plan_keeper.hpp>
#include <saddle/direct/detail/solver/refinement.hpp>
#include <saddle/direct/results.hpp>

namespace saddle::detail::direct {

template <class Executor>
int analysis_thread_count(const Executor& exec) {
  if constexpr (std::same_as<Executor, host_executor>) {
    return exec.threads();
  } else {
    return default_thread_count();
  }
}

/// Runs host work whose vectors grow with the factor.
template <class Work>
decltype(auto) with_host_memory(const char* call, const char* job, const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail(call, ": the host has not enough memory to ", job);
  }
}

/// Factors and solves by a plan, and makes another when its pivots fail. The arguments have been
/// checked. All but `refactor` and `solve_factored` wait, and may allocate. The `Pivoting`,
/// symmetric or LU, does the host's part: it analyses, and finds new pivots.
template <class Pivoting>
class adaptive_factors {
 public:
  using elimination = typename Pivoting::elimination;
  using space = typename elimination::space;
  using number = typename elimination::number;
  using host_plan = typename Pivoting::host_plan;

  template <executor_for<space> Executor>
  adaptive_factors(const Executor& exec, const settings& setup) : plans_{exec, setup} {}

  /// Starts from another solver's `current_plan`.
  template <executor_for<space> Executor>
  adaptive_factors(const Executor& exec, const host_plan& plan) : plans_{exec, plan.setup} {
    pivoting_.resume(exec, plans_, plan);
    plans_.mark_stale(exec);
  }

  [[nodiscard]] plan_keeper<elimination>& plans() { return plans_; }
  [[nodiscard]] const Pivoting& pivoting() const { return pivoting_; }

  /// After an error, the last plan and its factors are as they were.
  template <executor_for<space> Executor>
  void analyse(const Executor& exec, planned_pattern<space> planned,
               typename Pivoting::host_pattern pattern, std::optional<std::vector<int>> order) {
    Pivoting fresh;
    auto first = plans_.make_plan(
        exec, fresh.analyse(std::move(pattern), planned.entry_count(), std::move(order), setup(),
                            analysis_thread_count(exec)));
    plans_.replace_plan(exec, std::move(first), std::move(planned));
    pivoting_ = std::move(fresh);
    plans_.mark_stale(exec);
  }

  [[nodiscard]] factor_statistics statistics() const {
    const factor_size& size = plans_.plan().size();
    return {pivoting_.method(),           size.entries,  size.flops, size.fronts,
            size.largest_front,           size.levels,   size.pairs, plans_.replans(),
            plans_.plan().factor_bytes(), plans_.bytes()};
  }

  template <executor_for<space> Executor>
  [[nodiscard]] auto current_plan(const Executor& exec, const char* call) const {
    require(plans_.plan().is_allocated(), call, ": factor must come first");
    return with_host_memory(call, "copy the plan",
                            [&] { return pivoting_.copy_plan(exec, plans_); });
  }

  template <executor_for<space> Executor>
  void refactor(const Executor& exec, const number* values, const char* call) {
    plans_.plan_to_enqueue(exec, call).factor(exec, values, waiting::forbidden);
  }

  template <executor_for<space> Executor>
  void solve_factored(const Executor& exec, dense_view<const number, space> rhs,
                      dense_view<number, space> solution, matrix_form form, const char* call) {
    factor_plan<elimination>& plan = plans_.plan_to_enqueue(exec, call);
    for (size_type column = 0; column < rhs.column_count(); ++column) {
      plan.solve(exec, rhs, {column, 1, form}, plan.own_workspace(), waiting::forbidden);
      plan.store(exec, plan.own_workspace(), {column, 1, form}, solution);
    }
  }

  template <executor_for<space> Executor>
  factor_summary factor(const Executor& exec, const number* values, const char* call) {
    if constexpr (!elimination::is_symmetric) {
      with_host_memory(call, "match the rows",
                       [&] { pivoting_.match_first(exec, plans_, values, call); });
    }
    plans_.allocate(exec, call);
    plans_.plan().factor(exec, values, waiting::allowed);
    const factor_summary summary = plans_.read_summary(exec);
    const bool is_accepted = summary.status == factor_status::verified &&
                             setup().options.pivoting != pivot_search::always;
    return is_accepted || !setup().may_search() ? summary : repair(exec, values, call);
  }

  /// The summary of the last factorisation, repaired if a `refactor` left it unverified.
  template <executor_for<space> Executor>
  factor_summary settle(const Executor& exec, const char* call) {
    const factor_summary summary = plans_.read_summary(exec);
    return summary.status == factor_status::unverified && setup().may_search()
               ? repair(exec, nullptr, call)
               : summary;
  }

  template <executor_for<space> Executor>
  solve_result solve(const Executor& exec, dense_view<const number, space> rhs,
                     dense_view<number, space> solution, matrix_form form, const char* call) {
    solve_result result{0, 0, false};
    workspace wide = make_wide_workspace(exec, rhs.column_count());
    for (size_type first = 0; first < rhs.column_count();) {
      workspace& work = wide.width() > 0 ? wide : plans_.plan().own_workspace();
      const side_range sides{
          first, static_cast<int>(smaller(rhs.column_count() - first, work.width())), form};
      plans_.plan().solve(exec, rhs, sides, work, waiting::allowed);
      const worst_side part = outcome_of(exec, work, sides.count);
      if (has_stalled(exec, part, call) && replace_stalled_plan(exec, call)) {
        wide = {};
        wide = make_wide_workspace(exec, rhs.column_count() - first);
        continue;
      }
      plans_.plan().store(exec, work, sides, solution);
      result.backward_error = combine::max{}(result.backward_error, part.backward_error);
      result.refinement_steps = larger(result.refinement_steps, part.refinement_steps);
      first += sides.count;
    }
    exec.synchronize();
    return result;
  }

  /// Searches although the factors are verified, unless these values have been searched already.
  template <executor_for<space> Executor>
  void seek_better_pivots(const Executor& exec, const char* call) {
    if (read_value(exec, &plans_.plan().control()->was_searched) == 0) {
      replace_stalled_plan(exec, call);
    }
  }

 private:
  using workspace = solve_workspace<space, number>;

  struct worst_side {
    double backward_error = 0;
    double componentwise_error = 0;
    int refinement_steps = 0;
  };

  [[nodiscard]] const settings& setup() const { return plans_.setup(); }

  /// Several sides share each pass over L. Empty if they must do with the plan's own workspace.
  template <class Executor>
  workspace make_wide_workspace(const Executor& exec, size_type side_count) const {
    constexpr size_type most_sides_at_once = 16;
    const auto width = static_cast<int>(smaller(side_count, most_sides_at_once));
    const std::size_t total = plans_.bytes() + plans_.plan().workspace_bytes(width);
    return width > 1 && total <= setup().options.memory_limit
               ? plans_.plan().make_workspace(exec, width)
               : workspace{};
  }

  template <class Executor>
  static worst_side outcome_of(const Executor& exec, workspace& work, int count) {
    worst_side worst;
    for (const side_progress& side :
         to_host(exec, array_view<side_progress, space>{work.progress(), count})) {
      worst.backward_error = combine::max{}(worst.backward_error, side.backward_error);
      worst.componentwise_error = larger(worst.componentwise_error, side.componentwise_error);
      worst.refinement_steps = larger(worst.refinement_steps, side.steps);
    }
    return worst;
  }

  template <class Executor>
  bool has_stalled(const Executor& exec, const worst_side& outcome, const char* call) const {
    const auto may_replan = [&] {
      return setup().may_search() && setup().options.refinement_steps > 0 &&
             read_value(exec, &plans_.plan().control()->was_searched) == 0;
    };
    const double tolerance = setup().options.refinement_tolerance;
    if (is_stalled(outcome.backward_error, tolerance)) {
      return may_replan();
    }
    return is_stalled(outcome.componentwise_error / elimination::componentwise_allowance,
                      tolerance) &&
           may_replan() && scales_may_hide_errors(exec, call);
  }

  /// An LU keeps an earlier matrix's scales, by which a row that is badly solved can look
  /// negligible. But a row whose terms are all rounding errors also has a large componentwise
  /// error, so that alone is no reason to replan.
  template <class Executor>
  bool scales_may_hide_errors(const Executor& exec, const char* call) const {
    if constexpr (elimination::is_symmetric) {
      return false;
    } else {
      return read_value(exec, &plans_.plan().control()->pivots).findings != 0 &&
             with_host_memory(call, "match the rows", [&] {
               return !pivoting_.has_scales_for(copy_matrix(exec, nullptr, call));
             });
    }
  }

  /// The verified factors stay unless better ones are found. Part of the solution may have been
  /// written, so even a lack of memory only leaves its error as it is.
  template <class Executor>
  bool replace_stalled_plan(const Executor& exec, const char* call) {
    const factor_summary verified = plans_.read_summary(exec);
    const size_type replans = plans_.replans();
    try {
      replan(exec, copy_matrix(exec, nullptr, call), call);
    } catch (const error&) {  // NOLINT(bugprone-empty-catch)
    }
    if (plans_.replans() == replans) {
      plans_.write_summary(exec, verified);
    }
    mark_searched(exec);
    return plans_.replans() != replans;
  }

  /// For factors that are of no use as they are. `given` is null unless the caller's values are at
  /// hand.
  template <class Executor>
  factor_summary repair(const Executor& exec, const number* given, const char* call) {
    const auto matrix = copy_matrix(exec, given, call);
    if (!matrix.is_finite() || read_value(exec, &plans_.plan().control()->input).findings != 0) {
      return plans_.read_summary(exec);
    }
    plans_.mark_stale(exec);
    plans_.release_fronts_if_free();
    const factor_summary summary = replan(exec, matrix, call);
    plans_.allocate(exec, call);
    plans_.write_summary(exec, summary);
    mark_searched(exec);
    return summary;
  }

  template <class Executor>
  auto copy_matrix(const Executor& exec, const number* given, const char* call) const {
    return with_host_memory(call, "copy the matrix",
                            [&] { return pivoting_.copy_matrix(exec, plans_.plan(), given); });
  }

  /// Keeps the present plan if the matrix proves singular, since a shifted one is likely to follow.
  template <class Executor, class Matrix>
  factor_summary replan(const Executor& exec, const Matrix& matrix, const char* call) {
    return with_host_memory(call, "search for pivots",
                            [&] { return pivoting_.replan(exec, plans_, matrix, call); });
  }

  template <class Executor>
  void mark_searched(const Executor& exec) {
    set_bytes(exec, &plans_.plan().control()->was_searched, 1, sizeof(int));
    exec.synchronize();
  }

  plan_keeper<elimination> plans_;
  Pivoting pivoting_;
};

}  // namespace saddle::detail::direct
