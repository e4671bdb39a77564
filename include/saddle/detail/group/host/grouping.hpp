#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstdint>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/detail/group/host/buckets.hpp>
#include <saddle/detail/group/host/run_table.hpp>
#include <saddle/detail/scan/host/shares.hpp>

// The host planner: sort the items, then read the runs and the pattern off the sorted keys. Threads
// share out terms, never rows, and the result does not depend on how many there are.
namespace saddle::detail {
namespace host_sparse {

/// Bit b: the key at `first + b` differs from the one before it, from bit `shift` up.
template <class Key>
std::uint32_t key_changes(const Key* keys, size_type first, size_type terms, int shift) {
  const auto changed = [=](size_type k) {
    return std::uint32_t{(keys[k] ^ keys[k - 1]) >> shift != 0};
  };
  std::uint32_t changes = 0;
  if (first > 0 && first + word_terms <= terms) {
#pragma omp simd reduction(| : changes)
    for (int bit = 0; bit < word_terms; ++bit) {
      changes |= changed(first + bit) << bit;
    }
    return changes;
  }
  for (size_type k = larger(first, 1); k < smaller(first + word_terms, terms); ++k) {
    changes |= changed(k) << (k - first);
  }
  return changes;
}

template <class Key, class Offset>
run_table<Offset, host_space> find_runs(const host_executor& exec,
                                        const bucketed_items<Key, Offset>& sorted) {
  run_table<Offset, host_space> table;
  const size_type terms = sorted.keys.size();
  table.terms = terms;
  table.words = make_buffer<run_word<Offset>>(exec, run_words_for(terms));
  const auto words = view(table.words);
  for_each_share(exec, shares_for(exec, terms), words.size(),
                 [&](size_type /*share*/, size_type first, size_type end) {
                   for (size_type word = first; word < end; ++word) {
                     words[word].heads =
                         key_changes(sorted.keys.data(), word * word_terms, terms, 0);
                   }
                 });
  // Equal keys in two buckets are different cells. The last start is the end of the terms.
  for (const Offset start : view(sorted.starts)) {
    words[start / word_terms].heads |= 1U << start % word_terms;
  }
  count_runs(exec, table);
  return table;
}

/// Writes the column of each run that starts in one word.
template <class Key, class Index>
void write_columns(const Key* keys, std::uint32_t heads, Key column_mask, Index* columns) {
  if (heads == largest<std::uint32_t>) {
#pragma omp simd
    for (int bit = 0; bit < word_terms; ++bit) {
      columns[bit] = static_cast<Index>(keys[bit] & column_mask);
    }
    return;
  }
  for (; heads != 0; heads &= heads - 1) {
    *columns++ = static_cast<Index>(keys[std::countr_zero(heads)] & column_mask);
  }
}

/// Sums the hashes of the runs that start at the positions from `first` up to `end`.
template <class Index, class Key, class Offset>
pattern_hash hash_runs(const bucketed_items<Key, Offset>& sorted, size_type first, size_type end) {
  const int column_bits = sorted.layout.column_bits;
  const Key column_mask = low_bits<Key>(column_bits);
  const Key* keys = sorted.keys.data();
  const Offset* starts = sorted.starts.data();
  pattern_hash sum = 0;
  while (first < end) {
    const size_type bucket = sorted.bucket_at(first);
    const auto first_row = static_cast<Index>(bucket << sorted.layout.row_bits);
    const auto hash = [=](Key key, bool head) {
      return hash_pair(first_row + static_cast<Index>(key >> column_bits),
                       static_cast<Index>(key & column_mask), head);
    };
    if (first == starts[bucket]) {
      sum += hash(keys[first++], true);
    }
    const size_type stop = smaller<size_type>(starts[bucket + 1], end);
#pragma omp simd reduction(+ : sum)
    for (size_type k = first; k < stop; ++k) {
      sum += hash(keys[k], keys[k] != keys[k - 1]);
    }
    first = stop;
  }
  return sum;
}

/// For the terms of words `first_word` to `end_word`, writes the columns of the runs that start
/// there, and the offsets of the rows that start there or are empty just before one that does.
template <class Key, class Index, class Offset>
void write_pattern(const bucketed_items<Key, Offset>& sorted, const run_word<Offset>* words,
                   size_type first_word, size_type end_word, Offset* row_offsets, Index* columns) {
  if (first_word >= end_word) {
    return;
  }
  const bucket_layout layout = sorted.layout;
  const size_type terms = sorted.keys.size();
  const Key* keys = sorted.keys.data();
  const Offset* starts = sorted.starts.data();
  size_type next_row = first_word == 0 ? 0 : sorted.row_at(first_word * word_terms - 1) + 1;
  size_type bucket = sorted.bucket_at(first_word * word_terms);

  for (size_type first = first_word * word_terms; first < end_word * word_terms;
       first += word_terms) {
    const run_word<Offset> word = words[first / word_terms];
    const size_type end = smaller(first + word_terms, terms);
    const std::uint32_t heads = word.heads & low_bits<std::uint32_t>(static_cast<int>(end - first));
    write_columns(keys + first, heads, low_bits<Key>(layout.column_bits),
                  columns + word.runs_before);

    // Keys of different buckets cannot be compared, so near a boundary any run may start a row.
    const bool one_bucket = starts[bucket] < first && end <= starts[bucket + 1];
    for (std::uint32_t bits = one_bucket ? key_changes(keys, first, terms, layout.column_bits)
                                         : heads;
         bits != 0; bits &= bits - 1) {
      const size_type position = first + std::countr_zero(bits);
      while (position >= starts[bucket + 1]) {
        ++bucket;
      }
      const size_type row = (bucket << layout.row_bits) +
                            static_cast<size_type>(keys[position] >> layout.column_bits);
      const Offset run = runs_before(words, position);
      if (row == next_row) [[likely]] {
        row_offsets[row] = run;
      } else {
        std::fill(row_offsets + next_row, row_offsets + row + 1, run);
      }
      next_row = row + 1;
    }
  }
}

template <class Key, class Index, class Offset>
void group_buckets(const host_executor& exec, bucketed_items<Key, Offset> dealt,
                   grouping<Index, Offset, host_space>& groups) {
  groups.first_invalid = dealt.first_invalid;
  if (dealt.first_invalid >= 0) {
    return;
  }
  sort_buckets(exec, dealt);
  groups.runs = find_runs(exec, dealt);
  groups.columns = make_buffer<Index>(exec, groups.runs.runs);

  const size_type terms = groups.runs.terms;
  Offset* row_offsets = groups.row_offsets.data();
  std::atomic<pattern_hash> hash_sum = 0;
  for_each_share(exec, shares_for(exec, terms), ceil_div(terms, word_terms),
                 [&](size_type /*share*/, size_type first, size_type end) {
                   // In stretches, so that the keys are still in the cache to be hashed.
                   constexpr size_type stretch = 128;
                   pattern_hash own_sum = 0;
                   for (; first < end; first += stretch) {
                     const size_type stop = smaller(first + stretch, end);
                     write_pattern(dealt, groups.runs.words.data(), first, stop, row_offsets,
                                   groups.columns.data());
                     own_sum += hash_runs<Index>(dealt, first * word_terms,
                                                 smaller(stop * word_terms, terms));
                   }
                   hash_sum += own_sum;
                 });
  groups.fingerprint = fingerprint_from(hash_sum);
  const size_type rows_begun = terms == 0 ? 0 : dealt.row_at(terms - 1) + 1;
  std::fill(row_offsets + rows_begun, row_offsets + groups.row_offsets.size(),
            static_cast<Offset>(groups.runs.runs));
  groups.items = std::move(dealt.items);
}

}  // namespace host_sparse

template <std::signed_integral Index, std::signed_integral Offset, class Locate>
grouping<Index, Offset, host_space> group_items(const host_executor& exec, size_type rows,
                                                size_type columns, size_type items,
                                                const Locate& locate,
                                                arena<host_executor>* /*one_off*/) {
  grouping<Index, Offset, host_space> groups;
  // First, so that a shape which cannot be held fails before its buckets are counted.
  groups.row_offsets = make_buffer<Offset>(exec, rows + 1);
  const host_sparse::bucket_layout layout = host_sparse::choose_buckets(rows, columns, items);
  if (layout.has_narrow_keys()) {
    host_sparse::group_buckets(
        exec, host_sparse::deal_into_buckets<std::uint32_t, Offset>(exec, layout, items, locate),
        groups);
  } else {
    host_sparse::group_buckets(
        exec, host_sparse::deal_into_buckets<std::uint64_t, Offset>(exec, layout, items, locate),
        groups);
  }
  return groups;
}

}  // namespace saddle::detail
