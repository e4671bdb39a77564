#pragma once

#include <concepts>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/for_each.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/detail/fold/cuda/tuning.cuh>
#include <saddle/detail/fold/runs.hpp>

// The segmented fold on the GPU. Work is shared out by terms, not by runs: a block gathers a window
// of terms into shared memory with all its threads, and only then gives each short run a thread.
// Long runs go to other blocks of the same launch.
namespace saddle::detail {

template <class Offset>
struct run_table_view {
  const run_word<Offset>* words;
  const long_run<Offset>* long_runs;
  Offset terms;
  Offset long_run_count;
  Offset chunks;
};

template <class T>
struct fold_storage {
  static constexpr int window = fold_tuning.threads * fold_terms_per_thread<T>;
  static_assert(
      window > longest_short_run,
      "the CUDA executor folds values of up to 64 bytes; block_assembly_plan takes larger blocks");

  // Padded, or the threads of equally long runs would all read one bank.
  __device__ T& term(int index) { return terms[index + index / 16]; }

  raw_array<T, window + window / 16> terms;
  std::uint16_t run_begins[window];
};

/// Gathers `count` terms, at most a window, from position `first` on.
template <class T, class Offset, class Term>
__device__ void gather_window(fold_storage<T>& storage, Offset first, int count, const Term& term) {
  constexpr int per_thread = fold_terms_per_thread<T>;
  raw_array<T, per_thread> gathered;
  // Repeating the last term instead of branching lets all the loads be in flight together.
#pragma unroll
  for (int k = 0; k < per_thread; ++k) {
    gathered[k] = term(first + smaller(k * fold_tuning.threads + thread_index(), count - 1));
  }
#pragma unroll
  for (int k = 0; k < per_thread; ++k) {
    storage.term(k * fold_tuning.threads + thread_index()) = gathered[k];
  }
}

/// Where the last run that starts in the `owned` terms ends, or `owned` if that is past the window
/// and so the run is a long one.
template <class Offset>
__device__ int end_of_owned_runs(const run_word<Offset>* words, int last_word, int owned) {
  static_assert(longest_short_run <= warp_lanes * word_terms, "a warp must span the overlap");
  const int word = owned / word_terms + lane_index();
  const unsigned heads = word <= last_word ? words[word].heads : 0;
  const int lane = lowest_lane(__ballot_sync(whole_warp, heads != 0));
  const int end = __shfl_sync(whole_warp, word * word_terms + lowest_lane(heads), larger(lane, 0));
  return lane >= 0 ? end : owned;
}

/// Lists where the window's runs begin. Each thread reads a byte of the heads.
template <class T, class Offset>
__device__ void list_heads(fold_storage<T>& storage, const run_word<Offset>* words, int last_word) {
  constexpr int bits = 8;
  static_assert(fold_storage<T>::window <= bits * fold_tuning.threads);
  const int first = thread_index() * bits;
  if (first / word_terms <= last_word) {
    const run_word<Offset> word = words[first / word_terms];
    const int shift = first % word_terms;
    int run = static_cast<int>(word.runs_before - words[0].runs_before) +
              __popc(word.heads & lanes_below(shift));
    for (unsigned heads = word.heads >> shift & lanes_below(bits); heads != 0; heads &= heads - 1) {
      storage.run_begins[run++] = static_cast<std::uint16_t>(first + lowest_lane(heads));
    }
  }
}

/// The runs of such a set are summed in order, so that its bits are the same alone and among
/// others.
template <class T>
SADDLE_HOST_DEVICE bool is_small_set(size_type terms) {
  return terms <= fold_storage<T>::window / 4;
}

/// Where a few of a warp's runs are much longer than the rest, all its lanes sum each of those.
/// Returns whether this lane's run was one, and then gives its sum.
template <class T>
__device__ bool sum_outliers(fold_storage<T>& storage, int begin, int length, T& sum) {
  const unsigned outliers = __ballot_sync(whole_warp, length > outlier_terms);
  if (__popc(outliers) > most_outliers_per_warp) {
    return false;
  }
  for (unsigned left = outliers; left != 0; left &= left - 1) {
    const int owner = lowest_lane(left);
    const int first = __shfl_sync(whole_warp, begin, owner);
    const int end = first + __shfl_sync(whole_warp, length, owner);
    T share = zero<T>();
    for (int index = first + lane_index(); index < end; index += warp_lanes) {
      share = combine::sum{}(share, storage.term(index));
    }
    share = shuffle_from(reduce_warp(share, combine::sum{}), 0);
    sum = lane_index() == owner ? share : sum;
  }
  return length > outlier_terms;
}

/// Folds the short runs that start in the `owned` terms from `first` on. The rest of the window
/// overlaps the next block's, far enough for those runs to end in it.
template <class T, class Offset, class Term, class Combine, class Store>
__device__ void fold_short_runs(fold_storage<T>& storage, const run_table_view<Offset>& table,
                                Offset first, int owned, const Term& term, const Combine& combine,
                                const Store& store) {
  constexpr int window = fold_storage<T>::window;
  const int count = static_cast<int>(smaller<Offset>(table.terms - first, window));
  const run_word<Offset>* words = table.words + first / word_terms;
  const int last_word = smaller(count, window - 1) / word_terms;
  const Offset first_run = words[0].runs_before;
  const int runs = static_cast<int>(runs_before(words, smaller(owned, count)) - first_run);
  if (runs == 0) {
    return;
  }
  const int heads =
      static_cast<int>(words[last_word].runs_before - first_run) + __popc(words[last_word].heads);

  // Most of a wide overlap is the next block's, and would cost its scattered reads twice.
  const int reach =
      window - owned > word_terms ? end_of_owned_runs(words, last_word, owned) : window;
  gather_window(storage, first, smaller(count, reach), term);
  list_heads(storage, words, last_word);
  __syncthreads();

  // A run with no head after it in the window is a long one.
  const int whole_runs = smaller(runs, heads - 1);
  for (int run = thread_index(); run - lane_index() < whole_runs; run += fold_tuning.threads) {
    const int begin = storage.run_begins[smaller(run, whole_runs)];
    const int spanned = storage.run_begins[smaller(run + 1, whole_runs)] - begin;
    const int length = spanned <= longest_short_run ? spanned : 0;
    T value = storage.term(begin);
    int end = begin + length;
    if constexpr (std::same_as<Combine, sum_in_any_order>) {
      if (!is_small_set<T>(table.terms)) {
        end = sum_outliers(storage, begin, length, value) ? begin : end;
      }
    }
#pragma unroll 2
    for (int index = begin + 1; index < end; ++index) {
      value = combine(value, storage.term(index));
    }
    if (length > 0) {
      store(first_run + run, value);
    }
  }
}

/// One warp sums `count` > 0 terms in stripes. Lane 0 holds the result.
template <class T, class Offset, class Term, class Combine>
__device__ T sum_in_stripes(Offset first, Offset count, const Term& term, const Combine& combine) {
  static_assert(chunk_stripes == warp_lanes);
  const int lane = lane_index();
  T value = term(first + smaller<Offset>(lane, count - 1));
#pragma unroll 4
  for (Offset index = lane + warp_lanes; index < count; index += warp_lanes) {
    value = combine(value, term(first + index));
  }
#pragma unroll
  for (int distance = warp_lanes / 2; distance > 0; distance /= 2) {
    const T other = shuffle_down(value, distance);
    if (lane < distance && lane + distance < count) {
      value = combine(value, other);
    }
  }
  return value;
}

template <class T, class Offset, class Term, class Combine, class Store>
__device__ void sum_chunk(const run_table_view<Offset>& table, Offset chunk, const Term& term,
                          const Combine& combine, const Store& store, T* partials) {
  const Offset later = partition_point(Offset{0}, table.long_run_count, [&](Offset index) {
    return table.long_runs[index].first_chunk <= chunk;
  });
  const long_run<Offset> run = table.long_runs[later - 1];
  const Offset first = run.begin + (chunk - run.first_chunk) * chunk_terms;
  const T sum =
      sum_in_stripes<T>(first, smaller<Offset>(run.end - first, chunk_terms), term, combine);
  if (lane_index() != 0) {
    return;
  }
  if (run.end - run.begin <= chunk_terms) {
    store(run.run, sum);
  } else {
    partials[chunk] = sum;
  }
}

/// Any other combiner must see a long run in order: the block gathers, and one thread folds.
template <class T, class Offset, class Term, class Combine, class Store>
__device__ void fold_long_run(fold_storage<T>& storage, long_run<Offset> run, const Term& term,
                              const Combine& combine, const Store& store) {
  T value = term(run.begin);
  for (Offset first = run.begin + 1; first < run.end;) {
    const int count = static_cast<int>(smaller<Offset>(run.end - first, fold_storage<T>::window));
    gather_window(storage, first, count, term);
    __syncthreads();
    if (thread_index() == 0) {
      for (int index = 0; index < count; ++index) {
        value = combine(value, storage.term(index));
      }
    }
    __syncthreads();
    first += count;
  }
  if (thread_index() == 0) {
    store(run.run, value);
  }
}

inline constexpr int fold_warps = fold_tuning.threads / warp_lanes;

struct block_in_set {
  unsigned block;
  unsigned set;  // from the first of the range
};

/// Neighbouring blocks take the same terms of different sets, so their indices come from the cache.
__device__ inline block_in_set own_block(set_range sets) {
  const auto count = static_cast<unsigned>(sets.count);
  return count == 1 ? block_in_set{blockIdx.x, 0}
                    : block_in_set{blockIdx.x / count, blockIdx.x % count};
}

/// The first `long_blocks` blocks take the long runs, so that the slowest work starts first.
template <class T, class Offset, class Term, class Combine, class Store>
__global__ __launch_bounds__(fold_tuning.threads) void fold_kernel(
    const run_table_view<Offset> table, const set_range sets, int long_blocks, int owned,
    const Term terms, const Combine combine, const Store stores, T* partials) {
  __shared__ fold_storage<T> storage;
  const block_in_set own = own_block(sets);
  const Term term = in_set(terms, sets.first + own.set);
  const Store store = in_set(stores, sets.first + own.set);
  const auto block = static_cast<Offset>(own.block);
  if (block >= long_blocks) {
    fold_short_runs(storage, table, (block - long_blocks) * owned, owned, term, combine, store);
  } else if constexpr (folds_in_chunks<Combine, T>) {
    if (const Offset chunk = block * fold_warps + warp_index(); chunk < table.chunks) {
      sum_chunk(table, chunk, term, combine, store, partials + size_type{own.set} * table.chunks);
    }
  } else {
    fold_long_run(storage, table.long_runs[block], term, combine, store);
  }
}

template <class T, class Offset, class Combine, class Store>
__global__ __launch_bounds__(fold_tuning.threads) void sum_partials_kernel(
    const run_table_view<Offset> table, const set_range sets, const Combine combine,
    const Store stores, const T* partials) {
  const block_in_set own = own_block(sets);
  const size_type index = size_type{own.block} * fold_warps + warp_index();
  if (index >= table.long_run_count) {
    return;
  }
  partials += size_type{own.set} * table.chunks;
  const long_run<Offset> run = table.long_runs[index];
  const Offset chunks = ceil_div(run.end - run.begin, chunk_terms);
  if (chunks > 1) {
    const T sum = sum_in_stripes<T>(
        run.first_chunk, chunks, [&](Offset chunk) { return partials[chunk]; }, combine);
    if (lane_index() == 0) {
      in_set(stores, sets.first + own.set)(run.run, sum);
    }
  }
}

inline constexpr int single_terms_per_thread = 4;

/// Where no run has a second term, the fold is a gather.
template <class T, class Offset, class Term, class Store>
__global__ __launch_bounds__(fold_tuning.threads) void single_terms_kernel(Offset count,
                                                                           const set_range sets,
                                                                           const Term terms,
                                                                           const Store stores) {
  const block_in_set own = own_block(sets);
  const Term term = in_set(terms, sets.first + own.set);
  const Store store = in_set(stores, sets.first + own.set);
  const size_type first =
      size_type{own.block} * fold_tuning.threads * single_terms_per_thread + thread_index();
  raw_array<T, single_terms_per_thread> gathered;
#pragma unroll
  for (int k = 0; k < single_terms_per_thread; ++k) {
    gathered[k] = term(static_cast<Offset>(smaller(first + k * fold_tuning.threads, count - 1)));
  }
#pragma unroll
  for (int k = 0; k < single_terms_per_thread; ++k) {
    if (const size_type run = first + k * fold_tuning.threads; run < count) {
      store(static_cast<Offset>(run), gathered[k]);
    }
  }
}

template <class T, class Offset, class Term, class Combine, class Store>
void fold_runs(const cuda_executor& exec, const run_table<Offset, device_space>& runs,
               const Term& term, const Combine& combine, const Store& store, T* partials,
               set_range sets = {}) {
  constexpr int threads = fold_tuning.threads;
  const run_table_view<Offset> table{
      runs.words.data(), runs.long_runs.data(), static_cast<Offset>(runs.terms),
      static_cast<Offset>(runs.long_runs.size()), static_cast<Offset>(runs.chunks)};
  if (runs.runs == runs.terms) {
    launch(exec, single_terms_kernel<T, Offset, Term, Store>,
           {sets.count * ceil_div(runs.terms, threads * single_terms_per_thread), threads},
           table.terms, sets, term, store);
    return;
  }

  constexpr bool in_chunks = folds_in_chunks<Combine, T>;
  const size_type long_blocks =
      in_chunks ? ceil_div(runs.chunks, fold_warps) : runs.long_runs.size();
  const int owned = fold_storage<T>::window - round_up(runs.short_run_bound, word_terms);
  launch(exec, fold_kernel<T, Offset, Term, Combine, Store>,
         {sets.count * (long_blocks + ceil_div(runs.terms, owned)), threads}, table, sets,
         static_cast<int>(long_blocks), owned, term, combine, store, partials);
  if constexpr (in_chunks) {
    if (runs.chunks > runs.long_runs.size()) {
      launch(exec, sum_partials_kernel<T, Offset, Combine, Store>,
             {sets.count * ceil_div(runs.long_runs.size(), fold_warps), threads}, table, sets,
             combine, store, partials);
    }
  }
}

/// The place of the set bit that has `before` others below it.
__device__ inline int nth_bit(unsigned bits, int before) {
  int place = 0;
#pragma unroll
  for (int half = word_terms / 2; half > 0; half /= 2) {
    place += __popc(bits & lanes_below(place + half)) <= before ? half : 0;
  }
  return place;
}

/// A thread for each run of each set.
template <class T, class Offset, class Term, class Sum, class Store>
struct sum_small_set {
  const run_word<Offset>* words;
  int word_count;
  fixed_divisor runs;
  size_type first_set;
  Term terms;
  Sum add;
  Store stores;

