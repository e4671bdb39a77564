#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/host/simd.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index.hpp>

// Sorts columns that are distinct, in time that is linear in their number.
namespace saddle::detail::host_product {

/// A list has this many readable elements beyond its end.
inline constexpr int list_padding = 32;

/// Compares every pair, two vectors at a time and with no branch.
template <index_integer Index>
void sort_by_rank(const Index* list, size_type count, Index* sorted) {
  constexpr size_type lanes = native_simd_bytes / sizeof(Index);
  static_assert(2 * lanes <= list_padding);
  using vector = simd<Index, lanes>;
  for (size_type first = 0; first < count; first += 2 * lanes) {
    vector low;
    vector high;
    std::memcpy(&low, list + first, sizeof(vector));
    std::memcpy(&high, list + first + lanes, sizeof(vector));
    vector low_ranks{};
    vector high_ranks{};
    for (size_type other = 0; other < count; ++other) {
      low_ranks -= list[other] < low;  // true is -1
      high_ranks -= list[other] < high;
    }
    std::array<Index, 2 * lanes> ranks;
    std::memcpy(ranks.data(), &low_ranks, sizeof(vector));
    std::memcpy(ranks.data() + lanes, &high_ranks, sizeof(vector));
    for (size_type k = first; k < smaller(first + 2 * lanes, count); ++k) {
      sorted[ranks[k - first]] = list[k];
    }
  }
}

/// A short list is ranked. A long one is marked in a bitmap, which is read in the order of the
/// words in use. Those are sorted in the same way, with a smaller bitmap.
template <index_integer Index>
struct column_sorter {
  static constexpr int word_bits = 8 * sizeof(Index);
  static constexpr size_type most_ranked = 8 * native_simd_bytes / sizeof(Index);

  static size_type storage_for(size_type width) {
    const size_type words = ceil_div(width, word_bits);
    return width <= most_ranked ? 0 : 3 * words + list_padding + storage_for(words);
  }

  Index* storage;  // zeros at first
  size_type width;

  void operator()(const Index* list, size_type count, Index* sorted) const {
    if (count <= most_ranked) {
      return sort_by_rank(list, count, sorted);
    }
    using word = std::make_unsigned_t<Index>;
    const size_type words = ceil_div(width, word_bits);
    auto* const bitmap = reinterpret_cast<word*>(storage);
    Index* const in_order = storage + words;
    Index* const in_use = in_order + words;
    size_type used = 0;
    for (size_type k = 0; k < count; ++k) {
      const auto column = static_cast<word>(list[k]);
      const word before = bitmap[column / word_bits];
      bitmap[column / word_bits] = before | word{1} << column % word_bits;
      in_use[used] = static_cast<Index>(column / word_bits);
      used += before == 0;
    }
    column_sorter{in_use + words + list_padding, words}(in_use, used, in_order);
    for (size_type k = 0; k < used; ++k) {
      const Index first = in_order[k] * word_bits;
      for (word bits = std::exchange(bitmap[in_order[k]], 0); bits != 0; bits &= bits - 1) {
        *sorted++ = first + std::countr_zero(bits);
      }
    }
  }
};

}  // namespace saddle::detail::host_product
