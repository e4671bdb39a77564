#pragma once

// Makes a smaller graph of the same shape, after Karypis and Kumar (1998).

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <saddle/direct/detail/ordering/dice.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

/// A partition of a graph's vertices into numbered groups.
struct grouping {
  std::vector<int> group_of;
  std::vector<int> next_member;   // Of each vertex, or -1.
  std::vector<int> first_member;  // Of each group.
  std::vector<int> weights;       // Of each group.

  int group_count() const { return static_cast<int>(first_member.size()); }

  void reset(int vertex_count) {
    group_of.assign(vertex_count, -1);
    next_member.resize(vertex_count);
    first_member.clear();
    weights.clear();
  }

  int open_group() {
    first_member.push_back(-1);
    weights.push_back(0);
    return group_count() - 1;
  }

  void add(int vertex, int weight, int group) {
    group_of[vertex] = group;
    next_member[vertex] = first_member[group];
    first_member[group] = vertex;
    weights[group] += weight;
  }

  template <class Visit>
  void for_each_member(int group, const Visit& visit) const {
    for (int vertex = first_member[group]; vertex >= 0; vertex = next_member[vertex]) {
      visit(vertex);
    }
  }
};

/// A shuffle that stays within the cache.
inline std::vector<int> shuffled_nearby(int count, dice& choices) {
  constexpr int window = 1024;
  std::vector<int> visits(count);
  for (int k = 0; k < count; ++k) {
    const int other = k - choices.roll(k % window + 1);
    visits[k] = visits[other];
    visits[other] = k;
  }
  return visits;
}

/// The neighbour with the most appeal times edge weight.
inline int favourite_neighbour(const graph& fine, std::span<const std::uint32_t> edge_weights,
                               std::span<const std::uint32_t> appeal, int vertex) {
  int favourite = fine.neighbours[fine.offsets[vertex]];
  std::uint64_t best = 0;
  for (std::int64_t edge = fine.offsets[vertex]; edge < fine.offsets[vertex + 1]; ++edge) {
    const int other = fine.neighbours[edge];
    const std::uint64_t rating =
        std::uint64_t{appeal[other]} * (edge_weights.empty() ? 1 : edge_weights[edge]);
    favourite ^= (favourite ^ other) & -static_cast<int>(rating > best);
    best = std::max(best, rating);
  }
  return favourite;
}

/// Groups the vertices of a connected graph along heavy edges, up to `weight_limit`. Matching alone
/// would stall around a hub. So a vertex may join a group that has formed, and those that a full
/// group turns away join each other.
inline void group_by_heavy_edges(const weighted_graph& fine,
                                 std::span<const std::uint32_t> edge_weights, int weight_limit,
                                 dice& choices, grouping& groups) {
  const auto appeal_of = [](int weight) { return (std::uint32_t{1} << 31) / weight; };
  std::vector<std::uint32_t> appeal(fine.vertex_count());
  std::ranges::transform(fine.weights, appeal.begin(), appeal_of);
  std::vector<int> overflow_of(fine.vertex_count(), -1);
  groups.reset(fine.vertex_count());
  const auto join = [&](int vertex, int group) {
    groups.add(vertex, fine.weights[vertex], group);
    return appeal[vertex] = appeal_of(groups.weights[group]) / 2;
  };

  for (const int vertex : shuffled_nearby(fine.vertex_count(), choices)) {
    if (groups.group_of[vertex] >= 0) {
      continue;
    }
    const int room = weight_limit - fine.weights[vertex];
    const int partner = favourite_neighbour(fine, edge_weights, appeal, vertex);
    if (groups.group_of[partner] < 0) {
      join(partner, groups.open_group());
    }
    const int group = groups.group_of[partner];
    if (groups.weights[group] <= room) {
      appeal[partner] = join(vertex, group);
    } else {
      int& overflow = overflow_of[group];
      if (overflow < 0 || groups.weights[overflow] > room) {
        overflow = groups.open_group();
      }
      join(vertex, overflow);
    }
  }
}

/// A graph with a vertex for each group of a finer one.
struct coarse_graph : weighted_graph {
  std::vector<std::uint32_t> edge_weights;  // How many of the finest edges each stands for.
};

/// Without `edge_weights`, each is 1. The edge arrays of `coarse` only ever grow, so that they can
/// be used again without being cleared.
inline void contract(const weighted_graph& fine, std::span<const std::uint32_t> edge_weights,
                     const grouping& groups, coarse_graph& coarse) {
  const std::int64_t spare = fine.offsets.back();  // Takes the edges within a group.
  if (std::ssize(coarse.neighbours) <= spare) {
    coarse.neighbours.resize(spare + 1);
    coarse.edge_weights.resize(spare + 1);
  }
  coarse.offsets.resize(groups.group_count() + 1);
  coarse.weights = groups.weights;
  coarse.total_weight = fine.total_weight;

  std::vector<std::int64_t> place_of(groups.group_count(), -1);
  std::int64_t end = 0;
  for (int group = 0; group < groups.group_count(); ++group) {
    const std::int64_t begin = end;
    place_of[group] = spare;
    groups.for_each_member(group, [&](int vertex) {
      const std::int64_t last_edge = fine.offsets[vertex + 1];
      for (std::int64_t edge = fine.offsets[vertex]; edge < last_edge; ++edge) {
        // No branches, as they could not be predicted.
        const int target = groups.group_of[fine.neighbours[edge]];
        const std::int64_t known = place_of[target];
        const std::int64_t is_new = known < begin;
        const std::int64_t place = known + ((end - known) & -is_new);
        coarse.neighbours[end] = target;
        coarse.edge_weights[end] = 0;
        coarse.edge_weights[place] += edge_weights.empty() ? 1 : edge_weights[edge];
        place_of[target] = place;
        end += is_new;
      }
    });
    place_of[group] = -1;
    coarse.offsets[group + 1] = end;
  }
}

}  // namespace saddle::detail::direct
