// Times each call on many scenarios beside a loop of single calls, by the least of some rounds.
//
//   --length=N     the length of a scenario's vectors; it may be repeated (24, 1000 and 250000)
//   --elements=N   the elements of all scenarios together (1000000)
//   --threads=N    (all)

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include "support/plain_main.hpp"
#include "support/wall_clock.hpp"
#include "vector/scenario_work.hpp"

namespace saddle::bench {
namespace {

void run(command_line arguments) {
  const host_executor exec{arguments.take_positive("threads", {host_executor{}.threads()}).back()};
  const auto shapes = take_shapes(arguments, 1'000'000, {24, 1000, 250'000});
  arguments.require_all_taken();
  std::printf("%-12s %-16s %12s %12s %7s\n", "shape", "call", "one call, us", "loop, us", "ratio");
  for (const scenario_shape shape : shapes) {
    scenario_work work{exec, shape};
    for (const std::string& operation : scenario_operations) {
      const auto routes = work.routes_of(operation);
      detail::require(work.agree(routes, shape.count), operation, ": the results differ");
      const auto loop = [&] {
        for (size_type scenario = 0; scenario < shape.count; ++scenario) {
          routes.alone(scenario);
        }
      };
      double together = HUGE_VAL;
      double singly = HUGE_VAL;
      for (int round = 0; round < 7; ++round) {
        together = std::min(together, wall_microseconds_of(routes.together));
        singly = std::min(singly, wall_microseconds_of(loop));
      }
      std::printf("%-12s %-16s %12.0f %12.0f %7.2f\n", shape.name().c_str(), operation.c_str(),
                  together, singly, singly / together);
    }
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
