#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/runs.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>

// A team of threads adds up a small front, packed in shared memory. `Team` has `threads`, `rank()`
// and `synchronize()`.
namespace saddle::detail::direct::cuda_fronts {

/// Packs the sum of the matrix's entries and the listed children. Loads start early, so that their
/// waits overlap. A barrier must follow.
template <class Team, class Job, class Entry>
__device__ void stage_sparse_part(const Job& job, const front_shape& shape,
                                  const small_front& front, Entry* packed) {
  struct placed_value {
    Entry value;
    int place;
  };
  const auto fetch = [&](int k) {
    const int pivot = shape.updates + k - front.entry_count;
    const int entry = front.first_entry + k;
    return k < front.entry_count
               ? placed_value{job.matrix.below[entry], job.tables.entry_places[entry]}
           : pivot < shape.order
               ? placed_value{job.matrix.diagonal[shape.column_of(pivot)], triangle(pivot) + pivot}
               : placed_value{};
  };
  const int rank = Team::rank();
  const interval runs{front.first_run, front.first_run + front.run_count};
  const placed_run first_run = fetch_run(job, runs, runs.low + rank);
  placed_value fetched = fetch(rank);
  for (int place = rank; place < triangle(shape.order); place += Team::threads) {
    packed[place] = Entry{};
  }
  Team::synchronize();
  for (int k = rank; k < front.entry_count + shape.order - shape.updates; k += Team::threads) {
    const placed_value next = fetch(k + Team::threads);
    packed[fetched.place] = fetched.value;
    fetched = next;
  }
  Team::synchronize();
  add_runs(job, runs, runs.low + rank, Team::threads, first_run, packed);
}

/// The column of a packed place. The root is taken half a place on, well clear of whole numbers.
[[nodiscard]] __device__ inline int column_at(int place) {
  const float square = fmaf(2.0F, static_cast<float>(place), 1.25F);
  return static_cast<int>(fmaf(square, rsqrtf(square), -0.5F));
}

/// Lists the parent's row for each of the child's, and returns their number.
template <class Team>
__device__ int list_rows(const dense_child& child, std::uint8_t* rows) {
  int count = 0;
  int before = 0;
  unsigned own_word = 0;
#pragma unroll
  for (int word = 0; word < (Team::threads == warp_lanes ? 1 : block_order / 32); ++word) {
    const unsigned own = Team::rank() / 32 == word ? ~0U : 0U;
    own_word |= child.rows[word] & own;
    before |= count & static_cast<int>(own);
    count += __popc(child.rows[word]);
  }
  if ((own_word >> lane_index() & 1U) != 0) {
    rows[before + __popc(own_word & lanes_below(lane_index()))] =
        static_cast<std::uint8_t>(Team::rank());
  }
  return count;
}

/// Begins with a barrier. `rows` is scratch, which the previous child must not have used.
template <class Team, class Job, class Entry>
__device__ void add_child(const Job& job, const dense_child& child, std::uint8_t* rows,
                          Entry* packed) {
  constexpr int batch = (Team::threads == warp_lanes ? 8 : 16) / larger(part_count<Entry>, 2);
  const int size = triangle(list_rows<Team>(child, rows));
  const auto update = job.updates + child.update;
  Entry loaded[batch];
  const auto load = [&](int first) {
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      loaded[k] = first + k * Team::threads < size ? update[first + k * Team::threads] : Entry{};
    }
  };
  load(Team::rank());
  Team::synchronize();
#pragma unroll 1
  for (int first = Team::rank(); first < size; first += batch * Team::threads) {
    int places[batch];
    Entry sums[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      const int own = first + k * Team::threads < size ? first + k * Team::threads : first;
      const int column = column_at(own);
      places[k] = triangle<int>(rows[column]) + rows[own - triangle(column)];
      sums[k] = packed[places[k]] + loaded[k];
    }
    load(first + batch * Team::threads);
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (first + k * Team::threads < size) {
        packed[places[k]] = sums[k];
      }
    }
  }
}

/// Ends with a barrier. `scratch` holds `2 * block_order` bytes.
template <class Team, class Job, class Entry>
__device__ __forceinline__ void assemble_front(const Job& job, const front_shape& shape,
                                               const small_front& front, int child_end,
                                               std::uint8_t* scratch, Entry* packed) {
  const auto fetch_child = [&](int k) {
    return k < child_end ? job.tables.children[k] : dense_child{};
  };
  dense_child child = fetch_child(front.first_child);
  stage_sparse_part<Team>(job, shape, front, packed);
#pragma unroll 1
  for (int k = front.first_child; k < child_end; ++k) {
    const dense_child next = fetch_child(k + 1);
    add_child<Team>(job, child, scratch + k % 2U * block_order, packed);
    child = next;
  }
  Team::synchronize();
}

/// Hands each entry of a listed update to its run.
template <class Team, class Job, class Entry>
__device__ void store_listed(const Job& job, const front_shape& shape, const small_front& front,
                             const Entry* packed) {
  const int* const slots = job.tables.entry_slots + ~front.update;
#pragma unroll 2
  for (int place = Team::rank(); place < triangle(shape.updates); place += Team::threads) {
    job.terms[slots[place]] = packed[place];
  }
}

}  // namespace saddle::detail::direct::cuda_fronts
