#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/narrowing.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/vector/detail/arguments.hpp>
#include <saddle/vector/detail/index_checks.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>
#include <saddle/vector/detail/shared/scenario_selections.hpp>
#include <saddle/vector/distinct_indices.hpp>
#include <saddle/vector/selection.hpp>

// A rule says how to reduce. It has a `state`, an `identity()`, `term(position, values...)`, which
// is the state of one element, `merge(a, b)` and `finish(state)`, which gives the result. An
// overload of `check_values` may check its operands further.
namespace saddle::detail::vec {

/// What the reductions of one pass may keep between them.
inline constexpr size_type most_state_bytes = 256;

/// One reduction, as a backend sees it.
template <class Rule, class Selection, class Operands>
struct job {
  using state = typename Rule::state;

  Rule rule;
  Selection selection;
  Operands operands;
  size_type size;

  [[nodiscard]] SADDLE_HOST_DEVICE size_type slots() const { return selection.slots(size); }
};

/// The jobs of one pass, taken as one reduction.
template <class Indices, class... Jobs>
struct indexed_pass;

template <std::size_t... I, class... Jobs>
struct indexed_pass<std::index_sequence<I...>, Jobs...> {
  using state = record<typename Jobs::state...>;

  record<Jobs...> jobs;

  [[nodiscard]] SADDLE_HOST_DEVICE state identity() const {
    return {{field<I>(jobs).rule.identity()}...};
  }

  SADDLE_HOST_DEVICE state operator()(const state& a, const state& b) const {
    return {{field<I>(jobs).rule.merge(field<I>(a), field<I>(b))}...};
  }
};

template <class... Jobs>
using pass = indexed_pass<std::index_sequence_for<Jobs...>, Jobs...>;

template <class... Jobs>
pass<Jobs...> make_pass(const Jobs&... jobs) {
  return {vec::make_record(jobs...)};
}

/// Ends a pass. Results go where they are wanted; a pass that waits takes the state instead, which
/// can still be merged with other ranks'. The choice is made at run time so both share a kernel.
template <class State, class... Results>
struct pass_output {
  State* state;
  record<Results*...> results;

  /// An integer result that is too large for its view, or else 0. A backend asks before it stores.
  template <std::size_t... I, class... Jobs>
  SADDLE_HOST_DEVICE size_type
  overflow(const indexed_pass<std::index_sequence<I...>, Jobs...>& pass, const State& total) const {
    size_type found = 0;
    (note_overflow<Results>(field<I>(pass.jobs).rule, field<I>(total), found), ...);
    return found;
  }

  template <std::size_t... I, class... Jobs>
  SADDLE_HOST_DEVICE void store(const indexed_pass<std::index_sequence<I...>, Jobs...>& pass,
                                const State& total) const {
    if (state != nullptr) {
      *state = total;
    } else {
      ((*field<I>(results) =
            static_cast<Results>(field<I>(pass.jobs).rule.finish(field<I>(total)))),
       ...);
    }
  }

 private:
  template <class Result, class Rule, class Total>
  SADDLE_HOST_DEVICE static void note_overflow(const Rule& rule, const Total& total,
                                               size_type& found) {
    if constexpr (!std::same_as<decltype(rule.finish(total)), Result>) {
      const auto value = rule.finish(total);
      found = detail::fits_in<Result>(value) ? found : static_cast<size_type>(value);
    }
  }
};

/// A result goes into a view of its own type, or an integer into one of any integers.
template <class Result, class Value>
concept place_for = std::same_as<Result, Value> ||
                    (std::integral<Value> && std::integral<Result> && writable_number<Result>);

template <class Reduction, class Result>
struct placed_reduction {
  Reduction reduction;
  array_view<Result, typename Reduction::space> result;
};

template <class Reduction>
struct placed_per_scenario {
  Reduction reduction;
  array_view<typename Reduction::result_type, typename Reduction::space> results;
};

/// A reduction that has been described and not yet run. It is checked when it runs, where an error
/// on one rank can be told to the others.
template <class Space, class Rule, class Selection, class Operands>
struct [[nodiscard]] described_reduction {
  using space = Space;
  using job_type = job<Rule, Selection, Operands>;
  using result_type =
      decltype(std::declval<const Rule&>().finish(std::declval<typename Rule::state>()));

