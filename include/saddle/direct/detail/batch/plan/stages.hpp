#pragma once

#include <algorithm>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/plan/tile_pattern.hpp>

// Cuts the tree into stages, which a GPU launches one after another. A stage is a forest, whose
// trees are shared out among jobs, and a job takes its nodes level by level.
namespace saddle::detail::direct::batch {

struct job_limits {
  int levels;
  int tiles;
};

/// No size depends on the batch, so that a member's bits do not.
struct tuning {
  /// One thread takes a group's nodes in their order, and nothing below applies.
  bool is_serial;
  job_limits first_stage;
  job_limits later_stages;
  /// So many products of earlier stages in one node's tiles are too many for its job's one block.
  int crowded_products;
  /// The tasks in a job that only subtracts.
  int loose_tasks;
};

struct node_slot {
  int stage = 0;
  int job = 0;
  int level = 0;
};

inline std::vector<node_slot> assign_slots(const tile_pattern& pattern, const tuning& tuned) {
  std::vector<node_slot> slots(pattern.size());
  if (tuned.is_serial) {
    return slots;
  }
  const auto limits = [&](int stage) {
    return stage == 0 ? tuned.first_stage : tuned.later_stages;
  };

  // The tiles of a node and of its descendants in the same stage.
  std::vector<size_type> tiles(pattern.size());
  int stage_count = 1;
  for (int node = 0; node < pattern.size(); ++node) {
    node_slot& slot = slots[node];
    const int own = 1 + pattern.columns.length(node);
    tiles[node] += own;
    if (slot.level > 0 &&
        (slot.level >= limits(slot.stage).levels || tiles[node] > limits(slot.stage).tiles)) {
      slot = {slot.stage + 1, 0, 0};
      tiles[node] = own;
      stage_count = std::max(stage_count, slot.stage + 1);
    }
    if (const int parent = pattern.parents[node]; parent != no_parent) {
      if (slots[parent].stage < slot.stage) {
        slots[parent] = {slot.stage, 0, 0};
        tiles[parent] = 0;
      }
      if (slots[parent].stage == slot.stage) {
        slots[parent].level = std::max(slots[parent].level, slot.level + 1);
        tiles[parent] += tiles[node];
      }
    }
  }

  struct open_job {
    int index = 0;
    size_type tiles = 0;
  };
  std::vector<open_job> open(stage_count);
  for (int node = pattern.size() - 1; node >= 0; --node) {
    const int parent = pattern.parents[node];
    node_slot& slot = slots[node];
    if (parent != no_parent && slots[parent].stage == slot.stage) {
      slot.job = slots[parent].job;
      continue;
    }
    open_job& job = open[slot.stage];
    if (job.tiles > 0 && job.tiles + tiles[node] > limits(slot.stage).tiles) {
      job = {job.index + 1, 0};
    }
    job.tiles += tiles[node];
    slot.job = job.index;
  }
  return slots;
}

}  // namespace saddle::detail::direct::batch
