// The backends of the sparse LU, on fronts of chosen sizes.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <vector>

#include <saddle/direct/detail/numeric/host/lu/backend.hpp>
#ifdef __CUDACC__
#include <saddle/direct/detail/numeric/cuda/lu_backend.cuh>
#endif

#include "direct/planted_fronts.hpp"
#include "direct/planted_lu.hpp"
#include "support/bits.hpp"
#include "support/executor_test.hpp"

namespace saddle::test::lu_backends {
namespace {

using detail::direct::lu_form;
using detail::direct::mirrored;
using complex = std::complex<double>;
using forest = std::vector<planted_front>;

constexpr double poison = std::numeric_limits<double>::quiet_NaN();

/// A backend with its storage, which starts as NaN.
template <class T>
class factored {
 public:
  using backend = detail::direct::lu_fronts<space, T>;

  factored(const executor_type& exec, const planted_lu<T>& a, bool has_little_shared_memory = false)
      : exec_{exec},
        backend_{make_backend(exec, a.shape.tree, has_little_shared_memory)},
        gates_{to_buffer(exec, std::vector{0, 1})},
        storage_{poisoned(backend_.storage_size())},
        inverses_{poisoned(a.order())},
        largest_{to_buffer(exec, std::vector(a.order(), mirrored<double>{poison, poison}))} {}

  factored& factor(const planted_lu<T>& a, double least_pivot = 0, int gate = 1) {
    const auto diagonal = to_buffer(exec_, a.diagonal);
    const auto beside = to_buffer(exec_, a.beside);
    backend_.factor(exec_, {diagonal.data(), beside.data(), least_pivot}, results(),
                    gates_.data() + gate);
    return *this;
  }

  std::vector<T> solve(const std::vector<T>& sides, int count, lu_form form, int gate = 1) {
    auto values = to_buffer(exec_, sides);
    auto scratch = poisoned(count * backend_.solve_scratch_size());
    backend_.solve(exec_, results(), {values.data(), count, scratch.data()}, form,
                   gates_.data() + gate);
    return to_host(exec_, view(values));
  }

  [[nodiscard]] std::vector<T> storage() const { return to_host(exec_, view(storage_)); }
  [[nodiscard]] std::vector<T> inverses() const { return to_host(exec_, view(inverses_)); }
  [[nodiscard]] std::vector<double> largest() const {
    std::vector<double> halves;
    for (const mirrored<double>& both : to_host(exec_, view(largest_))) {
      halves.insert(halves.end(), {both.below, both.above});
    }
    return halves;
  }

 private:
  static backend make_backend(const executor_type& exec, const detail::direct::front_tree& tree,
                              [[maybe_unused]] bool has_little_shared_memory) {
#ifdef __CUDACC__
    // As on a device so small that a few fronts fill it.
    auto tuning = backend::tuning_for(exec);
    tuning.multiprocessors = 1;
    tuning.least_tiny_fronts = 1;
    if (has_little_shared_memory) {
      tuning.largest_warp_order = 15;
      tuning.largest_small_order = 35;
    }
    return {exec, detail::direct::front_tree{tree}, tuning};
#else
    return {exec, tree};
#endif
  }

  [[nodiscard]] buffer<T, space> poisoned(size_type size) const {
    return to_buffer(exec_, std::vector<T>(size, poison));
  }
  detail::direct::lu_storage<T> results() {
    return {storage_.data(), inverses_.data(), largest_.data()};
  }

