#pragma once

// The transpose of a block CSR matrix.

#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/detail/shared/blocks/transposed_blocks.hpp>
#include <saddle/sparse/detail/validation.hpp>
#include <saddle/sparse/rearrange.hpp>

namespace saddle {

/// The transpose, as a new matrix: blocks of r x c become blocks of c x r. Values are copied, and
/// never conjugated. Allocates and waits.
template <element T, memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET block_csr_matrix<std::remove_const_t<T>, Space, Index, Offset>
transposed(const Executor& exec, block_csr_view<T, Space, Index, Offset> a) {
  constexpr const char* call = "transposed";
  const auto pattern = detail::checked_pattern(exec, a.pattern(), call);
  return detail::transpose_blocks<std::remove_const_t<T>, Space, Index, Offset>(
      exec, a, pattern.columns(), pattern.column_count(), call);
}

}  // namespace saddle
