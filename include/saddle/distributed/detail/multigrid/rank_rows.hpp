#pragma once

#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/detail/multigrid/meetings.hpp>
#include <saddle/distributed/detail/multigrid/node_list.hpp>
#include <saddle/multigrid/detail/shared/graph.hpp>
#include <saddle/multigrid/detail/shared/ownership.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>

// One rank's rows of a matrix, and what it can do with them alone. All of it allocates and waits.
namespace saddle::detail::amg {

/// A pattern with the numbers of its nodes. It has no entries but in the owned rows.
template <memory_space Space>
struct rank_rows {
  csr_pattern<Space> pattern;
  owned_nodes rows;
  node_numbers columns;
};

/// An entry whose column another rank owns, by its global numbers.
struct crossing {
  size_type row;
  size_type column;
};

/// Counts a row's crossings, and lists them if there is a list. They are at its two ends.
template <memory_space Space>
struct find_crossings {
  rank_rows<Space> a;
  const size_type* starts = nullptr;
  crossing* list = nullptr;

  SADDLE_HOST_DEVICE size_type operator()(size_type row) const {
    const auto columns = a.pattern.columns();
    size_type first = a.pattern.row_offsets()[a.rows.first_local + row];
    size_type end = a.pattern.row_offsets()[a.rows.first_local + row + 1];
    size_type count = 0;
    while (first < end && !a.columns.owned.has_local(columns[first])) {
      note(row, columns[first++], count++);
    }
    while (first < end && !a.columns.owned.has_local(columns[end - 1])) {
      note(row, columns[--end], count++);
    }
    return count;
  }

  SADDLE_HOST_DEVICE void note(size_type row, size_type column, size_type place) const {
    if (list != nullptr) {
      list[starts[row] + place] = {a.rows.first_global + row, a.columns.global_of(column)};
    }
  }
};

/// In the order of their rows.
template <class Executor, class Space>
std::vector<crossing> crossings_of(const Executor& exec, const rank_rows<Space>& a) {
  const auto starts = sum_prefixes(exec, a.rows.count, find_crossings<Space>{a});
  auto list = make_buffer<crossing>(exec, starts.total);
  saddle::for_each(exec, a.rows.count, find_crossings<Space>{a, starts.before.data(), list.data()});
  return to_host(exec, list);
}

template <element T>
struct listed_element {
  const int* list;
  const T* elements;

  SADDLE_HOST_DEVICE T operator()(size_type k) const { return elements[list[k]]; }
};

struct renumber_column {
  const int* columns;
  node_numbers from;
  node_numbers to;

  SADDLE_HOST_DEVICE size_type operator()(size_type slot) const {
    return to.local_of(from.global_of(columns[slot]));
  }
};

/// The offsets of a pattern whose owned rows have empty ones before and after them.
struct offset_among_ghosts {
  const int* own_offsets;
  owned_nodes rows;

  SADDLE_HOST_DEVICE int operator()(size_type row) const {
    return own_offsets[smaller(larger(row - rows.first_local, 0), rows.count)];
  }
};

/// A level's pattern, as the steps of multigrid take it: square over the nodes that it names.
template <memory_space Space>
struct level_pattern {
  node_list<Space> nodes;
  owned_pattern<Space, int, int> square;
};

/// Keeps each entry in its slot, and forgets the ghosts that no row names.
template <class Executor, class Space>
level_pattern<Space> squared(const Executor& exec, const rank_rows<Space>& a) {
  std::vector<size_type> named;
  for (const crossing& entry : crossings_of(exec, a)) {
    named.push_back(entry.column);
  }
  node_list<Space> nodes{exec, a.rows.first_global, a.rows.count, std::move(named)};
  const offset_among_ghosts offsets{a.pattern.row_offsets().data() + a.rows.first_local,
                                    nodes.owned()};
  const renumber_column columns{a.pattern.columns().data(), a.columns, nodes.numbers()};
  auto square = private_pattern(nodes.count(), tabulate<int>(exec, nodes.count() + 1, offsets),
                                tabulate<int>(exec, a.pattern.entry_count(), columns));
  return {std::move(nodes), std::move(square)};
}

}  // namespace saddle::detail::amg
