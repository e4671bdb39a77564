#pragma once

#include <cstddef>

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/cuda/fault.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/row_product/cuda/team.cuh>
#include <saddle/sparse/detail/row_product/cuda/tuning.cuh>
#include <saddle/sparse/detail/row_product/operands.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>

// The values of A B on CUDA. A team owns a row of C, and takes the entries of A's row in order. Its
// lanes spread over the matching row of B, whose columns differ, so no two add to one sum at once.
//
// A row that is too long for a team's shared memory is cut into pieces by column, which keeps the
// order of each sum. There is no plan to list such rows, so warps probe C at every `tile`-th slot.
namespace saddle::detail {
namespace cuda_product {

struct sum_layout {
  int lanes;           // of a team
  int room;            // the entries that a team can hold in shared memory
  int tile;            // any longer row holds a multiple of this, and a warp has room for two
  int probing_blocks;  // the first of the grid, since long rows take longest
};

/// Some consecutive entries of a row of C.
template <index_integer Offset>
struct piece {
  size_type row;
  slot_range<Offset> slots;
};

template <class T, class Index, index_integer Count>
struct running_sums {
  const Index* columns;
  T* sums;
  Count count;

  /// Every lane takes the same number of steps.
  [[nodiscard]] __device__ Count find(Index column) const {
    Count slot = 0;
#pragma unroll 1
    for (Count left = count; left > 1; left -= left / 2) {
      slot += columns[slot + left / 2] <= column ? left / 2 : 0;
    }
    return count > 0 && columns[slot] == column ? slot : -1;
  }
};

/// Every `stride`-th value from `first` on. Where the compiler knows how many there are, they are
/// loaded at once, and so arrive during the search for a slot.
template <class T, int Count>
struct fetched {
  raw_array<T, Count> values;

  __device__ fetched(const T* first, int stride) {
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      values[k] = first[k * stride];
    }
  }
  __device__ T operator[](int k) { return values[k]; }
};

template <class T>
struct fetched<T, 0> {
  const T* first;
  int stride;

