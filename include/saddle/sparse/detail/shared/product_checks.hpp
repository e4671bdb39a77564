#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/shape.hpp>

namespace saddle::detail {

/// For a `csr_view`, a `csr_batch_view` or a `block_csr_view`.
template <class Matrix, class U, class Space>
void require_apart(const Matrix& a, array_view<U, Space> other, const char* call,
                   const char* name) {
  require(!overlap(a.values(), other) && !overlap(a.pattern().columns(), other) &&
              !overlap(a.pattern().row_offsets(), other),
          call, ": the matrix and ", name, " overlap");
}

template <class T, class U, class Space>
void require_coefficient(const coefficient<T, Space>& given, array_view<U, Space> result,
                         const char* call, const char* name) {
  if (given.is_view()) {
    require_input(given.values(), 1, result, call, name);
  }
}

/// Refuses a caller's workspace that shares memory with an argument.
template <memory_space Space>
struct workspace_check {
  optional_workspace<Space> workspace;
  const char* call;

  template <class T>
  workspace_check& apart_from(array_view<T, Space> array, const char* name) {
    if (workspace) {
      require_apart(array, *workspace, call, name, "workspace");
    }
    return *this;
  }

  template <class Matrix>
  workspace_check& apart_from(const Matrix& a) {
    if (workspace) {
      require_apart(a, *workspace, call, "workspace");
    }
    return *this;
  }
};

template <class T, class Space>
array_view<T, Space> storage_of(array_view<T, Space> vector) {
  return vector;
}

template <class T, class Space>
array_view<T, Space> storage_of(dense_view<T, Space> matrix) {
  return matrix.storage();
}

template <class Space, class Coefficient, class Matrix, class X, class Y>
void require_product_workspace(optional_workspace<Space> workspace, const Coefficient& alpha,
                               const Matrix& a, X x, const Coefficient& beta, Y y,
                               const char* call) {
  workspace_check<Space>{workspace, call}
      .apart_from(a)
      .apart_from(storage_of(x), "x")
      .apart_from(storage_of(y), "y")
      .apart_from(alpha.values(), "alpha")
      .apart_from(beta.values(), "beta");
}

/// The operands of y = alpha A x + beta y, checked, as an entry function and a store.
template <real_or_complex T, memory_space Space, bool Strided>
struct product_operands {
  times_vector<T, Strided> entry;
  update_vector<T, Space, Strided> store;
  size_type sets;
};

template <class T, class Space, class Matrix>
void require_product_apart(const coefficient<T, Space>& alpha, const Matrix& a,
                           array_view<const T, Space> x, const coefficient<T, Space>& beta,
                           array_view<T, Space> y, const char* call) {
  require_coefficient(alpha, y, call, "alpha");
  require_coefficient(beta, y, call, "beta");
  require_apart(x, y, call, "x", "y");
  require_apart(a, y, call, "y");
}

template <class T, class U, class Space, class Matrix>
product_operands<T, Space, false> checked_operands(shape applied, coefficient<T, Space> alpha,
                                                   const Matrix& a, array_view<U, Space> x,
                                                   coefficient<T, Space> beta,
                                                   array_view<T, Space> y, const char* call) {
  require_size(x, applied.columns, call, "x");
  require_size(y, applied.rows, call, "y");
  require_product_apart<T, Space>(alpha, a, x, beta, y, call);
  return {{{x.data()}}, {alpha, beta, {y.data()}}, 1};
}

template <class T, class U, class Space, class Matrix>
product_operands<T, Space, true> checked_operands(shape applied, coefficient<T, Space> alpha,
                                                  const Matrix& a, dense_view<U, Space> x,
                                                  coefficient<T, Space> beta,
                                                  dense_view<T, Space> y, const char* call) {
  require(x.row_count() == applied.columns && y.row_count() == applied.rows &&
              x.column_count() == y.column_count(),
          call, ": a ", applied.rows, " x ", applied.columns, " matrix times an x of ",
          x.row_count(), " x ", x.column_count(), " cannot give a y of ", y.row_count(), " x ",
          y.column_count());
  require_product_apart<T, Space>(alpha, a, x.storage(), beta, y.storage(), call);
  return {{{x.storage().data(), x.column_stride(), x.row_stride()}},
          {alpha, beta, {y.storage().data(), y.column_stride(), y.row_stride()}},
          y.column_count()};
}

}  // namespace saddle::detail
