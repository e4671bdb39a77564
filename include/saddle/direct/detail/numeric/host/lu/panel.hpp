#pragma once

#include <atomic>

#include <saddle/batched/detail/shared/host_simd.hpp>
#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/dense_update.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/lu/large_front.hpp>
#include <saddle/direct/detail/numeric/host/lu/number_pack.hpp>
#include <saddle/direct/detail/numeric/host/panel.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>
#include <saddle/direct/detail/numeric/host/tile.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>

// Eliminates some consecutive columns of a large front, and their mirror images. Each half is left
// packed in strips, before and after its division by the pivots, for the update of the rest.
namespace saddle::detail::direct::host_lu {

/// Its rows and columns are counted from its padding. Half 0 is below the diagonal.
template <class Number>
class lu_panel {
 public:
  static constexpr int parts = part_count<Number>;
  /// Its scratch, in symmetric panels of the same width.
  static constexpr int scratch_multiple = parts * (1 + parts);

  lu_panel(const planar_columns<Number>& front, int first_column, int width,
           const lu_pivots<Number>& pivots, double* scratch)
      : front_{front},
        padding_{padding_for(front.first.order)},
        column_shift_{first_column - padding_},
        width_{width},
        pivots_{pivots},
        scratch_{scratch},
        operand_size_{strips::size_for(front.first.order, parts * width)} {}

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int end_column() const { return padding_ + width_; }
  [[nodiscard]] int end_row() const { return padding_ + front_.first.order; }

  /// The head, which begins at row 0 and finds the pivots, must come before any other rows.
  [[gnu::noinline]] void eliminate_rows(int first_row, int end_row) const {
    for (int start = 0; start < end_column(); start += strip_rows) {
      panel_group part{larger(start, padding_), smaller(start + strip_rows, end_column()),
                       larger(first_row, start), end_row, first_row == 0};
      load(part, 0);
      load(part, 1);
      pack largest[2][strip_rows];
      if (part.finds_pivots) {
        eliminate_diagonal_strip(part, largest);
        part.first_row += strip_rows;
      }
      with_order<1, strip_rows>(part.end_column - part.first_column, [&]<int Count> {
        eliminate_strips<Count>(part, 0, largest[0]);
        eliminate_strips<Count>(part, 1, largest[1]);
      });
    }
  }

  [[gnu::noinline]] void update(lower_block block) const {
    for (int plane = 0; plane < 2 * parts; ++plane) {
      const int half = plane / parts;
      subtract_block({w(half).strip_at(block.first_row), parts * width_},
                     l(1 - half, plane % parts), block, front_.plane(plane), padding_);
    }
  }

 private:
  using numbers = number_pack<Number>;
  /// From a column of a strip to the next.
  static constexpr int pitch = parts * strip_rows;

  [[nodiscard]] strips w(int half) const {
    return {scratch_ + half * operand_size_, parts * width_};
  }
  /// The multipliers, as the operand for one part of a product.
  [[nodiscard]] strips l(int half, int part) const { return w(2 + half * parts + part); }

  [[nodiscard]] double* strip_of(strips matrix, int row, int column) const {
    return matrix.strip_at(row, parts * (column - padding_));
  }

  /// Brings one half of the group into `w`, less what the columns before it give.
  void load(const panel_group& part, int half) const {
    for (int k = 0; k < parts; ++k) {
      const front_columns from = front_.plane(half * parts + k);
      tile_target target{{}, w(half).stride()};
      for (int column = part.first_column; column < part.end_column; ++column) {
        const int row = larger(part.first_row, column);
        w(half).fill_column(parts * (column - padding_) + k,
                            from(column - padding_) + (row - padding_), row, part.end_row);
        target.columns[column & (strip_rows - 1)] =
            strip_of(w(half), part.first_row, column) + k * strip_rows;
      }
      if (const int depth = parts * (part.first_column - padding_); depth > 0) {
        subtract_tiles({w(half).strip_at(part.first_row), w(half).stride(),
                        l(1 - half, k).strip_at(part.first_column), depth},
                       target, (part.end_row - part.first_row) / strip_rows, false);
      }
    }
  }

  /// Stores multipliers as operands, at the place that `in_w` has in `w(half)`.
  SADDLE_INLINE void store_operands(double* in_w, int half, const numbers& multipliers) const {
    SADDLE_HOST_UNROLL
    for (int k = 0; k < parts; ++k) {
      multipliers.operand_for(k).store(in_w + (l(half, k).data - w(half).data));
    }
  }

