#pragma once

#include <type_traits>
#include <utility>

namespace saddle::detail {

/// True of `mpi::communicator` alone. A serial operator may have a `communicator()` of its own.
template <class Communicator>
inline constexpr bool is_rank_communicator = false;

template <class Operator>
using communicator_of = std::remove_cvref_t<decltype(std::declval<Operator&>().communicator())>;

template <class Operator>
concept names_ranks = is_rank_communicator<communicator_of<Operator>>;

/// All that a solve asks of its ranks. `distributed` specialises it, so `solver` needs no MPI.
template <class Communicator>
class solve_team {
  static_assert(sizeof(Communicator*) == 0,
                "to solve across ranks, include <saddle/distributed.hpp>");
};

template <class Operator>
using team_of = solve_team<communicator_of<Operator>>;

}  // namespace saddle::detail
