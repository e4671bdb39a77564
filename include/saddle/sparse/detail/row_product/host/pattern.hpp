#pragma once

#include <algorithm>
#include <atomic>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/row_product/host/column_sort.hpp>
#include <saddle/sparse/detail/row_product/host/repeats.hpp>
#include <saddle/sparse/detail/row_product/host/stretches.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/validation.hpp>

// The pattern of A B on the host. Each thread marks every column with the last row that met it. It
// goes through its rows once to count their columns, and once to list them.
namespace saddle::detail {
namespace host_product {

/// All threads together have at most this many markers for each entry of A and B.
inline constexpr size_type markers_per_entry = 2;

template <index_integer Index, index_integer Offset>
class row_unions {
 public:
  using pattern = csr_pattern<host_space, Index, Offset>;

  row_unions(const host_executor& exec, pattern a, pattern b)
      : exec_{exec},
        a_{a},
        b_{b},
        shares_{shares_with_markers(exec, a.entry_count() + b.entry_count(), b.column_count())},
        repeats_{repeats_of_product(exec, a, b)},
        markers_{make_zeroed<Index>(exec, shares_ * padded(b.column_count()))} {}

  /// The offsets of C's rows.
  buffer<Offset, host_space> count(const char* call) {
    auto offsets = make_buffer<Offset>(exec_, a_.row_count() + 1);
    Offset* const lengths = offsets.data() + 1;
    for_each_stretch(exec_, shares_, a_.row_count(),
                     [&](size_type share, size_type first, size_type end) {
                       Index* const markers = markers_of(share);
                       size_type length = 0;
                       for (size_type row = first; row < end; ++row) {
                         if (row == first || repeats_.data()[row] == repeat::none) {
                           length = mark<false>(row, static_cast<Index>(row + 1), markers, nullptr);
                         }
                         lengths[row] = static_cast<Offset>(length);
                       }
                     });
    size_type total = 0;
    offsets.data()[0] = 0;
    for (Offset& offset : view(offsets)) {
      longest_ = larger(longest_, offset);
      total += offset;
      offset = static_cast<Offset>(total);
    }
    require_countable<Offset>(total, call, "entries");
    return offsets;
  }

  /// Writes C's columns, after `count`, and returns the sum of their hashes.
  pattern_hash list(const Offset* offsets, Index* columns) {
    const size_type list_size = longest_ + list_padding;
    const size_type stride =
        padded(list_size + column_sorter<Index>::storage_for(b_.column_count()));
    auto scratch = make_zeroed<Index>(exec_, shares_ * stride);
    std::atomic<pattern_hash> hash_sum = 0;
    for_each_stretch(
        exec_, shares_, a_.row_count(), [&](size_type share, size_type first, size_type end) {
          Index* const markers = markers_of(share);
          Index* const unsorted = scratch.data() + share * stride;
          const column_sorter<Index> sort{unsorted + list_size, b_.column_count()};
          pattern_hash sum = 0;
          for (size_type row = first; row < end; ++row) {
            Index* const sorted = columns + offsets[row];
            const size_type length = offsets[row + 1] - offsets[row];
            if (const repeat kind = repeats_.data()[row]; row > first && kind != repeat::none) {
              const Index step = kind == repeat::shifted ? 1 : 0;
              std::transform(sorted - length, sorted, sorted,
                             [step](Index column) { return column + step; });
            } else {
              mark<true>(row, static_cast<Index>(~row), markers, unsorted);
              sort(unsorted, length, sorted);
            }
#pragma omp simd reduction(+ : sum)
            for (size_type k = 0; k < length; ++k) {
              sum += hash_pair(static_cast<Index>(row), sorted[k]);
            }
          }
          hash_sum += sum;
        });
    return hash_sum;
  }

 private:
  static int shares_with_markers(const host_executor& exec, size_type entries, size_type width) {
    const size_type affordable = larger(markers_per_entry * entries / width, 1);
    return static_cast<int>(smaller(affordable, host_sparse::shares_for(exec, entries)));
  }

  /// So that threads share no cache line.
  static size_type padded(size_type count) { return round_up(count, 128 / sizeof(Index)); }

  Index* markers_of(size_type share) { return markers_.data() + share * padded(b_.column_count()); }

  /// Counts a row's columns, and may list them. No other row may have had this stamp. Whether a
  /// column is new is hard to predict, so nothing branches on it. Inlined, it runs out of
  /// registers.
  template <bool Listing>
  [[gnu::noinline]] size_type mark(size_type row, Index stamp, Index* markers, Index* list) const {
    const Index* const columns = b_.columns().data();
    const row_prefetcher<Index, Offset> ahead{a_.columns(), b_.row_offsets().data()};
    size_type length = 0;
    for (size_type k = a_.row_offsets()[row], end = a_.row_offsets()[row + 1]; k < end; ++k) {
      __builtin_prefetch(columns + ahead.offset_ahead_of(k));
      const Offset* const bounds = ahead.offsets + ahead.named[k];
      for (const Index *term = columns + bounds[0], *last = columns + bounds[1]; term < last;
           ++term) {
        const Index column = *term;
        if constexpr (Listing) {
          list[length] = column;
        }
        length += std::exchange(markers[column], stamp) != stamp;
      }
    }
    return length;
  }

  host_executor exec_;
  pattern a_;
  pattern b_;
  int shares_;
  buffer<repeat, host_space> repeats_;
  buffer<Index, host_space> markers_;
  size_type longest_ = 0;
};

}  // namespace host_product

template <class Index, class Offset>
owned_pattern<host_space, Index, Offset> unite_rows(const host_executor& exec,
                                                    csr_pattern<host_space, Index, Offset> a,
                                                    csr_pattern<host_space, Index, Offset> b,
                                                    const char* call) {
  using namespace host_product;
  const size_type width = b.column_count();
  const bool too_wide = width > markers_per_entry * (a.entry_count() + b.entry_count());
  // Markers would then outweigh the factors, so B's columns give way to their ranks.
  buffer<Index, host_space> in_use;
  buffer<Index, host_space> ranks;
  if (too_wide) {
    in_use = to_buffer(exec, b.columns());
    Index* const first = in_use.data();
    std::sort(first, first + in_use.size());
    truncate_buffer(in_use, std::unique(first, first + in_use.size()) - first);
    ranks = make_buffer<Index>(exec, b.entry_count());
    std::ranges::transform(b.columns(), ranks.data(), [&](Index column) {
      return static_cast<Index>(first_above(in_use.data(), size_type{0}, in_use.size(), column) -
                                1);
    });
    b = {b.row_count(), in_use.size(), b.row_offsets(), view(ranks)};
  }

  row_unions<Index, Offset> unions{exec, a, b};
  auto offsets = unions.count(call);
  auto columns = make_buffer<Index>(exec, offsets.data()[a.row_count()]);
  pattern_hash hash_sum = unions.list(offsets.data(), columns.data());
  if (too_wide) {
    std::ranges::transform(view(columns), columns.data(),
                           [&](Index rank) { return in_use.data()[rank]; });
    hash_sum =
        examine_pattern(exec, decltype(b){a.row_count(), width, view(offsets), view(columns)})
            .hash_sum;
  }
  return {width, std::move(offsets), std::move(columns), fingerprint_from(hash_sum)};
}

}  // namespace saddle::detail
