#pragma once

// An optimal-control problem, made finite by Euler's method. The variables are the states s and the
// controls u of each stage in turn, and then the last states:
//
//     minimise sum of cost(s_k, u_k)   subject to   s_k + h rates(s_k, u_k) - s_k+1 = 0

#include <cmath>
#include <cstdint>

#include <saddle/vector.hpp>

#include "jet.hpp"
#include "problem.hpp"

namespace nlp {

/// A state goes from `first` to `last`, and a straight line between them is the first guess for a
/// state or a control. Its magnitude is at most `limit`.
struct input_range {
  double first = 0;
  double last = 0;
  double limit = HUGE_VAL;
};

/// One stage of a `Model`, whose inputs are its states and then its controls.
template <class Model, int Order>
struct differentiated_stage {
  using number = jet<Model::inputs, Order>;

  number rate[Model::states];
  number cost;

  SADDLE_HOST_DEVICE explicit differentiated_stage(const double* inputs) {
    number at[Model::inputs];
    for (int i = 0; i < Model::inputs; ++i) {
      at[i].value = inputs[i];
      at[i].slope[i] = 1;
    }
    cost = Model::rates(at, rate);
  }
};

template <class Model>
struct write_values {
  double h;
  const double* x;
  double* costs;
  double* constraints;

  SADDLE_HOST_DEVICE void operator()(size_type stage) const {
    const double* const at = x + stage * Model::inputs;
    double rate[Model::states];
    costs[stage] = Model::rates(at, rate);
    for (int i = 0; i < Model::states; ++i) {
      constraints[stage * Model::states + i] = at[i] + h * rate[i] - at[Model::inputs + i];
    }
  }
};

template <class Model>
struct write_slopes {
  double h;
  const double* x;
  double* gradient;
  double* jacobian;

  SADDLE_HOST_DEVICE void operator()(size_type stage) const {
    const differentiated_stage<Model, 1> found{x + stage * Model::inputs};
    for (int j = 0; j < Model::inputs; ++j) {
      gradient[stage * Model::inputs + j] = found.cost.slope[j];
    }
    for (int i = 0; i < Model::states; ++i) {
      double* const row = jacobian + (stage * Model::states + i) * (Model::inputs + 1);
      for (int j = 0; j < Model::inputs; ++j) {
        row[j] = (i == j ? 1 : 0) + h * found.rate[i].slope[j];
      }
      row[Model::inputs] = -1;
    }
  }
};

template <class Model>
struct write_curvatures {
  double h;
  const double* x;
  double weight;
  const double* y;
  double* hessian;

  SADDLE_HOST_DEVICE void operator()(size_type stage) const {
    const differentiated_stage<Model, 2> found{x + stage * Model::inputs};
    auto lagrangian = weight * found.cost;
    for (int i = 0; i < Model::states; ++i) {
      lagrangian.add(h * y[stage * Model::states + i], found.rate[i]);
    }
    constexpr int pairs = jet<Model::inputs, 2>::pairs;
    for (int k = 0; k < pairs; ++k) {
      hessian[stage * pairs + k] = lagrangian.curvature[k];
    }
  }
};

template <class Model, saddle::executor Executor>
class control_problem final : public problem<Executor> {
 public:
  using input = input_on<Executor>;
  using output = output_on<Executor>;

  control_problem(const Executor& exec, int stages)
      : stages_{stages}, h_{Model::duration / stages}, costs_{exec, stages} {
    for (int stage = 0; stage < stages; ++stage) {
      add_variables(stage, Model::inputs);
      add_triplets(stage);
    }
    add_variables(stages, Model::states);
    shape_.constraints = size_type{stages} * Model::states;
  }

  [[nodiscard]] const outline& shape() const override { return shape_; }

  double evaluate(const Executor& exec, input x, output constraints) override {
    saddle::for_each(exec, stages_,
                     write_values<Model>{h_, x.data(), costs_.data(), constraints.data()});
    return saddle::evaluate(exec, saddle::reduction::sum(view(costs_)));
  }

  void differentiate(const Executor& exec, input x, output gradient, output jacobian) override {
    saddle::fill(exec, 0.0, gradient.subview(x.size() - Model::states, Model::states));
    saddle::for_each(exec, stages_,
                     write_slopes<Model>{h_, x.data(), gradient.data(), jacobian.data()});
  }

  void differentiate_twice(const Executor& exec, input x, double weight, input y,
                           output hessian) override {
    saddle::for_each(exec, stages_,
                     write_curvatures<Model>{h_, x.data(), weight, y.data(), hessian.data()});
  }

 private:
  /// Equal bounds fix the states at both ends.
  void add_variables(int stage, int count) {
    for (int i = 0; i < count; ++i) {
      const input_range range = Model::ranges[i];
      const double guess = std::lerp(range.first, range.last, static_cast<double>(stage) / stages_);
      const bool fixed = i < Model::states && (stage == 0 || stage == stages_);
      shape_.add_variable(fixed ? guess : -range.limit, guess, fixed ? guess : range.limit);
    }
  }

  /// In the order in which the functors write them.
  void add_triplets(int stage) {
    const int first = stage * Model::inputs;
    for (int i = 0; i < Model::states; ++i) {
      for (int j = 0; j < Model::inputs; ++j) {
        shape_.jacobian.add(stage * Model::states + i, first + j);
      }
      shape_.jacobian.add(stage * Model::states + i, first + Model::inputs + i);
    }
    for (int i = 0; i < Model::inputs; ++i) {
      for (int j = 0; j <= i; ++j) {
        shape_.hessian.add(first + i, first + j);
      }
    }
  }

  int stages_;
  double h_;
  vector_on<Executor> costs_;
  outline shape_;
};

}  // namespace nlp
