#pragma once

// Approximate minimum degree, after Amestoy, Davis and Duff (1996).

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/direct/detail/ordering/degree_queue.hpp>
#include <saddle/direct/detail/ordering/dense_rows.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/ordering/quotient_graph.hpp>

namespace saddle::detail::direct {

/// Orders the first `free_count` vertices. The rest are a halo: they count towards degrees, but
/// are eliminated later, by someone else.
class minimum_degree {
 public:
  minimum_degree(const graph& pattern, std::span<const int> weights, int free_count)
      : nodes_{pattern, weights},
        free_count_{free_count},
        total_weight_{weights.empty() ? pattern.vertex_count()
                                      : std::accumulate(weights.begin(), weights.end(), 0)},
        live_weight_{total_weight_},
        queue_{free_count, total_weight_},
        next_twin_(free_count),
        is_behind_(pattern.vertex_count()),
        reading_budget_{free_readings * std::ssize(pattern.neighbours)} {
    std::iota(next_twin_.begin(), next_twin_.end(), 0);
    for (int variable = 0; variable < free_count; ++variable) {
      queue_.insert(variable, nodes_[variable].degree);
    }
    order_.reserve(free_count);
  }

  std::vector<int> order() && {
    while (std::ssize(order_) < free_count_) {
      const int variable = queue_.pop();
      if (is_behind_[variable]) {
        catch_up(variable);
        nodes_[variable].degree = nodes_.exact_degree(variable);
        queue_.insert(variable, nodes_[variable].degree);
      } else {
        eliminate(variable);
      }
    }
    return std::move(order_);
  }

 private:
  static constexpr std::int64_t no_element = quotient_graph::no_element;

  /// Reading a long list whenever a neighbour goes takes time quadratic in its length. So once such
  /// lists have cost this many readings of the graph, they wait until their own turn is near.
  static constexpr int free_readings = 12;
  static constexpr int long_list = 64;

  struct signature {
    int variable;
    std::uint32_t hash;
  };

  void eliminate(int pivot) {
    const int weight_before = live_weight_;
    emit(pivot);
    gather_clique(pivot);
    choose_updates();
    measure_elements();
    signatures_.clear();
    for (const int variable : updates_) {
      update(variable, pivot);
    }
    merge_twins();
    finish_element(pivot, weight_before - live_weight_);
  }

  void emit(int variable) {
    int twin = variable;
    do {
      order_.push_back(twin);
      twin = next_twin_[twin];
    } while (twin != variable);
    live_weight_ -= std::abs(std::exchange(nodes_[variable].weight, 0));
  }

  /// Finds the pivot's neighbours, whose weights stay negated until the step ends.
  void gather_clique(int pivot) {
    clique_.clear();
    clique_weight_ = 0;
    const auto gather = [&](std::span<const int> variables) {
      for (const int variable : variables) {
        int& weight = nodes_[variable].weight;
        if (weight > 0) {
          clique_weight_ += weight;
          weight = -weight;
          clique_.push_back(variable);
          if (variable < free_count_) {
            queue_.erase(variable);
          }
        }
      }
    };
    for (const int element : nodes_.elements_of(pivot)) {
      gather(nodes_.list_of(element));
      nodes_.absorb(element, pivot);
    }
    gather(nodes_.variables_of(pivot));
  }

  void choose_updates() {
    updates_.clear();
    const std::int64_t longest_cheap = long_list + std::ssize(clique_) / 4;
    for (const int variable : clique_) {
      const int length = nodes_[variable].length;
      if (length > longest_cheap) {
        if (length > reading_budget_) {
          is_behind_[variable] = true;
          continue;
        }
        reading_budget_ -= length;
      }
      if (is_behind_[variable]) {
        catch_up(variable);
        nodes_[variable].degree = live_weight_;
      }
      updates_.push_back(variable);
    }
  }

  void catch_up(int variable) {
    nodes_.catch_up(variable);
    is_behind_[variable] = false;
  }

  /// Leaves each element that meets the clique marked with `base_` plus its weight outside it.
  void measure_elements() {
    base_ += std::int64_t{total_weight_} + 1;
    const std::int64_t base = base_;
    for (const int variable : updates_) {
      const int weight = -nodes_[variable].weight;
      for (const int id : nodes_.elements_of(variable)) {
        auto& element = nodes_[id];
        const std::int64_t fresh = element.mark == no_element ? weight : base + element.degree;
        element.mark = (element.mark >= base ? element.mark : fresh) - weight;
      }
    }
  }

