#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/detail/blocks/extent_checks.hpp>
#include <saddle/sparse/detail/shared/locate.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/options.hpp>

// Plans a mesh on the pairs of each element's nodes. A corner is a place in the connectivity: one
// node of one element. With n nodes to an element, corner c and node b of its element are the pair
// c n + b. Each executor provides
//
//   group_node_pairs<Offset>(exec, mesh, call) -> grouping
//
// which gives what the planner would for a triplet for each pair. It allocates and waits.
namespace saddle::detail {

template <memory_space Space, index_integer Index>
struct mesh_corners {
  array_view<const Index, Space> nodes;
  size_type per_element;
  bool reserve_diagonal;
  triplet_rule<Index> rule;  // for a matrix with a row and a column for each node

  [[nodiscard]] size_type node_count() const { return rule.row_count; }
  [[nodiscard]] size_type pair_count() const { return nodes.size() * per_element; }
};

template <index_integer Index>
struct is_invalid_corner {
  const Index* nodes;
  triplet_rule<Index> rule;

  SADDLE_HOST_DEVICE bool operator()(size_type corner) const {
    return rule.place(nodes[corner], nodes[corner], false).fate == item_fate::invalid;
  }
};

/// Throws unless the arguments describe a mesh whose pairs `Offset` can count. Waits.
template <index_integer Offset, memory_space Space, index_integer Index,
          executor_for<Space> Executor>
mesh_corners<Space, Index> checked_mesh(const Executor& exec, size_type node_count,
                                        size_type per_element, array_view<const Index, Space> nodes,
                                        const element_options& options, const char* call) {
  require_not_capturing(exec, call);
  require(options.block_size >= 1 && options.block_size <= block_extent::limit, call,
          ": block_size must be from 1 to ", block_extent::limit, ", but is ", options.block_size);
  const size_type most_nodes = smaller<size_type>(largest<Index>, most_rows_in_memory);
  require(node_count >= 0 && node_count <= most_nodes, call, ": node_count must be from 0 to ",
          most_nodes, ", but is ", node_count);
  require(per_element >= 1, call, ": nodes_per_element must be positive, but is ", per_element);
  require_size(nodes, larger(nodes.size(), 0), call, "connectivity");
  require(nodes.size() % per_element == 0, call, ": connectivity has ", nodes.size(),
          " nodes, which is not a multiple of nodes_per_element, ", per_element);
  const size_type pairs = scalars_in(nodes.size(), per_element, call);
  require_countable<Offset>(pairs, call, "pairs of nodes");
  require_countable<Offset>(pairs + (options.reserve_diagonal ? node_count : 0), call,
                            "pairs of nodes and diagonal slots");

  const auto rule =
      triplet_rule<Index>::plain(coo_pattern<Space, Index>{node_count, node_count, {}, {}},
                                 options.base, options.skip_negative);
  const size_type bad =
      first_where(exec, nodes.size(), is_invalid_corner<Index>{nodes.data(), rule});
  if (bad >= 0) {
    fail(call, ": element ", bad / per_element, " has node ", read_value(exec, nodes.data() + bad),
         ", outside a mesh of ", node_count, " nodes, whose numbers start at ", rule.base);
  }
  return {nodes, per_element, options.reserve_diagonal, rule};
}

}  // namespace saddle::detail
