#pragma once

#include <concepts>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/sparse/csr_batch.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/detail/shared/scenario_arrays.hpp>
#include <saddle/sparse/shape.hpp>

// The operands of y = alpha A x + beta y in several scenarios, each of which is a set of the fold.
namespace saddle::detail {

/// What a `coefficient` takes, or one for each scenario.
template <class T, class Space>
struct scenario_coefficient {
  template <std::convertible_to<coefficient<T, Space>> Given = T>
  scenario_coefficient(const Given& given) : for_all{given} {}

  template <readable_as<T> U>
  scenario_coefficient(per_scenario<U, Space> given) noexcept
      : each{given.values}, is_per_scenario{true} {}

  [[nodiscard]] array_view<const T, Space> values() const {
    return is_per_scenario ? each : for_all.values();
  }

  [[nodiscard]] SADDLE_HOST_DEVICE T in(size_type scenario) const {
    return is_per_scenario ? each[scenario] : for_all.get();
  }

  void check(size_type count, array_view<T, Space> y, const char* call, const char* name) const {
    require_coefficient(for_all, y, call, name);
    if (is_per_scenario) {
      require_input(each, count, y, call, name);
    }
  }

  coefficient<T, Space> for_all;
  array_view<const T, Space> each;
  bool is_per_scenario = false;
};

/// A parameter that takes its types from the output.
template <class T, class Space>
using scenario_coefficient_for = std::type_identity_t<scenario_coefficient<T, Space>>;

template <real_or_complex T, memory_space Space>
struct update_scenario {
  scenario_coefficient<T, Space> alpha;
  scenario_coefficient<T, Space> beta;
  update_vector<T, Space> update;

  [[nodiscard]] SADDLE_HOST_DEVICE update_scenario for_set(size_type set) const {
    return {alpha, beta, update.for_set(set, alpha.in(set), beta.in(set))};
  }
  SADDLE_HOST_DEVICE void operator()(size_type row, T sum) const { update(row, sum); }
};

template <real_or_complex T, memory_space Space>
struct scenario_operands {
  vectors<const T> values;
  times_vector<T> entry;
  update_scenario<T, Space> store;
};

template <class T, class Space, class U, class Index, class Offset>
scenario_operands<T, Space> checked_operands(shape applied, scenario_coefficient<T, Space> alpha,
                                             const csr_batch_view<U, Space, Index, Offset>& a,
                                             scenario_input<T, Space> x,
                                             scenario_coefficient<T, Space> beta,
                                             array_view<T, Space> y, const char* call) {
  const size_type x_stride = x.checked_stride(a.count(), applied.columns, call, "x");
  require_scenarios(y, a.count(), applied.rows, call, "y");
  alpha.check(a.count(), y, call, "alpha");
  beta.check(a.count(), y, call, "beta");
  require_apart(x.values, y, call, "x", "y");
  require_apart(a, y, call, "y");
  return {{a.values().data(), a.stride()},
          {{x.values.data(), x_stride}},
          {alpha, beta, {{}, {}, {y.data(), applied.rows}}}};
}

}  // namespace saddle::detail
