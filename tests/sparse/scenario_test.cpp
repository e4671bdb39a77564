// Refreshes and products for several scenarios over one pattern.

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include <saddle/sparse.hpp>

#include "support/bits.hpp"
#include "support/executor_test.hpp"
#include "support/reference_assembly.hpp"
#ifdef __CUDACC__
#include "support/graph.cuh"
#endif

namespace saddle::test::scenario_matrices {
namespace {

using numbers = std::vector<double>;

/// Random triplets, which leave row 1 empty. The last `crowd` of them go to row 0: half to its
/// first entry, and half to one column each.
struct triplets {
  triplets(random_source& random, int row_count, int column_count, int scattered, int crowd)
      : row_count{row_count}, column_count{column_count} {
    for (int k = 0; k < scattered + crowd; ++k) {
      const auto row = static_cast<int>(k < scattered ? random.below(row_count) : 0);
      rows.push_back(row == 1 ? 0 : row);
      columns.push_back(k < scattered ? static_cast<int>(random.below(column_count))
                                      : k % 2 * (k / 2 % column_count));
    }
  }

  int row_count;
  int column_count;
  std::vector<int> rows;
  std::vector<int> columns;
};

struct keep_difference {
  SADDLE_HOST_DEVICE double operator()(double first, double next) const { return next - first; }
};

numbers part(const numbers& all, size_type scenario, size_type length) {
  return {all.begin() + scenario * length, all.begin() + (scenario + 1) * length};
}

class ScenarioMatrices : public executor_test {
 protected:
  assembly_plan<space> plan_of(const triplets& list) const {
    const auto rows = to_buffer(exec(), list.rows);
    const auto columns = to_buffer(exec(), list.columns);
    return {exec(), coo_pattern{list.row_count, list.column_count, view(rows), view(columns)}};
  }

  /// Empty, small enough for a GPU to pack, of several blocks, and with long runs and rows.
  std::vector<triplets> cases() {
    return {{random, 3, 2, 0, 0},
            {random, 7, 5, 40, 0},
            {random, 300, 40, 3000, 0},
            {random, 20, 400, 100, 600},
            {random, 20, 1200, 100, 2300}};
  }

  random_source random{23};
};

TEST_F(ScenarioMatrices, RefreshesEachScenarioInTheDocumentedOrder) {
  for (const triplets& list : cases()) {
    const auto plan = plan_of(list);
    const auto slots = to_host(exec(), plan.slots(exec()));
    for (const size_type count : {0, 1, 3}) {
      const numbers values = random.values<double>(count * plan.triplet_count());
      numbers sums;
      numbers differences;
      for (size_type s = 0; s < count; ++s) {
        std::vector<numbers> runs(plan.entry_count());
        for (size_type k = 0; k < plan.triplet_count(); ++k) {
          runs[slots[k]].push_back(values[s * plan.triplet_count() + k]);
        }
        for (const numbers& run : runs) {
          sums.push_back(documented_sum(run));
          differences.push_back(left_fold(run, keep_difference{}));
        }
      }
      const auto given = to_buffer(exec(), values);
      auto result = make_buffer<double>(exec(), count * plan.entry_count());
      auto workspace = make_buffer<std::byte>(exec(), plan.workspace_bytes(count));
      plan.refresh(exec(), count, view(given), view(result));
      EXPECT_TRUE(same_bits(to_host(exec(), result), sums));
      plan.refresh(exec(), count, view(given), view(result), update::replace, keep_difference{});
      EXPECT_TRUE(same_bits(to_host(exec(), result), differences));
      const auto all_at_once = [&] {
        plan.refresh(exec(), count, view(given), view(result), update::replace, combine::sum{},
                     view(workspace));
      };
#ifdef __CUDACC__
      const captured_graph graph{exec(), all_at_once};
      EXPECT_LE(graph.nodes(), plan.triplet_count() == 2400 ? 2U : 1U);
      graph.replay();
#else
      all_at_once();
#endif
      EXPECT_TRUE(same_bits(to_host(exec(), result), sums));
    }
  }
}

TEST_F(ScenarioMatrices, AssemblesVectorsAndAddsOneSetOfValuesToAll) {
  const auto indices = to_buffer(exec(), std::vector{2, 0, 2});
  const vector_assembly_plan plan{exec(), 3, view(indices)};
  const auto values = to_buffer(exec(), numbers{1, 2, 3, 10, 20, 30});
  auto result = make_buffer<double>(exec(), 6);
  plan.refresh(exec(), 2, view(values), view(result));
  plan.refresh(exec(), 2, same_for_all{view(values).subview(0, 3)}, view(result), update::add);
  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), 3, view(values), view(result)); },
                         "values has 6 elements, but 3 are needed for each of 3 scenarios"));
  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), 2, view(values), view(result).subview(0, 3)); },
                         "result has 3 elements"));
  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), -1, view(values), view(result)); }, "is -1"));
  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), 2, view(result), view(result)); }, "overlap"));
  EXPECT_EQ(to_host(exec(), result), (numbers{4, 0, 8, 22, 0, 44}));
}

