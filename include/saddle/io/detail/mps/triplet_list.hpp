#pragma once

#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/sparse/coo.hpp>

namespace saddle::detail::mps {

template <class Index>
struct triplet_list {
  std::vector<Index> rows, columns;
  std::vector<double> values;

  void add(Index row, Index column, double value) {
    rows.push_back(row);
    columns.push_back(column);
    values.push_back(value);
  }

  /// Each array is freed as soon as it has been copied.
  coo_matrix<double, host_space, Index> to_matrix(size_type row_count, size_type column_count) && {
    const auto hand_over = [](auto& array) {
      return saddle::to_buffer(host_executor{1}, std::exchange(array, {}));
    };
    return {row_count, column_count, hand_over(rows), hand_over(columns), hand_over(values)};
  }
};

}  // namespace saddle::detail::mps
