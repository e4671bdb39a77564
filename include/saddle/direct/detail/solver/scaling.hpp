#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>

// Ruiz's symmetric scaling, in powers of two so that it rounds nothing.
namespace saddle::detail::direct {

/// Each sweep halves the exponent by which a row can be too small. The count is even, as two arrays
/// take turns to hold the scales.
inline constexpr int sweep_count = 4;

inline constexpr int exponent_bias = 1023;
inline constexpr int mantissa_bits = 52;

SADDLE_HOST_DEVICE inline int exponent_of(double magnitude) {
  constexpr std::uint64_t exponent_mask = 0x7ff;
  const auto bits = __builtin_bit_cast(std::uint64_t, magnitude);
  return static_cast<int>((bits >> mantissa_bits) & exponent_mask) - exponent_bias;
}

/// The exponent must be that of a normal number.
SADDLE_HOST_DEVICE inline double power_of_two(int exponent) {
  return __builtin_bit_cast(double, static_cast<std::uint64_t>(exponent + exponent_bias)
                                        << mantissa_bits);
}

/// The scale that takes a row's `largest` entry to about 1, if it is on the diagonal. `largest` has
/// already been scaled by `scale`. The product of two results never overflows.
SADDLE_HOST_DEVICE inline double rescaled(double scale, double largest) {
  constexpr int widest = exponent_bias / 2;
  const int step = largest == 0 ? 0 : (exponent_of(largest) + 1) >> 1;
  return power_of_two(smaller(larger(exponent_of(scale) - step, -widest), widest));
}

/// The terms of a symmetric matrix's rows, as `analysis` describes them.
struct row_terms {
  const term_index* terms;
  const int* entry_ends;
  const double* below;

  [[nodiscard]] SADDLE_HOST_DEVICE double value(size_type k) const { return below[terms[k] / 2]; }
  [[nodiscard]] SADDLE_HOST_DEVICE int column(size_type k) const { return entry_ends[terms[k]]; }
};

struct scaled_magnitude {
  row_terms rows;
  const double* scales;

  SADDLE_HOST_DEVICE largest_magnitude<double> operator()(size_type k) const {
    return {std::fabs(rows.value(k)) * scales[rows.column(k)]};
  }
};

struct store_next_scale {
  const double* diagonal;
  const double* scales;
  double* next_scales;

  SADDLE_HOST_DEVICE void operator()(size_type row, largest_magnitude<double> beside) const {
    const double scale = scales[row];
    next_scales[row] =
        rescaled(scale, scale * larger(beside.largest, scale * std::fabs(diagonal[row])));
  }
};

/// A sweep that takes a row at a time, and so can pass over most. After the first sweep no scale
/// shrinks and no entry exceeds 2, so a row that has an entry near 1 is settled for good.
struct sweep_unsettled_row {
  const size_type* term_offsets;
  scaled_magnitude term;
  store_next_scale store;
  std::int8_t* is_settled;
  bool is_first_sweep;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    const double scale = store.scales[row];
    if (!is_first_sweep && is_settled[row] != 0) {
      store.next_scales[row] = scale;
      return;
    }
    double beside = 0;
    for (size_type k = term_offsets[row]; k < term_offsets[row + 1]; ++k) {
      beside = larger(beside, term(k).largest);
    }
    store(row, {beside});
    const bool is_unchanged = !is_first_sweep && store.next_scales[row] == scale;
    is_settled[row] = is_unchanged || scale * std::fabs(store.diagonal[row]) >= beside ? 1 : 0;
  }
};

struct reset_scale {
  const double* start_scales;  // for each unknown, or null
  const int* unknowns;
  double* scales;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    scales[row] = start_scales == nullptr ? 1 : start_scales[unknowns[row]];
  }
};

struct scale_entry {
  const int* entry_ends;
  const double* scales;
  double* below;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    below[k] *= scales[entry_ends[2 * k]] * scales[entry_ends[2 * k + 1]];
  }
};

/// Also notes the sign that the column's pivot should have.
struct scale_diagonal {
  const double* scales;
  const int* unknowns;
  size_type positive_count;  // negative if the caller expects nothing
  double* diagonal;
  std::int8_t* expected_signs;

  SADDLE_HOST_DEVICE void operator()(size_type column) const {
    const bool positive =
        positive_count < 0 ? diagonal[column] > 0 : unknowns[column] < positive_count;
    expected_signs[column] = positive ? 1 : -1;
    diagonal[column] *= scales[column] * scales[column];
  }
};

}  // namespace saddle::detail::direct
