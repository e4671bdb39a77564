#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/distributed/detail/assembly/collect.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/halo.hpp>
#include <saddle/distributed/detail/routes.hpp>
#include <saddle/distributed/detail/split_pattern.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>

// Finds the values that fixing some unknowns reads and writes on one rank. Each fixed value goes to
// its unknown's owner, and from there to the ranks that have it as a ghost. A rank's known values
// are those that it was sent as an owner, and then one for each ghost.
namespace saddle::detail::ranks {

struct mark_touched {
  const int* columns;
  const int* row_places;
  const int* column_places;
  bool* marks;

  SADDLE_HOST_DEVICE void operator()(size_type row, size_type entry) const {
    marks[entry] = row_places[row] >= 0 || column_places[columns[entry]] >= 0;
  }
};

/// An entry in a fixed row or column.
struct touched_entry {
  int slot;
  int row;
  int column;
};

template <memory_space Space>
struct find_marked {
  csr_pattern<Space> pattern;
  const bool* marks;

  SADDLE_HOST_DEVICE bool operator()(size_type entry, touched_entry& found) const {
    if (marks[entry]) {
      found = {static_cast<int>(entry), static_cast<int>(row_of_entry(pattern, entry)),
               pattern.columns()[entry]};
    }
    return marks[entry];
  }
};

/// A block's entries in a fixed row or column, whose place is not negative.
template <memory_space Space, executor_for<Space> Executor>
std::vector<touched_entry> touched_entries(const Executor& exec, csr_pattern<Space> block,
                                           const int* row_places, const int* column_places) {
  auto marks = make_buffer<bool>(exec, block.entry_count());
  for_each_entry(exec, block, block.entry_count(),
                 mark_touched{block.columns().data(), row_places, column_places, marks.data()});
  return collect<touched_entry>(exec, block.entry_count(), find_marked<Space>{block, marks.data()});
}

template <memory_space Space>
struct fixed_unknowns {
  fetch_plan<Space> to_owners;  // a rank's own go the same way
  buffer<int, Space> places;    // for each row, its first known value, or -1 if it is free

  // One for each value that this rank is sent as an owner.
  buffer<int, Space> rows;
  buffer<int, Space> diagonal_slots;

  buffer<int, Space> cleared_slots;

  // The couplings tie a free row to a known value. They are a CSR matrix of their own.
  buffer<int, Space> coupling_slots;
  buffer<int, Space> coupling_columns;
  listed_rows<Space> couplings;
  bool any_rank_has_couplings = false;

  fixed_unknowns() = default;

  /// Collective; it agrees first and last. Allocates and waits.
  template <executor_for<Space> Executor, index_integer Index>
  fixed_unknowns(const Executor& exec, const split_pattern<Space>& pattern,
                 array_view<const Index, Space> fixed, const char* call) {
    const mpi::communicator& team = pattern.neighbours.messages().team();
    dispatch packed;
    std::vector<int> their_rows;
    ranks::attempt(team, [&] {
      const std::vector<Index> list = checked_list(exec, fixed, pattern.rows.total(), call);
      packed = dispatch_to_owners(pattern.rows, fixed.size(), [&](size_type k) { return list[k]; });
      for (const int k : packed.order) {
        const size_type first = pattern.rows.of(pattern.rows.owner_of(list[k])).first;
        their_rows.push_back(static_cast<int>(list[k] - first));
      }
    });
    route_list receives = discover_senders(team, packed.routes, call);
    const std::vector<int> own_rows = deliver(team, packed.routes, receives, their_rows, call);

    std::vector<int> row_places;
    buffer<int, Space> ghost_places;
    together(team, call, [&] {
      require_countable<int>(std::ssize(own_rows) + pattern.ghost_columns.size(), call,
                             "fixed unknowns and ghosts");
      to_owners = {exec,
                   team,
                   std::move(packed.routes),
                   std::move(receives),
                   packed.order,
                   usual_value_bytes};
      row_places.assign(pattern.rows.own().size, -1);
      for (auto k = static_cast<int>(own_rows.size()); k-- > 0;) {
        row_places[own_rows[k]] = k;
      }
      places = to_buffer(exec, row_places);
      rows = to_buffer(exec, own_rows);
      ghost_places = {exec, pattern.ghost_columns.size()};
    });
    pattern.neighbours.fetch(exec, places.data(), ghost_places.data());
    together(team, call,
             [&] { sort_entries(exec, pattern, own_rows, row_places, ghost_places, call); });
    any_rank_has_couplings = on_any_rank(team, !coupling_slots.empty());
  }

