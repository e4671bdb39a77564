#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <saddle/sparse.hpp>

#include "sparse/shapes.hpp"
#include "support/executor_test.hpp"
#include "support/matrices.hpp"
#include "support/resource_checks.hpp"

namespace saddle::test {
namespace {

static_assert(std::is_trivially_copyable_v<coo_view<double, space>>);
static_assert(std::is_trivially_copyable_v<csr_view<const float, space, int, std::int64_t>>);
static_assert(std::convertible_to<csr_view<double, space>, csr_view<const double, space>>);
static_assert(!std::convertible_to<csr_view<const double, space>, csr_view<double, space>>);
static_assert(!std::convertible_to<csr_pattern<host_space>, csr_pattern<device_space>>);
static_assert(!std::copy_constructible<csr_matrix<double, space>>);
static_assert(!std::copy_constructible<coo_matrix<double, space>>);

/// Reads every cell, and a border of cells around the matrix, where the matrix is.
struct look_up_all {
  csr_view<const double, space> matrix;
  double* values;
  int* slots;

  SADDLE_HOST_DEVICE void operator()(size_type index) const {
    const size_type row = index / (matrix.column_count() + 2) - 1;
    const size_type column = index % (matrix.column_count() + 2) - 1;
    values[index] = matrix.value_at(row, column);
    slots[index] = matrix.find(row, column);
  }
};

class Containers : public executor_test {
 protected:
  template <class T = double, class Index = std::int32_t, class Offset = Index>
  [[nodiscard]] csr_matrix<T, space, Index, Offset> adopted(
      size_type columns, const index_list& offsets, const index_list& indices,
      const std::vector<std::type_identity_t<T>>& values) const {
    return {std::ssize(offsets) - 1, columns,
            to_buffer(exec(), std::vector<Offset>(offsets.begin(), offsets.end())),
            to_buffer(exec(), std::vector<Index>(indices.begin(), indices.end())),
            to_buffer(exec(), values)};
  }

  /// [0 1 0; 0 0 0; 2 0 3; 0 0 0]
  [[nodiscard]] auto example() const { return adopted(3, {0, 1, 1, 3, 3}, {1, 0, 2}, {1, 2, 3}); }

  [[nodiscard]] auto validating(size_type columns, const index_list& offsets,
                                const index_list& indices) const {
    return [=, this] {
      const auto matrix = adopted(columns, offsets, indices, std::vector(indices.size(), 0.0));
      validate(exec(), view(matrix));
    };
  }

