#pragma once

// Sums, dot products, norms, extremes and counts, and reductions that the caller defines.

#include <concepts>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/std_complex.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/vector/detail/arguments.hpp>
#include <saddle/vector/detail/formulas.hpp>
#include <saddle/vector/detail/rules.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/pass.hpp>
#include <saddle/vector/evaluate.hpp>
#include <saddle/vector/operand.hpp>
#include <saddle/vector/workspace.hpp>

// These describe a reduction for `evaluate`: they read nothing, and neither wait nor allocate. Each
// may be followed by `.where(mask)`, `.unless(mask)` or `.at_indices(indices)`. In the named ones,
// a selected NaN makes a real result NaN. A sum, dot product or norm of integers has 64 bits.
namespace saddle::reduction {

/// Combines `function(first[i], others[i]...)` over the positions. `combine` is associative and
/// commutative up to rounding, and `identity` leaves a value exactly as it is. Of numbers, the
/// result's type holds both the identity and the function's values, and a sum of integers has 64
/// bits. On the CUDA executor, complex values are `cuda::std::complex` or `thrust::complex`.
template <element Result, std::copy_constructible Function, std::copy_constructible Combine,
          element T, memory_space Space, operand_in<Space>... Operands>
  requires(std::default_initializable<Result> && sizeof...(Operands) < detail::vec::most_operands)
auto map_reduce(Result identity, Function function, Combine combine, array_view<T, Space> first,
                Operands... others) {
  using namespace detail::vec;
  detail::refuse_std_complex<Space, Function, Result, T, value_of<Operands>...>();
  detail::refuse_std_complex<Space, Combine, Result>();
  using total = accumulator_for<Result, Combine, Function, T, value_of<Operands>...>;
  return describe({"map_reduce"},
                  folding(detail::as_identity<total>(identity, "map_reduce"), function, combine),
                  first, as<value_of<Operands>>(others)...);
}

/// At how many positions `predicate(first[i], others[i]...)` holds, as a `size_type`.
template <std::copy_constructible Predicate, element T, memory_space Space,
          operand_in<Space>... Operands>
  requires(sizeof...(Operands) < detail::vec::most_operands)
auto count(Predicate predicate, array_view<T, Space> first, Operands... others) {
  using namespace detail::vec;
  detail::refuse_std_complex<Space, Predicate, T, value_of<Operands>...>();
  return describe({"count"},
                  folding(size_type{0}, formula::one_if<Predicate>{predicate}, combine::sum{}),
                  first, as<value_of<Operands>>(others)...);
}

template <number T, memory_space Space>
auto sum(array_view<T, Space> x) {
  using namespace detail::vec;
  return describe({"sum", {"x"}}, folding(total_of<T>{0}, formula::same{}, combine::sum{}), x);
}

template <number T, memory_space Space, detail::vec::vector_of<T, Space> Y>
auto dot(array_view<T, Space> x, Y y) {
  using namespace detail::vec;
  using term = formula::in_type<total_of<T>, formula::product>;
  return describe({"dot", {"x", "y"}}, folding(total_of<T>{0}, term{}, combine::sum{}), x,
                  as<T>(y));
}

/// The sum of conj(x[i]) y[i], as BLAS's dotc.
template <detail::vec::complex_element T, memory_space Space, detail::vec::vector_of<T, Space> Y>
auto dot(array_view<T, Space> x, Y y) {
  using namespace detail::vec;
  return describe({"dot", {"x", "y"}}, conjugated_dot_rule<std::remove_const_t<T>>{}, x, as<T>(y));
}

template <number T, memory_space Space>
auto norm1(array_view<T, Space> x) {
  using namespace detail::vec;
  using term = formula::in_type<total_of<T>, formula::magnitude>;
  return describe({"norm1", {"x"}}, folding(total_of<T>{0}, term{}, combine::sum{}), x);
}

/// Overflows or underflows only if the result does. The norm of a complex vector is real.
template <detail::vec::floating_or_complex T, memory_space Space>
  requires(sizeof(detail::real_of<T>) <= sizeof(double))
auto norm2(array_view<T, Space> x) {
  using namespace detail::vec;
  return describe({"norm2", {"x"}}, norm2_rule<detail::real_of<T>>{}, x);
}

template <number T, memory_space Space>
auto norm_inf(array_view<T, Space> x) {
  using namespace detail::vec;
  using term = formula::in_type<total_of<T>, formula::magnitude>;
  return describe({"norm_inf", {"x"}}, folding(total_of<T>{0}, term{}, combine::max{}), x);
}

/// Of nothing, infinity or the largest integer.
template <number T, memory_space Space>
auto min(array_view<T, Space> x) {
  using namespace detail::vec;
  return describe({"min", {"x"}}, folding(highest<T>, formula::same{}, combine::min{}), x);
}

/// Of nothing, minus infinity or the least integer.
template <number T, memory_space Space>
auto max(array_view<T, Space> x) {
  using namespace detail::vec;
  return describe({"max", {"x"}}, folding(lowest<T>, formula::same{}, combine::max{}), x);
}

/// The first position of a NaN, or else of the minimum, as a `size_type`. Of nothing, -1.
template <number T, memory_space Space>
auto min_index(array_view<T, Space> x) {
  using namespace detail::vec;
  using rule = first_least_rule<std::remove_const_t<T>, formula::same>;
  return describe({"min_index", {"x"}},
                  rule{make_record(highest<T>, detail::largest<size_type>), {}}, x);
}

}  // namespace saddle::reduction

