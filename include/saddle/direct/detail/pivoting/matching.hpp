#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/pivoting/assignment.hpp>
#include <saddle/direct/detail/symbolic/square_pattern.hpp>

// Puts large entries on the diagonal, as Olschowka and Neumaier proposed: the matching that has the
// largest product, and scales that take its entries to about 1 and no others beyond that.
namespace saddle::detail::direct {

struct row_matching {
  /// For each column. Rows that could not be matched get the columns that are left.
  std::vector<int> rows;
  lu_scales scales;
  /// One of those, if the matrix is structurally singular.
  std::optional<int> unmatched_row;
};

/// What it costs to halve an entry.
inline constexpr int cost_of_a_bit = 4;

/// An entry with no more slack than this is large enough for a pivot.
inline constexpr int most_slack = 6 * cost_of_a_bit;

/// The exponent and two more bits are logarithm enough. A value that is not finite counts as 1.
inline std::int16_t matching_cost(double size) {
  constexpr auto leading_bits = [](double value) {
    return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 50);
  };
  if (size == 0) {
    return assignment::barred;
  }
  return static_cast<std::int16_t>(std::isfinite(size) ? leading_bits(1) - leading_bits(size) : 0);
}

/// A diagonal entry counts double, so that a near tie does not spoil a symmetric pattern.
inline std::vector<std::int16_t> matching_costs(const square_pattern& pattern,
                                                std::span<const double> sizes) {
  std::vector<std::int16_t> costs(sizes.size());
  for (int row = 0; row < pattern.order(); ++row) {
    for (const int slot : pattern.slots_of(row)) {
      const bool is_favoured = pattern.columns[slot] == row && sizes[slot] != 0;
      costs[slot] =
          static_cast<std::int16_t>(matching_cost(sizes[slot]) - (is_favoured ? cost_of_a_bit : 0));
    }
  }
  return costs;
}

/// Whether, with the rows and the columns equilibrated, no diagonal entry is below about
/// 1/128.
inline bool has_sound_diagonal(const assignment& prices, int order) {
  bool is_sound = true;
  for (int row = 0; is_sound && row < order; ++row) {
    is_sound = false;
    prices.for_each_entry(row, [&](int column, std::int64_t slack) {
      is_sound = is_sound || (column == row && slack <= most_slack);
    });
  }
  return is_sound;
}

/// Of the scales that the prices stand for.
class scale_exponents {
 public:
  /// The product of any two scales within this is a normal number.
  static constexpr std::int64_t always_safe = 511;

  scale_exponents(const assignment& prices, int order) : rows_(order), columns_(order) {
    for (int k = 0; k < order; ++k) {
      rows_[k] = prices.row_price(k);
      columns_[k] = prices.column_price(k);
    }
    // What the rows lose and the columns gain changes no entry.
    const std::int64_t shift = (middle_of(rows_) - middle_of(columns_)) / 2;
    for (int k = 0; k < order; ++k) {
      rows_[k] = std::llround(static_cast<double>(rows_[k] - shift) / cost_of_a_bit);
      columns_[k] = std::llround(static_cast<double>(columns_[k] + shift) / cost_of_a_bit);
      widest_ = std::max({widest_, std::abs(rows_[k]), std::abs(columns_[k])});
    }
  }

  [[nodiscard]] std::int64_t widest() const { return widest_; }

  /// Whether each scale is a normal number, and so is their product at each stored entry.
  [[nodiscard]] bool fit(const square_pattern& pattern) const {
    bool all_fit = widest_ <= 2 * always_safe;
    for (int row = 0; widest_ > always_safe && row < pattern.order(); ++row) {
      for (const int slot : pattern.slots_of(row)) {
        all_fit &= std::abs(rows_[row] + columns_[pattern.columns[slot]]) <= 2 * always_safe;
      }
    }
    return all_fit;
  }

  /// Cut down if they do not fit.
  [[nodiscard]] lu_scales to_scales(const square_pattern& pattern) const {
    const std::int64_t limit = fit(pattern) ? widest_ : always_safe;
    const auto powers_of = [&](const std::vector<std::int64_t>& exponents) {
      std::vector<double> powers(exponents.size());
      std::ranges::transform(exponents, powers.begin(), [&](std::int64_t exponent) {
        return std::ldexp(1.0, static_cast<int>(std::clamp(exponent, -limit, limit)));
      });
      return powers;
    };
    return {powers_of(rows_), powers_of(columns_)};
  }

 private:
  static std::int64_t middle_of(const std::vector<std::int64_t>& all) {
    return all.empty() ? 0 : std::midpoint(std::ranges::min(all), std::ranges::max(all));
  }

  std::vector<std::int64_t> rows_;
  std::vector<std::int64_t> columns_;
  std::int64_t widest_ = 0;
};

/// `sizes` are the entries' magnitudes. A diagonal that is good enough stays. Serial, and repeats.
inline row_matching match_rows(const square_pattern& pattern, std::span<const double> sizes) {
  const int order = pattern.order();
  assignment best{pattern, matching_costs(pattern, sizes)};
  const scale_exponents equilibrated{best, order};
  row_matching result{std::vector<int>(order), equilibrated.to_scales(pattern), {}};
  if (has_sound_diagonal(best, order)) {
    std::iota(result.rows.begin(), result.rows.end(), 0);
    return result;
  }
  best.solve(std::array{0, cost_of_a_bit, 3 * cost_of_a_bit, most_slack});
  auto spare_row = best.free_rows().begin();
  for (int column = 0; column < order; ++column) {
    const int row = best.row_of(column);
    result.rows[column] = row == assignment::none ? *spare_row++ : row;
  }
  if (!best.free_rows().empty()) {
    result.unmatched_row = best.free_rows().front();
    return result;
  }
  // Along a chain of entries prices can grow without bound. They would take a right-hand side out
  // of range, so equilibration must then do.
  const scale_exponents matched{best, order};
  if (matched.widest() <= equilibrated.widest() + scale_exponents::always_safe &&
      matched.fit(pattern)) {
    result.scales = matched.to_scales(pattern);
  }
  return result;
}

}  // namespace saddle::detail::direct
