#pragma once

// An infeasible primal-dual interior-point method, with Mehrotra's predictor and corrector.

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <saddle/kkt.hpp>
#include <saddle/vector.hpp>

#include "factorisation.hpp"
#include "model.hpp"
#include "point.hpp"
#include "solve.hpp"
#include "step_solver.hpp"
#include "termination.hpp"

namespace qp {

struct tactics {
  double multiplier;  ///< how far the first multipliers exceed their estimate
  double least_shift;
};

/// An ill-conditioned problem needs large multipliers and hardly any shift. With those, rounding
/// can swamp one whose feasible set has no interior, as its multipliers are unbounded.
inline constexpr tactics bold{1e4, 1e-20};
inline constexpr tactics cautious{10, 1e-13};

/// A proximal term about the current iterate. It shifts the matrix and not the right-hand side, so
/// it changes the path but not the solution.
class proximal_shift {
 public:
  explicit proximal_shift(double least) : least_{least} {}

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] bool is_large() const { return value_ > 1e-4; }

  /// A full step leaves a residual of the shift times the step. This is its share of the last one.
  [[nodiscard]] double harm() const { return value_ * reach_; }

  /// After a bad factorisation. False once it is too large to be of use.
  bool raise() {
    value_ *= 10;
    floor_ = value_;
    return value_ <= 1;
  }

  /// After a step. A value that failed is approached again only slowly. Rounding leaves a
  /// residual in proportion to `size`, which a smaller shift would only magnify.
  void adapt(double step, double residual, double size) {
    floor_ = std::max(floor_ / 3, least_);
    reach_ = step / std::max(residual, 1e-13 + 1e-14 * size);
    if (harm() > 0.3) {
      value_ = std::max(value_ / 100, floor_);
    }
  }

 private:
  double least_;
  double value_ = 1e-9;
  double floor_ = 0;
  double reach_ = 1;
};

template <saddle::executor Executor>
class interior_point {
 public:
  interior_point(const Executor& exec, const model<Executor>& qp, step_solver<Executor>& newton,
                 tactics how)
      : exec_{exec},
        how_{how},
        qp_{qp},
        newton_{newton},
        primals_{newton.layout().primal_count()},
        size_{newton.vector_size()},
        iterate_{zeros(exec, size_ + 2 * primals_)},
        step_{zeros(exec, iterate_.size())},
        rhs_{zeros(exec, size_)},
        aim_{zeros(exec, 2 * primals_)},
        products_{zeros(exec, 2 * qp.n + qp.m)},
        at_{point_of(view(iterate_))},
        d_{point_of(view(step_))},
        rho_{how.least_shift},
        delta_{how.least_shift} {}

  /// Counts its iterations on from `first`.
  verdict run(int first) {
    termination tests{qp_.c, norm_inf(exec_, qp_.p.values()), first};
    if (!start()) {
      return tests.give_up("the first Newton system could not be solved");
    }
    for (double length = 0;;) {
      const measures ray = measure(d_);
      const measures now = measure(at_);
      if (const auto end = tests.judge(now, ray, length, rho_.value(), delta_.value())) {
        return *end;
      }
      if (!factor() || !find_step(now)) {
        return tests.give_up("no shift gave a usable factorisation");
      }
      length = step_length(0.995);
      saddle::axpy(exec_, length, view(step_), view(iterate_));
      rho_.adapt(norm_inf(exec_, d_.w), now.dual_residual, now.dual_size);
      delta_.adapt(norm_inf(exec_, d_.y), now.primal_residual, now.primal_size);
    }
  }

 private:
  using space = saddle::space_of<Executor>;
  using vector = view_on<Executor>;

  /// An iterate or a step is a Newton vector (w, y, z), and then the gaps.
  point<space> point_of(vector whole) {
    const auto& layout = newton_.layout();
    const vector products = view(products_);
    return {.q = view(qp_.q),
            .targets = view(qp_.l),
            .lower = layout.lower(),
            .upper = layout.upper(),
            .has_lower = layout.has_lower(),
            .has_upper = layout.has_upper(),
            .is_fixed = layout.is_fixed(),
            .slack_rows = layout.slack_rows(),
            .row_places = layout.row_places(),
            .w = whole.subview(0, primals_),
            .y = whole.subview(primals_, qp_.m),
            .z = whole.subview(primals_ + qp_.m, 2 * primals_),
            .gap = whole.subview(size_, 2 * primals_),
            .px = products.subview(0, qp_.n),
            .ax = products.subview(qp_.n, qp_.m),
            .aty = products.subview(qp_.n + qp_.m, qp_.n)};
  }

  /// Leaves the products with `at` in `products_`.
  measures measure(const point<space>& at) {
    const vector x = at.w.subview(0, qp_.n);
    saddle::spmv(exec_, 1.0, view(qp_.p), x, 0.0, at.px);
    saddle::spmv(exec_, 1.0, view(qp_.a), x, 0.0, at.ax);
    saddle::spmv(exec_, 1.0, view(qp_.a_transposed), at.y, 0.0, at.aty);
    return saddle::reduce(exec_, size_, measures{}, by_part<measure_rule<space>>{{at}},
                          merge_measures{});
  }

  /// Raises the shifts until the matrix can be factored. `extra` is added to the primal one.
  bool factor(double extra = 0) {
    newton_.refresh({.hessian = qp_.hessian.values(),
                     .jacobian = qp_.jacobian.values(),
                     .lower_gap = at_.gap.subview(0, primals_),
                     .upper_gap = at_.gap.subview(primals_, primals_),
                     .lower_multiplier = at_.z.subview(0, primals_),
                     .upper_multiplier = at_.z.subview(primals_, primals_)},
                    extra + rho_.value(), delta_.value());
    return newton_.factor() || factor_again(extra);
  }

