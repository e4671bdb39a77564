#pragma once

// Fixes some unknowns of a linear system at given values, as a Dirichlet condition does.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/extent_checks.hpp>
#include <saddle/sparse/detail/products/fixing.hpp>
#include <saddle/sparse/detail/shared/matrix_rows.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// Fixes some unknowns of A x = b, and keeps a symmetric A symmetric. Move-only.
///
/// The plan keeps the columns that it clears, for the last four matrices, and uses them again while
/// a matrix's fixed rows and columns are just as it left them. Two kinds of misuse throw on the
/// host, and on CUDA give NaN in the fixed rows of `rhs`: a cleared matrix that the plan has no
/// record of as it is now, and a repeated unknown with two values.
///
/// Threads and streams may share a plan. They take turns, unless each call brings a `workspace`.
template <memory_space Space, index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class fixing_plan {
 public:
  using space = Space;

  fixing_plan() = default;

  /// `fixed` lists the unknowns, and may repeat one. Each needs a stored diagonal entry. `form` is
  /// `as_stored`, or `symmetric` for one triangle. It reads the pattern once, and otherwise costs
  /// by the fixed rows and columns. Allocates and waits.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET fixing_plan(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                                std::type_identity_t<array_view<const Index, Space>> fixed,
                                matrix_form form = matrix_form::as_stored)
      : planned_{exec, pattern, "fixing_plan"} {
    constexpr const char* call = "fixing_plan";
    detail::require_square(pattern, call);
    detail::require(form == matrix_form::as_stored || form == matrix_form::symmetric, call,
                    ": form must be as_stored or symmetric");
    fixer_ = {exec, pattern, 1, fixed, form == matrix_form::symmetric, call};
  }

  /// For a whole matrix of square blocks. `fixed` counts scalars, and may take part of a block.
  /// Allocates and waits.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET fixing_plan(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                                block_extent extent,
                                std::type_identity_t<array_view<const Index, Space>> fixed)
      : planned_{exec, pattern, "fixing_plan"}, extent_{extent} {
    constexpr const char* call = "fixing_plan";
    detail::require_extent(extent, call);
    detail::require(extent.rows == extent.columns, call, ": the blocks must be square, but are ",
                    extent.rows, " x ", extent.columns);
    detail::require_square(pattern, call);
    detail::require_countable<Index>(detail::scalars_in(pattern.row_count(), extent.rows, call),
                                     call, "unknowns");
    detail::require_countable<Offset>(
        detail::scalars_in(pattern.entry_count(), extent.size(), call), call, "values");
    fixer_ = {exec, pattern, extent.rows, fixed, false, call};
  }

  /// All the memory that the plan holds.
  [[nodiscard]] std::size_t bytes() const noexcept { return planned_.bytes() + fixer_.bytes(); }

  /// The least workspace that a call accepts.
  [[nodiscard]] size_type workspace_bytes() const noexcept { return fixer_.workspace_bytes(); }

  /// Subtracts the fixed columns, times `fixed_values`, from `rhs`. Then it clears the fixed rows
  /// and columns, and leaves the equations `diagonal` x = `diagonal` value. Only enqueues: no wait
  /// and no allocation. Repeats as `spmv_plan` does.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void apply(const Executor& exec, array_view<U, Space> fixed_values,
                               csr_view<T, Space, Index, Offset> a, array_view<T, Space> rhs,
                               detail::coefficient_for<T, Space> diagonal = 1,
                               std::optional<array_view<std::byte, Space>> workspace = {}) const {
    apply(exec, fixed_values, block_csr_view<T, Space, Index, Offset>{a}, rhs, diagonal, workspace);
  }

  /// The same for blocks.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void apply(const Executor& exec, array_view<U, Space> fixed_values,
                               block_csr_view<T, Space, Index, Offset> a, array_view<T, Space> rhs,
                               detail::coefficient_for<T, Space> diagonal = 1,
                               std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "fixing_plan::apply";
    require_operands<T>(exec, fixed_values, a, rhs, diagonal, workspace, call);
    detail::require_apart(fixed_values, a.values(), call, "fixed_values", "the matrix");
    detail::require_coefficient(diagonal, a.values(), call, "diagonal");
    T* const values = a.values().data();
    fixer_.run(exec,
               detail::fixing_operands<T, Space>{fixed_values.data(), values, values, rhs.data(),
                                                 diagonal},
               workspace, call);
  }

  /// Changes `rhs` as `apply` would, and leaves the matrix as it is. For a matrix that `apply` has
  /// cleared, the diagonal is the one that it left, and `diagonal` is not used. Only enqueues: no
  /// wait and no allocation. Repeats as `spmv_plan` does.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U,
            detail::readable_as<T> V>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void apply_to_rhs(
      const Executor& exec, array_view<U, Space> fixed_values, csr_view<V, Space, Index, Offset> a,
      array_view<T, Space> rhs, detail::coefficient_for<T, Space> diagonal = 1,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    apply_to_rhs(exec, fixed_values, block_csr_view<V, Space, Index, Offset>{a}, rhs, diagonal,
                 workspace);
  }

  /// The same for blocks.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U,
            detail::readable_as<T> V>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void apply_to_rhs(
      const Executor& exec, array_view<U, Space> fixed_values,
      block_csr_view<V, Space, Index, Offset> a, array_view<T, Space> rhs,
      detail::coefficient_for<T, Space> diagonal = 1,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "fixing_plan::apply_to_rhs";
    require_operands<T>(exec, fixed_values, a, rhs, diagonal, workspace, call);
    fixer_.run(exec,
               detail::fixing_operands<T, Space>{fixed_values.data(), a.values().data(), nullptr,
                                                 rhs.data(), diagonal},
               workspace, call);
  }

 private:
  template <class T, class Executor>
  SADDLE_PER_TARGET void require_operands(const Executor& exec,
                                          array_view<const T, Space> fixed_values,
                                          block_csr_view<const T, Space, Index, Offset> a,
                                          array_view<T, Space> rhs,
                                          const coefficient<T, Space>& diagonal,
                                          detail::optional_workspace<Space> workspace,
                                          const char* call) const {
    planned_.require_same(exec, a.pattern(), call);
    detail::require(a.extent() == extent_, call, ": the matrix has blocks of ", a.extent().rows,
                    " x ", a.extent().columns, ", but the plan was made for ", extent_.rows, " x ",
                    extent_.columns);
    detail::require_size(rhs, a.row_count(), call, "rhs");
    detail::require_apart(a, rhs, call, "rhs");
    detail::require_input(fixed_values, fixer_.fixed_count(), rhs, call, "fixed_values");
    detail::require_coefficient(diagonal, rhs, call, "diagonal");
    detail::workspace_check<Space>{workspace, call}
        .apart_from(a.values(), "the matrix")
        .apart_from(a.pattern().columns(), "the matrix")
        .apart_from(a.pattern().row_offsets(), "the matrix")
        .apart_from(fixed_values, "fixed_values")
        .apart_from(rhs, "rhs")
        .apart_from(diagonal.values(), "diagonal");
  }

  detail::planned_pattern<Space> planned_;
  block_extent extent_;
  detail::unknown_fixer<Space, Index, Offset> fixer_;
};

}  // namespace saddle
