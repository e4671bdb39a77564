#pragma once

#include <saddle/core/config.hpp>
#include <saddle/sparse/block_extent.hpp>

// Code that reads `extent.rows` and `extent.columns` serves a `block_extent`, and is unrolled for a
// `fixed_extent`.
namespace saddle::detail {

template <int Rows, int Columns>
struct fixed_extent {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;

  [[nodiscard]] SADDLE_HOST_DEVICE static constexpr int size() noexcept { return Rows * Columns; }
};

/// The length of an array with an element for each row of a block.
template <class Extent>
inline constexpr int most_rows = block_extent::limit;

template <int Rows, int Columns>
inline constexpr int most_rows<fixed_extent<Rows, Columns>> = Rows;

template <class... Extents>
struct extent_list {};

/// Those of flow, and of elasticity in two and three dimensions with its rigid modes.
using common_extents = extent_list<fixed_extent<1, 1>, fixed_extent<2, 2>, fixed_extent<2, 3>,
                                   fixed_extent<3, 2>, fixed_extent<3, 3>, fixed_extent<3, 6>,
                                   fixed_extent<6, 3>, fixed_extent<4, 4>, fixed_extent<6, 6>>;

/// Calls `visit` once: with the listed extent that equals `extent`, or else with `extent`.
template <class... Extents, class Visit>
void with_extent(extent_list<Extents...> /*compiled*/, block_extent extent, const Visit& visit) {
  if (!((extent == block_extent{Extents::rows, Extents::columns} && (visit(Extents{}), true)) ||
        ...)) {
    visit(extent);
  }
}

}  // namespace saddle::detail
