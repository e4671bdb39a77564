#pragma once

// Makes a `model` of a problem.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <utility>

#include <saddle/sparse.hpp>
#include <saddle/vector.hpp>

#include "model.hpp"
#include "problem.hpp"

namespace qp {

/// The nearest power of two, within a range whose products stay finite.
struct rounded_scale {
  SADDLE_HOST_DEVICE double operator()(double scale) const {
    constexpr int widest = 300;
    int exponent = 0;
    std::frexp(scale * 0.7071, &exponent);
    return std::ldexp(1.0, exponent < -widest ? -widest : exponent > widest ? widest : exponent);
  }
};

/// The scale that gives a line of a matrix, with one more entry `extra`, a mean magnitude of 1.
struct balancing_scale {
  SADDLE_HOST_DEVICE double operator()(double sum, std::int32_t first, std::int32_t end,
                                       double extra) const {
    return sum + extra > 0 ? (end - first + (extra > 0 ? 1 : 0)) / (sum + extra) : 1;
  }
};

struct root_of_magnitude {
  SADDLE_HOST_DEVICE double operator()(double value) const { return std::sqrt(std::fabs(value)); }
};

/// Scales a triplet of P for the Newton matrix. Rounding can leave a singular P indefinite by more
/// than any shift, so the diagonal grows a little, as a proximal term of its own.
template <class Space>
struct hessian_entry {
  saddle::array_view<const double, Space> d;
  double c;

