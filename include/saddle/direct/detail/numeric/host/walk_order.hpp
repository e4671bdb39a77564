#pragma once

#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

namespace saddle::detail::direct {

inline planned_front shape_of(const front_tree& tree, int front) {
  planned_front result{};
  result.first_column = tree.first_columns[front];
  result.pivot_count = tree.pivot_count(front);
  result.update_count = tree.update_count(front);
  return result;
}

/// A front is on the stack from the end of its first child. So the child that needs the most stack
/// goes first, or else a chain with a leaf at each link would have all its fronts there at once.
struct walk_order {
  /// Each front's place in the walk, and that of the first front of its subtree.
  std::vector<int> places;
  std::vector<int> subtree_starts;

  explicit walk_order(const front_tree& tree)
      : places(tree.parents.size()), subtree_starts(tree.parents.size()) {
    std::vector<int> counts(tree.parents.size(), 1);
    const std::vector<int> first_children = neediest_children(tree, counts);
    int roots_start = tree.front_count();
    for (int front = tree.front_count() - 1; front >= 0; --front) {
      if (tree.parents[front] == front_tree::no_parent) {
        subtree_starts[front] = roots_start -= counts[front];
      }
      int next = subtree_starts[front];
      const auto place = [&](int child) {
        subtree_starts[child] = std::exchange(next, next + counts[child]);
      };
      if (counts[front] > 1) {
        place(first_children[front]);
      }
      for (const int child : tree.children_of(front)) {
        if (child != first_children[front]) {
          place(child);
        }
      }
      places[front] = next;
    }
  }

 private:
  /// Also counts the fronts of each subtree.
  static std::vector<int> neediest_children(const front_tree& tree, std::vector<int>& counts) {
    std::vector<int> neediest(tree.parents.size(), -1);
    std::vector<size_type> peaks(tree.parents.size());
    for (int front = 0; front < tree.front_count(); ++front) {
      size_type most = 0;
      size_type beside = 0;
      for (const int child : tree.children_of(front)) {
        counts[front] += counts[child];
        beside = larger(beside, smaller(most, peaks[child]));
        if (peaks[child] > most) {
          most = peaks[child];
          neediest[front] = child;
        }
      }
      if (neediest[front] >= 0) {
        beside = larger(beside, shape_of(tree, neediest[front]).stack_size());
      }
      peaks[front] = larger(most, shape_of(tree, front).stack_size() + beside);
    }
    return neediest;
  }
};

}  // namespace saddle::detail::direct
