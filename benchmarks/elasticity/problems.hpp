#pragma once

// Whole problems as a finite-element code has them before it calls a solver.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <vector>

#include <saddle/core/config.hpp>

#include "../../examples/elasticity/element.hpp"
#include "../../examples/elasticity/mesh.hpp"

namespace saddle::bench {

struct element_problem {
  int node_count = 0;
  int nodes_per_element = 0;
  int block_size = 1;
  std::vector<int> connectivity;
  /// Each by rows, node by node.
  std::vector<double> matrices;
  std::vector<double> loads;
  /// The unknowns that are held at 0, and the diagonal that their equations get.
  std::vector<int> fixed;
  double fixed_diagonal = 1;
  /// The near-null vectors, one after another. With none, it is the constant.
  std::vector<double> modes;

  [[nodiscard]] int unknown_count() const { return node_count * block_size; }
  [[nodiscard]] int element_unknowns() const { return nodes_per_element * block_size; }
  [[nodiscard]] int mode_count() const { return static_cast<int>(modes.size()) / unknown_count(); }

  /// The unknown of a row of the element matrices, which are counted through all the elements.
  [[nodiscard]] int unknown_of(std::size_t row) const {
    return connectivity[row / block_size] * block_size + static_cast<int>(row % block_size);
  }

  /// |b - A x| / |b|, element by element, so it trusts no solver's matrix.
  [[nodiscard]] double relative_residual(const std::vector<double>& x) const {
    const std::size_t order = element_unknowns();
    std::vector<long double> b(x.size());
    std::vector<long double> product(x.size());
    std::vector<double> local(order);
    for (std::size_t first = 0; first < loads.size(); first += order) {
      for (std::size_t j = 0; j < order; ++j) {
        local[j] = x[unknown_of(first + j)];
      }
      for (std::size_t row = first; row < first + order; ++row) {
        b[unknown_of(row)] += loads[row];
        for (std::size_t j = 0; j < order; ++j) {
          product[unknown_of(row)] +=
              static_cast<long double>(matrices[row * order + j]) * local[j];
        }
      }
    }
    for (const int unknown : fixed) {
      b[unknown] = 0;
      product[unknown] = fixed_diagonal * x[unknown];
    }
    long double residual = 0;
    long double size = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      residual += (b[i] - product[i]) * (b[i] - product[i]);
      size += b[i] * b[i];
    }
    return static_cast<double>(std::sqrt(residual / size));
  }
};

/// `side` is that of a typical element.
inline element_problem elastic_problem(const elasticity::hexahedral_mesh& mesh, double side) {
  using namespace elasticity;
  const material steel;
  const auto rows = static_cast<std::size_t>(mesh.element_count() * element_unknowns);
  element_problem made{.node_count = mesh.node_count(),
                       .nodes_per_element = corners,
                       .block_size = axes,
                       .connectivity = mesh.connectivity,
                       .matrices = std::vector<double>(rows * element_unknowns),
                       .loads = std::vector<double>(rows),
                       .fixed = cantilever::clamped_unknowns(mesh),
                       .fixed_diagonal = steel.youngs_modulus * side,
                       .modes = rigid_body_modes(mesh)};
  const integrate_element integrate{steel, mesh.coordinates.data(), mesh.connectivity.data(),
                                    made.matrices.data(), made.loads.data()};
  for (size_type element = 0; element < mesh.element_count(); ++element) {
    integrate(element);
  }
  return made;
}

/// The example's beam. 16 elements across give 111,843 unknowns, and 22 give 280,899.
inline element_problem cantilever_problem(int across) {
  using elasticity::cantilever;
  return elastic_problem(cantilever::mesh(across), cantilever::depth / across);
}

/// The same beam as an unstructured mesher might leave it: every node off the clamp is moved by up
/// to a quarter of an element along each axis, and the nodes of each section are numbered at
/// random.
inline element_problem distorted_problem(int across) {
  using namespace elasticity;
  const hexahedral_mesh regular = cantilever::mesh(across);
  const double side = cantilever::depth / across;
  const int section = (across + 1) * (across + 1);
  std::mt19937 random{1};
  std::vector<int> numbers(regular.node_count());
  std::iota(numbers.begin(), numbers.end(), 0);
  for (auto first = numbers.begin(); first != numbers.end(); first += section) {
    std::shuffle(first, first + section, random);
  }
  hexahedral_mesh mesh = regular;
  std::uniform_real_distribution<double> shift{-side / 4, side / 4};
  for (int node = 0; node < mesh.node_count(); ++node) {
    for (int d = 0; d < axes; ++d) {
      mesh.coordinates[axes * numbers[node] + d] =
          regular.coordinates[axes * node + d] + (node < section ? 0 : shift(random));
    }
  }
  for (int& node : mesh.connectivity) {
    node = numbers[node];
  }
  return elastic_problem(mesh, side);
}

/// The 7-point Laplacian on `side`^3 unknowns, 2 or more to a side, with 0 just outside them. Its
/// elements are the grid's edges, and its loads are random in [0, 1).
inline element_problem poisson_problem(int side) {
  element_problem made;
  made.node_count = side * side * side;
  made.nodes_per_element = 2;
  std::mt19937 random{1};
  std::uniform_real_distribution<double> load;
  for (int node = 0; node < made.node_count; ++node) {
    for (const int stride : {1, side, side * side}) {
      if (const int at = node / stride % side; at + 1 < side) {
        made.connectivity.insert(made.connectivity.end(), {node, node + stride});
        made.matrices.insert(made.matrices.end(),
                             {at == 0 ? 2.0 : 1.0, -1, -1, at + 2 == side ? 2.0 : 1.0});
        made.loads.insert(made.loads.end(), {load(random), load(random)});
      }
    }
  }
  return made;
}

}  // namespace saddle::bench
