#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/plan/source.hpp>
#include <saddle/direct/detail/symbolic/column_tree.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>

namespace saddle::detail::direct::batch {

/// Ascending lists of nodes, one for each node.
struct node_lists {
  std::vector<size_type> offsets;
  std::vector<int> nodes;

  /// `list(emit)` calls `emit(owner, node)` for each, and is called twice.
  template <class List>
  static node_lists gather(int node_count, const List& list) {
    node_lists result{std::vector<size_type>(node_count + 1), {}};
    sort_by_key(result.offsets, result.nodes, list);
    return result;
  }

  [[nodiscard]] int length(int node) const {
    return static_cast<int>(offsets[node + 1] - offsets[node]);
  }
  [[nodiscard]] std::span<const int> operator[](int node) const {
    return {nodes.data() + offsets[node], nodes.data() + offsets[node + 1]};
  }
};

/// The tiles of L below the diagonal.
struct tile_pattern {
  /// Each node's first column, and then the order.
  std::vector<int> starts;
  std::vector<int> node_of;
  std::vector<int> parents;
  node_lists columns;
  node_lists rows;

  tile_pattern(std::vector<int> first_columns, std::span<const ordered_entry> entries)
      : starts{std::move(first_columns)}, node_of(starts.back()), parents(size(), no_parent) {
    for (int node = 0; node < size(); ++node) {
      std::fill_n(node_of.begin() + starts[node], width(node), node);
    }
    const node_lists given = node_lists::gather(size(), [&](const auto& emit) {
      for (const ordered_entry& entry : entries) {
        const auto [column, row] = std::minmax(node_of[entry.row], node_of[entry.column]);
        emit(row, column);
      }
    });
    columns = node_lists::gather(size(), [&](const auto& emit) { fill_in(given, emit); });
    rows = node_lists::gather(size(), [&](const auto& emit) {
      for (int column = 0; column < size(); ++column) {
        for (const int row : columns[column]) {
          emit(row, column);
        }
      }
    });
  }

  [[nodiscard]] int size() const { return static_cast<int>(starts.size() - 1); }
  [[nodiscard]] int width(int node) const { return starts[node + 1] - starts[node]; }

  /// Whether a node's column holds the next node, and then just what that one's does.
  [[nodiscard]] bool nests_in_next(int node) const {
    return parents[node] == node + 1 && columns.length(node) == columns.length(node + 1) + 1;
  }

 private:
  /// A row fills in along the tree's paths from its entries up to itself.
  template <class Emit>
  void fill_in(const node_lists& given, const Emit& emit) {
    std::vector<int> last_row(size());
    for (int row = 0; row < size(); ++row) {
      last_row[row] = row;
      for (int column : given[row]) {
        for (; std::exchange(last_row[column], row) != row; column = parents[column]) {
          parents[column] = parents[column] == no_parent ? row : parents[column];
          emit(column, row);
        }
      }
    }
  }
};

/// The zeros that L gains if a column shares a node with its parent, which is the next.
inline size_type zeros_of_joining(const tile_pattern& scalar, int column) {
  const std::span<const int> first = scalar.rows[column];
  const std::span<const int> second = scalar.rows[column + 1];
  size_type shared = 0;
  auto other = second.begin();
  for (const int node : first) {
    other = std::find_if(other, second.end(), [&](int candidate) { return candidate >= node; });
    shared += *other == node ? 1 : 0;
  }
  const size_type in_rows = std::ssize(first) + std::ssize(second) - 1 - 2 * shared;
  return in_rows + scalar.columns.length(column + 1) + 1 - scalar.columns.length(column);
}

/// A node of two columns halves the loads for each product. The 2 x 2 pivots are nodes; then come
/// the columns that gain no zero by it, such as those of one bus or mesh node, and then those that
/// gain few.
inline tile_pattern tile_pattern_of(const source& from) {
  const int order = from.order();
  std::vector<int> starts(order + 1);
  std::iota(starts.begin(), starts.end(), 0);
  std::vector<std::uint8_t> opens = from.opens_pair;
  opens.resize(order);
  {
    const tile_pattern scalar{starts, from.entries};
    for (const double allowed_share : {0.0, 0.2}) {
      for (int column = 0; column + 1 < order; ++column) {
        const bool are_free =
            opens[column] == 0 && opens[column + 1] == 0 && (column == 0 || opens[column - 1] == 0);
        if (are_free && scalar.parents[column] == column + 1) {
          const double entries = scalar.rows.length(column) + scalar.rows.length(column + 1) +
                                 2.0 * scalar.columns.length(column);
          opens[column] =
              static_cast<double>(zeros_of_joining(scalar, column)) <= allowed_share * entries;
        }
      }
    }
  }
  std::erase_if(starts, [&](int column) { return column > 0 && opens[column - 1] != 0; });
  return {std::move(starts), from.entries};
}

}  // namespace saddle::detail::direct::batch
