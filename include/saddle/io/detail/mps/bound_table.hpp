#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/column_table.hpp>
#include <saddle/io/detail/mps/fields.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>
#include <saddle/io/detail/mps/warnings.hpp>
#include <saddle/io/detail/text/word_reader.hpp>
#include <saddle/io/mps_model.hpp>

namespace saddle::detail::mps {

struct bound_type {
  std::string_view keyword;
  bool sets_lower = false;
  bool sets_upper = false;
  bool takes_value = true;  // otherwise it sets these:
  double lower = -infinity;
  double upper = infinity;
  bool is_integer = false;
};

inline constexpr std::array<bound_type, 9> bound_types{{
    {.keyword = "UP", .sets_upper = true},
    {.keyword = "LO", .sets_lower = true},
    {.keyword = "FX", .sets_lower = true, .sets_upper = true},
    {.keyword = "FR", .sets_lower = true, .sets_upper = true, .takes_value = false},
    {.keyword = "MI", .sets_lower = true, .takes_value = false},
    {.keyword = "PL", .sets_upper = true, .takes_value = false},
    {.keyword = "UI", .sets_upper = true, .is_integer = true},
    {.keyword = "LI", .sets_lower = true, .is_integer = true},
    {.keyword = "BV",
     .sets_lower = true,
     .sets_upper = true,
     .takes_value = false,
     .lower = 0,
     .upper = 1,
     .is_integer = true},
}};

/// Reads BOUNDS. The defaults are applied at the end, so the order of the lines does not matter.
template <class Index>
class bound_table {
 public:
  bound_table(const line_reader& in, const column_table<Index>& columns,
              warning_list& warnings) noexcept
      : in_{in}, columns_{columns}, warnings_{warnings} {}

  void read_line() {
    const bound_type& type = read_type();
    in_.require_at_most(4, "a line of BOUNDS has a type, a set, a column and a number");
    if (in_.size() == 1) {
      in_.fail("the column's name is missing");
    }
    const std::size_t field = names_a_set(type) ? 2 : 1;
    const Index column = columns_.index_of(in_[field]);
    const double value =
        type.takes_value || in_.size() > field + 1 ? read_bound(in_, field + 1) : 0;
    if (sets_.admits(field == 2 ? in_[1] : "", in_.line(), warnings_)) {
      apply(type, column, in_[field], value);
    }
  }

  void move_into(mps_model<Index>& model) && {
    given_.resize(columns_.size());
    apply_defaults();
    for (Index k = 0; k < columns_.size(); ++k) {
      model.column_lower.push_back(given_[k].lower.value_or(0));
      model.column_upper.push_back(given_[k].upper.value_or(infinity));
      if (given_[k].is_integer) {
        model.integer_columns.push_back(k);
      }
    }
  }

 private:
  struct given_bounds {
    std::optional<double> lower, upper;
    bool is_integer = false;
  };

  [[nodiscard]] const bound_type& read_type() const {
    for (const bound_type& type : bound_types) {
      if (is_keyword(in_[0], type.keyword)) {
        return type;
      }
    }
    if (is_keyword(in_[0], "SC") || is_keyword(in_[0], "SI")) {
      in_.fail("semi-continuous variables (", quote(in_[0]), ") are not supported");
    }
    in_.fail("unknown bound type ", quote(in_[0]),
             "; supported: UP, LO, FX, FR, MI, PL, UI, LI, BV");
  }

  /// Three fields lack either the set or the number. The type says which, unless only the other
  /// reading names a column.
  [[nodiscard]] bool names_a_set(const bound_type& type) const noexcept {
    if (in_.size() != 3) {
      return in_.size() == 4;
    }
    const bool second_is_column = columns_.has(in_[1]);
    return second_is_column == columns_.has(in_[2]) ? !type.takes_value : !second_is_column;
  }

  void apply(const bound_type& type, Index column, std::string_view name, double value) {
    given_.resize(columns_.size());
    given_bounds& given = given_[column];
    if (type.sets_lower) {
      set(given.lower, type.takes_value ? value : type.lower, name, "lower");
    }
    if (type.sets_upper) {
      set(given.upper, type.takes_value ? value : type.upper, name, "upper");
    }
    if (given.lower == infinity || given.upper == -infinity) {
      in_.fail("no finite value satisfies the bound on ", quote(name),
               ": a bound of 1e20 or more is infinite");
    }
    given.is_integer |= type.is_integer;
    if (!given.lower && value < 0) {
      negative_.push_back({column, in_.line(), name});
    }
  }

  // Some programs keep the first of two bounds, and some the last.
  void set(std::optional<double>& bound, double value, std::string_view name,
           const char* side) const {
    if (bound && *bound != value) {
      in_.fail("the column ", quote(name), " has two different ", side, " bounds; remove one");
    }
    bound = value;
  }

  void apply_defaults() {
    for (const auto& [column, line, name] : negative_) {
      if (given_bounds& given = given_[column]; !given.lower && given.upper < 0) {
        given.lower = -infinity;
        warnings_.add(doubt::negative_upper, line, name);
      }
    }
    for (const auto& [column, line, name] : columns_.marked()) {
      given_bounds& given = given_[column];
      given.is_integer = true;
      if (!given.lower && !given.upper) {
        given.upper = 1;
        warnings_.add(doubt::binary_by_default, line, name);
      }
    }
  }

  const line_reader& in_;
  const column_table<Index>& columns_;
  warning_list& warnings_;
  std::vector<given_bounds> given_;
  std::vector<column_mention<Index>> negative_;  // upper bounds that came with no lower one
  first_set sets_{doubt::bound_set};
};

}  // namespace saddle::detail::mps
