#pragma once

// The ranks that share a matrix, and how messages travel between them.

#include <mpi.h>

#include <memory>

#include <saddle/core/error.hpp>
#include <saddle/distributed/detail/communicator_state.hpp>
#include <saddle/solver/detail/shared/solve_team.hpp>

namespace saddle::mpi {

struct communicator_options {
  /// MPI is given device pointers. Otherwise device data passes through pinned host memory. Nothing
  /// checks this: an MPI that is not GPU-aware crashes.
  bool gpu_aware = false;
};

/// A duplicate of an `MPI_Comm`, so that saddle's messages never meet the caller's. Copies share
/// it, and the last one frees it, without waiting for other ranks and safely after `MPI_Finalize`.
///
/// Calls on the objects that share one are collective: every rank makes them in the same order, and
/// one thread at a time.
class communicator {
 public:
  communicator() = default;

  /// Collective. Allocates and waits. Not explicit, so that a plan takes an `MPI_Comm` as it is.
  communicator(MPI_Comm given, const communicator_options& options = {})
      : state_{detail::ranks::duplicate(given, options.gpu_aware)} {}

  // A move is a copy, so that an owner which was moved from can still tell the other ranks so.
  communicator(const communicator&) = default;
  communicator& operator=(const communicator&) = default;
  ~communicator() = default;

  [[nodiscard]] int rank() const { return state_of(*this).member.rank; }
  [[nodiscard]] int size() const { return state_of(*this).member.count; }
  [[nodiscard]] bool gpu_aware() const { return state_of(*this).gpu_aware; }

  /// The duplicate. It may be used for collectives, but not for messages between two ranks.
  [[nodiscard]] MPI_Comm handle() const { return state_of(*this).handle; }

  /// For the library.
  friend detail::ranks::communicator_state& state_of(const communicator& of) {
    detail::require(of.state_ != nullptr,
                    "mpi::communicator: it, or the plan or matrix that holds it, was "
                    "default-constructed and has no ranks");
    return *of.state_;
  }

 private:
  std::shared_ptr<detail::ranks::communicator_state> state_;
};

}  // namespace saddle::mpi

template <>
inline constexpr bool saddle::detail::is_rank_communicator<saddle::mpi::communicator> = true;
