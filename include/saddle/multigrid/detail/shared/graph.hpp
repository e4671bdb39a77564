#pragma once

#include <cmath>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>

// The graph of the strong couplings between nodes. Each row is judged by itself, so a soft node
// depends on a stiff neighbour, which does not depend on it.
namespace saddle::detail::amg {

/// For canonical arrays that only multigrid will see. Nothing compares their fingerprint, and
/// having one spares them validation.
template <class Space, class Index, class Offset>
owned_pattern<Space, Index, Offset> private_pattern(size_type column_count,
                                                    buffer<Offset, Space>&& offsets,
                                                    buffer<Index, Space>&& columns) {
  return {column_count, std::move(offsets), std::move(columns), fingerprint_from(0)};
}

/// Row-major, with a row for each unknown of a level.
template <memory_space Space>
struct mode_table {
  buffer<double, Space> values;
  int count = 0;
};

/// The largest magnitude in one of some consecutive blocks.
template <class T>
struct largest_in_block {
  const T* blocks;
  int block_values;

  SADDLE_HOST_DEVICE T operator()(size_type block) const {
    T largest = 0;
    for (int k = 0; k < block_values; ++k) {
      largest = larger(largest, std::fabs(blocks[block * block_values + k]));
    }
    return largest;
  }
};

/// Writes each coupling of a row as a fraction of the row's strongest. A block counts by the size
/// of the modes that it multiplies, which undoes any scaling of the unknowns.
template <class Pattern>
struct measure_row {
  static constexpr double least_total = 0.05;

  Pattern pattern;
  largest_in_block<double> entries;
  largest_in_block<float> scaled_entries;
  const double* mode_sizes;
  float* strengths;
  /// A node whose diagonal swamps its couplings, as under a penalty, would swamp its aggregate too.
  bool* left_out;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    const size_type first = pattern.row_offsets()[node];
    const size_type end = pattern.row_offsets()[node + 1];
    double own = 0;
    double strongest = 0;
    double total = 0;
    for (size_type slot = first; slot < end; ++slot) {
      if (const double size = coupling(slot); pattern.columns()[slot] == node) {
        own = size;
      } else {
        strongest = larger(strongest, size);
        total += size;
      }
    }
    // A penalty on only some of its unknowns leaves the others coupled once the block is scaled.
    left_out[node] = total == 0 || (total < least_total * own && scaled_total(node) < least_total);
    for (size_type slot = first; slot < end; ++slot) {
      const bool counts = !left_out[node] && pattern.columns()[slot] != node;
      strengths[slot] = counts ? static_cast<float>(coupling(slot) / strongest) : 0;
    }
  }

  [[nodiscard]] SADDLE_HOST_DEVICE double coupling(size_type slot) const {
    return entries(slot) * mode_sizes[pattern.columns()[slot]];
  }

  [[nodiscard]] SADDLE_HOST_DEVICE double scaled_total(size_type node) const {
    double total = 0;
    for (auto slot = pattern.row_offsets()[node]; slot < pattern.row_offsets()[node + 1]; ++slot) {
      total += pattern.columns()[slot] == node ? 0 : scaled_entries(slot);
    }
    return total;
  }
};

template <class Pattern>
struct dependence {
  Pattern pattern;
  const float* strengths;
  const bool* left_out;
  float threshold;
  size_type hub_length;

