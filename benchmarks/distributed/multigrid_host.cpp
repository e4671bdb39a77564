// The iterations of conjugate gradients with multigrid on all the ranks, beside those on one.
// Usage: mpiexec -n 16 distributed_multigrid_benchmark [--side=48] [--across=8]
// Nothing is timed, so there may be more ranks than cores.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <numeric>
#include <random>
#include <tuple>
#include <vector>

#include <saddle/core/error.hpp>

#include "distributed/sides.hpp"
#include "distributed/world.hpp"
#include "elasticity/problems.hpp"

namespace saddle::bench {
namespace {

/// Puts the nodes of a scalar problem in a new order, which ranks then share evenly.
element_problem in_order(element_problem problem, const std::vector<int>& order) {
  std::vector<int> places(order.size());
  for (int k = 0; k < std::ssize(order); ++k) {
    places[order[k]] = k;
  }
  for (int& node : problem.connectivity) {
    node = places[node];
  }
  return problem;
}

/// A box for each rank, as near to a cube as their number allows.
std::vector<int> by_boxes(int side, int ranks) {
  std::array<int, 3> cuts{};
  MPI_Dims_create(ranks, 3, cuts.data());
  std::vector<int> order(static_cast<std::size_t>(side) * side * side);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int node) {
    return std::tuple{node / side / side * cuts[0] / side, node / side % side * cuts[1] / side,
                      node % side * cuts[2] / side, node};
  });
  return order;
}

/// A chessboard of cubes, 7 nodes wide, of which every other conducts 10,000 times as well.
element_problem with_jumps(element_problem problem, int side) {
  for (std::size_t k = 0; k < problem.matrices.size(); ++k) {
    const int node = problem.connectivity[k / 4 * 2];
    const int cube = node % side / 7 + node / side % side / 7 + node / side / side / 7;
    problem.matrices[k] *= cube % 2 == 0 ? 1 : 1e4;
  }
  return problem;
}

int iterations_on(MPI_Comm ranks, const element_problem& whole) {
  const rank_problem problem{ranks, whole};
  const rank_solution found = solve_across_ranks(problem, {ranks, true});
  const double residual = whole.relative_residual(problem.whole_vector(found.x));
  detail::require(residual <= 2 * solve_tolerance, "the residual is ", residual);
  return found.figures.iterations;
}

void run(command_line arguments) {
  const int side = arguments.take_positive("side", {48}).back();
  const int across = arguments.take_positive("across", {8}).back();
  arguments.require_all_taken();
  const int ranks = world_size();
  say("%-24s %9s %7s %3d ranks  ratio  target\n", "", "unknowns", "1 rank", ranks);
  const auto compare = [&](const char* name, const element_problem& whole) {
    const int on_all = iterations_on(MPI_COMM_WORLD, whole);
    if (world_rank() == 0) {
      const int on_one = iterations_on(MPI_COMM_SELF, whole);
      std::printf("%-24s %9d %7d %9d %6.2f    1.30\n", name, whole.unknown_count(), on_one, on_all,
                  static_cast<double>(on_all) / on_one);
    }
  };
  const element_problem poisson = poisson_problem(side);
  std::vector<int> order = by_boxes(side, ranks);
  compare("Poisson, slabs", poisson);
  compare("Poisson, boxes", in_order(poisson, order));
  compare("jumps of 1e4, boxes", in_order(with_jumps(poisson, side), order));
  std::ranges::shuffle(order, std::mt19937{1});
  compare("Poisson, random order", in_order(poisson, order));
  compare("cantilever", cantilever_problem(across));
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::mpi_main(argc, argv, saddle::bench::run);
}
