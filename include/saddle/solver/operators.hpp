#pragma once

// What an iterative solver accepts as a matrix or as a preconditioner.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/operator_kinds.hpp>
#include <saddle/solver/detail/shared/solve_team.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/spmv_plan.hpp>

namespace saddle {

/// A matrix and its plan as an operator, such as a symmetric one from a stored triangle. It owns
/// neither, and reads the matrix's values anew in each product.
template <real_or_complex T, memory_space Space, index_integer Index = std::int32_t,
          offset_for<Index> Offset = Index>
class planned_matrix {
 public:
  using plan_type = spmv_plan<Space, Index, Offset>;
  using matrix_type = csr_view<const T, Space, Index, Offset>;

  planned_matrix(const plan_type& plan, matrix_type matrix) : plan_{&plan}, matrix_{matrix} {}

  /// A temporary plan would dangle.
  planned_matrix(const plan_type&&, matrix_type) = delete;

  [[nodiscard]] size_type row_count() const noexcept { return plan_->row_count(); }
  [[nodiscard]] size_type column_count() const noexcept { return plan_->column_count(); }
  [[nodiscard]] const plan_type& plan() const noexcept { return *plan_; }
  [[nodiscard]] matrix_type matrix() const noexcept { return matrix_; }

  /// y = A x. Only enqueues: no wait and no allocation. Repeats as `spmv_plan` does.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, Space> x,
                                    array_view<T, Space> y) const {
    plan_->multiply(exec, 1, matrix_, x, 0, y);
  }

 private:
  const plan_type* plan_;
  matrix_type matrix_;
};

template <class T, class Space, class Index, class Offset>
planned_matrix(const spmv_plan<Space, Index, Offset>&, csr_view<T, Space, Index, Offset>)
    -> planned_matrix<std::remove_const_t<T>, Space, Index, Offset>;

/// A `csr_view`, a `block_csr_view`, an `mpi::matrix`, or anything for which `op(exec, x, y)` sets
/// y to the product with x in the order of the executor's stream. It is called on the host, so it
/// may wait, allocate and throw. x and y never overlap, and y may hold anything before the call.
template <class Operator, class Executor, class T>
concept linear_operator =
    executor<Executor> &&
    (detail::stored_matrix<Operator, T, space_of<Executor>> ||
     detail::distributed_matrix<Operator, T, space_of<Executor>> ||
     std::invocable<Operator&, const Executor&, array_view<const T, space_of<Executor>>,
                    array_view<T, space_of<Executor>>>);

/// An operator whose `communicator()` gives an `mpi::communicator`, over whose ranks its vectors
/// are spread. With such a matrix, a solve is collective.
template <class Operator>
concept distributed_operator = detail::names_ranks<Operator>;

/// A preconditioner may be each rank's own. But beside a matrix that names no ranks, a distributed
/// one would have each rank sum alone: wrap such a matrix in `mpi::collective_operator`.
template <class Preconditioner, class Operator, class Executor, class T>
concept preconditioner_for =
    linear_operator<Preconditioner, Executor, T> &&
    (distributed_operator<Operator> || !distributed_operator<Preconditioner>);

/// An operator that declares `static constexpr bool is_diagonal = true`. Its product multiplies by
/// the view `inverse_diagonal()`, so a solver can fuse that into its own passes.
template <class Operator>
concept diagonal_preconditioner = std::remove_cvref_t<Operator>::is_diagonal;

/// An operator that declares `static constexpr bool is_costly = true`. A product costs more than a
/// wait, so by default a solve looks after each iteration, and enqueues none too many.
template <class Operator>
concept costly_operator = std::remove_cvref_t<Operator>::is_costly;

}  // namespace saddle
