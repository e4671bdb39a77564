#pragma once

// The part of a whole vector that one rank holds. Ranks hold consecutive parts, in rank order.

#include <mpi.h>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/distributed/detail/communicator_state.hpp>

namespace saddle::mpi {

/// The elements of a whole vector that one rank holds.
struct slice {
  size_type first;
  size_type size;

  [[nodiscard]] SADDLE_HOST_DEVICE constexpr bool contains(size_type index) const noexcept {
    return index >= first && index - first < size;
  }

  friend bool operator==(const slice&, const slice&) = default;
};

/// This rank's slice when `size` elements are shared out as evenly as they can be. Every call takes
/// any other contiguous slices too. Does not communicate, wait or allocate.
[[nodiscard]] inline slice even_slice(MPI_Comm communicator, size_type size) {
  const auto [rank, count] = detail::ranks::membership_of(communicator, "mpi::even_slice");
  detail::require(size >= 0, "mpi::even_slice: size must not be negative, but is ", size);
  const size_type longer = size % count;
  return {size / count * rank + detail::smaller(longer, rank),
          size / count + (rank < longer ? 1 : 0)};
}

}  // namespace saddle::mpi
