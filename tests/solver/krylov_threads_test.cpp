// The Krylov methods on several host threads.

#include <gtest/gtest.h>

#include <saddle/solver.hpp>

#include "solver/krylov_test.hpp"

namespace saddle::test {
namespace {

using KrylovThreads = krylov_test;

TEST_F(KrylovThreads, DoNotChangeABit) {
  const auto a = stored(exec(), textbook::convection(131, 0, 4));
  const auto b = side(a.row_count());
  const jacobi diagonal{exec(), view(a)};
  for (const method chosen : {method::minres, method::bicgstab, method::gmres}) {
    const trial how{chosen, {.max_iterations = 5}};
    EXPECT_TRUE(same_solution(attempt(host_executor{3}, how, product_with(a), b, diagonal),
                              attempt(host_executor{1}, how, product_with(a), b, diagonal)))
        << chosen;
  }
}

}  // namespace
}  // namespace saddle::test
