#pragma once

#include <saddle/core/config.hpp>
#include <saddle/multigrid/detail/shared/block_loops.hpp>
#include <saddle/sparse/detail/shared/blocks/block_rows.hpp>

// Each step of a cycle is one sparse product, with the vector work fused into its last write.
namespace saddle::detail::amg {

/// The polynomial constant + slope A.
struct linear_polynomial {
  double constant;
  double slope;
};

/// y = base + sign s, where s is A x or a polynomial in A times x. One type serves every step, so
/// that the products are compiled once.
struct row_update {
  double* y;
  const double* base = nullptr;  // zero if absent; it may be y
  double sign = 1;
  const linear_polynomial* polynomial = nullptr;
  const double* x = nullptr;

  template <class Extent>
  SADDLE_HOST_DEVICE void operator()(size_type node, const double* sums, Extent extent) const {
    for (int i = 0; i < extent.rows; ++i) {
      const size_type row = node * extent.rows + i;
      const double step = polynomial == nullptr
                              ? sign * sums[i]
                              : polynomial->constant * x[row] + polynomial->slope * sums[i];
      y[row] = base == nullptr ? step : base[row] + step;
    }
  }
};

/// Only enqueues, in one launch.
template <class Executor, class Matrix>
void update_rows(const Executor& exec, const Matrix& a, const double* x, row_update update) {
  update.x = x;
  multiply_block_rows(exec, a, x, update, usual_extents{});
}

}  // namespace saddle::detail::amg
