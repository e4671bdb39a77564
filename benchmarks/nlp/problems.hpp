#pragma once

// Control problems beside the example's own.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include <saddle/core.hpp>

#include "../../examples/nlp/control_problem.hpp"

namespace saddle::bench {

/// A drone with two rotors flies across a vertical plane, and is charged for passing near a mast.
struct drone {
  enum input : std::uint8_t { across, up, tilt, drift, climb, roll, left, right };

  static constexpr int states = 6;
  static constexpr int inputs = 8;
  static constexpr double duration = 3;
  static constexpr nlp::input_range ranges[inputs] = {
      {.first = 0, .last = 4}, {.first = 0, .last = 1}, {.limit = 0.6}, {.limit = 2.5}, {}, {},
      {.limit = 1.5},          {.limit = 1.5}};

  /// Each rotor's thrust is counted from what it needs to hover.
  template <class Number>
  static Number rates(const Number* at, Number* rate) {
    constexpr double gravity = 9.81;
    using std::cos, std::sin;
    const Number thrust = gravity + (at[left] + at[right]);
    rate[across] = at[drift];
    rate[up] = at[climb];
    rate[tilt] = at[roll];
    rate[drift] = thrust * sin(at[tilt]);
    rate[climb] = -gravity + thrust * cos(at[tilt]);
    rate[roll] = 4 * (at[left] - at[right]);
    const Number beside = -2 + at[across];
    const Number above = -0.3 + at[up];
    return at[left] * at[left] + at[right] * at[right] +
           Number{2} / (0.2 + (beside * beside + above * above));
  }
};

/// A source u keeps the temperature y of a square plate near a target, against a reaction:
///
///     minimise sum of ((y - target)^2 + cost u^2) / 2   subject to   -laplacian(y) - y + y^3 = u
///
/// Both are bounded, and y is 0 at the edge. The variables are y and u at each inner node in turn.
class reacting_plate final : public nlp::problem<host_executor> {
 public:
  explicit reacting_plate(int side) : side_{side}, area_{1 / std::pow(side + 1.0, 2)} {
    for (int node = 0; node < nodes(); ++node) {
      shape_.add_variable(-HUGE_VAL, 0, 0.6);
      shape_.add_variable(-25, 0, 25);
      const auto wave = [&](int place) {
        return std::sin(2 * std::numbers::pi * (place + 1) / (side + 1));
      };
      target_.push_back(0.5 + wave(node % side) * wave(node / side));
      for (const int variable : {2 * node, 2 * node + 1}) {
        shape_.hessian.add(variable, variable);
        shape_.jacobian.add(node, variable);
      }
      for_each_neighbour(node, [&](int other) { shape_.jacobian.add(node, 2 * other); });
    }
    shape_.constraints = nodes();
  }

  [[nodiscard]] const nlp::outline& shape() const override { return shape_; }

  double evaluate(const host_executor& /*exec*/, input x, output constraints) override {
    double objective = 0;
    for (int node = 0; node < nodes(); ++node) {
      const auto [y, u] = at(x, node);
      objective += (std::pow(y - target_[node], 2) + cost * u * u) / 2;
      constraints[node] = 4 * y + area_ * (y * y * y - y - u);
      for_each_neighbour(node, [&](int other) { constraints[node] -= at(x, other).y; });
    }
    return objective;
  }

  void differentiate(const host_executor& /*exec*/, input x, output gradient,
                     output jacobian) override {
    double* slope = gradient.data();
    double* entry = jacobian.data();
    for (int node = 0; node < nodes(); ++node) {
      const auto [y, u] = at(x, node);
      *slope++ = y - target_[node];
      *slope++ = cost * u;
      *entry++ = 4 + area_ * (3 * y * y - 1);
      *entry++ = -area_;
      for_each_neighbour(node, [&](int /*other*/) { *entry++ = -1; });
    }
  }

  void differentiate_twice(const host_executor& /*exec*/, input x, double weight, input multipliers,
                           output hessian) override {
    double* entry = hessian.data();
    for (int node = 0; node < nodes(); ++node) {
      *entry++ = weight + multipliers[node] * area_ * 6 * at(x, node).y;
      *entry++ = weight * cost;
    }
  }

