// A refresh of the condensed KKT matrix on host threads, beside Eigen rebuilding it. Rows are named
// PROBLEM/ROUTE/threads:N.
//
//   --mesh=N       the Jacobian is a mesh with N elements along a side; may be repeated (24)
//   --matrix=FILE  also a Jacobian with the pattern of a Matrix Market file; may be repeated

#include <benchmark/benchmark.h>

#include <filesystem>
#include <string>
#include <vector>

#include "kkt/condensed_problem.hpp"
#include "support/eigen_peer.hpp"
#include "support/host_timing.hpp"
#include "support/read_pattern.hpp"

namespace saddle::bench {
namespace {

void time_refresh(benchmark::State& state, const host_executor& exec,
                  const condensed_problem& problem) {
  condensed_system condensed{exec, problem};
  condensed.refresh(exec);
  detail::require(problem.is_lower_triangle(condensed.system.matrix()), "the result is wrong");
  for ([[maybe_unused]] const auto iteration : state) {
    condensed.refresh(exec);
    benchmark::ClobberMemory();
  }
}

#ifdef SADDLE_WITH_EIGEN
/// Eigen has no product into one triangle, so it builds both. Its J and J^T are made beforehand.
void time_eigen(benchmark::State& state, const host_executor& /*exec*/,
                const condensed_problem& problem) {
  const auto mapped = [](const std::vector<double>& values) {
    return Eigen::Map<const Eigen::VectorXd>{values.data(), std::ssize(values)};
  };
  const eigen_csr jacobian = eigen_view_of(view(problem.matrix));
  const eigen_csr transposed = jacobian.transpose();
  const eigen_csr hessian{mapped(problem.hessian).asDiagonal()};
  const auto rebuild = [&]() -> eigen_csr {
    const eigen_csr weighted = mapped(problem.weights()).asDiagonal() * jacobian;
    const eigen_csr product = transposed * weighted;
    return hessian + eigen_csr{mapped(problem.barrier).asDiagonal()} + product;
  };
  const Eigen::VectorXd y = rebuild() * mapped(problem.by_column);
  detail::require(agree({y.begin(), y.end()}, problem.expected(true)), "the result is wrong");
  for ([[maybe_unused]] const auto iteration : state) {
    eigen_csr matrix = rebuild();
    benchmark::DoNotOptimize(matrix);
  }
}
#endif

using suite = host_suite<condensed_problem>;

void add_rows(suite& rows, command_line& arguments) {
  const auto add = [&](const std::string& name, const suite::maker& make) {
#ifdef SADDLE_WITH_EIGEN
    rows.add(name, make, "eigen", time_eigen, 1);
#endif
    for (const int threads : thread_counts()) {
      rows.add(name, make, "saddle_refresh", time_refresh, threads);
    }
  };
  for (const int side : arguments.take_positive("mesh", {24})) {
    add("mesh_" + std::to_string(side), [=] { return hexahedral_mesh(side); });
  }
  add("band", [] { return sorted_band(1 << 18, 5); });
  add("arrowhead", [] { return shared_variable(1 << 19); });
  for (const std::filesystem::path path : arguments.take_all("matrix")) {
    add(path.stem().string(), [=] { return read_pattern(path); });
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::suite::run(argc, argv, saddle::bench::add_rows);
}