  /// Drops from a variable's list what the new element covers, and bounds its degree outside that.
  void update(int variable, int pivot) {
    int* const list = nodes_.list_of(variable).data();
    int length = 0;
    std::int64_t outside = 0;
    std::uint32_t hash = 0;
    const auto keep = [&](int id, std::int64_t weight) {
      list[length++] = id;
      outside += weight;
      hash += static_cast<std::uint32_t>(id) * (static_cast<std::uint32_t>(id) + 0x9e3779b8U);
    };
    for (const int id : nodes_.elements_of(variable)) {
      const std::int64_t weight = nodes_[id].mark - base_;
      if (weight > 0) {
        keep(id, weight);
      } else if (weight == 0) {
        nodes_.absorb(id, pivot);
      }
    }
    const int element_count = length;
    for (const int id : nodes_.variables_of(variable)) {
      if (nodes_[id].weight > 0) {
        keep(id, nodes_[id].weight);
      }
    }

    auto& node = nodes_[variable];
    if (length == 0 && variable < free_count_) {  // It can follow the pivot without fill.
      clique_weight_ += node.weight;
      emit(variable);
      nodes_.absorb(variable, pivot);
      return;
    }
    // There is room, since the list has lost the pivot or one of the pivot's elements.
    list[length] = list[element_count];
    list[element_count] = list[0];
    list[0] = pivot;
    node.length = length + 1;
    node.element_count = element_count + 1;
    node.degree = static_cast<int>(std::min<std::int64_t>(node.degree, outside));
    if (variable < free_count_) {
      signatures_.push_back({variable, hash});
    }
  }

  /// Merges the variables whose lists have become equal.
  void merge_twins() {
    if (signatures_.size() < 2) {
      return;
    }
    const int bits = static_cast<int>(std::bit_width(signatures_.size())) + 1;
    table_.assign(std::size_t{1} << bits, {-1, 0});
    for (const signature& next : signatures_) {
      std::size_t slot = (next.hash * 0x9e3779b97f4a7c15U) >> (64 - bits);
      while (table_[slot].variable >= 0 &&
             (table_[slot].hash != next.hash ||
              !nodes_.have_same_list(table_[slot].variable, next.variable))) {
        slot = (slot + 1) & (table_.size() - 1);
      }
      const int twin = std::exchange(table_[slot], next).variable;
      if (twin >= 0) {
        nodes_[next.variable].weight += nodes_[twin].weight;
        nodes_.absorb(twin, next.variable);
        std::swap(next_twin_[twin], next_twin_[next.variable]);
      }
    }
  }

  void finish_element(int pivot, int pivot_weight) {
    std::size_t length = 0;
    for (const int variable : clique_) {
      auto& node = nodes_[variable];
      if (node.weight == 0) {
        continue;
      }
      node.weight = -node.weight;
      clique_[length++] = variable;
      // One that is behind gets too low a degree, so that it is looked at in time.
      const std::int64_t degree = is_behind_[variable]
                                      ? std::max(node.degree - pivot_weight, 0)
                                      : std::int64_t{node.degree} + clique_weight_ - node.weight;
      node.degree = static_cast<int>(std::min<std::int64_t>(degree, live_weight_ - node.weight));
      if (variable < free_count_) {
        queue_.insert(variable, node.degree);
      }
    }
    nodes_.assign(pivot, std::span{clique_}.first(length));
    nodes_[pivot].degree = clique_weight_;
    nodes_[pivot].mark = base_;
  }

  quotient_graph nodes_;
  int free_count_;
  int total_weight_;
  int live_weight_;
  degree_queue queue_;
  std::vector<int> next_twin_;  // Rings of the vertices that each variable stands for.
  std::vector<char> is_behind_;
  std::int64_t reading_budget_;
  std::int64_t base_ = no_element;
  std::vector<int> order_;

  // Of the present step.
  std::vector<int> clique_;
  int clique_weight_ = 0;
  std::vector<int> updates_;
  std::vector<signature> signatures_;
  std::vector<signature> table_;
};

/// Entry k is the vertex to eliminate k-th.
inline std::vector<int> minimum_degree_order(const graph& pattern) {
  return with_dense_rows_last(pattern, [](const graph& sparse) {
    return minimum_degree{sparse, {}, sparse.vertex_count()}.order();
  });
}

}  // namespace saddle::detail::direct
