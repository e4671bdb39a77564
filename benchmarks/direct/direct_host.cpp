// Sparse Cholesky beside CHOLMOD and Eigen, and LDL^T beside MUMPS. Rows are named
// MATRIX/METHOD/STEP/ROUTE, and use one thread unless their route says two.
//
//   analyse        of a new solver
//   first_factor   the first factorisation after that, with our replan if there is one
//   factor         a later one, of another iterate
//   solve          refined to 1e-13. Peers take the fewest steps that reach it, and measure nothing
//                  `saddle_unrefined` is `solve_factored` with no refinement, as CHOLMOD solves
//   memory         the heap's peak over an analysis, a factorisation and a solve
//
// Our LDL^T scales the matrix and probes the factors in every factorisation. Matrices named
// growth_KIND_1x and growth_KIND_10x differ tenfold in order, and have no peer.
//
//   --rounds=N       a case's rows take turns N times (1); those that analyse, in every third round
//   --milliseconds=N in each turn a row repeats its call for this long, and keeps the median (50)
//   --clock=thread   counts this thread's processor time, for a busy machine. No row has two
//   threads
//
// cases.hpp has the flags that choose the matrices.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <saddle/direct.hpp>

#include "direct/cases.hpp"
#include "direct/contender.hpp"
#include "direct/fair_timing.hpp"
#include "direct/heap_peak.hpp"
#include "direct/host_peers.hpp"
#include "direct/saddle_contender.hpp"
#include "support/command_line.hpp"
#include "support/resident.hpp"

namespace saddle::bench {
namespace {

/// A case's workload, and the trials that its rows have needed so far.
class contest {
 public:
  explicit contest(symmetric_problem matrix) : work{std::move(matrix)} {}

  /// Throws if the trial failed, or if it disagrees with another on the inertia.
  const trial& trial_of(const route& way) const {
    const trial& tried = trials_.try_emplace(way.name, way, work).first->second;
    static_cast<void>(tried.solver());
    const double negative = tried.found.at("negative");
    for (const auto& [name, other] : trials_) {
      detail::require(other.found.empty() || other.found.at("negative") == negative, "it counts ",
                      negative, " negative eigenvalues, but ", name, " does not");
    }
    return tried;
  }

  workload work;

