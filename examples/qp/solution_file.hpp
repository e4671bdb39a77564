#pragma once

// The file that `--solution` writes: a table with tabs between its columns.

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string>
#include <system_error>

#include "problem.hpp"
#include "solve.hpp"

namespace qp {

inline constexpr const char* solution_heading = "kind\tname\tvalue\tdual";

/// Opening standard output again would erase the log, if that goes to a file.
inline bool is_standard_output(const std::filesystem::path& file) {
  std::error_code absent;
  return file == "-" || std::filesystem::equivalent(file, "/dev/stdout", absent);
}

inline bool holds_a_solution(const std::filesystem::path& file) {
  std::string first_line;
  return std::filesystem::is_regular_file(file) && std::getline(std::ifstream{file}, first_line) &&
         first_line.starts_with(solution_heading);
}

[[noreturn]] inline void cannot_write(const std::filesystem::path& file, const char* reason) {
  throw std::runtime_error{"cannot write the solution to '" + file.string() + "': " + reason};
}

/// Throws before the work, and not after it, if the file has no folder to go in, or if writing it
/// would destroy anything but an earlier solution, such as the problem itself.
inline void require_fit_for_solution(const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  if (is_standard_output(file)) {
    return;
  }
  if (!file.has_filename() || fs::is_directory(file)) {
    cannot_write(file, "that is not the name of a file");
  }
  if (!fs::is_directory(fs::absolute(file).parent_path())) {
    cannot_write(file, "its folder does not exist");
  }
  if (fs::is_regular_file(file) && !fs::is_empty(file) && !holds_a_solution(file)) {
    cannot_write(file, "it already holds something other than a solution");
  }
}

inline void write_solution(const std::filesystem::path& file, const problem& qp,
                           const solution& optimum) {
  std::ofstream own;
  if (!is_standard_output(file)) {
    own.open(file, holds_a_solution(file) ? std::ios::trunc : std::ios::app);
  }
  std::ostream& table = is_standard_output(file) ? std::cout : own;
  table.precision(std::numeric_limits<double>::max_digits10);
  table << solution_heading << '\n';
  for (size_type j = 0; j < qp.variables(); ++j) {
    table << "variable\t" << qp.variable_name(j) << '\t' << optimum.variables[j] << '\t'
          << qp.in_users_sense(optimum.variable_duals[j]) << '\n';
  }
  for (size_type i = 0; i < qp.constraints(); ++i) {
    table << "constraint\t" << qp.constraint_name(i) << '\t' << optimum.activities[i] << '\t'
          << qp.in_users_sense(optimum.constraint_duals[i]) << '\n';
  }
  if (!table.flush()) {
    cannot_write(file, std::strerror(errno));
  }
}

}  // namespace qp
