#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/border.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/batch/tile.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>

// The factorisations, for every kind and both executors. U keeps its rows as the elimination finds
// them, and L has its columns divided by their pivots.
namespace saddle::detail::direct::batch {

template <class Group>
class elimination {
 public:
  using real = typename Group::real;
  using number = typename Group::number;

  /// The tile of L, and for LU the transpose of its mirror image in U. A diagonal tile has no
  /// mirror image, so its task takes its columns of the border instead, which U keeps in its place.
  struct sums {
    tile_task task;
    tile<number> below;
    tile<number> above;
  };

  SADDLE_HOST_DEVICE explicit elimination(const Group& members) : g_{members} {}

  SADDLE_INLINE SADDLE_HOST_DEVICE void run_job(int job) const {
    const tables& plan = g_.plan;
    const int end = plan.job_offsets[job + 1];
    for (int phase = plan.job_offsets[job]; phase < end; ++phase) {
      g_.crew.in_halves(plan.tiles.phase_offsets[phase], plan.pivot_ends[phase],
                        plan.tiles.phase_offsets[phase + 1], *this);
      g_.crew.sync();
    }
  }

  /// All of a diagonal tile's work, and what the others can do before their pivots are known.
  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE sums begin(int task) const {
    sums sum = sum_up(g_.plan.tiles.tasks[task]);
    if (const tile_task& own = sum.task; own.is_diagonal && own.finishes) {
      const pivot_tile<number> pivots = find_pivots(own, sum.below);
      pivots.store(g_.lower() + own.target, own.width);
      if constexpr (!is_symmetric) {
        finish_border(sum.above, pivots);
      }
    }
    return sum;
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void finish(sums& sum) const {
    const tile_task& task = sum.task;
    if (task.finishes && !task.is_diagonal) {
      divide(sum, pivot_tile<number>::at(g_.lower(), task.column, task.width));
    }
    if (!task.finishes || !task.is_diagonal) {
      sum.below.store(g_.lower() + task.target, task.height, task.width);
    }
    if (!is_symmetric || (task.finishes && !task.is_diagonal && !g_.how.is_definite)) {
      sum.above.store(g_.upper() + task.target, height_above(task), task.width);
    }
  }

 private:
  static constexpr bool is_symmetric = Group::family::is_symmetric;

  SADDLE_INLINE SADDLE_HOST_DEVICE static int height_above(const tile_task& task) {
    return task.is_diagonal ? 2 : task.height;
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE sums sum_up(const tile_task task) const {
    const int height = task.height;
    const int width = task.width;
    const bool continues = task.first_entry == tile_task::continues;
    sums sum{
        task,
        continues ? tile<number>::at(g_.lower() + task.target, height, width) : entries_of(task, 0),
        {}};
    if constexpr (!is_symmetric) {
      sum.above = continues || task.is_diagonal
                      ? tile<number>::at(g_.upper() + task.target, height_above(task), width)
                      : entries_of(task, 16);
    }
    constexpr bool takes_both = !is_symmetric && Group::sums_two_tiles_at_once;
    subtract_runs<true, takes_both>(sum);
    if constexpr (!is_symmetric && !takes_both) {
      subtract_runs<false, true>(sum);
    }
    return sum;
  }

  template <bool Below, bool Above>
  SADDLE_INLINE SADDLE_HOST_DEVICE void subtract_runs(sums& sum) const {
    using column = couple<number>;
    const tile_task& task = sum.task;
    const int height = task.height;
    const int width = task.width;
    for (run_reader runs{task.products}; runs.has_more();) {
      const run now = runs.take(g_.plan.runs);
      const int first_above = task.is_diagonal ? 2 * now.column : now.left;
      SADDLE_DETAIL_UNROLL_BY(2)
      for (int step = 0; step < now.length; ++step) {
        const auto row_of = [&](cells<number> factor) {
          return column::at(factor + (now.right + step * width), width);
        };
        if constexpr (Below) {
          sum.below.subtract(column::at(g_.lower() + (now.left + step * height), height),
                             row_of(g_.upper()));
        }
        if constexpr (Above) {
          const column left = column::at(g_.upper() + (first_above + step * height_above(task)),
                                         height_above(task));
          // The border's second row takes U. If that has just been loaded, a choice beats a load.
          if constexpr (Below) {
            const column of_upper = row_of(g_.upper());
            const column of_lower = row_of(g_.lower());
            sum.above.subtract(left, of_lower, task.is_diagonal ? of_upper : of_lower);
          } else {
            sum.above.subtract(left, row_of(g_.lower()),
                               row_of(task.is_diagonal ? g_.upper() : g_.lower()));
          }
        }
      }
    }
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE tile<number> entries_of(const tile_task& task,
                                                                         int code_shift) const {
    return tile<number>::of_matrix(g_.matrix(), task.first_entry, task.entry_codes >> code_shift,
                                   g_.plan.zero_place);
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void divide(sums& sum, const pivot_tile<number>& pivots) const {
    tile<number>& below = sum.below;
    below.right.subtract(below.left, is_symmetric ? pivots.below : pivots.beside);
    if constexpr (is_symmetric) {
      sum.above = below;
    } else {
      sum.above.right.subtract(sum.above.left, pivots.below);
    }
    const auto top = pivots.template divide<is_symmetric>(below.left.top, below.right.top);
    const auto bottom = pivots.template divide<is_symmetric>(below.left.bottom, below.right.bottom);
    below = {{top.top, bottom.top}, {top.bottom, bottom.bottom}};
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE pivot_tile<number> find_pivots(
      const tile_task& task, const tile<number>& sum) const
    requires(!is_symmetric)
  {
    pivot_tile<number> pivots{reciprocal_of(sum.left.top), {}, {}, {}};
    if (task.width == 2) {
      pivots.below = sum.left.bottom * pivots.first;
      pivots.beside = sum.right.top * pivots.first;
      pivots.second = reciprocal_of(minus_product(sum.right.bottom, pivots.below, sum.right.top));
    }
    return pivots;
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE pivot_tile<number> find_pivots(
      const tile_task& task, const tile<number>& sum) const
    requires(is_symmetric)
  {
    const real coupling = sum.left.bottom;
    if (g_.plan.opens_pair != nullptr && g_.plan.opens_pair[task.column] != 0) {
      const auto inverse = [&](double pivot_pair::* entry) {
        return by_lanes([&](double a, double b, double c) { return inverse_of({a, b, c}).*entry; },
                        sum.left.top, coupling, sum.right.bottom);
      };
      return {inverse(&pivot_pair::first),
              {},
              inverse(&pivot_pair::beside),
              inverse(&pivot_pair::second)};
    }
    pivot_tile<number> pivots{};
    real pivot = sum.left.top;
    SADDLE_DETAIL_UNROLL_BY(1)
    for (int k = 0; k < task.width; ++k) {
      if (g_.how.replaces_pivots && any_lane(by_lanes(is_suspect, pivot))) {
        const real within = k + 1 < task.width ? magnitude_of(coupling) : real{};
        pivot = replaced(pivot, greater_of(within, largest_below(task, k, pivots.below)),
                         task.column + k);
      }
      const real inverse = reciprocal_of(pivot);
      pivots.second = g_.how.is_definite ? by_lanes(signed_root, inverse) : inverse;
      if (k == 0) {
        pivots.first = pivots.second;
        pivots.below = coupling * inverse;
        pivot = minus_product(sum.right.bottom, pivots.below, coupling);
      }
    }
    return pivots;
  }

  /// Only a column that has grown ten thousandfold could dwarf a larger pivot.
  SADDLE_HOST_DEVICE static bool is_suspect(double pivot) { return is_dwarfed(pivot, 1e4); }

  SADDLE_HOST_DEVICE static double signed_root(double x) {
    return std::copysign(std::sqrt(std::fabs(x)), x);
  }

  /// In the first or second column of a node. Its tiles come after its pivots, so this rare case
  /// takes their sums once more.
  [[nodiscard]] SADDLE_HOST_DEVICE real largest_below(const tile_task& diagonal, int which,
                                                      const real& multiplier) const {
    const tables& plan = g_.plan;
    real found{};
    for (int k = plan.tile_offsets[diagonal.column];
         k < plan.tile_offsets[diagonal.column + diagonal.width]; ++k) {
      tile<number> sum = sum_up(plan.tiles.tasks[plan.column_tiles[k].finishing_task]).below;
      sum.right.subtract(sum.left, multiplier);
      found = greater_of(found, which == 0 ? sum.left.magnitude() : sum.right.magnitude());
    }
    return found;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE real replaced(const real& pivots, const real& largest_entries,
                                                 int column) const {
    const std::int8_t* const signs = g_.plan.expected_signs;
    return by_lanes(
        [&](double pivot, double entry, double diagonal) {
          const bool is_positive = signs != nullptr ? signs[column] > 0 : diagonal > 0;
          return is_suspect(pivot) && is_dwarfed(pivot, entry)
                     ? replacement_pivot(entry, is_positive ? 1 : -1)
                     : pivot;
        },
        pivots, largest_entries, g_.matrix()[g_.plan.diagonal_places[column]]);
  }

  const Group& g_;
};

}  // namespace saddle::detail::direct::batch