  call_names names;
  first_misfit numbers;
  job_type work;

  template <narrows<Selection, Space> Mask>
  auto where(Mask mask) const {
    return over(vec::narrowed(work.selection, vec::select_by(mask, true)));
  }

  template <list_index Index>
    requires std::same_as<Selection, everything>
  auto at_indices(array_view<Index, Space> indices) const {
    return over(saddle::at_indices(indices));
  }

  template <index_integer Index>
    requires std::same_as<Selection, everything>
  auto at_indices(const distinct_indices<Space, Index>& indices) const {
    return over(saddle::at_indices(indices));
  }

  template <narrows<Selection, Space> Mask>
  auto unless(Mask mask) const {
    return over(vec::narrowed(work.selection, vec::select_by(mask, false)));
  }

  template <place_for<result_type> Result = result_type>
  placed_reduction<described_reduction, Result> into(array_view<Result, Space> result) const {
    return {*this, result};
  }

  placed_per_scenario<described_reduction> into(per_scenario<result_type, Space> results) const {
    return {*this, results.values};
  }

  /// Reads lists and coefficients too, unless they are on the device and the call does not wait.
  /// With a result for each of some `scenarios`, a list's positions are within a scenario.
  template <bool Waits, class Executor>
  void check(const Executor& exec, std::optional<size_type> scenarios = {}) const {
    numbers.require_none(names.call);
    check_operands(work.operands, scenarios);
    if (!is_list<Selection> || !scenarios) {
      vec::check_selection<Waits>(exec, work.selection, work.size, names.call);
    } else if (*scenarios > 0) {
      vec::check_selection<Waits>(exec, work.selection, work.size / *scenarios, names.call);
    }
    constexpr bool may_read = Waits || std::same_as<Space, host_space>;
    if constexpr (requires { check_values(exec, work.rule, work.operands, may_read, ""); }) {
      check_values(exec, work.rule, work.operands, may_read, names.call);
    }
  }

 private:
  template <class Chosen>
  described_reduction<Space, Rule, Chosen, Operands> over(const Chosen& chosen) const {
    return {
        names, numbers, {work.rule, vec::laid_over(chosen, work.size), work.operands, work.size}};
  }

  template <std::size_t... I, class... Each>
  void check_operands(const indexed_record<std::index_sequence<I...>, Each...>& operands,
                      std::optional<size_type> scenarios) const {
    (vec::check_operand(field<I>(operands), work.size, names.call, names.operands[I]), ...);
    scenario_count count{work.size, names.call};
    if (scenarios) {
      count.note_count(*scenarios, "the result");
    }
    if constexpr ((has_scenarios<Selection> || ... || has_scenarios<Each>)) {
      count.note(work.selection, "the selection");
      (count.note(field<I>(operands), names.operands[I]), ...);
    }
  }
};

/// The first operand sets the length and the memory space.
template <class Rule, class T, class Space, class... Arguments>
auto describe(const call_names& names, const Rule& rule, array_view<T, Space> first,
              const Arguments&... others) {
  const auto operands = vec::make_record(
      vec::as<T>(first), vec::laid_over(vec::operand_from(others), first.size())...);
  return described_reduction<Space, Rule, everything, std::remove_const_t<decltype(operands)>>{
      names, first_misfit{names, first, others...}, {rule, {}, operands, first.size()}};
}

template <class Reduction, class Space>
inline constexpr bool is_described = false;

template <class Space, class... Parts>
inline constexpr bool is_described<described_reduction<Space, Parts...>, Space> = true;

}  // namespace saddle::detail::vec
