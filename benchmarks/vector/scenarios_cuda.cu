// Times each call on many scenarios, and a loop of single calls on the first 16 of them.
//
//   --length=N     the length of a scenario's vectors; it may be repeated (24, 1000 and 4000000)
//   --elements=N   the elements of all scenarios together (16000000)

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <saddle/sparse.cuh>
#include <saddle/vector.cuh>

#include "support/cuda_timing.cuh"
#include "support/resident.hpp"
#include "vector/scenario_work.hpp"

namespace saddle::bench {
namespace {

using cuda_work = scenario_work<cuda_executor>;

void measure(cuda_case& row, cuda_work& work, const std::string& operation, int looped) {
  const auto routes = work.routes_of(operation);
  const auto loop = [&] {
    for (size_type scenario = 0; scenario < looped; ++scenario) {
      routes.alone(scenario);
    }
  };
  const auto agree = [&] { return work.agree(routes, 1); };
  if (looped > 0) {
    row.measure({.call = loop, .check = agree});
    row.report("scenarios", looped);
  } else {
    row.measure({.call = routes.together, .check = agree});
    row.report_bandwidth(routes.least_bytes);
  }
}

void add_cases(cuda_suite& suite) {
  const resident<std::unique_ptr<cuda_work>> latest;
  const auto shapes = suite.simulated()
                          ? take_shapes(suite.arguments(), 6000, {24, 3000})
                          : take_shapes(suite.arguments(), 16'000'000, {24, 1000, 4'000'000});
  for (const scenario_shape shape : shapes) {
    for (const std::string& operation : scenario_operations) {
      for (const int looped : {0, std::min(shape.count, 16)}) {
        const std::string name =
            shape.name() + "/" + operation + (looped > 0 ? "/loop" : "/saddle");
        suite.add(name, [=](cuda_case& row) {
          const auto make = [&] { return std::make_unique<cuda_work>(row.exec(), shape); };
          measure(row, *latest.get(shape.name(), make), operation, looped);
        });
      }
    }
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::run_cuda_benchmarks(argc, argv, saddle::bench::add_cases);
}
