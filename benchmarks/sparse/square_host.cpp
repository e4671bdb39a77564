// The product A A on the host, beside Eigen's two, which use one thread. Rows are named
// PROBLEM/ROUTE/threads:N. `peak_over_result` is the most memory held, over that of the result.
//
//   --mesh=N       each mesh has about N^3 nodes; may be repeated (48)
//   --matrix=FILE  also the pattern of a square Matrix Market file; may be repeated

#include <benchmark/benchmark.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include <saddle/sparse.hpp>

#include "sparse/square_problems.hpp"
#include "support/counting_resource.hpp"
#include "support/eigen_peer.hpp"
#include "support/host_timing.hpp"
#include "support/product_problem.hpp"
#include "support/read_pattern.hpp"

namespace saddle::bench {
namespace {

void time_product(benchmark::State& state, const host_executor& exec,
                  const product_problem& problem) {
  const host_csr a = view(problem.matrix);
  {
    test::counting_resource<host_space> counter{exec.resource()};
    const auto square = product(host_executor{exec.threads(), counter}, a, a);
    detail::require(is_square_of(problem, view(square)), "the result is wrong");
    state.counters["peak_over_result"] =
        static_cast<double>(counter.peak_bytes()) / static_cast<double>(counter.live_bytes());
  }
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(product(exec, a, a).values().data());
  }
}

void time_refresh(benchmark::State& state, const host_executor& exec,
                  const product_problem& problem) {
  const host_csr a = view(problem.matrix);
  auto square = product(exec, a, a);
  std::ranges::fill(square.values(), 0);  // so that only a refresh can pass the check
  for ([[maybe_unused]] const auto iteration : state) {
    refresh_product(exec, a, a, view(square));
    benchmark::ClobberMemory();
  }
  detail::require(is_square_of(problem, view(square)), "the result is wrong");
}

#ifdef SADDLE_WITH_EIGEN
/// Asking for a pruned product chooses Eigen's other algorithm. No entry here is zero.
template <bool Pruned>
void time_eigen(benchmark::State& state, const host_executor& /*exec*/,
                const product_problem& problem) {
  const eigen_csr matrix = eigen_view_of(view(problem.matrix));
  const auto multiply = [&]() -> eigen_csr {
    if constexpr (Pruned) {
      return (matrix * matrix).pruned();
    } else {
      return matrix * matrix;
    }
  };
  detail::require(is_square_of(problem, csr_view_of(multiply())), "the result is wrong");
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(multiply().valuePtr());
  }
}
#endif

using suite = host_suite<product_problem>;

void add_rows(suite& rows, command_line& arguments) {
  const auto add = [&](const std::string& name, const suite::maker& make) {
#ifdef SADDLE_WITH_EIGEN
    rows.add(name, make, "eigen", time_eigen<false>, 1);
    rows.add(name, make, "eigen_pruned", time_eigen<true>, 1);
#endif
    for (const int threads : thread_counts()) {
      rows.add(name, make, "saddle_product", time_product, threads);
      rows.add(name, make, "saddle_refresh", time_refresh, threads);
    }
  };
  for (const int side : arguments.take_positive("mesh", {48})) {
    for (const auto& [name, make] : meshes(side)) {
      add(name, make);
    }
  }
  for (const std::filesystem::path path : arguments.take_all("matrix")) {
    add(path.stem().string(), [=] { return read_pattern(path); });
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::suite::run(argc, argv, saddle::bench::add_rows);
}
