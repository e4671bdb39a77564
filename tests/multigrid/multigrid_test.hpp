#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <ostream>
#include <vector>

#include <saddle/multigrid.hpp>

#include "multigrid/problems.hpp"
#include "solver/solver_test.hpp"

namespace saddle {

inline void PrintTo(const multigrid_diagnosis& found, std::ostream* out) {
  *out << to_string(found.status) << " at row " << found.row;
}

namespace test {

using preconditioner = multigrid<double, space>;

/// Given the matrix itself, a solver would also compile its checks of it.
template <class T>
struct product_with {
  csr_view<const T, space> a;

  void operator()(const executor_type& exec, array_view<const T, space> x,
                  array_view<T, space> y) const {
    spmv(exec, 1, a, x, 0, y);
  }
};

class multigrid_test : public solver_test {
 protected:
  /// Small problems then have several levels.
  static constexpr size_type few = 24;
  static constexpr double tolerance = 1e-8;

  /// Its memory starts as NaN.
  preconditioner set_up(const reference_matrix<>& matrix,
                        const multigrid_options& options = {.coarse_size = few},
                        const numbers& modes = {}) {
    const executor_type poisoned = exec_with(memory_);
    const auto a = matrix_on(exec(), matrix);
    if (modes.empty()) {
      return multigrid{poisoned, view(a), options};
    }
    const auto table = vector_on(exec(), modes);
    return multigrid{poisoned, view(a),
                     dense_view{view(table), matrix.rows, std::ssize(modes) / matrix.rows},
                     options};
  }

  void refresh(preconditioner& m, const reference_matrix<>& matrix) {
    const auto a = matrix_on(exec(), matrix);
    m.refresh(exec(), view(a));
  }

  numbers cycle(const preconditioner& m, const numbers& x) {
    const auto input = vector_on(exec(), x);
    auto y = vector_on(exec(), numbers(x.size(), nan));
    m(exec(), view(input), view(y));
    return to_host(exec(), y);
  }

  outcome solve(const reference_matrix<>& matrix, const preconditioner& m, const numbers& b,
                double goal = tolerance) {
    const auto a = matrix_on(exec(), matrix);
    return solve_from(exec(), b, {}, {.relative_tolerance = goal, .max_iterations = 200},
                      product_with<double>{view(a)}, m);
  }

  /// Of conjugate gradients, which must converge on a system that has a solution.
  size_type iterations(const reference_matrix<>& a, const preconditioner& m) {
    random_source source{5};
    const numbers b = a.times(whole_numbers(a.rows, source));
    const outcome found = solve(a, m, b);
    EXPECT_EQ(found.status, krylov_status::converged) << m.describe();
    EXPECT_LE(residual_of(a, b, found.x), 1.01 * tolerance * length(b));
    return found.iterations;
  }

 private:
  poisoned_resource memory_;
};

}  // namespace test
}  // namespace saddle
