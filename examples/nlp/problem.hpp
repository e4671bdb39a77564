#pragma once

// What the method needs to know of a problem:
//
//     minimise f(x)   subject to   c(x) = 0,   lower <= x <= upper

#include <vector>

#include <saddle/core.hpp>

namespace nlp {

using saddle::size_type;
using saddle::view;

template <saddle::executor Executor>
using input_on = saddle::array_view<const double, saddle::space_of<Executor>>;
template <saddle::executor Executor>
using output_on = saddle::array_view<double, saddle::space_of<Executor>>;
template <saddle::executor Executor>
using vector_on = saddle::buffer<double, saddle::space_of<Executor>>;

/// The indices of a derivative's triplets.
struct sparsity {
  std::vector<int> rows;
  std::vector<int> columns;

  void add(int row, int column) {
    rows.push_back(row);
    columns.push_back(column);
  }

  [[nodiscard]] size_type size() const { return std::ssize(rows); }
};

/// All that does not depend on x. It is on the host.
struct outline {
  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<double> start;
  size_type constraints = 0;
  sparsity jacobian;
  sparsity hessian;  ///< the lower triangle

  void add_variable(double least, double first, double most) {
    lower.push_back(least);
    start.push_back(first);
    upper.push_back(most);
  }

  [[nodiscard]] size_type variables() const { return std::ssize(start); }
};

template <saddle::executor Executor>
class problem {
 public:
  using input = input_on<Executor>;
  using output = output_on<Executor>;

  virtual ~problem() = default;
  [[nodiscard]] virtual const outline& shape() const = 0;

  /// Writes c(x), and returns f(x).
  virtual double evaluate(const Executor& exec, input x, output constraints) = 0;
  /// Writes the gradient of f, and a value for each triplet of the Jacobian of c.
  virtual void differentiate(const Executor& exec, input x, output gradient, output jacobian) = 0;
  /// Writes a value for each triplet of the Hessian of `weight` f + y'c.
  virtual void differentiate_twice(const Executor& exec, input x, double weight, input y,
                                   output hessian) = 0;
};

}  // namespace nlp
