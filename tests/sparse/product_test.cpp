// Products of a matrix with vectors.

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <vector>

#include <saddle/sparse.hpp>

#include "sparse/operations.hpp"
#include "support/resource_checks.hpp"

namespace saddle::test {
namespace {

// Triplets in no order would give a wrong product.
template <class Matrix>
concept multiplies = requires(executor_type exec, Matrix a, array_view<double, space> x) {
  spmv(exec, 1, a, x, 0, x);
};
static_assert(multiplies<csr_view<double, space>> && !multiplies<coo_view<double, space>>);
static_assert(!std::constructible_from<spmv_plan<space>, executor_type, coo_pattern<space>>);

class Product : public operation_test {
 protected:
  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  static constexpr double inf = std::numeric_limits<double>::infinity();

  /// `multiply(alpha, x, beta, y)` applies `expected`.
  template <class T, class Multiply>
  void expect_applies(const reference_matrix<T>& expected, Multiply multiply) {
    const auto x = whole_numbers<T>(expected.columns, random);
    auto y = whole_numbers<T>(expected.rows, random);
    const T alpha = whole_numbers<T>(1, random)[0] + T{5};
    const auto given_x = vector_of<T>(x);
    auto given_y = vector_of<T>(y);
    multiply(alpha, view(given_x), T{-2}, view(given_y));
    const auto product = expected.times(x);
    for (std::size_t row = 0; row < y.size(); ++row) {
      y[row] = alpha * product[row] + T{-2} * y[row];
    }
    EXPECT_TRUE(same_numbers(to_host(exec(), given_y), y));
  }

  template <class T, class Index = std::int32_t, class Offset = Index>
  void expect_every_form(const cell_list& list) {
    const auto matrix = with_whole_values<T>(list, random);
    const auto expect_form = [&](const auto& stored, matrix_form form, const auto& expected) {
      SCOPED_TRACE(::testing::Message() << "form " << static_cast<int>(form));
      poisoned_resource memory;
      const auto a = csr_of<Index, Offset>(exec(), stored);
      const spmv_plan plan{exec_with(memory), a.pattern(), form};
      expect_applies(expected, [&](T alpha, auto x, T beta, auto y) {
        plan.multiply(exec(), alpha, view(a), x, beta, y);
      });
    };
    const auto a = csr_of<Index, Offset>(exec(), matrix);
    expect_applies(
        matrix, [&](T alpha, auto x, T beta, auto y) { spmv(exec(), alpha, view(a), x, beta, y); });
    constexpr bool complex = !std::floating_point<T>;
    expect_form(matrix, matrix_form::as_stored, matrix);
    expect_form(matrix, matrix_form::transposed, matrix.transposed());
    if (complex) {
      expect_form(matrix, matrix_form::conjugate_transposed, matrix.transposed(true));
    }
    if (list.rows == list.columns) {
      const auto lower = matrix.lower();
      expect_form(lower, matrix_form::symmetric, lower.mirrored());
      expect_form(lower.transposed(), matrix_form::hermitian, lower.transposed().mirrored(true));
    }
  }

