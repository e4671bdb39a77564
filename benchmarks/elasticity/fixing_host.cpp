// The time and memory that it takes to plan the cantilever's clamp, on one thread.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <vector>

#include <saddle/sparse.hpp>

#include "../../examples/elasticity/mesh.hpp"
#include "support/counting_resource.hpp"

namespace saddle::bench {
namespace {

void plan_clamp(benchmark::State& state) {
  using namespace elasticity;
  const host_executor exec{1};
  const hexahedral_mesh mesh = cantilever::mesh(static_cast<int>(state.range(0)));
  const std::vector<int> fixed = cantilever::clamped_unknowns(mesh);
  const element_plan nodes{
      exec, mesh.node_count(), corners, view(mesh.connectivity), {.block_size = axes}};
  const std::vector<float> values(nodes.value_count());
  const auto scalars =
      to_csr(exec, block_csr_view{nodes.node_pattern(), {axes, axes}, view(values)});

  const bool by_blocks = state.range(1) != 0;
  test::counting_resource<host_space> memory{exec.resource()};
  const host_executor counted{1, memory};
  std::size_t bytes = 0;
  for ([[maybe_unused]] const auto round : state) {
    bytes = by_blocks
                ? fixing_plan{counted, nodes.node_pattern(), {axes, axes}, view(fixed)}.bytes()
                : fixing_plan{counted, scalars.pattern(), view(fixed)}.bytes();
  }
  state.counters["plan_MB"] = static_cast<double>(bytes) / 1e6;
  state.counters["peak_MB"] = static_cast<double>(memory.peak_bytes()) / 1e6;
}

BENCHMARK(plan_clamp)
    ->ArgNames({"across", "blocks"})
    ->ArgsProduct({{22}, {0, 1}})
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace saddle::bench
