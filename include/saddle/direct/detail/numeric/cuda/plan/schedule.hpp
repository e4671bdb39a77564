#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/roles.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// When each front is eliminated. Stages follow one another, and each has fronts of threads, of
// groups, or large ones. A group is some connected pieces of the tree, which one block climbs in
// rounds, with a barrier where a launch would otherwise be.
namespace saddle::detail::direct::cuda_fronts {

struct placement {
  int stage;
  /// A stage of threads or of large fronts is one group.
  int group;
  int round;
};

struct schedule {
  std::vector<front_role> roles;
  std::vector<placement> places;
  /// Each stage's first group.
  std::vector<int> stage_offsets{0};
  std::vector<int> group_offsets;
  /// By group and then by round, with a round's largest first.
  std::vector<int> fronts;

  [[nodiscard]] int stage_count() const { return static_cast<int>(stage_offsets.size() - 1); }
  [[nodiscard]] interval groups_of(int stage) const {
    return {stage_offsets[stage], stage_offsets[stage + 1]};
  }
  [[nodiscard]] std::span<const int> fronts_of(interval groups) const {
    return {fronts.data() + group_offsets[groups.low], fronts.data() + group_offsets[groups.high]};
  }
};

/// Calls `visit` with each round of a group's fronts.
template <class Visit>
void for_each_round(const schedule& plan, std::span<const int> members, const Visit& visit) {
  for (auto first = members.begin(); first != members.end();) {
    const auto end = std::find_if(first, members.end(), [&](int front) {
      return plan.places[front].round != plan.places[*first].round;
    });
    visit(std::span<const int>{first, end});
    first = end;
  }
}

class scheduler {
 public:
  scheduler(const front_tree& tree, const schedule_tuning& tuning)
      : tree_{tree}, tuning_{tuning}, phases_(tree.parents.size()), pieces_(tree.parents.size()) {
    result_.roles = role_finder{tree, tuning}.find();
    result_.places.resize(tree.parents.size());
  }

  schedule make() && {
    const int phase_count = find_phases();
    set_budgets();
    for (int front = 0; front < tree_.front_count(); ++front) {
      if (is_grouped(front)) {
        grow_piece(front);
      }
    }
    number_stages(phase_count);
    form_groups();
    sort_fronts();
    return std::move(result_);
  }

 private:
  /// A front, with all below it in the same stage. In nanoseconds of one block.
  struct piece {
    float path;
    float work;
  };

  [[nodiscard]] tier owner(int front) const { return result_.roles[front].owner; }
  [[nodiscard]] bool is_grouped(int front) const {
    return owner(front) == tier::warp || owner(front) == tier::block;
  }
  [[nodiscard]] int resident_groups() const {
    return tuning_.multiprocessors * groups_per_multiprocessor;
  }

  [[nodiscard]] piece time_of(int front) const {
    const auto pivots = static_cast<float>(tree_.pivot_count(front));
    if (owner(front) == tier::warp) {
      const float time = 2000 + 120 * pivots;
      return {time, time / group_warps};
    }
    const float time = 3500 + 140 * pivots;
    return {time, time};
  }

  /// First the threads' levels, and then all small fronts with no large one below. Large fronts
  /// wait as long as they can, which brings like sizes together and keeps updates short-lived. Each
  /// level of them is followed by the small fronts that it has made ready.
  int find_phases() {
    std::vector<int> large_above(tree_.parents.size());
    int deepest = 0;
    for (int front = tree_.front_count() - 1; front >= 0; --front) {
      if (const int parent = tree_.parents[front]; parent != front_tree::no_parent) {
        large_above[front] = large_above[parent] + (owner(parent) == tier::large ? 1 : 0);
        deepest = std::max(deepest, large_above[front]);
      }
    }
    std::fill(phases_.begin(), phases_.end(), most_thread_levels);
    for (int front = 0; front < tree_.front_count(); ++front) {
      const int level = most_thread_levels + 1 + 2 * (deepest - large_above[front]);
      if (owner(front) == tier::thread) {
        phases_[front] = result_.roles[front].height;
      } else if (owner(front) == tier::large) {
        phases_[front] = level;
      } else if (phases_[front] > most_thread_levels) {
        phases_[front] = level + 1;
      }
      if (const int parent = tree_.parents[front]; parent != front_tree::no_parent) {
        phases_[parent] = std::max(phases_[parent], phases_[front]);
      }
    }
    return most_thread_levels + 3 + 2 * deepest;
  }

  void set_budgets() {
    constexpr float most_stages_of_a_chain = 24;
    constexpr float pieces_per_block = 3;
    std::vector<float> below(tree_.parents.size());
    float longest_path = 0;
    double work = 0;
    for (int front = 0; front < tree_.front_count(); ++front) {
      if (is_grouped(front)) {
        const piece own = time_of(front);
        work += own.work;
        longest_path = std::max(longest_path, below[front] + own.path);
        if (const int parent = tree_.parents[front]; parent != front_tree::no_parent) {
          below[parent] = std::max(below[parent], below[front] + own.path);
        }
      }
    }
    first_share_ = static_cast<float>(work / resident_groups()) / pieces_per_block;
    path_budget_ = std::max(tuning_.group_path, longest_path / most_stages_of_a_chain);
  }

