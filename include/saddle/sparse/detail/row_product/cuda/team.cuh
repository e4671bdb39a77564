#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/csr.hpp>

namespace saddle::detail::cuda_product {

/// The lanes that cover a mean row of B, with `per_entry` lanes for each of its entries.
template <class Pattern>
int lanes_for_rows(const Pattern& b, int per_entry = 1) {
  const size_type wanted = ceil_div(b.entry_count() * per_entry, larger(b.row_count(), 1));
  return 1 << index_bits(smaller(wanted, warp_lanes));
}

/// Consecutive lanes of a warp, a power of two of them, that work on one row of C.
struct team {
  int lanes;
  int lane;
  unsigned members;

  __device__ explicit team(int size)
      : lanes{size},
        lane{lane_index() & (size - 1)},
        members{whole_warp >> (warp_lanes - size) << (lane_index() - lane)} {}

  [[nodiscard]] __device__ int place_in_block() const {
    return thread_index() >> lowest_lane(lanes);
  }

  [[nodiscard]] __device__ size_type place_in_grid() const {
    return (block_index() * blockDim.x + threadIdx.x) >> lowest_lane(lanes);
  }

  __device__ void sync() const { __syncwarp(members); }

  /// Bits count from the warp's first lane, as the lanes of `from` do.
  [[nodiscard]] __device__ unsigned ballot(bool holds) const {
    return __ballot_sync(members, holds ? 1 : 0) & members;
  }

  template <index_integer T>
  [[nodiscard]] __device__ T from(int warp_lane, T value) const {
    return __shfl_sync(members, value, warp_lane);
  }
};

template <index_integer Offset>
struct slot_range {
  Offset first;
  Offset end;
};

template <class Index, class Offset>
__device__ slot_range<Offset> slots_of(const csr_pattern<device_space, Index, Offset>& pattern,
                                       size_type row) {
  return {pattern.row_offsets()[row], pattern.row_offsets()[row + 1]};
}

/// Takes some entries of A in order. Each lane looks up one, as `slots_in_b(column)`, so that those
/// loads overlap. Then the whole team calls `visit(entry, slots)` for each that has any slots,
/// until that returns false.
template <class Index, class Offset, class Lookup, class Visit>
__device__ bool walk_entries(const team& own, const Index* a_columns, slot_range<Offset> entries,
                             const Lookup& slots_in_b, const Visit& visit) {
  for (Offset left = entries.end - entries.first; left > 0; left -= own.lanes) {
    const Offset batch = entries.end - left;
    const slot_range<Offset> slots =
        own.lane < left ? slots_in_b(a_columns[batch + own.lane]) : slot_range<Offset>{0, 0};
    for (unsigned ahead = own.ballot(slots.first < slots.end); ahead != 0; ahead &= ahead - 1) {
      const int source = lowest_lane(ahead);
      if (!visit(batch + (source & (own.lanes - 1)),
                 slot_range<Offset>{own.from(source, slots.first), own.from(source, slots.end)})) {
        return false;
      }
    }
  }
  return true;
}

/// The slots of a row whose columns are from `least` to `most`.
template <class Index, class Offset>
__device__ slot_range<Offset> clipped(const Index* columns, slot_range<Offset> row, size_type least,
                                      size_type most) {
  const Offset first = first_above(columns, row.first, row.end, least - 1);
  return {first, first_above(columns, first, row.end, most)};
}

}  // namespace saddle::detail::cuda_product
