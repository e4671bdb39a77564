#pragma once

#include <benchmark/benchmark.h>

#include <cstdlib>

namespace saddle::bench {

/// Ends the `main` of a program that has registered its rows, and has no flags of its own.
inline int run_registered_rows(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return EXIT_FAILURE;
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return EXIT_SUCCESS;
}

}  // namespace saddle::bench
