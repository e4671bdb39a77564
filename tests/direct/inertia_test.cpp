// The inertia of any symmetric matrix, and the search for pivots that finds it.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "direct/direct_test.hpp"

namespace saddle::test::factoring {
namespace {

using Inertia = direct_test;

TEST_F(Inertia, OfSmallMatricesThatNeedPairsOrAreSingular) {
  const std::pair<std::vector<numbers>, kkt::inertia> cases[] = {
      {{{-3}}, {0, 1, 0}},
      {{{0}}, {0, 0, 1}},
      {{{0}, {1, 0}}, {1, 1, 0}},
      {{{1e-30}, {1, 1e-30}}, {1, 1, 0}},
      {{{0}, {1, 0}, {1, 1, 0}}, {1, 2, 0}},
      {{{1}, {1, 1}}, {1, 0, 1}},
      {{{1}, {1, 1 + 1e-12}}, {2, 0, 0}},
      {{{1}, {1, 1 - 1e-12}}, {1, 1, 0}},
      {{{1}, {1, 1}, {0, 1, 0}}, {2, 1, 0}},
      {{{0}, {1, 0}, {1, 0, 0}}, {1, 1, 1}},
      {{{2}, {0, 0}, {1, 0, -1}}, {1, 1, 1}},
      {{{0}, {0, 0}, {0, 0, 0}}, {0, 0, 3}}};
  for (const auto& [rows, expected] : cases) {
    for (const bool with_zeros : {true, false}) {
      SCOPED_TRACE(::testing::PrintToString(rows));
      const symmetric_problem a = from_rows(rows);
      const matrix lower = upload(exec(), a, triangle::lower, with_zeros);
      ldlt solver;
      solver.analyse(exec(), lower.pattern());
      const factor_status status = solver.factor(exec(), view(lower)).status;
      EXPECT_EQ(counts(solver.inertia()), counts(expected));
      EXPECT_EQ(counts(summary_of(solver).inertia), counts(expected));
      if (expected.zero == 0) {
        EXPECT_EQ(status, factor_status::verified);
        expect_solves(solver, a);
      } else {
        EXPECT_EQ(status, factor_status::singular);
        expect_no_solution(solver, a.order, "singular");
      }
    }
  }
}

TEST_F(Inertia, MatchesDenseEigenvaluesAsTheDiagonalChanges) {
  size_type replans = 0;
  int singular = 0;
  for (int seed = 0; seed < (on_cuda ? 15 : 600); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    symmetric_problem a = random_indefinite(draws, 1 + draws.below(30));
    ldlt solver{{.ordering = static_cast<ordering_method>(seed % 3)}};
    analyse(solver, a);
    for (int round = 0; round < 3; ++round) {
      expect_true_inertia(solver, a);
      singular += solver.inertia().zero > 0 ? 1 : 0;
      for (int row = 0; row < a.order; ++row) {
        diagonal_of(a, row) = draws.between(-1, 1) * std::pow(10, 4 - draws.below(16));
      }
    }
    replans += solver.statistics().replans;
  }
  EXPECT_GT(replans, 0);
  EXPECT_GT(singular, 0);
}

TEST_F(Inertia, CountsEveryZeroOfAMatrixOfWholeNumbers) {
  for (int seed = 0; seed < (on_cuda ? 10 : 400); ++seed) {
    random_draws draws{static_cast<std::uint64_t>(seed)};
    symmetric_problem a = random_indefinite(draws, 1 + draws.below(30));
    for (int row = 0; row < a.order; ++row) {
      diagonal_of(a, row) = draws.chance(0.2) ? draws.below(3) - 1 : 0;
    }
    const spectrum truth = spectrum_of(a);
    ldlt solver;
    analyse_and_factor(solver, a);
    EXPECT_EQ(counts(solver.inertia()),
              counts(truth.positive, truth.negative, truth.zero + truth.doubtful))
        << "seed " << seed;
  }
}

TEST_F(Inertia, CountsDependentConstraintsAndRecoversWithAShift) {
  for (int seed = 0; seed < (on_cuda ? 4 : 200); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    const int independent = 2 + draws.below(40);
    const int variables = independent + draws.below(40);
    const int dependent = 1 + draws.below(6);
    symmetric_problem a = random_kkt(draws, variables, independent, dependent);
    ldlt solver;
    const factor_result result = analyse_and_factor(solver, a);
    EXPECT_EQ(result.status, factor_status::singular);
    EXPECT_FALSE(result.replanned);
    EXPECT_EQ(counts(solver.inertia()), counts(variables, independent, dependent));
    for (int row = variables; row < a.order; ++row) {
      diagonal_of(a, row) = -1e-8;
    }
    factor(solver, a);
    expect_planted(solver, a);
  }
}

/// The last pivot holds the rounding of the whole grid.
TEST_F(Inertia, FindsTheNullVectorOfAFloatingMembrane) {
  symmetric_problem a = bench::laplacian_2d(on_cuda ? 20 : 120);
  numbers sums(a.order);
  a.for_each_entry([&](std::size_t i, std::size_t j, double value) {
    sums[i] -= i == j ? 0 : value;
    sums[j] -= i == j ? 0 : value;
  });
  for (int row = 0; row < a.order; ++row) {
    diagonal_of(a, row) = sums[row];
  }
  ldlt solver;
  analyse_and_factor(solver, a);
  EXPECT_EQ(counts(solver.inertia()), counts(a.order - 1, 0, 1));
}

/// The eigenvalues of the grid's Laplacian are known, and the shift leaves large fronts to pivot.
TEST_F(Inertia, CountsTheEigenvaluesOfAGridBelowAShift) {
  const int side = on_cuda ? 7 : 13;
  const double shift = 6 + 1e-3;
  symmetric_problem a = bench::laplacian_3d(side);
  a.primal_count = 0;
  for (int point = 0; point < a.order; ++point) {
    diagonal_of(a, point) -= shift;
    double eigenvalue = 6;
    for (const int wave : {point % side, point / side % side, point / side / side}) {
      eigenvalue -= 2 * std::cos(std::acos(-1.0) * (wave + 1) / (side + 1));
    }
    a.primal_count += eigenvalue > shift ? 1 : 0;
  }
  ldlt solver{{.pivoting = pivot_search::always}};
  analyse_and_factor(solver, a);
  EXPECT_GT(solver.statistics().pairs, 0);
  expect_planted(solver, a);
}

/// Only pairs can start, and with no refinement their own accuracy shows.
TEST_F(Inertia, OfDenseMatricesAroundThePanelsWidths) {
  for (const int half : {5, 6, 7, 15, 16, 17, 32, 33, 70}) {
    SCOPED_TRACE(::testing::Message() << "order " << 2 * half);
    random_draws draws{static_cast<std::uint64_t>(half)};
    entry_list entries;
    for (int i = 0; i < 2 * half; ++i) {
      for (int j = 0; j < i; ++j) {
        const double size = j < half ? 1.0 / half : 0;
        entries.push_back({i, j, i == j + half ? 2 : draws.between(-size, size)});
      }
    }
    const symmetric_problem a = from_entries(2 * half, half, entries);
    ldlt solver{{.refinement_steps = 0, .pivoting = pivot_search::always}};
    analyse_and_factor(solver, a);
    expect_planted(solver, a);
  }
}

// A probe that is uniform in [-1, 1) starts below its tolerance in about one row of a million.
#ifndef __CUDACC__
TEST_F(Inertia, FindsAZeroPivotInARowWhoseHashIsNearZero) {
  constexpr int order = 538'541;
  const std::vector<int> offsets = natural_order(order + 1);
  const std::vector<int> columns = natural_order(order);
  numbers values(order, 1.0);
  values.back() = 0;
  const csr_view diagonal{order, order, view(offsets), view(columns), view(values)};
  ldlt solver{{.pivoting = pivot_search::never}};
  solver.analyse(exec(), diagonal.pattern(), triangle::lower, view(columns));
  EXPECT_EQ(solver.factor(exec(), diagonal).status, factor_status::unverified);
}
#endif

TEST_F(Inertia, OfAForestWithEmptyRows) {
  const int trees = on_cuda ? 100 : 5000;
  entry_list entries;
  for (int tree = 0; tree < trees; ++tree) {
    // A star of three, a row that is empty, and a single unknown.
    const int root = 5 * tree;
    entries.insert(entries.end(),
                   {{root + 1, root, 2}, {root + 2, root, -1}, {root + 4, root + 4, 1}});
  }
  const matrix lower = upload(exec(), from_entries(5 * trees, 0, entries), triangle::lower, false);
  ldlt solver;
  solver.analyse(exec(), lower.pattern());
  EXPECT_EQ(solver.factor(exec(), view(lower)).status, factor_status::singular);
  const size_type count = trees;
  EXPECT_EQ(counts(solver.inertia()), counts(2 * count, count, 2 * count));
}

/// A fixed threshold would delay all the leaves into one dense front.
class Arrowheads : public direct_test {
 protected:
  static constexpr int leaves = on_cuda ? 400 : 8000;
};

TEST_F(Arrowheads, WithAZeroDiagonalHaveTwiceTheRankOfTheirHubs) {
  for (const bool links : {false, true}) {
    ldlt solver;
    analyse_and_factor(solver, arrowhead(leaves, 3, 0, links));
    EXPECT_EQ(counts(solver.inertia()), counts(3, 3, leaves - 3));
  }
}

TEST_F(Arrowheads, WithASmallDiagonalStaySparse) {
  for (const double size : {1e-3, 1e-5, 1e-9}) {
    for (const bool links : {false, true}) {
      SCOPED_TRACE(::testing::Message() << "diagonal " << size << ", links " << links);
      const symmetric_problem a = arrowhead(leaves, 3, size, links);
      ldlt solver{{.pivoting = pivot_search::always}};
      analyse_and_factor(solver, a);
      expect_planted(solver, a);
      EXPECT_LT(solver.factor_entry_count(), 6 * leaves + 300 * 300 / 2);
    }
  }
}

TEST_F(Arrowheads, WithADiagonalBelowTheSizeThatIsReplacedAreStillRegular) {
  const symmetric_problem a = arrowhead(on_cuda ? 1100 : 5000, 1, 1e-11);
  ldlt solver;
  analyse_and_factor(solver, a);
  expect_planted(solver, a);
  EXPECT_LT(solver.factor_entry_count(), 3 * a.order);
}

TEST_F(Inertia, DoesNotDependOnTheUnitsOfTheUnknowns) {
  for (int seed = 0; seed < (on_cuda ? 6 : 150); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    const symmetric_problem a = random_kkt(draws, 20, 12);
    const int range = std::array{20, 100, 400}[seed % 3];
    numbers units(a.order);
    std::ranges::generate(units, [&] { return std::ldexp(1, draws.below(2 * range) - range); });
    ldlt solver;
    analyse_and_factor(solver, scaled(a, units));
    expect_planted(solver, scaled(a, units));
  }
}

TEST_F(Inertia, SurvivesAnObjectiveOrAWholeMatrixOfAnySize) {
  random_draws draws{2};
  const symmetric_problem a = random_kkt(draws, 20, 12);
  for (const auto& [primal, dual] :
       {std::pair{1e-15, 1e15}, {1e15, 1e-15}, {1e140, 1e140}, {1e-140, 1e-140}}) {
    SCOPED_TRACE(::testing::Message() << "scales " << primal << " and " << dual);
    numbers units(a.order, dual);
    std::fill_n(units.begin(), a.primal_count, primal);
    ldlt solver;
    analyse_and_factor(solver, scaled(a, units));
    expect_planted(solver, scaled(a, units));
  }
}

/// A primal-dual method for min x^T H x / 2 + c^T x with J x = J 1 and x >= 0. H is diagonal and
/// mostly zero, so the barrier terms come to span twenty digits.
class InteriorPoint : public direct_test {
 protected:
  static constexpr int variables = 18;
  static constexpr int constraints = 8;

