#pragma once

// What only the CUDA executor promises.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <sstream>
#include <vector>

#include <saddle/sparse.cuh>

#include "sparse/shapes.hpp"
#include "support/executor_test.hpp"
#include "support/graph.cuh"
#include "support/matrices.hpp"
#include "support/streams.cuh"

namespace saddle::test {
namespace {

class AssemblyStreams : public executor_test {
 protected:
  /// Short rows, a row too long to sort on chip, and an entry of several chunks.
  static cell_list every_route() {
    cell_list cells = scattered(3000, 3000, 5000);
    cells.add(1500, 7, 5000);
    return shuffled(cells);
  }

  [[nodiscard]] std::vector<double> draw(std::uint64_t seed) const {
    return random_source{seed}.values<double>(list.size());
  }

  const cell_list list = every_route();
  const reference_assembly expected{list};
};

TEST_F(AssemblyStreams, GivesTheHostExecutorsBits) {
  const host_executor host;
  const auto values = random_source{18}.values<float>(list.size());
  const auto on_host = upload(host, list, values);
  const auto on_device = upload(exec(), list, values);
  const assembly_options options{.triangle = triangle_rule::mirror, .reserve_diagonal = true};
  const auto theirs = to_csr(host, view(on_host), options);
  EXPECT_TRUE(is_csr(exec(), to_csr(exec(), view(on_device), options),
                     indices_on_host(host, theirs.row_offsets()),
                     indices_on_host(host, theirs.columns()), to_host(host, theirs.values())));
}

TEST_F(AssemblyStreams, WaitsForInputThatIsStillBeingWritten) {
  for (const cell_list& cells : {list, in_order(list), scattered(9, 9, 50)}) {
    const auto values = random_source{19}.values<double>(cells.size());
    const auto source = upload(exec(), cells, values);
    cell_list blank{cells.rows, cells.columns};
    blank.add(0, 0, cells.size());
    auto coo = upload(exec(), blank, std::vector(values.size(), 0.0));

    stall(exec());
    saddle::copy(exec(), source.rows(), coo.rows());
    saddle::copy(exec(), source.columns(), coo.columns());
    const assembly_plan plan{exec(), coo.pattern()};
    stall(exec());
    saddle::copy(exec(), source.values(), coo.values());
    const reference_assembly right{cells};
    EXPECT_TRUE(is_csr(exec(), plan.assemble(exec(), coo.values()), right.row_offsets,
                       right.columns, right.sums(values)));
  }
}

TEST_F(AssemblyStreams, CapturedRefreshReplaysOnNewValuesAndOutlivesItsGraph) {
  auto coo = upload(exec(), list, draw(0));
  const assembly_plan plan{exec(), coo.pattern()};
  auto result = make_buffer<double>(exec(), plan.entry_count());
  const auto refresh = [&] { plan.refresh(exec(), coo.values(), view(result)); };
  {
    const captured_graph graph{exec(), refresh};
    EXPECT_LE(graph.nodes(), 2U);
    for (const std::uint64_t seed : {1U, 2U}) {
      overwrite(exec(), coo.values(), draw(seed));
      graph.replay();
      EXPECT_TRUE(same_bits(to_host(exec(), result), expected.sums(draw(seed))));
    }
  }
  overwrite(exec(), coo.values(), draw(3));
  refresh();
  EXPECT_TRUE(same_bits(to_host(exec(), result), expected.sums(draw(3))));
}

TEST_F(AssemblyStreams, LoadVectorsAndDenseCopiesCaptureToo) {
  auto coo = triplets_of(exec(), 2, 2, {{1, 0, 0}, {1, 0, 0}, {0, 1, 0}});
  const assembly_plan plan{exec(), coo.pattern()};
  const vector_assembly_plan load_plan{exec(), 2, coo.rows()};
  auto matrix = plan.assemble(exec(), coo.values());
  auto load = load_plan.assemble(exec(), coo.values());
  auto dense = make_buffer<double>(exec(), 4);
  const captured_graph graph{exec(), [&] {
                               plan.refresh(exec(), coo.values(), matrix.values(), update::add);
                               load_plan.refresh(exec(), coo.values(), view(load));
                               to_dense(exec(), view(matrix), view(dense));
                             }};
  overwrite(exec(), coo.values(), {1, 2, 4});
  graph.replay();
  graph.replay();
  EXPECT_EQ(to_host(exec(), dense), (std::vector{0.0, 6.0, 8.0, 0.0}));
  EXPECT_EQ(to_host(exec(), load), (std::vector{4.0, 3.0}));
}

TEST_F(AssemblyStreams, CallsThatWaitOrAllocateRefuseACapture) {
  const auto coo = upload(exec(), list, draw(0));
  const assembly_plan plan{exec(), coo.pattern()};
  const auto matrix = plan.assemble(exec(), coo.values());
  const cuda_executor& on = exec();
  std::ostringstream out;
  EXPECT_TRUE(refuses_capture(on, [&] { return to_csr(on, view(coo)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return to_csc(on, view(coo)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return to_sorted_coo(on, view(coo)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return assembly_plan{on, coo.pattern()}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return vector_assembly_plan{on, 3000, coo.rows()}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return infer_shape(on, coo.rows(), coo.columns()); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return plan.assemble(on, coo.values()); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return plan.slots(on); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return to_coo(on, view(matrix)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return to_dense(on, view(matrix)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return value_at(on, view(matrix), 0, 0); }));
  EXPECT_TRUE(refuses_capture(on, [&] { validate(on, view(matrix)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { print(on, out, view(matrix)); }));
  EXPECT_EQ(out.str(), "");
}

TEST_F(AssemblyStreams, TwoStreamsShareAPlanWithAWorkspaceEach) {
  const extra_stream second;
  const cuda_executor streams[] = {exec(), second.exec()};
  const coo_matrix<double, space> inputs[] = {upload(exec(), list, draw(0)),
                                              upload(exec(), list, draw(1))};
  const assembly_plan plan{exec(), inputs[0].pattern()};
  ASSERT_GT(plan.workspace_bytes(), 0);
  buffer<double, space> results[2];
  buffer<std::byte, space> workspaces[2];
  for (int k = 0; k < 2; ++k) {
    results[k] = make_buffer<double>(exec(), plan.entry_count());
    workspaces[k] = to_buffer(exec(), std::vector<std::byte>(plan.workspace_bytes()));
  }
  exec().synchronize();

  for (int turn = 0; turn < 40; ++turn) {
    const int k = turn % 2;
    plan.refresh(streams[k], inputs[k].values(), view(results[k]), update::replace, {},
                 view(workspaces[k]));
  }
  for (int k = 0; k < 2; ++k) {
    EXPECT_TRUE(same_bits(to_host(streams[k], results[k]), expected.sums(draw(k))));
  }
  // Each stream left its own sums in its own workspace, so neither used the plan's.
  EXPECT_TRUE(to_host(exec(), workspaces[0]) != to_host(exec(), workspaces[1]));
}

TEST_F(AssemblyStreams, AFreshPlanServesAnotherStream) {
  const extra_stream second;
  const auto coo = upload(exec(), list, draw(0));
  auto result = make_buffer<double>(second.exec(), std::ssize(expected.columns));
  const assembly_plan plan{exec(), coo.pattern()};
  EXPECT_TRUE(has_pattern(second.exec(), plan.pattern(), expected.row_offsets, expected.columns));
  plan.refresh(second.exec(), coo.values(), view(result));
  EXPECT_TRUE(same_bits(to_host(second.exec(), result), expected.sums(draw(0))));
}

TEST_F(AssemblyStreams, PlanAndInputMayGoWhileTheirWorkIsQueued) {
  auto result = make_buffer<double>(exec(), std::ssize(expected.columns));
  {
    const auto coo = upload(exec(), list, draw(0));
    const assembly_plan plan{exec(), coo.pattern()};
    stall(exec());
    plan.refresh(exec(), coo.values(), view(result));
  }
  const extra_stream other;
  const auto newcomer = upload(other.exec(), list, draw(1));
  EXPECT_TRUE(same_bits(to_host(exec(), result), expected.sums(draw(0))));
}

/// Is refused once in each allocation, like a cache that must first give memory back.
class retrying_resource final : public memory_resource<space> {
 public:
  explicit retrying_resource(memory_resource<space>& upstream) : upstream_{upstream} {}

  void* allocate(std::size_t bytes, stream_type stream) override {
    void* none = nullptr;
    EXPECT_EQ(cudaMalloc(&none, std::size_t{1} << 50), cudaErrorMemoryAllocation);
    return upstream_.allocate(bytes, stream);
  }
  void deallocate(void* pointer, std::size_t bytes, stream_type stream) noexcept override {
    upstream_.deallocate(pointer, bytes, stream);
  }

 private:
  memory_resource<space>& upstream_;
};

TEST_F(AssemblyStreams, ACudaErrorThatTheCallerHandledDoesNotFailPlanning) {
  const auto coo = upload(exec(), list, draw(0));
  retrying_resource memory{exec().resource()};
  EXPECT_TRUE(is_csr(exec(), to_csr(exec_with(memory), view(coo)), expected.row_offsets,
                     expected.columns, expected.sums(draw(0))));
  cudaGetLastError();
}

}  // namespace
}  // namespace saddle::test
