#pragma once

#include <saddle/batched/detail/shared/async_copy.cuh>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/front_sweep.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// Substitution in small fronts, by the same teams that factor them.
namespace saddle::detail::direct::cuda_fronts {

/// Starts to copy a complex entry of a factor to shared memory.
__device__ inline void fetch_entry(factor_pointer<complex_number> global, complex_number* shared) {
  fetch_element(global.first, &shared->real);
  fetch_element(global.first + global.stride, &shared->imag);
}

__device__ inline void fetch_entry(const double* global, double* shared) {
  fetch_element(global, shared);
}

template <class Number>
struct block_sweep_memory {
  Number values[block_order];
  /// By columns.
  Number diagonal_block[warp_lanes][warp_lanes + 1];
  Number partial_sums[group_warps][block_order];
};

/// A block takes a strip of 32 columns at a time. All warps load it and multiply by its rectangle,
/// and the first substitutes in its triangle.
template <sweep Sweep, class Number>
class block_substitution {
 public:
  __device__ block_substitution(const front_sweep<Sweep, Number>& own,
                                block_sweep_memory<Number>& shared)
      : own_{own}, shared_{shared} {}

  __device__ __forceinline__ void run() {
    if (thread_index() < block_order) {
      shared_.values[thread_index()] = own_.input(thread_index());
    }
#pragma unroll 1
    for (interval left = own_.pivots(); left.size() > 0;) {
      load_strip(left);
      substitute();
    }
    if (Number* const output = own_.output(thread_index())) {
      *output = shared_.values[thread_index()];
    }
  }

 private:
  static constexpr int columns = warp_lanes / group_warps;
  static constexpr int rows = block_order / warp_lanes;

  [[nodiscard]] __device__ int column_of(int j) const {
    return strip_.low + j * group_warps + warp_index();
  }
  [[nodiscard]] __device__ static int row_of(int i) { return i * warp_lanes + lane_index(); }

  /// Takes the next strip off the pivots that are `left`.
  __device__ __forceinline__ void load_strip(interval& left) {
    strip_ = left;
    if constexpr (Sweep == sweep::forward) {
      left.high = strip_.low = larger(left.high - warp_lanes, left.low);
    } else {
      left.low = strip_.high = smaller(left.low + warp_lanes, left.high);
    }
#pragma unroll
    for (int j = 0; j < columns; ++j) {
      const factor_pointer<Number> column = own_.column(column_of(j)) + lane_index();
      const bool exists = column_of(j) < strip_.high;
      if (exists && strip_.low + lane_index() < column_of(j)) {
        fetch_entry(column + strip_.low,
                    &shared_.diagonal_block[j * group_warps + warp_index()][lane_index()]);
      }
#pragma unroll
      for (int i = 0; i < rows; ++i) {
        rectangle_[j][i] = exists && row_of(i) < strip_.low ? column[i * warp_lanes] : 0;
      }
    }
    commit_fetches();
  }

  __device__ __forceinline__ void substitute() {
    await_fetches<0>();
    __syncthreads();
    if constexpr (Sweep == sweep::forward) {
      solve_triangle();
      subtract_from_rows();
    } else {
      subtract_from_columns();
      solve_triangle();
    }
  }

  __device__ __forceinline__ void solve_triangle() {
    if (warp_index() == 0) {
      const int row = strip_.low + lane_index();
      const Number value = substitute_in_lanes<Sweep, 4, Number>(
          {0, strip_.size()}, [&](int i, int j) { return shared_.diagonal_block[j][i]; },
          [&] { return row < strip_.high ? shared_.values[row] : 0; });
      if (row < strip_.high) {
        shared_.values[row] = value;
      }
    }
    __syncthreads();
  }

  __device__ __forceinline__ void subtract_from_rows() {
    Number sums[rows]{};
#pragma unroll
    for (int j = 0; j < columns; ++j) {
      const Number solved = column_of(j) < strip_.high ? shared_.values[column_of(j)] : 0;
#pragma unroll
      for (int i = 0; i < rows; ++i) {
        sums[i] = fma(rectangle_[j][i], solved, sums[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      shared_.partial_sums[warp_index()][row_of(i)] = sums[i];
    }
    __syncthreads();
    if (thread_index() < strip_.low) {
#pragma unroll
      for (const auto& of_warp : shared_.partial_sums) {
        shared_.values[thread_index()] -= of_warp[thread_index()];
      }
    }
  }

  __device__ __forceinline__ void subtract_from_columns() {
    Number sums[columns]{};
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      const Number solved = row_of(i) < strip_.low ? shared_.values[row_of(i)] : 0;
#pragma unroll
      for (int j = 0; j < columns; ++j) {
        sums[j] = fma(rectangle_[j][i], solved, sums[j]);
      }
    }
#pragma unroll
    for (Number& sum : sums) {
      sum = reduce_warp(sum, combine::sum{});
    }
#pragma unroll
    for (int j = 0; j < columns; ++j) {
      if (lane_index() == 0 && column_of(j) < strip_.high) {
        shared_.values[column_of(j)] -= sums[j];
      }
    }
    __syncthreads();
  }

  front_sweep<Sweep, Number> own_;
  block_sweep_memory<Number>& shared_;
  interval strip_;
  Number rectangle_[columns][rows];
};

template <sweep Sweep, class Number>
__global__ __launch_bounds__(tiny_threads) void solve_tiny_kernel(const solve_job<Number> job,
                                                                  interval items) {
  const size_type index = items.low + size_type{job.item()} * tiny_threads + thread_index();
  if (is_shut(job.is_open) || index >= items.high) {
    return;
  }
  const front_shape front = job.tables.shapes[index];
  substitute_by_thread<Sweep, Number>({job, job.side(), front});
}

template <sweep Sweep, class Number>
__global__ __launch_bounds__(group_threads, 4 - part_count<Number>) void solve_groups_kernel(
    const solve_job<Number> job, interval items) {
  constexpr bool forward = Sweep == sweep::forward;
  if (is_shut(job.is_open)) {
    return;
  }
  __shared__ block_sweep_memory<Number> shared;
  const auto [first, end] = job.tables.groups[items.low + job.item()];
  prefetch(job.tables.rounds, first.round, end.round);
  prefetch(job.tables.shapes, first.front, end.front);
  prefetch(forward ? job.tables.row_slots : job.tables.update_columns, first.update_row,
           end.update_row);
  prefetch(job.tables.row_runs, first.row_run, forward ? end.row_run : first.row_run);
  prefetch(job.factors, first.factor, end.factor);
  const solve_side<Number> side = job.side();
#pragma unroll 1
  for (interval left{first.round, end.round}; left.size() > 0;) {
    const group_round round = job.tables.rounds[forward ? left.low++ : --left.high];
#pragma unroll 1
    for (int index = round.first; index < round.first_of_warps; ++index) {
      block_substitution<Sweep, Number>{{job, side, job.tables.shapes[index]}, shared}.run();
    }
#pragma unroll 1
    for (int index = round.first_of_warps + warp_index(); index < round.end; index += group_warps) {
      substitute_by_warp<Sweep, Number>({job, side, job.tables.shapes[index]});
    }
    __syncthreads();
  }
}

}  // namespace saddle::detail::direct::cuda_fronts
