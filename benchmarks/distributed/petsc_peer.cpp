// PETSc's side: COO assembly, and conjugate gradients with GAMG.

#include <string>
#include <vector>

#include "distributed/sides.hpp"
#include "elasticity/gamg.hpp"
#include "support/petsc.hpp"

namespace saddle::bench {

rank_solution solve_across_ranks_with_petsc(rank_problem problem, const std::string& options,
                                            rank_stopwatch clock) {
  using petsc::check;
  check(PetscOptionsClear(nullptr));
  petsc::choose_fastest_kernels();
  petsc::choose_gamg(options);
  const auto owned = static_cast<PetscInt>(problem.owned.size);
  rank_solution found{{}, 0, std::vector<double>(owned), std::vector<double>(owned)};
  const auto borrow = [&](std::vector<double>& part) {
    return petsc::borrow(view(part), problem.block_size, problem.ranks);
  };

  clock.start();
  petsc::matrix a;
  check(MatCreate(problem.ranks, a.out()));
  check(MatSetSizes(a, owned, owned, problem.order, problem.order));
  check(MatSetBlockSize(a, problem.block_size));
  check(MatSetType(a, MATAIJ));
  check(MatSetFromOptions(a));
  check(MatSetPreallocationCOO(a, std::ssize(problem.rows), problem.rows.data(),
                               problem.columns.data()));
  found.figures.planning = clock.lap();

  const auto refresh = [&] { check(MatSetValuesCOO(a, problem.values.data(), INSERT_VALUES)); };
  refresh();
  std::vector<double> loads(owned);
  const petsc::vector b = borrow(loads);
  const petsc::vector x = borrow(found.x);
  check(VecSetValues(b, static_cast<PetscInt>(problem.loads.size()), problem.load_rows.data(),
                     problem.loads.data(), ADD_VALUES));
  check(VecAssemblyBegin(b));
  check(VecAssemblyEnd(b));
  if (problem.has_fixed) {
    check(MatZeroRowsColumns(a, static_cast<PetscInt>(problem.fixed.size()), problem.fixed.data(),
                             problem.fixed_diagonal, x, b));
  }
  found.figures.assembly = clock.lap();

  const petsc::solver solver =
      petsc::set_up_gamg(problem.ranks, a, view(problem.modes), problem.mode_count);
  found.figures.setup = clock.lap();

  check(KSPSolve(solver, b, x));
  found.figures.solve = clock.lap();
  found.figures.iterations = petsc::iterations_of(solver);

  found.figures.refresh = clock.fastest(refreshes_in_batch, refresh);
  const petsc::vector probe = borrow(problem.probe);
  const petsc::vector product = borrow(found.product);
  found.product_time = clock.fastest(products_in_batch, [&] { check(MatMult(a, probe, product)); });
  return found;
}

}  // namespace saddle::bench
