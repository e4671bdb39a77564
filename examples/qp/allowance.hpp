#pragma once

// How inexact a Newton step is, and how inexact it may be.

#include <algorithm>
#include <cmath>

#include <saddle/core.hpp>

#include "point.hpp"

namespace qp {

/// What a step leaves of the two residuals: by its rounding errors, and for each unit of shift.
struct step_error {
  residual_size primal, dual;
  residual_size dy, dw;

  SADDLE_HOST_DEVICE step_error operator+(const step_error& other) const {
    return {primal + other.primal, dual + other.dual, dy + other.dy, dw + other.dw};
  }
};

/// Over w and y. It turns `left` from the product with the step into the residual.
template <class Space>
struct measure_step {
  point<Space> at;
  saddle::array_view<const double, Space> rhs, step;
  saddle::array_view<double, Space> left;

  SADDLE_HOST_DEVICE step_error operator()(size_type index) const {
    step_error own;
    left[index] = rhs[index] - left[index];
    if (index >= at.first_y()) {
      const double next_y = at.y[index - at.first_y()] + step[index];
      own.primal.add(left[index], next_y);
      own.dy.add(step[index], next_y);
      return own;
    }
    const double next_w = at.w[index] + step[index];
    own.dual.add(left[index], next_w);
    own.dw.add(step[index], next_w);
    at.for_bounds_of(index, [&](const auto& b) {
      const size_type row = at.first_z() + b.k;
      left[row] = rhs[row] - left[row];
      own.dual.worth += left[row];
    });
    return own;
  }
};

/// The residuals that a step may leave without slowing the method.
struct allowance {
  double primal;
  double dual;
  double worth;

  [[nodiscard]] double share_of_primal(const residual_size& left) const {
    return std::max(std::abs(left.worth) / worth, left.largest / primal);
  }
  [[nodiscard]] double share_of_dual(const residual_size& left) const {
    return std::max(std::abs(left.worth) / worth, left.largest / dual);
  }

  /// NaN if the step is.
  [[nodiscard]] double share_of(const step_error& error) const {
    return share_of_primal(error.primal) + share_of_dual(error.dual);
  }

  /// A step that cannot be refined is still taken if it halves the residuals, or if no
  /// factorisation could do better, given the rounding of the step and of the iterate.
  [[nodiscard]] bool can_bear(const step_error& error, const measures& now) const {
    const double of_w = 1e-14 * error.dw.largest;
    const double of_y = 1e-14 * error.dy.largest;
    const allowance wider{5 * primal + of_w + 1e-15 * now.largest_w,
                          5 * dual + of_w + of_y + 1e-15 * now.largest_y,
                          5 * worth + (of_w + of_y) * error.dw.largest};
    return wider.share_of(error) <= 1;
  }
};

}  // namespace qp
