#pragma once

#include <saddle/batched/detail/solve/cuda/lanes.cuh>
#include <saddle/batched/detail/solve/cuda/system.cuh>
#include <saddle/batched/detail/solve/register_factor.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>

namespace saddle::detail::cuda_batched {

/// Rows in the registers of a group of lanes, and the parts of a step of LU on them. A lane keeps
/// rows l, l + Lanes, ... throughout, and pivoting exchanges only their positions.
///
/// A right-hand side is eliminated along with them, which saves its forward sweep. Every `column`
/// that is passed must be a constant once loops are unrolled.
template <class T, int Lanes, int Rows, int Columns>
class lazy_rows {
  static constexpr int row_bits = Lanes * Rows <= 128 ? 7 : 8;
  static constexpr unsigned row_mask = (1U << row_bits) - 1;
  static_assert(Lanes * Rows <= row_mask + 1);

 public:
  struct pivot {
    int row;
    int position;  // before the step
    T reciprocal;
  };

  T entries[Rows][Columns];
  T side[Rows];
  int positions[Rows];  // -1 past the last row

  [[nodiscard]] __device__ static int row_of(int slot) {
    return slot * Lanes + group_lane<Lanes>();
  }

  /// Chooses the pivot of step k in `column`, and gives its row position k.
  template <bool Pivoting>
  __device__ __forceinline__ pivot take_pivot(int k, int column) {
    if constexpr (!Pivoting) {
      return {k, k, broadcast<Lanes>(reciprocal_in(k, column), k)};
    } else {
      const pivot chosen = choose_pivot(k, column);
#pragma unroll
      for (int slot = 0; slot < Rows; ++slot) {
        positions[slot] = row_of(slot) == chosen.row ? k
                          : positions[slot] == k     ? chosen.position
                                                     : positions[slot];
      }
      return chosen;
    }
  }

  /// Finishes the `column` of step k. Rows that are finished get a multiplier of 0.
  __device__ __forceinline__ void scale(int k, int column, T reciprocal, T (&multipliers)[Rows]) {
#pragma unroll
    for (int slot = 0; slot < Rows; ++slot) {
      const bool below = positions[slot] > k;
      entries[slot][column] *= below ? reciprocal : T{1};
      multipliers[slot] = below ? entries[slot][column] : T{0};
    }
  }

  /// Subtracts multiples of the pivot row in the columns from `begin` to `end`, and moves them
  /// `Shift` places to the left.
  template <int Shift>
  __device__ __forceinline__ void subtract(int pivot_row, const T (&multipliers)[Rows], int begin,
                                           int end) {
    const T pivot_side = broadcast<Lanes>(
        from_slot(slot_of(pivot_row), [&](int slot) { return side[slot]; }), pivot_row);
#pragma unroll
    for (int slot = 0; slot < Rows; ++slot) {
      side[slot] -= multipliers[slot] * pivot_side;
    }
#pragma unroll
    for (int column = Shift; column < Columns; ++column) {
      if (column >= begin && column < end) {
        const T pivot_entry = broadcast<Lanes>(
            from_slot(slot_of(pivot_row), [&](int slot) { return entries[slot][column]; }),
            pivot_row);
#pragma unroll
        for (int slot = 0; slot < Rows; ++slot) {
          entries[slot][column - Shift] = entries[slot][column] - multipliers[slot] * pivot_entry;
        }
      }
    }
  }

 private:
  [[nodiscard]] __device__ static int slot_of(int row) {
    return static_cast<unsigned>(row) / Lanes;
  }

  template <class Get>
  __device__ __forceinline__ static auto from_slot(int wanted, Get get) {
    auto value = get(0);
#pragma unroll
    for (int slot = 1; slot < Rows; ++slot) {
      value = pick(slot == wanted, get(slot), value);
    }
    return value;
  }

