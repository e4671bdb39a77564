#pragma once

// What the benchmarks across ranks do with MPI_COMM_WORLD.

#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "support/command_line.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {

inline int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

inline int world_size() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

/// `printf` on the first rank alone.
template <class... Values>
void say(const char* format, Values... values) {
  if (world_rank() == 0) {
    std::printf(format, values...);
    std::fflush(stdout);
  }
}

/// A barrier that leaves the cores to the ranks that still work.
inline void sleep_until_all_arrive() {
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
}

/// `plain_main` on each rank. An error ends the whole job, since the other ranks would wait.
inline int mpi_main(int argc, char** argv, void (*run)(command_line)) {
  MPI_Init(&argc, &argv);
  const int status = plain_main(argc, argv, run);
  if (status != 0) {
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
  return status;
}

}  // namespace saddle::bench
