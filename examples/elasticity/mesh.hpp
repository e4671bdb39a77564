#pragma once

// The cantilever's mesh, in the plain arrays that a mesh generator would give.

#include <cstddef>
#include <vector>

#include <saddle/core/config.hpp>

namespace elasticity {

using saddle::size_type;

inline constexpr int axes = 3;
inline constexpr int corners = 8;
inline constexpr int rigid_motions = 6;

/// Unknown 3 n + d is the displacement of node n along axis d.
struct hexahedral_mesh {
  /// x, y and z for each node.
  std::vector<double> coordinates;
  /// The corners of each element. Bit d of a corner's number says which end of axis d it is at.
  std::vector<int> connectivity;

  [[nodiscard]] int node_count() const { return static_cast<int>(coordinates.size() / axes); }
  [[nodiscard]] int unknown_count() const { return static_cast<int>(coordinates.size()); }
  [[nodiscard]] size_type element_count() const { return std::ssize(connectivity) / corners; }
};

/// A bar of square section along x, which is clamped at x = 0. Lengths are in metres.
struct cantilever {
  static constexpr int slenderness = 8;
  static constexpr double depth = 0.25;
  static constexpr double length = slenderness * depth;

  /// The elements are cubes, `across` of them through the depth.
  static hexahedral_mesh mesh(int across) { return piece(across, 0, section_count(across)); }

  static int section_count(int across) { return slenderness * across + 1; }

  /// So many sections of nodes from the `first`, and the elements between them. Its nodes are in
  /// the whole mesh's order.
  static hexahedral_mesh piece(int across, int first, int sections) {
    const int along = sections - 1;
    const double side = depth / across;
    const int line = across + 1;
    hexahedral_mesh made;
    for (int x = 0; x <= along; ++x) {
      for (int y = 0; y <= across; ++y) {
        for (int z = 0; z <= across; ++z) {
          made.coordinates.insert(made.coordinates.end(), {(first + x) * side, y * side, z * side});
          for (int corner = 0; corner < corners && x < along && y < across && z < across;
               ++corner) {
            made.connectivity.push_back(((x + (corner & 1)) * line + y + (corner >> 1 & 1)) * line +
                                        z + (corner >> 2));
          }
        }
      }
    }
    return made;
  }

  /// The nodes of the section at `x`.
  static std::vector<int> section(const hexahedral_mesh& mesh, double x) {
    constexpr double rounding = 1e-9 * length;
    std::vector<int> nodes;
    for (int node = 0; node < mesh.node_count(); ++node) {
      const double distance = mesh.coordinates[axes * node] - x;
      if (-rounding < distance && distance < rounding) {
        nodes.push_back(node);
      }
    }
    return nodes;
  }

  static std::vector<int> clamped_unknowns(const hexahedral_mesh& mesh) {
    std::vector<int> unknowns;
    for (const int node : section(mesh, 0)) {
      unknowns.insert(unknowns.end(), {axes * node, axes * node + 1, axes * node + 2});
    }
    return unknowns;
  }
};

/// The motions that strain nothing, one after another: a shift along each axis, and then a small
/// turn about each.
inline std::vector<double> rigid_body_modes(const hexahedral_mesh& mesh) {
  const std::size_t unknowns = mesh.coordinates.size();
  std::vector<double> modes(rigid_motions * unknowns);
  for (int axis = 0; axis < axes; ++axis) {
    double* const shift = modes.data() + axis * unknowns;
    double* const turn = modes.data() + (axes + axis) * unknowns;
    const int next = (axis + 1) % axes;
    const int last = (axis + 2) % axes;
    for (std::size_t first = 0; first < unknowns; first += axes) {
      shift[first + axis] = 1;
      turn[first + next] = -mesh.coordinates[first + last];
      turn[first + last] = mesh.coordinates[first + next];
    }
  }
  return modes;
}

}  // namespace elasticity
