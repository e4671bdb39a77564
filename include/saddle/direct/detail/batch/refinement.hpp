#pragma once

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/substitution.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/solver/refinement.hpp>
#include <saddle/direct/detail/solver/residual.hpp>
#include <saddle/direct/detail/solver/scaling.hpp>

namespace saddle::detail::direct::batch {

/// A whole solve. One crew has all of a group's, so it enqueues no step that proves needless. Each
/// member stops refining by its own errors, as a side of one matrix does.
struct solve_members {
  static constexpr int threads = 1024;
  static constexpr int resident_threads = threads;

  const double* rhs;
  double* solutions;
  bool is_transposed;
  bool is_conjugated;

  template <class Group>
  SADDLE_HOST_DEVICE void operator()(const Group& g, int /*job*/) const {
    using real = typename Group::real;
    using number = typename Group::number;
    const tables& plan = g.plan;
    const real active = g.active();
    const real usable = active * g.by_members([&](size_type member) {
      return allows_solves(g.batch.states[member].status, g.how.accepts_unverified);
    });
    const real nan = all_lanes<real>(not_a_number);
    real errors = nan;
    if (g.crew.any(usable)) {
      const numbering sides = sides_of(plan);
      g.crew.for_each(0, plan.order, [&](int k) {
        const int row = sides.pivots[k];
        const number side =
            scaled(g, sides, row, conjugate_if(is_conjugated, g.gather(rhs, plan.order, k)));
        g.vector(0).set(row, side);
        g.vector(2).set(row, side);
      });
      errors = solve_and_refine(g, usable);
    }

    const numbering unknowns = is_transposed ? plan.row_numbering : plan.column_numbering;
    g.crew.for_each(0, plan.order, [&](int k) {
      const int column = unknowns.pivots[k];
      const number x = choose(
          usable, conjugate_if(is_conjugated, scaled(g, unknowns, column, g.vector(0)[column])),
          as_number<number>(not_a_number, not_a_number));
      g.for_members(active, [&](size_type member, int lane) {
        double* const to = solutions + (member * plan.order + k) * Group::family::parts;
        if constexpr (Group::family::parts == 1) {
          to[0] = lane_at(x, lane);
        } else {
          to[0] = lane_at(x.real, lane);
          to[1] = lane_at(x.imag, lane);
        }
      });
    });
    if (g.crew.leads()) {
      g.for_members(active, [&](size_type member, int lane) {
        g.batch.backward_errors[member] = lane_at(errors, lane);
        if (is_stalled(lane_at(errors, lane), g.how.refinement_tolerance)) {
          g.batch.states[member].may_be_repaired = !g.batch.states[member].is_repaired;
        }
      });
    }
  }

 private:
  [[nodiscard]] SADDLE_HOST_DEVICE numbering sides_of(const tables& plan) const {
    return is_transposed ? plan.column_numbering : plan.row_numbering;
  }

  template <class Group, class Number>
  SADDLE_INLINE SADDLE_HOST_DEVICE static Number scaled(const Group& g, numbering order, int pivot,
                                                        const Number& value) {
    if constexpr (Group::family::is_symmetric) {
      return g.how.scales_members ? value * g.scales()[pivot] : value;
    } else {
      return value * all_lanes<typename Group::real>(order.scales[pivot]);
    }
  }

  /// Vectors 0 and 2 hold the sides, and the first becomes the solutions. Returns their backward
  /// errors, after a barrier.
  template <class Group, class Real>
  SADDLE_HOST_DEVICE Real solve_and_refine(const Group& g, Real refining) const {
    const substitution<Group> factors{g, !Group::family::is_symmetric && is_transposed};
    const double tolerance = g.how.refinement_tolerance;
    Real errors = all_lanes<Real>(not_a_number);
    Real componentwise_errors = errors;
    for (int step = 0;; ++step) {
      factors.solve(g.vector(step == 0 ? 0 : 1));
      if (g.how.refinement_steps == 0) {
        return errors;
      }
      if (step > 0) {
        g.crew.for_each(0, g.plan.order, [&](int row) {
          g.vector(0).set_where(refining, row, g.vector(0)[row] + g.vector(1)[row]);
        });
        g.crew.sync();
      }
      Real componentwise{};
      const Real error = find_residuals(g, factors, componentwise);
      const judge_residuals rule{nullptr, nullptr,   0,
                                 step,    tolerance, g.how.componentwise_allowance};
      const Real goes_on = by_lanes([&](auto... lane) { return rule.goes_on(lane...); }, error,
                                    errors, componentwise, componentwise_errors);
      errors = choose(refining, error, errors);
      componentwise_errors = componentwise;
      refining = refining * goes_on;
      if (step == g.how.refinement_steps || !g.crew.any(refining)) {
        return errors;
      }
    }
  }

  template <class Real>
  SADDLE_INLINE SADDLE_HOST_DEVICE static Real ratio(const Real& size, const Real& bound) {
    return by_parts([](auto a, auto b) { return a == 0 ? a : a / b; }, size, bound);
  }

  /// The largest residual over the largest bound, with the rows weighted.
  template <class Real>
  struct normwise_error {
    Real residual{};
    Real bound{};

    SADDLE_INLINE SADDLE_HOST_DEVICE void add(const Real& weight, const Real& row_residual,
                                              const Real& row_bound) {
      residual = worse_of(residual, weight * row_residual);
      bound = worse_of(bound, weight * row_bound);
    }

    /// A barrier.
    template <class Group>
    [[nodiscard]] SADDLE_HOST_DEVICE Real of_all_rows(const Group& g) const {
      const Real largest_residual = g.worst(residual);
      return ratio(largest_residual, g.worst(bound));
    }
  };

  /// Leaves them in vector 1, and returns the backward errors.
  template <class Group, class Real>
  SADDLE_HOST_DEVICE Real find_residuals(const Group& g, const substitution<Group>& factors,
                                         Real& componentwise) const {
    const tables& plan = g.plan;
    normwise_error<Real> equilibrated;
    normwise_error<Real> as_given;
    g.crew.for_each(0, plan.order, [&](int row) {
      const auto found = factors.residual(row, g.vector(2)[row], g.vector(0));
      g.vector(1).set(row, found.value);
      const Real size = magnitude_of(found.value);
      componentwise = greater_of(ratio(size, found.bound), componentwise);
      Real scale = all_lanes<Real>(1);
      if constexpr (!Group::family::is_symmetric) {
        as_given.add(all_lanes<Real>(1 / sides_of(plan).scales[row]), size, found.bound);
      } else if (!g.how.scales_members) {
        scale = by_lanes([](double diagonal) { return rescaled(1, diagonal); },
                         magnitude_of(g.matrix()[plan.diagonal_places[row]]));
      }
      equilibrated.add(scale, size, found.bound);
    });
    componentwise = g.worst(componentwise);
    const Real error = equilibrated.of_all_rows(g);
    if constexpr (Group::family::is_symmetric) {
      return error;
    } else {
      // The scales are another matrix's, so they can make a badly solved row look negligible.
      return by_lanes(
          [&](double shown, double hidden) {
            return hidden > shown && is_stalled(hidden, g.how.refinement_tolerance) ? hidden
                                                                                    : shown;
          },
          error, as_given.of_all_rows(g));
    }
  }
};

}  // namespace saddle::detail::direct::batch
