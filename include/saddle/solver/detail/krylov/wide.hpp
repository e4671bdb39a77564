#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/vector/detail/shared/operands.hpp>

// The recurrences compute in double, real or complex, whatever their vectors store. A float's
// square cannot overflow there.
namespace saddle::detail::krylov {

/// A kernel cannot call std::complex's operators, and the host could not vectorise them.
struct wide_complex {
  double real;
  double imag;

  friend SADDLE_HOST_DEVICE wide_complex operator+(wide_complex a, wide_complex b) {
    return {a.real + b.real, a.imag + b.imag};
  }

  friend SADDLE_HOST_DEVICE wide_complex operator-(wide_complex a, wide_complex b) {
    return {a.real - b.real, a.imag - b.imag};
  }

  friend SADDLE_HOST_DEVICE wide_complex operator*(wide_complex a, wide_complex b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }

  friend SADDLE_HOST_DEVICE wide_complex operator*(double a, wide_complex b) {
    return {a * b.real, a * b.imag};
  }

  friend SADDLE_HOST_DEVICE wide_complex operator/(wide_complex a, double b) {
    return {a.real / b, a.imag / b};
  }

  friend SADDLE_HOST_DEVICE wide_complex operator/(wide_complex a, wide_complex b) {
    const double length = std::hypot(b.real, b.imag);
    return a * (wide_complex{b.real, -b.imag} / length) / length;
  }
};

template <real_or_complex T>
using wide = std::conditional_t<complex_scalar<T>, wide_complex, double>;

template <real_or_complex T>
SADDLE_HOST_DEVICE wide<T> widen(T value) {
  if constexpr (complex_scalar<T>) {
    return {parts_of(value).real, parts_of(value).imag};
  } else {
    return value;
  }
}

template <real_or_complex T>
SADDLE_HOST_DEVICE T narrow(wide<T> value) {
  if constexpr (complex_scalar<T>) {
    return complex_of<T>(static_cast<real_of<T>>(value.real), static_cast<real_of<T>>(value.imag));
  } else {
    return static_cast<T>(value);
  }
}

template <real_or_complex T>
SADDLE_HOST_DEVICE wide<T> from_real(double value) {
  if constexpr (complex_scalar<T>) {
    return {value, 0};
  } else {
    return value;
  }
}

/// Stores a value, and gives it back as it was rounded.
template <real_or_complex T>
SADDLE_HOST_DEVICE wide<T> store(T& place, wide<T> value) {
  const T rounded = narrow<T>(value);
  place = rounded;
  return widen(rounded);
}

SADDLE_HOST_DEVICE inline double real_part(double a) {
  return a;
}

SADDLE_HOST_DEVICE inline double real_part(wide_complex a) {
  return a.real;
}

/// conj(a) b
SADDLE_HOST_DEVICE inline double inner(double a, double b) {
  return a * b;
}

SADDLE_HOST_DEVICE inline wide_complex inner(wide_complex a, wide_complex b) {
  return wide_complex{a.real, -a.imag} * b;
}

template <class Wide>
SADDLE_HOST_DEVICE double square(Wide a) {
  return real_part(inner(a, a));
}

SADDLE_HOST_DEVICE inline double modulus(double a) {
  return std::fabs(a);
}

SADDLE_HOST_DEVICE inline double modulus(wide_complex a) {
  return std::hypot(a.real, a.imag);
}

template <real_scalar T>
SADDLE_HOST_DEVICE bool is_finite(T value) {
  return std::fabs(value) < vec::highest<T>;
}

/// Whether a value stays finite in a vector of `T`.
template <real_or_complex T>
SADDLE_HOST_DEVICE bool fits(wide<T> value) {
  return is_finite(static_cast<real_of<T>>(modulus(value)));
}

template <real_or_complex T>
inline constexpr double epsilon = std::numeric_limits<real_of<T>>::epsilon();

}  // namespace saddle::detail::krylov
