#pragma once

// Solves the problems of examples/nlp by Ipopt.

// Ipopt 3.11's headers expect this of their user's build, and their folder was renamed in 3.13.
#define HAVE_CSTDDEF
#if __has_include(<coin-or/IpIpoptApplication.hpp>)
#include <coin-or/IpIpoptApplication.hpp>
#else
#include <coin/IpIpoptApplication.hpp>
#endif
#undef HAVE_CSTDDEF

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <saddle/core.hpp>

#include "../../examples/nlp/problem.hpp"

namespace saddle::test {

struct ipopt_outcome {
  Ipopt::ApplicationReturnStatus status = Ipopt::Internal_Error;
  int iterations = 0;
  int restoration_iterations = 0;
  double objective = 0;
  std::vector<double> x;

  [[nodiscard]] bool is_optimal() const { return status == Ipopt::Solve_Succeeded; }
};

class ipopt_model final : public Ipopt::TNLP {
 public:
  ipopt_outcome outcome;

  explicit ipopt_model(nlp::problem<host_executor>& problem)
      : problem_{problem},
        shape_{problem.shape()},
        constraints_(shape_.constraints),
        gradient_(shape_.variables()),
        jacobian_(shape_.jacobian.size()) {}

  bool get_nlp_info(int& n, int& m, int& jacobian_count, int& hessian_count,
                    IndexStyleEnum& style) override {
    n = static_cast<int>(shape_.variables());
    m = static_cast<int>(shape_.constraints);
    jacobian_count = static_cast<int>(shape_.jacobian.size());
    hessian_count = static_cast<int>(shape_.hessian.size());
    style = C_STYLE;
    return true;
  }

  bool get_bounds_info(int /*n*/, double* lower, double* upper, int m, double* least,
                       double* most) override {
    std::ranges::copy(shape_.lower, lower);
    std::ranges::copy(shape_.upper, upper);
    std::fill_n(least, m, 0.0);
    std::fill_n(most, m, 0.0);
    return true;
  }

  /// A second solve starts where the first ended.
  bool get_starting_point(int /*n*/, bool /*wants_x*/, double* x, bool wants_z, double* z_lower,
                          double* z_upper, int /*m*/, bool wants_y, double* y) override {
    std::ranges::copy(outcome.x.empty() ? shape_.start : outcome.x, x);
    if (wants_z) {
      std::ranges::copy(z_lower_, z_lower);
      std::ranges::copy(z_upper_, z_upper);
    }
    if (wants_y) {
      std::ranges::copy(y_, y);
    }
    return true;
  }

  bool eval_f(int /*n*/, const double* x, bool is_new, double& value) override {
    find_values(x, is_new);
    value = objective_;
    return true;
  }

  bool eval_g(int /*n*/, const double* x, bool is_new, int /*m*/, double* values) override {
    find_values(x, is_new);
    std::ranges::copy(constraints_, values);
    return true;
  }

  bool eval_grad_f(int /*n*/, const double* x, bool is_new, double* values) override {
    find_slopes(x, is_new);
    std::ranges::copy(gradient_, values);
    return true;
  }

  bool eval_jac_g(int /*n*/, const double* x, bool is_new, int /*m*/, int /*count*/, int* rows,
                  int* columns, double* values) override {
    if (values == nullptr) {
      write(shape_.jacobian, rows, columns);
    } else {
      find_slopes(x, is_new);
      std::ranges::copy(jacobian_, values);
    }
    return true;
  }

  bool eval_h(int n, const double* x, bool is_new, double weight, int m, const double* y,
              bool /*is_y_new*/, int count, int* rows, int* columns, double* values) override {
    forget_if(is_new);
    if (values == nullptr) {
      write(shape_.hessian, rows, columns);
    } else {
      problem_.differentiate_twice(exec_, {x, n}, weight, {y, m}, {values, count});
    }
    return true;
  }

