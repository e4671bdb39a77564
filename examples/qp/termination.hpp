#pragma once

// When to stop, and with what verdict.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>
#include <utility>

#include <saddle/vector.hpp>

#include "allowance.hpp"
#include "certificates.hpp"
#include "iterate.hpp"
#include "optimality.hpp"
#include "point.hpp"
#include "solve.hpp"

namespace qp {

/// Follows a residual or the gap from one iterate to the next.
class progress {
 public:
  void record(double value) {
    stalls_ = !(value < milestone_ / 2);
    milestone_ = stalls_ ? milestone_ : value;
    previous_ = std::exchange(last_, value);
  }

  /// Whether the last value was no real gain on the best one.
  [[nodiscard]] bool stalls() const { return stalls_; }

  /// A residual that a step leaves as it is, above rounding, may be one that nothing can remove.
  [[nodiscard]] bool is_stuck(double size_of_unknowns) const {
    return std::abs(last_ - previous_) < last_ / 20 && last_ > 4 * DBL_EPSILON * size_of_unknowns;
  }

 private:
  bool stalls_ = false;
  double milestone_ = HUGE_VAL;
  double previous_ = HUGE_VAL;
  double last_ = HUGE_VAL;
};

/// Follows one run. It aims at a hundredth of the tolerance, and settles for the tolerance itself
/// once the error stops halving.
template <saddle::executor Executor>
class termination {
 public:
  /// Keeps the best iterate within the tolerance in `found`.
  termination(const Executor& exec, const model<Executor>& qp, const settings& how, int patience,
              result& found)
      : exec_{exec},
        qp_{qp},
        how_{how},
        patience_{patience},
        found_{found},
        aim_{how.tolerance / 100},
        least_unit_{primal_unit_of(exec, qp)},
        gentlest_slope_{std::min(least_cost_of(exec, qp) / 100, aim_ / 1000)} {}

  [[nodiscard]] double relative_gap(const measures& now) const {
    return now.duality_gap() / objective_size(now);
  }

  /// A step must cut each residual tenfold, unless that is far ahead of the complementarity.
  [[nodiscard]] allowance allowed(const measures& now) const {
    const double size = objective_size(now);
    const double level = std::clamp(now.complementarity / size, aim_ * strictness_, 1e-2) / 100;
    const double dual_level = std::clamp(gentlest_slope_, level / 100, level);
    return {.primal = std::max(now.primal.largest / 10, level * primal_unit(now)),
            .dual = std::max(now.dual.largest / 10, dual_level),
            .worth = std::max(now.duality_gap(), aim_ * size / 10) / 10};
  }

  /// `step` is the last one that was taken.
  std::optional<verdict> judge(const iterate<Executor>& current, const measures& now,
                               view_on<Executor> step) {
    if (!std::isfinite(relative_gap(now) + now.objective / qp_.c)) {
      return give_up("the iterates overflowed");
    }
    primal_.record(now.primal.largest);
    dual_.record(now.dual.largest);
    gap_.record(now.duality_gap());
    idle_ = primal_.stalls() && dual_.stalls() && gap_.stalls() ? idle_ + 1 : 0;
    ++iterations_;
    ++best_.age;
    if (meets_aim(current, now)) {
      return verdict{status::optimal};
    }
    // The gap counts each residual times its unknowns. If those have since grown a hundredfold and
    // the gap with them, the best iterate's gap was an underestimate, so it is dropped.
    if (relative_gap(now) > 100 * how_.tolerance && size_of(now) > 100 * best_.size) {
      best_ = {};
    }

    const bool is_last = idle_ >= patience_ || iterations_ > iteration_limit ||
                         (has_optimum() && best_.age > extra_iterations);
    if (auto end = find_certificate(current.at(), now, step, is_last)) {
      return end;
    }
    if (how_.is_out_of_time()) {
      return give_up("the time limit was reached");
    }
    return is_last ? std::optional{give_up("the iterates stopped improving")} : std::nullopt;
  }

  /// An earlier iterate may have been good enough.
  [[nodiscard]] verdict give_up(const char* reason) const {
    return has_optimum() ? verdict{status::optimal} : verdict{status::failed, reason};
  }

 private:
  static constexpr int iteration_limit = 300;
  /// How long it tries to improve on an iterate that is already within the tolerance.
  static constexpr int extra_iterations = 6;

