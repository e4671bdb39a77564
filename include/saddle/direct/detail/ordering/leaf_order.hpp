#pragma once

// Orders what dissection leaves, knowing the separators around it.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include <saddle/direct/detail/ordering/dice.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/ordering/minimum_degree.hpp>

namespace saddle::detail::direct {

/// Numbers vertices as they are first met, in space that does not depend on the whole graph's size.
class vertex_numbering {
 public:
  explicit vertex_numbering(std::size_t most) : slots_(std::bit_ceil(most + most / 2 + 1), -1) {
    originals_.reserve(most);
  }

  int operator()(int vertex) {
    for (std::size_t slot = scramble(vertex);; ++slot) {
      int& number = slots_[slot & (slots_.size() - 1)];
      if (number < 0) {
        number = static_cast<int>(originals_.size());
        originals_.push_back(vertex);
      }
      if (originals_[number] == vertex) {
        return number;
      }
    }
  }

  const std::vector<int>& originals() const { return originals_; }

 private:
  std::vector<int> slots_;
  std::vector<int> originals_;
};

/// Completes a graph in which the vertices of the halo have weights, but no lists yet.
inline void list_halo_edges(weighted_graph& leaf) {
  const int inner_count = leaf.vertex_count();
  std::vector<int> unfilled(leaf.weights.size());
  for (const int neighbour : leaf.neighbours) {
    ++unfilled[neighbour];
  }
  for (std::size_t outer = inner_count; outer < unfilled.size(); ++outer) {
    leaf.offsets.push_back(leaf.offsets.back() + unfilled[outer]);
  }
  leaf.neighbours.resize(leaf.offsets.back());
  for (int vertex = 0; vertex < inner_count; ++vertex) {
    for (const int neighbour : leaf.neighbours_of(vertex)) {
      if (neighbour >= inner_count) {
        leaf.neighbours[leaf.offsets[neighbour] + --unfilled[neighbour]] = vertex;
      }
    }
  }
}

/// The graph on the `inner` vertices and then their other neighbours, without edges among those.
inline weighted_graph with_halo(const weighted_graph& whole, std::span<const int> inner) {
  weighted_graph leaf;
  leaf.offsets.reserve(2 * inner.size());
  for (const int vertex : inner) {
    leaf.offsets.push_back(leaf.offsets.back() + whole.degree_of(vertex));
  }
  const std::size_t inner_edges = leaf.offsets.back();
  vertex_numbering number_of{std::min(inner.size() + inner_edges, whole.weights.size())};
  for (const int vertex : inner) {
    number_of(vertex);
  }
  leaf.neighbours.reserve(2 * inner_edges);
  for (const int vertex : inner) {
    for (const int neighbour : whole.neighbours_of(vertex)) {
      leaf.neighbours.push_back(number_of(neighbour));
    }
  }
  leaf.weights.reserve(number_of.originals().size());
  for (const int vertex : number_of.originals()) {
    leaf.weights.push_back(whole.weights[vertex]);
    leaf.total_weight += whole.weights[vertex];
  }
  list_halo_edges(leaf);
  return leaf;
}

/// Reorders `vertices`, all of whose other neighbours are eliminated later, by minimum degree.
inline void order_leaf(const weighted_graph& whole, std::span<int> vertices) {
  const weighted_graph leaf = with_halo(whole, vertices);
  std::vector<int> order =
      minimum_degree{leaf, leaf.weights, static_cast<int>(vertices.size())}.order();
  for (int& vertex : order) {
    vertex = vertices[vertex];
  }
  std::ranges::copy(order, vertices.begin());
}

}  // namespace saddle::detail::direct
