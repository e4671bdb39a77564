#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/direct/detail/solver/residual.hpp>
#include <saddle/direct/detail/solver/row_tables.hpp>
#include <saddle/direct/detail/symbolic/matched_analysis.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail::direct {

template <class T>
SADDLE_HOST_DEVICE bool may_have_underflowed(T value) {
  return size_of_number(value) < 0x1p-1022;
}

template <class T>
struct gather_scaled {
  const T* given;
  const int* sources;
  const double* scales;
  T* values;
  T* unscaled;  // only where a value may have underflowed, since a replan needs it whole

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    if (sources[k] == not_stored) {
      values[k] = zero<T>();
      return;
    }
    const T value = read_number(given + sources[k]);
    const T scaled = times(scales[k], value);
    values[k] = scaled;
    if (may_have_underflowed(scaled)) {
      unscaled[k] = value;
    }
  }
};

struct multiply_scales {
  const double* row_scales;
  const double* column_scales;
  const int* entry_ends;
  size_type beside_count;
  double* entry_scales;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    const bool is_beside = k < beside_count;
    entry_scales[k] = row_scales[is_beside ? entry_ends[k] : k - beside_count] *
                      column_scales[is_beside ? entry_ends[k ^ 1] : k - beside_count];
  }
};

/// The terms of the rows of a nonsymmetric matrix, or of its transpose.
template <class T>
struct mirrored_terms {
  const term_index* terms;
  const int* entry_ends;
  const T* beside;
  term_index turn;  // 0 for the transpose, and otherwise 1

  [[nodiscard]] SADDLE_HOST_DEVICE T value(size_type k) const { return beside[terms[k] ^ turn]; }
  [[nodiscard]] SADDLE_HOST_DEVICE int column(size_type k) const { return entry_ends[terms[k]]; }
};

/// An LU's own copy of the matrix, with its rows and columns in the order of their pivots. Its
/// scales are part of the plan, so that one pass loads it. They round nothing and choose no pivot,
/// so scales that suit another matrix better do little harm while the values stay in range.
template <memory_space Space, class T>
class matched_matrix {
 public:
  /// Frees the analysis's arrays as it copies them, but for the tree.
  template <executor_for<Space> Executor>
  matched_matrix(const Executor& exec, lu_analysis& from)
      : pivot_rows_{to_buffer(exec, std::exchange(from.rows, {}))},
        unknowns_{to_buffer(exec, from.shape.tree.unknowns)},
        sources_{to_buffer(exec, std::exchange(from.sources, {}))},
        rows_{exec, from.shape},
        scales_{exec, 2 * order() + sources_.size()} {}

  [[nodiscard]] size_type order() const { return unknowns_.size(); }
  [[nodiscard]] row_tables<Space>& rows() { return rows_; }
  [[nodiscard]] const buffer<int, Space>& pivot_rows() const { return pivot_rows_; }
  [[nodiscard]] const buffer<int, Space>& unknowns() const { return unknowns_; }
  [[nodiscard]] const T* beside() const { return values_.data(); }
  [[nodiscard]] const T* diagonal() const { return values_.data() + rows_.entry_ends().size(); }
  [[nodiscard]] static const double* unscaled_diagonal() { return nullptr; }

  /// With what `allocate` will take.
  [[nodiscard]] std::size_t bytes() const {
    return pivot_rows_.bytes() + unknowns_.bytes() + sources_.bytes() + rows_.bytes() +
           scales_.bytes() + 2 * sizeof(T) * sources_.size();
  }

  template <executor_for<Space> Executor>
  void allocate(const Executor& exec) {
    values_ = {exec, 2 * sources_.size()};
  }

  /// A right-hand side, which is const, goes with the rows, and a solution with the columns.
  template <class U>
  [[nodiscard]] ordered_vector<U> ordered(U* vector, size_type stride, matrix_form form) const {
    const bool by_rows = std::is_const_v<U> == (form == matrix_form::as_stored);
    return {vector, stride, by_rows ? pivot_rows_.data() : unknowns_.data(),
            scales_.data() + (by_rows ? 0 : order()), form == matrix_form::conjugate_transposed};
  }

  /// Must come before the first `load`. Waits.
  template <executor_for<Space> Executor>
  void set_scales(const Executor& exec, const lu_scales& scales) {
    std::vector<double> by_pivot;
    by_pivot.reserve(2 * scales.rows.size());
    for (const int row : to_host(exec, pivot_rows_)) {
      by_pivot.push_back(scales.rows[row]);
    }
    for (const int column : to_host(exec, unknowns_)) {
      by_pivot.push_back(scales.columns[column]);
    }
    saddle::copy(exec, view(by_pivot), view(scales_).subview(0, 2 * order()));
    saddle::for_each(
        exec, sources_.size(),
        multiply_scales{scales_.data(), scales_.data() + order(), rows_.entry_ends().data(),
                        rows_.entry_ends().size(), scales_.data() + 2 * order()});
    exec.synchronize();
  }

  template <executor_for<Space> Executor>
  void load(const Executor& exec, const T* given) {
    saddle::for_each(exec, sources_.size(),
                     gather_scaled<T>{given, sources_.data(), scales_.data() + 2 * order(),
                                      values_.data(), values_.data() + sources_.size()});
  }

  template <executor_for<Space> Executor>
  void find_residual(const Executor& exec, const residual_operands<T>& operands, matrix_form form) {
    const mirrored_terms<T> terms{rows_.terms(), rows_.entry_ends().data(), beside(),
                                  form == matrix_form::as_stored ? 1U : 0U};
    rows_.find_residual(exec, terms, diagonal(), operands);
  }

  /// In the caller's slots and scale again. Waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] std::vector<T> copy_values(const Executor& exec, size_type slot_count) const {
    const std::vector<int> sources = to_host(exec, sources_);
    const std::vector<T> values = to_host(exec, values_);
    const std::vector<double> scales =
        to_host(exec, view(scales_).subview(2 * order(), sources_.size()));
    std::vector<T> given(slot_count);
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (sources[k] != not_stored) {
        given[sources[k]] =
            may_have_underflowed(values[k]) ? values[sources.size() + k] : values[k] / scales[k];
      }
    }
    return given;
  }

 private:
  buffer<int, Space> pivot_rows_;
  buffer<int, Space> unknowns_;
  buffer<int, Space> sources_;
  row_tables<Space> rows_;
  buffer<double, Space> scales_;  // of each pivot's row, of its column, and then as `sources_`
  buffer<T, Space> values_;       // as `sources_`, and then `gather_scaled`'s `unscaled`
};

}  // namespace saddle::detail::direct
