#pragma once

#include <saddle/batched/detail/shared/mma.cuh>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>

namespace saddle::detail::direct::cuda_fronts {

inline constexpr int update_threads = 128;

/// Some pivots' columns, at a tile's rows and at its columns. The padding spreads each of the
/// tensor cores' operands over all banks.
struct update_operands {
  static constexpr int depth = 16;

  double scaled[depth][tile_side + 4];
  double negated_multipliers[depth][tile_side + 4];
};

/// A block takes the product of some pivots' columns from a tile, and each warp from a quarter.
template <class Plane>
class tile_updater {
 public:
  __device__ tile_updater(const Plane& job, const task_tile& tile)
      : job_{job}, tile_{tile}, task_{job.tables.tasks[tile.task]}, product_{job.product(0)} {}

  __device__ __forceinline__ void run(update_operands (&stages)[2]) {
    const interval pivots = task_.pivots;
    fetch(pivots.low);
    // The inverse's rows for these pivots have not been written before.
    for_each_sum(pivots.high, [](double& sum, const double& entry) { sum = entry; });
    int stage = 0;
#pragma unroll 1
    for (int number = 1;; ++number) {
#pragma unroll 1
      for (int first = pivots.low; first < pivots.high; first += depth, stage ^= 1) {
        put(first, stages[stage]);
        __syncthreads();
        if (first + depth < pivots.high) {
          fetch(first + depth);
        }
        multiply(stages[stage]);
      }
      if (number == Plane::product_count) {
        break;
      }
      product_ = job_.product(number);
      fetch(pivots.low);
    }
    for_each_sum(pivots.low, [](double sum, double& entry) { entry = sum; });
  }

 private:
  static constexpr int depth = update_operands::depth;
  static constexpr int quarter = tile_side / 2;
  static constexpr int row_parts = quarter / mma_rows;
  static constexpr int column_parts = quarter / mma_columns;
  /// Half a warp fetches each pivot's column.
  static constexpr int fetchers = warp_lanes / 2;
  static constexpr int fetched_rows = tile_side / fetchers;
  static constexpr int fetched_pivots = depth * fetchers / update_threads;

  /// A thread's part of one pivot's column.
  struct fetched_column {
    double at_rows[fetched_rows];
    double at_columns[fetched_rows];
    double inverse;
  };

  [[nodiscard]] __device__ static int own_pivot(int k) {
    return k * (update_threads / fetchers) + thread_index() / fetchers;
  }
  [[nodiscard]] __device__ static int own_row(int k) {
    return k * fetchers + thread_index() % fetchers;
  }
  [[nodiscard]] __device__ static int first_row() {
    return warp_index() % 2 * quarter + lane_index() / 4;
  }
  [[nodiscard]] __device__ static int first_column() { return warp_index() / 2 * quarter; }

  /// Visits the entries of the triangle, and those of the inverse from that row.
  template <class Visit>
  __device__ __forceinline__ void for_each_sum(int first_inverse_row, const Visit& visit) {
    const large_task task = task_;
    const task_tile tile = tile_;
    const interval inverse_rows{first_inverse_row, task.reach.high};
#pragma unroll
    for (int j = 0; j < 2 * column_parts; ++j) {
      const int column =
          tile.column + first_column() + j / 2 * mma_columns + lane_index() % 4 * 2 + j % 2;
      double* const entries = large_column_in(job_, task, column) + tile.row + first_row();
      const int last_row = column < task.pivots.low ? column : -1;
#pragma unroll
      for (int i = 0; i < 2 * row_parts; ++i) {
        const int row = tile.row + first_row() + i * (mma_rows / 2);
        if ((inverse_rows.holds(row) ? 0 : row) <= last_row) {
          visit(sums_[i / 2][j / 2][i % 2 * 2 + j % 2], entries[i * (mma_rows / 2)]);
        }
      }
    }
  }

  /// What lies beyond the task's rows or columns reaches only sums that are dropped.
  __device__ __forceinline__ void fetch(int first) {
#pragma unroll
    for (int j = 0; j < fetched_pivots; ++j) {
      const int pivot = smaller(first + own_pivot(j), task_.pivots.high - 1);
      const size_type column = task_.front.large_column(pivot) + own_row(0);
#pragma unroll
      for (int k = 0; k < fetched_rows; ++k) {
        fetched_[j].at_rows[k] = (product_.left + column + tile_.row)[k * fetchers];
        fetched_[j].at_columns[k] = (product_.right + column + tile_.column)[k * fetchers];
      }
      fetched_[j].inverse =
          product_.inverses[size_type{task_.front.column_of(pivot)} * product_.inverse_stride];
    }
  }

