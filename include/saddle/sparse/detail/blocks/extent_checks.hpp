#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>

namespace saddle::detail {

inline void require_extent(block_extent extent, const char* call) {
  require(smaller(extent.rows, extent.columns) >= 1 &&
              larger(extent.rows, extent.columns) <= block_extent::limit,
          call, ": a block must have 1 to ", block_extent::limit, " rows and columns, but is ",
          extent.rows, " x ", extent.columns);
}

/// The number of scalars in `count` groups of `each`, which is positive.
inline size_type scalars_in(size_type count, size_type each, const char* call) {
  require(count <= largest<size_type> / each, call, ": ", count, " times ", each,
          " values are more than can be counted");
  return count * each;
}

template <class T, class Space, class Index, class Offset>
void require_block_values(csr_pattern<Space, Index, Offset> pattern, block_extent extent,
                          array_view<T, Space> values, const char* call) {
  require_extent(extent, call);
  scalars_in(pattern.row_count(), extent.rows, call);
  scalars_in(pattern.column_count(), extent.columns, call);
  require_size(values, scalars_in(pattern.entry_count(), extent.size(), call), call, "values");
}

}  // namespace saddle::detail
