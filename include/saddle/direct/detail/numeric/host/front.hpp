#pragma once

#include <array>
#include <numeric>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>

// Where a front lies. Each is a lower triangle, packed column by column. A small front is built on
// a stack, and its columns of L are copied out. A large one's pivot columns are built where they
// will stay, and only its update matrix is on the stack.
namespace saddle::detail::direct {

/// Small fronts have code of their own for each order.
inline constexpr int largest_small_order = 16;

constexpr size_type triangle_size(size_type order) {
  return order * (order + 1) >> 1;
}

/// Entry (i, j) of a packed triangle is at `column_origin(order, j) + i`.
constexpr size_type column_origin(size_type order, size_type column) {
  return column * order - triangle_size(column);
}

struct planned_front {
  size_type factor_offset;
  size_type stack_offset;
  /// Of its part of a right-hand side, in a solve's scratch.
  int vector_offset;
  int first_column;
  int pivot_count;
  int update_count;
  int parent;
  /// Whether it lies on a worker's stacks, and so its offsets are those for the first worker.
  bool is_private : 1;
  /// Whether a worker eliminates it, and leaves its update for the top of the tree to hand over.
  bool is_held : 1;
  bool is_leaf : 1;
  bool is_first_child : 1;
  bool has_pair : 1;

  [[nodiscard]] int order() const { return pivot_count + update_count; }
  [[nodiscard]] bool is_small() const { return order() <= largest_small_order; }

  [[nodiscard]] size_type pivot_columns_size() const {
    return triangle_size(order()) - triangle_size(update_count);
  }
  /// A small front's L has no diagonal.
  [[nodiscard]] size_type factor_size() const {
    return pivot_columns_size() - (is_small() ? pivot_count : 0);
  }
  [[nodiscard]] size_type stack_size() const {
    return triangle_size(is_small() ? order() : update_count);
  }
};

/// `columns(j)[i]` is entry (i, j) of a front.
struct front_columns {
  double* storage;
  size_type pivot_origin;
  size_type update_origin;
  int order;
  int pivot_count;

  [[nodiscard]] static front_columns of_triangle(double* entries, int order) {
    return {entries, 0, 0, order, 0};
  }

  [[nodiscard]] static front_columns of(const planned_front& front, double* storage,
                                        size_type stack_offset) {
    if (front.is_small()) {
      return of_triangle(storage + stack_offset, front.order());
    }
    return {storage, front.factor_offset, stack_offset - front.pivot_columns_size(), front.order(),
            front.pivot_count};
  }

  /// For an update column, this may lie before the stack, though never before the storage.
  [[nodiscard]] double* operator()(int column) const {
    return storage +
           ((column < pivot_count ? pivot_origin : update_origin) + column_origin(order, column));
  }

  /// What is left once `count` columns have been eliminated, which is a packed triangle too.
  [[nodiscard]] front_columns after(int count) const {
    front_columns rest = *this;
    const size_type skipped = column_origin(order, count) + count;
    rest.pivot_origin += skipped;
    rest.update_origin += skipped;
    rest.order -= count;
    rest.pivot_count -= count;
    return rest;
  }
};

/// Stands in for `parent_rows`, where a small front leaves its update in place.
inline constexpr auto same_rows = [] {
  std::array<int, largest_small_order> rows{};
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}();

/// Calls `call<order>()`, for an order from `First` to `Last`. The tests become one jump.
template <int First, int Last, class Call>
SADDLE_INLINE void with_order(int order, const Call& call) {
  if (order == First) {
    call.template operator()<First>();
  } else if constexpr (First < Last) {
    with_order<First + 1, Last>(order, call);
  }
}

}  // namespace saddle::detail::direct
