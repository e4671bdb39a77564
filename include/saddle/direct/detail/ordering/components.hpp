#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

/// Takes a graph apart into the components that some vertices' removal leaves. Each is numbered
/// breadth first, which keeps neighbours close in memory.
class component_splitter {
 public:
  component_splitter(const weighted_graph& mesh, std::span<const int> removed)
      : mesh_{mesh},
        number_of_(mesh.vertex_count(), unseen),
        members_(number_of_.size() + 1),
        edges_(mesh.offsets.back() + 1) {
    for (const int vertex : removed) {
      number_of_[vertex] = gone;
    }
  }

  /// Finds the component of `root`, and lists it. The list is empty if there is no new one.
  std::span<const int> explore(int root) {
    if (number_of_[root] != unseen) {
      return {};
    }
    offsets_.assign(1, 0);
    members_[0] = root;
    number_of_[root] = 0;
    int count = 1;
    std::int64_t end = 0;
    for (int head = 0; head < count; ++head) {
      for (const int neighbour : mesh_.neighbours_of(members_[head])) {
        // No branches, as they could not be predicted.
        const int known = number_of_[neighbour];
        const int is_new = known == unseen;
        const int number = known + ((count - unseen) & -is_new);
        members_[count] = neighbour;
        count += is_new;
        number_of_[neighbour] = number;
        edges_[end] = number;
        end += number != gone;
      }
      offsets_.push_back(end);
    }
    return std::span{members_}.first(count);
  }

  /// The levels of the component that was found last. A vertex's lowest neighbour is a level back.
  int depth() const {
    int levels = 1;
    for (int vertex = static_cast<int>(offsets_.size()) - 2; vertex > 0; ++levels) {
      vertex = *std::min_element(edges_.begin() + offsets_[vertex],
                                 edges_.begin() + offsets_[vertex + 1]);
    }
    return levels;
  }

  /// The component that was found last.
  weighted_graph subgraph() const {
    weighted_graph part{{offsets_, {edges_.begin(), edges_.begin() + offsets_.back()}},
                        std::vector<int>(offsets_.size() - 1)};
    for (std::size_t k = 0; k < part.weights.size(); ++k) {
      part.weights[k] = mesh_.weights[members_[k]];
      part.total_weight += part.weights[k];
    }
    return part;
  }

 private:
  static constexpr int unseen = -1;
  static constexpr int gone = -2;

  const weighted_graph& mesh_;
  std::vector<int> number_of_;
  std::vector<int> members_;
  std::vector<int> edges_;
  std::vector<std::int64_t> offsets_;
};

}  // namespace saddle::detail::direct
