#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// The structure of a multifrontal factorisation, on the host.
///
/// Columns are numbered in the order of elimination. A front eliminates consecutive columns, its
/// pivots, and hands its parent an update matrix on its other rows. Its local rows count the pivots
/// first, and then the update rows. Fronts are numbered in postorder, so those of a subtree are
/// consecutive, and so are their columns.
struct front_tree {
  static constexpr int no_parent = -1;

  /// The caller's number for each column.
  std::vector<int> unknowns;
  /// 1 where a column and the next, which is in the same front, are a 2 x 2 pivot. Empty if the
  /// tree has no such pivot.
  std::vector<std::uint8_t> opens_pair;

  std::vector<int> first_columns{0};
  std::vector<int> parents;
  std::vector<int> child_offsets{0};
  /// Ascending for each front, which is the order in which their updates are added.
  std::vector<int> children;

  std::vector<size_type> update_offsets{0};
  /// Ascending for each front. A root has none.
  std::vector<int> update_rows;
  /// The parent's local row for each of `update_rows`.
  std::vector<int> parent_rows;

  /// The matrix's entries below the diagonal, column by column, in any order within a column.
  std::vector<int> entry_offsets{0};
  /// Each entry's local row, in the front that eliminates its column.
  std::vector<int> entry_rows;

  [[nodiscard]] int column_count() const { return first_columns.back(); }
  [[nodiscard]] int front_count() const { return static_cast<int>(parents.size()); }

  [[nodiscard]] int pivot_count(int front) const {
    return first_columns[front + 1] - first_columns[front];
  }
  [[nodiscard]] int update_count(int front) const {
    return static_cast<int>(update_offsets[front + 1] - update_offsets[front]);
  }
  [[nodiscard]] int order_of(int front) const { return pivot_count(front) + update_count(front); }

  [[nodiscard]] std::span<const int> children_of(int front) const {
    return {children.data() + child_offsets[front], children.data() + child_offsets[front + 1]};
  }
  [[nodiscard]] std::span<const int> update_rows_of(int front) const {
    return {update_rows.data() + update_offsets[front],
            update_rows.data() + update_offsets[front + 1]};
  }
  [[nodiscard]] std::span<const int> parent_rows_of(int front) const {
    return {parent_rows.data() + update_offsets[front],
            parent_rows.data() + update_offsets[front + 1]};
  }
};

}  // namespace saddle::detail::direct
