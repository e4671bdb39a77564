#pragma once

// The product of two sparse matrices, in memory that grows with its entries and not its terms.

#include <type_traits>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/row_product/phases.hpp>

namespace saddle {

/// A B, as a new matrix. An entry whose terms cancel is stored, as a zero. Each entry adds its
/// terms in the order of A's columns, so its bits are the same on both executors and at any thread
/// count. Throws if the entries pass `Offset`; the terms may. Allocates and waits.
template <real_or_complex T, detail::readable_as<std::remove_const_t<T>> U, memory_space Space,
          index_integer Index, index_integer Offset, executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET csr_matrix<std::remove_const_t<T>, Space, Index, Offset> product(
    const Executor& exec, csr_view<T, Space, Index, Offset> a,
    csr_view<U, Space, Index, Offset> b) {
  auto pattern = detail::pattern_of_product(exec, a.pattern(), b.pattern(), "product");
  auto values = make_buffer<std::remove_const_t<T>>(exec, pattern.entry_count());
  csr_matrix<std::remove_const_t<T>, Space, Index, Offset> c{std::move(pattern), std::move(values)};
  detail::multiply_values(exec, a, b, view(c), "product");
  return c;
}

/// The same for blocks: those of A have as many columns as those of B have rows. The values have
/// the bits that the same matrices would give in CSR. Allocates and waits.
template <real_or_complex T, detail::readable_as<std::remove_const_t<T>> U, memory_space Space,
          index_integer Index, index_integer Offset, executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET block_csr_matrix<std::remove_const_t<T>, Space, Index, Offset>
product(const Executor& exec, block_csr_view<T, Space, Index, Offset> a,
        block_csr_view<U, Space, Index, Offset> b) {
  constexpr const char* call = "product";
  const block_extent extent = detail::extent_of_product(a, b, call);
  auto pattern = detail::pattern_of_product(exec, a.pattern(), b.pattern(), call);
  auto values = make_buffer<std::remove_const_t<T>>(
      exec, detail::scalars_in(pattern.entry_count(), extent.size(), call));
  block_csr_matrix c{std::move(pattern), extent, std::move(values)};
  detail::multiply_values(exec, a, b, view(c), call);
  return c;
}

/// Overwrites the values of C with those of A B, with the bits that `product` gives. C must store
/// every entry of the product, and any others become zero. If it lacks one, the host throws and
/// leaves the values partly written, and CUDA fails at the next wait.
///
/// Only enqueues: no wait and no allocation.
template <real_or_complex T, detail::readable_as<T> U, detail::readable_as<T> V, memory_space Space,
          index_integer Index, index_integer Offset, executor_for<Space> Executor>
  requires(!std::is_const_v<T>)
SADDLE_PER_TARGET void refresh_product(const Executor& exec, csr_view<U, Space, Index, Offset> a,
                                       csr_view<V, Space, Index, Offset> b,
                                       csr_view<T, Space, Index, Offset> c) {
  constexpr const char* call = "refresh_product";
  detail::require_room_for_product(exec, block_csr_view<U, Space, Index, Offset>{a},
                                   block_csr_view<V, Space, Index, Offset>{b},
                                   block_csr_view<T, Space, Index, Offset>{c}, call);
  detail::multiply_values(exec, a, b, c, call);
}

/// The same for blocks. Only enqueues: no wait and no allocation.
template <real_or_complex T, detail::readable_as<T> U, detail::readable_as<T> V, memory_space Space,
          index_integer Index, index_integer Offset, executor_for<Space> Executor>
  requires(!std::is_const_v<T>)
SADDLE_PER_TARGET void refresh_product(const Executor& exec,
                                       block_csr_view<U, Space, Index, Offset> a,
                                       block_csr_view<V, Space, Index, Offset> b,
                                       block_csr_view<T, Space, Index, Offset> c) {
  constexpr const char* call = "refresh_product";
  detail::require_room_for_product(exec, a, b, c, call);
  detail::multiply_values(exec, a, b, c, call);
}

}  // namespace saddle
