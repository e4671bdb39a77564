#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/for_each_block.hpp>
#include <saddle/core/index_range.hpp>

// Rounding leaves each residual of a singular system a net load, which no step can remove. A
// skipped pivot grounds its one unknown, and that load flows there through the softest paths. Its
// response then outweighs that of the stiff unknowns' residual, and conjugate gradients diverge.
// So the ground is spread over all that the null vector moves.
namespace saddle::detail::amg {

/// For each skipped pivot, M becomes Q M Q' + u u' / (w' u), where u is the null vector, w is u
/// weighted by the magnitudes, and Q = I - u w' / (w' u). It stays positive definite, and still
/// solves a system that has a solution. One block of threads does it all.
struct spread_grounds {
  static constexpr int lanes = 128;

  struct products {
    double w_u;
    double w_m_w;
  };

  int order;
  int block_size;
  const double* inverse_roots;
  const double* magnitudes;
  const double* is_grounded;
  double* inverse;
  double* u;
  double* m_w;

  template <thread_block Block>
  SADDLE_HOST_DEVICE void operator()(const Block& block, products& sums, int /*only*/) const {
    for (int pivot = 0; pivot < order; ++pivot) {
      if (is_grounded[pivot] != 0) {
        block.for_each(extent{order}, read_null_vector{*this, pivot});
        block.sync();
        block.for_each(extent{order}, multiply_by_w{*this});
        block.sync();
        block.for_each(extent{1}, add_products{*this, sums});
        block.sync();
        block.for_each(extent{order}, project_column{*this, sums});
        block.sync();
      }
    }
  }

  /// w' x, for a vector with a stride.
  [[nodiscard]] SADDLE_HOST_DEVICE double w_times(const double* x, size_type stride = 1) const {
    double sum = 0;
    for (int i = 0; i < order; ++i) {
      const double* const line = inverse_roots + i * block_size;
      const double* const of_node = magnitudes + (i - i % block_size);
      for (int j = 0; u[i] != 0 && j < block_size; ++j) {
        sum += line[j] * of_node[j] * line[j] * u[i] * x[i * stride];
      }
    }
    return sum;
  }

  /// The pivot was taken for 1, so its column of M is u.
  struct read_null_vector {
    const spread_grounds& whole;
    int pivot;

    SADDLE_HOST_DEVICE void operator()(int i) const {
      whole.u[i] = whole.inverse[i * whole.order + pivot];
    }
  };

  struct multiply_by_w {
    const spread_grounds& whole;

    SADDLE_HOST_DEVICE void operator()(int j) const {
      whole.m_w[j] = whole.w_times(whole.inverse + j, whole.order);
    }
  };

  struct add_products {
    const spread_grounds& whole;
    products& sums;

    SADDLE_HOST_DEVICE void operator()(int /*only*/) const {
      sums = {whole.w_times(whole.u), whole.w_times(whole.m_w)};
    }
  };

  struct project_column {
    const spread_grounds& whole;
    const products& sums;

    SADDLE_HOST_DEVICE void operator()(int j) const {
      const double* const u = whole.u;
      const double along_u = sums.w_m_w / sums.w_u + 1;
      for (int i = 0; i < whole.order; ++i) {
        const double across = u[i] * whole.m_w[j] + whole.m_w[i] * u[j];
        whole.inverse[i * whole.order + j] += (along_u * (u[i] * u[j]) - across) / sums.w_u;
      }
    }
  };
};

}  // namespace saddle::detail::amg
