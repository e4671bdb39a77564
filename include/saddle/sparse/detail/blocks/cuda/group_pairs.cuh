#pragma once

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/detail/blocks/node_pairs.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/options.hpp>

// The GPU lists a mesh's pairs of nodes as triplets, so that one compiled planner serves both.
namespace saddle::detail {

template <index_integer Index>
struct list_node_pair {
  const Index* nodes;
  size_type per_element;
  Index* rows;
  Index* columns;

  __device__ void operator()(size_type pair) const {
    const size_type corner = pair / per_element;
    rows[pair] = nodes[corner];
    columns[pair] = nodes[corner - corner % per_element + pair % per_element];
  }
};

template <index_integer Offset, index_integer Index>
grouping<Index, Offset, device_space> group_node_pairs(
    const cuda_executor& exec, const mesh_corners<device_space, Index>& mesh, const char* call) {
  auto rows = make_buffer<Index>(exec, mesh.pair_count());
  auto columns = make_buffer<Index>(exec, mesh.pair_count());
  saddle::for_each(
      exec, mesh.pair_count(),
      list_node_pair<Index>{mesh.nodes.data(), mesh.per_element, rows.data(), columns.data()});
  const assembly_options options{.base = mesh.rule.base == 1 ? index_base::one : index_base::zero,
                                 .skip_negative = mesh.rule.skip_negative,
                                 .reserve_diagonal = mesh.reserve_diagonal};
  return group_triplets<Offset>(
      exec, coo_pattern{mesh.node_count(), mesh.node_count(), view(rows), view(columns)}, options,
      orientation::by_rows, call);
}

}  // namespace saddle::detail
