#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "direct/direct_test.hpp"
#include "direct/lu_reference.hpp"
#include "support/computable_complex.hpp"

namespace saddle::test::factoring {

using real_lu = sparse_lu<double, space>;
using complex_lu = sparse_lu<computable_complex, space>;

/// Regular, and its diagonal is as large as any other matching, but its second pivot cancels.
inline square_problem cancelling() {
  return square_from({{1, 1, 0, 0}, {1, 1, 1, 0}, {0, 1, 1, 1}, {0, 0, 1, 1}});
}

/// The same pattern, with pivots that are sound in any order.
inline square_problem dominant() {
  return square_from({{4, 1, 0, 0}, {2, 4, 1, 0}, {0, 2, 4, 1}, {0, 0, 2, 4}});
}

inline bool all_nan(const any_numbers& x) {
  return std::ranges::all_of(x, [](any_number value) { return std::isnan(value.real()); });
}

class lu_test : public executor_test {
 protected:
  template <class T = double>
  [[nodiscard]] buffer<T, space> put(const any_numbers& given) const {
    std::vector<T> values;
    for (const any_number value : given) {
      if constexpr (complex_scalar<T>) {
        values.emplace_back(value.real(), value.imag());
      } else {
        values.push_back(value.real());
      }
    }
    return to_buffer(exec(), values);
  }

  template <class T>
  [[nodiscard]] any_numbers got(const buffer<T, space>& from) const {
    any_numbers values;
    for (const T value : to_host(exec(), from)) {
      if constexpr (complex_scalar<T>) {
        values.emplace_back(value.real(), value.imag());
      } else {
        values.emplace_back(value);
      }
    }
    return values;
  }

  template <class T = double, class Offset = int>
  [[nodiscard]] csr_matrix<T, space, int, Offset> on_executor(const square_problem& a) const {
    std::vector<Offset> offsets(a.order + 1);
    std::vector<int> columns;
    any_numbers values;
    for (const auto& [row, column, value] : a.canonical().entries) {
      ++offsets[row + 1];
      columns.push_back(column);
      values.push_back(value);
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return {a.order, a.order, to_buffer(exec(), offsets), to_buffer(exec(), columns),
            put<T>(values)};
  }

  template <class T = double>
  static any_numbers side(std::size_t count) {
    const numbers real = drawn(count);
    const numbers imaginary = complex_scalar<T> ? drawn(count, 2) : numbers(count);
    any_numbers result;
    for (std::size_t k = 0; k < count; ++k) {
      result.emplace_back(real[k], imaginary[k]);
    }
    return result;
  }

  template <class T>
  lu_result analyse_and_factor(sparse_lu<T, space>& solver, const square_problem& a) const {
    const auto stored = on_executor<T>(a);
    solver.analyse(exec(), stored.pattern());
    return solver.factor(exec(), view(stored));
  }

  /// The matrix is freed on return, since a solver keeps no pointer to it.
  lu_result factor(real_lu& solver, const square_problem& a) const {
    const matrix stored = on_executor(a);
    return solver.factor(exec(), view(stored));
  }

  template <class T>
  factor_status refactor(sparse_lu<T, space>& solver, const square_problem& a) const {
    const auto stored = on_executor<T>(a);
    solver.refactor(exec(), view(stored));
    return to_host(exec(), solver.summary()).at(0).status;
  }

  struct solved : solve_result {
    any_numbers x;
  };

  template <class T>
  solved solve(sparse_lu<T, space>& solver, const any_numbers& b,
               matrix_form form = matrix_form::as_stored) const {
    const auto rhs = put<T>(b);
    auto x = put<T>(any_numbers(b.size(), NAN));
    const solve_result result = solver.solve(exec(), view(rhs), view(x), form);
    return {result, got(x)};
  }

  template <class T>
  any_numbers solve_factored(sparse_lu<T, space>& solver, const any_numbers& b,
                             matrix_form form = matrix_form::as_stored) const {
    auto x = put<T>(b);
    solver.solve_factored(exec(), view(x), view(x), form);
    return got(x);
  }

  /// `solver` holds the factors of `a`.
  template <class T>
  void expect_solves(sparse_lu<T, space>& solver, const square_problem& a) const {
    const any_numbers b = side<T>(a.order);
    const auto expect_form = [&](matrix_form form, const square_problem& meant) {
      const solved found = solve(solver, b, form);
      EXPECT_LE(found.backward_error, accurate) << "form " << static_cast<int>(form);
      EXPECT_LE(backward_error(meant, b, found.x), 1e-13) << "form " << static_cast<int>(form);
    };
    expect_form(matrix_form::as_stored, a);
    expect_form(matrix_form::transposed, a.transposed());
    if (complex_scalar<T>) {
      expect_form(matrix_form::conjugate_transposed, a.transposed(true));
    }
  }

  template <class T = double>
  factor_statistics expect_solvable(const square_problem& a) const {
    sparse_lu<T, space> solver;
    const factor_status status = analyse_and_factor(solver, a).status;
    EXPECT_EQ(status, factor_status::verified);
    if (status == factor_status::verified) {
      expect_solves(solver, a);
    }
    return solver.statistics();
  }

  void expect_no_solution(real_lu& solver, int order, const std::string& cause) const {
    auto x = put(side(order));
    EXPECT_TRUE(
        fails_with([&] { solver.solve(exec(), view(x), view(x)); }, "sparse_lu::solve", cause));
    EXPECT_EQ(got(x), side(order));
    EXPECT_TRUE(all_nan(solve_factored(solver, side(order))));
  }
};

}  // namespace saddle::test::factoring
