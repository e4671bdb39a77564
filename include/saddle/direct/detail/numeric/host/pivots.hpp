#pragma once

#include <cstdint>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>

namespace saddle::detail::direct {

/// What is planned for each column's pivot, and where its inverse goes.
struct pivot_table {
  /// Null if the tree has no pair.
  const std::uint8_t* pair_flags;
  const std::int8_t* expected_signs;
  double* inverse_diagonal;
  double* inverse_beside;

  [[nodiscard]] bool opens_pair(int column) const {
    return pair_flags != nullptr && pair_flags[column] != 0;
  }

  /// `largest_below()` gives the largest magnitude below the pivot, if that is needed.
  template <class Largest>
  SADDLE_INLINE double invert(int column, double pivot, const Largest& largest_below) const {
    if (expected_signs != nullptr) {
      const double largest = largest_below();
      if (is_dwarfed(pivot, largest)) [[unlikely]] {
        pivot = replacement_pivot(largest, expected_signs[column]);
      }
    }
    return inverse_diagonal[column] = 1 / pivot;
  }

  void invert_pair(int column, pivot_pair pair) const {
    const pivot_pair inverse = inverse_of(pair);
    inverse_diagonal[column] = inverse.first;
    inverse_beside[column] = inverse.beside;
    inverse_diagonal[column + 1] = inverse.second;
  }

  [[nodiscard]] pivot_pair inverse_pair(int column) const {
    return {inverse_diagonal[column], inverse_beside[column], inverse_diagonal[column + 1]};
  }
};

}  // namespace saddle::detail::direct
