#pragma once

// Seeded symmetric matrices for the sparse direct solvers. All are nonsingular, and have as many
// positive eigenvalues as primal unknowns. The default sizes are the ones that are benchmarked.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace saddle::bench {

/// The lower triangle in CSR, with sorted columns. Every row ends with its diagonal entry, even
/// where that is zero.
struct symmetric_problem {
  int order = 0;
  /// The first so many unknowns are primal, and the rest are multipliers.
  int primal_count = 0;
  std::vector<int> offsets;
  std::vector<int> columns;
  std::vector<double> values;

  /// Calls `visit(row, column, value)` for each stored entry, in order.
  void for_each_entry(auto visit) const {
    for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
      for (auto k = static_cast<std::size_t>(offsets[row]); std::cmp_less(k, offsets[row + 1]);
           ++k) {
        visit(row, static_cast<std::size_t>(columns[k]), values[k]);
      }
    }
  }
};

struct symmetric_entry {
  int row;
  int column;
  double value;
};

/// Sums entries of either triangle into the lower one.
inline symmetric_problem from_entries(int order, int primal_count,
                                      std::vector<symmetric_entry> entries) {
  const auto place = [](const symmetric_entry& entry) {
    return std::pair{std::max(entry.row, entry.column), std::min(entry.row, entry.column)};
  };
  for (int row = 0; row < order; ++row) {
    entries.push_back({row, row, 0});
  }
  // By value too, so that every library adds an entry's terms in one order.
  std::ranges::sort(entries, {}, [&](const symmetric_entry& entry) {
    return std::pair{place(entry), entry.value};
  });
  symmetric_problem problem{order, primal_count, {0}, {}, {}};
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (k > 0 && place(entries[k]) == place(entries[k - 1])) {
      problem.values.back() += entries[k].value;
      continue;
    }
    const auto [row, column] = place(entries[k]);
    problem.columns.push_back(column);
    problem.values.push_back(entries[k].value);
    if (row == column) {
      problem.offsets.push_back(static_cast<int>(problem.columns.size()));
    }
  }
  return problem;
}

/// A positive definite matrix of the same pattern: the diagonal is made to dominate.
inline symmetric_problem made_definite(symmetric_problem problem) {
  std::vector<double> sums(static_cast<std::size_t>(problem.order), 0);
  problem.for_each_entry([&](std::size_t row, std::size_t column, double value) {
    sums[row] += std::abs(value);
    sums[column] += row == column ? 0 : std::abs(value);
  });
  for (std::size_t row = 0; row < sums.size(); ++row) {
    problem.values[static_cast<std::size_t>(problem.offsets[row + 1] - 1)] = 1 + sums[row];
  }
  problem.primal_count = problem.order;
  return problem;
}

/// The Laplacian on a grid of `side` points in each of `dimensions` directions.
inline symmetric_problem laplacian(int side, int dimensions) {
  std::vector<int> strides;
  int order = 1;
  for (int direction = 0; direction < dimensions; ++direction) {
    strides.push_back(order);
    order *= side;
  }
  std::vector<symmetric_entry> entries;
  for (int point = 0; point < order; ++point) {
    entries.push_back({point, point, 2.0 * dimensions});
    for (const int stride : strides) {
      if (point / stride % side > 0) {
        entries.push_back({point, point - stride, -1});
      }
    }
  }
  return from_entries(order, order, std::move(entries));
}

inline symmetric_problem laplacian_2d(int side = 500) {
  return laplacian(side, 2);
}
inline symmetric_problem laplacian_3d(int side = 40) {
  return laplacian(side, 3);
}

/// Draws that are the same with every standard library, unlike its distributions.
class random_draws {
 public:
  explicit random_draws(std::uint64_t seed) : engine_{seed} {}

  double between(double low, double high) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(engine_() >> 11);
  }
  int below(int count) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(count)); }
  bool chance(double probability) { return between(0, 1) < probability; }

 private:
  std::mt19937_64 engine_;
};

/// Chooses a KKT matrix's values. Its pattern is the same for every iterate.
struct iterate {
  /// Subtracted from the multipliers' diagonal, which is otherwise zero.
  double dual_shift = 0;
  std::uint64_t seed = 1;
};

/// Builds [H + S, J'; J, -shift I]. H is positive semidefinite, and S holds the barrier terms of an
/// interior-point method at mu = 1e-4. Variables must all be added before the first constraint.
class kkt_builder {
 public:
  explicit kkt_builder(iterate point) : draws_{point.seed}, dual_shift_{point.dual_shift} {}

  /// Adds `count` variables, each with this second derivative. Returns the first.
  int free_variables(int count, double curvature) {
    for (int k = 0; k < count; ++k, ++order_) {
      entries_.push_back({order_, order_, curvature});
    }
    primal_count_ = order_;
    return order_ - count;
  }

  /// The same with bounds. Most variables are far from theirs, and a few as near as 1e-4.
  int bounded_variables(int count, double curvature) {
    const int first = free_variables(count, curvature);
    for (int variable = first; variable < order_; ++variable) {
      const double digits = 4 * std::pow(draws_.between(0, 1), 4);
      entries_.push_back({variable, variable, 1e-4 * std::pow(100.0, digits)});
    }
    return first;
  }

