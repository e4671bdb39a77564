#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/vector/detail/host/map.hpp>
#include <saddle/vector/detail/scenario_slices.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>

namespace saddle::detail::vec {

template <class Operand>
auto operand_of_slice(scenario_slice slice, const Operand& operand) {
  return slice.of(operand);
}

/// As a single call has it, so that both run the same loop.
template <number T>
coefficient<T, host_space> operand_of_slice(scenario_slice slice,
                                            const scenario_values<T, host_space>& each) {
  return host_view<const T>{each.values.data() + slice.scenario, size_type{1}};
}

/// A map for each scenario, whose loop vectorises as one over the whole vector would not.
template <class Selection, class T, class Function, class... Operands>
void map_each_scenario(const host_executor& exec, size_type count, const Selection& selection,
                       host_view<T> output, const Function& function, const Operands&... operands) {
  if (output.empty()) {
    return;
  }
  const size_type length = output.size() / count;
  host_sparse::for_each_job(exec, count, length, [&](const host_executor& on, size_type scenario) {
    if (const scenario_slice slice{scenario, length}; vec::is_switched_on(selection, scenario)) {
      vec::run_map(on, slice.of(selection), slice.of(output), function,
                   vec::operand_of_slice(slice, operands)...);
    }
  });
}

}  // namespace saddle::detail::vec
