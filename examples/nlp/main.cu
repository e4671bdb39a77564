// Solves a nonconvex problem in optimal control by an interior-point method.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __CUDACC__
#include <saddle/direct.cuh>
#include <saddle/sparse.cuh>
#include <saddle/vector.cuh>
#endif

#include "../example_support.hpp"
#include "cart_pole.hpp"
#include "control_problem.hpp"
#include "interior_point.hpp"

namespace {

constexpr const char* help =
    R"(Usage: saddle_nlp [STAGES] [--executor auto|host|cuda] [--output FILE] [--replan]

Finds the force on a cart that swings a hanging pole upright at the least cost.

  STAGES       the number of time steps, 20 to 1000000. The default is 1000.
  --executor   where to work. The default, auto, is the GPU if there is one.
  --output     writes the variables to FILE, one on each line, and then the
               multipliers of the constraints, the lower bounds and the upper ones.
  --replan     searches for new pivots at every fifth factorisation, to show
               the graph being captured again.
  -h, --help   shows this text.

The exit status is 0 for optimal, 1 for bad arguments, and 5 if the method failed.
)";

struct request {
  example::where executor = example::where::automatic;
  std::string output;
  int replan_period = 0;
};

void print_line(const nlp::progress& now) {
  if (now.iteration == 0) {
    std::printf("iteration        objective     error        mu     shift    length\n");
  }
  std::printf("%9d %16.9e %9.2e %9.2e %9.2e %9.2e\n", now.iteration, now.objective, now.error,
              now.mu, now.shift, now.length);
}

void write(const std::string& path, const std::vector<double>& numbers) {
  std::ofstream file{path};
  file << std::setprecision(17);
  for (const double number : numbers) {
    file << number << '\n';
  }
  if (!file.flush()) {
    throw std::runtime_error{"cannot write to '" + path + "'"};
  }
}

int report(const nlp::result& found, double milliseconds) {
  constexpr int failed = 5;
  const nlp::step_counts& counts = found.counts;
  std::printf(
      "time in ms: %.2f\nfactorisations: %d\ncorrections: %d\nreplans: %d\ncaptures: %d\n"
      "status: %s\niterations: %d\n",
      milliseconds, counts.factorisations, counts.corrections, counts.replans, counts.captures,
      found.optimal ? "optimal" : "failed", found.last.iteration);
  if (!found.optimal) {
    return failed;
  }
  std::printf("objective: %.14e\n", found.last.objective);
  return EXIT_SUCCESS;
}

template <saddle::executor Executor>
int swing_up(const Executor& exec, int stages, const request& asked) {
  nlp::control_problem<nlp::cart_pole, Executor> problem{exec, stages};
  const nlp::settings how{.replan_period = asked.replan_period, .observe = print_line};
  nlp::result found{};
  const double time =
      example::milliseconds(exec, [&] { found = nlp::interior_point{exec, problem, how}.run(); });
  if (!asked.output.empty()) {
    write(asked.output, found.iterate);
  }
  return report(found, time);
}

int run(const example::operands& given, const request& asked) {
  const int stages = example::only_number(given, "the number of stages", {20, 1'000'000}, 1000);
  int status = EXIT_FAILURE;
  example::run_on(asked.executor, [&](const auto& exec, const std::string& name) {
    std::printf("A cart and pole in %d stages, on %s\n", stages, name.c_str());
    status = swing_up(exec, stages, asked);
  });
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  request asked;
  const auto take_output = [&](const std::string& path) {
    if (path.empty()) {
      example::misuse("--output takes the name of a file");
    }
    asked.output = path;
  };
  const auto force_replans = [&](const std::string& /*value*/) { asked.replan_period = 5; };
  const example::program program{"saddle_nlp",
                                 help,
                                 {example::executor_flag(asked.executor),
                                  {.name = "output", .take = take_output},
                                  {.name = "replan", .take = force_replans, .has_value = false}}};
  return program.run(argc, argv, [&](const example::operands& given) { return run(given, asked); });
}