namespace saddle {

// The commonest reductions on their own, each one `evaluate`. A `result` has one element.

/// A complex x is conjugated. Allocates, and waits. Repeats bit for bit.
template <detail::vec::number_or_complex T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET detail::vec::total_of<T> dot(const Executor& exec,
                                                             array_view<T, Space> x,
                                                             array_view<U, Space> y) {
  return saddle::evaluate(exec, reduction::dot(x, y));
}

/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::number_or_complex T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor,
          detail::vec::place_for<detail::vec::total_of<T>> Result = detail::vec::total_of<T>>
SADDLE_PER_TARGET void dot(const Executor& exec, array_view<T, Space> x, array_view<U, Space> y,
                           array_view<Result, Space> result, vector_workspace<Space>& workspace) {
  saddle::evaluate(exec, workspace, reduction::dot(x, y).into(result));
}

/// Allocates, and waits. Repeats bit for bit.
template <detail::vec::floating_or_complex T, memory_space Space, executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET detail::real_of<T> norm2(const Executor& exec,
                                                         array_view<T, Space> x) {
  return saddle::evaluate(exec, reduction::norm2(x));
}

/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::floating_or_complex T, memory_space Space, executor_for<Space> Executor>
SADDLE_PER_TARGET void norm2(const Executor& exec, array_view<T, Space> x,
                             array_view<detail::real_of<T>, Space> result,
                             vector_workspace<Space>& workspace) {
  saddle::evaluate(exec, workspace, reduction::norm2(x).into(result));
}

/// Allocates, and waits. Repeats bit for bit.
template <number T, memory_space Space, executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET detail::vec::total_of<T> norm_inf(const Executor& exec,
                                                                  array_view<T, Space> x) {
  return saddle::evaluate(exec, reduction::norm_inf(x));
}

/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <number T, memory_space Space, executor_for<Space> Executor,
          detail::vec::place_for<detail::vec::total_of<T>> Result = detail::vec::total_of<T>>
SADDLE_PER_TARGET void norm_inf(const Executor& exec, array_view<T, Space> x,
                                array_view<Result, Space> result,
                                vector_workspace<Space>& workspace) {
  saddle::evaluate(exec, workspace, reduction::norm_inf(x).into(result));
}

}  // namespace saddle
