#pragma once

// Writes a mesh and its displacements in VTK's legacy format.

#include <array>
#include <cstddef>
#include <iomanip>
#include <ostream>
#include <vector>

#include "mesh.hpp"

namespace elasticity {

inline void write_triples(std::ostream& file, const std::vector<double>& numbers) {
  for (std::size_t first = 0; first < numbers.size(); first += axes) {
    file << numbers[first] << ' ' << numbers[first + 1] << ' ' << numbers[first + 2] << '\n';
  }
}

inline void write_vtk(std::ostream& file, const hexahedral_mesh& mesh,
                      const std::vector<double>& displacements) {
  constexpr int hexahedron = 12;
  // VTK goes round the bottom face, and then round the top one.
  constexpr std::array<int, corners> corner_order{0, 1, 3, 2, 4, 5, 7, 6};
  const size_type elements = mesh.element_count();
  file << std::setprecision(17) << "# vtk DataFile Version 3.0\n"
       << "A cantilever under its own weight, in metres\nASCII\nDATASET UNSTRUCTURED_GRID\n"
       << "POINTS " << mesh.node_count() << " double\n";
  write_triples(file, mesh.coordinates);
  file << "CELLS " << elements << ' ' << elements * (1 + corners) << '\n';
  for (size_type element = 0; element < elements; ++element) {
    file << corners;
    for (const int corner : corner_order) {
      file << ' ' << mesh.connectivity[element * corners + corner];
    }
    file << '\n';
  }
  file << "CELL_TYPES " << elements << '\n';
  for (size_type element = 0; element < elements; ++element) {
    file << hexahedron << '\n';
  }
  file << "POINT_DATA " << mesh.node_count() << "\nVECTORS displacement double\n";
  write_triples(file, displacements);
}

}  // namespace elasticity
