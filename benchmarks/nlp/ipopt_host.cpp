// Whole solves by Ipopt on one thread, with saddle_ipopt as its linear solver and with MUMPS. No
// option differs but the linear solver's own.

#include <dlfcn.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <saddle/core.hpp>

#include "../../examples/nlp/cart_pole.hpp"
#include "nlp/ipopt_peer.hpp"
#include "nlp/problems.hpp"
#include "support/command_line.hpp"

namespace saddle::bench {
namespace {

/// The file that Ipopt will load as MA27.
std::filesystem::path find_plug_in() {
  void* const library = dlopen("libhsl.so", RTLD_NOW);
  Dl_info place{};
  detail::require(library != nullptr && dladdr(dlsym(library, "ma27ad_"), &place) != 0,
                  "libhsl.so was not found: add the folder of saddle_ipopt to LD_LIBRARY_PATH");
  return std::filesystem::canonical(place.dli_fname);
}

struct mumps_trial {
  mumps_settings how{};
  timed_solve timed{};

  /// Gives up after `limit` milliseconds.
  void run(any_problem& problem, double limit = HUGE_VAL) {
    timed.run([&] {
      test::ipopt_driver ipopt{problem};
      how.apply_to(ipopt);
      return solve_with(ipopt.set("max_cpu_time", limit / 1e3));
    });
  }
};

mumps_trial fastest_mumps(any_problem& problem, mumps_trial best) {
  for (const mumps_settings& how : tuned_mumps) {
    mumps_trial trial{how};
    trial.run(problem, best.timed.time);
    best = trial.timed.time < best.timed.time ? trial : best;
  }
  return best;
}

struct speed_ups {
  double over_default;
  double over_best;
};

/// Prints a row.
speed_ups compare(const std::string& name, any_problem& problem, int rounds) {
  mumps_trial plain;
  plain.run(problem);
  mumps_trial best = fastest_mumps(problem, plain);
  timed_solve ours;
  for (int round = 0; round < rounds; ++round) {
    ours.run([&] { return solve_with(test::ipopt_driver{problem}.set("linear_solver", "ma27")); });
    if (round > 0) {
      plain.run(problem);
      best.run(problem);
    }
  }
  const double difference = require_same_optimum(name, ours.outcome, best.timed.outcome);
  const speed_ups found{plain.timed.time / ours.time, best.timed.time / ours.time};
  std::printf("%-10s %9ld %9.0f %4d %9.0f %4d %8.2f %9.0f %4d %8.2f %9.0e  %s, ordering %d\n",
              name.c_str(), static_cast<long>(problem.shape().variables()), ours.time,
              ours.outcome.iterations, plain.timed.time, plain.timed.outcome.iterations,
              found.over_default, best.timed.time, best.timed.outcome.iterations, found.over_best,
              difference, best.how.lean ? "lean" : "robust", best.how.ordering);
  std::fflush(stdout);
  return found;
}

template <class Model>
std::unique_ptr<any_problem> make_trajectory(int variables) {
  return std::make_unique<nlp::control_problem<Model, host_executor>>(
      host_executor{1}, detail::ceil_div(variables, Model::inputs));
}

/// With about so many variables.
std::unique_ptr<any_problem> make_problem(const std::string& kind, int variables) {
  const auto side_of = [](double nodes, int dimensions) {
    return static_cast<int>(std::ceil(std::pow(nodes, 1.0 / dimensions)));
  };
  if (kind == "cart_pole") {
    return make_trajectory<nlp::cart_pole>(variables);
  }
  if (kind == "drone") {
    return make_trajectory<drone>(variables);
  }
  if (kind == "plate") {
    return std::make_unique<reacting_plate>(side_of(variables / 2.0, 2));
  }
  const int dimensions = kind == "square" ? 2 : 3;
  return std::make_unique<heated_boundary>(side_of(variables, dimensions), dimensions);
}

void run(command_line arguments) {
  const std::vector<std::string> kinds{"cart_pole", "drone", "plate", "square", "cube"};
  // The cube has far the most fill, so it runs only on request.
  const name_filter chosen{arguments, "problem", kinds, {kinds.begin(), kinds.end() - 1}};
  const std::vector<int> sizes = arguments.take_positive("variables", {10'000, 100'000});
  const int rounds = arguments.take_positive("rounds", {1}).back();
  arguments.require_all_taken();

  std::printf("Ipopt %s, with %s\n", IPOPT_VERSION, find_plug_in().c_str());
  std::printf("%-10s %9s %9s %4s %9s %4s %8s %9s %4s %8s %9s  %s\n", "problem", "variables",
              "saddle/ms", "its", "MUMPS/ms", "its", "speed-up", "tuned/ms", "its", "speed-up",
              "objective", "MUMPS's best settings");
  speed_ups logarithms{};
  int rows = 0;
  for (const std::string& kind : kinds) {
    for (const int size : chosen.has(kind) ? sizes : std::vector<int>{}) {
      const speed_ups found = compare(kind, *make_problem(kind, size), rounds);
      logarithms.over_default += std::log(found.over_default);
      logarithms.over_best += std::log(found.over_best);
      ++rows;
    }
  }
  std::printf("geometric mean of the speed-ups: %.2f over MUMPS, and %.2f over MUMPS at its best\n",
              std::exp(logarithms.over_default / rows), std::exp(logarithms.over_best / rows));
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
