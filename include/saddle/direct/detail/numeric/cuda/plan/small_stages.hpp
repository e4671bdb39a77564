#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/draft.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>

namespace saddle::detail::direct::cuda_fronts {

/// Writes the stages whose fronts are factored on chip.
class small_stage_writer {
 public:
  explicit small_stage_writer(draft& plan) : plan_{plan}, tables_{plan.tables} {}

  step_lists write_threads(interval groups) {
    const int first = next_index(tables_.shapes);
    const int order = add_fronts(plan_.order.fronts_of(groups));
    const interval fronts{first, next_index(tables_.shapes)};
    return {{{step_kind::factor_tiny, fronts, order}},
            {{step_kind::forward_tiny, fronts}},
            {{step_kind::backward_tiny, fronts}}};
  }

  step_lists write_groups(interval groups) {
    const int first = next_index(tables_.groups);
    int order = 0;
    for (int group = groups.low; group < groups.high; ++group) {
      const group_bound start = bound();
      for_each_round(
          plan_.order, plan_.order.fronts_of({group, group + 1}),
          [&](std::span<const int> round) { order = std::max(order, add_round(round)); });
      tables_.groups.push_back({start, bound()});
    }
    const interval written{first, next_index(tables_.groups)};
    return {{{step_kind::factor_groups, written, order}},
            {{step_kind::forward_groups, written}},
            {{step_kind::backward_groups, written}}};
  }

 private:
  [[nodiscard]] group_bound bound() const {
    return {plan_.sizes.factors,
            next_index(tables_.rounds),
            next_index(tables_.shapes),
            next_index(tables_.children),
            next_index(tables_.entry_runs),
            next_index(tables_.update_columns),
            next_index(tables_.row_runs)};
  }

  int add_round(std::span<const int> fronts) {
    const int first = next_index(tables_.shapes);
    const auto of_blocks = std::count_if(fronts.begin(), fronts.end(), [&](int front) {
      return plan_.order.roles[front].owner == tier::block;
    });
    const int order = add_fronts(fronts);
    tables_.rounds.push_back(
        {first, first + static_cast<int>(of_blocks), next_index(tables_.shapes)});
    return order;
  }

  /// Returns their greatest order.
  int add_fronts(std::span<const int> fronts) {
    int order = 0;
    for (const int front : fronts) {
      front_shape shape = plan_.add_shape(front);
      shape.factor = plan_.sizes.factors - triangle(shape.updates - 1);
      plan_.sizes.factors = shape.factor + triangle(shape.order - 1);
      tables_.shapes.push_back(shape);
      add_sources(front);
      order = std::max(order, shape.order);
    }
    return order;
  }

  void add_sources(int front) {
    const front_tree& tree = plan_.tree;
    const interval entries{tree.entry_offsets[tree.first_columns[front]],
                           tree.entry_offsets[tree.first_columns[front + 1]]};
    plan_.for_each_matrix_entry(front, [&](int row, int column, int source) {
      tables_.entry_places[source] = static_cast<std::uint16_t>(triangle(column) + row);
    });
    listed_.clear();
    plan_.for_each_listed_entry(front, [&](int row, int column, int slot_index) {
      listed_.push_back({triangle(column) + row, slot_index});
    });
    const interval runs = plan_.add_entry_runs(listed_);
    tables_.fronts.push_back({.update = plan_.is_listed(front)
                                            ? ~size_type{plan_.reserve_slots(front)}
                                            : plan_.updates.offset_of(front),
                              .first_entry = entries.low,
                              .first_run = runs.low,
                              .first_child = next_index(tables_.children),
                              .entry_count = static_cast<std::uint16_t>(entries.size()),
                              .run_count = static_cast<std::uint16_t>(runs.size())});
    for (const int child : tree.children_of(front)) {
      if (!plan_.is_listed(child)) {
        add_dense_child(child);
      }
    }
  }

  void add_dense_child(int child) {
    dense_child dense{plan_.updates.offset_of(child), {}};
    for (int k = 0; k < plan_.tree.update_count(child); ++k) {
      const int row = plan_.parent_row(child, k);
      dense.rows[row / 32] |= 1U << (row % 32);
    }
    tables_.children.push_back(dense);
  }

  draft& plan_;
  front_tables<host_table>& tables_;
  std::vector<listed_entry> listed_;
};

}  // namespace saddle::detail::direct::cuda_fronts
