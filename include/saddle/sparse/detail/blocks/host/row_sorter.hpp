#pragma once

#include <algorithm>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/host/unroll.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>

// Sorts the terms of one row by column, where a few columns each have several terms.
namespace saddle::detail::host_sparse {

/// Sorts numbers that all differ. A few are placed by counting the smaller ones, with no branch.
template <index_integer Index>
void sort_distinct(Index* numbers, size_type count) {
  constexpr int lanes = 16;
  constexpr int few = 6 * lanes;
  if (count > few) {
    std::sort(numbers, numbers + count);
    return;
  }
  Index given[few + lanes];
  std::copy_n(numbers, count, given);
  std::fill_n(given + count, lanes, 0);
  for (int first = 0; first < count; first += lanes) {
    Index ranks[lanes]{};
    for (int other = 0; other < count; ++other) {
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) {
        ranks[lane] += given[other] < given[first + lane] ? 1 : 0;
      }
    }
    for (int lane = 0; lane < smaller<size_type>(count - first, lanes); ++lane) {
      numbers[ranks[lane]] = given[first + lane];
    }
  }
}

/// Calls `write(k, read(k))` for each k below `count`, with several reads before their writes. A
/// processor that may not guess whether a load follows a store would wait for each write's address.
template <class Read, class Write>
[[gnu::always_inline]] inline void read_then_write(size_type count, const Read& read,
                                                   const Write& write) {
  constexpr int batch = 4;
  size_type first = 0;
  for (; first + batch <= count; first += batch) {
    decltype(read(first)) found[batch];
    SADDLE_HOST_UNROLL
    for (int k = 0; k < batch; ++k) {
      found[k] = read(first + k);
    }
    SADDLE_HOST_UNROLL
    for (int k = 0; k < batch; ++k) {
      write(first + k, found[k]);
    }
  }
  for (; first < count; ++first) {
    write(first, read(first));
  }
}

/// One thread's scratch for a stable counting sort.
template <index_integer Index, index_integer Offset>
class row_sorter {
 public:
  /// Columns are below `column_bound`, and a row has up to `most_terms`.
  row_sorter(const host_executor& exec, size_type column_bound, size_type most_terms)
      : distinct_{make_buffer<Index>(exec, smaller(most_terms, column_bound + 1))},
        counts_{make_zeroed<Offset>(exec, column_bound)} {}

  /// `for_each_group(visit)` calls `visit(first_item, columns)` for groups of consecutive items. An
  /// item whose column is negative is left out. Writes the others to `sorted`, and calls
  /// `on_column(count)` for each distinct column. Returns those columns, until the next call.
  template <class ForEachGroup, class OnColumn>
  host_view<const Index> sort(const ForEachGroup& for_each_group, Offset* sorted,
                              const OnColumn& on_column) {
    Index* const distinct = distinct_.data();
    Offset* const counts = counts_.data();
    const auto count_next = [=](Index column) { return column >= 0 ? counts[column]++ : -1; };

    Index* next = distinct;
    for_each_group([&](Offset /*first_item*/, host_view<const Index> columns) {
      read_then_write(
          columns.size(),
          [&](size_type k) { return std::pair{columns[k], count_next(columns[k])}; },
          [&](size_type /*k*/, std::pair<Index, Offset> counted) {
            *next = counted.first;
            next += counted.second == 0 ? 1 : 0;
          });
    });
    const host_view<const Index> row{distinct, next - distinct};
    sort_distinct(distinct, row.size());

    // From here a column's count is the place of its next term.
    Offset place = 0;
    for (const Index column : row) {
      on_column(counts[column]);
      place += std::exchange(counts[column], place);
    }
    for_each_group([&](Offset first_item, host_view<const Index> columns) {
      read_then_write(
          columns.size(), [&](size_type k) { return count_next(columns[k]); },
          [&](size_type k, Offset to) {
            if (to >= 0) {
              sorted[to] = first_item + static_cast<Offset>(k);
            }
          });
    });
    for (const Index column : row) {
      counts[column] = 0;
    }
    return row;
  }

 private:
  buffer<Index, host_space> distinct_;
  buffer<Offset, host_space> counts_;  // zero between rows
};

}  // namespace saddle::detail::host_sparse
