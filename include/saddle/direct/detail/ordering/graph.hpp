#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// The pattern of a symmetric matrix, less its diagonal. Each edge is stored once from each end,
/// and a vertex's neighbours come in any order.
struct graph {
  std::vector<std::int64_t> offsets{0};
  std::vector<int> neighbours;

  int vertex_count() const { return static_cast<int>(offsets.size() - 1); }

  int degree_of(int vertex) const {
    return static_cast<int>(offsets[vertex + 1] - offsets[vertex]);
  }

  std::span<const int> neighbours_of(int vertex) const {
    return {neighbours.data() + offsets[vertex], static_cast<std::size_t>(degree_of(vertex))};
  }
};

/// A graph in which each vertex stands for some of the matrix's rows.
struct weighted_graph : graph {
  std::vector<int> weights;
  int total_weight = 0;
};

}  // namespace saddle::detail::direct
