#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/pivoting/balancing.hpp>
#include <saddle/direct/detail/solver/adaptive_factors.hpp>
#include <saddle/direct/detail/solver/matrix_copy.hpp>
#include <saddle/direct/detail/solver/pivot_plan.hpp>
#include <saddle/direct/detail/solver/plan_keeper.hpp>
#include <saddle/direct/detail/solver/replan.hpp>
#include <saddle/direct/detail/solver/symmetric_elimination.hpp>
#include <saddle/direct/detail/symbolic/choose_order.hpp>
#include <saddle/direct/results.hpp>

namespace saddle::detail::direct {

/// The host's part in Cholesky and LDL^T. Its work waits and allocates.
template <memory_space Space>
class symmetric_pivoting {
 public:
  using elimination = symmetric_elimination<Space>;
  using host_pattern = edge_list;
  using host_plan = pivot_plan;
  using keeper = plan_keeper<elimination>;

  template <class Index, class Offset>
  static edge_list read(std::span<const Offset> row_offsets, std::span<const Index> columns,
                        kkt::triangle stored) {
    return edges_of(row_offsets, columns, stored);
  }

  analysis analyse(edge_list edges, size_type slot_count, std::optional<std::vector<int>> order,
                   const settings& setup, int thread_count) {
    chosen_order chosen = choose_order(graph_of(edges), std::exchange(order, {}),
                                       setup.options.ordering, costs, thread_count);
    slot_count_ = slot_count;
    is_mirrored_ = edges.is_mirrored;
    first_ = {chosen.method, setup.may_search() ? chosen.fronts.tree.unknowns : std::vector<int>{},
              chosen.fronts.size.entries};
    return complete_outline(std::exchange(edges, {}), std::move(chosen.fronts));
  }

  [[nodiscard]] ordering_method method() const { return first_.method; }

  [[noreturn]] static void refuse_solve(const factor_summary& found, const char* reason,
                                        const char* call) {
    if (found.status == factor_status::singular) {
      fail(call, ": ", reason, "; its inertia counts ", found.inertia.zero, " as zero");
    }
    fail(call, ": ", reason);
  }

  template <executor_for<Space> Executor>
  matrix_copy copy_matrix(const Executor& exec, factor_plan<elimination>& plan,
                          const double* /*given*/) const {
    return plan.matrix().copy_to_host(exec, slot_count_);
  }

  template <executor_for<Space> Executor>
  pivot_plan copy_plan(const Executor& exec, const keeper& plans) const {
    elimination& own = plans.plan().elimination();
    return {{plans.setup(), first_, slot_count_},
            own.matrix().copy_pattern(exec),
            to_host(exec, own.matrix().unknowns()),
            to_host(exec, own.opens_pair()),
            to_host(exec, own.matrix().start_scales()),
            own.keeps_small_pivots(),
            is_mirrored_};
  }

  template <executor_for<Space> Executor>
  void resume(const Executor& exec, keeper& plans, const pivot_plan& plan) {
    first_ = plan.first;
    slot_count_ = plan.slot_count;
    plans.replace_plan(exec, plans.make_plan(exec, plan.analyse(costs)));
    plans.plan().matrix().start_sweeps_from(exec, plan.start_scales);
    if (plan.keeps_small_pivots) {
      plans.plan().elimination().keep_small_pivots();
    }
  }

  /// One scaling can make a matrix look singular, and then another that ignores its units has a
  /// say.
  template <executor_for<Space> Executor>
  factor_summary replan(const Executor& exec, keeper& plans, const matrix_copy& matrix,
                        const char* call) const {
    std::vector<double> scales(matrix.pattern.order(), 1.0);
    const bool are_usual = settle_scales(matrix, scales);
    const factor_summary usual = replan_scaled(exec, plans, matrix, scales, are_usual, call);
    if (usual.status == factor_status::verified) {
      return usual;
    }
    std::vector<double> balanced = balanced_scales(matrix.pattern, matrix.values);
    settle_scales(matrix, balanced);
    if (are_alike(scales, balanced)) {
      return usual;
    }
    const factor_summary other = replan_scaled(exec, plans, matrix, balanced, false, call);
    return other.inertia.zero < usual.inertia.zero ? other : usual;
  }

 private:
  static constexpr cost_model costs = multifrontal<Space>::costs;

  /// Unless the scales are `usual`, a factorisation's sweeps must start from them.
  template <class Executor>
  factor_summary replan_scaled(const Executor& exec, keeper& plans, const matrix_copy& matrix,
                               const std::vector<double>& scales, bool are_usual,
                               const char* call) const {
    stable_pivots found = find_pivots({matrix, scales}, first_, costs, analysis_thread_count(exec));
    if (found.inertia.zero > 0) {
      return {factor_status::singular, found.inertia, not_a_number};
    }
    auto next = plans.make_plan(exec, complete_outline(matrix.pattern, std::move(found.fronts)));
    if (!are_usual) {
      next->matrix().start_sweeps_from(exec, scales);
    }
    plans.allocate_beside(exec, *next, call);
    const factor_summary summary = try_plan(exec, plans, *next, matrix);
    if (summary.status != factor_status::verified) {
      const std::vector<double> inverses = to_host(exec, next->elimination().inverse_diagonal());
      return {factor_status::singular, with_smallest_pivot_as_zero(found.inertia, inverses),
              not_a_number};
    }
    plans.replan(exec, std::move(next));
    return summary;
  }

  template <class Executor>
  static factor_summary try_plan(const Executor& exec, const keeper& plans,
                                 factor_plan<elimination>& plan, const matrix_copy& matrix) {
    const buffer<double, Space> values = to_buffer(exec, matrix.values);
    plan.factor(exec, values.data(), waiting::allowed);
    if (plans.read_summary(exec).status != factor_status::verified) {
      // To avoid a huge dense front, the search may have taken pivots that look too small.
      plan.elimination().keep_small_pivots();
      plan.factor(exec, values.data(), waiting::allowed);
    }
    return plans.read_summary(exec);
  }

  first_ordering first_;
  size_type slot_count_ = 0;
  bool is_mirrored_ = true;
};

template <memory_space Space>
using symmetric_factors = adaptive_factors<symmetric_pivoting<Space>>;

}  // namespace saddle::detail::direct
