#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstdint>
#include <deque>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <saddle/core.hpp>

#include "support/bits.hpp"
#include "support/counting_resource.hpp"
#include "support/executor_test.hpp"
#include "support/resource_checks.hpp"

namespace saddle::test {
namespace {

static_assert(std::is_trivially_copyable_v<device_view<double>>);
static_assert(std::convertible_to<host_view<int>, host_view<const int>>);
static_assert(!std::convertible_to<host_view<const int>, host_view<int>>);
static_assert(!std::convertible_to<host_view<int>, device_view<int>>);
static_assert(std::is_nothrow_move_constructible_v<buffer<int, space>>);
static_assert(!std::copy_constructible<buffer<int, space>>);

template <class Owner>
concept viewable = requires(Owner&& owner) { view(std::forward<Owner>(owner)); };

static_assert(viewable<buffer<int, space>&> && !viewable<buffer<int, space>>);
static_assert(viewable<const std::vector<int>&> && !viewable<std::vector<int>>);
static_assert(viewable<std::span<int>> && !viewable<std::array<int, 2>>);
static_assert(!viewable<const std::vector<int>> && !viewable<std::vector<bool>&>);
static_assert(!viewable<std::deque<int>&> && !viewable<std::vector<std::vector<int>>&>);
static_assert(std::same_as<decltype(view(std::declval<device_view<int>&>())), device_view<int>>);
static_assert(std::same_as<decltype(view(std::span<const int>{})), host_view<const int>>);
static_assert(std::same_as<decltype(view(std::declval<const std::span<int>&>())), host_view<int>>);

template <class From, class To>
concept host_copies =
    requires(host_executor exec, From from, To to) { saddle::copy(exec, from, to); };

static_assert(host_copies<host_view<const int>, host_view<int>>);
static_assert(!host_copies<device_view<int>, host_view<int>>);
static_assert(!host_copies<host_view<int>, host_view<const int>>);
static_assert(!host_copies<host_view<float>, host_view<int>>);

class Buffer : public executor_test {
 protected:
  template <class T>
  void expect_round_trips() {
    for (const size_type size : {0, 1, 1025}) {
      const std::vector<T> values = random_source{1}.values<T>(size);
      const auto owner = to_buffer(exec(), values);
      EXPECT_EQ(owner.bytes(), values.size() * sizeof(T));
      EXPECT_TRUE(same_bits(to_host(exec(), owner), values));
    }
  }
};

TEST_F(Buffer, CopiesFromAndToAnyContiguousRange) {
  const std::array given{1, 2, 3};
  int found[5]{};
  const auto owner = to_buffer(exec(), view(given));
  copy(exec(), view(owner), view(std::span{found}.subspan(1, 3)));
  exec().synchronize();
  EXPECT_EQ(to_host(host_executor{1}, view(found)), (std::vector{0, 1, 2, 3, 0}));
}

TEST_F(Buffer, EveryValueTypeComesBackUnchanged) {
  expect_round_trips<double>();
  expect_round_trips<std::int8_t>();
  expect_round_trips<bool>();
  expect_round_trips<std::complex<float>>();
}

TEST_F(Buffer, SourceMayChangeOnceToBufferReturns) {
  std::vector<int> values{1, 2, 3};
  const auto owner = to_buffer(exec(), values);
  values.assign(3, 0);
  EXPECT_EQ(to_host(exec(), owner), (std::vector{1, 2, 3}));
}

TEST_F(Buffer, TakesExactlyItsBytesFromTheResource) {
  counting_resource<space> counter{exec().resource()};
  {
    const auto none = make_buffer<double>(exec_with(counter), 0);
    EXPECT_TRUE(none.empty());
    EXPECT_EQ(counter.allocations(), 0);
    const auto some = make_buffer<double>(exec_with(counter), 5);
    EXPECT_EQ(counter.live_bytes(), 40U);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(some.data()) % memory_resource<space>::alignment,
              0U);
  }
  EXPECT_EQ(counter.live_bytes(), 0U);
}

TEST_F(Buffer, MovingFreesEachAllocationOnce) {
  counting_resource<space> counter{exec().resource()};
  {
    auto first = to_buffer(exec_with(counter), std::vector{1, 2, 3});
    auto second = std::move(first);
    EXPECT_TRUE(first.empty());  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    auto third = make_buffer<int>(exec_with(counter), 100);
    third = std::move(second);
    auto& same = third;
    third = std::move(same);
    EXPECT_EQ(counter.live_bytes(), 12U);
    EXPECT_EQ(to_host(exec(), third), (std::vector{1, 2, 3}));
  }
  EXPECT_EQ(counter.live_bytes(), 0U);
}

TEST_F(Buffer, RefusesImpossibleSizes) {
  constexpr size_type most = std::numeric_limits<size_type>::max();
  EXPECT_TRUE(fails_with([&] { return make_buffer<int>(exec(), -1); }, "size", "-1"));
  EXPECT_TRUE(fails_with([&] { return make_buffer<double>(exec(), most / 4); }, "size must be"));
}

TEST_F(Buffer, RefusedAllocationLeaksNothing) {
  expect_survives_each_failed_allocation(exec(), [](const executor_type& counted) {
    const auto first = to_buffer(counted, std::vector{true, false, true});
    const auto second = to_buffer(counted, view(first));
    EXPECT_EQ(to_host(counted, second), (std::vector{true, false, true}));
  });
}

TEST_F(Buffer, CopyWritesOnlyItsTarget) {
  auto owner = to_buffer(exec(), std::vector{1.0, 2.0, 3.0, 4.0, 5.0, 6.0});
  saddle::copy(exec(), view(owner).subview(3, 2), view(owner).subview(1, 2));
  EXPECT_EQ(to_host(exec(), owner), (std::vector{1.0, 4.0, 5.0, 4.0, 5.0, 6.0}));
}

TEST_F(Buffer, BadCopyLeavesItsTargetAlone) {
  auto owner = to_buffer(exec(), std::vector{1, 2, 3, 4});
  const auto all = view(owner);
  EXPECT_TRUE(fails_with([&] { saddle::copy(exec(), all.subview(0, 1), all.subview(2, 2)); },
                         "to has 2", "1 is needed"));
  EXPECT_TRUE(
      fails_with([&] { saddle::copy(exec(), all.subview(0, 2), all.subview(1, 2)); }, "overlap"));
  EXPECT_TRUE(fails_with([&] { saddle::copy(exec(), array_view<int, space>{nullptr, 4}, all); },
                         "from is a null pointer"));
  EXPECT_EQ(to_host(exec(), owner), (std::vector{1, 2, 3, 4}));
}

TEST_F(Buffer, ViewOfNegativeSizeIsRefused) {
  auto owner = to_buffer(exec(), std::vector{1, 2, 3, 4});
  const array_view<int, space> from{owner.data(), -1};
  const array_view<int, space> to{owner.data() + 2, -1};
  EXPECT_TRUE(fails_with([&] { return to_host(exec(), from); }, "-1"));
  EXPECT_TRUE(fails_with([&] { return to_buffer(exec(), from); }, "-1"));
  EXPECT_TRUE(fails_with([&] { saddle::copy(exec(), from, to); }, "-1"));
}

TEST_F(Buffer, SubviewStaysInside) {
  auto owner = make_buffer<int>(exec(), 4);
  const auto all = view(owner);
  EXPECT_TRUE(all.subview(4, 0).empty());
  EXPECT_EQ(all.subview(1, 3).end(), all.end());
  EXPECT_TRUE(fails_with([&] { return all.subview(2, 3); }, "3 elements", "index 2", "of 4"));
  EXPECT_TRUE(fails_with([&] { return all.subview(-1, 1); }, "index -1"));
  EXPECT_TRUE(fails_with([&] { return all.subview(1, std::numeric_limits<size_type>::max()); },
                         "do not fit"));
}

}  // namespace
}  // namespace saddle::test
