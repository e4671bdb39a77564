#pragma once

#include <cmath>

#include <saddle/batched/detail/shared/host_simd.hpp>
#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/dense_update.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/pivots.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>
#include <saddle/direct/detail/numeric/host/tile.hpp>

// Eliminates some consecutive columns of a large front. It works in strips, so that L and W = L D
// are left packed for the update of the other columns.
namespace saddle::detail::direct {

/// A panel may be this much wider than was asked, so as to end with a strip.
inline constexpr int panel_slack = tallest_strip_rows;

/// A pivot is judged against the first rows of its panel alone, so that threads can share the rest.
inline constexpr int panel_head_rows = update_depth + panel_slack;

/// A wide panel has fewer passes over the rest of the front, but needs more scratch.
constexpr int panel_width_for(int order) {
  return smaller(larger(order / 8, 48), update_depth);
}

inline size_type panel_scratch_size(const planned_front& front) {
  const int width = smaller(panel_width_for(front.order()) + panel_slack, front.pivot_count);
  return front.is_small() ? 0 : 2 * strips::size_for(front.order(), width);
}

/// The columns that one strip has on the diagonal, in some whole strips of rows.
struct panel_group {
  int first_column;
  int end_column;
  int first_row;
  int end_row;
  bool finds_pivots;
};

/// Its rows and columns are counted from its padding.
class panel {
 public:
  /// The first columns of `front`, of which the first is `first_column` of the matrix.
  panel(const front_columns& front, int first_column, int width, const pivot_table& pivots,
        double* scratch)
      : front_{front},
        padding_{padding_for(front.order)},
        column_shift_{first_column - padding_},
        pivots_{pivots},
        w_{scratch, width},
        l_{scratch + strips::size_for(front.order, width), width} {}

  [[nodiscard]] int width() const { return w_.depth; }
  [[nodiscard]] int end_column() const { return padding_ + width(); }
  [[nodiscard]] int end_row() const { return padding_ + front_.order; }

  /// The head, which begins at row 0 and finds the pivots, must come before any other rows.
  [[gnu::noinline]] void eliminate_rows(int first_row, int end_row) const {
    for (int start = 0; start < end_column(); start += strip_rows) {
      const panel_group part{larger(start, padding_), smaller(start + strip_rows, end_column()),
                             larger(first_row, start), end_row, first_row == 0};
      load(part);
      for (int column = part.first_column; column < part.end_column; ++column) {
        if (closes_pair(column)) {
          eliminate_pair(part, column - 1);
        } else if (!pivots_.opens_pair(column_shift_ + column)) {
          eliminate_column(part, column);
        }
      }
    }
  }

  [[gnu::noinline]] void update(lower_block block) const {
    subtract_block({w_.strip_at(block.first_row), width()}, l_, block, front_, padding_);
  }

 private:
  [[nodiscard]] bool closes_pair(int column) const {
    return column > padding_ && pivots_.opens_pair(column_shift_ + column - 1);
  }

  [[nodiscard]] double* front_at(int row, int column) const {
    return front_(column - padding_) + (row - padding_);
  }
  [[nodiscard]] double* strip_of(strips matrix, int row, int column) const {
    return matrix.strip_at(row, column - padding_);
  }
  [[nodiscard]] double* entry_of(strips matrix, int row, int column) const {
    return strip_of(matrix, row & -strip_rows, column) + (row & (strip_rows - 1));
  }

  /// Brings the group into `w_`, less what the columns before it give. A pair that ends in this
  /// group is not among those.
  void load(const panel_group& part) const {
    tile_target target{{}, w_.stride()};
    for (int column = part.first_column; column < part.end_column; ++column) {
      const int row = larger(part.first_row, column);
      w_.fill_column(column - padding_, front_at(row, column), row, part.end_row);
      target.columns[column & (strip_rows - 1)] = strip_of(w_, part.first_row, column);
    }
    const int depth = part.first_column - padding_ - (closes_pair(part.first_column) ? 1 : 0);
    if (depth > 0) {
      subtract_tiles(
          {w_.strip_at(part.first_row), w_.stride(), l_.strip_at(part.first_column), depth}, target,
          (part.end_row - part.first_row) / strip_rows, false);
    }
  }

