#pragma once

#include <cstdint>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/multigrid/detail/shared/graph.hpp>
#include <saddle/multigrid/detail/shared/ownership.hpp>
#include <saddle/sparse/csr.hpp>

// Groups the nodes of a graph around roots that are over two mutual edges apart. A node may also
// follow one that does not depend on it, but never leads it, so no aggregate joins two stiff
// regions through a soft one. Each pass reads only what earlier passes wrote, and priorities are
// hashes, so no result depends on the order of the threads.
namespace saddle::detail::amg {

/// A node's part in the search for roots. Between these two, it is the priority of an undecided
/// node, and the least wins.
using root_key = std::uint64_t;
inline constexpr root_key is_root = 0;
inline constexpr root_key no_root = largest<root_key>;

SADDLE_HOST_DEVICE inline bool is_undecided(root_key key) {
  return key != is_root && key != no_root;
}

/// The aggregate of a node that has none.
inline constexpr int unassigned = -1;

/// The hash fills the upper half. Adding the node keeps neighbours' keys distinct.
SADDLE_HOST_DEVICE inline root_key priority_of(size_type node, int round) {
  return (root_key{hash_pair(node, round) >> 1} << 32) + static_cast<root_key>(node) + 1;
}

/// The least of a node's own value and those across its mutual edges.
template <class Graph>
SADDLE_HOST_DEVICE root_key least_around(const Graph& graph, const bool* is_mutual, size_type node,
                                         const root_key* values) {
  root_key least = no_root;
  for (auto slot = graph.row_offsets()[node]; slot < graph.row_offsets()[node + 1]; ++slot) {
    least = smaller(least, is_mutual[slot] ? values[graph.columns()[slot]] : no_root);
  }
  return least;
}

/// Whether a node is sure of an aggregate without following: it has a mutual edge, or is a hub.
template <class Graph>
struct can_lead {
  Graph graph;
  const bool* is_mutual;

  SADDLE_HOST_DEVICE bool operator()(size_type node) const {
    const auto offsets = graph.row_offsets();
    for (auto slot = offsets[node]; slot < offsets[node + 1]; ++slot) {
      if (is_mutual[slot] && graph.columns()[slot] != node) {
        return true;
      }
    }
    return offsets[node + 1] - offsets[node] == 1;
  }
};

/// A node that has no one to follow becomes a root by itself.
template <class Graph>
struct first_key {
  Graph graph;
  const bool* leads;
  size_type to_global;

  SADDLE_HOST_DEVICE root_key operator()(size_type node) const {
    const auto offsets = graph.row_offsets();
    if (leads[node]) {
      return priority_of(node + to_global, 0);
    }
    for (auto slot = offsets[node]; slot < offsets[node + 1]; ++slot) {
      if (leads[graph.columns()[slot]]) {
        return no_root;
      }
    }
    return offsets[node] == offsets[node + 1] ? no_root : is_root;
  }
};

/// Nothing changes around a node once the least key there is decided.
template <class Graph>
struct spread_keys {
  Graph graph;
  const bool* is_mutual;
  const root_key* keys;
  int round;
  root_key* least_keys;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    if (round == 0 || is_undecided(least_keys[node])) {
      least_keys[node] = least_around(graph, is_mutual, node, keys);
    }
  }
};

template <class Graph>
struct decide_root {
  Graph graph;
  const bool* is_mutual;
  const root_key* least_keys;
  int round;
  size_type to_global;
  root_key* keys;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    const root_key key = keys[node];
    if (is_undecided(key)) {
      const root_key least = least_around(graph, is_mutual, node, least_keys);
      keys[node] = least == is_root ? no_root
                   : least == key   ? is_root
                                    : priority_of(node + to_global, round + 1);
    }
  }
};

struct is_undecided_at {
  const root_key* keys;

  SADDLE_HOST_DEVICE bool operator()(size_type node) const { return is_undecided(keys[node]); }
};

struct is_owned_root {
  const root_key* keys;
  owned_nodes owned;

  SADDLE_HOST_DEVICE bool operator()(size_type node) const {
    return keys[node] == is_root && owned.has_local(node);
  }
};

struct add_to_each {
  size_type addend;
  size_type* numbers;

  SADDLE_HOST_DEVICE void operator()(size_type k) const { numbers[k] += addend; }
};

/// The number of the root that a node is, or shares a mutual edge with. It has at most one.
template <class Graph>
struct nearest_root {
  Graph graph;
  const bool* is_mutual;
  const root_key* keys;
  const size_type* roots_before;

