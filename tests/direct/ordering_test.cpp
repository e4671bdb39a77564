#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include <saddle/direct/detail/ordering/dissection.hpp>
#include <saddle/direct/detail/ordering/minimum_degree.hpp>

namespace {

using saddle::detail::direct::dissection_order;
using saddle::detail::direct::graph;
using saddle::detail::direct::minimum_degree_order;

/// Drops loops and repeats.
struct sketch {
  std::vector<std::vector<int>> lists;

  int size() const { return static_cast<int>(lists.size()); }

  int add_vertices(int count) {
    lists.resize(lists.size() + count);
    return size() - count;
  }

  void join(int a, int b) {
    if (a != b) {
      lists[a].push_back(b);
      lists[b].push_back(a);
    }
  }

  /// Adds a copy of `other`, and gives its first vertex.
  int add(const graph& other) {
    const int first = add_vertices(other.vertex_count());
    for (int vertex = 0; vertex < other.vertex_count(); ++vertex) {
      for (const int neighbour : other.neighbours_of(vertex)) {
        lists[first + vertex].push_back(first + neighbour);
      }
    }
    return first;
  }

  graph finish() {
    graph result;
    for (std::vector<int>& list : lists) {
      std::sort(list.begin(), list.end());
      result.neighbours.insert(result.neighbours.end(), list.begin(),
                               std::unique(list.begin(), list.end()));
      result.offsets.push_back(std::ssize(result.neighbours));
    }
    return result;
  }
};

int below(std::mt19937& random, int count) {
  return static_cast<int>(random() % count);
}

/// Renumbers the vertices, and leaves the lists unsorted.
graph shuffled(const graph& pattern, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<int> old_of(pattern.vertex_count());
  for (int k = 0; k < pattern.vertex_count(); ++k) {
    old_of[k] = k;
    std::swap(old_of[k], old_of[below(random, k + 1)]);
  }
  std::vector<int> new_of(old_of.size());
  for (int k = 0; k < pattern.vertex_count(); ++k) {
    new_of[old_of[k]] = k;
  }
  graph result;
  for (const int vertex : old_of) {
    for (const int neighbour : pattern.neighbours_of(vertex)) {
      result.neighbours.push_back(new_of[neighbour]);
    }
    result.offsets.push_back(std::ssize(result.neighbours));
  }
  return result;
}

/// A grid with `unknowns` coupled vertices at each point.
graph grid(std::array<int, 3> sides, bool has_diagonals, int unknowns = 1) {
  sketch mesh;
  const int points = sides[0] * sides[1] * sides[2];
  mesh.add_vertices(points * unknowns);
  for (int point = 0; point < points; ++point) {
    for (int step = 0; step < 27; ++step) {
      const std::array move{step % 3 - 1, step / 3 % 3 - 1, step / 9 - 1};
      bool is_edge = has_diagonals || std::ranges::count(move, 0) >= 2;
      int other = 0;
      for (int axis = 0, stride = 1; axis < 3; stride *= sides[axis++]) {
        const int position = point / stride % sides[axis] + move[axis];
        is_edge = is_edge && position >= 0 && position < sides[axis];
        other += position * stride;
      }
      for (int k = 0; is_edge && other <= point && k < unknowns * unknowns; ++k) {
        mesh.join(point * unknowns + k / unknowns, other * unknowns + k % unknowns);
      }
    }
  }
  return mesh.finish();
}

graph band(int size, int width) {
  sketch chain;
  chain.add_vertices(size);
  for (int vertex = 0; vertex < size; ++vertex) {
    for (int other = std::max(vertex - width, 0); other < vertex; ++other) {
      chain.join(vertex, other);
    }
  }
  return chain.finish();
}

/// `rows` equal rows, each with `columns` entries.
graph equal_rows(int rows, int columns) {
  sketch block;
  block.add_vertices(rows + columns);
  for (int k = 0; k < rows * columns; ++k) {
    block.join(k % columns, columns + k / columns);
  }
  return block.finish();
}

/// A path of `count` vertices, each with `rays` more.
graph stars(int count, int rays) {
  sketch tree;
  tree.add(band(count, 1));
  for (int k = 0; k < count * rays; ++k) {
    tree.join(k % count, tree.add_vertices(1));
  }
  return tree.finish();
}

graph random_forest(int size, unsigned seed) {
  std::mt19937 random{seed};
  sketch forest;
  forest.add_vertices(size);
  for (int vertex = 1; vertex < size; ++vertex) {
    forest.join(vertex, below(random, 20) == 0 ? vertex : below(random, vertex));
  }
  return forest.finish();
}

/// Adds vertices with up to `degree` neighbours each.
graph with_hubs(const graph& pattern, int hubs, int degree, unsigned seed) {
  std::mt19937 random{seed};
  sketch result;
  result.add(pattern);
  for (int k = 0; k < hubs; ++k) {
    const int hub = result.add_vertices(1);
    for (int edge = 0; edge < degree; ++edge) {
      result.join(hub, below(random, hub + 1));
    }
  }
  return result.finish();
}

/// Some meshes, bands, blocks and trees, joined by stray edges and hubs.
graph random_mixture(unsigned seed) {
  std::mt19937 random{seed};
  const auto up_to = [&](int most) { return 1 + below(random, most); };
  sketch mixture;
  for (int parts = up_to(4); parts > 0; --parts) {
    const std::array sizes{up_to(14), up_to(14), up_to(3), up_to(3)};
    switch (up_to(5)) {
      case 1:
        mixture.add(grid({sizes[0], sizes[1], sizes[2]}, seed % 2 == 0, sizes[3]));
        break;
      case 2:
        mixture.add(band(sizes[0] * 20, sizes[1] * sizes[2]));
        break;
      case 3:
        mixture.add(equal_rows(sizes[0] * 15, sizes[1]));
        break;
      case 4:
        mixture.add(stars(sizes[0], sizes[1] * 10));
        break;
      default:
        mixture.add(random_forest(sizes[0] * 30, seed));
    }
  }
  for (int strays = (mixture.size() * 2) >> up_to(10); strays > 0; --strays) {
    const int vertex = below(random, mixture.size());
    mixture.join(vertex, below(random, mixture.size()));
  }
  const int hubs = up_to(12) - 1;
  return shuffled(with_hubs(mixture.finish(), hubs, up_to(400), seed), seed);
}

bool is_order_of(const graph& pattern, std::vector<int> order) {
  std::vector<int> all(pattern.vertex_count());
  std::iota(all.begin(), all.end(), 0);
  std::sort(order.begin(), order.end());
  return order == all;
}

struct factor_shape {
  std::int64_t entries = 0;  // Below the diagonal.
  int height = 0;
};

/// Finds each row of the factor by climbing the elimination tree from the matrix's entries.
factor_shape shape_of(const graph& pattern, const std::vector<int>& order) {
  if (!is_order_of(pattern, order)) {
    ADD_FAILURE() << "not a permutation";
    return {};
  }
  std::vector<int> parent(order.size(), -1);
  std::vector<int> last_row(order.size(), -1);
  std::vector<int> height(order.size(), 1);
  factor_shape shape;
  for (const int row : order) {
    last_row[row] = row;
    for (int column : pattern.neighbours_of(row)) {
      for (; last_row[column] >= 0 && last_row[column] != row; column = parent[column]) {
        last_row[column] = row;
        ++shape.entries;
        if (parent[column] < 0) {
          parent[column] = row;
          height[row] = std::max(height[row], height[column] + 1);
        }
      }
    }
    shape.height = std::max(shape.height, height[row]);
  }
  return shape;
}

factor_shape by_degree(const graph& pattern) {
  return shape_of(pattern, minimum_degree_order(pattern));
}

factor_shape by_dissection(const graph& pattern) {
  return shape_of(pattern, dissection_order(pattern, 1));
}

std::int64_t edge_count(const graph& pattern) {
  return std::ssize(pattern.neighbours) / 2;
}

TEST(Ordering, ReferenceCountsAKnownFactor) {
  const graph star = stars(1, 4);
  EXPECT_EQ(shape_of(star, {0, 1, 2, 3, 4}).entries, 10);
  EXPECT_EQ(shape_of(star, {0, 1, 2, 3, 4}).height, 5);
  EXPECT_EQ(shape_of(star, {4, 3, 2, 1, 0}).entries, 4);
  EXPECT_EQ(shape_of(star, {4, 3, 2, 1, 0}).height, 2);
}

TEST(Ordering, OrdersEveryTinyGraph) {
  for (int size = 0; size <= 5; ++size) {
    for (int edges = 0; edges < 1 << (size * (size - 1) / 2); ++edges) {
      sketch tiny;
      tiny.add_vertices(size);
      for (int a = 0, bit = 0; a < size; ++a) {
        for (int b = 0; b < a; ++b, ++bit) {
          tiny.join(a, (edges >> bit & 1) != 0 ? b : a);
        }
      }
      const graph pattern = tiny.finish();
      ASSERT_TRUE(is_order_of(pattern, minimum_degree_order(pattern))) << size << ' ' << edges;
      ASSERT_TRUE(is_order_of(pattern, dissection_order(pattern, 2))) << size << ' ' << edges;
    }
  }
}

TEST(Ordering, BothFillAlikeOnRandomMixtures) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const graph pattern = random_mixture(seed);
    const std::int64_t degree_entries = by_degree(pattern).entries;
    const std::int64_t dissection_entries = by_dissection(pattern).entries;
    EXPECT_LE(degree_entries, 2 * dissection_entries) << seed;
    EXPECT_LE(dissection_entries, 3 * degree_entries) << seed;
  }
}