  /// Adds a convex term in two variables to H.
  void couple(int first, int second, double weight) {
    const double value = weight * draws_.between(-1, 1);
    entries_.push_back({first, second, value});
    entries_.push_back({first, first, std::abs(value)});
    entries_.push_back({second, second, std::abs(value)});
  }

  /// Adds `count` constraints, and returns the first.
  int constraints(int count) {
    for (int k = 0; k < count; ++k, ++order_) {
      entries_.push_back({order_, order_, -dual_shift_});
    }
    return order_ - count;
  }

  void jacobian(int constraint, int variable, double value) {
    entries_.push_back({constraint, variable, value});
  }

  double between(double low, double high) { return draws_.between(low, high); }

  symmetric_problem finish() && { return from_entries(order_, primal_count_, std::move(entries_)); }

 private:
  random_draws draws_;
  double dual_shift_;
  int order_ = 0;
  int primal_count_ = 0;
  std::vector<symmetric_entry> entries_;
};

/// Poisson's equation on `side`^2 points, controlled from the boundary, like CONT-100.
inline symmetric_problem boundary_control(int side = 99, iterate point = {}) {
  kkt_builder kkt{point};
  const double spacing = 1.0 / (side + 1);
  const int states = kkt.bounded_variables(side * side, spacing * spacing);
  const int controls = kkt.bounded_variables(4 * side, 0.01 * spacing);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int row = kkt.constraints(1);
      const int state = states + y * side + x;
      kkt.jacobian(row, state, 4);
      kkt.jacobian(row, x > 0 ? state - 1 : controls + y, -1);
      kkt.jacobian(row, x + 1 < side ? state + 1 : controls + side + y, -1);
      kkt.jacobian(row, y > 0 ? state - side : controls + 2 * side + x, -1);
      kkt.jacobian(row, y + 1 < side ? state + side : controls + 3 * side + x, -1);
    }
  }
  return std::move(kkt).finish();
}

/// The nearest sequence whose `differences` second differences are not negative, like LISWET1.
inline symmetric_problem convex_fit(int differences = 10'000, iterate point = {}) {
  kkt_builder kkt{point};
  const int sequence = kkt.free_variables(differences + 2, 1);
  const int slacks = kkt.bounded_variables(differences, 0);
  for (int k = 0; k < differences; ++k) {
    const int row = kkt.constraints(1);
    kkt.jacobian(row, sequence + k, 1);
    kkt.jacobian(row, sequence + k + 1, -2);
    kkt.jacobian(row, sequence + k + 2, 1);
    kkt.jacobian(row, slacks + k, -1);
  }
  return std::move(kkt).finish();
}

/// Optimal control with dense costs and dynamics, 12 states and 4 bounded inputs: order 28 `stages`
/// + 24.
inline symmetric_problem optimal_control(int stages = 1000, iterate point = {}) {
  constexpr int states = 12;
  constexpr int inputs = 4;
  constexpr int width = states + inputs;
  kkt_builder kkt{point};
  for (int stage = 0; stage <= stages; ++stage) {
    const int first = kkt.free_variables(states, 1);
    for (int k = 1; k < states; ++k) {
      for (int other = 0; other < k; ++other) {
        kkt.couple(first + k, first + other, 0.1);
      }
    }
    kkt.bounded_variables(stage < stages ? inputs : 0, 0.1);
  }
  for (int stage = 0; stage <= stages; ++stage) {
    for (int state = 0; state < states; ++state) {
      const int row = kkt.constraints(1);
      kkt.jacobian(row, stage * width + state, -1);
      for (int k = 0; stage > 0 && k < width; ++k) {
        kkt.jacobian(row, (stage - 1) * width + k, (k == state ? 1 : 0) + kkt.between(-0.1, 0.1));
      }
    }
  }
  return std::move(kkt).finish();
}

