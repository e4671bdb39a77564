// Backward errors of every call, over orders, kernels, layouts and counts.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "batched/solver_test.hpp"

namespace saddle::test {
namespace {

template <class T>
class batched_solve : public solver_test<T> {
 protected:
  void check_solve(const setup& how, int order, int count, int columns = 1) {
    const matrices a = this->suitable(how.method, order, count);
    const matrices b = this->random_sides(order, count, columns);
    this->expect_solved(a, this->solve(how, a, b), b);
  }

  /// Solves with the library's own factors, by the same kernel if it can do both.
  void check_factor_and_solve(setup how, int order, int count, int columns, transpose flip) {
    const matrices a = this->suitable(how.method, order, count);
    const matrices b = this->random_sides(order, count, columns);
    const results made = this->factor(how, a);
    ASSERT_EQ(made.status, std::vector<int>(count, batched::success));
    how.kernel = this->fits(how, operation::solve_factored, order) ? how.kernel : kernel::automatic;
    this->expect_solutions(a, this->solve_factored(how, made, b, flip), b, flip);
  }

  void check_solve_factored(const setup& how, int order, int factors, int count, int columns) {
    const matrices a = this->suitable(how.method, order, factors);
    const matrices b = this->random_sides(order, count, columns);
    const transpose flip = any_transpose();
    this->expect_solutions(a, this->solve_factored(how, a, b, flip), b, flip);
  }

  void check_invert(const setup& how, int order, int count, bool in_place = false) {
    const matrices a = this->suitable(how.method, order, count);
    this->expect_inverted(a, this->invert(how, a, in_place));
  }

  void check_triangular(int order, int matrix_count, int count, int columns,
                        kernel forced = kernel::automatic) {
    const setup how = this->any_storage(method::cholesky, forced);
    const bool unit = this->random().below(2) == 0;
    const transpose flip = any_transpose();
    SCOPED_TRACE(describe(how, order)
                 << ", unit " << unit << ", flip " << (flip == transpose::yes));
    const kept strict = how.stored == triangle::lower ? kept::strictly_lower : kept::strictly_upper;
    const matrices a = this->several(matrix_count, [&] {
      const dense::matrix full = this->suitable(method::unpivoted_lu, order);
      return dense::tabulate(order, order, [&](int i, int j) {
        return is_kept(strict, i, j) ? full(i, j) / 4 : (i != j ? 0 : (unit ? 1 : full(i, i)));
      });
    });
    const matrices b = this->random_sides(order, count, columns);
    stored_batch<T> left{this->exec(), a, how.matrix_style, unit ? strict : how.part()};
    stored_batch<T> right{this->exec(), b, how.side_style};
    call_solve_triangular<T>(this->exec(), {how.stored, unit}, left.view(), right.view(), flip,
                             forced);
    this->expect_solutions(a, right.read(), b, flip);
    this->expect_unchanged(left, a, unit ? strict : how.part());
  }

  transpose any_transpose() {
    return this->random().below(2) == 0 ? transpose::no : transpose::yes;
  }

