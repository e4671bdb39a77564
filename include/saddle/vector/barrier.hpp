#pragma once

// The vector work of an interior-point method: step lengths, barrier terms and safeguards.
// An infinite bound is no bound.

#include <concepts>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/narrowing.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/vector/detail/arguments.hpp>
#include <saddle/vector/detail/checked_map.hpp>
#include <saddle/vector/detail/formulas.hpp>
#include <saddle/vector/detail/rules.hpp>
#include <saddle/vector/detail/shared/pass.hpp>
#include <saddle/vector/detail/step_limit.hpp>
#include <saddle/vector/evaluate.hpp>
#include <saddle/vector/selection.hpp>

namespace saddle {

// These describe a reduction for `evaluate`: they read nothing, and neither wait nor allocate.
namespace reduction {

/// The fraction-to-boundary rule: the longest step in [0, 1] along `direction` that uses at most
/// `fraction` of each element's distance to its bounds. It is 0 if an element is past a bound and
/// moves further out. With this step, `axpy` never takes an element past its bound.
///
/// `evaluate` throws unless the fraction is above 0 and at most 1. If it only enqueues, a bad
/// fraction in device memory makes the step NaN.
template <std::floating_point T, memory_space Space, detail::vec::vector_of<T, Space> Direction,
          detail::vec::operand_of<T, Space> Lower = std::remove_const_t<T>,
          detail::vec::operand_of<T, Space> Upper = std::remove_const_t<T>,
          detail::vec::coefficient_in<T, Space> Fraction = std::remove_const_t<T>>
auto step_length(array_view<T, Space> x, Direction direction, Fraction fraction, Lower lower = 0,
                 Upper upper = detail::vec::highest<T>) {
  using namespace detail::vec;
  const auto rule = folding(T{1}, step_limit<std::remove_const_t<T>>{}, combine::min{});
  return describe({"step_length", {"x", "direction", "fraction", "lower", "upper"}}, rule, x,
                  as<T>(direction), as_coefficient<T, Space>(fraction), as<T>(lower), as<T>(upper));
}

/// The first position that sets `step_length`, or -1 if nothing shortens the step.
template <std::floating_point T, memory_space Space, detail::vec::vector_of<T, Space> Direction,
          detail::vec::operand_of<T, Space> Lower = std::remove_const_t<T>,
          detail::vec::operand_of<T, Space> Upper = std::remove_const_t<T>,
          detail::vec::coefficient_in<T, Space> Fraction = std::remove_const_t<T>>
auto blocking_index(array_view<T, Space> x, Direction direction, Fraction fraction, Lower lower = 0,
                    Upper upper = detail::vec::highest<T>) {
  using namespace detail::vec;
  using real = std::remove_const_t<T>;
  const first_least_rule<real, step_limit<real>> rule{make_record(T{1}, size_type{-1}), {}};
  return describe({"blocking_index", {"x", "direction", "fraction", "lower", "upper"}}, rule, x,
                  as<T>(direction), as_coefficient<T, Space>(fraction), as<T>(lower), as<T>(upper));
}

/// The compensated sum of log(slack): minus infinity if one is 0, and NaN if one is negative.
template <std::floating_point T, memory_space Space>
auto log_barrier(array_view<T, Space> slack) {
  using namespace detail::vec;
  return describe({"log_barrier", {"slack"}}, log_sum_rule<std::remove_const_t<T>>{}, slack);
}

/// The sum of the slacks of those variables that have this bound and not the other.
template <std::floating_point T, memory_space Space, detail::vec::mask_in<Space> Mask,
          detail::vec::mask_in<Space> OtherMask>
auto damping(array_view<T, Space> slack, Mask has_bound, OtherMask has_other) {
  using namespace detail::vec;
  return describe({"damping", {"slack", "has_bound", "has_other"}},
                  folding(T{0}, formula::one_sided{}, combine::sum{}), slack,
                  as<value_of<Mask>>(has_bound), as<value_of<OtherMask>>(has_other));
}

/// The largest |slack dual - mu|.
template <std::floating_point T, memory_space Space, detail::vec::vector_of<T, Space> Dual,
          detail::vec::coefficient_in<T, Space> Mu = std::remove_const_t<T>>
auto complementarity(array_view<T, Space> slack, Dual dual, Mu mu) {
  using namespace detail::vec;
  return describe({"complementarity", {"slack", "dual", "mu"}},
                  folding(T{0}, formula::complementarity_gap{}, combine::max{}), slack, as<T>(dual),
                  as_coefficient<T, Space>(mu));
}

}  // namespace reduction

/// y += alpha / slack, the gradient of alpha times `reduction::log_barrier`.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_real T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> Slack, detail::vec::coefficient_in<T, Space> Alpha = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void add_log_barrier_gradient(const Executor& exec, Alpha alpha, Slack slack,
                                                array_view<T, Space> y, Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"add_log_barrier_gradient", {"y", "alpha", "one", "slack"}}, selection, y,
              formula::add_scaled<formula::quotient>{}, as<T>(y), as_coefficient<T, Space>(alpha),
              T{1}, as<T>(slack));
}

