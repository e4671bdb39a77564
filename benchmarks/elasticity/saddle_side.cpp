// saddle's side: element assembly, and conjugate gradients with multigrid, all at their defaults.

#include <vector>

#include <saddle/multigrid.hpp>

#include "elasticity/sides.hpp"

namespace saddle::bench {

solution solve_with_saddle(element_problem problem) {
  const host_executor exec{1};
  const int n = problem.unknown_count();
  solution found{{}, std::vector<double>(n)};
  solve_figures& figures = found.figures;
  cpu_stopwatch clock;

  const element_plan mesh{exec,
                          problem.node_count,
                          problem.nodes_per_element,
                          view(problem.connectivity),
                          {.block_size = problem.block_size}};
  figures.planning = clock.lap();

  auto a = mesh.assemble_blocks(exec, view(problem.matrices));
  problem.matrices = std::vector<double>{};
  auto b = mesh.assemble_vector(exec, view(problem.loads));
  if (!problem.fixed.empty()) {
    const std::vector<double> zeros(problem.fixed.size());
    const fixing_plan boundary{exec, a.pattern(), a.extent(), view(problem.fixed)};
    boundary.apply(exec, view(zeros), view(a), view(b), problem.fixed_diagonal);
  }
  figures.assembly = clock.lap();

  auto amg =
      problem.modes.empty()
          ? multigrid{exec, view(a)}
          : multigrid{exec, view(a), dense_view{view(problem.modes), n, problem.mode_count()}};
  conjugate_gradients krylov{exec, n};
  figures.setup = clock.lap();

  const krylov_result result = krylov.solve(exec, view(a), amg, view(b), view(found.x),
                                            {.relative_tolerance = solve_tolerance});
  figures.solve = clock.lap();
  detail::require(result.converged(), "saddle's solve ended with ", to_string(result.status));
  figures.iterations = static_cast<int>(result.iterations);

  amg.refresh(exec, view(a));
  figures.refresh = clock.lap();
  return found;
}

}  // namespace saddle::bench
