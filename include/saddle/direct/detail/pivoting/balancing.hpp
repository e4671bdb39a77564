#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>

// A matrix has many equilibrated forms, and some may be singular to working precision where others
// are not: a change of units turns [H J^T; J 0] into [1e-40 H J^T; J 0]. Sweeps stop at the nearest
// form. Curtis and Reid's scaling does not depend on the units, because it minimises the sum of the
// squared logarithms of all the scaled entries.
namespace saddle::detail::direct {

/// The normal equations of that least-squares problem, whose unknowns are the scales' exponents.
class balance_equations {
 public:
  balance_equations(const edge_list& pattern, std::span<const double> values)
      : diagonal_(pattern.order()), rhs_(pattern.order()) {
    for (int row = 0; row < pattern.order(); ++row) {
      if (const int source = pattern.diagonal_sources[row]; source != not_stored) {
        add({row, row, source}, values[source]);
      }
    }
    for (const edge& entry : pattern.edges) {
      add(entry, values[entry.source]);
    }
  }

  /// By conjugate gradients. What they leave after a few steps varies slowly along the graph, and
  /// so does little harm.
  [[nodiscard]] std::vector<double> solve() const {
    constexpr int most_steps = 100;
    constexpr double small_enough = 1e-2;
    std::vector<double> exponents(rhs_.size());
    std::vector<double> residual = rhs_;
    std::vector<double> direction = preconditioned(residual);
    double size = dot(residual, direction);
    for (int step = 0; step < most_steps && size > small_enough; ++step) {
      const std::vector<double> product = times(direction);
      const double length = size / dot(direction, product);
      add_multiple(exponents, length, direction);
      add_multiple(residual, -length, product);
      std::vector<double> next = preconditioned(residual);
      const double next_size = dot(residual, next);
      add_multiple(next, next_size / size, direction);
      direction = std::move(next);
      size = next_size;
    }
    return exponents;
  }

 private:
  void add(const edge& entry, double value) {
    if (value != 0) {
      entries_.push_back(entry);
      for (const int end : {entry.first, entry.second}) {
        diagonal_[end] += entry.first == entry.second ? 2 : 1;
        rhs_[end] -= std::log2(std::fabs(value));
      }
    }
  }

  [[nodiscard]] std::vector<double> times(const std::vector<double>& x) const {
    std::vector<double> product(x.size());
    for (const edge& entry : entries_) {
      product[entry.first] += x[entry.first] + x[entry.second];
      product[entry.second] += x[entry.first] + x[entry.second];
    }
    return product;
  }

  [[nodiscard]] std::vector<double> preconditioned(std::vector<double> x) const {
    for (std::size_t row = 0; row < x.size(); ++row) {
      x[row] /= std::max(diagonal_[row], 1.0);
    }
    return x;
  }

  static double dot(const std::vector<double>& x, const std::vector<double>& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  }

  static void add_multiple(std::vector<double>& y, double factor, const std::vector<double>& x) {
    for (std::size_t row = 0; row < y.size(); ++row) {
      y[row] += factor * x[row];
    }
  }

  std::vector<edge> entries_;
  std::vector<double> diagonal_;
  std::vector<double> rhs_;
};

/// Powers of two for the sweeps to start from, one for each unknown. The values must be finite.
inline std::vector<double> balanced_scales(const edge_list& pattern,
                                           std::span<const double> values) {
  constexpr double widest = 511;
  std::vector<double> scales = balance_equations{pattern, values}.solve();
  for (double& scale : scales) {
    scale = std::ldexp(1.0, static_cast<int>(std::lround(std::clamp(scale, -widest, widest))));
  }
  return scales;
}

}  // namespace saddle::detail::direct
