#pragma once

// Calls MA27 as Ipopt does. The places and values in INFO are MA27's, and are written out in the
// tests so that they check the plug-in's own.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "../../examples/ipopt/ma27.hpp"
#include "direct/reference.hpp"

namespace saddle::test::factoring {

class ma27_caller {
 public:
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> a;
  std::vector<int> iw;
  int order;
  int triplet_count;

  /// Gives each entry as two halves, in either triangle, and shuffles them.
  explicit ma27_caller(const symmetric_problem& matrix) : order{matrix.order} {
    random_draws draws{7};
    matrix.for_each_entry([&](std::size_t i, std::size_t j, double /*value*/) {
      const int source = static_cast<int>(triplets_.size() / 2);
      for (int half = 0; half < 2; ++half) {
        const auto [row, column] = draws.chance(0.5) ? std::pair{i, j} : std::pair{j, i};
        triplets_.push_back({static_cast<int>(row + 1), static_cast<int>(column + 1), source});
        std::swap(triplets_.back(), triplets_[draws.below(static_cast<int>(triplets_.size()))]);
      }
    });
    for (const triplet& given : triplets_) {
      rows.push_back(given.row);
      columns.push_back(given.column);
    }
    triplet_count = static_cast<int>(rows.size());
    ikeep_.assign(3 * static_cast<std::size_t>(order), garbage);
    set_defaults();
  }

  void set_defaults() { ma27id_(icntl_.data(), cntl_.data()); }
  [[nodiscard]] int info(int place) const { return info_.at(place - 1); }

  /// Returns INFO(1), and gives A and IW no more than the lengths that were requested.
  int analyse() {
    info_.fill(garbage);
    const int iflag = 0;
    const int no_length = 0;
    double operations = 0;
    ma27ad_(&order, &triplet_count, rows.data(), columns.data(), nullptr, &no_length, ikeep_.data(),
            nullptr, &steps_, &iflag, icntl_.data(), cntl_.data(), info_.data(), &operations);
    a.assign(info(5), 0);
    iw.assign(info(6), garbage);
    return info(1);
  }

  /// Returns INFO(1). The matrix has the pattern of the first.
  int factor(const symmetric_problem& matrix, double pivot_tolerance = 1e-8) {
    for (std::size_t k = 0; k < std::min(a.size(), triplets_.size()); ++k) {
      a[k] = matrix.values[triplets_[k].source] / 2;
    }
    info_.fill(garbage);
    cntl_[0] = pivot_tolerance;
    const auto la = static_cast<int>(a.size());
    const auto liw = static_cast<int>(iw.size());
    ma27bd_(&order, &triplet_count, rows.data(), columns.data(), a.data(), &la, iw.data(), &liw,
            ikeep_.data(), &steps_, &largest_front_, nullptr, icntl_.data(), cntl_.data(),
            info_.data());
    return info(1);
  }

  /// Passes CNTL in place of INFO, as Ipopt 3.11 does.
  numbers solve(numbers side) {
    numbers w(largest_front_);
    std::vector<int> iw1(steps_);
    const auto la = static_cast<int>(a.size());
    const auto liw = static_cast<int>(iw.size());
    const auto controls = cntl_;
    ma27cd_(&order, a.data(), &la, iw.data(), &liw, w.data(), &largest_front_, side.data(),
            iw1.data(), &steps_, icntl_.data(), cntl_.data());
    EXPECT_EQ(cntl_, controls);
    return side;
  }

  /// Of a solve with the last factors.
  double error_with(const symmetric_problem& matrix) {
    const numbers side = drawn(order);
    return backward_error(matrix, side, solve(side));
  }

 private:
  static constexpr int garbage = -77;

  struct triplet {
    int row;
    int column;
    int source;
  };

  std::vector<triplet> triplets_;
  std::vector<int> ikeep_;
  std::array<int, 30> icntl_{};
  std::array<double, 5> cntl_{};
  std::array<int, 20> info_{};
  int steps_ = garbage;
  int largest_front_ = garbage;
};

}  // namespace saddle::test::factoring
