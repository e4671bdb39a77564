#pragma once

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>

// The kernel of every dense product. Each entry is summed in order of depth and then subtracted, so
// its bits do not depend on the tile that it falls in.
namespace saddle::detail::direct {

/// A tile has `strip_rows` columns, and as many strips as leave its operands a register each.
#ifdef __aarch64__
inline constexpr int tile_strips = 2;
#else
inline constexpr int tile_strips = strip_packs == 1 ? 3 : 1;
#endif

struct tile_operands {
  const double* left;
  size_type left_stride;
  const double* right;
  int depth;
};

struct tile_target {
  /// Each column's entry in the tile's first row, or null if the column is to be left alone.
  double* columns[strip_rows];
  /// From one strip's rows to the next's.
  size_type stride;

  SADDLE_INLINE void prefetch(size_type offset, int strip_count) const {
    SADDLE_HOST_UNROLL
    for (double* const column : columns) {
      if (column != nullptr) {
        SADDLE_HOST_UNROLL
        for (int strip = 0; strip < strip_count; ++strip) {
          __builtin_prefetch(column + offset + strip * stride + strip_rows - 1, 1);
        }
      }
    }
  }
};

/// A shallower product would end before its target could arrive.
inline constexpr int least_prefetch_depth = 16;

/// The product of `Strips` strips with the transpose of one, which stays in registers.
template <int Strips>
class tile_product {
 public:
  SADDLE_INLINE tile_product(tile_operands operands, int first_strip) {
    operands.left += first_strip * operands.left_stride;
    for (int step = 0; step < operands.depth; ++step) {
      add_outer_product(operands);
      operands.left += strip_rows;
      operands.right += strip_rows;
    }
  }

  /// If the tile begins on the diagonal, the entries above that are left alone.
  SADDLE_INLINE void subtract_from(const tile_target& target, size_type offset,
                                   bool on_diagonal) const {
    SADDLE_HOST_UNROLL
    for (int j = 0; j < strip_rows; ++j) {
      if (double* const column = target.columns[j]) {
        SADDLE_HOST_UNROLL
        for (int k = 0; k < packs; ++k) {
          subtract_lanes(column + offset + pack_offset(k, target.stride), sums_[j][k], on_diagonal,
                         j - k * pack_lanes);
        }
      }
    }
  }

 private:
  static constexpr int packs = Strips * strip_packs;

  SADDLE_INLINE static void subtract_lanes(double* target, pack sums, bool on_diagonal,
                                           int diagonal_lane) {
    if (diagonal_lane <= 0 || !on_diagonal) {
      store_pack(target, load_pack(target) - sums);
      return;
    }
    SADDLE_HOST_UNROLL
    for (int lane = diagonal_lane; lane < pack_lanes; ++lane) {
      target[lane] -= sums[lane];
    }
  }

  SADDLE_INLINE void add_outer_product(const tile_operands& operands) {
    pack entries[packs];
    SADDLE_HOST_UNROLL
    for (int k = 0; k < packs; ++k) {
      entries[k] = in_register(load_pack(operands.left + pack_offset(k, operands.left_stride)));
    }
    SADDLE_HOST_UNROLL
    for (int column = 0; column < strip_rows; ++column) {
      SADDLE_HOST_UNROLL
      for (int k = 0; k < packs; ++k) {
        sums_[column][k] += entries[k] * operands.right[column];
      }
    }
  }

  pack sums_[strip_rows][packs] = {};
};

/// Subtracts a product from the tiles of one strip's columns, down `strip_count` strips. It needs
/// every register, so it is never inlined.
template <int Strips = tile_strips>
[[gnu::noinline]] void subtract_tiles(const tile_operands& operands, const tile_target& target,
                                      int strip_count, bool on_diagonal, int strip = 0) {
  for (; strip + Strips <= strip_count; strip += Strips) {
    const size_type offset = strip * target.stride;
    if (operands.depth >= least_prefetch_depth) {
      target.prefetch(offset, Strips);
    }
    const tile_product<Strips> product{operands, strip};
    product.subtract_from(target, offset, on_diagonal && strip == 0);
  }
  if constexpr (Strips > 1) {
    if (strip < strip_count) {
      subtract_tiles<Strips - 1>(operands, target, strip_count, on_diagonal, strip);
    }
  }
}

}  // namespace saddle::detail::direct
