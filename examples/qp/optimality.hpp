#pragma once

// The evidence for `optimal`: each constraint, bound and cost is met relative to its own data, so
// that a large one cannot hide a small one.

#include <algorithm>
#include <cmath>

#include <saddle/vector.hpp>

#include "model.hpp"
#include "point.hpp"

namespace qp {

/// Terms that cancel leave rounding errors, so they loosen a test, but only by this share of them.
inline constexpr double share_of_terms = 1e-4;

/// The largest residual, relative to the data of its own row.
struct relative_error {
  double with_terms = 0;
  double without_terms = 0;

  SADDLE_HOST_DEVICE static relative_error of(double residual, double size, double terms) {
    return {std::fabs(residual) / (size + share_of_terms * terms), std::fabs(residual) / size};
  }
  SADDLE_HOST_DEVICE relative_error operator+(const relative_error& other) const {
    return {saddle::combine::max{}(with_terms, other.with_terms),
            larger(without_terms, other.without_terms)};
  }
};

/// Over w and y. A residual is measured against 1 in both the given problem and the scaled one, as
/// either may be the stricter.
template <class Space>
struct find_relative_error {
  using array = saddle::array_view<const double, Space>;

  point<Space> at;
  array l, u, d, e;
  double c;
  double primal_unit;
  array px_terms, ax_terms, aty_terms;

  SADDLE_HOST_DEVICE relative_error operator()(size_type j) const {
    if (const size_type i = j - at.first_y(); i >= 0) {
      return violation(at.ax[i], l[i], u[i], e[i], ax_terms[i]);
    }
    if (j >= d.size()) {
      return of_cost(j, at.aty[j], e[at.slack_rows[j - d.size()]], 0);
    }
    return violation(at.w[j], at.lower[j], at.upper[j], 1 / d[j], 0) +
           of_cost(j, at.q[j], 1 / d[j], px_terms[j] + aty_terms[j]);
  }

  /// `unit` is what the given problem's 1 has become.
  SADDLE_HOST_DEVICE relative_error violation(double value, double lower, double upper, double unit,
                                              double terms) const {
    const double nearest = smaller(larger(value, lower), upper);
    return relative_error::of(value - nearest, smaller(primal_unit, unit) + std::fabs(nearest),
                              terms);
  }

  SADDLE_HOST_DEVICE relative_error of_cost(size_type j, double cost, double unit,
                                            double terms) const {
    return relative_error::of(at.dual_residual(j), smaller(1, c / unit) + std::fabs(cost),
                              terms + at.z[j] + at.z[at.w.size() + j]);
  }
};

struct finite_magnitude {
  SADDLE_HOST_DEVICE double operator()(double value) const {
    return std::fabs(value) < HUGE_VAL ? std::fabs(value) : 0;
  }
};

/// 1, or the largest bound if all of them are smaller, since the solution may then be small too.
template <saddle::executor Executor>
double primal_unit_of(const Executor& exec, const model<Executor>& qp) {
  double largest = 0;
  for (const auto bounds : {view(qp.xl), view(qp.xu), view(qp.l), view(qp.u)}) {
    largest = std::max(largest, saddle::evaluate(exec, saddle::reduction::map_reduce(
                                                           0.0, finite_magnitude{},
                                                           saddle::combine::max{}, bounds)));
  }
  return largest > 0 ? std::min(largest, 1.0) : 1;
}

struct nonzero_magnitude {
  SADDLE_HOST_DEVICE double operator()(double value) const {
    return value == 0 ? HUGE_VAL : std::fabs(value);
  }
};

/// The least magnitude of a cost other than 0, or infinity.
template <saddle::executor Executor>
double least_cost_of(const Executor& exec, const model<Executor>& qp) {
  return saddle::evaluate(exec, saddle::reduction::map_reduce(HUGE_VAL, nonzero_magnitude{},
                                                              saddle::combine::min{}, view(qp.q)));
}

/// Of a point whose products are up to date.
template <saddle::executor Executor>
relative_error relative_error_of(const Executor& exec, const model<Executor>& qp,
                                 const point<saddle::space_of<Executor>>& at, double primal_unit) {
  const auto px_terms = qp.p.terms(exec, at.x());
  const auto ax_terms = qp.a.terms(exec, at.x());
  const auto aty_terms = qp.a_transposed.terms(exec, at.y);
  return gather(exec, at.first_z(),
                find_relative_error<saddle::space_of<Executor>>{
                    at, view(qp.l), view(qp.u), view(qp.d), view(qp.e), qp.c, primal_unit,
                    view(px_terms), view(ax_terms), view(aty_terms)});
}

}  // namespace qp
