#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// Estimates how much rounding error each entry of the Schur complement holds.
///
/// The factors are exact for A + E, where |E(i, j)| is about epsilon sqrt(m(i) m(j)), and the mass
/// m is the diagonal of |L| |D| |L^T|. That changes the Schur complement by V E V^T, where V holds
/// rows of the inverse of L. A few random vectors go through that inverse to measure its rows. So a
/// small entry counts as zero only if it came from cancellation.
class rounding_levels {
 public:
  explicit rounding_levels(std::span<const double> diagonal) : rows_(diagonal.size()) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      rows_[row].mass = std::fabs(diagonal[row]);
    }
  }

  [[nodiscard]] bool is_negligible(double entry, int row, int column) const {
    return std::fabs(entry) < least_entry || entry * entry <= level_of(row) * level_of(column);
  }

  /// Accounts for the multipliers that eliminate `column` from `rows`. `weight` is the sum of the
  /// magnitudes in the pivot's row of D.
  void eliminate(int column, double weight, std::span<const int> rows, const double* multipliers) {
    std::array<double, sample_count> samples = rows_[column].samples;
    const double scale = std::sqrt(rows_[column].mass) * (2.0 / std::minstd_rand::max());
    for (double& sample : samples) {
      sample += scale * (static_cast<double>(draws_()) - 0.5 * std::minstd_rand::max());
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      row_state& row = rows_[rows[i]];
      const double multiplier = multipliers[i];
      row.mass += multiplier * multiplier * weight;
      for (int k = 0; k < sample_count; ++k) {
        row.samples[k] -= multiplier * samples[k];
      }
    }
  }

 private:
  static constexpr int sample_count = 4;
  static constexpr double tolerance = 8 * std::numeric_limits<double>::epsilon();
  /// Below this, the determinant of a pair could underflow.
  static constexpr double least_entry = 1e-140;

  struct row_state {
    double mass = 0;
    std::array<double, sample_count> samples{};
  };

  [[nodiscard]] double level_of(int row) const {
    double squares = 0;
    for (const double sample : rows_[row].samples) {
      squares += sample * sample;
    }
    // A draw's variance is a third.
    return tolerance * (rows_[row].mass + squares * (3.0 / sample_count));
  }

  std::vector<row_state> rows_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the search must repeat.
  std::minstd_rand draws_;
};

}  // namespace saddle::detail::direct