TEST(Ordering, NeitherFillsArrowheadsCliquesOrIsolatedVertices) {
  // The first has a dense row, and the second a row that is just short of dense.
  for (const graph& pattern :
       {stars(1, 5000), stars(1, 99), band(90, 90), band(300, 300), band(3000, 0)}) {
    EXPECT_EQ(by_degree(pattern).entries, edge_count(pattern));
    EXPECT_EQ(by_dissection(pattern).entries, edge_count(pattern));
  }
}

TEST(Ordering, EqualRowsFillOnlyTheirColumns) {
  constexpr int columns = 8;
  for (const int blocks : {1, 20}) {  // Among many blocks, the columns are not dense.
    sketch all;
    for (int block = 0; block < blocks; ++block) {
      all.add(equal_rows(1000, columns));
    }
    const graph pattern = shuffled(all.finish(), 1);
    const std::int64_t least = edge_count(pattern) + blocks * columns * (columns - 1) / 2;
    // Merged columns leave each other out of their degree, so they tie with the last few rows.
    EXPECT_LE(by_degree(pattern).entries, least + blocks * columns * (columns - 1) / 2);
    EXPECT_EQ(by_dissection(pattern).entries, least);
  }
}

TEST(Ordering, DenseRowsGoLastAndLeaveTheRestAlone) {
  const graph mesh = grid({30, 30, 1}, false);
  const graph bordered = with_hubs(mesh, 1, 900, 1);
  std::vector<int> expected = minimum_degree_order(mesh);
  expected.push_back(900);
  EXPECT_EQ(minimum_degree_order(bordered), expected);
  expected = dissection_order(mesh, 1);
  expected.push_back(900);
  EXPECT_EQ(dissection_order(bordered, 1), expected);
}

