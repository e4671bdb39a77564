#pragma once

// Newton steps through any form and any factorisation, with iterative refinement.

#include <memory>

#include <saddle/vector.hpp>

#include "../example_support.hpp"
#include "allowance.hpp"
#include "factorisation.hpp"
#include "model.hpp"
#include "newton_form.hpp"
#include "point.hpp"
#include "solve.hpp"

namespace qp {

template <saddle::executor Executor>
class step_solver {
 public:
  using space = saddle::space_of<Executor>;
  using vector = view_on<Executor>;

  step_solver(const Executor& exec, const model<Executor>& qp, const settings& how, timings& time)
      : exec_{exec}, qp_{qp}, time_{time}, factors_{make_factorisation<Executor>(how.factor)} {
    time_.planning +=
        example::milliseconds(exec, [&] { form_ = make_newton_form(exec, qp, how.form); });
    time_.analysis +=
        example::milliseconds(exec, [&] { factors_->analyse(exec, form_->matrix().pattern()); });
    reduced_ = {exec, form_->matrix().row_count()};
    residual_ = {exec, 3 * form_->layout().primal_count() + qp.m};
    trial_ = {exec, residual_.size()};
  }

  [[nodiscard]] const newton_form<Executor>& form() const { return *form_; }
  [[nodiscard]] factorisation<Executor>& factors() { return *factors_; }

  /// False if the matrix is singular. The problem is convex, so any other surprise in the inertia
  /// comes from rounding, and the residual of the step shows whether that matters.
  bool factor(const point<space>& at, double rho, double delta) {
    const size_type primals = at.w.size();
    time_.assembly += example::milliseconds(exec_, [&] {
      form_->refresh({.hessian = qp_.hessian.values(),
                      .jacobian = qp_.jacobian.values(),
                      .lower_gap = at.gap.subview(0, primals),
                      .upper_gap = at.gap.subview(primals, primals),
                      .lower_multiplier = at.z.subview(0, primals),
                      .upper_multiplier = at.z.subview(primals, primals)},
                     rho, delta);
    });
    kkt::inertia found{};
    time_.factorisation +=
        example::milliseconds(exec_, [&] { found = factors_->factor(exec_, form_->matrix()); });
    return found.zero == 0;
  }

  void solve(vector rhs, vector step) {
    time_.solves += example::milliseconds(exec_, [&] {
      form_->reduce(rhs, view(reduced_));
      factors_->solve(exec_, view(reduced_));
      form_->recover(rhs, view(reduced_), step);
    });
  }

  struct refined {
    step_error error;
    bool has_changed = false;
  };

  /// Refines on the full Newton system while the error is above its allowance, and halves.
  refined refine(const point<space>& at, vector rhs, vector step, const allowance& allowed) {
    refined best{measure(at, rhs, step)};
    for (int pass = 0; pass < 8 && allowed.share_of(best.error) > 1; ++pass) {
      solve(view(residual_), view(trial_));
      saddle::axpy(exec_, 1.0, step, view(trial_));
      const step_error next = measure(at, rhs, view(trial_));
      const double progress = allowed.share_of(next) / allowed.share_of(best.error);
      if (progress < 1) {
        saddle::copy(exec_, view(trial_), step);
        best = {next, true};
      }
      if (!(progress < 0.5)) {
        break;
      }
    }
    return best;
  }

 private:
  /// Leaves the residual in `residual_`.
  step_error measure(const point<space>& at, vector rhs, vector step) {
    form_->multiply(step, view(residual_));
    return gather(exec_, at.first_z(), measure_step<space>{at, rhs, step, view(residual_)});
  }

  Executor exec_;
  const model<Executor>& qp_;
  timings& time_;
  std::unique_ptr<factorisation<Executor>> factors_;
  std::unique_ptr<newton_form<Executor>> form_;
  vector_on<Executor> reduced_, residual_, trial_;
};

}  // namespace qp
