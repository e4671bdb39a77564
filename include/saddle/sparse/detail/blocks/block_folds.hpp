#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/host/unroll.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/host/fold.hpp>
#include <saddle/detail/fold/run_sums.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/expansion.hpp>
#include <saddle/sparse/detail/blocks/run_bounds.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>

// Sums runs whose terms are blocks. Each value of a block is summed as the fold would sum it alone.
namespace saddle::detail {

/// The caller's blocks, which lie `across` to a row of a row-major array. So block triplets are one
/// across, and the matrices of elements as many as an element has nodes.
template <real_or_complex T, index_integer Offset>
struct given_blocks {
  using unsigned_offset = std::make_unsigned_t<Offset>;

  const T* values;
  block_extent extent;
  unsigned_offset across;
  Offset count;  // Items from this on are reserved slots.

  [[nodiscard]] SADDLE_HOST_DEVICE block_place place(Offset item) const {
    const size_type in_row = static_cast<unsigned_offset>(item) % across;
    return {(item - in_row) * extent.size() + in_row * extent.columns,
            static_cast<size_type>(across) * extent.columns};
  }

  SADDLE_HOST_DEVICE T operator()(Offset item, int i, int j) const {
    return item < count ? values[place(item).at(i, j)] : zero<T>();
  }
};

enum class value_layout : bool { blocks, scalars };

/// The values of a block CSR matrix, or of the CSR matrix that it stands for.
template <real_or_complex T, memory_space Space, index_integer Index, index_integer Offset>
struct summed_blocks {
  csr_pattern<Space, Index, Offset> pattern;
  block_extent extent;
  value_layout layout;
  store_value<T> store;

  /// `row` is the block row of an earlier slot, or -1. It is searched for only when it must be.
  SADDLE_HOST_DEVICE block_place place(size_type slot, size_type& row) const {
    if (layout == value_layout::blocks) {
      return {slot * extent.size(), extent.columns};
    }
    const Offset* offsets = pattern.row_offsets().data();
    if (slot >= offsets[row + 1]) {
      row = slot < offsets[row + 2] ? row + 1 : row_of_entry(pattern, slot);
    }
    return scalar_place(offsets, extent, row, slot);
  }
};

/// A call takes one square tile of the blocks, through the short runs that start in its words. A
/// host thread keeps a tile of `Side` x `Side` in registers. Device threads take a value each, so
/// that neighbours read and write side by side.
template <int Side, real_or_complex T, memory_space Space, index_integer Index,
          index_integer Offset>
struct sum_short_block_runs {
  static constexpr int tile_size = Side * Side;
  /// The words of a call. A host thread searches for a row once for all of them.
  static constexpr size_type span = std::same_as<Space, host_space> ? 8 : 1;

  const run_word<Offset>* words;
  const Offset* items;
  size_type terms;
  given_blocks<T, Offset> given;
  summed_blocks<T, Space, Index, Offset> results;

  [[nodiscard]] SADDLE_HOST_DEVICE int tiles_per_block() const {
    return given.extent.size() / tile_size;
  }

  [[nodiscard]] size_type call_count() const {
    return ceil_div(terms, span * word_terms) * tiles_per_block();
  }

  SADDLE_HOST_DEVICE void operator()(size_type index) const {
    const size_type first_word = index / tiles_per_block() * span;
    const auto number = static_cast<int>(index % tiles_per_block());
    const int width = given.extent.columns;
    const tile_in_block tile{number, number * Side / width * Side, number * Side % width};
    size_type row = -1;
    for (size_type word = first_word; word < first_word + span && word * word_terms < terms;
         ++word) {
      sum_runs(word, tile, row);
    }
  }

 private:
  struct tile_in_block {
    int number;
    int first_row;
    int first_column;

    /// Where value k of the tile is.
    [[nodiscard]] SADDLE_HOST_DEVICE size_type at(block_place block, int k) const {
      return block.at(first_row + k / Side, first_column + k % Side);
    }
  };

  struct tile_values {
    T values[tile_size];
  };

