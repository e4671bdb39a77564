#pragma once

// What only a stream shows: which calls can be captured.

#include <gtest/gtest.h>

#include <saddle/multigrid.cuh>

#include "multigrid/multigrid_test.hpp"
#include "support/streams.cuh"

namespace saddle::test {
namespace {

using MultigridStream = multigrid_test;

TEST_F(MultigridStream, ACapturedRefreshAndCycleFollowNewValues) {
  const lattice grid{8, 3, 2};
  const auto matrix = clamped_truss(grid, 3);
  auto a = matrix_on(exec(), matrix);
  preconditioner m = set_up(matrix, {.block_size = 3, .coarse_size = few}, rigid_modes(grid, 3));
  const numbers side = draw(matrix.rows);
  const numbers first = cycle(m, side);
  const auto x = vector_on(exec(), side);
  auto y = vector_on(exec(), numbers(side.size()));
  const captured_graph graph{exec(), [&] {
                               m.refresh(exec(), view(a));
                               m(exec(), view(x), view(y));
                             }};
  overwrite(exec(), a.values(), times(0.25, matrix).values());
  graph.replay();
  EXPECT_TRUE(same_bits(to_host(exec(), y), plus(numbers(side.size()), 4, first)));
}

TEST_F(MultigridStream, WhatWaitsRefusesCapture) {
  const auto a = matrix_on(exec(), laplacian({4, 1, 1}));
  const multigrid m{exec(), view(a)};
  EXPECT_TRUE(refuses_capture(exec(), [&] { multigrid{exec(), view(a)}; }));
  EXPECT_TRUE(refuses_capture(exec(), [&] { (void)m.diagnose(exec()); }));
}

}  // namespace
}  // namespace saddle::test