  /// y after each of the unplanned and the planned product, which must agree.
  std::vector<double> product_of(const reference_matrix<>& matrix, double alpha,
                                 const std::vector<double>& x, double beta,
                                 const std::vector<double>& y) {
    const auto a = csr_of(exec(), matrix);
    const auto given_x = vector_of(x);
    auto unplanned = vector_of(y);
    auto planned = vector_of(y);
    spmv(exec(), alpha, view(a), view(given_x), beta, view(unplanned));
    spmv_plan{exec(), a.pattern()}.multiply(exec(), alpha, view(a), view(given_x), beta,
                                            view(planned));
    EXPECT_EQ(to_host(exec(), planned), to_host(exec(), unplanned));
    return to_host(exec(), planned);
  }
};

TEST_F(Product, EveryFormMatchesTheReference) {
  for_each_shape([&](const cell_list& list) { expect_every_form<double>(list); });
}

TEST_F(Product, EveryFormMatchesOnThePublicPatterns) {
  for_each_public_pattern(30'000, [&](const cell_list& list) { expect_every_form<double>(list); });
}

TEST_F(Product, OtherValuesAndIndices) {
  for (const cell_list& list : {scattered(50, 50, 400), arrowhead_cells(1100)}) {
    expect_every_form<std::complex<double>>(list);
    expect_every_form<float, std::int32_t, std::int64_t>(list);
    if constexpr (!on_cuda) {
      expect_every_form<std::complex<float>, std::int64_t>(list);
    }
  }
}

TEST_F(Product, AZeroCoefficientDropsItsTerm) {
  const reference_matrix<> matrix{2, 2, {{{0, 0}, 2}}};
  EXPECT_EQ(product_of(matrix, 1, {3, 1}, 0, {nan, inf}), (std::vector<double>{6, 0}));
  EXPECT_EQ(product_of(matrix, 0, {nan, 1}, 2, {1, 4}), (std::vector<double>{2, 8}));
  EXPECT_EQ(product_of({2, 0}, 1, {}, 0.5, {4, 8}), (std::vector<double>{2, 4}));
}

TEST_F(Product, AZeroBetaOverwritesEmptyShortAndLongRowsInEveryForm) {
  constexpr int n = 1100;
  const auto lower = with_whole_values(arrowhead_cells(n), random).where([](auto i, auto j) {
    return i >= j && i != 5 && j != 5;
  });
  const auto a = csr_of(exec(), lower);
  const auto x = whole_numbers(n, random);
  const auto given_x = vector_of(x);
  const auto expect_overwrites = [&](const reference_matrix<>& applied, auto multiply) {
    auto y = vector_of(std::vector(n, nan));
    multiply(view(given_x), view(y));
    EXPECT_TRUE(same_numbers(to_host(exec(), y), applied.times(x)));
    overwrite(exec(), view(y), std::vector(n, inf));
    multiply(dense_view{view(given_x), n, 1}, dense_view{view(y), n, 1});
    EXPECT_TRUE(same_numbers(to_host(exec(), y), applied.times(x)));
  };
  expect_overwrites(lower, [&](auto xs, auto ys) { spmv(exec(), 1, view(a), xs, 0, ys); });
  for (const auto& [form, applied] : {std::pair{matrix_form::as_stored, lower},
                                      {matrix_form::transposed, lower.transposed()},
                                      {matrix_form::symmetric, lower.mirrored()}}) {
    const spmv_plan plan{exec(), a.pattern(), form};
    expect_overwrites(applied,
                      [&](auto xs, auto ys) { plan.multiply(exec(), 1, view(a), xs, 0, ys); });
  }
}

TEST_F(Product, SymmetricFromOneTriangle) {
  const auto a = csr_of(exec(), reference_matrix<>{2, 2, {{{0, 0}, 2}, {{1, 0}, 1}, {{1, 1}, 3}}});
  const auto x = vector_of({1, 10});
  auto y = vector_of({nan, nan});
  spmv_plan{exec(), a.pattern(), matrix_form::symmetric}.multiply(exec(), 1, view(a), view(x), 0,
                                                                  view(y));
  EXPECT_EQ(to_host(exec(), y), (std::vector<double>{12, 31}));
}

TEST_F(Product, ATransposedPlanNeverHasStaleValues) {
  auto a = csr_of(exec(), reference_matrix<>{2, 3, {{{0, 0}, 1}, {{0, 2}, 2}, {{1, 1}, 3}}});
  const spmv_plan plan{exec(), a.pattern(), matrix_form::transposed};
  const auto x = vector_of({1, 10});
  auto y = make_buffer<double>(exec(), plan.row_count());
  plan.multiply(exec(), 1, view(a), view(x), 0, view(y));
  EXPECT_EQ(to_host(exec(), y), (std::vector<double>{1, 30, 2}));
  overwrite(exec(), a.values(), {2, 4, 6});
  plan.multiply(exec(), 1, view(a), view(x), 0, view(y));
  EXPECT_EQ(to_host(exec(), y), (std::vector<double>{2, 60, 4}));
}

TEST_F(Product, OneRowOfAMillionAmongAMillionRows) {
  constexpr int n = 1'000'000;
  std::vector<int> offsets(n + 1);
  std::vector<int> columns(2 * n - 1);
  std::iota(offsets.begin() + 1, offsets.end(), n);
  std::iota(columns.begin(), columns.begin() + n, 0);
  std::iota(columns.begin() + n, columns.end(), 1);
  const csr_matrix<double, space> a{n, n, to_buffer(exec(), offsets), to_buffer(exec(), columns),
                                    vector_of(std::vector(columns.size(), 1.0))};
  std::vector<double> expected(n, 1);
  auto x = vector_of(expected);
  expected[0] = n;
  auto y = make_buffer<double>(exec(), n);
  spmv(exec(), 1, view(a), view(x), 0, view(y));
  EXPECT_TRUE(same_bits(to_host(exec(), y), expected));

  // A thread that summed the long row alone would lose every 1 that follows 2^53.
  overwrite(exec(), view(x).subview(0, 1), {0x1p53});
  spmv_plan{exec(), a.pattern()}.multiply(exec(), 1, view(a), view(x), 1, view(y));
  auto found = to_host(exec(), y);
  EXPECT_NEAR(found[0] - 0x1p53, 2 * n, n / 100.0);
  found[0] = 2;
  EXPECT_TRUE(same_bits(found, std::vector(n, 2.0)));
}

TEST_F(Product, SeveralRightHandSidesInEitherLayout) {
  // Eleven columns pass the eight whose long rows share the scratch.
  constexpr int sides = 11;
  for (const cell_list& list : {scattered(9, 9, 30), arrowhead_cells(1100)}) {
    const auto matrix = with_whole_values(list, random);
    const auto a = csr_of(exec(), matrix);
    const std::int64_t n = list.rows;
    const auto x = whole_numbers((n + 2) * sides, random);
    const auto given_x = vector_of(x);
    const dense_view xs{view(given_x), n, sides, dense_layout::column_major, n + 2};
    const auto expect_columns = [&](const reference_matrix<>& applied, auto multiply) {
      std::vector<double> y(n * (sides + 1), 7);
      auto given_y = vector_of(y);
      multiply(dense_view{view(given_y), n, sides, dense_layout::row_major, sides + 1});
      for (int k = 0; k < sides; ++k) {
        const auto column = x.begin() + k * (n + 2);
        const auto product = applied.times(std::vector(column, column + n));
        for (std::int64_t row = 0; row < n; ++row) {
          y[row * (sides + 1) + k] += 2 * product[row];
        }
      }
      EXPECT_TRUE(same_numbers(to_host(exec(), given_y), y));
    };
    expect_columns(matrix, [&](auto ys) { spmv(exec(), 2, view(a), xs, 1, ys); });
    for (const auto form : {matrix_form::as_stored, matrix_form::transposed}) {
      expect_columns(form == matrix_form::as_stored ? matrix : matrix.transposed(), [&](auto ys) {
        spmv_plan{exec(), a.pattern(), form}.multiply(exec(), 2, view(a), xs, 1, ys);
      });
    }
  }
}

#ifndef __CUDACC__
TEST_F(Product, HasTheSameBitsAtAnyThreadCount) {
  auto matrix = with_whole_values(arrowhead_cells(40'000), random);
  matrix.entries.merge(with_whole_values(scattered(30'000, 40'000, 400'000), random).entries);
  for (auto& entry : matrix.entries) {
    entry.second = random.value<double>();
  }
  const auto x = random.values<double>(matrix.columns);
  const auto products = [&](int threads) {
    const host_executor on{threads};
    const auto a = csr_of(on, matrix);
    std::vector<double> y(3 * x.size());
    const auto part = [&](int k) { return view(y).subview(k * matrix.rows, matrix.rows); };
    spmv(on, 0.3, view(a), view(x), 0, part(0));
    spmv_plan{on, a.pattern()}.multiply(on, 0.3, view(a), view(x), 0, part(1));
    spmv_plan{on, a.pattern(), matrix_form::transposed}.multiply(on, 1, view(a), view(x), 0,
                                                                 part(2));
    return y;
  };
  EXPECT_TRUE(same_bits(products(2), products(1)));
  EXPECT_TRUE(same_bits(products(7), products(1)));
}
#endif

TEST_F(Product, RefusesWrongShapesAndOverlaps) {
  auto a = csr_of(exec(), reference_matrix<>{2, 3, {{{0, 0}, 1}, {{1, 2}, 2}}});
  auto storage = vector_of({1, 2, 3, 4, 5, 6});
  const auto part = [&](int first, int count) { return view(storage).subview(first, count); };
  const spmv_plan plan{exec(), a.pattern(), matrix_form::transposed};
  EXPECT_TRUE(fails_with([&] { spmv(exec(), 1, view(a), part(0, 2), 0, part(3, 2)); },
                         "spmv: x has 2 elements, but 3"));
  EXPECT_TRUE(
      fails_with([&] { spmv(exec(), 1, view(a), part(0, 3), 0, part(2, 2)); }, "x and y overlap"));
  EXPECT_TRUE(fails_with([&] { spmv(exec(), 1, view(a), part(0, 3), 0, a.values()); },
                         "the matrix and y overlap"));
  EXPECT_TRUE(fails_with([&] { spmv(exec(), part(4, 1), view(a), part(0, 3), 0, part(3, 2)); },
                         "alpha and the result overlap"));
  EXPECT_TRUE(fails_with([&] { plan.multiply(exec(), 1, view(a), part(0, 2), 0, part(3, 2)); },
                         "y has 2 elements, but 3"));
  EXPECT_TRUE(fails_with(
      [&] {
        spmv(exec(), 1, view(a), dense_view{part(0, 3), 3, 1}, 0, dense_view{part(3, 3), 3, 1});
      },
      "cannot give a y of 3 x 1"));
  EXPECT_TRUE(fails_with([&] { return dense_view{part(0, 5), 3, 2}; }, "does not fit"));
  const auto other = csr_of(exec(), reference_matrix<>{2, 3});
  EXPECT_TRUE(fails_with([&] { plan.multiply(exec(), 1, view(other), part(0, 2), 0, part(3, 3)); },
                         "with 0 entries, but the plan was made for 2 x 3 with 2"));
  EXPECT_EQ(to_host(exec(), storage), (std::vector<double>{1, 2, 3, 4, 5, 6}));

  EXPECT_TRUE(fails_with([&] { return spmv_plan{exec(), a.pattern(), matrix_form::symmetric}; },
                         "must be square"));
  const auto full = csr_of(exec(), reference_matrix<>{2, 2, {{{0, 1}, 1}, {{1, 0}, 1}}});
  EXPECT_TRUE(fails_with([&] { return spmv_plan{exec(), full.pattern(), matrix_form::symmetric}; },
                         "takes one triangle"));
}

TEST_F(Product, RefusesAWorkspaceInAVectorAndAPlanThatHasMoved) {
  auto a = csr_of(exec(), with_whole_values(arrowhead_cells(1100), random));
  auto x = vector_of(whole_numbers(1100, random));
  auto y = make_buffer<double>(exec(), 1100);
  for (const auto form : {matrix_form::as_stored, matrix_form::transposed}) {
    spmv_plan plan{exec(), a.pattern(), form};
    const array_view<std::byte, space> inside{reinterpret_cast<std::byte*>(x.data()), 8 * x.size()};
    const auto multiply = [&](auto... workspace) {
      plan.multiply(exec(), 1, view(a), view(x), 0, view(y), workspace...);
    };
    EXPECT_TRUE(fails_with([&] { multiply(inside); }, "x and workspace overlap"));
    const auto heir = std::move(plan);
    EXPECT_TRUE(fails_with(multiply, "moved from"));
  }
  diagonal_plan diagonal{exec(), a.pattern()};
  const auto shift = [&] { diagonal.shift(exec(), 1, view(a)); };
  const auto heir = std::move(diagonal);
  EXPECT_TRUE(fails_with(shift, "moved from"));
}

TEST_F(Product, PlanningSurvivesEachFailedAllocation) {
  const auto a = csr_of(exec(), with_whole_values(with_row_lengths({300, 0, 2}), random));
  const auto lower = csr_of(exec(), reference_matrix<>{2, 2, {{{0, 0}, 2}, {{1, 0}, 1}}});
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& on) {
    return spmv_plan{on, a.pattern(), matrix_form::transposed}.bytes() +
           spmv_plan{on, lower.pattern(), matrix_form::symmetric}.bytes() +
           spmv_plan{on, a.pattern()}.bytes();
  });
}

}  // namespace
}  // namespace saddle::test
