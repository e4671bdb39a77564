#pragma once

// The trilinear hexahedron of linear, isotropic elasticity, under its own weight.

#include <saddle/core/config.hpp>

#include "mesh.hpp"

namespace elasticity {

inline constexpr int element_unknowns = axes * corners;

/// In SI units. The defaults are those of steel.
struct material {
  double youngs_modulus = 210e9;
  double poisson_ratio = 0.3;
  double weight_per_volume = 7850 * 9.81;

  [[nodiscard]] SADDLE_HOST_DEVICE double shear_modulus() const {
    return youngs_modulus / (2 * (1 + poisson_ratio));
  }
  [[nodiscard]] SADDLE_HOST_DEVICE double lame_lambda() const {
    return 2 * shear_modulus() * poisson_ratio / (1 - 2 * poisson_ratio);
  }
};

/// The shape functions at one of the 2 x 2 x 2 Gauss points, which are numbered as the corners are.
struct gauss_point {
  double shape[corners];
  double gradient[corners][axes];
  /// The part of the element's volume that the point stands for.
  double volume;

  SADDLE_HOST_DEVICE gauss_point(const double (&position)[corners][axes], int point) {
    constexpr double near = 0.7886751345948129;  // (1 + 1 / sqrt(3)) / 2
    double slope[corners][axes];                 // along the axes of the unit cube
    double jacobian[axes][axes] = {};
    for (int a = 0; a < corners; ++a) {
      double factor[axes];
      for (int d = 0; d < axes; ++d) {
        factor[d] = ((a ^ point) >> d & 1) == 0 ? near : 1 - near;
      }
      shape[a] = factor[0] * factor[1] * factor[2];
      for (int d = 0; d < axes; ++d) {
        slope[a][d] = (2 * (a >> d & 1) - 1) * factor[(d + 1) % axes] * factor[(d + 2) % axes];
        for (int i = 0; i < axes; ++i) {
          jacobian[i][d] += position[a][i] * slope[a][d];
        }
      }
    }
    double cofactor[axes][axes];
    for (int i = 0; i < axes; ++i) {
      for (int d = 0; d < axes; ++d) {
        const double* const next = jacobian[(i + 1) % axes];
        const double* const last = jacobian[(i + 2) % axes];
        cofactor[i][d] = next[(d + 1) % axes] * last[(d + 2) % axes] -
                         next[(d + 2) % axes] * last[(d + 1) % axes];
      }
    }
    const double determinant = dot(jacobian[0], cofactor[0]);
    volume = determinant / corners;
    const double inverse = 1 / determinant;
    for (int a = 0; a < corners; ++a) {
      for (int i = 0; i < axes; ++i) {
        gradient[a][i] = inverse * dot(cofactor[i], slope[a]);
      }
    }
  }

  SADDLE_HOST_DEVICE static double dot(const double* u, const double* v) {
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
  }
};

/// Writes an element's 24 x 24 matrix by rows, node by node, and its 24 loads. Gravity acts along
/// -z.
struct integrate_element {
  material solid;
  const double* coordinates;
  const int* connectivity;
  double* matrices;
  double* loads;

  SADDLE_HOST_DEVICE void operator()(size_type element) const {
    double position[corners][axes];
    for (int a = 0; a < corners; ++a) {
      for (int i = 0; i < axes; ++i) {
        position[a][i] = coordinates[size_type{axes} * connectivity[element * corners + a] + i];
      }
    }
    const gauss_point points[corners]{{position, 0}, {position, 1}, {position, 2}, {position, 3},
                                      {position, 4}, {position, 5}, {position, 6}, {position, 7}};
    for (int a = 0; a < corners; ++a) {
      const size_type row = element * element_unknowns + axes * a;
      for (int b = 0; b < corners; ++b) {
        write_block(points, a, b, matrices + row * element_unknowns + axes * b);
      }
      double volume = 0;
      for (const gauss_point& point : points) {
        volume += point.volume * point.shape[a];
      }
      loads[row] = loads[row + 1] = 0;
      loads[row + 2] = -solid.weight_per_volume * volume;
    }
  }

  /// The forces on corner `a` from a displacement of corner `b`.
  SADDLE_HOST_DEVICE void write_block(const gauss_point (&points)[corners], int a, int b,
                                      double* block) const {
    double integral[axes][axes] = {};
    for (const gauss_point& point : points) {
      for (int i = 0; i < axes; ++i) {
        for (int j = 0; j < axes; ++j) {
          integral[i][j] += point.volume * (point.gradient[a][i] * point.gradient[b][j]);
        }
      }
    }
    const double trace = integral[0][0] + integral[1][1] + integral[2][2];
    const double lambda = solid.lame_lambda();
    const double mu = solid.shear_modulus();
    for (int i = 0; i < axes; ++i) {
      for (int j = 0; j < axes; ++j) {
        block[i * element_unknowns + j] =
            lambda * integral[i][j] + mu * (integral[j][i] + (i == j ? trace : 0));
      }
    }
  }
};

}  // namespace elasticity
