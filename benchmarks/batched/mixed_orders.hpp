#pragma once

// Times LU on a batch of mixed orders, and on the same systems as one uniform batch of each order.
// Orders are drawn evenly from a range, and shuffled.
//
//   --first=N --last=N   the range; without them, a few ranges
//   --entries=N          about how many matrix entries each batch has in all
//   --samples=N          calls of each kind; the least time counts

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include <saddle/batched/mixed_plan.hpp>
#include <saddle/batched/solve.hpp>
#include <saddle/core.hpp>

#include "support/command_line.hpp"

namespace saddle::bench {

/// The microseconds that a call takes.
using stopwatch = std::function<double(const std::function<void()>&)>;

/// Systems of the given orders, whose solutions are all ones.
template <class Executor>
class packed_systems {
 public:
  packed_systems(const Executor& exec, const std::vector<int>& orders) : exec_{exec} {
    std::mt19937_64 bits{orders.size()};
    std::vector<double> entries;
    std::vector<double> sums;
    for (const int order : orders) {
      sums.resize(sums.size() + order);
      for (int k = 0; k < order * order; ++k) {
        entries.push_back(std::uniform_real_distribution{-1.0, 1.0}(bits));
        sums.end()[k % order - order] += entries.back();
      }
    }
    given_matrices_ = to_buffer(exec, entries);
    given_sides_ = to_buffer(exec, sums);
    matrices = make_buffer<double>(exec, given_matrices_.size());
    sides = make_buffer<double>(exec, given_sides_.size());
    pivots = make_buffer<int>(exec, sides.size());
    status = make_buffer<int>(exec, std::ssize(orders));
  }

  /// `solve_factored` keeps what `factor` left.
  void restore(batched::operation step) {
    saddle::copy(exec_, view(given_sides_), view(sides));
    if (step != batched::operation::solve_factored) {
      saddle::copy(exec_, view(given_matrices_), view(matrices));
    }
  }

  [[nodiscard]] bool solved() const {
    return std::ranges::all_of(to_host(exec_, sides),
                               [](double x) { return std::fabs(x - 1) < 1e-4; });
  }

  buffer<double, space_of<Executor>> matrices;
  buffer<double, space_of<Executor>> sides;
  buffer<int, space_of<Executor>> pivots;
  buffer<int, space_of<Executor>> status;

 private:
  Executor exec_;
  buffer<double, space_of<Executor>> given_matrices_;
  buffer<double, space_of<Executor>> given_sides_;
};

template <class Executor>
void run_mixed(const Executor& exec, const batched::mixed_plan<space_of<Executor>>& plan,
               batched::operation step, packed_systems<Executor>& on) {
  if (step == batched::operation::solve) {
    plan.solve(exec, batched::lu{}, view(on.matrices), view(on.sides), view(on.status));
  } else if (step == batched::operation::factor) {
    plan.factor(exec, batched::lu{}, view(on.matrices), view(on.pivots), view(on.status));
  } else {
    plan.solve_factored(exec, batched::lu{}, view(on.matrices), view(on.pivots), view(on.sides));
  }
}

/// On `each` systems of every order from `first` to `last`, in that sequence.
template <class Executor>
void run_uniform(const Executor& exec, int first, int last, size_type each, batched::operation step,
                 packed_systems<Executor>& on) {
  size_type entry = 0;
  size_type row = 0;
  for (size_type n = first; n <= last; entry += each * n * n, row += each * n, ++n) {
    const batch_view matrices{view(on.matrices).subview(entry, each * n * n), each, n, n};
    const batch_view sides{view(on.sides).subview(row, each * n), each, n, 1};
    const auto pivots = view(on.pivots).subview(row, each * n);
    const auto status = view(on.status).subview((n - first) * each, each);
    if (step == batched::operation::solve) {
      batched::solve(exec, batched::lu{}, matrices, sides, status);
    } else if (step == batched::operation::factor) {
      batched::factor(exec, batched::lu{}, matrices, pivots, status);
    } else {
      batched::solve_factored(exec, batched::lu{}, matrices, pivots, sides);
    }
  }
}

template <class Executor>
void compare_range(const Executor& exec, const stopwatch& time, int first, int last,
                   size_type entries, int samples) {
  detail::require(first <= last && last <= 128, "--last must be from --first to 128");
  size_type round = 0;
  for (size_type order = first; order <= last; ++order) {
    round += order * order;
  }
  const size_type each = detail::ceil_div(entries, round);
  std::vector<int> orders;
  for (int order = first; order <= last; ++order) {
    orders.insert(orders.end(), static_cast<std::size_t>(each), order);
  }
  packed_systems sorted{exec, orders};
  std::ranges::shuffle(orders, std::mt19937_64{orders.size()});
  packed_systems shuffled{exec, orders};
  const auto listed_orders = to_buffer(exec, orders);
  const batched::mixed_plan plan{exec, view(listed_orders)};

  using enum batched::operation;
  for (const auto& [kind, name] : {std::pair{solve, "solve"}, std::pair{factor, "factor"},
                                   std::pair{solve_factored, "solve_factored"}}) {
    const batched::operation step = kind;
    double mixed = std::numeric_limits<double>::infinity();
    double uniform = mixed;
    for (int sample = 0; sample < samples; ++sample) {
      shuffled.restore(step);
      mixed = std::min(mixed, time([&] { run_mixed(exec, plan, step, shuffled); }));
      sorted.restore(step);
      uniform =
          std::min(uniform, time([&] { run_uniform(exec, first, last, each, step, sorted); }));
    }
    detail::require(step == factor || (shuffled.solved() && sorted.solved()), name, " is wrong");
    std::printf("%3d to %-3d %9zu  %-14s %11.1f %11.1f %6.2f\n", first, last, orders.size(), name,
                mixed, uniform, mixed / uniform);
  }
}

/// Prints the table. Throws if a flag or a solution is wrong.
template <class Executor>
void compare_mixed_with_uniform(command_line arguments, const Executor& exec, const stopwatch& time,
                                int default_entries, int default_samples) {
  const auto firsts = arguments.take_positive("first", {1, 1, 2, 16});
  const auto lasts = arguments.take_positive("last", {8, 32, 100, 64});
  const size_type entries = arguments.take_positive("entries", {default_entries}).back();
  const int samples = arguments.take_positive("samples", {default_samples}).back();
  arguments.require_all_taken();
  detail::require(firsts.size() == lasts.size(), "give --first and --last in pairs");
  std::puts("orders       systems  call              mixed/us  uniform/us  ratio");
  for (std::size_t range = 0; range < firsts.size(); ++range) {
    compare_range(exec, time, firsts[range], lasts[range], entries, samples);
  }
}

}  // namespace saddle::bench