  /// Either may be at fault, so it tries the one that slows the method less.
  bool raise_a_shift() {
    const bool primal = delta_.is_large() || (!rho_.is_large() && rho_.harm() < delta_.harm());
    return (primal ? rho_ : delta_).raise();
  }

  bool factor_again(double extra = 0) {
    while (raise_a_shift()) {
      newton_.regularize(extra + rho_.value(), delta_.value());
      if (newton_.factor()) {
        return true;
      }
    }
    return false;
  }

  void write_rhs() {
    saddle::for_each(exec_, size_, by_part<rhs_rule<space>>{{at_, view(aim_), view(rhs_)}});
  }

  /// The Newton step towards `aim_`. Returns its relative residual.
  double solve_for_aim() {
    write_rhs();
    const double error = newton_.solve(view(rhs_), view(step_).subview(0, size_));
    saddle::for_each(exec_, 2 * primals_, gap_step<space>{at_, d_.w, d_.gap});
    return error;
  }

  /// The multipliers and the gaps lie side by side, and all must stay positive.
  double step_length(double fraction) {
    const auto positive = [&](vector whole) {
      return whole.subview(size_ - 2 * primals_, 4 * primals_);
    };
    return saddle::evaluate(exec_, saddle::reduction::step_length(positive(view(iterate_)),
                                                                  positive(view(step_)), fraction));
  }

  /// Mehrotra's start: w is the least-squares solution of the constraints, y is that of
  /// stationarity, and the gaps and multipliers are then made positive and centred.
  bool start() {
    saddle::clamp(exec_, at_.lower, at_.upper, at_.w);
    saddle::fill(exec_, 1.0, at_.gap);
    // Multipliers this small leave the bounds out of the system.
    saddle::for_each(exec_, 2 * primals_, open_gap<space>{at_, 1, 1e-20});
    if (!factor(1)) {
      return false;
    }
    const auto solve_without = [&](size_type first, size_type count) {
      measure(at_);
      write_rhs();
      saddle::fill(exec_, 0.0, view(rhs_).subview(first, count));
      newton_.solve(view(rhs_), view(step_).subview(0, size_));
    };
    solve_without(0, primals_);
    saddle::axpy(exec_, 1.0, d_.w, at_.w);
    solve_without(primals_, qp_.m);
    saddle::copy(exec_, d_.y, at_.y);

    const measures now = measure(at_);
    const double outside =
        saddle::reduce(exec_, 2 * primals_, 0.0, violation<space>{at_}, saddle::combine::max{});
    const double margin = std::max(1.0, 1.5 * outside);
    const double multiplier = how_.multiplier * std::max(1.0, now.dual_residual);
    saddle::for_each(exec_, 2 * primals_, open_gap<space>{at_, margin, margin * multiplier});
    return true;
  }

  /// The predictor aims at zero, and shows how far the corrector can aim.
  bool find_step(const measures& now) {
    saddle::fill(exec_, 0.0, view(aim_));
    while (!(solve_for_aim() <= 1e-3)) {
      if (!factor_again()) {
        return false;
      }
    }
    if (now.complementarity == 0) {
      return true;
    }

    const double predicted = step_length(1);
    const double left = saddle::evaluate(
        exec_, saddle::reduction::map_reduce(0.0, product_after{}, saddle::combine::sum{}, at_.gap,
                                             d_.gap, at_.z, d_.z, predicted));
    const double sigma = std::clamp(std::pow(left / now.complementarity, 3), 1e-6, 1.0);
    const double centre = sigma * now.complementarity / now.bounds;
    // The second-order term misleads when little of the predictor can be taken.
    const double weight = predicted < 0.1 ? predicted : 1;
    saddle::map(exec_, view(aim_), corrected_aim{}, centre, weight, d_.gap, d_.z);
    solve_for_aim();
    return true;
  }

  Executor exec_;
  tactics how_;
  const model<Executor>& qp_;
  step_solver<Executor>& newton_;
  size_type primals_;
  size_type size_;  // of a Newton vector
  vector_on<Executor> iterate_, step_, rhs_, aim_, products_;
  point<space> at_;  // the iterate
  point<space> d_;   // the step
  proximal_shift rho_, delta_;
};

template <saddle::executor Executor>
result solve(const Executor& exec, const problem& given, const settings& how) {
  const auto factors = make_factorisation<Executor>(how.factor);
  result found;
  if (!is_convex(exec, given, *factors)) {
    return {.end = {status::nonconvex, "P is not positive semidefinite"}};
  }
  if (const auto crossed = find_crossed_bounds(given)) {
    return {.end = {status::infeasible, *crossed}};
  }
  model qp{exec, given};
  step_solver newton{exec, qp, how.form, *factors, found.time};
  found.end = interior_point{exec, qp, newton, bold}.run(0);
  if (found.end.outcome == status::failed) {
    std::printf("Starting again, with smaller multipliers and larger shifts.\n");
    found.end = interior_point{exec, qp, newton, cautious}.run(found.end.iterations);
  }

  // A ray proves nothing without a feasible point, and an objective can hide that there is none.
  if (found.end.outcome == status::unbounded || found.end.outcome == status::failed) {
    std::printf("Looking for a feasible point, with no objective.\n");
    qp.drop_objective(exec);
    const verdict search = interior_point{exec, qp, newton, cautious}.run(found.end.iterations);
    if (search.outcome == status::infeasible) {
      found.end = search;
    } else if (search.outcome != status::optimal && found.end.outcome == status::unbounded) {
      found.end = {status::failed, "the problem is infeasible or unbounded"};
    }
    found.end.iterations = search.iterations;
  }
  return found;
}

}  // namespace qp
