#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/register_front.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>

namespace saddle::detail::direct::cuda_fronts {

/// A slice of the panel's other rows, and after those its diagonal block.
using panel_front = register_front<16, 16, 2 * tile_side, tile_side>;

/// A block's part of a panel. Every block eliminates the diagonal block for itself, and so needs no
/// other; nothing writes to that triangle.
///
/// Rows of the identity, eliminated like the rest, become those of the inverse of the band's L. The
/// slice that lies on the diagonal block starts those of this panel.
template <class Front, class Job>
class panel_slice {
 public:
  using entry_type = typename Job::entry;
  static constexpr int height = Front::first_column;
  static constexpr int per_tile = tile_side / height;

  __device__ panel_slice(const Job& job, const task_tile& tile)
      : panel_slice{job, job.tables.tasks[tile.task], tile.row} {}

  [[nodiscard]] __device__ bool is_empty() const { return skipped() > 0 && rows_.size() <= 0; }

  __device__ __forceinline__ void load() {
    held_.for_each_entry(Front::order, [&](entry_type& entry, int i, int j) {
      const int row = Front::row_of(i);
      const int column = Front::column_of(j) - height;
      if (!is_in_slice(i)) {
        if (Front::is_in_triangle(i, j) && column < pivots_.size()) {
          entry = at(pivots_.low + row - height, column);
        }
      } else if (is_identity()) {
        entry = skipped() + row == column ? Job::one() : entry_type{};
      } else if (row < rows_.size() && column < pivots_.size()) {
        entry = at(rows_.low + row, column);
      }
    });
  }

  __device__ __forceinline__ void eliminate(const Job& job, entry_type* board) {
    const team_duty duty = rows_.low == pivots_.low  ? team_duty::pivots
                           : rows_.low < pivots_.low ? team_duty::rows
                                                     : team_duty::none;
    held_.template eliminate<kept_columns::l_times_d>(
        plan_pivots(job, {height, height + pivots_.size()}, last_column_, duty), board);
  }

  __device__ __forceinline__ void store() {
    held_.for_each_entry(Front::order, [&](entry_type entry, int i, int j) {
      const int row = Front::row_of(i);
      const int column = Front::column_of(j) - height;
      if (is_in_slice(i) && row < rows_.size() && column < pivots_.size() &&
          (!is_identity() || skipped() + row > column)) {
        at(rows_.low + row, column) = entry;
      }
    });
  }

 private:
  __device__ panel_slice(const Job& job, const large_task& task, int row)
      : pivots_{task.pivots},
        rows_{row + skipped(), row < pivots_.low    ? pivots_.low
                               : row == pivots_.low ? pivots_.high
                                                    : task.reach.high},
        last_column_{task.front.column_of(pivots_.low) + height},
        stride_{task.front.stride()},
        columns_{job.factors + task.front.large_column(pivots_.low)} {}

  /// The rows of its tile that other slices have before it.
  [[nodiscard]] __device__ static int skipped() {
    return static_cast<int>(blockIdx.x % per_tile) * height;
  }
  [[nodiscard]] __device__ static bool is_in_slice(int row_slot) {
    return row_slot * Front::row_threads < height;
  }
  [[nodiscard]] __device__ bool is_identity() const { return rows_.low - skipped() == pivots_.low; }
  [[nodiscard]] __device__ decltype(auto) at(int row, int column) const {
    return columns_[size_type{column} * stride_ + row];
  }

  interval pivots_;
  /// The slice has the first `height` of these.
  interval rows_;
  int last_column_;
  int stride_;
  decltype(Job::factors) columns_;
  Front held_;
};

template <class Job, class Front, int ResidentBlocks>
__global__ __launch_bounds__(Front::threads,
                             ResidentBlocks) void factor_panels_kernel(const Job job,
                                                                       interval items) {
  using slice_type = panel_slice<Front, Job>;
  if (is_shut(job.is_open)) {
    return;
  }
  __shared__ typename Job::entry board[Front::board_size];
  slice_type slice{job, job.tables.tiles[items.low + block_index() / slice_type::per_tile]};
  if (!slice.is_empty()) {
    slice.load();
    slice.eliminate(job, board);
    slice.store();
  }
}

}  // namespace saddle::detail::direct::cuda_fronts
