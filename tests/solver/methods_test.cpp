// Each Krylov method against the textbook, in both of its layers.

#include <gtest/gtest.h>

#include <complex>
#include <cstdint>

#include <saddle/solver.hpp>

#include "solver/krylov_test.hpp"

namespace saddle::test {
namespace {

class Methods : public krylov_test {
 protected:
  static textbook::matrix matrix_for(method chosen, std::int64_t side, double imaginary = 0) {
    const bool symmetric = chosen == method::cg || chosen == method::minres;
    const auto a = textbook::convection(side, symmetric ? 0 : 0.5, {4.5, imaginary});
    return chosen == method::cg ? a : textbook::with_mixed_signs(a);
  }

  /// GMRES restarts after 10 steps, so it takes groups of every size, and two warps' turns.
  static trial cut_short(method chosen) {
    return {chosen,
            {.relative_tolerance = 0, .max_iterations = chosen == method::bicgstab ? 3 : 12},
            {},
            10};
  }

  static void expect_textbook(const trial& how, const solution& found, const textbook::matrix& a,
                              const textbook::matrix& m, const textbook::vector& b,
                              double tolerance) {
    const size_type steps = how.options.max_iterations;
    const auto expected =
        how.chosen == method::bicgstab ? textbook::bicgstab(a, m, b, steps)
        : how.chosen == method::minres
            ? textbook::least_residual(a, m, m, b, steps, steps)
            : textbook::least_residual(a, m, textbook::identity(a.rows), b, steps, how.restart);
    EXPECT_EQ(found.iterations, steps);
    EXPECT_LE(distance(found.x, expected), tolerance);
    EXPECT_NEAR(found.residual / textbook::norm(b), relative_residual(a, b, found), tolerance);
  }

  template <class T>
  void expect_textbook_with_jacobi(method chosen, double tolerance) {
    SCOPED_TRACE(chosen);
    const auto matrix = matrix_for(chosen, 9, complex_scalar<T> ? 2 : 0);
    const auto b = side(matrix.rows, complex_scalar<T>);
    const auto a = stored<T>(exec(), matrix);
    const jacobi diagonal{exec(), view(a), form_for(chosen)};
    const trial how = cut_short(chosen);
    expect_textbook(how, attempt(exec(), how, product_with(a), b, diagonal), matrix,
                    textbook::inverse_diagonal(matrix, chosen == method::minres), b, tolerance);
    const solution found =
        attempt(exec(), {chosen, {.relative_tolerance = tolerance}}, product_with(a), b, diagonal);
    EXPECT_EQ(found.status, krylov_status::converged);
    EXPECT_LE(relative_residual(matrix, b, found), 1.01 * tolerance);
  }
};

TEST_F(Methods, IteratesAreTheTextbooksWithEachKindOfPreconditioner) {
  for (const method chosen : indefinite_methods) {
    expect_textbook_with_jacobi<double>(chosen, 1e-11);
    SCOPED_TRACE(chosen);
    const auto matrix = matrix_for(chosen, 23);
    const auto b = side(matrix.rows);
    const trial how = cut_short(chosen);
    const solution plain = solve(how, matrix, b);
    EXPECT_EQ(plain.status, krylov_status::iteration_limit);
    expect_textbook(how, plain, matrix, textbook::identity(matrix.rows), b, 1e-10);

    const auto smoother = textbook::convection(23, 0, 9);
    expect_textbook(how,
                    attempt(exec(), how, product_with(stored(exec(), matrix)), b,
                            product_with(stored(exec(), smoother))),
                    matrix, smoother, b, 1e-10);
  }
}

TEST_F(Methods, WorkInFloatAndInComplex) {
  for (const method chosen : {method::minres, method::bicgstab, method::gmres}) {
    expect_textbook_with_jacobi<float>(chosen, 1e-4);
  }
  for (const method chosen : {method::bicgstab, method::gmres}) {
    expect_textbook_with_jacobi<std::complex<double>>(chosen, 1e-11);
#ifndef __CUDACC__  // Its kernels differ from those above only in their conversions.
    expect_textbook_with_jacobi<std::complex<float>>(chosen, 1e-4);
#endif
  }
}

TEST_F(Methods, NeitherPollingNorEnqueueingChangesABit) {
  for (const method chosen : all_methods) {
    SCOPED_TRACE(chosen);
    const auto matrix = matrix_for(chosen, 6);
    const auto b = side(matrix.rows);
    const auto a = stored(exec(), matrix);
    const jacobi diagonal{exec(), view(a), form_for(chosen)};
    const auto expect_same = [&](const auto& m) {
      for (const size_type most : {0, 7, 40}) {
        trial how{chosen, {.max_iterations = most, .check_every = 1}, side(matrix.rows), 5};
        const solution expected = attempt(exec(), how, product_with(a), b, m);
        EXPECT_TRUE(most < 40 || (expected.converged() && expected.iterations < most));
        how.options.check_every = 9;
        EXPECT_TRUE(same_solution(attempt(exec(), how, product_with(a), b, m), expected));
        how.enqueued = true;
        EXPECT_TRUE(same_solution(attempt(exec(), how, product_with(a), b, m), expected));
      }
    };
    expect_same(diagonal);
    expect_same(any_operator<>{std::cref(diagonal)});
  }
}

TEST_F(Methods, ScalingTheRightHandSideChangesNoDigit) {
  for (const method chosen : indefinite_methods) {
    const auto a = matrix_for(chosen, 4);
    const auto b = side(a.rows);
    const solution expected = solve({chosen}, a, b);
    for (const double scale : {0x1p900, 0x1p-900}) {
      const textbook::vector zero(b.size());
      const solution found = solve({chosen}, a, textbook::add(zero, scale, b));
      EXPECT_TRUE(found.converged()) << chosen;
      EXPECT_EQ(textbook::add(zero, 1 / scale, found.x), expected.x) << chosen;
    }
  }
}

TEST_F(Methods, RandomSystemsConvergeAndReportTheirTrueResidual) {
  for (int round = 0; round < 20; ++round) {
    const method chosen = indefinite_methods[round % indefinite_methods.size()];
    const auto springs = spring_network(1 + random.below(30), random);
    textbook::matrix a{springs.rows, springs.rows};
    const double scale = std::ldexp(1.0, static_cast<int>(random.below(200)) - 100);
    for (const auto& [at, value] : springs.entries) {
      const bool halved = chosen != method::minres && at.first < at.second;
      a.entries[at] = scale * (halved ? value / 2 : value);
    }
    a = textbook::with_mixed_signs(a);
    const auto b = side(a.rows);
    const solution found = solve({chosen, {.relative_tolerance = 1e-10}}, a, b);
    EXPECT_EQ(found.status, krylov_status::converged) << chosen << " in round " << round;
    EXPECT_LE(relative_residual(a, b, found), 1.001e-10);
    EXPECT_NEAR(found.residual / textbook::norm(b), relative_residual(a, b, found), 1e-14);
  }
}

// With one pass of classical Gram-Schmidt, the basis is no longer orthogonal by then.
TEST_F(Methods, GmresSolvesAnIllConditionedSystemWithinItsOrder) {
  textbook::vector entries(40);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i] = std::pow(10.0, static_cast<double>(i) / 4);
  }
  const solution found =
      solve({method::gmres, {.relative_tolerance = 1e-5, .max_iterations = 40}, {}, 40},
            textbook::diagonal(entries), textbook::vector(40, 1));
  EXPECT_EQ(found.status, krylov_status::converged);
}

