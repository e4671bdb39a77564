#pragma once

// Separators made of vertices at one distance from a root, after George and Liu (1978). They cross
// a chain squarely and a grid diagonally, which coarsening seldom achieves.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/ordering/separator.hpp>

namespace saddle::detail::direct {

/// A breadth-first search of a connected graph.
class level_structure {
 public:
  level_structure(const weighted_graph& mesh, int root)
      : mesh_{mesh}, level_of_(mesh.vertex_count(), unreached), queue_(level_of_.size() + 1) {
    level_of_[root] = 0;
    queue_[0] = root;
    int passed = 0;
    std::int64_t best_cost = useless_cut;
    for (std::size_t end = 0; end < reached_; ++depth_) {
      const std::size_t begin = std::exchange(end, reached_);
      int border = 0;
      for (const int vertex : std::span{queue_}.first(end).subspan(begin)) {
        passed += mesh.weights[vertex];
        border += mesh.weights[vertex] * static_cast<int>(reach_from(vertex));
      }
      const cut_weights weights{passed - border, mesh.total_weight - passed, border};
      if (const std::int64_t cost = weights.cost(); cost < best_cost) {
        best_cost = cost;
        best_begin_ = begin;
        best_end_ = end;
      }
    }
  }

  int depth() const { return depth_; }
  int farthest() const { return queue_[reached_ - 1]; }

  vertex_cut best_cut() const { return cut_after(best_end_, best_begin_); }

  /// Stops within a level, and so can share out the many branches of a hub.
  vertex_cut halfway_cut() const {
    std::size_t end = 0;
    for (int passed = 0; passed < mesh_.total_weight / 2; ++end) {
      passed += mesh_.weights[queue_[end]];
    }
    return cut_after(end, 0);
  }

 private:
  static constexpr int unreached = std::numeric_limits<int>::max();

  /// Parts the first `end` vertices from the rest, which the first `inner` of them do not touch.
  vertex_cut cut_after(std::size_t end, std::size_t inner) const {
    vertex_cut cut{std::vector(level_of_.size(), cut_side::right), {}, {}};
    for (const int vertex : std::span{queue_}.first(end)) {
      cut.side_of[vertex] = cut_side::left;
      cut.weights.left += mesh_.weights[vertex];
    }
    cut.weights.right = mesh_.total_weight - cut.weights.left;
    const auto is_right = [&](int vertex) { return cut.side_of[vertex] == cut_side::right; };
    for (const int vertex : std::span{queue_}.first(end).subspan(inner)) {
      if (std::ranges::any_of(mesh_.neighbours_of(vertex), is_right)) {
        cut.side_of[vertex] = cut_side::between;
        cut.separator.push_back(vertex);
        cut.weights.left -= mesh_.weights[vertex];
        cut.weights.between += mesh_.weights[vertex];
      }
    }
    return cut;
  }

  /// Tells whether the vertex has a neighbour in the next level.
  bool reach_from(int vertex) {
    const int next_level = depth_ + 1;
    int highest = 0;
    for (const int neighbour : mesh_.neighbours_of(vertex)) {
      const int known = level_of_[neighbour];
      queue_[reached_] = neighbour;
      reached_ += static_cast<std::size_t>(known == unreached);
      level_of_[neighbour] = std::min(known, next_level);
      highest = std::max(highest, known);
    }
    return highest >= next_level;
  }

  const weighted_graph& mesh_;
  std::vector<int> level_of_;
  std::vector<int> queue_;
  std::size_t reached_ = 1;
  int depth_ = 0;
  std::size_t best_begin_ = 0;
  std::size_t best_end_ = 1;
};

}  // namespace saddle::detail::direct
