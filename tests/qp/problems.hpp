#pragma once

// Small problems for saddle_qp, and harder copies of any.

#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include "../../examples/qp/problem.hpp"

namespace saddle::test {

inline constexpr double inf = HUGE_VAL;

/// Scales each variable and row by up to 1,000 either way, and the objective by `cost`.
inline qp::problem rescaled(qp::problem problem, double cost, unsigned seed = 1) {
  std::minstd_rand random{seed};
  const auto draw = [&] { return std::pow(10, static_cast<double>(random() % 601) / 100 - 3); };
  std::vector<double> d;
  std::vector<double> e;
  for (size_type j = 0; j < problem.variables(); ++j) {
    d.push_back(draw());
    problem.q[j] *= cost * d[j];
    problem.xl[j] /= d[j];
    problem.xu[j] /= d[j];
  }
  for (size_type i = 0; i < problem.constraints(); ++i) {
    e.push_back(draw());
    problem.l[i] *= e[i];
    problem.u[i] *= e[i];
  }
  for (std::size_t k = 0; k < problem.p.values.size(); ++k) {
    problem.p.values[k] *= cost * d[problem.p.rows[k]] * d[problem.p.columns[k]];
  }
  for (std::size_t k = 0; k < problem.a.values.size(); ++k) {
    problem.a.values[k] *= e[problem.a.rows[k]] * d[problem.a.columns[k]];
  }
  return problem;
}

/// Every row twice, every variable free with its bounds in a row, and an empty row.
inline qp::problem degenerate(const qp::problem& given) {
  qp::problem problem = given;
  const auto add_row = [&](double lower, double upper) {
    problem.l.push_back(lower);
    problem.u.push_back(upper);
  };
  for (std::size_t k = 0; k < given.a.values.size(); ++k) {
    problem.a.add(given.constraints() + given.a.rows[k], given.a.columns[k], given.a.values[k]);
  }
  for (size_type i = 0; i < given.constraints(); ++i) {
    add_row(given.l[i], given.u[i]);
  }
  for (size_type j = 0; j < given.variables(); ++j) {
    problem.a.add(problem.constraints(), j, 1);
    add_row(given.xl[j], given.xu[j]);
    problem.xl[j] = -inf;
    problem.xu[j] = inf;
  }
  add_row(0, 0);
  return problem;
}

/// The solution is `factor` times as large, and the sum of the equalities is one more of them.
inline qp::problem magnified(qp::problem problem, double factor) {
  const size_type sum = problem.constraints();
  const qp::triplets a = problem.a;
  double target = 0;
  for (std::size_t k = 0; k < a.values.size(); ++k) {
    if (problem.l[a.rows[k]] == problem.u[a.rows[k]]) {
      problem.a.add(sum, a.columns[k], a.values[k]);
    }
  }
  for (size_type i = 0; i < sum; ++i) {
    target += problem.l[i] == problem.u[i] ? problem.l[i] : 0;
  }
  problem.l.push_back(target);
  problem.u.push_back(target);
  for (auto* const bounds : {&problem.l, &problem.u, &problem.xl, &problem.xu}) {
    for (double& bound : *bounds) {
      bound *= factor;
    }
  }
  for (double& value : problem.p.values) {
    value /= factor;
  }
  return problem;
}

/// x^2 + y^2 - 2x - 4y, whose least value is -5, at (1, 2).
inline qp::problem bowl() {
  return {{{0, 1}, {0, 1}, {2, 2}}, {}, {-2, -4}, {-inf, -inf}, {inf, inf}, {}, {}};
}

inline qp::problem with_row(qp::problem problem, double lower, double x, double y, double upper) {
  problem.a.add(problem.constraints(), 0, x);
  problem.a.add(problem.constraints(), 1, y);
  problem.l.push_back(lower);
  problem.u.push_back(upper);
  return problem;
}

inline qp::problem with_bounds(qp::problem problem, size_type variable, double lower,
                               double upper) {
  problem.xl[variable] = lower;
  problem.xu[variable] = upper;
  return problem;
}

inline qp::problem with_hessian(qp::problem problem, double xx, double xy, double yy) {
  problem.p = {{0, 1, 1}, {0, 0, 1}, {xx, xy, yy}};
  return problem;
}

inline qp::problem within(qp::problem problem, double lower, double upper) {
  problem.xl.assign(problem.xl.size(), lower);
  problem.xu.assign(problem.xu.size(), upper);
  return problem;
}

inline qp::problem with_costs(qp::problem problem, double x, double y) {
  problem.q = {x, y};
  return problem;
}

/// Variables within [0, 1] with no cost, whose P is all ones but for one pair of entries.
inline qp::problem ones_except(int order, double entry) {
  qp::problem problem;
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j <= i; ++j) {
      problem.p.add(i, j, i == 1 && j == 0 ? entry : 1);
    }
  }
  problem.q = problem.xl = std::vector<double>(order, 0);
  problem.xu.assign(order, 1);
  return problem;
}

}  // namespace saddle::test
