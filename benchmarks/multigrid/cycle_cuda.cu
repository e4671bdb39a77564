// Times a V-cycle and a refresh beside one product with the finest matrix, in its own format.
//
//   --poisson=N       the 7-point Laplacian on N^3 unknowns (100)
//   --cantilever=N    the beam with N elements across (34, which gives 1,003,275 unknowns)
//   --coarse-size=N   a problem that stands for one K times its size should have a Kth of the
//   default

#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include <saddle/multigrid.cuh>

#include "elasticity/problems.hpp"
#include "support/cuda_timing.cuh"
#include "support/resident.hpp"

namespace saddle::bench {
namespace {

using reals = buffer<double, device_space>;

struct prepared_system {
  prepared_system(const cuda_executor& exec, element_problem given, size_type coarse_size)
      : problem{std::move(given)}, y{exec, problem.unknown_count()} {
    const auto connectivity = to_buffer(exec, problem.connectivity);
    const element_plan mesh{exec,
                            problem.node_count,
                            problem.nodes_per_element,
                            view(connectivity),
                            {.block_size = problem.block_size}};
    const auto matrices = to_buffer(exec, problem.matrices);
    const auto loads = to_buffer(exec, problem.loads);
    a = mesh.assemble_blocks(exec, view(matrices));
    b = mesh.assemble_vector(exec, view(loads));
    if (problem.modes.empty()) {
      amg = multigrid{exec, view(a), {.coarse_size = coarse_size}};
      return;
    }
    const auto fixed = to_buffer(exec, problem.fixed);
    const auto zeros = detail::make_zeroed<double>(exec, fixed.size());
    const fixing_plan boundary{exec, a.pattern(), a.extent(), view(fixed)};
    boundary.apply(exec, view(zeros), view(a), view(b), problem.fixed_diagonal);
    const auto modes = to_buffer(exec, problem.modes);
    amg = multigrid{exec,
                    view(a),
                    dense_view{view(modes), a.row_count(), problem.mode_count()},
                    {.coarse_size = coarse_size}};
  }

  /// Whether y is nearer than zero to the solution, in the energy norm.
  [[nodiscard]] bool y_lowers_energy(const cuda_executor& exec) const {
    auto gradient = to_buffer(exec, view(b));
    spmv(exec, 1, view(a), view(y), -2, view(gradient));
    return dot(exec, view(y), view(gradient)) < 0;
  }

  element_problem problem;
  block_csr_matrix<double, device_space> a;
  reals b;
  reals y;
  multigrid<double, device_space> amg;
};

void time_product(cuda_case& row, prepared_system& system) {
  const cuda_executor exec = row.exec();
  const auto agrees_with_elements = [&] {
    axpy(exec, -1, view(system.b), view(system.y));
    const double residual = norm2(exec, view(system.y)) / norm2(exec, view(system.b));
    return std::fabs(residual / system.problem.relative_residual(to_host(exec, system.b)) - 1) <
           1e-6;
  };
  row.measure({.call = [&] { spmv(exec, 1, view(system.a), view(system.b), 0, view(system.y)); },
               .check = agrees_with_elements});
  row.report("unknowns", static_cast<double>(system.a.row_count()));
}

void time_cycle(cuda_case& row, prepared_system& system) {
  const cuda_executor exec = row.exec();
  row.measure({.call = [&] { system.amg(exec, view(system.b), view(system.y)); },
               .check = [&] { return system.y_lowers_energy(exec); }});
  row.report("levels", static_cast<double>(system.amg.levels().size()));
  row.report("operator_complexity", system.amg.operator_complexity());
}

void time_refresh(cuda_case& row, prepared_system& system) {
  const cuda_executor exec = row.exec();
  const auto still_serves = [&] {
    system.amg(exec, view(system.b), view(system.y));
    return system.y_lowers_energy(exec);
  };
  const auto refresh = [&] { system.amg.refresh(exec, view(system.a)); };
  // With its old values, the cycle would overshoot by this factor.
  constexpr double growth = 64;
  scale(exec, growth, system.a.values());
  row.measure({.call = refresh, .check = still_serves});
  scale(exec, 1 / growth, system.a.values());
  refresh();
}

void add_cases(cuda_suite& suite) {
  const size_type coarse_size =
      suite.arguments()
          .take_positive("coarse-size", {static_cast<int>(multigrid_options{}.coarse_size)})
          .back();
  const resident<std::unique_ptr<prepared_system>> latest;
  const auto add_problem = [&](const std::string& flag, int usual, element_problem (*make)(int)) {
    for (const int size : suite.arguments().take_positive(flag, {suite.simulated() ? 3 : usual})) {
      const std::string name = flag + "_" + std::to_string(size);
      const auto add = [&](const char* route, void (*measure)(cuda_case&, prepared_system&)) {
        suite.add(name + route, [=](cuda_case& row) {
          measure(row, *latest.get(name, [&] {
            return std::make_unique<prepared_system>(row.exec(), make(size), coarse_size);
          }));
        });
      };
      add("/spmv", time_product);
      add("/cycle", time_cycle);
      add("/refresh", time_refresh);
    }
  };
  add_problem("poisson", 100, poisson_problem);
  add_problem("cantilever", 34, cantilever_problem);
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::run_cuda_benchmarks(argc, argv, saddle::bench::add_cases);
}
