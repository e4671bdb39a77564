#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/batch/elimination.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/batch/tile.hpp>
#include <saddle/direct/detail/solver/scaling.hpp>

// The steps of a refactorisation, but for an LU's loading (border.hpp) and the verdict. A backend
// calls `step(group, job)` for each job of one step before it begins the next. On a GPU a job has a
// block of `threads`, and `resident_threads` should fit on a multiprocessor.
//
// A member that is masked off keeps its matrix. Its lane is factored again if its group is, which
// gives the same bits.
namespace saddle::detail::direct::batch {

/// Interleaves symmetric members' values. With eight to a group, a warp reads whole sectors of each
/// and writes whole bursts, so this needs no shared memory.
struct load_triangle {
  static constexpr int threads = 256;
  static constexpr int resident_threads = 1024;
  static constexpr int slots_in_job = 512;
  static constexpr int slots_ahead = 48;

  const double* values;

  template <class Group>
  SADDLE_INLINE SADDLE_HOST_DEVICE void operator()(const Group& g, int job) const {
    constexpr int in_flight = Group::slots_in_flight;
    const tables& plan = g.plan;
    const auto active = g.active();
    const int first = job * slots_in_job;
    const int count = smaller(plan.slot_count - first, slots_in_job);
    const int stride = ceil_div(count, in_flight * 4) * 4;
    g.crew.for_each(0, smaller(stride, count), [&](int offset) {
      const int later =
          plan.slot_places[smaller(first + offset + slots_ahead, plan.slot_count - 1)];
      (g.matrix() + larger(later, 0)).prefetch(1);
      typename Group::number loaded[in_flight];
      int places[in_flight];
      SADDLE_UNROLL
      for (int k = 0; k < in_flight; ++k) {
        const int slot = first + smaller(offset + k * stride, count - 1);
        places[k] = offset + k * stride < count ? plan.slot_places[slot] : -1;
        loaded[k] = g.gather(values, plan.slot_count, slot);
      }
      SADDLE_UNROLL
      for (int k = 0; k < in_flight; ++k) {
        if (places[k] >= 0) {
          g.matrix().set_where(active, places[k], loaded[k]);
        }
      }
    });
  }
};

/// Scales each symmetric matrix as `ordered_matrix` does one.
struct equilibrate {
  static constexpr int threads = 1024;
  static constexpr int resident_threads = threads;

  template <class Group>
  SADDLE_HOST_DEVICE void operator()(const Group& g, int /*job*/) const {
    using real = typename Group::real;
    const tables& plan = g.plan;
    const matrix_rows rows = plan.rows;
    g.crew.for_each(0, plan.order, [&](int row) {
      g.vector(0).set(row,
                      all_lanes<real>(plan.start_scales == nullptr ? 1 : plan.start_scales[row]));
    });
    g.crew.sync();
    for (int sweep = 0; sweep < sweep_count; ++sweep) {
      const cells<real> scales = g.vector(sweep % 2);
      g.crew.for_each(0, plan.order, [&](int row) {
        real found{};
        const size_type end = rows.offsets[row + 1];
        SADDLE_DETAIL_UNROLL_BY(4)
        for (size_type k = rows.offsets[row]; k < end; ++k) {
          const matrix_term term = rows.terms[k];
          found = greater_of(magnitude_of(g.matrix()[term.place]) * scales[term.column], found);
        }
        const auto next = [](double scale, double entry) { return rescaled(scale, scale * entry); };
        g.vector(1 - sweep % 2).set(row, by_lanes(next, scales[row], found));
      });
      g.crew.sync();
    }
    const real active = g.active();
    const cells<real> scales = g.vector(sweep_count % 2);
    g.crew.for_each(0, plan.order, [&](int row) {
      const real scale = scales[row];
      g.scales().set_where(active, row, scale);
      for (size_type k = rows.offsets[row]; k < rows.offsets[row + 1]; ++k) {
        if (const matrix_term term = rows.terms[k]; term.column <= row) {
          g.matrix().set_where(active, term.place,
                               g.matrix()[term.place] * (scale * scales[term.column]));
        }
      }
    });
  }
};

struct eliminate {
  static constexpr int resident_threads = 1024;

  int first_job;
  /// The jobs at the leaves are small, so that those under way fit in the L2 cache.
  int threads = first_job == 0 ? 256 : 512;

  template <class Group>
  SADDLE_INLINE SADDLE_HOST_DEVICE void operator()(const Group& g, int job) const {
    elimination<Group>{g}.run_job(first_job + job);
  }
};

}  // namespace saddle::detail::direct::batch
