#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/direct/detail/solver/residual.hpp>
#include <saddle/direct/results.hpp>

// How factors are judged, with no wait: by their pivots' signs, and then by the probe.
//
// Let M be the product of the factors, and G = I - M^-1 A. If G's spectral radius is below 1, no
// matrix between M and A is singular, so A is regular and has M's inertia. The probe takes a vector
// that G shrinks quickly as evidence of that.
namespace saddle::detail::direct {

inline constexpr int probe_steps = 4;
inline constexpr double probe_tolerance = 1e-6;

/// A pivot this small beside its diagonal entry is no more than the rounding of that entry.
inline constexpr double least_definite_ratio = 0x1p-50;

inline constexpr unsigned found_not_finite = 1;
inline constexpr unsigned found_not_definite = 2;
inline constexpr unsigned found_asymmetry = 4;
/// An LU pivot that only the probe can vouch for.
inline constexpr unsigned found_doubt = 8;
/// An LU pivot so far from 1 that the scales must have been made for other units. The probe
/// cannot vouch for it, as it does not see what has left the range of a double.
inline constexpr unsigned found_other_units = 16;

struct census {
  int negatives;
  unsigned findings;  // a union of the bits above
};

struct merge_census {
  SADDLE_HOST_DEVICE census operator()(census a, census b) const {
    return {a.negatives + b.negatives, a.findings | b.findings};
  }
};

/// A call that may wait reads the gate, and so enqueues no step that would do nothing.
enum class waiting : std::uint8_t { forbidden, allowed };

/// What a plan's kernels tell each other.
struct plan_control {
  /// The gate of a factorisation, which is shut for good when the plan is replaced.
  int is_current;
  /// The gate of the next solve with the factors.
  int is_iterating;
  /// Whether the host has searched the present values for pivots, which it does at most once.
  int was_searched;
  census input;
  census pivots;
  double probe_size;
};

/// Only the lower triangle of a full matrix is factored, so the other must agree with it.
template <class Matrix>
struct inspect_full_span {
  using spans = first_unmatched_in_span<Matrix>;

  Matrix a;

  SADDLE_HOST_DEVICE census operator()(size_type span) const {
    unsigned findings = spans{a}(span) < a.entry_count() ? found_asymmetry : 0U;
    const size_type end = smaller((span + 1) * spans::length, a.entry_count());
    for (size_type k = span * spans::length; k < end; ++k) {
      findings |= std::isfinite(a.values()[k]) ? 0U : found_not_finite;
    }
    return {0, findings};
  }
};

struct inspect_definite_pivot {
  const double* diagonal;
  const double* inverse_diagonal;

  SADDLE_HOST_DEVICE census operator()(size_type column) const {
    const double inverse = inverse_diagonal[column];
    if (inverse > 0 && inverse * diagonal[column] < 1 / least_definite_ratio) {
      return {};
    }
    return {0, std::fabs(inverse) > 0 ? found_not_definite : found_not_finite};
  }
};

struct inspect_pivot {
  factor_storage factors;
  const std::uint8_t* opens_pair;  // null if none does

  SADDLE_HOST_DEVICE census operator()(size_type column) const {
    const double first = factors.inverse_diagonal[column];
    if (opens_pair != nullptr && opens_pair[column] != 0) {
      const double beside = factors.inverse_beside[column];
      const double second = factors.inverse_diagonal[column + 1];
      const double determinant = first * second - beside * beside;
      const int if_definite = first + second < 0 ? 2 : 0;
      return {determinant < 0 ? 1 : if_definite,
              std::isfinite(determinant) ? 0U : found_not_finite};
    }
    if (opens_pair != nullptr && column > 0 && opens_pair[column - 1] != 0) {
      return {};
    }
    return {first < 0 ? 1 : 0, std::isfinite(first) && first != 0 ? 0U : found_not_finite};
  }
};

SADDLE_HOST_DEVICE inline factor_summary failure(factor_status status, size_type order) {
  return {status, {0, 0, order}, not_a_number};
}

struct judge_pivots {
  plan_control* control;
  factor_summary* summary;
  size_type order;
  bool needs_probe;

  [[nodiscard]] SADDLE_HOST_DEVICE factor_summary verdict() const {
    const census found = merge_census{}(control->input, control->pivots);
    if (control->is_current == 0) {
      return failure(factor_status::stale, order);
    }
    if ((found.findings & found_asymmetry) != 0) {
      return failure(factor_status::not_symmetric, order);
    }
    // A zero pivot is the cause of the NaNs that follow it.
    if ((found.findings & found_not_definite) != 0) {
      return failure(factor_status::not_definite, order);
    }
    if ((found.findings & found_not_finite) != 0) {
      return failure(factor_status::not_finite, order);
    }
    return {
        needs_probe || found.findings != 0 ? factor_status::unverified : factor_status::verified,
        {order - found.negatives, found.negatives, 0},
        not_a_number};
  }

  SADDLE_HOST_DEVICE void operator()(size_type /*index*/) const {
    *summary = verdict();
    const bool can_probe = (control->pivots.findings & found_other_units) == 0;
    control->is_iterating = summary->status == factor_status::unverified && can_probe ? 1 : 0;
    control->was_searched = 0;
  }
};

/// Pseudo-random, and the same on every run. No magnitude is below 1/2, as an element that began
/// below the tolerance would hide a zero pivot in its row.
SADDLE_HOST_DEVICE inline double probe_start(size_type row) {
  const double offset = static_cast<std::int32_t>(hash_pair(row, 0)) * 0x1p-32;
  return offset + (offset < 0 ? -0.5 : 0.5);
}

template <class T>
struct start_probe {
  T* x;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    x[row] = zero<T>();
    part_at(x + row, 0) = probe_start(row);
  }
};

/// Completes x = G x, and gives each element's magnitude.
template <class T>
struct advance_probe {
  T* x;
  const T* correction;
  gate is_wanted;

  SADDLE_HOST_DEVICE double operator()(size_type row) const {
    if (!lets_through(is_wanted)) {
      return 0;
    }
    x[row] = plus(x[row], correction[row]);
    return size_of_number(x[row]);
  }
};

struct judge_probe {
  plan_control* control;
  factor_summary* summary;

  SADDLE_HOST_DEVICE void operator()(size_type /*index*/) const {
    if (control->is_iterating != 0 && control->probe_size < probe_tolerance) {
      summary->status = factor_status::verified;
      control->is_iterating = 0;
    }
  }
};

}  // namespace saddle::detail::direct
