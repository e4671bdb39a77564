#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// The pivots that a search has taken, as rows and columns of its tree.
struct lu_pivot_order {
  std::vector<int> rows;
  std::vector<int> columns;
  /// The largest entry in their rows.
  double growth = 0;
};

/// A dense matrix whose leading rows and columns, the candidates, may be eliminated in any order.
///
/// A pivot must reach a share of the largest entry in its row as well as in its column. That
/// threshold rook pivoting serves A and its transpose alike, and avoids the exponential growth that
/// partial pivoting allows. The latest pivots wait in a panel, and are forgotten once the rest has
/// been updated.
template <class T>
class rook_front {
 public:
  /// Starts a matrix of zeros.
  void reset(std::vector<int> rows, std::vector<int> columns, int candidate_count) {
    rows_ = std::move(rows);
    columns_ = std::move(columns);
    order_ = static_cast<int>(rows_.size());
    candidate_end_ = candidate_count;
    first_ = 0;
    entries_.assign(stride() * order_, T{});
    panel_.resize(std::max(panel_.size(), 2 * stride() * panel_width));
  }

  [[nodiscard]] int order() const { return order_; }
  /// The first row and column that are not yet eliminated.
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int delayed_count() const { return candidate_end_ - first_; }
  [[nodiscard]] std::span<const int> rows() const { return rows_; }
  [[nodiscard]] std::span<const int> columns() const { return columns_; }
  [[nodiscard]] T* column(int number) { return entries_.data() + number * stride(); }

  /// Leaves the front up to date, with the candidates that must be delayed.
  void eliminate(double threshold, lu_pivot_order& taken) {
    // Each pivot changes the columns that failed before it, so they are tried again.
    for (int before = -1; before < first_;) {
      before = first_;
      for (int next = before; next < candidate_end_; next = std::max(next + 1, first_)) {
        for (int number = next, hop = 0; number != none && hop < most_hops; ++hop) {
          number = try_column(number, threshold, taken);
        }
      }
    }
    update();
  }

 private:
  static constexpr int none = -1;
  static constexpr int panel_width = 32;
  static constexpr int most_hops = 3;
  /// The diagonal's pivots add the least fill, and are kept unless another is so much larger.
  static constexpr double diagonal_share = 0.1;
  /// The matrix is scaled, so a smaller pivot is a zero.
  static constexpr double least_pivot = 1e-140;

  struct peak {
    int place = none;
    double size = 0;
  };

  static double size_of_entry(T entry) {
    return std::fabs(std::real(entry)) + std::fabs(std::imag(entry));
  }

  static peak peak_of(const T* entries, int first, int end) {
    peak best;
    for (int k = first; k < end; ++k) {
      if (const double size = size_of_entry(entries[k]); size > best.size) {
        best = {k, size};
      }
    }
    return best;
  }

  /// Odd, so that a row does not fall into a few sets of the cache.
  [[nodiscard]] std::size_t stride() const { return order_ | 1; }
  [[nodiscard]] T* panel_l(int k) { return panel_.data() + k * stride(); }
  [[nodiscard]] T* panel_u(int k) { return panel_l(panel_width + k); }

  /// Takes a pivot if the column has one. Otherwise it may return a column that is more promising.
  int try_column(int number, double threshold, lu_pivot_order& taken) {
    T* const lower = panel_l(waiting_);
    std::copy(column(number) + first_, column(number) + order_, lower + first_);
    subtract_panel(lower, panel_l(0), panel_u(0) + number);
    const peak best = peak_of(lower, first_, candidate_end_);
    const double least = std::max(
        least_pivot, threshold * std::max(best.size, peak_of(lower, candidate_end_, order_).size));
    if (best.size < least) {
      return none;
    }
    const bool keeps_diagonal =
        size_of_entry(lower[number]) >= std::max(least, diagonal_share * best.size);
    const int row = keeps_diagonal ? number : best.place;

    T* const upper = panel_u(waiting_);
    for (int k = first_; k < order_; ++k) {
      upper[k] = column(k)[row];
    }
    subtract_panel(upper, panel_u(0), panel_l(0) + row);
    const peak beside = peak_of(upper, first_, order_);
    if (size_of_entry(lower[row]) < threshold * beside.size) {
      return beside.place < candidate_end_ ? beside.place : none;
    }
    taken.rows.push_back(rows_[row]);
    taken.columns.push_back(columns_[number]);
    taken.growth = std::max(taken.growth, beside.size);
    take(row, number);
    return none;
  }

  /// The pivot's column and row are loaded. Other rows stay beside their own columns.
  void take(int row, int number) {
    swap_rows(row, number);
    swap_rows(number, first_);
    swap_columns(number, first_);
    T* const lower = panel_l(waiting_);
    const T inverse = 1.0 / lower[first_++];
    for (int k = first_; k < order_; ++k) {
      lower[k] *= inverse;
    }
    if (++waiting_ == panel_width) {
      update();
    }
  }

  void swap_rows(int one, int other) {
    if (one != other) {
      for (int k = first_; k < order_; ++k) {
        std::swap(column(k)[one], column(k)[other]);
      }
      swap_in_panel(panel_l(0), rows_, one, other);
    }
  }

  void swap_columns(int one, int other) {
    if (one != other) {
      std::swap_ranges(column(one) + first_, column(one) + order_, column(other) + first_);
      swap_in_panel(panel_u(0), columns_, one, other);
    }
  }

  void swap_in_panel(T* lines, std::vector<int>& numbers, int one, int other) const {
    for (int k = 0; k <= waiting_; ++k, lines += stride()) {
      std::swap(lines[one], lines[other]);
    }
    std::swap(numbers[one], numbers[other]);
  }

  void update() {
    for (int number = first_; waiting_ > 0 && number < order_; ++number) {
      subtract_panel(column(number), panel_l(0), panel_u(0) + number);
    }
    waiting_ = 0;
  }

  /// Subtracts each of the panel's columns, or each of its rows, times a weight from the other
  /// half.
  void subtract_panel(T* entries, const T* lines, const T* weights) const {
    constexpr int group = 4;
    int k = 0;
    for (; k + group <= waiting_; k += group) {
      subtract_group<group>(entries, lines + k * stride(), weights + k * stride());
    }
    for (; k < waiting_; ++k) {
      subtract_group<1>(entries, lines + k * stride(), weights + k * stride());
    }
  }

  template <int Count>
  void subtract_group(T* __restrict entries, const T* lines, const T* weights) const {
    std::array<T, Count> factors{};
    for (int k = 0; k < Count; ++k) {
      factors[k] = weights[k * stride()];
    }
    // The fronts of a nonsymmetric pattern are padded with zeros.
    if (factors == std::array<T, Count>{}) {
      return;
    }
    for (int place = first_; place < order_; ++place) {
      T entry = entries[place];
      for (int k = 0; k < Count; ++k) {
        entry -= factors[k] * lines[k * stride() + place];
      }
      entries[place] = entry;
    }
  }

  std::vector<int> rows_;
  std::vector<int> columns_;
  std::vector<T> entries_;
  /// Columns of L, and then rows of U.
  std::vector<T> panel_;
  int order_ = 0;
  int candidate_end_ = 0;
  int first_ = 0;
  int waiting_ = 0;
};

}  // namespace saddle::detail::direct
