// The sparse factorisations, against dense elimination.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <utility>
#include <vector>

#include "interop/mumps_cases.hpp"
#ifdef __CUDACC__
#include "support/graph.cuh"
#endif

namespace saddle::test {
namespace {

/// HyKKT alone needs to know how many rows are variables.
template <class Solver>
Solver make_solver(size_type variables) {
  if constexpr (std::same_as<Solver, hykkt_on_mumps>) {
    return {mumps_solver{}, variables, {.relative_tolerance = 1e-13}};
  } else {
    return Solver{};
  }
}

template <class Solver>
class Factorization : public executor_test {
 protected:
  static_assert(symmetric_factorization<Solver, executor_type>);
  static constexpr bool is_definite = std::same_as<Solver, sparse_cholesky<space>>;

  void SetUp() override {
    executor_test::SetUp();
    if (!IsSkipped() && fails_with([&] { factored({{1}}); }, "cuDSS cannot start")) {
      GTEST_SKIP() << "cuDSS cannot start without a real GPU";
    }
  }

  Solver factored(const dense_rows& dense) {
    const auto matrix = sparse(exec(), dense);
    auto solver = make_solver<Solver>(std::ssize(dense));
    solver.analyse(exec(), matrix.pattern());
    solver.factor(exec(), view(matrix));
    return solver;
  }

  void solve(Solver& solver, array_view<const double, space> rhs, array_view<double, space> x) {
    static_cast<void>(solver.solve(exec(), rhs, x));
  }
};

#if defined(SADDLE_HAS_CUDSS) && defined(__CUDACC__)
using every_solver = ::testing::Types<sparse_ldlt<space>, sparse_cholesky<space>, mumps_solver,
                                      hykkt_on_mumps, cudss_solver, cudss_on_stand_in>;
#else
using every_solver =
    ::testing::Types<sparse_ldlt<space>, sparse_cholesky<space>, mumps_solver, hykkt_on_mumps>;
#endif
TYPED_TEST_SUITE(Factorization, every_solver);

TYPED_TEST(Factorization, SolvesFromAnyTriangleAndAgainWithNewValues) {
  const executor_type& exec = this->exec();
  for (int seed = 0; seed < (on_cuda ? 9 : 60); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_source random{static_cast<std::uint64_t>(seed)};
    const auto stored = static_cast<triangle>(seed % 3);
    const size_type positive = random.below(20);
    const size_type negative = this->is_definite ? 0 : random.below(12);
    dense_rows dense = quasi_definite(random, positive, negative);
    auto solver = make_solver<TypeParam>(positive);
    solver.analyse(exec, sparse(exec, dense, stored).pattern(), stored);
    for (int round = 0; round < 2; ++round) {
      numbers rhs(dense.size());
      for (std::size_t i = 0; i < dense.size(); ++i) {
        rhs[i] = draw_between(random, -5, 5);
        dense[i][i] *= 1 + round;
      }
      {
        const auto matrix = sparse(exec, dense, stored);
        solver.factor(exec, view(matrix));
      }
      EXPECT_TRUE(solver.inertia() == (kkt::inertia{positive, negative, 0}));
      auto b = to_buffer(exec, rhs);
      auto x = make_buffer<double>(exec, b.size());
      this->solve(solver, view(b), view(x));
      EXPECT_TRUE(close_to(to_host(exec, x), solved(dense, rhs), 1e-10));
      this->solve(solver, view(b), view(b));
      EXPECT_TRUE(close_to(to_host(exec, b), solved(dense, rhs), 1e-10)) << ", in place";
    }
  }
}

TYPED_TEST(Factorization, CountsZerosAndRefusesToSolveWithThem) {
  auto x = to_buffer(this->exec(), numbers{1, 2, 3});
  const std::pair<dense_rows, size_type> cases[] = {{{{1, 2, 0}, {2, 4, 0}, {0, 0, -1}}, 1},
                                                    {{{3, 0, 0}, {0, 0, 0}, {0, 0, 0}}, 2},
                                                    {{{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}, 3},
                                                    {{{1, 0, 0}, {0, never_read, 0}, {0, 0, 1}}, 3},
                                                    {{{1, 0, 0}, {0, HUGE_VAL, 0}, {0, 0, 1}}, 3}};
  for (const auto& [dense, zeros] : cases) {
    auto solver = this->factored(dense);
    EXPECT_EQ(solver.inertia().zero, this->is_definite ? 3 : zeros);
    const char* const cause = std::isfinite(dense[1][1]) ? "singular" : "not finite";
    EXPECT_TRUE(fails_with([&] { this->solve(solver, view(x), view(x)); }, cause));
  }
  EXPECT_EQ(to_host(this->exec(), x), (numbers{1, 2, 3}));
}

TYPED_TEST(Factorization, RecoversFromASingularMatrix) {
  auto solver = this->factored({{1, 1}, {1, 1}});
  const auto matrix = sparse(this->exec(), {{2, 1}, {1, 1}});
  solver.factor(this->exec(), view(matrix));
  auto x = to_buffer(this->exec(), numbers{4, 3});
  this->solve(solver, view(x), view(x));
  EXPECT_TRUE(close_to(to_host(this->exec(), x), {1, 2}, 1e-14));
}

TYPED_TEST(Factorization, TakesNoRowsOrNoEntries) {
  auto solver = this->factored({});
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{0, 0, 0}));
  this->solve(solver, {}, {});

