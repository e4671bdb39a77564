#pragma once

// A block matrix times a vector.

#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/detail/blocks/update_rows.hpp>
#include <saddle/sparse/detail/products/unplanned.hpp>
#include <saddle/sparse/detail/shared/blocks/block_rows.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>

namespace saddle {

/// y = alpha A x + beta y, with the rules of `spmv` for CSR. A matrix of `float` may multiply
/// vectors of `double`, and the sums are then in `double`. Only enqueues, in one launch: no wait
/// and no allocation. Repeats bit for bit on one kind of executor, at any host thread count.
template <real_or_complex T, detail::widens_to<T> U, detail::readable_as<T> X, memory_space Space,
          index_integer Index, index_integer Offset, executor_for<Space> Executor>
  requires(!std::is_const_v<T>)
SADDLE_PER_TARGET void spmv(const Executor& exec, detail::coefficient_for<T, Space> alpha,
                            block_csr_view<U, Space, Index, Offset> a, array_view<X, Space> x,
                            detail::coefficient_for<T, Space> beta, array_view<T, Space> y) {
  constexpr const char* call = "spmv";
  const auto operands =
      detail::checked_operands({a.row_count(), a.column_count()}, alpha, a, x, beta, y, call);
  detail::require_offsets_span(exec, a.pattern(), call);
  detail::multiply_block_rows<T>(exec, a, x.data(),
                                 detail::update_block_row<T, Space>{operands.store});
}

}  // namespace saddle
