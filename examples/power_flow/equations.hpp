#pragma once

// The power-flow equations in polar form. Every bus but the slack has its angle as an unknown and
// its active balance as an equation. A load bus adds its magnitude and its reactive balance.

#include <cmath>
#include <vector>

#include <saddle/core/config.hpp>

#include "grid.hpp"

namespace power_flow {

/// A bus's unknowns and equations are the `count` from `first` on.
struct bus_unknowns {
  int first;
  int count;
};

/// Where a bus's lines and Jacobian entries start. Its rows have the same columns: its own
/// unknowns and its neighbours', ascending.
struct bus_layout {
  bus_unknowns unknowns;
  int first_end;
  int end_count;
  int first_entry;
  int row_length;
  int own_column;  ///< the place in a row of the bus's own unknowns
};

struct placed_end : line_end {
  int column;  ///< the place in a row of the neighbour's unknowns
};

/// What no outage changes: the numbering, the Jacobian's pattern in CSR, and the flat start.
struct layout {
  std::vector<bus_layout> buses;
  std::vector<placed_end> ends;
  std::vector<int> offsets{0};
  std::vector<int> columns;
  std::vector<double> flat_start;

  explicit layout(const grid& network) {
    std::vector<bus_unknowns> unknowns;
    for (const bus& each : network.buses) {
      const int count = each.kind == bus_kind::load ? 2 : each.kind == bus_kind::generator ? 1 : 0;
      unknowns.push_back({order(), count});
      for (int k = 0; k < count; ++k) {
        flat_start.push_back(k == 0 ? 0 : each.voltage);
      }
    }
    for (const auto& at_bus : lines_at_buses(network)) {
      add_bus(at_bus, unknowns);
    }
  }

  [[nodiscard]] int order() const { return static_cast<int>(flat_start.size()); }
  [[nodiscard]] int entry_count() const { return static_cast<int>(columns.size()); }

 private:
  void add_bus(const std::vector<line_end>& at_bus, const std::vector<bus_unknowns>& unknowns) {
    const int at = static_cast<int>(buses.size());
    std::vector<int> row;
    const auto append = [&](int owner) {
      for (int k = 0; k < unknowns[owner].count; ++k) {
        row.push_back(unknowns[owner].first + k);
      }
      return static_cast<int>(row.size()) - unknowns[owner].count;
    };
    const int first_end = static_cast<int>(ends.size());
    auto end = at_bus.begin();
    for (; end != at_bus.end() && end->neighbour < at; ++end) {
      ends.push_back({*end, append(end->neighbour)});
    }
    const int own_column = append(at);
    for (; end != at_bus.end(); ++end) {
      ends.push_back({*end, append(end->neighbour)});
    }
    buses.push_back({unknowns[at], first_end, static_cast<int>(at_bus.size()), entry_count(),
                     static_cast<int>(row.size()), own_column});
    for (int k = 0; k < unknowns[at].count; ++k) {
      columns.insert(columns.end(), row.begin(), row.end());
      offsets.push_back(entry_count());
    }
  }
};

struct phasor {
  double angle;
  double magnitude;
};

struct power {
  double active;
  double reactive;
};

/// The physics, over arrays that lie wherever the work runs.
struct equations {
  const bus* buses;
  const line* lines;
  const bus_layout* layouts;
  const placed_end* ends;

  [[nodiscard]] SADDLE_HOST_DEVICE phasor voltage(int at, const double* x) const {
    const auto [first, count] = layouts[at].unknowns;
    return {count > 0 ? x[first] : 0, count > 1 ? x[first + 1] : buses[at].voltage};
  }

  /// Writes one bus's rows of the mismatch, which is what flows out less what is injected, and of
  /// its Jacobian. The line `outage` keeps its entries, as zeros.
  SADDLE_HOST_DEVICE void evaluate(int at, int outage, const double* x, double* mismatch,
                                   double* jacobian) const {
    const bus_layout own = layouts[at];
    const auto write = [&](double* to, int stride, power value) {
      if (own.unknowns.count > 0) {
        to[0] = value.active;
      }
      if (own.unknowns.count > 1) {
        to[stride] = value.reactive;
      }
    };
    const auto write_columns = [&](int column, int count, power by_angle, power by_magnitude) {
      for (int k = 0; k < count; ++k) {
        write(jacobian + own.first_entry + column + k, own.row_length,
              k == 0 ? by_angle : by_magnitude);
      }
    };

    // The flow into a line is v^2 times the bus's own admittance, and v times a coupled part.
    const auto [angle, v] = voltage(at, x);
    power self{0, 0};
    power coupled{0, 0};
    for (int k = 0; k < own.end_count; ++k) {
      const placed_end end = ends[own.first_end + k];
      const line each = end.line == outage ? line{} : lines[end.line];
      const phasor other = voltage(end.neighbour, x);
      const double cosine = std::cos(angle - other.angle);
      const double sine = std::sin(angle - other.angle);
      const double p = -(each.conductance * cosine + each.susceptance * sine);
      const double q = -(each.conductance * sine - each.susceptance * cosine);
      const double w = other.magnitude;
      self = {self.active + each.conductance, self.reactive - each.susceptance - each.shunt};
      coupled = {coupled.active + w * p, coupled.reactive + w * q};
      write_columns(end.column, layouts[end.neighbour].unknowns.count, {v * w * q, -v * w * p},
                    {v * p, v * q});
    }
    write_columns(own.own_column, own.unknowns.count, {-v * coupled.reactive, v * coupled.active},
                  {2 * v * self.active + coupled.active, 2 * v * self.reactive + coupled.reactive});
    write(mismatch + own.unknowns.first, 1,
          {v * (v * self.active + coupled.active) - buses[at].active,
           v * (v * self.reactive + coupled.reactive) - buses[at].reactive});
  }
};

}  // namespace power_flow
