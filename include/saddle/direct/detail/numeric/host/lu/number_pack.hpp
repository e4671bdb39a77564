#pragma once

#include <concepts>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/direct/detail/numeric/host/lu/small_front.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>

// Numbers in strips. A complex column is two real ones, so that the real kernel multiplies them.
namespace saddle::detail::direct::host_lu {

template <class Number>
SADDLE_INLINE Number number_at(const double* in_strip) {
  if constexpr (std::same_as<Number, double>) {
    return *in_strip;
  } else {
    return {in_strip[0], in_strip[strip_rows]};
  }
}

/// Some rows of a column.
template <class Number>
struct number_pack {
  static constexpr int count = part_count<Number>;

  pack parts[count];

  [[nodiscard]] SADDLE_INLINE static number_pack load(const double* in_strip) {
    number_pack loaded;
    SADDLE_HOST_UNROLL
    for (int part = 0; part < count; ++part) {
      loaded.parts[part] = load_pack(in_strip + part * strip_rows);
    }
    return loaded;
  }

  SADDLE_INLINE void store(double* in_strip) const {
    SADDLE_HOST_UNROLL
    for (int part = 0; part < count; ++part) {
      store_pack(in_strip + part * strip_rows, parts[part]);
    }
  }

  /// The right operand that gives one part of a product with these numbers.
  [[nodiscard]] SADDLE_INLINE number_pack operand_for([[maybe_unused]] int part) const {
    if constexpr (count == 1) {
      return *this;
    } else {
      return part == 0 ? number_pack{{parts[0], -parts[1]}} : number_pack{{parts[1], parts[0]}};
    }
  }

  [[nodiscard]] SADDLE_INLINE number_pack times(Number by) const {
    if constexpr (count == 1) {
      return {{parts[0] * by}};
    } else {
      return {{parts[0] * by.real - parts[1] * by.imag, parts[0] * by.imag + parts[1] * by.real}};
    }
  }

  SADDLE_INLINE void subtract_product(const number_pack& column, Number by) {
    const number_pack product = column.times(by);
    SADDLE_HOST_UNROLL
    for (int part = 0; part < count; ++part) {
      parts[part] -= product.parts[part];
    }
  }

  [[nodiscard]] SADDLE_INLINE pack sizes_or(pack least) const {
    SADDLE_HOST_UNROLL
    for (int part = 0; part < count; ++part) {
      least = larger_lanes(least, sizes_of(parts[part]));
    }
    return least;
  }
};

template <int Lanes>
SADDLE_INLINE double largest_lane(simd<double, Lanes> x) {
  if constexpr (Lanes == 1) {
    return x;
  } else {
    const auto low = make_simd<double, Lanes / 2>([&](int lane) { return x[lane]; });
    const auto high = make_simd<double, Lanes / 2>([&](int lane) { return x[Lanes / 2 + lane]; });
    return largest_lane<Lanes / 2>(larger_lanes(low, high));
  }
}

}  // namespace saddle::detail::direct::host_lu
