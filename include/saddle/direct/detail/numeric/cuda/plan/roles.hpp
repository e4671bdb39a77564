#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// Who factors each front, and how its update reaches its parent.
namespace saddle::detail::direct::cuda_fronts {

enum class tier : std::uint8_t { thread, warp, block, large };

struct front_role {
  tier owner;
  bool is_listed;
  /// Whether it has runs that a launch must shorten, between its children's and its own.
  bool has_long_runs;
  /// Of a thread's front, above the leaves.
  std::uint8_t height;
};

class role_finder {
 public:
  role_finder(const front_tree& tree, const schedule_tuning& tuning)
      : tree_{tree}, tuning_{tuning}, roles_(tree.parents.size()) {}

  std::vector<front_role> find() && {
    for (int front = 0; front < tree_.front_count(); ++front) {
      const int dense_children = choose_listed(front);
      roles_[front].owner = tier_of(front);
      roles_[front].has_long_runs = has_long_runs(front);
      if (dense_children == 0) {
        offer_to_thread(front);
      }
    }
    keep_threads_where_many();
    return std::move(roles_);
  }

 private:
  [[nodiscard]] tier tier_of(int front) const {
    const int order = tree_.order_of(front);
    return order <= tuning_.largest_warp_order    ? tier::warp
           : order <= tuning_.largest_small_order ? tier::block
                                                  : tier::large;
  }

  /// Returns how many are left dense.
  int choose_listed(int front) {
    const auto list_where = [&](const auto& is_wanted) {
      int dense = 0;
      for (const int child : tree_.children_of(front)) {
        front_role& role = roles_[child];
        role.is_listed = role.owner != tier::large && is_wanted(child, tree_.update_count(child));
        dense += role.is_listed ? 0 : 1;
      }
      return dense;
    };
    int dense = list_where([](int /*child*/, int updates) { return updates <= listed_order; });
    if (dense > most_narrow_children) {
      dense = list_where([](int /*child*/, int updates) { return updates <= warp_order; });
    }
    if (dense > most_wide_children) {
      // The table of a wide update should be no larger than its front's part of L.
      dense = list_where([&](int child, int updates) {
        return updates <= std::max(warp_order, 4 * tree_.pivot_count(child));
      });
    }
    return dense;
  }

  /// No entry has more terms than its row.
  bool has_long_runs(int front) {
    if (std::ssize(tree_.children_of(front)) <= longest_run) {
      return false;
    }
    lengths_.assign(tree_.order_of(front), 0);
    for (const int child : tree_.children_of(front)) {
      for (const int row : tree_.parent_rows_of(child)) {
        if (++lengths_[row] > longest_run) {
          return true;
        }
      }
    }
    return false;
  }

  void offer_to_thread(int front) {
    int height = 0;
    for (const int child : tree_.children_of(front)) {
      const front_role& role = roles_[child];
      height = std::max(height, role.owner == tier::thread ? role.height + 1 : most_thread_levels);
    }
    if (height < most_thread_levels && tree_.order_of(front) <= thread_order &&
        !roles_[front].has_long_runs) {
      roles_[front].owner = tier::thread;
      roles_[front].height = static_cast<std::uint8_t>(height);
      ++level_sizes_[height];
    }
  }

  void keep_threads_where_many() {
    int levels = 0;
    while (levels < most_thread_levels && level_sizes_[levels] >= tuning_.least_tiny_fronts) {
      ++levels;
    }
    for (front_role& role : roles_) {
      if (role.owner == tier::thread && role.height >= levels) {
        role.owner = tier::warp;
      }
    }
  }

  const front_tree& tree_;
  schedule_tuning tuning_;
  std::vector<front_role> roles_;
  std::vector<int> lengths_;
  int level_sizes_[most_thread_levels]{};
};

}  // namespace saddle::detail::direct::cuda_fronts
