#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/batch/backend.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/plan/stages.hpp>

namespace saddle::detail::direct::batch {

/// One thread, with a group's members in its SIMD lanes.
struct host_crew {
  using real = pack;

  static constexpr int slots_in_flight = 1;
  static constexpr bool sums_two_tiles_at_once = pack::part_lanes == group_width;

  SADDLE_HOST_DEVICE static int first_lane() { return 0; }
  SADDLE_HOST_DEVICE static bool leads() { return true; }
  SADDLE_HOST_DEVICE static void sync() {}
  SADDLE_HOST_DEVICE static bool any(const real& flags) { return any_lane(flags); }

  template <class Step>
  SADDLE_INLINE SADDLE_HOST_DEVICE static void for_each(int first, int end, const Step& step) {
    for (int k = first; k < end; ++k) {
      step(k);
    }
  }

  template <class Work>
  SADDLE_INLINE SADDLE_HOST_DEVICE static void in_halves(int first, int /*awaited_end*/, int end,
                                                         const Work& work) {
    for (int k = first; k < end; ++k) {
      auto carried = work.begin(k);
      work.finish(carried);
    }
  }

  template <class Merge>
  SADDLE_HOST_DEVICE static real merge(const real& value, const Merge& /*how*/) {
    return value;
  }
};

/// A thread takes a group through all steps, while its numbers are in the cache.
template <>
struct backend<host_space> {
  static constexpr tuning tuned{true, {}, {}, 0, 0};

  template <class Family, class Program>
  static void run(const host_executor& exec, const batch_arrays& batch, const Program& program) {
    run_tasks(exec, batch.group_count(), [&](size_type index) {
      const group<Family, host_crew> members{batch, {}, index};
      if (!members.is_idle()) {
        program([&](const auto& step, int job_count) {
          for (int job = 0; job < job_count; ++job) {
            step(members, job);
          }
        });
      }
    });
  }
};

}  // namespace saddle::detail::direct::batch
