// Matrices that cannot be factored, calls that are misused, and memory that runs out.

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "direct/direct_test.hpp"
#include "support/counting_resource.hpp"
#include "support/resource_checks.hpp"

namespace saddle::test::factoring {
namespace {

class Failures : public direct_test {
 protected:
  ldlt indefinite_;
  cholesky definite_;
  const std::vector<either_solver*> solvers_{&indefinite_, &definite_};
};

TEST_F(Failures, AValueThatIsNotFiniteGivesNoSolutionAndLeavesNoTrace) {
  const symmetric_problem good = bench::laplacian_2d(5);
  const numbers b = drawn(good.order);
  for (either_solver* solver : solvers_) {
    analyse_and_factor(*solver, good);
    const numbers expected = solve(*solver, b).x;
    for (const double value : {double{NAN}, HUGE_VAL, -HUGE_VAL}) {
      for (const std::size_t slot : {std::size_t{0}, good.values.size() - 2}) {
        SCOPED_TRACE(::testing::Message() << value << " in slot " << slot);
        symmetric_problem bad = good;
        bad.values[slot] = value;
        EXPECT_EQ(refactor(*solver, bad).status, factor_status::not_finite);
        expect_no_solution(*solver, good.order, "not finite");
        EXPECT_EQ(factor(*solver, bad).status, factor_status::not_finite);
        EXPECT_EQ(counts(solver->inertia()), counts(0, 0, good.order));
      }
    }
    EXPECT_EQ(refactor(*solver, good).status, factor_status::verified);
    EXPECT_TRUE(same_bits(solve_factored(*solver, b), expected));
  }
}

TEST_F(Failures, CholeskyRefusesWhatIsNotDefinite) {
  const symmetric_problem good = from_rows({{4}, {2, 2}, {0, 1, 3}});
  analyse(definite_, good);
  for (const symmetric_problem& bad :
       {from_rows({{4}, {2, 2}, {0, 1, -3}}), from_rows({{4}, {2, 1}, {0, 0, 3}}),
        from_rows({{0}, {1, 0}, {0, 0, 1}}), from_rows({{1}, {2, 1}, {0, 1, 3}})}) {
    const factor_result result = factor(definite_, bad);
    EXPECT_EQ(result.status, factor_status::not_definite);
    EXPECT_FALSE(result.replanned);
    EXPECT_EQ(counts(definite_.inertia()), counts(0, 0, 3));
    expect_no_solution(definite_, 3, "not positive definite");
    EXPECT_EQ(refactor(definite_, good).status, factor_status::verified);
    EXPECT_EQ(refactor(definite_, bad).status, factor_status::not_definite);
    expect_no_solution(definite_, 3, "not positive definite");
  }
}

TEST_F(Failures, CholeskyTakesAnyUnits) {
  const symmetric_problem a = bench::laplacian_2d(6);
  numbers units = drawn(a.order);
  for (double& unit : units) {
    unit = std::pow(1e100, unit);
  }
  analyse_and_factor(definite_, scaled(a, units));
  expect_planted(definite_, scaled(a, units));
}

TEST_F(Failures, ARefactorReportsInTheSummaryAndASolveRepairsIt) {
  const symmetric_problem hard = needs_pairs();
  ASSERT_FALSE(analyse_and_factor(indefinite_, needs_no_pairs()).replanned);
  const factor_summary* const address = indefinite_.summary().data();
  const symmetric_problem negative = from_rows({{-4}, {1, -4}, {1, 0, -4}, {0, 1, 1, -4}});
  EXPECT_EQ(counts(refactor(indefinite_, negative).inertia), counts(0, 4, 0));
  EXPECT_TRUE(fails_with([&] { static_cast<void>(indefinite_.inertia()); }, "sparse_ldlt::inertia",
                         "summary()"));

  const numbers b = drawn(hard.order);
  EXPECT_STREQ(to_string(refactor(indefinite_, hard).status), "unverified");
  EXPECT_STREQ(to_string(factor_status::stale), "stale");
  EXPECT_TRUE(all_nan(solve_factored(indefinite_, b)));
  const solved repaired = solve(indefinite_, b);
  EXPECT_TRUE(repaired.replanned);
  EXPECT_LE(backward_error(hard, b, repaired.x), accurate);
  EXPECT_EQ(counts(summary_of(indefinite_).inertia), planted_counts(hard));
  EXPECT_EQ(refactor(indefinite_, hard).status, factor_status::verified);
  analyse(indefinite_, bench::laplacian_2d(4));
  EXPECT_EQ(indefinite_.summary().data(), address);
}

TEST_F(Failures, ARefactorNeverVerifiesASingularMatrix) {
  for (int seed = 0; seed < (on_cuda ? 4 : 300); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    const symmetric_problem singular = random_kkt(draws, 10, 6, 1);
    symmetric_problem shifted = singular;
    diagonal_of(shifted, shifted.order - 1) = -1;
    analyse_and_factor(indefinite_, shifted);
    EXPECT_NE(refactor(indefinite_, singular).status, factor_status::verified);
    expect_no_solution(indefinite_, singular.order, "singular");
  }
}

TEST_F(Failures, TheTrianglesOfAFullMatrixMustAgree) {
  const symmetric_problem a = from_rows({{4}, {1, 4}});
  for (either_solver* solver : solvers_) {
    matrix full = upload(exec(), a, triangle::full);
    solver->analyse(exec(), full.pattern(), triangle::full);
    solver->factor(exec(), view(full));
    const numbers uneven{4, 3, 1, 4};
    saddle::copy(exec(), view(uneven), full.values());
    EXPECT_TRUE(fails_with([&] { solver->factor(exec(), view(full)); }, "not symmetric"));
    expect_planted(*solver, a);
    solver->refactor(exec(), view(full));
    EXPECT_EQ(summary_of(*solver).status, factor_status::not_symmetric);
    expect_no_solution(*solver, 2, "not symmetric");

    const numbers spoilt_above{4, NAN, 1, 4};
    saddle::copy(exec(), view(spoilt_above), full.values());
    EXPECT_EQ(solver->factor(exec(), view(full)).status, factor_status::not_finite);
  }
}

TEST_F(Failures, CallsOutOfOrderAreNamed) {
  const matrix lower = on_executor(from_rows({{2}, {1, 2}}));
  auto x = to_buffer(exec(), numbers{3, 3});
  const auto expect_refused = [&](either_solver& solver, const char* cause) {
    EXPECT_TRUE(fails_with([&] { solver.refactor(exec(), view(lower)); }, "::refactor", cause));
    EXPECT_TRUE(fails_with([&] { solver.solve(exec(), view(x), view(x)); }, "::solve", cause));
    EXPECT_TRUE(fails_with([&] { solver.solve_factored(exec(), view(x), view(x)); },
                           "::solve_factored", cause));
    EXPECT_TRUE(fails_with([&] { static_cast<void>(solver.inertia()); }, "::inertia", cause));
  };
  for (either_solver* solver : solvers_) {
    expect_refused(*solver, "analyse must come first");
    EXPECT_TRUE(fails_with([&] { static_cast<void>(solver->statistics()); }, "analyse must"));
    EXPECT_TRUE(fails_with([&] { static_cast<void>(solver->summary()); }, "analyse must"));
    for (int round = 0; round < 2; ++round) {
      solver->analyse(exec(), lower.pattern());
      EXPECT_EQ(summary_of(*solver).status, factor_status::stale);
      expect_refused(*solver, "factor must come first");
      solver->factor(exec(), view(lower));
    }
  }
  ldlt moved;
  moved = std::move(indefinite_);
  expect_refused(*solvers_[0], "moved from");
  EXPECT_TRUE(fails_with([&] { solvers_[0]->analyse(exec(), lower.pattern()); }, "moved from"));
  EXPECT_EQ(to_host(exec(), x), (numbers{3, 3}));
  EXPECT_EQ(solve(moved, {3, 3}).x, (numbers{1, 1}));
}

TEST_F(Failures, ArgumentsOfOtherShapesLeaveTheFactorsAlone) {
  const symmetric_problem a = from_rows({{2}, {1, 2}});
  analyse_and_factor(indefinite_, a);
  const matrix larger = on_executor(tiny_diagonal(1));
  auto x = to_buffer(exec(), numbers(6, 1));
  const dense_view<double, space> first{view(x), 2, 2};
  const dense_view<double, space> overlapping{view(x).subview(2, 4), 2, 2};
  const dense_view<double, space> wider{view(x), 2, 3};
  EXPECT_TRUE(fails_with([&] { indefinite_.refactor(exec(), view(larger)); }, "refactor", "4 x 4"));
  EXPECT_TRUE(
      fails_with([&] { indefinite_.solve_factored(exec(), view(x), view(x)); }, "rhs has 6"));
  EXPECT_TRUE(fails_with([&] { indefinite_.solve(exec(), first, wider); }, "2 x 2", "2 x 3"));
  EXPECT_TRUE(fails_with([&] { indefinite_.solve(exec(), first, overlapping); }, "overlap"));
  EXPECT_EQ(to_host(exec(), x), numbers(6, 1));
  expect_planted(indefinite_, a);
}

/// Fresh memory is full of NaNs, and each allocation is counted.
class Memory : public direct_test {
 protected:
  [[nodiscard]] executor_type counted() { return exec_with(counter_); }

