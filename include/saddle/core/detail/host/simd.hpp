#pragma once

// The compiler's vector types, for host code.

#include <saddle/core/config.hpp>

namespace saddle::detail {

// nvcc's device pass never runs this code, and version 13.0 crashes on vectors of 16 floats.
#if defined(__AVX512F__) && !defined(__CUDA_ARCH__)
constexpr int native_simd_bytes = 64;
#elif defined(__AVX__)
constexpr int native_simd_bytes = 32;
#else
constexpr int native_simd_bytes = 16;
#endif

template <class T, int Lanes>
struct simd_type {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef T type __attribute__((vector_size(sizeof(T) * Lanes)));
};

template <class T>
struct simd_type<T, 1> {
  using type = T;
};

/// One lane is `T` itself, so that the same arithmetic serves one system or several.
template <class T, int Lanes>
using simd = typename simd_type<T, Lanes>::type;

}  // namespace saddle::detail
