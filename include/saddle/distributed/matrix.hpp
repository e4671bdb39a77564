#pragma once

// A sparse matrix whose rows are spread over MPI ranks.

#include <memory>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/split_pattern.hpp>
#include <saddle/distributed/slice.hpp>
#include <saddle/sparse/csr.hpp>

namespace saddle::mpi {

/// One rank's rows of a matrix, as two CSR blocks with local indices. The owned block has the
/// columns whose elements of x this rank holds, and the ghost block has the others. It comes from
/// `assembly_plan::assemble`, and shares that plan's pattern, which lives as long as either.
/// Nothing here communicates, waits or allocates. Move-only.
template <element T, memory_space Space>
class matrix {
 public:
  using value_type = T;
  using space = Space;

  matrix() = default;

  /// For the library.
  matrix(std::shared_ptr<const detail::ranks::split_pattern<Space>> pattern,
         buffer<T, Space>&& values)
      : communicator_{pattern->neighbours.messages().team()},
        pattern_{std::move(pattern)},
        values_{std::make_shared<buffer<T, Space>>(std::move(values))} {}

  matrix(matrix&&) noexcept = default;
  matrix& operator=(matrix&&) noexcept = default;
  ~matrix() = default;

  [[nodiscard]] const mpi::communicator& communicator() const noexcept { return communicator_; }

  [[nodiscard]] size_type global_row_count() const { return pattern_of(*this).rows.total(); }
  [[nodiscard]] size_type global_column_count() const { return pattern_of(*this).columns.total(); }

  /// This rank's part of y, and of x, in y = A x.
  [[nodiscard]] slice owned_rows() const { return pattern_of(*this).rows.own(); }
  [[nodiscard]] slice owned_columns() const { return pattern_of(*this).columns.own(); }
  [[nodiscard]] size_type owned_row_count() const { return owned_rows().size; }

  /// Its column j is global column `owned_columns().first + j`.
  [[nodiscard]] csr_view<T, Space> owned_block() { return owned_part(values()); }
  [[nodiscard]] csr_view<const T, Space> owned_block() const { return owned_part(values()); }

  /// Its column j is global column `ghost_columns()[j]`.
  [[nodiscard]] csr_view<T, Space> ghost_block() { return ghost_part(values()); }
  [[nodiscard]] csr_view<const T, Space> ghost_block() const { return ghost_part(values()); }

  /// Ascending.
  [[nodiscard]] array_view<const size_type, Space> ghost_columns() const {
    return view(pattern_of(*this).ghost_columns);
  }

  /// Those of the owned block, and then those of the ghost block.
  [[nodiscard]] array_view<T, Space> values() noexcept {
    return values_ ? view(*values_) : array_view<T, Space>{};
  }
  [[nodiscard]] array_view<const T, Space> values() const noexcept {
    return values_ ? view(*values_) : array_view<T, Space>{};
  }

  /// For the library.
  friend const detail::ranks::split_pattern<Space>& pattern_of(const matrix& a) {
    detail::require(a.pattern_ != nullptr, "the matrix has been moved from, or never assembled");
    return *a.pattern_;
  }

  /// For the library: it follows the matrix through moves, and expires with it.
  friend std::weak_ptr<const void> identity_of(const matrix& a) noexcept { return a.values_; }

 private:
  friend struct detail::ranks::matrix_access;

  template <class U>
  [[nodiscard]] csr_view<U, Space> owned_part(array_view<U, Space> all) const {
    const auto& block = pattern_of(*this).owned;
    return {block, all.subview(0, block.entry_count())};
  }

  template <class U>
  [[nodiscard]] csr_view<U, Space> ghost_part(array_view<U, Space> all) const {
    const auto& block = pattern_of(*this).ghost;
    return {block, all.subview(all.size() - block.entry_count(), block.entry_count())};
  }

  mpi::communicator communicator_;
  std::shared_ptr<const detail::ranks::split_pattern<Space>> pattern_;
  std::shared_ptr<buffer<T, Space>> values_;
};

}  // namespace saddle::mpi
