#pragma once

#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/runs.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// Substitution in a band of a large front. Its columns hold R, the inverse of its triangle of L^T,
// and U, the rest of L D. With b and x the band's own rows, and c and z the front's others:
//
//   forward    y = R^T b,       c = c - U D^-1 y
//   backward   y = y - U^T z,   x = R D^-1 y
//
// So each sweep has a product along the columns, and then one along the rows.
namespace saddle::detail::direct::cuda_fronts {

inline constexpr int product_threads = product_warps * warp_lanes;
static_assert(product_threads >= band_width && product_rows == warp_lanes);

template <class Number>
class band_product {
 public:
  __device__ band_product(const solve_job<Number>& job, interval items)
      : job_{job},
        side_{job.side()},
        tile_{job.tables.tiles[items.low + job.item()]},
        front_{job.tables.tasks[tile_.task].front},
        band_{job.tables.tasks[tile_.task].pivots} {}

  /// A warp for each column.
  template <sweep Sweep>
  __device__ void along_columns(Number* vector) const {
    constexpr bool forward = Sweep == sweep::forward;
    const int pivot = tile_.row + warp_index();
    const interval rows = forward ? interval{tile_.row, band_.high} : interval{0, band_.low};
    const interval own_rows{forward ? pivot + 1 : 0, pivot < band_.high ? rows.high : 0};
    Number sum = 0;
    for (int first = rows.low; first < rows.high; first += product_threads) {
      Number loaded[product_warps];
#pragma unroll
      for (int k = 0; k < product_warps; ++k) {
        const int row = first + k * warp_lanes + lane_index();
        loaded[k] = own_rows.holds(row) ? column(pivot)[row] : 0;
      }
      if (first > rows.low) {
        __syncthreads();
      }
      const int row = first + thread_index();
      vector[thread_index()] = row >= rows.high ? 0 : forward ? right_side(row) : solution(row);
      __syncthreads();
#pragma unroll
      for (int k = 0; k < product_warps; ++k) {
        sum = fma(loaded[k], vector[k * warp_lanes + lane_index()], sum);
      }
    }
    sum = reduce_warp(sum, combine::sum{});
    if (lane_index() == 0 && pivot < band_.high) {
      halfway(pivot) = forward ? vector[warp_index()] + sum : halfway(pivot) - sum;
    }
  }

  /// A lane for each row, while the warps deal out the columns.
  template <sweep Sweep>
  __device__ void along_rows(Number* vector, Number (*sums)[product_rows]) const {
    constexpr bool forward = Sweep == sweep::forward;
    constexpr int batch = 16;
    const int row = tile_.row + lane_index();
    const bool exists = row < (forward ? band_.low : band_.high);
    const int own_end = !exists ? 0 : forward ? band_.high : row;
    const int end = forward ? band_.high : smaller(tile_.row + product_rows, band_.high);
    Number before = 0;
    Number sum = 0;
    factor_pointer<Number> next = column(band_.low + warp_index()) + row;
#pragma unroll 1
    for (int first = band_.low; first < end; first += batch * product_warps) {
      Number loaded[batch];
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const int pivot = first + k * product_warps + warp_index();
        loaded[k] = pivot < own_end ? *next : 0;
        next += size_type{product_warps} * front_.stride();
      }
      if (first == band_.low) {
        const int pivot = band_.low + thread_index();
        vector[thread_index()] =
            pivot < end ? job_.inverses.times(front_.column_of(pivot), &halfway(pivot), -1) : 0;
        if (forward && exists && warp_index() == product_warps - 1) {
          before = right_side(row);
        }
        __syncthreads();
      }
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        sum = fma(loaded[k], vector[first - band_.low + k * product_warps + warp_index()], sum);
      }
    }
    sums[warp_index()][lane_index()] = sum;
    __syncthreads();
    if (exists && warp_index() == product_warps - 1) {
#pragma unroll
      for (int warp = 0; warp < product_warps - 1; ++warp) {
        sum += sums[warp][lane_index()];
      }
      if constexpr (forward) {
        pass_on(row, before - sum);
      } else {
        side_.values[front_.column_of(row)] = vector[row - band_.low] + sum;
      }
    }
  }

 private:
  [[nodiscard]] __device__ factor_pointer<Number> column(int pivot) const {
    return job_.factors + front_.large_column(pivot);
  }

  [[nodiscard]] __device__ Number& halfway(int pivot) const {
    return side_.halfway[front_.first_scratch_row + pivot];
  }

  /// As the earlier bands left it.
  [[nodiscard]] __device__ Number right_side(int row) const {
    return band_.high == front_.order ? assembled_row(job_, side_, front_, row)
                                      : side_.partial[front_.first_scratch_row + row];
  }

  __device__ void pass_on(int row, Number value) const {
    (band_.low == front_.updates ? side_.terms[job_.tables.row_slots[front_.first_update_row + row]]
                                 : side_.partial[front_.first_scratch_row + row]) = value;
  }

  [[nodiscard]] __device__ Number solution(int row) const {
    return side_
        .values[row < front_.updates ? job_.tables.update_columns[front_.first_update_row + row]
                                     : front_.column_of(row)];
  }

  const solve_job<Number>& job_;
  solve_side<Number> side_;
  task_tile tile_;
  const front_shape& front_;
  interval band_;
};

template <sweep Sweep, class Number>
__global__ __launch_bounds__(product_threads, 2 / part_count<Number>) void column_products_kernel(
    const solve_job<Number> job, interval items) {
  __shared__ Number vector[product_threads];
  if (!is_shut(job.is_open)) {
    band_product{job, items}.template along_columns<Sweep>(vector);
  }
}

template <sweep Sweep, class Number>
__global__ __launch_bounds__(product_threads, 2 / part_count<Number>) void row_products_kernel(
    const solve_job<Number> job, interval items) {
  __shared__ Number vector[product_threads];
  __shared__ Number sums[product_warps][product_rows];
  if (!is_shut(job.is_open)) {
    band_product{job, items}.template along_rows<Sweep>(vector, sums);
  }
}

}  // namespace saddle::detail::direct::cuda_fronts
