#pragma once

#include <benchmark/benchmark.h>

#include <exception>
#include <functional>
#include <iostream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <saddle/core.hpp>

#include "support/command_line.hpp"
#include "support/problems.hpp"
#include "support/resident.hpp"

namespace saddle::bench {

inline std::set<int> thread_counts() {
  return {1, 2, host_executor{}.threads()};
}

inline void report_time_per(benchmark::State& state, const std::string& item, size_type items) {
  state.counters["per_" + item] = {
      static_cast<double>(items),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

/// Rows named PROBLEM/ROUTE/threads:N. A route that throws fails its row and the program. With
/// `--rounds=N` a problem's rows take turns N times, so that a machine's drift touches all alike.
template <class Problem, class Input = triplet_problem>
class host_suite {
 public:
  using maker = std::function<Input()>;
  using route = std::function<void(benchmark::State&, const host_executor&, const Problem&)>;

  void add(const std::string& name, const maker& make, const std::string& route_name,
           const route& measure, int threads) {
    const auto row = [=, this](benchmark::State& state) {
      try {
        measure(state, host_executor{threads}, problem_.get(name, make));
      } catch (const std::exception& failure) {
        failed_ = true;
        state.SkipWithError(failure.what());
      }
    };
    if (rows_.empty() || name != last_name_) {
      rows_.emplace_back();
      last_name_ = name;
    }
    rows_.back().emplace_back(name + "/" + route_name + "/threads:" + std::to_string(threads), row);
  }

  /// A benchmark's whole `main`.
  static int run(int argc, char** argv, void (*add_rows)(host_suite&, command_line&)) {
    try {
      benchmark::Initialize(&argc, argv);
      command_line arguments{argc, argv};
      host_suite suite;
      add_rows(suite, arguments);
      suite.register_rows(arguments.take_positive("rounds", {1}).back());
      arguments.require_all_taken();
      benchmark::RunSpecifiedBenchmarks();
      benchmark::Shutdown();
      return suite.failed_ ? 1 : 0;
    } catch (const std::exception& failure) {
      std::cerr << failure.what() << '\n';
      return 1;
    }
  }

 private:
  using named_row = std::pair<std::string, std::function<void(benchmark::State&)>>;

  void register_rows(int rounds) const {
    for (const auto& of_one_problem : rows_) {
      for (int round = 0; round < rounds; ++round) {
        for (const auto& [name, row] : of_one_problem) {
          benchmark::RegisterBenchmark(name.c_str(), row)
              ->UseRealTime()
              ->Unit(benchmark::kMillisecond);
        }
      }
    }
  }

  std::vector<std::vector<named_row>> rows_;
  std::string last_name_;
  resident<Problem> problem_;
  bool failed_ = false;
};

}  // namespace saddle::bench
