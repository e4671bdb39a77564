#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/lu_job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/register_triangle.cuh>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>

// Elimination of mirrored entries, by a thread in shared memory, or by a warp or a block in
// registers.
namespace saddle::detail::direct::cuda_fronts {

/// A pivot near either end of the range of a double counts as 0, or as infinite.
struct by_quick_reciprocal {
  __device__ double operator()(double x) const { return quick_reciprocal(x); }
};

template <class Number>
__device__ void eliminate_tiny(const lu_job<Number>& job, const front_shape& shape,
                               mirrored<Number>* packed) {
#pragma unroll 1
  for (int pivot = shape.order - 1; pivot >= shape.updates; --pivot) {
    const mirrored<Number>* const own = packed + triangle(pivot);
    const Number inverse = job.pivots.inverse_of(own[pivot].below, by_quick_reciprocal{});
    mirrored<double> most{};
#pragma unroll 1
    for (int k = 0; k < pivot; ++k) {
      const mirrored<Number> multiplier = own[k] * inverse;
      job.factors[shape.factor + triangle(pivot - 1) + k] = multiplier;
      take_in(most, own[k]);
      mirrored<Number>* const target = packed + triangle(k);
#pragma unroll 1
      for (int row = 0; row <= k; ++row) {
        target[row] = eliminated(target[row], own[row], multiplier);
      }
    }
    job.pivots.inverse_diagonal[shape.column_of(pivot)] = inverse;
    job.pivots.largest[shape.column_of(pivot)] = most;
  }
}

/// The pivots that a team eliminates.
template <class Number>
struct team_pivots {
  interval pivots;
  /// As in `front_shape`.
  int last_column;
  const lu_pivots<Number>& results;
  team_duty duty;
};

template <class Number>
[[nodiscard]] __device__ team_pivots<Number> plan_pivots(const lu_job<Number>& job, interval pivots,
                                                         int last_column, team_duty duty) {
  return {pivots, last_column, job.pivots, duty};
}

/// The bits of sizes are in the order of the sizes, so the result is the same in any order.
__device__ inline void raise_to(double& shared, double size) {
  atomicMax(reinterpret_cast<unsigned long long*>(&shared),
            static_cast<unsigned long long>(__double_as_longlong(size)));
}

/// Each pivot costs one barrier: its column goes to a board in shared memory, and all threads
/// invert it. Entries beyond the diagonal are updated like the rest, and mean nothing.
template <class Number, int RowThreads, int ColumnThreads, int Order, int FirstColumn = 0>
class lu_register_front
    : public register_triangle<mirrored<Number>, RowThreads, ColumnThreads, Order, FirstColumn> {
  using entry = mirrored<Number>;
  using base = register_triangle<entry, RowThreads, ColumnThreads, Order, FirstColumn>;

 public:
  using base::column_of;
  using base::row_of;

  /// Two columns, which the pivots take in turn.
  static constexpr int board_size = 2 * Order;

  template <kept_columns Kept, int Slot = base::column_slots - 1>
  __device__ __forceinline__ void eliminate(const team_pivots<Number>& plan, entry* board) {
    const interval pivots{larger(plan.pivots.low, Slot * ColumnThreads),
                          smaller(plan.pivots.high, (Slot + 1) * ColumnThreads)};
    if (pivots.size() > 0) {
      Number own_inverse{};
#pragma unroll 1
      for (int pivot = pivots.high - 1; pivot >= pivots.low; --pivot) {
        entry* const column = board + pivot % 2U * Order;
        if (column_of(Slot) == pivot) {
          base::publish(Slot, column);
        }
        base::synchronize();
        const Number inverse = plan.results.inverse_of(column[pivot].below, by_quick_reciprocal{});
        own_inverse = column_of(Slot) == pivot ? inverse : own_inverse;
        subtract<Slot>(pivot, column, inverse);
      }
      const mirrored<double> most = largest_in_column<Slot>(plan.duty);
      if (pivots.holds(column_of(Slot))) {
        finish_column<Kept, Slot>(plan, own_inverse, most);
      }
    }
    if constexpr (Slot > base::first_slot) {
      eliminate<Kept, Slot - 1>(plan, board);
    }
  }

 private:
  using base::entries_;

  template <int Slot>
  __device__ __forceinline__ void subtract(int pivot, const entry* column, Number inverse) {
#pragma unroll
    for (int j = Slot; j >= base::first_slot; --j) {
      const entry divided = column[column_of(j)] * inverse;
      const entry multiplier = j < Slot || column_of(j) < pivot ? divided : entry{};
#pragma unroll
      for (int i = 0; i < base::slots_in_column(j); ++i) {
        entries_[i][j] = eliminated(entries_[i][j], column[row_of(i)], multiplier);
      }
    }
  }

  /// Of the rows that are the team's duty. A column lies in one warp, and its first lane gets this.
  template <int Slot>
  [[nodiscard]] __device__ __forceinline__ mirrored<double> largest_in_column(
      team_duty duty) const {
    const interval rows = duty == team_duty::pivots ? interval{FirstColumn, column_of(Slot)}
                                                    : interval{0, FirstColumn};
    mirrored<double> most{};
#pragma unroll
    for (int i = 0; i < base::slots_in_column(Slot); ++i) {
      take_in(most, rows.holds(row_of(i)) ? entries_[i][Slot] : entry{});
    }
#pragma unroll
    for (int distance = warp_lanes / 2; distance >= base::lanes_of_row; distance /= 2) {
      take_in(most, shuffle_down(most, distance));
    }
    return most;
  }

  template <kept_columns Kept, int Slot>
  __device__ __forceinline__ void finish_column(const team_pivots<Number>& plan, Number inverse,
                                                mirrored<double> most) {
    const int column = plan.last_column - column_of(Slot);
    if (row_of(0) == 0 && plan.duty == team_duty::pivots) {
      plan.results.inverse_diagonal[column] = inverse;
    }
    if constexpr (Kept == kept_columns::l) {
      if (row_of(0) == 0) {
        plan.results.largest[column] = most;
      }
#pragma unroll
      for (int i = 0; i < base::slots_in_column(Slot); ++i) {
        entries_[i][Slot] = entries_[i][Slot] * inverse;
      }
    } else if (row_of(0) == 0 && plan.duty != team_duty::none) {
      raise_to(plan.results.largest[column].below, most.below);
      raise_to(plan.results.largest[column].above, most.above);
    }
  }
};

}  // namespace saddle::detail::direct::cuda_fronts
