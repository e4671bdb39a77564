#pragma once

#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/row_product/cuda/team.cuh>
#include <saddle/sparse/detail/row_product/cuda/tuning.cuh>

// A team unites rows of B in a hash table in shared memory. Atomics decide where a column lies in
// the table, and sorting erases that.
namespace saddle::detail::cuda_product {

/// Counts the columns of each row into `lengths`, or lists them once `offsets` is known.
template <index_integer Index, index_integer Offset>
struct union_job {
  csr_pattern<device_space, Index, Offset> a;
  csr_pattern<device_space, Index, Offset> b;
  size_type* lengths;
  const Offset* offsets;
  Index* columns;
};

/// The rows for one launch, and where it lists those that it has no room for.
template <index_integer Index>
struct row_queue {
  const Index* rows;  // null for all
  size_type count;
  Index* left_over;
  Index* left_over_count;
};

/// Unsigned, so that an empty slot sorts last.
template <index_integer Index>
using table_key = std::conditional_t<sizeof(Index) == sizeof(int), unsigned, unsigned long long>;

template <class Key>
inline constexpr Key no_key = largest<Key>;

/// The number of distinct columns that this lane entered, or -1 for all lanes if the table filled.
template <class Index, class Offset, class Key>
__device__ int fill_table(const team& own, const union_job<Index, Offset>& job, size_type row,
                          Key* table, int slots, int probe_limit) {
  for (int slot = own.lane; slot < slots; slot += own.lanes) {
    table[slot] = no_key<Key>;
  }
  own.sync();
  int entered = 0;
  const int shift = __clz(slots) + 1;
  const auto enter = [&](Key column) {
    unsigned slot = fold_halves(column) * 0x9e3779b1U >> shift;
    for (int probe = 0; probe < probe_limit; ++probe) {
      Key found = table[slot];
      if (found == no_key<Key>) {
        found = atomicCAS(table + slot, no_key<Key>, column);
        entered += found == no_key<Key> ? 1 : 0;
      }
      if (found == column || found == no_key<Key>) {
        return true;
      }
      slot = (slot + 1) & (slots - 1);
    }
    return false;
  };
  const bool fits = walk_entries(
      own, job.a.columns().data(), slots_of(job.a, row),
      [&](Index named) { return slots_of(job.b, named); },
      [&](Offset /*entry*/, slot_range<Offset> in_b) {
        bool room = true;
        for (Offset left = in_b.end - in_b.first - own.lane; left > 0 && room; left -= own.lanes) {
          room = enter(job.b.columns()[in_b.end - left]);
        }
        return own.ballot(!room) == 0;
      });
  own.sync();
  return fits ? entered : -1;
}

/// Moves the keys to the front, and pads them to `size`.
template <class Key>
__device__ void gather_keys(const team& own, Key* table, int slots, int size) {
  int count = 0;
  for (int first = 0; first < slots; first += own.lanes) {
    const Key key = table[first + own.lane];
    const unsigned filled = own.ballot(key != no_key<Key>);
    own.sync();
    if (key != no_key<Key>) {
      table[count + __popc(filled & lanes_below(lane_index()))] = key;
    }
    count += __popc(filled);
  }
  for (int slot = count + own.lane; slot < size; slot += own.lanes) {
    table[slot] = no_key<Key>;
  }
  own.sync();
}

/// A bitonic sort, of a power of two of keys.
template <class Key>
__device__ void sort_keys(const team& own, Key* keys, int size) {
  for (int run = 2; run <= size; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      const int partner = 2 * gap == run ? run - 1 : gap;
#pragma unroll 1
      for (int pair = own.lane; pair < size / 2; pair += own.lanes) {
        const int low = pair + (pair & -gap);
        const Key a = keys[low];
        const Key b = keys[low ^ partner];
        keys[low] = smaller(a, b);
        keys[low ^ partner] = larger(a, b);
      }
      own.sync();
    }
  }
}

/// Each team has a table of `slots`, a power of two that is above 1 and no less than `lanes`.
template <class Index, class Offset>
__global__ __launch_bounds__(team_threads) void table_kernel(const union_job<Index, Offset> job,
                                                             const row_queue<Index> queue,
                                                             int lanes, int slots) {
  const team own{lanes};
  const size_type turn = own.place_in_grid();
  if (turn >= queue.count) {
    return;
  }
  const size_type row = queue.rows == nullptr ? turn : queue.rows[turn];
  auto* const table = dynamic_shared<table_key<Index>>() + own.place_in_block() * slots;
  const auto pass_on = [&] {
    if (own.lane == 0) {
      queue.left_over[atomic_add(queue.left_over_count, 1)] = static_cast<Index>(row);
    }
  };

  if (job.offsets == nullptr) {
    int length = fill_table(own, job, row, table, slots, smaller(slots, most_probes));
    if (length < 0) {
      return pass_on();
    }
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
      length += __shfl_xor_sync(own.members, length, distance);
    }
    if (own.lane == 0) {
      job.lengths[row] = length;
    }
    return;
  }

  const Offset first = job.offsets[row];
  if (job.offsets[row + 1] - first > slots - slots / 4) {
    return pass_on();
  }
  const int length = static_cast<int>(job.offsets[row + 1] - first);
  const int size = 1 << (32 - __clz(larger(length - 1, 0)));
  const int used = smaller(larger(2 * size, lanes), slots);
  fill_table(own, job, row, table, used, used);
  gather_keys(own, table, used, size);
  sort_keys(own, table, size);
  for (int k = own.lane; k < length; k += lanes) {
    job.columns[first + k] = static_cast<Index>(table[k]);
  }
}

}  // namespace saddle::detail::cuda_product
