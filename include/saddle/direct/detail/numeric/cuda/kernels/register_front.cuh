#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/register_triangle.cuh>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>

namespace saddle::detail::direct::cuda_fronts {

/// The pivots that a team eliminates.
struct pivot_plan {
  interval pivots;
  /// As in `front_shape`.
  int last_column;
  pivot_inverses inverses;
  const std::int8_t* expected_signs;
  /// Whether this team writes the inverses.
  bool records;
};

[[nodiscard]] __device__ inline pivot_plan plan_pivots(const factor_job& job, interval pivots,
                                                       int last_column, team_duty duty) {
  return {pivots, last_column, job.inverses, job.matrix.expected_signs, duty == team_duty::pivots};
}

/// Each pivot costs one barrier: its column goes to a board in shared memory, and all threads
/// invert it. Entries beyond the diagonal are updated like the rest, and mean nothing.
template <int RowThreads, int ColumnThreads, int Order, int FirstColumn = 0>
class register_front
    : public register_triangle<double, RowThreads, ColumnThreads, Order, FirstColumn> {
  using base = register_triangle<double, RowThreads, ColumnThreads, Order, FirstColumn>;

 public:
  using base::column_of;
  using base::column_slots;
  using base::rank;
  using base::row_of;
  using base::synchronize;

  /// Two columns that ordinary pivots take in turn, and two for the others.
  static constexpr int board_size = 4 * Order;

  template <kept_columns Kept>
  __device__ __forceinline__ void eliminate(pivot_plan plan, double* board) {
#pragma unroll 1
    while (plan.pivots.size() > 0) {
      eliminate_ordinary<Kept>(plan, end_of_pairs(plan), board);
      if (plan.pivots.size() > 0) {
        eliminate_with_care<Kept>(plan, board + 2 * Order);
      }
    }
  }

 private:
  using base::entries_;
  using base::first_slot;
  using base::publish;
  using base::slots_in_column;

  /// No pivot from this one up is in a pair.
  [[nodiscard]] __device__ static int end_of_pairs(const pivot_plan& plan) {
    if (plan.inverses.pair_flags != nullptr) {
#pragma unroll 1
      for (int end = plan.pivots.high; end > plan.pivots.low; end -= warp_lanes) {
        const int pivot = end - 1 - lane_index();
        const unsigned openers =
            __ballot_sync(whole_warp, pivot >= plan.pivots.low &&
                                          plan.inverses.opens_pair(plan.last_column - pivot));
        if (openers != 0) {
          return end - lowest_lane(openers);
        }
      }
    }
    return plan.pivots.low;
  }

  /// Each warp looks at the whole column, so all agree without a barrier.
  template <int Slot>
  [[nodiscard]] __device__ __forceinline__ static bool needs_care(const pivot_plan& plan, int pivot,
                                                                  const double* column) {
    bool dwarfed = false;
#pragma unroll
    for (int first = FirstColumn; first < (Slot + 1) * ColumnThreads; first += warp_lanes) {
      const int row = first + lane_index();
      dwarfed |= (row < pivot) & is_dwarfed(column[pivot], column[row]);
    }
    return __any_sync(whole_warp, (dwarfed & (plan.expected_signs != nullptr)) |
                                      !has_quick_reciprocal(column[pivot]));
  }

  /// Takes pivots off the plan, down to `low` or to one that needs care. A step has no branch, so
  /// that its waits overlap: such a pivot is eliminated with multipliers of 0.
  template <kept_columns Kept, int Slot = column_slots - 1>
  __device__ __forceinline__ void eliminate_ordinary(pivot_plan& plan, int low, double* board) {
    const interval pivots{larger(low, Slot * ColumnThreads), plan.pivots.high};
    if (pivots.size() > 0) {
      double own_inverse = 1;
      int pivot = pivots.high;
      bool stops = false;
#pragma unroll 1
      do {
        --pivot;
        double* const column = board + pivot % 2U * Order;
        if (column_of(Slot) == pivot) {
          publish(Slot, column);
        }
        synchronize();
        stops = needs_care<Slot>(plan, pivot, column);
        const double reciprocal = quick_reciprocal(column[pivot]);
        const double inverse = stops ? 0 : reciprocal;
        own_inverse = column_of(Slot) == pivot ? inverse : own_inverse;
        subtract<Slot>(pivot, column, inverse);
      } while (!stops & (pivot > pivots.low));
      plan.pivots.high = stops ? pivot + 1 : pivot;
      if (interval{plan.pivots.high, pivots.high}.holds(column_of(Slot))) {
        finish_column<Kept, Slot>(plan, own_inverse);
      }
      if (stops) {
        return;
      }
    }
    if constexpr (Slot > first_slot) {
      eliminate_ordinary<Kept, Slot - 1>(plan, low, board);
    }
  }

  template <int Slot>
  __device__ __forceinline__ void subtract(int pivot, const double* column, double inverse) {
#pragma unroll
    for (int j = Slot; j >= first_slot; --j) {
      const double scaled = column[column_of(j)];
      subtract_from(j, column, (j < Slot || column_of(j) < pivot ? scaled : 0) * inverse);
    }
  }

  __device__ __forceinline__ void subtract_from(int slot, const double* column, double multiplier) {
#pragma unroll
    for (int i = 0; i < slots_in_column(slot); ++i) {
      entries_[i][slot] = fma(-column[row_of(i)], multiplier, entries_[i][slot]);
    }
  }

  template <kept_columns Kept, int Slot>
  __device__ __forceinline__ void finish_column(const pivot_plan& plan, double inverse) {
    if (plan.records && row_of(0) == 0) {
      plan.inverses.diagonal[plan.last_column - column_of(Slot)] = inverse;
    }
    if constexpr (Kept == kept_columns::l) {
#pragma unroll
      for (int i = 0; i < slots_in_column(Slot); ++i) {
        entries_[i][Slot] *= inverse;
      }
    }
  }

  /// Takes a pair off the plan, or a pivot that is dwarfed or of extreme size.
  template <kept_columns Kept>
  __device__ __forceinline__ void eliminate_with_care(pivot_plan& plan, double* columns) {
    const int top = plan.pivots.high - 1;
    const int column = plan.last_column - top;
    const bool is_pair = plan.inverses.opens_pair(column);
    const int low = is_pair ? top - 1 : top;
    synchronize();
#pragma unroll
    for (int j = first_slot; j < column_slots; ++j) {
      if (interval{low, top + 1}.holds(column_of(j))) {
        publish(j, columns + (top - column_of(j)) * Order);
      }
    }
    synchronize();
    const pivot_pair inverse =
        is_pair ? inverse_of({columns[top], columns[low], columns[Order + low]})
                : pivot_pair{1 / judged_pivot(columns + FirstColumn, top - FirstColumn,
                                              plan.expected_signs, column),
                             0, 0};
    if (plan.records && rank() == 0) {
      plan.inverses.record(column, inverse, is_pair);
    }
#pragma unroll 1
    for (int pivot = top; pivot >= low; --pivot) {
      const double* const own = columns + (top - pivot) * Order;
      const double* const other = columns + (pivot - low) * Order;
      const double diagonal = pivot == top ? inverse.first : inverse.second;
      const auto multiplier = [&](int row) {
        const double product = fma(inverse.beside, other[row], diagonal * own[row]);
        return row < low ? product : 0;
      };
#pragma unroll
      for (int j = first_slot; j < column_slots; ++j) {
        if (j * ColumnThreads < low) {
          subtract_from(j, own, multiplier(column_of(j)));
        }
        if (Kept == kept_columns::l && column_of(j) == pivot) {
#pragma unroll
          for (int i = 0; i < slots_in_column(j); ++i) {
            entries_[i][j] = multiplier(row_of(i));
          }
        }
      }
    }
    plan.pivots.high = low;
  }
};

}  // namespace saddle::detail::direct::cuda_fronts
