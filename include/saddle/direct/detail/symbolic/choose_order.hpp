#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/ordering/dissection.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/ordering/minimum_degree.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/outline.hpp>
#include <saddle/direct/options.hpp>

namespace saddle::detail::direct {

struct chosen_order {
  ordering_method method;
  outline fronts;
};

struct estimated_time {
  double work;
  double waits;

  [[nodiscard]] double total() const { return work + waits; }
};

inline estimated_time estimate_time(const outline& fronts, const cost_model& costs) {
  const factor_size& size = fronts.size;
  return {costs.flop * size.flops + costs.factor_entry * static_cast<double>(size.entries) +
              costs.front * size.fronts,
          heaviest_path(fronts.tree, [&](int front) {
            return costs.front_on_path + costs.column_on_path * fronts.tree.pivot_count(front);
          })};
}

/// Dissection takes several times as long as minimum degree. It wins where there is much fill, and
/// where a tall tree would leave a GPU idle.
inline bool is_worth_dissecting(const graph& pattern, const outline& by_degree,
                                const estimated_time& time) {
  constexpr double least_flops_per_term = 1000;
  const auto terms = static_cast<double>(pattern.neighbours.size() + pattern.offsets.size());
  return by_degree.size.flops > least_flops_per_term * terms || time.waits > time.work;
}

inline chosen_order choose_order(const graph& pattern, ordering_method method,
                                 const cost_model& costs, int thread_count) {
  const auto dissect = [&] {
    return chosen_order{ordering_method::nested_dissection,
                        outline_of(pattern, dissection_order(pattern, thread_count), {}, costs)};
  };
  if (method == ordering_method::nested_dissection) {
    return dissect();
  }
  chosen_order best{ordering_method::minimum_degree,
                    outline_of(pattern, minimum_degree_order(pattern), {}, costs)};
  if (method == ordering_method::automatic) {
    const estimated_time time = estimate_time(best.fronts, costs);
    if (is_worth_dissecting(pattern, best.fronts, time)) {
      if (chosen_order other = dissect();
          estimate_time(other.fronts, costs).total() < time.total()) {
        best = std::move(other);
      }
    }
  }
  return best;
}

/// The caller's own order if there is one, which the method `automatic` then stands for.
inline chosen_order choose_order(const graph& pattern, const std::optional<std::vector<int>>& given,
                                 ordering_method method, const cost_model& costs,
                                 int thread_count) {
  return given ? chosen_order{ordering_method::automatic, outline_of(pattern, *given, {}, costs)}
               : choose_order(pattern, method, costs, thread_count);
}

/// The caller's own order, once it is known to be a permutation.
template <std::integral Index>
std::vector<int> checked_order(std::span<const Index> order, const char* call) {
  std::vector<int> places(order.size(), -1);
  for (int k = 0; k < std::ssize(order); ++k) {
    require(order[k] >= 0 && order[k] < std::ssize(order), call, ": order[", k, "] is ", order[k],
            ", but must be from 0 to ", order.size() - 1);
    const int earlier = std::exchange(places[order[k]], k);
    require(earlier < 0, call, ": order is not a permutation: its elements ", earlier, " and ", k,
            " are both ", order[k]);
  }
  return inverse_permutation(places);
}

}  // namespace saddle::detail::direct