/// The ends of about 1.5 `buses` branches. One bus in 9 lies on a meshed backbone, with a few
/// lines that cross others. The rest hang from one earlier bus, or from both ends of a branch.
inline std::vector<std::array<int, 2>> power_network(int buses) {
  random_draws draws{13'659};
  const int width = std::max(1, static_cast<int>(std::sqrt(buses / 9.0)));
  const int backbone = width * width;
  std::vector<std::array<int, 2>> branches;
  for (int bus = 1; bus < backbone; ++bus) {
    const bool has_left = bus % width > 0;
    if (has_left) {
      branches.push_back({bus - 1, bus});
    }
    if (bus >= width && (!has_left || draws.chance(0.6))) {
      branches.push_back({bus - width, bus});
    }
    if (bus >= 3 * width && draws.chance(0.03)) {
      branches.push_back({bus - 2 * width - draws.below(5), bus});
    }
  }
  for (int bus = backbone; bus < buses; ++bus) {
    if (!branches.empty() && draws.chance(0.35)) {
      const int branch = draws.below(static_cast<int>(branches.size()));
      const auto [from, to] = branches[static_cast<std::size_t>(branch)];
      branches.insert(branches.end(), {{from, bus}, {to, bus}});
    } else {
      branches.push_back({draws.below(bus), bus});
    }
    if (draws.chance(0.13)) {
      branches.push_back(branches.back());  // a parallel circuit
    }
  }
  return branches;
}

/// AC optimal power flow in polar form, with variables for the flows at both ends of each branch
/// and limits on them: order about 22 `buses`.
inline symmetric_problem power_grid(int buses = 13'659, iterate point = {}) {
  const auto branches = power_network(buses);
  const int ends = 2 * static_cast<int>(branches.size());
  const int generators = (3 * buses + 9) / 10;
  kkt_builder kkt{point};
  // Each pair has what goes with real power first, then what goes with reactive power.
  const std::array voltages{kkt.free_variables(buses, 1e-4), kkt.bounded_variables(buses, 0)};
  const std::array outputs{kkt.bounded_variables(generators, 0.1),
                           kkt.bounded_variables(generators, 0)};
  const std::array flows{kkt.bounded_variables(ends, 1e-3), kkt.bounded_variables(ends, 1e-3)};
  const int slacks = kkt.bounded_variables(ends, 0);
  const std::array balances{kkt.constraints(buses), kkt.constraints(buses)};
  kkt.jacobian(kkt.constraints(1), voltages[0], 1);  // the reference angle

  int end = 0;
  for (const auto [from, to] : branches) {
    const double susceptance = std::pow(10.0, kkt.between(0.5, 3));
    for (const auto& [near, far] : {std::pair{from, to}, std::pair{to, from}}) {
      const int limit = kkt.constraints(1);
      kkt.jacobian(limit, slacks + end, -1);
      for (std::size_t power = 0; power < 2; ++power) {
        const int flow = kkt.constraints(1);
        kkt.jacobian(flow, flows[power] + end, 1);
        for (std::size_t part = 0; part < 2; ++part) {
          const double slope =
              susceptance * (part == power ? kkt.between(0.9, 1.1) : kkt.between(-0.3, 0.3));
          kkt.jacobian(flow, voltages[part] + near, -slope);
          kkt.jacobian(flow, voltages[part] + far, slope * (part == 0 ? 1 : kkt.between(0.9, 1.1)));
        }
        kkt.jacobian(limit, flows[power] + end, kkt.between(-2, 2));
        kkt.jacobian(balances[power] + near, flows[power] + end, 1);
        kkt.couple(voltages[power] + near, voltages[power] + far, 0.1 * susceptance);
      }
      kkt.couple(voltages[0] + near, voltages[1] + near, 0.01 * susceptance);
      kkt.couple(voltages[0] + near, voltages[1] + far, 0.01 * susceptance);
      ++end;
    }
  }
  for (std::size_t power = 0; power < 2; ++power) {
    for (int bus = 0; bus < buses; ++bus) {
      kkt.jacobian(balances[power] + bus, voltages[1] + bus, kkt.between(-0.1, 0.1));  // shunts
    }
    for (int k = 0; k < generators; ++k) {
      kkt.jacobian(balances[power] + 3 * k, outputs[power] + k, -1);
    }
  }
  return std::move(kkt).finish();
}

/// A chain of `length` variables and half as many constraints, with one more variable in every
/// constraint and one more constraint on every variable: a dense column of J, and a dense row.
inline symmetric_problem dense_row_and_column(int length = 20'000, iterate point = {}) {
  kkt_builder kkt{point};
  const int chain = kkt.bounded_variables(length, 1);
  const int shared = kkt.bounded_variables(1, 1);
  const int budget = kkt.constraints(1);
  for (int k = 0; k < length; ++k) {
    kkt.jacobian(budget, chain + k, kkt.between(1, 2));
    if (k > 0) {
      kkt.couple(chain + k - 1, chain + k, 1);
    }
    if (k % 2 == 1) {
      const int row = kkt.constraints(1);
      kkt.jacobian(row, chain + k - 1, 1);
      kkt.jacobian(row, chain + k, -1);
      kkt.jacobian(row, shared, kkt.between(-1, 1));
    }
  }
  return std::move(kkt).finish();
}

/// Inequalities on the same eight variables, in groups of `rows_per_group`, with their slacks
/// eliminated. Off the diagonal, a group's rows have equal patterns and equal values.
inline symmetric_problem equal_rows(int rows_per_group = 2000, int groups = 5) {
  constexpr int width = 8;
  random_draws draws{1};
  const int primal_count = (width - 1) * groups + 1;  // neighbouring groups share a variable
  const int order = primal_count + groups * rows_per_group;
  std::vector<symmetric_entry> entries;
  for (int row = 0; row < order; ++row) {
    entries.push_back({row, row, (row < primal_count ? 1 : -1) * draws.between(1, 10)});
    for (int k = 0; row >= primal_count && k < width; ++k) {
      entries.push_back(
          {row, (row - primal_count) / rows_per_group * (width - 1) + k, 1 + k / 8.0});
    }
  }
  return from_entries(order, primal_count, std::move(entries));
}

}  // namespace saddle::bench
