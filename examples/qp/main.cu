// Solves a convex quadratic program by an interior-point method.

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "../example_support.hpp"
#include "problem.hpp"
#include "solve.hpp"

namespace {

constexpr const char* help =
    R"(Usage: saddle_qp [DIR] [--kkt augmented|unreduced|scaled|condensed]
                 [--executor auto|host|cuda] [--factor auto|mumps|cudss]

Minimises x'Px / 2 + q'x subject to l <= Ax <= u and xl <= x <= xu.

  DIR          holds the Matrix Market files P.mtx (symmetric, positive
               semidefinite), A.mtx, and the columns q.mtx, l.mtx, u.mtx, xl.mtx
               and xu.mtx. A bound of -1e20 or 1e20 is infinite. With no DIR,
               the problem is a generated one in optimal control.
  --kkt        the form of the Newton system. The default is augmented.
  --executor   where to work. The default, auto, is the GPU if there is one.
  --factor     what factors the matrix. The default, auto, is MUMPS if this
               build has it. cuDSS needs the CUDA executor.
  -h, --help   shows this text.

The exit status is 0 for optimal, 1 for bad arguments or files, 2 for infeasible,
3 for unbounded, 4 for nonconvex, and 5 if the method failed.
)";

/// In the order of `qp::status`.
constexpr struct {
  const char* name;
  int exit_status;
} outcomes[] = {
    {"optimal", 0}, {"infeasible", 2}, {"unbounded", 3}, {"nonconvex", 4}, {"failed", 5}};

struct arguments {
  std::optional<std::string> folder;
  qp::settings how;
  example::where executor = example::where::automatic;
  bool wants_help = false;
};

/// The names are in the order of the enumerators.
template <class Choice>
Choice choose(const std::string& option, const std::string& value,
              std::initializer_list<std::string_view> names) {
  const auto* const found = std::find(names.begin(), names.end(), value);
  if (found == names.end()) {
    example::misuse(option + " does not take '" + value + "'");
  }
  return static_cast<Choice>(found - names.begin());
}

arguments parse_arguments(int count, char** words) {
  arguments given;
  for (int k = 1; k < count && !given.wants_help; ++k) {
    const std::string word = words[k];
    const std::size_t equals = word.find('=');
    const std::string option = word.substr(0, equals);
    const auto value = [&]() -> std::string {
      return equals != std::string::npos ? word.substr(equals + 1) : ++k < count ? words[k] : "";
    };
    if (word == "--help" || word == "-h") {
      given.wants_help = true;
    } else if (option == "--kkt") {
      given.how.form =
          choose<qp::form_name>(option, value(), {"augmented", "unreduced", "scaled", "condensed"});
    } else if (option == "--factor") {
      given.how.factor = choose<qp::factor_name>(option, value(), {"auto", "mumps", "cudss"});
    } else if (option == "--executor") {
      given.executor = example::parse_executor(value());
    } else if (word.starts_with('-')) {
      example::misuse("unknown option '" + word + "'");
    } else if (given.folder) {
      example::misuse("expected one folder, but got '" + *given.folder + "' and '" + word + "'");
    } else {
      given.folder = word;
    }
  }
  return given;
}

int report(const qp::result& found) {
  const auto [name, exit_status] = outcomes[static_cast<int>(found.end.outcome)];
  const qp::timings& time = found.time;
  std::printf(
      "time in ms: planning %.2f, assembly %.2f, analysis %.2f, factorisation %.2f, "
      "solves %.2f\nstatus: %s\niterations: %d\n",
      time.planning, time.assembly, time.analysis, time.factorisation, time.solves, name,
      found.end.iterations);
  if (found.end.outcome == qp::status::optimal) {
    std::printf("objective: %.14e\n", found.end.objective);
  } else {
    std::fflush(stdout);
    std::fprintf(stderr, "saddle_qp: %s: %s\n", name, found.end.reason.c_str());
  }
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) try {
  const arguments given = parse_arguments(argc, argv);
  if (given.wants_help) {
    std::fputs(help, stdout);
    return EXIT_SUCCESS;
  }
  const qp::problem problem =
      given.folder ? qp::read_problem(*given.folder) : qp::control_problem(200);
  qp::result found;
  example::run_on(given.executor, [&](const auto& exec, const std::string& name) {
    std::printf("%s variables and %s constraints, on %s\n",
                std::to_string(problem.variables()).c_str(),
                std::to_string(problem.constraints()).c_str(), name.c_str());
    found = qp::solve(exec, problem, given.how);
  });
  return report(found);
} catch (const std::exception& failure) {
  std::fflush(stdout);
  std::fprintf(stderr, "saddle_qp: %s\n", failure.what());
  return EXIT_FAILURE;
}
