#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>

// An ordering that sees only the pattern parts the unknowns that must be pivots together, and one
// of them is then delayed through many fronts. So likely pairs are ordered as one vertex.
namespace saddle::detail::direct {

inline constexpr int no_partner = -1;

/// Matches each unknown whose diagonal is too small for a pivot, by the largest entries first.
/// `values` are equilibrated, and in the slots that `pattern` names.
inline std::vector<int> likely_partners(const edge_list& pattern, std::span<const double> values) {
  constexpr double least_pivot = 0.01;
  const auto diagonal = [&](int unknown) {
    const int source = pattern.diagonal_sources[unknown];
    return source == not_stored ? 0 : std::fabs(values[source]);
  };
  std::vector<edge> links;
  for (const edge& link : pattern.edges) {
    if (std::min(diagonal(link.first), diagonal(link.second)) <
        least_pivot * std::fabs(values[link.source])) {
      links.push_back(link);
    }
  }
  std::sort(links.begin(), links.end(), [&](const edge& a, const edge& b) {
    const double gap = std::fabs(values[a.source]) - std::fabs(values[b.source]);
    return gap != 0 ? gap > 0 : a.source < b.source;
  });
  std::vector<int> partners(pattern.diagonal_sources.size(), no_partner);
  for (const edge& link : links) {
    if (partners[link.first] == no_partner && partners[link.second] == no_partner) {
      partners[link.first] = link.second;
      partners[link.second] = link.first;
    }
  }
  return partners;
}

/// Calls `order_of(graph)` with a vertex for each pair and each other unknown.
template <class OrderOf>
std::vector<int> order_with_partners(const graph& pattern, std::span<const int> partners,
                                     const OrderOf& order_of) {
  std::vector<int> leaders;
  std::vector<int> vertex_of(partners.size());
  for (int unknown = 0; unknown < pattern.vertex_count(); ++unknown) {
    if (partners[unknown] == no_partner || partners[unknown] > unknown) {
      vertex_of[unknown] = static_cast<int>(leaders.size());
      leaders.push_back(unknown);
    } else {
      vertex_of[unknown] = vertex_of[partners[unknown]];
    }
  }
  const auto for_each_member = [&](int vertex, const auto& visit) {
    visit(leaders[vertex]);
    if (partners[leaders[vertex]] != no_partner) {
      visit(partners[leaders[vertex]]);
    }
  };

  graph joined;
  std::vector<int> last_seen_by(leaders.size(), -1);
  for (int vertex = 0; vertex < std::ssize(leaders); ++vertex) {
    last_seen_by[vertex] = vertex;
    for_each_member(vertex, [&](int member) {
      for (const int neighbour : pattern.neighbours_of(member)) {
        if (std::exchange(last_seen_by[vertex_of[neighbour]], vertex) != vertex) {
          joined.neighbours.push_back(vertex_of[neighbour]);
        }
      }
    });
    joined.offsets.push_back(std::ssize(joined.neighbours));
  }

  std::vector<int> order;
  order.reserve(partners.size());
  for (const int vertex : order_of(joined)) {
    for_each_member(vertex, [&](int member) { order.push_back(member); });
  }
  return order;
}

}  // namespace saddle::detail::direct
