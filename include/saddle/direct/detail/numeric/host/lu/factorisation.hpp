#pragma once

#include <concepts>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/large_front.hpp>
#include <saddle/direct/detail/numeric/host/lu/large_front.hpp>
#include <saddle/direct/detail/numeric/host/lu/panel.hpp>
#include <saddle/direct/detail/numeric/host/lu/small_front.hpp>
#include <saddle/direct/detail/numeric/host/panel.hpp>
#include <saddle/direct/detail/numeric/host/planner.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/small_front.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>

// Walks the symmetric schedule to factor an unsymmetric matrix. The storage holds the factors'
// planes, then the stacks, where each front has its planned room once for each plane, and then the
// panels.
namespace saddle::detail::direct::host_lu {

template <class Number>
struct lu_job {
  static constexpr int planes = part_count<mirrored<Number>>;
  static constexpr int panel_multiple = lu_panel<Number>::scratch_multiple;

  const schedule& plan;
  const entry_table& entries;
  const Number* diagonal;
  const mirrored<Number>* beside;
  lu_pivots<Number> pivots;
  double* storage;

  /// In doubles.
  [[nodiscard]] static size_type storage_size(const schedule& plan) {
    return planes * plan.panels_offset() +
           panel_multiple * (plan.storage_size() - plan.panels_offset());
  }

  /// From one of the factors' planes to the next.
  [[nodiscard]] static size_type plane_stride(const schedule& plan) { return plan.stacks_offset; }
};

/// What one worker, or the top of the tree, needs in order to factor its fronts.
template <class Number>
class lu_walker {
 public:
  lu_walker(const lu_job<Number>& job, const crew& workers, int worker)
      : job_{job},
        workers_{workers},
        fronts_{job.plan.fronts.data()},
        entry_offsets_{job.entries.offsets.data()},
        entry_places_{job.entries.places.data()},
        stride_{job.plane_stride(job.plan)},
        stack_shift_{worker * job.plan.stacks.worker_size},
        panel_{job.storage + planes * job.plan.panels_offset() +
               worker * job.panel_multiple * job.plan.worker_panel_size} {}

  [[gnu::noinline, gnu::flatten]] void walk(const front_span& span) const {
    const int* rows_end = job_.plan.parent_rows.data() + span.first_row;
    for (const planned_front* front = fronts_ + span.first; front != fronts_ + span.end; ++front) {
      rows_end += front->update_count;
      const bool keeps_update = front->update_count == 0 || front->is_held;
      if (front->is_held && !span.is_task) {
        hand_over(*front, rows_end);
      } else if (front->is_small()) {
        factor_small(*front, keeps_update, rows_end);
      } else {
        factor_large(*front);
        if (!keeps_update) {
          hand_over(*front, rows_end);
        }
      }
    }
  }

 private:
  using entry = mirrored<Number>;
  static constexpr int planes = lu_job<Number>::planes;

  [[nodiscard]] size_type stack_offset_of(const planned_front& front) const {
    return planes * (front.stack_offset + (front.is_private ? stack_shift_ : 0));
  }

  template <class Entry = entry>
  [[nodiscard]] packed_columns<Entry> small_columns(const planned_front& front) const {
    return {reinterpret_cast<Entry*>(job_.storage + stack_offset_of(front)), front.order()};
  }

  template <class Entry = entry>
  [[nodiscard]] packed_columns<Entry> small_update(const planned_front& front) const {
    return {small_columns<Entry>(front).entries + front.pivot_columns_size(), front.update_count};
  }

  [[nodiscard]] planar_columns<Number> large_columns(const planned_front& front) const {
    return {front_columns::of(front, job_.storage, stack_offset_of(front)), stride_,
            front.stack_size()};
  }

  /// A large parent's pivot columns are not on the stack, so its first child clears them.
  [[nodiscard]] planar_columns<Number> open_large_parent(const planned_front& front) const {
    if (front.is_first_child) {
      clear_pivot_columns(fronts_[front.parent]);
    }
    return large_columns(fronts_[front.parent]);
  }

