#pragma once

// Planned products of vectors with a sparse matrix or its transpose, and the norms of its rows.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/csr_batch.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/detail/products/scenario_products.hpp>
#include <saddle/sparse/detail/shared/matrix_rows.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// The sum of magnitudes, the Euclidean norm, or the largest magnitude.
enum class norm_kind : std::uint8_t { one, two, inf };

/// Products with a matrix, its transpose or the symmetric matrix that its triangle stands for, with
/// the work shared out by entries however skewed the rows are. It holds no values: each call reads
/// those of the matrix that it is given, and refuses one with another pattern. Results repeat bit
/// for bit on one kind of executor, at any host thread count. Move-only.
///
/// Threads and streams may share a plan. Where it has scratch they take turns, unless each call
/// brings a `workspace`.
template <memory_space Space, index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class spmv_plan {
 public:
  using space = Space;

  spmv_plan() = default;

  /// Allocates and waits. The plan never reads these arrays again.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET spmv_plan(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                              matrix_form form = matrix_form::as_stored)
      : planned_{exec, pattern, "spmv_plan"},
        rows_{
            exec, pattern, form, columns_at_once, "spmv_plan", detail::term_staging::if_shuffled} {}

  /// The shape of the planned form, so a transpose's has the rows and the columns exchanged.
  [[nodiscard]] size_type row_count() const noexcept { return rows_.shape().rows; }
  [[nodiscard]] size_type column_count() const noexcept { return rows_.shape().columns; }

  /// All the memory that the plan holds.
  [[nodiscard]] std::size_t bytes() const noexcept { return planned_.bytes() + rows_.bytes(); }

  /// The workspace with which a call is fastest. It is 0 unless a row has over 256 entries, or the
  /// plan is for a GPU and stages its terms because a large form gathers them from all over.
  [[nodiscard]] size_type workspace_bytes() const noexcept { return rows_.workspace_bytes(); }

  /// The workspace with which `count` scenarios share their launches, however long a row is.
  [[nodiscard]] size_type workspace_bytes(size_type count) const {
    return detail::scenario_workspace_bytes(count, rows_.bytes_per_set(), workspace_bytes(),
                                            "spmv_plan::workspace_bytes");
  }

  /// y = alpha A x + beta y, as `spmv`, where A is the planned form of `a`. Only enqueues: no wait
  /// and no allocation.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U,
            detail::readable_as<T> X>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void multiply(
      const Executor& exec, detail::coefficient_for<T, Space> alpha,
      csr_view<U, Space, Index, Offset> a, array_view<X, Space> x,
      detail::coefficient_for<T, Space> beta, array_view<T, Space> y,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    run<T>(exec, alpha, a, x, beta, y, workspace);
  }

  /// The same for each column of x and y.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U,
            detail::readable_as<T> X>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void multiply(
      const Executor& exec, detail::coefficient_for<T, Space> alpha,
      csr_view<U, Space, Index, Offset> a, dense_view<X, Space> x,
      detail::coefficient_for<T, Space> beta, dense_view<T, Space> y,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    run<T>(exec, alpha, a, x, beta, y, workspace);
  }

  /// The same for each scenario, with the bits of a call of its own. x and y hold their vectors one
  /// after another. x may be `same_for_all`, and a coefficient `per_scenario`.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void multiply(
      const Executor& exec, detail::scenario_coefficient_for<T, Space> alpha,
      csr_batch_view<U, Space, Index, Offset> a, detail::scenario_input_for<T, Space> x,
      detail::scenario_coefficient_for<T, Space> beta, array_view<T, Space> y,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "spmv_plan::multiply";
    planned_.require_same(exec, a.pattern(), call);
    const auto operands = detail::checked_operands(rows_.shape(), alpha, a, x, beta, y, call);
    detail::require_product_workspace(workspace, alpha, a, x.values, beta, y, call);
    rows_.sum_scenarios(exec, a.pattern(), operands.values, operands.entry, operands.store,
                        a.count(), workspace, call);
  }

  /// The norm of each row of the planned form, so a transposed plan gives the columns'. A norm
  /// overflows only if its value does, and keeps a NaN. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor, real_or_complex T>
  SADDLE_PER_TARGET void row_norms(
      const Executor& exec, csr_view<T, Space, Index, Offset> a, norm_kind kind,
      array_view<detail::real_of<T>, Space> norms,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    using real = detail::real_of<T>;
    constexpr const char* call = "spmv_plan::row_norms";
    planned_.require_same(exec, a.pattern(), call);
    detail::require_size(norms, row_count(), call, "norms");
    detail::require_apart(a, norms, call, "norms");
    detail::workspace_check<Space>{workspace, call}.apart_from(a).apart_from(norms, "norms");
    const csr_view<const T, Space, Index, Offset> matrix{a};
    const auto sum = [&]<class Norm>(Norm /*kind*/) {
      rows_.sum(exec, matrix, detail::part_of_norm<Norm, real>{},
                detail::store_norm<real>{norms.data()}, call, 1, workspace);
    };
    if (kind == norm_kind::one) {
      sum(detail::magnitude_sum<real>{});
    } else if (kind == norm_kind::two) {
      sum(detail::square_sum<real>{});
    } else {
      sum(detail::largest_magnitude<real>{});
    }
  }

 private:
  static constexpr size_type columns_at_once = 8;

  template <class T, class Executor, class X, class Y>
  SADDLE_PER_TARGET void run(const Executor& exec, coefficient<T, Space> alpha,
                             csr_view<const T, Space, Index, Offset> a, X x,
                             coefficient<T, Space> beta, Y y,
                             detail::optional_workspace<Space> workspace) const {
    constexpr const char* call = "spmv_plan::multiply";
    planned_.require_same(exec, a.pattern(), call);
    const auto operands = detail::checked_operands(rows_.shape(), alpha, a, x, beta, y, call);
    detail::require_product_workspace(workspace, alpha, a, x, beta, y, call);
    rows_.template sum<detail::term_staging::if_shuffled>(exec, a, operands.entry, operands.store,
                                                          call, operands.sets, workspace);
  }

  detail::planned_pattern<Space> planned_;
  detail::matrix_rows<Space, Index, Offset> rows_;
};

/// The norm of each row of what `a` stands for, in a new array. Plans, so it allocates and waits.
/// Repeats as `spmv_plan` does.
template <real_or_complex T, memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET buffer<detail::real_of<T>, Space> row_norms(
    const Executor& exec, csr_view<T, Space, Index, Offset> a, norm_kind kind,
    matrix_form form = matrix_form::as_stored) {
  const auto pattern = detail::checked_pattern(exec, a.pattern(), "row_norms");
  const spmv_plan<Space, Index, Offset> plan{exec, pattern, form};
  auto norms = make_buffer<detail::real_of<T>>(exec, plan.row_count());
  plan.row_norms(exec, csr_view{pattern, a.values()}, kind, view(norms));
  return norms;
}

/// The same for each column.
template <real_or_complex T, memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET buffer<detail::real_of<T>, Space> column_norms(
    const Executor& exec, csr_view<T, Space, Index, Offset> a, norm_kind kind) {
  const auto pattern = detail::checked_pattern(exec, a.pattern(), "column_norms");
  return saddle::row_norms(exec, csr_view{pattern, a.values()}, kind, matrix_form::transposed);
}

}  // namespace saddle
