#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>
#include <saddle/direct/detail/pivoting/dense_front.hpp>
#include <saddle/direct/detail/pivoting/pivot_order.hpp>
#include <saddle/direct/detail/pivoting/rounding_levels.hpp>

namespace saddle::detail::direct {

/// Eliminates those of a front's candidates whose multipliers stay within a limit. A pivot's growth
/// is the bound on its multipliers.
class threshold_pivoting {
 public:
  threshold_pivoting(dense_front& front, rounding_levels& levels, pivot_order& order,
                     double growth_limit)
      : front_{front}, levels_{levels}, order_{order}, growth_limit_{growth_limit} {}

  /// Leaves the front up to date, with the candidates that must be delayed.
  void run() {
    // Each pivot changes the columns that failed before it, so they are tried again.
    for (int before = -1; before < front_.first();) {
      before = front_.first();
      for (int column = before; column < front_.candidate_end();
           column = std::max(column + 1, front_.first())) {
        try_column(column);
      }
    }
    front_.update();
  }

 private:
  static constexpr int none = -1;
  static constexpr double unusable = std::numeric_limits<double>::infinity();
  /// A pivot with more growth gives way to a better pair. That costs no fill, and a pair that rests
  /// on its entry beside the diagonal stays sound when later matrices shrink that diagonal.
  static constexpr double sound_growth = 2;

  void try_column(int column) {
    const double* const entries = front_.load(column, 0);
    if (is_negligible_column(entries, column)) {
      order_.add_zero(front_.columns()[column]);
      front_.remove(column, 0);
      return;
    }
    const double largest = largest_except(entries, column, column);
    const double growth =
        is_negligible(entries, column, column) ? unusable : largest / std::fabs(entries[column]);
    if (growth > sound_growth && try_pair(column, largest, std::min(growth, growth_limit_))) {
      return;
    }
    if (growth <= growth_limit_) {
      take_single(column);
    }
  }

  /// The column is loaded, and `largest` is its largest magnitude off the diagonal.
  bool try_pair(int column, double largest, double limit) {
    const double* const entries = front_.loaded(0);
    const int partner = partner_of(entries, column);
    // No partner's column can make up for that much, so it need not be loaded.
    if (partner == none ||
        largest > limit * (std::fabs(entries[column]) + std::fabs(entries[partner]))) {
      return false;
    }
    const pivot_pair pair{entries[column], entries[partner], front_.load(partner, 1)[partner]};
    const bool is_sound = pair_growth(pair, column, partner) <= limit;
    if (is_sound) {
      take_pair(pair, column, partner);
    }
    return is_sound;
  }

  [[nodiscard]] bool is_negligible(const double* entries, int row, int column) const {
    return levels_.is_negligible(entries[row], front_.columns()[row], front_.columns()[column]);
  }

  [[nodiscard]] bool is_negligible_column(const double* entries, int column) const {
    bool negligible = is_negligible(entries, column, column);
    for (int row = front_.first(); negligible && row < front_.order(); ++row) {
      negligible = is_negligible(entries, row, column);
    }
    return negligible;
  }

  /// The candidate with the largest entry in this column.
  [[nodiscard]] int partner_of(const double* entries, int column) const {
    int partner = none;
    double best = 0;
    for (int row = front_.first(); row < front_.candidate_end(); ++row) {
      if (std::fabs(entries[row]) > best && row != column && !is_negligible(entries, row, column)) {
        best = std::fabs(entries[row]);
        partner = row;
      }
    }
    return partner;
  }

  /// The largest magnitude outside two rows, which may be the same.
  [[nodiscard]] double largest_except(const double* entries, int one, int other) const {
    // Magnitudes are ordered as their bits are, and a maximum of integers vectorises.
    std::int64_t bits = 0;
    const auto scan = [&](int first, int end) {
      for (int row = first; row < end; ++row) {
        bits = std::max(bits, std::bit_cast<std::int64_t>(std::fabs(entries[row])));
      }
    };
    const auto [low, high] = std::minmax(one, other);
    scan(front_.first(), low);
    scan(low + 1, high);
    scan(high + 1, front_.order());
    return std::bit_cast<double>(bits);
  }

  [[nodiscard]] double pair_growth(pivot_pair pair, int column, int partner) const {
    // The determinant must not cancel. If it would, one of the two is a better pivot alone.
    const double square = pair.beside * pair.beside;
    if (2 * pair.first * pair.second > square) {
      return unusable;
    }
    const double own = largest_except(front_.loaded(0), column, partner);
    const double other = largest_except(front_.loaded(1), column, partner);
    const double beside = std::fabs(pair.beside);
    return std::max(std::fabs(pair.second) * own + beside * other,
                    beside * own + std::fabs(pair.first) * other) /
           (square - pair.first * pair.second);
  }

  void take_single(int column) {
    const double* const entries = front_.loaded(0);
    const double pivot = entries[column];
    const int eliminated = front_.columns()[column];
    order_.add_single(eliminated, pivot);
    front_.remove(column, 1);

    double* const multipliers = front_.multipliers(0);
    for (int row = front_.first(); row < front_.order(); ++row) {
      multipliers[row] = entries[row] / pivot;
    }
    account(eliminated, 0, std::fabs(pivot));
    front_.accept(1);
  }

  void take_pair(pivot_pair pair, int column, int partner) {
    const int first = front_.columns()[column];
    const int second = front_.columns()[partner];
    order_.add_pair(first, second, pair);
    const int moved_partner = partner == front_.first() ? column : partner;
    front_.remove(column, 2);
    front_.remove(moved_partner, 2);

    const pivot_pair inverse = inverse_of(pair);
    for (int row = front_.first(); row < front_.order(); ++row) {
      const double own = front_.loaded(0)[row];
      const double other = front_.loaded(1)[row];
      front_.multipliers(0)[row] = inverse.first * own + inverse.beside * other;
      front_.multipliers(1)[row] = inverse.beside * own + inverse.second * other;
    }
    account(first, 0, std::fabs(pair.first) + std::fabs(pair.beside));
    account(second, 1, std::fabs(pair.second) + std::fabs(pair.beside));
    front_.accept(2);
  }

  void account(int eliminated, int slot, double weight) {
    levels_.eliminate(eliminated, weight, front_.columns().subspan(front_.first()),
                      front_.multipliers(slot) + front_.first());
  }

  dense_front& front_;
  rounding_levels& levels_;
  pivot_order& order_;
  double growth_limit_;
};

}  // namespace saddle::detail::direct
