#pragma once

#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>

// Brings the host a few items of many. Spans are counted first, and most are not read again.
namespace saddle::detail::ranks {

/// Counts what a span of items holds, and writes it if given a place.
template <element Found, memory_space Space, class Find>
struct search_items {
  Find find;
  size_type items;

  SADDLE_HOST_DEVICE size_type operator()(size_type span, Found* list = nullptr) const {
    const size_type first = span * entry_span<Space>;
    const size_type end = smaller(first + entry_span<Space>, items);
    size_type count = 0;
    for (size_type item = first; item < end; ++item) {
      if (Found found{}; find(item, found)) {
        if (list != nullptr) {
          list[count] = found;
        }
        ++count;
      }
    }
    return count;
  }
};

template <element Found, class Search>
struct write_found {
  Search search;
  const size_type* before;
  Found* list;

  SADDLE_HOST_DEVICE void operator()(size_type span) const {
    if (before[span + 1] > before[span]) {
      search(span, list + before[span]);
    }
  }
};

/// `found` for each item, in order, at which `find(item, found)` holds. Allocates and waits.
template <element Found, executor Executor, class Find>
std::vector<Found> collect(const Executor& exec, size_type items, const Find& find) {
  using search_type = search_items<Found, space_of<Executor>, Find>;
  const search_type search{find, items};
  const size_type spans = ceil_div(items, entry_span<space_of<Executor>>);
  const auto counts = sum_prefixes(exec, spans, search);
  auto list = make_buffer<Found>(exec, counts.total);
  saddle::for_each(exec, spans,
                   write_found<Found, search_type>{search, counts.before.data(), list.data()});
  return to_host(exec, list);
}

}  // namespace saddle::detail::ranks
