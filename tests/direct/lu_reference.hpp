#pragma once

// Square matrices, and serial judges of their rank and of solutions. It includes nothing of the
// library. Real matrices have no imaginary parts.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "direct/reference.hpp"

namespace saddle::test::factoring {

using any_number = std::complex<double>;
using any_numbers = std::vector<any_number>;

struct square_entry {
  int row;
  int column;
  any_number value;
};

struct square_problem {
  int order = 0;
  std::vector<square_entry> entries;

  /// Sorts the entries by rows, and sums those in one place.
  [[nodiscard]] square_problem canonical() const {
    std::vector<square_entry> sorted = entries;
    const auto place = [](const square_entry& one) { return std::pair{one.row, one.column}; };
    std::ranges::sort(sorted, {}, place);
    square_problem result{order, {}};
    for (const square_entry& entry : sorted) {
      if (!result.entries.empty() && place(result.entries.back()) == place(entry)) {
        result.entries.back().value += entry.value;
      } else {
        result.entries.push_back(entry);
      }
    }
    return result;
  }

  [[nodiscard]] square_problem transposed(bool conjugates = false) const {
    square_problem result = *this;
    for (auto& [row, column, value] : result.entries) {
      std::swap(row, column);
      value = conjugates ? std::conj(value) : value;
    }
    return result;
  }
};

/// Its zeros are stored too, unless `sparse`.
inline square_problem square_from(const std::vector<numbers>& rows, bool sparse = false) {
  square_problem a{static_cast<int>(rows.size()), {}};
  for (int i = 0; i < a.order; ++i) {
    for (int j = 0; j < a.order; ++j) {
      if (!sparse || rows[i][j] != 0) {
        a.entries.push_back({i, j, rows[i][j]});
      }
    }
  }
  return a;
}

inline std::vector<int> drawn_permutation(random_draws& draws, int order) {
  std::vector<int> result(order);
  std::iota(result.begin(), result.end(), 0);
  for (int k = order - 1; k > 0; --k) {
    std::swap(result[k], result[draws.below(k + 1)]);
  }
  return result;
}

/// Each row moves, and is multiplied by up to `widest` or its inverse.
inline square_problem with_rows_shuffled(square_problem a, random_draws& draws, double widest = 1) {
  const std::vector<int> places = drawn_permutation(draws, a.order);
  numbers scales(a.order);
  std::ranges::generate(scales, [&] { return std::pow(widest, draws.between(-1, 1)); });
  for (square_entry& entry : a.entries) {
    entry = {places[entry.row], entry.column, entry.value * scales[entry.row]};
  }
  return a;
}

/// Central differences on a square grid. Above a cell Peclet number of 1, the diagonal does not
/// dominate.
inline square_problem convection(int side, double peclet) {
  square_problem a{side * side, {}};
  for (int row = 0; row < a.order; ++row) {
    a.entries.push_back({row, row, 4});
    for (const int step : {1, side}) {
      if (row / step % side > 0) {
        a.entries.push_back({row, row - step, -1 - peclet});
        a.entries.push_back({row - step, row, -1 + peclet});
      }
    }
  }
  return a;
}

/// Partial pivoting doubles the last column at every step.
inline square_problem wilkinson(int order) {
  square_problem a{order, {}};
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j < order; ++j) {
      if (j <= i || j == order - 1) {
        a.entries.push_back({i, j, j < i ? -1 : 1});
      }
    }
  }
  return a;
}

