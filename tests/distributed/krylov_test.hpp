#pragma once

// Runs any Krylov method across ranks, on the textbook's types. Callables are type-erased, so that
// the tests compile few solvers.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include <saddle/distributed.hpp>

#include "distributed/ranks_test.hpp"
#include "solver/krylov_reference.hpp"
#include "support/compiled_batched.hpp"

namespace saddle::test {

class krylov_ranks_test : public ranks_test {
 protected:
  enum class method : std::uint8_t { cg, minres, bicgstab, gmres, flexible };

  static constexpr std::array methods{method::cg, method::minres, method::bicgstab, method::gmres,
                                      method::flexible};
  static constexpr size_type restart = 3;

  using input = array_view<const double, space>;
  using output = array_view<double, space>;
  using callable = std::function<void(const executor_type&, input, output)>;
  using matrix = mpi::matrix<double, space>;

  struct solution : krylov_result {
    textbook::vector x;  // whole
  };

  /// One rank's part of a system, whose x starts at zero.
  struct system {
    matrix a;
    buffer<double, space> b;
    buffer<double, space> x;
  };

  static bool needs_symmetry(method chosen) { return chosen <= method::minres; }

  /// Of order 16.
  static textbook::matrix problem_for(method chosen) {
    return textbook::convection(4, needs_symmetry(chosen) ? 0 : 0.5, 4.25);
  }

  static textbook::vector side(size_type n) {
    textbook::vector b(n);
    for (size_type i = 0; i < n; ++i) {
      b[i] = static_cast<double>(i * i % 7) - 2.5;
    }
    return b;
  }

  static std::vector<double> reals(const textbook::vector& values) {
    std::vector<double> parts(values.size());
    std::ranges::transform(values, parts.begin(), [](auto value) { return value.real(); });
    return parts;
  }

  static double distance(const textbook::vector& actual, const textbook::vector& expected) {
    return textbook::norm(textbook::add(actual, -1, expected)) / textbook::norm(expected);
  }

  [[nodiscard]] matrix spread(const textbook::matrix& a, mpi::slice own) const {
    std::vector<int> rows;
    std::vector<int> columns;
    for (const auto& [at, value] : a.entries) {
      rows.push_back(static_cast<int>(at.first));
      columns.push_back(static_cast<int>(at.second));
    }
    return distributed(a.rows, own, rows, columns, reals(a.values()));
  }

  [[nodiscard]] system system_of(const textbook::matrix& a, mpi::slice own) const {
    return {spread(a, own), put_part(reals(side(a.rows)), own),
            to_buffer(exec(), std::vector<double>(own.size))};
  }

  /// Checks that every rank has the same result.
  [[nodiscard]] solution outcome(const krylov_result& result, const system& solved) const {
    const std::vector<double> own{static_cast<double>(result.status),
                                  static_cast<double>(result.iterations), result.residual,
                                  static_cast<double>(result.bad_row.value_or(-1))};
    EXPECT_TRUE(same_bits(own, part_of(gathered(own), {0, std::ssize(own)})));
    const std::vector<double> x = gathered(solved.x);
    return {result, {x.begin(), x.end()}};
  }

  /// From zero.
  solution solve(method chosen, system& given, const callable& m,
                 const krylov_options& options = {.relative_tolerance = 1e-10}) const {
    const size_type n = given.x.size();
    fill(exec(), 0, view(given.x));
    const auto by = [&](auto solver) {
      return outcome(solver.solve(exec(), given.a, m, view(given.b), view(given.x), options),
                     given);
    };
    switch (chosen) {
      case method::cg:
        return by(conjugate_gradients{exec(), n});
      case method::minres:
        return by(minres{exec(), n});
      case method::bicgstab:
        return by(bicgstab{exec(), n});
      default:
        return by(gmres{exec(), n, {restart, chosen == method::flexible}});
    }
  }

  static void identity(const executor_type& exec, input x, output y) { copy(exec, x, y); }
};

}  // namespace saddle::test
