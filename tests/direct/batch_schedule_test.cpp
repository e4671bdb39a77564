// The order of a batch's tasks on a GPU. The simulator cannot see a race through global memory, so
// this follows every read and write of the schedule.

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <vector>

#include <saddle/direct/detail/batch/plan/schedule.hpp>

#include "direct/direct_test.hpp"

namespace saddle::test::factoring::batches {
namespace {

namespace plan = detail::direct::batch;

struct moment {
  int launch;
  int job;
  int phase;

  [[nodiscard]] bool is_seen_by(const moment& later) const {
    return launch < later.launch || (job == later.job && phase < later.phase);
  }
};

/// The last write to each entry of an array.
class write_log {
 public:
  explicit write_log(int size) : last_(size) {}

  /// The last write must be complete, and nothing may follow a finishing one.
  [[nodiscard]] bool may_write(int first, int count, moment now, bool finishes) {
    bool is_safe = true;
    for (int k = first; k < first + count; ++k) {
      is_safe = is_safe && (!last_[k] || (!last_[k]->finishes && last_[k]->when.is_seen_by(now)));
      last_[k] = write{now, finishes};
    }
    return is_safe;
  }

  [[nodiscard]] bool may_read(int first, int count, moment now) const {
    bool is_safe = true;
    for (int k = first; k < first + count; ++k) {
      is_safe = is_safe && last_[k] && last_[k]->finishes && last_[k]->when.is_seen_by(now);
    }
    return is_safe;
  }

 private:
  struct write {
    moment when;
    bool finishes;
  };

  std::vector<std::optional<write>> last_;
};

/// Calls `visit(task's number, moment)`.
template <class Task, class Visit>
void walk(const plan::task_order<Task>& order, bool has_launches, const Visit& visit) {
  for (int launch = 0; launch + 1 < std::ssize(order.launch_offsets); ++launch) {
    for (int job = order.launch_offsets[launch]; job < order.launch_offsets[launch + 1]; ++job) {
      for (int phase = order.job_offsets[job]; phase < order.job_offsets[job + 1]; ++phase) {
        for (int k = order.phase_offsets[phase]; k < order.phase_offsets[phase + 1]; ++k) {
          visit(k, has_launches ? moment{launch, job, phase} : moment{0, 0, phase});
        }
      }
    }
  }
}

std::vector<plan::run> runs_of(const plan::schedule& tasks, const plan::run_list& list) {
  std::vector<plan::run> runs;
  runs.reserve(list.count);
  for (int k = 0; k < list.count; ++k) {
    runs.push_back(k == 0 ? list.first : tasks.runs[list.second + k - 1]);
  }
  return runs;
}

void expect_no_race_in_factoring(const plan::schedule& tasks, int order) {
  write_log factor{tasks.lower_size};
  write_log border{order};
  walk(tasks.tiles, true, [&](int k, moment now) {
    const plan::tile_task& task = tasks.tiles.tasks[k];
    for (const plan::run& run : runs_of(tasks, task.products)) {
      EXPECT_TRUE(factor.may_read(run.left, run.length * task.height, now));
      EXPECT_TRUE(factor.may_read(run.right, run.length * task.width, now));
      EXPECT_TRUE(!task.is_diagonal || border.may_read(run.column, run.length, now));
    }
    EXPECT_TRUE(!task.is_diagonal || border.may_write(task.column, task.width, now, task.finishes));
    EXPECT_EQ(task.is_diagonal && task.finishes, k < tasks.pivot_ends[now.phase]);
    if (task.finishes && !task.is_diagonal) {
      EXPECT_TRUE(factor.may_read(2 * task.column, 1, {now.launch, now.job, now.phase + 1}));
    }
    EXPECT_TRUE(factor.may_write(task.target, task.height * task.width, now, task.finishes));
  });
}

void expect_no_race_in_solving(const plan::schedule& tasks, int order) {
  write_log up{order};
  walk(tasks.upward, false, [&](int k, moment now) {
    const plan::upward_task& task = tasks.upward.tasks[k];
    for (const plan::run& run : runs_of(tasks, task.products)) {
      EXPECT_TRUE(up.may_read(run.column, run.length, now));
    }
    EXPECT_TRUE(up.may_write(task.column, task.width, now, task.finishes));
  });
  write_log down{order};
  walk(tasks.downward, false, [&](int k, moment now) {
    const plan::downward_task& task = tasks.downward.tasks[k];
    for (int tile = task.first_tile; tile < task.first_tile + task.tile_count; ++tile) {
      EXPECT_TRUE(
          down.may_read(tasks.column_tiles[tile].row, tasks.column_tiles[tile].height, now));
    }
    EXPECT_TRUE(down.may_write(task.column, task.width, now, task.finishes));
  });
}

TEST(BatchSchedule, NoTaskTouchesWhatAnotherMayBeWriting) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    plan::source from;
    from.rows = natural_order(1 + draws.below(90));
    for (int k = draws.below(3 * from.order()); k > 0; --k) {
      from.entries.push_back({draws.below(from.order()), draws.below(from.order()), 0});
    }
    const plan::tuning tuned{false,
                             {1 + draws.below(4), 1 + draws.below(30)},
                             {1 + draws.below(6), 1 + draws.below(90)},
                             1 + draws.below(100),
                             1 + draws.below(9)};
    const plan::schedule tasks{from, tuned, "test"};
    expect_no_race_in_factoring(tasks, from.order());
    expect_no_race_in_solving(tasks, from.order());
  }
}

}  // namespace
}  // namespace saddle::test::factoring::batches