  const auto offsets = to_buffer(this->exec(), std::vector<std::int32_t>(4));
  const csr_view<const double, space> nothing{3, 3, view(offsets), {}, {}};
  solver.analyse(this->exec(), nothing.pattern());
  solver.factor(this->exec(), nothing);
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{0, 0, 3}));
}

TYPED_TEST(Factorization, NamesEachMisuse) {
  const executor_type& exec = this->exec();
  const dense_rows dense{{2, 1}, {1, 2}};
  const auto lower = sparse(exec, dense);
  const auto full = sparse(exec, dense, triangle::full);
  const csr_pattern<space> wide{2, 3, lower.row_offsets(), lower.columns()};
  auto x = to_buffer(exec, numbers{3, 3});
  const auto part = view(x).subview(0, 1);
  auto solver = make_solver<TypeParam>(2);

  EXPECT_TRUE(fails_with([&] { solver.factor(exec, view(lower)); }, "analyse must come first"));
  solver.analyse(exec, lower.pattern());
  EXPECT_TRUE(fails_with([&] { static_cast<void>(solver.inertia()); }, "factor must come first"));
  EXPECT_TRUE(fails_with([&] { this->solve(solver, view(x), view(x)); }, "factor must come first"));
  solver.factor(exec, view(lower));

  EXPECT_TRUE(fails_with([&] { solver.analyse(exec, wide); }, "square", "2 x 3"));
  EXPECT_TRUE(fails_with([&] { solver.analyse(exec, full.pattern()); }, "row 0", "lower"));
  EXPECT_TRUE(fails_with([&] { solver.analyse(exec, lower.pattern(), triangle::upper); }, "row 1",
                         "upper"));
  EXPECT_TRUE(fails_with([&] { solver.factor(exec, view(full)); }, "4 entries", "with 3"));
  EXPECT_TRUE(fails_with([&] { this->solve(solver, part, view(x)); }, "rhs has 1"));
  EXPECT_TRUE(fails_with([&] { this->solve(solver, view(x), part); }, "solution has 1"));
#ifdef __CUDACC__
  const captured_graph graph{
      exec, [&] { EXPECT_TRUE(fails_with([&] { solver.factor(exec, view(lower)); }, "graph")); }};
#endif

  // None of those harmed the factors, and they move with the solver.
  auto moved = std::move(solver);
  this->solve(moved, view(x), view(x));
  EXPECT_TRUE(close_to(to_host(exec, x), {1, 1}, 1e-14));
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(fails_with([&] { solver.factor(exec, view(lower)); }, "moved from"));
}

TYPED_TEST(Factorization, RefusesAFullMatrixThatIsNotSymmetricBeyondRounding) {
  const executor_type& exec = this->exec();
  const auto rounded = sparse(exec, {{4, 1}, {1 + 4e-16, 4}}, triangle::full);
  const auto uneven = sparse(exec, {{4, 1}, {3, 4}}, triangle::full);
  auto solver = make_solver<TypeParam>(2);
  solver.analyse(exec, rounded.pattern(), triangle::full);
  solver.factor(exec, view(rounded));
  EXPECT_TRUE(fails_with([&] { solver.factor(exec, view(uneven)); }, "not symmetric", "(0, 1) is 1",
                         "(1, 0) is 3", "kkt::triangle::lower"));
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{2, 0, 0}));

  const auto upper = sparse(exec, {{4, 1}, {1, 4}}, triangle::upper);
  solver.analyse(exec, upper.pattern(), triangle::full);
  EXPECT_TRUE(fails_with([&] { solver.factor(exec, view(upper)); }, "not symmetric"));
}

