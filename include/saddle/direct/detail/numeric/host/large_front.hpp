#pragma once

#include <algorithm>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/dense_update.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/panel.hpp>
#include <saddle/direct/detail/numeric/host/pivots.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>

// The steps of a large front, each of which threads may share. No entry's arithmetic depends on the
// block that it falls in.
namespace saddle::detail::direct {

/// The work that repays waking a thread, in entries that are moved, and in multiplications.
inline constexpr size_type thread_entries = 16'384;
inline constexpr size_type thread_products = 131'072;

inline void clear(const crew& workers, double* first, size_type size) {
  constexpr size_type block_size = 4 * thread_entries;
  workers.share(static_cast<int>(ceil_div(size, block_size)), [&](int block, int /*worker*/) {
    std::fill_n(first + block * block_size, smaller(block_size, size - block * block_size), 0.0);
  });
}

template <class Panel>
void eliminate_panel(const crew& workers, const Panel& columns) {
  constexpr int block_rows = update_block_rows / 2;
  columns.eliminate_rows(0, smaller(columns.end_row(), panel_head_rows));
  if (const int rows = columns.end_row() - panel_head_rows; rows > 0) {
    workers.at_most(rows * triangle_size(columns.width()) / thread_products)
        .share(ceil_div(rows, block_rows), [&](int block, int /*worker*/) {
          const int first = panel_head_rows + block * block_rows;
          columns.eliminate_rows(first, smaller(first + block_rows, columns.end_row()));
        });
  }
}

template <class Panel>
void update_after_panel(const crew& workers, const Panel& columns) {
  const int corner = columns.end_column() & -strip_rows;
  const int order = columns.end_row() - corner;
  const auto update = [&](int row, int first_column, int end_column) {
    columns.update({row, smaller(row + update_block_rows, columns.end_row()),
                    larger(first_column, columns.end_column()), end_column});
  };
  const crew used = workers.at_most(columns.width() * triangle_size(order) / thread_products);
  if (used.size == 1) {
    for (int row = corner; row < columns.end_row(); row += update_block_rows) {
      update(row, corner, columns.end_row());
    }
    return;
  }
  // The blocks go from the bottom up, so that the last are short and workers finish together.
  const int block_columns = larger(round_up(order / (4 * used.size), strip_rows), 4 * strip_rows);
  const int across = ceil_div(order, block_columns);
  const int down = ceil_div(order, update_block_rows);
  used.share(across * down, [&](int block, int /*worker*/) {
    const int column = corner + block % across * block_columns;
    update(corner + (down - 1 - block / across) * update_block_rows, column,
           column + block_columns);
  });
}

/// Panels are about equal, end with a strip where they can, and never split a pair.
inline int next_panel_width(const front_columns& front, int widest, int column,
                            const pivot_table& pivots) {
  if (front.pivot_count <= widest) {
    return front.pivot_count;
  }
  const int padding = padding_for(front.order);
  const int share = ceil_div(front.pivot_count, ceil_div(front.pivot_count, widest));
  const int width = round_up(padding + share, strip_rows) - padding;
  return pivots.opens_pair(column + width - 1) ? width - 1 : width;
}

inline void eliminate_large(const crew& workers, front_columns front, int column,
                            const pivot_table& pivots, double* scratch) {
  const int widest = panel_width_for(front.order);
  while (front.pivot_count > 0) {
    const int width = next_panel_width(front, widest, column, pivots);
    const panel columns{front, column, width, pivots, scratch};
    eliminate_panel(workers, columns);
    update_after_panel(workers, columns);
    front = front.after(width);
    column += width;
  }
}

/// Adds `from[i]` to `to[rows[i]]`, for i from `first` up to `end`, and leaves zeros behind.
inline void move_rows(double* from, const int* rows, int first, int end, double* to) {
  const auto move_one = [&](int i) {
    to[rows[i]] += from[i];
    from[i] = 0;
  };
  // Packs are counted from the end, so that every column takes the same branches.
  int i = first;
  for (; ((end - i) & (pack_lanes - 1)) != 0; ++i) {
    move_one(i);
  }
  for (; i < end; i += pack_lanes) {
    if (rows[i + pack_lanes - 1] - rows[i] == pack_lanes - 1) {
      double* const target = to + rows[i];
      store_pack(target, load_pack(target) + load_pack(from + i));
      store_pack(from + i, pack{});
    } else {
      SADDLE_HOST_UNROLL
      for (int k = 0; k < pack_lanes; ++k) {
        move_one(i + k);
      }
    }
  }
}

/// Adds a packed update matrix to its parent, and leaves zeros behind.
inline void hand_over_large(const crew& workers, double* update, int order, const int* rows,
                            const front_columns& parent) {
  constexpr int block_columns = 32;
  workers.at_most(triangle_size(order) / thread_entries)
      .share(ceil_div(order, block_columns), [&](int block, int /*worker*/) {
        const int end = smaller((block + 1) * block_columns, order);
        for (int column = block * block_columns; column < end; ++column) {
          move_rows(update + column_origin(order, column), rows, column, order,
                    parent(rows[column]));
        }
      });
}

}  // namespace saddle::detail::direct
