#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/symbolic/square_pattern.hpp>

// Matches rows to columns at the least total cost, by shortest augmenting paths.
//
// Each row and column has a price. An entry's cost less its two prices is its slack, which is never
// negative, and is zero for a matched entry. A search from one free row at a time would cross the
// same entries again and again. So each round searches from all of them at once, moves the prices,
// and then augments along as many paths without slack as it can find. Costs are coarse integers,
// since ties make many paths equally short.
//
// Where the best prices slope across a mesh, as with convection, a round matches only a few rows
// and yet crosses the whole mesh. It then starts again, and lets matched entries keep a little
// slack.
namespace saddle::detail::direct {

class assignment {
 public:
  static constexpr int none = -1;
  /// The cost of an entry that may not be matched.
  static constexpr std::int16_t barred = std::numeric_limits<std::int16_t>::max();

  /// Sets the first prices, which equilibrate the rows and then the columns. If the other order
  /// leaves less slack, it is the columns that are in odd units, and they go first.
  assignment(const square_pattern& pattern, std::vector<std::int16_t> costs)
      : pattern_{pattern},
        costs_{std::move(costs)},
        row_prices_(pattern.order()),
        columns_(pattern.order()) {
    const std::int64_t with_columns_first = start_prices(first_priced::columns);
    if (start_prices(first_priced::rows) > with_columns_first) {
      first_ = first_priced::columns;
      start_prices(first_);
    }
  }

  [[nodiscard]] std::int64_t row_price(int row) const { return row_prices_[row]; }
  [[nodiscard]] std::int64_t column_price(int column) const { return columns_[column].price; }
  [[nodiscard]] int row_of(int column) const { return columns_[column].row; }

  /// Those that `solve` could not match, in ascending order.
  [[nodiscard]] const std::vector<int>& free_rows() const { return free_rows_; }

  /// Calls `visit(column, slack)` for each entry that is not barred.
  template <class Visit>
  void for_each_entry(int row, const Visit& visit) const {
    for (const int slot : pattern_.slots_of(row)) {
      if (costs_[slot] != barred) {
        visit(pattern_.columns[slot], slack_of(row, slot));
      }
    }
  }

  /// Matches as many rows as can be. A matched entry's slack is at most the first of the ascending
  /// `tolerances` at which the rounds do not stall, or else the last. If that is 0, no matching
  /// of all the rows costs less.
  void solve(std::span<const int> tolerances) {
    for (const int tolerance : tolerances) {
      tolerance_ = tolerance;
      match_greedily();
      if (run_rounds(tolerance != tolerances.back())) {
        return;
      }
      start_prices(first_);
    }
  }

 private:
  static constexpr std::int64_t unreached = std::numeric_limits<std::int64_t>::max();

  struct column_state {
    std::int64_t price = 0;
    std::int64_t distance = unreached;
    int row = none;
    unsigned last_pass = 0;
  };

  /// A row on the path at hand, which goes on through `column`.
  struct path_step {
    int row;
    int column;
    int tried;
  };

  using waiting_column = std::pair<std::int64_t, int>;

  enum class first_priced : bool { rows, columns };

  void match_greedily() {
    free_rows_.clear();
    for (int row = 0; row < pattern_.order(); ++row) {
      if (const int column = free_column_beside(row); column == none) {
        free_rows_.push_back(row);
      } else {
        columns_[column].row = row;
      }
    }
  }

  /// False if it gave up, after some rounds in a row that each matched few of the free rows.
  bool run_rounds(bool may_give_up) {
    constexpr int most_stalls = 4;
    constexpr std::size_t least_share = 8;
    int stalls = 0;
    do {
      const std::size_t were_free = free_rows_.size();
      while (augment_all()) {
      }
      stalls = (were_free - free_rows_.size()) * least_share < were_free ? stalls + 1 : 0;
      if (may_give_up && stalls == most_stalls) {
        return false;
      }
    } while (!free_rows_.empty() && move_prices());
    return true;
  }

  /// Forgets any matching. Returns the slack that is left in all.
  std::int64_t start_prices(first_priced first) {
    std::ranges::fill(row_prices_, 0);
    std::ranges::fill(columns_, column_state{});
    if (first == first_priced::rows) {
      price_rows();
      price_columns();
    } else {
      price_columns();
      price_rows();
    }
    std::int64_t total = 0;
    for (int row = 0; row < pattern_.order(); ++row) {
      for_each_entry(row, [&](int /*column*/, std::int64_t slack) { total += slack; });
    }
    return total;
  }

  void price_rows() {
    for (int row = 0; row < pattern_.order(); ++row) {
      std::int64_t least = unreached;
      for_each_entry(row,
                     [&](int /*column*/, std::int64_t slack) { least = std::min(least, slack); });
      row_prices_[row] = least == unreached ? 0 : least;
    }
  }

