// Backward errors of every call, over orders, kernels, layouts and counts.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "batched/solver_checks.hpp"

namespace saddle::test {
namespace {

class batched_solve : public scalar_test {
 protected:
  void check_solve(const setup& how, int order, int count, int columns = 1) {
    const matrices a = suitable(how.method, order, count);
    const matrices b = random_sides(order, count, columns);
    expect_solved(a, run().solve(how, a, b), b, how.flip);
  }

  /// Solves with the library's own factors, by the same kernel if it can do both.
  void check_factor_and_solve(setup how, int order, int count, int columns, transpose flip) {
    const matrices a = suitable(how.method, order, count);
    const matrices b = random_sides(order, count, columns);
    const results made = run().factor(how, a);
    ASSERT_EQ(made.status, std::vector<int>(count, batched::success));
    how.kernel = run().fits(how, operation::solve_factored, order) ? how.kernel : kernel::automatic;
    how.flip = flip;
    expect_solutions(a, run().solve_factored(how, made, b), b, flip);
  }

  void check_solve_factored(setup how, int order, int factors, int count, int columns) {
    const matrices a = suitable(how.method, order, factors);
    const matrices b = random_sides(order, count, columns);
    how.flip = any_transpose();
    expect_solutions(a, run().solve_factored(how, factored_by_reference(how.method, a), b), b,
                     how.flip);
  }

  void check_invert(const setup& how, int order, int count, bool in_place = false) {
    const matrices a = suitable(how.method, order, count);
    expect_solved(a, in_place ? run().invert_in_place(how, a) : run().invert(how, a),
                  matrices(count, dense::identity(order)), how.flip);
  }

  void check_triangular(int order, int matrix_count, int count, int columns,
                        kernel forced = kernel::automatic) {
    setup how = any_storage(method::cholesky, forced);
    const bool unit = random().below(2) == 0;
    how.flip = any_transpose();
    SCOPED_TRACE(describe(how, order) << ", unit " << unit);
    const matrices a = several(matrix_count, [&] {
      const dense::matrix full = suitable(method::unpivoted_lu, order);
      return dense::tabulate(order, order, [&](int i, int j) {
        return i == j ? (unit ? 1 : full(i, i)) : (is_kept(how.part(), i, j) ? full(i, j) / 4 : 0);
      });
    });
    const matrices b = random_sides(order, count, columns);
    expect_solutions(a, run().solve_triangular(how, unit, a, b), b, how.flip);
  }

  /// Whether a kernel's range starts or ends at this order, or it may change instance there. The
  /// general kernel has no instances.
  [[nodiscard]] bool is_edge(const setup& how, operation call, int order) const {
    constexpr std::array general_edges{2, 7, 31, 32, 33, 65, 129};
    constexpr std::array large_edges{39, 40, 41, 48, 49,  64,  65,  78, 79,
                                     80, 81, 96, 97, 112, 113, 128, 129};
    if (order == 1 || !run().fits(how, call, order - 1) || !run().fits(how, call, order + 1)) {
      return true;
    }
    if (how.kernel == kernel::general) {
      return std::ranges::count(general_edges, order) != 0;
    }
    return order <= 9 || (order <= 33 && order % 4 <= 1) ||
           std::ranges::count(large_edges, order) != 0;
  }

  template <class Check>
  void at_the_edges(operation call, Check check) {
    for (const method m : all_methods) {
      for (int order = 1; order <= 192; ++order) {
        const bool wanted = exhaustive() && call == operation::solve && order <= 130;
        on_each_kernel(m, call, {order}, [&](const setup& how, int /*order*/) {
          if (wanted || is_edge(how, call, order)) {
            check(how, order);
          }
        });
      }
    }
  }

