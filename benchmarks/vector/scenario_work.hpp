#pragma once

// Each kind of work on many scenarios, as one call and as a loop of single calls.

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/sparse.hpp>
#include <saddle/vector.hpp>

#include "support/command_line.hpp"

namespace saddle::bench {

struct scenario_shape {
  int count;
  int length;

  [[nodiscard]] std::string name() const {
    return std::to_string(count) + "x" + std::to_string(length);
  }
};

/// `--length=N` for each shape, with as many scenarios as make up `--elements=N`.
inline std::vector<scenario_shape> take_shapes(command_line& arguments, int elements,
                                               std::vector<int> lengths) {
  elements = arguments.take_positive("elements", {elements}).back();
  std::vector<scenario_shape> shapes;
  for (const int length : arguments.take_positive("length", std::move(lengths))) {
    shapes.push_back({std::max(1, elements / length), length});
  }
  return shapes;
}

inline const std::vector<std::string> scenario_operations{
    "refresh", "spmv", "spmv_transposed", "spmv_unplanned", "norm2", "norm_dot_step", "axpy"};

/// A chain of elements with three nodes each, so that a row has five entries and nine triplets.
template <executor Executor>
class scenario_work {
 public:
  using space = space_of<Executor>;
  using reals = buffer<double, space>;

  struct routes {
    std::function<void()> together;
    std::function<void(size_type scenario)> alone;
    array_view<double, space> result;
    double least_bytes;
  };

  scenario_work(const Executor& exec, scenario_shape shape)
      : exec_{exec}, count_{shape.count}, n_{shape.length}, workspace_{exec} {
    std::vector<int> rows;
    std::vector<int> columns;
    for (int k = 0; k < 9 * shape.length; ++k) {
      rows.push_back((k / 9 + k / 3 % 3) % shape.length);
      columns.push_back((k / 9 + k % 3) % shape.length);
    }
    const auto own_rows = to_buffer(exec, rows);
    const auto own_columns = to_buffer(exec, columns);
    assembly_ = {exec, coo_pattern{n_, n_, view(own_rows), view(own_columns)}};
    stored_ = {exec, assembly_.pattern()};
    transposed_ = {exec, assembly_.pattern(), matrix_form::transposed};
    triplets_ = drawn(assembly_.triplet_count(), 1);
    values_ = drawn(assembly_.entry_count(), 2);
    x_ = drawn(n_, 3);
    y_ = drawn(n_, 4);
    scalars_ = drawn(3, 5);
  }

  routes routes_of(const std::string& operation) {
    const auto bytes = [](const auto&... arrays) {
      return (static_cast<double>(arrays.bytes()) + ...);
    };
    if (operation == "refresh") {
      return {[this] { assembly_.refresh(exec_, count_, view(triplets_), view(values_)); },
              [this](size_type s) { assembly_.refresh(exec_, in(triplets_, s), in(values_, s)); },
              view(values_), bytes(triplets_, values_)};
    }
    if (operation == "spmv_unplanned") {
      return {
          [this] { spmv(exec_, 1, matrices(), view(x_), 0, view(y_)); },
          [this](size_type s) { spmv(exec_, 1, matrices().matrix(s), in(x_, s), 0, in(y_, s)); },
          view(y_), bytes(values_, x_, y_)};
    }
    if (operation.starts_with("spmv")) {
      const auto* const plan = operation == "spmv" ? &stored_ : &transposed_;
      return {[this, plan] { plan->multiply(exec_, 1, matrices(), view(x_), 0, view(y_)); },
              [this, plan](size_type s) {
                plan->multiply(exec_, 1, matrices().matrix(s), in(x_, s), 0, in(y_, s));
              },
              view(y_), bytes(values_, x_, y_)};
    }
    if (operation == "norm2") {
      return {[this] { evaluate(exec_, workspace_, reduction::norm2(view(x_)).into(each(0))); },
              [this](size_type s) { norm2(exec_, in(x_, s), one(0, s), workspace_); },
              each(0).values, bytes(x_)};
    }
    if (operation == "norm_dot_step") {
      return {[this] { fused(view(x_), view(y_), each(0), each(1), each(2)); },
              [this](size_type s) { fused(in(x_, s), in(y_, s), one(0, s), one(1, s), one(2, s)); },
              view(scalars_), bytes(x_, y_)};
    }
    return {[this] { axpy(exec_, each(0), view(x_), view(y_)); },
            [this](size_type s) { axpy(exec_, one(0, s), in(x_, s), in(y_, s)); }, view(y_),
            bytes(x_, y_, y_)};
  }

  /// Whether the one call agrees with single calls on the first `sampled` scenarios and the last.
  bool agree(const routes& work, size_type sampled) const {
    // A value that no call gives marks what the single calls leave alone.
    constexpr double untouched = 0.125;
    fill(exec_, untouched, work.result);
    work.together();
    const auto together = to_host(exec_, work.result);
    fill(exec_, untouched, work.result);
    for (size_type s = 0; s < count_; ++s) {
      if (s < sampled || s == count_ - 1) {
        work.alone(s);
      }
    }
    const auto singly = to_host(exec_, work.result);
    for (std::size_t k = 0; k < singly.size(); ++k) {
      if (singly[k] != untouched &&
          !(std::fabs(together[k] - singly[k]) <= 1e-12 * std::fabs(singly[k]))) {
        return false;
      }
    }
    return singly.back() != untouched;
  }

 private:
  reals drawn(size_type each_has, int seed) const {
    auto numbers = make_buffer<double>(exec_, count_ * each_has);
    fill_uniform(exec_, 1, 2, seed, view(numbers));
    return numbers;
  }

  array_view<double, space> in(reals& all, size_type scenario) const {
    return view(all).subview(scenario * (all.size() / count_), all.size() / count_);
  }

  per_scenario<double, space> each(int k) { return {view(scalars_).subview(k * count_, count_)}; }
  array_view<double, space> one(int k, size_type s) { return each(k).values.subview(s, 1); }

  csr_batch_view<double, space> matrices() { return {assembly_.pattern(), view(values_), count_}; }

  template <class Result>
  void fused(array_view<double, space> x, array_view<double, space> y, Result norm, Result dot,
             Result step) {
    evaluate(exec_, workspace_, reduction::norm_inf(x).into(norm), reduction::dot(x, y).into(dot),
             reduction::step_length(x, y, 0.99).into(step));
  }

  Executor exec_;
  size_type count_;
  size_type n_;
  assembly_plan<space> assembly_;
  spmv_plan<space> stored_;
  spmv_plan<space> transposed_;
  reals triplets_;
  reals values_;
  reals x_;
  reals y_;
  reals scalars_;
  vector_workspace<space> workspace_;
};

}  // namespace saddle::bench
