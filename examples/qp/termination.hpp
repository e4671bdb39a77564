#pragma once

// When to stop, and what the iterates prove.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <optional>
#include <sstream>
#include <string>

#include "point.hpp"
#include "problem.hpp"
#include "solve.hpp"

namespace qp {

/// Follows one run, and prints its log.
class termination {
 public:
  /// `curvature` is the largest entry of the scaled P.
  termination(double objective_scale, double curvature, int first_iteration)
      : c_{objective_scale},
        curvature_{curvature},
        first_{first_iteration},
        iteration_{first_iteration - 1} {
    std::printf(
        "iter            objective    primal      dual       gap    step     rho   delta\n");
  }

  std::optional<verdict> judge(const measures& now, const measures& step, double length, double rho,
                               double delta) {
    ++iteration_;
    // Large vectors loosen the tests only as much as their rounding calls for.
    const double primal =
        larger(now.primal_residual / (1 + 1e-3 * now.primal_size), now.gap_residual);
    const double dual = now.dual_residual / (1 + 1e-3 * now.dual_size);
    const double gap = (now.complementarity + std::abs(now.primal_cost) + std::abs(now.dual_cost)) /
                       std::max(c_, std::abs(now.objective));
    const double error = larger(larger(primal, dual), gap);
    std::printf("%4d %20.12e %9.2e %9.2e %9.2e %7.4f %7.0e %7.0e\n", iteration_, now.objective / c_,
                primal, dual, gap, length, rho, delta);

    if (least_error_ <= acceptable && primal <= tolerance && undercuts_best(now)) {
      least_error_ = milestone_ = HUGE_VAL;
    }
    if (error < milestone_ / 2) {
      milestone_ = error;
      last_progress_ = iteration_;
    }
    if (error < least_error_) {
      least_error_ = error;
      best_objective_ = now.objective / c_;
    }
    if (!std::isfinite(error)) {
      return give_up("the iterates overflowed");
    }
    // One huge variable makes any residual relatively small, so a proof outranks a small error.
    const bool violated =
        now.primal_residual > acceptable || (primal > tolerance && least_error_ > acceptable);
    if (violated && -now.support > 1e6 * now.force + 1e-9 * now.support_size) {
      return ending(status::infeasible,
                    "the multipliers prove that no point meets the constraints");
    }
    if (least_error_ <= acceptable) {
      const bool done =
          error <= tolerance || iteration_ - last_progress_ >= (least_error_ <= 1e-8 ? 3 : 15);
      return done ? std::optional{optimal()} : std::nullopt;
    }
    if (now.dual_cost > now.descent / 2 && now.descent > 1e3 * std::max(1.0, now.resistance) &&
        step.descent > 1e9 * step.resistance) {
      return ending(status::unbounded, "the objective falls without limit along a feasible ray");
    }
    if (iteration_ - last_progress_ >= 60 || iteration_ - first_ >= iteration_limit) {
      return give_up("the iterates stopped improving");
    }
    return std::nullopt;
  }

  /// An earlier iterate may have been good enough.
  [[nodiscard]] verdict give_up(const char* reason) const {
    return least_error_ <= acceptable ? optimal() : ending(status::failed, reason);
  }

 private:
  /// The method aims at `tolerance`, and settles for `acceptable` once the error stops halving.
  /// It waits longer for that when it is further off.
  static constexpr double tolerance = 1e-11;
  static constexpr double acceptable = 1e-6;
  static constexpr int iteration_limit = 300;

  /// A gentle slope passes for a small dual residual, until an iterate has gone far down it.
  [[nodiscard]] bool undercuts_best(const measures& now) const {
    const double rounding = 1e-14 * now.primal_size * (1 + curvature_ * now.primal_size);
    const double at_most = (now.objective + std::abs(now.primal_cost) + rounding) / c_;
    return best_objective_ - at_most > 10 * acceptable * std::max(1.0, std::abs(best_objective_));
  }

  [[nodiscard]] verdict optimal() const { return ending(status::optimal, ""); }

  [[nodiscard]] verdict ending(status outcome, const char* reason) const {
    return {outcome, reason, std::max(iteration_, first_), best_objective_};
  }

  double c_;
  double curvature_;
  int first_;
  int iteration_;
  int last_progress_ = 0;
  double milestone_ = HUGE_VAL;
  double least_error_ = HUGE_VAL;
  double best_objective_ = 0;
};

/// Describes the first pair of bounds that no number lies within.
inline std::optional<std::string> find_crossed_bounds(const problem& qp) {
  for (size_type k = 0; k < qp.variables() + qp.constraints(); ++k) {
    const bool is_variable = k < qp.variables();
    const size_type place = is_variable ? k : k - qp.variables();
    const double lower = (is_variable ? qp.xl : qp.l)[place];
    const double upper = (is_variable ? qp.xu : qp.u)[place];
    if (lower > upper || (lower == upper && std::isinf(lower))) {
      std::ostringstream text;
      text << "no number lies within the bounds of " << (is_variable ? "variable " : "constraint ")
           << place + 1 << ", which are " << lower << " and " << upper;
      return text.str();
    }
  }
  return std::nullopt;
}

}  // namespace qp
