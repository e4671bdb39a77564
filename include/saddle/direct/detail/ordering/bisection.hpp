#pragma once

// Chooses a separator, between one found on coarser graphs and one found by breadth-first search.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>

#include <saddle/direct/detail/ordering/coarsening.hpp>
#include <saddle/direct/detail/ordering/dice.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/ordering/level_cut.hpp>
#include <saddle/direct/detail/ordering/refinement.hpp>
#include <saddle/direct/detail/ordering/separator.hpp>

namespace saddle::detail::direct {

/// What the cuts above a subgraph tell about it.
struct cut_history {
  int depth = 0;
  int separator_weight = 0;  // Of the last one.
  int trusted_cuts = 0;      // How many more may skip coarsening, since a level cut beat it.
};

/// Keeps its storage from one graph to the next, but nothing that affects a result.
class bisector {
 public:
  /// The graph must be connected and numbered breadth first. Adds the cut to `history`.
  vertex_cut bisect(const weighted_graph& mesh, cut_history& history) {
    choices_ = {};
    effort_ = history.depth < thorough_depth ? thorough : quick;
    vertex_cut cut = choose_cut(mesh, history);
    ++history.depth;
    history.separator_weight = cut.weights.between;
    return cut;
  }

 private:
  // The first few separators decide most of the flops, while the rest take most of the time.
  static constexpr int thorough_depth = 3;
  static constexpr cut_effort thorough{
      .coarsenings = 3, .seeds = 2, .extra_moves = 16, .failed_sweeps = 2};
  static constexpr cut_effort quick{
      .coarsenings = 1, .seeds = 0, .extra_moves = 4, .failed_sweeps = 1};

  static constexpr int coarsest_size = 60;
  static constexpr int least_to_coarsen = 250;
  static constexpr int least_to_doubt = 1000;
  static constexpr int cuts_on_trust = 3;

  struct coarse_level {
    grouping groups;
    coarse_graph mesh;
  };

  static bool is_within(std::int64_t value, int percent, std::int64_t reference) {
    return value != useless_cut && value / percent <= reference / 100;
  }

  static void keep_better(vertex_cut& best, vertex_cut other) {
    if (other.cost() < best.cost()) {
      best = std::move(other);
    }
  }

  vertex_cut choose_cut(const weighted_graph& mesh, cut_history& history) {
    const int count = mesh.vertex_count();
    const level_structure levels{mesh, count - 1};
    vertex_cut by_level = levels.best_cut();
    const int growth = by_level.weights.between - history.separator_weight;
    const bool is_trusted = history.trusted_cuts > 0 && growth <= history.separator_weight / 5;
    const bool is_minor = count < least_to_coarsen && history.depth >= thorough_depth;
    if ((is_trusted || is_minor) && by_level.cost() != useless_cut) {
      if (is_trusted && growth == 0) {
        return by_level;  // A chain of equal stages.
      }
      if (is_trusted) {
        history.trusted_cuts -= count >= least_to_doubt ? 1 : 0;
        keep_better(by_level, level_structure{mesh, levels.farthest()}.best_cut());
      }
      refiner_.refine(mesh, by_level, effort_);
      return by_level;
    }

    vertex_cut best = multilevel_cut(mesh, {}, 0, count / 8);
    if (is_within(by_level.cost(), 150, best.cost())) {
      refiner_.refine(mesh, by_level, effort_);
    }
    // On a chain, the two ways can only tie.
    const bool is_chain = levels.depth() > 4 * std::ssize(by_level.separator);
    history.trusted_cuts =
        is_within(by_level.cost(), is_chain ? 105 : 95, best.cost()) ? cuts_on_trust : 0;
    keep_better(best, std::move(by_level));
    return best;
  }

  /// Tries several coarsenings of the first graph that is within `fork_size`.
  vertex_cut multilevel_cut(const weighted_graph& mesh, std::span<const std::uint32_t> edge_weights,
                            std::size_t depth, int fork_size) {
    const int count = mesh.vertex_count();
    if (count <= fork_size) {
      vertex_cut best;
      for (int k = 0; k < effort_.coarsenings; ++k) {
        keep_better(best, multilevel_cut(mesh, edge_weights, depth, 0));
      }
      return best;
    }
    if (count <= coarsest_size) {
      return grown_cut(mesh);
    }
    auto& [groups, coarse] = depth < levels_.size() ? levels_[depth] : levels_.emplace_back();
    group_by_heavy_edges(mesh, edge_weights, mesh.total_weight / coarsest_size * 3, choices_,
                         groups);
    if (groups.group_count() > count - count / 8) {
      return grown_cut(mesh);
    }
    contract(mesh, edge_weights, groups, coarse);
    const vertex_cut rough = multilevel_cut(coarse, coarse.edge_weights, depth + 1, fork_size);
    if (rough.cost() == useless_cut) {
      return grown_cut(mesh);
    }
    vertex_cut cut = finer_cut(rough, groups);
    refiner_.refine(mesh, cut, effort_);
    return cut;
  }

  vertex_cut grown_cut(const weighted_graph& mesh) {
    vertex_cut best = level_structure{mesh, choices_.roll(mesh.vertex_count())}.halfway_cut();
    refiner_.refine(mesh, best, effort_);
    for (int k = 0; k < effort_.seeds; ++k) {
      vertex_cut cut = refiner_.grow(mesh, choices_.roll(mesh.vertex_count()));
      refiner_.refine(mesh, cut, effort_);
      keep_better(best, std::move(cut));
    }
    return best;
  }

  std::deque<coarse_level> levels_;  // Growing must not move them.
  cut_refiner refiner_;
  cut_effort effort_ = quick;
  dice choices_;
};

}  // namespace saddle::detail::direct
