#pragma once

// The matrices that a command line asks for, each with the methods that apply to it.
//
//   --KIND=N       the size of a generated matrix: --laplacian_2d=500, --laplacian_3d=40,
//                  --boundary_control=99, --convex_fit=10000, --optimal_control=1000 and
//                  --power_grid=13659. Each may be repeated
//   --sizes=tiny   other defaults for those, as for a simulator
//   --matrix=FILE  also a real symmetric matrix from a Matrix Market file. May be repeated
//
// METHOD is `cholesky`, of the matrix or of a definite one with its pattern; `ldlt`, of the matrix,
// whose dual block is zero if it is a generated KKT matrix; or `ldlt_shifted`, with -1e-8 there.

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/core.hpp>
#include <saddle/io/matrix_market.hpp>

#include "direct/problems.hpp"
#include "direct/workload.hpp"
#include "support/command_line.hpp"

namespace saddle::bench {

struct direct_case {
  /// The start of its rows' names: MATRIX/METHOD.
  [[nodiscard]] std::string name() const { return matrix + "/" + method; }
  [[nodiscard]] bool is_cholesky() const { return method == "cholesky"; }

  std::string matrix;
  std::string method;
  /// Whether it is known to be positive definite.
  bool definite;
  std::function<symmetric_problem()> make;
};

struct matrix_kind {
  const char* name;
  symmetric_problem (*make)(int size, iterate);
  bool definite;
  int full_size;
  /// Gives a tenth of the full order.
  int tenth_size;
  int tiny_size;
};

inline constexpr std::array matrix_kinds{
    matrix_kind{"laplacian_2d", [](int n, iterate) { return laplacian_2d(n); }, true, 500, 158, 12},
    matrix_kind{"laplacian_3d", [](int n, iterate) { return laplacian_3d(n); }, true, 40, 19, 5},
    matrix_kind{"boundary_control", boundary_control, false, 99, 31, 6},
    matrix_kind{"convex_fit", convex_fit, false, 10'000, 1000, 30},
    matrix_kind{"optimal_control", optimal_control, false, 1000, 100, 3},
    matrix_kind{"power_grid", power_grid, false, 13'659, 1366, 10}};

/// A `general` file serves too, if its values are symmetric.
inline symmetric_problem read_symmetric(const std::filesystem::path& path) {
  matrix_market_reader reader{path};
  const std::string name = path.string();
  detail::require(!reader.is_complex(), name, ": the solvers take real matrices, not complex ones");
  detail::require(reader.row_count() == reader.column_count() && reader.row_count() > 0, name,
                  ": the matrix must be square and not empty, but is ", reader.row_count(), " by ",
                  reader.column_count());
  const auto file = reader.read(host_executor{1});
  std::vector<symmetric_entry> lower;
  std::vector<symmetric_entry> upper;
  for (size_type k = 0; k < file.triplet_count(); ++k) {
    const symmetric_entry entry{file.rows()[k], file.columns()[k], file.values()[k]};
    detail::require(std::isfinite(entry.value), name, ": a value is not finite");
    if (entry.row >= entry.column) {
      lower.push_back(entry);
    }
    if (entry.row <= entry.column) {
      upper.push_back(entry);
    }
  }
  const auto order = static_cast<int>(file.row_count());
  symmetric_problem matrix = from_entries(order, unknown_count, std::move(lower));
  const symmetric_problem mirror = from_entries(order, unknown_count, std::move(upper));
  detail::require(matrix.offsets == mirror.offsets && matrix.columns == mirror.columns &&
                      matrix.values == mirror.values,
                  name, ": the matrix is not symmetric");
  return matrix;
}

/// Throws at once if a file does not hold such a matrix.
inline std::vector<direct_case> chosen_cases(command_line& arguments, bool tiny) {
  std::vector<direct_case> cases;
  for (const matrix_kind& kind : matrix_kinds) {
    const int usual = tiny ? kind.tiny_size : kind.full_size;
    for (const int size : arguments.take_positive(kind.name, {usual})) {
      const std::string name = std::string{kind.name} + "_" + std::to_string(size);
      const auto make = [=] { return kind.make(size, {}); };
      cases.push_back(
          {name, "cholesky", true, [=] { return kind.definite ? make() : made_definite(make()); }});
      cases.push_back({name, "ldlt", kind.definite, make});
      if (!kind.definite) {
        cases.push_back(
            {name, "ldlt_shifted", false, [=] { return kind.make(size, {.dual_shift = 1e-8}); }});
      }
    }
  }
  for (const std::filesystem::path path : arguments.take_all("matrix")) {
    const symmetric_problem matrix = read_symmetric(path);
    cases.push_back(
        {path.stem().string(), "cholesky", true, [=] { return made_definite(matrix); }});
    cases.push_back(
        {path.stem().string(), "ldlt", false, [=] { return symmetric_problem{matrix}; }});
  }
  return cases;
}

inline bool wants_tiny_sizes(command_line& arguments, bool by_default) {
  return name_filter{arguments, "sizes", {"full", "tiny"}, {by_default ? "tiny" : "full"}}.has(
      "tiny");
}

}  // namespace saddle::bench
