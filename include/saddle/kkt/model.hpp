#pragma once

// What an optimizer hands to a KKT matrix: the patterns of its derivatives, their values, and the
// shifts that regularize the diagonal.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/narrowing.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/memory_resource.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/product_size.hpp>

namespace saddle::kkt {

/// What the Hessian's triplets stand for. Of a `full` one, only the lower triangle's values are
/// read.
enum class hessian_storage : std::uint8_t {
  lower,   ///< the lower triangle; a triplet above the diagonal is an error
  upper,   ///< the upper triangle; a triplet below the diagonal is an error
  full,    ///< both triangles; a triplet above the diagonal with none opposite it is an error
  folded,  ///< one triangle, given on either side: (i, j) and (j, i) add
};

/// The indices of the derivatives of a model with n variables and m constraints. Triplets may come
/// in any order, and duplicates add.
template <memory_space Space, index_integer Index = std::int32_t>
struct model_pattern {
  coo_pattern<Space, Index> hessian;   ///< n x n
  coo_pattern<Space, Index> jacobian;  ///< m x n
};

template <class Space, class Index>
model_pattern(coo_pattern<Space, Index>, coo_pattern<Space, Index>) -> model_pattern<Space, Index>;

struct options {
  hessian_storage hessian = hessian_storage::lower;
  triangle output = triangle::lower;
  index_base base = index_base::zero;
  /// Skips a triplet with an index below 0, such as one of a fixed variable.
  bool skip_negative = false;
  /// For `newton_system`: the value sets that share the pattern and the kinds of bounds.
  size_type scenarios = 1;
  /// For `newton_system`: more products of Jacobian entries, or dense entries, are refused.
  size_type term_limit = default_term_limit;
  /// For `newton_system`: saves the memory and the planning that only `multiply`,
  /// `multiply_transposed` and `dual_residual` need. Those calls then throw.
  bool omit_multiply = false;
};

/// The values at one iterate, in the order of the pattern's triplets.
template <std::floating_point T, memory_space Space>
struct model_values {
  array_view<const T, Space> hessian{};
  array_view<const T, Space> jacobian{};
  /// Added to the Hessian's diagonal: one for each variable.
  array_view<const T, Space> barrier{};
};

/// Marks a view of one shift for each scenario, which would otherwise be taken for one for each
/// row.
using saddle::per_scenario;

/// A diagonal to shift by: a host number, or a view of one number or of one for each row. A view is
/// read when the work runs, so a captured graph sees new values in it.
template <std::floating_point T, memory_space Space>
class shift {
 public:
  constexpr shift() = default;

  /// Throws if the number does not fit in `T`.
  template <detail::converts_to_number<T> Number>
  constexpr shift(Number value)
      : value_{detail::checked_cast<T>(value, "kkt::shift", "the number")} {}

  template <detail::readable_as<T> U>
  constexpr shift(array_view<U, Space> values) noexcept : values_{values}, is_view_{true} {}

  template <detail::readable_as<T> U>
  constexpr shift(per_scenario<U, Space> each) noexcept
      : values_{each.values}, is_view_{true}, is_per_scenario_{true} {}

  [[nodiscard]] constexpr bool is_view() const noexcept { return is_view_; }
  [[nodiscard]] constexpr bool is_per_scenario() const noexcept { return is_per_scenario_; }
  [[nodiscard]] constexpr array_view<const T, Space> values() const noexcept { return values_; }

  /// The host number, or 0 for a view.
  [[nodiscard]] constexpr T value() const noexcept { return value_; }

 private:
  array_view<const T, Space> values_;
  T value_ = 0;
  bool is_view_ = false;
  bool is_per_scenario_ = false;
};

/// Both are normally 0 or more: `primal` is added to the variables' diagonal, and `dual` is
/// subtracted from the constraints'.
template <std::floating_point T, memory_space Space>
struct regularization {
  shift<T, Space> primal{};
  shift<T, Space> dual{};
};

}  // namespace saddle::kkt
