#pragma once

#include <saddle/core/detail/cuda/launch.cuh>

// The shapes of the sparse product's kernels. Every entry is estimated.
namespace saddle::detail::cuda_product {

inline constexpr int team_threads = 128;

/// The slots of a warp's hash tables: in the first try, and for the rows that overflow it.
inline constexpr int small_table_slots = 1024;
inline constexpr int large_table_slots = 4096;
inline constexpr int most_table_bytes = 32 << 10;  // for a block

/// While rows are counted, a table is taken to be full after this many probes for one column.
inline constexpr int most_probes = 48;

/// A block's bitmap, in words of 32 columns.
inline constexpr tile_shape bitmap_tuning{512, 16};

/// In a bitmap, one lane marks a row of B that is no longer than this.
inline constexpr int short_row = 8;

/// The shared memory for a warp's sums: what costs no occupancy, and the most.
inline constexpr int least_sum_bytes = 3 << 10;
inline constexpr int most_sum_bytes = 12 << 10;

/// Each piece of a row of C reads the whole row of A, so their number is bounded.
inline constexpr int most_pieces = 512;

/// The warps that keep a multiprocessor busy.
inline constexpr int busy_warps = 32;

}  // namespace saddle::detail::cuda_product
