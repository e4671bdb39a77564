#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/runs.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// Substitution in a front that a thread or a warp takes.
namespace saddle::detail::direct::cuda_fronts {

/// A small front's part of one sweep.
template <sweep Sweep, class Number>
struct front_sweep {
  static constexpr bool forward = Sweep == sweep::forward;

  const solve_job<Number>& job;
  solve_side<Number> side;
  front_shape front;

  [[nodiscard]] __device__ interval pivots() const { return {front.updates, front.order}; }

  [[nodiscard]] __device__ factor_pointer<Number> column(int pivot) const {
    return job.factors + (front.factor + triangle(pivot - 1));
  }

  /// Or 0, where L has no such entry.
  [[nodiscard]] __device__ Number multiplier(int row, int pivot) const {
    return row < pivot && pivots().holds(pivot) ? column(pivot)[row] : 0;
  }

  /// Or 0, beyond the front.
  [[nodiscard]] __device__ Number input(int row) const {
    if (row >= front.order) {
      return 0;
    }
    if constexpr (forward) {
      return assembled_row(job, side, front, row);
    } else {
      const int own = front.column_of(row);
      return row < front.updates
                 ? side.values[job.tables.update_columns[front.first_update_row + row]]
                 : job.inverses.times(own, side.values + own, 1);
    }
  }

  /// Null if the row has no result.
  [[nodiscard]] __device__ Number* output(int row) const {
    return pivots().holds(row) ? side.values + front.column_of(row)
           : forward && row < front.updates
               ? side.terms + job.tables.row_slots[front.first_update_row + row]
               : nullptr;
  }
};

template <class Number>
__device__ void store_if_any(Number* to, Number value) {
  if (to != nullptr) {
    *to = value;
  }
}

template <sweep Sweep, class Number>
__device__ __forceinline__ void substitute_by_thread(const front_sweep<Sweep, Number>& own) {
  Number values[thread_order];
#pragma unroll
  for (int row = 0; row < thread_order; ++row) {
    values[row] = own.input(row);
  }
#pragma unroll
  for (int k = 1; k < thread_order; ++k) {
    const int pivot = own.forward ? thread_order - k : k;
#pragma unroll
    for (int row = 0; row < pivot; ++row) {
      Number& target = values[own.forward ? row : pivot];
      target = fma(-own.multiplier(row, pivot), values[own.forward ? pivot : row], target);
    }
  }
#pragma unroll
  for (int row = 0; row < thread_order; ++row) {
    store_if_any(own.output(row), values[row]);
  }
}

/// Each lane has a row, and passes it round once it is final. `input()` is called once the first
/// loads of `entry(row, pivot)` are on their way.
template <sweep Sweep, int Batch, class Number, class Entry, class Input>
[[nodiscard]] __device__ __forceinline__ Number substitute_in_lanes(interval pivots,
                                                                    const Entry& entry,
                                                                    const Input& input) {
  constexpr bool forward = Sweep == sweep::forward;
  const int lane = lane_index();
  const auto source_of = [&](int step) { return forward ? pivots.high - 1 - step : step; };
  const int steps = forward ? pivots.size() : pivots.high - 1;
  const int own_steps = forward              ? smaller(steps, pivots.high - 1 - lane)
                        : pivots.holds(lane) ? lane
                                             : 0;
  Number value = 0;
  int first = 0;
#pragma unroll 1
  do {
    Number loaded[Batch];
#pragma unroll
    for (int k = 0; k < Batch; ++k) {
      const int source = source_of(first + k);
      loaded[k] = first + k >= own_steps ? 0 : forward ? entry(lane, source) : entry(source, lane);
    }
    if (first == 0) {
      value = input();
    }
#pragma unroll
    for (int k = 0; k < Batch; ++k) {
      value = fma(-loaded[k], shuffle_from(value, source_of(first + k)), value);
    }
    first += Batch;
  } while (first < steps);
  return value;
}

template <sweep Sweep, class Number>
__device__ __forceinline__ void substitute_by_warp(const front_sweep<Sweep, Number>& own) {
  Number* const output = own.output(lane_index());
  const Number value = substitute_in_lanes<Sweep, 8, Number>(
      own.pivots(), [&](int row, int pivot) { return own.column(pivot)[row]; },
      [&] { return own.input(lane_index()); });
  __syncwarp();  // The lanes of a pair have read each other's.
  store_if_any(output, value);
}

}  // namespace saddle::detail::direct::cuda_fronts