  /// Calls `check(how, order)` with the automatic kernel at every `step`th order from 128 down.
  template <class Check>
  void through_the_dispatcher(int step, Check check) {
    for (const method m : all_methods) {
      for (int order = 128; order >= 1 && !HasFailure(); order -= order > 32 ? step : 1) {
        const setup how = any_storage(m);
        SCOPED_TRACE(describe(how, order));
        check(how, order);
      }
    }
  }
};

SADDLE_IN_FLOAT_AND_DOUBLE(batched_solve);

TEST_P(batched_solve, SolvesEveryOrder) {
  through_the_dispatcher(
      1, [&](const setup& how, int order) { check_solve(how, order, awkward_count(order)); });
}

TEST_P(batched_solve, FactorsEveryOrder) {
  through_the_dispatcher(exhaustive() ? 1 : 13, [&](const setup& how, int order) {
    check_factor_and_solve(how, order, awkward_count(order), 1, any_transpose());
  });
}

TEST_P(batched_solve, InvertsEveryOrderInPlace) {
  through_the_dispatcher(exhaustive() ? 1 : 37, [&](const setup& how, int order) {
    check_invert(how, order, order > 48 ? 1 : (exhaustive() ? 17 : 3), true);
  });
}

TEST_P(batched_solve, SolvesTrianglesOfEveryOrder) {
  for (int order = 1; order <= 130; ++order) {
    const int count = awkward_count(order);
    check_triangular(order, count, count, 1 + order % 3);
    check_triangular(order, 1, count, 1);
  }
  check_triangular(200, 2, 2, 3);
  check_triangular(5, 3, 3, 1025);
}

TEST_P(batched_solve, EachKernelSolvesTriangles) {
  on_each_kernel(method::cholesky, operation::solve_factored, {1, 2, 8, 9, 32, 33, 48, 65},
                 [&](const setup& how, int order) {
                   const int count = awkward_count(order);
                   check_triangular(order, count, count, 2, how.kernel);
                   check_triangular(order, 1, count, 1, how.kernel);
                 });
}

TEST_P(batched_solve, EachKernelSolvesAtItsEdges) {
  at_the_edges(operation::solve, [&](const setup& how, int order) {
    check_solve(how, order, awkward_count(order), 1 + random().below(2));
  });
}

TEST_P(batched_solve, EachKernelFactorsAtItsEdges) {
  at_the_edges(operation::factor, [&](const setup& how, int order) {
    const int count = exhaustive() || order <= 64 ? awkward_count(order) : 1;
    check_factor_and_solve(how, order, count, 1, transpose::no);
  });
}

TEST_P(batched_solve, EachKernelSolvesFromFactorsAtItsEdges) {
  at_the_edges(operation::solve_factored, [&](const setup& how, int order) {
    const int count = awkward_count(order);
    check_solve_factored(how, order, count, count, 1 + random().below(3));
  });
}

TEST_P(batched_solve, EachKernelInvertsAtItsEdges) {
  at_the_edges(operation::invert, [&](const setup& how, int order) {
    const bool sampled = order % 32 == 0 && order <= 128 && how.kernel != kernel::general;
    if (exhaustive() || order <= 49 || sampled) {
      check_invert(how, order, order <= 48 ? std::min(awkward_count(order), 19) : 1);
    }
  });
}

TEST_P(batched_solve, SolvesOrder200InAWorkspace) {
  for (const method m : all_methods) {
    const setup how = any_storage(m);
    SCOPED_TRACE(describe(how, 200));
    check_solve(how, 200, exhaustive() ? 5 : 2, 2);
    check_factor_and_solve(how, 200, 1, 2, transpose::yes);
    if (exhaustive()) {
      check_invert(how, 200, 2, true);
    }
  }
}

TEST_P(batched_solve, WorksInEveryLayout) {
  const std::vector<int> orders = exhaustive() ? std::vector{3, 8, 17, 35} : std::vector{3, 11};
  for (const method m : all_methods) {
    on_each_kernel(m, operation::solve, orders, [&](setup how, int order) {
      const int count = exhaustive() ? 19 : 3;
      for (std::size_t k = 0; k < 2 * storage_styles.size(); ++k) {
        how.matrix_style = storage_styles[k / 2];
        how.side_style = storage_styles[(k / 2 + k % 2 * (1 + k / 4)) % storage_styles.size()];
        how.stored = k % 2 == 0 ? triangle::lower : triangle::upper;
        SCOPED_TRACE(describe(how, order));
        if (run().fits(how, operation::solve, order)) {
          check_solve(how, order, count, 3);
        }
        if (run().fits(how, operation::factor, order)) {
          check_factor_and_solve(how, order, count, 2, k % 2 == 0 ? transpose::no : transpose::yes);
        }
        if (run().fits(how, operation::invert, order)) {
          check_invert(how, order, count, k % 3 == 0);
        }
      }
    });
  }
}

TEST_P(batched_solve, SolvesWithAndInvertsTheTranspose) {
  for (const method m : {method::lu, method::ldlt}) {
    on_each_kernel(m, operation::solve, {3, 11}, [&](setup how, int order) {
      how.flip = transpose::yes;
      check_solve(how, order, exhaustive() ? 19 : 3);
      check_invert(how, order, 3, true);
    });
  }
}

TEST_P(batched_solve, TakesAnyCount) {
  for (const method m : all_methods) {
    on_each_kernel(m, operation::solve, {2, 9}, [&](const setup& how, int order) {
      const bool packs_systems = how.kernel == kernel::thread || how.kernel == kernel::lane_group;
      for (const int count : {1, 2, 3, 16, 31, 32, 33, 129, 257}) {
        if (count <= 33 || packs_systems || exhaustive()) {
          check_solve(how, order, count);
        }
      }
    });
  }
}

TEST_P(batched_solve, TakesAnyNumberOfRightHandSides) {
  for (const method m : all_methods) {
    for (const int columns : {0, 7, 17, 33, 1025}) {
      const std::vector<int> orders = columns < 100 ? std::vector{4, 19, 37} : std::vector{5};
      on_each_kernel(m, operation::solve, orders,
                     [&](const setup& how, int order) { check_solve(how, order, 2, columns); });
      on_each_kernel(m, operation::solve_factored, orders, [&](const setup& how, int order) {
        check_solve_factored(how, order, 2, 2, columns);
      });
    }
  }
}

TEST_P(batched_solve, OneFactorServesAllSystems) {
  for (const method m : all_methods) {
    on_each_kernel(m, operation::solve_factored, {1, 6, 23, 70}, [&](const setup& how, int order) {
      check_solve_factored(how, order, 1, order < 70 ? 35 : 3, 1);
      check_solve_factored(how, order, 1, 3, 5);
    });
  }
}

TEST_P(batched_solve, RepeatsBitForBitWhereverASystemStands) {
  for (const method m : all_methods) {
    on_each_kernel(m, operation::solve, {5, 18, 41}, [&](const setup& how, int order) {
      matrices a = suitable(m, order, awkward_count(order));
      matrices b = random_sides(order, awkward_count(order), 2);
      matrices first = run().solve(how, a, b).values;
      for (matrices* each : {&a, &b, &first}) {
        std::ranges::reverse(*each);
      }
      EXPECT_TRUE(run().solve(how, a, b).values == first);
    });
  }
}

// Packed storage has its own path at these orders, which a failure interrupts.
TEST_P(batched_solve, TheSmallestSystemsHaveTheSameBitsInEveryStorage) {
  constexpr int count = 51;
  constexpr int singular = 17;
  for (const method m : all_methods) {
    for (int order = 1; order <= 4; ++order) {
      matrices a = suitable(m, order, count);
      a[singular] = dense::matrix{order, order, 0};
      const matrices b = random_sides(order, count);
      const results first = run().solve({m, kernel::thread}, a, b);
      for (int k = 0; k < count; ++k) {
        ASSERT_EQ(first.status[k], k == singular ? 1 : batched::success);
        ASSERT_TRUE(k == singular || solves(a[k], first.values[k], b[k]));
      }
      for (const storage_style style : storage_styles) {
        const setup how{m, kernel::thread, style, style,
                        order % 2 == 0 ? triangle::upper : triangle::lower};
        const results found = run().solve(how, a, b);
        EXPECT_EQ(found.status, first.status) << describe(how, order);
        EXPECT_TRUE(found.values == first.values) << describe(how, order);
      }
    }
  }
}

}  // namespace
}  // namespace saddle::test
