#pragma once

#include <cstdint>

namespace saddle::test {

/// What this rank has asked of MPI so far. environment.cpp counts through the profiling interface.
struct mpi_call_counts {
  int gathers = 0;
  int reductions = 0;
  int trades = 0;  // the steps of `all_reduce`
  int sends = 0;
  std::int64_t bytes_sent = 0;
  const void* last_sent = nullptr;
};

inline mpi_call_counts mpi_calls;

}  // namespace saddle::test
