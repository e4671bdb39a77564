#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/schedule.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// Update matrices share their storage, by their lifetimes in the schedule.
namespace saddle::detail::direct::cuda_fronts {

/// Hands out ranges, each from the smallest hole that holds it.
class arena {
 public:
  size_type take(size_type size) {
    if (size == 0) {
      return 0;
    }
    const auto hole = by_size_.lower_bound({size, 0});
    if (hole == by_size_.end()) {
      peak_ = std::max(peak_, top_ + size);
      return std::exchange(top_, top_ + size);
    }
    const auto [room, offset] = *hole;
    remove(by_offset_.find(offset));
    if (room > size) {
      insert(offset + size, room - size);
    }
    return offset;
  }

  void release(size_type offset, size_type size) {
    if (size == 0) {
      return;
    }
    if (const auto next = by_offset_.find(offset + size); next != by_offset_.end()) {
      size += remove(next);
    }
    if (const auto next = by_offset_.lower_bound(offset); next != by_offset_.begin()) {
      if (const auto previous = std::prev(next); previous->first + previous->second == offset) {
        offset = previous->first;
        size += remove(previous);
      }
    }
    if (offset + size == top_) {
      top_ = offset;
    } else {
      insert(offset, size);
    }
  }

  [[nodiscard]] size_type peak() const { return peak_; }

 private:
  void insert(size_type offset, size_type size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  size_type remove(std::map<size_type, size_type>::iterator hole) {
    const size_type size = hole->second;
    by_size_.erase({size, hole->first});
    by_offset_.erase(hole);
    return size;
  }

  std::map<size_type, size_type> by_offset_;
  std::set<std::pair<size_type, size_type>> by_size_;
  size_type top_ = 0;
  size_type peak_ = 0;
};

/// The offsets of the updates that are not listed.
class update_places {
 public:
  update_places(const front_tree& tree, const schedule& plan)
      : tree_{tree}, plan_{plan}, offsets_(tree.parents.size()) {
    for (int stage = 0; stage < plan.stage_count(); ++stage) {
      place_stage(plan.groups_of(stage));
    }
  }

  [[nodiscard]] size_type offset_of(int front) const { return offsets_[front]; }
  [[nodiscard]] size_type size() const { return common_.peak(); }

 private:
  [[nodiscard]] size_type size_of(int front) const {
    return plan_.roles[front].is_listed ? 0 : triangle<size_type>(tree_.update_count(front));
  }

  [[nodiscard]] bool stays_in_group(int front) const {
    const int parent = tree_.parents[front];
    return parent != front_tree::no_parent &&
           plan_.places[parent].group == plan_.places[front].group;
  }

  /// Groups run at their own pace, so they reuse nothing of each other's before the stage ends.
  void place_stage(interval groups) {
    const std::span<const int> fronts = plan_.fronts_of(groups);
    for (const int front : fronts) {
      if (!stays_in_group(front)) {
        offsets_[front] = common_.take(size_of(front));
      }
    }
    std::vector<std::pair<size_type, size_type>> lent;
    for (int group = groups.low; group < groups.high; ++group) {
      const std::span<const int> members = plan_.fronts_of({group, group + 1});
      const size_type size = place_within_group(members);
      lent.emplace_back(common_.take(size), size);
      for (const int front : members) {
        offsets_[front] += stays_in_group(front) ? lent.back().first : 0;
      }
    }
    for (const auto& [offset, size] : lent) {
      common_.release(offset, size);
    }
    release_children(fronts, common_, false);
  }

  size_type place_within_group(std::span<const int> members) {
    arena own;
    for_each_round(plan_, members, [&](std::span<const int> round) {
      for (const int front : round) {
        if (stays_in_group(front)) {
          offsets_[front] = own.take(size_of(front));
        }
      }
      release_children(round, own, true);
    });
    return own.peak();
  }

  void release_children(std::span<const int> fronts, arena& from, bool in_group) {
    for (const int front : fronts) {
      for (const int child : tree_.children_of(front)) {
        if (stays_in_group(child) == in_group) {
          from.release(offsets_[child], size_of(child));
        }
      }
    }
  }

  const front_tree& tree_;
  const schedule& plan_;
  std::vector<size_type> offsets_;
  arena common_;
};

}  // namespace saddle::detail::direct::cuda_fronts
