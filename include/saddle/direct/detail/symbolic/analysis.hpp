#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/symbolic/column_tree.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>
#include <saddle/direct/detail/symbolic/outline.hpp>

// Completes an outline: puts the matrix in the order of elimination, and lists the fronts' rows.
namespace saddle::detail::direct {

/// Entry k below the diagonal is a term of two rows: term 2 k of the row that is its column, and
/// term 2 k + 1 of its own.
using term_index = std::uint32_t;

struct analysis {
  front_tree tree;
  factor_size size;
  /// The caller's slots, in the tree's order.
  std::vector<int> diagonal_sources;
  std::vector<int> below_sources;
  /// The row and the column of each entry below the diagonal, and so the column of each term.
  std::vector<int> entry_ends;
  /// The terms of each row of the whole matrix, less the diagonal. Those left of it come first.
  std::vector<size_type> term_offsets;
  std::vector<term_index> terms;
};

inline void order_entries(const edge_list& list, analysis& result) {
  front_tree& tree = result.tree;
  const std::vector<int> position = inverse_permutation(tree.unknowns);
  result.diagonal_sources.resize(position.size());
  for (int column = 0; column < list.order(); ++column) {
    result.diagonal_sources[column] = list.diagonal_sources[tree.unknowns[column]];
  }

  // The sort carries each edge's number where its slot will be.
  tree.entry_offsets.assign(position.size() + 1, 0);
  sort_by_key(tree.entry_offsets, result.below_sources, [&](const auto& emit) {
    for (int k = 0; k < std::ssize(list.edges); ++k) {
      emit(std::min(position[list.edges[k].first], position[list.edges[k].second]), k);
    }
  });
  result.entry_ends.resize(2 * list.edges.size());
  for (std::size_t k = 0; k < list.edges.size(); ++k) {
    const edge& entry = list.edges[result.below_sources[k]];
    const auto [column, row] = std::minmax(position[entry.first], position[entry.second]);
    result.below_sources[k] = entry.source;
    result.entry_ends[2 * k] = row;
    result.entry_ends[2 * k + 1] = column;
  }
}

inline void list_terms(analysis& result) {
  result.term_offsets.resize(result.tree.unknowns.size() + 1);
  sort_by_key(result.term_offsets, result.terms, [&](const auto& emit) {
    for (term_index term = 0; term < result.entry_ends.size(); ++term) {
      emit(result.entry_ends[term ^ 1U], term);
    }
  });
}

inline void list_children(front_tree& tree) {
  tree.child_offsets.assign(tree.parents.size() + 1, 0);
  sort_by_key(tree.child_offsets, tree.children, [&](const auto& emit) {
    for (int front = 0; front < tree.front_count(); ++front) {
      if (tree.parents[front] != no_parent) {
        emit(tree.parents[front], front);
      }
    }
  });
}

/// Enters rows, in ascending order, into the fronts that hold them. So none needs sorting.
class row_lister {
 public:
  explicit row_lister(front_tree& tree)
      : tree_{tree}, front_of_(tree.unknowns.size()), lists_(tree.parents.size()) {
    tree.update_rows.resize(tree.update_offsets.back());
    tree.parent_rows.resize(tree.update_offsets.back());
    tree.entry_rows.resize(tree.entry_offsets.back());
    for (int front = 0; front < tree.front_count(); ++front) {
      std::fill_n(front_of_.begin() + tree.first_columns[front], tree.pivot_count(front), front);
      lists_[front] = {-1, tree.pivot_count(front) - 1, tree.update_offsets[front]};
    }
  }

  /// The row fills in from the column's front up to its own, or to one that already has it.
  void enter(int row, int column, int& local_row) {
    int* wanted = &local_row;
    int front = front_of_[column];
    for (; front != front_of_[row] && lists_[front].last_row != row; front = tree_.parents[front]) {
      list_end& list = lists_[front];
      list.last_row = row;
      *wanted = ++list.last_local_row;
      tree_.update_rows[list.next] = row;
      wanted = &tree_.parent_rows[list.next++];
    }
    *wanted =
        front == front_of_[row] ? row - tree_.first_columns[front] : lists_[front].last_local_row;
  }

 private:
  struct list_end {
    int last_row;
    int last_local_row;
    size_type next;
  };

  front_tree& tree_;
  std::vector<int> front_of_;
  std::vector<list_end> lists_;
};

inline void list_front_rows(analysis& result) {
  row_lister lister{result.tree};
  for (int row = 0; row < result.tree.column_count(); ++row) {
    for (size_type k = result.term_offsets[row];
         k < result.term_offsets[row + 1] && result.terms[k] % 2 == 1; ++k) {
      const term_index term = result.terms[k];
      lister.enter(row, result.entry_ends[term], result.tree.entry_rows[term / 2]);
    }
  }
}

inline analysis complete_outline(const edge_list& list, outline&& chosen) {
  analysis result{std::move(chosen.tree), chosen.size, {}, {}, {}, {}, {}};
  order_entries(list, result);
  list_terms(result);
  list_children(result.tree);
  list_front_rows(result);
  return result;
}

/// `opens_pair` goes with `order`, and may be empty.
inline analysis analyse_order(const edge_list& list, const graph& pattern,
                              std::span<const int> order, std::span<const std::uint8_t> opens_pair,
                              const cost_model& costs) {
  return complete_outline(list, outline_of(pattern, order, opens_pair, costs));
}

}  // namespace saddle::detail::direct
