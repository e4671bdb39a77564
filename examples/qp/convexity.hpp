#pragma once

// Whether P is positive semidefinite, allowing for entries that were rounded to six digits.

#include <cmath>
#include <cstdint>

#include <saddle/sparse.hpp>
#include <saddle/vector.hpp>

#include "factorisation.hpp"
#include "model.hpp"

namespace qp {

/// The most that rounding to six digits changes an entry, relative to itself.
inline constexpr double rounding_of_entries = 5e-6;

struct is_not_dominant {
  SADDLE_HOST_DEVICE bool operator()(double diagonal, double row_sum) const {
    return !(row_sum <= (2 + 1e-14) * diagonal);
  }
};

struct has_impossible_diagonal {
  SADDLE_HOST_DEVICE bool operator()(double diagonal, double row_sum) const {
    return diagonal <= 0 && row_sum > 0;
  }
};

struct unit_diagonal_scale {
  SADDLE_HOST_DEVICE double operator()(double diagonal) const {
    return diagonal > 0 ? 1 / std::sqrt(diagonal) : 1;
  }
};

/// Whether an entry of a matrix with a unit diagonal makes its 2 x 2 minor negative beyond doubt.
struct has_negative_minor {
  SADDLE_HOST_DEVICE bool operator()(double entry) const {
    return std::fabs(entry) > 1 + 2.01 * rounding_of_entries;
  }
};

/// `p` has a unit diagonal. Rounding can lower x'Px by `rounding_of_entries` |x|'|P||x| at most,
/// and so by no more than that share of the row sums on the diagonal.
template <saddle::executor Executor>
bool has_no_negative_direction(const Executor& exec, const sized_matrix<Executor>& p,
                               factorisation<Executor>& factors) {
  const size_type n = p.matrix.row_count();
  const auto entries = saddle::to_coo(exec, view(p.matrix));
  auto shifted =
      saddle::to_csr(exec, view(entries),
                     {.triangle = saddle::triangle_rule::keep_lower, .reserve_diagonal = true});
  const saddle::diagonal_plan diagonal{exec, shifted.pattern()};
  factors.analyse(exec, shifted.pattern());

  vector_on<Executor> ones{exec, n};
  saddle::fill(exec, 1.0, view(ones));
  const auto row_sums = p.terms(exec, view(ones));
  const auto is_definite_with = [&](double margin) {
    diagonal.set(exec, view(ones), view(shifted));
    diagonal.shift(exec, margin, view(row_sums), view(shifted));
    return factors.factor(exec, view(shifted)).positive == n;
  };
  if (is_definite_with(1e-6 * rounding_of_entries)) {
    return true;
  }
  // The least margin that suffices sets the lowest eigenvalue apart, for inverse iteration.
  for (const double share : {1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0}) {
    if (is_definite_with(share * rounding_of_entries)) {
      vector_on<Executor> x{exec, n};
      saddle::fill_uniform(exec, -1.0, 1.0, std::uint64_t{1}, view(x));
      for (int step = 0; step < 100; ++step) {
        factors.solve(exec, view(x));
        saddle::scale(exec, 1 / norm2(exec, view(x)), view(x));
      }
      vector_on<Executor> px{exec, n};
      p.multiply(exec, view(x), view(px));
      const double curvature = dot(exec, view(x), view(px));
      const auto terms = p.terms(exec, view(x));
      saddle::map(exec, view(x), magnitude{}, view(x));
      return curvature >= -rounding_of_entries * dot(exec, view(x), view(terms));
    }
  }
  return false;
}

template <saddle::executor Executor>
bool is_convex(const Executor& exec, const model<Executor>& qp, factorisation<Executor>& factors) {
  const auto any = [&](auto test, auto... operands) {
    return saddle::evaluate(exec, saddle::reduction::count(test, operands...)) > 0;
  };
  vector_on<Executor> diagonal{exec, qp.n};
  vector_on<Executor> scales{exec, qp.n};
  saddle::read_diagonal(exec, view(qp.p.matrix), view(diagonal));
  // Gershgorin's theorem settles many a P, in the units that it was given in.
  saddle::divide(exec, 1.0, view(qp.d), view(scales));
  auto row_sums = qp.p.terms(exec, view(scales));
  saddle::multiply(exec, view(row_sums), view(qp.d), view(row_sums));
  if (any(has_impossible_diagonal{}, view(diagonal), view(row_sums))) {
    return false;
  }
  if (!any(is_not_dominant{}, view(diagonal), view(row_sums))) {
    return true;
  }

  sized_matrix<Executor> unit{{exec, view(qp.p.matrix)}};
  saddle::map(exec, view(scales), unit_diagonal_scale{}, view(diagonal));
  saddle::scale(exec, view(scales), view(unit.matrix), view(scales));
  unit.find_magnitudes(exec);
  return !any(has_negative_minor{}, unit.matrix.values()) &&
         has_no_negative_direction(exec, unit, factors);
}

}  // namespace qp
