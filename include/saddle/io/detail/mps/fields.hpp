#pragma once

// The keywords and numbers in a line's fields.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string_view>
#include <system_error>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>
#include <saddle/io/detail/text/numbers.hpp>
#include <saddle/io/detail/text/word_reader.hpp>

namespace saddle::detail::mps {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double least_infinite_bound = 1e20;

/// Whether `word` is `keyword`, which is in capitals, in either case.
inline bool is_keyword(std::string_view word, std::string_view keyword) noexcept {
  return std::equal(word.begin(), word.end(), keyword.begin(), keyword.end(), [](char c, char key) {
    return (c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c) == key;
  });
}

/// Field `k` as a number, which may be infinite.
inline double read_number(const line_reader& in, std::size_t k) {
  const std::string_view word = in[k];
  if (word.empty()) {
    in.fail("a number is missing after ", quote(in[in.size() - 1]));
  }
  if (word.size() >= word_reader::longest_word) {
    in.fail(quote(word), " is too long: the limit is ", word_reader::longest_word - 1,
            " characters");
  }
  double number = 0;
  const std::errc status = parse_number(word, number);
  if (status == std::errc::result_out_of_range) {
    in.fail(quote(word), " is outside the range of a double; write 1e30 or inf for no bound");
  }
  if (status != std::errc{} || std::isnan(number)) {
    const bool has_comma = word.find(',') != std::string_view::npos;
    in.fail(quote(word), " is not a number", has_comma ? "; use a decimal point, not a comma" : "");
  }
  return number;
}

inline double read_coefficient(const line_reader& in, std::size_t k) {
  const double number = read_number(in, k);
  if (std::isinf(number)) {
    in.fail("the coefficient ", quote(in[k]), " is infinite");
  }
  return number;
}

inline double read_bound(const line_reader& in, std::size_t k) {
  const double number = read_number(in, k);
  return std::abs(number) >= least_infinite_bound ? std::copysign(infinity, number) : number;
}

/// Calls `take(k)` for each of the one or two names from field `first` on. A number follows each.
template <class Take>
void for_each_pair(const line_reader& in, std::size_t first, Take take) {
  in.require_at_most(first + 4, "a line has at most two pairs of a name and a number");
  if (in.size() <= first) {
    in.fail("a name and a number are missing");
  }
  for (std::size_t k = first; k < in.size(); k += 2) {
    take(k);
  }
}

}  // namespace saddle::detail::mps
