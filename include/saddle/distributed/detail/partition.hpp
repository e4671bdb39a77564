#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <numeric>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/slice.hpp>

namespace saddle::detail::ranks {

/// Which rank owns each row: 8 bytes for each rank, on the host. Copies share them.
class partition {
 public:
  partition() = default;

  /// Collective; it agrees first. `name` is what the caller calls `owned`.
  partition(const mpi::communicator& team, size_type owned, const char* call,
            const char* name = "owned_row_count")
      : rank_{team.rank()} {
    const auto firsts = together(team, call, [&] {
      require(owned >= 0 && owned <= largest<int>, name, " must be from 0 to ", largest<int>,
              ", but is ", owned);
      return std::make_shared<std::vector<size_type>>(team.size() + 1);
    });
    MPI_Allgather(&owned, 1, MPI_INT64_T, firsts->data() + 1, 1, MPI_INT64_T, team.handle());
    std::partial_sum(firsts->begin(), firsts->end(), firsts->begin());
    firsts_ = firsts;
  }

  [[nodiscard]] mpi::slice own() const { return of(rank_); }
  [[nodiscard]] mpi::slice of(int rank) const {
    return {(*firsts_)[rank], (*firsts_)[rank + 1] - (*firsts_)[rank]};
  }
  [[nodiscard]] size_type total() const { return firsts_->back(); }
  [[nodiscard]] std::size_t bytes() const { return firsts_->size() * sizeof(size_type); }

  /// For a row below `total()`.
  [[nodiscard]] int owner_of(size_type row) const {
    return static_cast<int>(std::ranges::upper_bound(*firsts_, row) - firsts_->begin() - 1);
  }

  friend bool operator==(const partition& a, const partition& b) {
    return a.firsts_ == b.firsts_ || *a.firsts_ == *b.firsts_;
  }

 private:
  std::shared_ptr<const std::vector<size_type>> firsts_;
  int rank_ = 0;
};

}  // namespace saddle::detail::ranks
