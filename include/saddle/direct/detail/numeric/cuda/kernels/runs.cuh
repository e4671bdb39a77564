#pragma once

#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>

// The sums of the terms that children have left for their parent.
namespace saddle::detail::direct::cuda_fronts {

inline constexpr int chunk_threads = chunk_warps * warp_lanes;

/// Of every `stride`-th term, in order. A few loads at a time are under way.
template <class Entry, class Pointer>
__device__ Entry sum_of(Pointer terms, interval run, int stride = 1) {
  constexpr int batch = 4;
  Entry sum{};
#pragma unroll 1
  for (int first = run.low; first < run.high; first += batch * stride) {
    Entry loaded[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      loaded[k] = first + k * stride < run.high ? terms[first + k * stride] : Entry{};
    }
#pragma unroll
    for (const Entry term : loaded) {
      sum += term;
    }
  }
  return sum;
}

struct placed_run {
  interval terms;
  int place;
};

/// Empty if `run` is past the last of `runs`.
template <class Job>
__device__ placed_run fetch_run(const Job& job, interval runs, int run) {
  const entry_run* const table = job.tables.entry_runs;
  return run < runs.high
             ? placed_run{{table[run].first_term, table[run + 1].first_term}, table[run].place}
             : placed_run{};
}

/// Adds every `stride`-th run to its place, from `first`, which has been `fetched`.
template <class Job, class Entry>
__device__ void add_runs(const Job& job, interval runs, int first, int stride, placed_run fetched,
                         Entry* places) {
  for (int run = first; run < runs.high; run += stride) {
    const placed_run next = fetch_run(job, runs, run + stride);
    places[fetched.place] += sum_of<Entry>(job.terms, fetched.terms);
    fetched = next;
  }
}

template <class Number>
[[nodiscard]] __device__ interval run_of_row(const solve_job<Number>& job, const front_shape& front,
                                             int row) {
  if (front.first_row_run == front_shape::no_runs) {
    return {};
  }
  const int* const run = job.tables.row_runs + front.first_row_run + row;
  return {run[0], run[1]};
}

/// A front's right-hand side, before any of its pivots is eliminated.
template <class Number>
[[nodiscard]] __device__ Number assembled_row(const solve_job<Number>& job,
                                              const solve_side<Number>& side,
                                              const front_shape& front, int row) {
  const Number own = row < front.updates ? 0 : side.values[front.column_of(row)];
  return own + sum_of<Number>(side.terms, run_of_row(job, front, row));
}

template <class Number>
__device__ void sum_chunk(const run_chunk* chunks, interval items, int block, Number* terms) {
  const int item = items.low + block * chunk_warps + warp_index();
  const run_chunk chunk = item < items.high ? chunks[item] : run_chunk{};
  const interval own{chunk.first_term + lane_index(), chunk.first_term + chunk.count};
  const Number sum = reduce_warp(sum_of<Number>(terms, own, warp_lanes), combine::sum{});
  if (item < items.high && lane_index() == 0) {
    terms[chunk.sum] = sum;
  }
}

template <class Job>
__global__ __launch_bounds__(chunk_threads) void entry_chunks_kernel(const Job job,
                                                                     interval items) {
  if (!is_shut(job.is_open)) {
    sum_chunk(job.tables.chunks, items, static_cast<int>(job.item()), job.plane().terms);
  }
}

template <class Number>
__global__ __launch_bounds__(chunk_threads) void row_chunks_kernel(const solve_job<Number> job,
                                                                   interval items) {
  if (!is_shut(job.is_open)) {
    sum_chunk(job.tables.chunks, items, job.item(), job.side().terms);
  }
}

}  // namespace saddle::detail::direct::cuda_fronts
