#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <saddle/kkt.hpp>

#include "support/problems.hpp"
#include "support/product_problem.hpp"

namespace saddle::bench {

/// Constraint i has variable i and the last one, so the last diagonal entry sums over them all.
inline triplet_problem shared_variable(std::int32_t constraints) {
  return generate(constraints, constraints + 1, std::int64_t{2} * constraints, [=](std::int64_t k) {
    return triplet{k / 2, k % 2 == 0 ? k / 2 : constraints, exact_value(9, k)};
  });
}

/// W + barrier + J^T D J for a given J, a diagonal W, and inequalities alone.
struct condensed_problem : product_problem {
  explicit condensed_problem(const triplet_problem& jacobian)
      : product_problem{jacobian},
        hessian{exact_values(matrix.column_count(), 13)},
        barrier{exact_values(matrix.column_count(), 14)} {}

  [[nodiscard]] const std::vector<double>& weights() const { return by_row; }

  /// The matrix times `by_column`, with or without its diagonal terms.
  [[nodiscard]] std::vector<double> expected(bool with_diagonal) const {
    std::vector<double> weighted = product(false);
    for (std::size_t row = 0; row < weighted.size(); ++row) {
      weighted[row] *= weights()[row];
    }
    std::vector<double> y = serial_product(view(matrix), weighted, true);
    for (std::size_t row = 0; with_diagonal && row < y.size(); ++row) {
      y[row] += (hessian[row] + barrier[row]) * by_column[row];
    }
    return y;
  }

  [[nodiscard]] bool is_lower_triangle(host_csr lower, bool with_diagonal = true) const {
    return agree(serial_symmetric_product(lower, by_column), expected(with_diagonal));
  }

  std::vector<double> hessian;
  std::vector<double> barrier;
};

/// The problem as an interior-point iterate: everything is one unit above its lower bound.
template <executor Executor>
class condensed_system {
 public:
  using space = space_of<Executor>;

  condensed_system(const Executor& exec, const condensed_problem& problem)
      : jacobian_{uploaded(exec, problem)},
        hessian_{to_buffer(exec, problem.hessian)},
        gaps_{to_buffer(exec, std::vector(problem.barrier.size() + problem.by_row.size(), 1.0))},
        multipliers_{to_buffer(exec, joined(problem.barrier, problem.weights()))},
        system{planned(exec, jacobian_.pattern())} {}

  void refresh(const Executor& exec) {
    system.refresh(exec, {view(hessian_), jacobian_.values(), view(gaps_), view(gaps_),
                          view(multipliers_), view(multipliers_)});
  }

 private:
  using system_type = kkt::newton_system<kkt::form::condensed, double, space>;

  static coo_matrix<double, space> uploaded(const Executor& exec,
                                            const condensed_problem& problem) {
    const auto triplets = to_coo(host_executor{}, view(problem.matrix));
    return {exec, view(triplets)};
  }

  static std::vector<double> joined(std::vector<double> first, const std::vector<double>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  static system_type planned(const Executor& exec, coo_pattern<space> jacobian) {
    const size_type n = jacobian.column_count();
    std::vector<int> indices(n);
    std::iota(indices.begin(), indices.end(), 0);
    const auto diagonal = to_buffer(exec, indices);
    const auto zeros = detail::make_zeroed<double>(exec, std::max(n, jacobian.row_count()));
    const kkt::model_pattern<space> model{{n, n, view(diagonal), view(diagonal)}, jacobian};
    const kkt::bounds<double, space> limits{
        view(zeros).subview(0, n), {}, view(zeros).subview(0, jacobian.row_count()), {}};
    // The peers multiply every row out.
    return {exec, kkt::form::condensed{.longest_row = kkt::any_length}, model, limits};
  }

  coo_matrix<double, space> jacobian_;
  buffer<double, space> hessian_;
  buffer<double, space> gaps_;
  buffer<double, space> multipliers_;

 public:
  system_type system;
};

}  // namespace saddle::bench
