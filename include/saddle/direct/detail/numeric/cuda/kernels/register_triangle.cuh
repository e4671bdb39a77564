#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>

// What the fronts that are eliminated in registers share, symmetric or not.
namespace saddle::detail::direct::cuda_fronts {

/// What a team reports on. Of those that share a panel, one has the pivots, and some have rows of
/// L.
enum class team_duty : std::uint8_t { pivots, rows, none };

/// What an eliminated column is left holding.
enum class kept_columns : bool { l, l_times_d };

[[nodiscard]] __device__ inline bool has_quick_reciprocal(double value) {
  return (std::fabs(value) > 0x1p-1000) & (std::fabs(value) < 0x1p1000);
}

/// Within an ulp. A division takes twice as long, and has a branch that nothing can overlap.
[[nodiscard]] __device__ inline double quick_reciprocal(double value) {
  double guess = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
  const double error = fma(-value, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
}

/// A triangle in the registers of a warp or a block, whose threads deal out its rows and columns in
/// turn. Columns below `FirstColumn` are left out.
template <class Entry, int RowThreads, int ColumnThreads, int Order, int FirstColumn>
class register_triangle {
 public:
  static constexpr int row_threads = RowThreads;
  static constexpr int threads = RowThreads * ColumnThreads;
  static constexpr int row_slots = Order / RowThreads;
  static constexpr int column_slots = Order / ColumnThreads;
  static constexpr int order = Order;
  static constexpr int first_column = FirstColumn;

  [[nodiscard]] __device__ static int rank() {
    return threads == warp_lanes ? lane_index() : thread_index();
  }

  __device__ static void synchronize() {
    if constexpr (threads == warp_lanes) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  /// Neighbouring lanes share a row, so that a warp's read of the board takes one pass.
  [[nodiscard]] __device__ static int row_of(int slot) {
    return slot * RowThreads + lane_index() / lanes_of_row;
  }
  [[nodiscard]] __device__ static int column_of(int slot) {
    return slot * ColumnThreads + rank() / warp_lanes * lanes_of_row + lane_index() % lanes_of_row;
  }

  [[nodiscard]] __device__ static bool is_in_triangle(int row_slot, int column_slot) {
    return row_slot + 1 < slots_in_column(column_slot) ||
           row_of(row_slot) <= column_of(column_slot);
  }

  /// Calls `visit(entry, row_slot, column_slot)`, at least for this thread's columns below `end`.
  template <class Visit>
  __device__ __forceinline__ void for_each_entry(int end, const Visit& visit) {
#pragma unroll
    for (int j = first_slot; j < column_slots; ++j) {
      if (j * ColumnThreads < end) {
#pragma unroll
        for (int i = 0; i < slots_in_column(j); ++i) {
          visit(entries_[i][j], i, j);
        }
      }
    }
  }

 protected:
  static constexpr int lanes_of_row = warp_lanes / RowThreads;
  static constexpr int first_slot = FirstColumn / ColumnThreads;

  [[nodiscard]] __device__ static constexpr int slots_in_column(int slot) {
    return slot * ColumnThreads / RowThreads + 1;
  }

  __device__ __forceinline__ void publish(int slot, Entry* column) const {
#pragma unroll
    for (int i = 0; i < slots_in_column(slot); ++i) {
      column[row_of(i)] = entries_[i][slot];
    }
  }

  Entry entries_[row_slots][column_slots]{};
};

}  // namespace saddle::detail::direct::cuda_fronts
