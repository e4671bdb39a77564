#pragma once

#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/block_parts.hpp>
#include <saddle/sparse/detail/blocks/extent_checks.hpp>
#include <saddle/sparse/detail/blocks/fingerprinted.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>

// From CSR to block CSR.
namespace saddle::detail {

/// Values of `From` can be stored as `To`: as they are, or in another real precision.
template <class From, class To>
concept storable_as =
    readable_as<From, To> || (real_scalar<std::remove_const_t<From>> && real_scalar<To>);

/// The value type that a call was asked for, or by default that of its argument.
template <class Asked, class Given>
using value_or = std::conditional_t<std::is_void_v<Asked>, std::remove_const_t<Given>, Asked>;

/// Merges the scalar rows of a block row. Returns how many blocks they touch, and lists them if
/// there is a list.
template <memory_space Space, index_integer Index, index_integer Offset>
struct merge_scalar_rows {
  csr_pattern<Space, Index, Offset> scalars;
  block_extent extent;
  Offset* cursors;  // scratch, for each scalar row
  const size_type* block_offsets = nullptr;
  Index* block_columns = nullptr;

  SADDLE_HOST_DEVICE size_type operator()(size_type block_row) const {
    const Offset* offsets = scalars.row_offsets().data() + block_row * extent.rows;
    const Index* columns = scalars.columns().data();
    Offset* next = cursors + block_row * extent.rows;
    for (int i = 0; i < extent.rows; ++i) {
      next[i] = offsets[i];
    }
    Index first_unlisted = 0;
    for (size_type count = 0;; ++count) {
      Index lowest = largest<Index>;
      for (int i = 0; i < extent.rows; ++i) {
        Offset entry = next[i];
        while (entry < offsets[i + 1] && columns[entry] < first_unlisted) {
          ++entry;
        }
        next[i] = entry;
        lowest = entry < offsets[i + 1] ? smaller(lowest, columns[entry]) : lowest;
      }
      if (lowest == largest<Index>) {
        return count;
      }
      const Index block_column = lowest / extent.columns;
      if (block_columns != nullptr) {
        block_columns[block_offsets[block_row] + count] = block_column;
      }
      first_unlisted = (block_column + 1) * extent.columns;
    }
  }
};

struct read_offset {
  const size_type* offsets;

  SADDLE_HOST_DEVICE size_type operator()(size_type row) const { return offsets[row]; }
};

/// The blocks that hold an entry of a canonical pattern. Allocates and waits.
template <memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
owned_pattern<Space, Index, Offset> pattern_of_blocks(const Executor& exec,
                                                      csr_pattern<Space, Index, Offset> scalars,
                                                      block_extent extent, const char* call) {
  require_extent(extent, call);
  require(scalars.row_count() % extent.rows == 0 && scalars.column_count() % extent.columns == 0,
          call, ": a matrix of ", scalars.row_count(), " x ", scalars.column_count(),
          " cannot be cut into blocks of ", extent.rows, " x ", extent.columns);
  const size_type rows = scalars.row_count() / extent.rows;
  const size_type columns = scalars.column_count() / extent.columns;

  auto cursors = make_buffer<Offset>(exec, scalars.row_count());
  merge_scalar_rows<Space, Index, Offset> merge{scalars, extent, cursors.data()};
  const auto counts = sum_prefixes(exec, rows, merge);
  auto offsets = tabulate<Offset>(exec, rows + 1, read_offset{counts.before.data()});
  auto listed = make_buffer<Index>(exec, counts.total);
  merge.block_offsets = counts.before.data();
  merge.block_columns = listed.data();
  saddle::for_each(exec, rows, merge);
  return fingerprinted(exec, columns, std::move(offsets), std::move(listed), call);
}

/// Fills a block from the scalar rows, with zero where they have no entry.
template <element To, element From, memory_space Space, index_integer Index, index_integer Offset>
struct gather_block {
  csr_view<const From, Space, Index, Offset> scalars;
  csr_pattern<Space, Index, Offset> blocks;
  block_extent extent;
  To* values;

  SADDLE_HOST_DEVICE void operator()(size_type block_row, size_type slot, block_part part) const {
    const size_type first_slot = blocks.row_offsets()[block_row];
    const size_type full_length =
        (blocks.row_offsets()[block_row + 1] - first_slot) * extent.columns;
    const Offset* offsets = scalars.row_offsets().data() + block_row * extent.rows;
    for (int i = part.first_row; i < part.end_row; ++i) {
      To* row = values + slot * extent.size() + i * extent.columns;
      if (offsets[i + 1] - offsets[i] == full_length) {
        const From* full =
            scalars.values().data() + offsets[i] + (slot - first_slot) * extent.columns;
        for (int j = part.first_column; j < part.end_column; ++j) {
          row[j] = static_cast<To>(full[j]);
        }
      } else {
        fill_from_sparse_row(offsets + i, blocks.columns()[slot] * extent.columns, part, row);
      }
    }
  }

  SADDLE_HOST_DEVICE void fill_from_sparse_row(const Offset* bounds, Index block_start,
                                               block_part part, To* row) const {
    const Index* columns = scalars.columns().data();
    Offset entry = first_above(columns, bounds[0], bounds[1], block_start + part.first_column - 1);
    for (int j = part.first_column; j < part.end_column; ++j) {
      const bool stored = entry < bounds[1] && columns[entry] == block_start + j;
      row[j] = stored ? static_cast<To>(scalars.values()[entry++]) : zero<To>();
    }
  }
};

/// `blocks` must be the `pattern_of_blocks` of `scalars`. Only enqueues.
template <element To, element From, memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
void gather_blocks(const Executor& exec, csr_view<From, Space, Index, Offset> scalars,
                   csr_pattern<Space, Index, Offset> blocks, block_extent extent, To* values) {
  for_each_block_part(exec, blocks, extent,
                      gather_block<To, std::remove_const_t<From>, Space, Index, Offset>{
                          scalars, blocks, extent, values});
}

}  // namespace saddle::detail