/// max |b - A x| / max (|A| |x| + |b|): the worse of that in the given units, and with each row
/// divided by its largest entry.
inline double backward_error(const square_problem& a, const any_numbers& b, const any_numbers& x) {
  using wide = std::complex<long double>;
  std::vector<wide> residual(b.begin(), b.end());
  numbers bounds(b.size());
  numbers largest(b.size());
  for (const auto& [row, column, value] : a.entries) {
    residual[row] -= wide{value} * wide{x[column]};
    bounds[row] += std::abs(value * x[column]);
    largest[row] = std::max(largest[row], std::abs(value));
  }
  double worst = 0;
  for (const bool equilibrates : {false, true}) {
    double top = 0;
    double bottom = 0;
    for (int row = 0; row < a.order; ++row) {
      const double unit = equilibrates ? largest[row] : 1;
      const double size = static_cast<double>(std::abs(residual[row])) / unit;
      top = std::isnan(size) ? HUGE_VAL : std::max(top, size);
      bottom = std::max(bottom, (bounds[row] + std::abs(b[row])) / unit);
    }
    worst = std::isinf(top) ? top : std::max(worst, top == 0 ? 0 : top / bottom);
  }
  return worst;
}

/// Of a matrix of integers without the row `left_out`, modulo a large prime.
inline int exact_rank(const square_problem& a, int left_out = -1) {
  constexpr std::int64_t prime = 1'000'000'007;
  std::vector rows(a.order, std::vector<std::int64_t>(a.order));
  for (const auto& [row, column, value] : a.entries) {
    rows[row][column] += row == left_out ? 0 : std::llround(value.real());
  }
  int rank = 0;
  for (int column = 0; column < a.order; ++column) {
    const auto pivot = std::find_if(rows.begin() + rank, rows.end(),
                                    [&](const auto& row) { return row[column] != 0; });
    if (pivot == rows.end()) {
      continue;
    }
    std::iter_swap(pivot, rows.begin() + rank);
    for (int i = rank + 1; i < a.order; ++i) {
      for (int j = a.order - 1; j >= column; --j) {
        rows[i][j] = (rows[i][j] * rows[rank][column] - rows[rank][j] * rows[i][column]) % prime;
      }
    }
    ++rank;
  }
  return rank;
}

/// By dense elimination with partial pivoting, in extended precision. The matrix is real.
inline numbers dense_solution(const square_problem& a, const any_numbers& b) {
  std::vector rows(a.order, std::vector<long double>(a.order + 1));
  for (const auto& [row, column, value] : a.entries) {
    rows[row][column] += value.real();
  }
  for (int i = 0; i < a.order; ++i) {
    rows[i].back() = b[i].real();
  }
  for (int k = 0; k < a.order; ++k) {
    std::iter_swap(rows.begin() + k,
                   std::ranges::max_element(rows.begin() + k, rows.end(), {},
                                            [&](const auto& row) { return std::fabs(row[k]); }));
    for (int i = 0; i < a.order; ++i) {
      const long double multiplier = i == k ? 0 : rows[i][k] / rows[k][k];
      for (int j = k; j <= a.order; ++j) {
        rows[i][j] -= multiplier * rows[k][j];
      }
    }
  }
  numbers x(a.order);
  for (int i = 0; i < a.order; ++i) {
    x[i] = static_cast<double>(rows[i].back() / rows[i][i]);
  }
  return x;
}

inline constexpr int family_count = 6;

/// Small integers, which cancel often, in one of the shapes that trouble a fixed order of pivots:
/// a permutation, no diagonal, triangular, reducible, an arrowhead, or any.
inline square_problem drawn_integers(random_draws& draws, int family, int order) {
  const double density = draws.between(1, 6) / order;
  const std::vector<int> partners = drawn_permutation(draws, order);
  square_problem a{order, {}};
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j < order; ++j) {
      const bool by_chance = draws.chance(density);
      const bool is_stored[family_count] = {j == partners[i],
                                            j != i && (by_chance || j == partners[i]),
                                            j == i || (j < i && by_chance),
                                            j / 3 == i / 3 || (j > i && by_chance),
                                            j == i || std::min(i, j) < 2,
                                            by_chance || j == partners[i]};
      if (is_stored[family]) {
        a.entries.push_back({i, j, (draws.chance(0.5) ? 1 : -1) * (1 + draws.below(2))});
      }
    }
  }
  return a;
}

}  // namespace saddle::test::factoring
