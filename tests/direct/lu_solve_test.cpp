// The sparse LU's solutions, beside serial references.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include <saddle/io.hpp>
#include <saddle/solver.hpp>
#ifdef __CUDACC__
#include <saddle/solver.cuh>
#endif

#include "direct/lu_test.hpp"

namespace saddle::test::factoring {
namespace {

class Lu : public lu_test {
 protected:
  /// `a` holds integers, and has the analysed pattern. `found` came of factoring it.
  void expect_exact_verdict(real_lu& solver, const square_problem& a, const lu_result& found) {
    const int rank = exact_rank(a);
    ASSERT_EQ(found.status, rank == a.order ? factor_status::verified : factor_status::singular);
    ASSERT_EQ(found.singular_row.has_value(), rank < a.order);
    if (found.singular_row) {
      // Among too many rows for their columns, special values may leave one independent.
      EXPECT_TRUE(found.structurally_singular ||
                  exact_rank(a, static_cast<int>(*found.singular_row)) == rank);
      return;
    }
    expect_solves(solver, a);
    const numbers expected = dense_solution(a, side(a.order));
    const double size = std::max(std::ranges::max(expected), -std::ranges::min(expected));
    const any_numbers x = solve_factored(solver, side(a.order));
    for (int k = 0; k < a.order; ++k) {
      ASSERT_NEAR(x[k].real(), expected[k], 1e-9 * size);
    }
  }

