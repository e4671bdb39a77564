// saddle's sides: assembly from triplets, and conjugate gradients with multigrid, at their
// defaults.

#include <functional>
#include <vector>

#include <saddle/distributed.hpp>
#include <saddle/multigrid.hpp>

#include "distributed/sides.hpp"

namespace saddle::bench {
namespace {

const host_executor exec{1};

coo_pattern<host_space> triplets_of(const rank_problem& problem) {
  return {problem.order, problem.order, view(problem.rows), view(problem.columns)};
}

template <class Multigrid, class Matrix>
void solve(const rank_problem& problem, const Matrix& a, host_view<const double> b,
           rank_stopwatch& clock, rank_solution& found) {
  const multigrid_options options{.block_size = problem.block_size};
  const auto amg =
      problem.mode_count == 0
          ? Multigrid{exec, a, options}
          : Multigrid{exec, a,
                      dense_view{view(problem.modes), problem.owned.size, problem.mode_count},
                      options};
  conjugate_gradients krylov{exec, problem.owned.size};
  found.figures.setup = clock.lap();

  found.x.resize(problem.owned.size);
  const krylov_result result =
      krylov.solve(exec, a, amg, b, view(found.x), {.relative_tolerance = solve_tolerance});
  found.figures.solve = clock.lap();
  detail::require(result.converged(), "saddle's solve ended with ", to_string(result.status));
  found.figures.iterations = static_cast<int>(result.iterations);
  found.product.resize(problem.owned.size);
}

/// The clock has been started. `refresh_triplets` makes their values from the element matrices.
rank_solution solve_triplets(const rank_problem& problem,
                             coo_view<const double, host_space> triplets, rank_stopwatch& clock,
                             const std::function<void()>& refresh_triplets) {
  rank_solution found;
  const mpi::assembly_plan plan{exec, problem.ranks, problem.owned.size, triplets.pattern()};
  found.figures.planning = clock.lap();

  auto a = plan.assemble(exec, triplets.values());
  auto b = mpi::vector_assembly_plan{exec, plan.communicator(), problem.owned.size,
                                     view(problem.load_rows)}
               .assemble(exec, view(problem.loads));
  if (problem.has_fixed) {
    const std::vector<double> zeros(problem.fixed.size());
    mpi::fixing_plan{exec, a, view(problem.fixed)}.apply(exec, view(zeros), a, view(b),
                                                         problem.fixed_diagonal);
  }
  found.figures.assembly = clock.lap();

  solve<mpi::multigrid<double, host_space>>(problem, a, view(b), clock, found);
  found.figures.refresh = clock.fastest(refreshes_in_batch, [&] {
    refresh_triplets();
    plan.refresh(exec, triplets.values(), a);
  });
  found.product_time = clock.fastest(products_in_batch, [&] {
    mpi::spmv(exec, 1, a, view(problem.probe), 0, view(found.product));
  });
  return found;
}

}  // namespace

rank_solution solve_across_ranks(const rank_problem& problem, rank_stopwatch clock) {
  clock.start();
  return solve_triplets(problem, {triplets_of(problem), view(problem.values)}, clock, [] {});
}

rank_solution solve_elements_across_ranks(const rank_problem& problem, rank_stopwatch clock) {
  clock.start();
  const element_plan mesh{exec,
                          problem.reached.size,
                          problem.nodes_per_element,
                          view(problem.connectivity),
                          {.block_size = problem.block_size}};
  auto own = [&] {
    const auto summed = mesh.assemble(exec, view(problem.values));
    return to_coo(exec, view(summed));
  }();
  const auto first = static_cast<int>(problem.reached.first * problem.block_size);
  for (size_type k = 0; k < own.triplet_count(); ++k) {
    own.rows()[k] += first;
    own.columns()[k] += first;
  }
  return solve_triplets(problem,
                        {problem.order, problem.order, own.rows(), own.columns(), own.values()},
                        clock, [&] { mesh.refresh(exec, view(problem.values), own.values()); });
}

rank_solution solve_serially(const rank_problem& problem, rank_stopwatch clock) {
  rank_solution found;
  clock.start();
  const assembly_plan plan{exec, triplets_of(problem)};
  found.figures.planning = clock.lap();

  auto a = plan.assemble(exec, view(problem.values));
  auto b = vector_assembly_plan{exec, problem.order, view(problem.load_rows)}.assemble(
      exec, view(problem.loads));
  if (problem.has_fixed) {
    const std::vector<double> zeros(problem.fixed.size());
    fixing_plan{exec, a.pattern(), view(problem.fixed)}.apply(exec, view(zeros), view(a), view(b),
                                                              problem.fixed_diagonal);
  }
  found.figures.assembly = clock.lap();

  solve<multigrid<double, host_space>>(problem, view(a), view(b), clock, found);
  found.figures.refresh = clock.fastest(
      refreshes_in_batch, [&] { plan.refresh(exec, view(problem.values), a.values()); });
  found.product_time = clock.fastest(products_in_batch, [&] {
    spmv(exec, 1, view(a), view(problem.probe), 0, view(found.product));
  });
  return found;
}

}  // namespace saddle::bench