  /// A hub depends on nothing, since its row of the prolongator would fill the next level.
  [[nodiscard]] SADDLE_HOST_DEVICE bool is_hub(size_type node) const {
    return pattern.row_offsets()[node + 1] - pattern.row_offsets()[node] > hub_length &&
           !left_out[node];
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool holds(size_type node, size_type slot) const {
    return strengths[slot] > threshold && !left_out[pattern.columns()[slot]] && !is_hub(node);
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool is_returned(size_type node, size_type neighbour) const {
    // A search with no branch on the columns, which the host would mispredict.
    size_type mirror = pattern.row_offsets()[neighbour];
    size_type length = pattern.row_offsets()[neighbour + 1] - mirror;
    for (; length > 1; length -= length / 2) {
      mirror += length / 2 * static_cast<size_type>(pattern.columns()[mirror + length / 2] <= node);
    }
    return length == 1 && pattern.columns()[mirror] == node && holds(neighbour, mirror);
  }
};

template <class Pattern>
struct neighbourhood_size {
  dependence<Pattern> depends;

  SADDLE_HOST_DEVICE size_type operator()(size_type node) const {
    const auto offsets = depends.pattern.row_offsets();
    size_type edges = 0;
    for (auto slot = offsets[node]; slot < offsets[node + 1]; ++slot) {
      edges += depends.holds(node, slot) ? 1 : 0;
    }
    return edges > 0 || depends.is_hub(node) ? edges + 1 : 0;
  }
};

template <class Pattern>
struct list_neighbourhood {
  dependence<Pattern> depends;
  const size_type* starts;
  typename Pattern::index_type* neighbours;
  float* weights;
  bool* is_mutual;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    size_type place = starts[node];
    for (auto slot = depends.pattern.row_offsets()[node]; place < starts[node + 1]; ++slot) {
      const auto column = depends.pattern.columns()[slot];
      if (column == node || depends.holds(node, slot)) {
        neighbours[place] = column;
        weights[place] = depends.strengths[slot];
        is_mutual[place++] = column == node || depends.is_returned(node, column);
      }
    }
  }
};

template <class T>
struct element_at {
  const T* elements;

  SADDLE_HOST_DEVICE T operator()(size_type k) const { return elements[k]; }
};

template <memory_space Space, index_integer Index, offset_for<Index> Offset>
struct dependence_graph {
  /// Each row lists a node and those that it depends on, with the strength of each coupling. The
  /// row of a node that is left to the smoother is empty.
  csr_matrix<float, Space, Index, Offset> edges;
  /// For each edge, whether the graph has its reverse too.
  buffer<bool, Space> is_mutual;
};

/// `scaled` holds the values of `a` with a unit diagonal, and `modes` has the ghosts' too. No edge
/// to a ghost is marked as mutual, since only its owner can tell. Allocates and waits.
template <class Executor, class Space, class Index, class Offset, class Owner>
dependence_graph<Space, Index, Offset> strength_graph(
    const Executor& exec, block_csr_view<const double, Space, Index, Offset> a, const float* scaled,
    const mode_table<Space>& modes, double threshold, const Owner& owner) {
  using pattern_type = csr_pattern<Space, Index, Offset>;
  constexpr size_type shortest_hub = 256;
  constexpr size_type hub_over_mean = 16;
  const pattern_type pattern = a.pattern();
  const size_type nodes = pattern.row_count();
  const size_type entries = owner.total(pattern.entry_count());
  const size_type mean_length = ceil_div(entries, owner.total(owner.owned().count));
  const size_type hub_length = larger(shortest_hub, hub_over_mean * mean_length);

  const auto mode_sizes = tabulate<double>(
      exec, nodes, largest_in_block<double>{modes.values.data(), a.extent().rows * modes.count});
  auto strengths = make_buffer<float>(exec, pattern.entry_count());
  auto left_out = make_buffer<bool>(exec, nodes);
  saddle::for_each(exec, nodes,
                   measure_row<pattern_type>{pattern,
                                             {a.values().data(), a.extent().size()},
                                             {scaled, a.extent().size()},
                                             mode_sizes.data(),
                                             strengths.data(),
                                             left_out.data()});
  owner.share(exec, left_out.data());
  const dependence<pattern_type> depends{pattern, strengths.data(), left_out.data(),
                                         static_cast<float>(threshold), hub_length};
  const auto starts = sum_prefixes(exec, nodes, neighbourhood_size<pattern_type>{depends});
  auto neighbours = make_buffer<Index>(exec, starts.total);
  auto weights = make_buffer<float>(exec, starts.total);
  auto is_mutual = make_buffer<bool>(exec, starts.total);
  saddle::for_each(
      exec, nodes,
      list_neighbourhood<pattern_type>{depends, starts.before.data(), neighbours.data(),
                                       weights.data(), is_mutual.data()});
  auto offsets = tabulate<Offset>(exec, nodes + 1, element_at<size_type>{starts.before.data()});
  return {{private_pattern(nodes, std::move(offsets), std::move(neighbours)), std::move(weights)},
          std::move(is_mutual)};
}

}  // namespace saddle::detail::amg
