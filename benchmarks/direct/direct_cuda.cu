// Sparse Cholesky and LDL^T on the GPU, beside cuDSS. Rows are named MATRIX/METHOD/STEP/ROUTE, and
// cases.hpp has the flags that choose the matrices.
//
//   analyse, first_factor   one call each, by the wall clock. Ours include any replan
//   factor                  our call that waits; cuDSS's factorisation phase
//   refactor                our call that enqueues; cuDSS's refactorisation phase
//   solve                   `solve_factored`; cuDSS with the fewest refinements that reach 1e-13
//   refactor_graph, solve_graph   ours, replayed from a graph of `launches` nodes
//
// The work differs. Our LDL^T scales the matrix and probes the factors in every factorisation, and
// cuDSS's does neither. Our solve measures its own backward error, except in `saddle_unrefined`.
// cuDSS orders on all of the host's cores where `threaded_analysis` is 1.
//
// All our rows run first and cuDSS's defaults next, so that not even a crash of the peer loses
// them.

#include <benchmark/benchmark.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <saddle/direct.cuh>

#include "direct/cases.hpp"
#include "direct/contender.hpp"
#include "direct/saddle_contender.hpp"
#include "support/cuda_timing.cuh"
#include "support/resident.hpp"

#ifdef SADDLE_HAS_CUDSS
#include "direct/cudss_contender.cuh"
#endif

namespace saddle::bench {
namespace {

struct step {
  void (contender::*call)();
  bool factors;
};

constexpr step factoring{&contender::factor, true};
constexpr step refactoring{&contender::refactor, true};
constexpr step solving{&contender::solve_factored, false};

/// What a call enqueues.
class replayable {
 public:
  replayable(cudaStream_t stream, const std::function<void()>& call) : stream_{stream} {
    detail::check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "capture");
    try {
      call();
    } catch (...) {
      end_capture();  // later rows need the stream
      throw;
    }
    detail::check_cuda(end_capture(), "end the capture");
    detail::check_cuda(cudaGraphGetNodes(graph_.get(), nullptr, &nodes_), "count a graph's nodes");
    cudaGraphExec_t instance{};
    detail::check_cuda(cudaGraphInstantiate(&instance, graph_.get()), "instantiate a graph");
    instance_.reset(instance);
  }

  void operator()() const {
    detail::check_cuda(cudaGraphLaunch(instance_.get(), stream_), "launch a graph");
  }
  [[nodiscard]] std::size_t nodes() const { return nodes_; }

 private:
  cudaError_t end_capture() {
    cudaGraph_t graph{};
    const cudaError_t status = cudaStreamEndCapture(stream_, &graph);
    graph_.reset(graph);
    return status;
  }

  cudaStream_t stream_;
  std::size_t nodes_ = 0;
  std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph_{nullptr, cudaGraphDestroy};
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> instance_{nullptr,
                                                                             cudaGraphExecDestroy};
};

/// One route's trial on one case, which its rows share.
struct prepared {
  const workload& work;
  bool ours;
  trial tried;
};

void report_all(cuda_case& row, const figures& found) {
  for (const auto& [name, value] : found) {
    row.report(name, value);
  }
}

void report_once(cuda_case& row, const trial& tried, double seconds) {
  static_cast<void>(tried.solver());  // throws if the trial failed
  row.record_wall_time(seconds);
  report_all(row, tried.found);
}

/// Times `call`, which does the work of `which`. A factorisation starts from the other iterate's
/// factors.
void measure(cuda_case& row, const prepared& on, step which, const std::function<void()>& call) {
  contender& solver = on.tried.solver();
  solver.set_values((which.factors ? on.work.first : on.work.later).values);
  // Our `factor` might replan, which would spoil a graph.
  (solver.*(on.ours ? &contender::refactor : &contender::factor))();
  solver.set_values(on.work.later.values);
  row.measure({.call = call, .check = [&] {
                 if (which.factors) {
                   solver.solve_factored();
                 }
                 report_all(row, on.tried.judge(solver.take_solution()));
                 return true;  // `judge` throws, with the reason
               }});
}

void measure_plain(cuda_case& row, const prepared& on, step which) {
  measure(row, on, which, [&] { (on.tried.solver().*which.call)(); });
}

void measure_graph(cuda_case& row, const prepared& on, step which) {
  const replayable graph{row.exec().stream(), [&] { (on.tried.solver().*which.call)(); }};
  measure(row, on, which, std::ref(graph));
  row.report("launches", static_cast<double>(graph.nodes()));
}

/// Under minimum degree cuDSS can be very slow, and is then not worth more than one call.
void measure_variant(cuda_case& row, const prepared& on, step which) {
  constexpr double slow = 0.02;
  const double seconds = wall_seconds(on.tried.solver(), which.call);
  if (seconds > slow) {
    report_once(row, on.tried, seconds);
  } else {
    measure_plain(row, on, which);
  }
}

class row_list {
 public:
  row_list(cuda_suite& suite, std::vector<direct_case> cases)
      : suite_{suite}, cases_{std::move(cases)}, workloads_(cases_.size()) {}

