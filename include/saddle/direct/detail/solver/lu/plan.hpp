#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/pivoting/lu_search.hpp>
#include <saddle/direct/detail/pivoting/matching.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/detail/symbolic/matched_analysis.hpp>

// An LU's plans, on the host.
namespace saddle::detail::direct {

/// A choice of pivots.
struct pivot_choice {
  /// The row of each column's pivot.
  std::vector<int> rows;
  /// The columns, in the order of elimination.
  std::vector<int> unknowns;
};

/// All that a solver knows besides its tables. It lets a batch, or another solver, start from here.
struct lu_pivot_plan {
  settings setup{};
  square_pattern pattern;
  std::optional<std::vector<int>> given_order;
  ordering_method method = ordering_method::automatic;
  /// A matching, and the ordering that was made for it. A search starts from that ordering if its
  /// matching is the same, so that the delays of earlier matrices do not add up.
  pivot_choice ordered;
  pivot_choice pivots;
  lu_scales scales;

  [[nodiscard]] lu_analysis analyse(const cost_model& costs) const {
    return matched_pattern{pattern, pivots.rows}.analyse(pivots.unknowns, costs);
  }
};

/// The values in the caller's slots.
template <class T>
struct lu_matrix_copy {
  std::vector<T> values;

  [[nodiscard]] bool is_finite() const {
    return std::ranges::all_of(values, [](T value) {
      return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
    });
  }

  [[nodiscard]] row_matching match(const square_pattern& pattern) const {
    std::vector<double> sizes(values.size());
    std::ranges::transform(values, sizes.begin(), [](T value) { return std::abs(value); });
    return match_rows(pattern, sizes);
  }

  /// As an analysis's sources list them.
  [[nodiscard]] std::vector<T> scaled(const lu_analysis& from, const lu_scales& scales) const {
    const std::vector<int>& ends = from.shape.entry_ends;
    std::vector<T> result(from.sources.size());
    for (std::size_t k = 0; k < result.size(); ++k) {
      if (from.sources[k] != not_stored) {
        const std::size_t row = k < ends.size() ? ends[k] : k - ends.size();
        const std::size_t column = k < ends.size() ? ends[k ^ 1] : row;
        result[k] = values[from.sources[k]] * (scales.rows[from.rows[row]] *
                                               scales.columns[from.shape.tree.unknowns[column]]);
      }
    }
    return result;
  }
};

/// Whether two sets of scales differ by little more than a common factor.
inline bool weigh_alike(const std::vector<double>& scales, const std::vector<double>& others) {
  constexpr int most_bits = 6;
  std::vector<int> shifts(scales.size());
  std::ranges::transform(scales, others, shifts.begin(),
                         [](double a, double b) { return std::ilogb(a) - std::ilogb(b); });
  return shifts.empty() || std::ranges::max(shifts) - std::ranges::min(shifts) <= most_bits;
}

/// A search's complete order, in the caller's numbering.
inline pivot_choice pivots_of(const lu_pivot_order& order, const lu_analysis& searched) {
  pivot_choice result{std::vector<int>(order.rows.size()), std::vector<int>(order.rows.size())};
  for (std::size_t k = 0; k < order.rows.size(); ++k) {
    result.unknowns[k] = searched.shape.tree.unknowns[order.columns[k]];
    result.rows[result.unknowns[k]] = searched.rows[order.rows[k]];
  }
  return result;
}

}  // namespace saddle::detail::direct
