#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include <saddle/sparse.hpp>

#include "sparse/row_product_reference.hpp"
#include "support/bits.hpp"
#include "support/counting_resource.hpp"
#include "support/executor_test.hpp"
#include "support/matrices.hpp"
#include "support/refused_work.hpp"
#include "support/resource_checks.hpp"
#ifdef __CUDACC__
#include "support/graph.cuh"
#endif

namespace saddle::test {
namespace {

class RowProduct : public executor_test {
 protected:
  using plain = plain_blocks<double>;

  /// Row i has up to `lengths[i]` blocks, in random columns.
  template <class T = double>
  plain_blocks<T> scattered(const std::vector<int>& lengths, std::int64_t width,
                            block_extent extent = {}) {
    plain_blocks<T> matrix{width, extent.rows, extent.columns, {}};
    for (const int length : lengths) {
      auto& row = matrix.rows.emplace_back();
      for (int k = 0; k < length; ++k) {
        row[length >= width ? k % width : random_.below(width)] = random_.values<T>(extent.size());
      }
    }
    return matrix;
  }

  std::vector<int> lengths_below(int bound, std::int64_t rows) {
    std::vector<int> lengths(rows);
    for (int& length : lengths) {
      length = static_cast<int>(random_.below(bound));
    }
    return lengths;
  }

  template <class Index = int, class T>
  csr_matrix<T, space, Index> scalars(const plain_blocks<T>& matrix) const {
    return {
        std::ssize(matrix.rows), matrix.width, to_buffer(exec(), matrix.template offsets<Index>()),
        to_buffer(exec(), matrix.template columns<Index>()), to_buffer(exec(), matrix.values())};
  }

  template <class T>
  block_csr_matrix<T, space> blocks(const plain_blocks<T>& matrix) const {
    const auto offsets = matrix.template offsets<int>();
    const auto columns = matrix.template columns<int>();
    const auto values = matrix.values();
    const csr_pattern pattern{std::ssize(matrix.rows), matrix.width, view(offsets), view(columns)};
    return {exec(),
            block_csr_view{pattern, {matrix.block_rows, matrix.block_columns}, view(values)}};
  }

  template <class Matrix, class T>
  void expect_equal(const Matrix& found, const plain_blocks<T>& expected) const {
    EXPECT_EQ(found.row_count(), std::ssize(expected.rows) * expected.block_rows);
    EXPECT_EQ(found.column_count(), expected.width * expected.block_columns);
    EXPECT_TRUE(has_pattern(exec(), found.pattern(), expected.offsets(), expected.columns()));
    EXPECT_TRUE(same_bits(to_host(exec(), found.values()), expected.values()));
    EXPECT_EQ(detail::fingerprint_of(found.pattern()),
              detail::fingerprint_of(validate(exec(), found.pattern())));
  }

  template <class Index = int, class T>
  void expect_scalar_product(const plain_blocks<T>& a, const plain_blocks<T>& b) {
    const auto left = scalars<Index>(a);
    const auto right = scalars<Index>(b);
    expect_equal(product(exec_with(poisoned_), view(left), view(right)), a.times(b));
  }

  template <class T>
  void expect_block_product(const plain_blocks<T>& a, const plain_blocks<T>& b) {
    const auto left = blocks(a);
    const auto right = blocks(b);
    expect_equal(product(exec_with(poisoned_), view(left), view(right)), a.times(b));
  }

  /// `width` ones in each row, from the diagonal on.
  csr_matrix<double, space> band(int order, int width) const {
    std::vector<int> offsets{0};
    std::vector<int> columns;
    for (int row = 0; row < order; ++row) {
      for (int column = row; column < std::min(row + width, order); ++column) {
        columns.push_back(column);
      }
      offsets.push_back(static_cast<int>(columns.size()));
    }
    return {order, order, to_buffer(exec(), offsets), to_buffer(exec(), columns),
            to_buffer(exec(), std::vector(columns.size(), 1.0))};
  }

  csr_matrix<double, space> ones(int rows, int width) const {
    std::vector<int> offsets(rows + 1);
    std::vector<int> columns(static_cast<std::size_t>(rows) * width);
    std::ranges::generate(offsets, [width, row = 0]() mutable { return width * row++; });
    std::ranges::generate(columns, [width, k = 0]() mutable { return k++ % width; });
    return {rows, width, to_buffer(exec(), offsets), to_buffer(exec(), columns),
            to_buffer(exec(), std::vector(columns.size(), 1.0))};
  }

