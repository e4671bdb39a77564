#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/lu_fronts.hpp>

// The arithmetic of an LU front. It is a triangle of mirrored entries, and is eliminated as a
// symmetric one is, except that each half takes its multipliers from the other.
namespace saddle::detail::direct {

/// `std::complex<double>` as a kernel can use it, with products that make no call to look for NaN.
struct __attribute__((may_alias)) complex_number {
  double real;
  double imag;

  complex_number() = default;
  SADDLE_HOST_DEVICE constexpr complex_number(double real_part, double imag_part = 0)
      : real{real_part}, imag{imag_part} {}

  SADDLE_HOST_DEVICE friend complex_number operator-(complex_number a) {
    return {-a.real, -a.imag};
  }
  SADDLE_HOST_DEVICE friend complex_number operator+(complex_number a, complex_number b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  SADDLE_HOST_DEVICE friend complex_number operator-(complex_number a, complex_number b) {
    return {a.real - b.real, a.imag - b.imag};
  }
  SADDLE_HOST_DEVICE friend complex_number operator*(complex_number a, complex_number b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  SADDLE_HOST_DEVICE friend complex_number fma(complex_number a, complex_number b,
                                               complex_number c) {
    return {c.real + a.real * b.real - a.imag * b.imag, c.imag + a.real * b.imag + a.imag * b.real};
  }
  SADDLE_HOST_DEVICE complex_number& operator+=(complex_number b) { return *this = *this + b; }
  SADDLE_HOST_DEVICE complex_number& operator-=(complex_number b) { return *this = *this - b; }
};

/// What a backend computes with, and is laid out as `T` is.
template <lu_scalar T>
using number_for = std::conditional_t<std::same_as<T, double>, double, complex_number>;

/// The doubles in a number, or in a mirrored one.
template <class Entry>
inline constexpr int part_count = sizeof(Entry) / 8;

SADDLE_HOST_DEVICE inline double larger_part(double x) {
  return std::fabs(x);
}

SADDLE_HOST_DEVICE inline double larger_part(complex_number x) {
  return std::fabs(x.real) < std::fabs(x.imag) ? std::fabs(x.imag) : std::fabs(x.real);
}

template <class Number>
SADDLE_HOST_DEVICE mirrored<Number> operator+(mirrored<Number> a, mirrored<Number> b) {
  return {a.below + b.below, a.above + b.above};
}

template <class Number>
SADDLE_HOST_DEVICE void operator+=(mirrored<Number>& a, mirrored<Number> b) {
  a = a + b;
}

template <class Number>
SADDLE_HOST_DEVICE mirrored<Number> operator*(mirrored<Number> a, Number b) {
  return {a.below * b, a.above * b};
}

/// What elimination leaves of an entry, given the pivot's column at its row, and at its column once
/// that is divided by the pivot.
template <class Number>
SADDLE_HOST_DEVICE mirrored<Number> eliminated(mirrored<Number> entry, mirrored<Number> at_row,
                                               mirrored<Number> multiplier) {
#ifdef __CUDA_ARCH__
  return {fma(-at_row.below, multiplier.above, entry.below),
          fma(-at_row.above, multiplier.below, entry.above)};
#else
  return {entry.below - at_row.below * multiplier.above,
          entry.above - at_row.above * multiplier.below};
#endif
}

/// Raises each half of `largest` to the size of that half of `entry`.
template <class Number>
SADDLE_HOST_DEVICE void take_in(mirrored<double>& largest, mirrored<Number> entry) {
  const mirrored<double> size{larger_part(entry.below), larger_part(entry.above)};
  largest = {size.below > largest.below ? size.below : largest.below,
             size.above > largest.above ? size.above : largest.above};
}

struct exact_reciprocal {
  SADDLE_HOST_DEVICE double operator()(double x) const { return 1 / x; }
};

/// The rule for pivots, and where what is found of them goes.
template <class Number>
struct lu_pivots {
  double least;
  double inverse_of_least;
  Number* inverse_diagonal;
  mirrored<double>* largest;

  template <lu_scalar T>
  [[nodiscard]] static lu_pivots of(const lu_values<T>& matrix, const lu_storage<T>& storage) {
    return {matrix.least_pivot, matrix.least_pivot > 0 ? 1 / matrix.least_pivot : 0,
            reinterpret_cast<Number*>(storage.inverse_diagonal), storage.largest};
  }

  /// A complex pivot whose square leaves the range of a double counts as 0, or as infinite.
  template <class Reciprocal = exact_reciprocal>
  [[nodiscard]] SADDLE_HOST_DEVICE Number inverse_of(Number pivot,
                                                     Reciprocal reciprocal = {}) const {
    if constexpr (std::same_as<Number, double>) {
      const double inverse = reciprocal(pivot);
      return std::fabs(pivot) < least ? inverse_of_least : inverse;
    } else {
      const double scale = reciprocal(pivot.real * pivot.real + pivot.imag * pivot.imag);
      const bool is_tiny = std::fabs(pivot.real) < least && std::fabs(pivot.imag) < least;
      return is_tiny ? Number{inverse_of_least} : Number{pivot.real * scale, -pivot.imag * scale};
    }
  }
};

}  // namespace saddle::detail::direct
