#pragma once

// The element-wise formulas of the method, and its measure of error.

#include <algorithm>
#include <cmath>

#include <saddle/vector.hpp>

#include "problem.hpp"

namespace nlp {

namespace reduction = saddle::reduction;

/// Infinite where there is no bound, and 0 for a fixed variable.
struct gap_to_bound {
  double sign;

  SADDLE_HOST_DEVICE double operator()(double x, double bound) const { return sign * (x - bound); }
};

/// A term of J'y.
struct weigh_triplet {
  const int* rows;
  const double* jacobian;
  const double* y;
  double* terms;

  SADDLE_HOST_DEVICE void operator()(size_type k) const { terms[k] = jacobian[k] * y[rows[k]]; }
};

/// Minus the gradient of the Lagrangian.
struct dual_residual {
  SADDLE_HOST_DEVICE double operator()(double gradient, double jacobian_term, double lower_z,
                                       double upper_z, bool is_fixed) const {
    return is_fixed ? 0 : lower_z - upper_z - gradient - jacobian_term;
  }
};

struct centring_residual {
  double mu;

  SADDLE_HOST_DEVICE double operator()(double gap, double z) const { return mu - gap * z; }
};

/// One variable's part in the slope of the objective with its barrier.
struct barrier_slope {
  double mu;

  SADDLE_HOST_DEVICE double operator()(double dx, double gradient, double lower_gap,
                                       double upper_gap) const {
    return dx == 0 ? 0 : dx * (gradient - mu / lower_gap + mu / upper_gap);
  }
};

/// The sum of some multipliers' magnitudes, and their number.
struct multiplier_total {
  double sum = 0;
  size_type count = 0;

  SADDLE_HOST_DEVICE multiplier_total operator+(multiplier_total other) const {
    return {sum + other.sum, count + other.count};
  }

  /// Large multipliers leave large residuals by rounding alone.
  [[nodiscard]] double allowance() const {
    return std::max(1.0, sum / static_cast<double>(std::max<size_type>(count, 1)) / 100);
  }
};

/// Of the products of gaps with their multipliers.
struct product_range {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  multiplier_total multipliers{};
};

struct product_at {
  const bool* present;
  const double* gap;
  const double* z;

  SADDLE_HOST_DEVICE product_range operator()(size_type j) const {
    return present[j] ? product_range{gap[j] * z[j], gap[j] * z[j], {z[j], 1}} : product_range{};
  }
};

struct merge_products {
  SADDLE_HOST_DEVICE product_range operator()(product_range a, product_range b) const {
    return {a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most,
            a.multipliers + b.multipliers};
  }
};

/// How far an iterate is from meeting the conditions for an optimum.
struct errors {
  double primal;
  double dual;
  multiplier_total constraints;
  product_range products{};

  /// For the problem whose barrier has this weight, scaled as Ipopt scales it.
  [[nodiscard]] double at(double mu) const {
    const double centring = std::max(products.most - mu, mu - products.least);
    // A NaN shows in the dual residual, and survives only as the first of these.
    return std::max({dual / (constraints + products.multipliers).allowance(), primal,
                     centring / products.multipliers.allowance()});
  }
};

}  // namespace nlp
