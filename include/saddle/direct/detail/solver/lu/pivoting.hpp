#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/pivoting/lu_search.hpp>
#include <saddle/direct/detail/solver/adaptive_factors.hpp>
#include <saddle/direct/detail/solver/lu/elimination.hpp>
#include <saddle/direct/detail/solver/lu/plan.hpp>
#include <saddle/direct/detail/solver/plan_keeper.hpp>
#include <saddle/direct/detail/symbolic/choose_order.hpp>
#include <saddle/direct/results.hpp>

namespace saddle::detail::direct {

/// Why the last search failed.
struct lu_singularity {
  int row = 0;
  bool is_structural = false;
};

/// The host's part in LU. Its work waits and allocates.
template <memory_space Space, lu_scalar T>
class lu_pivoting {
 public:
  using elimination = lu_elimination<Space, T>;
  using host_pattern = square_pattern;
  using host_plan = lu_pivot_plan;
  using keeper = plan_keeper<elimination>;

  template <class Index, class Offset>
  static square_pattern read(std::span<const Offset> row_offsets, std::span<const Index> columns,
                             kkt::triangle /*stored*/) {
    if (row_offsets.empty()) {
      return {};
    }
    return {{row_offsets.begin(), row_offsets.end()}, {columns.begin(), columns.end()}};
  }

  /// Expects the pivots on the diagonal. If that is not all stored the rows are sure to move, and
  /// ordering them as they are could take very long, so a diagonal matrix's plan stands in.
  lu_analysis analyse(square_pattern pattern, size_type /*slot_count*/,
                      std::optional<std::vector<int>> order, const settings& setup,
                      int thread_count) {
    std::vector<int> rows(pattern.order());
    std::iota(rows.begin(), rows.end(), 0);
    plan_.setup = setup;
    plan_.given_order = std::move(order);
    const bool stands_in = !pattern.stores_diagonal();
    plan_.pattern = std::move(pattern);
    ordering first = stands_in ? order_for({std::vector<int>(rows.size() + 1), {}}, rows, 1)
                               : order_for(plan_.pattern, rows, thread_count);
    plan_.method = first.method;
    if (!stands_in) {
      plan_.ordered = plan_.pivots = std::move(first.pivots);
    }
    return std::move(first.fronts);
  }

  [[nodiscard]] ordering_method method() const { return plan_.method; }
  [[nodiscard]] const lu_singularity& singularity() const { return singularity_; }

  [[noreturn]] void refuse_solve(const factor_summary& found, const char* reason,
                                 const char* call) const {
    if (found.status == factor_status::singular) {
      fail(call, ": the matrix is ", singularity_.is_structural ? "structurally " : "",
           "singular: row ", singularity_.row,
           singularity_.is_structural ? " is one of some whose nonzeros lie in too few columns"
                                      : " depends on others");
    }
    fail(call, ": ",
         found.status == factor_status::not_finite
             ? "the matrix is not finite, or after refactor it may have overflowed its scales"
             : reason);
  }

  /// The plan's own copy has lost any value that its scales made overflow, so `given` is preferred.
  template <executor_for<Space> Executor>
  lu_matrix_copy<T> copy_matrix(const Executor& exec, factor_plan<elimination>& plan,
                                const T* given) const {
    const size_type count = std::ssize(plan_.pattern.columns);
    return {given != nullptr || count == 0 ? to_host(exec, array_view<const T, Space>{given, count})
                                           : plan.matrix().copy_values(exec, count)};
  }

  template <executor_for<Space> Executor>
  lu_pivot_plan copy_plan(const Executor& /*exec*/, const keeper& /*plans*/) const {
    return plan_;
  }

  template <executor_for<Space> Executor>
  void resume(const Executor& exec, keeper& plans, const lu_pivot_plan& plan) {
    plan_ = plan;
    is_matched_ = true;
    plans.replace_plan(exec, plans.make_plan(exec, plan.analyse(costs)));
    plans.plan().matrix().set_scales(exec, plan.scales);
  }

  /// Fits the plan to the first values, or to the first that are finite and have a matching.
  template <executor_for<Space> Executor>
  void match_first(const Executor& exec, keeper& plans, const T* values, const char* call) {
    if (is_matched_) {
      return;
    }
    const lu_matrix_copy<T> matrix = copy_matrix(exec, plans.plan(), values);
    row_matching matching = matrix.match(plan_.pattern);
    const bool is_usable = matrix.is_finite() && !matching.unmatched_row;
    const bool was_used = !plan_.scales.rows.empty();
    if (was_used && !is_usable) {
      return;
    }
    if (matching.unmatched_row) {
      // Rows that are left over land anywhere, and their stored zeros could make the factor dense.
      matching.rows = match_rows(plan_.pattern, std::vector(matrix.values.size(), 1.0)).rows;
    }
    if (matching.rows == plan_.pivots.rows) {
      plans.plan().matrix().set_scales(exec, matching.scales);
    } else {
      ordering first = order_for(plan_.pattern, matching.rows, analysis_thread_count(exec));
      pivot_choice pivots = first.pivots;
      auto next = plans.make_plan(exec, std::move(first.fronts));
      next->matrix().set_scales(exec, matching.scales);
      if (plans.plan().is_allocated()) {
        plans.allocate_beside(exec, *next, call);
        plans.replan(exec, std::move(next));
      } else {
        plans.replace_plan(exec, std::move(next));
      }
      plan_.method = first.method;
      plan_.ordered = std::move(first.pivots);
      plan_.pivots = std::move(pivots);
    }
    plan_.scales = std::move(matching.scales);
    is_matched_ = is_usable;
  }

