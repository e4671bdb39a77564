#pragma once

#include <algorithm>

#include <saddle/batched/detail/host_factor.hpp>
#include <saddle/batched/detail/host_lines.hpp>
#include <saddle/batched/detail/host_simd.hpp>
#include <saddle/batched/detail/host_substitute.hpp>
#include <saddle/batched/detail/host_tile.hpp>
#include <saddle/batched/detail/problem.hpp>
#include <saddle/batched/detail/unroll.hpp>
#include <saddle/batched/options.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>

// The commonest job at the smallest orders: one right-hand side for each matrix, and no gaps. With
// every stride a constant, a vector of systems stays in registers from load to store.
namespace saddle::detail {

/// By columns or by rows.
template <class T>
bool is_packed_solve(const factor_problem<T>& problem) {
  const int n = problem.order;
  const auto& a = problem.matrices;
  return problem.step == batched_step::solve && problem.inertia == nullptr &&
         problem.side_count == 1 && problem.sides.row_stride == 1 &&
         problem.sides.batch_stride == n && a.batch_stride == n * n &&
         smaller(a.row_stride, a.column_stride) == 1 && larger(a.row_stride, a.column_stride) == n;
}

/// Stops at the first vector of systems that is short or holds a failure, and returns its start.
template <int Order, int Lanes, class Method, class T>
SADDLE_INLINE size_type solve_packed(const factor_problem<T>& problem, size_type first,
                                     size_type end) {
  using vector = simd<T, Lanes>;
  using tile = host_tile<T, Lanes, Lanes>;
  constexpr int area = Order * Order;
  const bool by_rows = problem.matrices.row_stride != 1;
  for (; first + Lanes <= end; first += Lanes) {
    vector given[area];
    vector x[Order];
    T* const sides = problem.sides.data + first * Order;
    gather<Lanes, T>({problem.matrices.data + first * area, area, 1, area}, Lanes, given, 1);
    gather<Lanes, T>({sides, Order, 1, Order}, Lanes, x, 1);

    vector storage[tile::storage_for(Order) / Lanes];
    const tile a{reinterpret_cast<T*>(storage), Order};
    SADDLE_HOST_UNROLL
    for (int k = 0; k < area; ++k) {
      a(k % Order, k / Order) = by_rows ? given[k % Order * Order + k / Order] : given[k];
    }
    vector pivots[Order];
    factor_tile(Method{}, a, pivots, {});
    fresh_factors_solver<Method>{}(factors_in(a, pivots), x);
    if (!all_sound(Method{}, a)) {
      break;
    }
    scatter<Lanes, T>(x, 1, {sides, Order, 1, Order}, first_lanes(Lanes));
    std::fill_n(problem.status + first, Lanes, batched::success);
  }
  return first;
}

}  // namespace saddle::detail
