#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <saddle/distributed/assembly_plan.hpp>
#include <saddle/distributed/vector_assembly_plan.hpp>

#include "distributed/triplet_cases.hpp"

namespace saddle::test {
namespace {

using RanksAssembly = triplets_test;

/// Neither associative nor commutative, so any other order shows.
struct halve_and_subtract {
  SADDLE_HOST_DEVICE double operator()(double earlier, double later) const {
    return earlier / 2 - later;
  }
};

TEST_F(RanksAssembly, HasTheSerialBitsWhoeverGivesOrOwnsARow) {
  cell_list list = random_cells(40, 40, 300);
  for (int round = 0; round < 1100; ++round) {  // two long runs, which every rank has a part in
    list.cells.insert(list.cells.begin() + random_.below(list.size()),
                      round % 4 == 0 ? std::pair{20, 20} : std::pair{1, 39});
  }
  list.add(1, 39, 300);
  const reference_assembly expected{list};
  const auto values = random_.values<double>(list.size());
  const auto shares = partitions(list.size());
  const auto owners = partitions(list.rows);
  for (std::size_t k = 0; k < owners.size(); ++k) {
    const mpi::slice share = shares[k == 0 ? 0 : 3 - k];
    const auto plan = plan_of(exec(), MPI_COMM_WORLD, list, share, {owners[k].size, 0});
    const auto given = put_part(values, share);
    auto a = plan.assemble(exec(), view(given));
    expect_matrix(a, expected, expected.sums(values));
    EXPECT_EQ(a.owned_rows(), owners[k]);
    EXPECT_EQ(a.global_row_count(), list.rows);
    EXPECT_EQ(plan.triplet_count(), share.size);
    EXPECT_EQ(plan.entry_count(), a.values().size());

    plan.refresh(exec(), view(given), a, update::replace, halve_and_subtract{});
    expect_matrix(a, expected, expected.left_folds(values, halve_and_subtract{}));
  }
}

TEST_F(RanksAssembly, SeededShapesMatchTheReference) {
  for (int round = 0; round < (on_cuda ? 2 : 30); ++round) {
    const size_type rows = 1 + random_.below(30);
    const cell_list list =
        random_cells(rows, round % 2 == 0 ? rows : 31 + random_.below(9), random_.below(150));
    const auto any_of = [&](size_type n) {
      const auto slices = partitions(n);
      return slices[random_.below(std::ssize(slices))];
    };
    const mpi::slice share = any_of(list.size());
    const shape owned{any_of(list.rows).size, any_of(list.columns).size};
    const auto values = random_.values<double>(list.size());
    const auto given = put_part(values, share);
    const reference_assembly expected{list};
    expect_matrix(plan_of(exec(), MPI_COMM_WORLD, list, share, owned).assemble(exec(), view(given)),
                  expected, expected.sums(values));
  }
}

TEST_F(RanksAssembly, RefreshSendsOnlyForeignValuesAndCanAdd) {
  const cell_list list = random_cells(30, 30, 200);
  counting_resource<space> counter{exec().resource()};
  const auto counted = exec_with(counter);
  const auto plan = plan_of(list);
  const auto first = random_.values<double>(list.size());
  const auto second = random_.values<double>(list.size());
  const auto given = put_evenly(first);
  const auto more = put_evenly(second);
  auto a = plan.assemble(exec(), view(given));

  const mpi_call_counts before = mpi_calls;
  plan.refresh(counted, view(more), a, update::add);
  const auto foreign =
      std::ranges::count_if(part_of(list.cells, even_slice(list.size())),
                            [&](const auto& cell) { return !a.owned_rows().contains(cell.first); });
  EXPECT_EQ(mpi_calls.bytes_sent - before.bytes_sent, foreign * 8);
  EXPECT_EQ(mpi_calls.reductions - before.reductions, agreements());
  EXPECT_EQ(counter.allocations(), 0);

  const reference_assembly expected{list};
  std::vector<double> sums = expected.sums(first);
  std::ranges::transform(sums, expected.sums(second), sums.begin(), std::plus{});
  expect_matrix(a, expected, sums);
}

TEST_F(RanksAssembly, TakesTheSerialOptions) {
  using enum triangle_rule;
  for (const triangle_rule rule : {as_given, fold_lower, keep_upper, mirror}) {
    const cell_list plain = random_cells(25, rule == as_given ? 18 : 25, 60);
    std::vector<double> values = random_.values<double>(plain.size());
    cell_list given{plain.rows, plain.columns};
    cell_list kept = given;
    std::vector<double> kept_values;
    const auto keep = [&](size_type row, size_type column, double value) {
      kept.add(row, column);
      kept_values.push_back(value);
    };
    for (size_type k = 0; k < plain.size(); ++k) {
      const auto [i, j] = plain.cells[k];
      given.add(k % 7 == 0 ? -1 : i + 1, j + 1);
      if (k % 7 == 0 || (rule == keep_upper && i > j)) {
        values[k] = std::numeric_limits<double>::quiet_NaN();
        continue;
      }
      const bool swapped = rule == fold_lower && i < j;
      keep(swapped ? j : i, swapped ? i : j, values[k]);
      if (rule == mirror && i != j) {
        keep(j, i, values[k]);
      }
    }
    for (size_type i = 0; i < plain.columns; ++i) {
      if (std::ranges::count(kept.cells, std::pair{i, i}) == 0) {
        keep(i, i, 0);
      }
    }
    const auto plan = plan_of(given, {.base = index_base::one,
                                      .skip_negative = true,
                                      .triangle = rule,
                                      .reserve_diagonal = true});
    const auto own = put_evenly(values);
    const reference_assembly expected{kept};
    expect_matrix(plan.assemble(exec(), view(own), halve_and_subtract{}), expected,
                  expected.left_folds(kept_values, halve_and_subtract{}));
  }
}

// A rank's memory follows its rows and not its columns, so these can be more than 2^31.
TEST_F(RanksAssembly, GlobalIndicesMayPass32Bits) {
  constexpr size_type owned_columns = std::numeric_limits<int>::max();
  cell_list list{10, owned_columns * rank_count()};
  for (int k = 0; k < 60; ++k) {
    list.add(random_.below(10), k == 0 ? list.columns - 1 : random_.below(list.columns), 1 + k % 2);
  }
  const auto plan = plan_of<std::int64_t>(exec(), MPI_COMM_WORLD, list, even_slice(list.size()),
                                          {even_slice(10).size, owned_columns});
  const auto values = random_.values<double>(list.size());
  const auto given = put_evenly(values);
  const reference_assembly expected{list};
  expect_matrix(plan.assemble(exec(), view(given)), expected, expected.sums(values));
  EXPECT_LT(plan.bytes(), 10'000U);
}

TEST_F(RanksAssembly, WideIndicesAreNeverTruncated) {
  cell_list list = random_cells(10, 10, 40);
  const auto plan = [&] {
    return plan_of<std::int64_t>(exec(), MPI_COMM_WORLD, list, even_slice(list.size()),
                                 {even_slice(10).size, 0});
  };
  const auto values = random_.values<double>(list.size());
  const auto given = put_evenly(values);
  const reference_assembly expected{list};
  expect_matrix(plan().assemble(exec(), view(given)), expected, expected.sums(values));
  for (const std::int64_t wraps_to_one : {(1LL << 32) + 1, 1 - (1LL << 32)}) {
    list.cells.back() = {2, wraps_to_one};
    EXPECT_TRUE(fails_with(plan, failed_on(last_rank()), std::to_string(wraps_to_one), "outside"));
  }
}

TEST_F(RanksAssembly, AMatrixMayBeEmptyAndOutliveItsPlan) {
  for (const size_type order : {0, 3}) {
    const cell_list list{order, order};
    const auto a = plan_of(list).assemble(exec(), array_view<double, space>{});
    expect_matrix(a, reference_assembly{list}, {});
  }
}

TEST_F(RanksAssembly, VectorsFoldByRankAndThenInOrder) {
  constexpr int size = 30;
  std::vector<int> indices(80);
  std::ranges::generate(indices, [&] { return static_cast<int>(random_.below(size - 4)) - 1; });
  const auto values = random_.values<double>(std::ssize(indices));
  std::vector<double> sums(size);
  std::vector<double> folds(size);
  std::vector<bool> started(size);
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (const int at = indices[k]; at >= 0) {
      sums[at] += values[k];
      folds[at] = started[at] ? halve_and_subtract{}(folds[at], values[k]) : values[k];
      started[at] = true;
    }
  }
  const auto own_indices = put_evenly(indices);
  const auto own_values = put_evenly(values);
  for (const mpi::slice own : partitions(size)) {
    const mpi::vector_assembly_plan plan{
        exec(), MPI_COMM_WORLD, own.size, view(own_indices), {.skip_negative = true}};
    auto result = plan.assemble(exec(), view(own_values));
    EXPECT_TRUE(same_bits(gathered(result), sums));
    plan.refresh(exec(), view(own_values), view(result), update::replace, halve_and_subtract{});
    EXPECT_TRUE(same_bits(gathered(result), folds));
  }
}

}  // namespace
}  // namespace saddle::test
