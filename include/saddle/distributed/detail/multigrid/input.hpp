#pragma once

#include <mpi.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/detail/multigrid/meetings.hpp>
#include <saddle/distributed/detail/multigrid/node_list.hpp>
#include <saddle/distributed/detail/multigrid/rank_rows.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/multigrid/detail/shared/input.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/sparse/block_convert.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>

// Checks what the ranks give, and joins a rank's two blocks into the form that levels have.
namespace saddle::detail::amg {

/// Collective. Throws on the ranks whose options or number of modes are not those of rank 0.
inline void require_same_settings(const mpi::communicator& team, const multigrid_options& options,
                                  int mode_count) {
  struct {
    multigrid_options options;
    int mode_count;
  } first{options, mode_count};
  meet(team);
  MPI_Bcast(&first, sizeof(first), MPI_BYTE, 0, team.handle());
  const auto require_same = [](const char* name, auto own, auto of_first) {
    require(own == of_first, name, " is ", own, ", but is ", of_first, " on rank 0");
  };
  require_same("block_size", options.block_size, first.options.block_size);
  require_same("strength_threshold", options.strength_threshold, first.options.strength_threshold);
  require_same("coarse_size", options.coarse_size, first.options.coarse_size);
  require_same("the number of modes", mode_count, first.mode_count);
}

/// Collective.
template <class Executor, class Pattern>
void require_both_triangles(const Executor& exec, const mpi::communicator& team,
                            const Pattern& square) {
  const auto has_side = [&](bool above) {
    return reduced(team, reaches_side(exec, square, above) ? 1 : 0, MPI_MAX) != 0;
  };
  const bool has_upper = has_side(true);
  require(has_upper == has_side(false), "the matrix is one triangle, but both must be stored");
}

/// A ghost column's place among all the unknowns of the ghost nodes.
struct place_of_ghost_column {
  const size_type* global_columns;
  node_numbers nodes;
  int block_size;

  SADDLE_HOST_DEVICE size_type operator()(size_type k) const {
    const size_type column = global_columns[k];
    return nodes.owned.ghost_of(nodes.local_of(column / block_size)) * block_size +
           column % block_size;
  }
};

struct joined_offset {
  offset_among_ghosts owned;
  offset_among_ghosts ghost;

  SADDLE_HOST_DEVICE int operator()(size_type node) const { return owned(node) + ghost(node); }
};

template <memory_space Space>
struct join_columns {
  csr_pattern<Space> owned;
  csr_pattern<Space> ghost;
  owned_nodes nodes;
  int* joined;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    int next = ghost.row_offsets()[row];
    const int end = ghost.row_offsets()[row + 1];
    int* place = joined + owned.row_offsets()[row] + next;
    while (next < end && ghost.columns()[next] < nodes.first_local) {
      *place++ = ghost.columns()[next++];
    }
    for (int slot = owned.row_offsets()[row]; slot < owned.row_offsets()[row + 1]; ++slot) {
      *place++ = static_cast<int>(owned.columns()[slot] + nodes.first_local);
    }
    while (next < end) {
      *place++ = static_cast<int>(ghost.columns()[next++] + nodes.count);
    }
  }
};

/// Copies one scalar row of both blocks. It writes nothing where they have no entry.
template <class T, memory_space Space>
struct join_values {
  csr_view<const T, Space> owned;
  csr_view<const T, Space> ghost;
  const int* ghost_places;  // for each of its entries
  owned_nodes unknowns;
  block_csr_view<double, Space> joined;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    const int n = joined.extent().rows;
    const int* const nodes = joined.pattern().columns().data();
    const int first = joined.pattern().row_offsets()[(unknowns.first_local + row) / n];
    const size_type line = row % n * n;
    int slot = first;
    const auto put = [&](size_type column, double value) {
      while (size_type{nodes[slot] + 1} * n <= column) {
        ++slot;
      }
      joined.block(slot)[line + column - size_type{nodes[slot]} * n] = value;
    };
    for (int entry = owned.row_offsets()[row]; entry < owned.row_offsets()[row + 1]; ++entry) {
      put(unknowns.first_local + owned.columns()[entry], owned.values()[entry]);
    }
    slot = first;
    for (int entry = ghost.row_offsets()[row]; entry < ghost.row_offsets()[row + 1]; ++entry) {
      put(unknowns.local_of_ghost(ghost_places[entry]), ghost.values()[entry]);
    }
  }
};

/// Gives a rank's rows as blocks of doubles, square over its nodes. It holds a copy only if they
/// are not that already. Nothing here communicates.
template <class T, memory_space Space>
class rank_matrix {
 public:
  using given_type = mpi::matrix<T, Space>;

