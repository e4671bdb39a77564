#pragma once

#include <concepts>
#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>

// An LU keeps each part of its entries in a plane of doubles, laid out as a symmetric factor is: L
// and then U transposed, each real and then imaginary. So the real symmetric kernels serve a plane.
namespace saddle::detail::direct {

/// A pointer to entries whose parts lie `stride` doubles apart.
template <class Entry>
struct planar_pointer {
  using value = std::remove_const_t<Entry>;

  std::conditional_t<std::is_const_v<Entry>, const double, double>* first;
  size_type stride;

  class reference {
   public:
    SADDLE_HOST_DEVICE explicit reference(planar_pointer at) : at_{at} {}

    SADDLE_HOST_DEVICE operator value() const { return at_.load(); }
    SADDLE_HOST_DEVICE reference& operator=(const value& entry) {
      at_.store(entry);
      return *this;
    }

   private:
    planar_pointer at_;
  };

  [[nodiscard]] SADDLE_HOST_DEVICE planar_pointer operator+(size_type offset) const {
    return {first + offset, stride};
  }
  SADDLE_HOST_DEVICE void operator+=(size_type offset) { first += offset; }

  [[nodiscard]] SADDLE_HOST_DEVICE auto operator*() const {
    if constexpr (std::is_const_v<Entry>) {
      return load();
    } else {
      return reference{*this};
    }
  }
  [[nodiscard]] SADDLE_HOST_DEVICE auto operator[](size_type k) const { return *(*this + k); }

  [[nodiscard]] SADDLE_HOST_DEVICE value load() const {
    if constexpr (part_count<Entry> == 2) {
      return {first[0], first[stride]};
    } else {
      return {{first[0], first[stride]}, {first[2 * stride], first[3 * stride]}};
    }
  }

  SADDLE_HOST_DEVICE void store(const value& entry) const {
    if constexpr (part_count<Entry> == 2) {
      const auto [one, other] = entry;
      first[0] = one;
      first[stride] = other;
    } else {
      planar_pointer<complex_number>{first, stride}.store(entry.below);
      planar_pointer<complex_number>{first + 2 * stride, stride}.store(entry.above);
    }
  }
};

/// What a solve reads a triangular factor through.
template <class Number>
using factor_pointer =
    std::conditional_t<std::same_as<Number, double>, const double*, planar_pointer<const Number>>;

/// The lower factor of the matrix to solve with, and its upper one transposed.
template <class Number>
struct factor_pair {
  factor_pointer<Number> lower;
  factor_pointer<Number> upper;

  /// Of planes that are `stride` doubles apart.
  [[nodiscard]] static factor_pair of(const double* planes, size_type stride, lu_form form) {
    const auto half = [&](bool is_second) -> factor_pointer<Number> {
      const double* const first = planes + (is_second ? part_count<Number> * stride : 0);
      if constexpr (std::same_as<Number, double>) {
        return first;
      } else {
        return {first, stride};
      }
    };
    return {half(form == lu_form::transposed), half(form == lu_form::plain)};
  }
};

template <lu_scalar T>
sides_of<number_for<T>> as_numbers(sides_of<T> sides) {
  return {reinterpret_cast<number_for<T>*>(sides.values), sides.count,
          reinterpret_cast<number_for<T>*>(sides.scratch)};
}

}  // namespace saddle::detail::direct
