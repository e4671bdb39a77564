#pragma once

// How much memory a batch can have. Linux grants more than it has, and kills the program that uses
// it, so a failed allocation would not tell.

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <fstream>
#include <optional>
#include <string>

#include <saddle/core.hpp>
#ifdef __CUDACC__
#include <saddle/core.cuh>
#endif

namespace power_flow {

/// The number after `label` in a file, or with no label the one that the file begins with.
inline std::optional<double> number_in(const char* path, const std::string& label = "") {
  std::ifstream file{path};
  std::string word;
  while (word != label && file >> word) {
  }
  double number = 0;
  return file >> number ? std::optional{number} : std::nullopt;
}

/// The least that the machine, a container and `ulimit -v` allow, or infinity if none tells.
inline double free_bytes(const saddle::host_executor& /*exec*/) {
  constexpr double kibibyte = 1024;
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({kibibyte * number_in("/proc/meminfo", "MemAvailable:").value_or(HUGE_VAL),
                   number_in("/sys/fs/cgroup/memory.max").value_or(HUGE_VAL),
                   number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes").value_or(HUGE_VAL),
                   static_cast<double>(address_space.rlim_cur) -
                       kibibyte * number_in("/proc/self/status", "VmSize:").value_or(0)});
}

#ifdef __CUDACC__
inline double free_bytes(const saddle::cuda_executor& /*exec*/) {
  std::size_t available = 0;
  std::size_t total = 0;
  return cudaMemGetInfo(&available, &total) == cudaSuccess ? static_cast<double>(available)
                                                           : HUGE_VAL;
}
#endif

}  // namespace power_flow
