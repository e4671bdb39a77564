// What a mixed plan refuses, and that it then writes nothing.

#include <gtest/gtest.h>

#include <cstddef>
#include <utility>
#include <vector>

#include <saddle/batched.hpp>

#include "batched/mixed_fixture.hpp"

namespace saddle::test::mixed {

TEST_F(mixed_batch, RefusesBadOrders) {
  EXPECT_TRUE(
      fails_with([&] { (void)plan_for({2, -1, -3}); }, "mixed_plan", "system 1", "order -1"));
  EXPECT_TRUE(fails_with([&] { (void)plan_for({0, 1, 4097}); }, "system 2", "4097", "4096"));
  EXPECT_TRUE(
      fails_with([&] { const plan_type plan(exec(), array_view<const int, space>{nullptr, 2}); },
                 "orders", "null"));
}

TEST_F(mixed_batch, RefusesBadArgumentsAndWritesNothing) {
  const plan_type plan = plan_for({2, 0, 1});
  const std::vector<double> ones(8, 1);
  auto a = to_buffer(exec(), std::vector<double>{2, 0, 0, 2, 2});
  auto room = to_buffer(exec(), ones);
  auto status = unset(3);
  auto pivots = unset(3);
  auto inertia = make_buffer<batched::inertia>(exec(), 3);
  auto bytes = make_buffer<std::byte>(exec(), plan.workspace_bytes() + 16);
  const auto b = view(room).subview(0, 3);
  const batched::lu lu;
  const auto solve = [&](const options& how) {
    plan.solve(exec(), lu, view(a), b, view(status), how);
  };

  EXPECT_TRUE(fails_with([&] { plan.solve(exec(), lu, view(room), b, view(status)); },
                         "mixed_plan::solve", "matrices has 8", "5 are needed"));
  EXPECT_TRUE(
      fails_with([&] { plan.solve(exec(), lu, view(a), view(room).subview(0, 6), view(status)); },
                 "sides has 6", "3 are needed"));
  EXPECT_TRUE(fails_with([&] { plan.solve(exec(), lu, view(a), b, view(status).subview(0, 2)); },
                         "status has 2"));
  EXPECT_TRUE(fails_with([&] { plan.solve(exec(), lu, view(room).subview(2, 5), b, view(status)); },
                         "matrices and sides overlap"));
  EXPECT_TRUE(fails_with([&] { solve({.side_count = -1}); }, "side_count", "-1"));
  EXPECT_TRUE(fails_with([&] { solve({.inertia = view(inertia)}); }, "only ldlt"));
  EXPECT_TRUE(fails_with([&] { solve({.workspace = view(bytes).subview(0, 1)}); },
                         "workspace has 1 bytes"));
  EXPECT_TRUE(
      fails_with([&] { solve({.workspace = view(bytes).subview(4, plan.workspace_bytes())}); },
                 "aligned to 16"));
  EXPECT_TRUE(fails_with([&] { plan.factor(exec(), lu, view(a), view(status), view(status)); },
                         "pivots and status overlap"));
  EXPECT_TRUE(
      fails_with([&] { plan.factor(exec(), lu, view(a), {}, view(status)); }, "pivots has 0"));
  EXPECT_TRUE(fails_with(
      [&] {
        plan.factor(exec(), lu, view(a), view(pivots), view(status), {.transpose = transpose::yes});
      },
      "transpose"));
  EXPECT_TRUE(fails_with(
      [&] {
        plan.invert(exec(), lu, view(room).subview(0, 5), view(room).subview(1, 5), view(status));
      },
      "matrices and inverses overlap"));
  EXPECT_TRUE(fails_with(
      [&] { plan.invert(exec(), lu, view(a), view(a), view(status), {.side_count = 2}); },
      "side_count"));
  EXPECT_TRUE(fails_with([&] { plan.solve_factored(exec(), lu, view(a), {}, b); },
                         "mixed_plan::solve_factored", "pivots has 0"));
  EXPECT_TRUE(fails_with(
      [&] {
        plan.solve_factored(exec(), batched::unpivoted_ldlt{}, view(a), b,
                            {.inertia = view(inertia)});
      },
      "inertia"));
  EXPECT_EQ(to_host(exec(), room), ones);
  EXPECT_EQ(to_host(exec(), a), (std::vector<double>{2, 0, 0, 2, 2}));
  EXPECT_EQ(to_host(exec(), status), std::vector<int>(3, -7));
}

TEST_F(mixed_batch, OnlyTheNewOwnerWorksAfterAMove) {
  plan_type old = plan_for({1});
  const plan_type plan = std::move(old);
  auto a = to_buffer(exec(), std::vector<double>{2});
  auto b = to_buffer(exec(), std::vector<double>{6});
  auto status = unset(1);
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  EXPECT_EQ(old.count(), 0);
  EXPECT_TRUE(fails_with([&] { old.solve(exec(), batched::lu{}, view(a), view(b), view(status)); },
                         "moved from"));
  EXPECT_TRUE(fails_with([&] { old.solve_factored(exec(), batched::cholesky{}, view(a), view(b)); },
                         "moved from"));
  EXPECT_TRUE(fails_with([&] { (void)old.row_offsets(); }, "moved from"));
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  plan.solve(exec(), batched::lu{}, view(a), view(b), view(status));
  EXPECT_EQ(to_host(exec(), b), std::vector<double>{3});
}

}  // namespace saddle::test::mixed
