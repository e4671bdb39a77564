#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// The caller's canonical CSR pattern, on the host.
struct square_pattern {
  std::vector<int> offsets{0};
  std::vector<int> columns;

  [[nodiscard]] int order() const { return static_cast<int>(offsets.size() - 1); }

  [[nodiscard]] auto slots_of(int row) const {
    return std::ranges::iota_view<int, int>{offsets[row], offsets[row + 1]};
  }

  [[nodiscard]] bool stores_diagonal() const {
    for (int row = 0; row < order(); ++row) {
      if (!std::binary_search(columns.begin() + offsets[row], columns.begin() + offsets[row + 1],
                              row)) {
        return false;
      }
    }
    return true;
  }
};

/// Powers of two, for each of the caller's rows and columns.
struct lu_scales {
  std::vector<double> rows;
  std::vector<double> columns;
};

}  // namespace saddle::detail::direct
