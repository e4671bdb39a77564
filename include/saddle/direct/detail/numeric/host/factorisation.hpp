#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/large_front.hpp>
#include <saddle/direct/detail/numeric/host/pivots.hpp>
#include <saddle/direct/detail/numeric/host/planner.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/small_front.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>

// Walks the schedule to factor a matrix. The stacks are cleared once, and after that each front
// leaves zeros behind it, so its children find it ready to be added to.
namespace saddle::detail::direct {

/// What one worker, or the top of the tree, needs in order to factor its fronts.
class factor_walker {
 public:
  factor_walker(const crew& workers, const schedule& plan, const entry_table& entries,
                matrix_values matrix, const pivot_table& pivots, double* storage, int worker)
      : workers_{workers},
        fronts_{plan.fronts.data()},
        parent_rows_{plan.parent_rows.data()},
        entry_offsets_{entries.offsets.data()},
        entry_places_{entries.places.data()},
        matrix_{matrix},
        pivots_{pivots},
        storage_{storage},
        stack_shift_{worker * plan.stacks.worker_size},
        panel_{storage + plan.panels_offset() + worker * plan.worker_panel_size} {}

  [[gnu::noinline, gnu::flatten]] void walk(const front_span& span) const {
    const int* rows = parent_rows_ + span.first_row;
    for (int place = span.first; place < span.end; ++place) {
      const planned_front& front = fronts_[place];
      rows += front.update_count;
      if (front.is_held && !span.is_task) {
        hand_over(front, rows);
      } else if (front.is_small()) {
        factor_small(front, rows);
      } else {
        factor_large(front, rows);
      }
    }
  }

 private:
  [[nodiscard]] size_type stack_offset_of(const planned_front& front) const {
    return front.stack_offset + (front.is_private ? stack_shift_ : 0);
  }

  [[nodiscard]] front_columns columns_of(const planned_front& front) const {
    return front_columns::of(front, storage_, stack_offset_of(front));
  }

  [[gnu::noinline]] void clear_pivot_columns(const planned_front& front) const {
    clear(workers_, storage_ + front.factor_offset, front.pivot_columns_size());
  }

  /// A large parent's pivot columns are not on the stack, so its first child clears them.
  [[nodiscard]] SADDLE_INLINE front_columns open_parent(const planned_front& front) const {
    const planned_front& parent = fronts_[front.parent];
    if (!parent.is_small() && front.is_first_child) {
      clear_pivot_columns(parent);
    }
    return columns_of(parent);
  }

  [[nodiscard]] SADDLE_INLINE double* update_of(const planned_front& front) const {
    return storage_ + stack_offset_of(front) +
           (front.stack_size() - triangle_size(front.update_count));
  }

  SADDLE_INLINE void factor_small(const planned_front& front, const int* rows_end) const {
    double* const entries = storage_ + stack_offset_of(front);
    const int end = entry_offsets_[front.first_column + front.pivot_count];
    for (int k = entry_offsets_[front.first_column]; k < end; ++k) {
      entries[entry_places_[k]] += matrix_.below[k];
    }
    const bool keeps_update = front.is_held || front.update_count == 0;
    small_front rest{entries,           storage_ + front.factor_offset,
                     matrix_.diagonal,  front.first_column,
                     front.pivot_count, front.order()};
    if (front.has_pair) [[unlikely]] {
      rest = eliminate_with_pairs(rest, pivots_);
    }
    using target = handover<front_columns>;
    finish_small(rest, pivots_,
                 keeps_update
                     ? target{front_columns::of_triangle(update_of(front), front.update_count),
                              same_rows.data() + front.update_count}
                     : target{open_parent(front), rows_end});
  }

  [[gnu::noinline]] void factor_large(const planned_front& front, const int* rows_end) const {
    assemble_large(front);
    eliminate_large(workers_, columns_of(front), front.first_column, pivots_, panel_);
    if (!front.is_held && front.update_count > 0) {
      hand_over(front, rows_end);
    }
  }

  void assemble_large(const planned_front& front) const {
    if (front.is_leaf) {
      clear_pivot_columns(front);
    }
    const front_columns columns = columns_of(front);
    for (int j = 0; j < front.pivot_count; ++j) {
      const int column = front.first_column + j;
      double* const target = columns(j);
      target[j] += matrix_.diagonal[column];
      for (int k = entry_offsets_[column]; k < entry_offsets_[column + 1]; ++k) {
        target[entry_places_[k]] += matrix_.below[k];
      }
    }
  }

  [[gnu::noinline]] void hand_over(const planned_front& front, const int* rows_end) const {
    hand_over_large(workers_, update_of(front), front.update_count, rows_end - front.update_count,
                    open_parent(front));
  }

  crew workers_;
  const planned_front* fronts_;
  const int* parent_rows_;
  const int* entry_offsets_;
  const int* entry_places_;
  matrix_values matrix_;
  pivot_table pivots_;
  double* storage_;
  size_type stack_shift_;
  double* panel_;
};

inline void factor_on_host(const crew& workers, const schedule& plan, const entry_table& entries,
                           matrix_values matrix, const pivot_table& pivots, double* storage) {
  clear(workers, storage + plan.stacks_offset, plan.stacks.size(workers.size));
  walk_stages(workers, plan, [&](const front_span& span, const crew& own, int worker) {
    factor_walker{own, plan, entries, matrix, pivots, storage, worker}.walk(span);
  });
}

}  // namespace saddle::detail::direct
