#pragma once

// An infeasible primal-dual interior-point method, with Mehrotra's predictor and corrector and
// Gondzio's further correctors.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include <saddle/vector.hpp>

#include "direction.hpp"
#include "iterate.hpp"
#include "model.hpp"
#include "point.hpp"
#include "shifts.hpp"
#include "solve.hpp"
#include "start.hpp"
#include "step_solver.hpp"
#include "tactics.hpp"
#include "termination.hpp"

namespace qp {

template <saddle::executor Executor>
class interior_point {
 public:
  /// Counts its iterations in `found`, and leaves an optimum there.
  interior_point(const Executor& exec, const model<Executor>& qp, step_solver<Executor>& newton,
                 const settings& how, tactics style, result& found)
      : exec_{exec},
        qp_{qp},
        newton_{newton},
        style_{style},
        found_{found},
        tests_{exec, qp, how, style.patience, found},
        current_{exec, qp, newton.form()},
        at_{current_.at()},
        bound_count_{gather(exec, at_.w.size(), relax_bounds<space>{at_})},
        best_{zeros(exec, at_.newton_size()), zeros(exec, at_.newton_size())},
        trial_{zeros(exec, at_.newton_size()), zeros(exec, at_.newton_size())} {}

  verdict run() {
    while (!find_start(exec_, newton_, current_, view(best_.rhs), view(best_.step),
                       style_.start_scale)) {
      if (!start_pivoting()) {
        return tests_.give_up("the first Newton system could not be solved");
      }
    }
    std::printf("iter            objective   primal     dual      gap       steps   rho delta\n");
    for (step_lengths by;; ++found_.iterations) {
      const measures now = current_.measure(view(best_.rhs));
      std::printf("%4d %20.12e %8.1e %8.1e %8.1e %5.3f %5.3f %5.0e %5.0e\n", found_.iterations,
                  (now.objective + qp_.constant) / qp_.c, now.primal.largest, now.dual.largest,
                  tests_.relative_gap(now), by.primal, by.dual, shifts_.rho.value(),
                  shifts_.delta.value());
      if (const auto end = tests_.judge(current_, now, view(best_.step))) {
        return *end;
      }
      note_harm_of_unequal_steps(now);
      while (!find_accurate_step(now)) {
        if (!stabilise()) {
          return tests_.give_up("no shift gave a usable factorisation");
        }
      }
      by = lengths_to_take(now);
      saddle::for_each(exec_, at_.w.size(), take_step<space>{along(best_), by});
      saddle::axpy(exec_, by.dual, view(best_.step).subview(at_.first_y(), qp_.m), at_.y);
    }
  }

 private:
  using space = saddle::space_of<Executor>;

  struct candidate {
    vector_on<Executor> rhs, step;
    reach limits{};
  };

  [[nodiscard]] direction<space> along(const candidate& which) const {
    return {at_, view(which.step)};
  }

  void find_limits(candidate& which) {
    which.limits = gather(exec_, at_.w.size(), find_reach<space>{along(which)});
  }

  void solve(candidate& which) {
    newton_.solve(view(which.rhs), view(which.step));
    find_limits(which);
  }

  /// Only the last of an iteration's solves is checked, as the others merely guide it.
  bool find_accurate_step(const measures& now) {
    if (!newton_.factor(at_, shifts_.rho.value(), shifts_.delta.value())) {
      return false;
    }
    find_step(now);
    const allowance allowed = tests_.allowed(now);
    const auto [error, has_changed] =
        newton_.refine(at_, view(best_.rhs), view(best_.step), allowed);
    if (!allowed.can_bear(error, now)) {
      return false;
    }
    if (has_changed) {
      find_limits(best_);
    }
    shifts_.rho.adapt(allowed.share_of_dual(error.dw));
    shifts_.delta.adapt(allowed.share_of_primal(error.dy));
    return true;
  }

