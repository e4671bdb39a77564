#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>

// What becomes of a planned pivot that is too small to divide by. The matrix has been scaled, so
// that each row's largest entry is near 1. A NaN always stays one.
namespace saddle::detail::direct {

inline constexpr double least_pivot_ratio = 1e-10;
inline constexpr double replacement_ratio = 1e-8;

/// Whether an entry of the pivot's column, or 0 if it has none, shows the pivot to be too small.
SADDLE_HOST_DEVICE inline bool is_dwarfed(double pivot, double entry) {
  return std::fabs(pivot) <= least_pivot_ratio * std::fabs(entry);
}

/// What stands in for a dwarfed pivot, given the largest magnitude in its column.
SADDLE_HOST_DEVICE inline double replacement_pivot(double largest, std::int8_t expected_sign) {
  return expected_sign * replacement_ratio * (largest < 1 ? 1 : largest);
}

/// The symmetric matrix [first beside; beside second].
struct pivot_pair {
  double first;
  double beside;
  double second;
};

/// A singular pair is shifted, which the probe then judges.
SADDLE_HOST_DEVICE inline pivot_pair inverse_of(pivot_pair pair) {
  double determinant = pair.first * pair.second - pair.beside * pair.beside;
  if (determinant == 0) {
    const double trace = pair.first + pair.second;
    const double shift = replacement_pivot(std::fabs(trace), trace > 0 ? 1 : -1);
    pair.first += shift;
    pair.second += shift;
    determinant = shift * (trace + shift);
  }
  const double reciprocal = 1 / determinant;
  return {pair.second * reciprocal, -pair.beside * reciprocal, pair.first * reciprocal};
}

}  // namespace saddle::detail::direct
