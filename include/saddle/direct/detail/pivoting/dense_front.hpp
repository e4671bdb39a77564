#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/host/dense_update.hpp>

namespace saddle::detail::direct {

/// A dense symmetric matrix whose leading columns, the candidates, may be eliminated in any order.
/// The latest multipliers wait in a panel, and are forgotten once the rest has been updated.
class dense_front {
 public:
  /// Starts a matrix of zeros on the tree's columns `candidates`, and then `others`.
  void reset(std::span<const int> candidates, std::span<const int> others) {
    columns_.assign(candidates.begin(), candidates.end());
    columns_.insert(columns_.end(), others.begin(), others.end());
    order_ = static_cast<int>(columns_.size());
    candidate_end_ = static_cast<int>(candidates.size());
    first_ = 0;
    waiting_ = 0;
    reserve();
    for (int column = 0; column < order_; ++column) {
      std::fill(lower(column) + column, lower(column) + order_, 0.0);
    }
  }

  [[nodiscard]] int order() const { return order_; }
  /// The first column that is not yet eliminated.
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int candidate_end() const { return candidate_end_; }
  /// The tree's column for each of the front's.
  [[nodiscard]] std::span<const int> columns() const { return columns_; }

  /// A column, which is stored from its diagonal entry down.
  [[nodiscard]] double* lower(int column) const { return storage_.get() + column * stride(); }

  /// The whole of a column from `first()` on, up to date. It stays in `slot`, which is 0 or 1.
  const double* load(int column, int slot) {
    double* const entries = loaded(slot);
    for (int row = first_; row < column; ++row) {
      entries[row] = lower(row)[column];
    }
    std::copy(lower(column) + column, lower(column) + order_, entries + column);
    subtract_panel(entries, column, first_);
    return entries;
  }

  [[nodiscard]] double* loaded(int slot) const { return panel_w(waiting_ + slot); }
  /// Where the multipliers of a loaded column go.
  [[nodiscard]] double* multipliers(int slot) const { return panel_l(waiting_ + slot); }

  /// Takes out a column, whose place goes to the one that was first. `loaded_count` slots are kept
  /// in step.
  void remove(int column, int loaded_count) {
    const int first = first_++;
    if (column == first) {
      return;
    }
    const double* const moved = lower(first);
    lower(column)[column] = moved[first];
    for (int row = first + 1; row < column; ++row) {
      lower(row)[column] = moved[row];
    }
    std::copy(moved + column + 1, moved + order_, lower(column) + column + 1);
    for (int k = 0; k < waiting_; ++k) {
      panel_l(k)[column] = panel_l(k)[first];
    }
    for (int k = 0; k < waiting_ + loaded_count; ++k) {
      panel_w(k)[column] = panel_w(k)[first];
    }
    std::swap(columns_[column], columns_[first]);
  }

  /// Adds the first `count` slots to the panel, once their multipliers are written.
  void accept(int count) {
    waiting_ += count;
    if (waiting_ >= panel_width) {
      update();
    }
  }

  /// Brings every `lower` column from `first()` on up to date.
  void update() {
    const int rest = order_ - first_;
    if (rest >= least_blocked_order) {
      subtract_lower_product(rest, rest, waiting_, {panel_l(0) + first_, stride()},
                             {panel_w(0) + first_, stride()}, {lower(first_) + first_, stride()},
                             panel_w(panel_capacity));
    } else {
      for (int column = first_; column < order_; ++column) {
        subtract_panel(lower(column), column, column);
      }
    }
    waiting_ = 0;
  }

 private:
  static constexpr int panel_width = 32;
  static constexpr int panel_capacity = panel_width + 1;
  static constexpr int least_blocked_order = 12;

  /// Odd, so that a row does not fall into a few sets of the cache.
  [[nodiscard]] size_type stride() const { return order_ | 1; }
  [[nodiscard]] double* panel_l(int k) const { return lower(order_) + k * stride(); }
  [[nodiscard]] double* panel_w(int k) const { return panel_l(panel_capacity + k); }

  void reserve() {
    const size_type size =
        (order_ + size_type{2} * panel_capacity) * stride() + lower_product_scratch_size(order_);
    if (size > capacity_) {
      storage_.reset();
      capacity_ = size + size / 4;
      storage_ = std::make_unique_for_overwrite<double[]>(static_cast<std::size_t>(capacity_));
    }
  }

  /// Applies the panel to one column's entries from `first_row` on.
  void subtract_panel(double* entries, int column, int first_row) const {
    constexpr int group = 4;
    int k = 0;
    for (; k + group <= waiting_; k += group) {
      subtract_group<group>(entries, column, first_row, k);
    }
    for (; k < waiting_; ++k) {
      subtract_group<1>(entries, column, first_row, k);
    }
  }

  template <int Count>
  void subtract_group(double* __restrict entries, int column, int first_row, int first) const {
    std::array<double, Count> factors{};
    for (int k = 0; k < Count; ++k) {
      factors[k] = panel_w(first + k)[column];
    }
    const double* const multipliers = panel_l(first);
    for (int row = first_row; row < order_; ++row) {
      double entry = entries[row];
      for (int k = 0; k < Count; ++k) {
        entry -= factors[k] * multipliers[k * stride() + row];
      }
      entries[row] = entry;
    }
  }

  std::vector<int> columns_;
  /// The matrix, the panel's columns of L and of W = L D, and the update's scratch.
  std::unique_ptr<double[]> storage_;
  size_type capacity_ = 0;
  int order_ = 0;
  int candidate_end_ = 0;
  int first_ = 0;
  int waiting_ = 0;
};

}  // namespace saddle::detail::direct
