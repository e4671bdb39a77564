#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/memory_space.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>

// Work on every value of every block. A host thread takes whole blocks. Device threads take a value
// each, so that their writes fill whole sectors.
namespace saddle::detail {

/// Rows `first_row` up to `end_row` of a block, and its columns likewise.
struct block_part {
  int first_row;
  int end_row;
  int first_column;
  int end_column;
};

template <class Body>
struct visit_whole_block {
  block_extent extent;
  Body body;

  SADDLE_HOST_DEVICE void operator()(size_type block_row, size_type slot) const {
    body(block_row, slot, block_part{0, extent.rows, 0, extent.columns});
  }
};

template <class Pattern, class Body>
struct visit_block_value {
  Pattern blocks;
  block_extent extent;
  Body body;

  SADDLE_HOST_DEVICE void operator()(size_type value) const {
    const size_type slot = value / extent.size();
    const auto place = static_cast<int>(value % extent.size());
    const int i = place / extent.columns;
    const int j = place % extent.columns;
    body(row_of_entry(blocks, slot), slot, block_part{i, i + 1, j, j + 1});
  }
};

/// Calls `body(block_row, slot, part)` for parts that cover each block once.
template <memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor, class Body>
void for_each_block_part(const Executor& exec, csr_pattern<Space, Index, Offset> blocks,
                         block_extent extent, const Body& body) {
  if constexpr (std::same_as<Space, host_space>) {
    for_each_entry(exec, blocks, blocks.entry_count(), visit_whole_block<Body>{extent, body});
  } else {
    saddle::for_each(exec, blocks.entry_count() * extent.size(),
                     visit_block_value<decltype(blocks), Body>{blocks, extent, body});
  }
}

}  // namespace saddle::detail
