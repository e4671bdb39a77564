#pragma once

#include <cstddef>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/host/lu/backend.hpp>
#include <saddle/direct/detail/numeric/lu_fronts.hpp>
#include <saddle/direct/detail/solver/lu/matched_matrix.hpp>
#include <saddle/direct/detail/solver/lu/screen.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail::direct {

/// The part of a `factor_plan` that is LU's own. Its work only enqueues.
template <memory_space Space, lu_scalar T>
class lu_elimination {
 public:
  using space = Space;
  using number = T;

  static constexpr bool is_symmetric = false;
  /// A matching's scales can be far from the caller's units, and only the componentwise error is
  /// the same in both.
  static constexpr double componentwise_allowance = 32;

  template <executor_for<Space> Executor>
  lu_elimination(const Executor& exec, lu_analysis from, const settings& setup)
      : screen_first_{setup.screen_first},
        matrix_{exec, from},
        fronts_{exec, std::move(from.shape.tree)} {}

  [[nodiscard]] size_type order() const { return matrix_.order(); }
  [[nodiscard]] matched_matrix<Space, T>& matrix() { return matrix_; }
  [[nodiscard]] const lu_fronts<Space, T>& fronts() const { return fronts_; }
  [[nodiscard]] const buffer<T, Space>& inverse_diagonal() const { return inverse_diagonal_; }
  [[nodiscard]] std::size_t pivot_bytes() const { return sizeof(T) * order(); }

  /// With what `allocate` will take.
  [[nodiscard]] std::size_t bytes() const {
    return matrix_.bytes() + fronts_.table_bytes() + pivot_bytes() +
           sizeof(mirrored<double>) * order();
  }

  template <executor_for<Space> Executor>
  void allocate(const Executor& exec) {
    matrix_.allocate(exec);
    inverse_diagonal_ = {exec, order()};
    largest_ = {exec, order()};
  }

  /// Even if the pivots pass the screen.
  [[nodiscard]] bool needs_probe(waiting waits) const {
    return !screen_first_ || waits == waiting::allowed;
  }

  /// Also takes the pivots' census.
  template <executor_for<Space> Executor>
  void factor(const Executor& exec, const T* values, T* storage, T* /*spare*/,
              plan_control* control) {
    matrix_.load(exec, values);
    const auto* const beside = reinterpret_cast<const mirrored<T>*>(matrix_.beside());
    fronts_.factor(exec, {matrix_.diagonal(), beside, 0}, factors(storage), &control->is_current);
    row_tables<Space>& rows = matrix_.rows();
    rows.reduce(exec, order(),
                screen_pivot<T>{inverse_diagonal_.data(), largest_.data(), matrix_.diagonal(),
                                matrix_.beside(), rows.term_offsets(), rows.terms()},
                merge_census{}, &control->pivots);
  }

  template <executor_for<Space> Executor>
  void substitute(const Executor& exec, T* storage, sides_of<T> sides, matrix_form form,
                  gate is_wanted) {
    fronts_.solve(exec, factors(storage), sides,
                  form == matrix_form::as_stored ? lu_form::plain : lu_form::transposed, is_wanted);
  }

 private:
  [[nodiscard]] lu_storage<T> factors(T* storage) {
    return {storage, inverse_diagonal_.data(), largest_.data()};
  }

  bool screen_first_;
  matched_matrix<Space, T> matrix_;
  lu_fronts<Space, T> fronts_;
  buffer<T, Space> inverse_diagonal_;
  buffer<mirrored<double>, Space> largest_;
};

}  // namespace saddle::detail::direct
