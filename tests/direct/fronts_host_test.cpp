#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include <saddle/direct/detail/numeric/host/backend.hpp>
#include <saddle/direct/detail/numeric/host/dense_update.hpp>

#include "direct/fronts_host_problem.hpp"
#include "support/bits.hpp"
#include "support/counting_resource.hpp"

namespace saddle::test::on_host {
namespace {

using host_fronts = detail::direct::multifrontal<host_space>;
using front_shapes = std::vector<front_shape>;

constexpr double poison = std::numeric_limits<double>::quiet_NaN();

/// Factors in storage that is full of NaN.
class host_factors {
 public:
  std::vector<double> inverse_diagonal;

  explicit host_factors(const shaped_problem& problem, bool replaces = true, int planned = 1,
                        int threads = 1)
      : inverse_diagonal(problem.order(), poison),
        exec_{threads},
        fronts_{host_executor{planned}, problem.tree},
        storage_(fronts_.storage_size(), poison),
        inverse_beside_(problem.tree.opens_pair.size(), poison) {
    fronts_.factor(
        exec_,
        {problem.diagonal.data(), problem.below.data(), replaces ? problem.signs.data() : nullptr},
        storage(), nullptr);
  }

  std::vector<double> solve(std::vector<double> sides, int count) {
    std::vector<double> scratch(count * fronts_.solve_scratch_size(), poison);
    fronts_.solve(exec_, storage(), {sides.data(), count, scratch.data()}, nullptr);
    return sides;
  }

 private:
  detail::direct::factor_storage storage() {
    return {storage_.data(), inverse_diagonal.data(), inverse_beside_.data()};
  }

