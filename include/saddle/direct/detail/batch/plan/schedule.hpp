#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/plan/source.hpp>
#include <saddle/direct/detail/batch/plan/stages.hpp>
#include <saddle/direct/detail/batch/plan/task_lister.hpp>
#include <saddle/direct/detail/batch/plan/tile_pattern.hpp>
#include <saddle/direct/detail/batch/tables.hpp>

// Puts the tasks in the order in which they run, and the entries of A in the order of their use.
namespace saddle::detail::direct::batch {

template <class Task>
struct task_order {
  std::vector<Task> tasks;
  std::vector<int> phase_offsets;
  std::vector<int> job_offsets;
  /// The jobs of each launch.
  std::vector<int> launch_offsets;
};

/// Also sorts `list`.
template <class Listed>
auto in_order(std::vector<Listed>& list, const tuning& tuned) {
  if (!tuned.is_serial) {
    for (int k = 0; k < std::ssize(list); ++k) {
      list[k].place = k;
    }
    std::ranges::sort(list, [](const Listed& a, const Listed& b) {
      return std::tie(a.when, b.length, a.place) < std::tie(b.when, a.length, b.place);
    });
  }
  task_order<decltype(Listed::task)> result;
  const auto count = [](const auto& items) { return static_cast<int>(items.size()); };
  turn last{};
  for (int k = 0; k < count(list); ++k) {
    const turn now = tuned.is_serial ? turn{} : list[k].when;
    const bool opens_launch = k == 0 || now.launch != last.launch;
    const bool opens_job =
        opens_launch || now.job != last.job ||
        (now.job == turn::any_job && k - result.phase_offsets.back() == tuned.loose_tasks);
    if (opens_launch) {
      result.launch_offsets.push_back(count(result.job_offsets));
    }
    if (opens_job) {
      result.job_offsets.push_back(count(result.phase_offsets));
    }
    if (opens_job || now.phase != last.phase) {
      result.phase_offsets.push_back(k);
    }
    result.tasks.push_back(list[k].task);
    last = now;
  }
  result.launch_offsets.push_back(count(result.job_offsets));
  result.job_offsets.push_back(count(result.phase_offsets));
  result.phase_offsets.push_back(count(result.tasks));
  return result;
}

struct schedule {
  task_order<tile_task> tiles;
  std::vector<int> pivot_ends;
  task_order<upward_task> upward;
  task_order<downward_task> downward;
  std::vector<run> runs;
  std::vector<int> tile_offsets;
  std::vector<column_tile> column_tiles;
  /// For each of the source's entries.
  std::vector<int> places;
  int lower_size;

  schedule(const source& from, const tuning& tuned, const char* call) {
    const tile_pattern pattern = tile_pattern_of(from);
    task_lists lists = task_lister{pattern, tuned, call}.result();
    tiles = in_order(lists.tiles, tuned);
    for (size_type phase = 0; phase + 1 < std::ssize(tiles.phase_offsets); ++phase) {
      int end = tiles.phase_offsets[phase];
      while (end < tiles.phase_offsets[phase + 1] && lists.tiles[end].when.rank == 0) {
        ++end;
      }
      pivot_ends.push_back(end);
    }
    upward = in_order(lists.upward, tuned);
    downward = in_order(lists.downward, tuned);
    runs = std::move(lists.runs);
    column_tiles = std::move(lists.column_tiles);
    lower_size = lists.lower_size;
    for (int node = 0; node < pattern.size(); ++node) {
      tile_offsets.insert(tile_offsets.end(), pattern.width(node),
                          static_cast<int>(pattern.columns.offsets[node]));
    }
    tile_offsets.push_back(static_cast<int>(column_tiles.size()));
    place_entries(from.entries, pattern, lists.tiles);
  }

 private:
  /// A tile, and the bit for one of its entries or of its mirror image's.
  struct tile_bit {
    size_type tile;
    unsigned bit;
  };

  static tile_bit locate(const ordered_entry& entry, const tile_pattern& pattern) {
    const bool is_above = pattern.node_of[entry.row] < pattern.node_of[entry.column];
    const int row = is_above ? entry.column : entry.row;
    const int column = is_above ? entry.row : entry.column;
    const int row_node = pattern.node_of[row];
    const int node = pattern.node_of[column];
    const std::span<const int> below = pattern.columns[node];
    const size_type tile = row_node == node
                               ? node
                               : pattern.size() + pattern.columns.offsets[node] +
                                     (std::ranges::lower_bound(below, row_node) - below.begin());
    return {tile, 1U << ((is_above ? 4 : 0) + 2 * (column - pattern.starts[node]) + row -
                         pattern.starts[row_node])};
  }

  /// A tile with one row or column repeats it, so that every task does the same arithmetic.
  static unsigned codes_of(const tile_task& task, unsigned stored) {
    const unsigned kept = 4U | (task.width == 2 ? 2U : 0U) | (task.height == 2 ? 1U : 0U);
    unsigned codes = 0;
    for (unsigned k = 0; k < 8; ++k) {
      const unsigned bit = 1U << (k & kept);
      codes |= ((stored & bit) != 0 ? std::popcount(stored & (bit - 1)) : tile_task::no_entry)
               << (4 * k);
    }
    return codes;
  }

  void place_entries(std::span<const ordered_entry> entries, const tile_pattern& pattern,
                     std::span<const listed_tile> order) {
    std::vector<std::uint8_t> stored(pattern.size() + column_tiles.size());
    for (const ordered_entry& entry : entries) {
      const auto [tile, bit] = locate(entry, pattern);
      stored[tile] |= bit;
    }
    std::vector<int> first_entries(stored.size(), tile_task::continues);
    for (int k = 0, placed = 0; k < std::ssize(order); ++k) {
      const int tile = order[k].tile;
      tile_task& task = tiles.tasks[k];
      if (first_entries[tile] == tile_task::continues) {
        first_entries[tile] = task.first_entry = placed;
        task.entry_codes = codes_of(task, stored[tile]);
        placed += std::popcount(stored[tile]);
      }
      if (task.finishes && !task.is_diagonal) {
        column_tiles[tile - pattern.size()].finishing_task = k;
      }
    }
    for (const ordered_entry& entry : entries) {
      const auto [tile, bit] = locate(entry, pattern);
      places.push_back(first_entries[tile] + std::popcount(stored[tile] & (bit - 1)));
    }
  }
};

}  // namespace saddle::detail::direct::batch