 private:
  mutable std::map<std::string, trial> trials_;
};

/// One turn of a row. A step returns its seconds, and may add to the figures.
struct turn {
  const stopwatch& clock;
  const route& way;
  const workload& work;
  const trial& tried;
  figures& found;
};

struct step {
  const char* name;
  double (*take)(const turn&);
  int every = 1;  // rounds from one of its turns to the next
};

double time_analysis(const turn& row) {
  return row.clock.median_of([&] {
    const auto solver = row.way.make(row.work);
    return row.clock.seconds_of([&] { solver->analyse(); });
  });
}

double time_first_factor(const turn& row) {
  return row.clock.median_of([&] {
    const auto solver = row.way.make(row.work);
    row.found["analysis_seconds"] = row.clock.seconds_of([&] { solver->analyse(); });
    return row.clock.seconds_of([&] { solver->factor(); });
  });
}

template <void (contender::*Call)()>
double time_repeated(const turn& row) {
  contender& solver = row.tried.solver();
  const double seconds =
      row.clock.median_of([&] { return row.clock.seconds_of([&] { (solver.*Call)(); }); });
  if (row.way.is_ours()) {
    solver.solve_factored();
    row.found = row.tried.judge(solver.take_solution());
  }
  return seconds;
}

double measure_memory(const turn& row) {
  const auto solver = row.way.make(row.work);
  std::size_t peak = 0;
  const double seconds = row.clock.seconds_of([&] {
    peak = heap_peak_of([&] {
      solver->analyse();
      solver->factor();
      solver->solve();
    });
  });
  row.found = solver->describe();
  row.found["peak_bytes"] = static_cast<double>(peak);
  return seconds;
}

constexpr step analysis{"analyse", time_analysis, 3};
constexpr step first_factor{"first_factor", time_first_factor, 3};
constexpr step later_factor{"factor", time_repeated<&contender::factor>};
constexpr step solving{"solve", time_repeated<&contender::solve>};
constexpr step solving_factored{"solve", time_repeated<&contender::solve_factored>};
constexpr step memory{"memory", measure_memory};

route ours(const direct_case& of, const std::string& name, int threads = 1,
           const cholesky_options& options = {}) {
  const host_executor exec{threads};
  return of.is_cholesky() ? saddle_route(name, exec, options)
                          : saddle_route(name, exec, ldlt_options{});
}

/// A simplicial solver is then several times slower than a supernodal one, and would take minutes
/// over its turns.
bool has_large_fronts(const direct_case& of) {
  constexpr double flops_per_entry = 200;
  const symmetric_problem matrix = of.make();
  const host_executor exec{1};
  sparse_cholesky solver{exec, cholesky_options{.ordering = ordering_method::minimum_degree}};
  solver.analyse(
      exec, csr_pattern{matrix.order, matrix.order, view(matrix.offsets), view(matrix.columns)});
  const factor_statistics sizes = solver.statistics();
  return sizes.flops > flops_per_entry * static_cast<double>(sizes.factor_entries);
}

struct peer_list {
  std::vector<route> cholmod;
  std::vector<route> eigen;
  std::vector<route> mumps;
};

/// Also says which are absent, and gives OpenBLAS one thread.
peer_list find_peers() {
  peer_list peers;
#ifdef SADDLE_HAS_CHOLMOD
  peers.cholmod = cholmod_routes();
#endif
#ifdef SADDLE_HAS_EIGEN
  peers.eigen = eigen_routes();
#endif
#ifdef SADDLE_HAS_MUMPS
  peers.mumps = mumps_routes();
#endif
  for (const auto& [name, routes] :
       {std::pair{"CHOLMOD", &peers.cholmod}, {"Eigen", &peers.eigen}, {"MUMPS", &peers.mumps}}) {
    benchmark::AddCustomContext(name, routes->empty() ? "absent, so it has no rows" : "found");
  }
  benchmark::AddCustomContext("BLAS", use_one_blas_thread());
  return peers;
}

class direct_suite {
 public:
  explicit direct_suite(command_line& arguments)
      : clock_{arguments}, rounds_{arguments.take_positive("rounds", {1}).back()} {}

  void add_case(const direct_case& of, const peer_list& peers) {
    std::vector<row> rows = of.is_cholesky() ? cholesky_rows(of, peers) : ldlt_rows(of, peers);
    if (!clock_.by_thread()) {
      rows.push_back({later_factor, ours(of, two_threads, 2)});
    }
    add_rows(of, rows);
  }

