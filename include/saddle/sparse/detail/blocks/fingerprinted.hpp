#pragma once

#include <cstdint>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/validation.hpp>

namespace saddle::detail {

/// Takes over canonical arrays that did not come from the planner, and finds their fingerprint.
/// Waits.
template <memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
owned_pattern<Space, Index, Offset> fingerprinted(const Executor& exec, size_type column_count,
                                                  buffer<Offset, Space>&& row_offsets,
                                                  buffer<Index, Space>&& columns,
                                                  const char* call) {
  const csr_pattern pattern{row_offsets.size() - 1, column_count, view(row_offsets), view(columns)};
  const std::uint64_t fingerprint = fingerprint_of(validated(exec, pattern, call));
  return {column_count, std::move(row_offsets), std::move(columns), fingerprint};
}

}  // namespace saddle::detail
