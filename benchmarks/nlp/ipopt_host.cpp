// Whole solves by Ipopt on one thread, with saddle_ipopt as its linear solver and with MUMPS. No
// option differs but the linear solver's own.

#include <dlfcn.h>

#include <cmath>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <saddle/core.hpp>

#include "../../examples/nlp/cart_pole.hpp"
#include "nlp/ipopt_peer.hpp"
#include "nlp/problems.hpp"
#include "support/command_line.hpp"
#include "support/plain_main.hpp"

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

nlp_outcome solve_with_plug_in(any_problem& problem) {
  return solve_with(test::ipopt_driver{problem}.set("linear_solver", "ma27"));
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

  std::printf("The plug-in is %s.\n", find_plug_in().c_str());
  ipopt_contest contest{{.solve_ours = solve_with_plug_in}, rounds};
  for (const std::string& kind : kinds) {
    for (const int size : chosen.has(kind) ? sizes : std::vector<int>{}) {
      contest.add_row(kind, *make_problem(kind, size));
    }
  }
  contest.print_means();
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
