#pragma once

// Finds a certificate by solving an LP for it, where a run diverged too unevenly to show one.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include <saddle/vector.hpp>

#include "certificates.hpp"
#include "interior_point.hpp"
#include "problem.hpp"
#include "scaling.hpp"
#include "solve.hpp"
#include "step_solver.hpp"
#include "tactics.hpp"

namespace qp {

/// The LP for the steepest direction within a unit box that nothing curves or blocks.
inline problem problem_of_rays(const problem& given) {
  problem rays{{}, given.a, given.q, given.xl, given.xu, given.l, given.u};
  for (auto* const bounds : {&rays.xl, &rays.xu}) {
    for (double& bound : *bounds) {
      bound = std::isinf(bound) ? std::copysign(1, bound) : 0;
    }
  }
  for (auto* const bounds : {&rays.l, &rays.u}) {
    std::ranges::replace_if(*bounds, [](double bound) { return std::isfinite(bound); }, 0);
    bounds->resize(given.constraints() + given.variables());  // the rows of P, as equalities
  }
  const triplets& p = given.p;
  for (std::size_t k = 0; k < p.values.size(); ++k) {
    rays.a.add(given.constraints() + p.rows[k], p.columns[k], p.values[k]);
    if (p.rows[k] != p.columns[k]) {
      rays.a.add(given.constraints() + p.columns[k], p.rows[k], p.values[k]);
    }
  }
  return rays;
}

/// The LP for the least sum of the constraints' violations, each times its row's scale.
inline problem problem_of_violations(const problem& given, const std::vector<double>& row_scales) {
  problem elastic{{},      given.a, std::vector<double>(given.q.size()), given.xl, given.xu,
                  given.l, given.u};
  for (size_type i = 0; i < given.constraints(); ++i) {
    for (const double sign : {1.0, -1.0}) {
      if (std::isfinite(sign > 0 ? given.l[i] : given.u[i])) {
        elastic.a.add(i, elastic.variables(), sign / row_scales[i]);
        elastic.q.push_back(1);
        elastic.xl.push_back(0);
        elastic.xu.push_back(HUGE_VAL);
      }
    }
  }
  return elastic;
}

/// To the accuracy that a certificate needs. Its iterations and times are added to `total`.
template <saddle::executor Executor>
std::optional<solution> solve_closely(const Executor& exec, const problem& lp, settings how,
                                      result& total) {
  how.tolerance = 10 * cancellation;
  const model<Executor> scaled = scaled_model(exec, lp);
  step_solver newton{exec, scaled, how, total.time};
  result own{.end = {}, .iterations = total.iterations};
  const verdict end = interior_point{exec, scaled, newton, how, quick, own}.run();
  total.iterations = own.iterations;
  return end.outcome == status::optimal ? std::optional{own.optimum} : std::nullopt;
}

/// `qp` is the model of `given`.
template <saddle::executor Executor>
bool has_ray(const Executor& exec, const problem& given, const model<Executor>& qp,
             const settings& how, result& total) {
  const auto steepest = solve_closely(exec, problem_of_rays(given), how, total);
  if (!steepest) {
    return false;
  }
  auto ray = to_buffer(exec, steepest->variables);
  saddle::divide(exec, view(ray), view(qp.d), view(ray));
  return certificates{exec, qp}.is_ray(view(ray));
}

/// The duals of the least violation are a Farkas certificate, if there is one.
template <saddle::executor Executor>
bool has_conflict(const Executor& exec, const problem& given, const model<Executor>& qp,
                  const settings& how, result& total) {
  const auto least =
      solve_closely(exec, problem_of_violations(given, to_host(exec, qp.e)), how, total);
  if (!least) {
    return false;
  }
  const auto duals = to_buffer(exec, least->constraint_duals);
  auto y = zeros(exec, qp.m);
  saddle::add_quotient(exec, -1.0, view(duals), view(qp.e), view(y));
  return certificates{exec, qp}.proves_infeasible(view(y), negligible_share * how.tolerance);
}

}  // namespace qp
