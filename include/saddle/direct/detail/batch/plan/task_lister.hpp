#pragma once

#include <algorithm>
#include <compare>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/batch/plan/stages.hpp>
#include <saddle/direct/detail/batch/plan/tile_pattern.hpp>
#include <saddle/direct/detail/batch/tables.hpp>

// Lists the tasks, node by node. Near the root a tile has many products, and the tree is a chain.
// So those from earlier stages are subtracted beforehand, for many tiles at once, and only the
// products of a tile's own job are left on the chain.
namespace saddle::detail::direct::batch {

/// When a task runs.
struct turn {
  /// For a task that any block of its launch can take.
  static constexpr int any_job = largest<int>;

  int launch;
  int job;
  int phase;
  /// 0 for a task that finds pivots, which the others of its phase need.
  int rank = 1;

  friend auto operator<=>(const turn&, const turn&) = default;
};

template <class Task>
struct listed {
  Task task;
  turn when;
  /// Tasks that share a warp should be about as long.
  int length;
  /// Breaks ties, which keeps a column's tiles together.
  int place = 0;
};

struct listed_tile : listed<tile_task> {
  /// A diagonal tile has its node's number, and the others follow in the order of their columns.
  int tile;
};

struct task_lists {
  std::vector<listed_tile> tiles;
  std::vector<listed<upward_task>> upward;
  std::vector<listed<downward_task>> downward;
  std::vector<run> runs;
  std::vector<column_tile> column_tiles;
  /// With the diagonal tiles.
  int lower_size = 0;
};

inline void require_indexable(size_type count, const char* what, const char* call) {
  require(count < largest<int>, call, ": each member would have ", count, " ", what,
          ", but the limit is ", largest<int> - 1);
}

class task_lister {
 public:
  task_lister(const tile_pattern& pattern, const tuning& tuned, const char* call)
      : pattern_{pattern},
        tuned_{tuned},
        call_{call},
        slots_{assign_slots(pattern, tuned)},
        cursors_(pattern.columns.offsets.begin(), pattern.columns.offsets.end() - 1),
        local_tile_(pattern.size()) {
    place_tiles();
    for (int node = 0; node < pattern.size(); ++node) {
      list_sums(node);
    }
    for (int node = pattern.size() - 1; node >= 0; --node) {
      list_downward(node);
    }
  }

  [[nodiscard]] task_lists result() && { return std::move(lists_); }

 private:
  /// Consecutive nodes of a row whose columns hold the same tiles from that row on.
  struct segment {
    int first_node;
    int length;
    int stage;
  };

  void place_tiles() {
    std::vector<size_type> strip_ends(pattern_.size());
    size_type size = 2 * size_type{pattern_.starts.back()};
    for (int node = 0; node < pattern_.size(); ++node) {
      strip_ends[node] = size;
      for (const int column : pattern_.rows[node]) {
        size += pattern_.width(node) * pattern_.width(column);
      }
    }
    require_indexable(size, "entries in L", call_);
    lists_.lower_size = static_cast<int>(size);
    lists_.column_tiles.reserve(pattern_.columns.nodes.size());
    for (int node = 0; node < pattern_.size(); ++node) {
      for (const int row : pattern_.columns[node]) {
        const int height = pattern_.width(row);
        lists_.column_tiles.push_back(
            {static_cast<int>(strip_ends[row]), pattern_.starts[row], height, 0});
        strip_ends[row] += height * pattern_.width(node);
      }
    }
  }

  void find_segments(int node) {
    segments_.clear();
    const int own_stage = slots_[node].stage;
    int last = no_parent;
    for (const int column : pattern_.rows[node]) {
      const int stage = slots_[column].stage;
      if (last == no_parent || column != last + 1 || !pattern_.nests_in_next(last) ||
          (stage == own_stage && slots_[last].stage < own_stage)) {
        segments_.push_back({column, 0, 0});
      }
      segments_.back().length += pattern_.width(column);
      segments_.back().stage = stage;
      last = column;
    }
    std::ranges::sort(segments_, {},
                      [](const segment& each) { return std::pair{each.stage, each.first_node}; });
  }

