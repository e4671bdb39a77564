// Block CSR: conversion from and to CSR, and products with vectors.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include <saddle/sparse.hpp>

#include "sparse/block_cases.hpp"
#include "support/executor_test.hpp"
#include "support/matrices.hpp"
#include "support/resource_checks.hpp"

namespace saddle::test {
namespace {

class BlockMatrices : public executor_test {
 protected:
  /// Products and sums of these are exact, in any order.
  std::vector<double> whole(std::int64_t count) {
    const auto integers = random.values<int>(count);
    return {integers.begin(), integers.end()};
  }

  template <class T>
  block_csr_matrix<T, space> matrix_of(const cell_list& stored, block_extent extent,
                                       const std::vector<T>& values) {
    const reference_assembly pattern{stored};
    const std::vector<int> offsets(pattern.row_offsets.begin(), pattern.row_offsets.end());
    const std::vector<int> columns(pattern.columns.begin(), pattern.columns.end());
    return {exec(),
            block_csr_view{csr_pattern{stored.rows, stored.columns, view(offsets), view(columns)},
                           extent, view(values)}};
  }

  /// Checks y = 2 A x - 3 y, and y = A x over a y of NaN.
  template <class Stored = double>
  void expect_product(const cell_list& blocks, block_extent extent) {
    const cell_list stored = stored_cells(blocks);
    const cell_list scalars = scalar_cells(stored, extent);
    const auto values = whole(scalars.size());
    auto x = whole(scalars.columns);
    std::ranges::for_each(x, [](double& element) { element += 0x1p-20; });  // beyond a float
    std::vector<double> expected(scalars.rows);
    for (std::int64_t k = 0; k < scalars.size(); ++k) {
      expected[scalars.cells[k].first] += values[k] * x[scalars.cells[k].second];
    }

    const auto a = matrix_of(stored, extent, std::vector<Stored>(values.begin(), values.end()));
    const auto given_x = to_buffer(exec(), x);
    auto y = to_buffer(exec(), std::vector(scalars.rows, std::numeric_limits<double>::quiet_NaN()));
    spmv(exec(), 1, view(a), view(given_x), 0, view(y));
    EXPECT_EQ(to_host(exec(), y), expected) << extent.rows << " x " << extent.columns;
    const auto alpha = to_buffer(exec(), std::vector{2.0});
    spmv(exec(), view(alpha), view(a), view(given_x), -3, view(y));
    std::ranges::for_each(expected, [](double& element) { element = -element; });
    EXPECT_EQ(to_host(exec(), y), expected) << extent.rows << " x " << extent.columns;
  }

