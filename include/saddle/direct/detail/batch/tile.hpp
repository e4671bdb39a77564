#pragma once

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/tables.hpp>

// Keeps several products' loads in flight on a GPU, where nothing else hides their latency.
#ifdef __CUDA_ARCH__
#define SADDLE_DETAIL_UNROLL_BY(count) _Pragma(SADDLE_DETAIL_TEXT(unroll count))
#else
#define SADDLE_DETAIL_UNROLL_BY(count)
#endif

namespace saddle::detail::direct::batch {

/// One column of a tile. With one row, both are that.
template <class Number>
struct couple {
  Number top;
  Number bottom;

  SADDLE_INLINE SADDLE_HOST_DEVICE static couple at(cells<Number> from, int height) {
    return {from[0], from[height - 1]};
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void store(cells<Number> to, int height) const {
    to.set(0, top);
    if (height == 2) {
      to.set(1, bottom);
    }
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void subtract(const couple& column, const Number& factor) {
    top = minus_product(top, column.top, factor);
    bottom = minus_product(bottom, column.bottom, factor);
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE auto magnitude() const {
    return greater_of(magnitude_of(top), magnitude_of(bottom));
  }
};

/// With one column, both are that.
template <class Number>
struct tile {
  couple<Number> left;
  couple<Number> right;

  SADDLE_INLINE SADDLE_HOST_DEVICE static tile at(cells<Number> from, int height, int width) {
    return {couple<Number>::at(from, height),
            couple<Number>::at(from + (width - 1) * height, height)};
  }

  /// `codes` are those of a `tile_task`.
  SADDLE_INLINE SADDLE_HOST_DEVICE static tile of_matrix(cells<Number> matrix, int first_entry,
                                                         unsigned codes, int zero_place) {
    const auto entry = [&](int k) {
      const unsigned code = codes >> (4 * k) & 15U;
      return matrix[code == tile_task::no_entry ? zero_place
                                                : first_entry + static_cast<int>(code)];
    };
    return {{entry(0), entry(1)}, {entry(2), entry(3)}};
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void store(cells<Number> to, int height, int width) const {
    left.store(to, height);
    if (width == 2) {
      right.store(to + height, height);
    }
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void subtract(const couple<Number>& column,
                                                 const couple<Number>& row) {
    left.subtract(column, row.top);
    right.subtract(column, row.bottom);
  }

  /// The same, where each of the column's two entries has a row of its own.
  SADDLE_INLINE SADDLE_HOST_DEVICE void subtract(const couple<Number>& column,
                                                 const couple<Number>& top_row,
                                                 const couple<Number>& bottom_row) {
    left = {minus_product(left.top, column.top, top_row.top),
            minus_product(left.bottom, column.bottom, bottom_row.top)};
    right = {minus_product(right.top, column.top, top_row.bottom),
             minus_product(right.bottom, column.bottom, bottom_row.bottom)};
  }
};

/// What becomes of a diagonal tile: [1 0; below 1] B [1 beside; 0 1], where the inverse of B has
/// the diagonal `first`, `second`. If it is symmetric, `below` stands on both sides, and `beside`
/// is the inverse's other entry, which only a 2 x 2 pivot has. Cholesky keeps the inverse's square
/// roots, with their signs.
template <class Number>
struct pivot_tile {
  Number first;
  Number below;
  Number beside;
  Number second;

  SADDLE_INLINE SADDLE_HOST_DEVICE static pivot_tile at(cells<Number> lower, int column,
                                                        int width) {
    const cells<Number> from = lower + 2 * size_type{column};
    const Number first = from[0];
    if (width == 2) {
      return {first, from[1], from[2], from[3]};
    }
    return {first, {}, {}, first};
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void store(cells<Number> to, int width) const {
    tile<Number>{{first, below}, {beside, second}}.store(to, width, width);
  }

  /// The inverse of B times a vector.
  template <bool Symmetric>
  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE couple<Number> divide(const Number& top,
                                                                       const Number& bottom) const {
    if constexpr (Symmetric) {
      return {top * first + bottom * beside, bottom * second + top * beside};
    } else {
      return {top * first, bottom * second};
    }
  }
};

}  // namespace saddle::detail::direct::batch
