#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <saddle/direct.hpp>
#ifdef __CUDACC__
#include <saddle/direct.cuh>
#endif

#include "direct/reference.hpp"
#include "support/bits.hpp"
#include "support/executor_test.hpp"

namespace saddle::test::factoring {

using kkt::triangle;
using ldlt = sparse_ldlt<space>;
using cholesky = sparse_cholesky<space>;
using either_solver = symmetric_solver<space>;
using matrix = csr_matrix<double, space>;

inline constexpr double accurate = 1e-14;

template <class Index = std::int32_t, class Offset = Index>
csr_matrix<double, space, Index, Offset> upload(const executor_type& exec,
                                                const symmetric_problem& a,
                                                triangle stored = triangle::lower,
                                                bool with_zeros = true) {
  std::vector<std::tuple<std::size_t, std::size_t, double>> entries;
  a.for_each_entry([&](std::size_t i, std::size_t j, double value) {
    const bool kept = with_zeros || value != 0;
    if (kept && (i == j || stored != triangle::upper)) {
      entries.emplace_back(i, j, value);
    }
    if (kept && i != j && stored != triangle::lower) {
      entries.emplace_back(j, i, value);
    }
  });
  std::ranges::sort(entries);
  std::vector<Offset> offsets(a.order + 1);
  std::vector<Index> columns;
  numbers values;
  for (const auto& [i, j, value] : entries) {
    ++offsets[i + 1];
    columns.push_back(static_cast<Index>(j));
    values.push_back(value);
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return {a.order, a.order, to_buffer(exec, offsets), to_buffer(exec, columns),
          to_buffer(exec, values)};
}

/// In a form that a failed check prints.
inline std::tuple<size_type, size_type, size_type> counts(kkt::inertia inertia) {
  return {inertia.positive, inertia.negative, inertia.zero};
}

inline auto counts(size_type positive, size_type negative, size_type zero) {
  return counts({positive, negative, zero});
}

inline auto planted_counts(const symmetric_problem& a) {
  return counts(a.primal_count, a.order - a.primal_count, 0);
}

inline std::vector<int> natural_order(int order) {
  std::vector<int> result(order);
  std::iota(result.begin(), result.end(), 0);
  return result;
}

inline bool all_nan(const numbers& x) {
  return std::ranges::all_of(x, [](double value) { return std::isnan(value); });
}

class direct_test : public executor_test {
 protected:
  [[nodiscard]] matrix on_executor(const symmetric_problem& a) const { return upload(exec(), a); }

  void analyse(either_solver& solver, const symmetric_problem& a) const {
    const matrix lower = on_executor(a);
    solver.analyse(exec(), lower.pattern());
  }

  /// The matrix is freed on return, since a solver keeps no pointer to it.
  factor_result factor(either_solver& solver, const symmetric_problem& a) const {
    const matrix lower = on_executor(a);
    return solver.factor(exec(), view(lower));
  }

  factor_result analyse_and_factor(either_solver& solver, const symmetric_problem& a) const {
    analyse(solver, a);
    return factor(solver, a);
  }

  factor_summary refactor(either_solver& solver, const symmetric_problem& a) const {
    const matrix lower = on_executor(a);
    solver.refactor(exec(), view(lower));
    return summary_of(solver);
  }

  [[nodiscard]] factor_summary summary_of(const either_solver& solver) const {
    return to_host(exec(), solver.summary()).at(0);
  }

  struct solved : solve_result {
    numbers x;
  };

  solved solve(either_solver& solver, const numbers& b) const {
    const auto rhs = to_buffer(exec(), b);
    auto x = to_buffer(exec(), numbers(b.size(), NAN));
    const solve_result result = solver.solve(exec(), view(rhs), view(x));
    return {result, to_host(exec(), x)};
  }

  numbers solve_factored(either_solver& solver, const numbers& b) const {
    auto x = to_buffer(exec(), b);
    solver.solve_factored(exec(), view(x), view(x));
    return to_host(exec(), x);
  }

  /// `solver` holds the factors of `a`.
  void expect_solves(either_solver& solver, const symmetric_problem& a) const {
    const numbers b = drawn(a.order);
    const solved found = solve(solver, b);
    EXPECT_LE(found.backward_error, accurate);
    // The solver's scales are powers of two, and its residual is rounded.
    EXPECT_LE(backward_error(a, b, found.x), 10 * accurate);
  }

  /// The same for a matrix whose inertia its generator knows.
  void expect_planted(either_solver& solver, const symmetric_problem& a) const {
    ASSERT_EQ(counts(solver.inertia()), planted_counts(a));
    expect_solves(solver, a);
  }

  void expect_no_solution(either_solver& solver, int order, const char* cause) const {
    const numbers b(order, 1);
    auto x = to_buffer(exec(), b);
    EXPECT_TRUE(fails_with([&] { solver.solve(exec(), view(x), view(x)); }, cause));
    EXPECT_EQ(to_host(exec(), x), b);
    EXPECT_TRUE(all_nan(solve_factored(solver, b)));
    EXPECT_TRUE(std::isnan(summary_of(solver).backward_error));
  }

  /// Factors `a`, which has the analysed pattern, and judges that by its dense eigenvalues.
  void expect_true_inertia(either_solver& solver, const symmetric_problem& a) const {
    const spectrum truth = spectrum_of(a);
    const factor_status status = factor(solver, a).status;
    const kkt::inertia found = solver.inertia();
    EXPECT_EQ(status, found.zero == 0 ? factor_status::verified : factor_status::singular);
    EXPECT_EQ(found.positive + found.negative + found.zero, a.order);
    EXPECT_GE(found.positive, truth.positive);
    EXPECT_GE(found.negative, truth.negative);
    if (found.zero == 0) {
      expect_solves(solver, a);
    }
  }
};

}  // namespace saddle::test::factoring