  /// Joins the pieces of the front's latest children, or starts a piece in the next stage. Until
  /// `number_stages`, a stage counts from the start of its phase.
  void grow_piece(int front) {
    int stage = 0;
    int round = 0;
    piece below{};
    for (const int child : tree_.children_of(front)) {
      const placement& place = result_.places[child];
      if (phases_[child] != phases_[front] || place.stage < stage) {
        continue;
      }
      if (place.stage > stage) {
        stage = place.stage;
        round = 0;
        below = {};
      }
      round = std::max(round, place.round + 1);
      below = {std::max(below.path, pieces_[child].path), below.work + pieces_[child].work};
    }
    const piece own = time_of(front);
    const piece joined{below.path + own.path, below.work + own.work};
    const bool joins = round == 0 || (fits(joined, stage == 0 ? first_share_ : 0) &&
                                      !result_.roles[front].has_long_runs);
    result_.places[front] = joins ? placement{stage, 0, round} : placement{stage + 1, 0, 0};
    pieces_[front] = joins ? joined : own;
  }

  /// While every block has a `share` of work to do anyway, a piece within it delays nothing.
  [[nodiscard]] bool fits(piece joined, float share) const {
    return joined.path <= std::max(path_budget_, share) &&
           joined.work <= std::max(joined.path + tuning_.launch_time, share);
  }

  void number_stages(int phase_count) {
    std::vector<int> first_stages(phase_count + 1);
    for (int front = 0; front < tree_.front_count(); ++front) {
      int& count = first_stages[phases_[front]];
      count = std::max(count, result_.places[front].stage + 1);
    }
    std::exclusive_scan(first_stages.begin(), first_stages.end(), first_stages.begin(), 0);
    for (int front = 0; front < tree_.front_count(); ++front) {
      result_.places[front].stage += first_stages[phases_[front]];
    }
    stage_count_ = first_stages.back();
  }

  [[nodiscard]] bool tops_piece(int front) const {
    const int parent = tree_.parents[front];
    return parent == front_tree::no_parent ||
           result_.places[parent].stage != result_.places[front].stage;
  }

  void form_groups() {
    std::vector<int> offsets(stage_count_ + 1);
    std::vector<int> tops;
    sort_by_key(offsets, tops, [&](const auto& emit) {
      for (int front = 0; front < tree_.front_count(); ++front) {
        if (tops_piece(front)) {
          emit(result_.places[front].stage, front);
        }
      }
    });
    for (int stage = 0; stage < stage_count_; ++stage) {
      pack({tops.data() + offsets[stage], tops.data() + offsets[stage + 1]});
    }
    for (int front = tree_.front_count() - 1; front >= 0; --front) {
      if (!tops_piece(front)) {
        result_.places[front].group = result_.places[tree_.parents[front]].group;
      }
    }
  }

  /// Long pieces start first, and like ones share a group, so that its warps finish together.
  void pack(std::span<int> tops) {
    const int first = result_.stage_offsets.back();
    int group = first;
    if (is_grouped(tops.front())) {
      std::sort(tops.begin(), tops.end(), [&](int a, int b) {
        return std::tuple{-pieces_[a].work, a} < std::tuple{-pieces_[b].work, b};
      });
    }
    double total = 0;
    for (const int top : tops) {
      total += pieces_[top].work;
    }
    const double share = std::min<double>(total / resident_groups(), tuning_.group_work);
    double work = 0;
    for (const int top : tops) {
      if (is_grouped(top) && work >= share) {
        ++group;
        work = 0;
      }
      work += pieces_[top].work;
      result_.places[top].group = group;
    }
    result_.stage_offsets.push_back(group + 1);
  }

  void sort_fronts() {
    result_.group_offsets.resize(result_.stage_offsets.back() + 1);
    sort_by_key(result_.group_offsets, result_.fronts, [&](const auto& emit) {
      for (int front = 0; front < tree_.front_count(); ++front) {
        emit(result_.places[front].group, front);
      }
    });
    const auto rank = [&](int front) {
      return std::tuple{result_.places[front].round, owner(front) != tier::block,
                        -tree_.pivot_count(front), front};
    };
    for (int group = 0; group < result_.stage_offsets.back(); ++group) {
      const auto first = result_.fronts.begin() + result_.group_offsets[group];
      if (owner(*first) != tier::thread) {
        std::sort(first, result_.fronts.begin() + result_.group_offsets[group + 1],
                  [&](int a, int b) { return rank(a) < rank(b); });
      }
    }
  }

  const front_tree& tree_;
  schedule_tuning tuning_;
  std::vector<int> phases_;
  std::vector<piece> pieces_;
  float first_share_ = 0;
  float path_budget_ = 0;
  int stage_count_ = 0;
  schedule result_;
};

}  // namespace saddle::detail::direct::cuda_fronts