  void add_growth(const direct_case& of) {
    add_rows(of, {{first_factor, ours(of, "saddle")}, {later_factor, ours(of, "saddle")}});
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  static constexpr const char* two_threads = "saddle_two_threads";

  using row = std::pair<step, route>;

  static std::vector<row> cholesky_rows(const direct_case& of, const peer_list& peers) {
    std::vector<row> rows{
        {analysis, ours(of, "saddle")},
        {analysis, ours(of, "saddle_degree", 1, {.ordering = ordering_method::minimum_degree})},
        {analysis,
         ours(of, "saddle_dissection", 1, {.ordering = ordering_method::nested_dissection})}};
    std::vector<route> rivals = peers.cholmod;
    rivals.insert(rivals.end(), peers.eigen.begin(), peers.eigen.end());
    if (has_large_fronts(of)) {
      std::erase_if(rivals, [](const route& way) { return is_named(way, "simplicial"); });
    }
    for (const route& way : rivals) {
      if (is_named(way, "cholmod")) {
        rows.emplace_back(analysis, way);
      }
    }
    rivals.insert(rivals.begin(), ours(of, "saddle"));
    add_each(rows, {later_factor, solving}, rivals);
    rows.emplace_back(solving_factored, ours(of, "saddle_unrefined", 1, {.refinement_steps = 0}));
    return rows;
  }

  static std::vector<row> ldlt_rows(const direct_case& of, const peer_list& peers) {
    std::vector<route> rivals = peers.mumps;
    rivals.insert(rivals.begin(), ours(of, "saddle"));
    std::vector<row> rows;
    add_each(rows, {first_factor, later_factor, solving}, rivals);
    return rows;
  }

  static bool is_named(const route& way, const char* part) {
    return way.name.find(part) != std::string::npos;
  }

  static void add_each(std::vector<row>& rows, const std::vector<step>& steps,
                       const std::vector<route>& routes) {
    for (const step& which : steps) {
      for (const route& way : routes) {
        rows.emplace_back(which, way);
      }
    }
  }

  void add_rows(const direct_case& of, const std::vector<row>& rows) {
    for (int round = 0; round < rounds_; ++round) {
      for (const auto& [which, way] : rows) {
        if (round % which.every == 0) {
          add_turn(of, which, way);
        }
      }
    }
    add_turn(of, memory, ours(of, "saddle"));
  }

  void add_turn(const direct_case& of, const step& which, const route& way) {
    const auto body = [=, this](benchmark::State& state) {
      try {
        take_turn(state, of, which, way);
      } catch (const std::exception& failure) {
        failed_ = true;
        state.SkipWithError(failure.what());
      }
    };
    benchmark::RegisterBenchmark((of.name() + "/" + which.name + "/" + way.name).c_str(), body)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }

  void take_turn(benchmark::State& state, const direct_case& of, const step& which,
                 const route& way) const {
    const contest& on = held_.get(of.name(), of.make);
    const trial& tried = on.trial_of(way);
    if (way.name == two_threads) {
      const std::vector<double>& alone = on.trial_of(ours(of, "saddle")).solution;
      detail::require(
          std::memcmp(alone.data(), tried.solution.data(), alone.size() * sizeof(double)) == 0,
          "two threads give other bits than one");
    }
    figures found = tried.found;
    const double seconds = which.take({clock_, way, on.work, tried, found});
    for ([[maybe_unused]] const auto iteration : state) {
      state.SetIterationTime(seconds);
    }
    state.counters.insert(found.begin(), found.end());
  }

  stopwatch clock_;
  int rounds_;
  resident<contest> held_;
  bool failed_ = false;
};

void add_growth(direct_suite& suite, bool tiny) {
  constexpr matrix_kind dense{
      "dense_row_and_column", dense_row_and_column, false, 200'000, 20'000, 100};
  constexpr matrix_kind equal{
      "equal_rows", [](int rows, iterate) { return equal_rows(rows); }, false, 20'000, 2000, 10};
  std::vector kinds{dense, equal};
  if (!tiny) {
    kinds.insert(kinds.end(), matrix_kinds.begin(), matrix_kinds.end());
  }
  for (const matrix_kind& kind : kinds) {
    const auto add = [&](const char* scale, int size) {
      suite.add_growth({std::string{"growth_"} + kind.name + scale,
                        kind.definite ? "cholesky" : "ldlt", kind.definite,
                        [=] { return kind.make(size, {}); }});
    };
    add("_1x", tiny ? kind.tiny_size : kind.tenth_size);
    add("_10x", tiny ? 10 * kind.tiny_size : kind.full_size);
  }
}

int run(command_line arguments) {
  keep_freed_pages();
  direct_suite suite{arguments};
  const bool tiny = wants_tiny_sizes(arguments, false);
  const std::vector<direct_case> cases = chosen_cases(arguments, tiny);
  arguments.require_all_taken();
  const peer_list peers = find_peers();
  for (const direct_case& of : cases) {
    if (of.is_cholesky() || !of.definite) {
      suite.add_case(of, peers);
    }
  }
  add_growth(suite, tiny);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return suite.failed() ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    return saddle::bench::run({argc, argv});
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return EXIT_FAILURE;
  }
}
