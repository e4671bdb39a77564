#include <mpi.h>

#include <iostream>
#include <vector>

#include <saddle/interop/mpi.hpp>

// NOLINTNEXTLINE(bugprone-exception-escape): an error should end the test
int main() {
  MPI_Init(nullptr, nullptr);
  const std::vector<double> ones(saddle::mpi::even_slice(MPI_COMM_WORLD, 49).size, 1);
  std::cout << saddle::mpi::norm2(saddle::host_executor{1}, MPI_COMM_WORLD, saddle::view(ones))
            << '\n';
  MPI_Finalize();
}
