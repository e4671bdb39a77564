// The plug-in's four routines, with no Ipopt.

#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "direct/reference.hpp"
#include "ipopt/heap.hpp"
#include "ipopt/ma27_caller.hpp"

namespace saddle::test::factoring {
namespace {

constexpr int singular = -5;
constexpr double raised_tolerance = 1e-6;

/// Ipopt refines, so by default a solve need only be as good as the probe's tolerance.
constexpr double unrefined_error = 1e-6;
constexpr double refined_error = 1e-14;

symmetric_problem kkt_of(int variables, int seed = 1) {
  random_draws draws{static_cast<std::uint64_t>(seed)};
  return random_kkt(draws, variables, variables / 3);
}

ma27_caller factored(const symmetric_problem& matrix) {
  ma27_caller caller{matrix};
  EXPECT_EQ(caller.analyse(), 0);
  EXPECT_EQ(caller.factor(matrix), 0);
  return caller;
}

bool is_all_nan(const numbers& values) {
  return std::ranges::all_of(values, [](double value) { return std::isnan(value); });
}

TEST(Ma27, SolvesASystemWorkedByHand) {
  ma27_caller caller = factored(from_rows({{2}, {0, 4}, {1, 1, 0}}));
  for (int place = 1; place <= 20; ++place) {
    EXPECT_EQ(caller.info(place), place == 15 ? 1 : 0) << "INFO(" << place << ")";
  }
  const numbers solution = caller.solve({5, 11, 3});
  for (int k = 0; k < 3; ++k) {
    EXPECT_NEAR(solution[k], k + 1, unrefined_error);
  }
  EXPECT_EQ(factored(from_rows({{-4}})).solve({2}), numbers{-0.5});
}

TEST(Ma27, AgreesWithTheSpectrumOfRandomMatrices) {
  random_draws draws{11};
  int solved = 0;
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const symmetric_problem matrix = random_indefinite(draws, 1 + draws.below(24));
    const spectrum expected = spectrum_of(matrix);
    const bool is_raised = trial % 2 == 0;
    ma27_caller caller{matrix};
    ASSERT_EQ(caller.analyse(), 0);
    const int flag = caller.factor(matrix, is_raised ? raised_tolerance : 1e-8);
    if (expected.doubtful > 0) {
      continue;
    }
    ASSERT_EQ(flag, expected.zero > 0 ? singular : 0);
    ++(flag == 0 ? solved : refused);
    if (flag == 0) {
      EXPECT_EQ(caller.info(15), expected.negative);
      EXPECT_LT(caller.error_with(matrix), is_raised ? refined_error : unrefined_error);
    }
  }
  EXPECT_GT(std::min(solved, refused), 50);
}

TEST(Ma27, DependentConstraintsAreSingularUntilTheyAreShifted) {
  random_draws draws{2};
  symmetric_problem matrix = random_kkt(draws, 60, 20, 5);
  ma27_caller caller{matrix};
  ASSERT_EQ(caller.analyse(), 0);
  EXPECT_EQ(caller.factor(matrix), singular);
  EXPECT_TRUE(is_all_nan(caller.solve(drawn(85))));
  for (int row = 60; row < 85; ++row) {
    diagonal_of(matrix, row) = -1e-8;
  }
  ASSERT_EQ(caller.factor(matrix), 0);
  EXPECT_EQ(caller.info(15), 25);
  EXPECT_LT(caller.error_with(matrix), unrefined_error);
}

TEST(Ma27, AMatrixThatIsNotFiniteLeavesNoFactors) {
  const symmetric_problem sound = kkt_of(30);
  ma27_caller caller = factored(sound);
  for (const double value : {std::nan(""), HUGE_VAL}) {
    symmetric_problem broken = sound;
    broken.values[3] = value;
    EXPECT_EQ(caller.factor(broken), singular);
    EXPECT_TRUE(is_all_nan(caller.solve(drawn(sound.order))));
    ASSERT_EQ(caller.factor(sound), 0);
    EXPECT_LT(caller.error_with(sound), unrefined_error);
  }
}

TEST(Ma27, ARaisedPivotToleranceGivesFullAccuracy) {
  const symmetric_problem matrix = tiny_diagonal(1e-8);
  ma27_caller caller = factored(matrix);
  EXPECT_GT(caller.error_with(matrix), 100 * refined_error);
  ASSERT_EQ(caller.factor(matrix, raised_tolerance), 0);
  EXPECT_EQ(caller.info(15), spectrum_of(matrix).negative);
  EXPECT_LT(caller.error_with(matrix), refined_error);
}

TEST(Ma27, RequestsTheLengthsThatItLacks) {
  const symmetric_problem matrix = kkt_of(30);
  ma27_caller caller{matrix};
  ASSERT_EQ(caller.analyse(), 0);
  caller.iw.pop_back();
  caller.a.pop_back();
  ASSERT_EQ(caller.factor(matrix), -3);
  caller.iw.resize(caller.info(2));
  ASSERT_EQ(caller.factor(matrix), -4);
  caller.a.resize(caller.info(2));
  ASSERT_EQ(caller.factor(matrix), 0);
  EXPECT_LT(caller.error_with(matrix), unrefined_error);
}

TEST(Ma27, RefusesBadSizesAndIndices) {
  const ma27_caller sound{kkt_of(9)};
  ma27_caller caller = sound;
  caller.order = 0;
  EXPECT_EQ(caller.analyse(), -1);

  caller = sound;
  caller.rows[1] = 0;
  caller.columns[4] = sound.order + 1;
  EXPECT_EQ(caller.analyse(), 1);
  EXPECT_EQ(caller.info(2), 2);

  for (const int count : {-1, INT_MAX}) {
    caller = sound;
    caller.triplet_count = count;
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(caller.analyse(), -2);
    const std::string message = ::testing::internal::GetCapturedStderr();
    EXPECT_NE(message.find("there are " + std::to_string(count)), std::string::npos) << message;
  }
}

TEST(Ma27, NoTripletsAreASingularMatrix) {
  const symmetric_problem matrix = kkt_of(9);
  ma27_caller caller{matrix};
  caller.triplet_count = 0;
  ASSERT_EQ(caller.analyse(), 0);
  EXPECT_EQ(caller.factor(matrix), singular);
}

TEST(Ma27, AnErrorInTheSolverIsPrintedAndNotThrown) {
  const symmetric_problem matrix = kkt_of(9);
  ma27_caller caller = factored(matrix);
  --caller.triplet_count;
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(caller.factor(matrix), -99);
  EXPECT_TRUE(::testing::internal::GetCapturedStderr().starts_with("saddle, as ma27bd: "));
  EXPECT_TRUE(is_all_nan(caller.solve(drawn(matrix.order))));
}

TEST(Ma27, AWarmStartKeepsTheAnalysis) {
  symmetric_problem matrix = kkt_of(30);
  ma27_caller caller = factored(matrix);
  caller.set_defaults();
  diagonal_of(matrix, 29) = -1e3;
  ASSERT_EQ(caller.factor(matrix), 0);
  EXPECT_EQ(caller.info(15), 11);
  EXPECT_LT(caller.error_with(matrix), unrefined_error);
}

TEST(Ma27, MoreCallersThanItKeepsMayTakeTurns) {
  std::vector<symmetric_problem> matrices(12);
  std::ranges::generate(matrices, [seed = 0]() mutable { return kkt_of(30, ++seed); });
  std::vector<ma27_caller> callers(matrices.begin(), matrices.end());
  for (ma27_caller& caller : callers) {
    ASSERT_EQ(caller.analyse(), 0);
  }
  for (int k = 0; k < 12; ++k) {
    ASSERT_EQ(callers[k].factor(matrices[k]), 0);
  }
  for (int k = 0; k < 12; ++k) {
    EXPECT_LT(callers[k].error_with(matrices[k]), unrefined_error);
  }
}

TEST(Ma27, ACallerMayMoveBetweenThreads) {
  symmetric_problem matrix = kkt_of(30);
  ma27_caller caller = factored(matrix);
  diagonal_of(matrix, 0) *= 5;
  ASSERT_EQ(std::async(std::launch::async, [&] { return caller.factor(matrix); }).get(), 0);
  // This thread still holds the factors of the older values.
  EXPECT_LT(caller.error_with(matrix), unrefined_error);
}

TEST(Ma27, ThreadsGiveTheBitsOfOne) {
  const auto solve_many = [](int seed) {
    std::vector<numbers> solutions(40);
    for (numbers& solution : solutions) {
      solution = factored(kkt_of(90, seed++)).solve(drawn(120));
    }
    return solutions;
  };
  auto first = std::async(std::launch::async, solve_many, 0);
  auto second = std::async(std::launch::async, solve_many, 100);
  EXPECT_EQ(first.get(), solve_many(0));
  EXPECT_EQ(second.get(), solve_many(100));
}

TEST(Ma27, MemoryIsFlatOverAThousandCallers) {
  const symmetric_problem matrix = kkt_of(30);
  // They all live, so that no two have ICNTL at one address.
  std::vector<ma27_caller> callers(1000, factored(matrix));
  long early = 0;
  for (int k = 0; k < 1000; ++k) {
    ASSERT_EQ(callers[k].analyse(), 0);
    ASSERT_EQ(callers[k].factor(matrix), 0);
    early = k == 100 ? heap_bytes() : early;
  }
  EXPECT_LT(heap_bytes() - early, 10'000);
}

TEST(Ma27, ALargeSolverGoesAtTheNextAnalysisButStaysIfItIsMissed) {
  const symmetric_problem large = arrowhead(40'000, 1, 1);
  ma27_caller outer = factored(large);
  const long held = heap_bytes();
  factored(kkt_of(9));
  const long freed = held - heap_bytes();
  EXPECT_GT(freed, 4'000'000);

  EXPECT_LT(outer.error_with(large), unrefined_error);
  factored(kkt_of(9));
  EXPECT_LT(held - heap_bytes(), freed / 10);
}

}  // namespace
}  // namespace saddle::test::factoring
