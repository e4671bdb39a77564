#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "support/command_line.hpp"

namespace saddle::bench {

/// The `main` of a program that does not use Google Benchmark. An error is printed as one line.
inline int plain_main(int argc, char** argv, void (*run)(command_line)) try {
  run({argc, argv});
  return EXIT_SUCCESS;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return EXIT_FAILURE;
}

}  // namespace saddle::bench
