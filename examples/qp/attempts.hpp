#pragma once

// From a problem to its verdict: the checks that need no iteration, and then the runs.

#include <cmath>
#include <cstdio>
#include <optional>
#include <sstream>
#include <string>

#include "convexity.hpp"
#include "factorisation.hpp"
#include "interior_point.hpp"
#include "problem.hpp"
#include "scaling.hpp"
#include "searches.hpp"
#include "solve.hpp"
#include "step_solver.hpp"
#include "tactics.hpp"

namespace qp {

/// Describes the first pair of bounds that no number lies within.
inline std::optional<std::string> find_crossed_bounds(const problem& qp) {
  for (size_type k = 0; k < qp.variables() + qp.constraints(); ++k) {
    const bool is_variable = k < qp.variables();
    const size_type place = is_variable ? k : k - qp.variables();
    const double lower = (is_variable ? qp.xl : qp.l)[place];
    const double upper = (is_variable ? qp.xu : qp.u)[place];
    if (lower > upper || (lower == upper && std::isinf(lower))) {
      std::ostringstream text;
      text << "no number lies within the bounds of "
           << (is_variable ? "variable " + qp.variable_name(place)
                           : "constraint " + qp.constraint_name(place))
           << ", which are " << lower << " and " << upper;
      return text.str();
    }
  }
  return std::nullopt;
}

/// The runs that a verdict takes. Each starts only if those before it left the question open.
template <saddle::executor Executor>
class attempts {
 public:
  attempts(const Executor& exec, const problem& given, model<Executor>& qp, const settings& how)
      : exec_{exec}, given_{given}, qp_{qp}, how_{how}, newton_{exec, qp, how, found_.time} {}

  result settle() {
    found_.end = run(quick, found_);
    if (is(status::failed) && announce("Starting again, further from the bounds")) {
      found_.end = run(careful, found_);
    }
    if (is_open() && announce("Looking for a ray") && has_ray(exec_, given_, qp_, how_, found_)) {
      found_.end = {status::unbounded, reason_for_unbounded};
    }
    // A ray proves nothing without a feasible point, and an objective can hide that there is none.
    if (is(status::unbounded) || is_open()) {
      settle_feasibility();
    }
    return found_;
  }

 private:
  [[nodiscard]] bool is(status outcome) const { return found_.end.outcome == outcome; }
  [[nodiscard]] bool is_open() const {
    return is(status::failed) || (is(status::optimal) && found_.is_doubtful);
  }

  /// False if there is no time for another run.
  [[nodiscard]] bool announce(const char* what) const {
    if (how_.is_out_of_time()) {
      return false;
    }
    std::printf("%s.\n", what);
    return true;
  }

  verdict run(tactics style, result& into) {
    return interior_point{exec_, qp_, newton_, how_, style, into}.run();
  }

  void settle_feasibility() {
    verdict search{status::failed, "the time limit was reached"};
    if (announce("Looking for a feasible point, with no objective")) {
      qp_.drop_objective(exec_);
      result own{.end = {}, .iterations = found_.iterations};
      search = run(searching, own);
      found_.iterations = own.iterations;
      if ((search.outcome == status::failed || own.is_doubtful) &&
          announce("Minimising the violation") && has_conflict(exec_, given_, qp_, how_, found_)) {
        search = {status::infeasible, reason_for_infeasible};
      }
    }
    if (search.outcome == status::infeasible) {
      found_.end = search;
    } else if (search.outcome == status::failed && is(status::unbounded)) {
      found_.end = {status::failed, "the problem is infeasible or unbounded, but " + search.reason};
    }
  }

  Executor exec_;
  const problem& given_;
  model<Executor>& qp_;
  const settings& how_;
  result found_;
  step_solver<Executor> newton_;
};

template <saddle::executor Executor>
result solve(const Executor& exec, const problem& given, const settings& how) {
  auto factors_of_p = make_factorisation<Executor>(how.factor);
  model<Executor> qp = scaled_model(exec, given);
  if (!qp.is_exact) {
    return {.end = {status::failed, "the data span too many magnitudes to be scaled"}};
  }
  if (!is_convex(exec, qp, *factors_of_p)) {
    return {.end = {status::nonconvex, given.is_negated
                                           ? "P is not negative semidefinite, as a maximum needs"
                                           : "P is not positive semidefinite"}};
  }
  factors_of_p.reset();  // they can be as large as the Newton matrix's
  if (const auto crossed = find_crossed_bounds(given)) {
    return {.end = {status::infeasible, *crossed}};
  }
  return attempts{exec, given, qp, how}.settle();
}

}  // namespace qp