  __device__ void operator()(size_type index) const {
    const auto run = static_cast<int>(runs.remainder(index));
    int word =
        partition_point(1, word_count, [&](int k) { return words[k].runs_before <= run; }) - 1;
    const int bit = nth_bit(words[word].heads, run - static_cast<int>(words[word].runs_before));
    const int begin = word * word_terms + bit;
    unsigned later_heads = words[word].heads & (~1U << bit);
    while (later_heads == 0) {
      later_heads = words[++word].heads;
    }
    const int end = word * word_terms + lowest_lane(later_heads);

    const size_type set = first_set + runs.quotient(index);
    const Term term = in_set(terms, set);
    T sum = term(begin);
#pragma unroll 4
    for (int position = begin + 1; position < end; ++position) {
      sum = add(sum, term(position));
    }
    in_set(stores, set)(static_cast<Offset>(run), sum);
  }
};

template <class T, class Offset, class Term, class Sum, class Store>
void fold_sets(const cuda_executor& exec, const run_table<Offset, device_space>& runs,
               set_range sets, const Term& term, const Sum& sum, const Store& store, T* partials) {
  // A block for each of many small sets would stand nearly empty.
  if (sets.count > 1 && runs.long_runs.empty() && is_small_set<T>(runs.terms)) {
    saddle::for_each(exec, sets.count * runs.runs,
                     sum_small_set<T, Offset, Term, Sum, Store>{
                         runs.words.data(), static_cast<int>(run_words_for(runs.terms)),
                         fixed_divisor{runs.runs}, sets.first, term, sum, store});
  } else {
    fold_runs<T>(exec, runs, term, sum, store, partials, sets);
  }
}

}  // namespace saddle::detail
