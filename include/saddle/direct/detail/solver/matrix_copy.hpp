#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/solver/scaling.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>

// A replan works on the host, where nothing of the matrix is kept in the meantime.
namespace saddle::detail::direct {

/// The matrix in the caller's numbering and scale again.
struct matrix_copy {
  edge_list pattern;
  /// In the caller's slots.
  std::vector<double> values;

  [[nodiscard]] bool is_finite() const {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  }

  /// Calls `visit(entry, scaled value)`, on the diagonal too.
  template <class Visit>
  void for_each_scaled(std::span<const double> scales, const Visit& visit) const {
    const auto scale = [&](const edge& entry) {
      visit(entry, values[entry.source] * (scales[entry.first] * scales[entry.second]));
    };
    for (int row = 0; row < pattern.order(); ++row) {
      if (pattern.diagonal_sources[row] != not_stored) {
        scale({row, row, pattern.diagonal_sources[row]});
      }
    }
    std::ranges::for_each(pattern.edges, scale);
  }
};

/// The arrays of an `ordered_matrix` give its pattern in the caller's numbering.
inline edge_list restore_pattern(const std::vector<int>& unknowns, const std::vector<int>& sources,
                                 const std::vector<int>& entry_ends) {
  const std::size_t order = unknowns.size();
  edge_list pattern{std::vector<int>(order), {}};
  for (std::size_t column = 0; column < order; ++column) {
    pattern.diagonal_sources[unknowns[column]] = sources[column];
  }
  pattern.edges.reserve(sources.size() - order);
  for (std::size_t k = 0; order + k < sources.size(); ++k) {
    pattern.edges.push_back(
        {unknowns[entry_ends[2 * k]], unknowns[entry_ends[2 * k + 1]], sources[order + k]});
  }
  return pattern;
}

/// `values` and `scales` are those of the `ordered_matrix` that gave `pattern`.
inline matrix_copy restore_matrix(edge_list pattern, const std::vector<int>& unknowns,
                                  const std::vector<double>& values,
                                  const std::vector<double>& scales, size_type slot_count) {
  const std::size_t order = unknowns.size();
  matrix_copy copy{std::move(pattern), std::vector<double>(slot_count)};
  std::vector<double> scale_of(order);
  for (std::size_t column = 0; column < order; ++column) {
    scale_of[unknowns[column]] = scales[column];
    if (const int source = copy.pattern.diagonal_sources[unknowns[column]]; source != not_stored) {
      copy.values[source] = values[column] / (scales[column] * scales[column]);
    }
  }
  for (std::size_t k = 0; k < copy.pattern.edges.size(); ++k) {
    const edge& entry = copy.pattern.edges[k];
    copy.values[entry.source] =
        values[order + k] / (scale_of[entry.first] * scale_of[entry.second]);
  }
  return copy;
}

/// Sweeps until no scale changes. Returns whether a factorisation's few sweeps come near enough.
inline bool settle_scales(const matrix_copy& matrix, std::vector<double>& scales) {
  constexpr int sweeps_for_any_range = 12;
  constexpr double least_maximum = 0x1p-6;
  bool few_suffice = true;
  std::vector<double> maxima;
  for (int sweep = 0, changes = 1; sweep < sweeps_for_any_range && changes > 0; ++sweep) {
    maxima.assign(scales.size(), 0.0);
    matrix.for_each_scaled(scales, [&](const edge& entry, double value) {
      maxima[entry.first] = std::max(maxima[entry.first], std::fabs(value));
      maxima[entry.second] = std::max(maxima[entry.second], std::fabs(value));
    });
    changes = 0;
    for (std::size_t row = 0; row < scales.size(); ++row) {
      const double next = rescaled(scales[row], maxima[row]);
      changes += std::exchange(scales[row], next) != next ? 1 : 0;
      if (sweep == sweep_count && maxima[row] > 0 && maxima[row] < least_maximum) {
        few_suffice = false;
      }
    }
  }
  return few_suffice;
}

/// Whether two scalings are too near for one to hide what the other shows.
inline bool are_alike(std::span<const double> scales, std::span<const double> others) {
  constexpr double widest_ratio = 4;
  return std::ranges::equal(scales, others, [](double a, double b) {
    return a <= widest_ratio * b && b <= widest_ratio * a;
  });
}

}  // namespace saddle::detail::direct
