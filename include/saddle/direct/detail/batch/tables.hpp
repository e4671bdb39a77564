#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>

// What the members of a batch share: the tasks that factor and solve by one order of pivots.
//
// A node is one column or two, and a tile is the entries of one node's rows and another's columns.
// Each tile is its entries of A less a sum of products, so a task computes it in registers and no
// update matrix exists. For that, L is kept in a strip for each node's rows, one column after
// another, and U transposed is kept alike. The products of a tile then lie in runs along two
// strips. The diagonal tiles come before the strips of L, at twice their first column.
namespace saddle::detail::direct::batch {

/// The members whose numbers are interleaved. Eight doubles are a cache line, and a burst of a
/// GPU's memory.
inline constexpr int group_width = 8;

struct run {
  /// Where it begins in the strips of the tile's rows and of its columns.
  int left;
  int right;
  /// In columns, which for a diagonal tile are consecutive from `column`.
  int length;
  int column;
};

/// Most tasks have one run, so they hold their first, and a thread need not wait to look it up.
struct run_list {
  run first;
  /// The others are consecutive in a table.
  int second;
  int count;
};

/// Each run is loaded while the one before it is at work.
class run_reader {
 public:
  SADDLE_HOST_DEVICE explicit run_reader(const run_list& list) : list_{list}, next_{list.first} {}

  [[nodiscard]] SADDLE_HOST_DEVICE bool has_more() const { return taken_ < list_.count; }

  SADDLE_HOST_DEVICE run take(const run* table) {
    const run now = next_;
    if (taken_ + 1 < list_.count) {
      next_ = table[list_.second + taken_];
    }
    ++taken_;
    return now;
  }

 private:
  run_list list_;
  run next_;
  int taken_ = 0;
};

struct alignas(16) tile_task {
  static constexpr int continues = -1;
  static constexpr unsigned no_entry = 8;

  run_list products;
  int target;
  /// Where its entries of A begin, unless it `continues` a sum that an earlier task stored.
  int first_entry;
  /// Four bits for each entry of the tile and then of its mirror image: the distance from
  /// `first_entry`, or `no_entry`.
  unsigned entry_codes;
  int column;
  std::uint8_t height;
  std::uint8_t width;
  bool is_diagonal;
  /// Whether the sum is then complete.
  bool finishes;
};

/// A tile below the diagonal, as its column lists it.
struct alignas(16) column_tile {
  int position;
  int row;
  int height;
  int finishing_task;
};

/// Subtracts the products of a node's rows from its part of a vector.
struct alignas(16) upward_task {
  run_list products;
  int column;
  std::uint8_t width;
  bool finishes;
};

/// The same for some tiles of its columns.
struct alignas(16) downward_task {
  int first_tile;
  int tile_count;
  int column;
  std::uint8_t width;
  bool finishes;
};

/// The tasks of one phase may run in any order, or on the host in theirs.
template <class Task>
struct phased_tasks {
  const Task* tasks;
  const int* phase_offsets;
  int phase_count;
};

struct matrix_term {
  int place;
  int column;
};

/// How an LU takes one of the caller's values.
struct alignas(16) scaled_slot {
  double scale;
  int place;
  /// The element of the probe for its column.
  float probe;
};

/// One of the caller's rows of an LU.
struct alignas(16) given_row {
  int first_slot;
  int slot_count;
  int pivot;
  /// Its element of the border's vector w.
  float weight;
};

struct matrix_rows {
  const size_type* offsets;
  const matrix_term* terms;
};

/// The caller's rows or columns.
struct numbering {
  const int* pivots;
  /// By pivot. Null unless the plan fixes them.
  const double* scales;
};

/// The slots of two entries of a full matrix that must agree, and of their diagonal entries.
struct mirror_slots {
  int below;
  int above;
  int row_diagonal;
  int column_diagonal;
};

/// Pointers into the executor's memory.
struct tables {
  phased_tasks<tile_task> tiles;
  /// Each phase begins with the tasks that find pivots, and they end here.
  const int* pivot_ends;
  /// The phases of each job, which is what one block of threads runs for one group.
  const int* job_offsets;
  const run* runs;
  phased_tasks<upward_task> upward;
  phased_tasks<downward_task> downward;
  /// Where the tiles of each column's node begin.
  const int* tile_offsets;
  const column_tile* column_tiles;

  /// A batch keeps A in the order in which tasks read it, and then a zero. For a symmetric matrix
  /// these give the place of each slot, or -1 if it is not read, and of each diagonal entry.
  const int* slot_places;
  const int* diagonal_places;
  /// These two are for LU.
  const scaled_slot* scaled_slots;
  const given_row* given_rows;
  matrix_rows rows;
  matrix_rows transposed_rows;
  numbering row_numbering;
  numbering column_numbering;
  const mirror_slots* mirrors;
  int mirror_count;

  const double* probe;
  /// The sum of its products with the weights.
  double weighted_probe;
  /// These three are by column, and may be null.
  const std::uint8_t* opens_pair;
  const std::int8_t* expected_signs;
  const double* start_scales;

  int order;
  int slot_count;
  int zero_place;
};

}  // namespace saddle::detail::direct::batch
