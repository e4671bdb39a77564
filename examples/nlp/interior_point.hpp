#pragma once

// A primal-dual interior-point method for nonconvex problems. It follows Wächter and Biegler
// (2006), but has no second-order correction and no restoration phase.

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <saddle/kkt/newton_system.hpp>
#include <saddle/sparse/vector_assembly_plan.hpp>
#include <saddle/vector.hpp>

#include "filter.hpp"
#include "formulas.hpp"
#include "newton_step.hpp"
#include "problem.hpp"

namespace nlp {

/// An iterate, and the step that led to it.
struct progress {
  int iteration = 0;
  double objective = 0;
  double error = 0;  ///< in the conditions for an optimum
  double mu = 0.1;   ///< the barrier's weight
  double shift = 0;
  double length = 0;
};

struct settings {
  double tolerance = 1e-8;
  int most_iterations = 500;
  /// If positive, every so many factorisations search for new pivots, whether or not they must.
  int replan_period = 0;
  std::function<void(const progress&)> observe = [](const progress&) {};
};

struct result {
  bool optimal;
  progress last;
  step_counts counts;
  /// x, then the multipliers of the constraints, of the lower bounds and of the upper ones.
  std::vector<double> iterate;
};

template <saddle::executor Executor>
class interior_point {
 public:
  /// Everything that sorts or orders happens here.
  interior_point(const Executor& exec, problem<Executor>& given, settings how = {})
      : exec_{exec},
        problem_{given},
        how_{std::move(how)},
        n_{given.shape().variables()},
        m_{given.shape().constraints},
        jacobian_rows_{saddle::to_buffer(exec, given.shape().jacobian.rows)},
        jacobian_columns_{saddle::to_buffer(exec, given.shape().jacobian.columns)} {}

  interior_point(const interior_point&) = delete;  // its members point to each other

  result run() {
    start();
    filter seen{values_.violation};
    for (;; ++now_.iteration) {
      const errors found = measure();
      now_.objective = values_.objective;
      now_.error = found.at(0);
      how_.observe(now_);
      if (now_.error <= how_.tolerance || now_.iteration == how_.most_iterations) {
        break;
      }
      while (found.at(now_.mu) <= 10 * now_.mu && now_.mu > how_.tolerance / 11) {
        now_.mu = std::max(how_.tolerance / 11, std::min(now_.mu / 5, std::pow(now_.mu, 1.5)));
        seen.clear();
      }
      if (!advance(seen)) {
        break;
      }
    }
    return {now_.error <= how_.tolerance, now_, newton_.counts(), saddle::to_host(exec_, iterate_)};
  }

 private:
  using space = saddle::space_of<Executor>;
  using system_type = typename newton_step<Executor>::system_type;
  using vector = vector_on<Executor>;

  struct point_values {
    double objective;
    double violation;
    double logarithms;  ///< of the gaps, summed

    [[nodiscard]] merit at(double mu) const { return {violation, objective - mu * logarithms}; }
  };

  /// One side's bounds, so that a formula is written once for both.
  struct side {
    double sign;  ///< of a gap's change as x grows
    input_on<Executor> bound;
    saddle::array_view<const bool, space> present;
    output_on<Executor> gap, z, dz, rhs;
  };

  system_type plan_system() const {
    const outline& shape = problem_.shape();
    const auto rows = saddle::to_buffer(exec_, shape.hessian.rows);
    const auto columns = saddle::to_buffer(exec_, shape.hessian.columns);
    const auto lower = saddle::to_buffer(exec_, shape.lower);
    const auto upper = saddle::to_buffer(exec_, shape.upper);
    const vector targets = zeros(m_);
    return {exec_, kkt::form::augmented{},
            kkt::model_pattern{
                saddle::coo_pattern{n_, n_, view(rows), view(columns)},
                saddle::coo_pattern{m_, n_, view(jacobian_rows_), view(jacobian_columns_)}},
            kkt::bounds{view(lower), view(upper), view(targets), view(targets)},
            kkt::options{.omit_multiply = true}};
  }

  [[nodiscard]] vector zeros(size_type size) const {
    vector made{exec_, size};
    saddle::fill(exec_, 0.0, view(made));
    return made;
  }

  void start() {
    saddle::copy(exec_, view(problem_.shape().start), at_.primal);
    saddle::project_into_bounds(exec_, lower_.bound, upper_.bound, at_.primal);
    for (const side& bounds : {lower_, upper_}) {
      saddle::fill(exec_, 1.0, bounds.z, saddle::where(bounds.present));
    }
    values_ = evaluate(at_.primal);
  }

  /// Leaves the gaps and the constraints at `x`.
  point_values evaluate(input_on<Executor> x) {
    point_values found{problem_.evaluate(exec_, x, view(constraints_)), 0, 0};
    found.violation = saddle::evaluate(exec_, reduction::norm1(view(constraints_)));
    for (const side& bounds : {lower_, upper_}) {
      saddle::map(exec_, bounds.gap, gap_to_bound{bounds.sign}, x, bounds.bound);
      found.logarithms +=
          saddle::evaluate(exec_, reduction::log_barrier(bounds.gap).where(bounds.present));
    }
    return found;
  }

