#pragma once

// Block triplets, and the scalar triplets that they stand for.

#include <algorithm>
#include <cstdint>
#include <vector>

#include <saddle/sparse.hpp>

#include "support/bits.hpp"
#include "support/reference_assembly.hpp"

namespace saddle::test {

/// Both unsymmetric and rectangular, compiled and not, and wider than a CUDA block of threads.
inline const std::vector<block_extent> tested_extents{{1, 1}, {2, 2}, {2, 3}, {3, 2},
                                                      {3, 3}, {3, 6}, {6, 3}, {4, 4},
                                                      {6, 6}, {1, 4}, {5, 7}, {300, 2}};

/// With duplicates. The first and the last row are empty.
inline cell_list random_blocks(std::int64_t rows, std::int64_t columns, std::int64_t count,
                               random_source& random) {
  cell_list list{rows, columns};
  for (std::int64_t k = 0; k < count; ++k) {
    const std::int64_t row = 1 + random.below(rows - 2);
    list.add(row, random.below(columns));
  }
  return list;
}

/// The cell of each value of each block in turn, row-major.
inline cell_list scalar_cells(const cell_list& blocks, block_extent extent) {
  cell_list scalars{blocks.rows * extent.rows, blocks.columns * extent.columns};
  for (const auto& [row, column] : blocks.cells) {
    for (int k = 0; k < extent.rows * extent.columns; ++k) {
      scalars.add(row * extent.rows + k / extent.columns,
                  column * extent.columns + k % extent.columns);
    }
  }
  return scalars;
}

/// The distinct cells in CSR order.
inline cell_list stored_cells(const cell_list& list) {
  cell_list stored = list;
  std::ranges::sort(stored.cells);
  stored.cells.erase(std::unique(stored.cells.begin(), stored.cells.end()), stored.cells.end());
  return stored;
}

/// What a block matrix must hold after these scalar triplets have been summed into it.
template <class T>
std::vector<T> values_in_blocks(const cell_list& blocks, block_extent extent,
                                const cell_list& scalars, const std::vector<T>& values) {
  const std::vector<T> sums = reference_assembly{scalars}.sums(values);
  const auto entries = stored_cells(scalars).cells;
  std::vector<T> result;
  for (const auto& cell : scalar_cells(stored_cells(blocks), extent).cells) {
    const auto found = std::ranges::lower_bound(entries, cell);
    result.push_back(found != entries.end() && *found == cell ? sums[found - entries.begin()]
                                                              : T{});
  }
  return result;
}

}  // namespace saddle::test
