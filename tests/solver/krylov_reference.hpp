#pragma once

// Textbook serial solvers for general systems, in complex doubles, and matrices for them. It
// includes nothing of the library.

#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "support/reference_matrix.hpp"

namespace saddle::test::textbook {

using scalar = std::complex<double>;
using vector = std::vector<scalar>;
using matrix = reference_matrix<scalar>;

inline scalar dot(const vector& a, const vector& b) {
  scalar sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    sum += std::conj(a[i]) * b[i];
  }
  return sum;
}

inline double norm(const vector& a) {
  return std::sqrt(dot(a, a).real());
}

/// a + factor b
inline vector add(vector a, scalar factor, const vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    a[i] += factor * b[i];
  }
  return a;
}

inline vector residual(const matrix& a, const vector& b, const vector& x) {
  return add(b, -1, a.times(x));
}

inline matrix diagonal(const vector& entries) {
  matrix a{std::ssize(entries), std::ssize(entries)};
  for (std::int64_t i = 0; i < a.rows; ++i) {
    a.entries[{i, i}] = entries[i];
  }
  return a;
}

inline matrix identity(std::int64_t order) {
  return diagonal(vector(order, 1));
}

inline matrix inverse_diagonal(const matrix& a, bool absolute) {
  matrix m{a.rows, a.rows};
  for (std::int64_t i = 0; i < a.rows; ++i) {
    const scalar entry = a.entries.at({i, i});
    m.entries[{i, i}] = 1.0 / (absolute ? std::abs(entry) : entry);
  }
  return m;
}

/// The x with the least r' W r that so many steps can reach from zero, by Gram-Schmidt on the
/// products themselves. With W = I it is GMRES's iterate, and with W = M it is MINRES's.
inline vector least_residual(const matrix& a, const matrix& m, const matrix& w, const vector& b,
                             std::int64_t steps, std::int64_t restart) {
  vector x(b.size());
  std::vector<vector> directions;
  std::vector<vector> products;
  for (std::int64_t step = 0; step < steps; ++step) {
    if (step % restart == 0) {
      directions.clear();
      products.clear();
    }
    const vector r = residual(a, b, x);
    vector p = m.times(products.empty() ? r : products.back());
    vector q = a.times(p);
    for (std::size_t k = 0; k < products.size(); ++k) {
      const scalar part = dot(w.times(products[k]), q);
      p = add(p, -part, directions[k]);
      q = add(q, -part, products[k]);
    }
    const double length = std::sqrt(dot(q, w.times(q)).real());
    directions.push_back(add(vector(b.size()), 1 / length, p));
    products.push_back(add(vector(b.size()), 1 / length, q));
    x = add(x, dot(w.times(products.back()), r), directions.back());
  }
  return x;
}

/// Van der Vorst's method, preconditioned on the right, from zero.
inline vector bicgstab(const matrix& a, const matrix& m, const vector& b, std::int64_t steps) {
  vector x(b.size());
  vector r = b;
  vector p = b;
  for (std::int64_t step = 0; step < steps; ++step) {
    const scalar rho = dot(b, r);
    const vector v = a.times(m.times(p));
    const scalar alpha = rho / dot(b, v);
    const vector s = add(r, -alpha, v);
    const vector t = a.times(m.times(s));
    const scalar omega = dot(t, s) / dot(t, t);
    x = add(add(x, alpha, m.times(p)), omega, m.times(s));
    r = add(s, -omega, t);
    p = add(r, dot(b, r) / rho * (alpha / omega), add(p, -omega, v));
  }
  return x;
}

/// Five-point diffusion on a square, with a wind along one axis, and a diagonal that varies about
/// `centre`. With no wind it is symmetric. Its values are exact as floats if the arguments are.
inline matrix convection(std::int64_t side, double wind, scalar centre) {
  matrix a{side * side, side * side};
  for (std::int64_t i = 0; i < a.rows; ++i) {
    a.entries[{i, i}] = centre + static_cast<double>(i * 7 % 5) / 4;
    if (i % side > 0) {
      a.entries[{i, i - 1}] = -1 - wind;
      a.entries[{i - 1, i}] = -1 + wind;
    }
    if (i >= side) {
      a.entries[{i, i - side}] = a.entries[{i - side, i}] = -1;
    }
  }
  return a;
}

/// Negates every third diagonal entry, which makes a dominant matrix indefinite.
inline matrix with_mixed_signs(matrix a) {
  for (std::int64_t i = 0; i < a.rows; i += 3) {
    a.entries[{i, i}] *= -1;
  }
  return a;
}

}  // namespace saddle::test::textbook
