#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/distributed/detail/assembly/strays.hpp>
#include <saddle/sparse/detail/shared/locate.hpp>
#include <saddle/sparse/detail/shared/triplet_list.hpp>

// From global cells to those of a `stacked_pattern`.
namespace saddle::detail::ranks {

/// Narrows an index. One that is negative, or outside a matrix with 32-bit indices, stays so.
template <index_integer Index>
struct clamp_index {
  const Index* indices;

  SADDLE_HOST_DEVICE Index operator()(size_type k) const {
    return smaller<Index>(larger<Index>(indices[k], -1), largest<int>);
  }
};

struct stack_cell {
  owned_region owned;
  const int* boundary_rows;
  size_type boundary_count;
  const size_type* ghosts;
  size_type ghost_count;
  bool* diagonal_given;  // for each row; null unless the diagonal is reserved

  SADDLE_HOST_DEVICE coordinates operator()(coordinates at) const {
    if (!owned.rows.contains(at.row)) {
      return coordinates::nowhere();
    }
    const size_type row = at.row - owned.rows.first;
    if (diagonal_given != nullptr && at.row == at.column) {
      raise_flag(diagonal_given + row);
    }
    if (owned.columns.contains(at.column)) {
      return {row, at.column - owned.columns.first};
    }
    return {owned.rows.size + first_above(boundary_rows, size_type{0}, boundary_count, row) - 1,
            first_above(ghosts, size_type{0}, ghost_count, at.column) - 1};
  }
};

template <index_integer Index>
struct stack_given {
  given_items<Index> items;
  stack_cell stack;

  SADDLE_HOST_DEVICE coordinates operator()(size_type item) const {
    const auto [row, column, fate] = items(item);
    return fate == item_fate::kept ? stack({row, column}) : coordinates::nowhere();
  }
};

struct stack_received {
  const coordinates* cells;
  stack_cell stack;

  SADDLE_HOST_DEVICE coordinates operator()(size_type k) const { return stack(cells[k]); }
};

/// As in serial assembly, a reserved slot is kept only where no triplet gives its entry.
struct stack_reserved {
  stack_cell stack;

  SADDLE_HOST_DEVICE coordinates operator()(size_type row) const {
    const size_type global = stack.owned.rows.first + row;
    return stack.diagonal_given[row] ? coordinates::nowhere() : stack({global, global});
  }
};

}  // namespace saddle::detail::ranks
