#pragma once

// Writes a grid and its solutions as text, with a record on each line. See the manual for them.

#include <fstream>
#include <iomanip>
#include <stdexcept>
#include <string>
#include <vector>

#include "equations.hpp"
#include "grid.hpp"

namespace power_flow {

class solution_file {
 public:
  solution_file(const std::string& path, const grid& network)
      : path_{path}, file_{path}, network_{network}, numbering_{network} {
    constexpr const char* kinds[]{"load", "generator", "slack"};
    file_ << std::setprecision(17);
    for (const bus& each : network.buses) {
      file_ << "bus " << kinds[static_cast<int>(each.kind)] << ' ' << each.active << ' '
            << each.reactive << ' ' << each.voltage << '\n';
    }
    for (const line& each : network.lines) {
      file_ << "line " << each.from << ' ' << each.to << ' ' << each.conductance << ' '
            << each.susceptance << ' ' << each.shunt << '\n';
    }
    flush();
  }

  void write_solved(int outage, const std::vector<double>& x) {
    const equations physics{network_.buses.data(), network_.lines.data(), numbering_.buses.data(),
                            numbering_.ends.data()};
    file_ << "solved " << outage;
    for (int bus = 0; bus < network_.bus_count(); ++bus) {
      const auto [angle, magnitude] = physics.voltage(bus, x.data());
      file_ << ' ' << magnitude << ' ' << angle;
    }
    file_ << '\n';
  }

  void write_unsolved(const char* reason, const std::vector<int>& outages) {
    for (const int outage : outages) {
      file_ << reason << ' ' << outage << '\n';
    }
    flush();
  }

 private:
  void flush() {
    if (!file_.flush()) {
      throw std::runtime_error{"cannot write to '" + path_ + "'"};
    }
  }

  std::string path_;
  std::ofstream file_;
  const grid& network_;
  layout numbering_;
};

}  // namespace power_flow