  random_source random_{15};
  poisoned_resource poisoned_;
};

TEST_F(RowProduct, KeepsAnEntryThatCancelsAndTheSignOfAZero) {
  const auto a = scalars(plain{2, 1, 1, {{{0, {2}}, {1, {-3}}}, {}, {{1, {-1}}}}});
  const auto b = scalars(plain{4, 1, 1, {{{0, {3}}, {3, {5}}}, {{0, {2}}, {2, {0}}}}});
  EXPECT_TRUE(is_csr(exec(), product(exec(), view(a), view(b)), {0, 3, 3, 5}, {0, 2, 3, 0, 2},
                     {0.0, -0.0, 10.0, -2.0, -0.0}));
}

TEST_F(RowProduct, HasNoEntriesIfNoTermsMeet) {
  expect_scalar_product(scattered({}, 3), scattered({1, 2, 1}, 4));
  expect_scalar_product(scattered({0, 0}, 0), scattered({}, 4));
  expect_scalar_product(scattered({2, 1}, 2), scattered({0, 0}, 0));
  expect_scalar_product(plain{2, 1, 1, {{{0, {1}}}}}, scattered({0, 2}, 4));
  const csr_matrix<double, space> none;
  auto c = product(exec(), view(none), view(none));
  refresh_product(exec(), view(none), view(none), view(c));
  EXPECT_EQ(c.row_count(), 0);
}

TEST_F(RowProduct, MatchesTheReferenceOnRandomMatrices) {
  for (int trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const std::int64_t inner = 1 + random_.below(60);
    const std::int64_t width = 1 + random_.below(std::int64_t{4} << trial % 12);
    const auto a = scattered(lengths_below(2 << trial % 5, 1 + random_.below(70)), inner);
    expect_scalar_product(a, scattered(lengths_below(2 << trial % 7, inner), width));
  }
}

TEST_F(RowProduct, ServesFloatComplexAndWideIndices) {
  const auto lengths = lengths_below(9, 40);
  expect_scalar_product(scattered<float>(lengths, 40), scattered<float>(lengths, 90));
  using complex = std::complex<double>;
  const auto a = scalars(plain_blocks<complex>{2, 1, 1, {{{0, {{1, 2}}}, {1, {{0, 1}}}}}});
  const auto b = scalars(plain_blocks<complex>{1, 1, 1, {{{0, {{3, -1}}}}, {{0, {{2, 2}}}}}});
  EXPECT_TRUE(is_csr(exec(), product(exec(), view(a), view(b)), {0, 1}, {0}, {{3, 7}}));
  expect_scalar_product<std::int64_t>(scattered(lengths, 40), scattered(lengths, 90));
  expect_scalar_product<std::int64_t>(scattered(lengths, 40), scattered(lengths, 1LL << 62));
}

TEST_F(RowProduct, TakesNoMemoryForColumnsThatAreNotUsed) {
  const auto a = scattered(lengths_below(6, 30), 30);
  auto b = scattered(lengths_below(6, 30), std::numeric_limits<int>::max());
  b.rows[0][b.width - 1] = {2};
  expect_scalar_product(a, b);
  const auto left = scalars(a);
  const auto right = scalars(b);
  counting_resource<space> counter{exec().resource()};
  EXPECT_GT(product(exec_with(counter), view(left), view(right)).entry_count(), 0);
  EXPECT_LT(counter.peak_bytes(), 100'000U);
}

// Each row of C is two interleaved rows of B. The lengths lie around the size of every hash table.
TEST_F(RowProduct, RowsOfAnyLengthAreExactAmongShortOnes) {
  plain a{0, 1, 1, {}};
  plain b{3'000'000, 1, 1, {}};
  const auto add_row = [&](int length, std::int64_t step) {
    a.rows.push_back({{a.width, {random_.value<double>()}}, {a.width + 1, {3}}});
    a.width += 2;
    b.rows.resize(a.width);
    for (int k = 0; k < length; ++k) {
      b.rows[a.width - 1 - k % 2][7 + k * step] = {random_.value<double>()};
      b.rows[a.width - 1 - k / 3 % 2][7 + k * step] = {random_.value<double>()};
    }
  };
  for (int size = 8; size <= 4096; size *= 2) {
    add_row(size - 1, 1);
    add_row(size, 512);
    add_row(size + 1, 3);
  }
  add_row(70'000, 1);
  a.rows.resize(4000, {{0, {1}}});
  expect_scalar_product(a, b);
}

// Most rows repeat the one before, or shift it by a column, and a few break the run.
TEST_F(RowProduct, RowsThatResembleTheirNeighboursAreExact) {
  const int order = on_cuda ? 300 : 6000;
  const auto runs = [&] {
    plain matrix{order, 1, 1, {}};
    std::vector<std::int64_t> columns;
    for (int row = 0; row < order; ++row) {
      if (row % 29 == 0) {
        columns = scattered({6}, order - 60).columns();
      }
      const std::int64_t step = random_.below(10) == 0 ? random_.below(3) : 1;
      const bool last_stays = random_.below(40) == 0;
      auto& entries = matrix.rows.emplace_back();
      for (std::int64_t& column : columns) {
        column += last_stays && &column == &columns.back() ? 0 : step;
        entries[column] = {random_.value<double>()};
      }
    }
    return matrix;
  };
  const plain a = runs();
  expect_scalar_product(a, runs());
}

TEST_F(RowProduct, AFullRowOfAAddsInOrder) {
  std::vector<int> lengths = lengths_below(3, 200);
  lengths[77] = 1500;
  expect_scalar_product(scattered(lengths, 1500), scattered(lengths_below(5, 1500), 2500));
  expect_scalar_product(scattered({1500}, 1500), scattered(lengths_below(2, 1500), 1));
}

TEST_F(RowProduct, BlocksOfAnyExtentsMatchTheReference) {
  const std::vector<std::array<int, 3>> shapes{{1, 1, 1}, {2, 2, 2}, {2, 2, 3}, {3, 2, 3},
                                               {3, 3, 3}, {3, 3, 6}, {6, 3, 6}, {6, 6, 6},
                                               {1, 4, 1}, {5, 1, 7}, {4, 9, 2}};
  for (const auto& [rows, inner, columns] : shapes) {
    SCOPED_TRACE(100 * rows + 10 * inner + columns);
    std::vector<int> lengths = lengths_below(4, 25);
    lengths[3] = 40;
    expect_block_product(scattered(lengths, 40, {rows, inner}),
                         scattered(lengths_below(8, 40), 150, {inner, columns}));
  }
  expect_block_product(scattered({2, 1}, 2, {90, 2}), scattered({2, 1}, 3, {2, 80}));
}

TEST_F(RowProduct, TransposesBlocksAndFormsAGalerkinProduct) {
  const auto a = scattered(lengths_below(8, 30), 30, {3, 3});
  const auto p = scattered(lengths_below(3, 30), 9, {3, 6});
  const auto fine = blocks(a);
  const auto prolongator = blocks(p);
  const auto restrictor = transposed(exec_with(poisoned_), view(prolongator));
  EXPECT_EQ(restrictor.extent(), (block_extent{6, 3}));
  expect_equal(restrictor, p.transposed());
  const auto half = product(exec(), view(fine), view(prolongator));
  expect_equal(product(exec(), view(restrictor), view(half)), p.transposed().times(a.times(p)));

  const auto empty = blocks(scattered({0, 0}, 3, {2, 5}));
  expect_equal(transposed(exec(), view(empty)), scattered({0, 0, 0}, 2, {5, 2}));
}

TEST_F(RowProduct, ARefreshOnlyEnqueuesAndSeesNewValues) {
  auto a = scattered(lengths_below(8, 30), 30, {3, 3});
  const auto p = scattered(lengths_below(3, 30), 9, {3, 6});
  auto left = blocks(a);
  const auto right = blocks(p);
  auto c = product(exec(), view(left), view(right));
  counting_resource<space> counter{exec().resource()};
  const auto refresh = [&] {
    refresh_product(exec_with(counter), view(left), view(right), view(c));
  };
#ifdef __CUDACC__
  const captured_graph graph{exec(), refresh};
  const auto run = [&] { graph.replay(); };
#else
  const auto run = refresh;
#endif
  for (auto& row : a.rows) {
    for (auto& [column, block] : row) {
      block = random_.values<double>(9);
    }
  }
  overwrite(exec(), left.values(), a.values());
  run();
  expect_equal(c, a.times(p));
  EXPECT_EQ(counter.allocations(), 0);
}

TEST_F(RowProduct, ARefreshZeroesEntriesThatHaveNoTerms) {
  const auto a = band(3, 1);
  auto c = ones(3, 3);
  refresh_product(exec(), view(a), view(a), view(c));
  EXPECT_EQ(to_host(exec(), c.values()), (std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1}));
}

TEST_F(RowProduct, ARefreshRefusesAPatternThatLacksAnEntry) {
  const auto a = band(3, 2);
  auto c = band(3, 2);
  expect_work_refused(
      exec(), [&] { refresh_product(exec(), view(a), view(a), view(c)); },
      "but the pattern of c has none");
}

TEST_F(RowProduct, RefusesOperandsThatDoNotFit) {
  auto a = ones(2, 3);
  auto square = ones(3, 3);
  EXPECT_TRUE(fails_with([&] { (void)product(exec(), view(a), view(a)); },
                         "product: a is 2 x 3, so b must have 3 rows, but is 2 x 3"));
  EXPECT_TRUE(fails_with([&] { refresh_product(exec(), view(square), view(square), view(a)); },
                         "refresh_product: the product is 3 x 3, but c is 2 x 3"));
  EXPECT_TRUE(fails_with([&] { refresh_product(exec(), view(a), view(square), view(a)); },
                         "a and c overlap"));

  const auto thin = blocks(scattered({1, 1, 1}, 3, {2, 2}));
  const auto thick = blocks(scattered({1, 1}, 2, {3, 3}));
  auto other = blocks(scattered({1, 1}, 2, {3, 3}));
  EXPECT_TRUE(fails_with([&] { (void)product(exec(), view(thin), view(thick)); },
                         "a has blocks of 2 x 2, so those of b must have 2 rows, but are 3 x 3"));
  EXPECT_TRUE(fails_with([&] { refresh_product(exec(), view(thin), view(thin), view(other)); },
                         "the product has blocks of 2 x 2, but those of c are 3 x 3"));

  const auto columns = to_buffer(exec(), std::vector{0, 1, 2, 0, 2, 1, 0, 1, 2});
  const csr_view unsorted{3, 3, square.row_offsets(), view(columns), square.values()};
  EXPECT_TRUE(fails_with([&] { (void)product(exec(), view(a), unsorted); },
                         "product: b: row 1 has column 1 after column 2"));
}

TEST_F(RowProduct, RefusesAtOnceAResultThatOffsetsCannotCount) {
  const auto column = ones(50'000, 1);
  const auto row = ones(1, 50'000);
  EXPECT_TRUE(fails_with([&] { (void)product(exec(), view(column), view(row)); },
                         "product: 2500000000 or more entries do not fit in 32-bit offsets"));
}

TEST_F(RowProduct, NeedsAtMostTwiceTheMemoryOfItsResult) {
  const int order = on_cuda && !large_tests_wanted() ? 20'000 : 4'194'305;
  const auto a = band(order, 2);
  counting_resource<space> counter{exec().resource()};
  const auto c = product(exec_with(counter), view(a), view(a));
  EXPECT_LE(counter.peak_bytes(), 2 * counter.live_bytes());
  ASSERT_EQ(c.entry_count(), 3 * order - 3);
  const auto values = to_host(exec(), c.values());
  EXPECT_EQ(std::reduce(values.begin(), values.end()), 4.0 * order - 4);
}

TEST_F(RowProduct, ServesMoreTermsThanOffsetsCanCount) {
  if (!large_tests_wanted()) {
    GTEST_SKIP() << "SADDLE_TEST_LARGE is not set";
  }
  constexpr int order = 1300;
  const auto a = ones(order, order);
  const auto c = product(exec(), view(a), view(a));
  EXPECT_TRUE(same_bits(to_host(exec(), c.values()), std::vector<double>(c.entry_count(), order)));
  EXPECT_EQ(c.entry_count(), order * order);
}

TEST_F(RowProduct, SurvivesEachFailedAllocation) {
  const auto p = blocks(scattered(lengths_below(9, 12), 12, {2, 3}));
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& counted) {
    const auto restrictor = transposed(counted, view(p));
    EXPECT_GT(product(counted, view(restrictor), view(p)).block_count(), 0);
  });
}

#ifndef __CUDACC__
TEST_F(RowProduct, ThreadsShareOutALargeProduct) {
  const auto a = scattered(lengths_below(8, 9000), 9000);
  expect_scalar_product(a, a);
  expect_scalar_product(a, scattered(lengths_below(12, 9000), 64));
}
#endif

}  // namespace
}  // namespace saddle::test
