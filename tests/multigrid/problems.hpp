#pragma once

// Matrices for multigrid, and serial checks of a cycle. It includes nothing of the library.

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "solver/reference.hpp"
#include "support/reference_matrix.hpp"

namespace saddle::test {

/// The nodes along each axis. The first axis runs fastest.
struct lattice {
  std::array<std::int64_t, 3> sides;

  [[nodiscard]] std::int64_t nodes() const { return sides[0] * sides[1] * sides[2]; }
  [[nodiscard]] std::int64_t stride(int axis) const {
    return (axis > 0 ? sides[0] : 1) * (axis > 1 ? sides[1] : 1);
  }
  [[nodiscard]] std::int64_t place(std::int64_t node, int axis) const {
    return node / stride(axis) % sides[axis];
  }
};

inline void add_spring(reference_matrix<>& a, std::int64_t i, std::int64_t j, double stiffness) {
  a.entries[{i, i}] += stiffness;
  a.entries[{j, j}] += stiffness;
  a.entries[{i, j}] -= stiffness;
  a.entries[{j, i}] -= stiffness;
}

/// With free boundaries, so that it sends the constant to zero.
inline reference_matrix<> neumann_laplacian(const lattice& grid,
                                            std::array<double, 3> conductivity = {1, 1, 1}) {
  reference_matrix<> a{grid.nodes(), grid.nodes()};
  for (std::int64_t node = 0; node < a.rows; ++node) {
    for (int axis = 0; axis < 3; ++axis) {
      if (grid.place(node, axis) > 0) {
        add_spring(a, node, node - grid.stride(axis), conductivity[axis]);
      }
    }
  }
  return a;
}

/// Free, with a material for each node. Neighbours are joined by the two in series.
template <class Material>
reference_matrix<> composite(const lattice& grid, Material conductivity) {
  reference_matrix<> a{grid.nodes(), grid.nodes()};
  for (const auto& [at, value] : neumann_laplacian(grid).entries) {
    if (at.first < at.second) {
      add_spring(a, at.first, at.second,
                 2 / (1 / conductivity(at.first) + 1 / conductivity(at.second)));
    }
  }
  return a;
}

/// Zeroes the rows and columns of the unknowns for which `fixed` holds, but keeps them stored.
template <class Predicate>
reference_matrix<> with_fixed(reference_matrix<> a, Predicate fixed) {
  for (auto& [at, value] : a.entries) {
    if (fixed(at.first) || fixed(at.second)) {
      value = at.first == at.second ? 1 : 0;
    }
  }
  return a;
}

/// Held at one end of the first axis.
inline reference_matrix<> laplacian(const lattice& grid,
                                    std::array<double, 3> conductivity = {1, 1, 1}) {
  return with_fixed(neumann_laplacian(grid, conductivity),
                    [&](std::int64_t node) { return grid.place(node, 0) == 0; });
}

/// The translations and rotations of the nodes, one after another.
inline numbers rigid_modes(const lattice& grid, int axes) {
  numbers modes;
  for (int first = 0; first < axes; ++first) {
    for (int second = 0; second <= first; ++second) {
      for (std::int64_t row = 0; row < axes * grid.nodes(); ++row) {
        const auto along = [&](int axis) {
          return static_cast<double>(grid.place(row / axes, axis));
        };
        const double turn = row % axes == first    ? along(second)
                            : row % axes == second ? -along(first)
                                                   : 0;
        modes.push_back(first != second ? turn : row % axes == first ? 1 : 0);
      }
    }
  }
  return modes;
}

/// A bar joins each node to all those around it. It sends the rigid modes to zero.
inline reference_matrix<> free_truss(const lattice& grid, int axes) {
  reference_matrix<> a{axes * grid.nodes(), axes * grid.nodes()};
  for (std::int64_t i = 0; i < grid.nodes(); ++i) {
    for (std::int64_t j = 0; j < grid.nodes(); ++j) {
      numbers bar(3);
      for (int axis = 0; axis < 3; ++axis) {
        bar[axis] = static_cast<double>(grid.place(i, axis) - grid.place(j, axis));
      }
      for (int k = 0; i != j && inner(bar, bar) <= 3 && k < axes * axes; ++k) {
        const double stiffness = bar[k / axes] * bar[k % axes] / inner(bar, bar);
        a.entries[{axes * i + k / axes, axes * i + k % axes}] += stiffness;
        a.entries[{axes * i + k / axes, axes * j + k % axes}] -= stiffness;
      }
    }
  }
  return a;
}

inline reference_matrix<> clamped_truss(const lattice& grid, int axes) {
  return with_fixed(free_truss(grid, axes),
                    [&](std::int64_t row) { return grid.place(row / axes, 0) == 0; });
}

inline reference_matrix<> times(double factor, const reference_matrix<>& a) {
  return a.scaled(numbers(a.rows, factor), numbers(a.rows, 1));
}

inline double energy_of(const reference_matrix<>& a, const numbers& x) {
  return inner(x, a.times(x));
}

}  // namespace saddle::test
