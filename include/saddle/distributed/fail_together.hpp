#pragma once

// Makes the caller's own code fail as saddle's collective calls do.

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>

namespace saddle::mpi {

/// Returns `work()`, by value. If that throws on any rank, every rank throws a `saddle::error` that
/// names the lowest such rank and its cause. The work may make collective calls on plans, matrices
/// and preconditioners that share `communicator`, and must not communicate in any other way.
/// Collective. Waits for one reduction, and does not allocate.
template <std::invocable Work>
auto fail_together(const communicator& communicator, Work&& work) {
  constexpr const char* call = "mpi::fail_together";
  using result_type = std::remove_cvref_t<std::invoke_result_t<Work>>;
  if constexpr (std::is_void_v<result_type>) {
    detail::ranks::collectively(communicator, call, [&] { std::forward<Work>(work)(); });
  } else {
    std::optional<result_type> result;
    detail::ranks::collectively(communicator, call,
                                [&] { result.emplace(std::forward<Work>(work)()); });
    return result_type(std::move(*result));
  }
}

}  // namespace saddle::mpi
