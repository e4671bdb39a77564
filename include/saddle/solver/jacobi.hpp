#pragma once

// The diagonal preconditioner.

#include <optional>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/diagonal.hpp>
#include <saddle/solver/detail/operator_kinds.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/elementwise.hpp>

namespace saddle {

/// The preconditioner that divides by a matrix's diagonal. The matrix is CSR or block CSR, and may
/// be whole or one triangle. Results repeat bit for bit, and its `const` calls are safe to share.
/// Move-only.
template <real_or_complex T, memory_space Space>
class jacobi {
 public:
  static constexpr bool is_diagonal = true;
  static constexpr jacobi_form default_form =
      complex_scalar<T> ? jacobi_form::general : jacobi_form::positive;

  jacobi() = default;

  /// Allocates, and waits only to validate adopted arrays. It keeps no pointer to the matrix.
  template <executor_for<Space> Executor, detail::stored_matrix<T, Space> Matrix>
  SADDLE_PER_TARGET jacobi(const Executor& exec, Matrix a, jacobi_form form = default_form)
      : form_{form} {
    const auto checked = detail::checked_square(exec, a, "jacobi");
    inverses_ = make_buffer<T>(exec, a.row_count());
    refresh(exec, checked);
  }

  [[nodiscard]] size_type row_count() const noexcept { return inverses_.size(); }
  [[nodiscard]] size_type column_count() const noexcept { return inverses_.size(); }

  /// 1 / A(i, i), or 1 / |A(i, i)| in the absolute form. It is NaN in a bad row.
  [[nodiscard]] array_view<const T, Space> inverse_diagonal() const {
    require_unmoved("jacobi::inverse_diagonal");
    return view(inverses_);
  }

  /// Takes the diagonal of any matrix of the same order, whatever its pattern. Adopted arrays are
  /// validated. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor, detail::stored_matrix<T, Space> Matrix>
  SADDLE_PER_TARGET void refresh(const Executor& exec, Matrix a) {
    constexpr const char* call = "jacobi::refresh";
    require_unmoved(call);
    auto checked = detail::checked_refresh(exec, a, row_count(), call);
    saddle::for_each(
        exec, row_count(),
        detail::invert_diagonal_entry<T, decltype(checked)>{checked, form_, inverses_.data()});
  }

  /// The first row whose diagonal entry is absent, is not finite, has no finite inverse or does not
  /// suit the form. A solve then stops with `bad_preconditioner`. Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::optional<size_type> first_bad_row(
      const Executor& exec) const {
    constexpr const char* call = "jacobi::first_bad_row";
    require_unmoved(call);
    return detail::find_failure(exec, row_count(), detail::is_nan_at<T>{inverses_.data()}, call);
  }

  /// y = x / diagonal, with NaN in a bad row. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, Space> x,
                                    array_view<T, Space> y) const {
    require_unmoved("jacobi");
    detail::require_size(y, row_count(), "jacobi", "y");
    detail::require_input(x, row_count(), y, "jacobi", "x");
    if constexpr (complex_scalar<T>) {
      saddle::for_each(exec, row_count(),
                       detail::multiply_by_diagonal<T>{inverses_.data(), x.data(), y.data()});
    } else {
      saddle::multiply(exec, x, inverse_diagonal(), y);
    }
  }

 private:
  void require_unmoved(const char* call) const { token_.require_unmoved(call, "preconditioner"); }

  jacobi_form form_ = default_form;
  buffer<T, Space> inverses_;
  detail::move_token token_;
};

template <executor Executor, class Matrix>
jacobi(const Executor&, Matrix, jacobi_form = {})
    -> jacobi<typename Matrix::value_type, typename Matrix::space>;

}  // namespace saddle
