#pragma once

// Marks the arguments of a call on several scenarios. A plain view holds their vectors one after
// another; these two stand for one element for each scenario, and for one vector for them all.

#include <saddle/core/array_view.hpp>
#include <saddle/core/memory_space.hpp>

namespace saddle {

/// One element for each scenario: a coefficient, a flag or a result. `T` is const for a read-only
/// view. The view is read when the work runs, so a captured graph sees new values in it.
template <element T, memory_space Space>
struct per_scenario {
  using space = Space;

  array_view<T, Space> values;
};

template <class T, class Space>
per_scenario(array_view<T, Space>) -> per_scenario<T, Space>;

/// An input of one scenario's length, which every scenario reads: a vector, a mask or values.
template <element T, memory_space Space>
struct same_for_all {
  using space = Space;

  array_view<T, Space> values;
};

template <class T, class Space>
same_for_all(array_view<T, Space>) -> same_for_all<T, Space>;

}  // namespace saddle
