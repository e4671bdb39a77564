#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/communicator_state.hpp>

// Collective failure. A rank that threw alone would leave the others waiting. So all that can throw
// runs inside `attempt`, which notes the cause on the communicator. From then on the rank skips its
// own work but sends every message that is expected of it, until the ranks agree and all throw.
namespace saddle::detail::ranks {

/// Whether this rank has a failure that the others have not been told of.
inline bool has_failed(const mpi::communicator& team) {
  return !state_of(team).failure.empty();
}

/// Runs work that does not communicate, unless this rank has failed, and notes what it throws.
template <class Work>
void attempt(const mpi::communicator& team, const Work& work) {
  if (!has_failed(team)) {
    state_of(team).failure.guard(work);
  }
}

/// Collective: one reduction of four integers, and none on one rank. If any rank has failed, all
/// throw the cause of the lowest, and the communicator is as new. All throw too if the signatures
/// differ, or the exchanges that they have announced.
inline void agree(const mpi::communicator& team, const char* call, int signature = 0) {
  communicator_state& state = state_of(team);
  int ended = 0;
  MPI_Finalized(&ended);
  require(ended == 0, call, ": this must come before MPI_Finalize");
  ++state.agreements;
  constexpr std::uint32_t prime = 1'000'003;
  const auto mixed = static_cast<int>(
      (std::exchange(state.announced, 0) * prime + static_cast<std::uint32_t>(signature)) %
      (1U << 31));
  state.has_gpu = state.failure.agree(state.handle, state.member, call, mixed, state.has_gpu);
}

/// Throws this rank's noted failure on this rank alone, and forgets it. It is for a caller that
/// catches it, and tells the ranks through another communicator.
inline void rethrow_noted(const mpi::communicator& team) {
  state_of(team).failure.rethrow();
}

/// Collective: `attempt`, and then `agree`. Returns what the work does.
template <class Work>
auto together(const mpi::communicator& team, const char* call, const Work& work,
              int signature = 0) {
  using result_type = std::invoke_result_t<const Work&>;
  if constexpr (std::is_void_v<result_type>) {
    ranks::attempt(team, work);
    agree(team, call, signature);
  } else {
    std::optional<result_type> result;
    ranks::attempt(team, [&] { result.emplace(work()); });
    agree(team, call, signature);
    return result_type(std::move(*result));
  }
}

/// Collective. Runs work that agrees before each time that it communicates. A rank that throws goes
/// to an agreement from here, which is whichever the others come to next. All then throw its cause.
template <class Work>
void collectively(const mpi::communicator& team, const char* call, const Work& work) {
  try {
    work();
  } catch (const agreed_error& cause) {
    if (cause.communicator() == team.handle()) {
      throw;
    }
    ranks::attempt(team, [] { throw; });
  } catch (...) {
    ranks::attempt(team, [] { throw; });
  }
  agree(team, call);
}

/// The calls that agree on their arguments and then exchange values.
enum class call_kind : int {
  refresh = 1,
  product,
  transposed_product,
  fixing,
  fixing_rhs,
  cycle,
  count
};

/// Ranks whose signatures differ would send messages that the others do not expect.
template <class T>
constexpr int signature_of(call_kind kind) {
  constexpr int type = 2 * static_cast<int>(sizeof(T)) + (complex_scalar<T> ? 1 : 0);
  return type * static_cast<int>(call_kind::count) + static_cast<int>(kind);
}

/// Ends such a call. Only CUDA can fail after the first agreement, so only ranks with GPUs need a
/// second, and their hosts make it while the devices compute.
inline void conclude(const mpi::communicator& team, const char* call) {
  if (state_of(team).has_gpu) {
    agree(team, call);
  }
}

/// Collective: one reduction. Whether the flag is set on any rank.
inline bool on_any_rank(const mpi::communicator& team, bool flag) {
  int any = flag ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, team.handle());
  return any != 0;
}

}  // namespace saddle::detail::ranks
