// Solutions, from every form of matrix and of right-hand side.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <saddle/solver/factorization.hpp>

#include "direct/direct_test.hpp"
#include "support/matrix_file.hpp"

namespace saddle::test::factoring {
namespace {

static_assert(symmetric_factorization<ldlt, executor_type>);
static_assert(symmetric_factorization<cholesky, executor_type, std::int32_t, std::int64_t>);
static_assert(symmetric_factorization<ldlt, executor_type, std::int64_t>);
static_assert(std::is_nothrow_move_constructible_v<ldlt> && !std::is_copy_constructible_v<ldlt>);

using Solves = direct_test;

std::vector<symmetric_problem> every_kind(bench::iterate point) {
  const int size = on_cuda ? 1 : 3;
  return {bench::laplacian_2d(20 * size),
          bench::laplacian_3d(5 + 3 * size),
          bench::boundary_control(12 * size, point),
          bench::convex_fit(150 * size, point),
          bench::optimal_control(12 * size, point),
          bench::power_grid(30 * size, point),
          bench::dense_row_and_column(500 * size, point),
          bench::equal_rows(300 * size, 2)};
}

TEST_F(Solves, EveryKindOfMatrixShiftedAndNot) {
  const auto shifted = every_kind({.dual_shift = 1e-8});
  const auto unshifted = every_kind({.seed = 2});
  for (std::size_t kind = 0; kind < shifted.size(); ++kind) {
    SCOPED_TRACE(::testing::Message() << "kind " << kind);
    ldlt solver;
    analyse(solver, shifted[kind]);
    for (const symmetric_problem& a : {shifted[kind], unshifted[kind]}) {
      EXPECT_EQ(factor(solver, a).status, factor_status::verified);
      expect_planted(solver, a);
    }
  }
}

TEST_F(Solves, EveryKindMadeDefiniteNeedsNoRefinement) {
  for (const symmetric_problem& kind : every_kind({})) {
    SCOPED_TRACE(::testing::Message() << "order " << kind.order);
    const symmetric_problem a = bench::made_definite(kind);
    cholesky solver{{.refinement_steps = 0}};
    EXPECT_EQ(analyse_and_factor(solver, a).status, factor_status::verified);
    expect_planted(solver, a);
  }
}

TEST_F(Solves, FromEachTriangleWithNoDiagonalStored) {
  const symmetric_problem a = paired_halves(20, 0);
  const numbers b = drawn(a.order);
  ldlt solver;
  analyse_and_factor(solver, a);
  expect_planted(solver, a);
  const numbers expected = solve(solver, b).x;
  for (const triangle stored : {triangle::lower, triangle::upper, triangle::full}) {
    const matrix given = upload(exec(), a, stored, false);
    solver.analyse(exec(), given.pattern(), stored);
    solver.factor(exec(), view(given));
    expect_planted(solver, a);
    solver.refactor(exec(), view(given));
    const numbers x = solve_factored(solver, b);
    for (int k = 0; k < a.order; ++k) {
      EXPECT_NEAR(x[k], expected[k], 1e-13);
    }
  }
}

TEST_F(Solves, WideIndicesAndOffsetsChangeNoBit) {
  const symmetric_problem a = paired_halves(20, 0);
  const auto solution = [&]<class Index, class Offset>(Index, Offset) {
    const auto full = upload<Index, Offset>(exec(), a, triangle::full);
    const std::vector<int> natural = natural_order(a.order);
    const std::vector<Index> order(natural.rbegin(), natural.rend());
    ldlt solver;
    solver.analyse(exec(), full.pattern(), triangle::full, view(order));
    solver.factor(exec(), view(full));
    solver.refactor(exec(), view(full));
    return solve_factored(solver, drawn(a.order));
  };
  const numbers narrow = solution(std::int32_t{}, std::int32_t{});
  EXPECT_LE(backward_error(a, drawn(a.order), narrow), accurate);
  EXPECT_TRUE(same_bits(solution(std::int32_t{}, std::int64_t{}), narrow));
  EXPECT_TRUE(same_bits(solution(std::int64_t{}, std::int64_t{}), narrow));
}

TEST_F(Solves, OfOrderZeroAndOfNoSides) {
  ldlt indefinite;
  cholesky definite;
  for (either_solver* solver : std::vector<either_solver*>{&indefinite, &definite}) {
    EXPECT_EQ(analyse_and_factor(*solver, from_rows({})).status, factor_status::verified);
    EXPECT_EQ(counts(solver->inertia()), counts(0, 0, 0));
    EXPECT_EQ(solver->factor_entry_count(), 0);
    EXPECT_EQ(solve(*solver, {}).backward_error, 0);
    EXPECT_EQ(refactor(*solver, from_rows({})).status, factor_status::verified);
    solve_factored(*solver, {});

    analyse_and_factor(*solver, from_rows({{2}, {1, 2}}));
    const dense_view<double, space> none{{}, 2, 0};
    EXPECT_EQ(solver->solve(exec(), none, none).backward_error, 0);
    solver->solve_factored(exec(), none, none);
  }
}

TEST_F(Solves, ASideOfZerosIsExactAndOneThatIsNotFiniteShows) {
  const symmetric_problem a = paired_halves(6, 1);
  ldlt solver;
  analyse_and_factor(solver, a);
  numbers b(a.order);
  const solved zero = solve(solver, b);
  EXPECT_EQ(zero.x, b);
  EXPECT_EQ(zero.backward_error, 0);
  for (const double bad : {double{NAN}, HUGE_VAL}) {
    b[3] = bad;
    const solved spoilt = solve(solver, b);
    EXPECT_TRUE(std::isnan(spoilt.backward_error));
    EXPECT_FALSE(spoilt.replanned);
    EXPECT_EQ(backward_error(a, b, spoilt.x), HUGE_VAL);
  }
  expect_solves(solver, a);
}

class ManySides : public direct_test {
 protected:
  static constexpr double padding = -7;

