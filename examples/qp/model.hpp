#pragma once

// The problem in the executor's memory, scaled.

#include <cmath>

#include <saddle/sparse.hpp>
#include <saddle/vector.hpp>

#include "problem.hpp"

namespace qp {

template <class Executor>
using vector_on = saddle::buffer<double, saddle::space_of<Executor>>;

template <class Executor>
using view_on = saddle::array_view<double, saddle::space_of<Executor>>;

template <class Executor>
using triplets_on = saddle::coo_matrix<double, saddle::space_of<Executor>>;

template <saddle::executor Executor>
vector_on<Executor> zeros(const Executor& exec, size_type size) {
  vector_on<Executor> result{exec, size};
  saddle::fill(exec, 0.0, view(result));
  return result;
}

struct magnitude {
  SADDLE_HOST_DEVICE double operator()(double value) const { return std::fabs(value); }
};

/// A matrix M, and |M|, which gives the size of the terms that cancel in a product.
template <saddle::executor Executor>
struct sized_matrix {
  using vector = view_on<Executor>;

  saddle::csr_matrix<double, saddle::space_of<Executor>> matrix;
  vector_on<Executor> magnitudes{};

  /// After each change to the values.
  void find_magnitudes(const Executor& exec) {
    magnitudes = {exec, matrix.entry_count()};
    saddle::map(exec, view(magnitudes), magnitude{}, matrix.values());
  }

  void multiply(const Executor& exec, vector x, vector product) const {
    saddle::spmv(exec, 1.0, view(matrix), x, 0.0, product);
  }

  /// |M| |x|
  [[nodiscard]] vector_on<Executor> terms(const Executor& exec, vector x) const {
    vector_on<Executor> x_sizes{exec, x.size()};
    vector_on<Executor> sums{exec, matrix.row_count()};
    saddle::map(exec, view(x_sizes), magnitude{}, x);
    saddle::spmv(exec, 1.0, saddle::csr_view{matrix.pattern(), view(magnitudes)}, view(x_sizes),
                 0.0, view(sums));
    return sums;
  }
};

/// With scales D for the variables, E for the rows and c for the objective, it holds c DPD, EAD and
/// c Dq, and the bounds to match. The scales are powers of two, so a residual here is exactly a
/// known multiple of the residual of the given data.
template <saddle::executor Executor>
struct model {
  size_type n = 0;
  size_type m = 0;
  sized_matrix<Executor> p;  ///< both triangles
  sized_matrix<Executor> a;
  sized_matrix<Executor> a_transposed;
  triplets_on<Executor> hessian;   ///< P's lower triangle, as a Newton system takes it
  triplets_on<Executor> jacobian;  ///< A again
  vector_on<Executor> q, xl, xu, l, u;
  double constant = 0;

  vector_on<Executor> d, e;
  double c = 1;
  /// False if a number overflowed or lost digits in scaling.
  bool is_exact = true;

  [[nodiscard]] bool is_quadratic() const { return p.matrix.entry_count() > 0; }

  /// What is left is the search for a feasible point.
  void drop_objective(const Executor& exec) {
    for (const auto values : {p.matrix.values(), view(p.magnitudes), hessian.values(), view(q)}) {
      saddle::fill(exec, 0.0, values);
    }
    constant = 0;
    c = 1;
  }
};

}  // namespace qp
