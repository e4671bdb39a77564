// Solves a convex quadratic program by an interior-point method.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../example_support.hpp"
#include "heap.hpp"
#include "problem.hpp"
#include "solution_file.hpp"
#include "solve.hpp"

namespace {

constexpr const char* help = R"(Usage: saddle_qp [FILE | - | DIR] [OPTION]...

Minimises x'Px / 2 + q'x subject to l <= Ax <= u and xl <= x <= xu.

  FILE            an MPS or QPS file, or - to read one from standard input.
                  Integer variables are relaxed.
  DIR             holds the Matrix Market files P.mtx (symmetric, positive
                  semidefinite; an LP needs none), A.mtx, and the columns q.mtx,
                  l.mtx, u.mtx, xl.mtx and xu.mtx. A bound of magnitude 1e19 or
                  more is infinite.
                  With neither, the problem is a generated one in optimal control.
  --solution OUT  writes the optimal values and duals, by name, to the file OUT,
                  or for - to standard output.
  --tolerance T   the largest relative residual and duality gap of an optimum.
                  The default is 1e-6, and the method aims at a hundredth of it.
  --time-limit S  fails once S seconds have passed. There is none by default.
  --kkt FORM      the form of the Newton system: augmented, which is the default,
                  unreduced, scaled or condensed.
  --executor E    host, cuda, or the default, auto: the GPU if there is one.
  --factor F      what factors the matrix. The default, auto, is saddle: its own
                  sparse LDL^T. mumps and cudss need a build that has them, and
                  cudss needs the CUDA executor.
  -h, --help      shows this text.

The exit status is 0 for optimal, 1 for bad arguments or files, 2 for infeasible,
3 for unbounded, 4 for nonconvex, and 5 if the method failed.
)";

/// In the order of `qp::status`.
constexpr struct {
  const char* name;
  int exit_status;
} outcomes[] = {
    {"optimal", 0}, {"infeasible", 2}, {"unbounded", 3}, {"nonconvex", 4}, {"failed", 5}};

/// A flag that sets `choice`. The names are in the order of the enumerators.
template <class Choice>
example::flag choice_flag(const char* flag, Choice& choice, std::vector<std::string_view> names) {
  return {flag, [flag, &choice, names = std::move(names)](const std::string& value) {
            const auto found = std::ranges::find(names, value);
            if (found == names.end()) {
              example::misuse(std::string{"--"} + flag + " does not take '" + value + "'");
            }
            choice = static_cast<Choice>(found - names.begin());
          }};
}

/// A flag that sets `number` to a value in [least, most], which `range` describes.
example::flag number_flag(const char* flag, double& number, double least, double most,
                          const char* range) {
  return {
      flag, [=, &number](const std::string& value) {
        const char* const end = value.data() + value.size();
        const auto read = std::from_chars(value.data(), end, number);
        if (read.ec != std::errc{} || read.ptr != end || !(number >= least && number <= most)) {
          example::misuse(std::string{"--"} + flag + " takes " + range + ", not '" + value + "'");
        }
      }};
}

struct request {
  qp::settings how;
  example::where executor = example::where::automatic;
  std::optional<std::string> solution_file;
};

int report(const qp::problem& problem, const qp::result& found, double seconds) {
  const auto [name, exit_status] = outcomes[static_cast<int>(found.end.outcome)];
  const qp::timings& time = found.time;
  std::printf(
      "time: %.3f ms, with planning %.2f, assembly %.2f, analysis %.2f, factorisation %.2f, "
      "solves %.2f\nstatus: %s\niterations: %d\n",
      1e3 * seconds, time.planning, time.assembly, time.analysis, time.factorisation, time.solves,
      name, found.iterations);
  if (found.end.outcome == qp::status::optimal) {
    std::printf("objective: %.14e\n", problem.in_users_sense(found.optimum.objective));
  } else {
    std::fflush(stdout);
    std::fprintf(stderr, "saddle_qp: %s: %s\n", name, found.end.reason.c_str());
  }
  return exit_status;
}

int run(const example::operands& sources, const request& asked) {
  if (sources.size() > 1) {
    example::misuse("expected one file or one folder, but got '" + sources[0] + "' and '" +
                    sources[1] + "'");
  }
  if (asked.solution_file) {
    qp::require_fit_for_solution(*asked.solution_file);
  }
  const qp::problem problem =
      sources.empty() ? qp::control_problem(200) : qp::read_problem(sources[0]);
  for (const std::string& warning : problem.warnings) {
    std::printf("warning: %s\n", warning.c_str());
  }
  qp::result found;
  example::run_on(asked.executor, [&](const auto& exec, const std::string& name) {
    std::printf("%s variables and %s constraints, on %s\n",
                std::to_string(problem.variables()).c_str(),
                std::to_string(problem.constraints()).c_str(), name.c_str());
    found = qp::solve(exec, problem, asked.how);
  });
  const int exit_status = report(problem, found, asked.how.seconds_spent());
  if (asked.solution_file && found.end.outcome == qp::status::optimal) {
    std::fflush(stdout);
    qp::write_solution(*asked.solution_file, problem, found.optimum);
  }
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) {
  request asked;
  qp::prepare_heap();
  const example::program program{
      "saddle_qp",
      help,
      {choice_flag("kkt", asked.how.form, {"augmented", "unreduced", "scaled", "condensed"}),
       choice_flag("factor", asked.how.factor, {"auto", "saddle", "mumps", "cudss"}),
       number_flag("tolerance", asked.how.tolerance, 1e-14, 0.1, "a number from 1e-14 to 0.1"),
       number_flag("time-limit", asked.how.time_limit, 0, HUGE_VAL, "a number of seconds"),
       {"solution", [&](const std::string& file) { asked.solution_file = file; }},
       example::executor_flag(asked.executor)}};
  return program.run(argc, argv,
                     [&](const example::operands& sources) { return run(sources, asked); });
}
