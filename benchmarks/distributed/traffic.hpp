#pragma once

#include <cstdint>

namespace saddle::bench {

/// What this rank has asked of MPI so far. traffic.cpp counts through the profiling interface.
struct traffic {
  std::int64_t messages = 0;  // sent to one rank
  std::int64_t bytes = 0;
  std::int64_t reductions = 0;      // and the other small collectives
  std::int64_t gathered_bytes = 0;  // received from all ranks
};

traffic traffic_so_far();

}  // namespace saddle::bench