  __device__ __forceinline__ void put(int first, update_operands& to) {
    const bool has_inverse_rows =
        task_.reach.high > task_.pivots.low && tile_.row + tile_side > task_.pivots.low;
    const bool is_plain = !has_inverse_rows && job_.inverses.pair_flags == nullptr &&
                          first + depth <= task_.pivots.high;
#pragma unroll
    for (int j = 0; j < fetched_pivots; ++j) {
#pragma unroll
      for (double& entry : fetched_[j].at_columns) {
        entry *= -(product_.sign * fetched_[j].inverse);
      }
      if (!is_plain) {
        amend(first + own_pivot(j), fetched_[j]);
      }
#pragma unroll
      for (int k = 0; k < fetched_rows; ++k) {
        to.scaled[own_pivot(j)][own_row(k)] = fetched_[j].at_rows[k];
        to.negated_multipliers[own_pivot(j)][own_row(k)] = fetched_[j].at_columns[k];
      }
    }
  }

  __device__ __forceinline__ void amend(int pivot, fetched_column& column) const {
    if (pivot >= task_.pivots.high) {
      column = {};
      return;
    }
    // The inverse has a unit triangle where the front keeps the panel's diagonal block.
#pragma unroll
    for (int k = 0; k < fetched_rows; ++k) {
      const int row = tile_.row + own_row(k);
      const double unit = row == pivot ? product_.unit : 0;
      column.at_rows[k] =
          interval{task_.pivots.low, pivot + 1}.holds(row) ? unit : column.at_rows[k];
    }
    if (const inverse_row by = job_.inverses.row(task_.front.column_of(pivot)); by.partner != 0) {
      const double* const partner =
          product_.right + task_.front.large_column(pivot - by.partner) + tile_.column;
#pragma unroll
      for (int k = 0; k < fetched_rows; ++k) {
        column.at_columns[k] = fma(-by.beside, partner[own_row(k)], column.at_columns[k]);
      }
    }
  }

  __device__ __forceinline__ void multiply(const update_operands& from) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
    for (int first = 0; first < depth; first += mma_depth) {
      const double* const left = from.scaled[first + lane_index() % 4] + first_row();
      const double* const right =
          from.negated_multipliers[first + lane_index() % 4] + first_column() + lane_index() / 4;
#pragma unroll
      for (int i = 0; i < row_parts; ++i) {
#pragma unroll
        for (int j = 0; j < column_parts; ++j) {
          mma(sums_[i][j], left[i * mma_rows], left[i * mma_rows + mma_rows / 2],
              right[j * mma_columns]);
        }
      }
    }
#else
#pragma unroll 1
    for (int k = 0; k < depth; ++k) {
      const double* const left = from.scaled[k] + first_row();
      const double* const right =
          from.negated_multipliers[k] + first_column() + lane_index() % 4 * 2;
#pragma unroll
      for (int i = 0; i < 2 * row_parts; ++i) {
#pragma unroll
        for (int j = 0; j < 2 * column_parts; ++j) {
          double& sum = sums_[i / 2][j / 2][i % 2 * 2 + j % 2];
          sum = fma(left[i * (mma_rows / 2)], right[j / 2 * mma_columns + j % 2], sum);
        }
      }
    }
#endif
  }

  const Plane& job_;
  const task_tile& tile_;
  const large_task& task_;
  real_product product_;
  double sums_[row_parts][column_parts][4]{};
  fetched_column fetched_[fetched_pivots];
};

template <class Job>
__global__ __launch_bounds__(update_threads, 3) void update_tiles_kernel(const Job job,
                                                                         interval items) {
  if (is_shut(job.is_open)) {
    return;
  }
  __shared__ update_operands stages[2];
  const auto& plane = job.plane();
  tile_updater tile{plane, job.tables.tiles[items.low + job.item()]};
  tile.run(stages);
}

}  // namespace saddle::detail::direct::cuda_fronts
