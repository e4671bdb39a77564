#pragma once

// Meshes whose matrices are squared, and the factors of a Galerkin product in blocks.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/sparse.hpp>

#include "support/problems.hpp"
#include "support/product_problem.hpp"

namespace saddle::bench {

/// Couples each node of a grid to those of its 27 neighbours that `couples(x, y, z)` picks.
template <class Couples>
triplet_problem grid_stencil(int side, int layers, Couples couples) {
  const int order = side * side * layers;
  triplet_problem grid{order, order, {}, {}, {}};
  const auto inside = [](int place, int size) { return place >= 0 && place < size; };
  for (int node = 0; node < order; ++node) {
    for (int k = 0; k < 27; ++k) {
      const int x = k % 3 - 1;
      const int y = k / 3 % 3 - 1;
      const int z = k / 9 - 1;
      if (couples(x, y, z) && inside(node % side + x, side) &&
          inside(node / side % side + y, side) && inside(node / side / side + z, layers)) {
        grid.row_indices.push_back(node);
        grid.column_indices.push_back(node + x + side * (y + side * z));
        grid.values.push_back(exact_value(6, grid.size()));
      }
    }
  }
  return grid;
}

/// Shuffles the nodes' numbers within each stretch of `window`.
inline triplet_problem renumbered(triplet_problem mesh, int window) {
  const auto renumber = [&](std::int32_t& node) {
    const int first = node - node % window;
    const random_permutation order{std::min(window, mesh.rows - first), 7U + first};
    node = first + static_cast<std::int32_t>(order(node - first));
  };
  std::ranges::for_each(mesh.row_indices, renumber);
  std::ranges::for_each(mesh.column_indices, renumber);
  return mesh;
}

/// Meshes of about `side`^3 nodes, by name.
inline std::vector<std::pair<std::string, std::function<triplet_problem()>>> meshes(int side) {
  const auto any = [](int /*x*/, int /*y*/, int /*z*/) { return true; };
  const auto by_face = [](int x, int y, int z) {
    return std::abs(x) + std::abs(y) + std::abs(z) < 2;
  };
  const auto by_simplex = [](int x, int y, int z) {
    return std::min({x, y, z}) >= 0 || std::max({x, y, z}) <= 0;
  };
  const auto flat_side = static_cast<int>(side * std::sqrt(side));
  const std::string size = std::to_string(side);
  return {{"hexahedra_" + size, [=] { return grid_stencil(side, side, any); }},
          {"tetrahedra_" + size, [=] { return grid_stencil(side, side, by_simplex); }},
          {"seven_point_" + size, [=] { return grid_stencil(side, side, by_face); }},
          {"triangles_" + size, [=] { return grid_stencil(flat_side, 1, by_simplex); }},
          {"five_point_" + size, [=] { return grid_stencil(flat_side, 1, by_face); }},
          {"tetrahedra_stirred_" + size,
           [=] { return renumbered(grid_stencil(side, side, by_simplex), 512); }},
          {"tetrahedra_shuffled_" + size,
           [=] { return renumbered(grid_stencil(side, side, by_simplex), side * side * side); }}};
}

/// Whether a matrix multiplies a vector as the problem's does twice.
inline bool is_square_of(const product_problem& problem, host_csr square) {
  return agree(serial_product(square, problem.by_column),
               serial_product(view(problem.matrix), problem.product(false)));
}

/// The same pattern, with a block of small values for each entry.
inline block_csr_matrix<double, host_space> in_blocks(csr_pattern<host_space> pattern,
                                                      block_extent extent) {
  const std::vector<double> values = exact_values(pattern.entry_count() * extent.size(), 8);
  return {host_executor{}, block_csr_view{pattern, extent, view(values)}};
}

/// A cube of hexahedra in 3 x 3 blocks, and a prolongator in 3 x 6 blocks with the pattern that
/// smoothing gives to aggregates of 27 nodes.
struct galerkin_factors {
  explicit galerkin_factors(int side) {
    const product_problem mesh{hexahedral_mesh(side - 1)};
    const int coarse = (side + 2) / 3;
    const int nodes = side * side * side;
    const product_problem aggregates{
        generate(nodes, coarse * coarse * coarse, nodes, [=](std::int64_t node) {
          const std::int64_t layer = node / side / side / 3;
          return triplet{node, node % side / 3 + coarse * (node / side % side / 3 + coarse * layer),
                         1};
        })};
    a = in_blocks(mesh.matrix.pattern(), {3, 3});
    p = in_blocks(product(host_executor{}, view(mesh.matrix), view(aggregates.matrix)).pattern(),
                  {3, 6});
  }

  block_csr_matrix<double, host_space> a;
  block_csr_matrix<double, host_space> p;
};

}  // namespace saddle::bench
