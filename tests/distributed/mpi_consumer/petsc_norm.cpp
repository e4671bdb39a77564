#include <petscvec.h>

#include <iostream>
#include <vector>

#include <saddle/distributed/slice.hpp>
#include <saddle/interop/petsc.hpp>

// NOLINTNEXTLINE(bugprone-exception-escape): an error should end the test
int main() {
  PetscInitializeNoArguments();
  std::vector<PetscScalar> ones(saddle::mpi::even_slice(PETSC_COMM_WORLD, 49).size, 1);
  const saddle::petsc::vector wrapped{PETSC_COMM_WORLD, saddle::view(ones)};
  PetscReal norm = 0;
  VecNorm(wrapped, NORM_2, &norm);
  std::cout << norm << '\n';
  PetscFinalize();
}
