#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/memory_space.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/detail/shared/blocks/fixed_extent.hpp>

// Visits the blocks of a matrix, with loops of constant length for the usual extents.
namespace saddle::detail::amg {

inline constexpr int block_limit = multigrid_options::block_limit;

/// Those of scalar problems, and of elasticity in three dimensions with its six rigid modes.
using usual_extents = extent_list<fixed_extent<1, 1>, fixed_extent<3, 3>, fixed_extent<3, 6>,
                                  fixed_extent<6, 3>, fixed_extent<6, 6>>;

/// Those of them that a finest level has.
using usual_node_extents = extent_list<fixed_extent<1, 1>, fixed_extent<3, 3>>;

/// The length of an array that holds one row of a block.
template <class Extent>
inline constexpr int most_columns = block_limit;

template <int Rows, int Columns>
inline constexpr int most_columns<fixed_extent<Rows, Columns>> = Columns;

/// Threads that share a row. Neighbouring GPU threads then read neighbouring entries.
template <memory_space Space>
inline constexpr int lanes_per_row = std::same_as<Space, host_space> ? 1 : 8;

template <class Pattern, class Body>
struct visit_row_share {
  Pattern pattern;
  Body body;

  SADDLE_HOST_DEVICE void operator()(size_type thread) const {
    constexpr int lanes = lanes_per_row<typename Pattern::space>;
    const size_type row = thread / lanes;
    const size_type end = pattern.row_offsets()[row + 1];
    for (size_type slot = pattern.row_offsets()[row] + thread % lanes; slot < end; slot += lanes) {
      body(row, size_type{pattern.columns()[slot]}, slot);
    }
  }
};

/// Calls `body(row, column, slot)` for each entry. Only enqueues.
template <class Executor, class Pattern, class Body>
void for_each_entry(const Executor& exec, const Pattern& pattern, const Body& body) {
  saddle::for_each(exec, pattern.row_count() * lanes_per_row<typename Pattern::space>,
                   visit_row_share<Pattern, Body>{pattern, body});
}

}  // namespace saddle::detail::amg