TEST_F(Methods, GmresSumsOverMoreTilesThanItHasBlocks) {
  textbook::vector entries(512 * 256 + 300, 1);
  entries.back() = 3;
  const auto diagonal = stored(exec(), entries);
  const any_operator<> a = [&](const executor_type& on, input_view x, output_view y) {
    multiply(on, x, view(diagonal), y);
  };
  const solution found =
      attempt(exec(), {method::gmres, {.relative_tolerance = 1e-11, .max_iterations = 2}, {}, 2}, a,
              entries);
  EXPECT_EQ(found.status, krylov_status::converged);
  EXPECT_LE(distance(found.x, textbook::vector(entries.size(), 1)), 1e-11);
}

TEST_F(Methods, FlexibleGmresAllowsAnInnerSolve) {
  const auto matrix = textbook::convection(6, 0.75, 4);
  const auto b = side(matrix.rows);
  const auto a = stored(exec(), matrix);
  bicgstab inner{exec(), matrix.rows};
  const any_operator<> product = product_with(a);
  const any_operator<> two_steps = [&](const executor_type& on, input_view x, output_view y) {
    fill(on, 0, y);
    inner.iterate(on, product, x, y, 2);
  };
  trial how{method::flexible, {.relative_tolerance = 1e-10, .max_iterations = 12}};
  const solution flexible = attempt(exec(), how, product, b, two_steps);
  EXPECT_EQ(flexible.status, krylov_status::converged);
  EXPECT_LE(relative_residual(matrix, b, flexible), 1.001e-10);

  // The plain form's estimate is as good, but its x is not.
  how.chosen = method::gmres;
  const solution plain = attempt(exec(), how, product, b, two_steps);
  EXPECT_FALSE(plain.converged());
  EXPECT_NEAR(plain.residual / textbook::norm(b), relative_residual(matrix, b, plain), 1e-14);
}

}  // namespace
}  // namespace saddle::test
