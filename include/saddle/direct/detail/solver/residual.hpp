#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/solver/scaling.hpp>

// The residual b - A x and its size, in the factors' order and scale.
namespace saddle::detail::direct {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Reading a number as doubles serves every complex type of the caller's.
template <class T>
SADDLE_HOST_DEVICE T read_number(const T* place) {
  if constexpr (complex_scalar<T>) {
    const auto* const parts = reinterpret_cast<const double*>(place);
    return complex_of<T>(parts[0], parts[1]);
  } else {
    return *place;
  }
}

template <class T>
SADDLE_HOST_DEVICE double part_of(T value, [[maybe_unused]] int part) {
  if constexpr (complex_scalar<T>) {
    return part == 0 ? parts_of(value).real : parts_of(value).imag;
  } else {
    return value;
  }
}

template <class T>
SADDLE_HOST_DEVICE double& part_at(T* place, [[maybe_unused]] int part) {
  return reinterpret_cast<double*>(place)[complex_scalar<T> ? part : 0];
}

/// The sum of the parts' magnitudes, which is how LAPACK measures a complex residual.
template <class T>
SADDLE_HOST_DEVICE double size_of_number(T value) {
  if constexpr (complex_scalar<T>) {
    return std::fabs(parts_of(value).real) + std::fabs(parts_of(value).imag);
  } else {
    return std::fabs(value);
  }
}

/// One of the caller's vectors, as the factors number and scale it.
template <class T>
struct ordered_vector {
  using number = std::remove_const_t<T>;

  T* values = nullptr;
  size_type stride = 1;
  const int* unknowns = nullptr;
  const double* scales = nullptr;  // null if the matrix is not scaled
  bool is_conjugated = false;

  [[nodiscard]] SADDLE_HOST_DEVICE number read(size_type row) const {
    return converted(row, read_number(values + unknowns[row] * stride));
  }

  SADDLE_HOST_DEVICE void write(size_type row, number value, bool is_valid) const {
    for (int part = 0; part < part_count<number>; ++part) {
      part_at(values + unknowns[row] * stride, part) =
          is_valid ? part_of(converted(row, value), part) : not_a_number;
    }
  }

 private:
  [[nodiscard]] SADDLE_HOST_DEVICE number converted(size_type row, number value) const {
    return conjugate_if(is_conjugated, scales == nullptr ? value : times(scales[row], value));
  }
};

struct bounded_sum {
  double sum;
  double magnitudes;

  friend SADDLE_HOST_DEVICE bounded_sum operator+(bounded_sum a, bounded_sum b) {
    return {a.sum + b.sum, a.magnitudes + b.magnitudes};
  }
};

template <class T>
SADDLE_HOST_DEVICE bounded_sum bounded_product(T a, T x, int part) {
  const double product = part_of(times(a, x), part);
  return {product, std::fabs(product)};
}

/// The fold's sums hold two doubles, so a complex residual takes a pass for each part.
template <class Rows, class T>
struct product_term {
  Rows rows;
  const T* x;
  gate is_wanted;
  int part;

  /// A needless pass reads one cached term. A branch would keep loads from being in flight
  /// together.
  SADDLE_HOST_DEVICE bounded_sum operator()(size_type term) const {
    const size_type k = lets_through(is_wanted) ? term : 0;
    return bounded_product(rows.value(k), x[rows.column(k)], part);
  }
};

template <class T>
struct residual_operands {
  ordered_vector<const T> rhs;  // zero if it has no values
  const T* x;
  T* residual;
  double* bounds;  // |A| |x| + |b|
  gate is_wanted;
};

template <class T>
struct store_residual {
  const T* diagonal;
  residual_operands<T> of;
  int part;

  SADDLE_HOST_DEVICE void operator()(size_type row, bounded_sum beside) const {
    if (!lets_through(of.is_wanted)) {
      return;
    }
    const bounded_sum product = beside + bounded_product(diagonal[row], of.x[row], part);
    const double side = of.rhs.values == nullptr ? 0 : part_of(of.rhs.read(row), part);
    const double bound = product.magnitudes + std::fabs(side);
    part_at(of.residual + row, part) = side - product.sum;
    of.bounds[row] = complex_scalar<T> && part > 0 ? of.bounds[row] + bound : bound;
  }
};

struct residual_size {
  double residual;
  double bound;
  /// The largest ratio of the two in one row.
  double componentwise_error;

  [[nodiscard]] SADDLE_HOST_DEVICE double backward_error() const {
    return residual == 0 ? 0 : residual / bound;
  }
};

struct larger_residual {
  SADDLE_HOST_DEVICE residual_size operator()(residual_size a, residual_size b) const {
    return {combine::max{}(a.residual, b.residual), combine::max{}(a.bound, b.bound),
            larger(a.componentwise_error, b.componentwise_error)};
  }
};

/// A definite matrix is factored as it comes, so its rows are equilibrated only here.
template <class T>
struct size_of_row {
  const T* residual;
  const double* bounds;
  const double* unscaled_diagonal;  // null if the matrix is scaled
  gate is_wanted;

  SADDLE_HOST_DEVICE residual_size operator()(size_type row) const {
    if (!lets_through(is_wanted)) {
      return {};
    }
    const double scale =
        unscaled_diagonal == nullptr ? 1 : rescaled(1, std::fabs(unscaled_diagonal[row]));
    const double size = size_of_number(residual[row]);
    return {scale * size, scale * bounds[row], size == 0 ? 0 : size / bounds[row]};
  }
};

}  // namespace saddle::detail::direct