  void list_sums(int node) {
    const std::span<const int> below = pattern_.columns[node];
    local_tile_[node] = 0;
    for (int k = 0; k < std::ssize(below); ++k) {
      local_tile_[below[k]] = k + 1;
    }
    pending_.resize(std::max(pending_.size(), below.size() + 1));
    find_segments(node);
    const node_slot& slot = slots_[node];
    size_type products = 0;
    for (int k = 0; k < std::ssize(segments_); ++k) {
      products += add_runs(segments_[k]);
      const int due = segments_[k].stage + 1;
      if (due > slot.stage || (k + 1 < std::ssize(segments_) && segments_[k + 1].stage < due)) {
        continue;
      }
      // A stage has two launches: one for crowded nodes, which is seldom needed, and its own.
      if (due < slot.stage) {
        list_pending(node, {2 * due + 1, turn::any_job, 0}, false);
      } else if (products >= tuned_.crowded_products) {
        list_pending(node, {2 * due, turn::any_job, 0}, false);
      } else if (slot.level > 0) {
        list_pending(node, {2 * due + 1, slot.job, 0}, false);
      }
      products = 0;
    }
    list_pending(node, {2 * slot.stage + 1, slot.job, slot.level}, true);
    for (const int column : pattern_.rows[node]) {
      ++cursors_[column];
    }
  }

  /// Returns how many products that makes.
  size_type add_runs(const segment& from) {
    const size_type first = cursors_[from.first_node];
    const int right = lists_.column_tiles[first].position;
    const int column = pattern_.starts[from.first_node];
    const int width = lists_.column_tiles[first].height;
    for (size_type k = first; k < pattern_.columns.offsets[from.first_node + 1]; ++k) {
      const column_tile& tile = lists_.column_tiles[k];
      std::vector<run>& runs = pending_[local_tile_[pattern_.columns.nodes[k]]];
      const auto reaches_here = [&](const run& last) {
        return last.left + last.length * tile.height == tile.position &&
               last.right + last.length * width == right &&
               (k != first || last.column + last.length == column);
      };
      if (!runs.empty() && reaches_here(runs.back())) {
        runs.back().length += from.length;
      } else {
        runs.push_back({tile.position, right, from.length, column});
      }
    }
    return (pattern_.columns.offsets[from.first_node + 1] - first) * from.length;
  }

  void list_pending(int node, turn when, bool finishes) {
    const auto first_tile = static_cast<int>(pattern_.columns.offsets[node]);
    const int column = pattern_.starts[node];
    const auto width = static_cast<std::uint8_t>(pattern_.width(node));
    for (int k = 0; k <= pattern_.columns.length(node); ++k) {
      std::vector<run>& runs = pending_[k];
      if (runs.empty() && !finishes) {
        continue;
      }
      require_indexable(std::ssize(lists_.runs) + std::ssize(runs) + std::ssize(lists_.tiles),
                        "tasks and runs of products", call_);
      const run_list products{runs.empty() ? run{} : runs[0], static_cast<int>(lists_.runs.size()),
                              static_cast<int>(runs.size())};
      lists_.runs.insert(lists_.runs.end(), runs.begin() + (runs.empty() ? 0 : 1), runs.end());
      int length = 0;
      for (const run& each : runs) {
        length += each.length;
      }
      runs.clear();

      const bool is_diagonal = k == 0;
      const column_tile tile = is_diagonal ? column_tile{2 * column, column, width, 0}
                                           : lists_.column_tiles[first_tile + k - 1];
      const auto height = static_cast<std::uint8_t>(tile.height);
      when.rank = is_diagonal && finishes ? 0 : 1;
      const tile_task task{products, tile.position, tile_task::continues, 0,       column,
                           height,   width,         is_diagonal,          finishes};
      lists_.tiles.push_back(
          {{task, when, length}, is_diagonal ? node : pattern_.size() + first_tile + k - 1});
      if (is_diagonal) {
        const turn in_solve{when.launch, 0, when.phase};
        lists_.upward.push_back({{products, column, width, finishes}, in_solve, length});
      }
    }
  }

  void list_downward(int node) {
    const node_slot& slot = slots_[node];
    const std::span<const int> below = pattern_.columns[node];
    const auto list = [&](int skipped, int count, bool finishes) {
      const downward_task task{static_cast<int>(pattern_.columns.offsets[node]) + skipped, count,
                               pattern_.starts[node],
                               static_cast<std::uint8_t>(pattern_.width(node)), finishes};
      lists_.downward.push_back(
          {task, {-slot.stage, 0, finishes ? -slot.level : -largest<int>}, count});
    };
    const auto count = static_cast<int>(below.size());
    const auto near = static_cast<int>(std::ranges::count_if(
        below, [&](int row) { return slot.stage == 0 || slots_[row].stage == slot.stage; }));
    if (near < count) {
      list(near, count - near, false);
    }
    list(0, near, true);
  }

  const tile_pattern& pattern_;
  tuning tuned_;
  const char* call_;
  std::vector<node_slot> slots_;
  /// For each node, its first tile whose row has not been listed yet.
  std::vector<size_type> cursors_;
  std::vector<int> local_tile_;
  std::vector<segment> segments_;
  std::vector<std::vector<run>> pending_;
  task_lists lists_;
};

}  // namespace saddle::detail::direct::batch