  random_source random{15};
};

TEST_F(BlockMatrices, KeepsBlocksRowMajorAndFillsThemWithZeros) {
  const auto triplets = triplets_of(exec(), 4, 6, {{0, 1, 1}, {1, 0, 2}, {1, 5, 3}, {0, 2, 4}});
  const auto a = to_csr(exec(), view(triplets));
  const auto b = to_block_csr(exec(), view(a), {2, 3});
  EXPECT_TRUE(has_pattern(exec(), b.pattern(), {0, 2, 2}, {0, 1}));
  EXPECT_EQ(to_host(exec(), b.values()), (std::vector<double>{0, 1, 4, 2, 0, 0, 0, 0, 0, 0, 0, 3}));
  EXPECT_TRUE(is_csr(exec(), to_csr(exec(), view(b)), {0, 6, 12, 12, 12},
                     {0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5}, {0, 1, 4, 0, 0, 0, 2, 0, 0, 0, 0, 3}));
}

TEST_F(BlockMatrices, ConvertsBothWaysAndRefreshes) {
  for (const block_extent extent : tested_extents) {
    const cell_list blocks = stored_cells(random_blocks(9, 7, extent.rows > 6 ? 3 : 30, random));
    const cell_list full = scalar_cells(blocks, extent);
    // Some rows lose entries, but no block loses its last.
    cell_list scalars{full.rows, full.columns};
    for (std::int64_t k = 0; k < full.size(); ++k) {
      if ((k + 1) % extent.size() == 0 || full.cells[k].first % 2 == 0 || random.below(2) == 0) {
        scalars.cells.push_back(full.cells[k]);
      }
    }
    scalars = stored_cells(scalars);
    auto values = random.values<double>(scalars.size());
    const auto triplets = upload(exec(), scalars, values);
    auto a = to_csr(exec(), view(triplets));
    auto b = to_block_csr(exec(), view(a), extent);
    const reference_assembly of_blocks{blocks};
    auto expected = values_in_blocks(blocks, extent, scalars, values);
    EXPECT_TRUE(has_pattern(exec(), b.pattern(), of_blocks.row_offsets, of_blocks.columns));
    EXPECT_TRUE(same_bits(to_host(exec(), b.values()), expected));
    auto back = to_csr(exec(), view(b));
    const reference_assembly of_full{full};
    EXPECT_TRUE(is_csr(exec(), back, of_full.row_offsets, of_full.columns, of_full.sums(expected)));

    const blocking_plan plan{exec(), a.pattern(), extent};
    values = random.values<double>(scalars.size());
    expected = values_in_blocks(blocks, extent, scalars, values);
    overwrite(exec(), a.values(), values);
    plan.refresh(exec(), view(a), b.values());
    to_csr_values(exec(), view(b), back.values());
    EXPECT_TRUE(same_bits(to_host(exec(), back.values()), of_full.sums(expected)));
    const auto narrow = plan.convert<float>(exec(), view(a));
    EXPECT_TRUE(same_bits(to_host(exec(), narrow.values()),
                          std::vector<float>(expected.begin(), expected.end())));
  }
}

TEST_F(BlockMatrices, TakesMatricesWithNothingInThem) {
  for (const std::int64_t rows : {0, 6}) {
    const auto triplets = triplets_of(exec(), rows, 0, {});
    const auto a = to_csr(exec(), view(triplets));
    const auto b = to_block_csr(exec(), view(a), {3, 3});
    EXPECT_TRUE(is_csr(exec(), to_csr(exec(), view(b)), index_list(rows + 1), {}, {}));
    auto y = to_buffer(exec(), std::vector(rows, 1.0));
    spmv(exec(), 1, view(b), array_view<const double, space>{}, 0, view(y));
    EXPECT_EQ(to_host(exec(), y), std::vector(rows, 0.0));
  }
  EXPECT_EQ(to_csr(exec(), block_csr_view<double, space>{}).row_count(), 0);
}

TEST_F(BlockMatrices, ConversionsRefuseWhatDoesNotFit) {
  const auto triplets = triplets_of(exec(), 4, 6, {{0, 1, 1}, {3, 5, 2}});
  const auto moved = triplets_of(exec(), 4, 6, {{0, 1, 1}, {3, 0, 2}});
  const auto a = to_csr(exec(), view(triplets));
  const auto other = to_csr(exec(), view(moved));
  EXPECT_TRUE(fails_with([&] { (void)to_block_csr(exec(), view(a), {3, 3}); },
                         "a matrix of 4 x 6 cannot be cut into blocks of 3 x 3"));
  EXPECT_TRUE(fails_with([&] { (void)to_block_csr(exec(), view(a), {0, 3}); }, "but is 0 x 3"));
  const blocking_plan plan{exec(), a.pattern(), {2, 2}};
  auto b = plan.convert(exec(), view(a));
  EXPECT_TRUE(
      fails_with([&] { plan.refresh(exec(), view(other), b.values()); }, "another pattern"));
  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), view(a), b.values().subview(0, 7)); },
                         "result has 7 elements, but 8 are needed"));
  EXPECT_TRUE(fails_with([&] { to_csr_values(exec(), view(b), b.values()); }, "overlap"));

  const auto wide = matrix_of(cell_list{1, 1 << 30, {{0, 5}}}, {1, 2}, std::vector{1.0, 2.0});
  EXPECT_TRUE(fails_with([&] { (void)to_csr(exec(), view(wide)); }, "does not fit in 32-bit"));
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& on) {
    const auto blocks = to_block_csr(on, view(a), {2, 2});
    EXPECT_EQ(to_csr(on, view(blocks)).entry_count(), 8);
  });
}

