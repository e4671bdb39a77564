#pragma once

// Improves a separator one vertex at a time, in the manner of Fiduccia and Mattheyses (1982).

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/ordering/separator.hpp>

namespace saddle::detail::direct {

/// Vertices by rounded loss, least first. A loss only falls, so a vertex is simply pushed again,
/// and the caller skips its older entries.
class loss_queue {
 public:
  void reset(int typical_weight) {
    shift_ =
        std::max(static_cast<int>(std::bit_width(static_cast<unsigned>(typical_weight))) - 3, 0);
    occupied_ = {};
    entries_.clear();
  }

  void push(int vertex, int loss) {
    const int bucket =
        std::clamp(loss >> shift_, least_loss, least_loss + bucket_count - 1) - least_loss;
    std::uint64_t& word = occupied_[bucket / 64];
    const std::uint64_t bit = std::uint64_t{1} << (bucket % 64);
    entries_.push_back({vertex, (word & bit) != 0 ? newest_[bucket] : -1});
    newest_[bucket] = std::ssize(entries_) - 1;
    word |= bit;
  }

  /// Gives -1 when empty.
  int pop() {
    for (int word = 0; word < bucket_count / 64; ++word) {
      if (std::uint64_t& bits = occupied_[word]; bits != 0) {
        const int bucket = 64 * word + std::countr_zero(bits);
        const auto [vertex, older] = entries_[newest_[bucket]];
        newest_[bucket] = older;
        bits &= bits - (older < 0 ? 1 : 0);
        return vertex;
      }
    }
    return -1;
  }

 private:
  static constexpr int bucket_count = 256;
  static constexpr int least_loss = -64;

  struct entry {
    int vertex;
    std::int64_t older;
  };

  int shift_ = 0;  // Leaves 4 to 7 buckets to a typical vertex's weight.
  std::array<std::uint64_t, bucket_count / 64> occupied_{};
  std::array<std::int64_t, bucket_count> newest_{};
  std::vector<entry> entries_;
};

/// How hard to look for a separator.
struct cut_effort {
  int coarsenings;    // Different ones, from an eighth of the graph's size down.
  int seeds;          // From which to grow a side of each coarsest graph greedily.
  int extra_moves;    // Past the best cut, besides one for each vertex of the separator.
  int failed_sweeps;  // In a row, that end a refinement.
};

class cut_refiner {
 public:
  /// Pushes the separator to and fro, for as long as that helps.
  void refine(const weighted_graph& mesh, vertex_cut& cut, const cut_effort& effort) {
    cut_side gaining = cut.weights.left < cut.weights.right ? cut_side::left : cut_side::right;
    int failures = 0;
    for (int sweeps = 0; sweeps < most_sweeps && failures < effort.failed_sweeps; ++sweeps) {
      const std::size_t patience =
          std::min(cut.separator.size() + effort.extra_moves, most_patience);
      failures = sweep(mesh, cut, gaining, patience) ? 0 : failures + 1;
      gaining = opposite(gaining);
    }
  }

  /// Grows one side greedily from `seed`, and gives the best cut on the way.
  vertex_cut grow(const weighted_graph& mesh, int seed) {
    const int weight = mesh.weights[seed];
    vertex_cut cut{std::vector<cut_side>(mesh.vertex_count(), cut_side::right),
                   {seed},
                   {0, mesh.total_weight - weight, weight}};
    cut.side_of[seed] = cut_side::between;
    sweep(mesh, cut, cut_side::left, mesh.vertex_count());
    return cut;
  }

 private:
  static constexpr int most_sweeps = 10;
  static constexpr std::size_t most_patience = 300;