  /// Returns how often the inertia called for a shift of H.
  int follow_path(std::uint64_t seed, double curvature, double dual_shift) {
    random_draws draws{seed};
    problem_ = random_kkt(draws, variables, constraints);
    for (int j = 0; j < variables; ++j) {
      diagonal_of(problem_, j) = j % 4 == 0 ? curvature : 0;
      cost_[j] = draws.between(0.1, 1);
    }
    point_.assign(problem_.order, 0);
    std::fill_n(point_.begin(), variables, 1);
    bound_duals_.assign(variables, 1);
    ldlt solver;
    analyse(solver, problem_);
    int corrections = 0;
    for (int iteration = 0; iteration < 12; ++iteration) {
      SCOPED_TRACE(::testing::Message() << "seed " << seed << ", iteration " << iteration);
      for (int attempt = 0; attempt < 8; ++attempt, ++corrections) {
        const double shift = attempt == 0 ? 0 : std::pow(100, attempt - 3);
        expect_true_inertia(solver, newton_matrix(shift, dual_shift));
        if (solver.inertia() == kkt::inertia{variables, constraints, 0}) {
          break;
        }
      }
      const double barrier = std::pow(0.15, iteration + 1);
      advance(solve(solver, newton_side(barrier)).x, barrier);
    }
    return corrections;
  }