  [[nodiscard]] std::size_t bytes() const noexcept {
    return to_owners.bytes() + places.bytes() + rows.bytes() + diagonal_slots.bytes() +
           cleared_slots.bytes() + coupling_slots.bytes() + coupling_columns.bytes() +
           couplings.bytes();
  }

 private:
  template <class Executor, class Index>
  static std::vector<Index> checked_list(const Executor& exec, array_view<const Index, Space> fixed,
                                         size_type order, const char* call) {
    require_size(fixed, fixed.size(), call, "fixed");
    require_countable<int>(fixed.size(), call, "elements of fixed");
    std::vector<Index> list = to_host(exec, fixed);
    const auto bad = std::ranges::find_if(list, [&](Index k) { return k < 0 || k >= order; });
    if (bad != list.end()) {
      fail("fixed[", bad - list.begin(), "] is ", *bad, ", but must be 0 or more and below ",
           order);
    }
    return list;
  }

  template <class Executor>
  void sort_entries(const Executor& exec, const split_pattern<Space>& pattern,
                    const std::vector<int>& own_rows, const std::vector<int>& row_places,
                    const buffer<int, Space>& ghost_places, const char* call) {
    std::vector<int> diagonal(own_rows.size(), -1);
    std::vector<int> cleared;
    std::vector<touched_entry> ties;  // their columns are places among the known values
    const auto clear = [&](touched_entry entry) {
      cleared.push_back(entry.slot);
      if (row_places[entry.row] < 0) {
        ties.push_back(entry);
      }
    };
    for (const auto [slot, row, column] :
         touched_entries(exec, pattern.owned, places.data(), places.data())) {
      if (row == column) {
        diagonal[row_places[row]] = slot;
      } else {
        clear({slot, row, row_places[column]});
      }
    }
    const auto first_slot = static_cast<int>(pattern.owned.entry_count());
    for (const auto [slot, row, column] :
         touched_entries(exec, pattern.ghost, places.data(), ghost_places.data())) {
      clear({first_slot + slot, row, static_cast<int>(own_rows.size()) + column});
    }
    for (std::size_t k = 0; k < own_rows.size(); ++k) {
      diagonal[k] = diagonal[row_places[own_rows[k]]];
      require(diagonal[k] >= 0, call, ": row ", pattern.rows.own().first + own_rows[k],
              " has no diagonal entry; assemble the matrix with reserve_diagonal");
    }
    diagonal_slots = to_buffer(exec, diagonal);
    cleared_slots = to_buffer(exec, cleared);
    plan_couplings(exec, std::move(ties));
  }

  template <class Executor>
  void plan_couplings(const Executor& exec, std::vector<touched_entry> ties) {
    std::ranges::sort(ties, {}, [](touched_entry tie) { return std::pair{tie.row, tie.slot}; });
    const auto each = [&](int touched_entry::* field) {
      std::vector<int> list(ties.size());
      std::ranges::transform(ties, list.begin(), field);
      return to_buffer(exec, list);
    };
    coupling_slots = each(&touched_entry::slot);
    coupling_columns = each(&touched_entry::column);
    const distinct_rows coupled{std::ssize(ties), [&](int k) { return ties[k].row; }};
    couplings = {exec, to_buffer(exec, coupled.rows), to_buffer(exec, coupled.offsets),
                 std::ssize(ties)};
  }
};

}  // namespace saddle::detail::ranks
