#pragma once

#include <saddle/core/config.hpp>

// The shapes of the multifrontal kernels, and what steers their schedule. All are estimated.
namespace saddle::detail::direct::cuda_fronts {

/// The greatest order of a front that a thread, a warp or a block factors alone.
inline constexpr int thread_order = 8;
inline constexpr int warp_order = 32;
inline constexpr int block_order = 128;

inline constexpr int tiny_threads = 128;
/// Threads take fronts up to this far from the leaves, with a launch for each level.
inline constexpr int most_thread_levels = 4;

inline constexpr int group_warps = 8;
inline constexpr int group_threads = group_warps * 32;
inline constexpr int groups_per_multiprocessor = 2;

/// An update matrix up to this order is listed: each entry goes to a run of its parent's.
inline constexpr int listed_order = 4;
/// A front takes its other children one after another. With more than this many it lists those up
/// to `warp_order` too, and if many are still left, wider ones.
inline constexpr int most_narrow_children = 6;
inline constexpr int most_wide_children = 16;

/// Leaves are bundled under a front with at least so many children.
inline constexpr int least_bundled_crowd = 8;

/// The most terms that a thread adds up. Longer runs are first shortened, a chunk to a warp.
inline constexpr int longest_run = 32;
inline constexpr int chunk_length = 512;
inline constexpr int chunk_warps = 8;

/// The side of a large front's tiles, which is also the most pivots in a panel.
inline constexpr int tile_side = 64;
/// The panels of a band. Its pivots update the rest of the front together, and a solve takes them
/// in two products.
inline constexpr int band_panels = 8;
inline constexpr int band_width = band_panels * tile_side;

/// An update's blocks go down so many tiles' columns together, and share what they read.
inline constexpr int columns_abreast = 8;

/// In a band's products, a block takes a column for each warp, or a row for each lane.
inline constexpr int product_warps = 16;
inline constexpr int product_rows = 32;

/// An LU's entries take two or four times the registers, so its teams take smaller fronts.
struct lu_tuning {
  int warp_order;
  int block_order;
  int resident_panels;
};

inline constexpr lu_tuning real_lu_tuning{32, 96, 2};
inline constexpr lu_tuning complex_lu_tuning{16, 64, 1};
/// The rows of an LU's panel that a block takes, beside the diagonal block.
inline constexpr int lu_slice_rows = 32;

/// What depends on the device. Times are in nanoseconds.
struct schedule_tuning {
  int multiprocessors;
  size_type memory_bytes;
  /// `block_order`, or less where shared memory is short.
  int largest_small_order = block_order;
  /// Likewise `warp_order`.
  int largest_warp_order = warp_order;
  /// Fewer tiny fronts than this are not worth a launch of their own.
  int least_tiny_fronts = 4096;
  /// The longest path that a group should take, unless the tree is a chain.
  float group_path = 20000;
  /// How long a group may go on with work that other blocks could share, to save a launch.
  float launch_time = 4000;
  /// The work of a group, where there is enough for every block.
  float group_work = 20000;
};

}  // namespace saddle::detail::direct::cuda_fronts
