#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/multigrid/detail/shared/block_loops.hpp>
#include <saddle/multigrid/detail/shared/ownership.hpp>
#include <saddle/sparse/block_csr.hpp>

// A cycle works on W A W', where U' U is the block diagonal of A and W is the inverse of U'. That
// matrix has a unit block diagonal, so block Jacobi costs nothing, and its entries are at most 1,
// so they fit in a float whatever the scale of A.
namespace saddle::detail::amg {

/// Bounds the rounding error in x' A x, as a fraction of x' diag(A) x, for a matrix given in T and
/// coarsened in double. A vector with less energy than that is taken to be a null vector.
template <class T>
inline constexpr double relative_noise =
    4 * double{std::numeric_limits<T>::epsilon()} + 16 * std::numeric_limits<double>::epsilon();

/// A diagonal block of the finest matrix is singular if a pivot is this small against its entry.
inline constexpr double singular_pivot = 1e-12;

inline constexpr double failure_mark = std::numeric_limits<double>::quiet_NaN();

/// Blocks are row-major.
template <memory_space Space>
struct diagonal_factors {
  template <class Executor>
  diagonal_factors(const Executor& exec, size_type rows, int order, double input_noise)
      : block_size{order},
        noise{input_noise},
        roots{exec, rows * order},
        inverse_roots{exec, rows * order},
        magnitudes{exec, rows} {}

  [[nodiscard]] std::size_t bytes() const noexcept {
    return roots.bytes() + inverse_roots.bytes() + magnitudes.bytes();
  }

  int block_size;
  double noise;                         // the `relative_noise` of the finest matrix
  buffer<double, Space> roots;          // U
  buffer<double, Space> inverse_roots;  // W
  /// The scale of each unknown's rounding error: the mean of the finest diagonal entries that it
  /// stands for. Its own entry may be far smaller, since most of their terms have cancelled.
  buffer<double, Space> magnitudes;
};

/// Cholesky's factorisation of one diagonal block. A negligible pivot gives a row of zeros in U. On
/// the finest level it is a failure, and gives NaN in W. On the others it belongs to a mode that is
/// dependent or has no energy, and zeros in W take that unknown out of the cycle.
template <class Extent, class Matrix>
struct factor_diagonal_block {
  Extent extent;
  Matrix a;
  bool finest;
  double noise;
  double* magnitudes;
  double* roots;
  double* inverse_roots;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    const int n = extent.rows;
    const size_type slot = a.pattern().find(node, node);
    double* const u = roots + node * n * n;
    double* const w = inverse_roots + node * n * n;
    for (int k = 0; k < n; ++k) {
      for (int j = 0; j < n; ++j) {
        u[k * n + j] = slot < 0 || j < k ? 0 : a.block(slot)[k * n + j];
        w[k * n + j] = j == k ? 1 : 0;
      }
      if (finest) {
        magnitudes[node * n + k] = std::fabs(u[k * n + k]);
      }
      for (int i = 0; i < k; ++i) {
        for (int j = k; j < n; ++j) {
          u[k * n + j] -= u[i * n + k] * u[i * n + j];
        }
        for (int j = 0; j <= i; ++j) {
          w[k * n + j] -= u[i * n + k] * w[i * n + j];
        }
      }
      // The pivot is the energy of the vector that row k of W now holds.
      double magnitude = 0;
      for (int j = 0; j <= k; ++j) {
        magnitude += w[k * n + j] * w[k * n + j] * magnitudes[node * n + j];
      }
      const double least = finest ? singular_pivot * magnitudes[node * n + k] : noise * magnitude;
      const double pivot = u[k * n + k];
      const double factor = !std::isfinite(pivot) ? failure_mark
                            : pivot > least       ? 1 / std::sqrt(pivot)
                                                  : 0;
      for (int j = 0; j < n; ++j) {
        u[k * n + j] *= factor;
        w[k * n + j] *= finest && factor == 0 ? failure_mark : factor;
      }
    }
  }
};

/// A coarse level's magnitudes must have been set. Only enqueues.
template <class Executor, class Matrix, class Space>
void factor_diagonal(const Executor& exec, const Matrix& a, bool finest,
                     diagonal_factors<Space>& diagonal) {
  with_extent(usual_node_extents{}, a.extent(), [&](auto extent) {
    saddle::for_each(exec, a.pattern().row_count(),
                     factor_diagonal_block<decltype(extent), Matrix>{
                         extent, a, finest, diagonal.noise, diagonal.magnitudes.data(),
                         diagonal.roots.data(), diagonal.inverse_roots.data()});
  });
}