  void price_columns() {
    for (int row = 0; row < pattern_.order(); ++row) {
      for_each_entry(row, [&](int column, std::int64_t slack) {
        columns_[column].distance = std::min(columns_[column].distance, slack);
      });
    }
    for (column_state& column : columns_) {
      column = {.price = column.distance == unreached ? 0 : column.distance};
    }
  }

  [[nodiscard]] std::int64_t slack_of(int row, int slot) const {
    return costs_[slot] - row_prices_[row] - columns_[pattern_.columns[slot]].price;
  }

  [[nodiscard]] bool is_tight(int row, int slot) const {
    return costs_[slot] != barred && slack_of(row, slot) <= tolerance_;
  }

  [[nodiscard]] int free_column_beside(int row) const {
    for (const int slot : pattern_.slots_of(row)) {
      if (columns_[pattern_.columns[slot]].row == none && is_tight(row, slot)) {
        return pattern_.columns[slot];
      }
    }
    return none;
  }

  /// A pass of Pothen and Fan's method, which enters each column at most once.
  bool augment_all() {
    ++pass_;
    return std::erase_if(free_rows_, [&](int row) { return augment_from(row); }) > 0;
  }

  bool augment_from(int first_row) {
    path_.assign(1, {first_row, none, 0});
    while (!path_.empty()) {
      path_step& step = path_.back();
      step.column = step.tried == 0 ? free_column_beside(step.row) : none;
      if (step.column != none) {
        for (const path_step& each : path_) {
          columns_[each.column].row = each.row;
        }
        return true;
      }
      if (advance(step)) {
        path_.push_back({columns_[step.column].row, none, 0});
      } else {
        path_.pop_back();
      }
    }
    return false;
  }

  /// Passes read the rows in alternate directions, so that no order of the entries is always bad.
  bool advance(path_step& step) {
    const int first = pattern_.offsets[step.row];
    for (const int length = pattern_.offsets[step.row + 1] - first; step.tried < length;) {
      const int slot = first + (pass_ % 2 == 0 ? step.tried : length - 1 - step.tried);
      ++step.tried;
      step.column = pattern_.columns[slot];
      if (columns_[step.column].last_pass != pass_ && is_tight(step.row, slot)) {
        columns_[step.column].last_pass = pass_;
        return true;
      }
    }
    return false;
  }

  /// Takes the slack out of the shortest paths to the nearest free columns. False if there is no
  /// path to any.
  bool move_prices() {
    const std::int64_t reach = search();
    for (const int number : reached_) {
      column_state& column = columns_[number];
      if (const std::int64_t gain = reach - std::exchange(column.distance, unreached); gain > 0) {
        column.price -= gain;
        if (column.row != none) {
          row_prices_[column.row] += gain;
        }
      }
    }
    for (const int row : free_rows_) {
      row_prices_[row] += reach;
    }
    return reach > 0;
  }

  /// Dijkstra's method. It goes on past the nearest free column to a share of them, so that costs
  /// of many sizes do not need as many rounds. Returns the distance of the last, or 0.
  std::int64_t search() {
    constexpr std::size_t share = 2;
    std::size_t wanted = 1 + free_rows_.size() / share;
    std::int64_t reach = 0;
    reached_.clear();
    nearest_.clear();
    farther_.clear();
    for (const int row : free_rows_) {
      relax(row, 0);
    }
    while (wanted > 0 && !(nearest_.empty() && farther_.empty())) {
      const auto [distance, column] = take_nearest();
      if (distance > columns_[column].distance) {
        continue;
      }
      if (columns_[column].row == none) {
        reach = distance;
        --wanted;
      } else {
        relax(columns_[column].row, distance);
      }
    }
    return reach;
  }

  void relax(int row, std::int64_t distance) {
    for_each_entry(row, [&](int column, std::int64_t slack) {
      std::int64_t& known = columns_[column].distance;
      if (distance + slack >= known) {
        return;
      }
      if (known == unreached) {
        reached_.push_back(column);
      }
      known = distance + slack;
      if (slack == 0) {
        nearest_.emplace_back(known, column);
      } else {
        farther_.emplace_back(known, column);
        std::push_heap(farther_.begin(), farther_.end(), std::greater{});
      }
    });
  }

  waiting_column take_nearest() {
    if (nearest_.empty()) {
      std::pop_heap(farther_.begin(), farther_.end(), std::greater{});
    }
    std::vector<waiting_column>& from = nearest_.empty() ? farther_ : nearest_;
    const waiting_column next = from.back();
    from.pop_back();
    return next;
  }

  const square_pattern& pattern_;
  std::vector<std::int16_t> costs_;
  std::vector<std::int64_t> row_prices_;
  std::vector<column_state> columns_;
  std::vector<int> free_rows_;

  first_priced first_ = first_priced::rows;
  int tolerance_ = 0;
  unsigned pass_ = 0;
  std::vector<path_step> path_;
  std::vector<int> reached_;
  /// Columns at the present distance need no place in the heap of the farther ones.
  std::vector<waiting_column> nearest_;
  std::vector<waiting_column> farther_;
};

}  // namespace saddle::detail::direct
