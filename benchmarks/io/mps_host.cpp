// Times read_mps on each file that is named. mps_beside_highs.py compares that with HiGHS.

#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <saddle/io/mps.hpp>

namespace {

void time_reading(benchmark::State& state, const std::string& path) {
  for ([[maybe_unused]] auto iteration : state) {
    const auto model = saddle::read_mps(path);
    state.counters["rows"] = static_cast<double>(model.row_count());
    state.counters["columns"] = static_cast<double>(model.column_count());
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (argc < 2) {
      std::cerr << "usage: mps_host_benchmark [--benchmark_...] FILE...\n";
      return 1;
    }
    for (const std::string& path : std::vector<std::string>(argv + 1, argv + argc)) {
      benchmark::RegisterBenchmark(path.c_str(), time_reading, path)->Iterations(1);
    }
    benchmark::RunSpecifiedBenchmarks();
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