 private:
  static constexpr double cost = 1e-4;

  struct node_values {
    double y;
    double u;
  };

  static node_values at(input x, size_type node) { return {x[2 * node], x[2 * node + 1]}; }
  [[nodiscard]] int nodes() const { return side_ * side_; }

  template <class Visit>
  void for_each_neighbour(int node, Visit visit) const {
    for (const int stride : {1, side_}) {
      const int place = stride == 1 ? node % side_ : node / side_;
      if (place > 0) {
        visit(node - stride);
      }
      if (place < side_ - 1) {
        visit(node + stride);
      }
    }
  }

  int side_;
  double area_;  // of a cell
  std::vector<double> target_;
  nlp::outline shape_;
};

/// The temperature at the boundary of a square or a cube keeps the inside near a target:
///
///     minimise integral of (y - target)^2 / 2 + cost u^2 / 2   subject to   -laplacian(y) = 20
///
/// Both are bounded. The variables are y at each inner node, and then u at each boundary node.
class heated_boundary final : public nlp::problem<host_executor> {
 public:
  heated_boundary(int side, int dimensions) : spacing_{1 / (side + 1.0)} {
    const double volume = std::pow(spacing_, dimensions);
    const auto nodes = static_cast<int>(std::lround(std::pow(side, dimensions)));
    for (int node = 0; node < nodes; ++node) {
      double bump = 1;
      for (int stride = 1; stride < nodes; stride *= side) {
        const double place = (node / stride % side + 1) * spacing_;
        bump *= 4 * place * (1 - place);
      }
      add_variable(-HUGE_VAL, 3.5, {volume, 3 + 0.3 * bump});
      add_slope(node, node, 2 * dimensions);
    }
    for (int node = 0; node < nodes; ++node) {
      for (int stride = 1; stride < nodes; stride *= side) {
        for (const int step : {-1, 1}) {
          const int place = node / stride % side + step;
          const bool is_inside = place >= 0 && place < side;
          add_slope(
              node,
              is_inside ? node + step * stride : add_variable(0, 10, {cost * volume / spacing_, 0}),
              -1);
        }
      }
    }
    shape_.constraints = nodes;
  }

  [[nodiscard]] const nlp::outline& shape() const override { return shape_; }

  double evaluate(const host_executor& /*exec*/, input x, output constraints) override {
    std::ranges::fill(constraints, -20 * spacing_ * spacing_);
    for (size_type k = 0; k < shape_.jacobian.size(); ++k) {
      constraints[shape_.jacobian.rows[k]] += slopes_[k] * x[shape_.jacobian.columns[k]];
    }
    double objective = 0;
    for (size_type k = 0; k < x.size(); ++k) {
      objective += charges_[k].weight * std::pow(x[k] - charges_[k].target, 2) / 2;
    }
    return objective;
  }

  void differentiate(const host_executor& /*exec*/, input x, output gradient,
                     output jacobian) override {
    for (size_type k = 0; k < x.size(); ++k) {
      gradient[k] = charges_[k].weight * (x[k] - charges_[k].target);
    }
    std::ranges::copy(slopes_, jacobian.data());
  }

  void differentiate_twice(const host_executor& /*exec*/, input /*x*/, double weight,
                           input /*multipliers*/, output hessian) override {
    std::ranges::transform(charges_, hessian.data(),
                           [&](const charge& term) { return weight * term.weight; });
  }

 private:
  static constexpr double cost = 0.01;

  struct charge {
    double weight;
    double target;
  };

  int add_variable(double least, double most, charge term) {
    const auto variable = static_cast<int>(shape_.variables());
    shape_.add_variable(least, 3, most);
    shape_.hessian.add(variable, variable);
    charges_.push_back(term);
    return variable;
  }

  void add_slope(int row, int variable, double slope) {
    shape_.jacobian.add(row, variable);
    slopes_.push_back(slope);
  }

  double spacing_;
  std::vector<charge> charges_;
  std::vector<double> slopes_;
  nlp::outline shape_;
};

}  // namespace saddle::bench
