#pragma once

#include <span>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/memory_space.hpp>
#include <saddle/direct/detail/batch/border.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/steps.hpp>
#include <saddle/direct/detail/batch/verdict.hpp>

namespace saddle::detail::direct::batch {

/// Each backend has these members, which only enqueue.
///
///   static constexpr tuning tuned;
///   template <class Family> static void run(exec, batch_arrays, program);
///
/// `program(take)` calls `take(step, job_count)` for each step in turn. Groups are independent, so
/// a backend may run the program once for all of them, or once for each.
template <memory_space Space>
struct backend {
  static_assert(sizeof(Space) == 0, "the CUDA executor needs <saddle/direct.cuh>");
};

template <class Family>
struct refactor_program {
  const batch_arrays& batch;
  std::span<const int> launch_offsets;
  const double* values;
  int* status;

  template <class Take>
  void operator()(const Take& take) const {
    if constexpr (Family::is_symmetric) {
      take(load_triangle{values}, ceil_div(batch.plan.slot_count, load_triangle::slots_in_job));
      take(equilibrate{}, batch.how.scales_members ? 1 : 0);
    } else {
      take(load_rows{values}, ceil_div(batch.plan.order, load_rows::rows_in_job));
    }
    for (size_type k = 0; k + 1 < std::ssize(launch_offsets); ++k) {
      take(eliminate{launch_offsets[k]}, launch_offsets[k + 1] - launch_offsets[k]);
    }
    take(judge_members{values, status}, 1);
  }
};

}  // namespace saddle::detail::direct::batch
