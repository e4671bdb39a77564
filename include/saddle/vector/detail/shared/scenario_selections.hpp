#pragma once

#include <concepts>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>
#include <saddle/vector/detail/shared/selections.hpp>

// The selections that know of scenarios. As with masks, a slot is a position of the whole vector.
namespace saddle::detail::vec {

struct every_position {
  SADDLE_HOST_DEVICE static size_type slots(size_type size) { return size; }
  SADDLE_HOST_DEVICE static size_type position(size_type slot) { return slot; }
};

/// One mask for all scenarios.
template <class Space>
struct by_shared_mask : every_position {
  shared_values<unsigned char, Space> bytes;
  bool wanted;

  SADDLE_HOST_DEVICE bool takes(size_type position, size_type /*size*/) const {
    return (bytes[position] != 0) == wanted;
  }

  static void check(size_type /*size*/, const char* /*call*/) {}
  void tell(scenario_count& count) const { count.note(bytes, "the mask"); }
};

template <class Byte, class Space>
array_view<const unsigned char, Space> as_bytes(array_view<Byte, Space> mask) noexcept {
  return {reinterpret_cast<const unsigned char*>(mask.data()), mask.size()};
}

template <mask_byte Byte, class Space>
by_mask<Space> select_by(array_view<Byte, Space> mask, bool wanted) noexcept {
  return {vec::as_bytes(mask), wanted};
}

template <mask_byte Byte, class Space>
by_shared_mask<Space> select_by(same_for_all<Byte, Space> mask, bool wanted) noexcept {
  return {{}, vec::laid_over(same_for_all{vec::as_bytes(mask.values)}, 0), wanted};
}

/// What has a byte for each element, of each scenario or of all.
template <class Mask, class Space>
concept element_mask_in = std::same_as<typename Mask::space, Space> &&
                          requires(Mask mask) { vec::select_by(mask, true); };

/// The scenarios whose flag is set, and within them what `Inner` selects.
template <class Space, class Inner = everything>
struct by_scenario : every_position {
  scenario_values<unsigned char, Space> flags;
  bool wanted;
  Inner inner;

  /// Within those scenarios, only the elements whose byte is not 0.
  template <element_mask_in<Space> Mask>
    requires std::same_as<Inner, everything>
  [[nodiscard]] auto where(Mask mask) const {
    return with(vec::select_by(mask, true));
  }

  template <element_mask_in<Space> Mask>
    requires std::same_as<Inner, everything>
  [[nodiscard]] auto unless(Mask mask) const {
    return with(vec::select_by(mask, false));
  }

  template <class Chosen>
  [[nodiscard]] by_scenario<Space, Chosen> with(const Chosen& chosen) const {
    return {{}, flags, wanted, chosen};
  }

  SADDLE_HOST_DEVICE bool takes(size_type position, size_type size) const {
    return ((flags[position] != 0) == wanted) & inner.takes(position, size);
  }

  void check(size_type size, const char* call) const { inner.check(size, call); }

  void tell(scenario_count& count) const {
    count.note(flags, "the view of flags");
    count.note(inner, "the mask");
  }
};

template <mask_byte Byte, class Space>
by_scenario<Space> select_by(per_scenario<Byte, Space> flags, bool wanted) noexcept {
  return {{}, {vec::as_bytes(flags.values), {}}, wanted, {}};
}

template <class Space, class Inner>
by_scenario<Space, Inner> laid_over(const by_scenario<Space, Inner>& selection, size_type size) {
  return {{},
          vec::laid_over(per_scenario{selection.flags.values}, size),
          selection.wanted,
          selection.inner};
}

/// A selection and then a mask. Only flags can be followed by one.
template <class Chosen>
Chosen narrowed(everything /*all*/, const Chosen& chosen) {
  return chosen;
}

template <class Space>
auto narrowed(const by_scenario<Space>& flagged, const by_mask<Space>& chosen) {
  return flagged.with(chosen);
}

template <class Space>
auto narrowed(const by_scenario<Space>& flagged, const by_shared_mask<Space>& chosen) {
  return flagged.with(chosen);
}

template <class Mask, class Selection, class Space>
concept narrows =
    std::same_as<typename Mask::space, Space> && requires(Selection selection, Mask mask) {
      vec::narrowed(selection, vec::select_by(mask, true));
    };

template <class Selection>
inline constexpr bool has_flags = false;

template <class Space, class Inner>
inline constexpr bool has_flags<by_scenario<Space, Inner>> = true;

template <class Space, class Inner>
inline constexpr bool has_scenarios<by_scenario<Space, Inner>> = true;

template <class Space>
inline constexpr bool has_scenarios<by_shared_mask<Space>> = true;

template <class Selection, class Space>
inline constexpr bool selects_scenarios_in = std::same_as<Selection, by_shared_mask<Space>>;

template <class Space, class Inner>
inline constexpr bool selects_scenarios_in<by_scenario<Space, Inner>, Space> = true;

/// Whether an output shares memory with what a selection reads.
template <class T, class Space, class Selection>
bool overlaps_selection([[maybe_unused]] array_view<T, Space> output,
                        [[maybe_unused]] const Selection& selection) {
  if constexpr (has_flags<Selection>) {
    return overlap(output, selection.flags.values) ||
           vec::overlaps_selection(output, selection.inner);
  } else if constexpr (has_scenarios<Selection>) {
    return overlap(output, selection.bytes.values);
  } else if constexpr (std::same_as<Selection, everything>) {
    return false;
  } else {
    return overlap(output, selection.array);
  }
}

}  // namespace saddle::detail::vec
