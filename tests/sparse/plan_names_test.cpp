#include <gtest/gtest.h>

#include <vector>

#include <saddle/sparse.hpp>

#include "support/executor_test.hpp"

namespace saddle::test {
namespace {

using PlanNames = executor_test;

TEST_F(PlanNames, AnErrorSaysWhichKindOfPlanRefused) {
  const auto indices = to_buffer(exec(), std::vector{0, 1});
  const auto three = to_buffer(exec(), std::vector{1.0, 2.0, 3.0});
  auto result = make_buffer<double>(exec(), 2);
  const assembly_plan matrix{exec(), coo_pattern{2, 2, view(indices), view(indices)}};
  const vector_assembly_plan load{exec(), 2, view(indices)};

  EXPECT_TRUE(fails_with([&] { matrix.refresh(exec(), view(three), view(result)); },
                         "assembly_plan::refresh: values has 3"));
  EXPECT_TRUE(fails_with([&] { return matrix.assemble(exec(), view(three)); },
                         "assembly_plan::assemble: values has 3"));
  EXPECT_TRUE(fails_with([&] { load.refresh(exec(), view(three), view(result)); },
                         "vector_assembly_plan::refresh: values has 3"));
  EXPECT_TRUE(fails_with([&] { return load.assemble(exec(), view(three)); },
                         "vector_assembly_plan::assemble: values has 3"));
}

}  // namespace
}  // namespace saddle::test
