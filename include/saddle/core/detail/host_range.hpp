#pragma once

#include <ranges>
#include <type_traits>

namespace saddle::detail {

template <class Range>
using range_element = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

/// `Range` is as a forwarding reference deduces it. One that names its space may not be on the
/// host.
template <class Range>
concept host_range =
    std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
    std::ranges::borrowed_range<Range> && std::is_trivially_copyable_v<range_element<Range>> &&
    !requires { typename std::remove_cvref_t<Range>::space; };

}  // namespace saddle::detail
