// A mixed plan's calls allocate nothing, repeat their bits, replay from a graph and take turns.

#include <gtest/gtest.h>

#include <cstddef>
#include <thread>
#include <vector>

#include <saddle/batched.hpp>

#include "batched/mixed_fixture.hpp"
#include "support/counting_resource.hpp"
#ifdef __CUDACC__
#include "support/streams.cuh"
#endif

namespace saddle::test::mixed {

/// One problem, for the tests that solve it in several ways.
class mixed_batch_calls : public mixed_batch {
 protected:
  struct problem {
    matrices a;
    matrices b;
    buffer<double, space> values;
    buffer<double, space> x;
    buffer<int, space> status;

    void solve(const plan_type& plan, const executor_type& on, const options& how = {}) {
      plan.solve(on, batched::lu{}, view(values), view(x), view(status), how);
    }
  };

  problem problem_of(const std::vector<int>& orders) {
    const matrices a = suitable(batched::lu{}, orders);
    const matrices b = sides_for(orders, 1);
    return {a, b, to_buffer(exec(), packed<double>(a)), to_buffer(exec(), packed<double>(b)),
            unset(std::ssize(orders))};
  }
};

TEST_F(mixed_batch_calls, AllocateNothingAndRepeatWithAWorkspace) {
  const std::vector<int> orders{7, 180, 0, 20, 7, 3, 1};  // 180 does not fit on chip.
  counting_resource<space> memory{exec().resource()};
  const executor_type counted = exec_with(memory);
  const auto given = to_buffer(exec(), orders);
  const plan_type plan{counted, view(given)};
  EXPECT_EQ(memory.live_bytes(), plan.bytes());
  const auto allocations = memory.allocations();

  problem work = problem_of(orders);
  work.solve(plan, counted);
  expect_solved(work.a, work.x, work.b);
  const std::vector<double> first = to_host(exec(), work.x);
  work.x = to_buffer(exec(), packed<double>(work.b));
  auto workspace = make_buffer<std::byte>(exec(), plan.workspace_bytes());
  work.solve(plan, counted, {.workspace = view(workspace)});
  EXPECT_EQ(to_host(exec(), work.x), first);
  EXPECT_EQ(memory.allocations(), allocations);
}

#ifdef __CUDACC__

TEST_F(mixed_batch_calls, ReplayFromAGraph) {
  const std::vector<int> orders = in_turns({4, 0, 11, 50, 2, 7}, 2);
  const plan_type plan = plan_for(orders);
  problem work = problem_of(orders);
  const captured_graph graph{exec(), [&] { work.solve(plan, exec()); }};
  for (int replay = 0; replay < 2; ++replay) {
    const problem next = problem_of(orders);
    saddle::copy(exec(), view(next.values), view(work.values));
    saddle::copy(exec(), view(next.x), view(work.x));
    graph.replay();
    expect_solved(next.a, work.x, next.b);
  }
  EXPECT_TRUE(refuses_capture(exec(), [&] { const plan_type refused(exec(), view(work.status)); }));
}

TEST_F(mixed_batch_calls, TakeTurnsBetweenStreams) {
  const std::vector<int> orders = in_turns({4, 9}, 3);
  const plan_type plan = plan_for(orders);
  problem first = problem_of(orders);
  problem second = problem_of(orders);
  const extra_stream other;
  stall(other.exec());
  first.solve(plan, other.exec());
  second.solve(plan, exec());
  // Only this stream is waited for, so the first is done only if the second waited for it.
  expect_solved(second.a, second.x, second.b);
  expect_solved(first.a, first.x, first.b);
}

#else

TEST_F(mixed_batch_calls, GiveTheSameBitsAtAnyThreadCount) {
  std::vector<int> orders = in_turns({3, 30, 0, 9}, 75);
  orders.insert(orders.end(), {140, 140, 140});
  const plan_type plan = plan_for(orders);
  problem work = problem_of(orders);
  work.solve(plan, exec());
  const std::vector<double> expected = to_host(exec(), work.x);
  for (const int threads : {1, 2, 7}) {
    work.x = to_buffer(exec(), packed<double>(work.b));
    work.solve(plan, host_executor{threads});
    EXPECT_EQ(to_host(exec(), work.x), expected) << threads;
  }
}

TEST_F(mixed_batch_calls, TakeTurnsBetweenThreads) {
  const std::vector<int> orders{140, 5, 140};  // which are factored in the shared scratch
  const plan_type plan = plan_for(orders);
  problem first = problem_of(orders);
  problem second = problem_of(orders);
  std::thread other{[&] { first.solve(plan, host_executor{1}); }};
  second.solve(plan, host_executor{1});
  other.join();
  expect_solved(first.a, first.x, first.b);
  expect_solved(second.a, second.x, second.b);
}

#endif

}  // namespace saddle::test::mixed
