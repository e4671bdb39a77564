#pragma once

// Runs reductions, several in one pass, and returns their results or leaves them in views.

#include <saddle/core/array_view.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/reduction.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/vector/detail/host/scenario_pass.hpp>
#include <saddle/vector/detail/scenario_pass.hpp>
#include <saddle/vector/detail/shared/evaluation.hpp>
#include <saddle/vector/detail/shared/pass.hpp>
#include <saddle/vector/workspace.hpp>

namespace saddle {

/// What a function in `saddle::reduction` gives for vectors in `Space`.
template <class Reduction, class Space>
concept reduction_in = detail::vec::is_described<Reduction, Space>;

/// Runs the reductions in one pass, and returns the result of one or a `std::tuple` of several.
/// Their lengths may differ. Allocates, and waits.
///
/// A result has the same bits on one kind of executor at any host thread count, wherever its views
/// start and whatever shares its pass.
template <executor Executor, reduction_in<space_of<Executor>>... Reductions>
  requires detail::vec::one_pass<Reductions...>
[[nodiscard]] SADDLE_PER_TARGET auto evaluate(const Executor& exec,
                                              const Reductions&... reductions) {
  return detail::vec::finish(detail::vec::wait_for_state(exec, reductions...), reductions...);
}

/// The same for reductions that each end in `.into(result)`, a view of one element. Only enqueues,
/// in at most two launches: no wait and no allocation. It gives the same bits.
///
/// An integer result may go into a view of narrower integers. If it does not fit, the host executor
/// throws, and on the CUDA executor the kernel prints it and fails the next wait.
template <memory_space Space, executor_for<Space> Executor, reduction_in<Space>... Reductions,
          element... Results>
  requires detail::vec::one_pass<Reductions...>
SADDLE_PER_TARGET void evaluate(
    const Executor& exec, vector_workspace<Space>& workspace,
    const detail::vec::placed_reduction<Reductions, Results>&... placed) {
  using namespace detail::vec;
  (placed.reduction.template check<false>(exec), ...);
  (detail::require_size(placed.result, 1, placed.reduction.names.call, "result"), ...);
  auto* const partials = detail::scratch_as<state_of<Reductions...>>(
      view(workspace), detail::reduce_partials, "evaluate");
  run_pass(exec, make_pass(placed.reduction.work...), partials,
           pass_output<state_of<Reductions...>, Results...>{nullptr,
                                                            make_record(placed.result.data()...)});
}

/// The same for reductions that each end in `.into(per_scenario{results})`. Their vectors hold as
/// many scenarios as there are results, and positions count from a scenario's start. A scenario
/// that is switched off keeps its result. Only enqueues: no wait and no allocation.
///
/// A result's bits also depend on neither its scenario's place nor the number of scenarios.
template <memory_space Space, executor_for<Space> Executor, reduction_in<Space>... Reductions>
  requires detail::vec::one_pass<Reductions...>
SADDLE_PER_TARGET void evaluate(const Executor& exec, vector_workspace<Space>& workspace,
                                const detail::vec::placed_per_scenario<Reductions>&... placed) {
  using namespace detail::vec;
  using state = state_of<Reductions...>;
  const auto scenarios = make_scenario_pass(exec, placed...);
  auto* const partials =
      detail::scratch_as<state>(view(workspace), detail::reduce_partials, "evaluate");
  run_scenario_pass(exec, scenarios, partials, view(workspace).size() / size_type{sizeof(state)});
}

}  // namespace saddle