  random_draws draws_{7};
};

TEST_F(Lu, SolvesWithAMatrixAndItsTranspose) {
  const matrix a = on_executor(square_from({{0, 2, 0}, {1, 0, 2}, {4, 0, 4}}, true));
  sparse_lu solver{exec()};
  solver.analyse(exec(), a.pattern());
  const lu_result result = solver.factor(exec(), view(a));
  EXPECT_EQ(result.status, factor_status::verified);
  EXPECT_FALSE(result.replanned);
  EXPECT_EQ(solver.factor_entry_count(), 5);
  EXPECT_EQ(solve(solver, {4, 7, 16}).x, (any_numbers{1, 2, 3}));
  EXPECT_EQ(solve(solver, {14, 2, 16}, matrix_form::transposed).x, (any_numbers{1, 2, 3}));
  EXPECT_EQ(solve_factored(solver, {14, 2, 16}, matrix_form::conjugate_transposed),
            (any_numbers{1, 2, 3}));
}

TEST_F(Lu, TakesOrdersZeroAndOneAndAnyUnits) {
  expect_solvable({});
  for (const double value : {-3.0, 1e-300, 1e300}) {
    expect_solvable(square_from({{value}}));
  }
  const square_problem rows = with_rows_shuffled(convection(5, 2), draws_, 1e60);
  expect_solvable(rows);
  expect_solvable(with_rows_shuffled(rows.transposed(), draws_, 1e6));
}

/// The unknowns' units are further apart than the range of a double.
TEST_F(Lu, TakesColumnsInAnyUnits) {
  square_problem a = convection(4, 0.5);
  const numbers expected = dense_solution(a, side(a.order));
  const auto unit_of = [](int column) { return std::ldexp(1.0, 700 * (column % 3 - 1)); };
  for (square_entry& entry : a.entries) {
    entry.value *= unit_of(entry.column);
  }
  real_lu solver;
  ASSERT_EQ(analyse_and_factor(solver, a).status, factor_status::verified);
  const any_numbers x = solve(solver, side(a.order)).x;
  for (int k = 0; k < a.order; ++k) {
    EXPECT_NEAR(x[k].real() * unit_of(k), expected[k], 1e-14);
  }
}

TEST_F(Lu, AgreesWithExactRanksAndDenseSolutions) {
  int replans = 0;
  int singular = 0;
  const int seeds = on_cuda ? family_count : 600;
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    square_problem a = drawn_integers(draws, seed % family_count, 2 + draws.below(24));
    a = draws.chance(0.5) ? with_rows_shuffled(a, draws) : a;
    real_lu solver;
    lu_result found = analyse_and_factor(solver, a);
    for (int round = 0; round < 2; ++round) {
      expect_exact_verdict(solver, a, found);
      replans += found.replanned ? 1 : 0;
      singular += found.singular_row ? 1 : 0;
      for (square_entry& entry : a.entries) {
        entry.value = draws.chance(0.03) ? 0 : 2 * draws.below(4) - 3;
      }
      const bool is_regular = exact_rank(a) == a.order;
      if (refactor(solver, a) == factor_status::verified) {
        EXPECT_TRUE(is_regular);
        EXPECT_LE(backward_error(a, side(a.order), solve_factored(solver, side(a.order))), 1e-13);
      }
      found = factor(solver, a);
    }
  }
  EXPECT_GE(replans, seeds / 10);
  EXPECT_GE(singular, seeds / 10);
}

TEST_F(Lu, AvoidsTheGrowthOfPartialPivoting) {
  const square_problem a = wilkinson(on_cuda ? 70 : 150);
  const matrix stored = on_executor(a);
  const std::vector<int> order = natural_order(a.order);
  real_lu solver;
  solver.analyse(exec(), stored.pattern(), view(order));
  solver.factor(exec(), view(stored));
  expect_solves(solver, a);
  EXPECT_EQ(solver.statistics().replans, 1);
  EXPECT_EQ(solver.statistics().ordering, ordering_method::automatic);
}

/// The lax threshold accepts the small diagonal, and its growth drowns the `lift` that makes the
/// border regular.
TEST_F(Lu, TriesAStricterThresholdBeforeItCallsAMatrixSingular) {
  const int border = 32;
  const double lift = 0x1p-44;
  square_problem a{border + 2, {{border, border, lift}, {border + 1, border + 1, lift}}};
  for (int k = 0; k < a.order; ++k) {
    const double weight = k <= border ? 1 : 0.9;
    a.entries.insert(a.entries.end(), {{k, border, weight}, {k, border + 1, 0.7 * weight}});
    if (k < border) {
      a.entries.insert(a.entries.end(), {{k, k, 0.02}, {border, k, 1}, {border + 1, k, 0.9}});
    }
  }
  const matrix stored = on_executor(a);
  const std::vector<int> order = natural_order(a.order);
  real_lu solver;
  solver.analyse(exec(), stored.pattern(), view(order));
  ASSERT_EQ(solver.factor(exec(), view(stored)).status, factor_status::verified);
  expect_solves(solver, a);
}

TEST_F(Lu, KeepsAGoodDiagonalAndFindsAShuffledOne) {
  const square_problem a = convection(on_cuda ? 8 : 30, 0.5);
  const matrix stored = on_executor(convection(on_cuda ? 8 : 30, 20));
  real_lu solver;
  solver.analyse(exec(), stored.pattern());
  const size_type told = solver.factor_entry_count();
  EXPECT_FALSE(solver.factor(exec(), view(stored)).replanned);
  EXPECT_EQ(solver.factor_entry_count(), told);

  const factor_statistics shuffled = expect_solvable(with_rows_shuffled(a, draws_, 1e8));
  EXPECT_EQ(shuffled.factor_entries, told);
  EXPECT_EQ(shuffled.replans, 0);
}

TEST_F(Lu, FollowsTheCallersOrderOfColumns) {
  square_problem arrow{12, {{0, 0, 30}}};
  for (int k = 1; k < arrow.order; ++k) {
    arrow.entries.insert(arrow.entries.end(), {{k, k, 9}, {0, k, 1}, {k, 0, -2}});
  }
  const square_problem a = with_rows_shuffled(arrow, draws_);
  const auto stored = on_executor<double, std::int64_t>(a);
  std::vector<int> order = natural_order(a.order);
  real_lu solver;
  for (const size_type entries : {12 * 12, 3 * 12 - 2}) {
    solver.analyse(exec(), stored.pattern(), view(order));
    solver.factor(exec(), view(stored));
    EXPECT_EQ(solver.factor_entry_count(), entries);
    expect_solves(solver, a);
    std::ranges::reverse(order);
  }
}

/// Each block's second pivot cancels, and delaying them all would make the border's front dense.
TEST_F(Lu, AcceptsSmallPivotsRatherThanACrowdOfDelays) {
  const int blocks = on_cuda ? 60 : 600;
  square_problem a{2 * blocks + 1, {{2 * blocks, 2 * blocks, 1}}};
  for (int k = 0; k < 2 * blocks; k += 2) {
    a.entries.insert(a.entries.end(), {{k, k, 1},
                                       {k, k + 1, 1},
                                       {k + 1, k, 1},
                                       {k + 1, k + 1, 1 + draws_.between(1e-6, 2e-6)},
                                       {k + 1, 2 * blocks, 1},
                                       {2 * blocks, k + 1, 1}});
  }
  real_lu solver{{.pivoting = pivot_search::always}};
  EXPECT_TRUE(analyse_and_factor(solver, a).replanned);
  EXPECT_LE(solver.statistics().largest_front, 100);
  expect_solves(solver, a);
}

TEST_F(Lu, GivesEachRightHandSideTheBitsThatItHasAlone) {
  const square_problem a = with_rows_shuffled(convection(5, 0.7), draws_, 100);
  real_lu solver;
  analyse_and_factor(solver, a);
  const int count = on_cuda ? 3 : 19;
  const any_numbers b = side(std::size_t{1} * count * a.order);
  const auto rhs = put(b);
  const dense_view<const double, space> sides{view(rhs), a.order, count};
  for (const matrix_form form : {matrix_form::as_stored, matrix_form::transposed}) {
    auto waited = put(b);
    auto enqueued = put(b);
    solver.solve(exec(), sides, {view(waited), a.order, count, dense_layout::row_major}, form);
    solver.solve_factored(exec(), sides, {view(enqueued), a.order, count, dense_layout::row_major},
                          form);
    const any_numbers all = got(waited);
    EXPECT_TRUE(same_bits(all, got(enqueued)));
    const any_numbers last = solve(solver, any_numbers(b.end() - a.order, b.end()), form).x;
    for (int row = 0; row < a.order; ++row) {
      EXPECT_EQ(all[row * count + count - 1], last[row]);
    }
  }
}

TEST_F(Lu, SolvesComplexSystemsInEachForm) {
  for (int seed = 0; seed < (on_cuda ? 1 : 20); ++seed) {
    square_problem a = drawn_integers(draws_, family_count - 1, 20);
    for (square_entry& entry : a.entries) {
      entry.value = {draws_.between(-1, 1), draws_.between(-1, 1)};
    }
    complex_lu solver{{.pivoting = seed % 2 == 0 ? pivot_search::always : pivot_search::if_needed}};
    ASSERT_EQ(analyse_and_factor(solver, a).status, factor_status::verified);
    expect_solves(solver, a);
    a.entries[seed].value.imag(NAN);
    EXPECT_EQ(refactor(solver, a), factor_status::not_finite);
    EXPECT_TRUE(std::isnan(solve_factored(solver, side(a.order))[0].imag()));
  }
  const any_number i{0, 1};
  complex_lu solver;
  EXPECT_EQ(analyse_and_factor(solver, {2, {{0, 0, 1}, {0, 1, i}, {1, 0, i}, {1, 1, -1}}}).status,
            factor_status::singular);
}

TEST_F(Lu, PreconditionsGmresWithTheFactorsOfANearbyMatrix) {
  const square_problem a = convection(6, 0.51);
  real_lu factors;
  analyse_and_factor(factors, convection(6, 0.5));
  const matrix stored = on_executor(a);
  const auto b = put(side(a.order));
  auto x = put(any_numbers(a.order));
  gmres krylov{exec(), a.order};
  const krylov_result result =
      krylov.solve(exec(), view(stored), factor_preconditioner{factors}, view(b), view(x));
  EXPECT_TRUE(result.converged());
  EXPECT_LE(result.iterations, 6);
  EXPECT_LE(backward_error(a, side(a.order), got(x)), 1e-6);
}

#ifndef __CUDACC__
TEST_F(Lu, RepeatsAtAnyThreadCount) {
  const square_problem a = with_rows_shuffled(convection(70, 3), draws_, 1e3);
  const matrix stored = on_executor(a);
  const auto solutions_on = [&](int threads) {
    const host_executor on{threads};
    real_lu solver{{.pivoting = pivot_search::always}};
    solver.analyse(on, stored.pattern());
    solver.factor(on, view(stored));
    auto x = put(side(a.order));
    solver.solve(on, view(x), view(x));
    solver.refactor(on, view(stored));
    solver.solve_factored(on, view(x), view(x), matrix_form::transposed);
    return got(x);
  };
  const any_numbers expected = solutions_on(1);
  EXPECT_TRUE(std::isfinite(expected[0].real()));
  EXPECT_TRUE(same_bits(solutions_on(3), expected));
}
#endif

class PublicSquareMatrices : public Lu {
 protected:
  void SetUp() override {
    if (!data_folder()) {
      GTEST_SKIP() << "set SADDLE_TEST_DATA to the folder of public matrices";
    }
    Lu::SetUp();
  }

