#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/io/detail/mps/bound_table.hpp>
#include <saddle/io/detail/mps/column_table.hpp>
#include <saddle/io/detail/mps/document.hpp>
#include <saddle/io/detail/mps/fields.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>
#include <saddle/io/detail/mps/quadratic_table.hpp>
#include <saddle/io/detail/mps/row_table.hpp>
#include <saddle/io/detail/mps/sections.hpp>
#include <saddle/io/detail/mps/warnings.hpp>
#include <saddle/io/detail/text/word_reader.hpp>
#include <saddle/io/mps_model.hpp>

namespace saddle::detail::mps {

/// One pass over a document in one layout. It hands each line to the table of its section.
template <class Index>
class parser {
 public:
  explicit parser(line_reader& in) : in_{in} {}

  mps_model<Index> read() && {
    while (current_ != section::end) {
      if (!in_.next()) {
        in_.fail(current_ == section::none ? "the file holds no model"
                                           : "the file ends with no ENDATA; it may be cut short");
      }
      if (const section_header* header = header_of(in_, current_)) {
        open(*header);
      } else {
        read_data();
      }
    }
    pass_trailer();
    return finish();
  }

 private:
  bool& has_seen(section which) noexcept { return seen_[static_cast<std::size_t>(which)]; }

  void require_in_order(const section_header& header) {
    if (awaits_value_) {
      in_.fail("the value of ", current_ == section::sense ? "OBJSENSE" : "OBJNAME", " is missing");
    }
    if (std::exchange(has_seen(header.opens), true)) {
      in_.fail(header.keyword, " repeats an earlier section");
    }
    if (header.opens == section::objective_name && has_seen(section::rows)) {
      in_.fail("OBJNAME must come before ROWS");
    }
    if (header.opens > section::rows && !has_seen(section::rows)) {
      in_.fail("ROWS must come before ", header.keyword);
    }
    if (header.opens > section::columns && !has_seen(section::columns)) {
      in_.fail("COLUMNS must come before ", header.keyword);
    }
  }

  void open(const section_header& header) {
    if (header.opens == section::unsupported) {
      in_.fail(header.holds, " (", header.keyword, ") are not supported");
    }
    const std::string_view argument = in_.after_first();
    if (header.keyword == "QSECTION" && !argument.empty() && argument != rows_.objective_name()) {
      in_.fail("quadratic constraints are not supported, and ", quote(argument),
               " is not the objective");
    }
    require_in_order(header);
    current_ = header.opens;
    if (current_ == section::name) {
      model_.name = argument;
    } else if (current_ == section::sense || current_ == section::objective_name) {
      awaits_value_ = true;
      if (!argument.empty()) {
        read_value(argument);
      }
    } else if (current_ == section::quadratic) {
      quadratic_.expect_both_triangles(header.keyword == "QMATRIX");
    } else if (current_ != section::end) {
      in_.require_at_most(1, "this header stands alone on its line");
    }
    if (current_ == section::columns) {
      rows_.require_chosen_objective();
    }
  }

  static std::optional<objective_sense> sense_named(std::string_view word) {
    const auto is = [word](std::string_view keyword) { return is_keyword(word, keyword); };
    if (is("MAX") || is("MAXIMIZE") || is("MAXIMISE")) {
      return objective_sense::maximize;
    }
    if (is("MIN") || is("MINIMIZE") || is("MINIMISE")) {
      return objective_sense::minimize;
    }
    return std::nullopt;
  }

  /// Of OBJSENSE or OBJNAME.
  void read_value(std::string_view value) {
    awaits_value_ = false;
    if (current_ == section::objective_name) {
      rows_.choose_objective(value);
    } else if (const auto sense = sense_named(value)) {
      model_.sense = *sense;
    } else {
      in_.fail("unknown objective sense ", quote(value), "; supported: MIN, MAX");
    }
  }

