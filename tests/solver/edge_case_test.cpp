// Systems on which Krylov methods are known to go wrong.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <utility>

#include <saddle/solver.hpp>

#include "solver/krylov_test.hpp"

namespace saddle::test {
namespace {

class EdgeCase : public krylov_test {
 protected:
  /// Calls `check(trial)` for each of the methods, in both layers.
  template <class Methods>
  static void in_both_layers(const Methods& methods, size_type iterations,
                             const std::function<void(trial)>& check) {
    for (const method chosen : methods) {
      for (const bool enqueued : {false, true}) {
        SCOPED_TRACE(::testing::Message() << chosen << (enqueued ? ", enqueued" : ""));
        check({.chosen = chosen, .options = {.max_iterations = iterations}, .enqueued = enqueued});
      }
    }
  }

  static solution ended(krylov_status status, size_type iterations, double residual,
                        const textbook::vector& x) {
    return {{status, iterations, residual}, x};
  }
};

TEST_F(EdgeCase, AnExactGuessAZeroSideAndNoRowsTakeNoIteration) {
  const auto a = textbook::convection(2, 0, 4);
  in_both_layers(all_methods, 3, [&](trial how) {
    EXPECT_TRUE(same_solution(solve(how, {}, {}), ended(krylov_status::converged, 0, 0, {})));
    how.guess = {1, 2, 3, 4};
    EXPECT_TRUE(same_solution(solve(how, a, a.times(how.guess)),
                              ended(krylov_status::converged, 0, 0, how.guess)));
    const textbook::vector zero(4);
    EXPECT_TRUE(same_solution(solve(how, a, zero), ended(krylov_status::converged, 0, 0, zero)));
  });
}

TEST_F(EdgeCase, TheIdentityOrAnExactPreconditionerTakesOneIteration) {
  const textbook::vector b{3, -4, 12};
  const auto a = stored(exec(), textbook::diagonal({2, 4, 8}));
  const jacobi exact{exec(), view(a)};
  in_both_layers(all_methods, 3, [&](const trial& how) {
    const solution plain = solve(how, textbook::identity(3), b);
    EXPECT_LE(distance(plain.x, b), 1e-15);
    for (const solution& found :
         {attempt(exec(), how, product_with(a), b, exact),
          attempt(exec(), how, product_with(a), b, any_operator<>{std::cref(exact)})}) {
      EXPECT_TRUE(plain.converged() && found.converged());
      EXPECT_EQ(std::pair(plain.iterations, found.iterations), std::pair(1L, 1L));
      EXPECT_LE(distance(found.x, {1.5, -1, 1.5}), 1e-15);
    }
  });
}

TEST_F(EdgeCase, AnExhaustedSpaceConvergesOrBreaksDownIfItIsSingular) {
  const textbook::vector b{1, 2, 3, 4, 12};
  const auto singular = textbook::diagonal({1, 1, -3, -3, 0});
  in_both_layers(std::array{method::minres, method::gmres}, 9, [&](trial how) {
    how.options.relative_tolerance = 1e-14;
    const solution regular = solve(how, textbook::diagonal({1, 1, -3, -3, 5}), b);
    EXPECT_EQ(regular.status, krylov_status::converged);
    EXPECT_EQ(regular.iterations, 3);
    EXPECT_TRUE(solve(how, singular, {1, 2, 3, 4, 0}).converged());

    const solution least = solve(how, singular, b);
    EXPECT_EQ(least.status, krylov_status::breakdown);
    EXPECT_EQ(least.iterations, 2);
    EXPECT_NEAR(least.residual, 12, 1e-13);
  });
  in_both_layers(indefinite_methods, 40, [&](const trial& how) {
    for (const solution& found :
         {solve(how, singular, b), solve(how, textbook::diagonal({0, 0}), {3, 4})}) {
      EXPECT_EQ(found.status, krylov_status::breakdown);
      EXPECT_TRUE(std::isfinite(textbook::norm(found.x)));
    }
  });
}

TEST_F(EdgeCase, PureNeumannConvergesOnlyIfTheSideIsConsistent) {
  auto a = textbook::convection(4, 0, 0);
  const auto row_sums = a.times(textbook::vector(16, 1));
  for (std::int64_t i = 0; i < a.rows; ++i) {
    a.entries[{i, i}] -= row_sums[i];
  }
  const auto consistent = a.times(side(16));
  const auto inconsistent = textbook::add(consistent, 20, textbook::vector(16, 1));
  for (const method chosen : indefinite_methods) {
    SCOPED_TRACE(chosen);
    EXPECT_TRUE(solve({chosen}, a, consistent).converged());
    const solution found = solve({chosen}, a, inconsistent);
    EXPECT_EQ(found.status, krylov_status::breakdown);
    EXPECT_TRUE(std::isfinite(textbook::norm(found.x)));
    EXPECT_TRUE(chosen != method::gmres || found.residual < textbook::norm(inconsistent));
  }
}

TEST_F(EdgeCase, BicgstabGoesOnWhereItsInnerProductsVanish) {
  const textbook::matrix swap{2, 2, {{{0, 1}, 1}, {{1, 0}, 1}}};
  const textbook::matrix skew{2, 2, {{{0, 1}, 1}, {{1, 0}, -1}}};
  // The first row keeps every later residual orthogonal to b.
  const textbook::matrix fixed{
      3, 3, {{{0, 0}, 1}, {{1, 0}, -1}, {{1, 1}, 2}, {{1, 2}, -1}, {{2, 1}, -1}, {{2, 2}, 3}}};
  in_both_layers(std::array{method::bicgstab}, 8, [&](const trial& how) {
    for (const auto& a : {swap, skew, fixed}) {
      textbook::vector b(a.rows);
      b[0] = 1;
      const solution found = solve(how, a, b);
      EXPECT_EQ(found.status, krylov_status::converged);
      EXPECT_LE(relative_residual(a, b, found), 1e-6);
    }
  });
}

TEST_F(EdgeCase, GmresStagnatesIfItsRestartsAreTooShort) {
  const textbook::matrix shift{3, 3, {{{1, 0}, 1}, {{2, 1}, 1}, {{0, 2}, 1}}};
  const solution cut = solve({.chosen = method::gmres, .restart = 2}, shift, {1, 0, 0});
  EXPECT_EQ(cut.status, krylov_status::stagnated);
  EXPECT_EQ(cut.iterations, 2);
  EXPECT_EQ(solve({.chosen = method::gmres, .restart = 3}, shift, {1, 0, 0}).x,
            (textbook::vector{0, 0, 1}));
}

TEST_F(EdgeCase, MinresRestartsAfterDriftingAboveItsFirstResidual) {
  constexpr std::int64_t order = 600;
  textbook::matrix chain{order, order};
  for (std::int64_t i = 0; i < order; ++i) {
    chain.entries[{i, i}] = i + 1 < order ? 2 : 1;
    if (i > 0) {
      chain.entries[{i, i - 1}] = chain.entries[{i - 1, i}] = -1;
    }
  }
  const textbook::vector b(order, 1);
  const auto a = stored<float>(exec(), chain);
  const trial how{method::minres, {.relative_tolerance = 0.05, .max_iterations = 5000}};
  const jacobi diagonal{exec(), view(a), jacobi_form::absolute};
  const solution found = attempt<float>(exec(), how, product_with(a), b, diagonal);
  EXPECT_EQ(found.status, krylov_status::converged);
  EXPECT_LE(relative_residual(chain, b, found), 0.1);
}

TEST_F(EdgeCase, AFalseEstimateIsFollowedByARestartOrReported) {
  const auto matrix = textbook::convection(3, 0, 4);
  const auto b = side(matrix.rows);
  const auto a = stored(exec(), matrix);
  in_both_layers(all_methods, 60, [&](trial how) {
    // Beside such a guess, b keeps only a few digits in the first residual.
    how.guess = textbook::add(textbook::vector(9), 1e13 / 3, side(9));
    how.restart = 60;
    const solution found = attempt(exec(), how, product_with(a), b);
    EXPECT_EQ(found.status, how.enqueued ? krylov_status::stagnated : krylov_status::converged);
    EXPECT_EQ(relative_residual(matrix, b, found) <= 1e-6, found.converged());

    how.options.relative_tolerance = 1e-20;
    how.guess = {};
    EXPECT_EQ(attempt(exec(), how, product_with(a), b).status, krylov_status::stagnated);
  });
}

TEST_F(EdgeCase, MinresStopsByTheEuclideanNormAndNotThePreconditioners) {
  textbook::vector scales(25, 1);
  std::fill_n(scales.begin(), 5, 1e4);
  const auto matrix =
      textbook::with_mixed_signs(textbook::convection(5, 0, 5)).scaled(scales, scales);
  const auto b = side(25);
  const auto a = stored(exec(), matrix);
  const jacobi diagonal{exec(), view(a), jacobi_form::absolute};
  trial how{.chosen = method::minres, .options = {.max_iterations = 40}, .enqueued = true};
  const solution found = attempt(exec(), how, product_with(a), b, diagonal);
  EXPECT_EQ(found.status, krylov_status::converged);
  EXPECT_LE(relative_residual(matrix, b, found), 1e-6);
  how.options.max_iterations = found.iterations - 1;
  EXPECT_GT(relative_residual(matrix, b, attempt(exec(), how, product_with(a), b, diagonal)), 1e-6);
}

TEST_F(EdgeCase, AZeroDiagonalIsABadPreconditionerWithItsRow) {
  const auto stokes =
      stored(exec(), textbook::matrix{3, 3, {{{0, 0}, 2}, {{1, 1}, 2}, {{1, 2}, 1}, {{2, 1}, 1}}});
  in_both_layers(all_methods, 3, [&](const trial& how) {
    const jacobi diagonal{exec(), view(stokes), form_for(how.chosen)};
    const solution refused = ended(krylov_status::bad_preconditioner, 0, 5, {0, 0, 0});
    const solution found = attempt(exec(), how, product_with(stokes), {3, 4, 0}, diagonal);
    EXPECT_TRUE(same_solution(found, refused));
    EXPECT_EQ(found.bad_row, how.enqueued ? std::nullopt : std::optional<size_type>{2});
    EXPECT_TRUE(same_solution(
        attempt(exec(), how, product_with(stokes), {3, 4, 0}, any_operator<>{std::cref(diagonal)}),
        refused));
  });
  const auto negative = stored(exec(), textbook::diagonal({-1, -1, -1}));
  EXPECT_EQ(
      attempt(exec(), {method::minres}, product_with(stokes), {3, 4, 0}, product_with(negative))
          .status,
      krylov_status::bad_preconditioner);
}

TEST_F(EdgeCase, InputThatIsNotFiniteOrASolutionThatOverflowsLeavesXAlone) {
  in_both_layers(all_methods, 3, [&](trial how) {
    how.guess = {1, 2};
    for (const solution& found : {solve(how, textbook::diagonal({1, nan}), {1, 1}),
                                  solve(how, textbook::identity(2), {inf, 1}),
                                  solve(how, textbook::diagonal({1e-99, 1e-99}), {1e250, 1e250})}) {
      EXPECT_EQ(found.status, krylov_status::not_finite);
      EXPECT_EQ(found.iterations, 0);
      EXPECT_EQ(found.x, how.guess);
    }
  });
}

TEST_F(EdgeCase, ANanFromAnyCallOfAnOperatorNeverReachesX) {
  const auto matrix = textbook::convection(3, 0, 4);
  const auto b = side(matrix.rows);
  const auto a = stored(exec(), matrix);
  const any_operator<> sound = product_with(a);
  int countdown = 0;
  const any_operator<> faulty = [&](const executor_type& on, input_view x, output_view y) {
    sound(on, x, y);
    if (--countdown == 0) {
      fill(on, nan, y.subview(8, 1));
    }
  };
  in_both_layers(indefinite_methods, 6, [&](trial how) {
    how.restart = 3;
    for (int call = 2; call <= 4; ++call) {
      countdown = call;
      const solution by_matrix = attempt(exec(), how, faulty, b, sound);
      EXPECT_EQ(by_matrix.status, krylov_status::not_finite);
      countdown = call;
      const solution by_preconditioner = attempt(exec(), how, sound, b, faulty);
      EXPECT_EQ(by_preconditioner.status, krylov_status::bad_preconditioner);
      for (const solution& found : {by_matrix, by_preconditioner}) {
        EXPECT_NEAR(found.residual / textbook::norm(b), relative_residual(matrix, b, found), 1e-14);
      }
    }
  });
}

TEST_F(EdgeCase, MisuseIsRefused) {
  const auto matrix = stored(exec(), textbook::convection(2, 0.5, 4));
  const any_operator<> a = product_with(matrix);
  auto storage = stored(exec(), textbook::vector(8, 1));
  const output_view b = view(storage).subview(0, 4);
  const output_view x = view(storage).subview(4, 4);
  for (const size_type restart : {0, 4097}) {
    EXPECT_TRUE(fails_with([&] { gmres{exec(), 4, {.restart = restart}}; }, "from 1 to 4096"));
  }
  EXPECT_TRUE(fails_with([&] { gmres{exec(), -1}; }, "gmres: size must not be negative"));
  EXPECT_TRUE(fails_with([&] { bicgstab{exec(), size_type{1} << 62}; }, "too many to count"));
  EXPECT_TRUE(fails_with([&] { (void)minres{exec(), 4}.solve(exec(), view(matrix), b, x); },
                         "minres::solve: the matrix is not symmetric"));

  gmres solver{exec(), 4};
  EXPECT_FALSE(to_host(exec(), solver.summary())[0].converged());
  EXPECT_TRUE(
      fails_with([&] { solver.iterate(exec(), a, b, x, -1); }, "gmres::iterate: iterations"));
  EXPECT_TRUE(fails_with([&] { solver.iterate(exec(), a, b, x, 1, {nan}); }, "relative_tolerance"));
  EXPECT_TRUE(fails_with([&] { solver.iterate(exec(), a, b, b, 1); }, "b and x overlap"));
  const auto heir = std::move(solver);
  // NOLINTNEXTLINE(bugprone-use-after-move): that is the misuse
  EXPECT_TRUE(fails_with([&] { solver.iterate(exec(), a, b, x, 1); }, "moved from"));
  EXPECT_EQ(to_host(exec(), storage), numbers(8, 1));
  expect_survives_each_failed_allocation(exec(),
                                         [](const executor_type& counted) { gmres{counted, 4}; });
}

}  // namespace
}  // namespace saddle::test
