#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/fields.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>
#include <saddle/io/detail/mps/name_table.hpp>
#include <saddle/io/detail/mps/warnings.hpp>
#include <saddle/io/detail/text/word_reader.hpp>
#include <saddle/io/mps_model.hpp>

namespace saddle::detail::mps {

enum class row_type : std::uint8_t { equal, at_most, at_least, objective, unused };

/// Reads ROWS, RHS and RANGES.
template <class Index>
class row_table {
 public:
  /// What COLUMNS needs of a row.
  struct row {
    row_type type;
    Index constraint;        // its row of A, if it has one
    Index last_column = -1;  // that has an entry in it
  };

  row_table(line_reader& in, warning_list& warnings) noexcept : in_{in}, warnings_{warnings} {}

  /// Otherwise the objective is the first N row.
  void choose_objective(std::string_view name) noexcept { objective_name_ = name; }
  [[nodiscard]] std::string_view objective_name() const noexcept { return objective_name_; }

  void read_row() {
    row_type type = read_type();
    const std::string_view name = in_[1];
    if (name.empty()) {
      in_.fail("the row's name is missing");
    }
    in_.require_at_most(
        2, "a line of ROWS has a type and a name, which may hold blanks only in fixed format");
    require_room<Index>(in_, rows_.size(), "rows");
    if (!names_.add(name)) {
      in_.fail("the row ", quote(name), " is declared twice");
    }
    in_.note_name(name);
    if (type == row_type::objective && objective_name_.empty()) {
      objective_name_ = name;
    } else if (type == row_type::objective && name != objective_name_) {
      type = row_type::unused;
      warnings_.add(doubt::free_row, in_.line(), name);
    }
    rows_.push_back({type, constraint_count_});
    sides_.emplace_back();
    constraint_count_ += is_constraint(type) ? 1 : 0;
  }

  void require_chosen_objective() const {
    const Index k = names_.find(objective_name_);
    if (!objective_name_.empty() && (k == names_.absent || is_constraint(rows_[k].type))) {
      in_.fail("OBJNAME names ", quote(objective_name_), ", but ROWS has no such N row");
    }
  }

  row& operator[](std::string_view name) { return rows_[index_of(name)]; }

  void read_rhs() { read_values(rhs_sets_, &side::rhs, "right-hand sides"); }
  void read_range() { read_values(range_sets_, &side::range, "ranges"); }

  [[nodiscard]] Index constraint_count() const noexcept { return constraint_count_; }

  void move_into(mps_model<Index>& model) && {
    model.objective_name = objective_name_;
    model.row_names = std::move(names_).names();
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      if (is_constraint(rows_[k].type)) {
        const auto [lower, upper] = interval(rows_[k].type, sides_[k]);
        model.row_lower.push_back(lower);
        model.row_upper.push_back(upper);
        model.row_names[rows_[k].constraint].swap(model.row_names[k]);
      } else if (rows_[k].type == row_type::objective) {
        model.constant = 0 - sides_[k].rhs.value_or(0);
      }
    }
    model.row_names.resize(model.row_lower.size());
  }

 private:
  struct side {
    std::optional<double> rhs, range;
  };

  static bool is_constraint(row_type type) noexcept { return type < row_type::objective; }

  static std::pair<double, double> interval(row_type type, const side& given) noexcept {
    const double rhs = given.rhs.value_or(0);
    if (type == row_type::at_most) {
      return {given.range ? rhs - std::abs(*given.range) : -infinity, rhs};
    }
    if (type == row_type::at_least) {
      return {rhs, given.range ? rhs + std::abs(*given.range) : infinity};
    }
    const double range = given.range.value_or(0);
    return range < 0 ? std::pair{rhs + range, rhs} : std::pair{rhs, rhs + range};
  }

  [[nodiscard]] row_type read_type() const {
    constexpr std::string_view letters = "ELGN";  // in the order of `row_type`
    for (std::size_t k = 0; k < letters.size(); ++k) {
      if (is_keyword(in_[0], letters.substr(k, 1))) {
        return static_cast<row_type>(k);
      }
    }
    in_.fail("unknown row type ", quote(in_[0]), "; supported: N, E, L, G");
  }

  [[nodiscard]] Index index_of(std::string_view name) const {
    const Index k = names_.find(name);
    if (k == names_.absent) {
      in_.fail("the row ", quote(name), " is not declared in ROWS");
    }
    return k;
  }

  /// The fields come in pairs, unless the set is named. If the line reads better as one that lacks
  /// its last number, the error should say that.
  [[nodiscard]] bool names_a_set() const noexcept {
    return in_.size() % 2 == 1 ||
           (names_.find(in_[0]) == names_.absent && names_.find(in_[1]) != names_.absent);
  }

  void read_values(first_set& sets, std::optional<double> side::* member, const char* what) {
    const bool is_named = names_a_set();
    const bool counts = sets.admits(is_named ? in_[0] : "", in_.line(), warnings_);
    for_each_pair(in_, is_named ? 1 : 0, [&](std::size_t field) {
      const Index k = index_of(in_[field]);
      const row_type type = rows_[k].type;
      const bool is_constant = type == row_type::objective && member == &side::rhs;
      const double value =
          is_constant ? read_coefficient(in_, field + 1) : read_bound(in_, field + 1);
      if (counts && std::exchange(sides_[k].*member, value).has_value()) {
        in_.fail("the row ", quote(in_[field]), " has two ", what);
      }
      const auto [lower, upper] = interval(type, sides_[k]);
      if (is_constraint(type) && !(lower < infinity && upper > -infinity)) {
        in_.fail("no finite value satisfies the row ", quote(in_[field]),
                 ": a right-hand side of 1e20 or more is infinite");
      }
    });
  }

  line_reader& in_;
  warning_list& warnings_;
  name_table<Index> names_;
  std::vector<row> rows_;
  std::vector<side> sides_;
  Index constraint_count_ = 0;
  std::string_view objective_name_;
  first_set rhs_sets_{doubt::rhs_set};
  first_set range_sets_{doubt::range_set};
};

}  // namespace saddle::detail::mps
