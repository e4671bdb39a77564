#pragma once

#include <atomic>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>

namespace saddle::detail::host_product {

/// Calls `work(share, first, end)` for stretches of rows. A row's cost is not known beforehand, so
/// each share's thread takes another stretch whenever it is free.
template <class Work>
void for_each_stretch(const host_executor& exec, int shares, size_type rows, const Work& work) {
  constexpr size_type stretches_per_share = 32;
  const size_type length = shares == 1 ? rows : ceil_div(rows, shares * stretches_per_share);
  std::atomic<size_type> taken = 0;
  run_tasks(exec, shares, [&](size_type share) {
    for (size_type first = 0; (first = taken.fetch_add(length)) < rows;) {
      work(share, first, smaller(first + length, rows));
    }
  });
}

/// Unless a matrix is well ordered, each row of B that A names is a miss in the cache. So its
/// offset is fetched two leads early, and its entries one.
template <class Index, class Offset>
struct row_prefetcher {
  static constexpr size_type lead = 6;

  host_view<const Index> named;
  const Offset* offsets;

  /// The offset of the row that A names one lead after its entry `k`.
  [[nodiscard]] size_type offset_ahead_of(size_type k) const {
    const size_type last = named.size() - 1;
    __builtin_prefetch(offsets + named[smaller(k + 2 * lead, last)]);
    return offsets[named[smaller(k + lead, last)]];
  }
};

}  // namespace saddle::detail::host_product
