#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/products/crossing_entries.hpp>
#include <saddle/sparse/detail/shared/gathered_rows.hpp>
#include <saddle/sparse/detail/shared/triplet_list.hpp>
#include <saddle/sparse/options.hpp>

// Finds the values that fixing some unknowns reads and writes. A CSR matrix has blocks of size 1.
// The candidates are the values of the blocks in the rows and columns that hold a fixed unknown.
namespace saddle::detail {

/// Where the caller's list first has each unknown.
template <index_integer Index>
struct fixed_places {
  index_set<Index> unknowns;
  const Index* by_rank;

  /// -1 for a free unknown.
  SADDLE_HOST_DEVICE Index operator[](size_type unknown) const {
    return unknowns.has(unknown) ? by_rank[unknowns.rank(unknown)] : -1;
  }
};

template <index_integer Index, index_integer Offset>
struct fixing_candidates {
  const crossing_entry<Index, Offset>* blocks;
  const Index* block_columns;
  int block_size;
  fixed_places<Index> places;
  bool mirrored;

  struct location {
    size_type slot;
    size_type row;
    size_type column;
  };

  [[nodiscard]] SADDLE_HOST_DEVICE location locate(size_type candidate) const {
    if (block_size == 1) {  // spares CSR the divisions
      const auto [slot, row] = blocks[candidate];
      return {slot, row, block_columns[slot]};
    }
    const size_type area = size_type{block_size} * block_size;
    const auto [slot, row] = blocks[candidate / area];
    const auto within = static_cast<int>(candidate % area);
    return {slot * area + within, size_type{row} * block_size + within / block_size,
            size_type{block_columns[slot]} * block_size + within % block_size};
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool is_cleared(size_type candidate) const {
    const auto [slot, row, column] = locate(candidate);
    return row != column && (places.unknowns.has(row) || places.unknowns.has(column));
  }

  /// The free unknown, and the place of the fixed one that the value ties it to. The place is
  /// negative if the value is no coupling.
  [[nodiscard]] SADDLE_HOST_DEVICE coordinates coupling(size_type candidate) const {
    const auto [slot, row, column] = locate(candidate);
    if (places[row] < 0) {
      return {row, places[column]};
    }
    return mirrored && places[column] < 0 ? coordinates{column, places[row]}
                                          : coordinates::nowhere();
  }
};

template <class Candidates>
struct is_fixed_entry {
  Candidates candidates;
  bool only_couplings;

  SADDLE_HOST_DEVICE bool operator()(size_type k) const {
    return only_couplings ? candidates.coupling(k).column >= 0 : candidates.is_cleared(k);
  }
};

template <index_integer Index, index_integer Offset>
struct candidate_to_slot {
  fixing_candidates<Index, Offset> candidates;
  Offset* list;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    list[k] = static_cast<Offset>(candidates.locate(list[k]).slot);
  }
};

template <index_integer Index, index_integer Offset>
struct place_of_coupling {
  fixing_candidates<Index, Offset> candidates;
  const Offset* list;

  SADDLE_HOST_DEVICE coordinates operator()(size_type k) const {
    return candidates.coupling(list[k]);
  }
};

template <class Pattern>
struct slot_of_fixed {
  Pattern pattern;
  size_type block_size;
  const typename Pattern::index_type* fixed;

  SADDLE_HOST_DEVICE size_type operator()(size_type k) const {
    const size_type block = pattern.find(fixed[k] / block_size, fixed[k] / block_size);
    const size_type line = fixed[k] % block_size;
    return block < 0 ? -1 : (block * block_size + line) * block_size + line;
  }
};

template <memory_space Space, index_integer Index, index_integer Offset>
struct fixed_entries {
  // One for each element of the caller's list.
  buffer<Index, Space> unknowns;
  buffer<Index, Space> first_places;  // where the list first has the same unknown
  buffer<Offset, Space> diagonal_slots;

  buffer<Offset, Space> cleared_slots;
  buffer<Offset, Space> coupling_slots;
  buffer<Index, Space> coupled_unknowns;          // the free unknown of each row of `couplings`
  gathered_rows<Space, Index, Offset> couplings;  // their values come in the order of their slots

  fixed_entries() = default;

