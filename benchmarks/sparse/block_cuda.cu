// Element assembly and 3 x 3 block SpMV on the GPU, beside the scalar calls that do the same work.
// Rows are named PROBLEM/ROUTE.
//
//   --mesh=N  cells along a side of each mesh; may be repeated (64; 16 if simulated)

#include <functional>
#include <string>

#include <saddle/sparse.cuh>

#include "sparse/element_problem.hpp"
#include "support/cuda_timing.cuh"
#include "support/resident.hpp"

namespace saddle::bench {
namespace {

/// A problem on the device, with its scalar triplets' indices listed beforehand.
struct device_case : placed_problem<cuda_executor> {
  device_case(cuda_case& timed_row, const element_problem& problem)
      : placed_problem{timed_row.exec(), problem},
        row{timed_row},
        exec{row.exec()},
        triplets{problem.triplets.rows, problem.triplets.columns,
                 to_buffer(exec, problem.triplets.row_indices),
                 to_buffer(exec, problem.triplets.column_indices),
                 to_buffer(exec, problem.triplets.values)} {}

  [[nodiscard]] device_view<const double> matrices() const { return triplets.values(); }

  template <class Make>
  void measure_planning(const Make& make) {
    decltype(make()) plan;
    row.measure({.call = [&] { plan = make(); },
                 .check = [&] { return is_right(plan.assemble(exec, matrices())); }});
    row.report("plan_MB", 1e-6 * static_cast<double>(plan.bytes()));
  }

  template <class Matrix>
  void measure(const Matrix& a, const std::function<void()>& call) {
    row.measure({.call = call, .check = [&] { return is_right(a); }});
  }

  /// `a` is cleared first, so that only a refresh can pass the check.
  template <class Matrix>
  void measure_refresh(Matrix& a, const std::function<void()>& call) {
    detail::set_bytes(exec, a.values().data(), 0, sizeof(double) * a.values().size());
    measure(a, call);
  }

  cuda_case& row;
  cuda_executor exec;
  coo_matrix<double, device_space> triplets;
};

void plan_triplets(device_case& c) {
  c.measure_planning([&] { return assembly_plan{c.exec, c.triplets.pattern()}; });
}

void plan_elements(device_case& c) {
  c.measure_planning([&] { return c.plan_elements(c.exec); });
}

void refresh_triplets(device_case& c) {
  const assembly_plan plan{c.exec, c.triplets.pattern()};
  auto a = plan.assemble(c.exec, c.matrices());
  c.measure_refresh(a, [&] { plan.refresh(c.exec, c.matrices(), a.values()); });
}

void refresh_elements(device_case& c) {
  const auto plan = c.plan_elements(c.exec);
  auto a = plan.assemble(c.exec, c.matrices());
  c.measure_refresh(a, [&] { plan.refresh(c.exec, c.matrices(), a.values()); });
}

void refresh_blocks(device_case& c) {
  const auto plan = c.plan_elements(c.exec);
  auto a = plan.assemble_blocks(c.exec, c.matrices());
  c.measure_refresh(a, [&] { plan.refresh_blocks(c.exec, c.matrices(), a.values()); });
}

void spmv_csr(device_case& c) {
  const auto a = c.plan_elements(c.exec).assemble(c.exec, c.matrices());
  c.measure(a, [&] { c.multiply(a); });
}

template <class Stored>
void spmv_blocks(device_case& c) {
  const auto scalars = c.plan_elements(c.exec).assemble(c.exec, c.matrices());
  const auto a =
      to_block_csr<Stored>(c.exec, view(scalars), {unknowns_per_node, unknowns_per_node});
  c.measure(a, [&] { c.multiply(a); });
}

void add_cases(cuda_suite& suite) {
  const resident<element_problem> held;
  for (const named_mesh& mesh : meshes_of(suite.arguments(), suite.simulated() ? 16 : 64)) {
    const auto add = [&](const std::string& route, void (*measure)(device_case&)) {
      suite.add(mesh.first + "/" + route, [=](cuda_case& row) {
        device_case placed{row, held.get(mesh.first, mesh.second)};
        measure(placed);
      });
    };
    add("plan_triplets", plan_triplets);
    add("plan_elements", plan_elements);
    add("refresh_triplets", refresh_triplets);
    add("refresh_elements", refresh_elements);
    add("refresh_blocks", refresh_blocks);
    add("spmv_csr", spmv_csr);
    add("spmv_blocks", spmv_blocks<double>);
    add("spmv_float_blocks", spmv_blocks<float>);
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::run_cuda_benchmarks(argc, argv, saddle::bench::add_cases);
}
