#pragma once

#include <algorithm>
#include <concepts>
#include <utility>

#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// Solves with one front's columns of L, or with their transpose, for one right-hand side.
namespace saddle::detail::direct {

/// A small front's share of a right-hand side. Its rows are counted back from the last, which is 1,
/// so that one piece of straight code serves every order.
template <class Number>
struct small_side {
  int order;
  int update_count;
  /// Where its L, and its entries in the whole vector, would end if every row were a pivot's.
  factor_pointer<Number> l_end;
  Number* x_end;
  /// The end of its own vector.
  Number* local_end;
  /// Its update row k is `outer[rows_end[-k]]`.
  Number* outer;
  const int* rows_end;

  [[nodiscard]] Number l(int row, int column) const {
    return l_end[-triangle_size(column - 2) - row];
  }
  [[nodiscard]] Number& x(int row) const { return x_end[-row]; }
};

/// Goes up from the last row, taking each value from the front's vector and leaving a zero. On the
/// way back it solves, and adds the update rows to `outer`.
template <int Row = 1, class Number>
SADDLE_INLINE void forward_small(const small_side<Number>& side, Number* values) {
  values[Row] = std::exchange(side.local_end[-Row], 0);
  if constexpr (Row < largest_small_order) {
    if (Row < side.order) {
      forward_small<Row + 1>(side, values);
    }
  }
  if (Row <= side.update_count) {
    side.outer[side.rows_end[-Row]] += values[Row];
    return;
  }
  const Number solved = side.x(Row) += values[Row];
  SADDLE_HOST_UNROLL
  for (int i = Row - 1; i >= 1; --i) {
    values[i] -= side.l(i, Row) * solved;
  }
}

/// Leaves all the rows' solutions in the front's vector, for the children.
template <int Row = 1, class Number>
SADDLE_INLINE void backward_small(const small_side<Number>& side, Number* values) {
  if (Row <= side.update_count) {
    values[Row] = side.outer[side.rows_end[-Row]];
  } else {
    Number sum = side.x(Row);
    SADDLE_HOST_UNROLL
    for (int i = 1; i < Row; ++i) {
      sum -= side.l(i, Row) * values[i];
    }
    values[Row] = side.x(Row) = sum;
  }
  side.local_end[-Row] = values[Row];
  if constexpr (Row < largest_small_order) {
    if (Row < side.order) {
      backward_small<Row + 1>(side, values);
    }
  }
}

/// `Width` consecutive columns of a large front's L, which stay in the cache for every side.
template <class Number, int Width>
class column_group {
 public:
  column_group(factor_pointer<Number> l, int order, int first) : first_{first}, order_{order} {
    SADDLE_HOST_UNROLL
    for (int j = 0; j < Width; ++j) {
      columns_[j] = l + column_origin(order, first + j);
    }
  }

  SADDLE_INLINE void forward(Number* local) const {
    Number solved[Width];
    SADDLE_HOST_UNROLL
    for (int j = 0; j < Width; ++j) {
      local[first_ + j] = solved[j] = less_products(local[first_ + j], first_ + j, solved, j);
    }
    int row = first_ + Width;
    for (; row < packs_start(); ++row) {
      local[row] = less_products(local[row], row, solved, Width);
    }
    if constexpr (uses_packs) {
      for (; row < order_; row += pack_lanes) {
        pack sum = load_pack(local + row);
        SADDLE_HOST_UNROLL
        for (int j = 0; j < Width; ++j) {
          sum -= load_pack(columns_[j] + row) * solved[j];
        }
        store_pack(local + row, sum);
      }
    }
  }

  SADDLE_INLINE void backward(Number* local) const {
    Number solved[Width];
    if constexpr (uses_packs) {
      pack sums[Width] = {};
      for (int row = order_ - pack_lanes; row >= first_ + Width; row -= pack_lanes) {
        const pack known = load_pack(local + row);
        SADDLE_HOST_UNROLL
        for (int j = 0; j < Width; ++j) {
          sums[j] += load_pack(columns_[j] + row) * known;
        }
      }
      SADDLE_HOST_UNROLL
      for (int j = 0; j < Width; ++j) {
        solved[j] = local[first_ + j] - sum_of_lanes(sums[j]);
      }
    } else {
      std::copy_n(local + first_, Width, solved);
    }
    for (int row = packs_start() - 1; row >= first_ + Width; --row) {
      SADDLE_HOST_UNROLL
      for (int j = 0; j < Width; ++j) {
        solved[j] -= columns_[j][row] * local[row];
      }
    }
    SADDLE_HOST_UNROLL
    for (int i = Width - 1; i >= 0; --i) {
      local[first_ + i] = solved[i];
      SADDLE_HOST_UNROLL
      for (int j = 0; j < i; ++j) {
        solved[j] -= columns_[j][first_ + i] * solved[i];
      }
    }
  }

 private:
  static constexpr bool uses_packs = std::same_as<Number, double>;

  /// Packs are counted from the last row, so that each group loads just what another has stored.
  [[nodiscard]] int packs_start() const {
    return uses_packs ? first_ + Width + ((order_ - first_ - Width) & (pack_lanes - 1)) : order_;
  }

  SADDLE_INLINE Number less_products(Number sum, int row, const Number* solved, int count) const {
    SADDLE_HOST_UNROLL
    for (int j = 0; j < count; ++j) {
      sum -= columns_[j][row] * solved[j];
    }
    return sum;
  }

  SADDLE_INLINE static double sum_of_lanes(pack x) {
    double sums[2] = {x[0], x[1]};
    SADDLE_HOST_UNROLL
    for (int lane = 2; lane < pack_lanes; ++lane) {
      sums[lane % 2] += x[lane];
    }
    return sums[0] + sums[1];
  }

  factor_pointer<Number> columns_[Width];
  int first_;
  int order_;
};

inline constexpr int widest_column_group = 4;

/// Visits the groups of the columns from `first` up to `end`, in either direction.
template <class Number, bool Backward, int Width = widest_column_group, class Visit>
SADDLE_INLINE void for_each_group(factor_pointer<Number> l, int order, int first, int end,
                                  const Visit& visit) {
  for (; end - first >= Width; (Backward ? end -= Width : first += Width)) {
    visit(column_group<Number, Width>{l, order, Backward ? end - Width : first});
  }
  if constexpr (Width > 1) {
    for_each_group<Number, Backward, Width / 2>(l, order, first, end, visit);
  }
}

}  // namespace saddle::detail::direct