  /// Moves vertices from the separator to the `gaining` side, and so their neighbours from the
  /// other side into the separator. Goes on for `patience` moves past the best cut, and returns to
  /// that. Tells whether it is a new one.
  bool sweep(const weighted_graph& mesh, vertex_cut& cut, cut_side gaining, std::size_t patience) {
    const cut_side losing = opposite(gaining);
    begin_sweep(mesh, cut, losing);
    const int heaviest = mesh.total_weight - mesh.total_weight / 4;
    std::int64_t best_cost = cut.cost();
    cut_weights best_weights = cut.weights;
    std::size_t best_moves = 0;
    std::size_t best_reach = cut.separator.size();
    while (moved_.size() < best_moves + patience && cut.weights.of(gaining) <= heaviest) {
      const int vertex = queue_.pop();
      if (vertex < 0) {
        break;
      }
      if (cut.side_of[vertex] != cut_side::between) {
        continue;
      }
      move(mesh, cut, vertex, gaining);
      if (const std::int64_t cost = cut.cost(); cost < best_cost) {
        best_cost = cost;
        best_weights = cut.weights;
        best_moves = moved_.size();
        best_reach = cut.separator.size();
      }
    }
    undo(cut, losing, best_moves, best_reach);
    cut.weights = best_weights;
    return best_moves > 0;
  }

  /// Keeps the first `moves`, by which time `reach` vertices had been in the separator.
  void undo(vertex_cut& cut, cut_side losing, std::size_t moves, std::size_t reach) const {
    for (std::size_t k = moves; k < moved_.size(); ++k) {
      cut.side_of[moved_[k]] = cut_side::between;
    }
    for (std::size_t k = reach; k < cut.separator.size(); ++k) {
      cut.side_of[cut.separator[k]] = losing;
    }
    cut.separator.resize(reach);
    std::erase_if(cut.separator,
                  [&](int vertex) { return cut.side_of[vertex] != cut_side::between; });
  }

  void begin_sweep(const weighted_graph& mesh, const vertex_cut& cut, cut_side losing) {
    losses_.resize(std::max(losses_.size(), mesh.weights.size()));
    moved_.clear();
    queue_.reset(mesh.total_weight / mesh.vertex_count());
    for (const int vertex : cut.separator) {
      int loss = -mesh.weights[vertex];
      for (const int neighbour : mesh.neighbours_of(vertex)) {
        loss += mesh.weights[neighbour] * (cut.side_of[neighbour] == losing);
      }
      set_loss(vertex, loss);
    }
  }

  void move(const weighted_graph& mesh, vertex_cut& cut, int vertex, cut_side gaining) {
    cut.side_of[vertex] = gaining;
    cut.weights.of(gaining) += mesh.weights[vertex];
    cut.weights.between -= mesh.weights[vertex];
    moved_.push_back(vertex);
    if (losses_[vertex] == -mesh.weights[vertex]) {
      return;  // It has no neighbour on the other side.
    }
    const cut_side losing = opposite(gaining);
    for (const int neighbour : mesh.neighbours_of(vertex)) {
      if (cut.side_of[neighbour] == losing) {
        pull_in(mesh, cut, neighbour, losing);
      }
    }
  }

  void pull_in(const weighted_graph& mesh, vertex_cut& cut, int vertex, cut_side losing) {
    const int weight = mesh.weights[vertex];
    cut.side_of[vertex] = cut_side::between;
    cut.weights.of(losing) -= weight;
    cut.weights.between += weight;
    cut.separator.push_back(vertex);
    int loss = -weight;
    for (const int neighbour : mesh.neighbours_of(vertex)) {
      const cut_side where = cut.side_of[neighbour];
      loss += mesh.weights[neighbour] * (where == losing);
      if (where == cut_side::between) {
        set_loss(neighbour, losses_[neighbour] - weight);
      }
    }
    set_loss(vertex, loss);
  }

  void set_loss(int vertex, int loss) {
    losses_[vertex] = loss;
    queue_.push(vertex, loss);
  }

  loss_queue queue_;
  std::vector<int> losses_;  // What moving each vertex of the separator would add to its weight.
  std::vector<int> moved_;
};

}  // namespace saddle::detail::direct
