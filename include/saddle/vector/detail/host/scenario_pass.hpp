#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/executor_base.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/vector/detail/host/pass.hpp>
#include <saddle/vector/detail/scenario_pass.hpp>

namespace saddle::detail::vec {

/// A pass for each scenario. Where the threads share out the scenarios, each works alone and keeps
/// no partial results.
template <std::size_t... I, class... Jobs, class State>
void run_scenario_pass(const host_executor& exec,
                       const indexed_scenario_pass<std::index_sequence<I...>, Jobs...>& scenarios,
                       State* partials, size_type /*room*/) {
  const size_type longest = std::max({field<I>(scenarios.jobs).slots()...});
  host_sparse::for_each_job(
      exec, scenarios.count, longest, [&](const host_executor& on, size_type scenario) {
        const auto pass = scenarios.in(scenario);
        scenarios.store(scenario, longest <= host_tile ? vec::reduce_one_tile(pass)
                                                       : vec::reduce_pass(on, pass, partials));
      });
}

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/vector.cuh>", run_scenario_pass)

}  // namespace saddle::detail::vec
