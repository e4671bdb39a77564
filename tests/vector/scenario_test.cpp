// Element-wise calls and reductions on several scenarios.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <vector>

#include <saddle/vector.hpp>

#include "support/computable_complex.hpp"
#include "vector/vector_test.hpp"
#ifdef __CUDACC__
#include "support/graph.cuh"
#endif

namespace saddle::test::scenario_vectors {
namespace {

struct layout {
  size_type count;
  size_type length;

  [[nodiscard]] size_type size() const { return count * length; }
};

// Around each size at which a GPU changes its team, and a host thread its tile.
const std::vector<layout> layouts{{0, 0},  {3, 0},   {1, 1},    {300, 1},  {70, 5},  {37, 17},
                                  {9, 64}, {9, 129}, {3, 2048}, {3, 2049}, {3, 8193}};

struct tagged {
  SADDLE_HOST_DEVICE double operator()(double x, int tag, double shift) const {
    return x * tag + shift;
  }
};

class ScenarioVectors : public vector_test {
 protected:
  reals norms_of(const reals& x, size_type count) {
    const real_view norms = put(reals(count));
    evaluate(exec(), *workspace, reduction::norm2(put(x, 1)).into(per_scenario{norms}));
    return get(norms);
  }

  void SetUp() override {
    vector_test::SetUp();
    if (!IsSkipped()) {
      workspace.emplace(exec());
    }
  }

