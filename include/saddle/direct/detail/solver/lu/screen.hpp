#pragma once

#include <cmath>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/lu_fronts.hpp>
#include <saddle/direct/detail/solver/residual.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>

// The screen, which spares most refactorisations the probe if `screen_first` is set.
//
// The factors are exact for A + E, where |E| is about epsilon |L| |D| |U|. The scaled matrix has
// entries near 1, so if no term of that product is large, E is rounding error. A pivot that is far
// above E's entries has not been cancelled away.
namespace saddle::detail::direct {

inline constexpr double least_screened_pivot = 0x1p-20;
inline constexpr double most_screened_growth = 0x1p10;
/// Beyond this or its inverse, scaled entries and right-hand sides risk leaving the range.
inline constexpr double most_scaled_pivot = 0x1p256;

/// `below` and `above` are the largest sizes in the pivot's column of L D and its row of D U. NaN
/// fails.
SADDLE_HOST_DEVICE inline bool passes_screen(double inverse_size, double below, double above) {
  return inverse_size <= 1 / least_screened_pivot && inverse_size >= 1 / most_screened_growth &&
         larger(below, above) <= most_screened_growth &&
         below * above * inverse_size <= most_screened_growth;
}

template <class T>
struct screen_pivot {
  const T* inverse_diagonal;
  const mirrored<double>* largest;
  const T* diagonal;
  const T* beside;
  const size_type* term_offsets;
  const term_index* terms;

  SADDLE_HOST_DEVICE census operator()(size_type pivot) const {
    const double inverse_size = size_of_number(inverse_diagonal[pivot]);
    if (passes_screen(inverse_size, largest[pivot].below, largest[pivot].above)) [[likely]] {
      return {};
    }
    const bool is_spoilt = inverse_size == 0 || !std::isfinite(inverse_size);
    if (is_spoilt && !has_finite_entries(pivot)) {
      return {0, found_not_finite};
    }
    const bool is_far = inverse_size > most_scaled_pivot || inverse_size < 1 / most_scaled_pivot;
    return {0, is_far ? found_doubt | found_other_units : found_doubt};
  }

  /// An entry that is not finite spoils the later of its two pivots. So it is looked for only
  /// there, and sound matrices need no pass for it.
  [[nodiscard]] SADDLE_HOST_DEVICE bool has_finite_entries(size_type pivot) const {
    double sizes = size_of_number(diagonal[pivot]);
    for (size_type k = term_offsets[pivot]; k < term_offsets[pivot + 1]; ++k) {
      sizes += size_of_number(beside[terms[k]]) + size_of_number(beside[terms[k] ^ 1U]);
    }
    return std::isfinite(sizes);
  }
};

}  // namespace saddle::detail::direct
