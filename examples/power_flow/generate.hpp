#pragma once

// Makes up a transmission grid of any size: a mesh of short lines between scattered buses, a
// backbone of strong ones between the hubs of its areas, and radial spurs.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "grid.hpp"

namespace power_flow {

class grid_generator {
 public:
  static constexpr int fewest_buses = 10;

  grid_generator(int bus_count, std::uint64_t seed)
      : random_{seed},
        meshed_{bus_count - bus_count / 10},
        side_{static_cast<int>(std::ceil(std::sqrt(meshed_)))},
        areas_across_{std::max(1, side_ / area_side)},
        areas_down_{std::max(1, meshed_ / side_ / area_side)} {
    if (bus_count < fewest_buses) {
      throw std::invalid_argument{"a grid has at least 10 buses"};
    }
    made_.buses.resize(bus_count);
    neighbours_.resize(bus_count);
    lay_mesh();
    lay_backbone();
    lay_spurs();
    dispatch();
  }

  [[nodiscard]] const grid& made() const { return made_; }

 private:
  static constexpr int area_side = 8;
  static constexpr double mesh_lines_per_bus = 1.38;
  static constexpr double generator_share = 0.17;
  static constexpr double loss_share = 0.006;

  struct route {
    double length;
    int from;
    int to;

    auto operator<=>(const route&) const = default;
  };

  // The standard's distributions differ between libraries, and its engines do not.
  double draw(double least, double most) {
    return least + (most - least) * static_cast<double>(random_() >> 11) * 0x1p-53;
  }

  [[nodiscard]] int area_count() const { return areas_across_ * areas_down_; }

  [[nodiscard]] int hub_of(int area) const {
    const int x = (2 * (area % areas_across_) + 1) * side_ / (2 * areas_across_);
    const int y = (2 * (area / areas_across_) + 1) * (meshed_ / side_) / (2 * areas_down_);
    return y * side_ + x;
  }

  void connect(int from, int to, double reactance, double resistance_ratio) {
    if (!within(1, from, to)) {
      neighbours_[from].push_back(to);
      neighbours_[to].push_back(from);
      const double susceptance = -1 / (reactance * (1 + resistance_ratio * resistance_ratio));
      made_.lines.push_back(
          {from, to, -resistance_ratio * susceptance, susceptance, draw(0.005, 0.02)});
    }
  }

  /// The last tenth of the buses each hang on one line, some from the spur before.
  void lay_spurs() {
    for (int at = 0; at < meshed_; ++at) {
      const int down = std::min(at / side_ * areas_down_ / (meshed_ / side_), areas_down_ - 1);
      area_of_.push_back(down * areas_across_ + at % side_ * areas_across_ / side_);
    }
    for (int at = meshed_; at < made_.bus_count(); ++at) {
      const bool extends = at > meshed_ && draw(0, 1) < 0.2;
      const int root = extends ? at - 1 : static_cast<int>(draw(0, meshed_));
      area_of_.push_back(area_of_[root]);
      connect(root, at, draw(0.02, 0.06), 0.2);
    }
  }

  void lay_backbone() {
    for (int area = 0; area < area_count(); ++area) {
      if ((area + 1) % areas_across_ != 0) {
        connect(hub_of(area), hub_of(area + 1), draw(0.008, 0.016), 0.05);
      }
      if (area + areas_across_ < area_count()) {
        connect(hub_of(area), hub_of(area + areas_across_), draw(0.008, 0.016), 0.05);
      }
    }
  }

  /// The sides and one diagonal of each cell of a jittered lattice, shortest first.
  std::vector<route> possible_routes() {
    std::vector<double> x;
    std::vector<double> y;
    for (int at = 0; at < meshed_; ++at) {
      const auto [row, column] = std::div(at, side_);
      x.push_back(column + draw(-0.4, 0.4));
      y.push_back(row + draw(-0.4, 0.4));
    }
    std::vector<route> routes;
    const auto offer = [&](int from, int to) {
      if (to < meshed_) {
        routes.push_back({std::hypot(x[from] - x[to], y[from] - y[to]), from, to});
      }
    };
    for (int at = 0; at < meshed_; ++at) {
      offer(at, at + side_);
      if ((at + 1) % side_ != 0) {
        offer(at, at + 1);
        draw(0, 1) < 0.5 ? offer(at, at + side_ + 1) : offer(at + 1, at + side_);
      }
    }
    std::ranges::sort(routes);
    return routes;
  }

