#pragma once

#include <algorithm>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/distributed/slice.hpp>
#include <saddle/sparse/detail/shared/locate.hpp>
#include <saddle/sparse/detail/shared/triplet_list.hpp>

// A stray is an item that lies outside its rank's owned block: in another rank's row, in a ghost
// column, or outside the matrix. Strays follow the surface, and only they are copied to the host.
namespace saddle::detail::ranks {

/// The global cell of each of this rank's items.
template <index_integer Index>
struct given_items {
  const Index* rows;
  const Index* columns;
  triplet_rule<Index> rule;
  item_numbering numbering;

  SADDLE_HOST_DEVICE cell<Index> operator()(size_type item) const {
    if ((rule.swapped | rule.skipped | numbering.mirrored) == 0) {  // a host thread feels this
      const Index row = rows[item];
      const Index column = columns[item];
      return {static_cast<Index>(rule.rebased(row)), static_cast<Index>(rule.rebased(column)),
              rule.inside(row, column) ? item_fate::kept : rule.fate_outside(row, column)};
    }
    const size_type triplet = item >> numbering.mirrored;
    return rule.place(rows[triplet], columns[triplet], (item & numbering.mirrored) != 0);
  }
};

struct owned_region {
  mpi::slice rows;
  mpi::slice columns;
};

struct stray {
  coordinates at;
  int triplet;
  bool invalid;
};

template <index_integer Index>
struct find_stray {
  given_items<Index> items;
  owned_region owned;

  SADDLE_HOST_DEVICE bool operator()(size_type item, stray& found) const {
    const auto [row, column, fate] = items(item);
    found = {{row, column},
             static_cast<int>(item >> items.numbering.mirrored),
             fate == item_fate::invalid};
    const bool inside = owned.rows.contains(row) && owned.columns.contains(column);
    return found.invalid || (fate == item_fate::kept && !inside);
  }
};

/// Collects the boundary rows and the ghost columns of the cells in a rank's rows.
struct surface {
  owned_region owned;
  std::vector<int> rows = {};
  std::vector<size_type> ghosts = {};

  void add(coordinates at) {
    if (!owned.columns.contains(at.column)) {
      add_unless_last(rows, static_cast<int>(at.row - owned.rows.first));
      add_unless_last(ghosts, at.column);
    }
  }

  void sort() {
    keep_distinct(rows);
    keep_distinct(ghosts);
  }

 private:
  template <class T>
  static void add_unless_last(std::vector<T>& list, T value) {
    if (list.empty() || list.back() != value) {
      list.push_back(value);
    }
  }

  template <class T>
  static void keep_distinct(std::vector<T>& list) {
    std::ranges::sort(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
  }
};

}  // namespace saddle::detail::ranks
