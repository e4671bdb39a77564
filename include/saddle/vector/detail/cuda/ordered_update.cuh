#pragma once

#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/cuda_call.cuh>
#include <saddle/core/detail/cuda/device_scope.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/vector/detail/cuda/listed.cuh>
#include <saddle/vector/detail/cuda/tile.cuh>
#include <saddle/vector/detail/shared/selections.hpp>

// Writes at listed positions that may repeat, with the result of a loop over the list.
//
// The grid takes the list a batch at a time, and first finds out whether the batch repeats a
// position. If it does not, all threads update at once. If it does, one block goes through it in
// order. The call has no scratch memory, so the test borrows the elements that it is about to
// overwrite, and keeps their contents in registers meanwhile.
namespace saddle::detail::vec {

inline constexpr int update_threads = 512;
inline constexpr int update_items = 8;

/// The bits that number the slots of a batch, on a device of up to 4,096 multiprocessors.
inline constexpr int batch_bits = 24;

/// The part of a list that the grid takes at once.
template <class List>
struct list_batch {
  List list;
  size_type first;
  size_type length;

  [[nodiscard]] __device__ size_type size() const { return length; }
  __device__ size_type operator[](size_type slot) const { return list[first + slot]; }
};

/// This thread's k-th slot, counted from the start of a batch.
__device__ inline int slot_in_batch(int k) {
  return (static_cast<int>(blockIdx.x) * update_items + k) * update_threads + thread_index();
}

/// A position that the batch selects, the same for every thread; or none, if 32 samples miss.
template <class List>
__device__ size_type sample_position(list_batch<List> batch, size_type size) {
  const size_type position = batch[batch.size() * lane_index() / warp_lanes];
  const unsigned hits = __ballot_sync(whole_warp, within(position, size));
  return hits == 0 ? no_position : shuffle_from(position, lowest_lane(hits));
}

/// Whether the positions that the grid's threads hold are all different. Each slot writes its
/// number into its element, and a slot that reads back another's has a rival. It tells the grid
/// through the element at `witness`, one of the positions. Every element is then restored.
template <class T>
__device__ bool are_distinct(const size_type (&positions)[update_items], size_type witness,
                             device_view<T> output) {
  using word = std::conditional_t<alignof(T) >= 4, std::uint32_t,
                                  std::conditional_t<alignof(T) == 2, std::uint16_t, std::uint8_t>>;
  const auto grid = cooperative_groups::this_grid();
  const auto word_at = [&](size_type position) {
    return reinterpret_cast<volatile word*>(&output[position]);
  };
  const auto for_each_item = [&](const auto& visit) {
#pragma unroll
    for (int k = 0; k < update_items; ++k) {
      if (positions[k] != no_position) {
        visit(k, word_at(positions[k]));
      }
    }
  };

  word kept[update_items] = {};
  for_each_item([&](int k, volatile word* at) { kept[k] = *at; });
  bool has_rival = false;
  for (int shift = 0; shift < batch_bits; shift += 8 * sizeof(word)) {
    const auto mark = [&](int k) { return static_cast<word>(slot_in_batch(k) >> shift); };
    grid.sync();
    for_each_item([&](int k, volatile word* at) { *at = mark(k); });
    grid.sync();
    for_each_item([&](int k, volatile word* at) { has_rival |= *at != mark(k); });
  }

  const word silent = *word_at(witness);
  grid.sync();
  if (has_rival) {
    *word_at(witness) = static_cast<word>(~silent);
  }
  grid.sync();
  const bool distinct = *word_at(witness) == silent;
  grid.sync();
  for_each_item([&](int k, volatile word* at) { *at = kept[k]; });
  grid.sync();
  return distinct;
}

/// A thread reads for all its items before it writes, to have several reads in flight.
template <class T, class Value>
__device__ void update_at_once(const size_type (&positions)[update_items], size_type first,
                               device_view<T> output, const Value& value) {
  auto results = blank<items_of<T, update_items>>();
#pragma unroll
  for (int k = 0; k < update_items; ++k) {
    if (positions[k] != no_position) {
      results.items[k] = value(first + slot_in_batch(k), positions[k]);
    }
  }
#pragma unroll
  for (int k = 0; k < update_items; ++k) {
    if (positions[k] != no_position) {
      output[positions[k]] = results.items[k];
    }
  }
}

/// One block takes a slot for each thread. Slots queue by a hash of their position, and in each
/// round the earliest of every queue has its turn.
template <class List, class T, class Value>
__device__ void update_by_turns(list_batch<List> batch, device_view<T> output, const Value& value) {
  constexpr int queue_bits = 12;
  __shared__ int queue_heads[1 << queue_bits];
  for (size_type tile = 0; tile < batch.size(); tile += update_threads) {
    const size_type slot = tile + thread_index();
    const size_type position = slot < batch.size() ? batch[slot] : no_position;
    int& head = queue_heads[static_cast<std::uint64_t>(position) * 0x9e3779b97f4a7c15U >>
                            (64 - queue_bits)];
    bool waiting = within(position, output.size());
    while (__syncthreads_or(waiting) != 0) {
      if (waiting) {
        head = update_threads;
      }
      __syncthreads();
      if (waiting) {
        atomicMin(&head, thread_index());
      }
      __syncthreads();
      if (waiting && head == thread_index()) {
        output[position] = value(batch.first + slot, position);
        waiting = false;
      }
    }
  }
}

template <class List, class T, class Value>
__global__ __launch_bounds__(update_threads) void ordered_update_kernel(const List list,
                                                                        const device_view<T> output,
                                                                        const Value value) {
  const size_type length = size_type{gridDim.x} * update_threads * update_items;
  for (size_type first = 0; first < list.size(); first += length) {
    if (first > 0) {
      cooperative_groups::this_grid().sync();
    }
    const list_batch<List> batch{list, first, smaller(length, list.size() - first)};
    size_type positions[update_items];
#pragma unroll
    for (int k = 0; k < update_items; ++k) {
      positions[k] = slot_in_batch(k) < batch.size() ? batch[slot_in_batch(k)] : no_position;
    }
#pragma unroll
    for (int k = 0; k < update_items; ++k) {
      check_listed(first + slot_in_batch(k), positions[k], output.size());
    }
    // One tile takes its turns in less time than the test would take.
    const size_type witness =
        batch.size() > update_threads ? vec::sample_position(batch, output.size()) : no_position;
    if (witness != no_position && vec::are_distinct(positions, witness, output)) {
      vec::update_at_once(positions, first, output, value);
    } else if (block_index() == 0) {
      vec::update_by_turns(batch, output, value);
    }
  }
}

template <class List, class T, class Value>
void update_in_order(const cuda_executor& exec, List list, device_view<T> output,
                     const Value& value) {
  if (list.size() == 0) {
    return;
  }
  // A cooperative grid must be resident all at once, as one block on each multiprocessor is.
  const size_type blocks = smaller(ceil_div(list.size(), update_threads * update_items),
                                   limits_of(exec).multiprocessors);
  cudaLaunchAttribute cooperative{};
  cooperative.id = cudaLaunchAttributeCooperative;
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{
      dim3{static_cast<unsigned>(blocks)}, dim3{update_threads}, 0, exec.stream(), &cooperative, 1};
  const device_scope scope{exec.device()};
  check_cuda(
      cudaLaunchKernelEx(&config, ordered_update_kernel<List, T, Value>, list, output, value),
      "launch a kernel");
}

}  // namespace saddle::detail::vec
