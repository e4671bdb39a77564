#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// Tells which of a stream of dense columns depend on earlier ones, by Gaussian elimination.
class column_basis {
 public:
  /// Whether the column is a combination of those before it, to within rounding.
  bool spans(std::vector<double> column) {
    if (members_.size() == column.size()) {
      return true;
    }
    const double scale = std::fabs(column[largest_row(column)]);
    for (const member& each : members_) {
      each.eliminate_from(column);
    }
    const std::size_t row = largest_row(column);
    const double remainder = std::fabs(column[row]);
    // A remainder between the two bounds would make a poor member, so it is only reported.
    if (remainder > least_member * scale) {
      members_.push_back({row, std::move(column)});
    }
    return remainder <= negligible * scale;
  }

 private:
  static constexpr double negligible = 0x1p-46;
  static constexpr double least_member = 0x1p-26;

  struct member {
    std::size_t pivot_row;
    std::vector<double> entries;

    void eliminate_from(std::vector<double>& column) const {
      const double factor = column[pivot_row] / entries[pivot_row];
      for (std::size_t row = 0; factor != 0 && row < column.size(); ++row) {
        column[row] -= factor * entries[row];
      }
      column[pivot_row] = 0;
    }
  };

  static std::size_t largest_row(const std::vector<double>& column) {
    const auto found =
        std::ranges::max_element(column, {}, [](double entry) { return std::fabs(entry); });
    return static_cast<std::size_t>(found - column.begin());
  }

  std::vector<member> members_;
};

}  // namespace saddle::detail::direct
