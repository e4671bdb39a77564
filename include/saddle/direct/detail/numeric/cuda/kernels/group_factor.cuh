#pragma once

#include <cstddef>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/register_front.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/small_assembly.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>

// A block climbs its group of fronts, each of which it or one of its warps factors on chip.
namespace saddle::detail::direct::cuda_fronts {

using warp_front = register_front<8, 4, warp_order>;
using block_front = register_front<16, 16, block_order>;

static_assert(block_front::threads == group_threads);

/// Reads the tables again, which spares registers while the front is eliminated.
template <class Front, class Job, class Entry>
__device__ __forceinline__ void store_front(const Job& job, int index, Front& held, Entry* packed) {
  const front_shape shape = job.tables.shapes[index];
  const small_front front = job.tables.fronts[index];
  const bool is_listed = front.update < 0;
  const interval stored{is_listed ? shape.updates : 0, shape.order};
  held.for_each_entry(shape.order, [&](Entry entry, int i, int j) {
    const int column = Front::column_of(j);
    const int last = column < shape.updates ? column : column - 1;
    const auto start =
        column < shape.updates ? job.updates + front.update : job.factors + shape.factor;
    if (Front::row_of(i) <= last && stored.holds(column)) {
      (start + triangle(last))[Front::row_of(i)] = entry;
    }
  });
  if (is_listed) {
    held.for_each_entry(shape.updates, [&](Entry entry, int i, int j) {
      if (Front::is_in_triangle(i, j)) {
        packed[triangle(Front::column_of(j)) + Front::row_of(i)] = entry;
      }
    });
    Front::synchronize();
    store_listed<Front>(job, shape, front, packed);
  }
}

template <class Front, class Job, class Entry>
__device__ __forceinline__ void factor_front(const Job& job, int index, Entry* shared) {
  const front_shape shape = job.tables.shapes[index];
  const small_front front = job.tables.fronts[index];
  Entry* const packed = shared + Front::board_size;
  assemble_front<Front>(job, shape, front, job.tables.fronts[index + 1].first_child,
                        reinterpret_cast<std::uint8_t*>(shared), packed);
  Front held;
  held.for_each_entry(shape.order, [&](Entry& entry, int i, int j) {
    const Entry loaded = packed[triangle(Front::column_of(j)) + Front::row_of(i)];
    entry = Front::is_in_triangle(i, j) ? loaded : Entry{};
  });
  const interval pivots{shape.updates, shape.order};
  held.template eliminate<kept_columns::l>(
      plan_pivots(job, pivots, shape.last_column, team_duty::pivots), shared);
  store_front(job, index, held, packed);
}

/// The entries of shared memory that a team needs for fronts up to that order.
template <class Front>
SADDLE_HOST_DEVICE constexpr int team_room(int order) {
  return Front::board_size + triangle(round_up(order, Front::row_threads));
}

[[nodiscard]] __device__ inline int warp_room(const factor_job& /*job*/) {
  return team_room<warp_front>(warp_order);
}

inline std::size_t group_shared_bytes(int largest_order) {
  return sizeof(double) * larger(group_warps * team_room<warp_front>(warp_order),
                                 team_room<block_front>(largest_order));
}

// Before compute capability 8.0, shared memory holds only one block, which may as well not spill.
#if __CUDA_ARCH__ >= 800
inline constexpr int least_resident_groups = groups_per_multiprocessor;
#else
inline constexpr int least_resident_groups = 1;
#endif

template <class Job, class WarpFront, class BlockFront>
__global__ __launch_bounds__(group_threads,
                             least_resident_groups) void factor_groups_kernel(const Job job,
                                                                              interval items) {
  if (is_shut(job.is_open)) {
    return;
  }
  const auto [first, end] = job.tables.groups[items.low + block_index()];
  prefetch(job.tables.rounds, first.round, end.round);
  prefetch(job.tables.shapes, first.front, end.front);
  prefetch(job.tables.fronts, first.front, end.front);
  prefetch(job.tables.children, first.child, end.child);
  prefetch(job.tables.entry_runs, first.entry_run, end.entry_run);
  auto* const shared = dynamic_shared<typename Job::entry>();
  for (int k = first.round; k < end.round; ++k) {
    const group_round round = job.tables.rounds[k];
    for (int front = round.first; front < round.first_of_warps; ++front) {
      factor_front<BlockFront>(job, front, shared);
    }
    if (round.first < round.first_of_warps && round.first_of_warps < round.end) {
      __syncthreads();
    }
    for (int front = round.first_of_warps + warp_index(); front < round.end; front += group_warps) {
      factor_front<WarpFront>(job, front, shared + warp_index() * warp_room(job));
    }
    __syncthreads();
  }
}

}  // namespace saddle::detail::direct::cuda_fronts
