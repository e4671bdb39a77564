// Each option, and the statistics that show its effect.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "direct/direct_test.hpp"

namespace saddle::test::factoring {
namespace {

using Options = direct_test;

TEST_F(Options, EachOrderingSolvesAndBeatsTheBand) {
  constexpr int side = 24;
  const symmetric_problem a = bench::laplacian_2d(side);
  using enum ordering_method;
  for (const ordering_method method : {automatic, minimum_degree, nested_dissection}) {
    cholesky solver{exec(), {.ordering = method}};
    analyse(solver, a);
    const factor_statistics planned = solver.statistics();
    EXPECT_NE(planned.ordering, automatic);
    EXPECT_TRUE(method == automatic || planned.ordering == method);
    EXPECT_LT(planned.factor_entries, side * a.order / 2);
    factor(solver, a);
    EXPECT_EQ(solver.factor_entry_count(), planned.factor_entries);
    expect_planted(solver, a);
  }
}

TEST_F(Options, TheCallersOrderDecidesTheFill) {
  constexpr int order = 30;
  const symmetric_problem a = arrowhead(order - 1, 1, 1);
  const matrix lower = on_executor(a);
  std::vector<int> unknowns = natural_order(order);
  ldlt solver{exec()};
  // The hub comes last, then first, then second: a rotation is not its own inverse.
  for (const int entries : {2 * order - 1, order * (order + 1) / 2, 2 + order * (order - 1) / 2}) {
    solver.analyse(exec(), lower.pattern(), triangle::lower, view(std::as_const(unknowns)));
    EXPECT_EQ(solver.statistics().ordering, ordering_method::automatic);
    EXPECT_EQ(solver.factor_entry_count(), entries);
    solver.factor(exec(), view(lower));
    expect_planted(solver, a);
    std::rotate(unknowns.begin(), unknowns.end() - 1, unknowns.end());
  }
}

TEST_F(Options, AnOrderThatIsNoPermutationIsRefused) {
  const symmetric_problem a = from_rows({{2}, {1, 2}, {0, 1, 2}});
  const matrix lower = on_executor(a);
  cholesky solver;
  analyse_and_factor(solver, a);
  const std::pair<std::vector<int>, const char*> cases[] = {{{0, 1}, "order has 2"},
                                                            {{0, 1, 3}, "order[2] is 3"},
                                                            {{-1, 1, 2}, "order[0] is -1"},
                                                            {{1, 0, 1}, "not a permutation"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with(
        [&] { solver.analyse(exec(), lower.pattern(), triangle::lower, view(each.first)); },
        "sparse_cholesky::analyse", each.second));
  }
  expect_planted(solver, a);
}

TEST_F(Options, StatisticsDescribeADenseMatrix) {
  ldlt solver;
  analyse(solver, tiny_diagonal(0));
  const factor_statistics planned = solver.statistics();
  EXPECT_EQ(planned.factor_entries, 10);
  EXPECT_EQ(planned.flops, 1 + 4 + 9 + 16);
  EXPECT_EQ(planned.fronts, 1);
  EXPECT_EQ(planned.largest_front, 4);
  EXPECT_EQ(planned.levels, 1);
  EXPECT_EQ(planned.pairs, 0);
  EXPECT_EQ(planned.replans, 0);
}

TEST_F(Options, PivotsAreSearchedForOnlyWhenTheyFail) {
  ldlt solver;
  EXPECT_FALSE(analyse_and_factor(solver, needs_no_pairs()).replanned);
  const symmetric_problem hard = needs_pairs();
  EXPECT_TRUE(analyse_and_factor(solver, hard).replanned);
  EXPECT_GT(solver.statistics().pairs, 0);
  EXPECT_FALSE(factor(solver, hard).replanned);
  EXPECT_EQ(solver.statistics().replans, 1);
  expect_planted(solver, hard);
  analyse(solver, hard);
  EXPECT_EQ(solver.statistics().replans, 0);
}

TEST_F(Options, AlwaysSearchesForEachMatrix) {
  ldlt solver{exec(), {.pivoting = pivot_search::always}};
  analyse(solver, paired_halves(10, 1));
  for (const double diagonal : {1e-4, 10.0}) {
    const symmetric_problem a = paired_halves(10, diagonal);
    EXPECT_TRUE(factor(solver, a).replanned);
    EXPECT_EQ(solver.statistics().pairs > 0, diagonal < 1);
    expect_planted(solver, a);
  }
}

TEST_F(Options, NeverGoesOnWithUnverifiedFactorsAndTellsTheirError) {
  const symmetric_problem a = needs_pairs();
  ldlt solver{exec(), {.pivoting = pivot_search::never}};
  const factor_result result = analyse_and_factor(solver, a);
  EXPECT_EQ(result.status, factor_status::unverified);
  EXPECT_FALSE(result.replanned);
  const numbers b = drawn(a.order);
  const solved found = solve(solver, b);
  EXPECT_FALSE(found.replanned);
  const double error = backward_error(a, b, found.x);
  EXPECT_GT(error, 1e-12);
  EXPECT_NEAR(std::log2(found.backward_error / error), 0, 3);
  EXPECT_TRUE(same_bits(solve_factored(solver, b), found.x));
}

TEST_F(Options, QuasidefiniteKeepsItsOrderAndItsTinyPivots) {
  ldlt solver{exec(), {.quasidefinite = true}};
  const symmetric_problem shifted = from_rows({{1e-6}, {0, 2}, {1, 1, -1e-6}, {3, -1, 0, -4}});
  const factor_result result = analyse_and_factor(solver, shifted);
  EXPECT_EQ(result.status, factor_status::unverified);
  EXPECT_FALSE(result.replanned);
  EXPECT_EQ(counts(solver.inertia()), counts(2, 2, 0));
  expect_solves(solver, shifted);

  // Either pivot is far below its column, where the default would replace it.
  const symmetric_problem tiny = from_rows({{0x1p-40}, {1, -0x1p-40}});
  analyse_and_factor(solver, tiny);
  EXPECT_EQ(counts(solver.inertia()), counts(1, 1, 0));
  expect_solves(solver, tiny);

  EXPECT_EQ(analyse_and_factor(solver, from_rows({{0}, {1, 0}})).status, factor_status::not_finite);
  EXPECT_TRUE(all_nan(solve_factored(solver, {1, 1})));
  EXPECT_TRUE(fails_with([] { ldlt{{.pivoting = pivot_search::always, .quasidefinite = true}}; },
                         "quasidefinite", "always"));
}

TEST_F(Options, PositiveCountSignsOnlyThePivotsThatVanish) {
  const symmetric_problem a = from_rows({{0}, {0, -1}, {0, 0, 1}, {0, 0, 0, 0}});
  const auto signs = [&](std::optional<size_type> positive_count) {
    ldlt solver{{.pivoting = pivot_search::never, .positive_count = positive_count}};
    EXPECT_EQ(analyse_and_factor(solver, a).status, factor_status::unverified);
    return counts(summary_of(solver).inertia);
  };
  EXPECT_EQ(signs(std::nullopt), counts(1, 3, 0));
  EXPECT_EQ(signs(2), counts(2, 2, 0));
  EXPECT_EQ(signs(4), counts(3, 1, 0));
  ldlt solver{{.positive_count = 5}};
  EXPECT_TRUE(fails_with([&] { analyse(solver, a); }, "positive_count is 5", "4 rows"));
}

TEST_F(Options, RefinementStopsAtItsStepsOrItsTolerance) {
  const symmetric_problem a = tiny_diagonal(1e-7);
  const numbers b = drawn(a.order);
  const auto refined = [&](const ldlt_options& options) {
    ldlt solver{options};
    EXPECT_FALSE(analyse_and_factor(solver, a).replanned);
    const numbers enqueued = solve_factored(solver, b);
    EXPECT_EQ(std::isnan(summary_of(solver).backward_error), options.refinement_steps == 0);
    solved found = solve(solver, b);
    EXPECT_FALSE(found.replanned);
    EXPECT_TRUE(same_bits(enqueued, found.x));
    return found;
  };
  const solved raw = refined({.refinement_steps = 0});
  EXPECT_EQ(raw.refinement_steps, 0);
  EXPECT_GT(raw.backward_error, 1e-12);
  EXPECT_NEAR(std::log2(raw.backward_error / backward_error(a, b, raw.x)), 0, 3);
  EXPECT_TRUE(same_bits(refined({.refinement_tolerance = 1e-5}).x, raw.x));
  const solved usual = refined({});
  EXPECT_GT(usual.refinement_steps, 0);
  EXPECT_LE(backward_error(a, b, usual.x), accurate);
}

TEST_F(Options, ASolveThatStallsReplansWithItsSideIntact) {
  const symmetric_problem a = cycle_of_four(1e-5);
  ldlt solver{{.refinement_steps = 1}};
  ASSERT_FALSE(analyse_and_factor(solver, a).replanned);
  const numbers b = drawn(a.order);
  auto x = to_buffer(exec(), b);
  EXPECT_TRUE(solver.solve(exec(), view(x), view(x)).replanned);
  EXPECT_LE(backward_error(a, b, to_host(exec(), x)), accurate);
  EXPECT_FALSE(solve(solver, b).replanned);
}

TEST_F(Options, OutOfRangeAreNamed) {
  const std::pair<ldlt_options, const char*> cases[] = {
      {{.refinement_steps = -1}, "refinement_steps"},
      {{.refinement_steps = 65}, "refinement_steps"},
      {{.refinement_tolerance = -1}, "refinement_tolerance"},
      {{.refinement_tolerance = NAN}, "refinement_tolerance"},
      {{.positive_count = -1}, "positive_count"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with([&] { ldlt{each.first}; }, "sparse_ldlt", each.second));
  }
  EXPECT_TRUE(fails_with([] { cholesky{{.refinement_steps = -1}}; }, "sparse_cholesky", "-1"));
}

}  // namespace
}  // namespace saddle::test::factoring
