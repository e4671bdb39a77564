#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/plan/source.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>

// Where a batch's copy of A has each entry. `places` go with the source's entries.
namespace saddle::detail::direct::batch {

struct listed_rows {
  std::vector<size_type> offsets;
  std::vector<matrix_term> terms;
};

inline listed_rows rows_of(const source& from, std::span<const int> places, bool is_transposed) {
  listed_rows rows{std::vector<size_type>(from.rows.size() + 1), {}};
  sort_by_key(rows.offsets, rows.terms, [&](const auto& emit) {
    for (size_type k = 0; k < std::ssize(places); ++k) {
      const ordered_entry& entry = from.entries[k];
      if (!is_transposed) {
        emit(entry.row, matrix_term{places[k], entry.column});
      }
      if (is_transposed || (from.is_symmetric && entry.row != entry.column)) {
        emit(entry.column, matrix_term{places[k], entry.row});
      }
    }
  });
  return rows;
}

/// A solver keeps only the lower triangle's slots. The others follow from them, as the pattern is
/// symmetric.
inline std::vector<mirror_slots> mirrors_of(const source& from) {
  std::vector<mirror_slots> mirrors;
  if (!from.is_full) {
    return mirrors;
  }
  std::vector<ordered_entry> lower;
  std::vector<int> above_counts(from.order());
  std::vector<int> diagonals(from.order(), not_stored);
  for (const ordered_entry& entry : from.entries) {
    const auto [column, row] = std::minmax(from.rows[entry.row], from.rows[entry.column]);
    lower.push_back({row, column, entry.slot});
    if (row == column) {
      diagonals[row] = entry.slot;
    } else {
      ++above_counts[column];
    }
  }
  std::ranges::sort(lower, {}, &ordered_entry::slot);

  std::vector<size_type> next_above(from.order());
  size_type slot = 0;
  auto entry = lower.begin();
  for (int row = 0; row < from.order(); ++row) {
    for (; entry != lower.end() && entry->row == row; ++entry, ++slot) {
      if (entry->column < row) {
        mirrors.push_back({entry->slot, static_cast<int>(next_above[entry->column]++),
                           diagonals[row], diagonals[entry->column]});
      }
    }
    next_above[row] = slot;
    slot += above_counts[row];
  }
  return mirrors;
}

}  // namespace saddle::detail::direct::batch