  /// Some columns in one layout, with an element of padding after each line.
  struct block {
    int rows;
    int count;
    dense_layout layout;

    [[nodiscard]] bool by_columns() const { return layout == dense_layout::column_major; }
    [[nodiscard]] int step() const { return 1 + (by_columns() ? rows : count); }

    [[nodiscard]] numbers packed(const std::vector<numbers>& columns) const {
      numbers storage(std::size_t{1} * step() * (by_columns() ? count : rows), padding);
      for (int j = 0; j < count; ++j) {
        for (int i = 0; i < rows; ++i) {
          storage[by_columns() ? j * step() + i : i * step() + j] = columns[j][i];
        }
      }
      return storage;
    }

    [[nodiscard]] dense_view<double, space> in(buffer<double, space>& storage) const {
      return {view(storage), rows, count, layout, step()};
    }
  };
};

TEST_F(ManySides, HaveTheBitsThatEachHasAlone) {
  const symmetric_problem a = bench::boundary_control(on_cuda ? 4 : 20);
  ldlt solver;
  analyse_and_factor(solver, a);
  expect_planted(solver, a);
  std::vector<numbers> sides;
  std::vector<numbers> solutions;
  numbers errors;
  for (int k = 0; k < 19; ++k) {
    sides.push_back(k == 1 ? numbers(a.order) : drawn(a.order, k));
    const solved alone = solve(solver, sides.back());
    solutions.push_back(alone.x);
    errors.push_back(alone.backward_error);
  }
  using enum dense_layout;
  for (const auto& [count, from, to] : {std::tuple{19, column_major, row_major},
                                        {5, row_major, column_major},
                                        {2, row_major, row_major}}) {
    SCOPED_TRACE(::testing::Message() << count << " sides");
    const block given{a.order, count, from};
    const block wanted{a.order, count, to};
    const double worst = *std::max_element(errors.begin(), errors.begin() + count);
    auto rhs = to_buffer(exec(), given.packed(sides));
    auto x = to_buffer(exec(), wanted.packed(sides));
    EXPECT_EQ(solver.solve(exec(), given.in(rhs), wanted.in(x)).backward_error, worst);
    EXPECT_TRUE(same_bits(to_host(exec(), x), wanted.packed(solutions)));
    EXPECT_EQ(to_host(exec(), rhs), given.packed(sides));

    solver.solve(exec(), given.in(rhs), given.in(rhs));
    EXPECT_TRUE(same_bits(to_host(exec(), rhs), given.packed(solutions))) << ", in place";

    x = to_buffer(exec(), wanted.packed(sides));
    solver.solve_factored(exec(), wanted.in(x), wanted.in(x));
    EXPECT_TRUE(same_bits(to_host(exec(), x), wanted.packed(solutions))) << ", enqueued";
    EXPECT_EQ(summary_of(solver).backward_error, worst);
  }
}

TEST_F(ManySides, AreNotSpoiltByOneThatIsNaN) {
  const symmetric_problem a = paired_halves(10, 1);
  ldlt solver;
  analyse_and_factor(solver, a);
  const numbers b = drawn(a.order);
  const block sides{a.order, 2, dense_layout::column_major};
  auto x = to_buffer(exec(), sides.packed({numbers(a.order, NAN), b}));
  EXPECT_TRUE(std::isnan(solver.solve(exec(), sides.in(x), sides.in(x)).backward_error));
  EXPECT_TRUE(
      same_bits(to_host(exec(), view(x).subview(sides.step(), a.order)), solve(solver, b).x));
}

TEST_F(Solves, RepeatBitForBitOnAnyNumberOfThreads) {
  const symmetric_problem definite = bench::laplacian_3d(on_cuda ? 8 : 20);
  const symmetric_problem indefinite = bench::boundary_control(on_cuda ? 8 : 50);
  const auto solution = [&](either_solver&& solver, const symmetric_problem& a, int threads) {
#ifdef __CUDACC__
    static_cast<void>(threads);
    const executor_type& on = exec();
#else
    const executor_type on{threads};
#endif
    const matrix lower = upload(on, a);
    auto x = to_buffer(on, drawn(a.order));
    solver.analyse(on, lower.pattern());
    solver.factor(on, view(lower));
    solver.solve(on, view(x), view(x));
    return to_host(on, x);
  };
  const auto solutions = [&](int threads) {
    return std::pair{
        solution(cholesky{{.ordering = ordering_method::nested_dissection}}, definite, threads),
        solution(ldlt{{.pivoting = pivot_search::always}}, indefinite, threads)};
  };
  const auto expected = solutions(1);
  for (const int threads : on_cuda ? std::vector{1} : std::vector{2, 7}) {
    const auto found = solutions(threads);
    EXPECT_TRUE(same_bits(found.first, expected.first)) << ", " << threads << " threads";
    EXPECT_TRUE(same_bits(found.second, expected.second)) << ", " << threads << " threads";
  }
}

/// The inertias are from LAPACK's dense factorisation.
class PublicMatrices : public direct_test {
 protected:
  void SetUp() override {
    if (!data_folder()) {
      GTEST_SKIP() << "set SADDLE_TEST_DATA to the folder of public matrices";
    }
    direct_test::SetUp();
  }

