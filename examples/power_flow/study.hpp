#pragma once

// A contingency study: the intact grid, and then the loss of each line in turn.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

#include <saddle/direct.hpp>

#include "free_memory.hpp"
#include "grid.hpp"
#include "model.hpp"
#include "newton.hpp"

namespace power_flow {

struct settings {
  /// Outages that need more, or more than is free, are solved in several batches.
  double memory_bytes;
  /// Chooses pivots that outages will spoil, to show them being repaired.
  bool poor_pivots;
  /// If there is one, it is given each solved case's unknowns.
  std::function<void(int outage, const std::vector<double>& x)> keep;
};

struct study {
  outcome intact;
  std::vector<int> islanding;
  std::vector<outcome> outages;  ///< of the other lines, unless the intact grid has no solution
  int batches = 0;
  double allowed_bytes = 0;
  double batch_bytes = 0;
  saddle::size_type repairs = 0;
  int captures = 0;
};

/// With this diagonal the pivots go to the lines' entries, which an outage makes zero.
inline std::vector<double> with_tiny_diagonal(const layout& numbering, std::vector<double> values) {
  const saddle::csr_pattern pattern{numbering.order(), numbering.order(),
                                    saddle::view(numbering.offsets),
                                    saddle::view(numbering.columns)};
  for (int row = 0; row < numbering.order(); ++row) {
    values[pattern.find(row, row)] *= 1e-3;
  }
  return values;
}

/// Chooses the pivots, from the intact grid's Jacobian at the flat start.
template <class Executor, class Space>
saddle::sparse_lu<double, Space> plan_pivots(const Executor& exec, const model<Space>& physics,
                                             bool poor) {
  case_arrays<Space> flat{exec, physics.numbering(), 1};
  saddle::copy(exec, saddle::view(physics.numbering().flat_start), view(flat.x));
  saddle::fill(exec, no_outage, view(flat.outages));
  const auto wanted = saddle::to_buffer(exec, std::vector<std::uint8_t>{1});
  physics.evaluate(exec, flat, view(wanted));
  if (poor) {
    flat.jacobians = saddle::to_buffer(
        exec, with_tiny_diagonal(physics.numbering(), saddle::to_host(exec, flat.jacobians)));
  }

  // Newton's next step mends a solve's rounding, so the tolerance is lax. But without refinement, a
  // case whose shared pivots nearly vanish could take a step that is wholly wrong.
  saddle::sparse_lu<double, Space> direct{{.refinement_tolerance = 1e-10}};
  direct.analyse(exec, physics.pattern());
  if (direct.factor(exec, saddle::csr_view{physics.pattern(), view(flat.jacobians)}).status !=
      saddle::factor_status::verified) {
    throw std::runtime_error{"the Jacobian at the flat start is singular"};
  }
  return direct;
}

/// What a batch of `count` cases takes, with their own arrays.
template <class Executor, class Solver>
double bytes_for(const Executor& exec, const layout& numbering, const Solver& direct, int count) {
  return static_cast<double>(direct.batch_bytes(exec, count)) +
         count * case_arrays<typename Solver::space>::bytes_for_each(numbering);
}

template <saddle::executor Executor>
study run_study(const Executor& exec, const grid& network, const settings& how) {
  const model<saddle::space_of<Executor>> physics{exec, network};
  const auto direct = plan_pivots(exec, physics, how.poor_pivots);
  const auto solve = [&](batched_newton<Executor>& newton, std::span<const int> lines, auto start) {
    std::vector<outcome> found = newton.solve(lines, start);
    for (int k = 0; how.keep && k < std::ssize(found); ++k) {
      if (found[k].solved) {
        how.keep(lines[k], saddle::to_host(exec, newton.solution(k)));
      }
    }
    return found;
  };

  // Islands are a matter of the graph. Their Jacobians are singular, but so is one at a voltage
  // collapse, and rounding may hide either.
  study result{};
  std::vector<int> others;
  const std::vector<bool> islands = islanding_lines(network);
  for (int line = 0; line < network.line_count(); ++line) {
    (islands[line] ? result.islanding : others).push_back(line);
  }

  batched_newton intact{exec, physics, direct, 1};
  const auto flat_start = saddle::to_buffer(exec, physics.numbering().flat_start);
  result.intact = solve(intact, std::array{no_outage}, view(flat_start)).front();
  if (!result.intact.solved || others.empty()) {
    return result;
  }

  const int count = static_cast<int>(others.size());
  constexpr double usable_share = 0.75;
  result.allowed_bytes = std::min(how.memory_bytes, usable_share * free_bytes(exec));
  int size = count;
  const auto bytes = [&] { return bytes_for(exec, physics.numbering(), direct, size); };
  while ((result.batch_bytes = bytes()) > result.allowed_bytes && size > 1) {
    size = static_cast<int>(std::max(1.0, size * result.allowed_bytes / result.batch_bytes));
  }
  batched_newton newton{exec, physics, direct, size};
  for (int first = 0; first < count; first += size, ++result.batches) {
    const auto lines = std::span{others}.subspan(first, std::min(size, count - first));
    const std::vector<outcome> found = solve(newton, lines, intact.solution(0));
    result.outages.insert(result.outages.end(), found.begin(), found.end());
  }
  result.repairs = newton.repairs();
  result.captures = newton.captures();
  return result;
}

}  // namespace power_flow
