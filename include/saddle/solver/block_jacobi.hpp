#pragma once

// The block-diagonal preconditioner.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <saddle/batched/batch_view.hpp>
#include <saddle/batched/options.hpp>
#include <saddle/batched/solve.hpp>
#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/solver/detail/block_symmetry.hpp>
#include <saddle/solver/detail/blocks.hpp>
#include <saddle/solver/detail/diagonal.hpp>
#include <saddle/solver/detail/operator_kinds.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>

namespace saddle {

/// The preconditioner that solves with the diagonal blocks of a matrix in CSR or block CSR. With
/// `batched::cholesky` the matrix is real and symmetric, and in CSR it may be one triangle. With
/// `batched::lu` it is any square matrix. It keeps the blocks' inverses, so that applying it is one
/// product. Results repeat bit for bit on one kind of executor, at any host thread count, and its
/// `const` calls are safe to share. Move-only.
template <real_or_complex T, memory_space Space, class Method = batched::cholesky>
  requires std::same_as<Method, batched::lu> ||
           (std::same_as<Method, batched::cholesky> && real_scalar<T>)
class block_jacobi {
 public:
  block_jacobi() = default;

  /// Block k has the rows from k `block_size` on; the last has those that are left. For Cholesky,
  /// it throws if the matrix is neither symmetric nor one triangle, which it finds for itself.
  /// Allocates and waits, and keeps no pointer to the matrix.
  template <executor_for<Space> Executor, detail::stored_matrix<T, Space> Matrix>
  SADDLE_PER_TARGET block_jacobi(const Executor& exec, Matrix a, size_type block_size,
                                 Method /*method*/ = {})
      : size_{a.row_count()}, order_{detail::smaller(block_size, detail::larger(size_, 1))} {
    constexpr const char* call = "block_jacobi";
    detail::require(block_size >= 1 && block_size <= batched::max_order, call,
                    ": block_size must be from 1 to ", batched::max_order, ", but is ", block_size);
    const auto checked = detail::checked_square(exec, a, call);
    sides_ = make_buffer<int>(exec, 2);
    status_ = make_buffer<int>(exec, detail::ceil_div(size_, order_));
    inverses_ = make_buffer<T>(exec, status_.size() * order_ * order_);
    const size_type for_inversion =
        batched::workspace_bytes(exec, batched::operation::invert, Method{}, blocks());
    workspace_ =
        make_buffer<std::byte>(exec, detail::larger(for_inversion, reduce_workspace_bytes<int>));

    if constexpr (symmetric && detail::is_csr_of<Matrix, T, Space>) {
      find_sides(exec, checked.pattern(), 0);
      if (detail::read_value(exec, sides_.data()) == detail::both_sides) {
        detail::require_symmetric(exec, checked, call,
                                  "to pass one triangle, store no entry of the other; for any "
                                  "other matrix, pass batched::lu{}");
      }
      first_fingerprint_ = detail::fingerprint_of(checked.pattern());
    } else if constexpr (symmetric) {
      detail::require_symmetric(exec, checked, call, "for such a matrix, pass batched::lu{}");
    }
    refresh(exec, checked);
  }

  [[nodiscard]] size_type row_count() const noexcept { return status_.empty() ? 0 : size_; }
  [[nodiscard]] size_type column_count() const noexcept { return row_count(); }

  /// Inverts the blocks of any matrix of the same order, whatever its pattern. Adopted arrays are
  /// validated. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor, detail::stored_matrix<T, Space> Matrix>
  SADDLE_PER_TARGET void refresh(const Executor& exec, Matrix a) {
    constexpr const char* call = "block_jacobi::refresh";
    require_unmoved(call);
    const auto checked = detail::checked_refresh(exec, a, row_count(), call);
    if (status_.empty()) {
      return;
    }
    auto entries = entries_of(exec, checked);
    saddle::for_each(exec, inverses_.size(),
                     detail::gather_block_entry<T, decltype(entries)>{
                         entries, size_, order_, inverses_.data(), status_.data()});
    batched::invert(exec, Method{}, blocks(), blocks(), view(status_),
                    batched::options<Space>{.workspace = view(workspace_)});
  }

  /// The first block that is singular or not finite, or for Cholesky not symmetric and positive
  /// definite. A solve then stops with `bad_preconditioner`. Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::optional<size_type> first_bad_block(
      const Executor& exec) const {
    constexpr const char* call = "block_jacobi::first_bad_block";
    require_unmoved(call);
    return detail::find_failure(exec, status_.size(), detail::has_failed_at{status_.data()}, call);
  }

  /// The first row of that block. Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::optional<size_type> first_bad_row(
      const Executor& exec) const {
    const auto block = first_bad_block(exec);
    return block ? std::optional{*block * order_} : std::nullopt;
  }

  /// y = inverse(blocks) x, with NaN in the rows of a bad block. Only enqueues, in one launch: no
  /// wait and no allocation.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, Space> x,
                                    array_view<T, Space> y) const {
    require_unmoved("block_jacobi");
    detail::require_size(y, row_count(), "block_jacobi", "y");
    detail::require_input(x, row_count(), y, "block_jacobi", "x");
    saddle::for_each(
        exec, row_count(),
        detail::multiply_by_block<T, Space>{inverses_.data(), status_.data(), order_, x, y.data()});
  }

 private:
  static constexpr bool symmetric = std::same_as<Method, batched::cholesky>;

  batch_view<T, Space> blocks() { return {view(inverses_), status_.size(), order_, order_}; }

  void require_unmoved(const char* call) const { token_.require_unmoved(call, "preconditioner"); }

  template <class Executor, class Pattern>
  SADDLE_PER_TARGET void find_sides(const Executor& exec, const Pattern& pattern, size_type slot) {
    saddle::reduce(exec, size_, 0, detail::sides_of_row<Pattern>{pattern}, detail::unite_sides{},
                   view(sides_).subview(slot, 1), view(workspace_));
  }

  template <class Executor, class Matrix>
  SADDLE_PER_TARGET auto entries_of([[maybe_unused]] const Executor& exec, const Matrix& a) {
    if constexpr (!symmetric) {
      return detail::all_entries<T, Matrix>{a};
    } else if constexpr (detail::is_csr_of<Matrix, T, Space>) {
      const bool known = first_fingerprint_ == detail::fingerprint_of(a.pattern());
      if (!known) {
        find_sides(exec, a.pattern(), 1);
      }
      return detail::lower_entries<T, Matrix>{a, sides_.data() + (known ? 0 : 1)};
    } else {
      return detail::lower_entries<T, Matrix>{a, nullptr};
    }
  }

  size_type size_ = 0;
  size_type order_ = 1;
  std::optional<std::uint64_t> first_fingerprint_;  // if that matrix was CSR
  buffer<int, Space> sides_;                        // of the first pattern, and of any other
  buffer<int, Space> status_;
  buffer<T, Space> inverses_;
  buffer<std::byte, Space> workspace_;
  detail::move_token token_;
};

template <executor Executor, class Matrix, class Method = batched::cholesky>
block_jacobi(const Executor&, Matrix, size_type, Method = {})
    -> block_jacobi<typename Matrix::value_type, typename Matrix::space, Method>;

}  // namespace saddle
