#pragma once

#include <numeric>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/sparse/detail/blocks/node_pairs.hpp>

namespace saddle::detail::host_sparse {

template <index_integer Offset>
struct listed_corner {
  Offset first_pair;
  Offset first_of_element;  // a corner
};

/// The corners at each node of a mesh, ascending, by a counting sort.
template <index_integer Index, index_integer Offset>
class corner_lists {
 public:
  corner_lists(const host_executor& exec, const mesh_corners<host_space, Index>& mesh, int shares)
      : starts_{make_zeroed<Offset>(exec, mesh.node_count() + 2)} {
    // A node's cursor is one place on, so that it ends as the start of the next node.
    Offset* const cursors = starts_.data() + 1;
    for_each_corner(exec, mesh, shares,
                    [=](size_type node, listed_corner<Offset> /*corner*/) { ++cursors[node + 1]; });
    std::partial_sum(cursors, cursors + mesh.node_count() + 1, cursors);
    corners_ = make_buffer<listed_corner<Offset>>(exec, cursors[mesh.node_count()]);
    for_each_corner(
        exec, mesh, shares,
        [cursors, corners = corners_.data()](size_type node, listed_corner<Offset> corner) {
          corners[cursors[node]++] = corner;
        });
  }

  [[nodiscard]] size_type size() const noexcept { return corners_.size(); }

  /// The corners of the nodes from `first` up to `end`.
  [[nodiscard]] host_view<const listed_corner<Offset>> of(size_type first, size_type end) const {
    const Offset* starts = starts_.data();
    return {corners_.data() + starts[first], starts[end] - starts[first]};
  }

  [[nodiscard]] size_type most_at_a_node(size_type first, size_type end) const {
    size_type most = 0;
    for (size_type node = first; node < end; ++node) {
      most = larger(most, of(node, node + 1).size());
    }
    return most;
  }

  /// The first node that has at least `count` corners before it, or the number of nodes.
  [[nodiscard]] size_type node_after(size_type count) const {
    return first_above(starts_.data(), size_type{0}, starts_.size() - 2, count - 1);
  }

 private:
  /// Every thread reads all the corners, and visits those of its own nodes. A skipped node is
  /// nobody's.
  template <class Visit>
  static void for_each_corner(const host_executor& exec,
                              const mesh_corners<host_space, Index>& mesh, int shares,
                              const Visit& visit) {
    for_each_share(
        exec, shares, mesh.node_count(), [=](size_type /*share*/, size_type first, size_type end) {
          const size_type base = mesh.rule.base;
          const size_type width = mesh.per_element;
          for (size_type element = 0; element < mesh.nodes.size(); element += width) {
            for (size_type corner = element; corner < element + width; ++corner) {
              if (const size_type given = mesh.nodes[corner];
                  given >= first + base && given < end + base) {
                visit(given - base,
                      {static_cast<Offset>(corner * width), static_cast<Offset>(element)});
              }
            }
          }
        });
  }

  buffer<Offset, host_space> starts_;
  buffer<listed_corner<Offset>, host_space> corners_;
};

}  // namespace saddle::detail::host_sparse
