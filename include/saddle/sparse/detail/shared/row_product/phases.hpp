#pragma once

#include <string>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/executor_base.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/row_product/host/pattern.hpp>
#include <saddle/sparse/detail/row_product/host/values.hpp>
#include <saddle/sparse/detail/row_product/operands.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>
#include <saddle/sparse/detail/validation.hpp>

// The two phases of C = A B, with their checks. Row i of C is made of the rows of B that row i of A
// names: the first phase unites their columns, and the second adds their values.
namespace saddle::detail {

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/sparse.cuh>", unite_rows)
SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/sparse.cuh>", add_rows)

template <class A, class B>
void require_conformable(const A& a, const B& b, const char* call) {
  require(a.column_count() == b.row_count(), call, ": a is ", a.row_count(), " x ",
          a.column_count(), ", so b must have ", a.column_count(), " rows, but is ", b.row_count(),
          " x ", b.column_count());
}

template <class A, class B>
block_extent extent_of_product(const A& a, const B& b, const char* call) {
  require_conformable(a, b, call);
  require(a.extent().columns == b.extent().rows, call, ": a has blocks of ", a.extent().rows, " x ",
          a.extent().columns, ", so those of b must have ", a.extent().columns, " rows, but are ",
          b.extent().rows, " x ", b.extent().columns);
  return {a.extent().rows, b.extent().columns};
}

template <class Pattern>
struct length_of_row {
  Pattern pattern;

  SADDLE_HOST_DEVICE size_type operator()(size_type row) const {
    return pattern.row_offsets()[row + 1] - pattern.row_offsets()[row];
  }
};

/// A row of C is at least as long as each row of B that goes into it.
template <class Pattern>
struct least_length_of_row {
  Pattern a;
  length_of_row<Pattern> length_in_b;

  SADDLE_HOST_DEVICE size_type operator()(size_type row) const {
    size_type least = 0;
    for (size_type k = a.row_offsets()[row]; k < a.row_offsets()[row + 1]; ++k) {
      least = larger(least, length_in_b(a.columns()[k]));
    }
    return least;
  }
};

/// A full row in B can make C dense. This refuses that without counting its entries. Waits.
template <class Executor, class Pattern>
void refuse_hopeless_product(const Executor& exec, const Pattern& a, const Pattern& b,
                             const char* call) {
  using offset = typename Pattern::offset_type;
  const size_type allowance = largest<offset> / a.row_count();
  const length_of_row<Pattern> length_in_b{b};
  if (smaller(b.column_count(), b.entry_count()) > allowance &&
      saddle::reduce(exec, b.row_count(), size_type{0}, length_in_b, combine::max{}) > allowance) {
    const size_type least =
        saddle::reduce(exec, a.row_count(), size_type{0},
                       least_length_of_row<Pattern>{a, length_in_b}, combine::sum{});
    require_countable<offset>(least, call, "or more entries");
  }
}

/// Validates adopted arrays, allocates and waits.
template <class Executor, class Space, class Index, class Offset>
owned_pattern<Space, Index, Offset> pattern_of_product(const Executor& exec,
                                                       csr_pattern<Space, Index, Offset> a,
                                                       csr_pattern<Space, Index, Offset> b,
                                                       const char* call) {
  require_conformable(a, b, call);
  checked_pattern(exec, a, (std::string{call} + ": a").c_str());
  checked_pattern(exec, b, (std::string{call} + ": b").c_str());
  if (a.entry_count() == 0 || b.entry_count() == 0) {
    return {
        b.column_count(), make_zeroed<Offset>(exec, a.row_count() + 1), {}, fingerprint_from(0)};
  }
  refuse_hopeless_product(exec, a, b, call);
  return unite_rows(exec, a, b, call);
}

template <class Matrix, class T, class Space>
void require_apart_from_result(const Matrix& matrix, array_view<T, Space> result, const char* call,
                               const char* name) {
  require(!overlap(matrix.pattern().row_offsets(), result) &&
              !overlap(matrix.pattern().columns(), result),
          call, ": the pattern of ", name, " and the values of c overlap");
}

/// All that a refresh can check before it meets the terms. Only enqueues.
template <class Executor, class A, class B, class C>
void require_room_for_product(const Executor& exec, const A& a, const B& b, const C& c,
                              const char* call) {
  const block_extent extent = extent_of_product(a, b, call);
  require(c.row_count() == a.row_count() && c.column_count() == b.column_count(), call,
          ": the product is ", a.row_count(), " x ", b.column_count(), ", but c is ", c.row_count(),
          " x ", c.column_count());
  require(c.extent() == extent, call, ": the product has blocks of ", extent.rows, " x ",
          extent.columns, ", but those of c are ", c.extent().rows, " x ", c.extent().columns);
  require_apart(a.values(), c.values(), call, "a", "c");
  require_apart(b.values(), c.values(), call, "b", "c");
  require_apart_from_result(a, c.values(), call, "a");
  require_apart_from_result(b, c.values(), call, "b");
  require_apart_from_result(c, c.values(), call, "c");
  require_canonical(exec, a.pattern(), "refresh_product: a");
  require_canonical(exec, b.pattern(), "refresh_product: b");
  require_canonical(exec, c.pattern(), "refresh_product: c");
}

/// The operands have been checked. Only enqueues. CSR compiles none of the kernels for blocks.
template <class Executor, class A, class B, class C>
void multiply_values(const Executor& exec, const A& a, const B& b, const C& c, const char* call) {
  using value = typename C::value_type;
  if (c.row_count() == 0) {
    return;
  }
  const row_product<value, typename C::space, typename C::index_type, typename C::offset_type> job{
      a.pattern(),       b.pattern(),       c.pattern(),
      a.values().data(), b.values().data(), c.values().data()};
  if constexpr (requires { c.extent(); }) {
    with_extents<value>({a.extent().rows, a.extent().columns, b.extent().columns},
                        [&](auto extents) { add_rows(exec, job, extents, call); });
  } else {
    add_rows(exec, job, scalar_extents{}, call);
  }
}

}  // namespace saddle::detail
