#pragma once

// Choose the elements that an element-wise call or a reduction works on, by mask or by list.

#include <concepts>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/memory_space.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/vector/detail/shared/scenario_selections.hpp>
#include <saddle/vector/detail/shared/selections.hpp>
#include <saddle/vector/distinct_indices.hpp>

namespace saddle {

/// What `where`, `unless` or `at_indices` gives for a view in `Space`; by default, every element.
template <class Selection, class Space>
concept selection_in = std::same_as<Selection, detail::vec::everything> ||
                       std::same_as<Selection, detail::vec::by_mask<Space>> ||
                       detail::vec::selects_scenarios_in<Selection, Space> ||
                       (detail::vec::is_list<Selection> &&
                        std::same_as<typename decltype(Selection::array)::space, Space>);

/// Selects the elements whose byte in `mask` is not 0.
template <detail::vec::mask_byte Byte, memory_space Space>
detail::vec::by_mask<Space> where(array_view<Byte, Space> mask) noexcept {
  return detail::vec::select_by(mask, true);
}

/// Selects the elements whose byte in `mask` is 0.
template <detail::vec::mask_byte Byte, memory_space Space>
detail::vec::by_mask<Space> unless(array_view<Byte, Space> mask) noexcept {
  return detail::vec::select_by(mask, false);
}

/// The same two with one mask for all scenarios.
template <detail::vec::mask_byte Byte, memory_space Space>
detail::vec::by_shared_mask<Space> where(same_for_all<Byte, Space> mask) noexcept {
  return detail::vec::select_by(mask, true);
}

template <detail::vec::mask_byte Byte, memory_space Space>
detail::vec::by_shared_mask<Space> unless(same_for_all<Byte, Space> mask) noexcept {
  return detail::vec::select_by(mask, false);
}

/// The same two with a byte for each scenario, which selects all of it or none. A `.where(mask)` or
/// an `.unless(mask)` may follow, to choose among the elements of those that are selected.
template <detail::vec::mask_byte Byte, memory_space Space>
detail::vec::by_scenario<Space> where(per_scenario<Byte, Space> flags) noexcept {
  return detail::vec::select_by(flags, true);
}

template <detail::vec::mask_byte Byte, memory_space Space>
detail::vec::by_scenario<Space> unless(per_scenario<Byte, Space> flags) noexcept {
  return detail::vec::select_by(flags, false);
}

/// Selects the elements at these zero-based positions. A call works as a loop over the list would,
/// so a position that repeats is updated, or counted, each time. An index of -1 selects nothing.
///
/// Any other index outside the vectors makes the call throw before it writes. Only a call that does
/// not wait, on the CUDA executor, cannot: its kernel prints the index and fails the next wait.
template <detail::vec::list_index Index, memory_space Space>
detail::vec::by_list<std::remove_const_t<Index>, Space> at_indices(
    array_view<Index, Space> indices) noexcept {
  return {indices};
}

/// The same for a list that has been checked, which spares a call the search for repeats.
template <memory_space Space, index_integer Index>
detail::vec::by_distinct_list<Index, Space> at_indices(
    const distinct_indices<Space, Index>& indices) {
  return {{view(indices)}, indices.vector_size()};
}

/// A selection of a temporary would dangle.
template <memory_space Space, index_integer Index>
void at_indices(const distinct_indices<Space, Index>&&) = delete;

}  // namespace saddle