  /// `mirrored` says that the pattern is one triangle. Allocates and waits.
  template <executor_for<Space> Executor>
  fixed_entries(const Executor& exec, csr_pattern<Space, Index, Offset> pattern, int block_size,
                array_view<const Index, Space> fixed, bool mirrored, const char* call) {
    const size_type order = pattern.row_count() * block_size;
    std::vector<Index> list = checked_list(exec, fixed, order, call);
    unknowns = to_buffer(exec, fixed);
    find_diagonal(exec, pattern, block_size, call);
    const auto words = index_set_words(list, order);
    const auto fixed_set = to_buffer(exec, words);
    const auto places = place_unknowns(exec, list, {words.data()});

    std::ranges::for_each(list, [&](Index& unknown) { unknown /= block_size; });
    const auto blocks = crossing_entries(exec, pattern, list);
    using candidates_type = fixing_candidates<Index, Offset>;
    const candidates_type candidates{blocks.data(),
                                     pattern.columns().data(),
                                     block_size,
                                     {{fixed_set.data()}, places.data()},
                                     mirrored};
    const size_type count = blocks.size() * block_size * block_size;
    cleared_slots =
        list_where<Offset>(exec, count, is_fixed_entry<candidates_type>{candidates, false});
    coupling_slots =
        list_where<Offset>(exec, count, is_fixed_entry<candidates_type>{candidates, true});
    triplet_list<Space, Index> ties{exec, {order, fixed.size()}, coupling_slots.size()};
    ties.append(exec, coupling_slots.size(),
                place_of_coupling<Index, Offset>{candidates, coupling_slots.data()});
    for (auto* slots : {&cleared_slots, &coupling_slots}) {
      saddle::for_each(exec, slots->size(),
                       candidate_to_slot<Index, Offset>{candidates, slots->data()});
    }
    plan_couplings(exec, ties.pattern(), call);
  }

  [[nodiscard]] std::size_t bytes() const noexcept {
    return unknowns.bytes() + first_places.bytes() + diagonal_slots.bytes() +
           cleared_slots.bytes() + coupling_slots.bytes() + coupled_unknowns.bytes() +
           couplings.bytes();
  }

 private:
  template <class Executor>
  static std::vector<Index> checked_list(const Executor& exec, array_view<const Index, Space> fixed,
                                         size_type order, const char* call) {
    require_size(fixed, fixed.size(), call, "fixed");
    require_countable<Index>(fixed.size(), call, "elements of fixed");
    std::vector<Index> list = to_host(exec, fixed);
    for (size_type k = 0; k < fixed.size(); ++k) {
      require(list[k] >= 0 && list[k] < order, call, ": fixed[", k, "] is ", list[k],
              ", but must be 0 or more and below ", order);
    }
    return list;
  }

  template <class Executor>
  void find_diagonal(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                     int block_size, const char* call) {
    diagonal_slots =
        tabulate<Offset>(exec, unknowns.size(),
                         slot_of_fixed<decltype(pattern)>{pattern, block_size, unknowns.data()});
    const size_type absent =
        first_where(exec, unknowns.size(), is_negative_at<Offset>{diagonal_slots.data()});
    if (absent >= 0) {
      fail(call, ": row ", read_value(exec, unknowns.data() + absent),
           " has no diagonal entry; assemble the matrix with reserve_diagonal");
    }
  }

  /// Returns the first places by rank. The host finds them, in one pass in order.
  template <class Executor>
  buffer<Index, Space> place_unknowns(const Executor& exec, std::vector<Index> list,
                                      index_set<Index> members) {
    std::vector<Index> by_rank(list.size(), -1);
    for (size_type k = 0; k < std::ssize(list); ++k) {
      Index& first = by_rank[members.rank(list[k])];
      first = first < 0 ? static_cast<Index>(k) : first;
      list[k] = first;
    }
    first_places = to_buffer(exec, list);
    return to_buffer(exec, by_rank);
  }

  /// Leaves out the rows that have no coupling, so that a call never visits them.
  template <class Executor>
  void plan_couplings(const Executor& exec, coo_pattern<Space, Index> ties, const char* call) {
    std::vector<Index> rows = to_host(exec, ties.rows());
    const auto words = index_set_words(rows, ties.row_count());
    const index_set<Index> members{words.data()};
    std::vector<Index> coupled(static_cast<std::size_t>(members.rank(ties.row_count())));
    for (Index& row : rows) {
      const Index rank = members.rank(row);
      coupled[rank] = row;
      row = rank;
    }
    coupled_unknowns = to_buffer(exec, coupled);
    const auto ranks = to_buffer(exec, rows);
    const coo_pattern<Space, Index> packed{coupled_unknowns.size(), ties.column_count(),
                                           view(ranks), ties.columns()};
    couplings = {exec, packed, assembly_options{}, orientation::by_rows, 1, call};
    require(!couplings.has_duplicates(), call,
            ": the symmetric form takes one triangle, but the matrix stores both (i, j) and "
            "(j, i); use matrix_form::as_stored");
  }
};

}  // namespace saddle::detail
