#pragma once

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>
#include <saddle/direct/detail/numeric/host/tile.hpp>

// Subtracts L W^T from the lower triangle of a dense matrix.
namespace saddle::detail::direct {

/// The deepest product, and the rows of its left operand that then stay in the second-level cache.
inline constexpr int update_depth = 128;
inline constexpr int update_block_rows = 192;

/// The entries of a block that lie on or below the matrix's diagonal. Its rows are whole strips.
struct lower_block {
  int first_row;
  int end_row;
  int first_column;
  int end_column;
};

/// `left` begins at the block's first row, and `right` at the matrix's. Rows and columns are both
/// counted from `padding`, and `columns(j)[i]` is the target's entry (i, j) without it.
template <class Columns>
void subtract_block(strips left, strips right, lower_block block, const Columns& columns,
                    int padding) {
  const int end_column = smaller(block.end_column, block.end_row);
  for (int group = block.first_column & -strip_rows; group < end_column; group += strip_rows) {
    const int row = larger(block.first_row, group);
    tile_target target{{}, strip_rows};
    for (int j = larger(group, block.first_column); j < smaller(group + strip_rows, end_column);
         ++j) {
      target.columns[j - group] = columns(j - padding) + (row - padding);
    }
    subtract_tiles(
        {left.strip_at(row - block.first_row), left.stride(), right.strip_at(group), left.depth},
        target, (block.end_row - row) / strip_rows, row == group);
  }
}

/// A column-major matrix.
template <class T>
struct dense_columns {
  T* data;
  size_type leading_dimension;

  [[nodiscard]] T* operator()(int column) const { return data + column * leading_dimension; }
};

/// The rows from `first` up to `end`, which may stop within a strip.
inline void fill_right_operand(strips right, dense_columns<const double> from, int first, int end) {
  for (int k = 0; k < right.depth; ++k) {
    for (int row = 0; row < end; row += strip_rows) {
      SADDLE_HOST_UNROLL
      for (int i = 0; i < strip_rows; ++i) {
        right.strip_at(row, k)[i] = from(k)[larger(smaller(row + i, end - 1) - first, 0)];
      }
    }
  }
}

/// The elements of scratch that suffice for `subtract_lower_product`, up to that many columns.
constexpr size_type lower_product_scratch_size(int columns) {
  return strips::size_for(update_block_rows, update_depth) +
         strips::size_for(size_type{columns} + tallest_strip_rows, update_depth);
}

/// target(i, j) -= the sum over k < depth of l(i, k) w(j, k), for j < columns and j <= i < rows.
/// No other entry of the target is touched.
inline void subtract_lower_product(int rows, int columns, int depth, dense_columns<const double> l,
                                   dense_columns<const double> w, dense_columns<double> target,
                                   double* scratch) {
  if (columns == 0) {
    return;
  }
  const int padding = padding_for(rows);
  for (int first = 0; first < depth; first += update_depth) {
    const strips left{scratch, smaller(update_depth, depth - first)};
    const strips right{scratch + strips::size_for(update_block_rows, update_depth), left.depth};
    fill_right_operand(right, {w(first), w.leading_dimension}, padding, padding + columns);
    for (int row = 0; row < padding + rows; row += update_block_rows) {
      const int start = larger(row, padding);
      const int end = smaller(row + update_block_rows, padding + rows);
      for (int k = 0; k < left.depth; ++k) {
        left.fill_column(k, l(first + k) + (start - padding), start - row, end - row);
      }
      subtract_block(left, right, {row, end, padding, padding + columns}, target, padding);
    }
  }
}

}  // namespace saddle::detail::direct
