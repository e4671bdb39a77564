#pragma once

#include <saddle/core/config.hpp>

// The steps that make a level also serve a process that owns only some of its nodes. Its matrix is
// then square over those nodes and their neighbours, the ghosts, whose rows are empty. All are
// numbered in their global order. Each step asks an owner to fill in the ghosts between its passes.
namespace saddle::detail::amg {

/// The nodes that a process owns, which are consecutive.
struct owned_nodes {
  size_type first_local;
  size_type first_global;
  size_type count;

  [[nodiscard]] SADDLE_HOST_DEVICE bool has_local(size_type node) const {
    return node >= first_local && node < first_local + count;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool has_global(size_type node) const {
    return node >= first_global && node < first_global + count;
  }

  /// A ghost's place among the ghosts alone, and the reverse.
  [[nodiscard]] SADDLE_HOST_DEVICE size_type ghost_of(size_type node) const {
    return node < first_local ? node : node - count;
  }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type local_of_ghost(size_type ghost) const {
    return ghost < first_local ? ghost : ghost + count;
  }
};

/// What the steps ask of an owner, as answered by one that has every node.
struct sole_owner {
  /// Holds the global number of an aggregate.
  template <class Index>
  using label = Index;

  size_type node_count;

  [[nodiscard]] owned_nodes owned() const { return {0, 0, node_count}; }

  /// The sum over all owners.
  static size_type total(size_type own) { return own; }

  /// The sum over the owners of earlier nodes.
  static size_type total_before(size_type /*own*/) { return 0; }

  /// Replaces a value in the executor's space by its sum over all owners.
  template <class Executor, class T, class Add>
  static void add_up(const Executor& /*exec*/, T* /*value*/, Add /*add*/) {}

  /// Overwrites each ghost's `width` values with those that its owner has.
  template <class Executor, class T>
  static void share(const Executor& /*exec*/, T* /*values*/, int /*width*/ = 1) {}
};

}  // namespace saddle::detail::amg
