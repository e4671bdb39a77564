#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <saddle/core.hpp>

#include "../../examples/nlp/problem.hpp"

namespace saddle::test {

/// Another problem, with a multiple of every `period`-th constraint added after its own. The
/// optimum is the same, but every KKT matrix is singular until it is shifted.
class repeated_constraints final : public nlp::problem<host_executor> {
 public:
  repeated_constraints(std::unique_ptr<problem> original, int period)
      : original_{std::move(original)}, own_{original_->shape()}, shape_{own_}, period_{period} {
    shape_.constraints += (own_.constraints + period - 1) / period;
    for (size_type k = 0; k < own_.jacobian.size(); ++k) {
      if (const int row = own_.jacobian.rows[k]; row % period == 0) {
        shape_.jacobian.add(static_cast<int>(copy_of(row)), own_.jacobian.columns[k]);
        copied_triplets_.push_back(k);
      }
    }
  }

  [[nodiscard]] const nlp::outline& shape() const override { return shape_; }

  double evaluate(const host_executor& exec, input x, output constraints) override {
    const double objective = original_->evaluate(exec, x, constraints.subview(0, own_.constraints));
    for (size_type row = 0; row < own_.constraints; row += period_) {
      constraints[copy_of(row)] = multiple * constraints[row];
    }
    return objective;
  }

  void differentiate(const host_executor& exec, input x, output gradient,
                     output jacobian) override {
    original_->differentiate(exec, x, gradient, jacobian.subview(0, own_.jacobian.size()));
    std::ranges::transform(copied_triplets_, jacobian.data() + own_.jacobian.size(),
                           [&](size_type k) { return multiple * jacobian[k]; });
  }

  void differentiate_twice(const host_executor& exec, input x, double weight, input y,
                           output hessian) override {
    std::vector<double> joined(y.data(), y.data() + own_.constraints);
    for (size_type row = 0; row < own_.constraints; row += period_) {
      joined[row] += multiple * y[copy_of(row)];
    }
    original_->differentiate_twice(exec, x, weight, view(joined), hessian);
  }

 private:
  /// Not a power of two, so that the copies cancel only to within rounding.
  static constexpr double multiple = 0.3;

  [[nodiscard]] size_type copy_of(size_type row) const { return own_.constraints + row / period_; }

  std::unique_ptr<problem> original_;
  const nlp::outline& own_;
  nlp::outline shape_;
  int period_;
  std::vector<size_type> copied_triplets_;
};

}  // namespace saddle::test
