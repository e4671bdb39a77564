#pragma once

#include <concepts>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>
#include <saddle/vector/detail/shared/scenario_selections.hpp>
#include <saddle/vector/detail/shared/selections.hpp>

// One scenario's part of each argument, which is what a call on that scenario alone would be given.
namespace saddle::detail::vec {

/// The position in the whole vector.
struct position_from {
  size_type first;

  SADDLE_HOST_DEVICE size_type operator[](size_type position) const { return first + position; }
};

struct scenario_slice {
  size_type scenario;
  size_type length;

  /// Numbers, coefficients and lists are the same in every scenario.
  template <class Argument>
  SADDLE_HOST_DEVICE Argument of(const Argument& argument) const {
    return argument;
  }

  template <class T, class Space>
  SADDLE_HOST_DEVICE array_view<T, Space> of(const array_view<T, Space>& whole) const {
    return {whole.data() + scenario * length, length};
  }

  template <class T, class Space>
  SADDLE_HOST_DEVICE uniform<T> of(const scenario_values<T, Space>& each) const {
    return {each.values[scenario]};
  }

  template <class T, class Space>
  SADDLE_HOST_DEVICE array_view<const T, Space> of(const shared_values<T, Space>& all) const {
    return all.values;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE position_from of(const own_position& /*position*/) const {
    return {scenario * length};
  }

  template <class Space>
  SADDLE_HOST_DEVICE by_mask<Space> of(const by_mask<Space>& mask) const {
    return {of(mask.array), mask.wanted};
  }

  template <class Space>
  SADDLE_HOST_DEVICE by_mask<Space> of(const by_shared_mask<Space>& mask) const {
    return {mask.bytes.values, mask.wanted};
  }

  template <class Space, class Inner>
  SADDLE_HOST_DEVICE auto of(const by_scenario<Space, Inner>& selection) const {
    return of(selection.inner);
  }
};

template <class Selection>
SADDLE_HOST_DEVICE bool is_switched_on([[maybe_unused]] const Selection& selection,
                                       [[maybe_unused]] size_type scenario) {
  if constexpr (has_flags<Selection>) {
    return (selection.flags.values[scenario] != 0) == selection.wanted;
  } else {
    return true;
  }
}

}  // namespace saddle::detail::vec
