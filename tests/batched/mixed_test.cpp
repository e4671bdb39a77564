// Batches of mixed order, against a serial reference. On a GPU, four or more nearby orders with few
// systems are padded to one, and others are found through lists; so most tests take a mix of each
// kind.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <saddle/batched.hpp>

#include "batched/mixed_fixture.hpp"

namespace saddle::test::mixed {

class mixed_batch_methods : public mixed_batch {
 protected:
  /// Every call of the plan, on systems that all succeed.
  template <class T, class Method>
  void check_calls(Method method, const std::vector<int>& orders, int side_count,
                   transpose flip = transpose::no) {
    SCOPED_TRACE(::testing::Message{} << typeid(Method).name() << " in " << typeid(T).name() << ", "
                                      << orders.size() << " systems, " << side_count << " sides");
    const plan_type plan = plan_for(orders);
    const matrices a = suitable(method, orders);
    const matrices b = sides_for(orders, side_count);
    const options how{.transpose = flip, .side_count = side_count};
    const std::vector<int> successes(orders.size(), batched::success);
    auto values = to_buffer(exec(), packed<T>(a, stored_by(method)));

    auto x = to_buffer(exec(), packed<T>(b));
    auto status = unset(plan.count());
    plan.solve(exec(), method, view(std::as_const(values)), view(x), view(status), how);
    EXPECT_EQ(to_host(exec(), status), successes);
    expect_solved(a, x, b, flip);

    x = to_buffer(exec(), packed<T>(b));
    status = unset(plan.count());
    if constexpr (batched::pivoting_method<Method>) {
      auto pivots = unset(plan.row_count());
      plan.factor(exec(), method, view(values), view(pivots), view(status));
      plan.solve_factored(exec(), method, view(values), view(pivots), view(x), how);
    } else {
      plan.factor(exec(), method, view(values), view(status));
      plan.solve_factored(exec(), method, view(values), view(x), how);
    }
    EXPECT_EQ(to_host(exec(), status), successes);
    expect_solved(a, x, b, flip);
    // The other triangle is as it was.
    EXPECT_TRUE(std::ranges::equal(to_host(exec(), values), packed<T>(a, stored_by(method)),
                                   [](T p, T q) { return std::isnan(p) == std::isnan(q); }));
  }

