#pragma once

#include <cmath>

#include <saddle/core/config.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>

// The mathematics of the forms that hold G^T (weights) G, where G is the Jacobian or its transpose.
// Beside what direct_rules.hpp lists, a rule gives for each row of G:
//
//   has_products   whether the row takes part
//   weight         its weight
//   operand        its element of the vector that G^T multiplies in a reduction
//
// A reduction leaves that product, and a recovery G times the solution, in the vectors' scratch.
namespace saddle::detail::newton {

/// With a gamma above 0, it is the penalized form.
struct condensed_rule {
  static constexpr bool transposed = false;

  static kkt::inertia inertia(const sizes& size) { return {size.variables, size.equalities(), 0}; }

  template <class Point>
  SADDLE_HOST_DEVICE static bool has_products(const Point& at, size_type i) {
    return (at.row_places[i] >= 0 || at.gamma > 0) && !at.is_long(i);
  }

  /// A slack's sigma, or an equality's gamma.
  template <class Point>
  SADDLE_HOST_DEVICE static auto stiffness(const Point& at, size_type i) {
    const size_type slack = at.slack_of(i);
    return slack >= 0 ? at.sigma(slack) : at.gamma;
  }

  template <class Point>
  SADDLE_HOST_DEVICE static auto damping(const Point& at, size_type i) {
    return 1 + at.delta[i] * stiffness(at, i);
  }

  template <class Point>
  SADDLE_HOST_DEVICE static auto weight(const Point& at, size_type i) {
    return stiffness(at, i) / damping(at, i);
  }

  template <class Point>
  SADDLE_HOST_DEVICE static Point::value_type diagonal(const Point& at, size_type row) {
    if (row < at.variables) {
      return at.fixed[row] ? 1 : at.hessian_diagonal[row] + at.sigma(row);
    }
    const size_type i = at.equality_rows[row - at.variables];
    return 0 - at.delta[i] * damping(at, i);
  }

  /// HyKKT stops on one norm of all the rows' residuals, and a penalty multiplies its row's by
  /// gamma. A long row has no penalty, so it is scaled down to match, and its unknown up.
  template <class Point>
  SADDLE_HOST_DEVICE static Point::value_type long_row_scale(const Point& at) {
    return at.gamma > 1 ? 1 / at.gamma : 1;
  }

  /// What the matrix multiplies a long row by. Before its scale, an inequality of weight D has the
  /// row t J dx - u / (1 + D) = t r, where t^2 = D / (1 + D). Eliminating u condenses it. Unlike a
  /// row with -1 / D on the diagonal, it is finite and regular for every D from 0 up.
  template <class Point>
  SADDLE_HOST_DEVICE static Point::value_type long_row_factor(const Point& at, size_type i) {
    const auto d = weight(at, i);
    return long_row_scale(at) * (at.slack_of(i) >= 0 ? std::sqrt(d / (1 + d)) : 1);
  }

  template <class Point>
  SADDLE_HOST_DEVICE static Point::value_type long_row_diagonal(const Point& at, size_type i) {
    const auto unscaled = at.slack_of(i) >= 0 ? 1 / (1 + weight(at, i)) : at.delta[i];
    return 0 - long_row_scale(at) * long_row_scale(at) * unscaled;
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE static auto operand(const Vectors& v, size_type i) {
    const size_type slack = v.slack_of(i);
    const auto condensed_side = v.is_long(i) ? 0 : v.in.dual[i];
    return (stiffness(v, i) * condensed_side + (slack >= 0 ? v.q(slack) : 0)) / damping(v, i);
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE static auto reduce(const Vectors& v, size_type row) {
    if (row < v.variables) {
      return v.q(row) + v.by_variable[row];
    }
    const size_type i = v.constraint_kept_in(row);
    return (v.is_long(i) ? long_row_factor(v, i) : 1) * v.in.dual[i];
  }

  /// J dx - r for an inequality. That difference cancels if D is large, but a long row's u has it.
  template <class Vectors>
  SADDLE_HOST_DEVICE static auto excess(const Vectors& v, size_type i) {
    if (v.is_long(i) && weight(v, i) > 1) {
      return long_row_factor(v, i) * v.solution[v.kept_row(i)] / weight(v, i);
    }
    return v.by_constraint[i] - v.in.dual[i];
  }

  /// A slack's step is not found by dividing by its sigma, which may be tiny or zero.
  template <class Vectors>
  SADDLE_HOST_DEVICE static auto primal_step(const Vectors& v, size_type j) {
    if (j < v.variables) {
      return v.solution[j];
    }
    const size_type i = v.row_of(j);
    return (excess(v, i) + v.delta[i] * v.q(j)) / damping(v, i);
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE static auto dual_step(const Vectors& v, size_type i) {
    const size_type slack = v.slack_of(i);
    if (slack < 0) {
      return (v.is_long(i) ? long_row_scale(v) : damping(v, i)) * v.solution[v.kept_row(i)];
    }
    return (v.sigma(slack) * excess(v, i) - v.q(slack)) / damping(v, i);
  }
};

struct normal_rule {
  static constexpr bool transposed = true;

  static kkt::inertia inertia(const sizes& size) { return {size.constraints, 0, 0}; }

  template <class Point>
  SADDLE_HOST_DEVICE static bool has_products(const Point& /*at*/, size_type /*j*/) {
    return true;
  }

  /// For a slack too.
  template <class Point>
  SADDLE_HOST_DEVICE static Point::value_type weight(const Point& at, size_type j) {
    return at.fixed[j] ? 0 : 1 / ((j < at.variables ? at.hessian_diagonal[j] : 0) + at.sigma(j));
  }

  template <class Point>
  SADDLE_HOST_DEVICE static auto diagonal(const Point& at, size_type i) {
    const size_type slack = at.slack_of(i);
    return at.delta[i] + (slack >= 0 ? weight(at, slack) : 0);
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE static auto operand(const Vectors& v, size_type j) {
    return weight(v, j) * v.q(j);
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE static auto reduce(const Vectors& v, size_type i) {
    const size_type slack = v.slack_of(i);
    return v.by_constraint[i] - (slack >= 0 ? operand(v, slack) : 0) - v.in.dual[i];
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE static auto primal_step(const Vectors& v, size_type j) {
    return weight(v, j) *
           (v.q(j) + (j < v.variables ? -v.by_variable[j] : v.solution[v.row_of(j)]));
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE static auto dual_step(const Vectors& v, size_type i) {
    return v.solution[i];
  }
};

template <class Rule>
concept product_rule = requires { Rule::transposed; };

}  // namespace saddle::detail::newton
