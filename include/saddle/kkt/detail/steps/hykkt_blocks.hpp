#pragma once

#include <concepts>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/shared/factor_stages.hpp>
#include <saddle/direct/sparse_cholesky.hpp>
#include <saddle/solver/conjugate_gradients.hpp>
#include <saddle/sparse/assembly_plan.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/options.hpp>
#include <saddle/sparse/rearrange.hpp>
#include <saddle/sparse/spmv_plan.hpp>
#include <saddle/vector/elementwise.hpp>

namespace saddle::detail {

/// A copy of one block of a matrix, which can follow its values.
template <memory_space Space, index_integer Index, index_integer Offset>
class block_copy {
 public:
  template <class Executor>
  block_copy(const Executor& exec, csr_pattern<Space, Index, Offset> whole, matrix_block block)
      : plan_{saddle::plan_submatrix(exec, whole, block)},
        values_{exec, plan_.pattern().entry_count()} {}

  template <class Executor>
  void refresh(const Executor& exec, array_view<const double, Space> whole) {
    plan_.refresh(exec, whole, view(values_));
  }

  [[nodiscard]] csr_view<const double, Space, Index, Offset> matrix() const {
    return {plan_.pattern(), view(values_)};
  }

 private:
  assembly_plan<Space, Index, Offset> plan_;
  buffer<double, Space> values_;
};

/// The blocks of [K J^T; J -D], their products, and the vectors of one solve.
template <memory_space Space, index_integer Index, index_integer Offset>
struct hykkt_blocks {
  using block = block_copy<Space, Index, Offset>;
  using product = spmv_plan<Space, Index, Offset>;

  template <class Executor>
  hykkt_blocks(const Executor& exec, const factor_stages& checked,
               csr_pattern<Space, Index, Offset> whole, kkt::triangle stored, size_type n,
               size_type m)
      : stages{checked},
        upper{stored == kkt::triangle::upper},
        leading{exec, whole, {0, 0, n, n}},
        coupling{exec, whole, upper ? matrix_block{0, n, n, m} : matrix_block{n, 0, m, n}},
        trailing{exec, whole, {n, n, m, m}},
        j{exec, coupling.matrix(), upper ? matrix_form::transposed : matrix_form::as_stored},
        j_transposed{exec, coupling.matrix(),
                     upper ? matrix_form::as_stored : matrix_form::transposed},
        minus_d{exec, trailing.matrix(),
                stored == kkt::triangle::full ? matrix_form::as_stored : matrix_form::symmetric},
        force{exec, n},
        response{exec, n},
        primal{exec, n},
        side{exec, m},
        dual{exec, m},
        cg{exec, m} {}

  factor_stages stages;
  bool upper;
  block leading;
  block coupling;
  block trailing;
  product j;
  product j_transposed;
  product minus_d;
  buffer<double, Space> force;     // J^T times a vector
  buffer<double, Space> response;  // K^-1 times that
  buffer<double, Space> primal;    // K^-1 times the first part of the right-hand side
  buffer<double, Space> side;      // the right-hand side for the complement
  buffer<double, Space> dual;      // its solution
  conjugate_gradients<double, Space> cg;
};

/// Solves with K. Cholesky never replans, so it has no reason to wait.
template <class Executor, class Inner, class Space>
void solve_leading(const Executor& exec, Inner& inner, array_view<const double, Space> rhs,
                   array_view<double, Space> solution) {
  if constexpr (std::same_as<Inner, sparse_cholesky<Space>>) {
    inner.solve_factored(exec, rhs, solution);
  } else {
    inner.solve(exec, rhs, solution);
  }
}

/// The operator J K^-1 J^T + D, for one solve that starts from `dual` = 0. It leaves K^-1 J^T x in
/// `response`.
template <class Inner, class Blocks>
struct schur_complement {
  Inner* inner;
  Blocks* own;
  bool has_run = false;

  template <class Executor, class Space>
  void operator()(const Executor& exec, array_view<const double, Space> x,
                  array_view<double, Space> y) {
    if (!std::exchange(has_run, true) && x.data() == own->dual.data()) {
      saddle::fill(exec, 0, y);  // the product with the guess needs no solve
      return;
    }
    own->j_transposed.multiply(exec, 1, own->coupling.matrix(), x, 0, view(own->force));
    solve_leading(exec, *inner, view(std::as_const(own->force)), view(own->response));
    own->j.multiply(exec, 1, own->coupling.matrix(), view(own->response), 0, y);
    own->minus_d.multiply(exec, -1, own->trailing.matrix(), x, 1, y);
  }
};

}  // namespace saddle::detail
