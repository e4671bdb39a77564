#pragma once

// Symmetric matrices, and serial judges of their inertia and of solutions. It includes nothing of
// the library.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "../../benchmarks/direct/problems.hpp"

namespace saddle::test::factoring {

using bench::from_entries;
using bench::random_draws;
using bench::symmetric_entry;
using bench::symmetric_problem;
using entry_list = std::vector<symmetric_entry>;
using numbers = std::vector<double>;

/// From the rows of the lower triangle. Its zeros are stored too.
inline symmetric_problem from_rows(const std::vector<numbers>& rows) {
  entry_list entries;
  const auto order = static_cast<int>(rows.size());
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j <= i; ++j) {
      entries.push_back({i, j, rows[i][j]});
    }
  }
  return from_entries(order, order, entries);
}

inline double& diagonal_of(symmetric_problem& a, int row) {
  return a.values[a.offsets[row + 1] - 1];
}

inline numbers drawn(std::size_t count, std::uint64_t seed = 1) {
  random_draws draws{seed};
  numbers result(count);
  std::ranges::generate(result, [&] { return draws.between(-1, 1); });
  return result;
}

/// D A D.
inline symmetric_problem scaled(symmetric_problem a, const numbers& scales) {
  std::size_t k = 0;
  a.for_each_entry([&](std::size_t i, std::size_t j, double value) {
    a.values[k++] = value * scales[i] * scales[j];
  });
  return a;
}

/// Scales that take each row's largest entry to 1.
inline numbers equilibrating_scales(const symmetric_problem& a) {
  numbers scales(a.order, 1);
  for (int sweep = 0; sweep < 12; ++sweep) {
    numbers largest(a.order);
    scaled(a, scales).for_each_entry([&](std::size_t i, std::size_t j, double value) {
      largest[i] = std::max(largest[i], std::abs(value));
      largest[j] = std::max(largest[j], std::abs(value));
    });
    for (int i = 0; i < a.order; ++i) {
      scales[i] /= largest[i] > 0 ? std::sqrt(largest[i]) : 1;
    }
  }
  return scales;
}

/// max |b - A x| / max (|A| |x| + |b|), with A equilibrated. Infinite if x is not finite.
inline double backward_error(const symmetric_problem& a, const numbers& b, const numbers& x) {
  std::vector<long double> residual(b.begin(), b.end());
  numbers bounds(b.size());
  const auto subtract = [&](std::size_t row, double value, double unknown) {
    residual[row] -= static_cast<long double>(value) * unknown;
    bounds[row] += std::abs(value * unknown);
  };
  a.for_each_entry([&](std::size_t i, std::size_t j, double value) {
    subtract(i, value, x[j]);
    subtract(j, i == j ? 0 : value, x[i]);
  });
  const numbers scales = equilibrating_scales(a);
  double error = 0;
  double bound = 0;
  for (int i = 0; i < a.order; ++i) {
    if (!std::isfinite(x[i])) {
      return HUGE_VAL;
    }
    error = std::max(error, scales[i] * static_cast<double>(std::abs(residual[i])));
    bound = std::max(bound, scales[i] * (bounds[i] + std::abs(b[i])));
  }
  return error == 0 ? 0 : error / bound;
}

/// Jacobi's rotation that annihilates a[p][q].
inline void rotate(std::vector<numbers>& a, int p, int q) {
  const double ratio = (a[q][q] - a[p][p]) / (2 * a[p][q]);
  const double tangent = std::copysign(1.0, ratio) / (std::abs(ratio) + std::hypot(ratio, 1.0));
  const double cosine = 1 / std::hypot(tangent, 1.0);
  const auto turn = [&](double& x, double& y) {
    const double turned = cosine * (x - tangent * y);
    y = cosine * (y + tangent * x);
    x = turned;
  };
  for (numbers& row : a) {
    turn(row[p], row[q]);
  }
  for (std::size_t k = 0; k < a.size(); ++k) {
    turn(a[p][k], a[q][k]);
  }
  a[p][q] = a[q][p] = 0;
}

/// How many eigenvalues of the equilibrated matrix are of each kind.
struct spectrum {
  int positive = 0;
  int negative = 0;
  int zero = 0;
  /// Too small to be sure of their sign, and too large to be sure that they are rounding.
  int doubtful = 0;
};

inline spectrum spectrum_of(const symmetric_problem& matrix) {
  std::vector<numbers> a(matrix.order, numbers(matrix.order));
  scaled(matrix, equilibrating_scales(matrix))
      .for_each_entry(
          [&](std::size_t i, std::size_t j, double value) { a[i][j] = a[j][i] = value; });
  for (bool turned = true; std::exchange(turned, false);) {
    for (int q = 0; q < matrix.order; ++q) {
      for (int p = 0; p < q; ++p) {
        if (std::abs(a[p][q]) > 1e-18) {
          rotate(a, p, q);
          turned = true;
        }
      }
    }
  }
  spectrum counts;
  for (int k = 0; k < matrix.order; ++k) {
    const double size = std::abs(a[k][k]);
    int& of_sign = a[k][k] > 0 ? counts.positive : counts.negative;
    int& if_small = size > 1e-15 ? counts.doubtful : counts.zero;
    ++(size > 1e-11 ? of_sign : if_small);
  }
  return counts;
}