  executor_type exec_;
  backend backend_;
  buffer<int, space> gates_;
  buffer<T, space> storage_;
  buffer<T, space> inverses_;
  buffer<mirrored<double>, space> largest_;
};

forest operator+(forest a, const forest& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// Every size of front above and below every other, with a crowd of children.
forest mixed_sizes() {
  const forest tiny(3, {2, 3, {{1, 2}, {3, 4}}});
  const planted_front small{5, 10, tiny + forest{{14, 12}}};
  const planted_front middling{20, 30, tiny + forest{small, {10, 25}}};
  const planted_front large{66, 35, forest{middling, small} + tiny};
  return {{6, 0, forest(40, {1, 4}) + forest{{100, 5}}}, {40, 0, {large, middling}}};
}

class LuFronts : public executor_test {
 protected:
  template <class T>
  void expect_solves(const planted_lu<T>& a, factored<T>& fronts) const {
    const std::vector<T> b = random_source{7}.values<T>(a.order());
    for (const lu_form form : {lu_form::plain, lu_form::transposed}) {
      EXPECT_LT(a.backward_error(fronts.solve(b, 1, form), b, form == lu_form::transposed), 1e-13);
    }
  }

  template <class T>
  void expect_pivots(const planted_lu<T>& a, const factored<T>& fronts, double least_pivot = 0,
                     double tolerance = 1e-12) const {
    const reference_ldu<T> expected{a, least_pivot};
    const std::vector<T> inverses = fronts.inverses();
    const std::vector<double> largest = fronts.largest();
    for (int k = 0; k < a.order(); ++k) {
      ASSERT_LE(std::abs(inverses[k] / expected.inverses[k] - 1.0), tolerance) << "column " << k;
      for (const int half : {2 * k, 2 * k + 1}) {
        ASSERT_NEAR(largest[half], expected.largest[half], tolerance * (1 + largest[half])) << k;
      }
    }
  }

  template <class T>
  void check_in(const forest& roots) const {
    const planted_lu<T> a{roots};
    factored<T> fronts{exec(), a};
    expect_pivots(a, fronts.factor(a));
    expect_solves(a, fronts);
  }

  void check(const forest& roots) const {
    check_in<double>(roots);
    check_in<complex>(roots);
  }
};

TEST_F(LuFronts, OrderZeroAndSingleNodes) {
  check({});
  check(forest(130, {1}));
}

TEST_F(LuFronts, SmallFrontsAtEachBoundary) {
  for (const int order : {2, 5, 8, 9, 12, 16, 17, 32, 33, 64, 65}) {
    SCOPED_TRACE(order);
    check({{order, 0, {{1, order - 1}, {order - 1, 1}, {order - order / 2, order / 2}}}});
  }
}

TEST_F(LuFronts, LargeFrontsAtEachBoundary) {
  check_in<double>({{96, 0, {{1, 96}, {49, 47}, {64, 65}, {33, 64}}}});
  check_in<complex>({{64, 0, {{1, 64}, {65, 64}}}});
}

TEST_F(LuFronts, EverySizeBesideEveryOther) {
  check(mixed_sizes());
}

TEST_F(LuFronts, PivotsBeyondOneBand) {
  const planted_lu<double> a{{{9, 0, {{512 + 7, 9}}}}};
  factored<double> fronts{exec(), a};
  expect_solves(a, fronts.factor(a));
  if (large_tests_wanted()) {
    check({{70, 0, {{512 + 7, 70}}}});
  }
}

TEST_F(LuFronts, ReplacesTinyPivotsOnlyWhenAsked) {
  const auto run = [&]<class T>(planted_lu<T> a) {
    constexpr double least = 0x1p-20;
    for (int front = 0; front < 4; ++front) {
      a.diagonal[a.shape.tree.first_columns[front]] = front % 2 == 0 ? 0 : -0.9 * least;
    }
    factored<T> fronts{exec(), a};
    const std::vector<T> kept = fronts.factor(a).inverses();
    expect_pivots(a, fronts.factor(a, least), least, 1e-6);
    const std::vector<T> replaced = fronts.inverses();
    for (int front = 0; front < 4; ++front) {
      const int column = a.shape.tree.first_columns[front];
      EXPECT_EQ(replaced[column], T{1 / least});
      EXPECT_EQ(std::isfinite(std::abs(kept[column])), front % 2 == 1);
    }
  };
  const forest roots{{3}, {12}, {40}, {100}};
  run(planted_lu<double>{roots});
  run(planted_lu<complex>{roots});
}

TEST_F(LuFronts, WhatIsNotFiniteReachesAPivot) {
  for (const planted_front& child : {planted_front{2, 2}, {5, 9}, {30, 9}, {90, 9}}) {
    for (const mirrored<double> bad : {mirrored<double>{poison, 0}, {0, HUGE_VAL}}) {
      planted_lu<double> a{{{9, 0, {child}}}};
      a.beside.front() = bad;
      EXPECT_TRUE(std::ranges::any_of(factored{exec(), a}.factor(a, 1e-8).inverses(),
                                      [](double x) { return x == 0 || !std::isfinite(x); }));
    }
  }
}

TEST_F(LuFronts, BitsDoNotDependOnOtherSides) {
  const planted_lu<double> a{mixed_sizes()};
  std::vector<double> b = random_source{7}.values<double>(3 * a.order());
  b.front() = poison;
  factored fronts{exec(), a};
  const std::vector<double> together = fronts.factor(a).solve(b, 3, lu_form::transposed);
  EXPECT_TRUE(same_bits(fronts.solve({b.end() - a.order(), b.end()}, 1, lu_form::transposed),
                        std::vector(together.end() - a.order(), together.end())));
}

#ifdef __CUDACC__

TEST_F(LuFronts, LessSharedMemory) {
  const planted_lu<double> a{mixed_sizes()};
  factored fronts{exec(), a, true};
  expect_pivots(a, fronts.factor(a));
  expect_solves(a, fronts);
}

TEST_F(LuFronts, ShutGateTouchesNothing) {
  const planted_lu<complex> a{mixed_sizes()};
  factored fronts{exec(), a};
  fronts.factor(a, 0, 0);
  for (const std::vector<complex>& untouched : {fronts.storage(), fronts.inverses()}) {
    EXPECT_TRUE(same_bits(untouched, std::vector<complex>(untouched.size(), poison)));
  }
  EXPECT_TRUE(same_bits(fronts.largest(), std::vector(2 * a.order(), poison)));
  const std::vector<complex> b = random_source{7}.values<complex>(a.order());
  EXPECT_TRUE(same_bits(fronts.solve(b, 1, lu_form::plain, 0), b));
}

#else

TEST_F(LuFronts, EveryShapeUpToTwoStripsPastTheSmallOnes) {
  for (int order = 2; order <= 34; ++order) {
    for (int pivots = 1; pivots < order; ++pivots) {
      SCOPED_TRACE(::testing::Message() << pivots << " pivots of " << order);
      const int updates = order - pivots;
      check({{updates + 2, 0, {{pivots, updates, {{2, order}, {1, (order + 1) / 2}}}}}});
    }
  }
}

TEST_F(LuFronts, RowsBeyondThePanelsHead) {
  check({{150, 0, {{3, 150}, {97, 137}}}});
}

TEST_F(LuFronts, BitsDoNotDependOnTheThreads) {
  const auto run = [&]<class T>(const planted_lu<T>& a) {
    const std::vector<T> b = random_source{7}.values<T>(5 * a.order());
    factored<T> serial{host_executor{1}, a};
    expect_solves(a, serial.factor(a));
    for (const int threads : {2, 5}) {
      factored<T> shared{host_executor{threads}, a};
      EXPECT_TRUE(same_bits(shared.factor(a).inverses(), serial.inverses()));
      EXPECT_TRUE(same_bits(shared.largest(), serial.largest()));
      EXPECT_TRUE(
          same_bits(shared.solve(b, 5, lu_form::plain), serial.solve(b, 5, lu_form::plain)));
    }
  };
  const forest branches = forest(20, {8, 7, forest(9, {4, 8})}) + forest(12, {20, 24, {{9, 30}}});
  const forest roots{{30, 0, branches}, {420, 0, branches}};
  run(planted_lu<double>{roots});
  run(planted_lu<complex>{roots});
}

#endif

}  // namespace
}  // namespace saddle::test::lu_backends
