#pragma once

#include <cstdint>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>
#include <saddle/direct/options.hpp>

// A solver's present plan, copied to the host. A batch starts from one, and so does a solver for a
// member that needs other pivots.
namespace saddle::detail::direct {

/// Where every replan starts, so that the delays of earlier matrices do not add up.
struct first_ordering {
  ordering_method method = ordering_method::automatic;
  std::vector<int> unknowns;
  size_type factor_entries = 0;
};

struct plan_origin {
  settings setup;
  first_ordering first;
  /// The length of the caller's values.
  size_type slot_count;
};

/// Of Cholesky or LDL^T.
struct pivot_plan : plan_origin {
  edge_list pattern;
  /// As in `front_tree`.
  std::vector<int> unknowns;
  std::vector<std::uint8_t> opens_pair;
  /// For each unknown, or empty if the sweeps start from 1.
  std::vector<double> start_scales;
  bool keeps_small_pivots;
  /// As in the `edge_list` that was analysed.
  bool is_mirrored;

  [[nodiscard]] analysis analyse(const cost_model& costs) const {
    return analyse_order(pattern, graph_of(pattern), unknowns, opens_pair, costs);
  }
};

}  // namespace saddle::detail::direct
