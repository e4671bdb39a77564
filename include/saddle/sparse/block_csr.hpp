#pragma once

// Matrices whose entries are dense blocks of one extent: a view, and an owner.

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/extent_checks.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>

namespace saddle {

/// A CSR pattern with a dense block for each entry. Blocks are row-major, and lie end to end in
/// the pattern's order. `T` is const for read-only values. It owns nothing, is trivially copyable
/// and is usable in kernels.
///
/// `row_count` and `column_count` count scalars, as the vectors of a product do. The pattern and
/// its arrays count blocks.
template <element T, memory_space Space, index_integer Index = std::int32_t,
          offset_for<Index> Offset = Index>
class block_csr_view {
 public:
  using value_type = std::remove_const_t<T>;
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;
  using pattern_type = csr_pattern<Space, Index, Offset>;

  constexpr block_csr_view() = default;

  /// Adopts the caller's arrays, checking only the extent and the lengths.
  block_csr_view(pattern_type pattern, block_extent extent, array_view<T, Space> values)
      : pattern_{pattern}, extent_{extent}, values_{values} {
    detail::require_block_values(pattern, extent, values, "block_csr_view");
  }

  /// A CSR matrix is one of 1 x 1 blocks.
  explicit block_csr_view(csr_view<T, Space, Index, Offset> scalars) noexcept
      : pattern_{scalars.pattern()}, values_{scalars.values()} {}

  /// A writable view converts to a read-only one.
  template <element U>
    requires std::same_as<const U, T>
  SADDLE_HOST_DEVICE block_csr_view(block_csr_view<U, Space, Index, Offset> other) noexcept
      : pattern_{other.pattern()}, extent_{other.extent()}, values_{other.values()} {}

  [[nodiscard]] SADDLE_HOST_DEVICE pattern_type pattern() const noexcept { return pattern_; }
  [[nodiscard]] SADDLE_HOST_DEVICE block_extent extent() const noexcept { return extent_; }
  [[nodiscard]] SADDLE_HOST_DEVICE array_view<T, Space> values() const noexcept { return values_; }

  [[nodiscard]] SADDLE_HOST_DEVICE size_type row_count() const noexcept {
    return pattern_.row_count() * extent_.rows;
  }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type column_count() const noexcept {
    return pattern_.column_count() * extent_.columns;
  }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type block_count() const noexcept {
    return pattern_.entry_count();
  }

  /// The first value of the block in one of the pattern's slots.
  [[nodiscard]] SADDLE_HOST_DEVICE T* block(size_type slot) const noexcept {
    return values_.data() + slot * extent_.size();
  }

  /// The value in a scalar row and column, or zero where no block is stored. Valid only where the
  /// memory is.
  [[nodiscard]] SADDLE_HOST_DEVICE value_type value_at(size_type row,
                                                       size_type column) const noexcept {
    const Offset slot =
        row < 0 || column < 0 ? -1 : pattern_.find(row / extent_.rows, column / extent_.columns);
    return slot < 0 ? detail::zero<value_type>()
                    : block(slot)[row % extent_.rows * extent_.columns + column % extent_.columns];
  }

 private:
  pattern_type pattern_;
  block_extent extent_;
  array_view<T, Space> values_;
};

template <class T, class Space, class Index, class Offset>
block_csr_view(csr_pattern<Space, Index, Offset>, block_extent, array_view<T, Space>)
    -> block_csr_view<T, Space, Index, Offset>;

/// Owns a block CSR matrix. Its values may change and its pattern may not. Move-only; a matrix that
/// has been moved from has no rows.
template <element T, memory_space Space, index_integer Index = std::int32_t,
          offset_for<Index> Offset = Index>
class block_csr_matrix {
 public:
  using value_type = T;
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;

  block_csr_matrix() = default;

  /// A copy of a matrix in this space or on the host. Adopted arrays must pass `validate`.
  /// Allocates, and waits if the arrays are adopted or on the host.
  template <executor_for<Space> Executor, detail::readable_as<T> U, memory_space From>
  SADDLE_PER_TARGET block_csr_matrix(const Executor& exec,
                                     block_csr_view<U, From, Index, Offset> from)
      : pattern_{exec, from.pattern(), "block_csr_matrix"},
        extent_{from.extent()},
        values_{to_buffer(exec, from.values())} {}

  /// For the library, whose own patterns need no validation.
  block_csr_matrix(detail::owned_pattern<Space, Index, Offset>&& blocks, block_extent extent,
                   buffer<T, Space>&& values)
      : pattern_{std::move(blocks)}, extent_{extent}, values_{std::move(values)} {
    detail::require_block_values(pattern(), extent, view(values_), "block_csr_matrix");
  }

  [[nodiscard]] csr_pattern<Space, Index, Offset> pattern() const { return pattern_.pattern(); }
  [[nodiscard]] block_extent extent() const noexcept { return extent_; }
  [[nodiscard]] array_view<T, Space> values() noexcept { return view(values_); }
  [[nodiscard]] array_view<const T, Space> values() const noexcept { return view(values_); }

  [[nodiscard]] size_type row_count() const noexcept { return pattern_.row_count() * extent_.rows; }
  [[nodiscard]] size_type column_count() const noexcept {
    return pattern_.column_count() * extent_.columns;
  }
  [[nodiscard]] size_type block_count() const noexcept { return pattern_.entry_count(); }

 private:
  detail::owned_pattern<Space, Index, Offset> pattern_;
  block_extent extent_;
  buffer<T, Space> values_;
};

template <executor Executor, class T, class From, class Index, class Offset>
block_csr_matrix(const Executor&, block_csr_view<T, From, Index, Offset>)
    -> block_csr_matrix<std::remove_const_t<T>, space_of<Executor>, Index, Offset>;

template <element T, memory_space Space, index_integer Index, offset_for<Index> Offset>
block_csr_view<T, Space, Index, Offset> view(block_csr_matrix<T, Space, Index, Offset>& owner) {
  return {owner.pattern(), owner.extent(), owner.values()};
}

template <element T, memory_space Space, index_integer Index, offset_for<Index> Offset>
block_csr_view<const T, Space, Index, Offset> view(
    const block_csr_matrix<T, Space, Index, Offset>& owner) {
  return {owner.pattern(), owner.extent(), owner.values()};
}

/// A view of a temporary would dangle.
template <element T, memory_space Space, index_integer Index, offset_for<Index> Offset>
void view(const block_csr_matrix<T, Space, Index, Offset>&&) = delete;

}  // namespace saddle
