#pragma once

// Conjugate gradients with PETSc's GAMG, on one rank or on many.

#include <string>
#include <vector>

#include "elasticity/sides.hpp"
#include "support/petsc.hpp"

namespace saddle::bench::petsc {

/// `options` are PETSc's, as on its command line.
inline void choose_gamg(const std::string& options) {
  check(PetscOptionsInsertString(
      nullptr, ("-ksp_type cg -ksp_norm_type unpreconditioned -pc_type gamg " + options).c_str()));
}

/// `modes` has this rank's rows of each in turn. PETSc wants them orthonormal, so this changes
/// them.
inline void attach_modes(MPI_Comm ranks, Mat a, host_view<double> modes, int count) {
  PetscInt block_size = 1;
  check(MatGetBlockSize(a, &block_size));
  const size_type rows = modes.size() / count;
  std::vector<vector> owners;
  std::vector<Vec> done;
  for (int k = 0; k < count; ++k) {
    owners.push_back(borrow(modes.subview(k * rows, rows), block_size, ranks));
    Vec mode = owners.back();
    for (Vec earlier : done) {
      PetscScalar overlap = 0;
      check(VecDot(mode, earlier, &overlap));
      check(VecAXPY(mode, -overlap, earlier));
    }
    check(VecNormalize(mode, nullptr));
    done.push_back(mode);
  }
  null_space space;
  check(MatNullSpaceCreate(ranks, PETSC_FALSE, count, done.data(), space.out()));
  check(MatSetNearNullSpace(a, space));
}

inline solver set_up_gamg(MPI_Comm ranks, Mat a, host_view<double> modes, int mode_count) {
  // GAMG then spares itself a symmetrised copy of its graph, and estimates eigenvalues by CG.
  check(MatSetOption(a, MAT_SPD, PETSC_TRUE));
  check(MatSetOption(a, MAT_SPD_ETERNAL, PETSC_TRUE));
  if (mode_count > 0) {
    attach_modes(ranks, a, modes, mode_count);
  }
  solver made;
  check(KSPCreate(ranks, made.out()));
  check(KSPSetOperators(made, a, a));
  check(KSPSetTolerances(made, solve_tolerance, 0, PETSC_DEFAULT, 1000));
  check(KSPSetFromOptions(made));
  check(KSPSetUp(made));
  check(KSPSetUpOnBlocks(made));
  return made;
}

inline int iterations_of(KSP solved) {
  PetscInt iterations = 0;
  check(KSPGetIterationNumber(solved, &iterations));
  return static_cast<int>(iterations);
}

}  // namespace saddle::bench::petsc
