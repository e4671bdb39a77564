#pragma once

#include <gtest/gtest.h>

#include <concepts>
#include <cstdint>

#include <saddle/kkt.cuh>

#include "kkt/forms_test.cpp"
#include "support/counting_resource.hpp"
#include "support/graph.cuh"
#include "support/streams.cuh"

namespace saddle::test {
namespace {

TYPED_TEST(Forms, CaptureIntoOneGraphOfFewLaunches) {
  counting_resource<space> counter{this->exec().resource()};
  const cuda_executor on = this->exec_with(counter);
  const plain_problem problem = small_problem<TypeParam>();
  random_source random{3};
  const plain_iterate later = draw_iterate(problem, random, 1);
  auto system = plan_system(on, TypeParam{}, problem);
  uploaded_iterates<double> at{on, {draw_iterate(problem, random, 1)}};
  const auto rhs = converted<double>(on, later.rhs);
  auto reduced = make_buffer<double>(on, system.order());
  auto step = make_buffer<double>(on, system.vector_size());
  auto product = make_buffer<double>(on, system.vector_size());

  const auto refresh = [&] { system.refresh(on, at.iterate(), at.shifts()); };
  const auto everything = [&] {
    refresh();
    system.regularize(on, at.shifts());
    const auto given = system.split(view(rhs));
    system.multiply_transposed(on, given.dual, system.split(view(step)).primal);
    system.reduce(on, given, view(reduced));
    system.recover(on, system.split(view(rhs)), view(reduced), system.split(view(step)));
    system.multiply(on, system.split(view(step)), system.split(view(product)));
  };
  const auto allocations = counter.allocations();
  EXPECT_LE(captured_graph(on, refresh).nodes(),
            (std::same_as<TypeParam, kkt::form::augmented> ? 2U : 4U));
  const captured_graph graph{on, everything};
  EXPECT_EQ(counter.allocations(), allocations);

  at.assign(on, uploaded_iterates<double>{on, {later}});
  graph.replay();
  const auto replayed = std::pair{to_host(on, system.values()), to_host(on, product)};
  everything();
  EXPECT_TRUE(same_bits(replayed.first, to_host(on, system.values())));
  EXPECT_TRUE(same_bits(replayed.second, to_host(on, product)));

  // A replay puts its own iterate and shifts back, for the direct calls that follow it too.
  const captured_graph refreshing{on, refresh};
  const uploaded_iterates<double> elsewhere{on, {draw_iterate(problem, random, 1)}};
  system.refresh(on, elsewhere.iterate(), {.primal = 100, .dual = 3});
  refreshing.replay();
  at.spoil(on);
  system.multiply(on, system.split(view(step)), system.split(view(product)));
  EXPECT_TRUE(same_bits(replayed.second, to_host(on, product)));
}

TYPED_TEST(Forms, RefuseToBePlannedInACapture) {
  using system = kkt::newton_system<TypeParam, double, space>;
  const cuda_executor& on = this->exec();
  const kkt::model_pattern<space, std::int64_t> model{{2, 2, {}, {}}, {1, 2, {}, {}}};
  EXPECT_TRUE(refuses_capture(on, [&] { return system{on, TypeParam{}, model, {}}; }));
}

}  // namespace
}  // namespace saddle::test
