#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// All of a front's children hold their updates at once. Under dense rows, those of thin leaves
// would take many times the factor's memory. So neighbours that have much the same rows share a
// front, whose pivots' block is mostly zero. Columns keep their numbers.
namespace saddle::detail::direct::cuda_fronts {

class leaf_bundler {
 public:
  leaf_bundler(front_tree&& tree, const schedule_tuning& tuning)
      : from_{std::move(tree)}, tuning_{tuning} {}

  front_tree bundle() && {
    std::vector<int> numbers(from_.parents.size());
    for (int first = 0, end = 0; first < from_.front_count(); first = end) {
      end = grow_bundle(first);
      std::fill(numbers.begin() + first, numbers.begin() + end, to_.front_count());
      add_front(first, end);
    }
    for (int& parent : to_.parents) {
      parent = parent == front_tree::no_parent ? parent : numbers[parent];
    }
    list_children(to_);
    to_.opens_pair = std::move(from_.opens_pair);
    to_.entry_offsets = std::move(from_.entry_offsets);
    to_.entry_rows = std::move(from_.entry_rows);
    return std::move(to_);
  }

 private:
  [[nodiscard]] bool is_leaf_in_crowd(int front) const {
    const int parent = from_.parents[front];
    return parent != front_tree::no_parent && from_.update_count(front) > listed_order &&
           from_.children_of(front).empty() &&
           std::ssize(from_.children_of(parent)) >= least_bundled_crowd;
  }

  /// The zeros and the update together are least where there are as many pivots as other rows. A
  /// bundle stops short of that to stay with a smaller team.
  [[nodiscard]] int most_pivots(int updates) const {
    for (const int order : {tuning_.largest_warp_order, tuning_.largest_small_order}) {
      if (4 * updates <= 3 * order) {
        return std::min(updates, order - updates);
      }
    }
    return updates;
  }

  /// Leaves the bundle's rows of the parent in `rows_`, and returns its end.
  int grow_bundle(int first) {
    const std::span<const int> own = from_.parent_rows_of(first);
    rows_.assign(own.begin(), own.end());
    int end = first + 1;
    while (is_leaf_in_crowd(first) && from_.parents[end] == from_.parents[first] &&
           is_leaf_in_crowd(end) &&
           joins(end, from_.first_columns[end] - from_.first_columns[first])) {
      std::swap(rows_, joined_rows_);
      ++end;
    }
    return end;
  }

  /// Whether a leaf adds less to the bundle than it takes alone, by half its update.
  bool joins(int leaf, int pivots) {
    joined_rows_.clear();
    std::ranges::set_union(rows_, from_.parent_rows_of(leaf), std::back_inserter(joined_rows_));
    const int joined_pivots = pivots + from_.pivot_count(leaf);
    const size_type growth =
        triangle(joined_pivots + std::ssize(joined_rows_)) - triangle(pivots + std::ssize(rows_));
    const size_type alone = triangle<size_type>(from_.order_of(leaf));
    return joined_pivots <= most_pivots(static_cast<int>(joined_rows_.size())) &&
           growth <= alone - triangle<size_type>(from_.update_count(leaf)) / 2;
  }

  void add_front(int first, int end) {
    const int parent = from_.parents[first];
    for (const int row : rows_) {
      const int update = row - from_.pivot_count(parent);
      to_.update_rows.push_back(update < 0 ? from_.first_columns[parent] + row
                                           : from_.update_rows_of(parent)[update]);
    }
    to_.parent_rows.insert(to_.parent_rows.end(), rows_.begin(), rows_.end());
    to_.update_offsets.push_back(std::ssize(to_.update_rows));
    to_.first_columns.push_back(from_.first_columns[end]);
    to_.parents.push_back(parent);
    for (int leaf = first; leaf < end && end - first > 1; ++leaf) {
      renumber_entries(leaf, {from_.first_columns[first], from_.first_columns[end]});
    }
  }

  void renumber_entries(int leaf, interval columns) {
    const int end = from_.entry_offsets[from_.first_columns[leaf + 1]];
    for (int entry = from_.entry_offsets[from_.first_columns[leaf]]; entry < end; ++entry) {
      int& row = from_.entry_rows[entry];
      if (const int update = row - from_.pivot_count(leaf); update < 0) {
        row += from_.first_columns[leaf] - columns.low;
      } else {
        const auto place = std::ranges::lower_bound(rows_, from_.parent_rows_of(leaf)[update]);
        row = columns.size() + static_cast<int>(place - rows_.begin());
      }
    }
  }

  front_tree from_;
  schedule_tuning tuning_;
  /// Without `unknowns`.
  front_tree to_;
  std::vector<int> rows_;
  std::vector<int> joined_rows_;
};

}  // namespace saddle::detail::direct::cuda_fronts
