#pragma once

#include <mpi.h>

#include "support/command_line.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {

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
