// PETSc's side: COO assembly, and conjugate gradients with GAMG.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "elasticity/gamg.hpp"
#include "elasticity/sides.hpp"
#include "support/petsc.hpp"

namespace saddle::bench {
namespace {

using petsc::check;

petsc::matrix plan_matrix(const element_problem& problem) {
  const PetscInt n = problem.unknown_count();
  const std::size_t order = problem.element_unknowns();
  std::vector<PetscInt> rows;
  std::vector<PetscInt> columns;
  rows.reserve(problem.matrices.size());
  columns.reserve(problem.matrices.size());
  std::vector<PetscInt> unknowns(order);
  for (std::size_t first = 0; first < problem.loads.size(); first += order) {
    for (std::size_t j = 0; j < order; ++j) {
      unknowns[j] = problem.unknown_of(first + j);
    }
    for (const PetscInt row : unknowns) {
      rows.insert(rows.end(), order, row);
      columns.insert(columns.end(), unknowns.begin(), unknowns.end());
    }
  }
  petsc::matrix a;
  check(MatCreate(PETSC_COMM_SELF, a.out()));
  check(MatSetSizes(a, n, n, n, n));
  check(MatSetBlockSize(a, problem.block_size));
  check(MatSetType(a, MATSEQAIJ));
  check(MatSetFromOptions(a));
  check(MatSetPreallocationCOO(a, std::ssize(rows), rows.data(), columns.data()));
  return a;
}

}  // namespace

solution solve_with_petsc(element_problem problem, const std::string& options) {
  const petsc::runtime running;
  petsc::choose_gamg(options);
  solution found{{}, std::vector<double>(problem.unknown_count())};
  solve_figures& figures = found.figures;
  cpu_stopwatch clock;

  const petsc::matrix a = plan_matrix(problem);
  figures.planning = clock.lap();

  check(MatSetValuesCOO(a, problem.matrices.data(), INSERT_VALUES));
  problem.matrices = std::vector<double>{};
  std::vector<double> loads(found.x.size());
  for (std::size_t row = 0; row < problem.loads.size(); ++row) {
    loads[problem.unknown_of(row)] += problem.loads[row];
  }
  const petsc::vector b = petsc::borrow(view(loads), problem.block_size);
  const petsc::vector x = petsc::borrow(view(found.x), problem.block_size);
  if (!problem.fixed.empty()) {
    check(MatZeroRowsColumns(a, static_cast<PetscInt>(problem.fixed.size()), problem.fixed.data(),
                             problem.fixed_diagonal, x, b));
  }
  figures.assembly = clock.lap();

  const petsc::solver solver =
      petsc::set_up_gamg(PETSC_COMM_SELF, a, view(problem.modes), problem.mode_count());
  figures.setup = clock.lap();

  check(KSPSolve(solver, b, x));
  figures.solve = clock.lap();
  figures.iterations = petsc::iterations_of(solver);
  return found;
}

}  // namespace saddle::bench
