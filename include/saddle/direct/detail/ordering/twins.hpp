#pragma once

// Twins are adjacent vertices that have all other neighbours in common, such as the unknowns of one
// node of a mesh. No good separator parts them.

#include <algorithm>
#include <cstdint>
#include <vector>

#include <saddle/direct/detail/ordering/coarsening.hpp>
#include <saddle/direct/detail/ordering/dice.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

/// Of each vertex together with its neighbours.
inline std::vector<std::uint32_t> neighbourhood_hashes(const graph& pattern) {
  std::vector<std::uint32_t> hashes(pattern.vertex_count());
  for (int vertex = 0; vertex < pattern.vertex_count(); ++vertex) {
    const std::uint32_t bits = scramble(vertex);
    hashes[vertex] += bits;
    for (const int neighbour : pattern.neighbours_of(vertex)) {
      hashes[neighbour] += bits;
    }
  }
  return hashes;
}

inline grouping group_twins(const graph& pattern) {
  const int count = pattern.vertex_count();
  const std::vector<std::uint32_t> hashes = neighbourhood_hashes(pattern);
  grouping twins;
  twins.reset(count);
  std::vector<int> seen_from(count, -1);
  const auto are_twins = [&](int vertex, int other) {
    if (seen_from[vertex] != vertex) {
      seen_from[vertex] = vertex;
      for (const int neighbour : pattern.neighbours_of(vertex)) {
        seen_from[neighbour] = vertex;
      }
    }
    return pattern.degree_of(other) == pattern.degree_of(vertex) &&
           std::ranges::all_of(pattern.neighbours_of(other),
                               [&](int neighbour) { return seen_from[neighbour] == vertex; });
  };
  for (int vertex = 0; vertex < count; ++vertex) {
    if (twins.group_of[vertex] >= 0) {
      continue;
    }
    const int group = twins.open_group();
    twins.add(vertex, 1, group);
    for (const int other : pattern.neighbours_of(vertex)) {
      if (hashes[other] == hashes[vertex] && other > vertex && are_twins(vertex, other)) {
        twins.add(other, 1, group);
      }
    }
  }
  return twins;
}

/// One member speaks for each group, so no edge is repeated.
inline weighted_graph graph_of_twins(const graph& pattern, const grouping& twins) {
  if (twins.group_count() == pattern.vertex_count()) {
    return {pattern, twins.weights, pattern.vertex_count()};
  }
  weighted_graph merged{{}, twins.weights, pattern.vertex_count()};
  merged.offsets.reserve(twins.weights.size() + 1);
  merged.neighbours.reserve(pattern.neighbours.size());
  for (const int vertex : twins.first_member) {
    for (const int neighbour : pattern.neighbours_of(vertex)) {
      if (const int group = twins.group_of[neighbour]; twins.first_member[group] == neighbour) {
        merged.neighbours.push_back(group);
      }
    }
    merged.offsets.push_back(std::ssize(merged.neighbours));
  }
  return merged;
}

/// Orders the graph of the twins by `order_of`, and keeps each group together.
template <class Ordering>
std::vector<int> with_twins_merged(const graph& pattern, const Ordering& order_of) {
  const grouping twins = group_twins(pattern);
  std::vector<int> order;
  order.reserve(pattern.vertex_count());
  for (const int group : order_of(graph_of_twins(pattern, twins))) {
    twins.for_each_member(group, [&](int vertex) { order.push_back(vertex); });
  }
  return order;
}

}  // namespace saddle::detail::direct
