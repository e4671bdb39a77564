#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/for_each_block.hpp>
#include <saddle/core/index_range.hpp>
#include <saddle/multigrid/detail/null_vectors.hpp>
#include <saddle/multigrid/detail/shared/scaling.hpp>

// The last level's solver: the inverse of its scaled matrix, dense and row-major. The batched
// solvers do not serve, because this matrix is singular whenever the finest one is.
namespace saddle::detail::amg {

/// One entry of W A W', with no rounding to float.
template <class Matrix>
struct write_dense_entry {
  Matrix a;
  const double* inverse_roots;
  double* dense;

  SADDLE_HOST_DEVICE void operator()(size_type entry) const {
    const int n = a.extent().rows;
    const size_type row = entry / a.row_count();
    const size_type column = entry % a.row_count();
    const size_type slot = a.pattern().find(row / n, column / n);
    double sum = 0;
    for (int i = 0; slot >= 0 && i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        sum +=
            inverse_roots[row * n + i] * a.block(slot)[i * n + j] * inverse_roots[column * n + j];
      }
    }
    dense[entry] = sum;
  }
};

/// One step of Gauss-Jordan elimination in place: dense -= column row, once the pivot's own row and
/// column have been cleared.
struct elimination_step {
  int order;
  int pivot;
  double* dense;
  double* row;
  double* column;

  SADDLE_HOST_DEVICE void operator()(int j, int i) const {
    const double old = dense[i * order + j];
    dense[i * order + j] = (i == pivot || j == pivot ? 0 : old) - column[i] * row[j];
  }
};

/// A block of threads fills in a step's row and column. The pivot is the energy of a vector that is
/// 1 on its own unknown, and spreads over the earlier ones, whose rounding errors it inherits. If
/// it is no larger than those, it becomes 1, and leaves the later unknowns alone. So the inverse is
/// always positive definite, and solves a singular system if that has a solution.
struct prepare_step {
  static constexpr int lanes = 128;

  struct shared_sums {
    double of_lane[lanes];
    bool skipped;
  };

  elimination_step step;
  int block_size;
  double noise;
  const double* inverse_roots;
  const double* magnitudes;
  double* is_grounded;

  template <thread_block Block>
  SADDLE_HOST_DEVICE void operator()(const Block& block, shared_sums& sums, int /*only*/) const {
    block.for_each(extent{lanes}, add_magnitudes{*this, sums});
    block.sync();
    block.for_each(extent{1}, judge_pivot{*this, sums});
    block.sync();
    block.for_each(extent{step.order}, fill_in{step, sums});
  }

  [[nodiscard]] SADDLE_HOST_DEVICE double in_pivot_row(int column) const {
    return step.dense[step.pivot * step.order + column];
  }

  /// An entry of the pivot's vector, in the unknowns of the matrix before it was scaled.
  [[nodiscard]] SADDLE_HOST_DEVICE double unscaled(int unknown) const {
    const int place = unknown % block_size;
    double sum = 0;
    for (int i = unknown; i < unknown - place + block_size && i <= step.pivot; ++i) {
      sum += inverse_roots[i * block_size + place] * (i == step.pivot ? 1 : in_pivot_row(i));
    }
    return sum;
  }

  struct add_magnitudes {
    const prepare_step& whole;
    shared_sums& sums;

    SADDLE_HOST_DEVICE void operator()(int lane) const {
      double sum = 0;
      for (int unknown = lane; unknown <= whole.step.pivot; unknown += lanes) {
        const double entry = whole.unscaled(unknown);
        sum += entry * whole.magnitudes[unknown] * entry;
      }
      sums.of_lane[lane] = sum;
    }
  };

  struct judge_pivot {
    const prepare_step& whole;
    shared_sums& sums;

    SADDLE_HOST_DEVICE void operator()(int /*only*/) const {
      double magnitude = 0;
      for (const double share : sums.of_lane) {
        magnitude += share;
      }
      sums.skipped = whole.in_pivot_row(whole.step.pivot) <= whole.noise * magnitude;
      // An unknown with no magnitude is already out of the cycle.
      whole.is_grounded[whole.step.pivot] = sums.skipped && magnitude > 0 ? 1 : 0;
    }
  };

  struct fill_in {
    const elimination_step& step;
    const shared_sums& sums;

    SADDLE_HOST_DEVICE void operator()(int i) const {
      const int k = step.pivot;
      const double* const line = step.dense + size_type{k} * step.order;
      const double inverse = sums.skipped ? 1 : 1 / line[k];
      const bool cut = sums.skipped && i > k;
      step.row[i] = i == k ? inverse : cut ? 0 : line[i] * inverse;
      step.column[i] = i == k ? -1 : cut ? 0 : step.dense[i * step.order + k];
    }
  };
};

/// `scratch` holds three vectors. Only enqueues.
template <class Executor, class Matrix, class Space>
void invert_densely(const Executor& exec, const Matrix& a, const diagonal_factors<Space>& diagonal,
                    double* scratch, double* inverse) {
  const auto order = static_cast<int>(a.row_count());
  const double* const inverse_roots = diagonal.inverse_roots.data();
  saddle::for_each(exec, size_type{order} * order,
                   write_dense_entry<Matrix>{a, inverse_roots, inverse});
  const double* const magnitudes = diagonal.magnitudes.data();
  double* const is_grounded = scratch + 2 * order;
  for (int k = 0; k < order; ++k) {
    const elimination_step step{order, k, inverse, scratch, scratch + order};
    saddle::for_each_block<prepare_step::shared_sums, prepare_step::lanes>(
        exec, extent{1},
        prepare_step{step, diagonal.block_size, diagonal.noise, inverse_roots, magnitudes,
                     is_grounded});
    saddle::for_each(exec, extent{order, order}, step);
  }
  saddle::for_each_block<spread_grounds::products, spread_grounds::lanes>(
      exec, extent{1},
      spread_grounds{order, diagonal.block_size, inverse_roots, magnitudes, is_grounded, inverse,
                     scratch, scratch + order});
}

/// A block of threads takes one row of x = inverse b.
struct multiply_dense_row {
  static constexpr int lanes = 32;

  struct partial_sums {
    double of_lane[lanes];
  };

  int order;
  const double* inverse;
  const double* b;
  double* x;

  template <thread_block Block>
  SADDLE_HOST_DEVICE void operator()(const Block& block, partial_sums& sums, int row) const {
    block.for_each(extent{lanes}, add_share{inverse + size_type{row} * order, b, order, sums});
    block.sync();
    block.for_each(extent{1}, add_lanes{sums, x + row});
  }

  struct add_share {
    const double* line;
    const double* b;
    int order;
    partial_sums& sums;

    SADDLE_HOST_DEVICE void operator()(int lane) const {
      double sum = 0;
      for (int j = lane; j < order; j += lanes) {
        sum += line[j] * b[j];
      }
      sums.of_lane[lane] = sum;
    }
  };

  struct add_lanes {
    const partial_sums& sums;
    double* result;

    SADDLE_HOST_DEVICE void operator()(int /*only*/) const {
      double sum = 0;
      for (const double share : sums.of_lane) {
        sum += share;
      }
      *result = sum;
    }
  };
};

/// Only enqueues, in one launch.
template <class Executor>
void multiply_densely(const Executor& exec, size_type order, const double* inverse, const double* b,
                      double* x) {
  const auto rows = static_cast<int>(order);
  saddle::for_each_block<multiply_dense_row::partial_sums, multiply_dense_row::lanes>(
      exec, extent{rows}, multiply_dense_row{rows, inverse, b, x});
}

}  // namespace saddle::detail::amg
