#pragma once

#include <cstdint>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct::batch {

/// Its row and column are in the order of elimination.
struct ordered_entry {
  int row;
  int column;
  int slot;
};

/// All that a batch takes from a solver's plan. Arrays are by pivot, and those that do not apply
/// are empty.
struct source {
  bool is_symmetric = false;
  /// Whether the slots hold both triangles of a symmetric matrix.
  bool is_full = false;
  bool keeps_small_pivots = false;
  size_type slot_count = 0;
  /// Of a symmetric matrix, those on and below the diagonal.
  std::vector<ordered_entry> entries;
  /// The caller's numbers.
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<std::uint8_t> opens_pair;
  std::vector<std::int8_t> expected_signs;
  std::vector<double> start_scales;
  std::vector<double> row_scales;
  std::vector<double> column_scales;
  /// By slot.
  std::vector<double> slot_scales;

  [[nodiscard]] int order() const { return static_cast<int>(rows.size()); }
};

}  // namespace saddle::detail::direct::batch
