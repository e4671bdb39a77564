#pragma once

// Whole Krylov solves in a graph, and how far the host runs ahead of a costly operator.

#include <gtest/gtest.h>

#include <saddle/solver.cuh>

#include "solver/krylov_test.hpp"
#include "support/graph.cuh"

namespace saddle::test {
namespace {

using KrylovStream = krylov_test;

TEST_F(KrylovStream, ACapturedSolveFollowsNewValuesAndReportsOnTheDevice) {
  const auto first = textbook::convection(4, 0, 4);
  const auto second = textbook::convection(4, 0, 6);
  const auto expect_follows = [&](method chosen, auto solver) {
    SCOPED_TRACE(chosen);
    auto a = stored(exec(), first);
    auto b = stored(exec(), side(16));
    auto x = stored(exec(), textbook::vector(16));
    jacobi diagonal{exec(), view(a)};
    const any_operator<> product = product_with(a);
    const captured_graph graph{exec(), [&] {
                                 diagonal.refresh(exec(), view(a));
                                 fill(exec(), 0, view(x));
                                 solver.iterate(exec(), product, diagonal, view(b), view(x), 20);
                               }};
    const auto replayed = [&](const textbook::matrix& matrix, const textbook::vector& rhs) {
      const auto values = stored(exec(), matrix.values());
      const auto new_b = stored(exec(), rhs);
      copy(exec(), view(values), a.values());
      copy(exec(), view(new_b), view(b));
      graph.replay();
      const krylov_summary summary = to_host(exec(), solver.summary())[0];
      const auto found = to_host(exec(), x);
      return solution{{summary.status, summary.iterations, summary.residual},
                      {found.begin(), found.end()}};
    };
    const auto rhs = side(16);
    EXPECT_EQ(replayed(first, textbook::vector(16, nan)).status, krylov_status::not_finite);
    const solution found = replayed(second, rhs);
    EXPECT_TRUE(found.converged());
    EXPECT_TRUE(same_solution(found, attempt(exec(), {chosen, {}, {}, 6}, product, rhs, diagonal)));
  };
  expect_follows(method::cg, conjugate_gradients{exec(), 16});
  expect_follows(method::minres, minres{exec(), 16});
  expect_follows(method::bicgstab, bicgstab{exec(), 16});
  expect_follows(method::gmres, gmres{exec(), 16, {.restart = 6}});
}

struct costly_product : any_operator<> {
  static constexpr bool is_costly = true;
};

TEST_F(KrylovStream, ACostlyOperatorIsNotCalledBeyondTheStop) {
  const auto a = stored(exec(), textbook::diagonal({1, 2, 4}));
  int products = 0;
  const any_operator<> counted = [&](const cuda_executor& on, input_view x, output_view y) {
    ++products;
    spmv(on, 1, view(a), x, 0, y);
  };
  EXPECT_EQ(solve_from(exec(), {1, 1, 1}, {}, {}, counted).iterations, 3);
  EXPECT_EQ(std::exchange(products, 0), 8 + 2);
  EXPECT_EQ(solve_from(exec(), {1, 1, 1}, {}, {}, costly_product{counted}).iterations, 3);
  EXPECT_EQ(products, 3 + 2);
}

}  // namespace
}  // namespace saddle::test
