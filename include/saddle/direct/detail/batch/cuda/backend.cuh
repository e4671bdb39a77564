#pragma once

#include <saddle/core/block_shape.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/batch/backend.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/plan/stages.hpp>

namespace saddle::detail::direct::batch {

/// A block, each of whose threads has one member.
struct cuda_crew {
  using real = double;

  static constexpr int slots_in_flight = 8;
  static constexpr bool sums_two_tiles_at_once = true;

  __device__ static int first_lane() { return thread_index() % group_width; }
  __device__ static bool leads() { return thread_index() < group_width; }
  __device__ static void sync() { __syncthreads(); }
  __device__ static bool any(real flag) { return __syncthreads_or(flag != 0) != 0; }

  template <class Step>
  __device__ __forceinline__ static void for_each(int first, int end, const Step& step) {
#pragma unroll 1
    for (unsigned k = first + threadIdx.x / group_width; k < static_cast<unsigned>(end);
         k += blockDim.x / group_width) {
      step(static_cast<int>(k));
    }
  }

  /// A round of tasks meets between its halves only if it has some that others wait for.
  template <class Work>
  __device__ __forceinline__ static void in_halves(int first, int awaited_end, int end,
                                                   const Work& work) {
#pragma unroll 1
    for (unsigned round = first; round < static_cast<unsigned>(end);
         round += blockDim.x / group_width) {
      const unsigned k = round + threadIdx.x / group_width;
      decltype(work.begin(0)) carried;
      if (k < static_cast<unsigned>(end)) {
        carried = work.begin(static_cast<int>(k));
      }
      if (round < static_cast<unsigned>(awaited_end)) {
        __syncthreads();
      }
      if (k < static_cast<unsigned>(end)) {
        work.finish(carried);
      }
    }
  }

  template <class Merge>
  __device__ static real merge(real value, const Merge& how) {
    __shared__ real partial[most_block_threads / warp_lanes][group_width];
    for (int distance = group_width; distance < warp_lanes; distance *= 2) {
      value = how(value, __shfl_xor_sync(whole_warp, value, distance));
    }
    if (lane_index() < group_width) {
      partial[warp_index()][first_lane()] = value;
    }
    __syncthreads();
    value = partial[0][first_lane()];
#pragma unroll 1
    for (unsigned warp = 1; warp < blockDim.x / warp_lanes; ++warp) {
      value = how(value, partial[warp][first_lane()]);
    }
    __syncthreads();
    return value;
  }
};

/// This sets a thread's registers, of which complex numbers need twice as many.
template <class Family, class Step>
inline constexpr int most_threads = Step::resident_threads / Family::parts;

template <class Family, class Step>
__global__ __launch_bounds__(most_threads<Family, Step>,
                             1) void step_kernel(const __grid_constant__ batch_arrays batch,
                                                 const Step step, size_type first_group,
                                                 unsigned job_count) {
  const group<Family, cuda_crew> members{batch, {}, first_group + blockIdx.x / job_count};
  if (!members.is_idle()) {
    step(members, static_cast<int>(blockIdx.x % job_count));
  }
}

/// Each step is a launch, with a block for each job of each group.
template <>
struct backend<device_space> {
  /// Estimated for an H100, on power-flow Jacobians.
  static constexpr tuning tuned{.is_serial = false,
                                .first_stage = {.levels = 8, .tiles = 320},
                                .later_stages = {.levels = 16, .tiles = 512},
                                .crowded_products = 2048,
                                .loose_tasks = 512};

  template <class Family, class Program>
  static void run(const cuda_executor& exec, const batch_arrays& batch, const Program& program) {
    program([&]<class Step>(const Step& step, int job_count) {
      const size_type at_once = most_blocks / larger(job_count, 1);
      for (size_type first = 0; first < batch.group_count(); first += at_once) {
        const size_type groups = smaller(batch.group_count() - first, at_once);
        launch(exec, step_kernel<Family, Step>,
               {groups * job_count, smaller(step.threads, most_threads<Family, Step>)}, batch, step,
               first, job_count);
      }
    });
  }
};

}  // namespace saddle::detail::direct::batch
