#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/large_front.hpp>
#include <saddle/direct/detail/numeric/host/pivots.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/substitution.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// Walks the schedule to solve. Going up, each front adds a vector to its parent's. Going down is
// the same walk in reverse, in the same scratch, and each front reads from its parent's vector.
namespace saddle::detail::direct {

inline void move_rows(complex_number* from, const int* rows, int first, int end,
                      complex_number* to) {
  for (int i = first; i < end; ++i) {
    to[rows[i]] += std::exchange(from[i], 0);
  }
}

/// What one worker, or the top of the tree, needs in order to solve with its fronts.
template <class Number>
class solve_walker {
 public:
  solve_walker(const schedule& plan, factor_pointer<Number> l, sides_of<Number> sides, int order,
               int worker)
      : fronts_{plan.fronts.data()},
        parent_rows_{plan.parent_rows.data()},
        l_{l},
        sides_{sides},
        order_{order},
        scratch_size_{plan.vectors.size(plan.threads)},
        stack_shift_{worker * plan.vectors.worker_size} {}

  void walk_up(const front_span& span) const {
    cursor at{fronts_ + span.first, parent_rows_ + span.first_row};
    for (const planned_front* const end = fronts_ + span.end; at.front != end;) {
      const planned_front& front = *at.front;
      const bool solves = !front.is_held || span.is_task;
      if (front.is_small() && solves) {
        at = solve_small_run<false>(at, end);
        continue;
      }
      if (solves) {
        forward_large(front);
      }
      if (!front.is_held || !span.is_task) {
        hand_up(front, at.rows);
      }
      at = {at.front + 1, at.rows + front.update_count};
    }
  }

  void walk_down(const front_span& span) const {
    // Only its first front can be held, in a span of the top.
    const planned_front* const first = fronts_ + span.first;
    const bool skips_first = first->is_held && !span.is_task;
    const planned_front* const stop = skips_first ? first + 1 : first;
    cursor at{fronts_ + span.end, parent_rows_ + span.end_row};
    while (at.front != stop) {
      const planned_front& front = at.front[-1];
      if (front.is_small()) {
        at = solve_small_run<true>(at, stop);
        continue;
      }
      at = {&front, at.rows - front.update_count};
      if (!front.is_held) {
        hand_down(front, at.rows);
      }
      backward_large(front);
    }
    if (skips_first) {
      hand_down(*first, parent_rows_ + span.first_row);
    }
  }

 private:
  /// The small fronts whose L stays in the cache from one side to the next.
  static constexpr std::ptrdiff_t longest_run = 64;

  /// A place between two fronts.
  struct cursor {
    const planned_front* front;
    const int* rows;
  };

  [[nodiscard]] size_type offset_of(const planned_front& front) const {
    return front.vector_offset + (front.is_private ? stack_shift_ : 0);
  }

  [[nodiscard]] Number* vector_of(const planned_front& front, int side) const {
    return sides_.scratch + (side * scratch_size_ + offset_of(front));
  }

  [[nodiscard]] Number* pivots_of(const planned_front& front, int side) const {
    return sides_.values + (side * order_ + front.first_column);
  }

  /// Solves with some small fronts from `start` on, and returns where they end.
  template <bool Backward>
  [[nodiscard]] cursor solve_small_run(cursor start, const planned_front* limit) const {
    limit = start.front + std::clamp(limit - start.front, -longest_run, longest_run);
    cursor end = start;
    for (int side = 0; side < sides_.count; ++side) {
      end = solve_small_run<Backward>(start, limit, sides_.values + side * order_,
                                      sides_.scratch + side * scratch_size_);
    }
    return end;
  }

  template <bool Backward>
  [[gnu::noinline]] cursor solve_small_run(cursor at, const planned_front* limit, Number* x,
                                           Number* scratch) const {
    while (at.front != limit && at.front[Backward ? -1 : 0].is_small()) {
      const planned_front& front = Backward ? *--at.front : *at.front++;
      const size_type updates = front.update_count;
      const size_type order = front.order();
      small_side<Number> side{front.order(),
                              front.update_count,
                              l_ + front.factor_offset + triangle_size(order - 1),
                              x + front.first_column + order,
                              scratch + offset_of(front) + order,
                              nullptr,
                              Backward ? at.rows : at.rows + updates};
      at.rows += Backward ? -updates : updates;
      if (front.is_held) [[unlikely]] {
        side.outer = side.local_end - updates;
        side.rows_end = same_rows.data() + updates;
      } else if (updates > 0) {
        side.outer = scratch + offset_of(fronts_[front.parent]);
      }
      Number values[largest_small_order + 1];
      if constexpr (Backward) {
        backward_small(side, values);
      } else {
        forward_small(side, values);
      }
    }
    return at;
  }

  [[gnu::noinline]] void forward_large(const planned_front& front) const {
    for (int side = 0; side < sides_.count; ++side) {
      Number* const local = vector_of(front, side);
      const Number* const x = pivots_of(front, side);
      for (int j = 0; j < front.pivot_count; ++j) {
        local[j] += x[j];
      }
    }
    for_each_group<Number, false>(l_ + front.factor_offset, front.order(), 0, front.pivot_count,
                                  [&](const auto& group) {
                                    for (int side = 0; side < sides_.count; ++side) {
                                      group.forward(vector_of(front, side));
                                    }
                                  });
    for (int side = 0; side < sides_.count; ++side) {
      Number* const local = vector_of(front, side);
      Number* const x = pivots_of(front, side);
      for (int j = 0; j < front.pivot_count; ++j) {
        x[j] = std::exchange(local[j], 0);
      }
    }
  }