  /// One 32-bit maximum, over a magnitude's leading bits with its row below them, nearly always
  /// settles the search. Meanwhile each lane inverts its own best entry.
  __device__ __forceinline__ pivot choose_pivot(int k, int column) const {
    constexpr unsigned candidate = 1U << 31U;
    unsigned keys[Rows];
    unsigned best = 0;
    T best_entry = 0;
#pragma unroll
    for (int slot = 0; slot < Rows; ++slot) {
      const T entry = entries[slot][column];
      const unsigned size = leading_magnitude_bits(entry);
      keys[slot] = positions[slot] >= k ? candidate | (size & ~row_mask) | row_of(slot) : 0;
      best_entry = slot == 0 ? entry : pick(keys[slot] > best, entry, best_entry);
      best = larger(best, keys[slot]);
    }
    best = group_max<Lanes>(best);
    const int row = static_cast<int>(best & row_mask);
    const pivot choice{
        row,
        broadcast<Lanes>(from_slot(slot_of(row), [&](int slot) { return positions[slot]; }), row),
        broadcast<Lanes>(pivot_reciprocal(best_entry), row)};
    bool close = false;
#pragma unroll
    for (int slot = 0; slot < Rows; ++slot) {
      close |= (keys[slot] ^ best) - 1 < row_mask;
    }
    if (__any_sync(whole_warp, close)) [[unlikely]] {
      return choose_pivot_exactly(k, column);
    }
    return choice;
  }

  /// Right in the lane that holds the row.
  __device__ __forceinline__ T reciprocal_in(int row, int column) const {
    return pivot_reciprocal(
        from_slot(slot_of(row), [&](int slot) { return entries[slot][column]; }));
  }

  /// The lowest position wins a tie, as in LAPACK.
  __device__ __forceinline__ pivot choose_pivot_exactly(int k, int column) const {
    pivot_search<T> search{largest<int>};
#pragma unroll
    for (int slot = 0; slot < Rows; ++slot) {
      if (positions[slot] >= k) {
        search.offer(entries[slot][column], positions[slot] << row_bits | row_of(slot));
      }
    }
    search.template settle<Lanes>();
    const int row = search.tag() & row_mask;
    return {row, search.tag() >> row_bits, broadcast<Lanes>(reciprocal_in(row, column), row)};
  }
};

/// LU of a whole system in the registers of a group of lanes. Each finished column goes back to the
/// system with its rows unmoved; `sources` says which row ended where.
///
/// An update writes each column into the registers of the one before it, so the pivot column is
/// always column 0 and the steps can be a loop. Unrolled, they would outgrow the instruction cache.
template <int Lanes, int Rows, int Columns, bool Pivoting, class T>
__device__ __forceinline__ void factor_lu_in_registers(const system_ref<T, false>& system) {
  constexpr int steps_per_width = 4;
  static_assert(Columns % steps_per_width == 0);
  const int order = system.order();
  lazy_rows<T, Lanes, Rows, Columns> rows;
#pragma unroll
  for (int slot = 0; slot < Rows; ++slot) {
    const int row = rows.row_of(slot);
    rows.positions[slot] = row < order ? row : -1;
    rows.side[slot] = row < order ? system.side()[row] : T{0};
#pragma unroll
    for (int column = 0; column < Columns; ++column) {
      rows.entries[slot][column] = row < order && column < order ? system(row, column) : T{0};
    }
  }

  int k = 0;
#pragma unroll
  for (int width = Columns; width > 0; width -= steps_per_width) {
#pragma unroll 1
    for (; k < order - (width - steps_per_width); ++k) {
      const auto pivot = rows.template take_pivot<Pivoting>(k, 0);
      T multipliers[Rows];
      rows.scale(k, 0, pivot.reciprocal, multipliers);
#pragma unroll
      for (int slot = 0; slot < Rows; ++slot) {
        if (rows.positions[slot] >= 0) {
          system(rows.row_of(slot), k) = rows.entries[slot][0];
        }
      }
      if (group_lane<Lanes>() == 0) {
        system.pivots()[k] = pivot.position + 1;
        system.sources()[k] = pivot.row;
      }
      rows.template subtract<1>(pivot.row, multipliers, 1, width);
    }
  }
#pragma unroll
  for (int slot = 0; slot < Rows; ++slot) {
    if (rows.positions[slot] >= 0) {
      system.side()[rows.row_of(slot)] = rows.side[slot];
    }
  }
}

}  // namespace saddle::detail::cuda_batched