  SADDLE_HOST_DEVICE void sum_runs(size_type word, tile_in_block tile, size_type& row) const {
    auto [heads, run] = words[word];
    if (heads == 0) {
      return;
    }
    const size_type first = word * word_terms + lowest_bit(heads);
    const size_type last_head = word * word_terms + highest_bit(heads);
    const size_type end = last_head == terms ? terms : end_of_short_run(words, last_head);
    if (first == end) {
      return;
    }
    heads >>= lowest_bit(heads);

    // A device thread reads several terms at a time, so that their loads are in flight together.
    constexpr int batch = std::same_as<Space, host_space> ? 1 : 4;
    tile_values sum = read(first, tile);
    for (size_type position = first + 1; position < end; position += batch) {
      tile_values next[batch];
      for (int k = 0; k < batch; ++k) {
        next[k] = read(smaller(position + k, end - 1), tile);
      }
      for (int k = 0; k < batch && position + k < end; ++k) {
        heads >>= 1;
        if ((heads & 1) != 0) {
          write(results.place(run++, row), tile, sum);
          sum = next[k];
        } else {
          add(sum, next[k]);
        }
      }
    }
    write(results.place(run, row), tile, sum);
  }

  [[nodiscard, gnu::always_inline]] SADDLE_HOST_DEVICE tile_values read(size_type position,
                                                                        tile_in_block tile) const {
    prefetch(position, tile);
    const Offset item = items[position];
    tile_values term;
    if (item < given.count) {
      const block_place block = given.place(item);
      SADDLE_HOST_UNROLL
      for (int k = 0; k < tile_size; ++k) {
        term.values[k] = given.values[tile.at(block, k)];
      }
    } else {
      for (T& value : term.values) {
        value = zero<T>();
      }
    }
    return term;
  }

  /// Fetches a later term's share of the input as if blocks lay end to end. Those of an element do
  /// not, but the shares of a row of its blocks cover that row, and are read at about one time.
  [[gnu::always_inline]] SADDLE_HOST_DEVICE void prefetch(
      [[maybe_unused]] size_type position, [[maybe_unused]] tile_in_block tile) const {
#ifndef __CUDA_ARCH__
    const Offset item = items[smaller(position + host_sparse::prefetch_distance, terms - 1)];
    if (item < given.count) {
      const T* share =
          given.values + size_type{item} * given.extent.size() + tile.number * tile_size;
      __builtin_prefetch(share);
      __builtin_prefetch(share + tile_size - 1);
    }
#endif
  }

  SADDLE_HOST_DEVICE static void add(tile_values& sum, const tile_values& term) {
    SADDLE_HOST_UNROLL
    for (int k = 0; k < tile_size; ++k) {
      sum.values[k] = plus(sum.values[k], term.values[k]);
    }
  }

  [[gnu::always_inline]] SADDLE_HOST_DEVICE void write(block_place block, tile_in_block tile,
                                                       const tile_values& sum) const {
    SADDLE_HOST_UNROLL
    for (int k = 0; k < tile_size; ++k) {
      results.store(tile.at(block, k), sum.values[k]);
    }
  }
};

// Long runs go to the fold, with a set for each value of a block.

template <real_or_complex T, index_integer Offset>
struct long_run_term {
  const Offset* items;
  given_blocks<T, Offset> given;
  int i = 0;
  int j = 0;

  [[nodiscard]] SADDLE_HOST_DEVICE long_run_term for_set(size_type set) const {
    const auto value = static_cast<int>(set);
    return {items, given, value / given.extent.columns, value % given.extent.columns};
  }
  SADDLE_HOST_DEVICE T operator()(size_type position) const { return given(items[position], i, j); }
};

template <real_or_complex T, memory_space Space, index_integer Index, index_integer Offset>
struct store_long_run {
  const long_run<Offset>* runs;
  summed_blocks<T, Space, Index, Offset> results;
  int value = 0;

  [[nodiscard]] SADDLE_HOST_DEVICE store_long_run for_set(size_type set) const {
    return {runs, results, static_cast<int>(set)};
  }
  SADDLE_HOST_DEVICE void operator()(size_type index, T sum) const {
    const int width = results.extent.columns;
    size_type row = -1;
    results.store(results.place(runs[index].run, row).at(value / width, value % width), sum);
  }
};

}  // namespace saddle::detail
