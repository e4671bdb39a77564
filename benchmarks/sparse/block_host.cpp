// Element assembly and 3 x 3 block SpMV on host threads, beside the scalar calls that do the same
// work. Rows are named PROBLEM/ROUTE/threads:N.
//
//   --mesh=N  cells along a side of each mesh; may be repeated (46)

#include <benchmark/benchmark.h>

#include <algorithm>

#include <saddle/sparse.hpp>

#include "sparse/element_problem.hpp"
#include "support/counting_resource.hpp"
#include "support/host_timing.hpp"

namespace saddle::bench {
namespace {

template <class Call>
void repeat(benchmark::State& state, const Call& call) {
  for ([[maybe_unused]] const auto iteration : state) {
    call();
    benchmark::ClobberMemory();
  }
}

/// The triplets' indices are listed beforehand, and are not counted.
assembly_plan<host_space> plan_triplets(const host_executor& exec, const element_problem& problem) {
  const triplet_problem& given = problem.triplets;
  return {exec, coo_pattern{given.rows, given.columns, view(given.row_indices),
                            view(given.column_indices)}};
}

template <class Plan>
void time_planning(benchmark::State& state, const host_executor& exec,
                   const element_problem& problem, const Plan& plan_on) {
  test::counting_resource<host_space> memory{exec.resource()};
  {
    const auto plan = plan_on(host_executor{exec.threads(), memory});
    state.counters["plan_MB"] = 1e-6 * static_cast<double>(plan.bytes());
    state.counters["peak_MB"] = 1e-6 * static_cast<double>(memory.peak_bytes());
    detail::require(
        placed_problem{exec, problem}.is_right(plan.assemble(exec, view(problem.triplets.values))),
        "the result is wrong");
  }
  repeat(state, [&] { benchmark::DoNotOptimize(plan_on(exec).bytes()); });
}

void scalar_planning(benchmark::State& state, const host_executor& exec,
                     const element_problem& problem) {
  time_planning(state, exec, problem,
                [&](const host_executor& on) { return plan_triplets(on, problem); });
}

void element_planning(benchmark::State& state, const host_executor& exec,
                      const element_problem& problem) {
  const placed_problem placed{exec, problem};
  time_planning(state, exec, problem,
                [&](const host_executor& on) { return placed.plan_elements(on); });
}

/// Checks `a` after the timed calls.
template <class Matrix, class Call>
void time_call(benchmark::State& state, placed_problem<host_executor>& placed, const Matrix& a,
               const Call& call) {
  repeat(state, call);
  detail::require(placed.is_right(a), "the result is wrong");
}

/// `a` is cleared first, so that only a refresh can pass the check.
template <class Matrix, class Refresh>
void time_refresh(benchmark::State& state, placed_problem<host_executor>& placed, Matrix a,
                  const Refresh& refresh) {
  std::ranges::fill(a.values(), 0);
  time_call(state, placed, a, [&] { refresh(a.values()); });
}

void scalar_refresh(benchmark::State& state, const host_executor& exec,
                    const element_problem& problem) {
  placed_problem placed{exec, problem};
  const auto plan = plan_triplets(exec, problem);
  const auto matrices = view(problem.triplets.values);
  time_refresh(state, placed, plan.assemble(exec, matrices),
               [&](auto values) { plan.refresh(exec, matrices, values); });
}

template <bool InBlocks>
void element_refresh(benchmark::State& state, const host_executor& exec,
                     const element_problem& problem) {
  placed_problem placed{exec, problem};
  const auto plan = placed.plan_elements(exec);
  const auto matrices = view(problem.triplets.values);
  if constexpr (InBlocks) {
    time_refresh(state, placed, plan.assemble_blocks(exec, matrices),
                 [&](auto values) { plan.refresh_blocks(exec, matrices, values); });
  } else {
    time_refresh(state, placed, plan.assemble(exec, matrices),
                 [&](auto values) { plan.refresh(exec, matrices, values); });
  }
}

/// Times the product with `convert(csr)`.
template <class Convert>
auto product_route(Convert convert) {
  return [=](benchmark::State& state, const host_executor& exec, const element_problem& problem) {
    placed_problem placed{exec, problem};
    const auto scalars = placed.plan_elements(exec).assemble(exec, view(problem.triplets.values));
    const auto a = convert(exec, view(scalars));
    time_call(state, placed, a, [&] { placed.multiply(a); });
  };
}

using suite = host_suite<element_problem, element_mesh>;

void add_rows(suite& rows, command_line& arguments) {
  constexpr block_extent extent{unknowns_per_node, unknowns_per_node};
  for (const auto& [name, make] : meshes_of(arguments, 46)) {
    for (const int threads : thread_counts()) {
      rows.add(name, make, "plan_triplets", scalar_planning, threads);
      rows.add(name, make, "plan_elements", element_planning, threads);
      rows.add(name, make, "refresh_triplets", scalar_refresh, threads);
      rows.add(name, make, "refresh_elements", element_refresh<false>, threads);
      rows.add(name, make, "refresh_blocks", element_refresh<true>, threads);
      rows.add(name, make, "spmv_csr",
               product_route([](auto exec, auto a) { return csr_matrix{exec, a}; }), threads);
      rows.add(name, make, "spmv_blocks",
               product_route([=](auto exec, auto a) { return to_block_csr(exec, a, extent); }),
               threads);
      rows.add(name, make, "spmv_float_blocks", product_route([=](auto exec, auto a) {
                 return to_block_csr<float>(exec, a, extent);
               }),
               threads);
    }
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::suite::run(argc, argv, saddle::bench::add_rows);
}