  /// They are given up once they have made the dual residual grow while it was most of the gap.
  void note_harm_of_unequal_steps(const measures& now) {
    const bool has_grown = now.dual.largest > std::exchange(last_dual_residual_, now.dual.largest);
    style_.equal_steps |= has_grown && std::abs(now.dual.worth) > 0.8 * now.duality_gap();
  }

  /// After a bad factorisation. A larger shift is free until it slows the method; pivoting is not.
  bool stabilise() {
    proximal_shift& shift = shifts_.next_to_raise();
    if (shift.is_harmful() && ++harmful_raises_ > style_.harmful_raises && start_pivoting()) {
      return true;
    }
    return shift.raise() || start_pivoting();
  }

  bool start_pivoting() {
    const bool has_started = newton_.factors().start_pivoting();
    if (has_started) {
      std::printf("Pivoting from here on.\n");
    }
    return has_started;
  }

  /// The predictor aims at zero, and shows how far the corrector can aim.
  void find_step(const measures& now) {
    saddle::for_each(exec_, at_.w.size(), aim_at_zero<space>{at_, view(best_.rhs)});
    solve(best_);
    if (bound_count_ == 0) {
      return;
    }
    const step_lengths predicted = lengths(best_, 1);
    const double left = 1 + best_.limits.change_in_complementarity(predicted) / now.complementarity;
    const double sigma = std::clamp(left * left * left, 1e-6, 1.0);
    const double centre = sigma * now.complementarity / bound_count_;
    // The second-order term misleads when little of the predictor can be taken.
    const double weight =
        predicted.shorter() < 0.1 ? std::sqrt(predicted.primal * predicted.dual) : 1;
    saddle::for_each(exec_, at_.w.size(),
                     correct_for_curvature<space>{along(best_), centre, weight, view(best_.rhs)});
    solve(best_);

    // More solves pay only if a factorisation costs many of them.
    double correctors = std::min(std::log2(1 + newton_.factors().cost_in_solves() / 10), 5.0);
    while (correctors >= 1 && improve_centrality(centre)) {
      --correctors;
    }
  }

  /// True if another corrector is worth trying.
  bool improve_centrality(double centre) {
    const step_lengths before = lengths(best_, 1);
    if (before.shorter() > 0.7) {
      return false;
    }
    const step_lengths longer{std::min(1.5 * before.primal + 0.2, 1.0),
                              std::min(1.5 * before.dual + 0.2, 1.0)};
    saddle::copy(exec_, view(best_.rhs), view(trial_.rhs));
    saddle::for_each(exec_, at_.w.size(),
                     correct_for_centrality<space>{along(best_), longer, centre, view(trial_.rhs)});
    solve(trial_);
    const step_lengths after = lengths(trial_, 1);
    const double gain = after.primal * after.dual / (before.primal * before.dual);
    if (gain > 1) {
      std::swap(best_, trial_);
    }
    return gain > 1.1;
  }

  [[nodiscard]] step_lengths lengths(const candidate& which, double fraction) const {
    const step_lengths by = which.limits.lengths(fraction);
    return style_.equal_steps && qp_.is_quadratic() ? step_lengths{by.shorter(), by.shorter()} : by;
  }

  /// Long steps near a solution may go closer to the bounds, for faster convergence.
  [[nodiscard]] step_lengths lengths_to_take(const measures& now) const {
    const double doubt = std::max(tests_.relative_gap(now), 1 - lengths(best_, 1).shorter());
    return lengths(best_, 1 - std::clamp(doubt / 10, 1e-6, 3e-3));
  }

  Executor exec_;
  const model<Executor>& qp_;
  step_solver<Executor>& newton_;
  tactics style_;
  result& found_;
  termination<Executor> tests_;
  iterate<Executor> current_;
  const point<space>& at_;
  double bound_count_;
  candidate best_, trial_;
  proximal_shifts shifts_;
  int harmful_raises_ = 0;
  double last_dual_residual_ = HUGE_VAL;
};

}  // namespace qp
