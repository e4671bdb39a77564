#pragma once

// A linear or quadratic program on the host, as an MPS or QPS file describes it.

#include <cstdint>
#include <string>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/memory_resource.hpp>
#include <saddle/sparse/coo.hpp>

namespace saddle {

enum class objective_sense : std::uint8_t { minimize, maximize };

/// Minimise x'Qx / 2 + c'x + constant, subject to row_lower <= Ax <= row_upper and
/// column_lower <= x <= column_upper. An absent bound is infinite, and every other number is
/// finite. Rows and columns count from 0, in the file's order. Move-only.
template <index_integer Index = std::int32_t>
struct mps_model {
  std::string name;
  std::string objective_name;
  /// What the file asks for. Under `maximize`, Q, c and the constant have been negated.
  objective_sense sense = objective_sense::minimize;

  coo_matrix<double, host_space, Index> quadratic;  ///< Q's lower triangle, with no duplicates
  std::vector<double> cost;                         ///< c
  double constant = 0;

  coo_matrix<double, host_space, Index> constraints;  ///< A, with no duplicates
  std::vector<double> row_lower, row_upper;
  std::vector<double> column_lower, column_upper;
  std::vector<Index> integer_columns;  ///< in increasing order

  std::vector<std::string> row_names, column_names;
  /// What was left out, or is read in another way by other programs: one message for each kind.
  std::vector<std::string> warnings;

  [[nodiscard]] size_type row_count() const noexcept { return constraints.row_count(); }
  [[nodiscard]] size_type column_count() const noexcept { return constraints.column_count(); }

  /// A value of the objective above, with the sign that it has in the file.
  [[nodiscard]] double in_file_sense(double objective) const noexcept {
    return sense == objective_sense::maximize ? 0 - objective : objective;
  }
};

}  // namespace saddle
