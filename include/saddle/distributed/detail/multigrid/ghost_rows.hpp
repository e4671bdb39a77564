#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/detail/halo.hpp>
#include <saddle/distributed/detail/multigrid/meetings.hpp>
#include <saddle/distributed/detail/multigrid/node_list.hpp>
#include <saddle/distributed/detail/multigrid/rank_rows.hpp>
#include <saddle/distributed/detail/multigrid/shared_nodes.hpp>
#include <saddle/distributed/detail/routes.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/blocks/transposed_blocks.hpp>

// With the rows of its ghosts, a rank forms its part of a product or a transpose by the serial
// code. All ranks call these together, and they allocate and wait.
namespace saddle::detail::amg {

struct global_column {
  const int* slots;
  const int* columns;
  node_numbers numbers;

  SADDLE_HOST_DEVICE size_type operator()(size_type k) const {
    return numbers.global_of(columns[slots[k]]);
  }
};

/// The ghosts' rows, with global columns.
template <memory_space Space>
struct ghost_pattern {
  buffer<int, Space> offsets;
  buffer<size_type, Space> columns;
  shared_entries<Space> entries;
};

template <class Executor, class Space>
ghost_pattern<Space> fetch_pattern(const Executor& exec, const shared_nodes<Space>& nodes,
                                   const rank_rows<Space>& a) {
  const int* const own_offsets = a.pattern.row_offsets().data() + a.rows.first_local;
  auto rows = meet(nodes.team(), [&] {
    return nodes.plan().rows_of(exec, own_offsets, sizeof(size_type), across_call);
  });
  const ranks::fetch_plan<Space>& plan = rows.entries;
  const size_type sent = plan.sent().size();
  auto columns = make_buffer<size_type>(exec, plan.received_count());
  require_countable<int>(a.pattern.entry_count() + columns.size(), across_call,
                         "entries on one rank");
  const global_column column{plan.sent().data(), a.pattern.columns().data(), a.columns};
  meet(nodes.team());
  plan.messages().template run<size_type>(
      exec, ranks::direction::forward, 1,
      [&](size_type* packed) {
        saddle::for_each(exec, sent,
                         write_tabulated<size_type, global_column>{column, sent, packed});
      },
      ranks::no_work{},
      [&](const size_type* arrived) {
        saddle::copy(exec, array_view<const size_type, Space>{arrived, columns.size()},
                     view(columns));
      });
  meet(nodes.team());
  const size_type below = read_value(exec, rows.offsets.data() + nodes.owned().first_local);
  return {std::move(rows.offsets),
          std::move(columns),
          {std::move(rows.entries), {below, 0, a.pattern.entry_count()}}};
}

struct offset_with_ghosts {
  offset_among_ghosts own;
  const int* ghost_offsets;

  SADDLE_HOST_DEVICE int operator()(size_type node) const {
    const owned_nodes& rows = own.rows;
    return own(node) + ghost_offsets[rows.has_local(node) ? rows.first_local : rows.ghost_of(node)];
  }
};

struct column_among_ghosts {
  owned_nodes entries;
  renumber_column own;
  const size_type* ghost_columns;

