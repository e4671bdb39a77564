#pragma once

// How far the cantilever's free end sinks: by the finite elements, and by beam theory.

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "element.hpp"
#include "mesh.hpp"

namespace elasticity {

/// The mean over the nodes of the free end.
inline double tip_deflection(const hexahedral_mesh& mesh,
                             const std::vector<double>& displacements) {
  const std::vector<int> tip = cantilever::section(mesh, cantilever::length);
  double sum = 0;
  for (const int node : tip) {
    sum -= displacements[axes * node + 2];
  }
  return sum / static_cast<double>(tip.size());
}

/// Timoshenko's beam, which bends and shears.
inline double beam_deflection(const material& solid) {
  constexpr double shear_coefficient = 5.0 / 6;
  constexpr double area = cantilever::depth * cantilever::depth;
  constexpr double second_moment = area * area / 12;
  constexpr double square = cantilever::length * cantilever::length;
  const double load = solid.weight_per_volume * area;
  return load * square * square / (8 * solid.youngs_modulus * second_moment) +
         load * square / (2 * shear_coefficient * solid.shear_modulus() * area);
}

/// The fraction by which the two may differ. A solid's clamp also stops its section from warping
/// and contracting, which a beam's does not; and trilinear elements are too stiff, by their size
/// squared.
inline double allowed_difference(int across) {
  return 0.02 + 0.6 / (across * across);
}

/// Prints both, and throws if they differ by more than is allowed.
inline void check_deflection(double found, double expected, double allowed) {
  const double difference = found / expected - 1;
  std::printf(
      "tip deflection in mm: %.6f\nbeam theory in mm: %.6f\n"
      "difference in percent: %.2f, of %.2f allowed\n",
      1000 * found, 1000 * expected, 100 * difference, 100 * allowed);
  if (!(std::abs(difference) <= allowed)) {
    throw std::runtime_error{"the deflection disagrees with beam theory"};
  }
}

}  // namespace elasticity
