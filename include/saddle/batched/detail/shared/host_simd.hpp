#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/host/simd.hpp>

// Vectors for host code, as wide as the target allows. Whatever depends on the width takes it as a
// template argument, so files that are built for different targets share no class.
namespace saddle::detail {

inline constexpr int widest_simd_bytes = 64;

template <class Vector>
SADDLE_INLINE Vector magnitude(Vector x) {
  if constexpr (std::is_floating_point_v<Vector>) {
    return std::fabs(x);
  } else {
    return x > -x ? x : -x;
  }
}

/// The vector whose lane l is `value(l)`.
template <class T, int Lanes, class Value>
SADDLE_INLINE simd<T, Lanes> make_simd(Value value) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return simd<T, Lanes>{static_cast<T>(value(Lane))...};
  }(std::make_integer_sequence<int, Lanes>{});
}

template <class Vector>
SADDLE_INLINE auto lane_of(const Vector& x, [[maybe_unused]] int lane) {
  if constexpr (std::is_arithmetic_v<Vector>) {
    return x;
  } else {
    return x[lane];
  }
}

/// `std::sqrt` may set errno, so a compiler takes it lane by lane.
template <class T, int Lanes>
SADDLE_INLINE simd<T, Lanes> square_root(simd<T, Lanes> x) {
#if defined(__AVX__) && !defined(__CUDA_ARCH__)
  if constexpr (Lanes > 1 && std::is_same_v<T, float>) {
    asm("vsqrtps %0, %0" : "+v"(x));
    return x;
  } else if constexpr (Lanes > 1) {
    asm("vsqrtpd %0, %0" : "+v"(x));
    return x;
  }
#endif
  return make_simd<T, Lanes>([&](int lane) { return std::sqrt(lane_of(x, lane)); });
}

/// For lanes that each hold 0 or 1.
template <class Vector>
SADDLE_INLINE bool all_lanes_set(const Vector& flags) {
  const Vector ones = Vector{} + 1;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): 1 has a single representation.
  return std::memcmp(&flags, &ones, sizeof(Vector)) == 0;
}

}  // namespace saddle::detail
