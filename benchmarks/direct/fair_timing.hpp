#pragma once

// The clock of the direct solvers' host benchmarks, and the setting that the peers run in.

#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <limits>
#include <vector>

#include "support/command_line.hpp"
#include "support/peer_blas.hpp"

namespace saddle::bench {

class stopwatch {
 public:
  explicit stopwatch(command_line& arguments)
      : by_thread_{name_filter{arguments, "clock", {"wall", "thread"}, {"wall"}}.has("thread")},
        turn_seconds_{1e-3 * arguments.take_positive("milliseconds", {50}).back()} {}

  [[nodiscard]] bool by_thread() const { return by_thread_; }

  double seconds_of(const std::function<void()>& call) const {
    const double start = now();
    call();
    return now() - start;
  }

  /// The median of the times that `sample` returns in one turn, which also pays for its setting up.
  double median_of(const std::function<double()>& sample) const {
    std::vector<double> times;
    const double start = now();
    do {
      times.push_back(sample());
    } while (now() - start < turn_seconds_);
    std::ranges::sort(times);
    return times[(times.size() - 1) / 2];
  }

 private:
  [[nodiscard]] double now() const {
    timespec time{};
    clock_gettime(by_thread_ ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  bool by_thread_;
  double turn_seconds_;
};

/// The peers allocate in every factorisation. If the heap keeps its pages, that costs no faults.
inline void keep_freed_pages() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
}

}  // namespace saddle::bench
