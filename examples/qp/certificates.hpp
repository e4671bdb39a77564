#pragma once

// The evidence for `infeasible` and `unbounded`. Each certificate is exact for matrices whose every
// entry is within `cancellation` of the given one, relative to itself. So no scaling changes it,
// and no small entry is taken for a zero.

#include <cfloat>
#include <cmath>

#include <saddle/vector.hpp>

#include "model.hpp"
#include "point.hpp"

namespace qp {

inline constexpr double cancellation = 1e-12;

/// Rows that conflict by less than this share of the tolerance may be rounded data.
inline constexpr double negligible_share = 1e-4;

inline constexpr const char* reason_for_infeasible =
    "the multipliers prove that no point meets the constraints";
inline constexpr const char* reason_for_unbounded =
    "the objective falls without limit along a feasible ray";

/// A sum that must be negative beyond doubt, and the conditions that failed.
struct certificate {
  double sum = 0;
  double terms = 0;
  double failures = 0;

  [[nodiscard]] bool holds(double margin = 0) const {
    return failures == 0 && sum < -cancellation * terms - margin;
  }

  SADDLE_HOST_DEVICE certificate operator+(const certificate& other) const {
    return {sum + other.sum, terms + other.terms, failures + other.failures};
  }
};

/// The most that `weight` v can be for v within its bounds. `terms` cancelled to give the weight.
struct support {
  double sign = 1;

  SADDLE_HOST_DEVICE certificate operator()(double weight, double terms, double lower,
                                            double upper) const {
    if (std::fabs(weight) <= cancellation * std::fabs(terms)) {
      return {};
    }
    const double limit = sign * weight > 0 ? upper : lower;
    return {sign * weight * limit, std::fabs(terms * limit),
            std::fabs(limit) < HUGE_VAL ? 0.0 : 1.0};
  }
};

/// Fails if a value that changes at this rate would meet a bound.
struct recession {
  SADDLE_HOST_DEVICE certificate operator()(double rate, double terms, double lower,
                                            double upper) const {
    const bool is_free = std::fabs(rate > 0 ? upper : lower) == HUGE_VAL;
    return {0, 0, is_free || std::fabs(rate) <= cancellation * terms ? 0.0 : 1.0};
  }
};

struct slope {
  SADDLE_HOST_DEVICE certificate operator()(double cost, double rate) const {
    return {cost * rate, std::fabs(cost * rate), 0};
  }
};

/// Drops an element that is small, or that has the wrong sign: multipliers must point at a bound,
/// and a ray away from one.
struct purified {
  double least;
  bool wants_bound;

  SADDLE_HOST_DEVICE double operator()(double value, double lower, double upper) const {
    const bool has_bound = std::fabs(value > 0 ? upper : lower) < HUGE_VAL;
    return has_bound == wants_bound && std::fabs(value) > least ? value : 0;
  }
};

template <saddle::executor Executor>
class certificates {
 public:
  using vector = view_on<Executor>;

  certificates(const Executor& exec, const model<Executor>& qp) : exec_{exec}, qp_{qp} {}

  /// Farkas: y'Ax is at most one number by the constraints, and above it by the bounds on x. Rows
  /// that conflict by a `negligible` amount, as rounded data often do, prove nothing.
  [[nodiscard]] bool proves_infeasible(vector multipliers, double negligible) const {
    vector_on<Executor> aty{exec_, qp_.n};
    return any_purified(multipliers, qp_.l, qp_.u, true, [&](vector y) {
      qp_.a_transposed.multiply(exec_, y, view(aty));
      const auto terms = qp_.a_transposed.terms(exec_, y);
      return (total(support{1}, y, y, view(qp_.l), view(qp_.u)) +
              total(support{-1}, view(aty), view(terms), view(qp_.xl), view(qp_.xu)))
          .holds(negligible * norm_inf(exec_, y));
    });
  }

  /// A direction along which the objective falls, and which nothing curves or blocks.
  [[nodiscard]] bool is_ray(vector direction) const {
    const auto stays_within = [&](const sized_matrix<Executor>& rows, vector ray, auto lower,
                                  auto upper) {
      vector_on<Executor> rates{exec_, rows.matrix.row_count()};
      rows.multiply(exec_, ray, view(rates));
      const auto terms = rows.terms(exec_, ray);
      return total(recession{}, view(rates), view(terms), lower, upper).failures == 0;
    };
    return any_purified(direction, qp_.xl, qp_.xu, false, [&](vector ray) {
      return total(slope{}, view(qp_.q), ray).holds() &&
             stays_within(qp_.a, ray, view(qp_.l), view(qp_.u)) &&
             stays_within(qp_.p, ray, 0.0, 0.0) && is_flat(ray);
    });
  }

 private:
  /// An ill-conditioned P, as in a polynomial fit, nearly cancels too. Only a curvature that the
  /// rounding of its entries explains is none.
  [[nodiscard]] bool is_flat(vector ray) const {
    vector_on<Executor> product{exec_, qp_.n};
    qp_.p.multiply(exec_, ray, view(product));
    const auto terms = qp_.p.terms(exec_, ray);
    return total(slope{}, view(product), ray).sum <=
           DBL_EPSILON * total(slope{}, view(terms), ray).terms;
  }

  /// A diverging vector is a certificate plus a small remainder, whose size is not known.
  template <class Test>
  bool any_purified(vector candidate, const vector_on<Executor>& lower,
                    const vector_on<Executor>& upper, bool wants_bound, Test test) const {
    const double largest = norm_inf(exec_, candidate);
    vector_on<Executor> pure{exec_, candidate.size()};
    for (const double share : {1e-3, 1e-6, 1e-9, 1e-12, 0.0}) {
      saddle::map(exec_, view(pure), purified{share * largest, wants_bound}, candidate, view(lower),
                  view(upper));
      if (test(view(pure))) {
        return true;
      }
    }
    return false;
  }

  template <class Part, class... Operands>
  certificate total(Part part, Operands... operands) const {
    return saddle::evaluate(
        exec_, saddle::reduction::map_reduce(certificate{}, part, merge{}, operands...));
  }

  Executor exec_;
  const model<Executor>& qp_;
};

}  // namespace qp
