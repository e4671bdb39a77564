#pragma once

// The matrices of several scenarios, over one pattern.

#include <cstdint>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/scenario_arrays.hpp>

namespace saddle {

/// A pattern with the values of `count` scenarios, one after another. It owns nothing. `T` is const
/// for read-only values.
template <element T, memory_space Space, index_integer Index = std::int32_t,
          offset_for<Index> Offset = Index>
class csr_batch_view {
 public:
  using value_type = std::remove_const_t<T>;
  using pattern_type = csr_pattern<Space, Index, Offset>;

  constexpr csr_batch_view() = default;

  csr_batch_view(pattern_type pattern, array_view<T, Space> values, size_type count)
      : pattern_{pattern}, values_{values}, count_{count}, stride_{pattern.entry_count()} {
    detail::require_scenarios(values, count, stride_, "csr_batch_view", "values");
  }

  /// One matrix that stands for every scenario's.
  csr_batch_view(pattern_type pattern, same_for_all<T, Space> values, size_type count)
      : pattern_{pattern}, values_{csr_view{pattern, values.values}.values()}, count_{count} {
    detail::require_scenario_count(count, "csr_batch_view");
  }

  [[nodiscard]] pattern_type pattern() const noexcept { return pattern_; }
  [[nodiscard]] array_view<T, Space> values() const noexcept { return values_; }
  [[nodiscard]] size_type count() const noexcept { return count_; }

  /// From one scenario's values to the next's: the entry count, or 0 where they are the same.
  [[nodiscard]] size_type stride() const noexcept { return stride_; }

  /// One scenario's matrix. Throws if there is no such scenario.
  [[nodiscard]] csr_view<T, Space, Index, Offset> matrix(size_type scenario) const {
    detail::require(scenario >= 0 && scenario < count_, "csr_batch_view::matrix: scenario ",
                    scenario, " is not among the ", count_);
    return {pattern_, values_.subview(scenario * stride_, pattern_.entry_count())};
  }

 private:
  pattern_type pattern_;
  array_view<T, Space> values_;
  size_type count_ = 0;
  size_type stride_ = 0;
};

template <class T, class Space, class Index, class Offset>
csr_batch_view(csr_pattern<Space, Index, Offset>, array_view<T, Space>, size_type)
    -> csr_batch_view<T, Space, Index, Offset>;

template <class T, class Space, class Index, class Offset>
csr_batch_view(csr_pattern<Space, Index, Offset>, same_for_all<T, Space>, size_type)
    -> csr_batch_view<T, Space, Index, Offset>;

}  // namespace saddle