  SADDLE_INLINE void factor_small(const planned_front& front, bool keeps_update,
                                  const int* rows_end) const {
    double* const l = job_.storage + front.factor_offset;
    if constexpr (std::same_as<Number, double>) {
      real_pair* const entries = small_columns<real_pair>(front).entries;
      add_matrix_entries(front, entries);
      real_handover target{{{}, rows_end}, nullptr};
      planar_columns<double> large_parent;
      if (keeps_update) {
        target.small = {small_update<real_pair>(front), same_rows.data() + front.update_count};
      } else if (fronts_[front.parent].is_small()) {
        target.small.parent = small_columns<real_pair>(fronts_[front.parent]);
      } else {
        large_parent = open_large_parent(front);
        target.large = &large_parent;
      }
      finish_small(small_front_of<real_pair>{entries, l, job_.diagonal, front.first_column,
                                             front.pivot_count, front.order()},
                   real_results{job_.pivots, stride_}, target);
    } else {
      entry* const entries = small_columns(front).entries;
      add_matrix_entries(front, entries);
      eliminate_small(front, entries, job_.diagonal, job_.pivots, {l, stride_});
      if (!keeps_update) {
        hand_over(front, rows_end);
      }
    }
  }

  template <class Entry>
  SADDLE_INLINE void add_matrix_entries(const planned_front& front, Entry* entries) const {
    const auto* const beside = reinterpret_cast<const Entry*>(job_.beside);
    const int end = entry_offsets_[front.first_column + front.pivot_count];
    for (int k = entry_offsets_[front.first_column]; k < end; ++k) {
      entries[entry_places_[k]] += beside[k];
    }
  }

  [[gnu::noinline]] void clear_pivot_columns(const planned_front& front) const {
    for (int plane = 0; plane < planes; ++plane) {
      clear(workers_, job_.storage + (plane * stride_ + front.factor_offset),
            front.pivot_columns_size());
    }
  }

  [[gnu::noinline]] void factor_large(const planned_front& front) const {
    if (front.is_leaf) {
      clear_pivot_columns(front);
    }
    planar_columns<Number> rest = large_columns(front);
    for (int j = 0; j < front.pivot_count; ++j) {
      const int column = front.first_column + j;
      const auto add = [target = rest(j)](int row, entry value) {
        target[row] = (target + row).load() + value;
      };
      add(j, {job_.diagonal[column], job_.diagonal[column]});
      for (int k = entry_offsets_[column]; k < entry_offsets_[column + 1]; ++k) {
        add(entry_places_[k], job_.beside[k]);
      }
    }
    const int widest = panel_width_for(front.order());
    for (int column = front.first_column; rest.first.pivot_count > 0;) {
      const lu_panel<Number> columns{rest, column, next_panel_width(rest.first, widest, column, {}),
                                     job_.pivots, panel_};
      eliminate_panel(workers_, columns);
      update_after_panel(workers_, columns);
      rest = rest.after(columns.width());
      column += columns.width();
    }
  }

  [[gnu::noinline]] void hand_over(const planned_front& front, const int* rows_end) const {
    const planned_front& parent = fronts_[front.parent];
    const int order = front.update_count;
    const int* const rows = rows_end - order;
    const auto large_update = [&] { return large_columns(front).after(front.pivot_count); };
    if (front.is_small() && parent.is_small()) {
      move_triangle<entry>(small_update(front), order, rows, small_columns(parent));
    } else if (front.is_small()) {
      move_triangle<entry>(small_update(front), order, rows, open_large_parent(front));
    } else if (parent.is_small()) {
      move_triangle<entry>(large_update(), order, rows, small_columns(parent));
    } else {
      move_planes(workers_, large_update(), rows, open_large_parent(front));
    }
  }

  lu_job<Number> job_;
  crew workers_;
  const planned_front* fronts_;
  const int* entry_offsets_;
  const int* entry_places_;
  size_type stride_;
  size_type stack_shift_;
  double* panel_;
};

template <class Number>
void factor_lu(const crew& workers, const lu_job<Number>& job) {
  clear(workers, job.storage + job.planes * job.plan.stacks_offset,
        job.planes * job.plan.stacks.size(workers.size));
  walk_stages(workers, job.plan, [&](const front_span& span, const crew& own, int worker) {
    lu_walker<Number>{job, own, worker}.walk(span);
  });
}

}  // namespace saddle::detail::direct::host_lu
