#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <vector>

#include <saddle/distributed/spmv.hpp>

#include "distributed/triplet_cases.hpp"

namespace saddle::test {
namespace {

class RanksProduct : public triplets_test {
 protected:
  template <class T>
  static std::vector<T> expected_product(T alpha, const cell_list& list,
                                         const std::vector<T>& values, matrix_form form,
                                         const std::vector<T>& x, T beta, std::vector<T> y) {
    std::ranges::for_each(y, [&](T& old) { old *= beta; });
    for (size_type k = 0; k < list.size(); ++k) {
      const auto [row, column] = list.cells[k];
      T value = values[k];
      if constexpr (complex_scalar<T>) {
        value = form == matrix_form::conjugate_transposed ? std::conj(value) : value;
      }
      const bool stored = form == matrix_form::as_stored;
      y[stored ? row : column] += alpha * value * x[stored ? column : row];
    }
    return y;
  }

  template <class T>
  void expect_products(const cell_list& list, mpi::slice rows, mpi::slice columns, T alpha,
                       matrix_form form) {
    const auto values = exact_values<T>(list.size());
    const auto given = put_evenly(values);
    const auto a =
        plan_of(exec(), MPI_COMM_WORLD, list, even_slice(list.size()), {rows.size, columns.size})
            .assemble(exec(), view(given));
    const auto long_as_a_row = exact_values<T>(list.columns);
    const auto long_as_a_column = exact_values<T>(list.rows);
    const auto x = put_part(long_as_a_row, columns);
    auto y = put_part(long_as_a_column, rows);
    mpi::spmv(exec(), alpha, a, view(x), -2, view(y));
    EXPECT_EQ(gathered(y), expected_product<T>(alpha, list, values, matrix_form::as_stored,
                                               long_as_a_row, -2, long_as_a_column));

    const mpi::spmv_plan plan{exec(), a, form};
    const auto u = put_part(long_as_a_column, rows);
    const auto scale = to_buffer(exec(), std::vector{alpha});
    auto v = put_part(long_as_a_row, columns);
    plan.multiply(exec(), view(scale), a, view(u), 3, view(v));
    EXPECT_EQ(gathered(v),
              expected_product<T>(alpha, list, values, form, long_as_a_column, 3, long_as_a_row));
  }
};

TEST_F(RanksProduct, PlainAndTransposedMatchOnEveryPartition) {
  const cell_list square = random_cells(50, 50, 300);
  for (const mpi::slice own : partitions(50)) {
    expect_products<double>(square, own, own, 3, matrix_form::transposed);
  }
  expect_products<double>(random_cells(20, 45, 120), partitions(20).back(), even_slice(45), -1,
                          matrix_form::transposed);
}

TEST_F(RanksProduct, AnArrowheadHasLongRowsInBothBlocks) {
  const size_type order = 300 * rank_count();
  cell_list arrow{order, order};
  for (size_type k = 0; k < order; ++k) {
    arrow.add(0, k);
    arrow.add(k, 0);
  }
  expect_products<double>(arrow, even_slice(order), even_slice(order), 1, matrix_form::transposed);
}

TEST_F(RanksProduct, TakesComplexValues) {
  expect_products<std::complex<double>>(random_cells(12, 12, 50), even_slice(12), even_slice(12),
                                        {1, -2}, matrix_form::conjugate_transposed);
}

#ifndef __CUDACC__  // It would add kernels to compile, and no new path.
TEST_F(RanksProduct, TakesFloats) {
  expect_products<float>(random_cells(12, 12, 50), even_slice(12), even_slice(12), 2,
                         matrix_form::transposed);
}
#endif

TEST_F(RanksProduct, RepeatsItsBitsAndDropsTermsWithAZeroCoefficient) {
  const cell_list list = random_cells(40, 40, 400);
  const auto given = put_evenly(random_.values<double>(list.size()));
  const auto a = plan_of(list).assemble(exec(), view(given));
  const auto x = put_evenly(random_.values<double>(40));
  const std::vector nans(40, std::numeric_limits<double>::quiet_NaN());
  const auto spoilt = put_evenly(nans);
  for (const matrix_form form : {matrix_form::as_stored, matrix_form::transposed}) {
    const mpi::spmv_plan plan{exec(), a, form};
    auto y = put_evenly(nans);
    plan.multiply(exec(), 0.3, a, view(x), 0, view(y));
    const auto first = gathered(y);
    EXPECT_TRUE(std::ranges::none_of(first, [](double value) { return std::isnan(value); }));
    plan.multiply(exec(), 0.3, a, view(x), 0, view(y));
    EXPECT_TRUE(same_bits(gathered(y), first));
    plan.multiply(exec(), 0, a, view(spoilt), 1, view(y));
    EXPECT_EQ(gathered(y), first);
  }
}

TEST_F(RanksProduct, TalksOnlyToNeighboursAndDoesNotAllocate) {
  const size_type order = 4 * rank_count();
  cell_list chain{order, order};
  for (size_type k = 1; k < order; ++k) {
    chain.add(k, k - 1);
    chain.add(k - 1, k);
  }
  const auto given = put_evenly(exact_values(chain.size()));
  const auto a = plan_of(chain).assemble(exec(), view(given));
  const auto x = put_evenly(exact_values(order));
  auto y = make_buffer<double>(exec(), 4);
  counting_resource<space> counter{exec().resource()};
  const mpi_call_counts before = mpi_calls;
  mpi::spmv(exec_with(counter), 1, a, view(x), 0, view(y));
  const int neighbours = (rank() > 0 ? 1 : 0) + (rank() < last_rank() ? 1 : 0);
  EXPECT_EQ(mpi_calls.sends - before.sends, neighbours);
  EXPECT_EQ(mpi_calls.bytes_sent - before.bytes_sent, 8 * neighbours);
  EXPECT_EQ(mpi_calls.reductions - before.reductions, agreements());
  EXPECT_EQ(counter.allocations(), 0);
}

}  // namespace
}  // namespace saddle::test
