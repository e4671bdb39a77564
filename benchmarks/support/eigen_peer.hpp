#pragma once

// Views between saddle's CSR and Eigen's, if CMake found Eigen.

#ifdef SADDLE_WITH_EIGEN

#include <Eigen/SparseCore>

#include <saddle/sparse/csr.hpp>

namespace saddle::bench {

using eigen_csr = Eigen::SparseMatrix<double, Eigen::RowMajor>;

inline Eigen::Map<const eigen_csr> eigen_view_of(csr_view<const double, host_space> a) {
  return {a.row_count(),          a.column_count(),   a.entry_count(),
          a.row_offsets().data(), a.columns().data(), a.values().data()};
}

inline csr_view<const double, host_space> csr_view_of(const eigen_csr& a) {
  return {a.rows(),
          a.cols(),
          {a.outerIndexPtr(), a.rows() + 1},
          {a.innerIndexPtr(), a.nonZeros()},
          {a.valuePtr(), a.nonZeros()}};
}

}  // namespace saddle::bench

#endif
