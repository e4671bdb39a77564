#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/batch/border.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/substitution.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/batch/tile.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>
#include <saddle/direct/results.hpp>

namespace saddle::detail::direct::batch {

/// Judges each member's factors by the rules for one matrix, but for an LU's border. A finding is
/// one of the bits of a `census`, and the greater decides.
struct judge_members {
  static constexpr int threads = 1024;
  static constexpr int resident_threads = threads;

  const double* values;
  int* status;

  template <class Group>
  SADDLE_HOST_DEVICE void operator()(const Group& g, int /*job*/) const {
    using real = typename Group::real;
    const real active = g.active();
    real in_input{};
    real findings{};
    real negatives{};
    real in_doubt = active;
    if constexpr (Group::family::is_symmetric) {
      in_input = inspect_mirrors(g);
      findings = worse_of(in_input, inspect_pivots(g, negatives));
      in_doubt = g.how.is_definite ? real{} : in_doubt;
      if (g.how.scales_members) {
        in_doubt = probe(g, choose(findings, real{}, in_doubt));
      }
    } else {
      const border_verdict<real> border = inspect_border(g);
      const real far = active * border.is_far;
      in_doubt = far + probe(g, choose(far, real{}, active * border.fails));
      // A value that is not finite spoils the border, so sound members need no pass for it.
      if (g.crew.any(in_doubt)) {
        findings = in_input = inspect_values(g);
      }
    }
    if (g.crew.leads()) {
      g.for_members(active, [&](size_type member, int lane) {
        report(g.batch, member, status_of(lane_at(findings, lane), lane_at(in_doubt, lane) != 0),
               lane_at(in_input, lane) == 0, static_cast<size_type>(lane_at(negatives, lane)));
      });
    }
  }

 private:
  /// One member's values, as `differ_beyond_rounding` asks for its diagonal.
  struct by_slot {
    const double* values;

    [[nodiscard]] SADDLE_HOST_DEVICE double value_at(size_type slot, size_type /*again*/) const {
      return slot < 0 ? 0 : values[slot];
    }
  };

  template <class Group>
  [[nodiscard]] SADDLE_HOST_DEVICE typename Group::real inspect_mirrors(const Group& g) const {
    return g.worst(g.plan.mirror_count, [&](int k) {
      const mirror_slots slots = g.plan.mirrors[k];
      return g.by_members([&](size_type member) {
        const double* const own = values + member * g.plan.slot_count;
        if (differ_beyond_rounding(by_slot{own}, slots.row_diagonal, slots.column_diagonal,
                                   own[slots.below], own[slots.above])) {
          return found_asymmetry;
        }
        return std::isfinite(own[slots.above]) ? 0U : found_not_finite;
      });
    });
  }

  template <class Group>
  SADDLE_HOST_DEVICE static typename Group::real inspect_values(const Group& g) {
    return by_lanes([](double size) { return std::isfinite(size) ? 0U : found_not_finite; },
                    g.worst(g.plan.zero_place, [&](int k) { return magnitude_of(g.matrix()[k]); }));
  }

  template <class Group, class Real>
  SADDLE_HOST_DEVICE static Real inspect_pivots(const Group& g, Real& negatives) {
    const tables& plan = g.plan;
    Real findings{};
    g.crew.for_each(0, plan.upward.phase_offsets[plan.upward.phase_count], [&](int k) {
      const upward_task node = plan.upward.tasks[k];
      const auto pivots = pivot_tile<Real>::at(g.lower(), node.column, node.width);
      const bool is_pair = plan.opens_pair != nullptr && plan.opens_pair[node.column] != 0;
      for (int j = 0; node.finishes && j < (is_pair ? 1 : node.width); ++j) {
        const Real diagonal =
            g.how.is_definite ? g.matrix()[plan.diagonal_places[node.column + j]] : Real{};
        const Real own = j == 0 ? pivots.first : pivots.second;
        census found[lane_count<Real>];
        for (int lane = 0; lane < lane_count<Real>; ++lane) {
          found[lane] = g.how.is_definite
                            ? inspect_root(lane_at(own, lane), lane_at(diagonal, lane))
                            : inspect_inverse({lane_at(own, lane), lane_at(pivots.beside, lane),
                                               lane_at(pivots.second, lane)},
                                              is_pair);
        }
        negatives = negatives + make_lanes<Real>([&](int lane) { return found[lane].negatives; });
        findings =
            greater_of(findings, make_lanes<Real>([&](int lane) { return found[lane].findings; }));
      }
    });
    negatives = g.total(negatives);
    return g.worst(findings);
  }

  SADDLE_HOST_DEVICE static census inspect_root(double root, double diagonal) {
    const double inverse = root * std::fabs(root);
    return inspect_definite_pivot{&diagonal, &inverse}(0);
  }

  SADDLE_HOST_DEVICE static census inspect_inverse(pivot_pair inverse, bool is_pair) {
    double diagonal[]{inverse.first, inverse.second};
    const std::uint8_t opens_pair = is_pair ? 1 : 0;
    return inspect_pivot{{nullptr, diagonal, &inverse.beside}, &opens_pair}(0);
  }

  /// Returns the lanes that stay in doubt.
  template <class Group, class Real>
  SADDLE_HOST_DEVICE static Real probe(const Group& g, Real in_doubt) {
    using number = typename Group::number;
    const tables& plan = g.plan;
    const substitution<Group> factors{g, false};
    const cells<number> x = g.vector(0);
    const cells<number> correction = g.vector(1);
    for (int step = 0; step < probe_steps && g.crew.any(in_doubt); ++step) {
      if (step == 0) {
        g.crew.for_each(0, plan.order,
                        [&](int row) { x.set(row, as_number<number>(plan.probe[row], 0)); });
        g.crew.sync();
      }
      g.crew.for_each(0, plan.order, [&](int row) {
        correction.set(row, factors.residual(row, number{}, x).value);
      });
      factors.solve(correction);
      const Real size = g.worst(plan.order, [&](int row) {
        const number next = x[row] + correction[row];
        x.set(row, next);
        return magnitude_of(next);
      });
      in_doubt = in_doubt * by_lanes([](double left) { return !(left < probe_tolerance); }, size);
    }
    return in_doubt;
  }

  SADDLE_HOST_DEVICE static factor_status status_of(double finding, bool is_in_doubt) {
    switch (static_cast<unsigned>(finding)) {
      case 0:
        return is_in_doubt ? factor_status::unverified : factor_status::verified;
      case found_asymmetry:
        return factor_status::not_symmetric;
      case found_not_definite:
        return factor_status::not_definite;
      default:
        return factor_status::not_finite;
    }
  }

  SADDLE_HOST_DEVICE void report(const batch_arrays& batch, size_type member, factor_status found,
                                 bool is_input_sound, size_type negatives) const {
    status[member] = static_cast<int>(found);
    batch.states[member] = {found, is_input_sound && found != factor_status::verified, false};
    if (batch.inertias != nullptr) {
      const size_type order = batch.plan.order;
      batch.inertias[member] =
          found == factor_status::verified || found == factor_status::unverified
              ? kkt::inertia{order - negatives, negatives, 0}
              : kkt::inertia{0, 0, order};
    }
  }
};

}  // namespace saddle::detail::direct::batch
