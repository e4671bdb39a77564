#pragma once

#include <cstddef>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/vector/detail/scenario_slices.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/pass.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>
#include <saddle/vector/detail/shared/scenario_selections.hpp>

// A pass with a result for each scenario. Each executor provides
//
//   run_scenario_pass(exec, scenarios, partials, room)
//
// where `partials` has `room` for at least `reduce_partials` states.
namespace saddle::detail::vec {

/// A reduction of each of the scenarios of `length` in its vectors.
template <class Job, class Result>
struct scenario_job {
  using state = typename Job::state;

  Job whole;
  size_type length;
  Result* results;

  /// The job of one scenario, which is empty if that is switched off.
  [[nodiscard]] SADDLE_HOST_DEVICE auto in(size_type scenario) const {
    return sliced(whole.operands, {scenario, length});
  }

  SADDLE_HOST_DEVICE void store(size_type scenario, const state& total) const {
    if (vec::is_switched_on(whole.selection, scenario)) {
      results[scenario] = whole.rule.finish(total);
    }
  }

  [[nodiscard]] size_type slots() const { return whole.selection.slots(length); }

 private:
  template <std::size_t... I, class... Operands>
  SADDLE_HOST_DEVICE auto sliced(
      const indexed_record<std::index_sequence<I...>, Operands...>& operands,
      scenario_slice slice) const {
    using parts = record<decltype(slice.of(field<I>(operands)))...>;
    return job<decltype(whole.rule), decltype(slice.of(whole.selection)), parts>{
        whole.rule, slice.of(whole.selection), parts{{slice.of(field<I>(operands))}...},
        vec::is_switched_on(whole.selection, slice.scenario) ? length : 0};
  }
};

template <class Indices, class... Jobs>
struct indexed_scenario_pass;

template <std::size_t... I, class... Jobs>
struct indexed_scenario_pass<std::index_sequence<I...>, Jobs...> {
  using state = record<typename Jobs::state...>;

  record<Jobs...> jobs;
  size_type count;

  [[nodiscard]] SADDLE_HOST_DEVICE auto in(size_type scenario) const {
    return pass<decltype(field<I>(jobs).in(0))...>{{{field<I>(jobs).in(scenario)}...}};
  }

  SADDLE_HOST_DEVICE void store(size_type scenario, const state& total) const {
    (field<I>(jobs).store(scenario, field<I>(total)), ...);
  }
};

/// Other scenarios are still being read, and stored, when one's result is.
template <class Result, class Space, class Reduction, std::size_t... I, class... Operands>
void require_unread(array_view<Result, Space> results, const Reduction& reduction,
                    const indexed_record<std::index_sequence<I...>, Operands...>& operands) {
  const call_names& names = reduction.names;
  (require(!vec::overlaps_operand(results, field<I>(operands)), names.call, ": ", names.operands[I],
           " overlaps the scenarios' results"),
   ...);
  require(!vec::overlaps_selection(results, reduction.work.selection), names.call,
          ": the selection overlaps the scenarios' results");
}

template <class Executor, class Reduction, class... All>
void check_per_scenario(const Executor& exec, const placed_per_scenario<Reduction>& placed,
                        size_type count, const placed_per_scenario<All>&... all) {
  const Reduction& reduction = placed.reduction;
  require(placed.results.size() == count, reduction.names.call, ": the result is for ",
          placed.results.size(), " scenarios, but the first of this evaluate is for ", count);
  require_size(placed.results, count, reduction.names.call, "the result");
  reduction.template check<false>(exec, count);
  (vec::require_unread(all.results, reduction, reduction.work.operands), ...);
  require((int{overlap(placed.results, all.results)} + ...) <= 1, reduction.names.call,
          ": the result overlaps that of another reduction");
}

/// Checks the reductions, and joins them.
template <class Executor, class... Reductions>
auto make_scenario_pass(const Executor& exec, const placed_per_scenario<Reductions>&... placed) {
  const size_type counts[]{placed.results.size()...};
  const size_type count = counts[0];
  (vec::check_per_scenario(exec, placed, count, placed...), ...);
  return indexed_scenario_pass<
      std::index_sequence_for<Reductions...>,
      scenario_job<typename Reductions::job_type, typename Reductions::result_type>...>{
      {{{placed.reduction.work, placed.reduction.work.size / larger(count, 1),
         placed.results.data()}}...},
      count};
}

}  // namespace saddle::detail::vec
