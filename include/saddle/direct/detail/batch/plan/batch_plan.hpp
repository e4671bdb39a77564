#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/plan/matrix_tables.hpp>
#include <saddle/direct/detail/batch/plan/schedule.hpp>
#include <saddle/direct/detail/batch/plan/source.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>
#include <saddle/direct/detail/symbolic/column_tree.hpp>

namespace saddle::detail::direct::batch {

/// A batch's tables and sizes, on the host. It refers to its source.
class batch_plan {
 public:
  /// `parts` is 2 for complex numbers.
  batch_plan(const source& from, const rules& how, int parts, const tuning& tuned, const char* call)
      : from_{from},
        how_{how},
        mirrors_{mirrors_of(from)},
        schedule_{from, tuned, call},
        rows_{rows_of(from, schedule_.places, false)},
        row_pivots_{inverse_permutation(from.rows)},
        probe_(from.order()) {
    for (int row = 0; row < from.order(); ++row) {
      probe_[row] = probe_element(row);
    }
    if (from.is_symmetric) {
      place_triangle();
    } else {
      transposed_rows_ = rows_of(from, schedule_.places, true);
      column_pivots_ = inverse_permutation(from.columns);
      place_rows();
    }
    lay_out(parts);
  }

  [[nodiscard]] const rules& how() const { return how_; }
  [[nodiscard]] const group_layout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<int>& places() const { return schedule_.places; }
  [[nodiscard]] const std::vector<int>& launch_offsets() const {
    return schedule_.tiles.launch_offsets;
  }

  /// Throws if that cannot even be counted.
  [[nodiscard]] std::size_t bytes(size_type count, const char* call) const {
    require(count >= 0, call, ": count must not be negative, but is ", count);
    size_type table_bytes = 0;
    static_cast<void>(place([&](std::span<const std::byte> table) {
      table_bytes += std::ssize(table);
      return table.data();
    }));
    const size_type results =
        sizeof(member_state) + sizeof(double) + (from_.is_symmetric ? sizeof(kkt::inertia) : 0);
    const size_type lane = layout_.size / group_width * size_type{sizeof(double)};
    const size_type most = (largest<size_type> - table_bytes) / (lane + results) - group_width;
    require(count <= most, call, ": count is ", count, ", but at ", lane + results,
            " bytes each no more than ", most, " members can be addressed");
    return table_bytes + round_up(count, group_width) * lane + count * results;
  }

  /// `keep(bytes)` returns where it has put a table. It is null for an empty one.
  template <class Keep>
  [[nodiscard]] tables place(const Keep& keep) const {
    const auto put = [&]<class T>(const std::vector<T>& table) {
      return reinterpret_cast<const T*>(keep(std::as_bytes(std::span{table})));
    };
    const auto put_phases = [&]<class Task>(const task_order<Task>& order) {
      return phased_tasks<Task>{put(order.tasks), put(order.phase_offsets),
                                static_cast<int>(order.phase_offsets.size() - 1)};
    };
    const numbering row_numbering{put(row_pivots_), put(from_.row_scales)};
    return {put_phases(schedule_.tiles),
            put(schedule_.pivot_ends),
            put(schedule_.tiles.job_offsets),
            put(schedule_.runs),
            put_phases(schedule_.upward),
            put_phases(schedule_.downward),
            put(schedule_.tile_offsets),
            put(schedule_.column_tiles),
            put(slot_places_),
            put(diagonal_places_),
            put(scaled_slots_),
            put(given_rows_),
            {put(rows_.offsets), put(rows_.terms)},
            {put(transposed_rows_.offsets), put(transposed_rows_.terms)},
            row_numbering,
            from_.is_symmetric ? row_numbering
                               : numbering{put(column_pivots_), put(from_.column_scales)},
            put(mirrors_),
            static_cast<int>(mirrors_.size()),
            put(probe_),
            weighted_probe_,
            put(from_.opens_pair),
            put(from_.expected_signs),
            put(from_.start_scales),
            from_.order(),
            static_cast<int>(from_.slot_count),
            zero_place()};
  }

 private:
  [[nodiscard]] int zero_place() const { return static_cast<int>(from_.entries.size()); }

  /// Indices from the order on give the border's weights. A `float` makes a slot's entry one load.
  static float probe_element(size_type index) { return static_cast<float>(probe_start(index)); }

  void place_triangle() {
    slot_places_.assign(from_.slot_count, not_stored);
    diagonal_places_.assign(from_.order(), zero_place());
    for (int k = 0; k < zero_place(); ++k) {
      const ordered_entry& entry = from_.entries[k];
      slot_places_[entry.slot] = schedule_.places[k];
      if (entry.row == entry.column) {
        diagonal_places_[entry.row] = schedule_.places[k];
      }
    }
  }

  void place_rows() {
    scaled_slots_.resize(from_.slot_count);
    for (int k = 0; k < zero_place(); ++k) {
      const ordered_entry& entry = from_.entries[k];
      scaled_slots_[entry.slot] = {from_.slot_scales[entry.slot], schedule_.places[k],
                                   probe_element(entry.column)};
    }
    int first_slot = 0;
    for (const int pivot : row_pivots_) {
      const auto count = static_cast<int>(rows_.offsets[pivot + 1] - rows_.offsets[pivot]);
      const float weight = probe_element(size_type{from_.order()} + pivot);
      given_rows_.push_back({first_slot, count, pivot, weight});
      weighted_probe_ += probe_[pivot] * weight;
      first_slot += count;
    }
  }

  void lay_out(int parts) {
    constexpr int vector_count = 3;  // a solution, a correction and a side
    const size_type order = from_.order();
    const size_type number = parts * group_width;
    layout_.vectors = schedule_.lower_size * number;
    const size_type vectors_end = layout_.vectors + vector_count * order * number;
    // What would be U's diagonal tiles is the last two vectors, where an LU keeps its border.
    layout_.upper = how_.is_definite ? 0 : vectors_end - 2 * order * number;
    layout_.matrix = larger(vectors_end, layout_.upper + schedule_.lower_size * number);
    layout_.scales = layout_.matrix + (zero_place() + size_type{1}) * number;
    const size_type end = layout_.scales + (how_.scales_members ? order * group_width : 0);
    // Each group begins at a multiple of 256 bytes, as a whole tile then often does.
    layout_.size = round_up(end, 4 * group_width);
  }

  const source& from_;
  rules how_;
  std::vector<mirror_slots> mirrors_;
  schedule schedule_;
  listed_rows rows_;
  listed_rows transposed_rows_;
  std::vector<int> row_pivots_;
  std::vector<int> column_pivots_;
  std::vector<int> slot_places_;
  std::vector<int> diagonal_places_;
  std::vector<scaled_slot> scaled_slots_;
  std::vector<given_row> given_rows_;
  std::vector<double> probe_;
  double weighted_probe_ = 0;
  group_layout layout_{};
};

}  // namespace saddle::detail::direct::batch