/// Adds `weight` where a variable has only a lower bound, and subtracts it where only an upper one.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_real T, memory_space Space, executor_for<Space> Executor,
          detail::vec::mask_in<Space> Mask, detail::vec::mask_in<Space> OtherMask,
          detail::vec::coefficient_in<T, Space> Weight = T>
SADDLE_PER_TARGET void add_damping_gradient(const Executor& exec, Weight weight, Mask has_lower,
                                            OtherMask has_upper, array_view<T, Space> y) {
  using namespace detail::vec;
  checked_map(exec, {"add_damping_gradient", {"y", "weight", "has_lower", "has_upper"}},
              everything{}, y, formula::damping_gradient{}, as<T>(y),
              as_coefficient<T, Space>(weight), as<value_of<Mask>>(has_lower),
              as<value_of<OtherMask>>(has_upper));
}

/// Clamps each dual to within a factor `spread` of mu / slack.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_real T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> Slack, detail::vec::coefficient_in<T, Space> Mu = T,
          detail::vec::coefficient_in<T, Space> Spread = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void adjust_duals(const Executor& exec, Mu mu, Spread spread, Slack slack,
                                    array_view<T, Space> dual, Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"adjust_duals", {"dual", "slack", "mu", "spread"}}, selection, dual,
              formula::dual_safeguard{}, as<T>(dual), as<T>(slack), as_coefficient<T, Space>(mu),
              as_coefficient<T, Space>(spread));
}

/// How far inside a bound b to stay: the lesser of `of_bound` max(1, |b|) and `of_width` times the
/// distance between the bounds.
struct bound_margins {
  double of_bound = 0.01;  ///< 0 or more
  double of_width = 0.01;  ///< above 0, and at most 0.5
};

/// Moves y inside its bounds by the margins. An element whose bounds cross stays as it is.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_real T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> Lower, detail::vec::operand_of<T, Space> Upper,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void project_into_bounds(const Executor& exec, Lower lower, Upper upper,
                                           array_view<T, Space> y, bound_margins margins = {},
                                           Selection selection = {}) {
  using namespace detail::vec;
  detail::require(margins.of_bound >= 0, "project_into_bounds: of_bound must be 0 or more, but is ",
                  margins.of_bound);
  detail::require(margins.of_width > 0 && margins.of_width <= 0.5,
                  "project_into_bounds: of_width must be above 0 and at most 0.5, but is ",
                  margins.of_width);
  const formula::projection<T> project{
      detail::checked_cast<T>(margins.of_bound, "project_into_bounds", "of_bound"),
      static_cast<T>(margins.of_width)};
  checked_map(exec, {"project_into_bounds", {"y", "lower", "upper"}}, selection, y, project,
              as<T>(y), as<T>(lower), as<T>(upper));
}

}  // namespace saddle
