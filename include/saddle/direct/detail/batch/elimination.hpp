#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/detail/batch/tile.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>
#include <saddle/direct/detail/solver/lu/screen.hpp>

// The factorisations, for every kind and both executors. U keeps its rows as the elimination finds
// them, and L has its columns divided by their pivots.
namespace saddle::detail::direct::batch {

template <class Group>
class elimination {
 public:
  SADDLE_HOST_DEVICE explicit elimination(const Group& members) : g_{members} {}

  SADDLE_INLINE SADDLE_HOST_DEVICE void run_job(int job) const {
    const tables& plan = g_.plan;
    const int end = plan.job_offsets[job + 1];
    for (int phase = plan.job_offsets[job]; phase < end; ++phase) {
      g_.crew.in_halves(
          plan.tiles.phase_offsets[phase], plan.pivot_ends[phase],
          plan.tiles.phase_offsets[phase + 1], [&](int k) { return begin(plan.tiles.tasks[k]); },
          [&](sums& sum) { finish(sum); });
      g_.crew.sync();
    }
  }

 private:
  using real = typename Group::real;
  using number = typename Group::number;

  static constexpr bool is_symmetric = Group::family::is_symmetric;

  /// The tile of L, and for LU the transpose of its mirror image in U.
  struct sums {
    tile_task task;
    tile<number> below;
    tile<number> above;
  };

  /// All of a diagonal tile's work, and what the others can do before their pivots are known.
  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE sums begin(const tile_task& task) const {
    const sums sum = sum_up(task);
    if (const tile_task& own = sum.task; own.is_diagonal && own.finishes) {
      find_pivots(own, sum.below).store(g_.lower() + own.target, own.width);
    }
    return sum;
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void finish(sums& sum) const {
    const tile_task& task = sum.task;
    if (task.finishes) {
      if (task.is_diagonal) {
        return;
      }
      divide(sum, pivot_tile<number>::at(g_.lower(), task.column, task.width));
    }
    sum.below.store(g_.lower() + task.target, task.height, task.width);
    if (is_symmetric ? task.finishes && !g_.how.is_definite : !task.is_diagonal) {
      sum.above.store(g_.upper() + task.target, task.height, task.width);
    }
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE sums sum_up(const tile_task task) const {
    using column = couple<number>;
    const int height = task.height;
    const int width = task.width;
    sums sum{task, start_of(task, g_.lower(), 0), {}};
    if (!is_symmetric && !task.is_diagonal) {
      sum.above = start_of(task, g_.upper(), 16);
    }
    // A diagonal tile takes its mirror image's products too, and drops them: they are in the cache,
    // and a warp then never parts.
    g_.for_runs(task.products, [&](const run& now) {
      SADDLE_DETAIL_UNROLL_BY(2)
      for (int step = 0; step < now.length; ++step) {
        const int left = now.left + step * height;
        const int right = now.right + step * width;
        sum.below.subtract(column::at(g_.lower() + left, height),
                           column::at(g_.upper() + right, width));
        if constexpr (!is_symmetric) {
          sum.above.subtract(column::at(g_.upper() + left, height),
                             column::at(g_.lower() + right, width));
        }
      }
    });
    return sum;
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE tile<number> start_of(const tile_task& task,
                                                                       cells<number> factor,
                                                                       int code_shift) const {
    if (task.first_entry == tile_task::continues) {
      return tile<number>::at(factor + task.target, task.height, task.width);
    }
    return tile<number>::of_matrix(g_.matrix(), task.first_entry, task.entry_codes >> code_shift,
                                   g_.plan.zero_place);
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE void divide(sums& sum, const pivot_tile<number>& pivots) const {
    tile<number>& below = sum.below;
    below.right.subtract(below.left, is_symmetric ? pivots.below : pivots.beside);
    if constexpr (is_symmetric) {
      sum.above = below;
    } else {
      tile<number>& above = sum.above;
      above.right.subtract(above.left, pivots.below);
      g_.crew.raise(
          g_.doubt(),
          greater_of(
              growth(greater_of(below.left.magnitude(), above.left.magnitude()), pivots.first),
              growth(greater_of(below.right.magnitude(), above.right.magnitude()), pivots.second)));
    }
    const auto top = pivots.template divide<is_symmetric>(below.left.top, below.right.top);
    const auto bottom = pivots.template divide<is_symmetric>(below.left.bottom, below.right.bottom);
    below = {{top.top, bottom.top}, {top.bottom, bottom.bottom}};
  }

  /// A task sees only its own tiles, so the larger of the entries below and beside a pivot stands
  /// for both. That is stricter than the screen of one matrix, and as sound.
  SADDLE_INLINE SADDLE_HOST_DEVICE static real growth(const real& entry, const number& inverse) {
    return entry * entry * magnitude_of(inverse) * (1 / most_screened_growth);
  }

  SADDLE_INLINE SADDLE_HOST_DEVICE static real oddness(const number& pivot, const number& inverse) {
    return worse_of(magnitude_of(pivot) * (1 / most_screened_growth),
                    magnitude_of(inverse) * least_screened_pivot);
  }

  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE pivot_tile<number> find_pivots(
      const tile_task& task, const tile<number>& sum) const
    requires(!is_symmetric)
  {
    pivot_tile<number> pivots{reciprocal_of(sum.left.top), {}, {}, {}};
    real excess = oddness(sum.left.top, pivots.first);
    if (task.width == 2) {
      pivots.below = sum.left.bottom * pivots.first;
      pivots.beside = sum.right.top * pivots.first;
      const number second = minus_product(sum.right.bottom, pivots.below, sum.right.top);
      pivots.second = reciprocal_of(second);
      const real entry = couple<number>{sum.left.bottom, sum.right.top}.magnitude();
      excess =
          worse_of(worse_of(excess, growth(entry, pivots.first)), oddness(second, pivots.second));
    }
    g_.crew.raise(g_.doubt(), excess);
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