  /// What a file probably is, if this line comes where a section should.
  [[nodiscard]] const char* likely_format() const {
    if (current_ == section::name) {
      return "a file in Netlib's packed form needs emps first";
    }
    const std::string_view word = in_[0];
    if (current_ == section::none && (word.starts_with('\\') || sense_named(word))) {
      return "the file seems to be in the LP format, so have your program write it as MPS";
    }
    return "either the file is not MPS, or this is a comment with no * in column 1";
  }

  void read_data() {
    if (awaits_value_) {
      return read_value(in_.whole());
    }
    if (current_ < section::rows) {
      in_.fail("expected a section such as NAME or ROWS, but found ", quote(in_.whole()), "; ",
               likely_format());
    }
    if (in_.size() == 1 && !in_.is_indented()) {
      in_.fail("unknown section ", quote(in_[0]));
    }
    in_.split_data();
    switch (current_) {
      case section::rows:
        return rows_.read_row();
      case section::columns:
        return columns_.read_line();
      case section::rhs:
        return rows_.read_rhs();
      case section::ranges:
        return rows_.read_range();
      case section::bounds:
        return bounds_.read_line();
      default:
        return quadratic_.read_line();
    }
  }

  /// Notes may follow ENDATA. A section there would be a part of the model that is lost.
  void pass_trailer() {
    while (!in_.at_end()) {
      const std::string_view line = in_.next_raw();
      const section_header* header = header_named(line.substr(0, line.find_first_of(" \t")));
      if (header != nullptr && header->opens != section::end) {
        in_.fail(header->keyword, " follows ENDATA; put every section before one final ENDATA");
      }
      if (!line.starts_with('*') && !line_reader::trimmed(line).empty()) {
        warnings_.add(doubt::text_after_end, in_.line(), line);
      }
    }
  }

  void negate_objective() {
    for (double& value : model_.cost) {
      value = 0 - value;
    }
    for (double& value : model_.quadratic.values()) {
      value = -value;
    }
    model_.constant = 0 - model_.constant;
  }

  mps_model<Index> finish() {
    constexpr std::string_view pulp_maximum = "*SENSE:Maximize";
    if (in_.file().text().starts_with(pulp_maximum) && !has_seen(section::sense)) {
      warnings_.add(doubt::sense_in_comment, 1, pulp_maximum);
    }
    // Each table goes before those that it refers to.
    std::move(quadratic_).move_into(model_);
    std::move(bounds_).move_into(model_);
    std::move(columns_).move_into(model_);
    std::move(rows_).move_into(model_);
    warnings_.append_to(model_.warnings, in_.file());
    if (model_.sense == objective_sense::maximize) {
      negate_objective();
    }
    return std::move(model_);
  }

  line_reader& in_;
  warning_list warnings_;
  row_table<Index> rows_{in_, warnings_};
  column_table<Index> columns_{in_, rows_};
  bound_table<Index> bounds_{in_, columns_, warnings_};
  quadratic_table<Index> quadratic_{in_, columns_};
  mps_model<Index> model_;
  section current_ = section::none;
  std::array<bool, static_cast<std::size_t>(section::unsupported)> seen_{};
  bool awaits_value_ = false;
};

/// Nothing in a file says which layout it has, so the fixed one is tried if the free one fails. If
/// both do, the one that got further is taken to be the file's.
template <class Index>
mps_model<Index> read_model(std::streambuf& source, std::string name) {
  const document file{source, std::move(name)};
  line_reader by_blanks{file, layout::free};
  try {
    return parser<Index>{by_blanks}.read();
  } catch (const error&) {
    line_reader by_columns{file, layout::fixed};
    try {
      return parser<Index>{by_columns}.read();
    } catch (const error& refusal) {
      if (by_columns.line() > by_blanks.line()) {
        fail(refusal.what(), " (read in fixed format, because line ", by_blanks.line(),
             " does not fit the free one)");
      }
    }
    throw;
  }
}

}  // namespace saddle::detail::mps
