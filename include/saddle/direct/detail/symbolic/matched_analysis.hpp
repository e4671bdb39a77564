#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>
#include <saddle/direct/detail/symbolic/square_pattern.hpp>

// The analysis of a nonsymmetric matrix. Each row takes the number of the column that it is matched
// to, which gives a matrix B, and the fronts are those of B + B^T.
namespace saddle::detail::direct {

struct lu_analysis {
  /// Its own sources are empty.
  analysis shape;
  /// Of L and U together.
  factor_size size;
  /// The caller's row for each pivot, whose column is in the tree's `unknowns`.
  std::vector<int> rows;
  /// The caller's slots: of each entry below the diagonal and of its mirror image in turn, and then
  /// of the diagonal.
  std::vector<int> sources;
};

/// The pattern of B + B^T.
class matched_pattern {
 public:
  /// `rows` has the row that is matched to each column.
  matched_pattern(const square_pattern& pattern, std::vector<int> rows)
      : rows_{std::move(rows)}, list_{std::vector<int>(rows_.size(), not_stored), {}} {
    std::vector<int> offsets(rows_.size() + 1);
    std::vector<edge> entries;
    sort_by_key(offsets, entries, [&](const auto& emit) {
      for (int row = 0; row < pattern.order(); ++row) {
        for (const int slot : pattern.slots_of(rows_[row])) {
          const int column = pattern.columns[slot];
          emit(std::max(row, column), edge{row, column, slot});
        }
      }
    });
    std::vector<int> last_edges(rows_.size(), -1);
    for (const edge& entry : entries) {
      add(entry, last_edges);
    }
  }

  [[nodiscard]] graph to_graph() const { return graph_of(list_); }

  [[nodiscard]] lu_analysis complete(outline&& chosen) const {
    factor_size size = chosen.size;
    size.entries = 2 * size.entries - list_.order();
    size.flops *= 2;
    lu_analysis result{complete_outline(list_, std::move(chosen)), size, {}, {}};
    const std::vector<int>& unknowns = result.shape.tree.unknowns;
    const std::vector<int> edges = std::exchange(result.shape.below_sources, {});
    result.sources.reserve(slots_.size() + unknowns.size());
    for (std::size_t k = 0; k < edges.size(); ++k) {
      const std::size_t number = edges[k];
      const bool is_turned = unknowns[result.shape.entry_ends[2 * k]] != list_.edges[number].first;
      result.sources.push_back(slots_[2 * number + (is_turned ? 1 : 0)]);
      result.sources.push_back(slots_[2 * number + (is_turned ? 0 : 1)]);
    }
    const std::vector<int> diagonal = std::exchange(result.shape.diagonal_sources, {});
    result.sources.insert(result.sources.end(), diagonal.begin(), diagonal.end());
    result.rows.reserve(unknowns.size());
    for (const int column : unknowns) {
      result.rows.push_back(rows_[column]);
    }
    return result;
  }

  [[nodiscard]] lu_analysis analyse(std::span<const int> order, const cost_model& costs) const {
    return complete(outline_of(to_graph(), order, {}, costs));
  }

 private:
  /// Entries come in the order of their higher end, so the last edge at the lower one tells whether
  /// the mirror image has come.
  void add(const edge& entry, std::vector<int>& last_edges) {
    const auto [low, high] = std::minmax(entry.first, entry.second);
    if (low == high) {
      list_.diagonal_sources[low] = entry.source;
      return;
    }
    int& number = last_edges[low];
    if (number < 0 || list_.edges[number].first != high) {
      number = static_cast<int>(list_.edges.size());
      list_.edges.push_back({high, low, number});
      slots_.insert(slots_.end(), 2, not_stored);
    }
    slots_[std::size_t{2} * number + (entry.first == high ? 0 : 1)] = entry.source;
  }

  std::vector<int> rows_;
  /// Each edge's source is its own number.
  edge_list list_;
  /// For each edge, those of (first, second) and of (second, first).
  std::vector<int> slots_;
};

}  // namespace saddle::detail::direct