 private:
  [[nodiscard]] symmetric_problem newton_matrix(double shift, double dual_shift) const {
    symmetric_problem a = problem_;
    for (int k = 0; k < a.order; ++k) {
      diagonal_of(a, k) += k < variables ? shift + bound_duals_[k] / point_[k] : -dual_shift;
    }
    return a;
  }

  [[nodiscard]] numbers newton_side(double barrier) const {
    numbers side(problem_.order);
    for (int j = 0; j < variables; ++j) {
      side[j] = barrier / point_[j] - cost_[j];
    }
    problem_.for_each_entry([&](std::size_t i, std::size_t j, double value) {
      side[j] -= value * point_[i];
      side[i] -= i == j ? 0 : value * (point_[j] - 1);
    });
    return side;
  }

  void advance(const numbers& step, double barrier) {
    numbers dual_step(variables);
    double length = 1;
    for (int j = 0; j < variables; ++j) {
      dual_step[j] = (barrier - bound_duals_[j] * step[j]) / point_[j] - bound_duals_[j];
      length = std::min(
          length, 0.99 / std::max({0.99, std::abs(step[j]) / (point_[j] + 1), -step[j] / point_[j],
                                   -dual_step[j] / bound_duals_[j]}));
    }
    for (int k = 0; k < problem_.order; ++k) {
      point_[k] += length * step[k];
    }
    for (int j = 0; j < variables; ++j) {
      bound_duals_[j] += length * dual_step[j];
    }
  }

  symmetric_problem problem_;
  numbers cost_ = numbers(variables);
  numbers point_;
  numbers bound_duals_;
};

TEST_F(InteriorPoint, ConvexIteratesNeedNoCorrection) {
  for (int seed = 0; seed < (on_cuda ? 2 : 30); ++seed) {
    EXPECT_EQ(follow_path(seed, 1, seed % 2 == 0 ? 0 : 1e-8), 0);
  }
}

TEST_F(InteriorPoint, NegativeCurvatureIsNeverHidden) {
  int corrections = 0;
  for (int seed = 0; seed < (on_cuda ? 1 : 30); ++seed) {
    corrections += follow_path(seed, -3, seed % 2 == 0 ? 0 : 1e-8);
  }
  EXPECT_GT(corrections, 0);
}

}  // namespace
}  // namespace saddle::test::factoring
