#pragma once

// The named element-wise operations, such as `fill`, `axpy` and `clamp`.

#include <concepts>
#include <cstdint>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/vector/detail/arguments.hpp>
#include <saddle/vector/detail/checked_map.hpp>
#include <saddle/vector/detail/formulas.hpp>
#include <saddle/vector/selection.hpp>

// Each of these is one `map`, and leaves unselected elements as they are. `x`, `z`, `lower` and
// `upper` are operands: views, numbers or coefficients. A host number that does not fit in the
// elements' type throws: an integer must keep its value, and a real must stay finite.
// Where y holds several scenarios, a coefficient or an operand may be `per_scenario`, and an
// operand `same_for_all`.
namespace saddle {

/// y = value
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::coefficient_in<T, Space> Value = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void fill(const Executor& exec, Value value, array_view<T, Space> y,
                            Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"fill", {"value"}}, selection, y, formula::same{},
              as_coefficient<T, Space>(value));
}

/// y[i] = first + i step
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void fill_sequence(const Executor& exec,
                                     detail::vec::coefficient_of<T, Space> first,
                                     detail::vec::coefficient_of<T, Space> step,
                                     array_view<T, Space> y, Selection selection = {}) {
  using namespace detail::vec;
  if constexpr (std::integral<T> && std::same_as<Selection, everything>) {
    if (!first.lost && !step.lost) {
      require_sequence_fits(first.operand, step.operand, y.size());
    }
  }
  checked_map(exec, {"fill_sequence", {"position", "first", "step"}}, selection, y,
              formula::sequence{}, own_position{}, first, step);
}

/// Draws y uniformly from [lower, upper]. A draw depends on the seed and its position alone.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_real T, memory_space Space, executor_for<Space> Executor,
          detail::vec::coefficient_in<T, Space> Lower = T,
          detail::vec::coefficient_in<T, Space> Upper = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void fill_uniform(const Executor& exec, Lower lower, Upper upper,
                                    std::uint64_t seed, array_view<T, Space> y,
                                    Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"fill_uniform", {"position", "lower", "upper"}}, selection, y,
              formula::uniform_draw{seed}, own_position{}, as_coefficient<T, Space>(lower),
              as_coefficient<T, Space>(upper));
}

/// y = x, at the selected positions
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor, selection_in<Space> Selection>
SADDLE_PER_TARGET void copy(const Executor& exec, array_view<U, Space> x, array_view<T, Space> y,
                            Selection selection) {
  using namespace detail::vec;
  checked_map(exec, {"copy", {"x"}}, selection, y, formula::same{}, as<T>(x));
}

/// y = x in every scenario, at the selected positions
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor, selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void copy(const Executor& exec, same_for_all<U, Space> x, array_view<T, Space> y,
                            Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"copy", {"x"}}, selection, y, formula::same{}, x);
}

/// y = alpha y
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::coefficient_in<T, Space> Alpha = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void scale(const Executor& exec, Alpha alpha, array_view<T, Space> y,
                             Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"scale", {"alpha", "y"}}, selection, y, formula::product{},
              as_coefficient<T, Space>(alpha), as<T>(y));
}

/// The same for complex y. Alpha may be complex, or a real that multiplies each part alone.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_complex T, memory_space Space, executor_for<Space> Executor,
          detail::vec::real_or_complex_coefficient_for<T, Space> Alpha = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void scale(const Executor& exec, Alpha alpha, array_view<T, Space> y,
                             Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"scale", {"alpha", "y"}}, selection, y, formula::complex_scaled{},
              as_coefficient<T, Space>(alpha), as<T>(y));
}

/// y += alpha x. A zero alpha leaves y as it is, whatever x holds.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> X, detail::vec::coefficient_in<T, Space> Alpha = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void axpy(const Executor& exec, Alpha alpha, X x, array_view<T, Space> y,
                            Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"axpy", {"y", "alpha", "x"}}, selection, y,
              formula::add_scaled<formula::same>{}, as<T>(y), as_coefficient<T, Space>(alpha),
              as<T>(x));
}

/// The same for complex x and y. Alpha may be complex, or a real that multiplies each part alone.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_complex T, memory_space Space, executor_for<Space> Executor,
          detail::vec::real_or_complex_coefficient_for<T, Space> Alpha = T,
          detail::vec::operand_of<T, Space> X,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void axpy(const Executor& exec, Alpha alpha, X x, array_view<T, Space> y,
                            Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"axpy", {"y", "alpha", "x"}}, selection, y, formula::complex_add_scaled{},
              as<T>(y), as_coefficient<T, Space>(alpha), as<T>(x));
}

/// y = alpha x + beta y. A zero coefficient drops its term, whatever the vector holds.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> X, detail::vec::coefficient_in<T, Space> Alpha = T,
          detail::vec::coefficient_in<T, Space> Beta = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void axpby(const Executor& exec, Alpha alpha, X x, Beta beta,
                             array_view<T, Space> y, Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"axpby", {"alpha", "x", "beta", "y"}}, selection, y, formula::axpby{},
              as_coefficient<T, Space>(alpha), as<T>(x), as_coefficient<T, Space>(beta), as<T>(y));
}

/// y = x z
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> X, detail::vec::operand_of<T, Space> Z,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void multiply(const Executor& exec, X x, Z z, array_view<T, Space> y,
                                Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"multiply", {"x", "z"}}, selection, y, formula::product{}, as<T>(x), as<T>(z));
}

/// y = x / z
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_real T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> X, detail::vec::operand_of<T, Space> Z,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void divide(const Executor& exec, X x, Z z, array_view<T, Space> y,
                              Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"divide", {"x", "z"}}, selection, y, formula::quotient{}, as<T>(x), as<T>(z));
}

/// y += alpha x z. A zero alpha leaves y as it is.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> X, detail::vec::operand_of<T, Space> Z,
          detail::vec::coefficient_in<T, Space> Alpha = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void add_product(const Executor& exec, Alpha alpha, X x, Z z,
                                   array_view<T, Space> y, Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"add_product", {"y", "alpha", "x", "z"}}, selection, y,
              formula::add_scaled<formula::product>{}, as<T>(y), as_coefficient<T, Space>(alpha),
              as<T>(x), as<T>(z));
}

/// y += alpha x / z. A zero alpha leaves y as it is.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_real T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> X, detail::vec::operand_of<T, Space> Z,
          detail::vec::coefficient_in<T, Space> Alpha = T,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void add_quotient(const Executor& exec, Alpha alpha, X x, Z z,
                                    array_view<T, Space> y, Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"add_quotient", {"y", "alpha", "x", "z"}}, selection, y,
              formula::add_scaled<formula::quotient>{}, as<T>(y), as_coefficient<T, Space>(alpha),
              as<T>(x), as<T>(z));
}

/// y = max(min(y, upper), lower). A NaN in y stays, and a NaN bound does not bind.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable_number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::operand_of<T, Space> Lower, detail::vec::operand_of<T, Space> Upper,
          selection_in<Space> Selection = detail::vec::everything>
SADDLE_PER_TARGET void clamp(const Executor& exec, Lower lower, Upper upper, array_view<T, Space> y,
                             Selection selection = {}) {
  using namespace detail::vec;
  checked_map(exec, {"clamp", {"y", "lower", "upper"}}, selection, y, formula::clamp{}, as<T>(y),
              as<T>(lower), as<T>(upper));
}

}  // namespace saddle
