#pragma once

#include <mpi.h>

#include <saddle/core/config.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/exchange.hpp>
#include <saddle/distributed/detail/partition.hpp>

// The serial steps throw wherever they like, between one exchange and the next. So they run inside
// `ranks::collectively`, and the ranks meet before each exchange.
namespace saddle::detail::amg {

inline constexpr const char* across_call = "mpi::multigrid";

/// Agrees, and then makes collective calls, which throw on all ranks or on none.
template <class Calls = ranks::no_work>
auto meet(const mpi::communicator& team, const Calls& calls = {}) {
  ranks::agree(team, across_call);
  return calls();
}

/// Of one integer from each rank.
inline size_type reduced(const mpi::communicator& team, size_type own, MPI_Op operation) {
  meet(team);
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT64_T, operation, team.handle());
  return own;
}

/// Which rank owns each node of a level.
struct node_owners {
  mpi::communicator team;
  ranks::partition ranges;
};

inline node_owners owners_of(const mpi::communicator& team, size_type owned) {
  return {team, meet(team, [&] { return ranks::partition{team, owned, across_call}; })};
}

}  // namespace saddle::detail::amg