  SADDLE_HOST_DEVICE double operator()(double value, std::int32_t row, std::int32_t column) const {
    return value * (d[row] * d[column] * c) * (row == column ? 1 + 1e-14 : 1);
  }
};

/// A power of two changes no digit of a number that is normal before and after.
struct is_normal {
  SADDLE_HOST_DEVICE bool operator()(double value) const {
    return std::fabs(value) >= DBL_MIN && std::fabs(value) <= DBL_MAX;
  }
};

template <saddle::executor Executor>
triplets_on<Executor> uploaded(const Executor& exec, size_type rows, size_type columns,
                               const triplets& entries) {
  return {exec, saddle::coo_view{rows, columns, saddle::view(entries.rows),
                                 saddle::view(entries.columns), saddle::view(entries.values)}};
}

template <saddle::executor Executor>
size_type count_normal(const Executor& exec, view_on<Executor> values) {
  return saddle::evaluate(exec, saddle::reduction::count(is_normal{}, values));
}

template <saddle::executor Executor>
size_type count_normal_numbers(const Executor& exec, model<Executor>& qp) {
  size_type count = 0;
  for (const auto values : {qp.p.matrix.values(), qp.a.matrix.values(), view(qp.q), view(qp.xl),
                            view(qp.xu), view(qp.l), view(qp.u)}) {
    count += count_normal(exec, values);
  }
  return count;
}

/// Sinkhorn's iteration on |A|, with the costs and the roots of P's diagonal as two more rows.
/// Unlike a largest entry, a mean leads towards one scaled matrix, whatever units the data came in.
template <saddle::executor Executor>
void find_scales(const Executor& exec, model<Executor>& qp) {
  using vector = view_on<Executor>;
  const auto balance = [&](const sized_matrix<Executor>& lines, vector across, vector extra,
                           vector scales) {
    const auto offsets = lines.matrix.row_offsets();
    const auto sums = lines.terms(exec, across);
    saddle::map(exec, scales, balancing_scale{}, view(sums), offsets.subview(0, scales.size()),
                offsets.subview(1, scales.size()), extra);
  };
  vector_on<Executor> costs{exec, qp.n};
  vector_on<Executor> roots{exec, qp.n};
  saddle::map(exec, view(costs), magnitude{}, view(qp.q));
  saddle::read_diagonal(exec, view(qp.p.matrix), view(roots));
  saddle::map(exec, view(roots), root_of_magnitude{}, view(roots));
  const std::pair<vector, size_type> objective_rows[] = {
      {view(costs), count_normal(exec, view(costs))},
      {view(roots), count_normal(exec, view(roots))}};

  qp.d = {exec, qp.n};
  qp.e = {exec, qp.m};
  saddle::fill(exec, 1.0, view(qp.d));
  auto no_extra = zeros(exec, qp.m);
  for (int sweep = 0; sweep < 6; ++sweep) {
    balance(qp.a, view(qp.d), view(no_extra), view(qp.e));
    auto extra = zeros(exec, qp.n);
    for (const auto& [row, entries] : objective_rows) {
      if (entries > 0) {
        const double scale = static_cast<double>(entries) / dot(exec, row, view(qp.d));
        saddle::axpy(exec, scale, row, view(extra));
      }
    }
    balance(qp.a_transposed, view(qp.e), view(extra), view(qp.d));
  }
  for (const auto scales : {view(qp.d), view(qp.e)}) {
    saddle::map(exec, scales, rounded_scale{}, scales);
  }
}

template <saddle::executor Executor>
void apply_scales(const Executor& exec, model<Executor>& qp) {
  const auto d = view(qp.d);
  const auto e = view(qp.e);
  saddle::scale(exec, d, view(qp.p.matrix), d);
  saddle::scale(exec, e, view(qp.a.matrix), d);
  saddle::scale(exec, d, view(qp.a_transposed.matrix), e);
  saddle::multiply(exec, view(qp.q), d, view(qp.q));
  for (const auto bound : {view(qp.xl), view(qp.xu)}) {
    saddle::divide(exec, bound, d, bound);
  }
  for (const auto bound : {view(qp.l), view(qp.u)}) {
    saddle::multiply(exec, bound, e, bound);
  }
  const double size = std::max(norm_inf(exec, qp.p.matrix.values()), norm_inf(exec, view(qp.q)));
  qp.c = size > 0 ? rounded_scale{}(1 / size) : 1;
  saddle::scale(exec, qp.c, qp.p.matrix.values());
  saddle::scale(exec, qp.c, view(qp.q));
  qp.constant *= qp.c;
}

template <saddle::executor Executor>
model<Executor> scaled_model(const Executor& exec, const problem& given) {
  model<Executor> qp;
  qp.n = given.variables();
  qp.m = given.constraints();
  qp.hessian = uploaded(exec, qp.n, qp.n, given.p);
  const auto a_entries = uploaded(exec, qp.m, qp.n, given.a);
  qp.p.matrix = saddle::to_csr(exec, view(qp.hessian), {.triangle = saddle::triangle_rule::mirror});
  qp.a.matrix = saddle::to_csr(exec, view(a_entries));
  qp.a_transposed.matrix = saddle::transposed(exec, view(qp.a.matrix));
  qp.q = to_buffer(exec, given.q);
  qp.xl = to_buffer(exec, given.xl);
  qp.xu = to_buffer(exec, given.xu);
  qp.l = to_buffer(exec, given.l);
  qp.u = to_buffer(exec, given.u);
  qp.constant = given.constant;

  const size_type normal_numbers = count_normal_numbers(exec, qp);
  qp.a.find_magnitudes(exec);
  qp.a_transposed.find_magnitudes(exec);
  find_scales(exec, qp);
  apply_scales(exec, qp);
  qp.is_exact = count_normal_numbers(exec, qp) >= normal_numbers;
  for (auto* const scaled : {&qp.p, &qp.a, &qp.a_transposed}) {
    scaled->find_magnitudes(exec);
  }

  saddle::map(exec, qp.hessian.values(),
              hessian_entry<saddle::space_of<Executor>>{view(qp.d), qp.c}, qp.hessian.values(),
              qp.hessian.rows(), qp.hessian.columns());
  qp.jacobian = saddle::to_coo(exec, view(qp.a.matrix));
  return qp;
}

}  // namespace qp
