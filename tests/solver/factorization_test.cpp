// Sparse factorisations as preconditioners, and behind one kind of result. It is built with the
// tests of `direct`, where those solvers are compiled anyway.

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <vector>

#include <saddle/solver.hpp>
#ifdef __CUDACC__
#include <saddle/solver.cuh>
#endif

#include "direct/direct_test.hpp"
#ifdef __CUDACC__
#include "support/graph.cuh"
#endif

namespace saddle::test::factoring {
namespace {

class AsPreconditioner : public executor_test {
 protected:
  /// The lower triangle of [corner 1; 1 -1].
  matrix indefinite(double corner) {
    return {2, 2, to_buffer(exec(), std::vector{0, 1, 3}), to_buffer(exec(), std::vector{0, 0, 1}),
            to_buffer(exec(), numbers{corner, 1, -1})};
  }

  matrix whole(const numbers& values) {
    return {2, 2, to_buffer(exec(), std::vector{0, 2, 4}),
            to_buffer(exec(), std::vector{0, 1, 0, 1}), to_buffer(exec(), values)};
  }
};

/// A user's solver, which has neither `solve_factored` nor `double`.
template <class Result>
struct copying_solver {
  static void analyse(const executor_type& /*exec*/, csr_pattern<space> /*pattern*/,
                      triangle /*stored*/) {}
  static void factor(const executor_type& /*exec*/, csr_view<const float, space> /*a*/) {}
  static kkt::inertia inertia() { return {}; }
  static Result solve(const executor_type& exec, array_view<const float, space> b,
                      array_view<float, space> x) {
    copy(exec, b, x);
    return static_cast<Result>(krylov_result{krylov_status::stagnated, 7, 1});
  }
};

static_assert(symmetric_factorization<copying_solver<void>, executor_type, int, int, float>);
static_assert(!symmetric_factorization<copying_solver<void>, executor_type>);

TEST_F(AsPreconditioner, ExactFactorsTakeOneIterationAndFailedOnesAreReported) {
  const matrix lower = indefinite(3);
  ldlt factors{exec()};
  factors.analyse(exec(), lower.pattern());
  factors.factor(exec(), view(lower));
  const factor_preconditioner preconditioner{factors};
  const auto b = to_buffer(exec(), numbers{5, -1});
  auto x = to_buffer(exec(), numbers(2));
  gmres solver{exec(), 2};

  const matrix same = whole({3, 1, 1, -1});
  const krylov_result exact = solver.solve(exec(), view(same), preconditioner, view(b), view(x));
  EXPECT_TRUE(exact.converged());
  EXPECT_EQ(exact.iterations, 1);
  EXPECT_NEAR(to_host(exec(), x)[1], 2, 1e-14);

  const matrix nearby = whole({3, 2, 1, -1});
  const auto enqueue = [&] {
    solver.iterate(exec(), view(nearby), preconditioner, view(b), view(x), 2);
  };
#ifdef __CUDACC__
  captured_graph{exec(), enqueue}.replay();
#else
  enqueue();
#endif
  EXPECT_TRUE(to_host(exec(), solver.summary())[0].converged());
  EXPECT_NEAR(to_host(exec(), x)[1], 1.6, 1e-14);

  const matrix spoilt = indefinite(std::numeric_limits<double>::quiet_NaN());
  factors.refactor(exec(), view(spoilt));
  EXPECT_EQ(solver.solve(exec(), view(same), preconditioner, view(b), view(x)).status,
            krylov_status::bad_preconditioner);
  EXPECT_NEAR(to_host(exec(), x)[1], 1.6, 1e-14);
}

TEST_F(AsPreconditioner, AnySolverGivesOneKindOfReport) {
  const matrix lower = indefinite(3);
  for (const int refinement_steps : {0, 3}) {
    ldlt factors{exec(), {.refinement_steps = refinement_steps}};
    factors.analyse(exec(), lower.pattern());
    factors.factor(exec(), view(lower));
    auto x = to_buffer(exec(), numbers{5, -1});
    EXPECT_TRUE(solve_with(exec(), factors, view(x), view(x)).solved);
    EXPECT_NEAR(to_host(exec(), x)[1], 2, 1e-14);
    auto spoilt = to_buffer(exec(), numbers{5, std::numeric_limits<double>::infinity()});
    EXPECT_FALSE(solve_with(exec(), factors, view(spoilt), view(x)).solved);
  }

  const auto b = to_buffer(exec(), std::vector{4.0F});
  auto x = to_buffer(exec(), std::vector{0.0F});
  copying_solver<krylov_result> iterative;
  factor_preconditioner{iterative}(exec(), view(b), view(x));
  EXPECT_EQ(to_host(exec(), x)[0], 4);
  const solve_report stalled = solve_with(exec(), iterative, view(b), view(x));
  EXPECT_FALSE(stalled.solved);
  EXPECT_EQ(stalled.steps, 7);
  copying_solver<void> silent;
  EXPECT_TRUE(solve_with(exec(), silent, view(b), view(x)).solved);
}

}  // namespace
}  // namespace saddle::test::factoring
