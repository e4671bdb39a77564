#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/plan/source.hpp>
#include <saddle/direct/detail/solver/lu/plan.hpp>
#include <saddle/direct/detail/solver/pivot_plan.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/detail/symbolic/column_tree.hpp>

// From a solver's plan to a batch's source.
namespace saddle::detail::direct::batch {

/// Empty if `values` is.
template <class T>
std::vector<T> by_pivot(const std::vector<T>& values, std::span<const int> order) {
  std::vector<T> result(values.size());
  for (size_type k = 0; k < std::ssize(result); ++k) {
    result[k] = values[order[k]];
  }
  return result;
}

inline source source_of(const pivot_plan& plan, kkt::triangle stored, const char* call) {
  require(plan.is_mirrored, call,
          ": the full matrix stores an entry without its mirror image; store both, or analyse one "
          "triangle");
  source from;
  from.is_symmetric = true;
  from.is_full = stored == kkt::triangle::full;
  from.keeps_small_pivots = plan.keeps_small_pivots;
  from.slot_count = plan.slot_count;
  from.rows = plan.unknowns;
  from.opens_pair = plan.opens_pair;
  from.start_scales = by_pivot(plan.start_scales, plan.unknowns);
  const std::vector<int> pivots = inverse_permutation(plan.unknowns);
  for (int pivot = 0; pivot < from.order(); ++pivot) {
    const int unknown = plan.unknowns[pivot];
    if (const int slot = plan.pattern.diagonal_sources[unknown]; slot != not_stored) {
      from.entries.push_back({pivot, pivot, slot});
    }
    if (const auto& positive_count = plan.setup.options.positive_count) {
      from.expected_signs.push_back(unknown < *positive_count ? 1 : -1);
    }
  }
  for (const edge& entry : plan.pattern.edges) {
    const auto [column, row] = std::minmax(pivots[entry.first], pivots[entry.second]);
    from.entries.push_back({row, column, entry.source});
  }
  return from;
}

inline source source_of(const lu_pivot_plan& plan, kkt::triangle /*stored*/, const char* call) {
  const int order = plan.pattern.order();
  require(std::ssize(plan.pivots.rows) == order && std::ssize(plan.scales.rows) == order, call,
          ": the solver has no pivots yet; factor a matrix that is not singular first");
  source from;
  from.slot_count = std::ssize(plan.pattern.columns);
  from.columns = plan.pivots.unknowns;
  from.rows = by_pivot(plan.pivots.rows, from.columns);
  from.row_scales = by_pivot(plan.scales.rows, from.rows);
  from.column_scales = by_pivot(plan.scales.columns, from.columns);
  const std::vector<int> row_pivots = inverse_permutation(from.rows);
  const std::vector<int> column_pivots = inverse_permutation(from.columns);
  for (int row = 0; row < order; ++row) {
    for (const int slot : plan.pattern.slots_of(row)) {
      const int column = plan.pattern.columns[slot];
      from.entries.push_back({row_pivots[row], column_pivots[column], slot});
      from.slot_scales.push_back(plan.scales.rows[row] * plan.scales.columns[column]);
    }
  }
  return from;
}

inline rules rules_of(const settings& setup, const source& from, double componentwise_allowance) {
  const bool is_indefinite = setup.kind == matrix_kind::indefinite;
  return {setup.is_definite(),
          is_indefinite,
          is_indefinite && !from.keeps_small_pivots,
          setup.needs_pivoting() && !setup.screen_first,
          setup.accepts_unverified(),
          setup.options.refinement_steps,
          setup.options.refinement_tolerance,
          componentwise_allowance};
}

}  // namespace saddle::detail::direct::batch
