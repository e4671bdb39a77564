// The matching of rows to columns, beside a search of all permutations.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include <saddle/direct/detail/pivoting/matching.hpp>

#include "direct/lu_reference.hpp"

namespace saddle::test::factoring {
namespace {

struct matched_problem {
  square_problem a;
  detail::direct::row_matching found;

  explicit matched_problem(const square_problem& given) : a{given.canonical()} {
    detail::direct::square_pattern pattern{std::vector<int>(a.order + 1), {}};
    numbers sizes;
    for (const auto& [row, column, value] : a.entries) {
      ++pattern.offsets[row + 1];
      pattern.columns.push_back(column);
      sizes.push_back(std::abs(value));
    }
    std::partial_sum(pattern.offsets.begin(), pattern.offsets.end(), pattern.offsets.begin());
    found = detail::direct::match_rows(pattern, sizes);
  }

  /// If no scaled entry is far above the matched ones, no matching has a far larger product.
  void expect_scales_prove_it_best() const {
    int matched = 0;
    double largest = 0;
    for (const auto& [row, column, value] : a.entries) {
      const double size = std::abs(value) * (found.scales.rows[row] * found.scales.columns[column]);
      largest = std::max(largest, size);
      matched += found.rows[column] == row && size >= 0.25 ? 1 : 0;
    }
    EXPECT_EQ(matched, a.order);
    EXPECT_LE(largest, 4);
  }
};

/// The diagonal is empty, so it earns no favour.
TEST(Matching, HasTheLargestProductOfAllPermutations) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{seed};
    const int order = 2 + draws.below(5);
    std::vector rows(order, numbers(order));
    for (int k = 0; k < order * order; ++k) {
      const bool is_stored = k % (order + 1) != 0 && draws.chance(0.7);
      rows[k / order][k % order] = is_stored ? std::ldexp(1.0, draws.below(21) - 10) : 0;
    }
    const auto product_of = [&](const std::vector<int>& matching) {
      double product = 1;
      for (int column = 0; column < order; ++column) {
        product *= rows[matching[column]][column];
      }
      return product;
    };
    std::vector<int> each(order);
    std::iota(each.begin(), each.end(), 0);
    double best = 0;
    do {
      best = std::max(best, product_of(each));
    } while (std::ranges::next_permutation(each).found);

    const matched_problem problem{square_from(rows, seed % 2 == 0)};
    ASSERT_TRUE(std::ranges::is_permutation(problem.found.rows, each));
    EXPECT_EQ(product_of(problem.found.rows), best);
    ASSERT_EQ(problem.found.unmatched_row.has_value(), best == 0);
    if (best > 0) {
      problem.expect_scales_prove_it_best();
    }
  }
}

TEST(Matching, ScalesLargeRandomMatricesOfAnyRange) {
  random_draws draws{1};
  for (const double widest : {1.0, 10.0, 1e6}) {
    square_problem a{3000, {}};
    for (int k = 0; k < 4 * a.order; ++k) {
      a.entries.push_back({k / 4, k % 4 == 0 ? k / 4 : draws.below(a.order),
                           std::pow(widest, draws.between(-1, 1))});
    }
    matched_problem{with_rows_shuffled(a, draws, 1e10)}.expect_scales_prove_it_best();
  }
}

/// The best prices would slope across the mesh, and take a round for every other line of it.
TEST(Matching, SettlesForNearlyTheBestOnAMeshWithStrongConvection) {
  random_draws draws{1};
  const matched_problem problem{with_rows_shuffled(convection(60, 5), draws)};
  EXPECT_FALSE(problem.found.unmatched_row);
  problem.expect_scales_prove_it_best();
  const auto [least, most] = std::ranges::minmax(problem.found.scales.columns);
  EXPECT_LE(most, 4 * least);
}

/// The only matching is one long path away from the greedy one, and its prices leave the range of a
/// double.
TEST(Matching, FollowsALongChainAndKeepsItsScalesFinite) {
  square_problem a{20'000, {}};
  for (int row = 0; row < a.order; ++row) {
    a.entries.push_back({row, a.order - 1 - row, 1});
    if (row + 1 < a.order) {
      a.entries.push_back({row, a.order - 2 - row, 8});
    }
  }
  const matched_problem problem{a};
  EXPECT_TRUE(std::ranges::is_sorted(problem.found.rows, std::greater{}));
  EXPECT_FALSE(problem.found.unmatched_row);
  EXPECT_LE(std::ranges::max(problem.found.scales.rows), 8);
  EXPECT_LE(std::ranges::max(problem.found.scales.columns), 8);
}

}  // namespace
}  // namespace saddle::test::factoring
