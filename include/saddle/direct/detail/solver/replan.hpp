#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/numeric/host/backend.hpp>
#include <saddle/direct/detail/pivoting/pairing.hpp>
#include <saddle/direct/detail/pivoting/search.hpp>
#include <saddle/direct/detail/solver/matrix_copy.hpp>
#include <saddle/direct/detail/solver/pivot_plan.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>
#include <saddle/direct/detail/symbolic/choose_order.hpp>

namespace saddle::detail::direct {

inline std::vector<double> values_at(std::span<const int> sources, std::span<const double> values) {
  std::vector<double> result(sources.size());
  std::ranges::transform(sources, result.begin(),
                         [&](int source) { return source == not_stored ? 0 : values[source]; });
  return result;
}

struct stable_pivots {
  kkt::inertia inertia;
  /// Empty if the inertia counts a zero.
  outline fronts;
};

/// An equilibrated matrix.
struct search_input {
  const edge_list& edges;
  graph pattern;
  std::vector<double> values;

  search_input(const matrix_copy& matrix, std::span<const double> scales)
      : edges{matrix.pattern}, pattern{graph_of(edges)}, values(matrix.values.size()) {
    matrix.for_each_scaled(scales,
                           [&](const edge& entry, double value) { values[entry.source] = value; });
  }
};

inline stable_pivots search_from(const search_input& matrix, std::span<const int> order,
                                 const cost_model& costs) {
  analysis first =
      analyse_order(matrix.edges, matrix.pattern, order, {}, multifrontal<host_space>::costs);
  first.entry_ends = std::vector<int>{};
  first.terms = std::vector<term_index>{};
  pivot_order found = search_pivots(first.tree, values_at(first.diagonal_sources, matrix.values),
                                    values_at(first.below_sources, matrix.values));
  if (found.inertia.zero > 0) {
    return {found.inertia, {}};
  }
  for (int& column : found.columns) {
    column = first.tree.unknowns[column];
  }
  return {found.inertia, outline_of(matrix.pattern, found.columns, found.opens_pair, costs)};
}

/// Where delays swell the factor, it also orders the likely pairs anew, unless the order is the
/// caller's own.
inline stable_pivots find_pivots(const search_input& matrix, const first_ordering& first,
                                 const cost_model& costs, int thread_count) {
  stable_pivots delayed = search_from(matrix, first.unknowns, costs);
  constexpr double tolerable_swelling = 1.6;
  if (first.method == ordering_method::automatic ||
      static_cast<double>(delayed.fronts.size.entries) <=
          tolerable_swelling * static_cast<double>(first.factor_entries)) {
    return delayed;
  }
  const std::vector<int> order = order_with_partners(
      matrix.pattern, likely_partners(matrix.edges, matrix.values), [&](const graph& joined) {
        return choose_order(joined, first.method, costs, thread_count).fronts.tree.unknowns;
      });
  const double time_to_beat = estimate_time(delayed.fronts, costs).total();
  if (estimate_time(outline_of(matrix.pattern, order, {}, costs), costs).total() >= time_to_beat) {
    return delayed;
  }
  stable_pivots paired = search_from(matrix, order, costs);
  const bool is_better =
      paired.inertia.zero == 0 && estimate_time(paired.fronts, costs).total() < time_to_beat;
  return is_better ? std::move(paired) : std::move(delayed);
}

/// Stable factors that fail the probe have an eigenvalue that is lost in rounding. It shows in the
/// smallest pivot.
inline kkt::inertia with_smallest_pivot_as_zero(kkt::inertia signs,
                                                std::span<const double> inverse_diagonal) {
  const double largest =
      std::ranges::max(inverse_diagonal, {}, [](double inverse) { return std::fabs(inverse); });
  const bool negative = signs.positive == 0 || (signs.negative > 0 && largest < 0);
  --(negative ? signs.negative : signs.positive);
  ++signs.zero;
  return signs;
}

}  // namespace saddle::detail::direct
