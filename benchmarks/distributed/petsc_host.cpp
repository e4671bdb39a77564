// Refresh, SpMV and whole solves under mpirun, with one thread a rank: beside PETSc on all the
// ranks, and beside saddle's serial calls on one.

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include <saddle/core/error.hpp>

#include "distributed/sides.hpp"
#include "distributed/world.hpp"
#include "elasticity/problems.hpp"
#include "support/command_line.hpp"
#include "support/peer_blas.hpp"
#include "support/petsc.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {
namespace {

/// The first is GAMG's default. The others were the fastest of a wider search on some problem.
const std::vector<std::string> gamg_settings{
    "",
    "-mg_levels_ksp_max_it 1 -pc_gamg_threshold 0.01",
    "-mg_levels_ksp_max_it 1 -pc_gamg_aggressive_coarsening 2 -matptap_via nonscalable",
};

struct request {
  std::vector<std::string> petsc_settings;
  int rounds;
  bool counts_cpu;
};

/// Each figure of a side, from the round in which it was least.
struct measurement {
  std::string name;
  std::function<rank_solution()> run;
  rank_solution best{};
  double residual = 0;

  /// PETSc stops on its recurrence's residual, from which the true one drifts a little.
  [[nodiscard]] bool solved() const { return residual <= 2 * solve_tolerance; }

  void take_round() {
    rank_solution next = run();
    if (best.figures.total() > 0) {
      const double refresh = std::min(next.figures.refresh, best.figures.refresh);
      next.figures = next.figures.total() < best.figures.total() ? next.figures : best.figures;
      next.figures.refresh = refresh;
      next.product_time = std::min(next.product_time, best.product_time);
    }
    best = next;
  }
};

/// The sides take turns, so that a machine's drift touches all alike. All must give the same
/// product.
void measure(const element_problem& whole, const rank_problem& problem, int rounds,
             std::vector<measurement>& sides) {
  for (int round = 0; round < rounds; ++round) {
    std::ranges::for_each(sides, &measurement::take_round);
  }
  say("%s", "refresh ms  SpMV ms    plan assemble  set-up   solve total s iterations  residual\n");
  const std::vector<double> product = problem.whole_vector(sides.front().best.product);
  const double largest =
      std::abs(std::ranges::max(product, {}, [](double y) { return std::abs(y); }));
  for (measurement& side : sides) {
    side.residual = whole.relative_residual(problem.whole_vector(side.best.x));
    const solve_figures& took = side.best.figures;
    say("%10.2f %8.3f %7.3f %8.3f %7.3f %7.3f %7.3f %10d %9.1e  %s\n", 1e3 * took.refresh,
        1e3 * side.best.product_time, took.planning, took.assembly, took.setup, took.solve,
        took.total(), took.iterations, side.residual, side.name.c_str());
    detail::require(
        std::ranges::equal(problem.whole_vector(side.best.product), product,
                           [&](double a, double b) { return std::abs(a - b) <= 1e-12 * largest; }),
        "the product of ", side.name, " differs");
  }
}

struct time_ratios {
  double refresh;
  double product;
  double whole;
  double solver;  // set-up and solve alone
};

/// Our times, over the least of the peers that solved the problem.
time_ratios ratios_of(const measurement& ours, std::span<const measurement> peers) {
  detail::require(ours.solved(), "the residual of ", ours.name, " is too large");
  detail::require(std::ranges::any_of(peers, &measurement::solved),
                  "no peer reached the tolerance");
  const auto ratio = [&](double (*figure)(const rank_solution&)) {
    double least = std::numeric_limits<double>::infinity();
    for (const measurement& peer : peers) {
      least = peer.solved() ? std::min(least, figure(peer.best)) : least;
    }
    return figure(ours.best) / least;
  };
  return {ratio([](const rank_solution& s) { return s.figures.refresh; }),
          ratio([](const rank_solution& s) { return s.product_time; }),
          ratio([](const rank_solution& s) { return s.figures.total(); }),
          ratio([](const rank_solution& s) { return s.figures.setup + s.figures.solve; })};
}

void compare_with_petsc(const element_problem& whole, const request& asked) {
  const rank_problem problem{MPI_COMM_WORLD, whole};
  const rank_stopwatch clock{problem.ranks, asked.counts_cpu};
  std::vector<measurement> sides{
      {"saddle, from PETSc's triplets", [&] { return solve_across_ranks(problem, clock); }},
      {"saddle, elements summed first",
       [&] { return solve_elements_across_ranks(problem, clock); }}};
  const std::size_t ours = sides.size();
  for (const std::string& options : asked.petsc_settings) {
    sides.push_back({"PETSc " + options,
                     [&] { return solve_across_ranks_with_petsc(problem, options, clock); }});
  }
  measure(whole, problem, asked.rounds, sides);
  say("%s",
      "Speed over PETSc's best: refresh (target 1.2), SpMV (1), whole solve (1.5), set-up and "
      "solve\n");
  for (const measurement& side : std::span{sides}.first(ours)) {
    const time_ratios times = ratios_of(side, std::span{sides}.subspan(ours));
    say("  %.2f  %.2f  %.2f  %.2f  %s\n", 1 / times.refresh, 1 / times.product, 1 / times.whole,
        1 / times.solver, side.name.c_str());
  }
}

void compare_with_serial(const element_problem& whole, const request& asked) {
  const rank_problem problem{MPI_COMM_SELF, whole};
  const rank_stopwatch clock{problem.ranks, asked.counts_cpu};
  std::vector<measurement> sides{{"one rank", [&] { return solve_across_ranks(problem, clock); }},
                                 {"serial", [&] { return solve_serially(problem, clock); }}};
  measure(whole, problem, asked.rounds, sides);
  const time_ratios times = ratios_of(sides.front(), std::span{sides}.last(1));
  say("Time over the serial code's (target at most 1.1): refresh %.2f, SpMV %.2f, whole solve "
      "%.2f;\n"
      "set-up and solve alone %.2f.\n",
      times.refresh, times.product, times.whole, times.solver);
}

void run(command_line arguments) {
  const name_filter problems{arguments, "problem", {"cantilever", "poisson"}};
  const name_filter peers{arguments, "peer", {"petsc", "serial"}};
  const name_filter clock{arguments, "clock", {"wall", "cpu"}, {"wall"}};
  const int size = arguments.take_positive("size", {0}).back();
  const std::vector<std::string> settings = arguments.take_all("petsc");
  const request asked{settings.empty() ? gamg_settings : settings,
                      arguments.take_positive("rounds", {2}).back(), clock.has("cpu")};
  arguments.require_all_taken();

  const petsc::runtime running;
  say("PETSc's BLAS is %s.\n", use_one_blas_thread().c_str());
  const auto compare = [&](const char* name, element_problem (*make)(int), int usual_size) {
    if (!problems.has(name)) {
      return;
    }
    const element_problem whole = make(size > 0 ? size : usual_size);
    if (peers.has("petsc")) {
      say("\n%s, %d unknowns, on %d ranks\n", name, whole.unknown_count(), world_size());
      compare_with_petsc(whole, asked);
    }
    if (peers.has("serial") && world_rank() == 0) {
      say("\n%s, %d unknowns, on one rank\n", name, whole.unknown_count());
      try {
        compare_with_serial(whole, asked);
      } catch (const std::exception& failure) {  // which the other ranks do not share
        std::fprintf(stderr, "%s\n", failure.what());
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
      }
    }
    sleep_until_all_arrive();
  };
  compare("cantilever", cantilever_problem, 16);
  compare("poisson", poisson_problem, 80);
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