  SADDLE_HOST_DEVICE size_type operator()(size_type node) const {
    for (auto slot = graph.row_offsets()[node]; slot < graph.row_offsets()[node + 1]; ++slot) {
      if (is_mutual[slot] && keys[graph.columns()[slot]] == is_root) {
        return roots_before[graph.columns()[slot]];
      }
    }
    return unassigned;
  }
};

/// A node that is left over joins the neighbouring aggregate that it is most strongly coupled to.
template <class Graph, class Label>
struct join_aggregate {
  static constexpr int most_choices = 8;

  Graph graph;
  const Label* aggregates;

  SADDLE_HOST_DEVICE Label operator()(size_type node) const {
    if (aggregates[node] != unassigned) {
      return aggregates[node];
    }
    Label choices[most_choices]{unassigned};
    float couplings[most_choices]{};
    int count = 0;
    int best = 0;
    for (auto slot = graph.row_offsets()[node]; slot < graph.row_offsets()[node + 1]; ++slot) {
      const Label aggregate = aggregates[graph.columns()[slot]];
      int k = 0;
      while (k < count && choices[k] != aggregate) {
        ++k;
      }
      if (aggregate != unassigned && k < most_choices) {
        count = larger(count, k + 1);
        choices[k] = aggregate;
        couplings[k] += graph.values()[slot];
        best = couplings[k] > couplings[best] ? k : best;
      }
    }
    return choices[best];
  }
};

template <memory_space Space, index_integer Label>
struct aggregation {
  /// For each owned node. Only those with an empty row in the graph are `unassigned`.
  buffer<Label, Space> aggregates;
  /// The aggregates whose roots are owned, which are numbered from `first`.
  size_type count = 0;
  size_type first = 0;
};

/// A level is worth having if it keeps some unknowns, and at most four fifths of them.
constexpr bool shrinks_enough(size_type fine_rows, size_type coarse_rows) {
  return coarse_rows > 0 && 5 * coarse_rows <= 4 * fine_rows;
}

/// The key of each node, once all are decided. Allocates and waits.
template <class Executor, class Graph, class Owner>
auto find_roots(const Executor& exec, const Graph& graph, const bool* is_mutual,
                const Owner& owner) {
  const size_type nodes = graph.row_count();
  const size_type to_global = owner.owned().first_global - owner.owned().first_local;
  auto leads = tabulate<bool>(exec, nodes, can_lead<Graph>{graph, is_mutual});
  owner.share(exec, leads.data());
  auto keys = tabulate<root_key>(exec, nodes, first_key<Graph>{graph, leads.data(), to_global});
  auto least_keys = make_buffer<root_key>(exec, nodes);
  for (int round = 0;; ++round) {
    owner.share(exec, keys.data());
    if (owner.total(first_where(exec, nodes, is_undecided_at{keys.data()}) >= 0) == 0) {
      return keys;
    }
    saddle::for_each(exec, nodes,
                     spread_keys<Graph>{graph, is_mutual, keys.data(), round, least_keys.data()});
    owner.share(exec, least_keys.data());
    saddle::for_each(
        exec, nodes,
        decide_root<Graph>{graph, is_mutual, least_keys.data(), round, to_global, keys.data()});
  }
}

/// The aggregates and their numbers do not depend on who owns the nodes. Allocates and waits.
template <class Executor, class Space, class Index, class Offset, class Owner,
          class Label = typename Owner::template label<Index>>
aggregation<Space, Label> aggregate(const Executor& exec,
                                    const dependence_graph<Space, Index, Offset>& dependences,
                                    const Owner& owner) {
  using graph_type = csr_view<const float, Space, Index, Offset>;
  using join = join_aggregate<graph_type, Label>;
  const graph_type graph = view(dependences.edges);
  const bool* const is_mutual = dependences.is_mutual.data();
  const size_type nodes = graph.row_count();
  const auto keys = find_roots(exec, graph, is_mutual, owner);
  auto roots = sum_prefixes(exec, nodes, is_owned_root{keys.data(), owner.owned()});
  const size_type first = owner.total_before(roots.total);
  if (first > 0) {
    saddle::for_each(exec, nodes, add_to_each{first, roots.before.data()});
  }
  owner.share(exec, roots.before.data());
  auto cores = tabulate<Label>(
      exec, nodes, nearest_root<graph_type>{graph, is_mutual, keys.data(), roots.before.data()});
  owner.share(exec, cores.data());
  // The first pass places every node that can lead, and the second their followers.
  auto leaders = tabulate<Label>(exec, nodes, join{graph, cores.data()});
  owner.share(exec, leaders.data());
  return {tabulate<Label>(exec, nodes, join{graph, leaders.data()}), roots.total, first};
}

}  // namespace saddle::detail::amg
