// HyKKT over a factorisation from another library.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "interop/mumps_cases.hpp"

namespace saddle::test {
namespace {

class Hykkt : public executor_test {};

TEST_F(Hykkt, ReportsWhatGoesWrong) {
  // K is indefinite, though the whole matrix has the inertia (2, 1, 0).
  const auto indefinite = sparse(exec(), {{1, 0, 0}, {0, -1, 1}, {0, 1, 0}});
  hykkt_on_mumps solver{mumps_solver{}, 2};
  solver.analyse(exec(), indefinite.pattern());
  solver.factor(exec(), view(indefinite));
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{1, 2, 0}));
  auto x = to_buffer(exec(), numbers{1, 2, 3});
  EXPECT_EQ(solver.solve(exec(), view(x), view(x)).status, cg_status::indefinite);

  hykkt_on_mumps too_many{mumps_solver{}, 4};
  EXPECT_TRUE(fails_with([&] { too_many.analyse(exec(), indefinite.pattern()); }, "3 rows", "4"));
  EXPECT_TRUE(fails_with([] { hykkt_on_mumps{mumps_solver{}, -1}; }, "variables", "-1"));
}

TEST_F(Hykkt, DependentEqualitiesGiveNoNumbersUnlessTheyAgree) {
  const auto matrix = sparse(exec(), {{1, 0, 1, 3}, {0, 2, 1, 3}, {1, 1, 0, 0}, {3, 3, 0, 0}});
  hykkt_on_mumps solver{mumps_solver{}, 2};
  solver.analyse(exec(), matrix.pattern());
  solver.factor(exec(), view(matrix));
  auto x = to_buffer(exec(), numbers{1, 2, 1, 4});
  EXPECT_FALSE(solver.solve(exec(), view(x), view(x)).converged());
  EXPECT_TRUE(std::ranges::all_of(to_host(exec(), x), [](double v) { return std::isnan(v); }));

  x = to_buffer(exec(), numbers{1, 2, 2, 6});
  EXPECT_TRUE(solver.solve(exec(), view(x), view(x)).converged());
  EXPECT_TRUE(close_to(to_host(exec(), view(x).subview(0, 2)), {1, 1}, 1e-12));
}

// The penalized form has CUDA tests of its own, and is slow to compile.
#ifndef __CUDACC__
TEST_F(Hykkt, GivesTheFullNewtonStep) {
  size_type iterations = 0;
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_source random{static_cast<std::uint64_t>(seed)};
    const auto [problem, values] = [&] {
      plain_problem drawn = draw_problem(random, false);
      return seed == 0 ? exact_case() : std::pair{drawn, draw_iterate(drawn, random, 0.02)};
    }();
    const auto stored = static_cast<triangle>(seed % 3);
    auto system = plan_system(exec(), kkt::form::penalized{}, problem,
                              {.hessian = kkt::hessian_storage::folded, .output = stored});
    const uploaded_iterates<double> at{exec(), {values}};
    system.refresh(exec(), at.iterate(), at.shifts());

    hykkt_on_mumps solver{mumps_solver{}, system.layout().variable_count()};
    solver.analyse(exec(), system.matrix().pattern(), stored);
    solver.factor(exec(), system.matrix());
    EXPECT_TRUE(solver.inertia() == system.expected_inertia());

    numbers reduced(system.order());
    numbers step(system.vector_size());
    system.reduce(exec(), system.split(view(values.rhs)), view(reduced));
    const cg_result result = solver.solve(exec(), view(reduced), view(reduced));
    EXPECT_TRUE(result.converged());
    iterations += result.iterations;
    system.recover(exec(), system.split(view(values.rhs)), view(reduced), system.split(view(step)));
    EXPECT_TRUE(close_to(step, full_newton_step(problem, values), 1e-8));
  }
  EXPECT_GT(iterations, 100);
}
#endif

}  // namespace
}  // namespace saddle::test
