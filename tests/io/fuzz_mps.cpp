// A libFuzzer harness for the MPS reader. From the repository's root, with a scratch folder of
// small MPS files as CORPUS:
//
//   flags="-std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all"
//   clang++ $flags -Iinclude tests/io/fuzz_mps.cpp -o build/fuzz_mps
//   build/fuzz_mps -max_total_time=600 -timeout=10 -max_len=2048 CORPUS
//
// Any text must either be refused with a printable message that names a line, or give a model that
// keeps the promises of `mps_model`, and that is the same with other line endings.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <limits>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <saddle/io/mps.hpp>

#include "mps_contents.hpp"

namespace {

using saddle::size_type;
using saddle::test::contents_of;

void expect(bool holds, const char* claim) {
  if (!holds) {
    std::cerr << "It is not true that " << claim << '\n';
    std::abort();
  }
}

void check_message(std::string_view message) {
  expect(message.starts_with("MPS stream, line "), "the message names a line");
  expect(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }),
         "the message is printable");
}

void check_matrix(const saddle::coo_matrix<double, saddle::host_space>& matrix, bool is_lower) {
  std::set<std::pair<int, int>> cells;
  for (const auto& [row, column, value] : saddle::test::entries_of(matrix)) {
    expect(row >= (is_lower ? column : 0) && row < matrix.row_count(), "a row is in range");
    expect(column >= 0 && column < matrix.column_count(), "a column is in range");
    expect(std::isfinite(value) && value != 0, "an entry is finite and not zero");
    expect(cells.emplace(row, column).second, "no entry repeats");
  }
}

void check_axis(size_type count, const std::vector<std::string>& names,
                const std::vector<double>& lower, const std::vector<double>& upper) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  expect(std::ssize(names) == count && std::ssize(lower) == count && std::ssize(upper) == count,
         "the lengths agree");
  const std::set<std::string> distinct(names.begin(), names.end());
  expect(distinct.size() == names.size() && !distinct.contains(""), "each has a name of its own");
  for (std::size_t k = 0; k < names.size(); ++k) {
    expect(lower[k] < infinity && upper[k] > -infinity, "a bound is finite or absent");
  }
}

void check_model(const saddle::mps_model<>& model) {
  const size_type n = model.column_count();
  check_matrix(model.constraints, false);
  check_matrix(model.quadratic, true);
  check_axis(model.row_count(), model.row_names, model.row_lower, model.row_upper);
  check_axis(n, model.column_names, model.column_lower, model.column_upper);
  expect(model.quadratic.row_count() == n && std::ssize(model.cost) == n, "the objective fits");
  expect(std::isfinite(model.constant) &&
             std::ranges::all_of(model.cost, [](double c) { return std::isfinite(c); }),
         "the objective is finite");
  const auto& integers = model.integer_columns;
  expect(std::ranges::adjacent_find(integers, std::greater_equal{}) == integers.end() &&
             (integers.empty() || (integers.front() >= 0 && integers.back() < n)),
         "the integers are columns, in order");
  std::ranges::for_each(model.warnings, check_message);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string text(data, data + size);
  std::optional<saddle::mps_model<>> model;
  try {
    model.emplace(saddle::read_mps(std::istringstream{text}));
  } catch (const saddle::error& refusal) {
    check_message(refusal.what());
    return 0;
  }
  check_model(*model);
  std::ranges::replace(text, '\n', '\r');
  expect(contents_of(saddle::read_mps(std::istringstream{text})) == contents_of(*model),
         "line endings make no difference");
  return 0;
}
