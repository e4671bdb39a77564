#pragma once

#include <cub/block/block_scan.cuh>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/sparse/detail/row_product/cuda/tables.cuh>
#include <saddle/sparse/detail/row_product/cuda/team.cuh>
#include <saddle/sparse/detail/row_product/cuda/tuning.cuh>

// A block unites a row of any length in a bitmap in shared memory. The bitmap is a window, which
// moves on to the next column in use.
namespace saddle::detail::cuda_product {

struct column_window {
  static constexpr int word_bits = 32;
  static constexpr int width = bitmap_tuning.items() * word_bits;

  /// Padded, so that threads which read their own stretches use different banks.
  unsigned words[bitmap_tuning.items() + bitmap_tuning.items() / warp_lanes];
  long long next_column;

  __device__ unsigned& word(int place) { return words[place + place / warp_lanes]; }
};

/// Marks the row's columns from `start` on, and finds the first that lies beyond the window.
template <class Index, class Offset>
__device__ void mark_window(const union_job<Index, Offset>& job, size_type row, size_type start,
                            column_window& window) {
  const Index* const columns = job.b.columns().data();
  const size_type last = start + smaller(largest<size_type> - start, column_window::width - 1);
  const auto mark = [&](size_type first, size_type end, int stride) {
    for (size_type k = first; k < end; k += stride) {
      const auto bit = static_cast<unsigned>(columns[k] - start);
      atomicOr(&window.word(bit / column_window::word_bits), 1U << bit % column_window::word_bits);
    }
  };
  const team warp{warp_lanes};
  const slot_range<Offset> entries = slots_of(job.a, row);
  const Offset share = ceil_div(entries.end - entries.first, bitmap_tuning.threads / warp_lanes);
  const auto cut = [&](size_type warps) {
    return static_cast<Offset>(smaller(entries.first + warps * share, entries.end));
  };
  size_type beyond = largest<size_type>;
  walk_entries(
      warp, job.a.columns().data(), slot_range<Offset>{cut(warp_index()), cut(warp_index() + 1)},
      [&](Index named) {
        const slot_range<Offset> whole = slots_of(job.b, named);
        slot_range<Offset> inside = clipped(columns, whole, start, last);
        if (inside.end < whole.end) {
          beyond = smaller(beyond, columns[inside.end]);
        }
        if (inside.end - inside.first <= short_row) {
          mark(inside.first, inside.end, 1);
          inside.first = inside.end;
        }
        return inside;
      },
      [&](Offset /*entry*/, slot_range<Offset> inside) {
        mark(size_type{inside.first} + warp.lane, inside.end, warp_lanes);
        return true;
      });
  if (beyond < largest<size_type>) {
    atomicMin(&window.next_column, static_cast<long long>(beyond));
  }
}

template <class Index, class Offset>
__global__ __launch_bounds__(bitmap_tuning.threads) void bitmap_kernel(
    const union_job<Index, Offset> job, const Index* rows) {
  using scan = cub::BlockScan<int, bitmap_tuning.threads>;
  __shared__ typename scan::TempStorage scan_storage;
  __shared__ column_window window;

  const size_type row = rows[block_index()];
  const int own_first = thread_index() * bitmap_tuning.per_thread;
  size_type length = 0;
  for (size_type start = 0; start < largest<size_type>;) {
    for (int k = 0; k < bitmap_tuning.per_thread; ++k) {
      window.word(own_first + k) = 0;
    }
    if (thread_index() == 0) {
      window.next_column = largest<size_type>;
    }
    __syncthreads();
    mark_window(job, row, start, window);
    __syncthreads();

    int count = 0;
    for (int k = 0; k < bitmap_tuning.per_thread; ++k) {
      count += __popc(window.word(own_first + k));
    }
    int before = 0;
    int total = 0;
    scan{scan_storage}.ExclusiveSum(count, before, total);
    if (job.offsets != nullptr && count > 0) {
      Index* list = job.columns + job.offsets[row] + length + before;
      for (int place = own_first; place < own_first + bitmap_tuning.per_thread; ++place) {
        for (unsigned bits = window.word(place); bits != 0; bits &= bits - 1) {
          *list++ =
              static_cast<Index>(start + place * column_window::word_bits + lowest_lane(bits));
        }
      }
    }
    length += total;
    start = window.next_column;
    __syncthreads();
  }
  if (job.offsets == nullptr && thread_index() == 0) {
    job.lengths[row] = length;
  }
}

}  // namespace saddle::detail::cuda_product
