#pragma once

#include <cmath>

#include <saddle/batched/options.hpp>
#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/solver/detail/diagonal.hpp>

// The kernels of `block_jacobi`.
namespace saddle::detail {

/// Bits that say on which sides of its diagonal a pattern has entries.
enum diagonal_side : int { below_diagonal = 1, above_diagonal = 2, both_sides = 3 };

template <class Pattern>
struct sides_of_row {
  Pattern pattern;

  SADDLE_HOST_DEVICE int operator()(size_type row) const {
    const size_type first = pattern.row_offsets()[row];
    const size_type end = pattern.row_offsets()[row + 1];
    if (first == end) {
      return 0;
    }
    return (pattern.columns()[first] < row ? below_diagonal : 0) |
           (pattern.columns()[end - 1] > row ? above_diagonal : 0);
  }
};

struct unite_sides {
  SADDLE_HOST_DEVICE int operator()(int a, int b) const { return a | b; }
};

/// The entries that Cholesky reads, from a symmetric matrix that may store either triangle.
template <real_scalar T, class Matrix>
struct lower_entries {
  Matrix a;
  const int* sides;  // or null, if the matrix must be whole

  /// NaN where a whole matrix is not symmetric, which makes the block fail.
  SADDLE_HOST_DEVICE T operator()(size_type row, size_type column) const {
    if (row < column) {
      return 0;
    }
    const int stored = sides != nullptr ? *sides : int{both_sides};
    if (stored == above_diagonal) {
      return a.value_at(column, row);
    }
    const auto value = a.value_at(row, column);
    if (stored != both_sides || row == column) {
      return value;
    }
    const auto mirror = a.value_at(column, row);
    const bool sound = value == mirror || (std::isfinite(mirror) &&
                                           !differ_beyond_rounding(a, row, column, value, mirror));
    return sound ? value : failure_mark<T>();
  }
};

/// The entries that LU reads.
template <real_or_complex T, class Matrix>
struct all_entries {
  Matrix a;

  SADDLE_HOST_DEVICE T operator()(size_type row, size_type column) const {
    return a.value_at(row, column);
  }
};

/// Fills packed column-major blocks. The identity pads the last one. Each block is marked as failed
/// until it has been inverted, so an error in between leaves no numbers.
template <real_or_complex T, class Entries>
struct gather_block_entry {
  Entries entry;
  size_type size;
  size_type order;
  T* blocks;
  int* status;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    const size_type column = k / order;
    const size_type first = column - column % order;
    const size_type row = first + k % order;
    if (row == first && column == first) {
      status[first / order] = batched::not_finite;
    }
    blocks[k] = row < size && column < size
                    ? entry(row, column)
                    : krylov::narrow<T>(krylov::from_real<T>(row == column ? 1 : 0));
  }
};

template <real_or_complex T, memory_space Space>
struct multiply_by_block {
  const T* blocks;
  const int* status;
  size_type order;
  array_view<const T, Space> x;
  T* y;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    const size_type block = row / order;
    const size_type first = block * order;
    const size_type end = smaller(first + order, x.size());
    T sum = zero<T>();
    for (size_type column = first; column < end; ++column) {
      const T entry = blocks[column * order + row - first];
      if constexpr (complex_scalar<T>) {
        sum = plus(sum, times(entry, x[column]));
      } else {
        sum += entry * x[column];
      }
    }
    y[row] = status[block] == batched::success ? sum : failure_mark<T>();
  }
};

struct has_failed_at {
  const int* status;

  SADDLE_HOST_DEVICE bool operator()(size_type k) const { return status[k] != batched::success; }
};

}  // namespace saddle::detail
