// A ring of springs, one from each rank, whose first node is pulled by 1.

#include <mpi.h>

#include <iostream>
#include <vector>

#include <saddle/distributed.hpp>

// NOLINTNEXTLINE(bugprone-exception-escape): an error should end the test
int main() {
  using saddle::view;
  MPI_Init(nullptr, nullptr);
  const saddle::host_executor exec{1};
  const saddle::mpi::communicator ring{MPI_COMM_WORLD};
  const int own = ring.rank();
  const int next = (own + 1) % ring.size();
  const std::vector rows{own, own, next, next};
  const std::vector columns{own, next, own, next};
  const std::vector values{1.0, -1.0, -1.0, 1.0};
  const saddle::mpi::assembly_plan plan{
      exec, ring, 1, saddle::coo_pattern{ring.size(), ring.size(), view(rows), view(columns)}};
  const std::vector x{own == 0 ? 1.0 : 0.0};
  std::vector<double> y(1);
  saddle::mpi::spmv(exec, 1, plan.assemble(exec, view(values)), view(x), 0, view(y));
  std::cout << saddle::mpi::norm_inf(exec, MPI_COMM_WORLD, view(y)) << '\n';
  MPI_Finalize();
}
