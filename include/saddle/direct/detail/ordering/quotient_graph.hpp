#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

/// A graph part of the way through elimination, in no more space than it had at first. A node is a
/// variable, which stands for vertices that have the same neighbours, or an element, which stands
/// for the clique that a pivot left. A variable lists its elements and then its variables; an
/// element lists its variables.
class quotient_graph {
 public:
  /// The mark of any node that is not a live element.
  static constexpr std::int64_t no_element = 0;

  struct node {
    std::int64_t start;
    std::int64_t mark;  // Free for the caller's use while it stays above `no_element`.
    int length;
    int element_count;
    int weight;  // The vertices that a variable stands for; 0 for any other node.
    int degree;  // The weight of a variable's neighbours at most, or that of an element's list.
  };

  /// Without `weights`, each is 1.
  quotient_graph(const graph& pattern, std::span<const int> weights)
      : nodes_(pattern.vertex_count()), heirs_(nodes_.size()), seen_(nodes_.size()) {
    used_ = std::ssize(pattern.neighbours);
    lists_.reserve(room_for(used_));
    lists_.assign(pattern.neighbours.begin(), pattern.neighbours.end());
    lists_.resize(room_for(used_));
    std::iota(heirs_.begin(), heirs_.end(), 0);
    for (int vertex = 0; vertex < pattern.vertex_count(); ++vertex) {
      const int length = pattern.degree_of(vertex);
      nodes_[vertex] = {pattern.offsets[vertex], no_element, length, 0, 1, length};
      if (!weights.empty()) {
        nodes_[vertex].weight = weights[vertex];
        nodes_[vertex].degree = 0;
        for (const int neighbour : pattern.neighbours_of(vertex)) {
          nodes_[vertex].degree += weights[neighbour];
        }
      }
    }
  }

  node& operator[](int id) { return nodes_[id]; }

  std::span<int> list_of(int id) {
    return {lists_.data() + nodes_[id].start, static_cast<std::size_t>(nodes_[id].length)};
  }
  std::span<int> elements_of(int id) { return list_of(id).first(nodes_[id].element_count); }
  std::span<int> variables_of(int id) { return list_of(id).subspan(nodes_[id].element_count); }

  /// Removes a node that `heir` makes redundant. Others' lists may name it for a while yet.
  void absorb(int id, int heir) {
    nodes_[id] = {0, no_element, 0, 0, 0, 0};
    heirs_[id] = heir;
  }

  /// Gives an element its list, which may move every other list.
  void assign(int id, std::span<const int> variables) {
    node& element = nodes_[id];
    if (std::ssize(variables) > element.length) {
      element.length = 0;
      if (used_ + std::ssize(variables) > std::ssize(lists_)) {
        compact();
      }
      element.start = used_;
      used_ += std::ssize(variables);
    }
    element.length = static_cast<int>(variables.size());
    element.element_count = 0;
    std::copy(variables.begin(), variables.end(), lists_.begin() + element.start);
  }

  /// Brings up to date a variable's list that some eliminations have passed by.
  void catch_up(int variable) {
    const std::span<int> list = list_of(variable);
    int length = 0;
    int element_count = 0;
    seen_[variable] = ++visit_;
    for (const int entry : list) {
      const int id = last_heir(entry);
      if (std::exchange(seen_[id], visit_) != visit_) {
        list[length++] = id;
        if (nodes_[id].weight == 0) {
          std::swap(list[element_count++], list[length - 1]);
        }
      }
    }
    nodes_[variable].length = length;
    nodes_[variable].element_count = element_count;
  }

  int exact_degree(int variable) {
    int degree = 0;
    seen_[variable] = ++visit_;
    const auto count = [&](std::span<const int> neighbours) {
      for (const int id : neighbours) {
        degree += std::exchange(seen_[id], visit_) != visit_ ? nodes_[id].weight : 0;
      }
    };
    for (const int element : elements_of(variable)) {
      count(list_of(element));
    }
    count(variables_of(variable));
    return degree;
  }

  bool have_same_list(int a, int b) {
    if (nodes_[a].length != nodes_[b].length) {
      return false;
    }
    ++visit_;
    for (const int id : list_of(a)) {
      seen_[id] = visit_;
    }
    return std::ranges::all_of(list_of(b), [&](int id) { return seen_[id] == visit_; });
  }

 private:
  /// The slack holds any one element, and pays for a compaction.
  std::size_t room_for(std::int64_t entries) const { return entries + entries / 4 + nodes_.size(); }

  int last_heir(int id) {
    while (heirs_[id] != id) {
      id = heirs_[id] = heirs_[heirs_[id]];
    }
    return id;
  }

  void compact() {
    std::vector<int> packed(lists_.size());
    used_ = 0;
    for (node& each : nodes_) {
      std::copy_n(lists_.begin() + each.start, each.length, packed.begin() + used_);
      each.start = used_;
      used_ += each.length;
    }
    lists_ = std::move(packed);
  }

  std::vector<node> nodes_;
  std::vector<int> heirs_;
  std::vector<std::int64_t> seen_;
  std::int64_t visit_ = 0;
  std::vector<int> lists_;
  std::int64_t used_ = 0;
};

}  // namespace saddle::detail::direct