TEST(Ordering, NearlyDenseRowsCostNoMoreThanDenseOnes) {
  constexpr int hubs = 30;
  const graph mesh = grid({60, 60, 1}, false);
  const graph pattern = with_hubs(mesh, hubs, 550, 1);
  std::vector<int> hubs_last = minimum_degree_order(mesh);
  for (int hub = 0; hub < hubs; ++hub) {
    hubs_last.push_back(mesh.vertex_count() + hub);
  }
  const std::int64_t bound = shape_of(pattern, hubs_last).entries * 11 / 10;
  EXPECT_LE(by_degree(pattern).entries, bound);
  EXPECT_LE(by_dissection(pattern).entries, bound);
}

TEST(MinimumDegree, DoesNotFillForests) {
  for (const graph& pattern : {random_forest(5000, 1), stars(40, 900), band(3000, 1)}) {
    EXPECT_EQ(by_degree(shuffled(pattern, 2)).entries, edge_count(pattern));
  }
}

TEST(MinimumDegree, HardlyFillsBands) {
  const graph chain = shuffled(band(1000, 7), 2);
  EXPECT_LE(by_degree(chain).entries, edge_count(chain) + 7 * 7);
}

// Row by row, these would have about 1 and 3 million entries.
TEST(MinimumDegree, FillsGridsModestly) {
  EXPECT_LE(by_degree(grid({100, 100, 1}, false)).entries, 210'000);
  EXPECT_LE(by_degree(grid({20, 20, 20}, false)).entries, 900'000);
}

TEST(Dissection, FillsGridsLikeTheOrderTimesItsLogarithm) {
  for (const int side : {40, 120}) {
    const double scale = side * side * std::log2(side);
    const factor_shape five = by_dissection(shuffled(grid({side, side, 1}, false), 1));
    const factor_shape nine = by_dissection(shuffled(grid({side, side, 1}, true), 1));
    EXPECT_LE(five.entries, 2.7 * scale);
    EXPECT_LE(nine.entries, 5 * scale);
    EXPECT_LE(five.height, 3 * side);
    EXPECT_LE(nine.height, 3.6 * side);
  }
}

TEST(Dissection, BeatsMinimumDegreeInThreeDimensions) {
  for (const graph& pattern :
       {grid({20, 20, 20}, false), grid({14, 14, 14}, true), grid({14, 14, 14}, false, 3)}) {
    EXPECT_LE(by_dissection(pattern).entries, by_degree(pattern).entries * 85 / 100);
  }
}

TEST(Dissection, GivesChainsALogarithmicHeight) {
  constexpr int size = 1 << 13;
  for (const int width : {1, 2, 3, 6, 12}) {
    const graph chain = band(size, width);
    for (const factor_shape shape : {by_dissection(chain), by_dissection(shuffled(chain, 1))}) {
      EXPECT_LE(shape.height, 2 * 13 * width) << width;
      EXPECT_LE(shape.entries, 5 * size * width / 2) << width;
    }
  }
}

// A cut that takes off one hair is tiny, but leaves the work undone.
TEST(Dissection, IsNotDistractedByHairs) {
  const graph body = grid({12, 12, 12}, true);
  const graph hair = grid({20, 4, 1}, true);
  constexpr int hairs = 100;
  sketch hairy;
  hairy.add(body);
  for (int k = 0; k < hairs; ++k) {
    hairy.join(17 * k, hairy.add(hair));
  }
  const std::int64_t apart = by_dissection(body).entries + hairs * by_dissection(hair).entries;
  EXPECT_LE(by_dissection(hairy.finish()).entries, apart * 12 / 10);
}

TEST(Dissection, IsTheSameAtAnyThreadCount) {
  sketch all;
  all.add(grid({70, 70, 1}, true));
  all.add(grid({14, 14, 14}, false));
  all.add(random_mixture(1));
  const graph pattern = shuffled(all.finish(), 1);
  const std::vector<int> serial = dissection_order(pattern, 1);
  for (const int threads : {2, 3, 8}) {
    EXPECT_EQ(dissection_order(pattern, threads), serial) << threads;
  }
}

}  // namespace
