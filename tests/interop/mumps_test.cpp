// What is particular to the MUMPS adapter: its options, its pivots and its orderings.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "interop/mumps_cases.hpp"

namespace saddle::test {
namespace {

class Mumps : public executor_test {};

TEST_F(Mumps, AgreesWithSparseLdltOnTheInertiaOfNonconvexProblems) {
  const int size = on_cuda ? 1 : 4;
  for (bench::symmetric_problem a :
       {bench::boundary_control(8 * size), bench::convex_fit(100 * size),
        bench::optimal_control(5 * size), bench::power_grid(20 * size)}) {
    for (int variable = 0; variable < a.primal_count; variable += 2) {
      factoring::diagonal_of(a, variable) -= 5;
    }
    const auto matrix = factoring::upload(exec(), a);
    const auto inertia_by = [&](auto solver) {
      solver.analyse(exec(), matrix.pattern());
      solver.factor(exec(), view(matrix));
      return factoring::counts(solver.inertia());
    };
    const auto expected = inertia_by(mumps_solver{{.pivot_threshold = 0.01}});
    EXPECT_NE(expected, factoring::planted_counts(a));
    EXPECT_EQ(inertia_by(sparse_ldlt{exec()}), expected) << "order " << a.order;
  }
}

TEST_F(Mumps, RefusesBadOptions) {
  EXPECT_TRUE(fails_with([] { mumps_solver{mumps_options{.pivot_threshold = 2}}; }, "0.5", "2"));
  EXPECT_TRUE(fails_with([] { mumps_solver{mumps_options{.zero_pivot = 0}}; }, "zero_pivot"));
}

TEST_F(Mumps, FindsNothingInAFullMatrixWithNoLowerTriangle) {
  const auto offsets = to_buffer(exec(), std::vector<std::int32_t>{0, 1, 1});
  const auto columns = to_buffer(exec(), std::vector<std::int32_t>{1});
  const auto values = to_buffer(exec(), numbers{0});
  const csr_view<const double, space> matrix{2, 2, view(offsets), view(columns), view(values)};
  mumps_solver solver;
  solver.analyse(exec(), matrix.pattern(), triangle::full);
  solver.factor(exec(), matrix);
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{0, 0, 2}));
}

/// [0 B; B 0] has no pivot where the analysis expects one, so the factors outgrow its estimate.
TEST_F(Mumps, PivotsAroundAZeroDiagonalWithMoreWorkspace) {
  constexpr size_type half = 400;
  random_source random{3};
  dense_rows dense(2 * half, numbers(2 * half));
  numbers rhs(2 * half);
  for (size_type i = 0; i < half; ++i) {
    for (int k = 0; k < 5; ++k) {
      const size_type j = k == 0 ? i : random.below(half);
      const double value = k == 0 ? 1 : draw_between(random, -0.2, 0.2);
      dense[j][half + i] = dense[half + i][j] += value;
      rhs[j] += value;
      rhs[half + i] += value;
    }
  }
  const auto matrix = sparse(exec(), dense);
  mumps_solver solver{mumps_options{.pivot_threshold = 0.5}};
  solver.analyse(exec(), matrix.pattern());
  solver.factor(exec(), view(matrix));
  EXPECT_TRUE(solver.inertia() == (kkt::inertia{half, half, 0}));
  auto x = to_buffer(exec(), rhs);
  solver.solve(exec(), view(x), view(x));
  EXPECT_TRUE(close_to(to_host(exec(), x), numbers(2 * half, 1), 1e-12));
}

/// The KKT matrix of a control problem on a grid, late in an interior-point method.
dense_rows grid_control(size_type side, random_source& random) {
  const size_type nodes = side * side;
  dense_rows dense(3 * nodes, numbers(3 * nodes));
  for (size_type k = 0; k < 2 * nodes; ++k) {
    dense[k][k] = draw_between(random, 0.5, 1.5) * (random.below(5) == 0 ? 1e5 : 1e-5);
  }
  for (size_type k = 0; k < nodes; ++k) {
    const auto couple = [&](size_type variable, double value) {
      dense[2 * nodes + k][variable] = dense[variable][2 * nodes + k] = value;
    };
    couple(k, 4);
    couple(nodes + k, -0.01);
    for (const size_type neighbour : {k - side, k - 1, k + 1, k + side}) {
      if (neighbour >= 0 && neighbour < nodes) {
        couple(neighbour, -1);
      }
    }
  }
  return dense;
}

