#pragma once

#include <cmath>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/scalar.hpp>

// How fixing unknowns tells a matrix that it has cleared from a fresh one.
namespace saddle::detail {

/// Any real or complex value, exactly. A NaN equals a NaN.
struct any_scalar {
  double real;
  double imag;

  template <real_or_complex T>
  SADDLE_HOST_DEVICE static any_scalar of(T value) {
    if constexpr (complex_scalar<T>) {
      return {parts_of(value).real, parts_of(value).imag};
    } else {
      return {value, 0};
    }
  }

  friend SADDLE_HOST_DEVICE bool operator==(any_scalar a, any_scalar b) {
    return (a.real == b.real || (a.real != a.real && b.real != b.real)) &&
           (a.imag == b.imag || (a.imag != a.imag && b.imag != b.imag));
  }
};

/// What clearing writes. It equals zero, but its sign tells a cleared matrix from a fresh one whose
/// couplings happen to be zero.
template <real_or_complex T>
SADDLE_HOST_DEVICE T cleared_value() {
  if constexpr (complex_scalar<T>) {
    return complex_of<T>(cleared_value<real_of<T>>(), 0);
  } else {
    return -T{0};
  }
}

template <real_or_complex T>
SADDLE_HOST_DEVICE bool is_cleared_value(T value) {
  const any_scalar parts = any_scalar::of(value);
  return parts.real == 0 && std::signbit(parts.real) && parts.imag == 0;
}

}  // namespace saddle::detail