  SADDLE_HOST_DEVICE size_type operator()(size_type slot) const {
    return entries.has_local(slot) ? own(slot - entries.first_local)
                                   : own.to.local_of(ghost_columns[entries.ghost_of(slot)]);
  }
};

/// A pattern with a row for each of some nodes, ghosts too.
template <memory_space Space>
struct extended_pattern {
  owned_pattern<Space, int, int> pattern;
  node_list<Space> columns;
  /// Sharing over these gives the ghosts' rows their values.
  shared_entries<Space> entries;
};

/// The `rows` of `a` are the owned ones of `nodes`.
template <class Executor, class Space>
extended_pattern<Space> extend_pattern(const Executor& exec, const shared_nodes<Space>& nodes,
                                       const csr_pattern<Space>& a, const owned_nodes& rows,
                                       const node_list<Space>& columns) {
  auto ghosts = fetch_pattern(exec, nodes, rank_rows<Space>{a, rows, columns.numbers()});
  std::vector<size_type> named = to_host(exec, ghosts.columns);
  named.insert(named.end(), columns.ghosts().begin(), columns.ghosts().end());
  node_list<Space> wider{exec, columns.owned().first_global, columns.owned().count,
                         std::move(named)};
  const offset_with_ghosts offset{{a.row_offsets().data() + rows.first_local, nodes.owned()},
                                  ghosts.offsets.data()};
  const column_among_ghosts column{ghosts.entries.owned(),
                                   {a.columns().data(), columns.numbers(), wider.numbers()},
                                   ghosts.columns.data()};
  auto pattern = private_pattern(wider.count(), tabulate<int>(exec, nodes.count() + 1, offset),
                                 tabulate<int>(exec, ghosts.entries.count(), column));
  return {std::move(pattern), std::move(wider), std::move(ghosts.entries)};
}

template <memory_space Space>
struct extended_matrix {
  block_csr_matrix<double, Space> matrix;
  node_list<Space> columns;
};

/// The same with values.
template <class Executor, class Space>
extended_matrix<Space> with_ghost_rows(const Executor& exec, const shared_nodes<Space>& nodes,
                                       const block_csr_matrix<double, Space>& a,
                                       const owned_nodes& rows, const node_list<Space>& columns) {
  auto wide = extend_pattern(exec, nodes, a.pattern(), rows, columns);
  auto values = wide.entries.with_ghosts(exec, a.values().data(), a.extent().size());
  return {{std::move(wide.pattern), a.extent(), std::move(values)}, std::move(wide.columns)};
}

/// The rows of other ranks that have an entry in this rank's columns.
inline std::vector<size_type> rows_naming_own(const node_owners& columns,
                                              const std::vector<crossing>& crossings) {
  std::vector<std::pair<int, size_type>> notices;
  for (const auto& [row, column] : crossings) {
    if (const std::pair notice{columns.ranges.owner_of(column), row};
        notices.empty() || notices.back() != notice) {
      notices.push_back(notice);
    }
  }
  std::ranges::sort(notices);
  ranks::route_list sends;
  std::vector<size_type> rows;
  for (const auto& [rank, row] : notices) {
    if (sends.empty() || sends.back().rank != rank) {
      sends.push_back({rank, std::ssize(rows), 0});
    }
    ++sends.back().count;
    rows.push_back(row);
  }
  return meet(columns.team, [&] {
    const ranks::route_list receives = ranks::discover_senders(columns.team, sends, across_call);
    return ranks::deliver(columns.team, sends, receives, rows, across_call);
  });
}

struct place_if_owned {
  const int* columns;
  owned_nodes owned;

  SADDLE_HOST_DEVICE size_type operator()(size_type slot) const {
    return owned.has_local(columns[slot]) ? columns[slot] - owned.first_local : -1;
  }
};

/// A matrix with the owned rows alone.
template <memory_space Space>
struct owned_transpose {
  block_csr_matrix<double, Space> matrix;
  owned_nodes rows;
  node_list<Space> columns;
  shared_nodes<Space> shared_columns;
};

/// Each row of `a` goes to the owners of its columns, who transpose what they then have.
template <class Executor, class Space>
owned_transpose<Space> transposed_across(const Executor& exec,
                                         const block_csr_matrix<double, Space>& a,
                                         const owned_nodes& rows, const node_list<Space>& columns,
                                         const node_owners& row_owners,
                                         const node_owners& column_owners) {
  const rank_rows<Space> own{a.pattern(), rows, columns.numbers()};
  node_list<Space> named{exec, rows.first_global, rows.count,
                         rows_naming_own(column_owners, crossings_of(exec, own))};
  auto shared = share_nodes(exec, row_owners, named);
  const auto all = with_ghost_rows(exec, shared, a, rows, columns);
  const auto new_rows =
      tabulate<int>(exec, all.matrix.block_count(),
                    place_if_owned{all.matrix.pattern().columns().data(), all.columns.owned()});
  const owned_nodes& owned = columns.owned();
  return {transpose_blocks(exec, view(all.matrix), view(new_rows), owned.count, across_call),
          {0, owned.first_global, owned.count},
          std::move(named),
          std::move(shared)};
}

}  // namespace saddle::detail::amg
