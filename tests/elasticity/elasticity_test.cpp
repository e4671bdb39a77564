// saddle_elasticity's output and files, against mechanics that is worked out anew here.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "support/example_program.hpp"

namespace saddle::test {
namespace {

using triple = std::array<double, 3>;

constexpr double length = 2;
constexpr double depth = 0.25;
constexpr double youngs_modulus = 210e9;
constexpr double shear_modulus = youngs_modulus / 2.6;
constexpr double lambda = youngs_modulus * 0.3 / (1.3 * 0.4);
constexpr double weight_per_volume = 7850 * 9.81;

/// The corners of a unit cube, in VTK's order.
constexpr std::array<triple, 8> cube{
    {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}}};

struct vtk_file {
  std::vector<triple> points;
  /// The number of corners, and then the corners.
  std::vector<std::array<std::size_t, 9>> cells;
  std::vector<std::array<int, 1>> types;
  std::vector<triple> displacements;

  explicit vtk_file(const std::filesystem::path& path) {
    std::ifstream file{path};
    const auto read = [&](const std::string& keyword, int more_words, auto& rows) {
      std::string word;
      while (file >> word && word != keyword) {
      }
      std::size_t count = 0;
      file >> count;
      for (int k = 0; k < more_words; ++k) {
        file >> word;
      }
      rows.resize(count);
      for (auto& row : rows) {
        for (auto& number : row) {
          file >> number;
        }
      }
    };
    read("POINTS", 1, points);
    read("CELLS", 1, cells);
    read("CELL_TYPES", 0, types);
    read("POINT_DATA", 3, displacements);
    EXPECT_TRUE(file) << "the file ends early";
  }
};

/// Of a corner's shape function, at a point of the unit cube.
triple shape_gradient(const triple& corner, const triple& at, double side) {
  triple gradient{1 / side, 1 / side, 1 / side};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      gradient[i] *= i == j ? 2 * corner[j] - 1 : 1 - std::abs(corner[j] - at[j]);
    }
  }
  return gradient;
}

std::array<triple, 3> stress_at(const vtk_file& file, const std::size_t* nodes, const triple& at,
                                double side) {
  std::array<triple, 3> stress{};
  for (std::size_t a = 0; a < cube.size(); ++a) {
    const triple gradient = shape_gradient(cube[a], at, side);
    const triple& u = file.displacements.at(nodes[a]);
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        stress[i][j] += shear_modulus * (u[i] * gradient[j] + u[j] * gradient[i]);
        stress[i][i] += lambda * u[j] * gradient[j];
      }
    }
  }
  return stress;
}

/// What gravity and the stresses together exert on each node.
std::vector<triple> net_forces(const vtk_file& file, double side) {
  const double share = side * side * side / 8;
  std::vector<triple> forces(file.points.size());
  for (const auto& cell : file.cells) {
    for (triple gauss_point : cube) {
      for (double& x : gauss_point) {
        x = 0.5 + (x - 0.5) / std::sqrt(3.0);
      }
      const auto stress = stress_at(file, &cell[1], gauss_point, side);
      for (std::size_t a = 0; a < cube.size(); ++a) {
        const triple gradient = shape_gradient(cube[a], gauss_point, side);
        triple& force = forces.at(cell[1 + a]);
        force[2] -= weight_per_volume * share / 8;
        for (int i = 0; i < 3; ++i) {
          force[i] -=
              share * std::inner_product(gradient.begin(), gradient.end(), stress[i].begin(), 0.0);
        }
      }
    }
  }
  return forces;
}

void expect_cubes(const vtk_file& file, double side) {
  EXPECT_EQ(file.types, std::vector(file.cells.size(), std::array{12}));
  for (const auto& cell : file.cells) {
    ASSERT_EQ(cell[0], cube.size());
    for (std::size_t a = 0; a < cube.size(); ++a) {
      for (int i = 0; i < 3; ++i) {
        ASSERT_NEAR(file.points.at(cell[1 + a])[i] - file.points.at(cell[1])[i], side * cube[a][i],
                    1e-12);
      }
    }
  }
}

