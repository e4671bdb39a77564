#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/panel.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/stack_planner.hpp>
#include <saddle/direct/detail/numeric/host/walk_order.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// Makes a schedule from a tree: orders the fronts, deals out subtrees, and gives each its place.
namespace saddle::detail::direct {

class planner {
 public:
  planner(const host_executor& exec, const front_tree& tree, const cost_model& costs)
      : costs_{costs}, count_{tree.front_count()} {
    list_fronts(exec, tree);
    if (exec.threads() > 1) {
      deal_subtrees(exec.threads());
    }
    end_stage(count_);
    place_fronts();
    plan_.tasks = to_buffer(exec, tasks_);
    plan_.spans = to_buffer(exec, spans_);
    plan_.stages = to_buffer(exec, stages_);
  }

  [[nodiscard]] schedule result() && { return std::move(plan_); }

 private:
  /// In nanoseconds: the work that repays waking a thread, and that which repays holding a subtree.
  static constexpr double least_thread_work = 50'000;
  static constexpr double least_task_work = 1'000;
  static constexpr int tasks_per_thread = 8;
  /// Held updates may take this fraction of the size of L.
  static constexpr int held_divisor = 4;

  struct weighed_task {
    front_span span;
    double work;
  };

  [[nodiscard]] planned_front& at(int place) { return plan_.fronts.data()[place]; }

  static bool has_pair(const front_tree& tree, int front) {
    const auto flags = tree.opens_pair.begin();
    return !tree.opens_pair.empty() && std::count(flags + tree.first_columns[front],
                                                  flags + tree.first_columns[front + 1], 1) > 0;
  }

  void list_fronts(const host_executor& exec, const front_tree& tree) {
    const walk_order walk{tree};
    plan_.fronts = {exec, count_};
    subtree_starts_.resize(count_);
    for (int front = 0; front < count_; ++front) {
      const int parent = tree.parents[front];
      const int start = walk.subtree_starts[front];
      planned_front& planned = at(walk.places[front]) = shape_of(tree, front);
      planned.parent = parent == front_tree::no_parent ? parent : walk.places[parent];
      planned.is_leaf = start == walk.places[front];
      planned.is_first_child =
          parent != front_tree::no_parent && start == walk.subtree_starts[parent];
      planned.has_pair = has_pair(tree, front);
      subtree_starts_[walk.places[front]] = start;
    }
    row_offsets_.resize(count_ + 1);
    for (int place = 0; place < count_; ++place) {
      row_offsets_[place + 1] = row_offsets_[place] + at(place).update_count;
      at(place).factor_offset = plan_.factor_size;
      plan_.factor_size += at(place).factor_size();
    }
    plan_.parent_rows = {exec, row_offsets_.back()};
    for (int front = 0; front < count_; ++front) {
      std::ranges::copy(tree.parent_rows_of(front),
                        plan_.parent_rows.data() + row_offsets_[walk.places[front]]);
    }
  }

  [[nodiscard]] double handover_work(const planned_front& front) const {
    return costs_.update_entry * static_cast<double>(triangle_size(front.update_count));
  }

  [[nodiscard]] double work_of(const planned_front& front) const {
    const auto cube = [](double x) { return x * x * x; };
    return costs_.front + handover_work(front) +
           costs_.factor_entry * static_cast<double>(front.pivot_columns_size()) +
           costs_.flop * (cube(front.order()) - cube(front.update_count)) / 3;
  }

  void deal_subtrees(int threads) {
    std::vector<double> work_before(count_ + 1);
    for (int place = 0; place < count_; ++place) {
      work_before[place + 1] = work_before[place] + work_of(at(place));
    }
    plan_.threads = workers_for(work_before.back(), threads);
    if (plan_.threads == 1) {
      return;
    }
    const auto subtree_work = [&](int place) {
      return work_before[place + 1] - work_before[subtree_starts_[place]];
    };
    most_task_work_ = work_before.back() / (tasks_per_thread * plan_.threads);
    most_held_ = plan_.factor_size / held_divisor;

    // Any stage but the last then has at least two tasks for each thread.
    const size_type largest_held = most_held_ / (size_type{2} * plan_.threads);
    std::vector<bool> in_top(count_);
    for (int place = 0; place < count_; ++place) {
      in_top[place] = in_top[place] || subtree_work(place) > most_task_work_ ||
                      at(place).stack_size() > largest_held;
      if (in_top[place] && at(place).parent != front_tree::no_parent) {
        in_top[at(place).parent] = true;
      }
    }
    for (int place = 0; place < count_; ++place) {
      const planned_front& front = at(place);
      if (!in_top[place] && (front.parent == front_tree::no_parent ||
                             (in_top[front.parent] &&
                              subtree_work(place) > least_task_work + 2 * handover_work(front)))) {
        add_task(place, subtree_work(place));
      }
    }
  }

  static int workers_for(double work, int threads) {
    return static_cast<int>(std::clamp<double>(work / least_thread_work, 1, threads));
  }

  [[nodiscard]] front_span span_of(int first, int end, bool is_task) const {
    return {first, end, row_offsets_[first], row_offsets_[end], is_task};
  }

