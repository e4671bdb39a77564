#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/host/simd.hpp>
#include <saddle/direct/detail/batch/tables.hpp>

// The numbers that a batch computes with. A CUDA thread has one member, and its real number is a
// double. A host thread has a whole group, and its real number is a `pack`. Every operation keeps
// to its lane. A flag is a real number that is 0 or 1.
namespace saddle::detail::direct::batch {

struct pack {
#ifdef __CUDA_ARCH__
  static constexpr int part_lanes = 1;  // never run, but it must be valid device code
#else
  static constexpr int part_lanes = native_simd_bytes / sizeof(double);
#endif
  using part = simd<double, part_lanes>;

  part parts[group_width / part_lanes];

  pack() = default;
  ~pack() = default;

  /// GCC would copy it in pieces of 16 bytes, and a wider load must then wait for them all.
  SADDLE_INLINE SADDLE_HOST_DEVICE pack(const pack& other) { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it owns nothing.
  SADDLE_INLINE SADDLE_HOST_DEVICE pack& operator=(const pack& other) {
    SADDLE_HOST_UNROLL
    for (int k = 0; k < group_width / part_lanes; ++k) {
      parts[k] = other.parts[k];
    }
    return *this;
  }

  template <class Operation, class... Packs>
  SADDLE_INLINE SADDLE_HOST_DEVICE static pack of(const Operation& operation, const Packs&... x) {
    pack result;
    SADDLE_HOST_UNROLL
    for (int k = 0; k < group_width / part_lanes; ++k) {
      result.parts[k] = operation(x.parts[k]...);
    }
    return result;
  }

  friend SADDLE_INLINE SADDLE_HOST_DEVICE pack operator+(const pack& a, const pack& b) {
    return of([](part x, part y) { return x + y; }, a, b);
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE pack operator-(const pack& a, const pack& b) {
    return of([](part x, part y) { return x - y; }, a, b);
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE pack operator*(const pack& a, const pack& b) {
    return of([](part x, part y) { return x * y; }, a, b);
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE pack operator*(const pack& a, double factor) {
    return of([factor](part x) { return x * factor; }, a);
  }
};

template <class Real>
concept real_lanes = std::same_as<Real, double> || std::same_as<Real, pack>;

template <real_lanes Real>
inline constexpr int lane_count = std::same_as<Real, pack> ? group_width : 1;

/// `operation` takes doubles, and the compiler's vectors of them.
template <class Operation, real_lanes Real, class... Reals>
SADDLE_INLINE SADDLE_HOST_DEVICE Real by_parts(const Operation& operation, const Real& x,
                                               const Reals&... others) {
  if constexpr (std::same_as<Real, pack>) {
    return pack::of(operation, x, others...);
  } else {
    return operation(x, others...);
  }
}

/// Lane l is `value(l)`.
template <real_lanes Real, class Value>
SADDLE_INLINE SADDLE_HOST_DEVICE Real make_lanes(const Value& value) {
  Real result{};
  if constexpr (std::same_as<Real, double>) {
    result = value(0);
  } else if constexpr (Real::part_lanes > 1) {
    SADDLE_HOST_UNROLL
    for (int lane = 0; lane < group_width; ++lane) {
      result.parts[lane / Real::part_lanes][lane % Real::part_lanes] = value(lane);
    }
  }
  return result;
}

template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE double lane_at(const Real& x, int lane) {
  return reinterpret_cast<const double*>(&x)[lane];
}

/// For what only takes doubles.
template <class Function, real_lanes Real, class... Reals>
SADDLE_HOST_DEVICE Real by_lanes(const Function& function, const Real& x, const Reals&... others) {
  return make_lanes<Real>([&](int lane) {
    return static_cast<double>(function(lane_at(x, lane), lane_at(others, lane)...));
  });
}

template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE Real all_lanes(double value) {
  return make_lanes<Real>([value](int /*lane*/) { return value; });
}

template <real_lanes Real>
SADDLE_HOST_DEVICE bool any_lane(const Real& flags) {
  bool found = false;
  for (int lane = 0; lane < lane_count<Real>; ++lane) {
    found |= lane_at(flags, lane) != 0;
  }
  return found;
}

template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE Real choose(const Real& flags, const Real& a, const Real& b) {
  return by_parts([](auto flag, auto x, auto y) { return flag != 0 ? x : y; }, flags, a, b);
}

/// A flag, which NaN sets.
template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE Real exceeds(const Real& x, double limit) {
  return by_parts([limit](auto y, auto no, auto yes) { return y <= limit ? no : yes; }, x, Real{},
                  all_lanes<Real>(1));
}

/// A NaN may be lost.
template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE Real greater_of(const Real& a, const Real& b) {
  return by_parts([](auto x, auto y) { return x > y ? x : y; }, a, b);
}

/// The greater, or NaN if either is.
template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE Real worse_of(const Real& a, const Real& b) {
  // NOLINTNEXTLINE(misc-redundant-expression)
  return by_parts([](auto x, auto y) { return x != x ? x : (x > y ? x : y); }, a, b);
}

SADDLE_INLINE SADDLE_HOST_DEVICE double magnitude_of(double x) {
  return std::fabs(x);
}

SADDLE_INLINE SADDLE_HOST_DEVICE pack magnitude_of(const pack& x) {
  return greater_of(x, pack::of([](pack::part y) { return -y; }, x));
}

template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE Real reciprocal_of(const Real& x) {
  return by_parts([](auto y) { return 1 / y; }, x);
}

template <real_lanes Real>
SADDLE_INLINE SADDLE_HOST_DEVICE Real minus_product(const Real& sum, const Real& a, const Real& b) {
  return sum - a * b;
}

template <real_lanes Real>
struct complex_lanes {
  Real real;
  Real imag;

  using number = complex_lanes;

  friend SADDLE_INLINE SADDLE_HOST_DEVICE number operator+(const number& a, const number& b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE number operator-(const number& a, const number& b) {
    return {a.real - b.real, a.imag - b.imag};
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE number operator*(const number& a, const number& b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE number operator*(const number& a, const Real& factor) {
    return {a.real * factor, a.imag * factor};
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE number minus_product(const number& sum, const number& a,
                                                               const number& b) {
    return {sum.real - a.real * b.real + a.imag * b.imag,
            sum.imag - a.real * b.imag - a.imag * b.real};
  }
  friend SADDLE_INLINE SADDLE_HOST_DEVICE number choose(const Real& flags, const number& a,
                                                        const number& b) {
    return {choose(flags, a.real, b.real), choose(flags, a.imag, b.imag)};
  }
  /// That of the larger part.
  friend SADDLE_INLINE SADDLE_HOST_DEVICE Real magnitude_of(const number& x) {
    return worse_of(magnitude_of(x.real), magnitude_of(x.imag));
  }
  /// The matrix is scaled, so a pivot whose square is out of range has failed anyway.
  friend SADDLE_INLINE SADDLE_HOST_DEVICE number reciprocal_of(const number& x) {
    return number{x.real, Real{} - x.imag} * reciprocal_of(x.real * x.real + x.imag * x.imag);
  }
};

/// The same in each lane. A real number has no imaginary part.
template <class Number>
SADDLE_HOST_DEVICE Number as_number(double real, [[maybe_unused]] double imag) {
  if constexpr (real_lanes<Number>) {
    return all_lanes<Number>(real);
  } else {
    return {all_lanes<decltype(Number::real)>(real), all_lanes<decltype(Number::real)>(imag)};
  }
}

template <class Number>
SADDLE_INLINE SADDLE_HOST_DEVICE Number conjugate_if([[maybe_unused]] bool wanted,
                                                     const Number& x) {
  if constexpr (real_lanes<Number>) {
    return x;
  } else {
    return {x.real, x.imag * (wanted ? -1.0 : 1.0)};
  }
}

/// An array of a group, as one thread sees it. A complex number takes two cells.
template <class Number>
struct cells {
  static constexpr size_type stride = real_lanes<Number> ? group_width : 2 * group_width;

  double* first;

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE cells operator+(size_type offset) const {
    return {first + offset * stride};
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE Number operator[](size_type index) const {
    if constexpr (real_lanes<Number>) {
      return part<Number>(index, 0);
    } else {
      using real = decltype(Number::real);
      return {part<real>(index, 0), part<real>(index, 1)};
    }
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void set(size_type index, const Number& value) const {
    if constexpr (real_lanes<Number>) {
      part<Number>(index, 0) = value;
    } else {
      using real = decltype(Number::real);
      part<real>(index, 0) = value.real;
      part<real>(index, 1) = value.imag;
    }
  }

  template <real_lanes Real>
  SADDLE_INLINE SADDLE_HOST_DEVICE void set_where(const Real& flags, size_type index,
                                                  const Number& value) const {
    if constexpr (std::same_as<Real, pack>) {
      set(index, choose(flags, value, (*this)[index]));
    } else if (flags != 0) {
      set(index, value);
    }
  }

  /// Asks for the host's cache lines, which are about to be written.
  SADDLE_INLINE SADDLE_HOST_DEVICE void prefetch([[maybe_unused]] int count) const {
#ifndef __CUDA_ARCH__
    SADDLE_HOST_UNROLL
    for (int k = 0; k < count * stride; k += group_width) {
      __builtin_prefetch(first + k, 1);
    }
#endif
  }

 private:
  template <class Real>
  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE Real& part(size_type index, int which) const {
    return *reinterpret_cast<Real*>(first + index * stride + which * group_width);
  }
};

}  // namespace saddle::detail::direct::batch
