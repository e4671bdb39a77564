#pragma once

#include <cstddef>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/row_plan.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>
#include <saddle/sparse/detail/shared/gathered_rows.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/options.hpp>
#include <saddle/sparse/shape.hpp>

namespace saddle::detail {

template <memory_space Space, index_integer Index, index_integer Offset>
void require_square(const csr_pattern<Space, Index, Offset>& pattern, const char* call) {
  require(pattern.row_count() == pattern.column_count(), call,
          ": the matrix must be square, but is ", pattern.row_count(), " x ",
          pattern.column_count());
}

constexpr bool is_one_triangle(matrix_form form) {
  return form == matrix_form::symmetric || form == matrix_form::hermitian;
}

constexpr bool is_transposed(matrix_form form) {
  return form == matrix_form::transposed || form == matrix_form::conjugate_transposed;
}

/// The rows of what a CSR matrix stands for. Its owner checks each pattern that it is given.
template <memory_space Space, index_integer Index, index_integer Offset>
class matrix_rows {
 public:
  matrix_rows() = default;

  /// Allocates and waits.
  template <executor_for<Space> Executor>
  matrix_rows(const Executor& exec, csr_pattern<Space, Index, Offset> pattern, matrix_form form,
              size_type sets_at_once, const char* call, term_staging staged = term_staging::never)
      : stored_shape_{pattern.row_count(), pattern.column_count()}, form_{form} {
    if (form == matrix_form::as_stored) {
      stored_ = {exec, pattern.row_offsets(), pattern.entry_count(), sets_at_once};
      return;
    }
    if (is_one_triangle(form)) {
      require_square(pattern, call);
    }
    const auto rows = entry_rows(exec, pattern, pattern.entry_count());
    gathered_ = {exec,
                 coo_pattern<Space, Index>{stored_shape_.rows, stored_shape_.columns, view(rows),
                                           pattern.columns()},
                 assembly_options{.triangle = is_one_triangle(form) ? triangle_rule::mirror
                                                                    : triangle_rule::as_given},
                 is_transposed(form) ? orientation::by_columns : orientation::by_rows,
                 sets_at_once,
                 call,
                 staged};
    require(!gathered_.has_duplicates(), call,
            ": a symmetric or Hermitian form takes one triangle, but the matrix stores both (i, j) "
            "and (j, i); use matrix_form::as_stored, or plan_triangle");
  }

  [[nodiscard]] matrix_form form() const noexcept { return form_; }
  [[nodiscard]] saddle::shape shape() const noexcept {
    return is_transposed(form_) ? saddle::shape{stored_shape_.columns, stored_shape_.rows}
                                : stored_shape_;
  }
  [[nodiscard]] size_type workspace_bytes() const noexcept {
    return stored_.workspace_bytes() + gathered_.workspace_bytes();
  }
  [[nodiscard]] size_type bytes_per_set() const noexcept {
    return stored_.bytes_per_set() + gathered_.bytes_per_set();
  }
  [[nodiscard]] std::size_t bytes() const noexcept { return stored_.bytes() + gathered_.bytes(); }

  /// Calls `store(row, sum)` with each row's sum of `entry(value, column)`. Only enqueues.
  template <term_staging Staged = term_staging::never, executor_for<Space> Executor,
            real_or_complex T, class Entry, class Store>
  void sum(const Executor& exec, csr_view<const T, Space, Index, Offset> a, const Entry& entry,
           const Store& store, const char* call, size_type sets = 1,
           optional_workspace<Space> workspace = {}) const {
    if (form_ == matrix_form::as_stored) {
      const auto term = terms_of(exec, a, entry, sets);
      stored_.template sum<decltype(term(0))>(exec, a.row_offsets(), term, store, sets, workspace,
                                              call);
      return;
    }
    if constexpr (Staged == term_staging::if_shuffled) {
      gathered_.multiply(exec, a.values().data(), entry, store, sets, conjugated(), workspace,
                         call);
    } else {
      gathered_.sum(exec, vectors<const T>{a.values().data()}, entry, store, sets, conjugated(),
                    workspace, call);
    }
  }

  /// The same where each set has its own values over the pattern. No term is staged.
  template <executor_for<Space> Executor, real_or_complex T, class Entry, class Store>
  void sum_scenarios(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                     vectors<const T> values, const Entry& entry, const Store& store,
                     size_type count, optional_workspace<Space> workspace, const char* call) const {
    const set_count sets{count, workspace ? workspace->size() : 0};
    if (form_ == matrix_form::as_stored) {
      stored_.template sum<T>(exec, pattern.row_offsets(),
                              scenario_terms_of(pattern.columns().data(), values, entry), store,
                              sets, workspace, call);
    } else {
      gathered_.sum(exec, values, entry, store, sets, conjugated(), workspace, call);
    }
  }

 private:
  [[nodiscard]] conjugation conjugated() const noexcept {
    return form_ == matrix_form::conjugate_transposed ? conjugation::all
           : form_ == matrix_form::hermitian          ? conjugation::mirror_images
                                                      : conjugation::none;
  }

  saddle::shape stored_shape_{};
  matrix_form form_ = matrix_form::as_stored;
  row_plan<Offset, Space> stored_;
  gathered_rows<Space, Index, Offset> gathered_;
};

}  // namespace saddle::detail
