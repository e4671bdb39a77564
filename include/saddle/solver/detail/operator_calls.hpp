#pragma once

#include <optional>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/operator_kinds.hpp>
#include <saddle/solver/detail/shared/solve_team.hpp>
#include <saddle/solver/operators.hpp>
#include <saddle/sparse/block_spmv.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>
#include <saddle/sparse/spmv.hpp>

// How a solver applies each kind of operator, and checks its shape.
namespace saddle::detail {

template <class Operator>
inline constexpr bool is_planned_matrix = false;

template <class T, class Space, class Index, class Offset>
inline constexpr bool is_planned_matrix<planned_matrix<T, Space, Index, Offset>> = true;

/// Whether an operator can leave its agreement on errors to the solver's next sum.
template <class Operator, class Executor, class T>
concept has_form_for_solves =
    requires(const Executor& exec, Operator& op, array_view<const T, space_of<Executor>> x,
             array_view<T, space_of<Executor>> y) { apply_within_solve(exec, op, x, y); };

template <class Executor, class Operator, class T, class Space>
void apply_operator(const Executor& exec, Operator& op, array_view<T, Space> x,
                    array_view<T, Space> y) {
  const array_view<const T, Space> input{x};
  if constexpr (stored_matrix<Operator, T, Space>) {
    saddle::spmv(exec, 1, op, input, 0, y);
  } else if constexpr (distributed_matrix<Operator, T, Space>) {
    team_of<Operator>::multiply(exec, op, input, y);
  } else if constexpr (distributed_operator<Operator> &&
                       has_form_for_solves<Operator, Executor, T>) {
    apply_within_solve(exec, op, input, y);
  } else {
    op(exec, input, y);
  }
}

template <class Executor, class Preconditioner>
std::optional<size_type> bad_row_of([[maybe_unused]] const Executor& exec,
                                    [[maybe_unused]] Preconditioner& m) {
  if constexpr (requires(std::optional<size_type> row) { row = m.first_bad_row(exec); }) {
    return m.first_bad_row(exec);
  } else {
    return std::nullopt;
  }
}

/// Checks as much as the operator shows of itself without being read.
template <class Operator, class T, class Space>
void require_operator_fits(const Operator& op, array_view<T, Space> x, const char* call,
                           const char* name) {
  if constexpr (distributed_operator<Operator>) {
    if constexpr (requires { op.owned_row_count(); }) {
      require(op.owned_row_count() == x.size(), call, ": this rank owns ", op.owned_row_count(),
              " rows of ", name, ", but the solver was made for ", x.size());
    }
  } else if constexpr (requires { op.row_count() + op.column_count(); }) {
    const auto rows = static_cast<size_type>(op.row_count());
    const auto columns = static_cast<size_type>(op.column_count());
    require(rows == x.size() && columns == x.size(), call, ": ", name, " is ", rows, " x ", columns,
            ", but the solver was made for ", x.size(), " x ", x.size(),
            rows == 0 ? "; has it been moved from?" : "");
  }
  if constexpr (diagonal_preconditioner<Operator>) {
    require_size(op.inverse_diagonal(), x.size(), call, "the preconditioner's diagonal");
  } else if constexpr (stored_matrix<Operator, T, Space>) {
    require_apart(op, x, call, "x");
  } else if constexpr (distributed_matrix<Operator, T, Space>) {
    team_of<Operator>::require_fit(op, x, call, name);
  } else if constexpr (is_planned_matrix<Operator>) {
    require(op.matrix().row_count() == x.size() && op.matrix().column_count() == x.size(), call,
            ": ", name, " is ", op.matrix().row_count(), " x ", op.matrix().column_count(),
            ", but its plan was made for ", x.size(), " x ", x.size());
    require_apart(op.matrix(), x, call, "x");
  }
}

}  // namespace saddle::detail
