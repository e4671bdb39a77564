#pragma once

// MA27 keeps its state in the caller's arrays, so it has no call that frees. Here those arrays hold
// only what is needed to make a solver anew, and the solvers themselves are a bounded cache.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>

#include "triplet_solver.hpp"

namespace ma27 {

/// Names one analysis or factorisation of this process. It is never 0.
using stamp = std::uint64_t;

struct cached_solver {
  /// The caller's ICNTL, which lies inside Ipopt's solver object.
  const void* owner;
  stamp analysis;
  /// Whether it has been wanted after it was dropped, as the outer of two nested solves is.
  bool was_missed;
  triplet_solver solver;
  stamp factorisation = 0;
};

/// Each thread has its own, so none takes a lock or drops another's solver.
class solver_cache {
 public:
  /// A solver for an analysis that is just beginning. Earlier solves have most likely ended, so the
  /// large solvers are freed first.
  cached_solver& start(const void* owner, stamp analysis, triplet_pattern triplets,
                       quality wanted) {
    recent_.remove_if([&](const cached_solver& old) {
      return old.owner == owner || (!old.was_missed && old.solver.bytes() > most_idle_bytes);
    });
    return add(owner, analysis, false, triplets, wanted);
  }

  /// The solver of an earlier analysis, made again if this thread does not have it.
  cached_solver& resume(const void* owner, stamp analysis, triplet_pattern triplets,
                        quality wanted) {
    const auto found = std::ranges::find(recent_, analysis, &cached_solver::analysis);
    if (found == recent_.end()) {
      return add(owner, analysis, true, triplets, wanted);
    }
    recent_.splice(recent_.begin(), recent_, found);
    return *found;
  }

 private:
  static constexpr std::size_t capacity = 4;
  static constexpr std::size_t most_idle_bytes = std::size_t{4} << 20;

  cached_solver& add(const void* owner, stamp analysis, bool was_missed, triplet_pattern triplets,
                     quality wanted) {
    if (recent_.size() == capacity) {
      recent_.pop_back();
    }
    recent_.push_front({owner, analysis, was_missed, triplet_solver{triplets, wanted}});
    return recent_.front();
  }

  std::list<cached_solver> recent_;  // the last one used comes first
};

}  // namespace ma27
