#pragma once

// Unsymmetric matrices, each with some sets of values over one pattern.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "direct/power_flow_jacobians.hpp"
#include "support/command_line.hpp"

namespace saddle::bench {

inline bool asks_for_screen(command_line& arguments) {
  return name_filter{arguments, "check", {"probe", "screen"}, {"probe"}}.has("screen");
}

/// Canonical CSR. Solvers plan with the first set of values.
struct lu_problem {
  std::string name;
  std::vector<int> offsets{0};
  std::vector<int> columns{};
  /// End to end.
  std::vector<double> values{};

  [[nodiscard]] int order() const { return static_cast<int>(offsets.size() - 1); }
  [[nodiscard]] int set_count() const { return static_cast<int>(values.size() / columns.size()); }
  [[nodiscard]] std::span<const double> set(int number) const {
    return std::span{values}.subspan(number * columns.size(), columns.size());
  }

  /// Of a solution of ordinary size, with the first set.
  [[nodiscard]] std::vector<double> right_side() const {
    std::vector<double> rhs(order());
    for (int row = 0; row < order(); ++row) {
      for (int k = offsets[row]; k < offsets[row + 1]; ++k) {
        rhs[row] += values[k] * (2 + std::cos(columns[k]));
      }
    }
    return rhs;
  }

  /// max |b - A x| / max (|A| |x| + |b|); 1 if that is not a number.
  [[nodiscard]] double backward_error(int number, const double* x, const double* b) const {
    double residual = 0;
    double bound = 0;
    for (int row = 0; row < order(); ++row) {
      long double sum = b[row];
      double size = std::fabs(b[row]);
      for (int k = offsets[row]; k < offsets[row + 1]; ++k) {
        const double term = set(number)[k] * x[columns[k]];
        sum -= term;
        size += std::fabs(term);
      }
      if (!std::isfinite(size)) {
        return 1;
      }
      residual = std::max(residual, std::fabs(static_cast<double>(sum)));
      bound = std::max(bound, size);
    }
    return residual / bound;
  }
};

inline std::string power_flow_name(int buses) {
  return "power_flow_" + std::to_string(buses);
}

/// Each set has another line out.
inline lu_problem power_flow_problem(int buses, int sets) {
  const power_flow_jacobians grid{buses};
  return {power_flow_name(buses), grid.offsets(), grid.columns(), grid.batch_values(sets)};
}

/// Diffusion and a swirling wind on a square or a cube, by central differences. The cells' Peclet
/// numbers reach 2 in the first set, and 3 in the second, which is then not diagonally dominant.
inline lu_problem convection_problem(int dimensions, int side) {
  lu_problem problem{"convection_" + std::to_string(dimensions) + "d_" + std::to_string(side)};
  const std::array strides{1, side, side * side, side * side * side};
  std::vector<double> later;
  for (int row = 0; row < strides[dimensions]; ++row) {
    const auto place = [&](int axis) { return row / strides[axis] % side; };
    const auto add = [&](int column, double diffusion, double wind) {
      problem.columns.push_back(column);
      problem.values.push_back(diffusion + wind);
      later.push_back(diffusion + 1.5 * wind);
    };
    const auto add_neighbour = [&](int axis, int step) {
      if (place(axis) + step >= 0 && place(axis) + step < side) {
        add(row + step * strides[axis], -1,
            step * std::sin(axis + 6.0 * place((axis + 1) % dimensions) / side));
      }
    };
    for (int axis = dimensions - 1; axis >= 0; --axis) {
      add_neighbour(axis, -1);
    }
    add(row, 2.0 * dimensions, 0);
    for (int axis = 0; axis < dimensions; ++axis) {
      add_neighbour(axis, 1);
    }
    problem.offsets.push_back(static_cast<int>(problem.columns.size()));
  }
  problem.values.insert(problem.values.end(), later.begin(), later.end());
  return problem;
}

}  // namespace saddle::bench
