#pragma once

// How multigrid chooses its levels.

#include <saddle/core/config.hpp>

namespace saddle {

struct multigrid_options {
  /// The most unknowns at a node, and the most modes.
  static constexpr int block_limit = 32;
  /// The largest `coarse_size`.
  static constexpr size_type coarse_limit = 2048;

  /// The unknowns at each node, which must be consecutive. A block matrix brings its own size.
  int block_size = 1;
  /// A node ignores a coupling that is at most this fraction of its strongest, such as one to a far
  /// softer material. At least 0, and below 1.
  double strength_threshold = 0.05;
  /// A level of at most this many unknowns is inverted, and is the last.
  size_type coarse_size = 300;
};

}  // namespace saddle
