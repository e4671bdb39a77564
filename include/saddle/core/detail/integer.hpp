#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <saddle/core/config.hpp>

// Kernels cannot call the standard library's versions without a compiler flag.
namespace saddle::detail {

template <std::integral T>
inline constexpr T largest = std::numeric_limits<T>::max();

template <std::totally_ordered T>
SADDLE_HOST_DEVICE constexpr T smaller(T a, std::type_identity_t<T> b) {
  return b < a ? b : a;
}

template <std::totally_ordered T>
SADDLE_HOST_DEVICE constexpr T larger(T a, std::type_identity_t<T> b) {
  return a < b ? b : a;
}

template <std::integral T>
SADDLE_HOST_DEVICE constexpr T ceil_div(T count, std::type_identity_t<T> divisor) {
  return count / divisor + (count % divisor != 0 ? 1 : 0);
}

template <std::integral T>
SADDLE_HOST_DEVICE constexpr T round_up(T count, std::type_identity_t<T> multiple) {
  return ceil_div(count, multiple) * multiple;
}

/// The bits that hold every index below `count`.
constexpr int index_bits(size_type count) {
  return count <= 1 ? 0 : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

/// Divides numbers from 0 to 2^63 - 1 by one multiplication, as Granlund and Montgomery do. A GPU
/// has no instruction for a division.
class fixed_divisor {
 public:
  constexpr fixed_divisor() : fixed_divisor{1} {}

  constexpr explicit fixed_divisor(size_type value)
      : value_{value},
        shift_{index_bits(value)},
        factor_{static_cast<std::uint64_t>((__uint128_t{1} << (63 + shift_)) / value) + 1} {}

  [[nodiscard]] SADDLE_HOST_DEVICE constexpr size_type value() const { return value_; }

  [[nodiscard]] SADDLE_HOST_DEVICE constexpr size_type quotient(size_type dividend) const {
    const __uint128_t product = __uint128_t{2 * static_cast<std::uint64_t>(dividend)} * factor_;
    return static_cast<size_type>(static_cast<std::uint64_t>(product >> 64) >> shift_);
  }

  [[nodiscard]] SADDLE_HOST_DEVICE constexpr size_type remainder(size_type dividend) const {
    return dividend - quotient(dividend) * value_;
  }

 private:
  size_type value_;
  int shift_;
  std::uint64_t factor_;
};

}  // namespace saddle::detail
