#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/runs.hpp>

// Where runs begin and end, for one thread of either executor to read from a run table's words.
namespace saddle::detail {

/// `bits` must not be 0.
SADDLE_HOST_DEVICE constexpr int lowest_bit(std::uint32_t bits) {
  return count_bits(~bits & (bits - 1));
}

/// `bits` must not be 0.
SADDLE_HOST_DEVICE constexpr int highest_bit(std::uint32_t bits) {
  for (int shift = 1; shift < word_terms; shift *= 2) {
    bits |= bits >> shift;
  }
  return count_bits(bits) - 1;
}

template <index_integer Offset>
SADDLE_HOST_DEVICE bool is_head(const run_word<Offset>* words, size_type position) {
  const auto unsigned_position = static_cast<std::uint64_t>(position);
  return (words[unsigned_position / word_terms].heads >> unsigned_position % word_terms & 1) != 0;
}

/// The end of the run that starts at `head`, or `head` itself if the run is a long one.
template <index_integer Offset>
SADDLE_HOST_DEVICE size_type end_of_short_run(const run_word<Offset>* words, size_type head) {
  size_type word = head / word_terms;
  std::uint32_t later = words[word].heads & (~1U << head % word_terms);
  while (later == 0 && word * word_terms <= head + longest_short_run) {
    later = words[++word].heads;
  }
  const size_type end = word * word_terms + (later == 0 ? word_terms : lowest_bit(later));
  return end - head <= longest_short_run ? end : head;
}

/// The position of a run's first term, by a binary search.
template <index_integer Offset>
SADDLE_HOST_DEVICE size_type head_of_run(const run_word<Offset>* words, size_type word_count,
                                         Offset run) {
  size_type word = 0;
  for (size_type left = word_count; left > 1; left -= left / 2) {
    word += words[word + left / 2].runs_before <= run ? left / 2 : 0;  // no branch
  }
  std::uint32_t heads = words[word].heads;
  for (Offset earlier = words[word].runs_before; earlier < run; ++earlier) {
    heads &= heads - 1;
  }
  return word * word_terms + lowest_bit(heads);
}

}  // namespace saddle::detail
