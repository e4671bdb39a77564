// Matrices that the sparse LU cannot factor, pivots that fail, misuse, and memory that runs out.

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "direct/lu_test.hpp"
#include "support/counting_resource.hpp"
#include "support/resource_checks.hpp"
#ifdef __CUDACC__
#include "support/streams.cuh"
#endif

namespace saddle::test::factoring {
namespace {

/// Fresh memory is full of NaNs and comes from no pool, and each allocation is counted.
class LuFailures : public lu_test {
 protected:
  [[nodiscard]] executor_type counted() { return exec_with(counter_); }

  poisoned_resource poisoned_;
  counting_resource<space> counter_{poisoned_};
  real_lu solver_;
};

TEST_F(LuFailures, AStructurallySingularMatrixNamesARow) {
  for (const bool sparse : {false, true}) {
    for (const auto& [rows, culprit] : {std::pair{std::vector<numbers>{{0}}, 0},
                                        {{{1, 2, 3}, {0, 0, 0}, {4, 5, 7}}, 1},
                                        {{{1, 2, 3}, {4, 0, 0}, {5, 0, 0}}, 2}}) {
      const lu_result found = analyse_and_factor(solver_, square_from(rows, sparse));
      EXPECT_EQ(found.status, factor_status::singular);
      EXPECT_TRUE(found.structurally_singular);
      EXPECT_EQ(found.singular_row, culprit);
      expect_no_solution(solver_, static_cast<int>(rows.size()),
                         "structurally singular: row " + std::to_string(culprit));
    }
  }
}

TEST_F(LuFailures, StoredZerosInShuffledRowsDoNotSwellTheFactor) {
  random_draws draws{1};
  const square_problem a = with_rows_shuffled(convection(on_cuda ? 10 : 20, 0.5), draws);
  square_problem zeros = a;
  for (square_entry& entry : zeros.entries) {
    entry.value = 0;
  }
  EXPECT_TRUE(analyse_and_factor(solver_, zeros).structurally_singular);
  const size_type entries = solver_.factor_entry_count();
  ASSERT_EQ(factor(solver_, a).status, factor_status::verified);
  expect_solves(solver_, a);
  EXPECT_LE(entries, 2 * solver_.factor_entry_count());
}

TEST_F(LuFailures, ASingularMatrixLeavesThePlanForTheNext) {
  analyse_and_factor(solver_, dominant());
  const square_problem singular =
      square_from({{4, 1, 0, 0}, {0, 0.1, 0.3, 0}, {0, 0.7, 2.1, 0}, {0, 0, 2, 4}});
  EXPECT_EQ(refactor(solver_, singular), factor_status::unverified);
  expect_no_solution(solver_, 4, "is singular: row");
  const lu_result found = factor(solver_, singular);
  EXPECT_FALSE(found.structurally_singular || found.replanned);
  EXPECT_TRUE(found.singular_row == 1 || found.singular_row == 2);
  EXPECT_EQ(refactor(solver_, dominant()), factor_status::verified);
  expect_solves(solver_, dominant());
}

/// Each row sums to zero. Eliminating against the drift amplifies rounding, and lifts the last
/// pivot.
TEST_F(LuFailures, OnlyTheProbeFindsASingularMatrixWithNoSmallPivot) {
  const auto chain = [](double leak) {
    square_problem a{20, {}};
    for (int k = 0; k < a.order; ++k) {
      a.entries.push_back({k, k, leak});
      if (k > 0) {
        a.entries.insert(a.entries.end(), {{k, k - 1, -0.7}, {k, k, 0.7}});
        a.entries.insert(a.entries.end(), {{k - 1, k, -0.1}, {k - 1, k - 1, 0.1}});
      }
    }
    return a;
  };
  const matrix regular = on_executor(chain(1));
  const std::vector<int> order = natural_order(20);
  for (const bool screens : {false, true}) {
    real_lu solver{screens ? lu_options{.screen_first = true} : lu_options{}};
    solver.analyse(exec(), regular.pattern(), view(order));
    solver.factor(exec(), view(regular));
    EXPECT_EQ(refactor(solver, chain(0)),
              screens ? factor_status::verified : factor_status::unverified);
    EXPECT_EQ(factor(solver, chain(0)).status, factor_status::singular);
  }
}

TEST_F(LuFailures, AValueThatIsNotFiniteGivesNoSolutionAndLeavesNoTrace) {
  const square_problem good = square_from({{0, 2, 0}, {1, 1, 2}, {4, 0, 0}}, true);
  for (const double value : {double{NAN}, -HUGE_VAL}) {
    for (std::size_t slot = 0; slot < good.entries.size(); slot += on_cuda ? 2 : 1) {
      SCOPED_TRACE(::testing::Message() << value << " in slot " << slot);
      square_problem bad = good;
      bad.entries[slot].value = value;
      EXPECT_EQ(analyse_and_factor(solver_, bad).status, factor_status::not_finite);
      EXPECT_EQ(factor(solver_, good).status, factor_status::verified);
      EXPECT_EQ(refactor(solver_, bad), factor_status::not_finite);
      expect_no_solution(solver_, good.order, "not finite");
      EXPECT_EQ(refactor(solver_, good), factor_status::verified);
      EXPECT_EQ(solve_factored(solver_, {4, 9, 4}), (any_numbers{1, 2, 3}));
    }
  }
}

TEST_F(LuFailures, ARefactorReportsInTheSummaryAndASolveRepairsIt) {
  ASSERT_FALSE(analyse_and_factor(solver_, dominant()).replanned);
  EXPECT_EQ(refactor(solver_, cancelling()), factor_status::unverified);
  EXPECT_TRUE(all_nan(solve_factored(solver_, side(4))));
  EXPECT_TRUE(solve(solver_, side(4), matrix_form::transposed).replanned);
  EXPECT_EQ(refactor(solver_, cancelling()), factor_status::verified);
  expect_solves(solver_, cancelling());
  EXPECT_EQ(solver_.statistics().replans, 1);

  real_lu fixed{{.pivoting = pivot_search::never}};
  EXPECT_EQ(analyse_and_factor(fixed, cancelling()).status, factor_status::unverified);
  EXPECT_TRUE(std::isnan(solve(fixed, side(4)).backward_error));
}

TEST_F(LuFailures, ASolveReplansIfGrowthStallsItsRefinement) {
  const auto with_corner = [](double corner) {
    return square_from({{corner, 0.7, 0.9}, {0.3, 1.1, 0.2}, {1.3, 0.4, 1.7}});
  };
  const matrix first = on_executor(with_corner(2));
  const std::vector<int> order = natural_order(3);
  real_lu solver{{.refinement_steps = 1}};
  solver.analyse(exec(), first.pattern(), view(order));
  solver.factor(exec(), view(first));
  ASSERT_EQ(refactor(solver, with_corner(1e-12)), factor_status::verified);
  const double error = backward_error(with_corner(1e-12), side(3), solve_factored(solver, side(3)));
  EXPECT_GT(error, 1e-13);
  EXPECT_GT(to_host(exec(), solver.summary()).at(0).backward_error, error / 10);
  EXPECT_TRUE(solve(solver, side(3)).replanned);
  expect_solves(solver, with_corner(1e-12));
}

/// By the first matrix's scales, the last row outweighs all the others.
TEST_F(LuFailures, ASolveReplansIfOldScalesHideTheRowsThatStall) {
  const auto with = [](double corner, double unit) {
    return square_from({{corner * unit, 0.7 * unit, 0.9 * unit, 0},
                        {0.3 * unit, 1.1 * unit, 0.2 * unit, 0},
                        {1.3 * unit, 0.4 * unit, 1.7 * unit, 0},
                        {0, 0, 0, 1}},
                       true);
  };
  const matrix first = on_executor(with(2, 0x1p60));
  const std::vector<int> order = natural_order(4);
  real_lu solver{{.refinement_steps = 1}};
  solver.analyse(exec(), first.pattern(), view(order));
  solver.factor(exec(), view(first));
  const square_problem a = with(1e-12, 1);
  ASSERT_FALSE(factor(solver, a).replanned);
  const solved found = solve(solver, side(4));
  EXPECT_TRUE(found.replanned);
  EXPECT_LE(backward_error(a, side(4), found.x), accurate);
}

/// Each side is a column, so the solution is mostly rounding errors. The last block's small pivot
/// fails the screen.
TEST_F(LuFailures, RowsOfRoundingErrorsCauseNoReplan) {
  square_problem a = convection(8, 0.7);
  a.entries.insert(a.entries.end(), {{64, 64, 1}, {64, 65, 1}, {65, 64, 1}, {65, 65, 1 + 1e-8}});
  a.order = 66;
  real_lu solver{{.refinement_steps = 1}};
  analyse_and_factor(solver, a);
  for (int column = 0; column < 64; column += on_cuda ? 21 : 1) {
    any_numbers b(a.order);
    for (const square_entry& entry : a.entries) {
      b[entry.row] += entry.column == column ? entry.value : 0.0;
    }
    EXPECT_FALSE(solve(solver, b).replanned) << "column " << column;
  }
}

TEST_F(LuFailures, ACrowdOfVanishedRowsEndsTheSearch) {
  const int blocks = 150;
  square_problem a{2 * blocks + 1, {{2 * blocks, 2 * blocks, 1}}};
  for (int k = 0; k < 2 * blocks; ++k) {
    a.entries.insert(a.entries.end(), {{k, k, 1}, {k, k ^ 1, 1}});
    a.entries.insert(a.entries.end(), {{k, 2 * blocks, k % 2}, {2 * blocks, k, k % 2}});
  }
  const lu_result found = analyse_and_factor(solver_, a);
  EXPECT_EQ(found.status, factor_status::singular);
  EXPECT_LT(found.singular_row.value_or(a.order), 2 * blocks);
}

TEST_F(LuFailures, NewUnitsNeedNoReplanUnlessTheyAreFarFromTheScales) {
  const auto in_units = [](double unit) {
    square_problem a = dominant();
    for (square_entry& entry : a.entries) {
      entry.value *= unit;
    }
    return a;
  };
  analyse_and_factor(solver_, in_units(1e-200));
  EXPECT_EQ(refactor(solver_, in_units(1e-250)), factor_status::verified);
  expect_solves(solver_, in_units(1e-250));
  EXPECT_EQ(refactor(solver_, in_units(1e200)), factor_status::not_finite);
  EXPECT_TRUE(factor(solver_, in_units(1e200)).replanned);
  expect_solves(solver_, in_units(1e200));
  // Once scaled, the first values underflow to zero, and the second are merely far from 1.
  for (const double unit : {1e-200, 1.0}) {
    EXPECT_EQ(refactor(solver_, in_units(unit)), factor_status::unverified);
    expect_solves(solver_, in_units(unit));
  }
}

TEST_F(LuFailures, MisuseIsNamedAndLeavesTheFactorsAlone) {
  const matrix a = on_executor(dominant());
  auto x = put(side(4));
  EXPECT_TRUE(fails_with([&] { solver_.factor(exec(), view(a)); }, "lu::factor", "analyse must"));
  solver_.analyse(exec(), a.pattern());
  EXPECT_TRUE(fails_with([&] { solver_.refactor(exec(), view(a)); }, "refactor", "factor must"));
  solver_.factor(exec(), view(a));

  const matrix wide{1, 2, to_buffer(exec(), std::vector{0, 1}), to_buffer(exec(), std::vector{1}),
                    put({1})};
  const std::vector twice{0, 1, 1, 3};
  EXPECT_TRUE(fails_with([&] { solver_.analyse(exec(), wide.pattern()); }, "square", "1 x 2"));
  EXPECT_TRUE(fails_with([&] { solver_.analyse(exec(), a.pattern(), view(twice)); }, "both 1"));
  EXPECT_TRUE(fails_with([&] { factor(solver_, wilkinson(4)); }, "13 entries"));
  EXPECT_TRUE(fails_with([&] { solve(solver_, side(3)); }, "rhs has 3"));
  EXPECT_TRUE(fails_with([&] { solve_factored(solver_, side(4), matrix_form::hermitian); },
                         "solve_factored", "form must be"));
  EXPECT_TRUE(fails_with([] { real_lu{{.refinement_steps = -1}}; }, "sparse_lu", "-1"));
  real_lu moved = std::move(solver_);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(fails_with([&] { solver_.solve(exec(), view(x), view(x)); }, "moved from"));
  expect_solves(moved, dominant());
}

TEST_F(LuFailures, MemoryIsToldAndLimitedAndEnqueuedCallsTakeNone) {
  const matrix a = on_executor(convection(8, 0.5));
  solver_.analyse(counted(), a.pattern());
  const std::size_t told = solver_.statistics().bytes;
  solver_.factor(counted(), view(a));
  EXPECT_EQ(counter_.live_bytes(), told);

  auto x = put(side(64));
  const std::int64_t allocations = counter_.allocations();
  solver_.refactor(counted(), view(a));
  solver_.solve_factored(counted(), view(x), view(x));
  EXPECT_EQ(counter_.allocations(), allocations);
  EXPECT_LE(backward_error(convection(8, 0.5), side(64), got(x)), accurate);

  real_lu limited{{.memory_limit = told - 1}};
  EXPECT_TRUE(fails_with([&] { analyse_and_factor(limited, convection(8, 0.5)); },
                         "sparse_lu::factor", "memory_limit", std::to_string(told)));
  analyse_and_factor(limited, dominant());
  expect_solves(limited, dominant());
}

/// The rows move, and then the pivots do. Each call that meets the refusal is simply made again.
TEST_F(LuFailures, AnyAllocationMayFailAndTheCallCanBeRepeated) {
  square_problem a = cancelling();
  std::erase_if(a.entries, [](const square_entry& entry) { return entry.value == 0.0; });
  a.entries.insert(a.entries.end(), {{4, 5, 2}, {5, 4, 3}});
  a.order = 6;
  const matrix stored = on_executor(a);
  bool was_refused = true;
  const auto attempt = [&](call_ref<> call) {
    if (fails_with(call, "allocation refused")) {
      was_refused = true;
      call();
    }
  };
  for (int successes = 0; std::exchange(was_refused, false); successes += on_cuda ? 7 : 1) {
    SCOPED_TRACE(::testing::Message() << "after " << successes << " allocations");
    ASSERT_EQ(counter_.live_bytes(), 0U);
    auto x = put(side(6));
    real_lu solver;
    counter_.fail_after(successes);
    attempt([&] { solver.analyse(counted(), stored.pattern()); });
    attempt([&] { solver.factor(counted(), view(stored)); });
    attempt([&] { solver.solve(counted(), view(x), view(x)); });
    EXPECT_LE(backward_error(a, side(6), got(x)), accurate);
    EXPECT_EQ(solver.statistics().replans, 1);
    EXPECT_EQ(counter_.live_bytes(), solver.statistics().bytes);
  }
  EXPECT_GT(counter_.allocations(), 100);
}

#ifdef __CUDACC__
TEST_F(LuFailures, AGraphFollowsNewValuesAndIsStaleAfterAReplan) {
  matrix stored = on_executor(dominant());
  const auto b = put(side(4));
  auto x = put(side(4));
  solver_.analyse(counted(), stored.pattern());
  solver_.factor(counted(), view(stored));
  EXPECT_TRUE(refuses_capture(exec(), [&] { solver_.factor(exec(), view(stored)); }));
  captured_graph graph{exec(), [&] {
                         solver_.refactor(exec(), view(stored));
                         solver_.solve_factored(exec(), view(b), view(x), matrix_form::transposed);
                       }};
  const auto replay = [&](const square_problem& a) {
    const matrix next = on_executor(a);
    saddle::copy(exec(), next.values(), stored.values());
    graph.replay();
    return to_host(exec(), solver_.summary()).at(0).status;
  };
  EXPECT_EQ(replay(dominant().transposed()), factor_status::verified);
  EXPECT_LE(backward_error(dominant(), side(4), got(x)), accurate);
  EXPECT_TRUE(same_bits(got(x), solve(solver_, side(4), matrix_form::transposed).x));

  EXPECT_EQ(replay(cancelling()), factor_status::unverified);
  EXPECT_TRUE(all_nan(got(x)));
  EXPECT_TRUE(solver_.solve(counted(), view(b), view(x)).replanned);
  EXPECT_EQ(replay(dominant()), factor_status::stale);
  EXPECT_TRUE(all_nan(got(x)));
  expect_no_solution(solver_, 4, "graph");
  EXPECT_FALSE(factor(solver_, cancelling()).replanned);
  expect_solves(solver_, cancelling());
}
#endif

}  // namespace
}  // namespace saddle::test::factoring
