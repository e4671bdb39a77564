#pragma once

// Our solvers, through their public calls. For the CUDA executor, include <saddle/direct.cuh>
// first.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <saddle/direct.hpp>

#include "direct/contender.hpp"
#include "direct/workload.hpp"

namespace saddle::bench {

template <class Solver, executor Executor>
class saddle_contender final : public contender {
 public:
  saddle_contender(const Executor& exec, const workload& work, const auto& options)
      : exec_{exec},
        matrix_{exec, csr_view{work.first.order, work.first.order, view(work.first.offsets),
                               view(work.first.columns), view(work.first.values)}},
        rhs_{to_buffer(exec, work.rhs)},
        solution_{to_buffer(exec, work.rhs)},
        solver_{exec, options} {}

  void set_values(const std::vector<double>& values) override {
    copy(exec_, view(values), matrix_.values());
    wait();
  }

  void analyse() override { solver_.analyse(exec_, matrix_.pattern()); }

  void factor() override {
    const factor_status status = solver_.factor(exec_, view(matrix_)).status;
    detail::require(status != factor_status::singular, "the matrix is singular");
    require_verified(status);
  }

  void solve() override {
    steps_ = solver_.solve(exec_, view(rhs_), view(solution_)).refinement_steps;
  }

  void refactor() override { solver_.refactor(exec_, view(matrix_)); }
  void solve_factored() override { solver_.solve_factored(exec_, view(rhs_), view(solution_)); }
  void wait() override { exec_.synchronize(); }

  std::vector<double> take_solution() override {
    std::vector<double> x = to_host(exec_, view(solution_));
    detail::set_bytes(exec_, solution_.data(), 0, solution_.bytes());
    return x;
  }

  figures describe() override {
    const factor_summary summary = to_host(exec_, solver_.summary()).front();
    require_verified(summary.status);
    const factor_statistics sizes = solver_.statistics();
    return {{"positive", summary.inertia.positive},
            {"negative", summary.inertia.negative},
            {"dissected", sizes.ordering == ordering_method::nested_dissection},
            {"factor_entries", sizes.factor_entries},
            {"factor_bytes", sizes.factor_bytes},
            {"flops", sizes.flops},
            {"levels", sizes.levels},
            {"replans", sizes.replans},
            {"refinement_steps", steps_}};
  }

 private:
  using space = space_of<Executor>;

  static void require_verified(factor_status status) {
    detail::require(status == factor_status::verified, "the factor_status is ",
                    static_cast<int>(status));
  }

  Executor exec_;
  csr_matrix<double, space> matrix_;
  buffer<double, space> rhs_;
  buffer<double, space> solution_;
  Solver solver_;
  int steps_ = 0;
};

template <executor Executor>
route saddle_route(std::string name, const Executor& exec, const cholesky_options& options) {
  using made = saddle_contender<sparse_cholesky<space_of<Executor>>, Executor>;
  return {std::move(name),
          [=](const workload& work) { return std::make_unique<made>(exec, work, options); }};
}

template <executor Executor>
route saddle_route(std::string name, const Executor& exec, const ldlt_options& options) {
  using made = saddle_contender<sparse_ldlt<space_of<Executor>>, Executor>;
  return {std::move(name),
          [=](const workload& work) { return std::make_unique<made>(exec, work, options); }};
}

}  // namespace saddle::bench
