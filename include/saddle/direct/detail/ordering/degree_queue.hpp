#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// Vertices by degree: a ring for each degree, closed by a link of its own. Among equals the newest
/// leaves first, since staying near the last pivot tends to fill less.
class degree_queue {
 public:
  degree_queue(int vertex_count, int largest_degree)
      : links_(static_cast<std::size_t>(vertex_count) + largest_degree + 1),
        first_ring_(vertex_count),
        lowest_ring_(first_ring_) {
    for (position ring = first_ring_; ring < links_.size(); ++ring) {
      links_[ring] = {ring, ring};
    }
  }

  void insert(int vertex, int degree) {
    const position ring = first_ring_ + degree;
    const position next = links_[ring].next;
    links_[vertex] = {ring, next};
    links_[ring].next = vertex;
    links_[next].previous = vertex;
    lowest_ring_ = std::min(lowest_ring_, ring);
  }

  void erase(int vertex) {
    const auto [previous, next] = links_[vertex];
    links_[previous].next = next;
    links_[next].previous = previous;
  }

  /// The queue must not be empty.
  int pop() {
    while (links_[lowest_ring_].next == lowest_ring_) {
      ++lowest_ring_;
    }
    const auto vertex = static_cast<int>(links_[lowest_ring_].next);
    erase(vertex);
    return vertex;
  }

 private:
  using position = std::uint32_t;

  struct link {
    position previous;
    position next;
  };

  std::vector<link> links_;
  position first_ring_;
  position lowest_ring_;
};

}  // namespace saddle::detail::direct
