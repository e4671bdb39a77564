#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/pivoting/rook_front.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// The search for an LU's pivots: a multifrontal elimination that delays a row and a column to the
// parent front when it finds no sound pivot for them. It keeps no factors, only their order.
namespace saddle::detail::direct {

struct found_pivots {
  /// Incomplete if there is a singular row.
  lu_pivot_order order;
  std::optional<int> singular_row;
};

template <class T>
class lu_searcher {
 public:
  /// `values` are finite and scaled, and go with an `lu_analysis`'s sources.
  lu_searcher(const front_tree& tree, std::span<const T> values, double threshold)
      : tree_{tree},
        values_{values},
        threshold_{threshold},
        crowds_(tree.parents.size()),
        row_places_(tree.unknowns.size()),
        column_places_(tree.unknowns.size()) {}

  /// Serial, and repeats.
  found_pivots run() && {
    for (int front = 0; front < tree_.front_count(); ++front) {
      assemble(front);
      front_.eliminate(threshold_, order_);
      const int parent = tree_.parents[front];
      if (parent == front_tree::no_parent ? front_.delayed_count() > 0 : !thin_crowd(parent)) {
        return {std::move(order_), front_.rows()[front_.first()]};
      }
      if (parent != front_tree::no_parent) {
        bequeath();
      }
    }
    return {std::move(order_), std::nullopt};
  }

 private:
  /// What is left of a front, by columns. Its delayed rows and columns come first.
  struct update_block {
    std::vector<int> rows;
    std::vector<int> columns;
    int delayed_count;
    std::vector<T> entries;
  };

  /// The columns that a front's children have delayed, and those among them that are all zero on
  /// the delayed rows.
  struct crowd {
    size_type delayed = 0;
    size_type vanished = 0;
  };

  /// Delayed columns are a crowd if they exceed twice their new front's order by `spare`.
  struct concession {
    int spare;
    double threshold;
  };

  void assemble(int front) {
    const auto blocks = std::span{waiting_}.last(tree_.children_of(front).size());
    std::vector<int> rows;
    std::vector<int> columns;
    const auto append = [&](std::span<const int> more_rows, std::span<const int> more_columns) {
      for (std::size_t k = 0; k < more_rows.size(); ++k) {
        row_places_[more_rows[k]] = column_places_[more_columns[k]] = static_cast<int>(rows.size());
        rows.push_back(more_rows[k]);
        columns.push_back(more_columns[k]);
      }
    };
    for (const update_block& block : blocks) {
      append(std::span{block.rows}.first(block.delayed_count), block.columns);
    }
    const auto shift = static_cast<int>(rows.size());
    for (int own = tree_.first_columns[front]; own < tree_.first_columns[front + 1]; ++own) {
      append({&own, 1}, {&own, 1});
    }
    append(tree_.update_rows_of(front), tree_.update_rows_of(front));
    front_.reset(std::move(rows), std::move(columns), shift + tree_.pivot_count(front));

    for (update_block& block : blocks) {
      add_block(block);
    }
    waiting_.resize(waiting_.size() - blocks.size());
    add_matrix_entries(front, shift);
  }

  void add_block(update_block& block) {
    for (int& row : block.rows) {
      row = row_places_[row];
    }
    const T* entry = block.entries.data();
    for (const int column : block.columns) {
      T* const target = front_.column(column_places_[column]);
      for (const int row : block.rows) {
        target[row] += *entry++;
      }
    }
  }

  void add_matrix_entries(int front, int shift) {
    const auto diagonal = values_.last(tree_.unknowns.size());
    for (int k = 0; k < tree_.pivot_count(front); ++k) {
      const int column = tree_.first_columns[front] + k;
      front_.column(shift + k)[shift + k] += diagonal[column];
      for (size_type entry = tree_.entry_offsets[column]; entry < tree_.entry_offsets[column + 1];
           ++entry) {
        const int other = shift + tree_.entry_rows[entry];
        front_.column(shift + k)[other] += values_[2 * entry];
        front_.column(other)[shift + k] += values_[2 * entry + 1];
      }
    }
  }

  /// Many more delayed columns than rows that couple them would make a huge dense front, so the
  /// child accepts smaller pivots instead. False if more have vanished than the parent has rows,
  /// which proves the matrix singular.
  bool thin_crowd(int parent) {
    constexpr std::array<concession, 3> concessions{{{32, 1e-4}, {64, 1e-8}, {128, 0}}};
    crowd& so_far = crowds_[parent];
    const size_type room = tree_.order_of(parent);
    for (const auto& [spare, threshold] : concessions) {
      if (so_far.delayed + front_.delayed_count() > 2 * room + spare) {
        front_.eliminate(threshold, order_);
        so_far.vanished += threshold == 0 ? front_.delayed_count() : 0;
      }
    }
    so_far.delayed += front_.delayed_count();
    return so_far.vanished <= room;
  }

  void bequeath() {
    const auto rows = front_.rows().subspan(front_.first());
    const auto columns = front_.columns().subspan(front_.first());
    update_block& block = waiting_.emplace_back(update_block{
        {rows.begin(), rows.end()}, {columns.begin(), columns.end()}, front_.delayed_count(), {}});
    block.entries.reserve(rows.size() * columns.size());
    for (int column = front_.first(); column < front_.order(); ++column) {
      block.entries.insert(block.entries.end(), front_.column(column) + front_.first(),
                           front_.column(column) + front_.order());
    }
  }

  const front_tree& tree_;
  std::span<const T> values_;
  double threshold_;
  std::vector<crowd> crowds_;
  /// In the front at hand, for each of the tree's rows and columns that it holds.
  std::vector<int> row_places_;
  std::vector<int> column_places_;
  /// In postorder, the blocks that wait for a parent form a stack.
  std::vector<update_block> waiting_;
  rook_front<T> front_;
  lu_pivot_order order_;
};

}  // namespace saddle::detail::direct
