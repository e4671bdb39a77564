#pragma once

// Views of Eigen's vectors and matrices, and Eigen's maps of saddle's.
// Nothing here copies, waits or allocates.

#include <Eigen/Core>
#include <Eigen/SparseCore>

#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/index.hpp>
#include <saddle/interop/detail/eigen_support.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/dense.hpp>

namespace saddle {

/// A `host_view` of a vector, or of a segment, column or map. Throws unless its elements lie side
/// by side. Where Eigen makes it a contiguous range, the `view` of ranges takes it.
template <detail::eigen_dense Vector>
  requires(detail::eigen_vector_shaped<Vector> && !detail::host_range<Vector>)
host_view<detail::eigen_element<Vector>> view(Vector&& vector) {
  detail::require(vector.size() <= 1 || vector.innerStride() == 1,
                  "view: the elements of an Eigen vector must lie side by side, but are ",
                  vector.innerStride(), " apart");
  return {vector.data(), vector.size()};
}

/// A `dense_view` of a matrix in either order, or of a block or map. Throws unless the elements of
/// its rows or of its columns lie side by side.
template <detail::eigen_dense Matrix>
  requires(!detail::eigen_vector_shaped<Matrix>)
dense_view<detail::eigen_element<Matrix>, host_space> view(Matrix&& matrix) {
  const size_type rows = matrix.rows();
  const size_type columns = matrix.cols();
  const size_type down = matrix.rowStride();
  const size_type across = matrix.colStride();
  if (matrix.size() == 0) {
    return {{}, rows, columns};
  }
  const bool by_columns = down == 1 && across >= rows;
  detail::require(by_columns || (across == 1 && down >= columns),
                  "view: an Eigen matrix must be stored by rows or by columns, but this one of ",
                  rows, " x ", columns, " has strides of ", down, " and ", across);
  return {{matrix.data(), (rows - 1) * down + (columns - 1) * across + 1},
          rows,
          columns,
          by_columns ? dense_layout::column_major : dense_layout::row_major,
          by_columns ? across : down};
}

/// A `csr_view` of a row-major sparse matrix or map, or of the `transpose()` of a column-major one.
/// Throws unless it is compressed. Inserting an entry invalidates the view.
template <detail::eigen_sparse Matrix>
auto view(Matrix&& matrix) {
  static_assert(detail::eigen_flagged<Matrix, Eigen::RowMajorBit>,
                "a column-major matrix is its transpose in CSR: take view(a.transpose()), or "
                "declare the matrix with Eigen::RowMajor");
  using value = detail::eigen_element<Matrix>;
  using index = typename std::remove_cvref_t<Matrix>::StorageIndex;
  // Eigen's mutable accessors do not compile for an expression of a const matrix.
  const auto& stored = matrix;
  detail::require(stored.isCompressed(),
                  "view: the Eigen matrix is not compressed; call its makeCompressed() first");
  const size_type rows = stored.rows();
  const index* const offsets = stored.outerIndexPtr();
  const size_type entries = rows == 0 ? 0 : offsets[rows];
  detail::require(rows == 0 || offsets[0] == 0,
                  "view: a block of an Eigen sparse matrix must start at the first entry");
  return csr_view<value, host_space, index>{rows,
                                            stored.cols(),
                                            {offsets, rows == 0 ? 0 : rows + 1},
                                            {stored.innerIndexPtr(), entries},
                                            {const_cast<value*>(stored.valuePtr()), entries}};
}

/// A column vector, which is read-only if the view is.
template <element T>
[[nodiscard]] Eigen::Map<detail::eigen_matrix<T, 1>> as_eigen(host_view<T> vector) {
  return {vector.data(), vector.size()};
}

/// A matrix in either layout, which is read-only if the view is.
template <element T>
[[nodiscard]] auto as_eigen(dense_view<T, host_space> matrix) {
  using strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  return Eigen::Map<detail::eigen_matrix<T, Eigen::Dynamic>, Eigen::Unaligned, strides>{
      matrix.storage().data(), matrix.row_count(), matrix.column_count(),
      strides{matrix.column_stride(), matrix.row_stride()}};
}

/// A row-major sparse matrix, whose values may be changed if the view's may. Eigen has one type for
/// indices and offsets.
template <element T, index_integer Index>
[[nodiscard]] Eigen::Map<detail::eigen_csr<T, Index>> as_eigen(
    csr_view<T, host_space, Index, Index> a) {
  // A map of writable values wants writable indices, though it cannot insert or remove an entry.
  return {a.row_count(),
          a.column_count(),
          a.entry_count(),
          const_cast<Index*>(a.row_offsets().data()),
          const_cast<Index*>(a.columns().data()),
          a.values().data()};
}

}  // namespace saddle
