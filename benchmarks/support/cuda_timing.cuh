#pragma once

// What every CUDA benchmark shares. A case checks its result and then times a few calls between
// CUDA events; Google Benchmark selects the cases and reports their medians. In the simulator a
// case runs once, for its check and its traffic counts, and no time is reported. The exception is
// for estimates.py: where PTXSIM_TIME is set, the events give the time model's estimates.

#include <benchmark/benchmark.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iomanip>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/core.cuh>

#include "support/cache_flush.cuh"
#include "support/command_line.hpp"
#include "support/kept_memory.cuh"

namespace saddle::bench {

struct timed_work {
  /// What is timed. It enqueues on the case's stream, and may wait.
  std::function<void()> call;
  /// Enqueued, untimed, before each call: puts back what the call overwrites.
  std::function<void()> restore = [] {};
  /// Whether the first call gave the right result. It runs once that call has finished.
  std::function<bool()> check;
};

/// The times of a case's calls, in the order in which they ran.
using raw_times = std::vector<double>;

/// Of an even number of times, the higher of the middle two.
inline double median_of(raw_times times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

inline std::string joined(const raw_times& times, double factor) {
  std::string text;
  for (const double time : times) {
    text.append(text.empty() ? "" : ", ").append(std::to_string(factor * time));
  }
  return text;
}

/// A stream, a pool and a stopwatch on the current device.
class timing_device {
 public:
  /// Takes `--samples=N`, the number of timed calls in each case, and `--cache=warm`, which leaves
  /// the L2 cache unflushed between them.
  timing_device(command_line& arguments, int samples_on_gpu) {
    detail::check_cuda(cudaGetDeviceProperties(&properties_, detail::current_device()),
                       "query the device");
    cudaStream_t stream{};
    detail::check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
    stream_.reset(stream);
    const int usual = !simulated() ? samples_on_gpu : estimating() ? 1 : 0;
    intervals_.resize(arguments.take_positive("samples", {usual}).back());
    const name_filter cache{arguments, "cache", {"flushed", "warm"}, {"flushed"}};
    if (timed() && cache.has("flushed")) {
      flush_.emplace(exec(), properties_.l2CacheSize);
    }
  }

  [[nodiscard]] cuda_executor exec() { return {stream_.get(), pool_}; }
  [[nodiscard]] std::string name() const { return properties_.name; }
  [[nodiscard]] bool simulated() const { return name() == "ptxsim"; }
  [[nodiscard]] bool estimating() const {
    return simulated() && std::getenv("PTXSIM_TIME") != nullptr;
  }
  [[nodiscard]] bool timed() const { return !simulated() || estimating(); }
  [[nodiscard]] const char* cache_state() const { return flush_ ? "flushed" : "warm"; }
  [[nodiscard]] std::size_t samples() const { return intervals_.size(); }

  /// What a simulated run says before its rows.
  [[nodiscard]] const char* simulation_notice() const {
    return estimating() ? "Simulated device: any time is an estimate, from a model of an H100.\n"
                        : "Simulated device: each case runs once and is checked, but not timed.\n";
  }

  /// The samples are enqueued back to back, so that the host runs ahead as it does in a solver.
  raw_times seconds_of(const timed_work& work) {
    for (const auto& [start, stop] : intervals_) {
      work.restore();
      if (flush_) {
        (*flush_)();
      }
      detail::check_cuda(cudaEventRecord(start.get(), stream_.get()), "record an event");
      work.call();
      detail::check_cuda(cudaEventRecord(stop.get(), stream_.get()), "record an event");
    }
    exec().synchronize();
    raw_times seconds;
    for (const auto& [start, stop] : intervals_) {
      float milliseconds = 0;
      detail::check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()),
                         "read an event");
      seconds.push_back(1e-3 * milliseconds);
    }
    return seconds;
  }

  /// Bytes read plus bytes written a second, by a copy far larger than any cache.
  double copy_bandwidth() {
    if (copy_bandwidth_ == 0) {
      constexpr size_type bytes = size_type{1} << 29;
      const cuda_executor on = exec();
      const auto from = detail::make_zeroed<std::byte>(on, bytes);
      auto to = detail::make_zeroed<std::byte>(on, bytes);
      timed_work copying;
      copying.call = [&] { saddle::copy(on, view(from), view(to)); };
      copy_bandwidth_ = 2 * bytes / median_of(seconds_of(copying));
    }
    return copy_bandwidth_;
  }

 private:
  using event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

  static event make_event() {
    cudaEvent_t made{};
    detail::check_cuda(cudaEventCreate(&made), "make an event");
    return {made, cudaEventDestroy};
  }

  struct interval {
    event start = make_event();
    event stop = make_event();
  };

  cudaDeviceProp properties_{};
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
  cuda_pool_resource pool_;
  std::optional<cache_flush> flush_;
  std::vector<interval> intervals_;
  double copy_bandwidth_ = 0;
};

/// One row of the report. Its body sets up, calls `measure` once and then adds figures. The row's
/// label lists every time, in microseconds.
class cuda_case {
 public:
  cuda_case(timing_device& device, benchmark::State& state)
      : device_{device}, state_{state}, kept_{device.exec()} {}

  /// Its memory comes from a pool, so allocating is cheap after the first time.
  [[nodiscard]] cuda_executor exec() const { return device_.exec(); }
  /// It allocates nothing after the warm-up. What it gave must be freed before the body ends.
  [[nodiscard]] cuda_executor peer_exec() { return {exec().stream(), kept_}; }
  [[nodiscard]] bool simulated() const { return device_.simulated(); }