  /// Whether a kernel's range starts or ends at this order, or it may change instance there. The
  /// general kernel has no instances.
  [[nodiscard]] bool is_edge(const setup& how, operation call, int order) const {
    constexpr std::array general_edges{2, 7, 31, 32, 33, 65, 129};
    constexpr std::array large_edges{39, 40, 41, 48, 49, 64,  65,  78,
                                     79, 80, 81, 96, 97, 112, 113, 128};
    if (order == 1 || !this->fits(how, call, order - 1) || !this->fits(how, call, order + 1)) {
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
      for (int order = 1; order <= 130; ++order) {
        this->on_each_kernel(m, call, {order}, [&](const setup& how, int /*order*/) {
          if ((exhaustive() && call == operation::solve) || is_edge(how, call, order)) {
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
      for (int order = 128; order >= 1 && !this->HasFailure(); order -= order > 32 ? step : 1) {
        const setup how = this->any_storage(m);
        SCOPED_TRACE(describe(how, order));
        check(how, order);
      }
    }
  }
};

TYPED_TEST_SUITE(batched_solve, solver_scalars);

TYPED_TEST(batched_solve, SolvesEveryOrder) {
  this->through_the_dispatcher(
      1, [&](const setup& how, int order) { this->check_solve(how, order, awkward_count(order)); });
}

TYPED_TEST(batched_solve, FactorsEveryOrder) {
  this->through_the_dispatcher(exhaustive() ? 1 : 13, [&](const setup& how, int order) {
    this->check_factor_and_solve(how, order, awkward_count(order), 1, this->any_transpose());
  });
}

TYPED_TEST(batched_solve, InvertsEveryOrderInPlace) {
  this->through_the_dispatcher(exhaustive() ? 1 : 37, [&](const setup& how, int order) {
    this->check_invert(how, order, order > 48 ? 1 : (exhaustive() ? 17 : 3), true);
  });
}

TYPED_TEST(batched_solve, SolvesTrianglesOfEveryOrder) {
  for (int order = 1; order <= 130; ++order) {
    const int count = awkward_count(order);
    this->check_triangular(order, count, count, 1 + order % 3);
    this->check_triangular(order, 1, count, 1);
  }
  this->check_triangular(200, 2, 2, 3);
  this->check_triangular(5, 3, 3, 1025);
}

TYPED_TEST(batched_solve, EachKernelSolvesTriangles) {
  this->on_each_kernel(method::cholesky, operation::solve_factored, {1, 2, 8, 9, 32, 33, 48, 65},
                       [&](const setup& how, int order) {
                         const int count = awkward_count(order);
                         this->check_triangular(order, count, count, 2, how.kernel);
                         this->check_triangular(order, 1, count, 1, how.kernel);
                       });
}

TYPED_TEST(batched_solve, EachKernelSolvesAtItsEdges) {
  this->at_the_edges(operation::solve, [&](const setup& how, int order) {
    this->check_solve(how, order, awkward_count(order), 1 + this->random().below(2));
  });
}

TYPED_TEST(batched_solve, EachKernelFactorsAtItsEdges) {
  this->at_the_edges(operation::factor, [&](const setup& how, int order) {
    const int count = exhaustive() || order <= 64 ? awkward_count(order) : 1;
    this->check_factor_and_solve(how, order, count, 1, transpose::no);
  });
}

TYPED_TEST(batched_solve, EachKernelSolvesFromFactorsAtItsEdges) {
  this->at_the_edges(operation::solve_factored, [&](const setup& how, int order) {
    const int count = awkward_count(order);
    this->check_solve_factored(how, order, count, count, 1 + this->random().below(3));
  });
}

TYPED_TEST(batched_solve, EachKernelInvertsAtItsEdges) {
  this->at_the_edges(operation::invert, [&](const setup& how, int order) {
    if (exhaustive() || order <= 49 || (order % 32 == 0 && how.kernel != kernel::general)) {
      this->check_invert(how, order, order <= 48 ? std::min(awkward_count(order), 19) : 1);
    }
  });
}

TYPED_TEST(batched_solve, SolvesOrder200InAWorkspace) {
  for (const method m : all_methods) {
    const setup how = this->any_storage(m);
    SCOPED_TRACE(describe(how, 200));
    this->check_solve(how, 200, exhaustive() ? 5 : 2, 2);
    this->check_factor_and_solve(how, 200, 1, 2, transpose::yes);
    if (exhaustive()) {
      this->check_invert(how, 200, 2, true);
    }
  }
}

TYPED_TEST(batched_solve, WorksInEveryLayout) {
  const std::vector<int> orders = exhaustive() ? std::vector{3, 8, 17, 35} : std::vector{3, 11};
  for (const method m : all_methods) {
    this->on_each_kernel(m, operation::solve, orders, [&](setup how, int order) {
      const int count = exhaustive() ? 19 : 3;
      for (std::size_t k = 0; k < 2 * storage_styles.size(); ++k) {
        how.matrix_style = storage_styles[k / 2];
        how.side_style = storage_styles[(k / 2 + k % 2 * (1 + k / 4)) % storage_styles.size()];
        how.stored = k % 2 == 0 ? triangle::lower : triangle::upper;
        SCOPED_TRACE(describe(how, order));
        if (this->fits(how, operation::solve, order)) {
          this->check_solve(how, order, count, 3);
        }
        if (this->fits(how, operation::factor, order)) {
          this->check_factor_and_solve(how, order, count, 2,
                                       k % 2 == 0 ? transpose::no : transpose::yes);
        }
        if (this->fits(how, operation::invert, order)) {
          this->check_invert(how, order, count, k % 3 == 0);
        }
      }
    });
  }
}

TYPED_TEST(batched_solve, TakesAnyCount) {
  for (const method m : all_methods) {
    this->on_each_kernel(m, operation::solve, {2, 9}, [&](const setup& how, int order) {
      const bool packs_systems = how.kernel == kernel::thread || how.kernel == kernel::lane_group;
      for (const int count : {1, 2, 3, 16, 31, 32, 33, 129, 257}) {
        if (count <= 33 || packs_systems || exhaustive()) {
          this->check_solve(how, order, count);
        }
      }
    });
  }
}

TYPED_TEST(batched_solve, TakesAnyNumberOfRightHandSides) {
  for (const method m : all_methods) {
    for (const int columns : {0, 7, 17, 33, 1025}) {
      const std::vector<int> orders = columns < 100 ? std::vector{4, 19, 37} : std::vector{5};
      this->on_each_kernel(m, operation::solve, orders, [&](const setup& how, int order) {
        this->check_solve(how, order, 2, columns);
      });
      this->on_each_kernel(m, operation::solve_factored, orders, [&](const setup& how, int order) {
        this->check_solve_factored(how, order, 2, 2, columns);
      });
    }
  }
}

TYPED_TEST(batched_solve, OneFactorServesAllSystems) {
  for (const method m : all_methods) {
    this->on_each_kernel(m, operation::solve_factored, {1, 6, 23, 70},
                         [&](const setup& how, int order) {
                           this->check_solve_factored(how, order, 1, order < 70 ? 35 : 3, 1);
                           this->check_solve_factored(how, order, 1, 3, 5);
                         });
  }
}

TYPED_TEST(batched_solve, RepeatsBitForBitWhereverASystemStands) {
  for (const method m : all_methods) {
    this->on_each_kernel(m, operation::solve, {5, 18, 41}, [&](const setup& how, int order) {
      matrices a = this->suitable(m, order, awkward_count(order));
      matrices b = this->random_sides(order, awkward_count(order), 2);
      matrices first = this->solve(how, a, b).values;
      for (matrices* each : {&a, &b, &first}) {
        std::ranges::reverse(*each);
      }
      EXPECT_TRUE(this->solve(how, a, b).values == first);
    });
  }
}

// Packed storage has its own path at these orders, which a failure interrupts.
TYPED_TEST(batched_solve, TheSmallestSystemsHaveTheSameBitsInEveryStorage) {
  constexpr int count = 51;
  constexpr int singular = 17;
  for (const method m : all_methods) {
    for (int order = 1; order <= 4; ++order) {
      matrices a = this->suitable(m, order, count);
      a[singular] = dense::matrix{order, order, 0};
      const matrices b = this->random_sides(order, count);
      const results first = this->solve({m, kernel::thread}, a, b);
      for (int k = 0; k < count; ++k) {
        ASSERT_EQ(first.status[k], k == singular ? 1 : batched::success);
        ASSERT_TRUE(k == singular || this->solves(a[k], first.values[k], b[k]));
      }
      for (const storage_style style : storage_styles) {
        const setup how{m, kernel::thread, style, style,
                        order % 2 == 0 ? triangle::upper : triangle::lower};
        const results found = this->solve(how, a, b);
        EXPECT_EQ(found.status, first.status) << describe(how, order);
        EXPECT_TRUE(found.values == first.values) << describe(how, order);
      }
    }
  }
}

}  // namespace
}  // namespace saddle::test
