#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// Bits that look random, and are the same on every platform.
constexpr std::uint32_t scramble(std::uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15U;
  return static_cast<std::uint32_t>(((value ^ (value >> 29)) * 0xd6e8feb86659fd93U) >> 32);
}

/// A fixed sequence of choices.
class dice {
 public:
  int roll(int sides) {
    return static_cast<int>((std::uint64_t{scramble(rolls_++)} * sides) >> 32);
  }

 private:
  std::uint64_t rolls_ = 0;
};

}  // namespace saddle::detail::direct