/// Small whole numbers off the diagonal, so that pivots cancel exactly. The diagonal is zero, or
/// spread over ten digits.
inline symmetric_problem random_indefinite(random_draws& draws, int order) {
  const double density = draws.between(1, 6) / order;
  const double diagonal_share = draws.below(3) / 2.0;
  entry_list entries;
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j < i; ++j) {
      if (draws.chance(density)) {
        entries.push_back({i, j, draws.below(5) - 2.0});
      }
    }
    if (draws.chance(diagonal_share)) {
      entries.push_back({i, i, draws.between(-1, 1) * std::pow(10, 2 - draws.below(10))});
    }
  }
  return from_entries(order, 0, entries);
}

/// [H J^T; J 0], with H diagonal and positive over four digits. J has `independent` rows of full
/// rank, and then `dependent` that are rounded combinations of those.
inline symmetric_problem random_kkt(random_draws& draws, int variables, int independent,
                                    int dependent = 0) {
  entry_list entries;
  for (int j = 0; j < variables; ++j) {
    entries.push_back({j, j, std::pow(10, draws.between(-2, 2))});
  }
  std::vector<entry_list> rows(independent);
  for (int i = 0; i < independent; ++i) {
    rows[i] = {{variables + i, i, 2.5}};
    for (int k = 0; k < 2; ++k) {
      rows[i].push_back({variables + i, draws.below(variables), draws.between(-1, 1)});
    }
    entries.insert(entries.end(), rows[i].begin(), rows[i].end());
  }
  for (int term = 0; term < 2 * dependent; ++term) {
    const double factor = draws.between(0.5, 2);
    for (const symmetric_entry& entry : rows[draws.below(independent)]) {
      entries.push_back({variables + independent + term / 2, entry.column, factor * entry.value});
    }
  }
  return from_entries(variables + independent + dependent, variables, entries);
}

/// `leaves` unknowns with a diagonal of about `size`, each coupled to all of `hubs` more, whose
/// diagonal is zero. `links` couples each leaf to the next.
inline symmetric_problem arrowhead(int leaves, int hubs, double size, bool links = false) {
  random_draws draws{3};
  entry_list entries;
  for (int leaf = 0; leaf < leaves; ++leaf) {
    entries.push_back({leaf, leaf, size * draws.between(1, 2)});
    if (links && leaf > 0) {
      entries.push_back({leaf, leaf - 1, size / 4});
    }
    for (int hub = 0; hub < hubs; ++hub) {
      entries.push_back({leaves + hub, leaf, draws.between(0.5, 1)});
    }
  }
  return from_entries(leaves + hubs, leaves, entries);
}

/// [d I, B^T; B, -d I], with a nonsingular B. For d = 0 no 1 x 1 pivot exists, and the pattern is
/// the same for every d.
inline symmetric_problem paired_halves(int half, double d) {
  random_draws draws{5};
  entry_list entries;
  for (int i = 0; i < half; ++i) {
    entries.insert(entries.end(), {{i, i, d}, {half + i, half + i, -d}, {half + i, i, 1}});
    for (int k = 0; k < 3; ++k) {
      entries.push_back({half + i, draws.below(half), draws.between(-0.3, 0.3)});
    }
  }
  return from_entries(2 * half, half, entries);
}

/// A well-conditioned matrix. Where `d` is tiny but above the size at which
/// pivots are replaced, every order of 1 x 1 pivots loses most digits.
inline symmetric_problem tiny_diagonal(double d) {
  return from_rows({{d}, {1, d}, {0.3, 0.7, -d}, {-0.6, 0.2, 0.9, -d}});
}

/// A cycle of four with a zero diagonal has two eigenvalues near `gap`, one of each sign. Its first
/// pivot is replaced by 1e-8, so each step of the probe or of refinement gains about 1e8 `gap`.
inline symmetric_problem cycle_of_four(double gap, double d = 0) {
  symmetric_problem a = from_rows({{d}, {1, d}, {1, gap, -d}, {gap, 1, 1 + 3 * gap, -d}});
  a.primal_count = 2;
  return a;
}

/// These two have one pattern. Any order of 1 x 1 pivots fails the first, and suits the second.
inline symmetric_problem needs_pairs() {
  return cycle_of_four(1e-9);
}
inline symmetric_problem needs_no_pairs() {
  return cycle_of_four(1e-9, 4);
}

}  // namespace saddle::test::factoring
