#pragma once

#include <chrono>
#include <functional>

namespace saddle::bench {

inline double wall_microseconds_of(const std::function<void()>& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}
      .count();
}

}  // namespace saddle::bench
