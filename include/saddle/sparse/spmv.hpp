#pragma once

// A sparse matrix times a vector, with no plan.

#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/csr_batch.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/detail/products/scenario_products.hpp>
#include <saddle/sparse/detail/products/unplanned.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>

namespace saddle {

/// y = alpha A x + beta y. A zero coefficient drops its term, so with `beta` 0 the old y may hold
/// anything. Only enqueues, in one launch: no wait and no allocation. Repeats bit for bit on one
/// kind of executor, at any host thread count. `spmv_plan` balances skewed rows better.
///
/// Adopted arrays may have unsorted or repeated columns. Offsets that do not run from 0 to the
/// entry count, as when they count from 1, throw on the host and give NaN on CUDA.
template <real_or_complex T, detail::readable_as<T> U, detail::readable_as<T> X, memory_space Space,
          index_integer Index, index_integer Offset, executor_for<Space> Executor>
  requires(!std::is_const_v<T>)
SADDLE_PER_TARGET void spmv(const Executor& exec, detail::coefficient_for<T, Space> alpha,
                            csr_view<U, Space, Index, Offset> a, array_view<X, Space> x,
                            detail::coefficient_for<T, Space> beta, array_view<T, Space> y) {
  detail::multiply_unplanned(
      exec, a,
      detail::checked_operands({a.row_count(), a.column_count()}, alpha, a, x, beta, y, "spmv"));
}

/// The same for each column of x and y, still in one launch.
template <real_or_complex T, detail::readable_as<T> U, detail::readable_as<T> X, memory_space Space,
          index_integer Index, index_integer Offset, executor_for<Space> Executor>
  requires(!std::is_const_v<T>)
SADDLE_PER_TARGET void spmv(const Executor& exec, detail::coefficient_for<T, Space> alpha,
                            csr_view<U, Space, Index, Offset> a, dense_view<X, Space> x,
                            detail::coefficient_for<T, Space> beta, dense_view<T, Space> y) {
  detail::multiply_unplanned(
      exec, a,
      detail::checked_operands({a.row_count(), a.column_count()}, alpha, a, x, beta, y, "spmv"));
}

/// The same for each scenario, still in one launch, and with the bits of a call of its own. x and y
/// hold their vectors one after another. x may be `same_for_all`, and a coefficient `per_scenario`.
template <real_or_complex T, detail::readable_as<T> U, memory_space Space, index_integer Index,
          index_integer Offset, executor_for<Space> Executor>
  requires(!std::is_const_v<T>)
SADDLE_PER_TARGET void spmv(const Executor& exec, detail::scenario_coefficient_for<T, Space> alpha,
                            csr_batch_view<U, Space, Index, Offset> a,
                            detail::scenario_input_for<T, Space> x,
                            detail::scenario_coefficient_for<T, Space> beta,
                            array_view<T, Space> y) {
  const shape applied{a.pattern().row_count(), a.pattern().column_count()};
  detail::multiply_unplanned(exec, a,
                             detail::checked_operands(applied, alpha, a, x, beta, y, "spmv"));
}

}  // namespace saddle