TEST_F(ScenarioMatrices, MultipliesEachScenarioWithTheBitsOfASingleCall) {
  constexpr size_type count = 10;  // more than a plan's own scratch serves at once
  for (const triplets& list : cases()) {
    const auto assembly = plan_of(list);
    const auto pattern = assembly.pattern();
    const auto offsets = to_host(exec(), pattern.row_offsets());
    const auto columns = to_host(exec(), pattern.columns());
    const numbers values = random.values<double>(count * pattern.entry_count());
    const auto stored = to_buffer(exec(), values);
    const csr_batch_view a{pattern, view(stored), count};
    const numbers alpha = random.values<double>(count);
    const auto alphas = to_buffer(exec(), alpha);

    for (const int route : {0, 1, 2}) {
      SCOPED_TRACE(testing::Message() << list.column_count << " columns, route " << route);
      const bool transposed = route == 2;
      const spmv_plan plan{exec(), pattern,
                           transposed ? matrix_form::transposed : matrix_form::as_stored};
      const size_type m = plan.row_count();
      const size_type n = plan.column_count();
      auto workspace = make_buffer<std::byte>(exec(), plan.workspace_bytes(count));
      const auto multiply = [&](auto factor, auto matrix, auto in, array_view<double, space> out) {
        if (route == 0) {
          spmv(exec(), factor, matrix, in, 0.5, out);
        } else {
          plan.multiply(exec(), factor, matrix, in, 0.5, out,
                        transposed ? std::optional{view(workspace)} : std::nullopt);
        }
      };
      const numbers x = random.values<double>(count * n);
      const numbers y = random.values<double>(count * m);
      const auto xs = to_buffer(exec(), x);
      auto together = to_buffer(exec(), y);
      auto singly = to_buffer(exec(), y);
      multiply(per_scenario{view(alphas)}, a, view(xs), view(together));
      for (size_type s = 0; s < count; ++s) {
        multiply(alpha[s], a.matrix(s), view(xs).subview(s * n, n), view(singly).subview(s * m, m));
      }
      const numbers found = to_host(exec(), together);
      EXPECT_TRUE(same_bits(found, to_host(exec(), singly)));

      const size_type last = count - 1;
      numbers sums(m);
      for (int row = 0; row < list.row_count; ++row) {
        for (int k = offsets[row]; k < offsets[row + 1]; ++k) {
          sums[transposed ? columns[k] : row] += values[last * pattern.entry_count() + k] *
                                                 x[last * n + (transposed ? row : columns[k])];
        }
      }
      const numbers last_found = part(found, last, m);
      for (size_type i = 0; i < m; ++i) {
        EXPECT_NEAR(last_found[i], alpha[last] * sums[i] + 0.5 * y[last * m + i], 1e-7);
      }
    }
  }
}

TEST_F(ScenarioMatrices, TakesOneMatrixOrVectorForAllAndRefusesWrongSizes) {
  const auto offsets = to_buffer(exec(), std::vector{0, 2, 3});
  const auto columns = to_buffer(exec(), std::vector{0, 1, 1});
  const csr_pattern pattern{2, 2, view(offsets), view(columns)};
  const auto values = to_buffer(exec(), numbers{1, 2, 3, 10, 20, 30});
  const auto x = to_buffer(exec(), numbers{1, 1, 2, -1});
  auto y = to_buffer(exec(), numbers(4, std::numeric_limits<double>::quiet_NaN()));
  const csr_batch_view each{pattern, view(values), 2};
  const csr_batch_view one{pattern, same_for_all{view(values).subview(0, 3)}, 2};
  spmv(exec(), 1, one, view(x), 0, view(y));
  EXPECT_EQ(to_host(exec(), y), (numbers{3, 3, 0, -3}));
  spmv(exec(), 1, each, same_for_all{view(x).subview(0, 2)}, per_scenario{view(x).subview(2, 2)},
       view(y));

  EXPECT_TRUE(fails_with([&] { csr_batch_view(pattern, view(values), 3); },
                         "values has 6 elements, but 3 are needed for each of 3 scenarios"));
  EXPECT_TRUE(fails_with([&] { (void)each.matrix(2); }, "scenario 2 is not among the 2"));
  EXPECT_TRUE(fails_with([&] { spmv(exec(), 1, each, view(x).subview(0, 2), 0, view(y)); },
                         "spmv: x has 2 elements, but 2 are needed for each of 2"));
  EXPECT_TRUE(fails_with([&] { spmv(exec(), per_scenario{view(x)}, each, view(x), 0, view(y)); },
                         "alpha has 4 elements, but 2 are needed"));
  EXPECT_TRUE(fails_with([&] { spmv(exec(), 1, each, view(y), 0, view(y)); }, "x and y overlap"));
  EXPECT_EQ(to_host(exec(), y), (numbers{9, 9, 30, 33}));
}

}  // namespace
}  // namespace saddle::test::scenario_matrices
