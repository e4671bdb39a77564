// The CUDA backend of the sparse factorisations, on fronts of chosen sizes.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include <saddle/direct/detail/numeric/cuda/backend.cuh>

#include "direct/planted_fronts.hpp"
#include "support/bits.hpp"
#include "support/executor_test.hpp"

namespace saddle::test {
namespace {

namespace cuda_fronts = detail::direct::cuda_fronts;
using planted_forest = std::vector<planted_front>;

constexpr double poison = std::numeric_limits<double>::quiet_NaN();

/// A backend with its storage, which starts as NaN.
class factored_fronts {
 public:
  factored_fronts(const cuda_executor& exec, const planted_matrix& a,
                  const cuda_fronts::schedule_tuning& tuning)
      : exec_{exec},
        order_{a.order()},
        backend_{exec, detail::direct::front_tree{a.tree}, tuning},
        gates_{to_buffer(exec, std::vector{0, 1})},
        storage_{poisoned(backend_.storage_size())},
        inverse_diagonal_{poisoned(order_)},
        inverse_beside_{poisoned(std::ssize(a.tree.opens_pair))} {}

  void factor(const planted_matrix& a, bool replaces = true, int gate = 1) {
    const auto diagonal = to_buffer(exec_, a.diagonal);
    const auto below = to_buffer(exec_, a.below);
    const auto signs = to_buffer(exec_, a.signs);
    backend_.factor(exec_, {diagonal.data(), below.data(), replaces ? signs.data() : nullptr},
                    factors(), gates_.data() + gate);
  }

  std::vector<double> solve(const std::vector<double>& sides, int count, int gate = 1) {
    auto values = to_buffer(exec_, sides);
    auto scratch = poisoned(count * backend_.solve_scratch_size());
    backend_.solve(exec_, factors(), {values.data(), count, scratch.data()}, gates_.data() + gate);
    return to_host(exec_, view(values));
  }

  [[nodiscard]] std::vector<double> storage() const { return to_host(exec_, view(storage_)); }
  [[nodiscard]] std::vector<double> inverse_diagonal() const {
    return to_host(exec_, view(inverse_diagonal_));
  }
  [[nodiscard]] std::vector<double> inverse_beside() const {
    return to_host(exec_, view(inverse_beside_));
  }

 private:
  [[nodiscard]] buffer<double, device_space> poisoned(size_type size) const {
    return to_buffer(exec_, std::vector(size, poison));
  }
  detail::direct::factor_storage factors() {
    return {storage_.data(), inverse_diagonal_.data(), inverse_beside_.data()};
  }

