#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/batch/tile.hpp>
#include <saddle/direct/detail/solver/lu/screen.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>

// The border, which spares most LUs the probe and its second pass over the factors.
//
// The probe asks whether G = I - (L U)^-1 A shrinks a pseudo-random vector p. With a second such
// vector w,
//
//   w^T G p = w^T p - (U^-T w)^T (L^-1 A p).
//
// Both of those solves go forward, so the elimination takes A p and w along as one more column and
// row. If A is singular then G has the eigenvalue 1, and the result is tiny only by a chance that
// is smaller than the probe's.
namespace saddle::detail::direct::batch {

/// Less than the probe's, since two random factors must now not be small.
inline constexpr double border_tolerance = probe_tolerance / 100;

/// Interleaves and scales the members' values, and starts their borders.
struct load_rows {
  static constexpr int threads = 256;
  static constexpr int resident_threads = 1024;
  static constexpr int rows_in_job = 64;

  const double* values;

  template <class Group>
  SADDLE_INLINE SADDLE_HOST_DEVICE void operator()(const Group& g, int job) const {
    using number = typename Group::number;
    const auto active = g.active();
    const int first = job * rows_in_job;
    g.crew.for_each(first, first + smaller(g.plan.order - first, rows_in_job), [&](int k) {
      const given_row row = g.plan.given_rows[k];
      number product{};
      for (int done = 0; done < row.slot_count; done += Group::slots_in_flight) {
        load_some(g, active, row.first_slot + done, row.slot_count - done, product);
      }
      couple<number>{product, as_number<number>(row.weight, 0)}.store(g.border(row.pivot), 2);
    });
  }

 private:
  static constexpr int slots_ahead = 48;

  template <class Group, class Real, class Number>
  SADDLE_INLINE SADDLE_HOST_DEVICE void load_some(const Group& g, const Real& active, int first,
                                                  int most, Number& product) const {
    const tables& plan = g.plan;
    const int later = first + smaller(slots_ahead, plan.slot_count - 1 - first);
    (g.matrix() + plan.scaled_slots[later].place).prefetch(1);
    Number loaded[Group::slots_in_flight]{};
    SADDLE_UNROLL
    for (int k = 0; k < Group::slots_in_flight; ++k) {
      if (k < most) {
        loaded[k] = g.gather(values, plan.slot_count, first + k);
      }
    }
    SADDLE_UNROLL
    for (int k = 0; k < Group::slots_in_flight; ++k) {
      if (k < most) {
        const scaled_slot slot = plan.scaled_slots[first + k];
        const Number entry = loaded[k] * all_lanes<Real>(slot.scale);
        g.matrix().set_where(active, slot.place, entry);
        product = product + entry * all_lanes<Real>(slot.probe);
      }
    }
  }
};

/// Takes a node's columns of the border through its pivots.
template <class Number>
SADDLE_INLINE SADDLE_HOST_DEVICE void finish_border(tile<Number>& border,
                                                    const pivot_tile<Number>& pivots) {
  auto& [first, second] = border;
  second = {minus_product(second.top, pivots.below, first.top),
            minus_product(second.bottom, pivots.beside, first.bottom) * pivots.second};
  // A null vector that is orthogonal to w would pass in every member. So a tiny pivot spoils the
  // border, and leaves the verdict to the probe.
  const Number spoiler =
      as_number<Number>(1, 0) *
      exceeds(couple<Number>{pivots.first, pivots.second}.magnitude(), 1 / least_screened_pivot);
  first = {first.top + spoiler, first.bottom * pivots.first + spoiler};
}

template <class Real>
struct border_verdict {
  Real fails;
  /// The two solves grow as the pivots and as their inverses. So they show a member in other units
  /// than the scales', for which the probe cannot vouch.
  Real is_far;
};

/// A barrier.
template <class Group>
SADDLE_HOST_DEVICE border_verdict<typename Group::real> inspect_border(const Group& g) {
  using number = typename Group::number;
  number product{};
  const auto size = g.worst(g.plan.order, [&](int pivot) {
    const auto [of_column, of_row] = couple<number>::at(g.border(pivot), 2);
    product = product + of_column * of_row;
    return worse_of(magnitude_of(of_column), magnitude_of(of_row));
  });
  const number difference = as_number<number>(g.plan.weighted_probe, 0) - g.total(product);
  return {exceeds(magnitude_of(difference), border_tolerance), exceeds(size, most_scaled_pivot)};
}

}  // namespace saddle::detail::direct::batch
