#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/memory_resource.hpp>

// The input of the segmented fold: a sequence of terms, cut into runs of at least one term.
//
// Each executor provides
//
//   fold_runs<T>(exec, runs, term, combine, store, partials)
//
// which calls `store(run, value)` once for each run, with `term(position)` folded over the run's
// positions. `partials` is scratch for `runs.chunks` values of type T, touched only where
// `folds_in_chunks`. It neither waits nor allocates.
//
// A run folds from the left, starting from its first term. The exception is a long run where
// `folds_in_chunks`. That is cut, from its start, into chunks of `chunk_terms`. Each chunk is
// summed in stripes and, if there are several, their sums are summed in stripes again. In stripes
// means: stripe s folds the terms s, s + 32, s + 64, ... from the left; then, for d = 16, 8, 4, 2
// and 1, each stripe s below d adds stripe s + d if that has any term. Both executors follow this
// to the bit.
//
// `fold_sets<T>(exec, runs, sets, term, sum, store, partials)` sums several sets of values over the
// same runs, in the same launches. It needs `sets.count` times the scratch.
namespace saddle::detail {

inline constexpr int longest_short_run = 256;
inline constexpr int chunk_terms = 1024;
inline constexpr int chunk_stripes = 32;

/// A plan does not know its value type, so it reserves this much for each chunk's sum.
inline constexpr std::size_t partial_bytes = 16;

/// Lets a short run be summed in any order that the table fixes, with `zero<T>()` as the identity.
struct sum_in_any_order : combine::sum {};

template <class Combine, class T>
concept folds_in_chunks =
    (std::same_as<Combine, combine::sum> || std::same_as<Combine, sum_in_any_order>) &&
    sizeof(T) <= partial_bytes;

/// Consecutive value sets, such as right-hand sides or scenarios.
struct set_range {
  size_type first = 0;
  size_type count = 1;
};

/// How many sets a call has.
struct set_count {
  constexpr set_count(size_type sets, size_type bytes = 0) : count{sets}, workspace_bytes{bytes} {}

  size_type count;
  /// What the fold may fill of the caller's workspace, if more than a plan asks for.
  size_type workspace_bytes;
};

/// A term or a store for one set. One that has no `for_set` is the same for all.
template <class Functor>
SADDLE_HOST_DEVICE Functor in_set(const Functor& functor, size_type set) {
  if constexpr (requires { functor.for_set(set); }) {
    return functor.for_set(set);
  } else {
    return functor;
  }
}

inline constexpr int word_terms = 32;

/// Where runs start among 32 consecutive terms.
template <std::signed_integral Offset>
struct alignas(2 * sizeof(Offset)) run_word {
  std::uint32_t heads;  // bit b: term 32 w + b starts a run
  Offset runs_before;   // the set bits of all earlier words
};

/// A run of more than `longest_short_run` terms.
template <std::signed_integral Offset>
struct long_run {
  Offset run;
  Offset begin;
  Offset end;
  Offset first_chunk;  // the chunks of all long runs that are listed before this one
};

SADDLE_HOST_DEVICE constexpr size_type run_words_for(size_type terms) {
  return terms / word_terms + 1;
}

template <std::signed_integral Offset, memory_space Space>
struct run_table {
  size_type terms = 0;
  size_type runs = 0;
  /// `run_words_for(terms)` words. The position just past the last term is marked as a head, so
  /// every run ends at one. Later bits are clear.
  buffer<run_word<Offset>, Space> words;
  /// In any order.
  buffer<long_run<Offset>, Space> long_runs;
  size_type chunks = 0;
  /// No short run has more terms than this.
  int short_run_bound = longest_short_run;

  [[nodiscard]] std::size_t bytes() const noexcept { return words.bytes() + long_runs.bytes(); }
};

// Spelled out because kernels and host code have no population count in common.
SADDLE_HOST_DEVICE constexpr int count_bits(std::uint32_t bits) {
  bits -= (bits >> 1) & 0x55555555U;
  bits = (bits & 0x33333333U) + ((bits >> 2) & 0x33333333U);
  return static_cast<int>((((bits + (bits >> 4)) & 0x0f0f0f0fU) * 0x01010101U) >> 24);
}

/// The runs that start before `position`, which may be just past the last term.
template <std::signed_integral Offset>
SADDLE_HOST_DEVICE Offset runs_before(const run_word<Offset>* words, size_type position) {
  const auto unsigned_position = static_cast<std::uint64_t>(position);
  const run_word<Offset> word = words[unsigned_position / word_terms];
  return word.runs_before + count_bits(word.heads & ((1U << unsigned_position % word_terms) - 1));
}

}  // namespace saddle::detail
