#pragma once

// The iterate, and what one pass over it measures. w is the variables and then the slacks, numbered
// by j; i numbers the constraints; k numbers the lower bounds on w and then the upper ones.

#include <cfloat>
#include <cmath>
#include <cstdint>

#include <saddle/core.hpp>

namespace qp {

using saddle::size_type;

/// May drop a NaN, so a sum beside it has to show one.
SADDLE_HOST_DEVICE inline double larger(double a, double b) {
  return a > b ? a : b;
}
SADDLE_HOST_DEVICE inline double smaller(double a, double b) {
  return a < b ? a : b;
}

/// The iterate and the problem, as the kernels see them. The gap to each bound is an unknown of its
/// own, so w need not start within its bounds, and a tiny gap keeps all its digits. Where there is
/// no bound, the gap and the multiplier stay 0.
template <saddle::memory_space Space>
struct point {
  template <class U>
  using array = saddle::array_view<U, Space>;

  array<const double> q, targets, lower, upper;
  array<const bool> has_lower, has_upper, is_fixed;
  array<const std::int32_t> slack_rows, row_places;
  array<double> w, y, z, gap;
  array<double> px, ax, aty;  ///< Px, Ax, and A'y with the slacks' part

  [[nodiscard]] array<double> x() const { return w.subview(0, q.size()); }

  /// Where y and z begin in a Newton vector, which is (w, y, z).
  SADDLE_HOST_DEVICE size_type first_y() const { return w.size(); }
  SADDLE_HOST_DEVICE size_type first_z() const { return w.size() + y.size(); }
  SADDLE_HOST_DEVICE size_type newton_size() const { return first_z() + z.size(); }

  /// The gradient of the Lagrangian, without the bounds' multipliers.
  SADDLE_HOST_DEVICE double reduced_cost(size_type j) const {
    return j < q.size() ? px[j] + q[j] + aty[j] : aty[j];
  }
  SADDLE_HOST_DEVICE double dual_residual(size_type j) const {
    return is_fixed[j] ? 0 : z[j] - z[w.size() + j] - reduced_cost(j);
  }
  SADDLE_HOST_DEVICE double primal_residual(size_type i) const {
    return (row_places[i] < 0 ? targets[i] : w[q.size() + row_places[i]]) - ax[i];
  }

  /// Bound k reads: sign w[j] >= limit.
  struct bound {
    size_type k;
    size_type j;
    double sign;
    double limit;
  };

  /// Calls `visit(bound)` for each bound that w[j] has.
  template <class Visit>
  SADDLE_HOST_DEVICE void for_bounds_of(size_type j, Visit visit) const {
    if (has_lower[j]) {
      visit(bound{j, j, 1, lower[j]});
    }
    if (has_upper[j]) {
      visit(bound{w.size() + j, j, -1, -upper[j]});
    }
  }

  SADDLE_HOST_DEVICE double distance(const bound& b) const { return b.sign * w[b.j] - b.limit; }
  SADDLE_HOST_DEVICE double gap_residual(const bound& b) const { return distance(b) - gap[b.k]; }
};

/// One of the two residuals of the optimality conditions, or a part of it.
struct residual_size {
  double largest = 0;
  /// Times the unknowns that it constrains, which is its share of the duality gap.
  double worth = 0;

  SADDLE_HOST_DEVICE void add(double residual, double unknown) {
    largest = larger(largest, std::fabs(residual));
    worth += residual * unknown;
  }
  SADDLE_HOST_DEVICE residual_size operator+(const residual_size& other) const {
    return {larger(largest, other.largest), worth + other.worth};
  }
};

/// Merges the results of a pass by their `+`.
struct merge {
  template <class Part>
  SADDLE_HOST_DEVICE Part operator()(const Part& a, const Part& b) const {
    return a + b;
  }
};

/// Merges `rule(index)` over each index below `count`. Allocates and waits.
template <saddle::executor Executor, class Rule>
auto gather(const Executor& exec, size_type count, const Rule& rule) {
  return saddle::reduce(exec, count, decltype(rule(0)){}, rule, merge{});
}

struct measures {
  double objective = 0;  ///< without its constant
  double objective_terms = 0;
  double complementarity = 0;
  residual_size primal, dual;
  double largest_w = 0;
  double largest_y = 0;

  /// With the objective's rounding, so that it bounds the error of the number that is printed.
  [[nodiscard]] double duality_gap() const {
    return complementarity + std::abs(primal.worth) + std::abs(dual.worth) +
           DBL_EPSILON / 2 * objective_terms;
  }

  SADDLE_HOST_DEVICE measures operator+(const measures& other) const {
    return {objective + other.objective,
            objective_terms + other.objective_terms,
            complementarity + other.complementarity,
            primal + other.primal,
            dual + other.dual,
            larger(largest_w, other.largest_w),
            larger(largest_y, other.largest_y)};
  }
};

/// Over the first two parts of a Newton vector, where it leaves the residuals.
template <class Space>
struct measure_point {
  point<Space> at;
  saddle::array_view<double, Space> residuals;

  SADDLE_HOST_DEVICE measures operator()(size_type index) const {
    return index < at.first_y() ? of_primal(index) : of_constraint(index - at.first_y());
  }

  SADDLE_HOST_DEVICE measures of_primal(size_type j) const {
    measures own;
    const double w = at.w[j];
    if (j < at.q.size()) {
      own.objective = w * (at.px[j] / 2 + at.q[j]);
      own.objective_terms = std::fabs(w * at.px[j]) + std::fabs(w * at.q[j]);
    }
    residuals[j] = at.dual_residual(j);
    own.dual.add(residuals[j], w);
    own.largest_w = std::fabs(w);
    at.for_bounds_of(j, [&](const auto& b) {
      own.complementarity += at.gap[b.k] * at.z[b.k];
      own.primal.largest = larger(own.primal.largest, -at.distance(b));
      own.primal.worth += at.gap_residual(b) * at.z[b.k];
    });
    return own;
  }

  SADDLE_HOST_DEVICE measures of_constraint(size_type i) const {
    measures own;
    residuals[at.first_y() + i] = at.primal_residual(i);
    own.primal.add(at.primal_residual(i), at.y[i]);
    own.largest_y = std::fabs(at.y[i]);
    return own;
  }
};

}  // namespace qp
