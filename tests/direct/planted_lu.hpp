#pragma once

// Unsymmetric matrices whose fronts have the sizes that a test asks for, and a dense L D U of them.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <vector>

#include <saddle/direct/detail/numeric/lu_fronts.hpp>

#include "direct/planted_fronts.hpp"
#include "support/bits.hpp"

namespace saddle::test {

/// Dominant in its diagonal. Some entries have no mirror image.
template <class T>
struct planted_lu {
  planted_matrix shape;
  std::vector<T> diagonal;
  std::vector<detail::direct::mirrored<T>> beside;

  explicit planted_lu(const std::vector<planted_front>& roots) : shape{roots} {
    random_source random{11};
    const auto of_size = [&](double size) {
      const T drawn = random.value<T>();
      return drawn * (size / std::abs(drawn));
    };
    for (const double size : shape.diagonal) {
      diagonal.push_back(of_size(size));
    }
    for (const double size : shape.below) {
      beside.push_back({of_size(size), of_size(size * static_cast<double>(random.below(4)) / 3)});
    }
  }

  [[nodiscard]] int order() const { return shape.order(); }

  /// Calls `visit(row, column, value)`.
  void for_each_entry(auto visit) const {
    for (int k = 0; k < order(); ++k) {
      visit(k, k, diagonal[k]);
    }
    shape.for_each_entry([&](int row, int column, int k) {
      visit(row, column, beside[k].below);
      visit(column, row, beside[k].above);
    });
  }

  /// The worst of |b - A x| / (|A| |x| + |b|) over the rows; NaN if any is.
  [[nodiscard]] double backward_error(const std::vector<T>& x, const std::vector<T>& b,
                                      bool transposed) const {
    std::vector<T> residual = b;
    std::vector<double> bound(order());
    for_each_entry([&](int row, int column, T value) {
      const T term = value * x[transposed ? row : column];
      residual[transposed ? column : row] -= term;
      bound[transposed ? column : row] += std::abs(term);
    });
    double worst = 0;
    for (int row = 0; row < order() && !std::isnan(worst); ++row) {
      worst = std::max(std::abs(residual[row]) / (bound[row] + std::abs(b[row])), worst);
    }
    return worst;
  }
};

template <class T>
struct reference_ldu {
  std::vector<T> inverses;
  /// For each pivot, the largest part of an entry below it, and then of one beside it.
  std::vector<double> largest;

  reference_ldu(const planted_lu<T>& a, double least_pivot) {
    const auto size = [](T x) {
      return std::max(std::fabs(std::real(x)), std::fabs(std::imag(x)));
    };
    const int order = a.order();
    std::vector<std::vector<T>> rows(order, std::vector<T>(order));
    a.for_each_entry([&](int row, int column, T value) { rows[row][column] = value; });
    for (int k = 0; k < order; ++k) {
      const T* const top = rows[k].data();
      inverses.push_back(1.0 / (size(top[k]) < least_pivot ? T{least_pivot} : top[k]));
      double below = 0;
      double beside = 0;
      std::vector<int> filled;
      for (int j = k + 1; j < order; ++j) {
        below = std::max(below, size(rows[j][k]));
        beside = std::max(beside, size(top[j]));
        if (top[j] != T{}) {
          filled.push_back(j);
        }
      }
      largest.insert(largest.end(), {below, beside});
      for (int i = k + 1; i < order; ++i) {
        const T multiplier = rows[i][k] * inverses[k];
        for (std::size_t j = 0; multiplier != T{} && j < filled.size(); ++j) {
          rows[i][filled[j]] -= multiplier * top[filled[j]];
        }
      }
    }
  }
};

}  // namespace saddle::test
