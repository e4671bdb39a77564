#include "problem.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <saddle/io.hpp>
#include <saddle/sparse/assemble.hpp>

namespace qp {
namespace {

namespace fs = std::filesystem;
using host_matrix = saddle::csr_matrix<double, saddle::host_space>;

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Ipopt writes no bound as 1e19 or 2e19, and others write 1e20 or more.
constexpr double no_bound = 1e19;

template <class... Parts>
[[noreturn]] void malformed(const fs::path& file, const Parts&... parts) {
  std::ostringstream message;
  ((message << file.string() << ": ") << ... << parts);
  throw std::runtime_error{message.str()};
}

host_matrix read_matrix(const fs::path& file, size_type rows, size_type columns) {
  const saddle::host_executor exec;
  saddle::matrix_market_reader reader{file};
  if (reader.row_count() != rows || reader.column_count() != columns) {
    malformed(file, "it is ", reader.row_count(), " x ", reader.column_count(),
              ", but the shape of A.mtx calls for ", rows, " x ", columns);
  }
  const auto entries = reader.read<double>(exec);
  return saddle::to_csr(exec, view(entries));
}

/// Calls `visit(row, column, value)` for each entry, once it is known to be a number.
template <class Visit>
void for_each_entry(const fs::path& file, const host_matrix& matrix, bool may_be_infinite,
                    Visit visit) {
  for (size_type row = 0; row < matrix.row_count(); ++row) {
    for (size_type k = matrix.row_offsets()[row]; k < matrix.row_offsets()[row + 1]; ++k) {
      const size_type column = matrix.columns()[k];
      const double value = matrix.values()[k];
      if (std::isnan(value) || (std::isinf(value) && !may_be_infinite)) {
        malformed(file, "the entry in row ", row + 1, ", column ", column + 1, " is ", value);
      }
      visit(row, column, value);
    }
  }
}

std::vector<double> read_vector(const fs::path& file, size_type size, bool is_bound) {
  const host_matrix matrix = read_matrix(file, size, 1);
  std::vector<double> vector(size);
  for_each_entry(file, matrix, is_bound, [&](size_type row, size_type /*column*/, double value) {
    vector[row] = is_bound && std::abs(value) >= no_bound ? std::copysign(infinity, value) : value;
  });
  return vector;
}

triplets read_hessian(const fs::path& file, size_type variables) {
  const host_matrix matrix = read_matrix(file, variables, variables);
  const auto root_of_diagonal = [&](size_type j) {
    return std::sqrt(std::abs(view(matrix).value_at(j, j)));
  };
  triplets lower;
  for_each_entry(file, matrix, false, [&](size_type row, size_type column, double value) {
    const double mirror = view(matrix).value_at(column, row);
    // Where a product such as B'B cancels, its rounding is in proportion to the diagonal.
    const double size = std::max(std::abs(value), root_of_diagonal(row) * root_of_diagonal(column));
    if (std::abs(value - mirror) > 1e-12 * size) {
      malformed(file, "it is not symmetric: (", row + 1, ", ", column + 1, ") is ", value, " but (",
                column + 1, ", ", row + 1, ") is ", mirror,
                "; a file with one triangle must say 'symmetric' in its banner");
    }
    if (column <= row) {
      lower.add(row, column, value);
    }
  });
  return lower;
}

problem read_folder(const fs::path& folder) {
  const fs::path a_file = folder / "A.mtx";
  const saddle::matrix_market_reader a_header{a_file};
  const size_type m = a_header.row_count();
  const size_type n = a_header.column_count();
  problem qp;
  qp.q = read_vector(folder / "q.mtx", n, false);
  qp.xl = read_vector(folder / "xl.mtx", n, true);
  qp.xu = read_vector(folder / "xu.mtx", n, true);
  qp.l = read_vector(folder / "l.mtx", m, true);
  qp.u = read_vector(folder / "u.mtx", m, true);
  if (fs::exists(fs::symlink_status(folder / "P.mtx"))) {
    qp.p = read_hessian(folder / "P.mtx", n);
  } else {
    qp.warnings.emplace_back("there is no P.mtx, so this is a linear program");
  }
  for_each_entry(
      a_file, read_matrix(a_file, m, n), false,
      [&](size_type row, size_type column, double value) { qp.a.add(row, column, value); });
  return qp;
}

triplets copy_of(const saddle::coo_matrix<double, saddle::host_space>& matrix) {
  const saddle::host_executor exec;
  return {to_host(exec, matrix.rows()), to_host(exec, matrix.columns()),
          to_host(exec, matrix.values())};
}

problem relaxation_of(saddle::mps_model<> model) {
  if (!model.integer_columns.empty()) {
    model.warnings.push_back("integer variables are relaxed to continuous ones; there are " +
                             std::to_string(model.integer_columns.size()));
  }
  return {.p = copy_of(model.quadratic),
          .a = copy_of(model.constraints),
          .q = std::move(model.cost),
          .xl = std::move(model.column_lower),
          .xu = std::move(model.column_upper),
          .l = std::move(model.row_lower),
          .u = std::move(model.row_upper),
          .constant = model.constant,
          .is_negated = model.sense == saddle::objective_sense::maximize,
          .variable_names = std::move(model.column_names),
          .constraint_names = std::move(model.row_names),
          .warnings = std::move(model.warnings)};
}

}  // namespace

problem read_problem(const fs::path& source) {
  if (source == "-") {
    return relaxation_of(saddle::read_mps(std::cin));
  }
  return fs::is_directory(source) ? read_folder(source) : relaxation_of(saddle::read_mps(source));
}

problem control_problem(size_type steps) {
  const double h = 10.0 / static_cast<double>(steps);
  problem qp;
  const auto variable = [&](double weight, double lower, double upper) {
    qp.p.add(qp.variables(), qp.variables(), weight * h);
    qp.q.push_back(0);
    qp.xl.push_back(lower);
    qp.xu.push_back(upper);
    return qp.variables() - 1;
  };
  const auto constraint = [&](std::initializer_list<std::pair<size_type, double>> terms,
                              double limit) {
    for (const auto& [column, value] : terms) {
      qp.a.add(qp.constraints(), column, value);
    }
    qp.l.push_back(-limit);
    qp.u.push_back(limit);
  };

  size_type position = variable(1, 5, 5);
  size_type speed = variable(0.1, 0, 0);
  size_type thrust = variable(0.1, 0, 0);
  for (size_type step = 1; step <= steps; ++step) {
    const bool last = step == steps;
    const size_type next_position = variable(1, last ? 0 : -infinity, last ? 0 : infinity);
    const size_type next_speed = variable(0.1, last ? 0 : -1.5, last ? 0 : 1.5);
    const size_type next_thrust = variable(0.1, -1, 1);
    constraint({{next_position, 1}, {position, -1}, {speed, -h}}, 0);
    constraint({{next_speed, 1}, {speed, -1}, {thrust, -h}}, 0);
    constraint({{next_thrust, 1}, {thrust, -1}}, 2 * h);
    position = next_position;
    speed = next_speed;
    thrust = next_thrust;
  }
  return qp;
}

}  // namespace qp
