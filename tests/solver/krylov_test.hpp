#pragma once

// Runs any Krylov method on the textbook's types. Callable operators are type-erased, so that the
// tests compile few solvers.

#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <functional>
#include <vector>

#include <saddle/solver.hpp>

#include "solver/krylov_reference.hpp"
#include "solver/solver_test.hpp"

namespace saddle::test {

enum class method : std::uint8_t { cg, minres, bicgstab, gmres, flexible };

inline constexpr std::array general_methods{method::bicgstab, method::gmres, method::flexible};
inline constexpr std::array indefinite_methods{method::minres, method::bicgstab, method::gmres,
                                               method::flexible};
inline constexpr std::array all_methods{method::cg, method::minres, method::bicgstab, method::gmres,
                                        method::flexible};

inline std::ostream& operator<<(std::ostream& out, method chosen) {
  return out << std::array{"CG", "MINRES", "BiCGStab", "GMRES",
                           "flexible GMRES"}[static_cast<std::size_t>(chosen)];
}

template <class T = double>
using any_operator =
    std::function<void(const executor_type&, array_view<const T, space>, array_view<T, space>)>;

template <class T>
T scalar_as(textbook::scalar value) {
  if constexpr (complex_scalar<T>) {
    return static_cast<T>(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T = double>
buffer<T, space> stored(const executor_type& exec, const textbook::vector& values) {
  std::vector<T> converted(values.size());
  std::ranges::transform(values, converted.begin(), scalar_as<T>);
  return to_buffer(exec, converted);
}

template <class T = double>
csr_matrix<T, space> stored(const executor_type& exec, const textbook::matrix& a) {
  reference_matrix<T> converted{a.rows, a.columns};
  for (const auto& [at, value] : a.entries) {
    converted.entries[at] = scalar_as<T>(value);
  }
  return csr_of(exec, converted);
}

template <class T>
any_operator<T> product_with(const csr_matrix<T, space>& a) {
  return [&a](const executor_type& exec, auto x, auto y) { spmv(exec, 1, view(a), x, 0, y); };
}

struct trial {
  method chosen;
  krylov_options options = {};
  textbook::vector guess = {};
  size_type restart = 30;
  /// Whether `iterate` enqueues all of `max_iterations`.
  bool enqueued = false;
};

struct solution : krylov_result {
  textbook::vector x;
};

inline ::testing::AssertionResult same_solution(const solution& actual, const solution& expected) {
  if (auto same = same_outcome({actual, {}}, {expected, {}}); !same) {
    return same;
  }
  return same_bits(actual.x, expected.x);
}

/// A solve on scratch that starts as NaN, and with no allocation unless a row is looked up.
template <class T = double, class... Preconditioner>
solution attempt(const executor_type& exec, const trial& how, const any_operator<T>& a,
                 const textbook::vector& b, const Preconditioner&... m) {
  textbook::vector guess = how.guess;
  guess.resize(b.size());
  const auto rhs = stored<T>(exec, b);
  auto x = stored<T>(exec, guess);
  counting_resource<space> counter{exec.resource()};
  const executor_type watched = with_resource(exec, counter);
  const auto run = [&](auto solver) {
    if (!how.enqueued) {
      return solver.solve(watched, a, m..., view(rhs), view(x), how.options);
    }
    solver.iterate(watched, a, m..., view(rhs), view(x), how.options.max_iterations,
                   {how.options.relative_tolerance, how.options.absolute_tolerance});
    const krylov_summary summary = to_host(exec, solver.summary())[0];
    return krylov_result{summary.status, summary.iterations, summary.residual};
  };
  poisoned_resource memory;
  const executor_type poisoned = with_resource(exec, memory);
  const krylov_result result = [&] {
    if constexpr (real_scalar<T>) {
      if (how.chosen == method::cg) {
        return run(conjugate_gradients<T, space>{poisoned, rhs.size()});
      }
      if (how.chosen == method::minres) {
        return run(minres<T, space>{poisoned, rhs.size()});
      }
    }
    if (how.chosen == method::bicgstab) {
      return run(bicgstab<T, space>{poisoned, rhs.size()});
    }
    return run(
        gmres<T, space>{poisoned, rhs.size(), {how.restart, how.chosen == method::flexible}});
  }();
  EXPECT_TRUE(counter.allocations() == 0 || result.bad_row);
  const auto found = to_host(exec, x);
  return {result, {found.begin(), found.end()}};
}

class krylov_test : public solver_test {
 protected:
  /// With no preconditioner.
  solution solve(const trial& how, const textbook::matrix& a, const textbook::vector& b) {
    return attempt(exec(), how, product_with(stored(exec(), a)), b);
  }

  textbook::vector side(std::int64_t count, bool complex = false) {
    textbook::vector drawn(count);
    for (textbook::scalar& value : drawn) {
      value = {draw(1)[0], complex ? draw(1)[0] : 0};
    }
    return drawn;
  }

  static jacobi_form form_for(method chosen) {
    return chosen == method::cg       ? jacobi_form::positive
           : chosen == method::minres ? jacobi_form::absolute
                                      : jacobi_form::general;
  }

  static double distance(const textbook::vector& actual, const textbook::vector& expected) {
    return textbook::norm(textbook::add(actual, -1, expected)) / textbook::norm(expected);
  }

  static double relative_residual(const textbook::matrix& a, const textbook::vector& b,
                                  const solution& found) {
    return textbook::norm(textbook::residual(a, b, found.x)) / textbook::norm(b);
  }
};

}  // namespace saddle::test