  __device__ fetched(const T* from, int step) : first{from}, stride{step} {}
  __device__ T operator[](int k) const { return first[k * stride]; }
};

template <class Extents>
inline constexpr any_extents known_extents{Extents::rows, Extents::inner, Extents::columns};

template <>
inline constexpr any_extents known_extents<any_extents>{0, 0, 0};

/// Adds a piece's terms to its sums. Each lane takes one column of one of B's blocks.
template <class T, class Index, class Offset, class Extents, class Count>
__device__ void add_terms(const team& own, const row_product<T, device_space, Index, Offset>& job,
                          Extents extents, piece<Offset> part, running_sums<T, Index, Count> to) {
  constexpr int known_inner = known_extents<Extents>.inner;
  constexpr int known_a_size = known_extents<Extents>.rows * known_inner;
  const int c_size = extents.rows * extents.columns;
  for (Count k = own.lane; k < to.count * c_size; k += own.lanes) {
    to.sums[k] = empty_sum<T>();
  }
  own.sync();

  // The pieces of a row cover every column between them, so that a missing entry is always met.
  const slot_range<Offset> row = slots_of(job.c, part.row);
  const bool whole = part.slots.first == row.first && part.slots.end == row.end;
  const Index least = part.slots.first == row.first ? 0 : job.c.columns()[part.slots.first];
  const Index most =
      part.slots.end == row.end ? largest<Index> : job.c.columns()[part.slots.end] - 1;
  const Index* const b_columns = job.b.columns().data();
  const auto slots_in_b = [&](Index named) {
    const slot_range<Offset> slots = slots_of(job.b, named);
    return whole ? slots : clipped(b_columns, slots, least, most);
  };
  const auto add_row_of_b = [&](Offset entry, slot_range<Offset> slots) {
    fetched<T, known_a_size> a{job.a_values + size_type{entry} * extents.rows * extents.inner, 1};
    // One more than can fit is enough to meet the missing entry.
    const Count items =
        static_cast<Count>(smaller<size_type>(slots.end - slots.first, to.count + 1)) *
        extents.columns;
#pragma unroll 1
    for (Count item = own.lane; item < items; item += own.lanes) {
      const size_type block = slots.first + item / extents.columns;
      const int within = static_cast<int>(item % extents.columns);
      const Index column = b_columns[block];
      fetched<T, known_inner> b{job.b_values + block * extents.inner * extents.columns + within,
                                extents.columns};
      const Count slot = to.find(column);
      if (slot < 0) {
        device_fault(
            "saddle: refresh_product: the product has an entry at (%lld, %lld), but the pattern of "
            "c has none; product(exec, a, b) makes a c that does\n",
            part.row, column);
      }
      T* const sums = to.sums + slot * c_size + within;
      for (int r = 0; r < extents.rows; ++r) {
        T sum = sums[r * extents.columns];
        for (int k = 0; k < extents.inner; ++k) {
          sum = plus(sum, times(a[r * extents.inner + k], b[k]));
        }
        sums[r * extents.columns] = sum;
      }
    }
    own.sync();
    return true;
  };
  walk_entries(own, job.a.columns().data(), slots_of(job.a, part.row), slots_in_b, add_row_of_b);
}

/// In shared memory if the piece fits there, and otherwise in place.
template <class T, class Index, class Offset, class Extents>
__device__ void sum_piece(const team& own, const row_product<T, device_space, Index, Offset>& job,
                          Extents extents, const sum_layout& layout, piece<Offset> part) {
  const int c_size = extents.rows * extents.columns;
  const Offset count = part.slots.end - part.slots.first;
  const Index* const columns = job.c.columns().data() + part.slots.first;
  T* const values = job.c_values + size_type{part.slots.first} * c_size;
  if (count > layout.room * (own.lanes >> lowest_lane(layout.lanes))) {
    const any_extents not_unrolled{extents.rows, extents.inner, extents.columns};
    add_terms(own, job, not_unrolled, part,
              running_sums<T, Index, size_type>{columns, values, count});
    return;
  }
  const int before = ((thread_index() - own.lane) >> lowest_lane(layout.lanes)) * layout.room;
  const int block_room = (team_threads >> lowest_lane(layout.lanes)) * layout.room;
  Index* const held_columns = dynamic_shared<Index>() + before;
  T* const sums = reinterpret_cast<T*>(dynamic_shared<Index>() + block_room) + before * c_size;
  const int held = static_cast<int>(count);
  for (int k = own.lane; k < held; k += own.lanes) {
    held_columns[k] = columns[k];
  }
  add_terms(own, job, extents, part, running_sums<T, Index, int>{held_columns, sums, held});
  for (int k = own.lane; k < held * c_size; k += own.lanes) {
    values[k] = sums[k];
  }
  own.sync();
}

/// The piece that starts at a multiple of `tile`, or one with no slots. A row's first piece also
/// takes the entries before it.
template <class Index, class Offset>
__device__ piece<Offset> piece_at(const csr_pattern<device_space, Index, Offset>& c,
                                  const sum_layout& layout, size_type slot) {
  const size_type row = row_of_entry(c, slot);
  const auto [first, end] = slots_of(c, row);
  if (end - first <= layout.room) {
    return {};
  }
  const size_type length =
      ceil_div(end - first, layout.tile * most_pieces) * size_type{layout.tile};
  if (slot % length != 0) {
    return {};
  }
  return {row,
          {slot - length < first ? first : static_cast<Offset>(slot),
           static_cast<Offset>(smaller(slot + length, end))}};
}

/// Unless it is told that one block will do, ptxas spills to fit in more.
template <class T, class Index, class Offset, class Extents>
__global__ __launch_bounds__(team_threads, 1) void sum_kernel(
    const row_product<T, device_space, Index, Offset> job, const Extents extents,
    const sum_layout layout) {
  const bool probing = block_index() < layout.probing_blocks;
  const team own{probing ? warp_lanes : layout.lanes};
  const size_type probing_teams =
      size_type{layout.probing_blocks} * team_threads >> lowest_lane(own.lanes);
  piece<Offset> found{};
  bool wanted = false;
  if (probing) {
    // A warp's tiles are far apart, so that the pieces of one row go to different warps.
    const size_type slot = (own.place_in_grid() + own.lane * probing_teams) * layout.tile;
    if (slot < job.c.entry_count()) {
      found = piece_at(job.c, layout, slot);
      wanted = found.slots.first < found.slots.end;
    }
  } else if (const size_type row = own.place_in_grid() - probing_teams; row < job.c.row_count()) {
    found = {row, slots_of(job.c, row)};
    wanted = own.lane == 0 && found.slots.end - found.slots.first <= layout.room;
  }
  for (unsigned ahead = own.ballot(wanted); ahead != 0; ahead &= ahead - 1) {
    const int source = lowest_lane(ahead);
    sum_piece(own, job, extents, layout,
              {own.from(source, found.row),
               {own.from(source, found.slots.first), own.from(source, found.slots.end)}});
  }
}

template <class Pattern>
sum_layout layout_for(const cuda_executor& exec, const Pattern& b, const Pattern& c,
                      int block_columns, size_type entry_bytes) {
  const size_type mean = ceil_div(c.entry_count(), c.row_count());
  const size_type wanted = mean + mean / 2;
  const auto room_in = [&](int bytes, int lanes) {
    return bytes / (warp_lanes / lanes) / entry_bytes;
  };
  int lanes = lanes_for_rows(b, block_columns);
  while (lanes < warp_lanes && wanted > room_in(most_sum_bytes / 2, lanes)) {
    lanes *= 2;
  }
  const size_type warps = size_type{limits_of(exec).multiprocessors} * busy_warps;
  size_type room =
      smaller(larger(wanted, room_in(least_sum_bytes, lanes)), room_in(most_sum_bytes, lanes));
  if (lanes == warp_lanes && c.row_count() < warps) {
    // Too few rows to fill the device: cut them into pieces, each of which still fills a warp.
    room = smaller(room, 2 * larger(c.entry_count() / warps, ceil_div(warp_lanes, block_columns)));
  }
  const size_type tile = larger(lanes == warp_lanes ? room / 2 : room, 1);
  const size_type tiles = ceil_div(c.entry_count(), tile);
  const size_type probing_warps = larger(smaller(tiles, 2 * warps), ceil_div(tiles, warp_lanes));
  return {lanes, static_cast<int>(room), static_cast<int>(tile),
          static_cast<int>(ceil_div(probing_warps, team_threads / warp_lanes))};
}

}  // namespace cuda_product

template <class T, class Index, class Offset, class Extents>
void add_rows(const cuda_executor& exec, const row_product<T, device_space, Index, Offset>& job,
              Extents extents, const char* /*call*/) {
  using namespace cuda_product;
  const std::size_t entry_bytes = sizeof(Index) + sizeof(T) * extents.rows * extents.columns;
  const sum_layout layout =
      layout_for(exec, job.b, job.c, extents.columns, static_cast<size_type>(entry_bytes));
  const int teams = team_threads / layout.lanes;
  launch(exec, sum_kernel<T, Index, Offset, Extents>,
         {layout.probing_blocks + ceil_div(job.c.row_count(), teams), team_threads,
          entry_bytes * teams * layout.room},
         job, extents, layout);
}

}  // namespace saddle::detail
