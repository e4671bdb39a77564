#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/multigrid/detail/shared/ownership.hpp>
#include <saddle/multigrid/detail/shared/scaling.hpp>
#include <saddle/multigrid/detail/shared/updates.hpp>

// The smoother is two steps of Chebyshev's iteration, written as one polynomial in the scaled
// matrix. Its interval comes from the largest eigenvalue, which Lanczos's method estimates.
namespace saddle::detail::amg {

inline constexpr int lanczos_steps = 10;

struct smoother_weights {
  double largest_eigenvalue;
  /// Times a residual, it gives the correction.
  linear_polynomial polynomial;
};

/// v' v and v' A v, for one of Lanczos's vectors. They are not normalised, which saves a pass.
struct lanczos_sums {
  double length_squared;
  double energy;

  [[nodiscard]] SADDLE_HOST_DEVICE double diagonal() const {
    return length_squared == 0 ? 0 : energy / length_squared;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE double coupling_squared(const lanczos_sums& previous) const {
    return previous.length_squared == 0 ? 0 : length_squared / previous.length_squared;
  }
};

struct add_lanczos_sums {
  SADDLE_HOST_DEVICE lanczos_sums operator()(lanczos_sums a, lanczos_sums b) const {
    return {a.length_squared + b.length_squared, a.energy + b.energy};
  }
};

struct lanczos_term {
  const double* v;
  const double* product;

  SADDLE_HOST_DEVICE lanczos_sums operator()(size_type row) const {
    return {v[row] * v[row], v[row] * product[row]};
  }
};

struct start_lanczos {
  size_type first_global_row;
  double* v;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    v[row] = 0x1p-31 * static_cast<std::int32_t>(hash_pair(first_global_row + row, 0));
  }
};

/// Overwrites the previous vector with the next.
struct advance_lanczos {
  const lanczos_sums* sums;
  int step;
  const double* v;
  const double* product;
  double* previous;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    const double older =
        step == 0 ? 0 : sums[step].coupling_squared(sums[step - 1]) * previous[row];
    previous[row] = product[row] - sums[step].diagonal() * v[row] - older;
  }
};

struct choose_weights {
  /// The smoother damps eigenvalues between these multiples of the estimate, and amplifies none
  /// below their sum.
  static constexpr double low = 0.1;
  static constexpr double high = 1.1;

  const lanczos_sums* sums;
  smoother_weights* weights;

  SADDLE_HOST_DEVICE void operator()(size_type /*only*/) const {
    const double estimate = largest_eigenvalue();
    const double centre = (high + low) / 2 * estimate;
    const double radius = (high - low) / 2 * estimate;
    const double divisor = 2 * centre * centre - radius * radius;
    *weights = {estimate, {4 * centre / divisor, -2 / divisor}};
  }

  /// That of the tridiagonal matrix, by bisection. It is at least 1, as the scaled diagonal is.
  [[nodiscard]] SADDLE_HOST_DEVICE double largest_eigenvalue() const {
    constexpr int halvings = 24;
    double below = 1;
    double above = 1;
    for (int k = 0; k < lanczos_steps; ++k) {
      above += std::fabs(sums[k].diagonal()) + 2 * std::sqrt(coupling_squared(k));
    }
    if (!std::isfinite(above)) {
      return failure_mark;
    }
    for (int k = 0; k < halvings; ++k) {
      const double middle = (below + above) / 2;
      (exceeds_spectrum(middle) ? above : below) = middle;
    }
    return above;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool exceeds_spectrum(double shift) const {
    double pivot = 1;
    for (int k = 0; k < lanczos_steps && pivot > 0; ++k) {
      pivot = shift - sums[k].diagonal() - coupling_squared(k) / pivot;
    }
    return pivot > 0;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE double coupling_squared(int k) const {
    return k == 0 ? 0 : sums[k].coupling_squared(sums[k - 1]);
  }
};

/// The doubles of scratch that `tune_smoother` needs for a matrix of this order.
constexpr size_type tuning_scratch_size(size_type rows) {
  return 3 * rows + (lanczos_steps + reduce_partials) * size_type{sizeof(lanczos_sums)} /
                        size_type{sizeof(double)};
}

/// The weights are NaN if the matrix is not finite. For a sole owner it only enqueues.
template <class Executor, class Matrix, class Owner>
void tune_smoother(const Executor& exec, const Matrix& scaled, const Owner& owner, double* scratch,
                   smoother_weights* weights) {
  using space = typename Matrix::space;
  const size_type rows = scaled.row_count();
  const int n = scaled.extent().rows;
  const size_type first = owner.owned().first_local * n;
  const size_type own_rows = owner.owned().count * n;
  double* v = scratch;
  double* previous = scratch + rows;
  double* const product = scratch + 2 * rows;
  auto* const sums = reinterpret_cast<lanczos_sums*>(scratch + 3 * rows);
  const array_view<std::byte, space> partials{reinterpret_cast<std::byte*>(sums + lanczos_steps),
                                              reduce_workspace_bytes<lanczos_sums>};
  saddle::for_each(exec, own_rows, start_lanczos{owner.owned().first_global * n, v + first});
  for (int step = 0; step < lanczos_steps; ++step) {
    owner.share(exec, v, n);
    update_rows(exec, scaled, v, {.y = product});
    saddle::reduce(exec, own_rows, lanczos_sums{}, lanczos_term{v + first, product + first},
                   add_lanczos_sums{}, array_view<lanczos_sums, space>{sums + step, 1}, partials);
    owner.add_up(exec, sums + step, add_lanczos_sums{});
    if (step + 1 < lanczos_steps) {
      saddle::for_each(exec, own_rows,
                       advance_lanczos{sums, step, v + first, product + first, previous + first});
      std::swap(v, previous);
    }
  }
  saddle::for_each(exec, 1, choose_weights{sums, weights});
}

}  // namespace saddle::detail::amg
