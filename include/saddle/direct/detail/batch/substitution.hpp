#pragma once

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/batch/tile.hpp>

// Products with a group's matrices, and with the inverses of their factors.
namespace saddle::detail::direct::batch {

template <class Group>
class substitution {
 public:
  using real = typename Group::real;
  using number = typename Group::number;

  SADDLE_HOST_DEVICE substitution(const Group& members, bool is_transposed)
      : g_{members}, is_transposed_{is_transposed} {}

  /// Overwrites `x`. Begins and ends with a barrier.
  SADDLE_INLINE SADDLE_HOST_DEVICE void solve(cells<number> x) const {
    const tables& plan = g_.plan;
    g_.crew.sync();
    g_.run_phases(plan.upward, [&](const upward_task& task) { go_up(task, x); });
    g_.run_phases(plan.downward, [&](const downward_task& task) { go_down(task, x); });
  }

  struct row_residual {
    number value;
    /// |A| |x| + |b|
    real bound;
  };

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE row_residual residual(int row, const number& side,
                                                                       cells<number> x) const {
    const matrix_rows rows = is_transposed_ ? g_.plan.transposed_rows : g_.plan.rows;
    row_residual sum{side, magnitude_of(side)};
    const size_type end = rows.offsets[row + 1];
    SADDLE_DETAIL_UNROLL_BY(4)
    for (size_type k = rows.offsets[row]; k < end; ++k) {
      const matrix_term term = rows.terms[k];
      const number product = g_.matrix()[term.place] * x[term.column];
      sum = {sum.value - product, sum.bound + magnitude_of(product)};
    }
    return sum;
  }

 private:
  using column = couple<number>;

  static constexpr bool is_symmetric = Group::family::is_symmetric;

  SADDLE_INLINE SADDLE_HOST_DEVICE void go_up(const upward_task& task, cells<number> x) const {
    const cells<number> factor = is_transposed_ ? g_.upper() : g_.lower();
    const int width = task.width;
    const auto pivots = pivot_tile<number>::at(g_.lower(), task.column, width);
    column y = column::at(x + task.column, width);
    for (run_reader runs{task.products}; runs.has_more();) {
      const run now = runs.take(g_.plan.runs);
      SADDLE_DETAIL_UNROLL_BY(4)
      for (int step = 0; step < now.length; ++step) {
        y.subtract(column::at(factor + (now.right + step * width), width), x[now.column + step]);
      }
    }
    if (task.finishes) {
      y.bottom = minus_product(y.bottom, is_transposed_ ? pivots.beside : pivots.below, y.top);
      if (is_transposed_ || g_.how.is_definite) {
        y = pivots.template divide<is_symmetric>(y.top, y.bottom);
      }
    }
    y.store(x + task.column, width);
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void go_down(const downward_task& task, cells<number> x) const {
    const cells<number> factor = is_transposed_ ? g_.lower() : g_.upper();
    const int width = task.width;
    const auto pivots = pivot_tile<number>::at(g_.lower(), task.column, width);
    column y = column::at(x + task.column, width);
    SADDLE_DETAIL_UNROLL_BY(2)
    for (int k = 0; k < task.tile_count; ++k) {
      const column_tile place = g_.plan.column_tiles[task.first_tile + k];
      const auto entries = tile<number>::at(factor + place.position, place.height, width);
      const column known = column::at(x + place.row, place.height);
      y.subtract({entries.left.top, entries.right.top}, known.top);
      y.subtract({entries.left.bottom, entries.right.bottom},
                 place.height == 2 ? known.bottom : number{});
    }
    if (task.finishes) {
      if (!is_transposed_) {
        y = pivots.template divide<is_symmetric>(y.top, y.bottom);
      }
      y.top = minus_product(y.top, is_symmetric || is_transposed_ ? pivots.below : pivots.beside,
                            y.bottom);
    }
    y.store(x + task.column, width);
  }

  const Group& g_;
  bool is_transposed_;
};

}  // namespace saddle::detail::direct::batch
