#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <saddle/core.hpp>

namespace qp {

using saddle::size_type;

/// Zero-based. Duplicates add.
struct triplets {
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  void add(size_type row, size_type column, double value) {
    rows.push_back(static_cast<std::int32_t>(row));
    columns.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  }
};

/// Minimise x'Px / 2 + q'x + constant subject to l <= Ax <= u and xl <= x <= xu. An absent bound is
/// infinite.
struct problem {
  triplets p;  ///< the lower triangle
  triplets a;
  std::vector<double> q, xl, xu, l, u;
  double constant = 0;
  /// The user asked for a maximum, and so the objective above is the negative of theirs.
  bool is_negated = false;
  /// Empty if they are only numbered.
  std::vector<std::string> variable_names{}, constraint_names{};
  /// How this differs from what the file says.
  std::vector<std::string> warnings{};

  [[nodiscard]] size_type variables() const { return std::ssize(q); }
  [[nodiscard]] size_type constraints() const { return std::ssize(l); }

  [[nodiscard]] std::string variable_name(size_type j) const {
    return variable_names.empty() ? std::to_string(j + 1) : variable_names[j];
  }
  [[nodiscard]] std::string constraint_name(size_type i) const {
    return constraint_names.empty() ? std::to_string(i + 1) : constraint_names[i];
  }

  /// The objective, or a derivative of it, with the user's sign.
  [[nodiscard]] double in_users_sense(double value) const { return is_negated ? 0 - value : value; }
};

/// From an MPS or QPS file, from standard input for "-", or from a folder of Matrix Market files.
/// Throws, naming the file at fault.
problem read_problem(const std::filesystem::path& source);

/// Brings a cart to rest at the origin in `steps` steps, with limits on its speed, its thrust and
/// the change in its thrust.
problem control_problem(size_type steps);

}  // namespace qp