  template <class T = double>
  void expect_file_solvable(const std::string& name) {
    SCOPED_TRACE(name);
    const auto file =
        read_matrix_market<any_number>(host_executor{1}, data_folder().value_or("") / name);
    square_problem a{static_cast<int>(file.row_count()), {}};
    for (size_type k = 0; k < file.triplet_count(); ++k) {
      a.entries.push_back({file.rows()[k], file.columns()[k], file.values()[k]});
    }
    if (!on_cuda || large_tests_wanted()) {
      expect_solvable<T>(a);
    }
    expect_solvable<T>(with_rows_shuffled(a, draws_, 1e8));
  }
};

TEST_F(PublicSquareMatrices, AreSolvedAlsoWithTheirRowsShuffledAndScaled) {
  expect_file_solvable("matrices/west0479.mtx");
  if (!on_cuda || large_tests_wanted()) {
    expect_file_solvable("matrices/adder_dcop_05.mtx");
    expect_file_solvable("matrices/cryg2500.mtx");
    expect_file_solvable("more/matrices/bayer10.mtx");
    expect_file_solvable("more/matrices/rajat19.mtx");
    expect_file_solvable<computable_complex>("more/matrices/young1c.mtx");
  }
}

}  // namespace
}  // namespace saddle::test::factoring