TEST_F(Mumps, EveryOrderingRepeatsAndALowThresholdCostsNoAccuracy) {
  random_source random{5};
  const dense_rows dense = grid_control(9, random);
  const auto matrix = sparse(exec(), dense);
  const numbers rhs(dense.size(), 1);
  const numbers expected = solved(dense, rhs);
  using enum mumps_ordering;
  for (const auto ordering : {automatic, minimum_fill, minimum_degree, nested_dissection}) {
    const auto solution = [&] {
      mumps_solver solver{{.ordering = ordering}};
      solver.analyse(exec(), matrix.pattern());
      solver.factor(exec(), view(matrix));
      auto x = to_buffer(exec(), rhs);
      solver.solve(exec(), view(x), view(x));
      return to_host(exec(), x);
    };
    const numbers first = solution();
    EXPECT_TRUE(close_to(first, expected, 1e-10));
    EXPECT_EQ(solution(), first);
  }
}

TEST_F(Mumps, DissectsGraphsThatHaveNoSeparator) {
  for (const size_type order : {1, 2, 3, 40}) {
    for (const double coupling : {0.0, 1.0}) {
      dense_rows dense(order, numbers(order, coupling));
      for (size_type k = 0; k < order; ++k) {
        dense[k][k] = 2;
      }
      const auto matrix = sparse(exec(), dense);
      mumps_solver solver{{.ordering = mumps_ordering::nested_dissection}};
      solver.analyse(exec(), matrix.pattern());
      solver.factor(exec(), view(matrix));
      EXPECT_TRUE(solver.inertia() == (kkt::inertia{order, 0, 0}));
    }
  }
}

TEST_F(Mumps, FindsDependentEqualitiesBesideAWideRangeOfCurvatures) {
  constexpr size_type variables = 30;
  constexpr size_type order = variables + 12;
  random_source random{7};
  int missed = 0;
  for (int trial = 0; trial < 20; ++trial) {
    dense_rows dense(order, numbers(order));
    for (size_type j = 0; j < variables; ++j) {
      dense[j][j] = std::pow(10, draw_between(random, -6, 0));
    }
    for (size_type i = variables; i < order - 1; ++i) {
      for (const size_type j : {i - variables, random.below(variables), random.below(variables)}) {
        const auto value = static_cast<double>(1 + random.below(3));
        dense[i][j] += value;
        dense[order - 1][j] += i < variables + 2 ? value : 0;
      }
    }
    const auto matrix = sparse(exec(), dense);
    mumps_solver solver;
    solver.analyse(exec(), matrix.pattern());
    solver.factor(exec(), view(matrix));
    missed += solver.inertia().zero == 0 ? 1 : 0;
  }
  EXPECT_LE(missed, 1);  // Rounding can hide a zero at any threshold.
}

TEST_F(Mumps, AHigherThresholdDelaysMorePivots) {
  random_source random{5};
  const auto earlier = sparse(exec(), grid_control(9, random));
  const auto matrix = sparse(exec(), grid_control(9, random));
  mumps_solver solver;
  solver.analyse(exec(), matrix.pattern());
  solver.factor(exec(), view(earlier));  // so that the order does not suit the matrix
  solver.factor(exec(), view(matrix));
  const mumps_statistics low = solver.statistics();
  EXPECT_GT(low.factor_entries, matrix.entry_count());
  EXPECT_EQ(solver.pivot_threshold(), 1e-6);
  solver.set_pivot_threshold(0.5);
  solver.factor(exec(), view(matrix));
  EXPECT_GT(solver.statistics().delayed_pivots, low.delayed_pivots);
  EXPECT_GT(solver.statistics().factor_entries, low.factor_entries);
  EXPECT_TRUE(fails_with([&] { solver.set_pivot_threshold(-1); }, "from 0 to 0.5"));
}

TEST_F(Mumps, RaisesAThresholdThatRefinementCannotMakeUpFor) {
  constexpr size_type order = 30;
  random_source random{6};
  dense_rows dense(order, numbers(order));
  for (size_type i = 0; i < order; ++i) {
    for (size_type j = 0; j < i; ++j) {
      dense[i][j] = dense[j][i] = draw_between(random, 0.5, 1);
    }
    dense[i][i] = 1e-17;
  }
  const auto matrix = sparse(exec(), dense);
  mumps_solver solver{{.pivot_threshold = 1e-30, .zero_pivot = 1e-40}};
  solver.analyse(exec(), matrix.pattern());
  solver.factor(exec(), view(matrix));
  EXPECT_EQ(solver.pivot_threshold(), 0.01);
  const numbers rhs(order, 1);
  auto x = to_buffer(exec(), rhs);
  solver.solve(exec(), view(x), view(x));
  EXPECT_TRUE(close_to(to_host(exec(), x), solved(dense, rhs), 1e-10));
}

}  // namespace
}  // namespace saddle::test
