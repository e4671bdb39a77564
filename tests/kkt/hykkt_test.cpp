// HyKKT with its default, sparse Cholesky. tests/interop has it with another solver inside.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <vector>

#include <saddle/direct/sparse_ldlt.hpp>
#include <saddle/kkt/hykkt.hpp>

#include "kkt/newton_case.hpp"

namespace saddle::test {
namespace {

class DefaultHykkt : public executor_test {
 protected:
  /// [K J^T; J 0] with J = [0 1], and K = [2 1; 1 corner].
  [[nodiscard]] csr_matrix<double, space> matrix_with(double corner) const {
    return {3, 3, to_buffer(exec(), std::vector{0, 1, 3, 5}),
            to_buffer(exec(), std::vector{0, 0, 1, 1, 2}),
            to_buffer(exec(), numbers{2, 1, corner, 1, 0})};
  }
};

TEST_F(DefaultHykkt, SolvesOnlyWhileTheLeadingBlockIsDefinite) {
  hykkt_solver solver{exec(), 2};
  static_assert(std::same_as<decltype(solver), hykkt_solver<sparse_cholesky<space>, space>>);
  static_assert(symmetric_factorization<decltype(solver), executor_type>);
  auto x = to_buffer(exec(), numbers{4, 10, 2});
  solver.analyse(exec(), matrix_with(3).pattern());

  for (const double corner : {-1.0, 0.5, never_read}) {
    const auto unusable = matrix_with(corner);
    solver.factor(exec(), view(unusable));
    EXPECT_EQ(solver.inertia().positive, 0);
    EXPECT_TRUE(fails_with([&] { static_cast<void>(solver.solve(exec(), view(x), view(x))); },
                           "hykkt_solver::solve", "not positive definite"));
  }

  const auto definite = matrix_with(3);
  solver.factor(exec(), view(definite));
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{2, 1, 0}));
  EXPECT_TRUE(solver.solve(exec(), view(x), view(x)).converged());
  EXPECT_TRUE(close_to(to_host(exec(), x), {1, 2, 3}, 1e-14));
}

TEST_F(DefaultHykkt, TakesItsSpaceFromAnInnerLdltWhichGivesTheTrueInertia) {
  hykkt_solver solver{sparse_ldlt{exec()}, 2};
  const auto indefinite = matrix_with(-1);
  solver.analyse(exec(), indefinite.pattern());
  solver.factor(exec(), view(indefinite));
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{1, 2, 0}));
}

TEST_F(DefaultHykkt, TakesOptions) {
  const auto matrix = matrix_with(3);
  auto x = to_buffer(exec(), numbers{4, 10, 2});
  hykkt_solver solver{exec(), 2, {.max_iterations = 0}};
  solver.analyse(exec(), matrix.pattern());
  solver.factor(exec(), view(matrix));
  EXPECT_FALSE(solver.solve(exec(), view(x), view(x)).converged());
  EXPECT_TRUE(fails_with([&] { hykkt_solver{exec(), -1}; }, "variables", "-1"));
}

/// Counts the solves that HyKKT asks for.
struct counted_cholesky : sparse_cholesky<space> {
  int* solves;

  void solve(const executor_type& exec, array_view<const double, space> rhs,
             array_view<double, space> solution) {
    ++*solves;
    solve_factored(exec, rhs, solution);
  }
};

TEST_F(DefaultHykkt, SolvesWithTheLeadingBlockTwiceMoreThanItIterates) {
  int solves = 0;
  hykkt_solver<counted_cholesky, space> solver{{sparse_cholesky<space>{exec()}, &solves}, 2};
  const auto matrix = matrix_with(3);
  solver.analyse(exec(), matrix.pattern());
  solver.factor(exec(), view(matrix));
  auto x = to_buffer(exec(), numbers{4, 10, 2});
  EXPECT_EQ(solver.solve(exec(), view(x), view(x)).iterations, 1);
  EXPECT_EQ(solves, 3);
  EXPECT_TRUE(close_to(to_host(exec(), x), {1, 2, 3}, 1e-14));

  // With nothing to iterate on, the last solve must leave no trace.
  saddle::fill(exec(), 0, view(x));
  EXPECT_EQ(solver.solve(exec(), view(x), view(x)).iterations, 0);
  EXPECT_EQ(solves, 4);
  EXPECT_EQ(to_host(exec(), x), numbers(3));
}