  /// Finds the group's pivots, and begins each column's `largest`.
  void eliminate_diagonal_strip(const panel_group& part, pack (&largest)[2][strip_rows]) const {
    const pack lanes = make_simd<double, pack_lanes>([](int lane) { return lane; });
    for (int column = part.first_column; column < part.end_column; ++column) {
      const int diagonal = column - part.first_row;
      double* const own[] = {strip_of(w(0), part.first_row, column),
                             strip_of(w(1), part.first_row, column)};
      const Number inverse = pivots_.inverse_of(number_at<Number>(own[0] + diagonal));
      pivots_.inverse_diagonal[column_shift_ + column] = inverse;
      SADDLE_HOST_UNROLL
      for (int half = 0; half < 2; ++half) {
        pack sizes{};
        SADDLE_HOST_UNROLL
        for (int k = 0; k < strip_rows; k += pack_lanes) {
          const numbers entries = numbers::load(own[half] + k);
          for (int j = 1; j < part.end_column - column; ++j) {
            numbers later = numbers::load(own[half] + j * pitch + k);
            later.subtract_product(entries,
                                   number_at<Number>(own[1 - half] + diagonal + j) * inverse);
            later.store(own[half] + j * pitch + k);
          }
          const pack raised = entries.sizes_or(sizes);
          sizes = lanes > static_cast<double>(diagonal - k) ? raised : sizes;
          const numbers multipliers = entries.times(inverse);
          store_operands(own[half] + k, half, multipliers);
        }
        largest[half][column - part.first_column] = sizes;
      }
    }
    // Only now, so that the next pivot waits for none of this.
    for (int column = part.first_column; column < part.end_column; ++column) {
      const auto target = front_(column - padding_) + (part.first_row - padding_);
      const double* const below = strip_of(l(0, 0), part.first_row, column);
      const double* const above = strip_of(l(1, 0), part.first_row, column);
      for (int i = column - part.first_row + 1; i < strip_rows; ++i) {
        target[i] = {multiplier_at(below + i), multiplier_at(above + i)};
      }
    }
  }

  /// Below the diagonal strip, a pack of rows takes all `Count` columns in registers.
  template <int Count>
  [[gnu::noinline]] void eliminate_strips(const panel_group& part, int half,
                                          const pack* largest_above) const {
    const double* const mirror =
        strip_of(l(1 - half, 0), part.first_column & -strip_rows, part.first_column) +
        (part.first_column & (strip_rows - 1));
    const Number* const inverses = pivots_.inverse_diagonal + (column_shift_ + part.first_column);
    const front_columns first_plane = front_.plane(half * parts);
    const size_type plane_stride = front_.pivot_stride;
    const size_type step = w(half).stride();
    pack largest[Count];
    double* targets[Count];
    SADDLE_HOST_UNROLL
    for (int j = 0; j < Count; ++j) {
      largest[j] = part.finds_pivots ? largest_above[j] : pack{};
      targets[j] = first_plane(part.first_column + j - padding_);
    }
    double* const first = strip_of(w(half), part.first_row, part.first_column);
    for (int k = 0; k < (part.end_row - part.first_row) / pack_lanes; ++k) {
      double* const own = first + pack_offset(k, step);
      const int row = part.first_row - padding_ + k * pack_lanes;
      numbers entries[Count];
      SADDLE_HOST_UNROLL
      for (int j = 0; j < Count; ++j) {
        entries[j] = numbers::load(own + j * pitch);
        SADDLE_HOST_UNROLL
        for (int before = 0; before < j; ++before) {
          entries[j].subtract_product(entries[before], multiplier_at(mirror + before * pitch + j));
        }
        entries[j].store(own + j * pitch);
        largest[j] = entries[j].sizes_or(largest[j]);
        const numbers multipliers = entries[j].times(inverses[j]);
        store_operands(own + j * pitch, half, multipliers);
        SADDLE_HOST_UNROLL
        for (int p = 0; p < parts; ++p) {
          store_pack(targets[j] + p * plane_stride + row, multipliers.parts[p]);
        }
      }
    }
    SADDLE_HOST_UNROLL
    for (int j = 0; j < Count; ++j) {
      mirrored<double>& both = pivots_.largest[column_shift_ + part.first_column + j];
      record(half == 0 ? both.below : both.above, largest_lane<pack_lanes>(largest[j]),
             part.finds_pivots);
    }
  }

  /// The operand for the real part of a product holds the conjugates.
  [[nodiscard]] SADDLE_INLINE static Number multiplier_at(const double* operand) {
    Number multiplier = number_at<Number>(operand);
    if constexpr (parts == 2) {
      multiplier.imag = -multiplier.imag;
    }
    return multiplier;
  }

  /// Threads share the rows after the head, and a maximum is the same in any order.
  SADDLE_INLINE static void record(double& largest, double size, bool is_first) {
    if (is_first) {
      largest = size;
      return;
    }
    const std::atomic_ref<double> shared{largest};
    for (double seen = shared.load(); size > seen && !shared.compare_exchange_weak(seen, size);) {
    }
  }

  planar_columns<Number> front_;
  int padding_;
  int column_shift_;
  int width_;
  lu_pivots<Number> pivots_;
  double* scratch_;
  size_type operand_size_;
};

}  // namespace saddle::detail::direct::host_lu