  using route_maker = std::function<route(const cuda_executor&, bool cholesky)>;
  using step_timer = void (*)(cuda_case&, const prepared&, step);

  /// Adds a route's rows for the cases whose method is among `methods`.
  void add(const std::string& name, const std::set<std::string>& methods, const route_maker& make,
           step_timer timer = measure_plain) {
    for (std::size_t k = 0; k < cases_.size(); ++k) {
      if (methods.contains(cases_[k].method)) {
        add_steps(name, cases_[k], workloads_[k], make, timer);
      }
    }
  }

 private:
  void add_steps(const std::string& name, const direct_case& of, const resident<workload>& kept,
                 const route_maker& make, step_timer timer) {
    const auto prepare = [=, warm = warm_](cuda_case& row) {
      const route way = make(row.exec(), of.is_cholesky());
      if (!row.simulated() && warm->insert(name + of.method).second) {
        const trial loads_kernels{way, workload{laplacian_3d(16)}};
      }
      const workload& work = kept.get(of.name(), of.make);
      return prepared{work, way.is_ours(), trial{way, work}};
    };
    const auto add_row = [&](const std::string& step_name, const auto& body) {
      suite_.add(of.name() + "/" + step_name + "/" + name, [=, held = held_](cuda_case& row) {
        body(row, held.get(of.name() + name, [&] { return prepare(row); }));
      });
    };
    const auto add_step = [&](const std::string& step_name, step_timer time, step which) {
      add_row(step_name, [=](cuda_case& row, const prepared& on) { time(row, on, which); });
    };
    if (name != "saddle_unrefined") {
      add_row("analyse", [](cuda_case& row, const prepared& on) {
        report_once(row, on.tried, on.tried.analysis_seconds);
      });
      add_row("first_factor", [](cuda_case& row, const prepared& on) {
        report_once(row, on.tried, on.tried.first_factor_seconds);
      });
      add_step("factor", timer, factoring);
      add_step("refactor", timer, refactoring);
    }
    add_step("solve", timer, solving);
    if (name == "saddle") {
      add_step("refactor_graph", measure_graph, refactoring);
      add_step("solve_graph", measure_graph, solving);
    }
  }

  cuda_suite& suite_;
  std::vector<direct_case> cases_;
  std::vector<resident<workload>> workloads_;
  resident<prepared> held_;
  std::shared_ptr<std::set<std::string>> warm_ = std::make_shared<std::set<std::string>>();
};

const std::set<std::string> every_method{"cholesky", "ldlt", "ldlt_shifted"};

void add_cudss([[maybe_unused]] row_list& rows) {
#ifdef SADDLE_HAS_CUDSS
  const auto add = [&](const std::string& name, const std::set<std::string>& methods,
                       cudss_settings settings) {
    const auto make = [=](const cuda_executor& exec, bool cholesky) {
      return route{name, [=](const workload& work) {
                     return std::make_unique<cudss_contender>(exec, work, cholesky, settings);
                   }};
    };
    rows.add(name, methods, make, settings.minimum_degree ? measure_variant : measure_plain);
  };
  add("cudss", every_method, {});
  add("cudss_multiblock", every_method, {.multiblock = true});
  // Without pivoting, or under minimum degree, a zero dual block gives it zero pivots.
  add("cudss_unpivoted", {"ldlt_shifted"}, {.unpivoted = true});
  add("cudss_multiblock_unpivoted", {"ldlt_shifted"}, {.multiblock = true, .unpivoted = true});
  add("cudss_amd", {"cholesky", "ldlt_shifted"}, {.minimum_degree = true});
#else
  std::cout << "Built without cuDSS: there is no peer.\n";
#endif
}

void add_cases(cuda_suite& suite) {
  command_line& arguments = suite.arguments();
  row_list rows{suite, chosen_cases(arguments, wants_tiny_sizes(arguments, suite.simulated()))};
  rows.add("saddle", every_method, [](const cuda_executor& exec, bool cholesky) {
    return cholesky ? saddle_route("saddle", exec, cholesky_options{})
                    : saddle_route("saddle", exec, ldlt_options{});
  });
  rows.add("saddle_unrefined", {"cholesky"}, [](const cuda_executor& exec, bool /*cholesky*/) {
    return saddle_route("saddle_unrefined", exec, cholesky_options{.refinement_steps = 0});
  });
  if (suite.simulated()) {
    std::cout << "cuDSS does not run in the simulator: there is no peer.\n";
  } else {
    add_cudss(rows);
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::run_cuda_benchmarks(argc, argv, saddle::bench::add_cases);
}
