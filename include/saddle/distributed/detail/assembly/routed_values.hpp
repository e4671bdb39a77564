#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/integer.hpp>

// The terms of a refresh across ranks. routed_triplets.hpp numbers the items.
namespace saddle::detail::ranks {

/// The value of an item, read where the caller or MPI left it.
template <element T>
struct routed_value {
  const T* own;
  const T* received;
  int from_below;
  int own_items;
  int received_count;
  int mirrored;

  /// Unsigned, so that one comparison tells the rank's own items.
  [[nodiscard]] SADDLE_HOST_DEVICE unsigned among_own(int item) const {
    return static_cast<unsigned>(item - from_below);
  }

  SADDLE_HOST_DEVICE T operator()(size_type any_item) const {
    const auto item = static_cast<int>(any_item);
    if (among_own(item) < static_cast<unsigned>(own_items)) [[likely]] {
      return own[among_own(item) >> mirrored];
    }
    const int place = item < from_below ? item : item - own_items;
    return place < received_count ? received[place] : zero<T>();
  }
};

template <element T>
struct routed_term {
  const int* items;
  routed_value<T> value_of;

  SADDLE_HOST_DEVICE T operator()(int position) const { return value_of(items[position]); }

  /// For the host to prefetch.
  [[nodiscard]] const T* source(int position) const {
    const unsigned item =
        smaller<unsigned>(value_of.among_own(items[position]), value_of.own_items);
    return value_of.own + (item >> value_of.mirrored);
  }
};

}  // namespace saddle::detail::ranks