  poisoned_resource poisoned_;
  counting_resource<space> counter_{poisoned_};
};

TEST_F(Memory, IsToldBeforeItIsAllocatedAndEnqueuedCallsTakeNone) {
  const symmetric_problem a = bench::laplacian_3d(on_cuda ? 8 : 14);
  const matrix lower = on_executor(a);
  const auto expect_told = [&](either_solver&& solver) {
    solver.analyse(counted(), lower.pattern());
    const factor_statistics told = solver.statistics();
    EXPECT_LE(counter_.live_bytes() + sizeof(double) * told.factor_entries, told.bytes);
    EXPECT_GE(told.factor_bytes, sizeof(double) * told.factor_entries);
    solver.factor(counted(), view(lower));
    EXPECT_EQ(counter_.live_bytes(), told.bytes);

    auto x = to_buffer(exec(), drawn(a.order));
    const std::int64_t allocations = counter_.allocations();
    solver.refactor(counted(), view(lower));
    solver.solve_factored(counted(), view(x), view(x));
    EXPECT_EQ(counter_.allocations(), allocations);
    EXPECT_LE(backward_error(a, drawn(a.order), to_host(exec(), x)), accurate);
  };
  expect_told(cholesky{});
  expect_told(ldlt{});
  EXPECT_EQ(counter_.live_bytes(), 0U);
}

TEST_F(Memory, IsStillToldAfterAReplanAndAfterASingularMatrix) {
  ldlt solver{{.pivoting = pivot_search::always}};
  const matrix regular = on_executor(arrowhead(40, 2, 1e-4));
  const matrix singular = on_executor(arrowhead(40, 2, 0));
  solver.analyse(counted(), regular.pattern());
  for (const matrix* lower : {&regular, &singular, &regular}) {
    EXPECT_EQ(solver.factor(counted(), view(*lower)).replanned, lower == &regular);
    EXPECT_EQ(counter_.live_bytes(), solver.statistics().bytes);
  }
}

TEST_F(Memory, ALimitRefusesWithTheSizeAndLeavesTheSolverUsable) {
  const symmetric_problem a = bench::laplacian_2d(12);
  cholesky unlimited;
  analyse(unlimited, a);
  const std::size_t needed = unlimited.statistics().bytes;

  cholesky short_by_one{{.memory_limit = needed - 1}};
  EXPECT_TRUE(fails_with([&] { analyse_and_factor(short_by_one, a); }, "sparse_cholesky::factor",
                         "memory_limit", std::to_string(needed)));
  analyse_and_factor(short_by_one, bench::laplacian_2d(4));
  expect_planted(short_by_one, bench::laplacian_2d(4));

  // With no room to spare, several sides go one at a time.
  cholesky just_enough{{.memory_limit = needed}};
  const matrix lower = on_executor(a);
  auto x = to_buffer(exec(), drawn(std::size_t{3} * a.order));
  const dense_view<double, space> sides{view(x), a.order, 3};
  just_enough.analyse(counted(), lower.pattern());
  just_enough.factor(counted(), view(lower));
  EXPECT_LE(just_enough.solve(counted(), sides, sides).backward_error, accurate);
  EXPECT_LE(counter_.peak_bytes(), needed);
}

TEST_F(Memory, ALimitThatStopsAReplanLeavesTheOldPlan) {
  ldlt unlimited;
  analyse(unlimited, needs_pairs());
  ldlt solver{{.memory_limit = unlimited.statistics().bytes}};
  EXPECT_TRUE(fails_with([&] { analyse_and_factor(solver, needs_pairs()); }, "memory_limit"));
  EXPECT_TRUE(fails_with([&] { solve(solver, drawn(4)); }, "factor must come first"));
  EXPECT_EQ(factor(solver, needs_no_pairs()).status, factor_status::verified);
  expect_solves(solver, needs_no_pairs());
}

/// Each call that meets the refusal is simply made again.
TEST_F(Memory, AnyAllocationMayFailAndTheCallCanBeRepeated) {
  const symmetric_problem a = needs_pairs();
  const matrix lower = on_executor(a);
  const numbers b = drawn(8);
  bool was_refused = true;
  const auto attempt = [&](call_ref<> call) {
    if (fails_with(call, "allocation refused")) {
      was_refused = true;
      call();
    }
  };
  for (int successes = 0; std::exchange(was_refused, false); successes += on_cuda ? 3 : 1) {
    SCOPED_TRACE(::testing::Message() << "after " << successes << " allocations");
    ASSERT_EQ(counter_.live_bytes(), 0U);
    auto x = to_buffer(exec(), b);
    const dense_view<double, space> sides{view(x), 4, 2};
    ldlt solver;
    counter_.fail_after(successes);
    attempt([&] { solver.analyse(counted(), lower.pattern()); });
    attempt([&] { solver.factor(counted(), view(lower)); });
    attempt([&] { solver.solve(counted(), sides, sides); });
    EXPECT_EQ(counts(solver.inertia()), planted_counts(a));
    EXPECT_LE(backward_error(a, drawn(4), to_host(exec(), view(x).subview(0, 4))), accurate);
    EXPECT_EQ(counter_.live_bytes(), solver.statistics().bytes);
  }
  EXPECT_GT(counter_.allocations(), 100);
}

}  // namespace
}  // namespace saddle::test::factoring
