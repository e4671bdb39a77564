#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/kkt/detail/forms/direct_rules.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/steps/vectors_at.hpp>

// The element-wise passes over Newton vectors, for any rule.
namespace saddle::detail::newton {

template <class Rule>
struct write_operand {
  template <class Vectors>
  SADDLE_HOST_DEVICE void operator()(const Vectors& v, size_type k) const {
    (Rule::transposed ? v.by_variable : v.by_constraint)[k] = Rule::operand(v, k);
  }
};

template <class Rule>
struct write_reduced {
  template <class Vectors>
  SADDLE_HOST_DEVICE void operator()(const Vectors& v, size_type row) const {
    v.reduced[row] = Rule::reduce(v, row);
  }
};

/// Over w and then the constraints.
template <class Rule>
struct write_step {
  template <class Vectors>
  SADDLE_HOST_DEVICE void operator()(const Vectors& v, size_type j) const {
    using real = typename Vectors::value_type;
    if (j >= v.primals) {
      v.out.dual[j - v.primals] = Rule::dual_step(v, j - v.primals);
      return;
    }
    const real step = v.fixed[j] ? 0 : Rule::primal_step(v, j);
    real lower = 0;
    real upper = 0;
    if constexpr (std::same_as<Rule, unreduced_rule>) {
      lower = v.lower.exists[j] ? Rule::multiplier_step(v, j) : 0;
      upper = v.upper.exists[j] ? Rule::multiplier_step(v, v.primals + j) : 0;
    } else {
      if (v.lower.exists[j]) {
        lower = (v.in.lower[j] - v.lower.multipliers[j] * step) / v.lower.gaps[j];
      }
      if (v.upper.exists[j]) {
        upper = (v.in.upper[j] + v.upper.multipliers[j] * step) / v.upper.gaps[j];
      }
    }
    v.out.primal[j] = step;
    v.out.lower[j] = lower;
    v.out.upper[j] = upper;
  }
};

/// gradient + A^T y - z_l + z_u, given J^T y in the scratch. A null array counts as zero.
template <std::floating_point T>
struct write_dual_residual {
  sizes size;
  const T* gradient = nullptr;
  const T* y = nullptr;
  const T* z_lower = nullptr;
  const T* z_upper = nullptr;
  T* residual = nullptr;

  [[nodiscard]] SADDLE_HOST_DEVICE write_dual_residual for_set(size_type set) const {
    return {size,
            advanced_unless_null(gradient, set * size.variables),
            y + set * size.constraints,
            advanced_unless_null(z_lower, set * size.primals),
            advanced_unless_null(z_upper, set * size.primals),
            residual + set * size.primals};
  }

  template <class Vectors>
  SADDLE_HOST_DEVICE void operator()(const Vectors& v, size_type j) const {
    T sum = j < v.variables ? v.by_variable[j] : -y[v.row_of(j)];
    if (gradient != nullptr && j < v.variables && !v.fixed[j]) {
      sum += gradient[j];
    }
    if (z_lower != nullptr) {
      sum = sum - v.lower.of(z_lower, j) + v.upper.of(z_upper, j);
    }
    residual[j] = sum;
  }
};

/// The full Newton matrix times `in`, given J dx and W dx + J^T dy in the scratch. The latter
/// lacks the diagonal of W.
struct write_newton_product {
  template <class Vectors>
  SADDLE_HOST_DEVICE void operator()(const Vectors& v, size_type j) const {
    using real = typename Vectors::value_type;
    if (j >= v.primals) {
      const size_type i = j - v.primals;
      const size_type slack = v.slack_of(i);
      v.out.dual[i] =
          v.by_constraint[i] - (slack >= 0 ? v.in.primal[slack] : 0) - v.delta[i] * v.in.dual[i];
      return;
    }
    const real step = v.fixed[j] ? 0 : v.in.primal[j];
    const real lower = v.lower.of(v.in.lower, j);
    const real upper = v.upper.of(v.in.upper, j);
    const real coupled =
        j < v.variables ? v.by_variable[j] + v.hessian_diagonal[j] * step : -v.in.dual[v.row_of(j)];
    v.out.primal[j] = v.fixed[j] ? 0 : coupled + v.rho[j] * step - lower + upper;
    v.out.lower[j] =
        v.lower.exists[j] ? v.lower.gaps[j] * lower + v.lower.multipliers[j] * step : 0;
    v.out.upper[j] =
        v.upper.exists[j] ? v.upper.gaps[j] * upper - v.upper.multipliers[j] * step : 0;
  }
};

}  // namespace saddle::detail::newton
