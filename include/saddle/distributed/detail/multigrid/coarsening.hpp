#pragma once

#include <optional>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/detail/multigrid/ghost_rows.hpp>
#include <saddle/distributed/detail/multigrid/node_list.hpp>
#include <saddle/distributed/detail/multigrid/rank_rows.hpp>
#include <saddle/distributed/detail/multigrid/shared_nodes.hpp>
#include <saddle/distributed/detail/multigrid/transfer.hpp>
#include <saddle/multigrid/detail/shared/aggregation.hpp>
#include <saddle/multigrid/detail/shared/block_loops.hpp>
#include <saddle/multigrid/detail/shared/graph.hpp>
#include <saddle/multigrid/detail/shared/hierarchy.hpp>
#include <saddle/multigrid/detail/shared/level.hpp>
#include <saddle/multigrid/detail/shared/prolongator.hpp>
#include <saddle/multigrid/detail/shared/tentative.hpp>
#include <saddle/sparse/block_csr.hpp>

// Makes the next level by the serial steps. An aggregate may span ranks, and belongs to the owner
// of its root. Aggregates kept within ranks would stop shrinking where a rank has few nodes, or
// where the numbering has scattered the neighbours. All ranks call these together, and they
// allocate and wait.
namespace saddle::detail::amg {

/// An edge to a ghost is mutual if the ghost's row, which its owner has sent, names the node.
struct mark_if_returned {
  owned_nodes nodes;
  const int* ghost_offsets;
  const size_type* ghost_columns;
  bool* is_mutual;

  SADDLE_HOST_DEVICE void operator()(size_type node, size_type neighbour, size_type slot) const {
    if (nodes.has_local(neighbour)) {
      return;
    }
    const int* const bounds = ghost_offsets + nodes.ghost_of(neighbour);
    const size_type global = node - nodes.first_local + nodes.first_global;
    const int after = first_above(ghost_columns, bounds[0], bounds[1], global);
    is_mutual[slot] = after > bounds[0] && ghost_columns[after - 1] == global;
  }
};

template <class Executor, class Space>
void mark_mutual_ghosts(const Executor& exec, const node_list<Space>& nodes,
                        const shared_nodes<Space>& shared,
                        dependence_graph<Space, int, int>& graph) {
  const csr_pattern<Space> edges = graph.edges.pattern();
  const auto ghosts =
      fetch_pattern(exec, shared, rank_rows<Space>{edges, nodes.owned(), nodes.numbers()});
  amg::for_each_entry(exec, edges,
                      mark_if_returned{nodes.owned(), ghosts.offsets.data(), ghosts.columns.data(),
                                       graph.is_mutual.data()});
}

struct joins_other_rank {
  const size_type* labels;
  owned_nodes aggregates;

  SADDLE_HOST_DEVICE bool operator()(size_type node) const {
    return labels[node] != unassigned && !aggregates.has_global(labels[node]);
  }
};

struct local_aggregate {
  const size_type* labels;
  owned_nodes nodes;
  node_numbers aggregates;

  SADDLE_HOST_DEVICE size_type operator()(size_type node) const {
    return nodes.has_local(node) && labels[node] != unassigned ? aggregates.local_of(labels[node])
                                                               : unassigned;
  }
};

/// The owned rows of T, and the modes of the owned aggregates.
template <memory_space Space>
struct rank_basis {
  owned_transpose<Space> t;
  mode_table<Space> coarse_modes;
};

/// Each node's modes go to the owner of its aggregate, and come back orthonormal.
template <class Executor, class Space>
rank_basis<Space> tentative_across(const Executor& exec, block_csr_view<const double, Space> a,
                                   const owned_nodes& nodes,
                                   const aggregation<Space, size_type>& groups,
                                   const mode_table<Space>& modes, const node_owners& fine,
                                   const node_owners& coarse) {
  const size_type* const labels = groups.aggregates.data();
  const size_type* const own_labels = labels + nodes.first_local;
  const auto leaving = list_where<int>(
      exec, nodes.count, joins_other_rank{own_labels, {0, groups.first, groups.count}});
  const auto joined = tabulate<size_type>(exec, leaving.size(),
                                          listed_element<size_type>{leaving.data(), own_labels});
  const node_list<Space> aggregates{exec, groups.first, groups.count, to_host(exec, joined)};
  const aggregation<Space, int> local{
      tabulate<int>(exec, groups.aggregates.size(),
                    local_aggregate{labels, nodes, aggregates.numbers()}),
      aggregates.count()};

  auto transpose = transposed_across(exec, modes_by_aggregate(exec, a, local, modes), nodes,
                                     aggregates, fine, coarse);
  auto coarse_modes = orthonormalise(exec, view(transpose.matrix));
  return {
      transposed_across(exec, transpose.matrix, transpose.rows, transpose.columns, coarse, fine),
      std::move(coarse_modes)};
}

/// What one step of coarsening gives, besides the transfer, serves only the next step.
template <memory_space Space>
struct coarse_step {
  rank_transfer<Space> transfer;
  level_pattern<Space> pattern;
  node_owners owners;
  mode_table<Space> modes;  // of the owned nodes
};

/// Nothing if the level would shrink too little. `modes` has the ghosts' too.
template <class Executor, class Space>
std::optional<coarse_step<Space>> coarsen_across(const Executor& exec,
                                                 block_csr_view<const double, Space> a,
                                                 const rank_level<Space>& fine,
                                                 const node_list<Space>& nodes,
                                                 const node_owners& owners,
                                                 const mode_table<Space>& modes, double threshold) {
  const shared_nodes<Space>& shared = fine.nodes;
  auto graph = strength_graph(exec, a, fine.scaled.values().data(), modes, threshold, shared);
  mark_mutual_ghosts(exec, nodes, shared, graph);
  const auto groups = aggregate(exec, graph, shared);
  node_owners coarse = owners_of(owners.team, groups.count);
  if (!shrinks_enough(owners.ranges.total() * a.extent().rows,
                      coarse.ranges.total() * modes.count)) {
    return std::nullopt;
  }
  auto [t, coarse_modes] = tentative_across(exec, a, nodes.owned(), groups, modes, owners, coarse);

  auto wide = with_ghost_rows(exec, shared, t.matrix, t.rows, t.columns);
  const auto aggregates = share_nodes(exec, coarse, wide.columns);
  const tentative_basis<Space, int, int> basis{
      std::move(wide.matrix),
      {aggregates.with_ghosts(exec, coarse_modes.values.data(), modes.count * modes.count),
       modes.count}};
  const auto smoothed = smoothed_prolongator(exec, a, graph.edges.pattern(), modes, basis,
                                             fine.diagonal, fine.weights.data());
  graph = {};

  const size_type most_blocks = most_fill * shared.total(a.block_count());
  auto made = rank_transfer<Space>::make(exec, a, shared, smoothed, nodes.owned(), wide.columns,
                                         owners, coarse, most_blocks);
  if (!made) {
    made = rank_transfer<Space>::make(exec, a, shared, t.matrix, t.rows, t.columns, owners, coarse,
                                      largest<size_type>);
  }
  return {{std::move(made->first), std::move(made->second), std::move(coarse),
           std::move(coarse_modes)}};
}

}  // namespace saddle::detail::amg
