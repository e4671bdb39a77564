#pragma once

// Eliminates, before dissection starts, the vertices that are too cheap to deserve a separator.
// Most of a network's KKT matrix goes this way, as does all of a tree or a narrow band.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

/// Whether eliminating `vertex` would add no more edges than it takes away. Long lists are not
/// read, so an edge between two of them counts as missing.
inline bool repays_its_fill(const graph& pattern, int vertex, std::vector<int>& seen_from) {
  const auto is_long = [&](int other) { return pattern.degree_of(other) > 64; };
  const int degree = pattern.degree_of(vertex);
  if (degree <= 3) {
    return true;
  }
  int long_count = 0;
  for (const int neighbour : pattern.neighbours_of(vertex)) {
    seen_from[neighbour] = vertex;
    long_count += static_cast<int>(is_long(neighbour));
  }
  int missing_ends = long_count * (long_count - 1);
  for (const int neighbour : pattern.neighbours_of(vertex)) {
    if (missing_ends <= 2 * degree && !is_long(neighbour)) {
      missing_ends += degree - 1 + long_count;
      for (const int other : pattern.neighbours_of(neighbour)) {
        missing_ends -= static_cast<int>(seen_from[other] == vertex) * (is_long(other) ? 2 : 1);
      }
    }
  }
  return missing_ends <= 2 * degree;
}

enum class vertex_fate : std::uint8_t { kept, touched, eliminated };

/// Chooses vertices that are not adjacent, so that together they add just one level to the tree.
/// Each has no neighbour of lower degree.
inline std::vector<vertex_fate> choose_cheap_vertices(const graph& pattern) {
  constexpr int most_neighbours = 16;
  std::vector<vertex_fate> fates(pattern.vertex_count(), vertex_fate::kept);
  std::vector<int> seen_from(pattern.vertex_count(), -1);
  for (int vertex = 0; vertex < pattern.vertex_count(); ++vertex) {
    const int degree = pattern.degree_of(vertex);
    if (fates[vertex] != vertex_fate::kept || degree > most_neighbours ||
        std::ranges::any_of(pattern.neighbours_of(vertex),
                            [&](int other) { return pattern.degree_of(other) < degree; }) ||
        !repays_its_fill(pattern, vertex, seen_from)) {
      continue;
    }
    fates[vertex] = vertex_fate::eliminated;
    for (const int neighbour : pattern.neighbours_of(vertex)) {
      fates[neighbour] = vertex_fate::touched;
    }
  }
  return fates;
}

/// The graph of the Schur complement, with the remaining vertices in their old order.
inline graph after_elimination(const graph& pattern, const std::vector<vertex_fate>& fates) {
  std::vector<int> number_of(fates.size());
  int count = 0;
  for (int vertex = 0; vertex < pattern.vertex_count(); ++vertex) {
    number_of[vertex] = fates[vertex] == vertex_fate::eliminated ? -1 : count++;
  }
  graph rest;
  rest.offsets.reserve(count + std::size_t{1});
  rest.neighbours.resize(pattern.neighbours.size() + 1);
  std::vector<int> seen_from(count, -1);
  std::int64_t end = 0;
  for (int vertex = 0; vertex < pattern.vertex_count(); ++vertex) {
    if (number_of[vertex] < 0) {
      continue;
    }
    seen_from[number_of[vertex]] = vertex;
    const auto join = [&](int other) {
      rest.neighbours[end] = number_of[other];
      end += std::exchange(seen_from[number_of[other]], vertex) != vertex;
    };
    for (const int neighbour : pattern.neighbours_of(vertex)) {
      if (number_of[neighbour] >= 0) {
        join(neighbour);
      } else {
        std::ranges::for_each(pattern.neighbours_of(neighbour), join);
      }
    }
    rest.offsets.push_back(end);
  }
  rest.neighbours.resize(end);
  return rest;
}

/// Eliminates cheap vertices while they are over a tenth of all, and orders the rest by `order_of`.
template <class Ordering>
std::vector<int> with_cheap_vertices_first(const graph& pattern, const Ordering& order_of) {
  std::vector<int> order;
  order.reserve(pattern.vertex_count());
  std::vector<int> names(pattern.vertex_count());
  std::iota(names.begin(), names.end(), 0);
  graph thinned;
  const graph* rest = &pattern;
  while (true) {
    const std::vector<vertex_fate> fates = choose_cheap_vertices(*rest);
    if (std::ranges::count(fates, vertex_fate::eliminated) <= rest->vertex_count() / 10) {
      break;
    }
    std::size_t kept = 0;
    for (std::size_t k = 0; k < fates.size(); ++k) {
      if (fates[k] == vertex_fate::eliminated) {
        order.push_back(names[k]);
      } else {
        names[kept++] = names[k];
      }
    }
    thinned = after_elimination(*rest, fates);
    rest = &thinned;
  }
  for (const int vertex : order_of(*rest)) {
    order.push_back(names[vertex]);
  }
  return order;
}

}  // namespace saddle::detail::direct
