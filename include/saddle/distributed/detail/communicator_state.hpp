#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <saddle/core/error.hpp>

namespace saddle::detail::ranks {

inline void check_mpi(int status, const char* call) {
  if (status != MPI_SUCCESS) {
    char message[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(status, message, &length);
    fail(call, ": ", message);
  }
}

struct membership {
  int rank;
  int count;
};

inline membership membership_of(MPI_Comm communicator, const char* call) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  require(started != 0 && ended == 0, call, ": this must come between MPI_Init and MPI_Finalize",
          started == 0
              ? "; if it does, link MPI before sequential MUMPS, whose own MPI_Init does nothing"
              : "");
  require(communicator != MPI_COMM_NULL, call, ": the communicator is MPI_COMM_NULL");
  int joins_groups = 0;
  check_mpi(MPI_Comm_test_inter(communicator, &joins_groups), call);
  require(joins_groups == 0, call, ": the communicator is an intercommunicator");
  membership found{};
  check_mpi(MPI_Comm_rank(communicator, &found.rank), call);
  check_mpi(MPI_Comm_size(communicator, &found.count), call);
  return found;
}

/// An error that every rank of a communicator has, so none of them needs to be told.
class agreed_error : public error {
 public:
  agreed_error(MPI_Comm communicator, const std::string& message)
      : error{message}, communicator_{communicator} {}

  [[nodiscard]] MPI_Comm communicator() const noexcept { return communicator_; }

 private:
  MPI_Comm communicator_;
};

/// Why this rank failed, until the others have been told. It allocates nothing, since the cause may
/// be a lack of memory.
class failure_note {
 public:
  [[nodiscard]] bool empty() const noexcept { return text_[0] == '\0'; }

  /// Runs the work, and notes what it throws. The first cause stays.
  template <class Work>
  void guard(const Work& work) noexcept {
    try {
      work();
    } catch (const std::exception& thrown) {
      note(thrown.what());
    } catch (...) {
      note("");
    }
  }

  void rethrow() {
    if (!empty()) {
      fail(std::exchange(text_, {}).data());
    }
  }

  /// Collective. Every rank throws the culprit's call and cause, and forgets its own.
  [[noreturn]] void throw_from(MPI_Comm communicator, int culprit, const char* call) {
    const auto text = std::exchange(text_, {});
    std::string_view cause = text.data();
    if (const std::string_view name = call;
        cause.starts_with(name) && cause.substr(name.size()).starts_with(": ")) {
      cause.remove_prefix(name.size() + 2);
    }
    char message[2 * longest] = {};
    static_cast<void>(std::snprintf(message, sizeof(message),
                                    "%s: the call failed on rank %d: %.*s", call, culprit,
                                    static_cast<int>(cause.size()), cause.data()));
    check_mpi(MPI_Bcast(message, sizeof(message), MPI_CHAR, culprit, communicator), call);
    throw agreed_error{communicator, message};
  }

  /// Collective: one reduction. Throws on every rank if any has a note, or if the signatures
  /// differ. Returns whether any rank gave `flag`.
  bool agree(MPI_Comm communicator, membership member, const char* call, int signature = 0,
             bool flag = false) {
    int least[] = {empty() ? member.count : member.rank, signature, -signature, flag ? 0 : 1};
    if (member.count > 1) {
      check_mpi(MPI_Allreduce(MPI_IN_PLACE, least, 4, MPI_INT, MPI_MIN, communicator), call);
    }
    if (least[0] < member.count) {
      throw_from(communicator, least[0], call);
    }
    if (least[1] != -least[2]) {
      throw agreed_error{communicator, std::string{call} +
                                           ": the ranks are making different calls, or have "
                                           "different plans or types of value"};
    }
    return least[3] == 0;
  }

 private:
  static constexpr int longest = 1023;

  void note(std::string_view cause) noexcept {
    if (empty()) {
      (cause.empty() ? "an exception with no message" : cause).copy(text_.data(), longest);
    }
  }

  std::array<char, longest + 1> text_{};
};

/// What the copies of an `mpi::communicator` share.
struct communicator_state {
  MPI_Comm handle = MPI_COMM_NULL;
  membership member{};
  bool gpu_aware = false;
  bool has_gpu = false;  // whether some rank exchanges device data; each agreement spreads it
  failure_note failure;
  std::uint32_t agreements = 0;  // so far, which is the same on every rank
  std::uint32_t announced = 0;   // stands for the exchanges that the next agreement leads to

  communicator_state() = default;
  communicator_state(const communicator_state&) = delete;
  communicator_state& operator=(const communicator_state&) = delete;

  // MPI_Comm_free only marks a communicator for release, so a rank may unwind alone.
  ~communicator_state() {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended == 0 && handle != MPI_COMM_NULL) {
      MPI_Comm_free(&handle);
    }
  }
};

/// Collective.
inline std::shared_ptr<communicator_state> duplicate(MPI_Comm given, bool gpu_aware) {
  constexpr const char* call = "mpi::communicator";
  const membership member = membership_of(given, call);
  std::shared_ptr<communicator_state> state;
  failure_note failure;
  failure.guard([&] { state = std::make_shared<communicator_state>(); });
  failure.agree(given, member, call);
  state->member = member;
  state->gpu_aware = gpu_aware;
  check_mpi(MPI_Comm_dup(given, &state->handle), call);
  // Once MPI itself has failed, the others cannot be told. To end the job is better than to hang.
  check_mpi(MPI_Comm_set_errhandler(state->handle, MPI_ERRORS_ARE_FATAL), call);
  return state;
}

}  // namespace saddle::detail::ranks
