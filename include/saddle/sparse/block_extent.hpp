#pragma once

// The rows and columns of the dense blocks of a sparse matrix.

#include <saddle/core/config.hpp>

namespace saddle {

/// Blocks need not be square. One number gives a square one.
struct block_extent {
  /// The most rows, and the most columns, that a block may have.
  static constexpr int limit = 1024;

  int rows = 1;
  int columns = rows;

  /// The number of values in a block.
  [[nodiscard]] SADDLE_HOST_DEVICE constexpr int size() const noexcept { return rows * columns; }

  friend bool operator==(const block_extent&, const block_extent&) = default;
};

}  // namespace saddle