  /// Leaves the first derivatives, and the parts of the right-hand side that do not depend on mu.
  errors measure() {
    problem_.differentiate(exec_, at_.primal, view(gradient_), view(jacobian_));
    saddle::for_each(
        exec_, terms_.size(),
        weigh_triplet{jacobian_rows_.data(), jacobian_.data(), at_.dual.data(), terms_.data()});
    column_sums_.refresh(exec_, view(terms_), rhs_.primal);
    saddle::map(exec_, rhs_.primal, dual_residual{}, view(gradient_), rhs_.primal, lower_.z,
                upper_.z, system_.layout().is_fixed());
    saddle::axpby(exec_, -1.0, view(constraints_), 0.0, rhs_.dual);
    errors found{.primal = saddle::norm_inf(exec_, rhs_.dual),
                 .dual = saddle::norm_inf(exec_, rhs_.primal),
                 .constraints = {saddle::evaluate(exec_, reduction::norm1(at_.dual)), m_}};
    for (const side& bounds : {lower_, upper_}) {
      found.products = merge_products{}(
          found.products,
          saddle::reduce(exec_, n_, product_range{},
                         product_at{bounds.present.data(), bounds.gap.data(), bounds.z.data()},
                         merge_products{}));
    }
    return found;
  }

  /// Takes a step. Where the search fails, a larger shift turns the step towards the constraints.
  bool advance(filter& seen) {
    problem_.differentiate_twice(exec_, at_.primal, 1, at_.dual, view(hessian_));
    for (const side& bounds : {lower_, upper_}) {
      saddle::map(exec_, bounds.rhs, centring_residual{now_.mu}, bounds.gap, bounds.z);
    }
    for (auto shift = newton_.find(0); shift; shift = newton_.find(std::max(1e-2, 100 * *shift))) {
      now_.shift = *shift;
      if (search(seen)) {
        move_multipliers();
        return true;
      }
      evaluate(at_.primal);
      seen.clear();
    }
    return false;
  }

  /// How much of the way to a bound a step may go.
  [[nodiscard]] double reach() const { return std::max(0.99, 1 - now_.mu); }

  /// Halves the step until the filter accepts it, and moves x there.
  bool search(filter& seen) {
    const auto [longest, slope] = saddle::evaluate(
        exec_,
        reduction::step_length(at_.primal, step_.primal, reach(), lower_.bound, upper_.bound),
        reduction::map_reduce(0.0, barrier_slope{now_.mu}, saddle::combine::sum{}, step_.primal,
                              view(gradient_), lower_.gap, upper_.gap));
    for (int halvings = 0; halvings < 12; ++halvings) {
      now_.length = std::ldexp(longest, -halvings);
      saddle::copy(exec_, at_.primal, view(trial_));
      saddle::axpy(exec_, now_.length, step_.primal, view(trial_));
      const point_values found = evaluate(view(trial_));
      if (seen.accepts(values_.at(now_.mu), found.at(now_.mu), now_.length, slope)) {
        saddle::copy(exec_, view(trial_), at_.primal);
        values_ = found;
        return true;
      }
    }
    return false;
  }

  /// The bounds' multipliers have a step length of their own, and stay near mu over their gaps.
  void move_multipliers() {
    saddle::axpy(exec_, now_.length, step_.dual, at_.dual);
    double length = 1;
    for (const side& bounds : {lower_, upper_}) {
      length = std::min(
          length, saddle::evaluate(exec_, reduction::step_length(bounds.z, bounds.dz, reach())));
    }
    for (const side& bounds : {lower_, upper_}) {
      saddle::axpy(exec_, length, bounds.dz, bounds.z);
      saddle::adjust_duals(exec_, now_.mu, 1e10, bounds.gap, bounds.z,
                           saddle::where(bounds.present));
    }
  }

  Executor exec_;
  problem<Executor>& problem_;
  settings how_;
  size_type n_;
  size_type m_;
  saddle::buffer<int, space> jacobian_rows_;
  saddle::buffer<int, space> jacobian_columns_;
  saddle::vector_assembly_plan<space> column_sums_{exec_, n_, view(jacobian_columns_)};
  system_type system_ = plan_system();

  vector constraints_ = zeros(m_);
  vector gradient_ = zeros(n_);
  vector jacobian_ = zeros(jacobian_rows_.size());
  vector hessian_ = zeros(problem_.shape().hessian.size());
  vector terms_ = zeros(jacobian_.size());  // of J'y
  vector trial_ = zeros(n_);
  vector lower_gap_ = zeros(n_);
  vector upper_gap_ = zeros(n_);
  vector iterate_ = zeros(system_.vector_size());
  vector whole_rhs_ = zeros(system_.vector_size());
  vector whole_step_ = zeros(system_.vector_size());

  kkt::newton_vector<double, space> at_ = system_.split(view(iterate_));
  kkt::newton_vector<double, space> rhs_ = system_.split(view(whole_rhs_));
  kkt::newton_vector<double, space> step_ = system_.split(view(whole_step_));
  side lower_{1,
              system_.layout().lower(),
              system_.layout().has_lower(),
              view(lower_gap_),
              at_.lower,
              step_.lower,
              rhs_.lower};
  side upper_{-1,
              system_.layout().upper(),
              system_.layout().has_upper(),
              view(upper_gap_),
              at_.upper,
              step_.upper,
              rhs_.upper};
  newton_step<Executor> newton_{
      exec_,
      system_,
      {{view(hessian_), view(jacobian_), lower_.gap, upper_.gap, lower_.z, upper_.z}, rhs_, step_},
      how_.replan_period};

  point_values values_{};
  progress now_;
};

}  // namespace nlp
