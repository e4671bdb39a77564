#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/solver/matrix_copy.hpp>
#include <saddle/direct/detail/solver/residual.hpp>
#include <saddle/direct/detail/solver/row_tables.hpp>
#include <saddle/direct/detail/solver/scaling.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail::direct {

struct gather_value {
  const double* given;
  const int* sources;
  double* values;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    values[k] = sources[k] == not_stored ? 0 : given[sources[k]];
  }
};

/// The solver's own copy of the matrix, in the order of elimination, and scaled if it is
/// indefinite. The fronts are assembled from it, and residuals are taken with it. Its work on the
/// values only enqueues.
template <memory_space Space>
class ordered_matrix {
 public:
  /// Frees the analysis's arrays as it copies them, but for the tree.
  template <executor_for<Space> Executor>
  ordered_matrix(const Executor& exec, analysis& from, matrix_kind kind)
      : is_scaled_{kind == matrix_kind::indefinite},
        unknowns_{to_buffer(exec, from.tree.unknowns)},
        sources_{join_sources(exec, from)},
        rows_{exec, from} {}

  [[nodiscard]] size_type order() const { return unknowns_.size(); }

  /// With what `allocate` will take.
  [[nodiscard]] std::size_t bytes() const {
    return unknowns_.bytes() + sources_.bytes() + rows_.bytes() + start_scales_.bytes() +
           sizeof(double) * sources_.size() +
           (sizeof(double) + sizeof(std::int8_t)) * scale_count();
  }

  template <executor_for<Space> Executor>
  void allocate(const Executor& exec) {
    values_ = {exec, sources_.size()};
    scales_ = {exec, scale_count()};
    expected_signs_ = {exec, scale_count()};
  }

  [[nodiscard]] matrix_values values() const {
    return {values_.data(), values_.data() + order(), expected_signs_.data()};
  }

  [[nodiscard]] row_tables<Space>& rows() { return rows_; }
  [[nodiscard]] const buffer<int, Space>& unknowns() const { return unknowns_; }
  [[nodiscard]] const buffer<double, Space>& start_scales() const { return start_scales_; }

  /// Null if the matrix is scaled.
  [[nodiscard]] const double* unscaled_diagonal() const {
    return is_scaled_ ? nullptr : values_.data();
  }

  /// Right-hand sides and solutions are alike, as the matrix is its own transpose.
  template <class T>
  [[nodiscard]] ordered_vector<T> ordered(T* vector, size_type stride, matrix_form /*form*/) const {
    return {vector, stride, unknowns_.data(), scales_.data()};
  }

  template <executor_for<Space> Executor>
  void load(const Executor& exec, const double* given) {
    saddle::for_each(exec, values_.size(), gather_value{given, sources_.data(), values_.data()});
  }

  /// For a matrix whose units are so odd that sweeps from 1 do not scale it well. Allocates and
  /// waits.
  template <executor_for<Space> Executor>
  void start_sweeps_from(const Executor& exec, const std::vector<double>& scales) {
    start_scales_ = to_buffer(exec, scales);
  }

  /// `spare` is scratch for one vector.
  template <executor_for<Space> Executor>
  void equilibrate(const Executor& exec, std::optional<size_type> positive_count, double* spare) {
    double* scales = scales_.data();
    saddle::for_each(exec, order(), reset_scale{start_scales_.data(), unknowns_.data(), scales});
    for (int sweep = 0; sweep < sweep_count; ++sweep) {
      const scaled_magnitude term{terms(), scales};
      const store_next_scale store{values_.data(), scales, spare};
      if constexpr (std::same_as<Space, host_space>) {
        std::int8_t* const flags = expected_signs_.data();  // free until the sweeps are over
        saddle::for_each(exec, order(),
                         sweep_unsettled_row{rows_.term_offsets(), term, store, flags, sweep == 0});
      } else {
        rows_.template sum<largest_magnitude<double>>(exec, term, store);
      }
      std::swap(scales, spare);
    }
    saddle::for_each(exec, below_count(),
                     scale_entry{rows_.entry_ends().data(), scales, values_.data() + order()});
    saddle::for_each(exec, order(),
                     scale_diagonal{scales, unknowns_.data(), positive_count.value_or(-1),
                                    values_.data(), expected_signs_.data()});
  }

  template <executor_for<Space> Executor>
  void find_residual(const Executor& exec, const residual_operands<double>& operands,
                     matrix_form /*form*/) {
    rows_.find_residual(exec, terms(), values_.data(), operands);
  }

  template <executor_for<Space> Executor>
  [[nodiscard]] matrix_copy copy_to_host(const Executor& exec, size_type slot_count) const {
    return restore_matrix(copy_pattern(exec), to_host(exec, unknowns_), to_host(exec, values_),
                          to_host(exec, scales_), slot_count);
  }

  template <executor_for<Space> Executor>
  [[nodiscard]] edge_list copy_pattern(const Executor& exec) const {
    return restore_pattern(to_host(exec, unknowns_), to_host(exec, sources_),
                           to_host(exec, rows_.entry_ends()));
  }

 private:
  template <class Executor>
  static buffer<int, Space> join_sources(const Executor& exec, analysis& from) {
    const std::vector<int> diagonal = std::exchange(from.diagonal_sources, {});
    const std::vector<int> below = std::exchange(from.below_sources, {});
    buffer<int, Space> sources{exec, std::ssize(diagonal) + std::ssize(below)};
    saddle::copy(exec, view(diagonal), view(sources).subview(0, std::ssize(diagonal)));
    saddle::copy(exec, view(below), view(sources).subview(std::ssize(diagonal), std::ssize(below)));
    exec.synchronize();
    return sources;
  }

  [[nodiscard]] size_type below_count() const { return sources_.size() - order(); }
  [[nodiscard]] size_type scale_count() const { return is_scaled_ ? order() : 0; }

  [[nodiscard]] row_terms terms() const {
    return {rows_.terms(), rows_.entry_ends().data(), values().below};
  }

  bool is_scaled_;
  buffer<int, Space> unknowns_;
  buffer<int, Space> sources_;  // of the diagonal, and then of the entries below it
  row_tables<Space> rows_;
  buffer<double, Space> start_scales_;

  buffer<double, Space> values_;  // as `sources_`
  buffer<double, Space> scales_;
  buffer<std::int8_t, Space> expected_signs_;
};

}  // namespace saddle::detail::direct
