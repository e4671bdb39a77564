#pragma once

#include <cstddef>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>

namespace saddle::detail::direct::cuda_fronts {

/// The tables' own indices are `int`.
inline int table_index(size_type index) {
  require(index < largest<int>, "the factor is too large for the CUDA executor: it needs a table ",
          "of 2^31 indices or more");
  return static_cast<int>(index);
}

template <class T>
int next_index(const std::vector<T>& table) {
  return table_index(std::ssize(table));
}

/// Children write their terms side by side, so that a parent adds each run with no index.
class run_layout {
 public:
  /// Where the next run will begin.
  [[nodiscard]] int end() const { return table_index(counts_.direct); }
  [[nodiscard]] term_counts counts() const { return counts_; }

  /// Appends a run, and returns the slot for the first of its terms. Those of a long run lie
  /// elsewhere, and the run holds their partial sums.
  int append(int count) { return append(count, 0); }

  /// The launches that shorten the runs which were appended since the last call.
  void emit_sums(std::vector<run_chunk>& chunks, std::vector<step>& steps) {
    for (const std::vector<run_chunk>& pass : passes_) {
      const int first = next_index(chunks);
      chunks.insert(chunks.end(), pass.begin(), pass.end());
      steps.push_back({step_kind::sum_chunks, {first, next_index(chunks)}});
    }
    passes_.clear();
  }

 private:
  int append(int count, std::size_t pass) {
    if (count <= longest_run) {
      const int first = end();
      counts_.direct += count;
      return first;
    }
    counts_.chunked += count;
    const int first = -table_index(counts_.chunked);
    const int chunk_count = ceil_div(count, chunk_length);
    const int first_sum = append(chunk_count, pass + 1);
    passes_.resize(larger(passes_.size(), pass + 1));
    for (int k = 0; k < chunk_count; ++k) {
      const int before = k * chunk_length;
      passes_[pass].push_back(
          {first + before, smaller(count - before, chunk_length), first_sum + k});
    }
    return first;
  }

  term_counts counts_;
  std::vector<std::vector<run_chunk>> passes_;
};

}  // namespace saddle::detail::direct::cuda_fronts