  /// Whether the plan's scales weigh the rows and the columns about as the matrix's own would.
  [[nodiscard]] bool has_scales_for(const lu_matrix_copy<T>& matrix) const {
    const lu_scales own = matrix.match(plan_.pattern).scales;
    return weigh_alike(plan_.scales.rows, own.rows) &&
           weigh_alike(plan_.scales.columns, own.columns);
  }

  /// Matches and scales anew, and searches from there.
  template <executor_for<Space> Executor>
  factor_summary replan(const Executor& exec, keeper& plans, const lu_matrix_copy<T>& matrix,
                        const char* call) {
    row_matching matching = matrix.match(plan_.pattern);
    if (matching.unmatched_row) {
      return report({*matching.unmatched_row, true});
    }
    const bool is_ordered = matching.rows == plan_.ordered.rows;
    ordering start = is_ordered ? ordering{plan_.method, plan_.ordered, fronts_for(plan_.ordered)}
                                : order_for(plan_.pattern, std::move(matching.rows),
                                            analysis_thread_count(exec));
    const std::vector<T> values = matrix.scaled(start.fronts, matching.scales);

    // A lax threshold keeps the fill low. Only if its growth could be to blame is another tried.
    constexpr double harmless_growth = 100;
    int row = 0;
    for (const double threshold : {0.01, 0.5}) {
      const found_pivots found = lu_searcher<T>{start.fronts.shape.tree, values, threshold}.run();
      if (found.singular_row) {
        row = start.fronts.rows[*found.singular_row];
      } else {
        pivot_choice pivots = pivots_of(found.order, start.fronts);
        auto next = try_pivots(exec, plans, pivots, matching.scales, matrix, call);
        if (const factor_summary summary = plans.read_summary(exec);
            summary.status == factor_status::verified) {
          plans.replan(exec, std::move(next));
          adopt(std::move(start), std::move(pivots), std::move(matching.scales));
          return summary;
        }
        row = dependent_row(exec, *next);
      }
      if (found.order.growth <= harmless_growth) {
        break;
      }
    }
    return report({row, false});
  }

 private:
  static constexpr cost_model costs = lu_fronts<Space, T>::costs;

  struct ordering {
    ordering_method method;
    pivot_choice pivots;
    lu_analysis fronts;
  };

  [[nodiscard]] ordering order_for(const square_pattern& pattern, std::vector<int> rows,
                                   int thread_count) const {
    const matched_pattern matched{pattern, rows};
    chosen_order chosen = choose_order(matched.to_graph(), plan_.given_order,
                                       plan_.setup.options.ordering, costs, thread_count);
    pivot_choice pivots{std::move(rows), chosen.fronts.tree.unknowns};
    return {chosen.method, std::move(pivots), matched.complete(std::move(chosen.fronts))};
  }

  [[nodiscard]] lu_analysis fronts_for(const pivot_choice& pivots) const {
    return matched_pattern{plan_.pattern, pivots.rows}.analyse(pivots.unknowns, costs);
  }

  template <class Executor>
  auto try_pivots(const Executor& exec, keeper& plans, const pivot_choice& pivots,
                  const lu_scales& scales, const lu_matrix_copy<T>& matrix,
                  const char* call) const {
    auto next = plans.make_plan(exec, fronts_for(pivots));
    next->matrix().set_scales(exec, scales);
    plans.allocate_beside(exec, *next, call);
    const buffer<T, Space> values = to_buffer(exec, matrix.values);
    next->factor(exec, values.data(), waiting::allowed);
    return next;
  }

  void adopt(ordering&& start, pivot_choice&& pivots, lu_scales&& scales) {
    plan_.method = start.method;
    plan_.ordered = std::move(start.pivots);
    plan_.pivots = std::move(pivots);
    plan_.scales = std::move(scales);
    is_matched_ = true;
  }

  /// Stable factors that fail the probe are singular to working precision. The row is that of the
  /// first pivot that vanished, or else the one that weighs most in a combination that does.
  template <class Executor>
  static int dependent_row(const Executor& exec, factor_plan<elimination>& plan) {
    const auto size = [](T value) { return size_of_number(value); };
    const std::vector<T> inverses = to_host(exec, plan.elimination().inverse_diagonal());
    auto pivot = std::ranges::find_if(inverses, [&](T one) { return !std::isfinite(size(one)); }) -
                 inverses.begin();
    if (pivot == std::ssize(inverses)) {
      const std::vector<T> weights = plan.left_null_direction(exec);
      pivot = std::ranges::max_element(weights, {}, size) - weights.begin();
    }
    return read_value(exec, plan.matrix().pivot_rows().data() + pivot);
  }

  factor_summary report(lu_singularity found) {
    singularity_ = found;
    return failure(factor_status::singular, 0);
  }

  lu_pivot_plan plan_;
  bool is_matched_ = false;
  lu_singularity singularity_;
};

template <memory_space Space, lu_scalar T>
using lu_factors = adaptive_factors<lu_pivoting<Space, T>>;

}  // namespace saddle::detail::direct
