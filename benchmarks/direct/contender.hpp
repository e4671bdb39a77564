#pragma once

// One interface to our solvers and the peers, so that all do the same work and face the same check.

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <saddle/core/error.hpp>

#include "direct/workload.hpp"

namespace saddle::bench {

/// A row's counters.
using figures = std::map<std::string, double>;

/// A solver with its own copy of a workload's first matrix and right-hand side. Failures throw.
class contender {
 public:
  contender() = default;
  contender(const contender&) = delete;
  contender& operator=(const contender&) = delete;
  virtual ~contender() = default;

  virtual void set_values(const std::vector<double>& values) = 0;
  virtual void analyse() = 0;
  virtual void factor() = 0;
  virtual void solve() = 0;
  /// The cheapest calls for a sequence of matrices. On a GPU they only enqueue.
  virtual void refactor() { factor(); }
  virtual void solve_factored() { solve(); }
  /// Waits for the calls above.
  virtual void wait() {}

  /// Adds a step of refinement to later solves, if this solver takes a fixed number and has more.
  virtual bool refine_more() { return false; }
  /// Also erases it, so that it cannot pass for a later solve's.
  virtual std::vector<double> take_solution() = 0;
  /// Of the factors. `negative` counts the negative eigenvalues.
  virtual figures describe() = 0;
};

/// A solver with its settings. The names of ours start with "saddle".
struct route {
  [[nodiscard]] bool is_ours() const { return name.starts_with("saddle"); }

  std::string name;
  std::function<std::unique_ptr<contender>(const workload&)> make;
};

inline constexpr double backward_error_goal = 1e-13;
/// For a peer, as for our solvers by default.
inline constexpr int most_refinement_steps = 3;

inline double wall_seconds(contender& solver, void (contender::*call)()) {
  solver.wait();
  const auto start = std::chrono::steady_clock::now();
  (solver.*call)();
  solver.wait();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// A solver that has factored both iterates, and refines as little as reaches the goal. Ours must
/// reach it with the true inertia. A peer that does not is timed anyway, and its figures show it.
class trial {
 public:
  /// Keeps a failure for `solver()`, so that the rows that share a trial do not each repeat it.
  trial(const route& way, const workload& work) : work_{work}, strict_{way.is_ours()} {
    try {
      solver_ = way.make(work);
      analysis_seconds = wall_seconds(*solver_, &contender::analyse);
      first_factor_seconds = wall_seconds(*solver_, &contender::factor);
      solver_->set_values(work.later.values);
      solver_->factor();
      do {
        solver_->solve();
        solution = solver_->take_solution();
      } while (work.backward_error(solution) >= backward_error_goal && solver_->refine_more());
      found = judge(solution);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  [[nodiscard]] contender& solver() const {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    return *solver_;
  }

  /// The solver's figures, with the backward error of `x`.
  [[nodiscard]] figures judge(const std::vector<double>& x) const {
    figures all = solver().describe();
    const double error = work_.backward_error(x);
    all["backward_error"] = std::min(error, 1.0);  // JSON has no infinity
    detail::require(!strict_ || error < backward_error_goal, "the backward error is ", error);
    const symmetric_problem& matrix = work_.later;
    if (strict_ && matrix.primal_count != unknown_count) {
      const int negative = matrix.order - matrix.primal_count;
      detail::require(all.at("negative") == negative, "it counts ", all.at("negative"),
                      " negative eigenvalues, but there are ", negative);
    }
    return all;
  }

  double analysis_seconds = 0;
  double first_factor_seconds = 0;
  std::vector<double> solution;
  figures found;

 private:
  const workload& work_;
  bool strict_;
  std::unique_ptr<contender> solver_;
  std::exception_ptr failure_;
};

}  // namespace saddle::bench
