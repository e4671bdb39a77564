#pragma once

// Refactorisations in CUDA graphs.

#include <gtest/gtest.h>

#include <optional>
#include <utility>

#include "direct/direct_test.hpp"
#include "support/resource_checks.hpp"
#include "support/streams.cuh"

namespace saddle::test::factoring {
namespace {

/// The solver's memory comes from no pool, so a kernel that touches it once it is freed faults.
class Graphs : public direct_test {
 protected:
  [[nodiscard]] executor_type unpooled() { return exec_with(poisoned_); }

  void capture(either_solver& solver, const symmetric_problem& a) {
    lower_ = on_executor(a);
    b_ = to_buffer(exec(), drawn(a.order));
    x_ = to_buffer(exec(), drawn(a.order));
    solver.analyse(unpooled(), lower_.pattern());
    ASSERT_EQ(solver.factor(unpooled(), view(lower_)).status, factor_status::verified);
    graph_.emplace(exec(), [&] {
      solver.refactor(exec(), view(lower_));
      solver.solve_factored(exec(), view(b_), view(x_));
    });
  }

  numbers replay(const symmetric_problem& a) {
    saddle::copy(exec(), view(a.values), lower_.values());
    graph_->replay();
    return to_host(exec(), x_);
  }

  void expect_stale(either_solver& solver, const symmetric_problem& a) {
    EXPECT_TRUE(all_nan(replay(a)));
    EXPECT_EQ(summary_of(solver).status, factor_status::stale);
  }

  poisoned_resource poisoned_;
  matrix lower_;
  buffer<double, space> b_;
  buffer<double, space> x_;
  std::optional<captured_graph> graph_;
};

TEST_F(Graphs, FollowNewValuesWithTheBitsOfTheCallsThatWait) {
  ldlt solver;
  capture(solver, bench::boundary_control(10, {.dual_shift = 1e-8}));
  const symmetric_problem a = bench::boundary_control(10, {.dual_shift = 1e-6, .seed = 2});
  const numbers x = replay(a);
  const factor_summary summary = summary_of(solver);
  EXPECT_EQ(summary.status, factor_status::verified);
  EXPECT_EQ(counts(summary.inertia), planted_counts(a));
  EXPECT_LE(backward_error(a, drawn(a.order), x), accurate);

  factor(solver, a);
  const solved waited = solve(solver, drawn(a.order));
  EXPECT_TRUE(same_bits(x, waited.x));
  EXPECT_EQ(summary.backward_error, waited.backward_error);
}

TEST_F(Graphs, GiveNaNForFactorsThatFailAndThenRecover) {
  const symmetric_problem good = bench::laplacian_3d(7);
  symmetric_problem bad = good;
  diagonal_of(bad, 100) = -1;
  cholesky solver;
  capture(solver, good);
  EXPECT_TRUE(all_nan(replay(bad)));
  EXPECT_EQ(summary_of(solver).status, factor_status::not_definite);
  const cholesky moved = std::move(solver);
  EXPECT_LE(backward_error(good, drawn(good.order), replay(good)), accurate);
  EXPECT_EQ(summary_of(moved).status, factor_status::verified);
}

TEST_F(Graphs, AreStaleAfterAReplan) {
  const symmetric_problem hard = needs_pairs();
  ldlt solver;
  capture(solver, needs_no_pairs());
  EXPECT_TRUE(all_nan(replay(hard)));
  EXPECT_EQ(summary_of(solver).status, factor_status::unverified);
  EXPECT_TRUE(solver.solve(unpooled(), view(b_), view(x_)).replanned);
  expect_stale(solver, needs_no_pairs());
  expect_no_solution(solver, hard.order, "graph");
  EXPECT_FALSE(factor(solver, hard).replanned);
  expect_planted(solver, hard);
}

TEST_F(Graphs, AreStaleAfterEachNewAnalysis) {
  const symmetric_problem a = bench::laplacian_3d(8);
  ldlt solver;
  capture(solver, a);
  for (const symmetric_problem& next : {bench::laplacian_2d(3), a}) {
    analyse(solver, next);
    expect_stale(solver, a);
    factor(solver, next);
    expect_stale(solver, a);
    factor(solver, next);
    expect_planted(solver, next);
  }
}

TEST_F(Graphs, OutliveASingularMatrix) {
  const symmetric_problem a = arrowhead(10, 1, 1);
  ldlt solver;
  capture(solver, a);
  EXPECT_EQ(factor(solver, arrowhead(10, 1, 0)).status, factor_status::singular);
  EXPECT_LE(backward_error(a, drawn(a.order), replay(a)), accurate);
}

TEST_F(Graphs, AreRefusedByTheCallsThatWait) {
  ldlt solver;
  capture(solver, needs_no_pairs());
  EXPECT_TRUE(refuses_capture(exec(), [&] { solver.analyse(exec(), lower_.pattern()); }));
  EXPECT_TRUE(refuses_capture(exec(), [&] { solver.factor(exec(), view(lower_)); }));
  EXPECT_TRUE(refuses_capture(exec(), [&] { solver.solve(exec(), view(b_), view(x_)); }));
  EXPECT_FALSE(all_nan(replay(needs_no_pairs())));
}

}  // namespace
}  // namespace saddle::test::factoring