  std::optional<vector_workspace<space>> workspace;
  random_source random{17};
};

TEST_F(ScenarioVectors, DividesByMultiplying) {
  constexpr size_type most = std::numeric_limits<size_type>::max();
  for (int trial = 0; trial < 2000; ++trial) {
    const size_type divisor = trial < 70 ? trial + 1 : 1 + (random.below(most) >> random.below(63));
    const size_type multiple = random.below(most) / divisor * divisor;
    for (const size_type dividend : {size_type{0}, divisor - 1, multiple, most - multiple, most}) {
      ASSERT_EQ(detail::fixed_divisor{divisor}.quotient(dividend), dividend / divisor);
    }
  }
}

TEST_F(ScenarioVectors, TakesACoefficientAndAFlagForEachScenarioAndOneVectorAndMaskForAll) {
  for (const layout shape : layouts) {
    SCOPED_TRACE(shape.length);
    const size_type n = shape.length;
    const reals x = sixteenths(random, shape.size());
    const reals y = sixteenths(random, shape.size());
    const reals shared = sixteenths(random, n);
    reals alpha = sixteenths(random, shape.count);
    const mask_bytes on = random_mask(random, shape.count);
    const mask_bytes mask = random_mask(random, n);
    const mask_bytes each_mask = random_mask(random, shape.size());
    const per_scenario alphas{put(alpha)};
    const per_scenario flags{put(on)};
    const auto expect = [&](call_ref<real_view> call, auto element) {
      const real_view result = put(y, n % 2);
      call(result);
      EXPECT_TRUE(same_bits(get(result), tabulate(shape.size(), [&](size_type k) -> double {
                              return element(k, k / n, k % n);
                            })));
    };
    expect([&](real_view to) { axpy(exec(), alphas, put(x), to, where(flags)); },
           [&](auto k, auto s, auto) { return on[s] != 0 ? y[k] + alpha[s] * x[k] : y[k]; });
    expect(
        [&](real_view to) {
          axpby(exec(), 2, same_for_all{put(shared)}, alphas, to,
                unless(flags).where(same_for_all{put(mask)}));
        },
        [&](auto k, auto s, auto i) {
          return on[s] == 0 && mask[i] != 0 ? 2 * shared[i] + alpha[s] * y[k] : y[k];
        });
    expect([&](real_view to) { fill(exec(), alphas, to, where(flags).unless(put(each_mask))); },
           [&](auto k, auto s, auto) { return on[s] != 0 && each_mask[k] == 0 ? alpha[s] : y[k]; });
    expect([&](real_view to) { fill_sequence(exec(), 0, 1, to, unless(same_for_all{put(mask)})); },
           [&](auto k, auto, auto i) { return mask[i] == 0 ? static_cast<double>(k) : y[k]; });
    const auto tags = tabulate(shape.count, [](size_type s) { return static_cast<int>(s); });
    expect(
        [&](real_view to) {
          map(exec(), at_indices(put(selected_by(each_mask))), to, tagged{}, to,
              per_scenario{put(tags)}, same_for_all{put(shared)});
        },
        [&](auto k, auto s, auto i) { return each_mask[k] != 0 ? y[k] * s + shared[i] : y[k]; });
  }
}

TEST_F(ScenarioVectors, AZeroCoefficientHidesItsScenariosNaN) {
  const real_view y = put(reals{1, 2, 3, 4});
  axpy(exec(), per_scenario{put(reals{0, 2})}, put(reals{undefined, infinite, 1, 1}), y,
       where(per_scenario{put(mask_bytes{1, 1})}));
  EXPECT_EQ(get(y), (reals{1, 2, 5, 6}));
}

TEST_F(ScenarioVectors, SharesTheInputsThatNoNumberCanStandFor) {
  const real_view x = put(reals{1, 2, 4, 8});
  const same_for_all shared{put(reals{-4, 3})};
  const same_for_all has_lower{put(mask_bytes{1, 1})};
  const same_for_all has_upper{put(mask_bytes{1, 0})};
  const real_view found = put(reals(8));
  const auto pair = [&](int k) { return per_scenario{found.subview(2 * k, 2)}; };
  evaluate(exec(), *workspace, reduction::dot(x, shared).into(pair(0)),
           reduction::damping(x, has_lower, has_upper).into(pair(1)),
           reduction::complementarity(x, shared, 0).into(pair(2)),
           reduction::step_length(x, shared, 0.5).into(pair(3)));
  EXPECT_EQ(get(found), (reals{2, 8, 2, 8, 6, 24, 0.125, 0.5}));
  copy(exec(), shared, x);
  add_damping_gradient(exec(), pair(1), has_lower, has_upper, x);
  EXPECT_EQ(get(x), (reals{-4, 5, -4, 11}));
}

TEST_F(ScenarioVectors, TakesComplexVectors) {
  using complex = computable_complex;
  using complexes = std::vector<complex>;
  const auto y = put(complexes{{1, 2}, {3, 4}, {0, 1}, {1, 0}});
  scale(exec(), per_scenario{put(complexes{{0, 1}, {2, 0}})}, y);
  scale(exec(), per_scenario{put(reals{1, -1})}, y);
  EXPECT_TRUE(get(y) == (complexes{{-2, 1}, {-4, 3}, {0, -2}, {-2, 0}}));
  const auto squares = put(complexes(2));
  evaluate(exec(), *workspace, reduction::dot(y, y).into(per_scenario{squares}));
  EXPECT_TRUE(get(squares) == (complexes{{30, 0}, {8, 0}}));
}

// Past 512 slots a GPU tests for repeats, and goes another way if it finds one.
TEST_F(ScenarioVectors, GathersAndScattersEachScenarioByOneList) {
  for (const layout shape : {layout{0, 4}, {3, 0}, {1, 5}, {70, 5}, {9, 129}}) {
    for (const bool repeats : {false, true}) {
      SCOPED_TRACE(::testing::Message() << shape.length << (repeats ? " with repeats" : ""));
      std::vector<int> list = selected_by(random_mask(random, shape.length));
      if (repeats && !list.empty()) {
        list.insert(list.end(), {-1, list.front()});
      }
      const size_type listed = std::ssize(list);
      const reals spread = sixteenths(random, shape.size());
      const reals packed = sixteenths(random, shape.count * listed);
      reals gathered = packed;
      reals summed = spread;
      for (size_type k = 0; k < shape.count * listed; ++k) {
        if (const int position = list[k % listed]; position >= 0) {
          gathered[k] = spread[k / listed * shape.length + position];
          summed[k / listed * shape.length + position] += packed[k];
        }
      }
      const real_view picked = put(packed);
      const real_view sums = put(spread);
      gather(exec(), put(spread), same_for_all{put(list)}, picked);
      scatter(exec(), put(packed), same_for_all{put(list)}, sums, combine::sum{});
      EXPECT_EQ(get(picked), gathered);
      EXPECT_EQ(get(sums), summed);
    }
  }
}

TEST_F(ScenarioVectors, RefusesAListThatDoesNotFitItsScenarios) {
  const auto pick = [&](size_type from, const std::vector<int>& list, size_type to) {
    gather(exec(), put(reals(from)), same_for_all{put(list)}, put(reals(to)));
  };
  EXPECT_TRUE(fails_with([&] { pick(12, {0, 1}, 5); }, "gather: indices has 2", "of 5 elements"));
  EXPECT_TRUE(fails_with([&] { pick(13, {0, 1}, 6); }, "give 3 scenarios, but from has 13"));
  EXPECT_TRUE(fails_with([&] { pick(12, {0, 1}, 0); }, "give 0 scenarios, but from has 12"));
  expect_refused([&] { pick(12, {0, 4}, 6); }, "index 1 is 4, outside a vector of 4 elements");
}

TEST_F(ScenarioVectors, ReducesEachScenarioAsASerialLoopDoes) {
  for (const layout shape : layouts) {
    SCOPED_TRACE(shape.length);
    const size_type n = shape.length;
    const reals dx = sixteenths(random, shape.size());
    const reals x = tabulate(shape.size(), [&](size_type) { return 1.0 + random.below(8); });
    const reals fraction = tabulate(shape.count, [](size_type s) { return s % 2 ? 0.5 : 0.25; });
    const mask_bytes on = random_mask(random, shape.count);
    const mask_bytes mask = random_mask(random, n);
    const std::vector<int> list = selected_by(mask);
    const auto results = [&] { return per_scenario{put(reals(shape.count, -7))}; };
    const auto dots = results();
    const auto steps = results();
    const auto logs = results();
    const per_scenario least{put(std::vector<size_type>(shape.count))};
    const real_view at = put(x);
    const real_view along = put(dx, 1);
    evaluate(exec(), *workspace, reduction::dot(at, along).at_indices(put(list)).into(dots),
             reduction::step_length(at, along, per_scenario{put(fraction)})
                 .where(per_scenario{put(on)})
                 .where(same_for_all{put(mask)})
                 .into(steps),
             reduction::log_barrier(at).into(logs), reduction::min_index(along).into(least));

    const auto found = std::tuple{get(dots.values), get(steps.values), get(logs.values)};
    const auto found_least = get(least.values);
    for (size_type s = 0; s < shape.count; ++s) {
      double dot = 0;
      double step = 1;
      double log = 0;
      for (size_type i = 0, k = s * n; i < n; ++i, ++k) {
        dot += mask[i] != 0 ? x[k] * dx[k] : 0;
        step = mask[i] != 0 && dx[k] < 0 ? std::min(step, fraction[s] * x[k] / -dx[k]) : step;
        log += std::log(x[k]);
      }
      const auto first = dx.begin() + s * n;
      EXPECT_EQ(std::get<0>(found)[s], dot);
      EXPECT_EQ(std::get<1>(found)[s], on[s] != 0 ? step : -7);
      EXPECT_NEAR(std::get<2>(found)[s], log, 1e-12 * log);
      EXPECT_EQ(found_least[s], n == 0 ? -1 : std::min_element(first, first + n) - first);
    }
  }
}

TEST_F(ScenarioVectors, BitsDependOnNoPlaceCountOrCompanionAndANaNStaysInItsScenario) {
  for (const size_type n : {3, 30, 500, 2049, 20000}) {
    SCOPED_TRACE(n);
    const reals own = random.values<double>(n);
    const double alone = norms_of(own, 1)[0];
    double squares = 0;
    for (const double element : own) {
      squares += element * element;
    }
    EXPECT_NEAR(alone, std::sqrt(squares), 1e-13 * alone);

    reals x = own;
    x.insert(x.end(), n, 1.0);
    x.back() = undefined;
    x.insert(x.end(), own.begin(), own.end());
    const real_view norms = put(reals(3));
    const real_view sums = put(reals(3));
    evaluate(exec(), *workspace, reduction::norm2(put(x)).into(per_scenario{norms}),
             reduction::sum(put(reals(3 * 9000, 1))).into(per_scenario{sums}));
    EXPECT_EQ(get(sums), reals(3, 9000));
    for (const reals& among : {norms_of(x, 3), get(norms)}) {
      EXPECT_EQ(among[0], alone);
      EXPECT_TRUE(std::isnan(among[1]));
      EXPECT_EQ(among[2], alone);
    }
  }
}

// With room for only the fewest partial results, a GPU has to take the scenarios in turns.
TEST_F(ScenarioVectors, ReducesMoreScenariosThanTheWorkspaceServesAtOnce) {
  constexpr size_type n = 8200;
  const reals x = random.values<double>(5 * n);
  const real_view norms = put(reals(5));
  const auto pass =
      detail::vec::make_scenario_pass(exec(), reduction::norm2(put(x)).into(per_scenario{norms}));
  auto partials = make_buffer<decltype(pass)::state>(exec(), 4);
  run_scenario_pass(exec(), pass, partials.data(), partials.size());
  EXPECT_TRUE(same_bits(get(norms), norms_of(x, 5)));
}

TEST_F(ScenarioVectors, GivesOneResultOverTheScenariosThatAreOn) {
  const real_view x = put(reals{1, 2, undefined, 4, 5, 6});
  EXPECT_EQ(evaluate(exec(), reduction::complementarity(x, x, per_scenario{put(reals{9, 0, 30})})
                                 .where(per_scenario{put(mask_bytes{1, 0, 1})})),
            8);
}

TEST_F(ScenarioVectors, RefusesSizesThatDoNotFitAndOverlaps) {
  const real_view y = put(reals(12, 1));
  const auto first = [&](size_type size) { return put(reals(size, 2)); };
  const auto flags = [&](size_type size) { return where(per_scenario{put(mask_bytes(size, 1))}); };
  const auto update = [&](real_view alpha, size_type flag_count, real_view x, size_type mask_size) {
    axpby(exec(), 2, same_for_all{x}, per_scenario{alpha}, y,
          flags(flag_count).where(same_for_all{put(mask_bytes(mask_size))}));
  };
  EXPECT_TRUE(fails_with([&] { update(first(5), 3, first(4), 4); },
                         "axpby: beta has an element for each of 5 scenarios", "of 12 elements"));
  EXPECT_TRUE(fails_with([&] { update(first(0), 3, first(4), 4); }, "each of 0 scenarios"));
  EXPECT_TRUE(fails_with([&] { update(first(3), 3, first(5), 4); }, "x has 5 elements for all"));
  EXPECT_TRUE(fails_with([&] { update(first(4), 3, first(4), 4); },
                         "beta is for 4 scenarios, but x is for 3"));
  EXPECT_TRUE(fails_with([&] { update(first(3), 3, first(4), 6); },
                         "the mask is for 2 scenarios, but the view of flags is for 3"));
  EXPECT_TRUE(fails_with([&] { update(y.subview(0, 3), 3, first(4), 4); }, "lies in the output"));

  const auto reduce = [&](real_view norms, real_view sums) {
    evaluate(exec(), *workspace, reduction::norm2(y).into(per_scenario{norms}),
             reduction::sum(y).into(per_scenario{sums}));
  };
  const real_view results = first(3);
  EXPECT_TRUE(fails_with([&] { reduce(first(5), first(5)); }, "norm2: the result", "each of 5"));
  EXPECT_TRUE(fails_with([&] { reduce(results, first(4)); }, "sum: the result is for 4", "for 3"));
  EXPECT_TRUE(fails_with([&] { reduce(results, y.subview(9, 3)); }, "x overlaps"));
  EXPECT_TRUE(fails_with([&] { reduce(results, results); }, "overlaps that of another"));
  EXPECT_EQ(get(y), reals(12, 1));
  EXPECT_EQ(get(results), reals(3, 2));
}

#ifdef __CUDACC__
TEST_F(ScenarioVectors, CapturesIntoAGraphThatSeesNewFlags) {
  const real_view x = put(reals{3, 4, 6, 8});
  const real_view y = put(reals(4));
  const per_scenario norms{put(reals(2))};
  const mask_view on = put(mask_bytes{1, 0});
  const captured_graph graph{exec(), [&] {
                               evaluate(exec(), *workspace, reduction::norm2(x).into(norms));
                               axpy(exec(), norms, x, y, where(per_scenario{on}));
                             }};
  EXPECT_EQ(graph.nodes(), 2U);
  graph.replay();
  copy(exec(), put(mask_bytes{1, 1}), on);
  graph.replay();
  EXPECT_EQ(get(y), (reals{30, 40, 60, 80}));
}
#endif

}  // namespace
}  // namespace saddle::test::scenario_vectors
