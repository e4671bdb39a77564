#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

/// More than ten times the square root of the order.
inline bool is_dense_row(const graph& pattern, int vertex) {
  const std::int64_t degree = pattern.degree_of(vertex);
  return degree * degree > std::int64_t{100} * pattern.vertex_count();
}

/// The graph on the `kept` vertices, numbered as they are listed.
inline graph induced_graph(const graph& whole, const std::vector<int>& kept) {
  std::vector<int> renumbered(whole.vertex_count(), -1);
  for (int k = 0; k < std::ssize(kept); ++k) {
    renumbered[kept[k]] = k;
  }
  graph part;
  part.offsets.reserve(kept.size() + 1);
  part.neighbours.reserve(whole.neighbours.size());
  for (const int vertex : kept) {
    for (const int neighbour : whole.neighbours_of(vertex)) {
      if (renumbered[neighbour] >= 0) {
        part.neighbours.push_back(renumbered[neighbour]);
      }
    }
    part.offsets.push_back(std::ssize(part.neighbours));
  }
  return part;
}

/// Orders the sparse rows by `order_of`, and then the dense ones by degree. Those would come late
/// in any good order, and meanwhile they join every part of the graph to every other.
template <class Ordering>
std::vector<int> with_dense_rows_last(const graph& pattern, const Ordering& order_of) {
  std::vector<int> sparse;
  std::vector<std::pair<int, int>> dense;
  sparse.reserve(pattern.vertex_count());
  for (int vertex = 0; vertex < pattern.vertex_count(); ++vertex) {
    if (is_dense_row(pattern, vertex)) {
      dense.emplace_back(pattern.degree_of(vertex), vertex);
    } else {
      sparse.push_back(vertex);
    }
  }
  if (dense.empty()) {
    return order_of(pattern);
  }
  std::vector<int> order = order_of(induced_graph(pattern, sparse));
  for (int& vertex : order) {
    vertex = sparse[vertex];
  }
  std::sort(dense.begin(), dense.end());
  for (const auto& [degree, vertex] : dense) {
    order.push_back(vertex);
  }
  return order;
}

}  // namespace saddle::detail::direct
