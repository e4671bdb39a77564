#pragma once

#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/block_parts.hpp>
#include <saddle/sparse/detail/blocks/extent_checks.hpp>
#include <saddle/sparse/detail/blocks/fingerprinted.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>

// From block CSR to the CSR matrix that stores every value of every block.
namespace saddle::detail {

/// Where a block lies in an array: its value (i, j) is at `first + i * row_stride + j`.
struct block_place {
  size_type first;
  size_type row_stride;

  [[nodiscard]] SADDLE_HOST_DEVICE size_type at(int i, int j) const {
    return first + i * row_stride + j;
  }
};

/// Where the block in a slot lies among the scalar entries.
template <index_integer Offset>
SADDLE_HOST_DEVICE block_place scalar_place(const Offset* block_offsets, block_extent extent,
                                            size_type block_row, size_type slot) {
  const size_type first_slot = block_offsets[block_row];
  return {first_slot * extent.size() + (slot - first_slot) * extent.columns,
          (block_offsets[block_row + 1] - first_slot) * extent.columns};
}

template <index_integer Offset>
struct scalar_row_offset {
  const Offset* block_offsets;
  block_extent extent;

  SADDLE_HOST_DEVICE size_type operator()(size_type row) const {
    const size_type block_row = row / extent.rows;
    const auto i = static_cast<int>(row % extent.rows);
    const size_type first_slot = block_offsets[block_row];
    // The last offset has no block row after it to be read.
    return i == 0 ? first_slot * extent.size()
                  : scalar_place(block_offsets, extent, block_row, first_slot).at(i, 0);
  }
};

/// Writes `element(slot, i, j)` to the scalar entry of each value of a block.
template <class T, index_integer Offset, class Element>
struct spread_block {
  const Offset* block_offsets;
  block_extent extent;
  Element element;
  T* entries;

  SADDLE_HOST_DEVICE void operator()(size_type block_row, size_type slot, block_part part) const {
    const block_place place = scalar_place(block_offsets, extent, block_row, slot);
    for (int i = part.first_row; i < part.end_row; ++i) {
      for (int j = part.first_column; j < part.end_column; ++j) {
        entries[place.at(i, j)] = static_cast<T>(element(slot, i, j));
      }
    }
  }
};

template <class T, memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor, class Element>
void spread_blocks(const Executor& exec, csr_pattern<Space, Index, Offset> blocks,
                   block_extent extent, const Element& element, T* entries) {
  for_each_block_part(
      exec, blocks, extent,
      spread_block<T, Offset, Element>{blocks.row_offsets().data(), extent, element, entries});
}

template <index_integer Index>
struct scalar_column {
  const Index* block_columns;
  int width;

  SADDLE_HOST_DEVICE Index operator()(size_type slot, int /*i*/, int j) const {
    return block_columns[slot] * width + j;
  }
};

template <class Matrix>
struct value_in_block {
  Matrix blocks;

  SADDLE_HOST_DEVICE auto operator()(size_type slot, int i, int j) const {
    return blocks.block(slot)[i * blocks.extent().columns + j];
  }
};

/// The scalar pattern of canonical blocks. Allocates and waits. Throws if its types cannot hold it.
template <memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
owned_pattern<Space, Index, Offset> pattern_of_scalars(const Executor& exec,
                                                       csr_pattern<Space, Index, Offset> blocks,
                                                       block_extent extent, const char* call) {
  require_not_capturing(exec, call);
  const size_type rows = scalars_in(blocks.row_count(), extent.rows, call);
  const size_type columns = scalars_in(blocks.column_count(), extent.columns, call);
  const size_type entries = scalars_in(blocks.entry_count(), extent.size(), call);
  require_shape<Index>(rows, columns, call);
  require_countable<Offset>(entries, call, "scalar entries");

  // A pattern with no rows may have no offsets to read.
  auto offsets =
      rows == 0 ? make_zeroed<Offset>(exec, 1)
                : tabulate<Offset>(exec, rows + 1,
                                   scalar_row_offset<Offset>{blocks.row_offsets().data(), extent});
  auto listed = make_buffer<Index>(exec, entries);
  spread_blocks(exec, blocks, extent, scalar_column<Index>{blocks.columns().data(), extent.columns},
                listed.data());
  return fingerprinted(exec, columns, std::move(offsets), std::move(listed), call);
}

}  // namespace saddle::detail