TYPED_TEST(Factorization, RefusesAnotherPatternAndArraysThatAreNotCanonical) {
  const executor_type& exec = this->exec();
  auto solver = this->factored({{4, 1, 0}, {1, 4, 0}, {0, 0, 4}});
  const auto other = sparse(exec, {{4, 0, 1}, {0, 4, 0}, {1, 0, 4}});
  const csr_view adopted{3, 3, other.row_offsets(), other.columns(), other.values()};
  EXPECT_TRUE(fails_with([&] { solver.factor(exec, view(other)); }, "another pattern"));
  EXPECT_TRUE(fails_with([&] { solver.factor(exec, adopted); }, "another pattern"));
  const auto columns = to_buffer(exec, std::vector{0, 1, 2, 0});
  const csr_pattern unsorted{3, 3, other.row_offsets(), view(columns)};
  EXPECT_TRUE(fails_with([&] { solver.analyse(exec, unsorted); }, "sorted", "to_csr"));
}

#if defined(SADDLE_HAS_CUDSS) && defined(__CUDACC__)
class CudssCalls : public Factorization<cudss_on_stand_in> {
 protected:
  void TearDown() override { EXPECT_EQ(cudss_stand_in.objects, 0); }

  static constexpr kkt::inertia broken{0, 0, 2};
  const dense_rows dense_{{2, 1}, {1, -1}};
};

TEST_F(CudssCalls, ReportAFailureInEachPhaseAndRecover) {
  const auto matrix = sparse(exec(), dense_);
  auto solver = factored(dense_);
  auto x = to_buffer(exec(), numbers{4, -1});
  const auto analyse = [&] { solver.analyse(exec(), matrix.pattern()); };
  const auto factor = [&] { solver.factor(exec(), view(matrix)); };
  const auto solve = [&] { solver.solve(exec(), view(x), view(x)); };

  cudss_stand_in.next = {.status = CUDSS_STATUS_ALLOC_FAILED};
  EXPECT_TRUE(fails_with(analyse, "cannot analyse the pattern for lack of memory"));
  cudss_stand_in.next = {.info = 7};
  EXPECT_TRUE(fails_with(analyse, "analyse", "CUDSS_DATA_INFO 7"));
  cudss_stand_in.next = {.info = 7};
  EXPECT_TRUE(fails_with(solve, "solve", "CUDSS_DATA_INFO 7"));
  cudss_stand_in.next = {.info = 7};
  factor();
  EXPECT_TRUE(solver.inertia() == broken);
  cudss_stand_in.next = {.status = CUDSS_STATUS_EXECUTION_FAILED, .info = 7};
  EXPECT_TRUE(fails_with(factor, "cannot factor the matrix"));
  EXPECT_TRUE(fails_with(solve, "factor must come first"));

  factor();
  solve();
  EXPECT_TRUE(close_to(to_host(exec(), x), {1, 2}, 1e-14));
}

TEST_F(CudssCalls, RefuseALibraryOfAnotherRelease) {
  cudss_stand_in.other_release = true;
  EXPECT_TRUE(fails_with([&] { factored(dense_); }, "compiled for cuDSS", "it loaded is"));
  cudss_stand_in = {};
}

TEST_F(CudssCalls, TakePivotsThatOverflowForABreakdown) {
  EXPECT_EQ(factored({{1, 1e200, 1e200}, {1e200, 1, 0}, {1e200, 0, 1}}).inertia().zero, 3);
}

TEST_F(CudssCalls, ReplacePivotsBelowTheChosenSize) {
  const auto matrix = sparse(exec(), {{1e-4, 0}, {0, -1}});
  cudss_on_stand_in solver{{.zero_pivot = 1e-3}};
  solver.analyse(exec(), matrix.pattern());
  solver.factor(exec(), view(matrix));
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{0, 1, 1}));
}

TEST_F(CudssCalls, TakeEachExecutorsStreamAndEndOnThatOfTheAnalysis) {
  {
    const auto matrix = sparse(exec(), dense_);
    auto solver = factored(dense_);
    const extra_stream other;
    solver.factor(other.exec(), view(matrix));
    EXPECT_EQ(cudss_stand_in.last_stream, other.exec().stream());
  }
  EXPECT_EQ(cudss_stand_in.last_stream, exec().stream());
}
#endif

}  // namespace
}  // namespace saddle::test
