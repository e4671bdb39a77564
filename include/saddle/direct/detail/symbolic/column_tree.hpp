#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// The elimination tree and the lengths of L's columns, in time near that of reading the matrix.
namespace saddle::detail::direct {

inline constexpr int no_parent = front_tree::no_parent;

/// In postorder.
struct column_tree {
  std::vector<int> unknowns;
  std::vector<int> parents;
  /// Of each column of L, with its diagonal.
  std::vector<int> lengths;
  /// As in `front_tree`.
  std::vector<std::uint8_t> opens_pair;

  [[nodiscard]] int size() const { return static_cast<int>(unknowns.size()); }
};

inline std::vector<int> inverse_permutation(std::span<const int> permutation) {
  std::vector<int> inverse(permutation.size());
  for (int k = 0; k < std::ssize(permutation); ++k) {
    inverse[permutation[k]] = k;
  }
  return inverse;
}

/// Liu's method: each row adopts the trees that its earlier neighbours lie in.
inline std::vector<int> elimination_parents(const graph& pattern, std::span<const int> order) {
  const std::vector<int> position = inverse_permutation(order);
  std::vector<int> parents(order.size(), no_parent);
  std::vector<int> shortcuts(order.size(), no_parent);
  for (int row = 0; row < std::ssize(order); ++row) {
    for (const int neighbour : pattern.neighbours_of(order[row])) {
      for (int column = position[neighbour]; column < row;) {
        const int above = std::exchange(shortcuts[column], row);
        if (above == no_parent) {
          parents[column] = row;
          break;
        }
        column = above;
      }
    }
  }
  return parents;
}

/// Each node's count of descendants, itself included. Parents come after their children.
inline std::vector<int> subtree_sizes(std::span<const int> parents) {
  std::vector<int> sizes(parents.size(), 1);
  for (int node = 0; node < std::ssize(parents); ++node) {
    if (parents[node] != no_parent) {
      sizes[parents[node]] += sizes[node];
    }
  }
  return sizes;
}

/// Each node's place in the postorder that keeps siblings in their order. So a node that directly
/// precedes its parent still does, and no pair is parted.
inline std::vector<int> postorder_places(std::span<const int> parents) {
  std::vector<int> places(parents.size());
  // A node's size until it is placed, and then the end of the room left for its children.
  std::vector<int> room = subtree_sizes(parents);
  auto room_for_roots = static_cast<int>(parents.size());
  for (int node = room_for_roots - 1; node >= 0; --node) {
    int& end = parents[node] == no_parent ? room_for_roots : room[parents[node]];
    places[node] = end - 1;
    end -= std::exchange(room[node], end - 1);
  }
  return places;
}

/// Finds where a finished node's path to the root first meets a node that is not finished.
class unfinished_ancestors {
 public:
  explicit unfinished_ancestors(int count) : above_(count) {
    std::iota(above_.begin(), above_.end(), 0);
  }

  void finish(int node, int parent) { above_[node] = parent; }

  int of(int node) {
    while (above_[node] != node) {
      above_[node] = above_[above_[node]];
      node = above_[node];
    }
    return node;
  }

 private:
  std::vector<int> above_;
};

/// Gilbert, Ng and Peyton's method. A row of L is a subtree, so it can be marked with 1 at each of
/// its leaves, and -1 where their paths join and above its root. A column's length is then the sum
/// of the marks at and below it.
inline std::vector<int> column_lengths(const graph& pattern, std::span<const int> unknowns,
                                       std::span<const int> parents) {
  struct row_so_far {
    int column = -1;
    int leaf = -1;
  };
  const std::vector<int> position = inverse_permutation(unknowns);
  const std::vector<int> sizes = subtree_sizes(parents);
  std::vector<row_so_far> rows(unknowns.size());
  std::vector<int> marks(unknowns.size());
  unfinished_ancestors ancestors{static_cast<int>(unknowns.size())};
  for (int column = 0; column < std::ssize(unknowns); ++column) {
    const int before_subtree = column - sizes[column];
    marks[column] += sizes[column] == 1 ? 1 : 0;
    for (const int neighbour : pattern.neighbours_of(unknowns[column])) {
      const int row = position[neighbour];
      if (row > column && std::exchange(rows[row].column, column) <= before_subtree) {
        ++marks[column];
        if (const int last_leaf = std::exchange(rows[row].leaf, column); last_leaf >= 0) {
          --marks[ancestors.of(last_leaf)];
        }
      }
    }
    if (const int parent = parents[column]; parent != no_parent) {
      marks[parent] += marks[column] - 1;
      ancestors.finish(column, parent);
    }
  }
  return marks;
}

/// `opens_pair` goes with `order`, and may be empty.
inline column_tree column_tree_of(const graph& pattern, std::span<const int> order,
                                  std::span<const std::uint8_t> opens_pair) {
  const std::vector<int> parents = elimination_parents(pattern, order);
  const std::vector<int> places = postorder_places(parents);
  column_tree tree{std::vector<int>(order.size()), std::vector<int>(order.size()), {}, {}};
  for (int k = 0; k < tree.size(); ++k) {
    tree.unknowns[places[k]] = order[k];
    tree.parents[places[k]] = parents[k] == no_parent ? no_parent : places[parents[k]];
    if (!opens_pair.empty() && opens_pair[k] != 0 && parents[k] == k + 1) {
      tree.opens_pair.resize(order.size());
      tree.opens_pair[places[k]] = 1;
    }
  }
  tree.lengths = column_lengths(pattern, tree.unknowns, tree.parents);
  return tree;
}

}  // namespace saddle::detail::direct
