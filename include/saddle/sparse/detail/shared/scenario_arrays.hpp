#pragma once

#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scenarios.hpp>

// The arrays of a sparse call on several scenarios.
namespace saddle::detail {

inline void require_scenario_count(size_type count, const char* call) {
  require(count >= 0, call, ": the number of scenarios must not be negative, but is ", count);
}

/// `length` elements for each of `count` scenarios. It divides, as their product may overflow.
template <class T, class Space>
void require_scenarios(array_view<T, Space> array, size_type count, size_type length,
                       const char* call, const char* name) {
  require_scenario_count(count, call);
  const size_type size = array.size();
  require(length == 0 ? size == 0 : size % length == 0 && size / length == count, call, ": ", name,
          " has ", size, " elements, but ", length, " are needed for each of ", count,
          " scenarios");
  require_size(array, size, call, name);
}

/// An input with a part for each scenario, or one for all.
template <class T, class Space>
struct scenario_input {
  template <readable_as<T> U>
  scenario_input(array_view<U, Space> each) noexcept : values{each} {}

  template <readable_as<T> U>
  scenario_input(same_for_all<U, Space> all) noexcept : values{all.values}, is_shared{true} {}

  /// Checks its size, and gives the distance from one scenario's part to the next's.
  size_type checked_stride(size_type count, size_type length, const char* call,
                           const char* name) const {
    if (is_shared) {
      require_size(values, length, call, name);
      return 0;
    }
    require_scenarios(values, count, length, call, name);
    return length;
  }

  array_view<const T, Space> values;
  bool is_shared = false;
};

/// A parameter that takes its types from the output.
template <class T, class Space>
using scenario_input_for = std::type_identity_t<scenario_input<T, Space>>;

/// The workspace that lets `count` scenarios share their launches, if each needs `each` bytes.
inline size_type scenario_workspace_bytes(size_type count, size_type each, size_type least,
                                          const char* call) {
  require_scenario_count(count, call);
  require(count <= largest<size_type> / larger(each, 1), call, ": the workspace of ", count,
          " scenarios is too large to count");
  return larger(count * each, least);
}

}  // namespace saddle::detail