  template <class T>
  void check_methods(const std::vector<int>& orders, int side_count,
                     triangle stored = triangle::lower, transpose flip = transpose::no) {
    check_calls<T>(batched::lu{}, orders, side_count, flip);
    check_calls<T>(batched::unpivoted_lu{}, orders, side_count, flip);
    check_calls<T>(batched::cholesky{stored}, orders, side_count, flip);
    check_calls<T>(batched::ldlt{stored}, orders, side_count, flip);
    check_calls<T>(batched::unpivoted_ldlt{stored}, orders, side_count, flip);
  }
};

TEST_F(mixed_batch_methods, SolvesAtEverySizeBoundary) {
  const std::vector<std::vector<int>> trios{
      {33, 0, 1, 17}, {8, 25, 9}, {13, 12, 48}, {16, 49, 4}, {32, 5, 24}};
  for (const auto& orders : trios) {
    check_methods<double>(in_turns(orders, 2), 1);
    check_methods<float>(in_turns(orders, 2), 1);
  }
  for (const auto& orders : {std::vector{129, 64, 96}, std::vector{65, 128, 97}}) {
    check_methods<double>(orders, 1);
  }
  check_calls<float>(batched::lu{}, {129, 65, 97}, 1);
}

TEST_F(mixed_batch_methods, BinsSpanBlocksAndVectors) {
  check_methods<double>(in_turns({2, 7, 0, 3}, 131), 1);
  check_methods<float>(in_turns({11, 1, 18}, 19), 1);
}

TEST_F(mixed_batch_methods, SolvesManyOrdersWithFewSystemsOfEach) {
  const std::vector<int> orders{40, 3, 21, 0, 16, 39, 1, 3, 75, 33, 9, 21, 18, 16};
  check_methods<double>(orders, 1);
  check_methods<float>(orders, 1);
  check_calls<double>(batched::lu{}, {67, 133, 70, 90}, 2);
}

TEST_F(mixed_batch_methods, TakesSeveralSidesUpperTrianglesAndTransposes) {
  for (const int side_count : {4, 5}) {
    check_methods<double>(in_turns({6, 1, 0, 10, 35, 2}, 2), side_count, triangle::upper,
                          transpose::yes);
  }
  check_methods<float>(in_turns({6, 10, 1}, 9), 9, triangle::upper, transpose::yes);
}

TEST_F(mixed_batch_methods, TakesNoSystemsNoRowsAndNoSides) {
  check_methods<double>({}, 1);
  check_methods<double>({0, 0, 0}, 1);
  check_methods<double>({4, 0, 9, 2, 3}, 0);
}

TEST_F(mixed_batch, OffsetsFollowTheOrders) {
  const plan_type plan = plan_for({3, 0, 1, 3, 0});
  EXPECT_EQ(plan.count(), 5);
  EXPECT_EQ(plan.row_count(), 7);
  EXPECT_EQ(plan.entry_count(), 19);
  EXPECT_EQ(to_host(exec(), plan.row_offsets()), (std::vector<size_type>{0, 3, 3, 4, 7, 7}));
  EXPECT_EQ(to_host(exec(), plan.matrix_offsets()), (std::vector<size_type>{0, 9, 9, 10, 19, 19}));
}

TEST_F(mixed_batch, InvertsInPlaceOrApart) {
  for (const auto& orders : {in_turns({5, 0, 1, 14, 34, 2}, 3), in_turns({5, 20}, 9)}) {
    const plan_type plan = plan_for(orders);
    const matrices a = suitable(batched::lu{}, orders);
    matrices identities;
    for (const int n : orders) {
      identities.push_back(dense::identity(n));
    }
    auto values = to_buffer(exec(), packed<double>(a));
    auto inverses = make_buffer<double>(exec(), plan.entry_count());
    auto status = unset(plan.count());
    plan.invert(exec(), batched::lu{}, view(values), view(inverses), view(status),
                {.transpose = transpose::yes});
    expect_solved(a, inverses, identities, transpose::yes);
    plan.invert(exec(), batched::lu{}, view(values), view(values), view(status));
    expect_solved(a, values, identities);

    const matrices s = suitable(batched::cholesky{}, orders);
    values = to_buffer(exec(), packed<double>(s, triangle::upper));
    plan.invert(exec(), batched::cholesky{triangle::upper}, view(values), view(values),
                view(status));
    expect_solved(s, values, identities);
  }
}

TEST_F(mixed_batch, PivotsAndFactorsAreLapacks) {
  for (const auto& orders : {in_turns({15, 3, 0, 40, 9, 2}, 2), in_turns({19, 3}, 9)}) {
    const plan_type plan = plan_for(orders);
    matrices a;
    matrices factors;
    std::vector<int> expected;
    for (const int n : orders) {
      a.push_back(n == 0 ? dense::matrix{0, 0} : random().full_of_ties(n, false));
      const dense::factorisation reference = dense::getf2(a.back());
      factors.push_back(reference.factors);
      expected.insert(expected.end(), reference.pivots.begin(), reference.pivots.end());
    }
    auto values = to_buffer(exec(), packed<double>(a));
    auto pivots = unset(plan.row_count());
    auto status = unset(plan.count());
    plan.factor(exec(), batched::lu{}, view(values), view(pivots), view(status));
    EXPECT_EQ(to_host(exec(), pivots), expected);
    EXPECT_EQ(to_host(exec(), values), packed<double>(factors));
  }
}

TEST_F(mixed_batch, EachSystemGetsItsOwnStatusAndInertia) {
  for (const auto& orders : {in_turns({12, 0, 3, 40, 5, 9, 2}, 4), in_turns({12, 0, 3}, 10)}) {
    const plan_type plan = plan_for(orders);
    matrices a;
    std::vector<int> expected(orders.size(), batched::success);
    std::vector<batched::inertia> signs;
    for (std::size_t k = 0; k < orders.size(); ++k) {
      const int n = orders[k];
      const int negative = static_cast<int>(k) % (n + 1) / 2;
      const int zero = n > 0 && k % 4 == 3 ? 1 : 0;
      a.push_back(dense::tabulate(n, n, [&](int i, int j) {
        return i != j || i >= n - zero ? 0 : i < negative ? -2 : 2;
      }));
      expected[k] = zero * n;
      signs.push_back({n - negative - zero, negative, zero});
    }
    const matrices b = sides_for(orders, 1);
    auto values = to_buffer(exec(), packed<double>(a));
    auto x = to_buffer(exec(), packed<double>(b));
    auto status = unset(plan.count());
    auto inertia = to_buffer(exec(), std::vector<batched::inertia>(orders.size(), {9, 9, 9}));
    plan.solve(exec(), batched::ldlt{}, view(values), view(x), view(status),
               {.inertia = view(inertia)});
    EXPECT_EQ(to_host(exec(), status), expected);
    EXPECT_TRUE(to_host(exec(), inertia) == signs);
    const matrices fused = unpacked(to_host(exec(), x), b);

    x = to_buffer(exec(), packed<double>(b));
    plan.factor(exec(), batched::unpivoted_ldlt{}, view(values), view(status));
    plan.solve_factored(exec(), batched::unpivoted_ldlt{}, view(values), view(x));
    EXPECT_EQ(to_host(exec(), status), expected);
    const matrices staged = unpacked(to_host(exec(), x), b);
    for (std::size_t k = 0; k < orders.size(); ++k) {
      const dense::matrix solution =
          dense::tabulate(orders[k], 1, [&](int i, int j) { return b[k](i, j) / a[k](i, i); });
      EXPECT_TRUE(fused[k] == (expected[k] == 0 ? solution : b[k])) << k;
      EXPECT_TRUE(expected[k] == 0 ? staged[k] == solution : dense::is_all_nan(staged[k])) << k;
    }
  }
}

TEST_F(mixed_batch, FailuresLeaveOutputsAsTheyWere) {
  const std::vector<int> orders{3, 10, 2, 6, 3};
  const plan_type plan = plan_for(orders);
  matrices a = suitable(batched::cholesky{}, orders);
  a[0](2, 1) = std::numeric_limits<double>::infinity();
  a[3](4, 4) = -1;
  const std::vector<int> expected{batched::not_finite, 0, 0, 5, 0};
  auto values = to_buffer(exec(), packed<double>(a));
  auto inverses = to_buffer(exec(), std::vector<double>(values.size(), 7));
  auto status = unset(plan.count());
  plan.invert(exec(), batched::cholesky{}, view(values), view(inverses), view(status));
  EXPECT_EQ(to_host(exec(), status), expected);
  const matrices found = unpacked(to_host(exec(), inverses), a);
  for (std::size_t k = 0; k < orders.size(); ++k) {
    EXPECT_EQ(found[k] == dense::matrix(orders[k], orders[k], 7), expected[k] != 0) << k;
  }
}

}  // namespace saddle::test::mixed
