// Whole interior-point solves on one thread: saddle_nlp's method beside Ipopt with MUMPS. Both have
// the same derivative code, start and test of convergence, and both times include the analysis.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <saddle/core.hpp>

#include "../../examples/nlp/cart_pole.hpp"
#include "../../examples/nlp/interior_point.hpp"
#include "nlp/ipopt_peer.hpp"
#include "nlp/problems.hpp"
#include "support/command_line.hpp"

namespace saddle::bench {
namespace {

constexpr double tolerance = 1e-8;

struct ipopt_settings {
  mumps_settings mumps{};
  bool adaptive_barrier = false;
};

nlp_outcome solve_with_ipopt(any_problem& problem, const ipopt_settings& how) {
  test::ipopt_driver ipopt{problem};
  // Both methods then stop by one test, on one problem.
  ipopt.set("tol", tolerance).set("nlp_scaling_method", "none").set("bound_relax_factor", 0.0);
  ipopt.set("mu_strategy", how.adaptive_barrier ? "adaptive" : "monotone");
  how.mumps.apply_to(ipopt);
  if (how.mumps.lean) {  // so Ipopt too does without its refinement and first multipliers
    ipopt.set("min_refinement_steps", 0).set("fast_step_computation", "yes");
    ipopt.set("constr_mult_init_max", 0.0);
  }
  return solve_with(ipopt);
}

struct ipopt_trial {
  ipopt_settings how{};
  timed_solve timed{};

  void run(any_problem& problem) {
    timed.run([&] { return solve_with_ipopt(problem, how); });
  }
};

nlp_outcome solve_with_saddle(any_problem& problem) {
  const nlp::result found =
      nlp::interior_point{host_executor{1}, problem, {.tolerance = tolerance}}.run();
  return {found.optimal, found.last.iteration, found.last.objective};
}

/// Tries MUMPS's orderings, and then the other rule for the barrier.
ipopt_trial fastest_ipopt(any_problem& problem, ipopt_trial best) {
  const auto consider = [&](ipopt_trial trial) {
    trial.run(problem);
    best = trial.timed.time < best.timed.time ? trial : best;
  };
  for (const mumps_settings& mumps : tuned_mumps) {
    consider({{.mumps = mumps}});
  }
  consider({{.mumps = best.how.mumps, .adaptive_barrier = true}});
  return best;
}

/// Prints a row, and returns the speed-up over Ipopt at its best.
double compare(const std::string& name, any_problem& problem, int rounds) {
  ipopt_trial plain;
  plain.run(problem);
  ipopt_trial best = fastest_ipopt(problem, plain);
  timed_solve ours;
  for (int round = 0; round < rounds; ++round) {
    ours.run([&] { return solve_with_saddle(problem); });
    best.run(problem);
  }
  const nlp_outcome& theirs = best.timed.outcome;
  const double difference = require_same_optimum(name, ours.outcome, theirs);
  const double speed_up = best.timed.time / ours.time;
  std::printf("%-18s %8ld %9.1f %4d %9.1f %4d %9.1f %8.2f %9.0e  %s, %s barrier, ordering %d\n",
              name.c_str(),
              static_cast<long>(problem.shape().variables() + problem.shape().constraints),
              ours.time, ours.outcome.iterations, best.timed.time, theirs.iterations,
              plain.timed.time, speed_up, difference, best.how.mumps.lean ? "lean" : "robust",
              best.how.adaptive_barrier ? "adaptive" : "monotone", best.how.mumps.ordering);
  std::fflush(stdout);
  return speed_up;
}

std::unique_ptr<any_problem> make_problem(const std::string& kind, int size) {
  const host_executor exec{1};
  if (kind == "cart_pole") {
    return std::make_unique<nlp::control_problem<nlp::cart_pole, host_executor>>(exec, size);
  }
  if (kind == "drone") {
    return std::make_unique<nlp::control_problem<drone, host_executor>>(exec, size);
  }
  return std::make_unique<reacting_plate>(size);
}

void run(command_line arguments) {
  const std::vector<std::string> kinds{"cart_pole", "drone", "plate"};
  const name_filter chosen{arguments, "problem", kinds};
  const std::vector<int> stages = arguments.take_positive("stages", {100, 1000, 5000});
  const std::vector<int> sides = arguments.take_positive("side", {20, 50, 100});
  const int rounds = arguments.take_positive("rounds", {3}).back();
  arguments.require_all_taken();

  std::printf("%-18s %8s %9s %4s %9s %4s %9s %8s %9s  %s\n", "problem", "order", "saddle/ms", "its",
              "Ipopt/ms", "its", "default", "speed-up", "objective", "Ipopt's best settings");
  double logarithms = 0;
  int rows = 0;
  for (const std::string& kind : kinds) {
    if (!chosen.has(kind)) {
      continue;
    }
    for (const int size : kind == "plate" ? sides : stages) {
      const std::string name = kind + "/" + std::to_string(size);
      logarithms += std::log(compare(name, *make_problem(kind, size), rounds));
      ++rows;
    }
  }
  std::printf("geometric mean of the speed-ups: %.2f\n", std::exp(logarithms / rows));
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) try {
  saddle::bench::keep_blas_to_one_thread();
  saddle::bench::run({argc, argv});
  return EXIT_SUCCESS;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return EXIT_FAILURE;
}
