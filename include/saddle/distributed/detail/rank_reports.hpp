#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/distributed/detail/communicator_state.hpp>
#include <saddle/vector/detail/shared/evaluation.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/pass.hpp>

namespace saddle::detail::ranks {

/// What a rank tells the others.
template <class... Reductions>
struct report {
  vec::state_of<Reductions...> state;
  size_type sizes[sizeof...(Reductions)];
  std::size_t kinds;  // a hash of which reductions these are
  bool failed;
};

template <class... Reductions>
std::size_t kinds_of(const Reductions&... reductions) {
  std::size_t hash = 0;
  ((hash = 31 * hash + std::hash<std::string_view>{}(reductions.names.call) +
           sizeof(typename Reductions::result_type)),
   ...);
  return hash;
}

/// If any rank failed, throws on all. The first that did tells the others why.
template <class Report>
void require_all_succeeded(MPI_Comm communicator, const std::vector<Report>& reports,
                           failure_note& failure, const char* call) {
  for (int rank = 0; rank < std::ssize(reports); ++rank) {
    if (reports[rank].failed) {
      failure.throw_from(communicator, rank, call);
    }
  }
  for (int rank = 1; rank < std::ssize(reports); ++rank) {
    require(reports[rank].kinds == reports[0].kinds, call, ": rank ", rank,
            " has other reductions than rank 0, or has them in another order");
  }
}

/// Runs this rank's pass, and gathers every rank's report. Nothing throws before the ranks have
/// met, or the others would wait for this one.
template <class Executor, class... Reductions>
std::vector<report<Reductions...>> gather_reports(const Executor& exec, MPI_Comm communicator,
                                                  const char* call,
                                                  const Reductions&... reductions) {
  std::vector<report<Reductions...>> reports(membership_of(communicator, call).count);
  report<Reductions...> own{};
  failure_note failure;
  failure.guard([&] {
    own = {vec::wait_for_state(exec, reductions...),
           {reductions.work.size...},
           ranks::kinds_of(reductions...),
           false};
  });
  own.failed = !failure.empty();
  // MPI_Allreduce promises no order, nor the same bits on every rank.
  check_mpi(MPI_Allgather(&own, sizeof(own), MPI_BYTE, reports.data(), sizeof(own), MPI_BYTE,
                          communicator),
            call);
  ranks::require_all_succeeded(communicator, reports, failure, call);
  return reports;
}

/// A rule whose state holds a position needs it counted from the start of the whole vector.
template <class Rule, class State>
State in_whole_vector(const Rule& rule, const State& state, [[maybe_unused]] size_type first) {
  if constexpr (requires { rule.moved(state, first); }) {
    return rule.moved(state, first);
  } else {
    return state;
  }
}

template <std::size_t... I, class... Reductions>
auto merge_reports(std::index_sequence<I...> /*indices*/,
                   const std::vector<report<Reductions...>>& reports,
                   const Reductions&... reductions) {
  const auto pass = vec::make_pass(reductions.work...);
  auto total = pass.identity();
  size_type firsts[sizeof...(I)] = {};
  for (const auto& from : reports) {
    total = pass(total, vec::make_record(ranks::in_whole_vector(
                            reductions.work.rule, vec::field<I>(from.state), firsts[I])...));
    ((firsts[I] += from.sizes[I]), ...);
  }
  return vec::finish(total, reductions...);
}

}  // namespace saddle::detail::ranks