  [[nodiscard]] double largest_below(const panel_group& part, int column) const {
    pack largest{};
    const double* strip = strip_of(w_, part.first_row, column);
    for (int row = part.first_row + strip_rows; row < part.end_row; row += strip_rows) {
      strip += w_.stride();
      SADDLE_HOST_UNROLL
      for (int k = 0; k < strip_rows; k += pack_lanes) {
        const pack size = magnitude(load_pack(strip + k));
        largest = size > largest ? size : largest;
      }
    }
    double result = 0;
    for (int lane = 0; lane < pack_lanes; ++lane) {
      result = larger(result, largest[lane]);
    }
    for (int row = column + 1; row < part.first_row + strip_rows; ++row) {
      result = larger(result, std::fabs(*entry_of(w_, row, column)));
    }
    return result;
  }

  SADDLE_INLINE void eliminate_column(const panel_group& part, int column) const {
    const double* const pivot = entry_of(w_, column, column);
    const double inverse = part.finds_pivots
                               ? pivots_.invert(column_shift_ + column, *pivot,
                                                [&] { return largest_below(part, column); })
                               : pivots_.inverse_diagonal[column_shift_ + column];
    with_order<1, strip_rows>(part.end_column - column, [&]<int Count> {
      divide_and_subtract<Count>(part, column, pivot, inverse);
    });
  }

  /// One pass finds a column of L, and subtracts it from the `Count` - 1 columns after it.
  template <int Count>
  SADDLE_INLINE void divide_and_subtract(const panel_group& part, int column, const double* pivot,
                                         double inverse) const {
    double multipliers[Count] = {};
    SADDLE_HOST_UNROLL
    for (int j = 1; j < Count; ++j) {
      multipliers[j] = pivot[j] * inverse;
    }
    const size_type stride = w_.stride();
    double* w = strip_of(w_, part.first_row, column);
    double* l = strip_of(l_, part.first_row, column);
    double* const target = front_(column - padding_);
    for (int row = part.first_row; row < part.end_row;
         row += strip_rows, w += stride, l += stride) {
      SADDLE_HOST_UNROLL
      for (int k = 0; k < strip_rows; k += pack_lanes) {
        const pack entries = in_register(load_pack(w + k));
        SADDLE_HOST_UNROLL
        for (int j = 1; j < Count; ++j) {
          double* const later = w + j * strip_rows + k;
          store_pack(later, load_pack(later) - entries * multipliers[j]);
        }
        store_pack(l + k, entries * inverse);
        store_from_diagonal(target, row + k - padding_, column - padding_, entries * inverse);
      }
    }
  }

  /// The lanes that lie above the diagonal land on it, since the solve never reads it.
  SADDLE_INLINE static void store_from_diagonal(double* target, int row, int diagonal,
                                                pack values) {
    if (row >= diagonal) [[likely]] {
      store_pack(target + row, values);
      return;
    }
    SADDLE_HOST_UNROLL
    for (int lane = 1; lane < pack_lanes; ++lane) {
      target[larger(row + lane, diagonal)] = values[lane];
    }
  }

  [[gnu::noinline]] void eliminate_pair(const panel_group& part, int first) const {
    const int second = first + 1;
    if (part.finds_pivots) {
      pivots_.invert_pair(column_shift_ + first,
                          {*entry_of(w_, first, first), *entry_of(w_, second, first),
                           *entry_of(w_, second, second)});
    }
    const pivot_pair inverse = pivots_.inverse_pair(column_shift_ + first);
    for (int row = part.first_row; row < part.end_row; row += pack_lanes) {
      double* const w = entry_of(w_, row, first);
      const pack a = load_pack(w);
      const pack b = load_pack(w + strip_rows);
      const pack l[] = {a * inverse.first + b * inverse.beside,
                        a * inverse.beside + b * inverse.second};
      for (int k = 0; k < 2; ++k) {
        store_pack(entry_of(l_, row, first + k), l[k]);
        store_from_diagonal(front_(first + k - padding_), row - padding_, second - padding_, l[k]);
      }
    }
    if (part.finds_pivots) {
      *front_at(second, first) = 0;
    }
    subtract_pair(part, first);
  }

  void subtract_pair(const panel_group& part, int first) const {
    tile_target target{{}, w_.stride()};
    for (int column = first + 2; column < part.end_column; ++column) {
      target.columns[column & (strip_rows - 1)] = strip_of(w_, part.first_row, column);
    }
    if (first + 2 < part.end_column) {
      subtract_tiles({strip_of(w_, part.first_row, first), w_.stride(),
                      strip_of(l_, part.first_column & -strip_rows, first), 2},
                     target, (part.end_row - part.first_row) / strip_rows, false);
    }
  }

  front_columns front_;
  int padding_;
  int column_shift_;
  pivot_table pivots_;
  strips w_;
  strips l_;
};

}  // namespace saddle::detail::direct
