#pragma once

// Views: a pointer and a length, with the memory space in the type.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/host_range.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/memory_resource.hpp>

namespace saddle {

/// What a view or a buffer can hold: anything that may be copied as bytes.
template <class T>
concept element = std::is_trivially_copyable_v<T>;

/// Contiguous elements that someone else owns. Trivially copyable, and usable in kernels.
template <element T, memory_space Space>
class array_view {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using space = Space;

  constexpr array_view() = default;

  SADDLE_HOST_DEVICE constexpr array_view(T* data, size_type size) noexcept
      : data_{data}, size_{size} {}

  /// For the `size()` of a standard container.
  template <std::unsigned_integral Size>
  SADDLE_HOST_DEVICE constexpr array_view(T* data, Size size) noexcept
      : data_{data}, size_{static_cast<size_type>(size)} {}

  /// A writable view converts to a read-only one.
  template <element U>
    requires std::same_as<const U, T>
  SADDLE_HOST_DEVICE constexpr array_view(array_view<U, Space> other) noexcept
      : data_{other.data()}, size_{other.size()} {}

  [[nodiscard]] SADDLE_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
  [[nodiscard]] SADDLE_HOST_DEVICE constexpr size_type size() const noexcept { return size_; }
  [[nodiscard]] SADDLE_HOST_DEVICE constexpr bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] SADDLE_HOST_DEVICE constexpr T* begin() const noexcept { return data_; }
  [[nodiscard]] SADDLE_HOST_DEVICE constexpr T* end() const noexcept { return data_ + size_; }

  /// Unchecked, and valid only where the memory is: a device view is read in a kernel.
  SADDLE_HOST_DEVICE constexpr T& operator[](size_type index) const noexcept {
    return data_[index];
  }

  /// `count` elements from `first` on. Throws if they are not all in the view.
  [[nodiscard]] array_view subview(size_type first, size_type count) const {
    detail::require(first >= 0 && count >= 0 && first <= size_ && count <= size_ - first,
                    "subview: ", count, " elements from index ", first, " do not fit in a view of ",
                    size_);
    return {data_ + first, count};
  }

 private:
  T* data_ = nullptr;
  size_type size_ = 0;
};

template <element T>
using host_view = array_view<T, host_space>;

template <element T>
using device_view = array_view<T, device_space>;

/// A view of a contiguous range on the host, such as a `std::vector`, `std::array` or `std::span`.
/// A temporary that owns its elements is refused, since the view would dangle.
template <detail::host_range Range>
host_view<detail::range_element<Range>> view(Range&& range) noexcept {
  return {std::ranges::data(range), static_cast<size_type>(std::ranges::size(range))};
}

/// A view is its own view, and stays in its space.
template <element T, memory_space Space>
array_view<T, Space> view(array_view<T, Space> array) noexcept {
  return array;
}

namespace detail {

/// `U` is `T` or `const T`: an input may come as a writable view.
template <class U, class T>
concept readable_as = std::same_as<std::remove_const_t<U>, std::remove_const_t<T>>;

}  // namespace detail
}  // namespace saddle
