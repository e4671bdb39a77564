#pragma once

// The full Newton system as a dense matrix, solved serially. It includes nothing of the library.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "support/reference_assembly.hpp"

namespace saddle::test {

using numbers = std::vector<double>;
using dense_rows = std::vector<numbers>;

inline constexpr double no_bound = 1e19;
inline constexpr double never_read = std::numeric_limits<double>::quiet_NaN();

/// The Hessian's triplets lie on either side of the diagonal, and add.
struct plain_problem {
  cell_list hessian;
  cell_list jacobian;
  numbers variable_lower{};
  numbers variable_upper{};
  numbers constraint_lower{};
  numbers constraint_upper{};
  bool lifted = false;

  [[nodiscard]] index_list slack_rows() const {
    index_list rows;
    for (std::int64_t i = 0; i < jacobian.rows; ++i) {
      if (lifted || constraint_lower[i] != constraint_upper[i]) {
        rows.push_back(i);
      }
    }
    return rows;
  }

  [[nodiscard]] std::int64_t primals() const { return hessian.rows + std::ssize(slack_rows()); }

  [[nodiscard]] bool is_fixed(std::int64_t j) const {
    return j < hessian.rows && variable_lower[j] == variable_upper[j];
  }

  /// Whether each element of (dw, dy, dz_l, dz_u) is an unknown.
  [[nodiscard]] std::vector<bool> unknowns() const {
    numbers lower = variable_lower;
    numbers upper = variable_upper;
    for (const std::int64_t i : slack_rows()) {
      lower.push_back(constraint_lower[i]);
      upper.push_back(constraint_upper[i]);
    }
    const std::int64_t count = std::ssize(lower);
    std::vector<bool> exists(3 * count + jacobian.rows, true);
    for (std::int64_t j = 0; j < count; ++j) {
      exists[j] = !is_fixed(j);
      exists[count + jacobian.rows + j] = !is_fixed(j) && lower[j] > -no_bound;
      exists[2 * count + jacobian.rows + j] = !is_fixed(j) && upper[j] < no_bound;
    }
    return exists;
  }
};

struct plain_iterate {
  numbers hessian;
  numbers jacobian;
  numbers lower_gap;
  numbers upper_gap;
  numbers lower_multiplier;
  numbers upper_multiplier;
  numbers rho;
  numbers delta;
  numbers rhs;
};

inline numbers solved(dense_rows matrix, numbers rhs) {
  const std::size_t order = rhs.size();
  for (std::size_t k = 0; k < order; ++k) {
    std::size_t pivot = k;
    for (std::size_t i = k; i < order; ++i) {
      pivot = std::abs(matrix[i][k]) > std::abs(matrix[pivot][k]) ? i : pivot;
    }
    std::swap(matrix[k], matrix[pivot]);
    std::swap(rhs[k], rhs[pivot]);
    for (std::size_t i = 0; i < order; ++i) {
      const double factor = i == k ? 0 : matrix[i][k] / matrix[k][k];
      for (std::size_t j = k; j < order; ++j) {
        matrix[i][j] -= factor * matrix[k][j];
      }
      rhs[i] -= factor * rhs[k];
    }
  }
  for (std::size_t k = 0; k < order; ++k) {
    rhs[k] /= matrix[k][k];
  }
  return rhs;
}

/// The positive and negative pivots of a quasi-definite matrix, which are its inertia.
inline std::pair<std::int64_t, std::int64_t> pivot_signs(dense_rows matrix) {
  std::pair<std::int64_t, std::int64_t> signs;
  for (std::size_t k = 0; k < matrix.size(); ++k) {
    signs.first += matrix[k][k] > 0 ? 1 : 0;
    signs.second += matrix[k][k] < 0 ? 1 : 0;
    for (std::size_t i = k + 1; i < matrix.size(); ++i) {
      for (std::size_t j = k + 1; j < matrix.size(); ++j) {
        matrix[i][j] -= matrix[i][k] * matrix[k][j] / matrix[k][k];
      }
    }
  }
  return signs;
}

/// gradient + A^T y - z_l + z_u, with zero for a fixed variable.
inline numbers dual_residual_of(const plain_problem& problem, const plain_iterate& at,
                                numbers gradient, const numbers& y) {
  numbers sum = std::move(gradient);
  for (std::int64_t t = 0; t < problem.jacobian.size(); ++t) {
    sum[problem.jacobian.cells[t].second] += at.jacobian[t] * y[problem.jacobian.cells[t].first];
  }
  for (const std::int64_t i : problem.slack_rows()) {
    sum.push_back(-y[i]);
  }
  const std::vector<bool> exists = problem.unknowns();
  const std::size_t lower = sum.size() + y.size();
  for (std::size_t j = 0; j < sum.size(); ++j) {
    sum[j] -= exists[lower + j] ? at.lower_multiplier[j] : 0;
    sum[j] += exists[lower + sum.size() + j] ? at.upper_multiplier[j] : 0;
    sum[j] = exists[j] ? sum[j] : 0;
  }
  return sum;
}

/// (dw, dy, dz_l, dz_u), with zero for an element that is no unknown.
inline numbers full_newton_step(const plain_problem& problem, const plain_iterate& at) {
  const std::int64_t dual = problem.primals();
  const std::int64_t lower = dual + problem.jacobian.rows;
  const std::int64_t upper = lower + dual;
  dense_rows k(upper + dual, numbers(upper + dual));
  const auto add_both = [&](std::int64_t i, std::int64_t j, double value) {
    k[i][j] += value;
    k[j][i] += i != j ? value : 0;
  };
  for (std::int64_t t = 0; t < problem.hessian.size(); ++t) {
    add_both(problem.hessian.cells[t].first, problem.hessian.cells[t].second, at.hessian[t]);
  }
  for (std::int64_t t = 0; t < problem.jacobian.size(); ++t) {
    add_both(dual + problem.jacobian.cells[t].first, problem.jacobian.cells[t].second,
             at.jacobian[t]);
  }
  std::int64_t slack = problem.hessian.rows;
  for (const std::int64_t i : problem.slack_rows()) {
    add_both(dual + i, slack++, -1);
  }
  for (std::int64_t i = 0; i < problem.jacobian.rows; ++i) {
    k[dual + i][dual + i] = -at.delta[i];
  }
  for (std::int64_t j = 0; j < dual; ++j) {
    k[j][j] += at.rho[j];
    k[j][lower + j] = -1;
    k[j][upper + j] = 1;
    k[lower + j][j] = at.lower_multiplier[j];
    k[upper + j][j] = -at.upper_multiplier[j];
    k[lower + j][lower + j] = at.lower_gap[j];
    k[upper + j][upper + j] = at.upper_gap[j];
  }

  numbers rhs = at.rhs;
  const std::vector<bool> exists = problem.unknowns();
  for (std::size_t i = 0; i < rhs.size(); ++i) {
    rhs[i] = exists[i] ? rhs[i] : 0;
    for (std::size_t j = 0; j < rhs.size(); ++j) {
      k[i][j] = exists[i] && exists[j] ? k[i][j] : static_cast<double>(i == j);
    }
  }
  return solved(k, rhs);
}

}  // namespace saddle::test
