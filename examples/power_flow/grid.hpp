#pragma once

// A transmission grid. Powers, voltages and admittances are per unit, on a base of 100 MVA.

#include <algorithm>
#include <cstddef>
#include <vector>

namespace power_flow {

enum class bus_kind {
  load,       ///< PQ: both powers are given
  generator,  ///< PV: the active power and the voltage's magnitude are given
  slack,      ///< the voltage is given, with an angle of 0
};

struct bus {
  bus_kind kind = bus_kind::load;
  double active = 0;    ///< generation less load
  double reactive = 0;  ///< the same, at a load bus
  double voltage = 1;   ///< the set point, or at a load bus the flat start
};

/// The pi model: a series admittance, and a shunt susceptance at each end.
struct line {
  int from;
  int to;
  double conductance;
  double susceptance;
  double shunt;
};

/// Stands for a line's number where none is out.
inline constexpr int no_outage = -1;

/// Connected, with one slack bus, and at most one line between two buses.
struct grid {
  std::vector<bus> buses;
  std::vector<line> lines;

  [[nodiscard]] int bus_count() const { return static_cast<int>(buses.size()); }
  [[nodiscard]] int line_count() const { return static_cast<int>(lines.size()); }
};

/// A line, as one of its two buses sees it.
struct line_end {
  int line;
  int neighbour;
};

/// Each bus's lines, by ascending neighbour.
inline std::vector<std::vector<line_end>> lines_at_buses(const grid& network) {
  std::vector<std::vector<line_end>> ends(network.buses.size());
  for (int k = 0; k < network.line_count(); ++k) {
    const line& each = network.lines[k];
    ends[each.from].push_back({k, each.to});
    ends[each.to].push_back({k, each.from});
  }
  for (auto& at_bus : ends) {
    std::ranges::sort(at_bus, {}, &line_end::neighbour);
  }
  return ends;
}

/// For each line, whether its loss splits the grid into islands. These are the graph's bridges: a
/// line of a depth-first tree is one unless another line leaves the subtree below it (Tarjan).
inline std::vector<bool> islanding_lines(const grid& network) {
  struct visit {
    int bus;
    int by_line;
    std::size_t next_end = 0;
  };
  constexpr int unseen = -1;
  const auto ends = lines_at_buses(network);
  std::vector<bool> islands(network.lines.size());
  std::vector<int> depth(ends.size(), unseen);
  std::vector<int> least_depth_reached(ends.size(), 0);
  std::vector<visit> path{{0, no_outage}};
  depth[0] = 0;
  while (!path.empty()) {
    const visit at = path.back();
    int& reach = least_depth_reached[at.bus];
    if (at.next_end == ends[at.bus].size()) {
      path.pop_back();
      if (!path.empty()) {
        islands[at.by_line] = reach == depth[at.bus];
        int& parents_reach = least_depth_reached[path.back().bus];
        parents_reach = std::min(parents_reach, reach);
      }
      continue;
    }
    const line_end end = ends[at.bus][path.back().next_end++];
    if (depth[end.neighbour] == unseen) {
      depth[end.neighbour] = least_depth_reached[end.neighbour] = depth[at.bus] + 1;
      path.push_back({end.neighbour, end.line});
    } else if (end.line != at.by_line) {
      reach = std::min(reach, depth[end.neighbour]);
    }
  }
  return islands;
}

}  // namespace power_flow
