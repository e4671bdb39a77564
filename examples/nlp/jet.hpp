#pragma once

// Forward-mode differentiation, so that a model is written once, as if for `double`.

#include <cmath>

#include <saddle/core.hpp>

namespace nlp {

/// A number with its derivatives, up to the first or the second `Order`, in `Inputs` inputs.
template <int Inputs, int Order>
struct jet {
  static constexpr int pairs = Inputs * (Inputs + 1) / 2;

  double value = 0;
  double slope[Inputs]{};
  double curvature[Order == 2 ? pairs : 1]{};  ///< the lower triangle, row by row

  /// Adds weight a.
  SADDLE_HOST_DEVICE jet& add(double weight, const jet& a) {
    value += weight * a.value;
    for (int i = 0; i < Inputs; ++i) {
      slope[i] += weight * a.slope[i];
    }
    if constexpr (Order == 2) {
      for (int k = 0; k < pairs; ++k) {
        curvature[k] += weight * a.curvature[k];
      }
    }
    return *this;
  }

  /// Adds weight (a' b'^T + b' a'^T) to the curvature.
  SADDLE_HOST_DEVICE void add_cross_term(double weight, const jet& a, const jet& b) {
    if constexpr (Order == 2) {
      for (int i = 0, k = 0; i < Inputs; ++i) {
        for (int j = 0; j <= i; ++j) {
          curvature[k++] += weight * (a.slope[i] * b.slope[j] + b.slope[i] * a.slope[j]);
        }
      }
    }
  }

  /// The chain rule, for a function that has these derivatives at `value`.
  [[nodiscard]] SADDLE_HOST_DEVICE jet through(double zeroth, double first, double second) const {
    jet result = first * *this;
    result.value = zeroth;
    result.add_cross_term(second / 2, *this, *this);
    return result;
  }

  SADDLE_HOST_DEVICE friend jet operator+(jet a, const jet& b) { return a.add(1, b); }
  SADDLE_HOST_DEVICE friend jet operator-(jet a, const jet& b) { return a.add(-1, b); }
  SADDLE_HOST_DEVICE friend jet operator+(double a, jet b) {
    b.value += a;
    return b;
  }
  SADDLE_HOST_DEVICE friend jet operator*(double a, const jet& b) { return jet{}.add(a, b); }
  SADDLE_HOST_DEVICE friend jet operator*(const jet& a, const jet& b) {
    jet product = (b.value * a).add(a.value, b);
    product.value = a.value * b.value;
    product.add_cross_term(1, a, b);
    return product;
  }
  SADDLE_HOST_DEVICE friend jet operator/(const jet& a, const jet& b) {
    const double inverse = 1 / b.value;
    return a * b.through(inverse, -inverse * inverse, 2 * inverse * inverse * inverse);
  }
  SADDLE_HOST_DEVICE friend jet sin(const jet& a) {
    const double sine = std::sin(a.value);
    return a.through(sine, std::cos(a.value), -sine);
  }
  SADDLE_HOST_DEVICE friend jet cos(const jet& a) {
    const double cosine = std::cos(a.value);
    return a.through(cosine, -std::sin(a.value), -cosine);
  }
};

}  // namespace nlp
