#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/solver/detail/krylov/projection.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>

// A block takes a tile of rows at a time. To subtract, each thread takes a row. To measure, each
// warp takes a basis vector, whose tile the subtraction has just brought into the cache.
namespace saddle::detail::krylov {

inline constexpr int projection_warps = projection_tile / warp_lanes;

template <class Wide>
__device__ Wide warp_sum(Wide value) {
  return reduce_warp(value, [](Wide a, Wide b) { return a + b; });
}

/// Row i of w, once the basis has been subtracted if that is asked for.
template <real_or_complex T>
__device__ wide<T> projected_row(const projection<T>& job, sweep_plan plan, size_type i) {
  wide<T> value = widen(job.w[i]);
  if (job.coefficients == nullptr) {
    return value;
  }
#pragma unroll 8
  for (int k = 0; k < plan.count; ++k) {
    value = value - job.coefficients[k] * widen(job.basis[k * job.stride + i]);
  }
  return store(job.w[i], plan.scale * value);
}

/// Leaves each block's sum k in `partials[k * blocks + block]`.
template <real_or_complex T>
__global__ __launch_bounds__(projection_tile, 4) void project_kernel(const projection<T> job,
                                                                     wide<T>* partials) {
  __shared__ wide<T> tile[projection_tile];
  const sweep_plan plan = *job.plan;
  if (plan.count == 0) {
    return;
  }
  const size_type own = block_index() * projection_tile;
  for (size_type first = own; first == own || first < job.size;
       first += size_type{gridDim.x} * projection_tile) {
    const size_type i = first + thread_index();
    tile[thread_index()] = i < job.size ? projected_row(job, plan, i) : wide<T>{};
    if (job.sums == nullptr) {
      continue;
    }
    __syncthreads();
    const auto rows = static_cast<int>(smaller(job.size - first, projection_tile));
    for (int k = warp_index(); k <= plan.count; k += projection_warps) {
      const T* const vector = job.basis + k * job.stride + first;
      wide<T>* const partial = partials + k * size_type{gridDim.x} + block_index();
      wide<T> sum = lane_index() == 0 && first != own ? *partial : wide<T>{};
      wide<T> loaded[projection_warps];
#pragma unroll
      for (int part = 0; part < projection_warps; ++part) {
        const int row = part * warp_lanes + lane_index();
        loaded[part] = row < rows ? widen(vector[row]) : wide<T>{};
      }
#pragma unroll
      for (int part = 0; part < projection_warps; ++part) {
        sum = sum + inner(loaded[part], tile[part * warp_lanes + lane_index()]);
      }
      sum = warp_sum(sum);
      if (lane_index() == 0) {
        *partial = sum;
      }
    }
    __syncthreads();
  }
}

/// A block of one warp adds up each sum.
template <real_or_complex T>
__global__ __launch_bounds__(warp_lanes) void finish_projection_kernel(const projection<T> job,
                                                                       int blocks) {
  if (job.plan->count == 0) {
    return;
  }
  wide<T> sum{};
#pragma unroll 16
  for (int block = lane_index(); block < blocks; block += warp_lanes) {
    sum = sum + job.partials[block_index() * blocks + block];
  }
  sum = warp_sum(sum);
  if (lane_index() == 0) {
    job.sums[block_index()] = sum;
  }
}

template <real_or_complex T>
void project(const cuda_executor& exec, const projection<T>& job) {
  const auto blocks = static_cast<int>(projection_shares(job.size));
  launch(exec, project_kernel<T>, {blocks, projection_tile}, job,
         blocks == 1 ? job.sums : job.partials);
  if (blocks > 1 && job.sums != nullptr) {
    launch(exec, finish_projection_kernel<T>, {job.most + 1, warp_lanes}, job, blocks);
  }
}

}  // namespace saddle::detail::krylov
