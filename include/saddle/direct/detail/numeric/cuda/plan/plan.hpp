#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/draft.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/large_stages.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/leaf_bundles.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/small_stages.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

namespace saddle::detail::direct::cuda_fronts {

/// All that the CUDA backend works out on the host.
struct front_plan {
  front_tables<host_table> tables;
  storage_sizes sizes;
  std::vector<step> factor_steps;
  std::vector<step> solve_steps;
  /// If not, there are no tables and no steps, and `sizes` has only the factors.
  bool fits_device = true;
};

inline step_lists write_stage(draft& plan, small_stage_writer& small, interval groups) {
  const std::span<const int> fronts = plan.order.fronts_of(groups);
  switch (plan.order.roles[fronts.front()].owner) {
    case tier::thread:
      return small.write_threads(groups);
    case tier::large:
      return large_stage_writer{plan, fronts}.write();
    default:
      return small.write_groups(groups);
  }
}

/// Where a table's rows end at the next one's start, the last needs one more.
inline void close_tables(draft& plan) {
  front_tables<host_table>& tables = plan.tables;
  tables.fronts.push_back({0, 0, 0, next_index(tables.children), 0, 0});
  tables.entry_runs.push_back({plan.entry_runs.end(), 0});
  tables.row_runs.push_back(plan.row_runs.end());
  plan.sizes.entry_terms = plan.entry_runs.counts();
  plan.sizes.row_terms = plan.row_runs.counts();
  plan.sizes.updates = plan.updates.size();
}

/// But for padding.
inline size_type stored_factor_entries(const front_tree& tree, const schedule_tuning& tuning) {
  size_type entries = 0;
  for (int front = 0; front < tree.front_count(); ++front) {
    const size_type order = tree.order_of(front);
    const size_type updates = tree.update_count(front);
    entries += order > tuning.largest_small_order ? (order - updates) * order
                                                  : triangle(order - 1) - triangle(updates - 1);
  }
  return entries;
}

inline front_plan plan_fronts(front_tree given, const schedule_tuning& tuning) {
  // The tables of a factor that no device holds could exhaust the host, before the caller has been
  // told its size.
  if (const size_type entries = stored_factor_entries(given, tuning);
      entries > tuning.memory_bytes / size_type{sizeof(double)}) {
    return {{}, {.factors = entries}, {}, {}, false};
  }
  const front_tree tree = leaf_bundler{std::move(given), tuning}.bundle();
  draft plan{tree, tuning};
  plan.tables.opens_pair = tree.opens_pair;
  plan.tables.entry_places.resize(tree.entry_rows.size());
  small_stage_writer small{plan};
  step_lists all;
  const auto append = [](std::vector<step>& steps, const std::vector<step>& more) {
    std::copy_if(more.begin(), more.end(), std::back_inserter(steps),
                 [](const step& next) { return next.items.size() > 0; });
  };
  for (int stage = 0; stage < plan.order.stage_count(); ++stage) {
    const step_lists own = write_stage(plan, small, plan.order.groups_of(stage));
    plan.entry_runs.emit_sums(plan.tables.chunks, all.factor);
    plan.row_runs.emit_sums(plan.tables.chunks, all.forward);
    append(all.factor, own.factor);
    append(all.forward, own.forward);
    append(all.backward, own.backward);
  }
  close_tables(plan);
  all.forward.insert(all.forward.end(), all.backward.rbegin(), all.backward.rend());
  return {std::move(plan.tables), plan.sizes, std::move(all.factor), std::move(all.forward)};
}

}  // namespace saddle::detail::direct::cuda_fronts
