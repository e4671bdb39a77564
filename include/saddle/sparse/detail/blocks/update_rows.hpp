#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/memory_space.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>

namespace saddle::detail {

/// `update_vector` for each row of a block row.
template <real_or_complex T, memory_space Space>
struct update_block_row {
  update_vector<T, Space> update_row;

  [[nodiscard]] SADDLE_HOST_DEVICE update_block_row for_set(size_type set) const {
    return {update_row.for_set(set)};
  }

  template <class Extent>
  SADDLE_HOST_DEVICE void operator()(size_type block_row, const T* sums, Extent extent) const {
    for (int i = 0; i < extent.rows; ++i) {
      update_row(block_row * extent.rows + i, sums[i]);
    }
  }
};

}  // namespace saddle::detail