class Elasticity : public example_test {
 protected:
  Elasticity() : example_test{"SADDLE_ELASTICITY"} {}

  [[nodiscard]] bool lacks_device() const override {
    return run("1 --executor cuda").ends_with(1, "CUDA");
  }
};

TEST_P(Elasticity, WritesABeamWhoseFreeNodesAreInBalance) {
  constexpr int across = 3;
  const example_run ran = run(std::to_string(across) + " --vtk " + quoted(folder() / "beam.vtk"));
  ASSERT_EQ(ran.exit_status, 0) << ran.output << ran.errors;
  EXPECT_TRUE(ran.says(on_host() ? "on the host" : "on the GPU"));
  EXPECT_TRUE(ran.says("cycle   5, residual") && ran.says("status: converged")) << ran.output;
  EXPECT_LE(ran.number("iterations"), 30);

  const vtk_file file{folder() / "beam.vtk"};
  ASSERT_EQ(file.cells.size(), 8U * across * across * across);
  ASSERT_EQ(file.displacements.size(), file.points.size());
  expect_cubes(file, depth / across);
  const auto forces = net_forces(file, depth / across);
  const double weight = weight_per_volume * length * depth * depth;
  double tip_sum = 0;
  for (std::size_t node = 0; node < forces.size(); ++node) {
    const auto [x, y, z] = file.points[node][0] == 0 ? file.displacements[node] : forces[node];
    ASSERT_LE(std::hypot(x, y, z), file.points[node][0] == 0 ? 1e-15 : 1e-8 * weight) << node;
    tip_sum -= file.points[node][0] > length - 1e-9 ? file.displacements[node][2] : 0;
  }
  EXPECT_NEAR(ran.number("tip deflection in mm"), 1000 * tip_sum / ((across + 1) * (across + 1)),
              1e-6);
}

TEST_P(Elasticity, RefusesBadArgumentsBeforeItSolves) {
  EXPECT_TRUE(run("0").ends_with(1, "1 to 40"));
  EXPECT_TRUE(run("41").ends_with(1, "1 to 40"));
  EXPECT_TRUE(run("1 --vtk").ends_with(1, "name of a file"));
  const example_run ran = run("1 --vtk " + quoted(folder() / "absent" / "beam.vtk"));
  EXPECT_TRUE(ran.ends_with(1, "absent/beam.vtk': No such file"));
  EXPECT_EQ(ran.output, "");
}

/// For what would be slow under a simulator, or does not depend on the executor.
class ElasticityOnHost : public Elasticity {};

TEST_P(ElasticityOnHost, ApproachesBeamTheory) {
  const double bending =
      1.5 * weight_per_volume * std::pow(length, 4) / (youngs_modulus * depth * depth);
  const double shear = 0.6 * weight_per_volume * length * length / shear_modulus;
  const double theory = 1000 * (bending + shear);
  const example_run coarse = run("3");
  const example_run fine = run("6");
  EXPECT_EQ(fine.exit_status, 0) << fine.errors;
  EXPECT_NEAR(fine.number("beam theory in mm"), theory, 1e-6);
  // The error falls with the square of the elements' size.
  const double limit =
      (4 * fine.number("tip deflection in mm") - coarse.number("tip deflection in mm")) / 3;
  EXPECT_NEAR(limit, theory, 0.02 * theory);
}

TEST_P(ElasticityOnHost, ReportsAFullDisk) {
  EXPECT_TRUE(run("1 --vtk /dev/full").ends_with(1, "cannot write to '/dev/full'"));
  EXPECT_TRUE(run("1 > /dev/full").ends_with(1, "cannot write to standard output"));
}

INSTANTIATE_TEST_SUITE_P(host, Elasticity, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(host, ElasticityOnHost, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(cuda, Elasticity, ::testing::Values("cuda"));

}  // namespace
}  // namespace saddle::test