  rank_matrix() = default;

  /// The block size divides every rank's rows. Allocates and waits.
  template <class Executor>
  rank_matrix(const Executor& exec, const given_type& a, int n)
      : planned_{pattern_of(a).shared_from_this()}, extent_{n, n} {
    std::vector<size_type> named = to_host(exec, a.ghost_columns());
    for (size_type& column : named) {
      column /= n;
    }
    nodes_ = {exec, a.owned_rows().first / n, a.owned_row_count() / n, std::move(named)};
    is_copied_ = !std::same_as<T, double> || n > 1 || !a.ghost_columns().empty();
    if (!is_copied_) {
      return;
    }
    const csr_pattern<Space>& given = planned_->ghost;
    const auto places =
        tabulate<int>(exec, a.ghost_columns().size(),
                      place_of_ghost_column{a.ghost_columns().data(), nodes_.numbers(), n});
    ghost_places_ = tabulate<int>(exec, given.entry_count(),
                                  listed_element<int>{given.columns().data(), places.data()});
    const csr_pattern<Space> ghost{given.row_count(), std::ssize(nodes_.ghosts()) * n,
                                   given.row_offsets(), view(ghost_places_)};
    if (n == 1) {
      join_patterns(exec, planned_->owned, ghost);
    } else {
      join_patterns(exec, blocking_plan{exec, planned_->owned, extent_}.pattern(),
                    blocking_plan{exec, ghost, extent_}.pattern());
    }
    const size_type count = joined_.entry_count() * extent_.size();
    values_ = count == a.values().size() ? make_buffer<double>(exec, count)
                                         : make_zeroed<double>(exec, count);
  }

  [[nodiscard]] const node_list<Space>& nodes() const { return nodes_; }
  [[nodiscard]] size_type row_count() const { return nodes_.owned().count * extent_.rows; }

  [[nodiscard]] std::size_t bytes() const {
    return nodes_.bytes() + ghost_places_.bytes() + joined_.bytes() + values_.bytes();
  }

  /// Free for a matrix of the same plan. For any other it allocates and waits.
  template <class Executor>
  void require_same(const Executor& exec, const given_type& a) const {
    const ranks::split_pattern<Space>& other = pattern_of(a);
    const auto same = [](const csr_pattern<Space>& one, const csr_pattern<Space>& two) {
      return one.entry_count() == two.entry_count() && fingerprint_of(one) == fingerprint_of(two);
    };
    require(&other == planned_.get() ||
                (other.rows == planned_->rows && other.columns == planned_->columns &&
                 same(other.owned, planned_->owned) && same(other.ghost, planned_->ghost) &&
                 to_host(exec, other.ghost_columns) == to_host(exec, planned_->ghost_columns)),
            "refresh: the matrix has another pattern or partition than the one that was set up");
  }

  /// Only enqueues.
  template <class Executor>
  block_csr_view<const double, Space> load(const Executor& exec, const given_type& a) {
    if constexpr (std::same_as<T, double>) {
      if (!is_copied_) {
        return block_csr_view<const double, Space>{a.owned_block()};
      }
    }
    const block_csr_view<double, Space> joined{joined_.pattern(), extent_, view(values_)};
    const owned_nodes unknowns{nodes_.owned().first_local * extent_.rows, 0, row_count()};
    saddle::for_each(exec, row_count(),
                     join_values<T, Space>{a.owned_block(), a.ghost_block(), ghost_places_.data(),
                                           unknowns, joined});
    return joined;
  }

 private:
  template <class Executor>
  void join_patterns(const Executor& exec, const csr_pattern<Space>& owned,
                     const csr_pattern<Space>& ghost) {
    const owned_nodes& own = nodes_.owned();
    auto columns = make_buffer<int>(exec, owned.entry_count() + ghost.entry_count());
    saddle::for_each(exec, own.count, join_columns<Space>{owned, ghost, own, columns.data()});
    const joined_offset offsets{{owned.row_offsets().data(), own},
                                {ghost.row_offsets().data(), own}};
    joined_ = private_pattern(nodes_.count(), tabulate<int>(exec, nodes_.count() + 1, offsets),
                              std::move(columns));
  }

  std::shared_ptr<const ranks::split_pattern<Space>> planned_;
  block_extent extent_;
  node_list<Space> nodes_;
  bool is_copied_ = false;
  buffer<int, Space> ghost_places_;
  owned_pattern<Space, int, int> joined_;
  buffer<double, Space> values_;
};

}  // namespace saddle::detail::amg