  host_executor exec_;
  host_fronts fronts_;
  std::vector<double> storage_;
  std::vector<double> inverse_beside_;
};

std::vector<double> sides_for(const shaped_problem& problem, int count) {
  return random_source{7}.values<double>(size_type{count} * problem.order());
}

void expect_solves(const shaped_problem& problem, host_factors& factors, double tolerance = 1e-13) {
  const std::vector<double> rhs = sides_for(problem, 1);
  EXPECT_LE(problem.backward_error(rhs.data(), factors.solve(rhs, 1).data()), tolerance);
}

void expect_right(const shaped_problem& problem) {
  host_factors factors{problem};
  const std::vector<double> expected = problem.inverse_pivots(true);
  for (std::size_t k = 0; k < expected.size(); ++k) {
    ASSERT_NEAR(factors.inverse_diagonal[k], expected[k], 1e-13) << "column " << k;
  }
  expect_solves(problem, factors);
}

/// The front of that shape, with two children, under a root.
front_shapes family_of(int pivots, int updates) {
  const int order = pivots + updates;
  return {{2, order, 2}, {1, (order + 1) / 2, 2}, {pivots, updates, 3}, {updates + 2, 0, -1}};
}

/// A binary tree, as nested dissection gives, whose fronts shrink towards the leaves.
void add_dissection(front_shapes& shapes, int pivots, int updates) {
  std::vector<std::size_t> children;
  for (int side = 0; side < 2 && pivots > 2; ++side) {
    add_dissection(shapes, pivots * (5 + side) / 9, (pivots + updates) * 3 / 5);
    children.push_back(shapes.size() - 1);
  }
  for (const std::size_t child : children) {
    shapes[child].parent = static_cast<int>(shapes.size());
  }
  shapes.push_back({pivots, updates, -1});
}

front_shapes dissection_of(int root_pivots) {
  front_shapes shapes;
  add_dissection(shapes, root_pivots, 0);
  return shapes;
}

front_shapes crowd_of(int count, int pivots, int updates, int root_pivots) {
  front_shapes shapes(count, {pivots, updates, count});
  shapes.push_back({root_pivots, 0, -1});
  return shapes;
}

/// Each link's leaf comes before the links below it.
front_shapes comb_of(int links, int updates) {
  front_shapes shapes;
  for (int link = links - 1; link >= 0; --link) {
    shapes.push_back({1, 2, links + link});
  }
  for (int link = 0; link < links; ++link) {
    shapes.push_back({1, updates, links + link + 1});
  }
  shapes.push_back({updates, 0, -1});
  return shapes;
}

TEST(HostFronts, EverySmallShapeMatchesTheReference) {
  for (int order = 1; order <= 34; ++order) {
    for (int pivots = 1; pivots <= order; ++pivots) {
      SCOPED_TRACE(::testing::Message() << pivots << " pivots of " << order);
      shaped_problem problem{order == pivots ? crowd_of(2, 1, order, order)
                                             : family_of(pivots, order - pivots)};
      expect_right(problem);
      problem.add_pairs(order % 3, 3);
      expect_right(problem);
    }
  }
}

TEST(HostFronts, LargeShapesMatchTheReference) {
  for (const auto& [pivots, updates] :
       {std::pair{47, 88}, {48, 88}, {49, 88}, {1, 192}, {3, 191}, {97, 137}}) {
    SCOPED_TRACE(::testing::Message() << pivots << " pivots and " << updates << " updates");
    expect_right(shaped_problem{family_of(pivots, updates)});
  }
}

TEST(HostFronts, PairsMayStraddleAnyBoundary) {
  for (int order = 200; order < 204; ++order) {
    for (const auto& [first, period] : {std::pair{0, 2}, {1, 2}, {0, 3}}) {
      shaped_problem problem{{{order - 9, 9, 1}, {12, 0, -1}}};
      problem.add_pairs(first, period);
      expect_right(problem);
    }
  }
}

TEST(HostFronts, TheWidestPanelsSolve) {
  for (const int first_pair : {0, 1}) {
    shaped_problem problem{crowd_of(0, 0, 0, 1024 + first_pair)};
    problem.add_pairs(first_pair, 2 + first_pair);
    host_factors factors{problem, true, 2, 2};
    expect_solves(problem, factors);
  }
}

TEST(HostFronts, ReplacesOnlyDwarfedPivots) {
  for (const int order : {1, 2, 7, 16, 17, 100}) {
    for (const int column : {0, order / 2, order - 1}) {
      for (const double pivot : {0.0, 1e-14, -1e-14, 1e-9}) {
        shaped_problem problem{{{order, 0, -1}}};
        problem.set_pivot(column, pivot);
        for (double& value : problem.below) {
          value *= 1.5;
        }
        for (const bool replaces : {false, true}) {
          EXPECT_DOUBLE_EQ(host_factors(problem, replaces).inverse_diagonal[column],
                           problem.inverse_pivots(replaces)[column])
              << pivot << " in column " << column << " of " << order;
        }
      }
    }
  }
}

TEST(HostFronts, NanReachesAPivot) {
  for (const int size : {3, 20, 150}) {
    shaped_problem problem{family_of(size, size)};
    problem.add_pairs(1, 5);
    for (std::vector<double>* const values : {&problem.diagonal, &problem.below}) {
      for (std::size_t k = 0; k < values->size(); k += 1 + values->size() / 20) {
        const double kept = std::exchange((*values)[k], poison);
        EXPECT_TRUE(std::ranges::any_of(host_factors{problem}.inverse_diagonal,
                                        [](double x) { return std::isnan(x); }));
        (*values)[k] = kept;
      }
    }
  }
}

TEST(HostFronts, BitsDependOnNeitherThreadsNorOtherSides) {
  constexpr int sides = 17;
  front_shapes forest(10'000, {2, 0, -1});
  add_dissection(forest, 40, 0);
  for (const front_shapes& shapes :
       {dissection_of(260), crowd_of(150, 24, 50, 70), crowd_of(300, 40, 5, 9), forest}) {
    shaped_problem problem{shapes};
    problem.add_pairs(2, 7);
    host_factors serial{problem};
    expect_solves(problem, serial);
    const std::vector<double> rhs = sides_for(problem, sides);
    const std::vector<double> expected = serial.solve(rhs, sides);
    for (const auto& [planned, threads] : {std::pair{2, 2}, {5, 3}, {3, 8}, {4, 1}}) {
      host_factors shared{problem, true, planned, threads};
      EXPECT_TRUE(same_bits(shared.inverse_diagonal, serial.inverse_diagonal));
      EXPECT_TRUE(same_bits(shared.solve(rhs, sides), expected));
      EXPECT_TRUE(same_bits(shared.solve({rhs.end() - problem.order(), rhs.end()}, 1),
                            {expected.end() - problem.order(), expected.end()}));
    }
  }
}

TEST(HostFronts, ExtremeTreesNeedLittleBeyondTheFactor) {
  for (const front_shapes& shapes :
       {crowd_of(100'000, 1, 3, 40), crowd_of(1000, 1, 60, 70), comb_of(100'000, 3),
        comb_of(500, 40), front_shapes(1'000'000, {1, 0, -1}), crowd_of(0, 0, 0, 700)}) {
    const shaped_problem problem{shapes};
    const host_fronts fronts{host_executor{2}, problem.tree};
    EXPECT_LE(fronts.storage_size(), fronts.factor_bytes() / 8 * 7 / 4 + 100);
    host_factors factors{problem, false, 2, 2};
    expect_solves(problem, factors, 1e-12);
  }
}

TEST(HostFronts, ProductChangesOnlyTheLowerTrapezoid) {
  random_source random{3};
  const auto whole_numbers = [&](int count) {
    const std::vector<int> drawn = random.values<int>(count);
    return std::vector<double>(drawn.begin(), drawn.end());
  };
  for (const auto& [rows, columns, depth] : {std::tuple{0, 0, 0},
                                             {1, 1, 1},
                                             {7, 0, 2},
                                             {7, 3, 0},
                                             {13, 6, 5},
                                             {24, 24, 3},
                                             {195, 194, 2},
                                             {202, 9, 130}}) {
    const int stride = rows + 3;
    const std::vector<double> l = whole_numbers(stride * depth);
    const std::vector<double> w = whole_numbers(columns * depth);
    std::vector<double> target = whole_numbers(stride * columns);
    std::vector<double> expected = target;
    for (int j = 0; j < columns; ++j) {
      for (int i = j; i < rows; ++i) {
        for (int k = 0; k < depth; ++k) {
          expected[i + j * stride] -= l[i + k * stride] * w[j + k * columns];
        }
      }
    }
    std::vector<double> scratch(detail::direct::lower_product_scratch_size(columns), poison);
    detail::direct::subtract_lower_product(rows, columns, depth, {l.data(), stride},
                                           {w.data(), columns}, {target.data(), stride},
                                           scratch.data());
    EXPECT_EQ(target, expected) << rows << " by " << columns << " by " << depth;
  }
}

TEST(HostFronts, AcceptsOrderZero) {
  EXPECT_TRUE(host_factors(shaped_problem{{}}, true, 2, 2).solve({}, 3).empty());
}

TEST(HostFronts, CountsItsTables) {
  counting_resource<host_space> counter{host_executor{1}.resource()};
  shaped_problem problem{dissection_of(100)};
  problem.add_pairs(0, 4);
  const host_fronts fronts{host_executor{2, counter}, problem.tree};
  EXPECT_EQ(fronts.table_bytes(), static_cast<size_type>(counter.live_bytes()));
}

}  // namespace
}  // namespace saddle::test::on_host