TEST_F(BlockMatrices, MultipliesAsItsScalarsDo) {
  for (const block_extent extent : tested_extents) {
    const bool large = extent.rows > 6;
    expect_product(random_blocks(large ? 4 : 100, 30, large ? 8 : 200, random), extent);
    expect_product(random_blocks(5, 60, large ? 20 : 150, random), extent);
  }
}

TEST_F(BlockMatrices, SharesOutARowFarLongerThanTheRest) {
  cell_list blocks = random_blocks(400, 700, 500, random);
  for (std::int64_t column = 0; column < blocks.columns; ++column) {
    blocks.add(3, column);
    blocks.add(4, column / 2);
    blocks.add(399, column);
  }
  expect_product(blocks, {3, 3});
  expect_product(blocks, {1, 5});
}

TEST_F(BlockMatrices, SumsInDoubleOverValuesInFloat) {
  for (const block_extent extent : {block_extent{1, 1}, {3, 3}, {3, 6}, {5, 1}}) {
    expect_product<float>(random_blocks(40, 30, 300, random), extent);
  }
}

TEST_F(BlockMatrices, ProductsRefuseWrongVectorsAndOffsets) {
  const auto a = matrix_of(cell_list{1, 1, {{0, 0}}}, {2, 3}, whole(6));
  auto x = to_buffer(exec(), whole(3));
  auto y = make_buffer<double>(exec(), 2);
  EXPECT_TRUE(fails_with([&] { spmv(exec(), 1, view(a), view(y), 0, view(x)); },
                         "x has 2 elements, but 3 are needed"));
  EXPECT_TRUE(fails_with([&] { spmv(exec(), 1, view(a), view(x), 0, view(x).subview(0, 2)); },
                         "x and y overlap"));
  const auto from_one = to_buffer(exec(), std::vector{1, 2});
  const block_csr_view adopted{csr_pattern{1, 1, view(from_one), a.pattern().columns()}, a.extent(),
                               a.values()};
  const auto multiply = [&] { spmv(exec(), 1, adopted, view(x), 0, view(y)); };
  if constexpr (on_cuda) {
    multiply();
    EXPECT_TRUE(std::ranges::all_of(to_host(exec(), y), [](double v) { return std::isnan(v); }));
  } else {
    EXPECT_TRUE(fails_with(multiply, "row 0 starts at offset 1"));
  }
}

TEST_F(BlockMatrices, MultipliesComplexBlocks) {
  using complex = std::complex<double>;
  const auto a = matrix_of(cell_list{1, 2, {{0, 1}}}, {2, 2},
                           std::vector<complex>{{0, 1}, {2, 0}, {1, 1}, {0, -3}});
  const auto x = to_buffer(exec(), std::vector<complex>{{9, 9}, {9, 9}, {1, 2}, {0, 1}});
  auto y = make_buffer<complex>(exec(), 2);
  spmv(exec(), 1, view(a), view(x), 0, view(y));
  EXPECT_EQ(to_host(exec(), y), (std::vector<complex>{{-2, 3}, {2, 3}}));
}

#ifndef __CUDACC__
TEST_F(BlockMatrices, ProductsHaveTheSameBitsAtAnyThreadCount) {
  const cell_list stored = stored_cells(random_blocks(2000, 2000, 12000, random));
  const auto a = matrix_of(stored, {3, 3}, random.values<double>(9 * stored.size()));
  const auto x = random.values<double>(a.column_count());
  const auto product_on = [&](int threads) {
    std::vector<double> y(a.row_count(), 1);
    spmv(host_executor{threads}, 1, view(a), view(x), 0, view(y));
    return y;
  };
  EXPECT_TRUE(same_bits(product_on(2), product_on(1)));
  EXPECT_TRUE(same_bits(product_on(5), product_on(1)));
}
#endif

}  // namespace
}  // namespace saddle::test