  void end_span(int end) {
    if (span_start_ < end) {
      spans_.push_back(span_of(span_start_, end, false));
    }
    span_start_ = end;
  }

  void add_task(int root, double work) {
    const int first = subtree_starts_[root];
    const bool is_held = at(root).parent != front_tree::no_parent;
    if (is_held && held_ + at(root).stack_size() > most_held_) {
      end_stage(first);
    }
    end_span(first);
    // A held root is also the first of the next span.
    span_start_ = is_held ? root : root + 1;
    for (int place = first; place < span_start_; ++place) {
      at(place).is_private = true;
    }
    at(root).is_held = is_held;
    held_ += is_held ? at(root).stack_size() : 0;

    // The trees of a forest may be too many to take one by one.
    weighed_task* const last = pending_.empty() ? nullptr : &pending_.back();
    if (!is_held && last != nullptr && last->span.end == first &&
        last->work + work <= most_task_work_) {
      *last = {span_of(last->span.first, root + 1, true), last->work + work};
    } else {
      pending_.push_back({span_of(first, root + 1, true), work});
    }
  }

  /// The longest tasks go first, so that the workers finish together.
  void end_stage(int end) {
    end_span(end);
    std::ranges::sort(pending_, {}, [](const weighed_task& task) {
      return std::pair{-std::ilogb(task.work), task.span.first};
    });
    double work = 0;
    for (const weighed_task& task : pending_) {
      tasks_.push_back(task.span);
      work += task.work;
    }
    const stage last = stages_.empty() ? stage{} : stages_.back();
    stages_.push_back({last.end_task, static_cast<int>(tasks_.size()), last.end_span,
                       static_cast<int>(spans_.size()), workers_for(work, plan_.threads)});
    stage_ends_.push_back(end);
    pending_.clear();
    held_ = 0;
  }

  void place_fronts() {
    std::vector<bool> far_end(count_);
    for (int place = count_ - 1; place >= 0; --place) {
      far_end[place] = at(place).parent != front_tree::no_parent && !far_end[at(place).parent];
    }
    stack_planner triangles;
    stack_planner vectors;
    const auto push = [&](int place) {
      planned_front& front = at(place);
      front.stack_offset = triangles.push(front, far_end[place], front.stack_size());
      front.vector_offset = static_cast<int>(vectors.push(front, far_end[place], front.order()));
    };
    auto stage_end = stage_ends_.begin();
    for (int place = 0; place < count_; ++place) {
      if (place == *stage_end) {
        ++stage_end;
        triangles.release_held();
        vectors.release_held();
      }
      const planned_front& front = at(place);
      if (front.is_leaf) {
        push(place);
      }
      if (front.is_first_child) {
        push(front.parent);
      }
      triangles.pop(front, far_end[place], front.stack_size());
      vectors.pop(front, far_end[place], front.order());
    }
    resolve_offsets(triangles, vectors);
  }

  void resolve_offsets(const stack_planner& triangles, const stack_planner& vectors) {
    plan_.stacks_offset = round_up(plan_.factor_size, cache_line_elements);
    plan_.stacks = triangles.layout();
    plan_.vectors = vectors.layout();
    require(plan_.vectors.size(1) <= largest<int>,
            "the factor's fronts are too large: ", plan_.vectors.size(1),
            " of their rows are in use at once");
    for (int place = 0; place < count_; ++place) {
      planned_front& front = at(place);
      front.stack_offset = plan_.stacks_offset + triangles.resolve(front, front.stack_offset);
      front.vector_offset = static_cast<int>(vectors.resolve(front, front.vector_offset));
      size_type& panel_size =
          front.is_private || front.is_held ? plan_.worker_panel_size : plan_.top_panel_size;
      panel_size = larger(panel_size, panel_scratch_size(front));
    }
  }

  cost_model costs_;
  int count_;
  schedule plan_;
  std::vector<int> subtree_starts_;
  std::vector<size_type> row_offsets_;

  double most_task_work_ = 0;
  size_type most_held_ = 0;
  size_type held_ = 0;
  int span_start_ = 0;
  std::vector<weighed_task> pending_;
  std::vector<front_span> tasks_;
  std::vector<front_span> spans_;
  std::vector<stage> stages_;
  std::vector<int> stage_ends_;
};

/// Where the matrix's entries below the diagonal go.
struct entry_table {
  buffer<int, host_space> offsets;
  /// In a small front, the place in its triangle. In a large one, the local row.
  buffer<int, host_space> places;

  entry_table(const host_executor& exec, const front_tree& tree)
      : offsets{to_buffer(exec, tree.entry_offsets)}, places{to_buffer(exec, tree.entry_rows)} {
    for (int front = 0; front < tree.front_count(); ++front) {
      const int order = tree.order_of(front);
      const int* const ends = offsets.data() + tree.first_columns[front];
      for (int j = 0; order <= largest_small_order && j < tree.pivot_count(front); ++j) {
        for (int k = ends[j]; k < ends[j + 1]; ++k) {
          places.data()[k] += static_cast<int>(column_origin(order, j));
        }
      }
    }
  }

  [[nodiscard]] size_type bytes() const {
    return static_cast<size_type>(offsets.bytes() + places.bytes());
  }
};

}  // namespace saddle::detail::direct