  static symmetric_problem read(const std::string& name, int positive) {
    const auto [list, values] = read_triplets(data_folder().value_or("") / "matrices" / name);
    entry_list entries;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (const auto [row, column] = list.cells[k]; row >= column) {
        entries.push_back({static_cast<int>(row), static_cast<int>(column), values[k]});
      }
    }
    return from_entries(static_cast<int>(list.rows), positive, entries);
  }
};

TEST_F(PublicMatrices, TwoIteratesOfAnOptimalPowerFlow) {
  const symmetric_problem first = read("ACTIVSg200_kkt_01.mtx", 2768);
  const symmetric_problem second = read("ACTIVSg200_kkt_02.mtx", 2768);
  ldlt solver;
  analyse_and_factor(solver, first);
  expect_planted(solver, first);
  factor(solver, second);
  expect_planted(solver, second);
}

TEST_F(PublicMatrices, AControlProblemWithZeroPivots) {
  const symmetric_problem a = read("hangGlider_2.mtx", 914);
  ldlt solver;
  analyse_and_factor(solver, a);
  expect_planted(solver, a);
}

TEST_F(PublicMatrices, AStiffnessMatrix) {
  const symmetric_problem a = read("bcsstk13.mtx", 2003);
  cholesky solver;
  analyse_and_factor(solver, a);
  expect_planted(solver, a);
}

}  // namespace
}  // namespace saddle::test::factoring