  [[nodiscard]] bool within(int hops, int from, int to) const {
    return from == to || (hops > 0 && std::ranges::any_of(neighbours_[from], [&](int next) {
                            return within(hops - 1, next, to);
                          }));
  }

  /// The shortest spanning tree, and then the shortest lines that close loops: first one for each
  /// leaf, and wide loops before tight ones, which would strengthen little.
  void lay_mesh() {
    const std::vector<route> routes = possible_routes();
    const auto lay = [&](const route& way) {
      connect(way.from, way.to, 0.01 + 0.03 * way.length, draw(0.1, 0.25));
    };
    std::vector<int> parent(meshed_);
    std::iota(parent.begin(), parent.end(), 0);
    const auto root_of = [&](int at) {
      while (parent[at] != at) {
        at = parent[at] = parent[parent[at]];
      }
      return at;
    };
    for (const route& way : routes) {
      if (const int root = root_of(way.from); root != root_of(way.to)) {
        parent[root] = root_of(way.to);
        lay(way);
      }
    }
    for (const bool leaves_only : {true, false}) {
      for (const int hops : {7, 3, 1}) {
        for (const route& way : routes) {
          const bool wanted =
              leaves_only ? neighbours_[way.from].size() == 1 || neighbours_[way.to].size() == 1
                          : made_.line_count() < mesh_lines_per_bus * meshed_;
          if (wanted && !within(hops, way.from, way.to)) {
            lay(way);
          }
        }
      }
    }
  }

  /// Each area's generators roughly cover its load, and together they cover the losses too, so that
  /// the slack bus has little to carry at any size.
  void dispatch() {
    for (int area = 0; area < area_count(); ++area) {
      made_.buses[hub_of(area)].kind = bus_kind::generator;
    }
    std::vector<double> load(area_count());
    std::vector<double> capacity(area_count());
    for (int at = 0; at < made_.bus_count(); ++at) {
      bus& each = made_.buses[at];
      if (each.kind == bus_kind::generator || draw(0, 1) < generator_share) {
        each = {bus_kind::generator, draw(0.5, 1.5), 0, draw(1.02, 1.04)};
        capacity[area_of_[at]] += each.active;
      } else {
        each.active = -draw(0, 0.3);
        each.reactive = each.active * draw(0.2, 0.45);
        load[area_of_[at]] -= each.active;
      }
    }
    const double demand = (1 + loss_share) * std::accumulate(load.begin(), load.end(), 0.0);
    for (double& target : load) {
      target *= draw(0.85, 1.15);
    }
    const double cover = demand / std::accumulate(load.begin(), load.end(), 0.0);
    for (int at = 0; at < made_.bus_count(); ++at) {
      if (made_.buses[at].kind == bus_kind::generator) {
        made_.buses[at].active *= cover * load[area_of_[at]] / capacity[area_of_[at]];
      }
    }
    made_.buses[hub_of(areas_down_ / 2 * areas_across_ + areas_across_ / 2)].kind = bus_kind::slack;
  }

  std::mt19937_64 random_;
  int meshed_;  ///< the buses before the spurs, which stand in rows of `side_`
  int side_;
  int areas_across_;
  int areas_down_;
  std::vector<int> area_of_;
  std::vector<std::vector<int>> neighbours_;
  grid made_;
};

/// About 1.4 lines for each bus. Newton's method converges on it from a flat start.
inline grid generate_grid(int bus_count, std::uint64_t seed = 1) {
  return grid_generator{bus_count, seed}.made();
}

}  // namespace power_flow
