#pragma once

// Meshes with three unknowns at each node, as elements and as the scalar triplets that they stand
// for. Values are exact, as in support/problems.hpp, so every route must give the same bits.

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/sparse.hpp>

#include "support/command_line.hpp"
#include "support/problems.hpp"

namespace saddle::bench {

inline constexpr int unknowns_per_node = 3;

struct element_mesh {
  std::int32_t nodes = 0;
  int per_element = 0;
  std::vector<std::int32_t> connectivity;
};

/// A cube of `side`^3 cells, each cut into the given elements. Bits 0 to 2 of a cell's corner are
/// its x, y and z.
inline element_mesh cube_of(int side, const std::vector<std::vector<int>>& elements) {
  const int line = side + 1;
  element_mesh mesh{line * line * line, static_cast<int>(elements.front().size()), {}};
  for (int cell = 0; cell < side * side * side; ++cell) {
    const int origin = cell % side + line * (cell / side % side + line * (cell / side / side));
    for (const auto& element : elements) {
      for (const int corner : element) {
        mesh.connectivity.push_back(origin + (corner & 1) +
                                    line * ((corner >> 1 & 1) + line * (corner >> 2)));
      }
    }
  }
  return mesh;
}

inline element_mesh hexahedra(int side) {
  return cube_of(side, {{0, 1, 3, 2, 4, 5, 7, 6}});
}

inline element_mesh tetrahedra(int side) {
  return cube_of(
      side, {{0, 1, 3, 7}, {0, 3, 2, 7}, {0, 2, 6, 7}, {0, 6, 4, 7}, {0, 4, 5, 7}, {0, 5, 1, 7}});
}

/// The same mesh with its nodes and its elements numbered at random.
inline element_mesh scrambled(const element_mesh& mesh) {
  const std::int64_t corners = std::ssize(mesh.connectivity);
  const random_permutation node_of{mesh.nodes, 1};
  const random_permutation element_of{corners / mesh.per_element, 2};
  element_mesh result{mesh.nodes, mesh.per_element, {}};
  for (std::int64_t k = 0; k < corners; ++k) {
    const auto from = element_of(k / mesh.per_element) * mesh.per_element + k % mesh.per_element;
    result.connectivity.push_back(static_cast<std::int32_t>(node_of(mesh.connectivity[from])));
  }
  return result;
}

using named_mesh = std::pair<std::string, std::function<element_mesh()>>;

/// Takes `--mesh=N`, the cells along a side, which may be repeated.
inline std::vector<named_mesh> meshes_of(command_line& arguments, int usual_side) {
  std::vector<named_mesh> meshes;
  for (const int side : arguments.take_positive("mesh", {usual_side})) {
    const std::string size = std::to_string(side);
    meshes.emplace_back("hexahedra_" + size, [=] { return hexahedra(side); });
    meshes.emplace_back("tetrahedra_" + size, [=] { return tetrahedra(side); });
    meshes.emplace_back("scrambled_" + size, [=] { return scrambled(tetrahedra(side)); });
  }
  return meshes;
}

struct element_problem {
  explicit element_problem(element_mesh given) : mesh{std::move(given)} {
    const std::int64_t order = std::int64_t{mesh.nodes} * unknowns_per_node;
    const std::int64_t width = std::int64_t{mesh.per_element} * unknowns_per_node;
    triplets = generate(
        order, order, std::ssize(mesh.connectivity) * unknowns_per_node * width,
        [&](std::int64_t k) {
          const auto unknown = [&](std::int64_t local) {
            const auto corner = k / (width * width) * mesh.per_element + local / unknowns_per_node;
            return mesh.connectivity[corner] * std::int64_t{unknowns_per_node} +
                   local % unknowns_per_node;
          };
          return triplet{unknown(k / width % width), unknown(k % width), exact_value(1, k)};
        });
    for (std::int64_t k = 0; k < order; ++k) {
      x.push_back(exact_value(2, k));
    }
    product.resize(x.size());
    for (std::int64_t k = 0; k < triplets.size(); ++k) {
      product[triplets.row_indices[k]] += triplets.values[k] * x[triplets.column_indices[k]];
    }
  }

  element_mesh mesh;
  /// Their values are the element matrices.
  triplet_problem triplets;
  std::vector<double> x;
  /// The assembled matrix times x, by which every route is checked.
  std::vector<double> product;
};

/// A problem's arrays where an executor can read them, and the calls that both programs time.
template <executor Executor>
class placed_problem {
 public:
  placed_problem(const Executor& exec, const element_problem& problem)
      : exec_{exec},
        problem_{problem},
        connectivity_{to_buffer(exec, problem.mesh.connectivity)},
        x_{to_buffer(exec, problem.x)},
        y_{make_buffer<double>(exec, x_.size())} {}

  [[nodiscard]] auto plan_elements(const Executor& on) const {
    return element_plan{on,
                        problem_.mesh.nodes,
                        problem_.mesh.per_element,
                        view(connectivity_),
                        {.block_size = unknowns_per_node}};
  }

  template <class Matrix>
  void multiply(const Matrix& a) {
    spmv(exec_, 1, view(a), view(x_), 0, view(y_));
  }

  template <class Matrix>
  [[nodiscard]] bool is_right(const Matrix& a) {
    multiply(a);
    return to_host(exec_, y_) == problem_.product;
  }

 private:
  Executor exec_;
  const element_problem& problem_;
  buffer<std::int32_t, space_of<Executor>> connectivity_;
  buffer<double, space_of<Executor>> x_;
  buffer<double, space_of<Executor>> y_;
};

}  // namespace saddle::bench
