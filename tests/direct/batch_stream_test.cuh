#pragma once

// Batches in CUDA graphs.

#include <gtest/gtest.h>

#include <utility>
#include <vector>

#include "direct/batch_test.hpp"
#include "support/resource_checks.hpp"
#include "support/streams.cuh"

namespace saddle::test::factoring::batches {
namespace {

using BatchGraphs = batch_test;

TEST_F(BatchGraphs, NeverGiveAnOutdatedSolution) {
  const symmetric_problem easy = needs_no_pairs();
  const symmetric_problem hard = needs_pairs();
  poisoned_resource poisoned;  // a kernel that touches freed memory faults
  const executor_type unpooled = exec_with(poisoned);
  ldlt solver;
  analyse_and_factor(solver, easy);
  auto first_home = solver.batch(unpooled, 2);
  auto values = to_buffer(exec(), packed_values(std::vector{easy, hard}));
  const auto b = to_buffer(exec(), numbers(8, 1));
  auto x = make_buffer<double>(exec(), 8);
  status_ = make_buffer<int>(exec(), 2);
  const captured_graph refactoring{
      exec(), [&] { first_home.refactor(exec(), view(values), view(status_)); }};
  const captured_graph early{exec(), [&] { first_home.solve_factored(exec(), view(b), view(x)); }};
  auto many = std::move(first_home);
  ASSERT_TRUE(factor(solver, hard).replanned);
  const auto error_from = [&](const captured_graph& solving, const symmetric_problem& a) {
    solving.replay();
    return backward_error(a, numbers(4, 1), split(to_host(exec(), x), 2)[1]);
  };

  refactoring.replay();
  EXPECT_TRUE(refuses_capture(exec(), [&] { many.repair(exec(), view(status_)); }));
  EXPECT_TRUE(refuses_capture(exec(), [&] { static_cast<void>(solver.batch(exec(), 2)); }));
  EXPECT_EQ(many.repair(unpooled, view(status_)).repaired, 1);
  const captured_graph late{exec(), [&] { many.solve_factored(exec(), view(b), view(x)); }};
  EXPECT_EQ(error_from(early, hard), HUGE_VAL);
  EXPECT_LE(error_from(late, hard), accurate);

  refactoring.replay();
  EXPECT_EQ(error_from(late, hard), HUGE_VAL);
  EXPECT_EQ(many.repair(unpooled, view(status_)).repaired, 1);
  EXPECT_LE(error_from(late, hard), accurate);

  saddle::copy(exec(), view(easy.values), view(values).subview(10, 10));
  refactoring.replay();
  EXPECT_EQ(many.repair(unpooled, view(status_)).repaired, 0);
  EXPECT_LE(error_from(early, easy), accurate);
  EXPECT_LE(error_from(late, easy), accurate);
}

}  // namespace
}  // namespace saddle::test::factoring::batches
