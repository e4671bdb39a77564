#pragma once

// Mehrotra's starting point: w is the least-squares solution of the constraints, y is that of
// stationarity, and the gaps and multipliers are then made positive and centred.

#include <algorithm>
#include <cmath>

#include <saddle/vector.hpp>

#include "iterate.hpp"
#include "point.hpp"
#include "step_solver.hpp"

namespace qp {

/// Added to the first estimates of the gaps and the multipliers.
struct margins {
  double gap = 0;
  double z = 0;

  SADDLE_HOST_DEVICE margins operator+(const margins& other) const {
    return {larger(gap, other.gap), larger(z, other.z)};
  }
};

struct start_sums {
  double count = 0;
  double gaps = 0;
  double multipliers = 0;
  double products = 0;

  SADDLE_HOST_DEVICE start_sums operator+(const start_sums& other) const {
    return {count + other.count, gaps + other.gaps, multipliers + other.multipliers,
            products + other.products};
  }
};

template <class Space>
struct first_estimates {
  using bound = point<Space>::bound;

  point<Space> at;
  /// A bound further away than this, such as 1e15 for none, has no say in the margins.
  double horizon;
  margins added{};

  SADDLE_HOST_DEVICE double gap(const bound& b) const { return at.distance(b) + added.gap; }
  SADDLE_HOST_DEVICE double z(const bound& b) const {
    const double alone = b.sign * at.reduced_cost(b.j);
    return (at.has_lower[b.j] && at.has_upper[b.j] ? larger(alone, 0) : alone) + added.z;
  }
};

template <class Space>
struct find_shortfall {
  first_estimates<Space> first;

  SADDLE_HOST_DEVICE margins operator()(size_type j) const {
    margins own;
    first.at.for_bounds_of(j,
                           [&](const auto& b) { own = own + margins{-first.gap(b), -first.z(b)}; });
    return own;
  }
};

template <class Space>
struct sum_estimates {
  first_estimates<Space> first;

  SADDLE_HOST_DEVICE start_sums operator()(size_type j) const {
    start_sums own;
    first.at.for_bounds_of(j, [&](const auto& b) {
      if (first.gap(b) <= first.horizon) {
        own = own + start_sums{1, first.gap(b), first.z(b), first.gap(b) * first.z(b)};
      }
    });
    return own;
  }
};

template <class Space>
struct adopt_estimates {
  first_estimates<Space> first;

  SADDLE_HOST_DEVICE void operator()(size_type j) const {
    first.at.for_bounds_of(j, [&](const auto& b) {
      first.at.gap[b.k] = first.gap(b);
      first.at.z[b.k] = first.z(b) * smaller(1, first.horizon / first.gap(b));
    });
  }
};

/// Counts the bounds, and leaves them out of the Newton system by a tiny multiplier.
template <class Space>
struct relax_bounds {
  point<Space> at;

  SADDLE_HOST_DEVICE double operator()(size_type j) const {
    double count = 0;
    at.for_bounds_of(j, [&](const auto& b) {
      at.gap[b.k] = 1;
      at.z[b.k] = 1e-20;
      ++count;
    });
    return count;
  }
};

/// `rhs` and `step` are scratch, and `scale` multiplies the margins. False if no factorisation
/// was usable.
template <saddle::executor Executor>
bool find_start(const Executor& exec, step_solver<Executor>& newton, iterate<Executor>& current,
                view_on<Executor> rhs, view_on<Executor> step, double scale) {
  using space = saddle::space_of<Executor>;
  const point<space>& at = current.at();
  const size_type primals = at.w.size();
  saddle::clamp(exec, at.lower, at.upper, at.w);
  gather(exec, primals, relax_bounds<space>{at});
  if (!newton.factor(at, 1, 1e-7)) {
    return false;
  }
  const auto solve_without = [&](size_type first, size_type count) {
    current.measure(rhs);
    saddle::fill(exec, 0.0, rhs.subview(first, count));
    newton.solve(rhs, step);
  };
  solve_without(0, primals);
  saddle::axpy(exec, 1.0, step.subview(0, primals), at.w);
  solve_without(primals, at.y.size());
  saddle::copy(exec, step.subview(primals, at.y.size()), at.y);
  const measures now = current.measure(rhs);

  first_estimates<space> first{at, 0};
  const margins shortfall = gather(exec, primals, find_shortfall<space>{first});
  first.added = {std::max(1.5 * shortfall.gap, 1.0), std::max(1.5 * shortfall.z, 1e-3)};
  first.horizon = 1e6 * (now.largest_w + first.added.gap);
  const start_sums sums = gather(exec, primals, sum_estimates<space>{first});
  if (sums.count > 0) {
    first.added.gap += sums.products / sums.multipliers / 2;
    first.added.z += sums.products / sums.gaps / 2;
  }
  first.added.gap *= scale;
  first.added.z *= scale;
  saddle::for_each(exec, primals, adopt_estimates<space>{first});
  return true;
}

}  // namespace qp
