#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

inline constexpr int not_stored = -1;

/// An entry off the diagonal, which stands for its mirror image too.
struct edge {
  int first;
  int second;
  /// Its slot in the caller's values.
  int source;
};

/// The pattern of a symmetric matrix, whichever way the caller stores it.
struct edge_list {
  /// The slot of each diagonal entry, or `not_stored`.
  std::vector<int> diagonal_sources;
  std::vector<edge> edges;
  /// False for a full matrix that stores an entry and not its mirror image.
  bool is_mirrored = true;

  [[nodiscard]] int order() const { return static_cast<int>(diagonal_sources.size()); }
};

/// Whether the rows' entries above the diagonal are just the mirror images of those below it.
template <class Index, class Offset>
bool has_mirror_images(std::span<const Offset> row_offsets, std::span<const Index> columns,
                       int order) {
  std::vector<Offset> next_above(order);
  for (int row = 0; row < order; ++row) {
    Offset slot = row_offsets[row];
    for (; slot < row_offsets[row + 1] && columns[slot] <= row; ++slot) {
      const Index column = columns[slot];
      if (column == row) {
        continue;
      }
      const Offset mirror = next_above[column]++;
      if (mirror == row_offsets[column + 1] || columns[mirror] != row) {
        return false;
      }
    }
    next_above[row] = slot;
  }
  return order == 0 || std::ranges::equal(next_above, row_offsets.subspan(1));
}

/// Of a full matrix, only the lower triangle is listed.
template <class Index, class Offset>
edge_list edges_of(std::span<const Offset> row_offsets, std::span<const Index> columns,
                   kkt::triangle stored) {
  const int order = row_offsets.empty() ? 0 : static_cast<int>(row_offsets.size() - 1);
  edge_list list{std::vector<int>(order, not_stored), {}};
  list.edges.reserve(stored == kkt::triangle::full ? columns.size() / 2 : columns.size());
  for (int row = 0; row < order; ++row) {
    for (auto slot = static_cast<int>(row_offsets[row]); slot < row_offsets[row + 1]; ++slot) {
      const auto column = static_cast<int>(columns[slot]);
      if (column == row) {
        list.diagonal_sources[row] = slot;
      } else if (column < row || stored == kkt::triangle::upper) {
        list.edges.push_back({row, column, slot});
      }
    }
  }
  list.is_mirrored =
      stored != kkt::triangle::full || has_mirror_images(row_offsets, columns, order);
  return list;
}

/// A counting sort. `list(emit)` calls `emit(key, item)` for each item, and is called twice.
/// `offsets` comes as a zero for each key and one more. Items of one key keep their order.
template <class Offset, class Item, class List>
void sort_by_key(std::vector<Offset>& offsets, std::vector<Item>& items, const List& list) {
  list([&](int key, const Item& /*item*/) { ++offsets[key + 1]; });
  items.resize(std::reduce(offsets.begin(), offsets.end()));
  // Each key's cursor lies one place on, so that it ends as the next key's offset.
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), Offset{0});
  list([&](int key, const Item& item) { items[offsets[key + 1]++] = item; });
}

inline graph graph_of(const edge_list& list) {
  graph result{std::vector<std::int64_t>(list.diagonal_sources.size() + 1), {}};
  sort_by_key(result.offsets, result.neighbours, [&](const auto& emit) {
    for (const edge& each : list.edges) {
      emit(each.first, each.second);
      emit(each.second, each.first);
    }
  });
  return result;
}

}  // namespace saddle::detail::direct