  /// Calls once, which is also the warm-up, and throws if the check fails. Then times.
  void measure(const timed_work& work) {
    work.restore();
    work.call();
    exec().synchronize();
    detail::require(work.check(), "the result is wrong");
    const std::size_t kept_blocks = kept_.block_count();
    raw_times seconds;
    if (!device_.timed()) {
      // counts.py finds what one call does from runs with and without a sample.
      for (std::size_t sample = 0; sample < device_.samples(); ++sample) {
        work.call();
      }
      exec().synchronize();
    } else {
      seconds = device_.seconds_of(work);
    }
    detail::require(kept_.block_count() == kept_blocks, "a peer allocated while it was timed");
    record(seconds);
  }

  /// In place of `measure`, for a call that the body has checked and timed by the wall clock.
  void record_wall_time(double seconds) { record(simulated() ? raw_times{} : raw_times{seconds}); }

  /// A figure that does not depend on time.
  void report(const std::string& name, double value) { state_.counters[name] = value; }

  void report_nanoseconds_per(const std::string& item, double items) {
    if (!simulated()) {
      report("ns_per_" + item, 1e9 * seconds_ / items);
    }
  }

  /// `amount` over the time of a call.
  void report_rate(const std::string& name, double amount) {
    if (!simulated()) {
      report(name, amount / seconds_);
    }
  }

  /// The bytes that a call must move, over its time, as a fraction of the copy's bandwidth.
  void report_bandwidth(double bytes) {
    report("least_bytes", bytes);
    if (!simulated()) {
      report_rate("of_copy_bandwidth", bytes / device_.copy_bandwidth());
    }
  }

 private:
  void record(const raw_times& seconds) {
    if (!seconds.empty()) {
      seconds_ = median_of(seconds);
      state_.SetLabel(joined(seconds, 1e6));
    }
    for ([[maybe_unused]] const auto iteration : state_) {
      state_.SetIterationTime(seconds_);
    }
  }

  timing_device& device_;
  benchmark::State& state_;
  kept_memory kept_;
  double seconds_ = 0;
};

/// The cases of one program. They run in the order in which they are added.
class cuda_suite {
 public:
  using case_body = std::function<void(cuda_case&)>;

  explicit cuda_suite(command_line arguments)
      : arguments_{std::move(arguments)}, device_{arguments_, 7} {}

  [[nodiscard]] command_line& arguments() { return arguments_; }
  [[nodiscard]] bool simulated() const { return device_.simulated(); }

  /// A body that throws fails its own row and the program; the other rows still run.
  void add(const std::string& name, case_body body) {
    const auto guarded = [this, name, body = std::move(body)](benchmark::State& state) {
      try {
        cuda_case row{device_, state};
        body(row);
      } catch (const std::exception& thrown) {
        state.SkipWithError(thrown.what());
        failures_.push_back(name + ": " + thrown.what());
      }
    };
    benchmark::RegisterBenchmark(name.c_str(), guarded)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }

  /// A case that calls cuBLAS, cuSOLVER or cuSPARSE, none of which runs in the simulator.
  void add_vendor(const std::string& name, case_body body) {
    if (!simulated()) {
      add(name, std::move(body));
    }
  }

  /// Returns the program's exit status.
  int run() {
    arguments_.require_all_taken();
    benchmark::AddCustomContext("device", device_.name());
    benchmark::AddCustomContext("cache", device_.cache_state());
    std::size_t cases = 0;
    if (simulated()) {
      std::cout << device_.simulation_notice();
      untimed_reporter reporter;
      cases = benchmark::RunSpecifiedBenchmarks(&reporter);
    } else {
      benchmark::AddCustomContext("copy_GB_per_s", std::to_string(1e-9 * device_.copy_bandwidth()));
      cases = benchmark::RunSpecifiedBenchmarks();
    }
    benchmark::Shutdown();
    for (const std::string& failure : failures_) {
      std::cerr << "FAILED " << failure << '\n';
    }
    return cases > 0 && failures_.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  struct untimed_reporter final : benchmark::BenchmarkReporter {
    bool ReportContext(const Context& /*context*/) override { return true; }

    void ReportRuns(const std::vector<Run>& runs) override {
      for (const Run& run : runs) {
        GetOutputStream() << std::setprecision(12) << run.run_name.function_name;
        for (const auto& [name, counter] : run.counters) {
          GetOutputStream() << ' ' << name << '=' << counter.value;
        }
        GetOutputStream() << '\n';
      }
    }
  };

  command_line arguments_;
  timing_device device_;
  std::vector<std::string> failures_;
};

/// A benchmark's whole `main`. Beside Google Benchmark's flags it takes those of `timing_device`.
/// Without a device it says so and succeeds.
inline int run_cuda_benchmarks(int argc, char** argv,
                               const std::function<void(cuda_suite&)>& add_cases) {
  benchmark::Initialize(&argc, argv);
  if (!cuda_available()) {
    std::cout << "No CUDA device: nothing was measured.\n";
    return EXIT_SUCCESS;
  }
  try {
    cuda_suite suite{command_line{argc, argv}};
    // What the cases captured may own device memory, so it must go before the suite's pool does.
    struct forget_cases {
      ~forget_cases() { benchmark::ClearRegisteredBenchmarks(); }
    } const at_exit;
    add_cases(suite);
    return suite.run();
  } catch (const std::exception& thrown) {
    std::cerr << argv[0] << ": " << thrown.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace saddle::bench
