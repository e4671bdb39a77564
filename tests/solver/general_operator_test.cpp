// Preconditioners for nonsymmetric and indefinite matrices, and matrices in block CSR.

#include <gtest/gtest.h>

#include <complex>
#include <cstdint>

#include <saddle/solver.hpp>

#include "solver/krylov_test.hpp"

namespace saddle::test {
namespace {

class GeneralOperator : public krylov_test {
 protected:
  template <class T = double, class Operator>
  textbook::vector applied(const Operator& op, const textbook::vector& x) {
    const auto given = stored<T>(exec(), x);
    auto y = stored<T>(exec(), textbook::vector(x.size(), nan));
    op(exec(), view(given), view(y));
    const auto found = to_host(exec(), y);
    return {found.begin(), found.end()};
  }

  template <class T = double, class Operator>
  void expect_inverts_blocks(const Operator& op, const textbook::matrix& a, std::int64_t size) {
    const auto blocks = a.where([&](auto i, auto j) { return i / size == j / size; });
    const auto x = side(a.rows, complex_scalar<T>);
    EXPECT_LE(distance(blocks.times(applied<T>(op, x)), x), 1e-14) << "blocks of " << size;
  }
};

TEST_F(GeneralOperator, EachFormOfJacobiTakesItsOwnDiagonals) {
  const auto a = stored(exec(), textbook::diagonal({2, -4}));
  EXPECT_EQ(jacobi(exec(), view(a)).first_bad_row(exec()), 1);
  EXPECT_EQ(applied(jacobi{exec(), view(a), jacobi_form::general}, {8, 8}),
            (textbook::vector{4, -2}));
  EXPECT_EQ(applied(jacobi{exec(), view(a), jacobi_form::absolute}, {8, 8}),
            (textbook::vector{4, 2}));
  for (const double bad : {0.0, -5e-324, -inf, nan}) {
    const auto spoilt = stored(exec(), textbook::diagonal({-1, bad}));
    for (const jacobi_form form : {jacobi_form::general, jacobi_form::absolute}) {
      EXPECT_EQ(jacobi(exec(), view(spoilt), form).first_bad_row(exec()), 1) << bad;
    }
  }

  using complex = std::complex<double>;
  const auto matrix = textbook::diagonal({{3e200, 4e200}, {0, -2}, 0});
  const auto c = stored<complex>(exec(), matrix);
  const jacobi signed_form{exec(), view(c)};
  EXPECT_EQ(signed_form.first_bad_row(exec()), 2);
  EXPECT_LE(std::abs(applied<complex>(signed_form, {25e200, 1, 1})[0] - complex{3, -4}), 1e-14);
}

TEST_F(GeneralOperator, LuBlocksNeedNoSymmetryAndNoDiagonal) {
  auto matrix = textbook::with_mixed_signs(textbook::convection(5, 0.5, 4));
  matrix.entries.erase({0, 0});
  const auto a = stored(exec(), matrix);
  for (const std::int64_t size : {2, 7, 25}) {
    expect_inverts_blocks(block_jacobi{exec(), view(a), size, batched::lu{}}, matrix, size);
  }
  EXPECT_TRUE(fails_with([&] { block_jacobi(exec(), view(a), 2); }, "not symmetric", "lu{}"));

  const auto singular = stored(exec(), textbook::diagonal({1, 1, 1, 0, 1}));
  const block_jacobi blocks{exec(), view(singular), 2, batched::lu{}};
  EXPECT_EQ(blocks.first_bad_block(exec()), 1);
  EXPECT_EQ(blocks.first_bad_row(exec()), 2);
  EXPECT_EQ(attempt(exec(), {method::gmres}, product_with(singular), {1, 0, 0, 0, 0},
                    any_operator<>{std::cref(blocks)})
                .status,
            krylov_status::bad_preconditioner);
}

#ifndef __CUDACC__  // The complex batched kernels take too long to compile a second time.
TEST_F(GeneralOperator, LuBlocksMayBeComplex) {
  const auto matrix = textbook::convection(4, 0.5, {1, 3});
  const auto a = stored<std::complex<double>>(exec(), matrix);
  expect_inverts_blocks<std::complex<double>>(block_jacobi{exec(), view(a), 3, batched::lu{}},
                                              matrix, 3);
}
#endif

TEST_F(GeneralOperator, BlockCsrServesAsAMatrixAndForPreconditioners) {
  const auto b = side(36);
  const auto rhs = stored(exec(), b);
  const auto symmetric = textbook::convection(6, 0, 4);
  const auto windy = textbook::convection(6, 0.5, 4);
  const auto scalars = stored(exec(), symmetric);
  const auto windy_scalars = stored(exec(), windy);
  for (const block_extent extent : {block_extent{3, 3}, block_extent{2, 3}}) {
    const auto expect_solves = [&](auto solver, const auto& a, const textbook::matrix& matrix) {
      auto x = stored(exec(), textbook::vector(36));
      const krylov_result result =
          solver.solve(exec(), view(a), jacobi{exec(), view(a)}, view(rhs), view(x));
      const auto found = to_host(exec(), x);
      EXPECT_TRUE(result.converged());
      EXPECT_LE(relative_residual(matrix, b, {result, {found.begin(), found.end()}}), 1e-6);
    };
    const auto a = to_block_csr(exec(), view(scalars), extent);
    expect_solves(conjugate_gradients{exec(), 36}, a, symmetric);
    expect_inverts_blocks(block_jacobi{exec(), view(a), 4}, symmetric, 4);

    const auto general = to_block_csr(exec(), view(windy_scalars), extent);
    expect_solves(gmres{exec(), 36}, general, windy);
    expect_inverts_blocks(block_jacobi{exec(), view(general), 4, batched::lu{}}, windy, 4);
    const char* const culprit = "entry (0, 1) is -0.5, but entry (1, 0) is -1.5";
    EXPECT_TRUE(fails_with([&] { expect_solves(conjugate_gradients{exec(), 36}, general, windy); },
                           culprit));
    EXPECT_TRUE(fails_with([&] { block_jacobi(exec(), view(general), 4); }, culprit));
  }
}

}  // namespace
}  // namespace saddle::test
