#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/runs.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>

namespace saddle::detail::direct::cuda_fronts {

inline constexpr int assembly_threads = 256;

/// A block adds up a tile of a large front, and writes it once. A thread has part of one row.
template <class Plane>
class tile_assembler {
 public:
  __device__ tile_assembler(const Plane& job, const assembly_tile& tile)
      : job_{job}, tile_{tile}, task_{job.tables.tasks[tile.at.task]} {}

  __device__ __forceinline__ void add_sparse_part(double* staged) {
    const bool on_diagonal = tile_.at.row == tile_.at.column;
    if (!on_diagonal && tile_.entries.size() == 0 && tile_.runs.size() == 0) {
      return;
    }
    const int first_run = tile_.runs.low + thread_index();
    const placed_run fetched = fetch_run(job_, tile_.runs, first_run);
    const int pivot = tile_.at.row + own_row();
    const double diagonal = on_diagonal && task_.pivots.holds(pivot)
                                ? job_.matrix.diagonal[task_.front.column_of(pivot)]
                                : 0;
    if (on_diagonal && task_.pivots.holds(pivot) && own_column(0) == 0) {
      job_.prepare_pivot(task_.front.column_of(pivot));
    }
#pragma unroll
    for (int j = 0; j < held; ++j) {
      staged[own_column(j) * tile_side + own_row()] = own_column(j) == own_row() ? diagonal : 0;
    }
    __syncthreads();
    for (int k = tile_.entries.low + thread_index(); k < tile_.entries.high;
         k += assembly_threads) {
      const tile_entry entry = job_.tables.tile_entries[k];
      staged[entry.place] = job_.matrix.below[entry.source];
    }
    __syncthreads();
    add_runs(job_, tile_.runs, first_run, assembly_threads, fetched, staged);
    __syncthreads();
#pragma unroll
    for (int j = 0; j < held; ++j) {
      sums_[j] = staged[own_column(j) * tile_side + own_row()];
    }
  }

  /// A warp sifts 32 children at a time, since most of a crowd miss the tile.
  __device__ __forceinline__ void add_dense_children() {
    const child_strip* const by_rows = strips_at(tile_.at.row);
    const child_strip* const by_columns = strips_at(tile_.at.column);
    for (int first = 0; first < task_.child_count; first += warp_lanes) {
      const int child = first + lane_index();
      const bool meets_tile =
          child < task_.child_count && (by_rows[child].rows != 0) & (by_columns[child].rows != 0);
      for (unsigned left = __ballot_sync(whole_warp, meets_tile); left != 0; left &= left - 1) {
        add_child(by_rows[first + lowest_lane(left)], by_columns[first + lowest_lane(left)]);
      }
    }
  }

  __device__ __forceinline__ void store() const {
    const int row = tile_.at.row + own_row();
    const int first = tile_.at.column + own_column(0);
    const interval columns{row - first, task_.front.order - first};
    double* entry = large_column_in(job_, task_, first) + row;
    double* const in_first_pivot = large_column_in(job_, task_, task_.front.updates) + row;
#pragma unroll
    for (int j = 0; j < held; ++j) {
      if (columns.holds(j)) {
        *entry = sums_[j];
      }
      const int next = first + j + 1;
      entry += next < task_.front.updates ? next : task_.front.stride();
      entry = next == task_.front.updates ? in_first_pivot : entry;
    }
  }

 private:
  static constexpr int held = tile_side * tile_side / assembly_threads;

  [[nodiscard]] __device__ static int own_row() { return thread_index() % tile_side; }
  [[nodiscard]] __device__ static int own_column(int j) {
    return thread_index() / tile_side * held + j;
  }

  [[nodiscard]] __device__ const child_strip* strips_at(int row) const {
    return job_.tables.child_strips +
           (task_.first_strip + size_type{row / tile_side} * task_.child_count);
  }

  [[nodiscard]] __device__ static int rows_before(const child_strip& strip, int row) {
    return strip.before + __popcll(strip.rows & ((std::uint64_t{1} << row) - 1));
  }

  __device__ __forceinline__ void add_child(child_strip rows, child_strip columns) {
    const int row = rows_before(rows, own_row());
    const auto present = static_cast<unsigned>(
        (rows.rows >> own_row() & 1U) != 0 ? columns.rows >> own_column(0) : 0);
    int column = rows_before(columns, own_column(0));
    const double* term = job_.updates + (rows.update + triangle<size_type>(column) + row);
#pragma unroll
    for (int j = 0; j < held; ++j) {
      const bool has_column = (present >> j & 1U) != 0;
      sums_[j] += has_column && row <= column ? *term : 0;
      column += has_column ? 1 : 0;
      term += has_column ? column : 0;
    }
  }

  const Plane& job_;
  assembly_tile tile_;
  large_task task_;
  double sums_[held]{};
};

template <class Job>
__global__ __launch_bounds__(assembly_threads) void assemble_tiles_kernel(const Job job,
                                                                          interval items) {
  if (is_shut(job.is_open)) {
    return;
  }
  __shared__ double staged[tile_side * tile_side];
  const auto& plane = job.plane();
  tile_assembler tile{plane, job.tables.assembly_tiles[items.low + job.item()]};
  tile.add_sparse_part(staged);
  tile.add_dense_children();
  tile.store();
}

}  // namespace saddle::detail::direct::cuda_fronts
