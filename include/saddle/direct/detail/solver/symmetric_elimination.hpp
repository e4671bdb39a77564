#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/host/backend.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/solver/ordered_matrix.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail::direct {

/// The part of a `factor_plan` that is Cholesky's or LDL^T's own. Its work only enqueues.
template <memory_space Space>
class symmetric_elimination {
 public:
  using space = Space;
  using number = double;

  static constexpr bool is_symmetric = true;
  static constexpr double componentwise_allowance = 1024;

  template <executor_for<Space> Executor>
  symmetric_elimination(const Executor& exec, analysis from, const settings& setup)
      : setup_{setup},
        opens_pair_{to_buffer(exec, from.tree.opens_pair)},
        matrix_{exec, from, setup.kind},
        fronts_{exec, std::move(from.tree)} {}

  [[nodiscard]] size_type order() const { return matrix_.order(); }
  [[nodiscard]] ordered_matrix<Space>& matrix() { return matrix_; }
  [[nodiscard]] const multifrontal<Space>& fronts() const { return fronts_; }
  [[nodiscard]] const buffer<std::uint8_t, Space>& opens_pair() const { return opens_pair_; }

  [[nodiscard]] array_view<const double, Space> inverse_diagonal() const {
    return view(inverse_pivots_).subview(0, order());
  }

  [[nodiscard]] std::size_t pivot_bytes() const { return sizeof(double) * inverse_count(); }

  /// With what `allocate` will take.
  [[nodiscard]] std::size_t bytes() const {
    return opens_pair_.bytes() + matrix_.bytes() + fronts_.table_bytes() + pivot_bytes();
  }

  template <executor_for<Space> Executor>
  void allocate(const Executor& exec) {
    matrix_.allocate(exec);
    inverse_pivots_ = {exec, inverse_count()};
  }

  void keep_small_pivots() { keeps_small_pivots_ = true; }
  [[nodiscard]] bool keeps_small_pivots() const { return keeps_small_pivots_; }
  [[nodiscard]] bool needs_probe(waiting /*waits*/) const { return !setup_.is_definite(); }

  /// What it finds is part of the next factorisation's verdict.
  template <executor_for<Space> Executor, class Matrix>
  void inspect_full(const Executor& exec, const Matrix& a, plan_control* control) {
    using spans = inspect_full_span<Matrix>;
    matrix_.rows().reduce(exec, ceil_div(a.entry_count(), spans::spans::length), spans{a},
                          merge_census{}, &control->input);
  }

  /// Also takes the pivots' census. `spare` is scratch for one vector.
  template <executor_for<Space> Executor>
  void factor(const Executor& exec, const double* values, double* storage, double* spare,
              plan_control* control) {
    matrix_.load(exec, values);
    if (setup_.needs_pivoting()) {
      matrix_.equilibrate(exec, setup_.options.positive_count, spare);
    }
    matrix_values entries = matrix_.values();
    if (keeps_small_pivots_) {
      entries.expected_signs = nullptr;
    }
    fronts_.factor(exec, entries, factors(storage), &control->is_current);
    const auto take_census = [&](const auto& inspect) {
      matrix_.rows().reduce(exec, order(), inspect, merge_census{}, &control->pivots);
    };
    if (setup_.is_definite()) {
      take_census(inspect_definite_pivot{entries.diagonal, inverse_pivots_.data()});
    } else {
      take_census(inspect_pivot{factors(storage), opens_pair_.data()});
    }
  }

  template <executor_for<Space> Executor>
  void substitute(const Executor& exec, double* storage, solve_sides sides, matrix_form /*form*/,
                  gate is_wanted) {
    fronts_.solve(exec, factors(storage), sides, is_wanted);
  }

 private:
  [[nodiscard]] size_type inverse_count() const { return order() + opens_pair_.size(); }

  [[nodiscard]] factor_storage factors(double* storage) {
    return {storage, inverse_pivots_.data(),
            opens_pair_.empty() ? nullptr : inverse_pivots_.data() + order()};
  }

  settings setup_;
  buffer<std::uint8_t, Space> opens_pair_;
  ordered_matrix<Space> matrix_;
  multifrontal<Space> fronts_;
  bool keeps_small_pivots_ = false;
  buffer<double, Space> inverse_pivots_;  // the diagonal, and then the entries beside it
};

}  // namespace saddle::detail::direct
