#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#include <saddle/sparse.cuh>

#include "sparse/operations.hpp"
#include "support/graph.cuh"
#include "support/streams.cuh"

namespace saddle::test {
namespace {

class ProductStreams : public operation_test {
 protected:
  const reference_matrix<> matrix = with_whole_values(arrowhead_cells(1100), random);
  const std::vector<double> x = whole_numbers(matrix.columns, random);
};

TEST_F(ProductStreams, AGraphSeesNewValuesAndCoefficients) {
  auto a = csr_of(exec(), matrix);
  const spmv_plan plan{exec(), a.pattern(), matrix_form::transposed};
  const sum_plan twice{exec(), a.pattern(), a.pattern()};
  auto b = twice.assemble(exec(), 0, a.values(), 0, a.values());
  const auto given_x = vector_of(x);
  auto alpha = vector_of({0});
  auto y = make_buffer<double>(exec(), matrix.rows);
  const captured_graph graph{
      exec(), [&] {
        twice.refresh(exec(), view(alpha), a.values(), 1, a.values(), b.values());
        spmv(exec(), 1, view(b), view(given_x), 0, view(y));
        plan.multiply(exec(), view(alpha), view(a), view(given_x), 1, view(y));
      }};
  const auto changed = with_whole_values(arrowhead_cells(1100), random);
  overwrite(exec(), a.values(), changed.values());
  overwrite(exec(), view(alpha), {3});
  graph.replay();
  auto expected = changed.times(x);
  const auto other = changed.transposed().times(x);
  for (std::size_t row = 0; row < expected.size(); ++row) {
    expected[row] = 4 * expected[row] + 3 * other[row];
  }
  EXPECT_TRUE(same_numbers(to_host(exec(), y), expected));
}

TEST_F(ProductStreams, EveryChangeOfValuesCaptures) {
  const auto small = with_whole_values(arrowhead_cells(9), random);
  const auto fixed = vector_of<int>({2});
  const auto value = vector_of({5});
  const auto source = csr_of(exec(), small);
  const diagonal_plan diagonal{exec(), source.pattern()};
  const equilibration_plan ruiz{exec(), source.pattern()};
  const fixing_plan fixing{exec(), source.pattern(), view(fixed)};
  const gram_plan gram{exec(), source.pattern()};
  const auto run = [&](bool captured) {
    auto a = csr_of(exec(), small);
    auto left = make_buffer<double>(exec(), small.rows);
    auto right = make_buffer<double>(exec(), small.rows);
    auto result = make_buffer<double>(exec(), gram.entry_count());
    const auto work = [&] {
      diagonal.shift(exec(), 0.5, view(a));
      ruiz.equilibrate(exec(), view(a), view(left), view(right), 2);
      fixing.apply(exec(), view(value), view(a), view(left));
      gram.refresh(exec(), a.values(), view(left), view(result));
    };
    captured ? captured_graph{exec(), work}.replay() : work();
    return to_host(exec(), result);
  };
  EXPECT_TRUE(same_bits(run(true), run(false)));
}

TEST_F(ProductStreams, EveryPlanRefusesACapture) {
  const auto a = csr_of(exec(), with_whole_values(arrowhead_cells(2), random));
  const auto order = vector_of<int>({1, 0});
  const auto cells = a.pattern();
  const cuda_executor& on = exec();
  const sum_plan sum{on, cells, cells};
  EXPECT_TRUE(refuses_capture(on, [&] { return spmv_plan{on, cells}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return sum_plan{on, cells, cells}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return sum.assemble(on, 1, a.values(), 1, a.values()); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return product_plan{on, cells, cells}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return gram_plan{on, cells}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return diagonal_plan{on, cells}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return equilibration_plan{on, cells}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return fixing_plan{on, cells, view(order)}; }));
  EXPECT_TRUE(refuses_capture(on, [&] { return transposed(on, view(a)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return without_zeros(on, view(a)); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return plan_triangle(on, cells, triangle_rule::mirror); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return plan_submatrix(on, cells, {0, 0, 1, 1}); }));
  EXPECT_TRUE(refuses_capture(on, [&] { return plan_permutation(on, cells, view(order)); }));
}

TEST_F(ProductStreams, AFreshPlanServesAnotherStreamWithItsOwnWorkspace) {
  const extra_stream second;
  const auto a = csr_of(exec(), matrix);
  const auto given_x = vector_of(x);
  const spmv_plan plan{exec(), a.pattern()};
  const std::vector<std::byte> unused(plan.workspace_bytes());
  auto workspace = to_buffer(second.exec(), unused);
  auto y = make_buffer<double>(second.exec(), matrix.rows);
  const auto multiply = [&](size_type bytes) {
    plan.multiply(second.exec(), 1, view(a), view(given_x), 0, view(y),
                  view(workspace).subview(0, bytes));
  };
  EXPECT_TRUE(fails_with([&] { multiply(workspace.size() - 1); }, "workspace has"));
  multiply(workspace.size());
  EXPECT_TRUE(same_numbers(to_host(second.exec(), y), matrix.times(x)));
  EXPECT_TRUE(to_host(second.exec(), workspace) != unused);
}

}  // namespace
}  // namespace saddle::test