  cuda_executor exec_;
  int order_;
  detail::direct::multifrontal<device_space> backend_;
  buffer<int, device_space> gates_;
  buffer<double, device_space> storage_;
  buffer<double, device_space> inverse_diagonal_;
  buffer<double, device_space> inverse_beside_;
};

std::vector<double> sides_for(const planted_matrix& a, int count) {
  std::vector<double> sides(static_cast<std::size_t>(a.order()) * count);
  for (std::size_t k = 0; k < sides.size(); ++k) {
    sides[k] = std::cos(static_cast<double>(k));
  }
  return sides;
}

planted_forest operator+(planted_forest a, const planted_forest& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

planted_forest copies(int count, const planted_front& front) {
  return planted_forest(count, front);
}

/// Every tier above and below every other, with runs long enough to be cut.
planted_forest mixed_forest() {
  const planted_forest tiny = copies(3, {2, 3, {{1, 2}, {3, 4}}});
  const planted_front warp{9, 14, tiny + planted_forest{{4, 12}}};
  const planted_front block{30, 40, tiny + planted_forest{warp, {20, 35}}};
  const planted_front large{70, 75, planted_forest{block, warp, {130, 3}} + tiny};
  return {{6, 0, copies(60, {1, 4}) + planted_forest{{50, 5, {{12, 20, {{125, 18}}}}}}},
          {140, 0, {large, block}}};
}

class CudaFronts : public executor_test {
 protected:
  /// As on a device so small that a few fronts fill it.
  [[nodiscard]] cuda_fronts::schedule_tuning crowded() const {
    cuda_fronts::schedule_tuning tuning = cuda_fronts::tuning_for(exec());
    tuning.multiprocessors = 1;
    tuning.least_tiny_fronts = 1;
    return tuning;
  }

  static void expect_pivots(const factored_fronts& fronts, const planted_matrix& a,
                            double tolerance) {
    const reference_ldlt expected{a};
    const std::vector<double> diagonal = fronts.inverse_diagonal();
    const std::vector<double> beside = fronts.inverse_beside();
    for (int column = 0; column < a.order(); ++column) {
      const double size = std::fabs(expected.inverse_diagonal[column]) +
                          std::fabs(expected.inverse_beside[column]) +
                          std::fabs(expected.inverse_beside[std::max(column - 1, 0)]);
      ASSERT_NEAR(diagonal[column], expected.inverse_diagonal[column], tolerance * size) << column;
      if (a.opens_pair(column)) {
        ASSERT_NEAR(beside[column], expected.inverse_beside[column], tolerance * size) << column;
      }
    }
  }

  void check(const planted_matrix& a, const cuda_fronts::schedule_tuning& tuning) const {
    factored_fronts fronts{exec(), a, tuning};
    fronts.factor(a);
    expect_pivots(fronts, a, 1e-12);
    const std::vector<double> b = sides_for(a, 1);
    EXPECT_LT(a.backward_error(fronts.solve(b, 1).data(), b.data()), 1e-13);
  }

  /// With no pairs, and with many.
  void check(const planted_forest& forest) const {
    check(planted_matrix{forest}, cuda_fronts::tuning_for(exec()));
    check(planted_matrix{forest, 0.4}, crowded());
  }
};

TEST_F(CudaFronts, OrderZeroAndSingleNodes) {
  check({});
  check(copies(300, {1}));
}

TEST_F(CudaFronts, SmallFrontsAtEachBoundary) {
  planted_forest forest;
  for (const int order : {2, 5, 8, 9, 16, 17, 32, 33, 64, 65, 127, 128}) {
    forest.push_back({order, 0, {{1, order - 1}, {order - 1, 1}, {order - order / 2, order / 2}}});
  }
  check(forest);
}

TEST_F(CudaFronts, LargeFrontsAtEachBoundary) {
  check({{129, 0, {{1, 128}, {64, 65}, {65, 64}, {128, 1}, {63, 129}}}});
  check(planted_matrix{{{3, 0, {{129, 2}, {130, 2}}}}, 1}, crowded());
}

TEST_F(CudaFronts, PairsAcrossPanelsAndBands) {
  // Cuts are counted from a front's end, so with an odd count each would split a pair.
  check(planted_matrix{{{20, 0, {{cuda_fronts::band_width + 71, 9, {{3, 40}}}}}}, 1}, crowded());
}

TEST_F(CudaFronts, EveryTierBesideEveryOther) {
  check(mixed_forest());
}

TEST_F(CudaFronts, LessSharedMemory) {
  cuda_fronts::schedule_tuning tuning = crowded();
  tuning.largest_small_order = 40;
  check(planted_matrix{mixed_forest(), 0.2}, tuning);
}

TEST_F(CudaFronts, CrowdsOfChildren) {
  constexpr int run = cuda_fronts::longest_run;
  const planted_forest mixed = copies(40, {1, 2}) + copies(20, {2, 9});
  check({{1, 0, copies(run, {1, 1})},
         {1, 0, copies(run + 1, {1, 1})},
         {12, 0, copies(cuda_fronts::most_narrow_children, {1, 7})},
         {12, 0, mixed + mixed},
         {50, 0, mixed + copies(17, {9, 34, {{1, 1}}})},
         {135, 0, mixed + copies(33, {1, 33})}});
  check(planted_matrix{{{2, 0, copies(run * cuda_fronts::chunk_length + 1, {1, 2})}}}, crowded());
}

TEST_F(CudaFronts, LeavesUnderDenseRowsShareFronts) {
  const planted_matrix a{{{12, 0, copies(40, {1, 11}) + copies(10, {2, 10})},
                          {40, 0, copies(90, {1, 39})},
                          {130, 0, copies(12, {3, 128})}},
                         0.5};
  check(a, crowded());
  const cuda_fronts::storage_sizes sizes = cuda_fronts::plan_fronts(a.tree, crowded()).sizes;
  EXPECT_LT(sizes.updates + sizes.entry_terms.total(), sizes.factors);
}

TEST_F(CudaFronts, ChainReusesItsUpdatesStorage) {
  constexpr int length = 200;
  planted_front chain{1, 20};
  for (int k = 1; k < length; ++k) {
    chain = {1, 20, {std::move(chain)}};
  }
  const planted_matrix a{{{20, 0, {chain}}}};
  check(a, crowded());
  const cuda_fronts::front_plan plan = cuda_fronts::plan_fronts(a.tree, crowded());
  EXPECT_LE(plan.sizes.updates, 4 * cuda_fronts::triangle(20));
  EXPECT_LE(plan.factor_steps.size(), 30U);
}

TEST_F(CudaFronts, ReplacesDwarfedPivotsOnlyWhenAllowed) {
  planted_matrix a{
      {{150, 0, {{3, 3}, {3, 3}, {9, 9}, {9, 9}, {40, 9}, {40, 9}, {130, 9}, {130, 9}}}, {1}}};
  for (int front = 0; front < 8; ++front) {
    a.diagonal[a.tree.first_columns[front]] = front % 2 == 0 ? 0 : 1e-15;
    a.below[a.tree.entry_offsets[a.tree.first_columns[front] + 1] - 1] = front % 3 == 0 ? 0.5 : 3;
  }
  a.diagonal.back() = 0;
  factored_fronts fronts{exec(), a, crowded()};
  fronts.factor(a);
  expect_pivots(fronts, a, 1e-5);
  fronts.factor(a, false);
  for (int front = 0; front < 8; ++front) {
    const int column = a.tree.first_columns[front];
    EXPECT_DOUBLE_EQ(fronts.inverse_diagonal()[column], 1 / a.diagonal[column]);
  }
}

TEST_F(CudaFronts, PivotsOfExtremeSize) {
  planted_matrix a{{{20}, {40}}};
  const auto scale = [](int column) { return std::ldexp(1.0, (column % 3 - 1) * 502); };
  const reference_ldlt unscaled{a};
  a.for_each_entry([&](int row, int column, int k) { a.below[k] *= scale(row) * scale(column); });
  for (int column = 0; column < a.order(); ++column) {
    a.diagonal[column] *= scale(column) * scale(column);
  }
  factored_fronts fronts{exec(), a, crowded()};
  fronts.factor(a, false);
  const std::vector<double> found = fronts.inverse_diagonal();
  for (int column = 0; column < a.order(); ++column) {
    EXPECT_NEAR(found[column] * scale(column) * scale(column), unscaled.inverse_diagonal[column],
                1e-13);
  }
  EXPECT_TRUE(std::ranges::all_of(fronts.storage(), [](double x) { return std::isfinite(x); }));
}

TEST_F(CudaFronts, NanReachesAnInversePivot) {
  for (const planted_front& child : {planted_front{2, 2}, {9, 9}, {40, 9}, {130, 9}}) {
    planted_matrix a{{{9, 0, {child}}}, 0.3};
    a.below.front() = poison;
    factored_fronts fronts{exec(), a, crowded()};
    fronts.factor(a);
    EXPECT_TRUE(std::ranges::any_of(fronts.inverse_diagonal(),
                                    [](double inverse) { return std::isnan(inverse); }));
  }
}

TEST_F(CudaFronts, FactorBeyondTheDeviceIsSizedButRefused) {
  const planted_matrix a{{{200}}};
  cuda_fronts::schedule_tuning tuning = crowded();
  tuning.memory_bytes = 100'000;
  factored_fronts fronts{exec(), a, tuning};
  EXPECT_TRUE(fails_with([&] { fronts.factor(a); }, "320000 bytes", "device's memory"));
}

TEST_F(CudaFronts, ShutGateTouchesNothing) {
  const planted_matrix a{mixed_forest(), 0.2};
  factored_fronts fronts{exec(), a, crowded()};
  fronts.factor(a, true, 0);
  for (const std::vector<double>& untouched : {fronts.storage(), fronts.inverse_diagonal()}) {
    EXPECT_TRUE(same_bits(untouched, std::vector(untouched.size(), poison)));
  }
  const std::vector<double> b = sides_for(a, 2);
  EXPECT_TRUE(same_bits(fronts.solve(b, 2, 0), b));
}

TEST_F(CudaFronts, BitsDependNeitherOnOtherSidesNorOnTheGroups) {
  const planted_matrix a{mixed_forest(), 0.2};
  std::vector<double> b = sides_for(a, 3);
  b.front() = poison;
  factored_fronts fronts{exec(), a, crowded()};
  fronts.factor(a);
  const std::vector<double> together = fronts.solve(b, 3);

  cuda_fronts::schedule_tuning apart = crowded();
  apart.multiprocessors = 1000;
  apart.group_path = 0;
  factored_fronts others{exec(), a, apart};
  others.factor(a);
  others.factor(a);
  EXPECT_TRUE(same_bits(others.solve({b.end() - a.order(), b.end()}, 1),
                        std::vector(together.end() - a.order(), together.end())));
}

}  // namespace
}  // namespace saddle::test
