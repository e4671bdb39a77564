#pragma once

// What every solver is given, and the check of its answer, which shares no code with any of them.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "direct/problems.hpp"

namespace saddle::bench {

/// The `primal_count` of a matrix whose inertia is not known beforehand.
inline constexpr int unknown_count = -1;

/// Two iterates of one pattern. Solvers analyse and first factor one, and are then timed on the
/// other, so that pivots which suit one set of values alone gain nothing.
struct workload {
  explicit workload(symmetric_problem matrix)
      : first{std::move(matrix)}, later{first}, rhs(static_cast<std::size_t>(first.order)) {
    random_draws draws{2};
    std::vector<double> x(rhs.size());
    for (std::size_t row = 0; row < rhs.size(); ++row) {
      double& diagonal = later.values[static_cast<std::size_t>(later.offsets[row + 1] - 1)];
      diagonal *= diagonal > 0 ? draws.between(1, 10) : 1;
      x[row] = draws.between(-1, 1);
    }
    for_each_term(
        x, [&](std::size_t row, long double term) { rhs[row] += static_cast<double>(term); });
  }

  /// max |b - A x| / max (|A| |x| + |b|) for the later matrix, unscaled. Infinite if x is not
  /// finite.
  [[nodiscard]] double backward_error(const std::vector<double>& x) const {
    if (!std::ranges::all_of(x, [](double entry) { return std::isfinite(entry); })) {
      return std::numeric_limits<double>::infinity();
    }
    std::vector<long double> residuals(rhs.begin(), rhs.end());
    std::vector<long double> bounds(rhs.size());
    for_each_term(x, [&](std::size_t row, long double term) {
      residuals[row] -= term;
      bounds[row] += std::abs(term);
    });
    long double residual = 0;
    long double bound = std::numeric_limits<double>::min();
    for (std::size_t row = 0; row < rhs.size(); ++row) {
      residual = std::max(residual, std::abs(residuals[row]));
      bound = std::max(bound, bounds[row] + std::abs(rhs[row]));
    }
    return static_cast<double>(residual / bound);
  }

  symmetric_problem first;
  /// The same with each positive diagonal entry up to ten times as large.
  symmetric_problem later;
  std::vector<double> rhs;

 private:
  void for_each_term(const std::vector<double>& x, auto visit) const {
    later.for_each_entry([&](std::size_t row, std::size_t column, long double value) {
      visit(row, value * x[column]);
      if (row != column) {
        visit(column, value * x[row]);
      }
    });
  }
};

}  // namespace saddle::bench