  struct best_iterate {
    double error = HUGE_VAL;
    double size = HUGE_VAL;
    int age = 0;  ///< since the error last halved
  };

  [[nodiscard]] bool has_optimum() const { return best_.error <= how_.tolerance; }

  static double size_of(const measures& now) { return (1 + now.largest_w) * (1 + now.largest_y); }

  /// Bounds that are all tiny may be rounding noise in place of zeros, if w is not tiny too.
  [[nodiscard]] double primal_unit(const measures& now) const {
    return std::clamp(now.largest_w, least_unit_, 1.0);
  }

  /// A constant that cancels the rest makes the gap's test stricter, and no constant loosens it.
  [[nodiscard]] double objective_size(const measures& now) const {
    const double own = std::abs(now.objective);
    return std::max(std::clamp(std::abs(now.objective + qp_.constant), 1e-6 * own, own),
                    std::min(qp_.c, primal_unit(now)));
  }

  /// Weighs the evidence, which costs as much as the residuals, only when the gap gives hope.
  bool meets_aim(const iterate<Executor>& current, const measures& now) {
    const double gap = relative_gap(now);
    if (gap > (has_optimum() || gap_.stalls() ? how_.tolerance : 10 * aim_)) {
      return false;
    }
    const auto [residual, without_terms] =
        relative_error_of(exec_, qp_, current.at(), primal_unit(now));
    const bool is_stuck = primal_.is_stuck(now.largest_w) || dual_.is_stuck(now.largest_y);
    if (is_stuck || residual > std::max(aim_, gap)) {
      strictness_ = std::max(strictness_ / 10, 1e-6);
    }
    const double error = saddle::combine::max{}(gap, residual);
    if (error <= how_.tolerance && error < best_.error) {
      best_ = {error, size_of(now), error < best_.error / 2 ? 0 : best_.age};
      found_.optimum = current.unscaled(now.objective);
      found_.is_doubtful = without_terms > how_.tolerance;
    }
    return error <= aim_ && ((!is_stuck && is_settled(now)) || ++lingered_ > extra_iterations);
  }

  /// A gentle slope could pass for a dual residual, and hide a ray. And a sum of squares often
  /// comes without its constant, which would cancel the leading digits of a large objective.
  [[nodiscard]] bool is_settled(const measures& now) const {
    return now.dual.largest <= std::max(gentlest_slope_, 1e-14 * now.largest_y) &&
           (!qp_.is_quadratic() ||
            now.duality_gap() <= aim_ * std::max(1e-3 * objective_size(now), 10 * qp_.c));
  }

  /// Where a residual stalls, the opposite unknowns diverge along the certificate. It is sought
  /// once for each tenfold growth.
  std::optional<verdict> find_certificate(const point<saddle::space_of<Executor>>& at,
                                          const measures& now, view_on<Executor> step,
                                          bool is_last) {
    const auto is_due = [&](const progress& residual, double size, double& tested) {
      const bool has_grown = residual.stalls() && size > 10 * tested;
      tested = has_grown ? size : tested;
      return has_grown || is_last;
    };
    const certificates tests{exec_, qp_};
    const double negligible = negligible_share * how_.tolerance * primal_unit(now);
    if (is_due(primal_, now.largest_y, tested_y_) &&
        (tests.proves_infeasible(step.subview(at.first_y(), qp_.m), negligible) ||
         tests.proves_infeasible(at.y, negligible))) {
      return verdict{status::infeasible, reason_for_infeasible};
    }
    if (is_due(dual_, now.largest_w, tested_w_) &&
        (tests.is_ray(step.subview(0, qp_.n)) || tests.is_ray(at.x()))) {
      return verdict{status::unbounded, reason_for_unbounded};
    }
    return std::nullopt;
  }

  Executor exec_;
  const model<Executor>& qp_;
  const settings& how_;
  int patience_;
  result& found_;
  double aim_;
  double least_unit_;
  /// A ray with this slope would still be found. It may be one cost, or a difference of costs.
  double gentlest_slope_;

  progress primal_, dual_, gap_;
  best_iterate best_;
  /// Falls while the residuals are small as a whole, but not each beside its own data.
  double strictness_ = 1;
  double tested_y_ = 0;
  double tested_w_ = 0;
  int iterations_ = 0;
  int idle_ = 0;
  int lingered_ = 0;
};

}  // namespace qp
