#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index.hpp>
#include <saddle/multigrid/detail/shared/ownership.hpp>

// A rank numbers the nodes that it knows in their global order: the ghosts of lower ranks, its own,
// and the ghosts of higher ranks. So renumbering never reorders a row, and a sum along a row takes
// its terms in the same order for any partition.
namespace saddle::detail::amg {

/// Converts between local and global numbers. Valid only where `ghosts` is.
struct node_numbers {
  owned_nodes owned;
  const size_type* ghosts;
  size_type ghost_count;

  [[nodiscard]] SADDLE_HOST_DEVICE size_type count() const { return owned.count + ghost_count; }

  [[nodiscard]] SADDLE_HOST_DEVICE size_type global_of(size_type local) const {
    return owned.has_local(local) ? local - owned.first_local + owned.first_global
                                  : ghosts[owned.ghost_of(local)];
  }

  /// The node must be known.
  [[nodiscard]] SADDLE_HOST_DEVICE size_type local_of(size_type global) const {
    return owned.has_global(global)
               ? global - owned.first_global + owned.first_local
               : owned.local_of_ghost(first_above(ghosts, size_type{0}, ghost_count, global) - 1);
  }
};

template <memory_space Space>
class node_list {
 public:
  node_list() = default;

  /// `named` holds the ghosts in any order, perhaps with repeats and owned nodes. Allocates and
  /// waits.
  template <class Executor>
  node_list(const Executor& exec, size_type first_owned, size_type owned_count,
            std::vector<size_type> named)
      : owned_{0, first_owned, owned_count} {
    // Nearby rows name the same nodes, so a small table drops most repeats before the sort.
    constexpr size_type table_size = 1024;
    std::vector<size_type> recent(table_size, -1);
    std::erase_if(named, [&](size_type node) {
      return owned_.has_global(node) || std::exchange(recent[node % table_size], node) == node;
    });
    std::sort(named.begin(), named.end());
    ghosts_.assign(named.begin(), std::unique(named.begin(), named.end()));
    owned_.first_local = std::ranges::lower_bound(ghosts_, first_owned) - ghosts_.begin();
    on_executor_ = to_buffer(exec, ghosts_);
  }

  [[nodiscard]] const owned_nodes& owned() const noexcept { return owned_; }
  [[nodiscard]] size_type count() const noexcept { return numbers().count(); }

  [[nodiscard]] std::size_t bytes() const noexcept { return on_executor_.bytes(); }

  /// Their global numbers, ascending.
  [[nodiscard]] const std::vector<size_type>& ghosts() const noexcept { return ghosts_; }

  /// For the executor.
  [[nodiscard]] node_numbers numbers() const noexcept {
    return {owned_, on_executor_.data(), on_executor_.size()};
  }

 private:
  owned_nodes owned_{};
  std::vector<size_type> ghosts_;
  buffer<size_type, Space> on_executor_;
};

}  // namespace saddle::detail::amg
