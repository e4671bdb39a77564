#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>

// What the plan tells the kernels.
//
// Here a front's rows and columns are counted from its last. So its update matrix comes first, its
// pivots are eliminated from the highest down, and the triangle that is stored has row <= column.
// Packed by columns, an entry then has the same place in a front of any order.
namespace saddle::detail::direct::cuda_fronts {

/// The entries of a triangle, and so the place of a packed column.
template <class T>
SADDLE_HOST_DEVICE constexpr T triangle(T order) {
  return order * (order + 1) >> 1;
}

inline constexpr int sector_length = 4;

struct interval {
  int low;
  int high;

  [[nodiscard]] SADDLE_HOST_DEVICE int size() const { return high - low; }
  [[nodiscard]] SADDLE_HOST_DEVICE bool holds(int k) const { return (low <= k) & (k < high); }
};

struct alignas(16) front_shape {
  static constexpr int no_runs = -1;

  /// Where column 0 would be, if the factor held the update's columns too. A small front packs the
  /// columns of L, without the diagonal. A large one has whole columns of L D; beyond the diagonal
  /// they hold the rows of the inverse of their band's triangle of L.
  size_type factor;
  /// The tree's column for row 0, as if all rows were pivots.
  int last_column;
  int order;
  int updates;
  /// Into `update_columns` and `row_slots`.
  int first_update_row;
  /// Into `row_runs`, unless it is a leaf.
  int first_row_run;
  /// A large front's place among the vectors in a solve's scratch.
  int first_scratch_row;

  [[nodiscard]] SADDLE_HOST_DEVICE int column_of(int pivot) const { return last_column - pivot; }

  /// Between a large front's columns, which begin at whole sectors.
  [[nodiscard]] SADDLE_HOST_DEVICE int stride() const {
    return (order + sector_length - 1) & -sector_length;
  }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type large_column(int pivot) const {
    return factor + size_type{pivot} * stride();
  }
};

/// What a small front is made from, and where its update goes.
struct small_front {
  /// The offset among the updates; or if it is listed, the complement of that in `entry_slots`.
  size_type update;
  int first_entry;
  int first_run;
  /// The next front's ends them.
  int first_child;
  std::uint16_t entry_count;
  std::uint16_t run_count;
};

/// A small front's child whose update is not listed.
struct dense_child {
  size_type update;
  /// A bit for each of the parent's rows that the child has.
  std::uint32_t rows[4];
};

/// Listed terms that are added to one entry. The next run's first term ends them.
struct entry_run {
  int first_term;
  int place;
};

/// Part of a long run, whose sum is a term of a shorter one.
struct run_chunk {
  int first_term;
  int count;
  int sum;
};

/// Small fronts of one group, none of which needs another. The block takes the first ones together,
/// and its warps share out the rest.
struct group_round {
  int first;
  int first_of_warps;
  int end;
};

/// Where a group's part of each table begins, or ends.
struct group_bound {
  size_type factor;
  int round;
  int front;
  int child;
  int entry_run;
  int update_row;
  int row_run;
};

struct front_group {
  group_bound first;
  group_bound end;
};

/// What a dense child has of `tile_side` rows of a large front.
struct child_strip {
  size_type update;
  std::uint64_t rows;
  /// How many rows it has in the earlier strips.
  int before;
};

/// Some pivots of a large front, which a launch eliminates, applies or solves with.
struct large_task {
  front_shape front;
  size_type update;
  interval pivots;
  /// They update the columns from `reach.low`, and the inverse's rows up to `reach.high`.
  interval reach;
  /// Into `child_strips`, where each strip lists all the dense children.
  size_type first_strip;
  int child_count;
};

/// One block's part of a task.
struct task_tile {
  int task;
  int row;
  int column;
};

/// An entry of the matrix in a large front's tile.
struct tile_entry {
  int source;
  int place;
};

struct assembly_tile {
  task_tile at;
  interval entries;
  interval runs;
};

/// `Array` owns a table on the host or the device, or points to it.
template <template <class> class Array>
struct front_tables {
  Array<std::uint8_t> opens_pair;

  /// Small fronts, in the order of the schedule.
  Array<front_shape> shapes;
  Array<small_front> fronts;
  Array<group_round> rounds;
  Array<front_group> groups;
  Array<dense_child> children;
  /// For each of the tree's entries that is in a small front.
  Array<std::uint16_t> entry_places;

  Array<large_task> tasks;
  Array<task_tile> tiles;
  Array<assembly_tile> assembly_tiles;
  Array<child_strip> child_strips;
  Array<tile_entry> tile_entries;

  /// The term that each entry of a listed update becomes, and the runs that add them up.
  Array<int> entry_slots;
  Array<entry_run> entry_runs;
  /// Likewise for the rows of a right-hand side. Every row has a run, and the next one ends it.
  Array<int> row_slots;
  Array<int> row_runs;
  Array<run_chunk> chunks;
  Array<int> update_columns;

  template <template <class> class Other, class Convert>
  [[nodiscard]] front_tables<Other> converted(const Convert& to) const {
    return {to(opens_pair),  to(shapes),         to(fronts),       to(rounds),
            to(groups),      to(children),       to(entry_places), to(tasks),
            to(tiles),       to(assembly_tiles), to(child_strips), to(tile_entries),
            to(entry_slots), to(entry_runs),     to(row_slots),    to(row_runs),
            to(chunks),      to(update_columns)};
  }
};

enum class step_kind : std::uint8_t {
  sum_chunks,
  factor_tiny,
  factor_groups,
  assemble_tiles,
  factor_panels,
  update_tiles,
  forward_tiny,
  forward_groups,
  forward_bands,
  forward_updates,
  backward_updates,
  backward_bands,
  backward_groups,
  backward_tiny,
};

/// One launch.
struct step {
  step_kind kind;
  /// Chunks, fronts, groups or tiles.
  interval items;
  /// Of small fronts.
  int largest_order = 0;
};

/// Terms that `run_chunk`s add up have negative slots.
struct term_counts {
  size_type chunked = 0;
  size_type direct = 0;

  [[nodiscard]] size_type total() const { return chunked + direct; }
};

}  // namespace saddle::detail::direct::cuda_fronts