// The penalized form has CUDA tests of its own, and is slow to compile.
#ifndef __CUDACC__
TEST_F(DefaultHykkt, TheLoopOnInertiaEndsWithTheShiftedNewtonStep) {
  int corrected = 0;
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_source random{static_cast<std::uint64_t>(seed)};
    const plain_problem problem = draw_problem(random, false);
    plain_iterate values = draw_iterate(problem, random, 0.02);
    for (double& curvature : values.hessian) {
      curvature *= 200;
    }
    const auto stored = static_cast<kkt::triangle>(seed % 3);
    const kkt::form::penalized form{.longest_row = seed % 2 == 0 ? kkt::any_length : 1};
    auto system = plan_system(exec(), form, problem,
                              {.hessian = kkt::hessian_storage::folded, .output = stored});
    hykkt_solver solver{exec(), system.layout().variable_count()};
    solver.analyse(exec(), system.matrix().pattern(), stored);

    const uploaded_iterates<double> at{exec(), {values}};
    system.refresh(exec(), at.iterate(), at.shifts());
    solver.factor(exec(), system.matrix());
    corrected += solver.inertia() == system.expected_inertia() ? 0 : 1;
    for (double shift = 1; solver.inertia() != system.expected_inertia(); shift *= 8) {
      ASSERT_LT(shift, 1e6);
      std::ranges::fill(values.rho, shift);
      system.regularize(exec(), uploaded_iterates<double>{exec(), {values}}.shifts());
      solver.factor(exec(), system.matrix());
    }

    numbers reduced(system.order());
    numbers step(system.vector_size());
    system.reduce(exec(), system.split(view(values.rhs)), view(reduced));
    EXPECT_TRUE(solver.solve(exec(), view(reduced), view(reduced)).converged());
    system.recover(exec(), system.split(view(values.rhs)), view(reduced), system.split(view(step)));
    EXPECT_TRUE(close_to(step, full_newton_step(problem, values), 1e-8));
  }
  EXPECT_GT(corrected, 30);
}

TEST_F(DefaultHykkt, ALongRowDoesNotDrownTheResidualsOfThePenalizedOnes) {
  constexpr int n = 2000;
  constexpr int m = 500;
  random_source random{4};
  plain_problem problem{{n, n}, {m, n}, numbers(n), numbers(n, no_bound), numbers(m), numbers(m)};
  for (int column = 0; column < n; ++column) {
    problem.jacobian.add(0, column);
    problem.jacobian.add(1 + column % (m - 1), column);
  }
  for (const double upper : {0.0, no_bound}) {
    problem.constraint_upper[0] = upper;
    auto system = plan_system(exec(), kkt::form::penalized{1e5}, problem);
    const plain_iterate values = draw_iterate(problem, random, 0);
    const uploaded_iterates<double> at{exec(), {values}};
    system.refresh(exec(), at.iterate(), {.dual = 1e-6});
    hykkt_solver solver{exec(), n, {.relative_tolerance = 1e-6}};
    solver.analyse(exec(), system.matrix().pattern());
    solver.factor(exec(), system.matrix());

    numbers rhs = values.rhs;
    std::ranges::replace_if(rhs, [](double value) { return std::isnan(value); }, 0);
    numbers reduced(system.order());
    numbers step(rhs.size());
    numbers product(rhs.size());
    system.reduce(exec(), system.split(view(rhs)), view(reduced));
    EXPECT_TRUE(solver.solve(exec(), view(reduced), view(reduced)).converged());
    system.recover(exec(), system.split(view(rhs)), view(reduced), system.split(view(step)));
    system.multiply(exec(), system.split(view(step)), system.split(view(product)));
    EXPECT_TRUE(close_to(product, rhs, 1e-4));
  }
}
#endif

}  // namespace
}  // namespace saddle::test
