#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/narrowing.hpp>
#include <saddle/core/error.hpp>
#include <saddle/vector/detail/arguments.hpp>
#include <saddle/vector/detail/host/listed.hpp>
#include <saddle/vector/detail/host/map.hpp>
#include <saddle/vector/detail/host/scenario_map.hpp>
#include <saddle/vector/detail/index_checks.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>
#include <saddle/vector/detail/shared/scenario_selections.hpp>
#include <saddle/vector/detail/shared/selections.hpp>

namespace saddle::detail::vec {

/// What a map stores at a listed position.
template <class T, class Function, class Operands>
struct mapped_value;

template <class T, class Function, std::size_t... I, class... Operands>
struct mapped_value<T, Function, indexed_record<std::index_sequence<I...>, Operands...>> {
  Function function;
  record<Operands...> operands;

  SADDLE_HOST_DEVICE T operator()(size_type /*slot*/, [[maybe_unused]] size_type position) const {
    return static_cast<T>(function(vec::reader(field<I>(operands))[position]...));
  }
};

template <class Executor, class Selection, class T, class Space, class Function, class... Operands>
void map_selected(const Executor& exec, const Selection& selection, array_view<T, Space> output,
                  const Function& function, const Operands&... operands) {
  if constexpr (is_unchecked_list<Selection>) {
    using value = mapped_value<T, Function, record<Operands...>>;
    update_in_order(exec, selection.array, output, value{function, vec::make_record(operands...)});
  } else {
    run_map(exec, selection, output, function, operands...);
  }
}

template <class Executor, class Selection, class T, class Space, class Function, class... Operands>
void map_operands(const Executor& exec, const call_names& names, const Selection& selection,
                  array_view<T, Space> output, const Function& function,
                  const Operands&... operands) {
  require_size(output, output.size(), names.call, "the output");
  vec::check_selection<false>(exec, selection, output.size(), names.call);
  if constexpr (!std::same_as<Selection, everything>) {
    require(!vec::overlaps_selection(output, selection), names.call,
            ": the selection overlaps the output");
  }
  [[maybe_unused]] std::size_t k = 0;
  ((vec::check_operand(operands, output.size(), names.call, names.operands[k]),
    vec::check_aliasing(output, operands, names.call, names.operands[k]), ++k),
   ...);
  if constexpr ((has_scenarios<Selection> || ... || has_scenarios<Operands>)) {
    scenario_count count{output.size(), names.call};
    count.note(selection, "the selection");
    k = 0;
    (count.note(operands, names.operands[k++]), ...);
    if constexpr (std::same_as<Space, host_space> && !is_list<Selection>) {
      vec::map_each_scenario(exec, count.get(), selection, output, function, operands...);
    } else {
      vec::map_selected(exec, selection, output, function, operands...);
    }
  } else {
    vec::map_selected(exec, selection, output, function, operands...);
  }
}

template <class Executor, class Selection, class T, class Space, class Function, class... Arguments>
void checked_map(const Executor& exec, const call_names& names, const Selection& selection,
                 array_view<T, Space> output, const Function& function,
                 const Arguments&... arguments) {
  first_misfit{names, arguments...}.require_none(names.call);
  vec::map_operands(exec, names, vec::laid_over(selection, output.size()), output, function,
                    vec::laid_over(vec::operand_from(arguments), output.size())...);
}

/// Throws if a sequence of integers, given by host numbers, would end beyond its type's range.
template <std::integral T, class Space>
void require_sequence_fits(const coefficient<T, Space>& first, const coefficient<T, Space>& step,
                           size_type size) {
  if (size <= 1 || first.is_view() || step.is_view()) {
    return;
  }
  // A long double holds every 64-bit integer.
  const long double last = first.get() + static_cast<long double>(size - 1) * step.get();
  if (last < lowest<T> || last > highest<T>) {
    misfit_for<T>(last).refuse("fill_sequence", "the last element");
  }
}

}  // namespace saddle::detail::vec
