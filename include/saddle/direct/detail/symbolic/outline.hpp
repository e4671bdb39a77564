#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/symbolic/column_tree.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// Which columns share a front, and what the whole then costs. No front's rows are listed yet, so an
// ordering can be judged in time near that of reading the matrix, however large its factor is.
namespace saddle::detail::direct {

struct factor_size {
  size_type entries = 0;
  double flops = 0;
  int fronts = 0;
  int largest_front = 0;
  int levels = 0;
  int pairs = 0;
};

struct outline {
  /// Complete as far as `update_offsets`.
  front_tree tree;
  factor_size size;
};

/// Grows fronts from the leaves up. A front is known by its last column.
class front_merger {
 public:
  front_merger(const column_tree& columns, const cost_model& costs)
      : columns_{columns}, costs_{costs}, pivots_(columns.size(), 1), joins_(columns.size()) {
    // In postorder, the fronts that wait for a parent form a stack.
    std::vector<int> waiting;
    for (int column = 0; column < columns.size(); ++column) {
      auto children = waiting.end();
      while (children != waiting.begin() && columns.parents[children[-1]] == column) {
        --children;
      }
      adopt(column, {children, waiting.end()});
      waiting.erase(children, waiting.end());
      waiting.push_back(column);
    }
  }

  [[nodiscard]] bool joins_parent(int column) const { return joins_[column] != 0; }
  [[nodiscard]] int pivot_count(int front) const { return pivots_[front]; }
  [[nodiscard]] int update_count(int front) const { return columns_.lengths[front] - 1; }

 private:
  [[nodiscard]] bool opens_pair(int column) const {
    return !columns_.opens_pair.empty() && columns_.opens_pair[column] != 0;
  }

  /// Each merger lengthens the parent, so the children that gain the fewest zeros go first.
  void adopt(int parent, std::span<int> children) {
    if (children.size() > 1) {
      std::sort(children.begin(), children.end(), [&](int a, int b) {
        return std::tuple{opens_pair(a), update_count(a), a} >
               std::tuple{opens_pair(b), update_count(b), b};
      });
    }
    for (const int child : children) {
      if (opens_pair(child) || merging_pays(child, parent)) {
        joins_[child] = 1;
        pivots_[parent] += pivots_[child];
      }
    }
  }

  [[nodiscard]] bool merging_pays(int child, int parent) const {
    const double pivots = pivot_count(child);
    const double updates = update_count(child);
    const double parent_order = pivot_count(parent) + update_count(parent);
    const double zeros = pivots * (parent_order - updates);
    return zeros * (costs_.factor_entry + costs_.flop * (parent_order + updates + pivots)) <=
           costs_.front + costs_.update_entry * updates * (updates + 1) / 2;
  }

  const column_tree& columns_;
  cost_model costs_;
  std::vector<int> pivots_;
  std::vector<std::uint8_t> joins_;
};

/// Numbers the fronts, and then the columns so that each front's are consecutive.
inline front_tree gather_fronts(const column_tree& columns, const front_merger& merger) {
  front_tree tree;
  std::vector<int> front_of(columns.size());
  for (int column = 0; column < columns.size(); ++column) {
    if (!merger.joins_parent(column)) {
      front_of[column] = static_cast<int>(tree.first_columns.size() - 1);
      tree.first_columns.push_back(tree.first_columns.back() + merger.pivot_count(column));
      tree.update_offsets.push_back(tree.update_offsets.back() + merger.update_count(column));
    }
  }
  std::vector<int> ends(tree.first_columns.begin() + 1, tree.first_columns.end());
  tree.parents.resize(ends.size());
  tree.unknowns.resize(columns.unknowns.size());
  tree.opens_pair.resize(columns.opens_pair.size());
  for (int column = columns.size() - 1; column >= 0; --column) {
    const int parent = columns.parents[column];
    const int above = parent == no_parent ? no_parent : front_of[parent];
    (merger.joins_parent(column) ? front_of[column] : tree.parents[front_of[column]]) = above;
    const int place = --ends[front_of[column]];
    tree.unknowns[place] = columns.unknowns[column];
    if (!tree.opens_pair.empty()) {
      tree.opens_pair[place] = columns.opens_pair[column];
    }
  }
  return tree;
}

/// The greatest sum of `weight(front)` on a path from a leaf to a root.
template <class Weight>
auto heaviest_path(const front_tree& tree, const Weight& weight) {
  using sum = decltype(weight(0));
  std::vector<sum> below(tree.parents.size());
  sum heaviest = 0;
  for (int front = 0; front < tree.front_count(); ++front) {
    sum& above = tree.parents[front] == no_parent ? heaviest : below[tree.parents[front]];
    above = std::max(above, below[front] + weight(front));
  }
  return heaviest;
}

inline factor_size size_of(const column_tree& columns, const front_tree& tree) {
  factor_size size{.fronts = tree.front_count(),
                   .levels = heaviest_path(tree, [](int /*front*/) { return 1; }),
                   .pairs = std::reduce(tree.opens_pair.begin(), tree.opens_pair.end(), 0)};
  for (const int length : columns.lengths) {
    size.entries += length;
    size.flops += static_cast<double>(length) * length;
  }
  for (int front = 0; front < tree.front_count(); ++front) {
    size.largest_front = std::max(size.largest_front, tree.order_of(front));
  }
  return size;
}

/// `opens_pair` goes with `order`, and may be empty.
inline outline outline_of(const graph& pattern, std::span<const int> order,
                          std::span<const std::uint8_t> opens_pair, const cost_model& costs) {
  const column_tree columns = column_tree_of(pattern, order, opens_pair);
  front_tree tree = gather_fronts(columns, front_merger{columns, costs});
  const factor_size size = size_of(columns, tree);
  return {std::move(tree), size};
}

}  // namespace saddle::detail::direct
