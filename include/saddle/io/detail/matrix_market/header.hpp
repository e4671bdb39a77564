#pragma once

// The banner and the size line of a Matrix Market file.

#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/io/detail/text/compression.hpp>
#include <saddle/io/detail/text/numbers.hpp>
#include <saddle/io/detail/text/word_reader.hpp>

namespace saddle::detail::matrix_market {

enum class layout { coordinate, array };
enum class field { real, integer, complex, pattern };
enum class symmetry { general, symmetric, skew, hermitian };

struct header {
  matrix_market::layout layout{};
  matrix_market::field field{};
  matrix_market::symmetry symmetry{};
  size_type rows = 0;
  size_type columns = 0;
  size_type entries = 0;  // lines of data, before any are mirrored

  /// The shortest line of data: a digit and a separator for each number.
  [[nodiscard]] int least_bytes_per_entry() const noexcept {
    const int indices = layout == layout::coordinate ? 2 : 0;
    const int values = field == field::pattern ? 0 : field == field::complex ? 2 : 1;
    return 2 * (indices + values);
  }
};

/// The end of a message about a word that has the punctuation of some other format.
inline const char* punctuation_advice(std::string_view word) {
  if (word.find_first_of("#!") != std::string_view::npos) {
    return "; a comment starts with %";
  }
  if (word.find_first_of(",;") != std::string_view::npos) {
    return "; use a decimal point, and blanks between numbers";
  }
  return "";
}

/// `word` as a number. `what` names it in messages.
template <class Number>
Number to_number(const word_reader& in, std::string_view word, const char* what) {
  if (word.empty()) {
    in.fail("the ", what, " is missing");
  }
  Number number{};
  const std::errc status = parse_number(word, number);
  if (status == std::errc::result_out_of_range) {
    in.fail("the ", what, " ", quote(word), " is outside the range of its type, ",
            +std::numeric_limits<Number>::lowest(), " to ", +std::numeric_limits<Number>::max());
  }
  if (status == std::errc::argument_out_of_domain) {
    in.fail("the ", what, " ", quote(word), " is not a whole number");
  }
  if (status == std::errc::value_too_large) {
    in.fail("the ", what, " ", quote(word), " is exact only if written in digits alone");
  }
  if (status != std::errc{}) {
    in.fail("the ", what, " ", quote(word), " is not a number", punctuation_advice(word));
  }
  return number;
}

inline void require_line_end(word_reader& in, const char* after) {
  if (const std::string_view extra = in.word(); !extra.empty()) {
    in.fail("unexpected ", quote(extra), " after ", after, punctuation_advice(extra));
  }
}

template <class Choice>
Choice read_keyword(word_reader& in, const char* what,
                    std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  const std::string_view word = in.word();
  std::string known;
  for (const auto& [name, choice] : choices) {
    if (lower_case(word) == name) {
      return choice;
    }
    known.append(known.empty() ? "" : ", ").append(name);
  }
  if (word.empty()) {
    in.fail("the banner names no ", what, "; supported: ", known);
  }
  in.fail("unsupported ", what, " ", quote(word), "; supported: ", known);
}

/// Passes a byte-order mark, and any blank lines and comments, up to the banner's first word.
inline void find_banner(word_reader& in) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr const char* expected =
      "expected ASCII or UTF-8 text that starts with a banner such as "
      "'%%MatrixMarket matrix coordinate real general', but found ";
  do {
    std::string_view word = in.raw_word();
    if (word.starts_with(byte_order_mark)) {
      word.remove_prefix(byte_order_mark.size());
      word = word.empty() ? in.raw_word() : word;
    }
    // Some collections write a single %.
    const std::string name = lower_case(word);
    if (name == "%%matrixmarket" || name == "%matrixmarket") {
      return;
    }
    const bool is_comment = name.starts_with('%') && !name.starts_with("%%matrixmarket");
    if (!word.empty() && !is_comment) {
      require_uncompressed(in, word);
      in.fail(expected, quote(word));
    }
  } while (in.next_line());
  in.fail(expected, "the end of the file");
}

inline void read_banner(word_reader& in, header& head) {
  find_banner(in);
  read_keyword<bool>(in, "object", {{"matrix", true}});
  head.layout = read_keyword<layout>(
      in, "format", {{"coordinate", layout::coordinate}, {"array", layout::array}});
  head.field = read_keyword<field>(in, "field",
                                   {{"real", field::real},
                                    {"float", field::real},
                                    {"double", field::real},
                                    {"integer", field::integer},
                                    {"unsigned-integer", field::integer},
                                    {"complex", field::complex},
                                    {"pattern", field::pattern}});
  head.symmetry = read_keyword<symmetry>(in, "symmetry",
                                         {{"general", symmetry::general},
                                          {"symmetric", symmetry::symmetric},
                                          {"skew-symmetric", symmetry::skew},
                                          {"hermitian", symmetry::hermitian}});
  require_line_end(in, "the banner");
  if (head.field == field::pattern && head.layout == layout::array) {
    in.fail("an array cannot have the field pattern");
  }
  if (head.field == field::pattern && head.symmetry == symmetry::skew) {
    in.fail("a pattern cannot be skew-symmetric");
  }
}

inline size_type read_count(word_reader& in, const char* what) {
  const auto count = to_number<size_type>(in, in.word(), what);
  if (count < 0) {
    in.fail("the ", what, " is negative: ", count);
  }
  return count;
}

/// An array lists every value, or the lower triangle; a skew-symmetric one omits the diagonal.
inline size_type array_entries(const word_reader& in, const header& head) {
  if (head.columns > 0 && head.rows > largest<size_type> / head.columns) {
    in.fail("an array of ", head.rows, " x ", head.columns, " has too many entries to count");
  }
  const size_type cells = head.rows * head.columns;
  if (head.symmetry == symmetry::general) {
    return cells;
  }
  return (cells - head.rows) / 2 + (head.symmetry == symmetry::skew ? 0 : head.rows);
}

/// Leaves `in` on the size line.
inline header read_header(word_reader& in) {
  header head;
  read_banner(in, head);
  if (!in.next_data_line()) {
    in.fail("the file ends before its size line");
  }
  head.rows = read_count(in, "number of rows");
  head.columns = read_count(in, "number of columns");
  if (head.symmetry != symmetry::general && head.rows != head.columns) {
    in.fail("a matrix with a symmetry must be square, but this one is ", head.rows, " x ",
            head.columns);
  }
  head.entries =
      head.layout == layout::array ? array_entries(in, head) : read_count(in, "number of entries");
  require_line_end(in, "the sizes");
  return head;
}

}  // namespace saddle::detail::matrix_market
