#pragma once

#include <cstddef>

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/detail/fold/offset_ends.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/sparse/detail/shared/blocks/block_terms.hpp>
#include <saddle/sparse/detail/shared/blocks/fixed_extent.hpp>

// A block matrix times a vector on the GPU. A team of threads takes each block row. It is cut into
// slices, which take the row's blocks in turn, and a slice has a thread for each row of a block. So
// neighbouring threads read neighbouring values, and each keeps one sum. A row that is far longer
// than the mean is put aside for all the threads. Offsets that do not span the blocks give NaN.
namespace saddle::detail {

/// Estimated. A team has as many slices as leave each `per_thread` blocks of a mean row.
inline constexpr tile_shape block_row_tuning{256, 8};
inline constexpr int most_blocks_per_slice = 128;

template <class Extent>
inline constexpr int most_block_row_threads = larger(block_row_tuning.threads, most_rows<Extent>);

/// Consecutive block rows, which the threads of one CUDA block take together.
struct block_row_teams {
  size_type first_row;
  int count;
  int slices;
  size_type longest;  // Rows of more blocks are left out.
};

/// Returns, to the thread with a team's number, whether that team's row was left out.
template <class T, class Matrix, class Extent, class Finish>
__device__ bool sum_in_teams(const Matrix& a, Extent extent, const T* x, block_row_teams teams,
                             const Finish& finish) {
  T* const partials = dynamic_shared<T>();
  T* const sums = partials + blockDim.x;
  const auto pattern = a.pattern();
  const auto* offsets = pattern.row_offsets().data() + teams.first_row;
  const bool sound =
      offsets_span(pattern.row_offsets().data(), pattern.row_count(), a.block_count());
  const int i = thread_index() % extent.rows;
  const int group = thread_index() / extent.rows;

  if (const int team = group / teams.slices; team < teams.count) {
    const size_type begin = offsets[team];
    const size_type length = offsets[team + 1] - begin;
    const size_type end = sound && length <= teams.longest ? begin + length : begin;
    T sum = sound ? zero<T>() : undefined_value<T>();
#pragma unroll 4
    for (size_type slot = begin + group % teams.slices; slot < end; slot += teams.slices) {
      sum = plus(sum, row_times(a.values().data() + slot * extent.size() + i * extent.columns,
                                x + size_type{pattern.columns()[slot]} * extent.columns, extent));
    }
    partials[thread_index()] = sum;
  }
  __syncthreads();

  if (group < teams.count) {
    const T* own = partials + group * teams.slices * extent.rows + i;
    T sum = own[0];
    for (int slice = 1; slice < teams.slices; ++slice) {
      sum = plus(sum, own[slice * extent.rows]);
    }
    sums[thread_index()] = sum;
  }
  __syncthreads();

  const int team = thread_index();
  if (team >= teams.count) {
    return false;
  }
  const bool left_out = offsets[team + 1] - offsets[team] > teams.longest;
  if (!left_out) {
    in_set(finish, 0)(teams.first_row + team, sums + team * extent.rows, extent);
  }
  return left_out;
}

template <class T, class Matrix, class Extent, class Finish>
__global__ __launch_bounds__(most_block_row_threads<Extent>) void block_rows_kernel(
    const Matrix a, const Extent extent, const T* x, int team_count, int slices,
    const Finish finish) {
  const size_type first = block_index() * team_count;
  const size_type end = smaller(first + team_count, a.pattern().row_count());
  const block_row_teams teams{first, static_cast<int>(end - first), slices,
                              size_type{slices} * most_blocks_per_slice};
  if (__syncthreads_or(sum_in_teams(a, extent, x, teams, finish) ? 1 : 0) == 0) {
    return;
  }
  const auto offsets = a.pattern().row_offsets();
  for (size_type row = first; row < end; ++row) {
    if (offsets[row + 1] - offsets[row] > teams.longest) {
      sum_in_teams(a, extent, x, {row, 1, team_count * slices, largest<size_type>}, finish);
    }
  }
}

template <class T, class Matrix, class Extent, class Finish>
void sum_block_rows(const cuda_executor& exec, const Matrix& a, Extent extent, const T* x,
                    const Finish& finish) {
  const int threads = larger(block_row_tuning.threads, round_up(int{extent.rows}, warp_lanes));
  const int most_slices = threads / extent.rows;
  const size_type rows = a.pattern().row_count();
  const size_type slices_wanted = ceil_div(a.block_count(), rows * block_row_tuning.per_thread);
  const auto slices = static_cast<int>(larger(smaller(slices_wanted, most_slices), 1));
  const int teams = most_slices / slices;
  launch(exec, block_rows_kernel<T, Matrix, Extent, Finish>,
         {ceil_div(rows, teams), threads, 2 * sizeof(T) * static_cast<std::size_t>(threads)}, a,
         extent, x, teams, slices, finish);
}

}  // namespace saddle::detail
