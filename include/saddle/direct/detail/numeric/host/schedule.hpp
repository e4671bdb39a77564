#pragma once

#include <atomic>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>

// The order of the work. Each front adds its update to its parent as soon as it is eliminated, so
// a crowd of children needs no more stack than one. Workers take whole subtrees, but leave the last
// handover of each to the top of the tree. So every sum has one order, whatever the threads.
namespace saddle::detail::direct {

/// Consecutive fronts, and their part of `parent_rows`.
struct front_span {
  int first;
  int end;
  size_type first_row;
  size_type end_row;
  /// Whether a worker walks it, and not the top of the tree.
  bool is_task;
};

/// Workers share a stage's tasks, and then its spans of the top are walked in turn. A tree has more
/// than one stage if its held updates would otherwise take too much memory.
struct stage {
  int first_task;
  int end_task;
  int first_span;
  int end_span;
  int workers;
};

/// The top's stack and the held fronts come first, and then a stack for each worker.
struct stack_layout {
  size_type shared_size = 0;
  size_type worker_size = 0;

  [[nodiscard]] size_type size(int workers) const { return shared_size + workers * worker_size; }
};

struct schedule {
  /// In the order of a serial walk.
  buffer<planned_front, host_space> fronts;
  buffer<int, host_space> parent_rows;
  buffer<front_span, host_space> tasks;
  buffer<front_span, host_space> spans;
  buffer<stage, host_space> stages;

  int threads = 1;
  /// The storage holds L, then the stacks, and then the panels: the top's, or one for each worker.
  size_type factor_size = 0;
  size_type stacks_offset = 0;
  stack_layout stacks;
  size_type top_panel_size = 0;
  size_type worker_panel_size = 0;
  /// The scratch of one right-hand side.
  stack_layout vectors;

  [[nodiscard]] size_type panels_offset() const { return stacks_offset + stacks.size(threads); }
  [[nodiscard]] size_type storage_size() const {
    return panels_offset() + larger(top_panel_size, threads * worker_panel_size);
  }
  [[nodiscard]] size_type table_bytes() const {
    return static_cast<size_type>(fronts.bytes() + parent_rows.bytes() + tasks.bytes() +
                                  spans.bytes() + stages.bytes());
  }
};

/// Some of an executor's threads.
struct crew {
  const host_executor& exec;
  int size;

  [[nodiscard]] crew at_most(size_type count) const {
    return {exec, static_cast<int>(larger(smaller(count, size), 1))};
  }

  /// Calls `task(k, worker)` for each k below `count`, on whichever worker is free.
  template <class Task>
  void share(int count, const Task& task) const {
    const auto run = [](const void* erased, int k, int worker) {
      (*static_cast<const Task*>(erased))(k, worker);
    };
    if (size > 1 && count > 1) {
      share_erased(count, &task, run);
      return;
    }
    for (int k = 0; k < count; ++k) {
      run(&task, k, 0);
    }
  }

 private:
  /// One parallel region serves every task, which keeps the code small.
  [[gnu::noinline]] void share_erased(int count, const void* task,
                                      void (*run)(const void*, int, int)) const {
    const int workers = smaller(size, count);
    std::atomic<int> next{0};
    run_tasks(host_executor{workers, exec.resource()}, workers, [&](size_type worker) {
      for (int k = next++; k < count; k = next++) {
        run(task, k, static_cast<int>(worker));
      }
    });
  }
};

/// Calls `walk(span, its workers, the worker whose stacks it uses)` for each span, children first.
template <class Walk>
void walk_stages(const crew& workers, const schedule& plan, const Walk& walk) {
  for (const stage& step : view(plan.stages)) {
    workers.at_most(step.workers).share(step.end_task - step.first_task, [&](int k, int worker) {
      walk(plan.tasks.data()[step.first_task + k], workers.at_most(1), worker);
    });
    for (int span = step.first_span; span < step.end_span; ++span) {
      walk(plan.spans.data()[span], workers, 0);
    }
  }
}

}  // namespace saddle::detail::direct
