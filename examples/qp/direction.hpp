#pragma once

// The element-wise work on a Newton step: its right-hand sides, how far it can go, and taking it.

#include <algorithm>

#include <saddle/core.hpp>

#include "point.hpp"

namespace qp {

/// A Newton vector as a step from a point. The gaps' step follows from that of w.
template <class Space>
struct direction {
  using bound = point<Space>::bound;

  point<Space> at;
  saddle::array_view<const double, Space> step;

  SADDLE_HOST_DEVICE double dgap(const bound& b) const {
    return b.sign * step[b.j] + at.gap_residual(b);
  }
  SADDLE_HOST_DEVICE double dz(const bound& b) const { return step[at.first_z() + b.k]; }
};

struct step_lengths {
  double primal = 0;
  double dual = 0;

  [[nodiscard]] double shorter() const { return std::min(primal, dual); }
};

/// How far a step can go, and the complementarity along it.
struct reach {
  double gap_shrinkage = 0;  ///< the most that a whole step takes from a gap, over that gap
  double z_shrinkage = 0;
  double z_dgap = 0;
  double gap_dz = 0;
  double dgap_dz = 0;

  /// At most 1, and at most `fraction` of the way to the boundary.
  [[nodiscard]] step_lengths lengths(double fraction) const {
    return {fraction / std::max(fraction, gap_shrinkage),
            fraction / std::max(fraction, z_shrinkage)};
  }

  [[nodiscard]] double change_in_complementarity(step_lengths by) const {
    return by.primal * z_dgap + by.dual * gap_dz + by.primal * by.dual * dgap_dz;
  }

  SADDLE_HOST_DEVICE reach operator+(const reach& other) const {
    return {larger(gap_shrinkage, other.gap_shrinkage), larger(z_shrinkage, other.z_shrinkage),
            z_dgap + other.z_dgap, gap_dz + other.gap_dz, dgap_dz + other.dgap_dz};
  }
};

template <class Space>
struct find_reach {
  direction<Space> d;

  SADDLE_HOST_DEVICE reach operator()(size_type j) const {
    reach own;
    d.at.for_bounds_of(j, [&](const auto& b) {
      const double gap = d.at.gap[b.k];
      const double z = d.at.z[b.k];
      const double dgap = d.dgap(b);
      const double dz = d.dz(b);
      own = own + reach{-dgap / gap, -dz / z, z * dgap, gap * dz, dgap * dz};
    });
    return own;
  }
};

/// The bounds' rows of the right-hand side that aims each gap times its multiplier at zero.
template <class Space>
struct aim_at_zero {
  point<Space> at;
  saddle::array_view<double, Space> rhs;

  SADDLE_HOST_DEVICE void operator()(size_type j) const {
    at.for_bounds_of(j,
                     [&](const auto& b) { rhs[at.first_z() + b.k] = -at.z[b.k] * at.distance(b); });
  }
};

/// Mehrotra's corrector: it aims at `centre`, less the second-order term of the predictor.
template <class Space>
struct correct_for_curvature {
  direction<Space> predictor;
  double centre;
  double weight;
  saddle::array_view<double, Space> rhs;

  SADDLE_HOST_DEVICE void operator()(size_type j) const {
    predictor.at.for_bounds_of(j, [&](const auto& b) {
      rhs[predictor.at.first_z() + b.k] += centre - weight * predictor.dgap(b) * predictor.dz(b);
    });
  }
};

/// Gondzio's corrector: it draws in the products that a longer step would leave far from `centre`.
template <class Space>
struct correct_for_centrality {
  direction<Space> d;
  step_lengths longer;
  double centre;
  saddle::array_view<double, Space> rhs;

  SADDLE_HOST_DEVICE void operator()(size_type j) const {
    d.at.for_bounds_of(j, [&](const auto& b) {
      const double product =
          (d.at.gap[b.k] + longer.primal * d.dgap(b)) * (d.at.z[b.k] + longer.dual * d.dz(b));
      const double wanted = smaller(larger(product, centre / 10), 10 * centre);
      rhs[d.at.first_z() + b.k] += larger(wanted - product, -10 * centre);
    });
  }
};

template <class Space>
struct take_step {
  direction<Space> d;
  step_lengths by;

  SADDLE_HOST_DEVICE void operator()(size_type j) const {
    d.at.for_bounds_of(j, [&](const auto& b) {
      d.at.gap[b.k] += by.primal * d.dgap(b);
      d.at.z[b.k] += by.dual * d.dz(b);
    });
    d.at.w[j] += by.primal * d.step[j];
  }
};

}  // namespace qp
