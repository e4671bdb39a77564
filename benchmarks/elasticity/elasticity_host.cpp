// Whole solves on one thread, from element matrices to x, beside PETSc's COO assembly and GAMG.

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/core/error.hpp>

#include "elasticity/problems.hpp"
#include "elasticity/sides.hpp"
#include "support/command_line.hpp"
#include "support/peer_blas.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {
namespace {

struct family {
  std::string name;
  element_problem (*make)(int size);
  std::vector<int> sizes;
};

/// The first is GAMG's default. The others were the fastest of a wider search on some problem.
const std::vector<std::string> gamg_settings{
    "",
    "-matptap_via rap -mg_levels_ksp_max_it 1 -pc_gamg_threshold 0.01",
    "-matptap_via rap -pc_gamg_aggressive_coarsening 2",
};

struct measurement {
  solve_figures figures;
  int unknowns = 0;
  double peak_megabytes = 0;
  double residual = 0;

  /// PETSc stops on its recurrence's residual, from which the true one drifts a little.
  [[nodiscard]] bool solved() const { return residual <= 2 * solve_tolerance; }
};

using side = std::function<solution(element_problem)>;

measurement measure_here(const family& problems, int size, const side& solve) {
  const solution found = solve(problems.make(size));
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {found.figures, static_cast<int>(found.x.size()),
          static_cast<double>(usage.ru_maxrss) * 1024 / 1e6,
          problems.make(size).relative_residual(found.x)};
}

/// Each run has a process of its own, so that it has its own peak of resident memory.
measurement measure(const family& problems, int size, const side& solve) {
  static void* const shared =
      mmap(nullptr, sizeof(measurement), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  detail::require(shared != MAP_FAILED, "cannot share memory with another process");
  auto* const result = static_cast<measurement*>(shared);
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    *result = measure_here(problems, size, solve);
    std::exit(EXIT_SUCCESS);
  }
  int status = 0;
  detail::require(child > 0 && waitpid(child, &status, 0) == child && status == 0,
                  "a run failed on ", problems.name, " ", size);
  return *result;
}

measurement fastest_of(int rounds, const family& problems, int size, const side& solve) {
  measurement best = measure(problems, size, solve);
  for (int round = 1; round < rounds; ++round) {
    const measurement next = measure(problems, size, solve);
    best = next.figures.total() < best.figures.total() ? next : best;
  }
  return best;
}

void print_row(const measurement& row, const std::string& name) {
  const solve_figures& took = row.figures;
  std::printf("%9d %7.3f %8.3f %7.3f %7.3f %7.3f %7.0f %10d %9.1e  %s\n", row.unknowns,
              took.planning, took.assembly, took.setup, took.solve, took.total(),
              row.peak_megabytes, took.iterations, row.residual, name.c_str());
}

void compare(const family& problems, int size, const std::vector<std::string>& settings,
             int rounds) {
  std::printf(
      "\n%s %d, in CPU seconds\n"
      " unknowns    plan assemble  set-up   solve   total peak MB iterations  residual\n",
      problems.name.c_str(), size);
  const measurement ours = fastest_of(rounds, problems, size, solve_with_saddle);
  print_row(ours, "saddle");
  detail::require(ours.solved(), "saddle's residual is too large");

  std::vector<measurement> theirs;
  for (const std::string& options : settings) {
    const measurement row = fastest_of(rounds, problems, size, [&](element_problem problem) {
      return solve_with_petsc(std::move(problem), options);
    });
    print_row(row, "PETSc " + options);
    if (row.solved()) {
      theirs.push_back(row);
    }
  }
  detail::require(!theirs.empty(), "no setting of PETSc reached the tolerance");

  const auto ratio_to_best = [&](const auto& figure) {
    return static_cast<double>(figure(ours)) / figure(std::ranges::min(theirs, {}, figure));
  };
  const auto total = [](const measurement& row) { return row.figures.total(); };
  const auto solver = [](const measurement& row) { return row.figures.setup + row.figures.solve; };
  const auto memory = [](const measurement& row) { return row.peak_megabytes; };
  const auto iterations = [](const measurement& row) { return row.figures.iterations; };
  std::printf(
      "saddle is %.2fx as fast as PETSc's best, and %.2fx in set-up and solve alone,\n"
      "in %.2f of its least memory and %.2f of its fewest iterations.\n"
      "Multigrid's refresh takes %.3f s, and is %.2fx as fast as its set-up.\n",
      1 / ratio_to_best(total), 1 / ratio_to_best(solver), ratio_to_best(memory),
      ratio_to_best(iterations), ours.figures.refresh, ours.figures.setup / ours.figures.refresh);
}

void run(command_line arguments) {
  const std::vector<family> families{{"cantilever", cantilever_problem, {16, 22}},
                                     {"distorted", distorted_problem, {16}},
                                     {"poisson", poisson_problem, {30, 60, 100}}};
  const name_filter chosen{arguments, "problem", {"cantilever", "distorted", "poisson"}};
  const std::vector<int> sizes = arguments.take_positive("size", {});
  const std::vector<std::string> settings = arguments.take_all("petsc");
  const int rounds = arguments.take_positive("rounds", {1}).back();
  arguments.require_all_taken();
  std::printf("PETSc's BLAS is %s.\n", use_one_blas_thread().c_str());
  for (const family& problems : families) {
    if (chosen.has(problems.name)) {
      for (const int size : sizes.empty() ? problems.sizes : sizes) {
        compare(problems, size, settings.empty() ? gamg_settings : settings, rounds);
      }
    }
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
