#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/partition.hpp>

// Who sends what to whom, and the messages themselves.
namespace saddle::detail::ranks {

/// The stretch of a packed list that goes to one rank, or comes from it. It is never empty.
struct route {
  int rank;
  size_type first;
  size_type count;
};

/// In rank order, and end to end.
using route_list = std::vector<route>;

inline size_type length_of(const route_list& routes) {
  return routes.empty() ? 0 : routes.back().first + routes.back().count;
}

inline void append_route(route_list& routes, int rank, size_type count) {
  if (count > 0) {
    routes.push_back({rank, length_of(routes), count});
  }
}

/// A list, packed for the owners of its items.
struct dispatch {
  route_list routes;
  std::vector<int> order;  // the item at each place; those for one rank keep their order
};

/// `row_of(k)` is the global row of item k. Does not communicate.
template <class Row>
dispatch dispatch_to_owners(const partition& owners, size_type count, const Row& row_of) {
  std::map<int, size_type> places;
  for (size_type k = 0; k < count; ++k) {
    ++places[owners.owner_of(row_of(k))];
  }
  dispatch packed{{}, std::vector<int>(count)};
  for (auto& [rank, place] : places) {
    append_route(packed.routes, rank, place);
    place = packed.routes.back().first;
  }
  for (size_type k = 0; k < count; ++k) {
    packed.order[places[owners.owner_of(row_of(k))]++] = static_cast<int>(k);
  }
  return packed;
}

inline constexpr int discovery_tag = 1;
inline constexpr int payload_tag = 2;

/// Collective; it agrees last. Finds who sends to this rank, by the nonblocking consensus of
/// Hoefler, Siebert and Lumsdaine: a rank enters a barrier once its own notices have been received,
/// and listens until all have entered.
inline route_list discover_senders(const mpi::communicator& team, const route_list& sends,
                                   const char* call) {
  std::vector<MPI_Request> notices;
  ranks::attempt(team, [&] { notices.resize(sends.size()); });
  for (std::size_t k = 0; k < notices.size(); ++k) {
    MPI_Issend(&sends[k].count, 1, MPI_INT64_T, sends[k].rank, discovery_tag, team.handle(),
               &notices[k]);
  }
  route_list senders;
  MPI_Request barrier = MPI_REQUEST_NULL;
  for (int delivered = 0, finished = 0; finished == 0;) {
    int waiting = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, discovery_tag, team.handle(), &waiting, &status);
    if (waiting != 0) {
      route from{status.MPI_SOURCE, 0, 0};
      MPI_Recv(&from.count, 1, MPI_INT64_T, from.rank, discovery_tag, team.handle(),
               MPI_STATUS_IGNORE);
      ranks::attempt(team, [&] { senders.push_back(from); });
    } else if (delivered != 0) {
      MPI_Test(&barrier, &finished, MPI_STATUS_IGNORE);
    } else {
      MPI_Testall(static_cast<int>(notices.size()), notices.data(), &delivered,
                  MPI_STATUSES_IGNORE);
      if (delivered != 0) {
        MPI_Ibarrier(team.handle(), &barrier);
      }
    }
  }
  agree(team, call);  // which also keeps the next discovery's notices out of this one
  std::ranges::sort(senders, {}, &route::rank);
  for (std::size_t k = 1; k < senders.size(); ++k) {
    senders[k].first = senders[k - 1].first + senders[k - 1].count;
  }
  return senders;
}

/// The messages of one exchange that are in flight. Only its constructor allocates or throws.
class mailbox {
 public:
  /// MPI counts in `int`, so a longer message goes in pieces.
  static constexpr size_type longest_message = size_type{1} << 30;

  mailbox() = default;

  /// Serves either direction, for items of up to `item_bytes`.
  mailbox(const route_list& sends, const route_list& receives, size_type item_bytes,
          size_type piece_bytes = longest_message)
      : piece_bytes_{piece_bytes} {
    std::size_t pieces = 0;
    for (const route_list* routes : {&sends, &receives}) {
      for_each_piece(*routes, item_bytes, [&](int, size_type, int) { ++pieces; });
    }
    requests_.resize(pieces);
    statuses_.resize(pieces);
  }

  void receive(const mpi::communicator& team, const route_list& routes, size_type item_bytes,
               void* into) {
    for_each_piece(routes, item_bytes, [&](int rank, size_type first, int bytes) {
      MPI_Irecv(static_cast<std::byte*>(into) + first, bytes, MPI_BYTE, rank, payload_tag,
                team.handle(), &requests_[posted_++]);
    });
    receives_ = posted_;
  }

  /// Follows `receive`. A rank that has failed sends empty messages.
  void send(const mpi::communicator& team, const route_list& routes, size_type item_bytes,
            const void* from) {
    for_each_piece(routes, item_bytes, [&](int rank, size_type first, int bytes) {
      MPI_Isend(static_cast<const std::byte*>(from) + first, has_failed(team) ? 0 : bytes, MPI_BYTE,
                rank, payload_tag, team.handle(), &requests_[posted_++]);
    });
  }

  /// Waits for every message. False if a sender has failed.
  bool finish() {
    if (posted_ > 0) {
      MPI_Waitall(posted_, requests_.data(), statuses_.data());
    }
    posted_ = 0;
    return std::all_of(statuses_.begin(), statuses_.begin() + receives_, [](const auto& status) {
      int bytes = 0;
      MPI_Get_count(&status, MPI_BYTE, &bytes);
      return bytes > 0;
    });
  }

 private:
  template <class Visit>
  void for_each_piece(const route_list& routes, size_type item_bytes, const Visit& visit) const {
    for (const route& one : routes) {
      const size_type end = (one.first + one.count) * item_bytes;
      for (size_type first = one.first * item_bytes; first < end; first += piece_bytes_) {
        visit(one.rank, first, static_cast<int>(smaller(piece_bytes_, end - first)));
      }
    }
  }

  size_type piece_bytes_ = longest_message;
  std::vector<MPI_Request> requests_;
  std::vector<MPI_Status> statuses_;
  int posted_ = 0;
  int receives_ = 0;
};

/// Collective, for planning; it agrees first. Sends a packed list on the host, and returns what
/// arrives.
template <element T>
std::vector<T> deliver(const mpi::communicator& team, const route_list& sends,
                       const route_list& receives, const std::vector<T>& packed, const char* call) {
  std::vector<T> received;
  mailbox mail = together(team, call, [&] {
    received.resize(length_of(receives));
    return mailbox{sends, receives, sizeof(T)};
  });
  mail.receive(team, receives, sizeof(T), received.data());
  mail.send(team, sends, sizeof(T), packed.data());
  mail.finish();
  return received;
}

}  // namespace saddle::detail::ranks
