#pragma once

// Seeded problems whose verdicts are known by construction. Their data are small integers, so the
// construction is exact, and they are degenerate far more often than real ones.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include "../../examples/qp/problem.hpp"

namespace saddle::test {

class random_problems {
 public:
  explicit random_problems(unsigned seed) : random_{seed} {
    const int n = between(1, seed % 4 == 0 ? 40 : 8);
    x_ = sparse_row(n, 1);
    for (int i = between(0, 2 * n); i > 0; --i) {
      a_.push_back(sparse_row(n, 1 + n / 4));
    }
    for (int i = between(0, 1) * between(1, n); i > 0; --i) {
      roots_.push_back(sparse_row(n, 1 + n / 4));
    }
  }

  struct solved {
    qp::problem problem;
    double optimum;
  };

  /// The costs are those for which x and multipliers of the right signs are stationary.
  solved optimal() {
    qp::problem problem = feasible();
    double optimum = 0;
    for (std::size_t j = 0; j < x_.size(); ++j) {
      problem.q[j] = multiplier(x_[j], problem.xl[j], problem.xu[j]);
    }
    for (std::size_t i = 0; i < a_.size(); ++i) {
      add(multiplier(dot(a_[i], x_), problem.l[i], problem.u[i]), a_[i], problem.q);
    }
    for (const row& root : roots_) {
      add(-dot(root, x_), root, problem.q);
      optimum += dot(root, x_) * dot(root, x_) / 2;
    }
    return {problem, optimum + dot(problem.q, x_)};
  }

  /// One more row asks a sum of the others to be less than they allow, by `margin`.
  qp::problem infeasible(double margin) {
    qp::problem problem = feasible();
    row sum(x_.size());
    for (std::size_t j = 0; j < x_.size(); ++j) {
      sum[j] = multiplier(x_[j], problem.xl[j], problem.xu[j]);
    }
    for (std::size_t i = 0; i < a_.size(); ++i) {
      add(multiplier(dot(a_[i], x_), problem.l[i], problem.u[i]), a_[i], sum);
    }
    append(problem, sum, -HUGE_VAL, dot(sum, x_) - margin);
    return problem;
  }

  /// Rows are bent to be level along a ray, or lose the bound that would stop it.
  qp::problem unbounded() {
    row ray = sparse_row(static_cast<int>(x_.size()), 2);
    ray[0] = 1;
    for (row& root : roots_) {
      root[0] -= dot(root, ray);
    }
    for (row& constraint : a_) {
      constraint[0] -= between(0, 1) * dot(constraint, ray);
    }
    qp::problem problem = feasible();
    const auto open = [](double rate, double& lower, double& upper) {
      lower = rate < 0 ? -HUGE_VAL : lower;
      upper = rate > 0 ? HUGE_VAL : upper;
    };
    for (std::size_t j = 0; j < x_.size(); ++j) {
      open(ray[j], problem.xl[j], problem.xu[j]);
    }
    for (std::size_t i = 0; i < a_.size(); ++i) {
      open(dot(a_[i], ray), problem.l[i], problem.u[i]);
    }
    problem.q[0] -= dot(problem.q, ray) + 1;
    return problem;
  }

 private:
  using row = std::vector<double>;

  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }

  row sparse_row(int size, int spacing) {
    row values(size);
    std::ranges::generate(values, [&] { return between(1, spacing) == 1 ? between(-9, 9) : 0; });
    return values;
  }

  static double dot(const row& a, const row& b) {
    double sum = 0;
    for (std::size_t j = 0; j < a.size(); ++j) {
      sum += a[j] * b[j];
    }
    return sum;
  }

  static void add(double factor, const row& from, row& to) {
    for (std::size_t j = 0; j < from.size(); ++j) {
      to[j] += factor * from[j];
    }
  }

  double room() {
    const int kind = between(0, 4);
    return kind < 2 ? 0 : kind < 4 ? HUGE_VAL : between(1, 20);
  }

  double multiplier(double value, double lower, double upper) {
    return between(value == upper ? -3 : 0, value == lower ? 3 : 0);
  }

  static void append(qp::problem& problem, const row& entries, double lower, double upper) {
    for (size_type j = 0; j < std::ssize(entries); ++j) {
      if (entries[j] != 0) {
        problem.a.add(problem.constraints(), j, entries[j]);
      }
    }
    problem.l.push_back(lower);
    problem.u.push_back(upper);
  }

  qp::problem feasible() {
    qp::problem problem;
    problem.q = sparse_row(static_cast<int>(x_.size()), 1);
    for (const double value : x_) {
      problem.xl.push_back(value - room());
      problem.xu.push_back(value + room());
    }
    for (const row& constraint : a_) {
      const double lower = dot(constraint, x_) - room();
      append(problem, constraint, lower, dot(constraint, x_) + room());
    }
    for (size_type i = 0; i < problem.variables(); ++i) {
      for (size_type j = 0; j <= i; ++j) {
        double entry = 0;
        for (const row& root : roots_) {
          entry += root[i] * root[j];
        }
        if (entry != 0) {
          problem.p.add(i, j, entry);
        }
      }
    }
    return problem;
  }

  std::mt19937 random_;
  row x_;  // a feasible point
  std::vector<row> a_;
  std::vector<row> roots_;  // P is the sum of their outer products
};

}  // namespace saddle::test
