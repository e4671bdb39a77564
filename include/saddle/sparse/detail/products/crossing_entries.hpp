#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>

// Lists the entries in some rows and columns of a pattern, in little more memory than the list.
namespace saddle::detail {

/// A bit for each index, which is set for the members.
template <index_integer Index>
struct index_set {
  const run_word<Index>* words;

  [[nodiscard]] SADDLE_HOST_DEVICE bool has(size_type index) const {
    const auto position = static_cast<std::uint64_t>(index);
    return (words[position / word_terms].heads >> position % word_terms & 1U) != 0;
  }

  /// The number of smaller members.
  [[nodiscard]] SADDLE_HOST_DEVICE Index rank(size_type index) const {
    return runs_before(words, index);
  }
};

/// The words of an `index_set`. Members are below `bound`, and may come in any order and repeat.
template <index_integer Index>
std::vector<run_word<Index>> index_set_words(const std::vector<Index>& members, size_type bound) {
  std::vector<run_word<Index>> words(static_cast<std::size_t>(bound / word_terms + 1));
  for (const Index member : members) {
    words[member / word_terms].heads |= 1U << member % word_terms;
  }
  for (std::size_t k = 1; k < words.size(); ++k) {
    words[k].runs_before = words[k - 1].runs_before + count_bits(words[k - 1].heads);
  }
  return words;
}

template <index_integer Index, index_integer Offset>
struct crossing_entry {
  Offset slot;
  Index row;
};

inline constexpr size_type crossing_span = 128;

/// Counts the entries of a span whose row or column is chosen, and writes them if given a place.
template <memory_space Space, index_integer Index, index_integer Offset>
struct search_span {
  csr_pattern<Space, Index, Offset> pattern;
  index_set<Index> chosen;

  SADDLE_HOST_DEVICE size_type operator()(size_type span,
                                          crossing_entry<Index, Offset>* found = nullptr) const {
    const auto offsets = pattern.row_offsets();
    size_type entry = span * crossing_span;
    const size_type end = smaller(entry + crossing_span, pattern.entry_count());
    size_type count = 0;
    for (size_type row = row_of_entry(pattern, entry); entry < end; ++row) {
      if (offsets[row + 1] <= entry) {
        row = row_of_entry(pattern, entry);
      }
      const bool whole_row = chosen.has(row);
      for (const size_type last = smaller(size_type{offsets[row + 1]}, end); entry < last;
           ++entry) {
        if (whole_row || chosen.has(pattern.columns()[entry])) {
          if (found != nullptr) {
            found[count] = {static_cast<Offset>(entry), static_cast<Index>(row)};
          }
          ++count;
        }
      }
    }
    return count;
  }
};

template <memory_space Space, index_integer Index, index_integer Offset>
struct list_span {
  search_span<Space, Index, Offset> search;
  const size_type* before;
  crossing_entry<Index, Offset>* list;

  SADDLE_HOST_DEVICE void operator()(size_type span) const {
    if (before[span + 1] > before[span]) {
      search(span, list + before[span]);
    }
  }
};

/// In the pattern's order. CSR has no index of its columns, so this reads them all, once.
/// Allocates and waits.
template <memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
buffer<crossing_entry<Index, Offset>, Space> crossing_entries(
    const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
    const std::vector<Index>& rows_and_columns) {
  const auto words = to_buffer(exec, index_set_words(rows_and_columns, pattern.row_count()));
  const search_span<Space, Index, Offset> search{pattern, {words.data()}};
  const size_type spans = ceil_div(pattern.entry_count(), crossing_span);
  const auto counts = sum_prefixes(exec, spans, search);
  auto list = make_buffer<crossing_entry<Index, Offset>>(exec, counts.total);
  saddle::for_each(exec, spans,
                   list_span<Space, Index, Offset>{search, counts.before.data(), list.data()});
  return list;
}

}  // namespace saddle::detail
