#pragma once

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/fields.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>
#include <saddle/io/detail/mps/name_table.hpp>
#include <saddle/io/detail/mps/row_table.hpp>
#include <saddle/io/detail/mps/triplet_list.hpp>
#include <saddle/io/detail/text/word_reader.hpp>
#include <saddle/io/mps_model.hpp>

namespace saddle::detail::mps {

/// A place that a warning may have to name.
template <class Index>
struct column_mention {
  Index column;
  size_type line;
  std::string_view name;
};

/// Reads COLUMNS.
template <class Index>
class column_table {
 public:
  column_table(line_reader& in, row_table<Index>& rows) noexcept : in_{in}, rows_{rows} {}

  void read_line() {
    if (is_marker(in_[1]) || is_marker(in_[2])) {
      return read_marker();
    }
    const bool is_named = !in_.repeats_name() || current_.empty();
    if (is_named && in_[0] != current_) {
      open_column(in_[0]);
    }
    for_each_pair(in_, is_named ? 1 : 0, [this](std::size_t field) { read_entry(field); });
  }

  [[nodiscard]] bool has(std::string_view name) const noexcept {
    return names_.find(name) != names_.absent;
  }

  [[nodiscard]] Index index_of(std::string_view name) const {
    const Index k = names_.find(name);
    if (k == names_.absent) {
      in_.fail("the column ", quote(name),
               " is not declared in COLUMNS; list it there, if only with a cost of 0");
    }
    return k;
  }

  [[nodiscard]] Index size() const noexcept { return names_.size(); }
  [[nodiscard]] std::string_view name(Index k) const noexcept { return names_[k]; }

  /// The columns between integer markers.
  [[nodiscard]] const std::vector<column_mention<Index>>& marked() const noexcept {
    return marked_;
  }

  void move_into(mps_model<Index>& model) && {
    model.constraints = std::move(entries_).to_matrix(rows_.constraint_count(), size());
    model.cost = std::move(cost_);
    model.column_names = std::move(names_).names();
  }

 private:
  static bool is_marker(std::string_view word) noexcept { return is_keyword(word, "'MARKER'"); }

  void read_marker() {
    const std::string_view kind = in_[in_.size() - 1];
    is_between_markers_ = is_keyword(kind, "'INTORG'");
    if (!is_between_markers_ && !is_keyword(kind, "'INTEND'")) {
      in_.fail("unsupported marker ", quote(kind), "; supported: 'INTORG', 'INTEND'");
    }
  }

  void open_column(std::string_view name) {
    require_room<Index>(in_, cost_.size(), "columns");
    if (!names_.add(name)) {
      in_.fail("the column ", quote(name), " comes again after another; keep its lines together");
    }
    if (is_between_markers_) {
      marked_.push_back({size() - 1, in_.line(), name});
    }
    in_.note_name(name);
    cost_.push_back(0);
    current_ = name;
  }

  void read_entry(std::size_t field) {
    auto& row = rows_[in_[field]];
    const double value = read_coefficient(in_, field + 1);
    const Index column = size() - 1;
    if (std::exchange(row.last_column, column) == column) {
      in_.fail("the column ", quote(current_), " has two entries in the row ", quote(in_[field]));
    }
    if (row.type == row_type::objective) {
      cost_.back() = value;
    } else if (row.type != row_type::unused && value != 0) {
      require_room<Index>(in_, entries_.values.size(), "entries");
      entries_.add(row.constraint, column, value);
    }
  }

  line_reader& in_;
  row_table<Index>& rows_;
  name_table<Index> names_;
  std::vector<double> cost_;
  triplet_list<Index> entries_;
  std::vector<column_mention<Index>> marked_;
  std::string_view current_;
  bool is_between_markers_ = false;
};

}  // namespace saddle::detail::mps