  [[gnu::noinline]] void backward_large(const planned_front& front) const {
    for (int side = 0; side < sides_.count; ++side) {
      std::copy_n(pivots_of(front, side), front.pivot_count, vector_of(front, side));
    }
    for_each_group<Number, true>(l_ + front.factor_offset, front.order(), 0, front.pivot_count,
                                 [&](const auto& group) {
                                   for (int side = 0; side < sides_.count; ++side) {
                                     group.backward(vector_of(front, side));
                                   }
                                 });
    for (int side = 0; side < sides_.count; ++side) {
      std::copy_n(vector_of(front, side), front.pivot_count, pivots_of(front, side));
    }
  }

  [[gnu::noinline]] void hand_up(const planned_front& front, const int* rows) const {
    for (int side = 0; side < sides_.count && front.update_count > 0; ++side) {
      move_rows(vector_of(front, side) + front.pivot_count, rows, 0, front.update_count,
                vector_of(fronts_[front.parent], side));
    }
  }

  [[gnu::noinline]] void hand_down(const planned_front& front, const int* rows) const {
    for (int side = 0; side < sides_.count && front.update_count > 0; ++side) {
      const Number* const parent = vector_of(fronts_[front.parent], side);
      Number* const update = vector_of(front, side) + front.pivot_count;
      for (int k = 0; k < front.update_count; ++k) {
        update[k] = parent[rows[k]];
      }
    }
  }

  const planned_front* fronts_;
  const int* parent_rows_;
  factor_pointer<Number> l_;
  sides_of<Number> sides_;
  size_type order_;
  size_type scratch_size_;
  size_type stack_shift_;
};

[[gnu::noinline]] inline void divide_by_pivots(const pivot_table& pivots, double* x, int order) {
  if (pivots.pair_flags == nullptr) {
#pragma omp simd
    for (int column = 0; column < order; ++column) {
      x[column] *= pivots.inverse_diagonal[column];
    }
    return;
  }
  for (int column = 0; column < order; ++column) {
    if (pivots.opens_pair(column)) {
      const pivot_pair inverse = pivots.inverse_pair(column);
      const double a = x[column];
      const double b = x[column + 1];
      x[column] = a * inverse.first + b * inverse.beside;
      x[++column] = a * inverse.beside + b * inverse.second;
    } else {
      x[column] *= pivots.inverse_diagonal[column];
    }
  }
}

inline void divide_by_pivots(const complex_number* inverses, complex_number* x, int order) {
  for (int column = 0; column < order; ++column) {
    x[column] = x[column] * inverses[column];
  }
}

/// Solves for all the sides in one pass over each factor, with the workers sharing its subtrees.
template <class Number, class Pivots>
void solve_together(const crew& workers, const schedule& plan, factor_pair<Number> factors,
                    const Pivots& pivots, sides_of<Number> sides, int order) {
  std::fill_n(sides.scratch, sides.count * plan.vectors.size(plan.threads), Number{});
  walk_stages(workers, plan, [&](const front_span& span, const crew& /*own*/, int worker) {
    solve_walker<Number>{plan, factors.lower, sides, order, worker}.walk_up(span);
  });
  for (int side = 0; side < sides.count; ++side) {
    divide_by_pivots(pivots, sides.values + size_type{side} * order, order);
  }
  const auto walk_down = [&](const front_span& span, int worker) {
    solve_walker<Number>{plan, factors.upper, sides, order, worker}.walk_down(span);
  };
  for (size_type k = plan.stages.size() - 1; k >= 0; --k) {
    const stage& step = plan.stages.data()[k];
    for (int span = step.end_span - 1; span >= step.first_span; --span) {
      walk_down(plan.spans.data()[span], 0);
    }
    workers.at_most(step.workers).share(step.end_task - step.first_task, [&](int task, int worker) {
      walk_down(plan.tasks.data()[step.first_task + task], worker);
    });
  }
}

/// Given enough sides, each worker takes its own, which shares out the top of the tree as well.
template <class Number, class Pivots>
void solve_on_host(const crew& workers, const schedule& plan, factor_pair<Number> factors,
                   const Pivots& pivots, sides_of<Number> sides, int order) {
  constexpr int most_together = 16;
  const crew outer = workers.at_most(sides.count >= 2 * workers.size ? workers.size : 1);
  const crew inner = workers.at_most(workers.size / outer.size);
  const int batches = round_up(ceil_div(sides.count, most_together), outer.size);
  const size_type scratch_size = plan.vectors.size(plan.threads);
  outer.share(batches, [&](int batch, int /*worker*/) {
    const size_type first = size_type{sides.count} * batch / batches;
    const size_type end = size_type{sides.count} * (batch + 1) / batches;
    solve_together(inner, plan, factors, pivots,
                   {sides.values + first * order, static_cast<int>(end - first),
                    sides.scratch + first * scratch_size},
                   order);
  });
}

}  // namespace saddle::detail::direct
