#pragma once

#include <cmath>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/scalar.hpp>

// The arithmetic of a block times a vector.
namespace saddle::detail {

/// A matrix of `U` can multiply vectors of `T`.
template <class U, class T>
concept widens_to = readable_as<U, T> || (readable_as<U, float> && readable_as<T, double>);

/// `sum + value * x`. It is fused always or never, so bits cannot depend on how a loop was
/// compiled.
template <real_or_complex T>
SADDLE_HOST_DEVICE T add_product(T sum, T value, T x) {
#if defined(__CUDA_ARCH__) || defined(__FMA__)
  if constexpr (real_scalar<T>) {
    return std::fma(value, x, sum);
  } else
#endif
  {
    return plus(sum, times(value, x));
  }
}

/// One row of a block times its part of x.
template <real_or_complex T, class U, class Extent>
SADDLE_HOST_DEVICE T row_times(const U* values, const T* x, Extent extent) {
  T sum = times(static_cast<T>(values[0]), x[0]);
  for (int column = 1; column < extent.columns; ++column) {
    sum = add_product(sum, static_cast<T>(values[column]), x[column]);
  }
  return sum;
}

}  // namespace saddle::detail
