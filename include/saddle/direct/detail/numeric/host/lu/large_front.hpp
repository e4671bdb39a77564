#pragma once

#include <algorithm>
#include <cstring>

#include <saddle/batched/detail/shared/host_simd.hpp>
#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/large_front.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

namespace saddle::detail::direct::host_lu {

/// A large front, each of whose planes is laid out as a symmetric one.
template <class Number>
struct planar_columns {
  front_columns first;
  /// From one plane to the next, in the pivot columns and in the others.
  size_type pivot_stride;
  size_type update_stride;

  [[nodiscard]] front_columns plane(int number) const {
    front_columns columns = first;
    columns.pivot_origin += number * pivot_stride;
    columns.update_origin += number * update_stride;
    return columns;
  }

  [[nodiscard]] planar_pointer<mirrored<Number>> operator()(int column) const {
    return {first(column), column < first.pivot_count ? pivot_stride : update_stride};
  }

  [[nodiscard]] planar_columns after(int count) const {
    return {first.after(count), pivot_stride, update_stride};
  }
};

/// Adds an update matrix to its parent, whichever way each is laid out, and leaves zeros behind.
template <class Entry, class From, class To>
void move_triangle(const From& update, int order, const int* rows, const To& parent) {
  for (int j = 0; j < order; ++j) {
    const auto from = update(j);
    const auto to = parent(rows[j]);
    for (int i = j; i < order; ++i) {
      to[rows[i]] = static_cast<Entry>(to[rows[i]]) + static_cast<Entry>(from[i]);
      from[i] = Entry{};
    }
  }
}

/// `Width` columns of a large update, from column `first`, in every plane. They share their indices
/// and their branches, which would otherwise cost more than the sums.
template <int Width, class Number>
SADDLE_INLINE void add_columns(const planar_columns<Number>& update, int first, const int* rows,
                               const planar_columns<Number>& parent) {
  const int order = update.first.order;
  const double* from[Width];
  planar_pointer<mirrored<Number>> to[Width];
  SADDLE_HOST_UNROLL
  for (int j = 0; j < Width; ++j) {
    from[j] = update.first(first + j);
    to[j] = parent(rows[first + j]);
  }
  const auto add_rows = [&]<class Rows>(int i, int columns) {
    const int row = rows[i];
    SADDLE_HOST_UNROLL
    for (int j = 0; j < columns; ++j) {
      SADDLE_HOST_UNROLL
      for (int plane = 0; plane < part_count<mirrored<Number>>; ++plane) {
        Rows sum;
        Rows term;
        double* const target = to[j].first + plane * to[j].stride + row;
        std::memcpy(&sum, target, sizeof(Rows));
        std::memcpy(&term, from[j] + plane * update.update_stride + i, sizeof(Rows));
        sum += term;
        std::memcpy(target, &sum, sizeof(Rows));
      }
    }
  };
  SADDLE_HOST_UNROLL
  for (int i = 0; i < Width; ++i) {
    add_rows.template operator()<double>(first + i, i + 1);
  }
  const auto is_run = [&](int i, int length) {
    return i + length <= order && rows[i + length - 1] - rows[i] == length - 1;
  };
  for (int i = first + Width; i < order;) {
    if (is_run(i, pack_lanes)) {
      add_rows.template operator()<pack>(i, Width);
      i += pack_lanes;
    } else if (is_run(i, 4)) {
      add_rows.template operator()<simd<double, 4>>(i, Width);
      i += 4;
    } else if (is_run(i, 2)) {
      add_rows.template operator()<simd<double, 2>>(i, Width);
      i += 2;
    } else {
      add_rows.template operator()<double>(i++, Width);
    }
  }
}

/// Adds a large front's update to its large parent, and leaves zeros behind.
template <class Number>
void move_planes(const crew& workers, const planar_columns<Number>& update, const int* rows,
                 const planar_columns<Number>& parent) {
  constexpr int width = 4 / part_count<Number>;
  constexpr int block_columns = 16;
  const int order = update.first.order;
  workers.at_most(2 * triangle_size(order) / thread_entries)
      .share(ceil_div(order, block_columns), [&, update, parent](int block, int /*worker*/) {
        const int first = block * block_columns;
        const int end = smaller(first + block_columns, order);
        int column = first;
        for (; column + width <= end; column += width) {
          add_columns<width>(update, column, rows, parent);
        }
        for (; column < end; ++column) {
          add_columns<1>(update, column, rows, parent);
        }
        for (int plane = 0; plane < part_count<mirrored<Number>>; ++plane) {
          const front_columns own = update.plane(plane);
          std::fill(own(first) + first, own(end - 1) + order, 0.0);
        }
      });
}

}  // namespace saddle::detail::direct::host_lu
