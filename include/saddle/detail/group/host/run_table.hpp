#pragma once

#include <bit>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/detail/fold/runs.hpp>

// Completes a run table on the host, once its heads are known.
namespace saddle::detail::host_sparse {

/// Calls `visit(run, begin, end)` for each long run, in order. Such a run spans whole words, so it
/// starts at the last head of one word and ends at the first head of another.
template <class Offset, class Visit>
void for_each_long_run(host_view<const run_word<Offset>> words, const Visit& visit) {
  static_assert(longest_short_run >= word_terms);
  size_type begin = 0;
  for (size_type index = 0; index < words.size(); ++index) {
    if (const run_word<Offset> word = words[index]; word.heads != 0) {
      const size_type end = index * word_terms + std::countr_zero(word.heads);
      if (end - begin > longest_short_run) {
        visit(word.runs_before - 1, static_cast<Offset>(begin), static_cast<Offset>(end));
      }
      begin = (index + 1) * word_terms - 1 - std::countl_zero(word.heads);
    }
  }
}

template <class Offset>
void list_long_runs(const host_executor& exec, run_table<Offset, host_space>& table) {
  size_type count = 0;
  for_each_long_run<Offset>(view(table.words), [&](Offset, Offset, Offset) { ++count; });
  table.long_runs = make_buffer<long_run<Offset>>(exec, count);
  if (count > 0) {
    long_run<Offset>* next = table.long_runs.data();
    for_each_long_run<Offset>(view(table.words), [&](Offset run, Offset begin, Offset end) {
      *next++ = {run, begin, end, static_cast<Offset>(table.chunks)};
      table.chunks += ceil_div(end - begin, chunk_terms);
    });
  }
}

/// Fills in all but the terms and the heads.
template <class Offset>
void count_runs(const host_executor& exec, run_table<Offset, host_space>& table) {
  size_type heads = 0;
  for (run_word<Offset>& word : view(table.words)) {
    word.runs_before = static_cast<Offset>(heads);
    heads += count_bits(word.heads);
  }
  table.runs = heads - 1;
  list_long_runs(exec, table);
}

}  // namespace saddle::detail::host_sparse
