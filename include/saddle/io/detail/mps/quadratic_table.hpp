#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/column_table.hpp>
#include <saddle/io/detail/mps/fields.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>
#include <saddle/io/detail/mps/name_table.hpp>
#include <saddle/io/detail/mps/triplet_list.hpp>
#include <saddle/io/detail/text/word_reader.hpp>
#include <saddle/io/mps_model.hpp>

namespace saddle::detail::mps {

/// Reads QUADOBJ and QSECTION, which list one of (i, j) and (j, i), or QMATRIX, which lists both.
template <class Index>
class quadratic_table {
 public:
  quadratic_table(const line_reader& in, const column_table<Index>& columns) noexcept
      : in_{in}, columns_{columns} {}

  void expect_both_triangles(bool both) noexcept { has_both_triangles_ = both; }

  void read_line() {
    const Index first = columns_.index_of(in_[0]);
    for_each_pair(in_, 1, [&](std::size_t field) {
      const Index second = columns_.index_of(in_[field]);
      require_room<Index>(in_, entries_.size(), "quadratic entries");
      entries_.push_back({std::max(first, second), std::min(first, second),
                          read_coefficient(in_, field + 1), in_.line(), first < second});
    });
  }

  void move_into(mps_model<Index>& model) && {
    join_mirror_images();
    triplet_list<Index> lower;
    for (const entry& e : entries_) {
      if (has_both_triangles_ && e.row != e.column && !e.is_joined && e.value != 0) {
        in_.file().fail_at(e.line, describe(e), " has no mirror image; QMATRIX lists both ",
                           "triangles, and QUADOBJ one");
      }
      if (e.value != 0) {
        lower.add(e.row, e.column, e.value);
      }
    }
    model.quadratic = std::move(lower).to_matrix(columns_.size(), columns_.size());
  }

 private:
  struct entry {
    Index row, column;  // in the lower triangle
    double value;
    size_type line;
    bool is_swapped;
    bool is_joined = false;
  };

  [[nodiscard]] std::string describe(const entry& e) const {
    return "the entry for " + quote(columns_.name(e.is_swapped ? e.column : e.row)) + " and " +
           quote(columns_.name(e.is_swapped ? e.row : e.column));
  }

  /// A stable counting sort.
  [[nodiscard]] std::vector<Index> order_by_column() const {
    std::vector<Index> next(static_cast<std::size_t>(columns_.size()) + 1);
    for (const entry& e : entries_) {
      ++next[e.column + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<Index> order(entries_.size());
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      order[next[entries_[k].column]++] = static_cast<Index>(k);
    }
    return order;
  }

  void join_mirror_images() {
    std::vector<entry*> latest_in_row(columns_.size());
    for (const Index k : order_by_column()) {
      entry& e = entries_[k];
      if (entry*& latest = latest_in_row[e.row]; latest != nullptr && latest->column == e.column) {
        join(*latest, e);
      } else {
        latest = &e;
      }
    }
  }

  /// x'Qx depends only on the mean of an entry and its mirror image.
  void join(entry& first, entry& second) const {
    if (first.is_swapped == second.is_swapped || first.is_joined) {
      in_.file().fail_at(second.line, describe(second), " is given twice");
    }
    if (!has_both_triangles_) {
      in_.file().fail_at(second.line, describe(second), " mirrors the one on line ", first.line,
                         "; list one triangle only, or name the section QMATRIX");
    }
    first.value = std::midpoint(first.value, std::exchange(second.value, 0));
    first.is_joined = true;
  }

  const line_reader& in_;
  const column_table<Index>& columns_;
  std::vector<entry> entries_;
  bool has_both_triangles_ = false;
};

}  // namespace saddle::detail::mps
