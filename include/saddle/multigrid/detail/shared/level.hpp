#pragma once

#include <cstddef>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/multigrid/detail/dense_inverse.hpp>
#include <saddle/multigrid/detail/shared/ownership.hpp>
#include <saddle/multigrid/detail/shared/scaling.hpp>
#include <saddle/multigrid/detail/shared/smoother.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_transpose.hpp>
#include <saddle/sparse/product.hpp>

// What is stored for each level, and between two of them. Products are formed in double. A cycle
// reads only scaled copies in float, which halves its traffic and still leaves it symmetric.
namespace saddle::detail::amg {

template <class Matrix>
std::size_t matrix_bytes(const Matrix& a) {
  return bytes_of(a.values()) + bytes_of(a.pattern().row_offsets()) +
         bytes_of(a.pattern().columns());
}

template <memory_space Space, index_integer Index, offset_for<Index> Offset>
struct level {
  using matrix_view = block_csr_view<const double, Space, Index, Offset>;

  /// Allocates, and computes nothing.
  template <class Executor>
  level(const Executor& exec, matrix_view a, bool inverted, double noise)
      : scaled{{exec, a.pattern(), "multigrid"}, a.extent(), {exec, a.values().size()}},
        diagonal{exec, a.row_count(), a.extent().rows, noise},
        weights{exec, inverted ? 0 : 1},
        inverse{exec, inverted ? a.row_count() * a.row_count() : 0} {}

  [[nodiscard]] size_type row_count() const { return scaled.row_count(); }

  [[nodiscard]] sole_owner whole() const { return sole_owner{scaled.pattern().row_count()}; }

  /// The level's matrix before it is scaled.
  [[nodiscard]] matrix_view with_values(array_view<const double, Space> values) const {
    return {scaled.pattern(), scaled.extent(), values};
  }

  [[nodiscard]] std::size_t bytes() const {
    return matrix_bytes(scaled) + diagonal.bytes() + weights.bytes() + inverse.bytes();
  }

  /// The magnitudes of a coarse level must have been set. For a sole owner it only enqueues.
  template <class Executor, class Owner>
  void compute(const Executor& exec, matrix_view a, const Owner& owner, bool finest,
               double* scratch) {
    double* const inverse_roots = diagonal.inverse_roots.data();
    factor_diagonal(exec, a, finest, diagonal);
    owner.share(exec, diagonal.roots.data(), a.extent().size());
    owner.share(exec, inverse_roots, a.extent().size());
    scale_blocks(exec, inverse_roots, a, inverse_roots, scaled.values().data());
    if (inverse.empty()) {
      tune_smoother(exec, view(std::as_const(scaled)), owner, scratch, weights.data());
    } else {
      invert_densely(exec, a, diagonal, scratch, inverse.data());
    }
  }

  block_csr_matrix<float, Space, Index, Offset> scaled;
  diagonal_factors<Space> diagonal;
  buffer<smoother_weights, Space> weights;  // empty if the level is inverted
  buffer<double, Space> inverse;            // empty if it is not
};

template <memory_space Space, index_integer Index, offset_for<Index> Offset>
class transfer {
 public:
  using matrix = block_csr_matrix<double, Space, Index, Offset>;
  using matrix_view = block_csr_view<const double, Space, Index, Offset>;
  using scaled_view = block_csr_view<const float, Space, Index, Offset>;

  /// Forms the coarse matrix from P and A P. Allocates and waits.
  template <class Executor>
  transfer(const Executor& exec, matrix&& p, matrix&& ap)
      : p_{std::move(p)},
        r_{saddle::transposed(exec, reading(p_))},
        ap_{std::move(ap)},
        coarse_{saddle::product(exec, reading(r_), reading(ap_))},
        scaled_p_{exec, p_.values().size()},
        scaled_r_{exec, r_.values().size()} {}

  [[nodiscard]] matrix_view coarse_matrix() const { return view(coarse_); }
  [[nodiscard]] scaled_view prolongator() const {
    return {p_.pattern(), p_.extent(), view(scaled_p_)};
  }
  [[nodiscard]] scaled_view restriction() const {
    return {r_.pattern(), r_.extent(), view(scaled_r_)};
  }

  [[nodiscard]] std::size_t bytes() const {
    return matrix_bytes(p_) + matrix_bytes(r_) + matrix_bytes(ap_) + matrix_bytes(coarse_) +
           scaled_p_.bytes() + scaled_r_.bytes();
  }

  /// Only enqueues.
  template <class Executor>
  void refresh_coarse_matrix(const Executor& exec, matrix_view a) {
    saddle::refresh_product(exec, a, reading(p_), view(ap_));
    saddle::refresh_product(exec, reading(r_), reading(ap_), view(coarse_));
  }

  /// Computes the coarse level from its matrix, and scales P and R to fit both. Only enqueues.
  template <class Executor>
  void compute(const Executor& exec, const level<Space, Index, Offset>& fine,
               level<Space, Index, Offset>& coarse, double* scratch) {
    restrict_magnitudes(exec, reading(r_), fine.diagonal.magnitudes.data(),
                        coarse.diagonal.magnitudes.data());
    coarse.compute(exec, coarse_matrix(), coarse.whole(), false, scratch);
    const double* const roots = fine.diagonal.roots.data();
    const double* const inverse_roots = coarse.diagonal.inverse_roots.data();
    scale_blocks(exec, roots, reading(p_), inverse_roots, scaled_p_.data());
    scale_blocks(exec, inverse_roots, reading(r_), roots, scaled_r_.data());
  }

 private:
  /// One type of view, so that each product is compiled once.
  static matrix_view reading(const matrix& a) { return view(a); }

  matrix p_;
  matrix r_;  // P', stored because multiplying by a transpose would need atomics
  matrix ap_;
  matrix coarse_;
  buffer<float, Space> scaled_p_;
  buffer<float, Space> scaled_r_;
};

}  // namespace saddle::detail::amg
