// Orders that CUDA factors by panels: on chip while a system fits, and then by launches.

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <limits>
#include <vector>

#include "batched/solver_checks.hpp"
#include "batched/solver_test.hpp"
#include "support/executor_test.hpp"

namespace saddle::test {
namespace {

class batched_large_orders : public scalar_test {
 protected:
  static constexpr std::array panel_methods{method::lu, method::unpivoted_lu, method::cholesky,
                                            method::unpivoted_ldlt};

  /// The first order that an H100's shared memory does not hold.
  [[nodiscard]] int off_chip(method m) const {
    const bool in_float = epsilon() == precision_of<float>.epsilon;
    return is_symmetric(m) ? (in_float ? 340 : 240) : (in_float ? 240 : 170);
  }

  /// Calls `check(how, order)` at the first order off chip, and at those `further` from it.
  template <class Check>
  void off_chip_by(method m, const std::vector<int>& further, Check check) {
    for (const int step : further) {
      const setup how = any_storage(m);
      SCOPED_TRACE(describe(how, off_chip(m) + step));
      check(how, off_chip(m) + step);
    }
  }

  /// Makes `pivot` the pivot of step k, with nothing else in its row or column.
  static void isolate(dense::matrix& a, int k, dense::real pivot) {
    for (int i = 0; i < a.rows(); ++i) {
      a(i, k) = a(k, i) = 0;
    }
    a(k, k) = pivot;
  }
};

SADDLE_IN_FLOAT_AND_DOUBLE(batched_large_orders);

TEST_P(batched_large_orders, SolvesOnBothSidesOfTheChipsLimit) {
  // The longer list leaves every remainder of a group, and outgrows a panel of full width.
  const auto further = large_tests_wanted() ? std::vector{-1, 0, 1, 2, 3, 4, 5, 6, 7, 22, 23, 800}
                                            : std::vector{-1, 0};
  for (const method m : panel_methods) {
    off_chip_by(m, further, [&](setup how, int order) {
      how.flip = any_transpose();
      const matrices a = suitable(m, order, 1);
      const matrices b = random_sides(order, 1, order < off_chip(m) ? 1 : 9);
      expect_solved(a, run().solve(how, a, b), b, how.flip);
    });
  }
}

TEST_P(batched_large_orders, TiesAndZeroPivotsGoAsInLapack) {
  off_chip_by(method::lu, {3}, [&](const setup& how, int order) {
    const matrices a{random().full_of_ties(order, true)};
    const results found = run().factor(how, a);
    const dense::factorisation expected = dense::getf2(a.front());
    ASSERT_GT(expected.info, 0);
    EXPECT_EQ(found.status.front(), expected.info);
    EXPECT_EQ(found.pivots, expected.pivots);
    EXPECT_TRUE(found.values.front() == expected.factors);
  });
}

TEST_P(batched_large_orders, AFailureInAnyPanelIsReportedAndAffectsNoOtherSystem) {
  for (const method m : {method::lu, method::cholesky}) {
    off_chip_by(m, {1}, [&](setup how, int order) {
      matrices a = suitable(m, order, 2);
      const matrices b = random_sides(order, 2);
      const int first = m == method::lu ? 0 : 40;
      isolate(a[0], first, m == method::lu ? std::numeric_limits<dense::real>::infinity() : -1);
      isolate(a[0], order - 1, 0);
      const std::vector<int> status{m == method::lu ? batched::not_finite : first + 1,
                                    batched::success};

      const results solved = run().solve(how, a, b);
      EXPECT_EQ(solved.status, status);
      EXPECT_TRUE(solved.values[0] == b[0]);
      EXPECT_TRUE(solves(a[1], solved.values[1], b[1]));
      EXPECT_TRUE(run().solve(how, {a[1]}, {b[1]}).values[0] == solved.values[1]);

      const results made = run().factor(how, a);
      EXPECT_EQ(made.status, status);
      how.flip = transpose::yes;
      const matrices x = run().solve_factored(how, made, b);
      EXPECT_TRUE(dense::is_all_nan(x[0]));
      EXPECT_TRUE(solves(dense::transposed(a[1]), x[1], b[1]));
    });
  }
}

TEST_P(batched_large_orders, InertiaAddsUpOverThePanels) {
  off_chip_by(method::unpivoted_ldlt, {2}, [&](const setup& how, int order) {
    dense::matrix a = suitable(how.method, order);
    isolate(a, 70, 0);
    isolate(a, order - 2, 0);
    // The diagonal outweighs the rest, so it has the eigenvalues' signs.
    batched::inertia expected{0, 0, 2};
    for (int k = 0; k < order; ++k) {
      expected.positive += a(k, k) > 0 ? 1 : 0;
      expected.negative += a(k, k) < 0 ? 1 : 0;
    }
    const results found = run().factor(how, {a});
    EXPECT_EQ(found.status.front(), 71);
    EXPECT_TRUE(found.inertia.front() == expected);
  });
}

TEST_P(batched_large_orders, InvertsInPlace) {
  for (const method m : panel_methods) {
    if (large_tests_wanted() || m == method::lu) {
      off_chip_by(m, {0}, [&](const setup& how, int order) {
        const matrices a = suitable(m, order, 1);
        expect_solved(a, run().invert_in_place(how, a), {dense::identity(order)});
      });
    }
  }
}

// CUDA's blocks shrink as the batch grows.
TEST_P(batched_large_orders, ASubstitutionHasTheSameBitsAtAnyCount) {
  constexpr int order = 40;
  const setup how = any_storage(method::lu, kernel::general);
  const matrices a = suitable(how.method, order, 1);
  const results made = run().factor(how, a);
  const matrices b = random_sides(order, 1100, 3);
  const matrices x = run().solve_factored(how, made, b);
  expect_solutions(a, x, b);
  EXPECT_TRUE(run().solve_factored(how, made, {b.back()}).front() == x.back());
}

TEST_P(batched_large_orders, AWorkspaceServesALongBatchInTurns) {
  if (!large_tests_wanted()) {
    GTEST_SKIP() << "takes long: set SADDLE_TEST_LARGE";
  }
  off_chip_by(method::lu, {0}, [&](const setup& how, int order) {
    matrices a = suitable(how.method, order, 270);
    const matrices b = random_sides(order, 270);
    isolate(a.back(), 0, 0);
    const results found = run().solve(how, a, b);
    for (std::size_t k = 0; k + 1 < a.size(); ++k) {
      ASSERT_TRUE(found.status[k] == batched::success && solves(a[k], found.values[k], b[k])) << k;
    }
    EXPECT_EQ(found.status.back(), 1);
    EXPECT_TRUE(found.values.back() == b.back());
  });
}

#ifdef __CUDACC__
using batched_large_workspace = solver_test<double>;

TEST_F(batched_large_workspace, IsNeededOnlyToKeepAMatrixThatDoesNotFitOnChip) {
  const auto bytes = [&](method m, operation call, int order) {
    static const double anchor{};
    const batch_view<const double, space> a{{&anchor, size_type{order} * order}, 1, order, order};
    return calls({m})->workspace_bytes(call, a, kernel::automatic);
  };
  const int room = limits_of(exec()).shared_bytes_per_block / int{sizeof(double)};
  for (const method m : {method::lu, method::cholesky}) {
    for (int order = 1; order <= 400; ++order) {
      const int entries = order * (order + 1) / (is_symmetric(m) ? 2 : 1);
      EXPECT_EQ(bytes(m, operation::factor, order), 0) << order;
      EXPECT_TRUE(entries + 4 * order > room || bytes(m, operation::solve, order) == 0) << order;
    }
  }
}
#endif

}  // namespace
}  // namespace saddle::test
