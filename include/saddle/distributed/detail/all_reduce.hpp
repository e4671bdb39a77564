#pragma once

#include <mpi.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/distributed/communicator.hpp>

namespace saddle::detail::ranks {

inline constexpr int reduction_tag = 3;

/// Collective. Combines each value over the ranks by recursive doubling, in at most log2(ranks) + 2
/// steps. The tree depends on the rank count alone, so all get the same bits in every run;
/// `MPI_Allreduce` leaves the order to the library and the network. `combine` is commutative, and
/// `theirs` has room for as many values. Neither allocates nor throws.
template <element T, class Combine>
void all_reduce(const mpi::communicator& team, std::span<T> values, T* theirs, Combine combine) {
  const int rank = team.rank();
  const int paired = static_cast<int>(std::bit_floor(static_cast<unsigned>(team.size())));
  const int bytes = static_cast<int>(values.size_bytes());
  const auto trade = [&](int to, int from) {
    MPI_Sendrecv(values.data(), bytes, MPI_BYTE, to, reduction_tag, theirs, bytes, MPI_BYTE, from,
                 reduction_tag, team.handle(), MPI_STATUS_IGNORE);
  };
  // Both partners put the lower rank's value first, so that even a NaN has the same bits.
  const auto merge = [&](int partner) {
    const T* const lower = partner < rank ? theirs : values.data();
    const T* const higher = partner < rank ? values.data() : theirs;
    std::transform(lower, lower + values.size(), higher, values.data(), combine);
  };
  // The ranks past a power of two each have a lower one take part for them.
  if (rank >= paired) {
    trade(rank - paired, rank - paired);
    std::copy_n(theirs, values.size(), values.begin());
    return;
  }
  const bool stands_in = rank + paired < team.size();
  if (stands_in) {
    trade(MPI_PROC_NULL, rank + paired);
    merge(rank + paired);
  }
  for (int distance = 1; distance < paired; distance *= 2) {
    trade(rank ^ distance, rank ^ distance);
    merge(rank ^ distance);
  }
  if (stands_in) {
    trade(rank + paired, MPI_PROC_NULL);
  }
}

/// The same for one value.
template <element T, class Combine>
T all_reduce(const mpi::communicator& team, T value, Combine combine) {
  T theirs = value;
  ranks::all_reduce(team, std::span<T>{&value, 1}, &theirs, combine);
  return value;
}

/// Collective. The first of the rows that the ranks name among their own, as a global row.
inline std::optional<size_type> first_named_row(const mpi::communicator& team, size_type owned,
                                                std::optional<size_type> own_row) {
  size_type end = 0;
  MPI_Scan(&owned, &end, 1, MPI_INT64_T, MPI_SUM, team.handle());
  size_type first = own_row ? end - owned + *own_row : largest<size_type>;
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT64_T, MPI_MIN, team.handle());
  return first == largest<size_type> ? std::nullopt : std::optional{first};
}

}  // namespace saddle::detail::ranks