  template <class T, class Index, class Offset>
  void expect_converts(const cell_list& list) {
    const reference_assembly pattern{list};
    const auto values = random_source{14}.values<T>(std::ssize(pattern.columns));
    index_list rows(values.size());
    std::vector<T> by_columns(list.rows * list.columns);
    std::vector<T> by_rows(list.rows * list.columns);
    for (std::int64_t k = 0; k < list.size(); ++k) {
      const auto [row, column] = list.cells[k];
      rows[pattern.slots[k]] = row;
      by_columns[row + column * list.rows] = values[pattern.slots[k]];
      by_rows[row * list.columns + column] = values[pattern.slots[k]];
    }

    poisoned_resource memory;
    const executor_type on = exec_with(memory);
    const auto matrix =
        adopted<T, Index, Offset>(list.columns, pattern.row_offsets, pattern.columns, values);
    EXPECT_NO_THROW(validate(on, view(matrix)));
    const auto coo = to_coo(on, view(matrix));
    EXPECT_EQ(coo.row_count(), list.rows);
    EXPECT_EQ(coo.column_count(), list.columns);
    EXPECT_TRUE(same_bits(indices_on_host(on, coo.rows()), rows));
    EXPECT_TRUE(same_bits(indices_on_host(on, coo.columns()), pattern.columns));
    EXPECT_TRUE(same_bits(to_host(on, coo.values()), values));
    EXPECT_TRUE(same_bits(to_host(on, to_dense(on, view(matrix))), by_columns));
    EXPECT_TRUE(
        same_bits(to_host(on, to_dense(on, view(matrix), dense_layout::row_major)), by_rows));
  }
};

TEST_F(Containers, ViewsCheckShapesAndLengths) {
  const auto indices = make_buffer<int>(exec(), 3);
  const auto values = make_buffer<double>(exec(), 2);
  const auto three = view(indices);
  const auto two = three.subview(0, 2);
  EXPECT_TRUE(fails_with([&] { return coo_pattern{-1, 2, two, two}; }, "-1 x 2"));
  EXPECT_TRUE(
      fails_with([&] { return coo_pattern{2, 1LL << 31, two, two}; }, "2147483648", "32-bit"));
  EXPECT_TRUE(fails_with([&] { return coo_pattern{2, 2, three, two}; }, "columns has 2", "3"));
  EXPECT_TRUE(
      fails_with([&] { return coo_view{2, 2, three, three, view(values)}; }, "values has 2"));
  EXPECT_TRUE(fails_with([&] { return csr_pattern{2, 2, two, two}; }, "row_offsets has 2", "3"));
  EXPECT_TRUE(
      fails_with([&] { return csr_view{2, 2, three, three, view(values)}; }, "values has 2"));
  const array_view<const int, space> null{nullptr, 2};
  EXPECT_TRUE(fails_with([&] { return coo_pattern{2, 2, null, two}; }, "rows", "null"));
  const array_view<const int, space> too_many{indices.data(), 1LL << 31};
  EXPECT_TRUE(fails_with([&] { return csr_pattern{2, 2, three, too_many}; }, "32-bit offsets"));
}

TEST_F(Containers, RefusedArraysStayWithTheCaller) {
  auto first = to_buffer(exec(), std::vector{0, 1});
  auto second = to_buffer(exec(), std::vector{0});
  auto values = to_buffer(exec(), std::vector{1.0, 2.0});
  // NOLINTBEGIN(bugprone-use-after-move): a failed call must not have moved anything
  EXPECT_TRUE(fails_with([&] {
    return csr_matrix<double, space>{1, 1, std::move(first), std::move(second), std::move(values)};
  }));
  EXPECT_TRUE(fails_with([&] {
    return coo_matrix<double, space>{1, 1, std::move(first), std::move(second), std::move(values)};
  }));
  EXPECT_EQ(first.size() + second.size() + values.size(), 5);
  // NOLINTEND(bugprone-use-after-move)
}

TEST_F(Containers, CopiesAreExplicitAndDeep) {
  const std::vector offsets{0, 1, 2};
  const std::vector indices{1, 0};
  const std::vector values{5.0, 6.0};
  csr_matrix first{exec(), csr_view{2, 2, view(offsets), view(indices), view(values)}};
  const csr_matrix second{exec(), view(first)};
  overwrite(exec(), first.values(), {0, 0});
  EXPECT_TRUE(is_csr(exec(), second, {0, 1, 2}, {1, 0}, {5, 6}));
  const coo_matrix coo{exec(), coo_view{2, 2, view(indices), view(indices), view(values)}};
  EXPECT_TRUE(is_csr(exec(), to_csr(exec(), view(coo)), {0, 1, 2}, {0, 1}, {6, 5}));
}

TEST_F(Containers, MatrixThatWasMovedFromIsEmptyAndUsable) {
  auto first = example();
  const auto second = std::move(first);
  EXPECT_TRUE(is_csr(exec(), second, {0, 1, 1, 3, 3}, {1, 0, 2}, {1, 2, 3}));
  const auto left = view(first);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(left.row_count(), 0);
  EXPECT_NO_THROW(validate(exec(), left));
  EXPECT_EQ(to_coo(exec(), left).triplet_count(), 0);
}

TEST_F(Containers, ValidationNamesTheRowAndTheRule) {
  EXPECT_NO_THROW(validating(3, {0, 2, 2, 4}, {1, 2, 0, 2})());
  EXPECT_NO_THROW(validating(3, {0, 1, 1, 2}, {2, 2})());
  EXPECT_NO_THROW(validating(0, {0}, {})());
  EXPECT_TRUE(fails_with(validating(3, {1, 2}, {0, 1}), "row 0", "must be 0"));
  EXPECT_TRUE(fails_with(validating(3, {0, 2, 1}, {0}), "row 1", "must not decrease"));
  EXPECT_TRUE(fails_with(validating(3, {0, -1, 1}, {0}), "row 0", "must not decrease"));
  EXPECT_TRUE(fails_with(validating(3, {0, 1, 1}, {0, 1}), "row 1", "last offset"));
  EXPECT_TRUE(fails_with(validating(3, {0, 1, 2'000'000'000}, {0, 1}), "row 1", "last offset"));
  EXPECT_TRUE(fails_with(validating(3, {0}, {0}), "no rows"));
  EXPECT_TRUE(fails_with(validating(3, {0, 1, 1, 3}, {0, 2, 1}), "row 2", "sorted"));
  EXPECT_TRUE(fails_with(validating(3, {0, 1, 3}, {0, 2, 2}), "row 1", "repeated"));
  EXPECT_TRUE(fails_with(validating(3, {0, 0, 1}, {3}), "row 1", "column 3", "outside"));
  EXPECT_TRUE(fails_with(validating(3, {0, 1, 2}, {0, -1}), "row 1", "column -1", "outside"));
}

TEST_F(Containers, ValidationFindsTheFirstFaultOfALargeMatrix) {
  const reference_assembly good{runs_of(index_list(30'000, 1), 3)};
  for (const std::int64_t row : {0, 4096, 9999}) {
    index_list columns = good.columns;
    for (std::int64_t faulty = row; faulty < 10'000; faulty += 1000) {
      columns[3 * faulty + 2] = 1;
    }
    EXPECT_TRUE(fails_with(validating(3, good.row_offsets, columns),
                           "row " + std::to_string(row) + " ", "repeated"));
  }
}

TEST_F(Containers, ConvertsToTripletsAndToDense) {
  for (const cell_list& list : {scattered(7, 5, 12), scattered(900, 30, 400), scattered(3, 0, 0),
                                scattered(0, 3, 0), rows_of({0, 9000, 1, 0, 0, 33, 64, 0}, 1)}) {
    expect_converts<double, std::int32_t, std::int32_t>(list);
    expect_converts<std::complex<float>, std::int32_t, std::int64_t>(list);
    expect_converts<bool, std::int64_t, std::int64_t>(list);
  }
}

TEST_F(Containers, BadDenseTargetIsLeftAlone) {
  const auto matrix = example();
  auto dense = to_buffer(exec(), std::vector(11, 9.0));
  EXPECT_TRUE(
      fails_with([&] { to_dense(exec(), view(matrix), view(dense)); }, "dense has 11", "12"));
  EXPECT_EQ(to_host(exec(), dense), std::vector(11, 9.0));
  auto full = adopted(1, {0, 1}, {0}, {4});
  EXPECT_TRUE(fails_with([&] { to_dense(exec(), view(full), full.values()); }, "overlap"));
  const auto vast = adopted<bool, std::int64_t>(1LL << 62, {0, 0, 0, 0, 0}, {}, {});
  EXPECT_TRUE(fails_with([&] { return to_dense(exec(), view(vast)); }, "too many"));
}

TEST_F(Containers, LooksUpEntriesFromTheHost) {
  const auto matrix = example();
  EXPECT_EQ(value_at(exec(), view(matrix), 2, 2), 3);
  EXPECT_EQ(value_at(exec(), view(matrix), 0, 0), 0);
  EXPECT_EQ(value_at(exec(), view(matrix), 1, 1), 0);
  EXPECT_TRUE(fails_with([&] { return value_at(exec(), view(matrix), 4, 0); }, "(4, 0)", "4 x 3"));
  EXPECT_TRUE(fails_with([&] { return value_at(exec(), view(matrix), 0, -1); }, "(0, -1)"));
}

TEST_F(Containers, LooksUpEntriesFromAKernel) {
  const cell_list list = scattered(20, 40, 500);
  const reference_assembly pattern{list};
  const auto values = random_source{15}.values<double>(std::ssize(pattern.columns));
  constexpr size_type cells = 22 * 42;
  std::vector<double> expected_values(cells);
  index_list expected_slots(cells, -1);
  for (std::int64_t k = 0; k < list.size(); ++k) {
    const std::int64_t index = (list.cells[k].first + 1) * 42 + list.cells[k].second + 1;
    expected_values[index] = values[pattern.slots[k]];
    expected_slots[index] = pattern.slots[k];
  }

  const auto matrix = adopted(40, pattern.row_offsets, pattern.columns, values);
  auto found = make_buffer<double>(exec(), cells);
  auto slots = make_buffer<int>(exec(), cells);
  saddle::for_each(exec(), cells, look_up_all{view(matrix), found.data(), slots.data()});
  EXPECT_TRUE(same_bits(to_host(exec(), found), expected_values));
  EXPECT_TRUE(same_bits(indices_on_host(exec(), slots), expected_slots));
}

TEST_F(Containers, PrintsUpToALimit) {
  const auto printed = [&](const auto& owner, auto... limit) {
    std::ostringstream out;
    print(exec(), out, view(owner), limit...);
    return out.str();
  };
  EXPECT_EQ(printed(example()), "4 x 3 CSR, 3 entries\n  (0, 1)  1\n  (2, 0)  2\n  (2, 2)  3\n");
  EXPECT_EQ(printed(example(), 1), "4 x 3 CSR, 3 entries\n  (0, 1)  1\n  ... and 2 more\n");
  EXPECT_EQ(printed(adopted(2, {0}, {}, {})), "0 x 2 CSR, 0 entries\n");
  EXPECT_EQ(printed(triplets_of<std::int8_t>(exec(), 2, 2, {{1, 0, 65}, {0, 0, -1}})),
            "2 x 2 COO, 2 triplets\n  (1, 0)  65\n  (0, 0)  -1\n");
  EXPECT_TRUE(fails_with([&] { return printed(example(), -1); }, "limit", "-1"));
}

TEST_F(Containers, RefusedAllocationLeaksNothing) {
  const auto matrix = example();
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& counted) {
    const csr_matrix duplicate{counted, view(matrix)};
    validate(counted, view(duplicate));
    const auto coo = to_coo(counted, view(duplicate));
    const auto dense = to_dense(counted, view(duplicate));
    EXPECT_EQ(value_at(counted, view(duplicate), 2, 0), 2);
  });
}

TEST_F(Containers, TripletsSurviveEachFailedAllocation) {
  const auto coo = triplets_of(exec(), 2, 2, {{1, 0, 5}, {0, 1, 6}});
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& counted) {
    const coo_matrix duplicate{counted, view(coo)};
    EXPECT_TRUE(infer_shape(counted, duplicate.rows(), duplicate.columns()) == (shape{2, 2}));
    const auto by_rows = to_csr(counted, view(duplicate));
    EXPECT_TRUE(is_csr(exec(), by_rows, {0, 1, 2}, {1, 0}, {6, 5}));
    EXPECT_TRUE(
        is_csr(exec(), to_csc(counted, view(duplicate)).transposed(), {0, 1, 2}, {1, 0}, {5, 6}));
    std::ostringstream out;
    print(counted, out, view(by_rows));
  });
}

}  // namespace
}  // namespace saddle::test