template <class Extent, class Matrix>
struct restrict_magnitude {
  Extent extent;
  Matrix restriction;
  const double* fine;
  double* coarse;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    const auto pattern = restriction.pattern();
    const size_type node = row / extent.rows;
    double sum = 0;
    double weight = 0;
    for (auto slot = pattern.row_offsets()[node]; slot < pattern.row_offsets()[node + 1]; ++slot) {
      const double* const line = restriction.block(slot) + row % extent.rows * extent.columns;
      const double* const terms = fine + size_type{pattern.columns()[slot]} * extent.columns;
      for (int j = 0; j < extent.columns; ++j) {
        sum += line[j] * line[j] * terms[j];
        weight += line[j] * line[j];
      }
    }
    coarse[row] = weight == 0 ? 0 : sum / weight;
  }
};

/// Averages the fine magnitudes, weighted by the squares of R's entries. Only enqueues.
template <class Executor, class Matrix>
void restrict_magnitudes(const Executor& exec, const Matrix& restriction, const double* fine,
                         double* coarse) {
  using extents = extent_list<fixed_extent<1, 1>, fixed_extent<6, 3>>;
  with_extent(extents{}, restriction.extent(), [&](auto extent) {
    saddle::for_each(
        exec, restriction.row_count(),
        restrict_magnitude<decltype(extent), Matrix>{extent, restriction, fine, coarse});
  });
}

/// Rounds left[row] block right[column]' to floats.
template <class Extent>
struct scale_block {
  Extent extent;
  const double* left;
  const double* blocks;
  const double* right;
  float* scaled;

  SADDLE_HOST_DEVICE void operator()(size_type row, size_type column, size_type slot) const {
    const int m = extent.rows;
    const int n = extent.columns;
    const double* const l = left + row * m * m;
    const double* const r = right + column * n * n;
    const double* const block = blocks + slot * m * n;
    for (int i = 0; i < m; ++i) {
      double line[most_columns<Extent>];
      for (int j = 0; j < n; ++j) {
        line[j] = l[i * m] * block[j];
        for (int k = 1; k < m; ++k) {
          line[j] += l[i * m + k] * block[k * n + j];
        }
      }
      for (int j = 0; j < n; ++j) {
        double sum = line[0] * r[j * n];
        for (int k = 1; k < n; ++k) {
          sum += line[k] * r[j * n + k];
        }
        scaled[(slot * m + i) * n + j] = static_cast<float>(sum);
      }
    }
  }
};

/// scaled = left a right', for two block diagonal matrices. Only enqueues.
template <class Executor, class Matrix>
void scale_blocks(const Executor& exec, const double* left, const Matrix& a, const double* right,
                  float* scaled) {
  with_extent(usual_extents{}, a.extent(), [&](auto extent) {
    for_each_entry(exec, a.pattern(),
                   scale_block<decltype(extent)>{extent, left, a.values().data(), right, scaled});
  });
}

template <bool Transposed, class Extent, class In, class Out>
struct multiply_by_inverse_root {
  Extent extent;
  const double* inverse_roots;
  const In* x;
  Out* y;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    const int n = extent.rows;
    const double* const w = inverse_roots + node * n * n;
    for (int i = 0; i < n; ++i) {
      double sum = 0;
      for (int j = 0; j < n; ++j) {
        sum += w[Transposed ? j * n + i : i * n + j] * x[node * n + j];
      }
      y[node * n + i] = static_cast<Out>(sum);
    }
  }
};

/// y = W x, or y = W' x, for vectors of the owned nodes. Only enqueues.
template <bool Transposed, class Executor, class Space, class In, class Out>
void multiply_by_inverse_roots(const Executor& exec, const diagonal_factors<Space>& diagonal,
                               const owned_nodes& nodes, const In* x, Out* y) {
  const int n = diagonal.block_size;
  with_extent(usual_node_extents{}, block_extent{n, n}, [&](auto extent) {
    saddle::for_each(exec, nodes.count,
                     multiply_by_inverse_root<Transposed, decltype(extent), In, Out>{
                         extent, diagonal.inverse_roots.data() + nodes.first_local * n * n, x, y});
  });
}

}  // namespace saddle::detail::amg
