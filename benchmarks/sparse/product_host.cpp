// SpMV on host threads beside Eigen's, on the same arrays and threads. Rows are named
// PROBLEM/ROUTE/threads:N.
//
//   --mesh=N       elements along a side of the mesh; may be repeated (48)
//   --matrix=FILE  also the pattern of a Matrix Market file; may be repeated

#include <benchmark/benchmark.h>

#include <filesystem>
#include <string>
#include <vector>

#include <saddle/sparse.hpp>

#include "support/eigen_peer.hpp"
#include "support/host_timing.hpp"
#include "support/product_problem.hpp"
#include "support/read_pattern.hpp"

namespace saddle::bench {
namespace {

template <class Multiply>
void time_product(benchmark::State& state, const product_problem& problem, Multiply multiply) {
  std::vector<double> y(problem.by_row.size());
  multiply(view(problem.by_column), view(y));
  detail::require(agree(y, problem.product(false)), "the result is wrong");
  for ([[maybe_unused]] const auto iteration : state) {
    multiply(view(problem.by_column), view(y));
    benchmark::ClobberMemory();
  }
  report_time_per(state, "entry", problem.matrix.entry_count());
}

void time_unplanned(benchmark::State& state, const host_executor& exec,
                    const product_problem& problem) {
  time_product(state, problem,
               [&](auto x, auto y) { spmv(exec, 1, view(problem.matrix), x, 0, y); });
}

void time_planned(benchmark::State& state, const host_executor& exec,
                  const product_problem& problem) {
  const spmv_plan plan{exec, problem.matrix.pattern()};
  time_product(state, problem,
               [&](auto x, auto y) { plan.multiply(exec, 1, view(problem.matrix), x, 0, y); });
}

#ifdef SADDLE_WITH_EIGEN
void time_eigen(benchmark::State& state, const host_executor& exec,
                const product_problem& problem) {
  const auto matrix = eigen_view_of(view(problem.matrix));
  Eigen::setNbThreads(exec.threads());
  time_product(state, problem, [&](auto x, auto y) {
    Eigen::Map<Eigen::VectorXd>{y.data(), y.size()}.noalias() =
        matrix * Eigen::Map<const Eigen::VectorXd>{x.data(), x.size()};
  });
}
#endif

using suite = host_suite<product_problem>;

void add_rows(suite& rows, command_line& arguments) {
  const auto add = [&](const std::string& name, const suite::maker& make) {
    for (const int threads : thread_counts()) {
#ifdef SADDLE_WITH_EIGEN
      rows.add(name, make, "eigen", time_eigen, threads);
#endif
      rows.add(name, make, "saddle_spmv", time_unplanned, threads);
      rows.add(name, make, "saddle_planned", time_planned, threads);
    }
  };
  for (const int side : arguments.take_positive("mesh", {48})) {
    add("mesh_" + std::to_string(side), [=] { return hexahedral_mesh(side); });
  }
  constexpr int order = 1 << 19;
  add("power_law", [] { return power_law(order, size_type{8} * order); });
  add("arrowhead", [] { return arrowhead(2 * order); });
  for (const std::filesystem::path path : arguments.take_all("matrix")) {
    add(path.stem().string(), [=] { return read_pattern(path); });
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::suite::run(argc, argv, saddle::bench::add_rows);
}