  bool intermediate_callback(Ipopt::AlgorithmMode mode, int iteration, double /*objective*/,
                             double /*primal*/, double /*dual*/, double /*mu*/, double /*step*/,
                             double /*shift*/, double /*dual_length*/, double /*primal_length*/,
                             int /*trials*/, const Ipopt::IpoptData* /*data*/,
                             Ipopt::IpoptCalculatedQuantities* /*quantities*/) override {
    outcome.iterations = iteration;
    outcome.restoration_iterations += mode == Ipopt::RestorationPhaseMode ? 1 : 0;
    return true;
  }

  void finalize_solution(Ipopt::SolverReturn /*status*/, int n, const double* x,
                         const double* z_lower, const double* z_upper, int m,
                         const double* /*constraints*/, const double* y, double objective,
                         const Ipopt::IpoptData* /*data*/,
                         Ipopt::IpoptCalculatedQuantities* /*quantities*/) override {
    outcome.objective = objective;
    outcome.x.assign(x, x + n);
    z_lower_.assign(z_lower, z_lower + n);
    z_upper_.assign(z_upper, z_upper + n);
    y_.assign(y, y + m);
  }

 private:
  /// Ipopt asks for one thing at a time, so each pair is computed once for each x.
  void forget_if(bool is_new) {
    if (is_new) {
      has_values_ = has_slopes_ = false;
    }
  }

  void find_values(const double* x, bool is_new) {
    forget_if(is_new);
    if (!std::exchange(has_values_, true)) {
      objective_ = problem_.evaluate(exec_, {x, shape_.variables()}, view(constraints_));
    }
  }

  void find_slopes(const double* x, bool is_new) {
    forget_if(is_new);
    if (!std::exchange(has_slopes_, true)) {
      problem_.differentiate(exec_, {x, shape_.variables()}, view(gradient_), view(jacobian_));
    }
  }

  static void write(const nlp::sparsity& pattern, int* rows, int* columns) {
    std::ranges::copy(pattern.rows, rows);
    std::ranges::copy(pattern.columns, columns);
  }

  host_executor exec_{1};
  nlp::problem<host_executor>& problem_;
  const nlp::outline& shape_;
  double objective_ = 0;
  std::vector<double> constraints_, gradient_, jacobian_;
  bool has_values_ = false;
  bool has_slopes_ = false;
  std::vector<double> z_lower_, z_upper_, y_;
};

/// One silent Ipopt, with one problem. Copies share it.
class ipopt_driver {
 public:
  explicit ipopt_driver(nlp::problem<host_executor>& problem) : model_{new ipopt_model{problem}} {
    set("print_level", 0).set("sb", "yes").set("max_iter", 500);
    detail::require(ipopt_->Initialize("") == Ipopt::Solve_Succeeded, "Ipopt does not start");
  }

  ipopt_driver& set(const std::string& name, const std::string& value) {
    return taken(ipopt_->Options()->SetStringValue(name, value), name);
  }
  ipopt_driver& set(const std::string& name, int value) {
    return taken(ipopt_->Options()->SetIntegerValue(name, value), name);
  }
  ipopt_driver& set(const std::string& name, double value) {
    return taken(ipopt_->Options()->SetNumericValue(name, value), name);
  }

  /// A second call keeps Ipopt's objects, and so its linear solver.
  ipopt_outcome solve() {
    const Ipopt::SmartPtr<Ipopt::TNLP> model = GetRawPtr(model_);
    model_->outcome.status = std::exchange(has_solved_, true) ? ipopt_->ReOptimizeTNLP(model)
                                                              : ipopt_->OptimizeTNLP(model);
    return model_->outcome;
  }

 private:
  ipopt_driver& taken(bool is_taken, const std::string& name) {
    detail::require(is_taken, "Ipopt refuses the option ", name);
    return *this;
  }

  Ipopt::SmartPtr<ipopt_model> model_;
  Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt_ = IpoptApplicationFactory();
  bool has_solved_ = false;
};

}  // namespace saddle::test
