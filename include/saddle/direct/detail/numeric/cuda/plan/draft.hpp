#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/run_layout.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/schedule.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/update_places.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// A plan while it is being written, and what fronts of every size write into it.
namespace saddle::detail::direct::cuda_fronts {

template <class T>
using host_table = std::vector<T>;

/// The launches of each pass over the tree, or of one stage.
struct step_lists {
  std::vector<step> factor;
  std::vector<step> forward;
  std::vector<step> backward;
};

/// In elements. The storage holds the factors, the listed terms and the updates; a solve's scratch
/// holds its terms, and two vectors for the large fronts.
struct storage_sizes {
  size_type factors = 0;
  term_counts entry_terms{};
  size_type updates = 0;
  term_counts row_terms{};
  size_type scratch_rows = 0;
};

/// An entry of a listed update, by its place in the parent and its index in `entry_slots`.
struct listed_entry {
  int place;
  int slot_index;
};

class draft {
 public:
  draft(const front_tree& from, const schedule_tuning& tuning)
      : tree{from},
        order{scheduler{from, tuning}.make()},
        updates{from, order},
        links_(from.parents.size()),
        lengths_(triangle(block_order)) {
    table_index(from.update_offsets.back() + from.column_count());
    tables.update_columns.reserve(from.update_rows.size());
    tables.row_slots.resize(from.update_rows.size());
  }

  const front_tree& tree;
  const schedule order;
  const update_places updates;
  front_tables<host_table> tables;
  storage_sizes sizes;
  run_layout entry_runs;
  run_layout row_runs;

  [[nodiscard]] bool is_listed(int front) const { return order.roles[front].is_listed; }

  /// The parent's row for one of a child's update rows, both counted from the last.
  [[nodiscard]] int parent_row(int child, int row) const {
    return tree.order_of(tree.parents[child]) - 1 -
           tree.parent_rows[tree.update_offsets[child + 1] - 1 - row];
  }

  /// Writes the front's tables for solves. Its children's must have been written.
  front_shape add_shape(int front) {
    const int rows = tree.order_of(front);
    const std::span<const int> columns = tree.update_rows_of(front);
    links_[front].first_update_row = next_index(tables.update_columns);
    tables.update_columns.insert(tables.update_columns.end(), columns.rbegin(), columns.rend());
    return {.factor = 0,
            .last_column = tree.first_columns[front] + rows - 1,
            .order = rows,
            .updates = tree.update_count(front),
            .first_update_row = links_[front].first_update_row,
            .first_row_run =
                tree.children_of(front).empty() ? front_shape::no_runs : add_row_runs(front),
            .first_scratch_row = 0};
  }

  /// Makes room for the slots that its parent will choose, and returns their index.
  int reserve_slots(int front) {
    links_[front].first_slot = next_index(tables.entry_slots);
    tables.entry_slots.resize(tables.entry_slots.size() + triangle(tree.update_count(front)));
    return links_[front].first_slot;
  }

  /// Calls `visit(row, column, slot_index)` for each entry of the front's listed children.
  template <class Visit>
  void for_each_listed_entry(int front, const Visit& visit) const {
    for (const int child : tree.children_of(front)) {
      if (!is_listed(child)) {
        continue;
      }
      int rows[block_order];
      int slot_index = links_[child].first_slot;
      for (int column = 0; column < tree.update_count(child); ++column) {
        rows[column] = parent_row(child, column);
        for (int row = 0; row <= column; ++row) {
          visit(rows[row], rows[column], slot_index++);
        }
      }
    }
  }

  /// Calls `visit(row, column, source)` for each of the matrix's entries off the front's diagonal.
  template <class Visit>
  void for_each_matrix_entry(int front, const Visit& visit) const {
    const int last = tree.order_of(front) - 1;
    for (int k = 0; k < tree.pivot_count(front); ++k) {
      const int column = tree.first_columns[front] + k;
      for (int entry = tree.entry_offsets[column]; entry < tree.entry_offsets[column + 1];
           ++entry) {
        visit(last - tree.entry_rows[entry], last - k, entry);
      }
    }
  }

  /// A run for each place that has entries, with its terms in their order.
  interval add_entry_runs(std::span<const listed_entry> entries) {
    const int first = next_index(tables.entry_runs);
    for (const listed_entry& entry : entries) {
      if (lengths_[entry.place]++ == 0) {
        tables.entry_runs.push_back({0, entry.place});
      }
    }
    const std::span<entry_run> runs = std::span{tables.entry_runs}.subspan(first);
    for (entry_run& run : runs) {
      run.first_term = entry_runs.end();
      lengths_[run.place] = entry_runs.append(lengths_[run.place]);
    }
    for (const listed_entry& entry : entries) {
      tables.entry_slots[entry.slot_index] = lengths_[entry.place]++;
    }
    for (const entry_run& run : runs) {
      lengths_[run.place] = 0;
    }
    return {first, next_index(tables.entry_runs)};
  }

 private:
  struct link {
    int first_update_row;
    int first_slot;
  };

  int add_row_runs(int front) {
    const auto for_each_term = [&](const auto& visit) {
      for (const int child : tree.children_of(front)) {
        for (int row = 0; row < tree.update_count(child); ++row) {
          visit(cursors_[parent_row(child, row)], links_[child].first_update_row + row);
        }
      }
    };
    const int first = next_index(tables.row_runs);
    cursors_.assign(tree.order_of(front), 0);
    for_each_term([](int& count, int /*index*/) { ++count; });
    for (int& cursor : cursors_) {
      tables.row_runs.push_back(row_runs.end());
      cursor = row_runs.append(cursor);
    }
    for_each_term([&](int& cursor, int index) { tables.row_slots[index] = cursor++; });
    return first;
  }

  std::vector<link> links_;
  /// For each place; zero between calls.
  std::vector<int> lengths_;
  std::vector<int> cursors_;
};

static_assert(tile_side * tile_side <= triangle(block_order), "a tile's places need lengths too");

}  // namespace saddle::detail::direct::cuda_fronts
