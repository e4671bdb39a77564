#pragma once

#include <concepts>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>

namespace saddle::detail {

/// A host thread copies a whole block. Device threads take a value each, to coalesce.
template <class T, class Space, class Index, class Offset>
struct copy_transposed {
  static constexpr bool by_blocks = std::same_as<Space, host_space>;

  block_csr_view<const T, Space, Index, Offset> from;
  const Offset* sources;
  T* to;

  SADDLE_HOST_DEVICE void operator()(size_type item) const {
    const auto [rows, columns] = from.extent();
    const int size = rows * columns;
    if (size == 1) {
      to[item] = from.values()[sources[item]];
    } else if constexpr (by_blocks) {
      const T* const block = from.block(sources[item]);
      for (int column = 0; column < columns; ++column) {
        for (int row = 0; row < rows; ++row) {
          to[item * size + column * rows + row] = block[row * columns + column];
        }
      }
    } else {
      const int within = static_cast<int>(item % size);
      to[item] = from.block(sources[item / size])[within % rows * columns + within / rows];
    }
  }
};

/// The transpose of `from` without its blocks whose `new_rows` are negative. The others go to those
/// of `row_count` rows. The pattern must be canonical. Allocates and waits.
template <class T, class Space, class Index, class Offset, class Executor>
block_csr_matrix<T, Space, Index, Offset> transpose_blocks(
    const Executor& exec, block_csr_view<const T, Space, Index, Offset> from,
    array_view<const Index, Space> new_rows, size_type row_count, const char* call) {
  const size_type column_count = from.pattern().row_count();
  const auto old_rows = entry_rows(exec, from.pattern(), from.block_count());
  auto groups = group_triplets<Offset>(
      exec, coo_pattern<Space, Index>{row_count, column_count, new_rows, view(old_rows)},
      {.skip_negative = true}, orientation::by_rows, call);
  auto values = make_buffer<T>(exec, groups.items.size() * from.extent().size());
  using copier = copy_transposed<T, Space, Index, Offset>;
  saddle::for_each(exec, copier::by_blocks ? groups.items.size() : values.size(),
                   copier{from, groups.items.data(), values.data()});
  return {take_pattern(groups, column_count),
          {from.extent().columns, from.extent().rows},
          std::move(values)};
}

}  // namespace saddle::detail
