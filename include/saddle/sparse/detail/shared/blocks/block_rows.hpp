#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/host/row_sums.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/blocks/block_terms.hpp>
#include <saddle/sparse/detail/shared/blocks/fixed_extent.hpp>
#include <saddle/sparse/detail/shared/blocks/host/block_row_sums.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>

// A block matrix times a vector, for callers that do more with each result than store it.
namespace saddle::detail {

template <real_or_complex T, class Finish>
struct finish_scalar_row {
  Finish finish;

  [[nodiscard]] SADDLE_HOST_DEVICE finish_scalar_row for_set(size_type set) const {
    return {in_set(finish, set)};
  }
  SADDLE_HOST_DEVICE void operator()(size_type row, T sum) const {
    finish(row, &sum, fixed_extent<1, 1>{});
  }
};

/// Calls `finish(block_row, sums, extent)` for each block row, empty ones too, on one thread.
/// `sums` points to the row's `extent.rows` elements of A x, and may be overwritten; x may not.
/// `extent` is the one of `compiled` that fits, or else a `block_extent`. If `finish` has a
/// `for_set(0)`, its result serves many rows in its place. Checks nothing, and only enqueues.
template <real_or_complex T, widens_to<T> U, memory_space Space, index_integer Index,
          index_integer Offset, executor_for<Space> Executor, class Finish,
          class Extents = common_extents>
void multiply_block_rows(const Executor& exec, block_csr_view<U, Space, Index, Offset> a,
                         const T* x, const Finish& finish, Extents compiled = {}) {
  if (a.row_count() == 0) {
    return;
  }
  const block_csr_view<const U, Space, Index, Offset> blocks{a};
  with_extent(compiled, a.extent(), [&]<class Extent>(Extent extent) {
    if constexpr (std::same_as<Extent, fixed_extent<1, 1>>) {
      const csr_view scalars{blocks.pattern(), blocks.values()};
      sum_rows<T>(exec, scalars.row_offsets(), scalars.entry_count(), set_range{},
                  terms_of(exec, scalars, times_vector<T>{{x}}, 1),
                  finish_scalar_row<T, Finish>{finish});
    } else {
      sum_block_rows(exec, blocks, extent, x, finish);
    }
  });
}

}  // namespace saddle::detail
