#pragma once

// The Jacobians of Newton's method on a generated grid, one for each single-line outage.

#include <cstdint>
#include <random>
#include <vector>

#include "../../examples/power_flow/equations.hpp"
#include "../../examples/power_flow/generate.hpp"

namespace saddle::bench {

/// The pattern is canonical CSR, is structurally symmetric, and is the same for every outage.
class power_flow_jacobians {
 public:
  explicit power_flow_jacobians(int bus_count, std::uint64_t seed = 1)
      : grid_{power_flow::generate_grid(bus_count, seed)},
        layout_{grid_},
        islands_{power_flow::islanding_lines(grid_)},
        point_{layout_.flat_start} {
    // Off the flat start, where the values would have more symmetry than an iterate's.
    std::mt19937_64 random{seed};
    for (double& unknown : point_) {
      unknown += 0.04 * (static_cast<double>(random() >> 11) * 0x1p-53 - 0.5);
    }
  }

  [[nodiscard]] int order() const { return layout_.order(); }
  [[nodiscard]] int line_count() const { return grid_.line_count(); }
  [[nodiscard]] const std::vector<int>& offsets() const { return layout_.offsets; }
  [[nodiscard]] const std::vector<int>& columns() const { return layout_.columns; }

  /// Whether the loss of this line splits the grid, which makes the Jacobian singular.
  [[nodiscard]] bool islands(int line) const { return islands_[line]; }

  [[nodiscard]] std::vector<double> values(int outage = power_flow::no_outage) const {
    const power_flow::equations physics{grid_.buses.data(), grid_.lines.data(),
                                        layout_.buses.data(), layout_.ends.data()};
    std::vector<double> mismatch(point_.size());
    std::vector<double> jacobian(layout_.columns.size());
    for (int bus = 0; bus < grid_.bus_count(); ++bus) {
      physics.evaluate(bus, outage, point_.data(), mismatch.data(), jacobian.data());
    }
    return jacobian;
  }

  /// The values of `count` outages that island nothing, end to end. They repeat if there are fewer.
  [[nodiscard]] std::vector<double> batch_values(int count) const {
    std::vector<double> all;
    for (int line = 0, taken = 0; taken < count; line = (line + 1) % line_count()) {
      if (!islands(line)) {
        const std::vector<double> one = values(line);
        all.insert(all.end(), one.begin(), one.end());
        ++taken;
      }
    }
    return all;
  }

 private:
  power_flow::grid grid_;
  power_flow::layout layout_;
  std::vector<bool> islands_;
  std::vector<double> point_;
};

}  // namespace saddle::bench
