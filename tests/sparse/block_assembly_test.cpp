// Assembly from block triplets and from elements, against scalar triplets summed in series.

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include <saddle/sparse.hpp>

#include "sparse/block_cases.hpp"
#include "support/executor_test.hpp"
#include "support/matrices.hpp"
#include "support/resource_checks.hpp"

#ifdef __CUDACC__
#include "support/graph.cuh"
#endif

namespace saddle::test {
namespace {

template <class T>
std::vector<T> twice(std::vector<T> values) {
  std::ranges::for_each(values, [](T& value) { value += value; });
  return values;
}

class BlockAssembly : public executor_test {
 protected:
  template <class T = double>
  void expect_assembles(const cell_list& blocks, block_extent extent) {
    SCOPED_TRACE(::testing::Message() << extent.rows << " x " << extent.columns);
    const auto triplets = upload(exec(), blocks, std::vector<double>(blocks.size()));
    const block_assembly_plan plan{exec(), triplets.pattern(), extent};
    const cell_list scalars = scalar_cells(blocks, extent);
    const auto values = random.values<T>(scalars.size());
    const auto given = to_buffer(exec(), values);
    auto a = plan.assemble(exec(), view(given));

    const reference_assembly pattern{blocks};
    const auto expected = values_in_blocks(blocks, extent, scalars, values);
    EXPECT_TRUE(has_pattern(exec(), a.pattern(), pattern.row_offsets, pattern.columns));
    EXPECT_TRUE(same_bits(to_host(exec(), a.values()), expected));
    plan.refresh(exec(), view(given), a.values(), update::add);
    EXPECT_TRUE(same_bits(to_host(exec(), a.values()), twice(expected)));
  }

  random_source random{12};
};

TEST_F(BlockAssembly, SumsEachValueAsAScalarWouldBe) {
  for (const block_extent extent : tested_extents) {
    expect_assembles(random_blocks(8, 6, extent.rows > 6 ? 9 : 100, random), extent);
  }
  for (const int count : {0, 1, 31, 32, 33, 64}) {
    expect_assembles(random_blocks(5, 9, count, random), {3, 3});
  }
  expect_assembles<std::complex<double>>(random_blocks(8, 6, 100, random), {3, 2});
}

TEST_F(BlockAssembly, SumsLongRunsInTheDocumentedTree) {
  cell_list blocks = random_blocks(6, 5, 40, random);
  for (const auto& [column, times] : {std::pair{0, 255}, {1, 256}, {2, 257}, {3, 1}, {4, 1100}}) {
    blocks.add(0, column, times);
  }
  blocks.add(5, 4, 300);
  for (const block_extent extent : {block_extent{3, 3}, {6, 6}, {5, 8}}) {
    expect_assembles(blocks, extent);
  }
}

TEST_F(BlockAssembly, TakesTheOptionsThatLeaveBlocksAsTheyAre) {
  const auto triplets = triplets_of(exec(), 2, 2, {{2, 1, 0}, {-1, 1, 0}, {1, 2, 0}, {1, 1, 0}});
  const block_assembly_plan plan{exec(),
                                 triplets.pattern(),
                                 {1, 2},
                                 {.base = index_base::one,
                                  .skip_negative = true,
                                  .triangle = triangle_rule::keep_lower,
                                  .reserve_diagonal = true}};
  const auto values = to_buffer(exec(), std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8});
  const auto a = plan.assemble(exec(), view(values));
  EXPECT_TRUE(has_pattern(exec(), a.pattern(), {0, 1, 3}, {0, 0, 1}));
  EXPECT_EQ(to_host(exec(), a.values()), (std::vector<double>{7, 8, 1, 2, 0, 0}));

  const auto plan_with = [&](block_extent extent, assembly_options options) {
    return
        [=, this, &triplets] { block_assembly_plan{exec(), triplets.pattern(), extent, options}; };
  };
  EXPECT_TRUE(fails_with(plan_with({2, 2}, {}), "block_assembly_plan: triplet 0 is at (2, 1)"));
  EXPECT_TRUE(fails_with(plan_with({2, 2}, {.triangle = triangle_rule::mirror}), "mirrored"));
  EXPECT_TRUE(fails_with(plan_with({2, 1025}, {}), "1 to 1024 rows and columns"));
}

struct test_mesh {
  int nodes;
  int per_element;
  std::vector<int> connectivity;

  /// The cell of each value of each element's matrix, or with `diagonal` of its vector.
  [[nodiscard]] cell_list cells(int block_size, bool diagonal = false) const {
    cell_list list{std::int64_t{nodes} * block_size, std::int64_t{nodes} * block_size};
    for (std::size_t first = 0; first < connectivity.size(); first += per_element) {
      const auto unknown = [&](int local) {
        return connectivity[first + local / block_size] * block_size + local % block_size;
      };
      for (int i = 0; i < per_element * block_size; ++i) {
        for (int j = 0; j < per_element * block_size; ++j) {
          if (!diagonal || i == j) {
            list.add(unknown(i), unknown(j));
          }
        }
      }
    }
    return list;
  }
};

class Elements : public executor_test {
 protected:
  /// Elements may have a node twice, and every third node is in none.
  test_mesh random_mesh(int nodes, int per_element, int elements) {
    test_mesh mesh{nodes, per_element, {}};
    for (int corner = 0; corner < elements * per_element; ++corner) {
      const auto node = static_cast<int>(random.below(nodes));
      mesh.connectivity.push_back(node % 3 == 0 ? 1 : node);
    }
    return mesh;
  }

  element_plan<space> plan_of(const test_mesh& mesh, const element_options& options) {
    const auto connectivity = to_buffer(exec(), mesh.connectivity);
    return element_plan{exec(), mesh.nodes, mesh.per_element, view(connectivity), options};
  }

  void expect_matrices(const element_plan<space>& plan, const test_mesh& mesh) {
    const cell_list scalars = mesh.cells(plan.block_size());
    const reference_assembly entries{scalars};
    const auto values = random.values<double>(scalars.size());
    const auto given = to_buffer(exec(), values);
    auto k = plan.assemble(exec(), view(given));
    EXPECT_TRUE(is_csr(exec(), k, entries.row_offsets, entries.columns, entries.sums(values)));
    plan.refresh(exec(), view(given), k.values(), update::add);
    EXPECT_TRUE(same_bits(to_host(exec(), k.values()), twice(entries.sums(values))));

    auto blocks = plan.assemble_blocks(exec(), view(given));
    const reference_assembly pairs{mesh.cells(1)};
    const auto expected = values_in_blocks(mesh.cells(1), blocks.extent(), scalars, values);
    EXPECT_TRUE(has_pattern(exec(), blocks.pattern(), pairs.row_offsets, pairs.columns));
    EXPECT_TRUE(same_bits(to_host(exec(), blocks.values()), expected));
    plan.refresh_blocks(exec(), view(given), blocks.values(), update::add);
    EXPECT_TRUE(same_bits(to_host(exec(), blocks.values()), twice(expected)));

    // A plan for the same pattern from elsewhere knows the matrices by their fingerprints.
    const auto triplets = upload(exec(), scalars, values);
    const auto from_triplets = to_csr(exec(), view(triplets));
    EXPECT_EQ(detail::fingerprint_of(k.pattern()), detail::fingerprint_of(from_triplets.pattern()));
    EXPECT_EQ(detail::fingerprint_of(blocks.pattern()),
              detail::fingerprint_of(to_block_csr(exec(), view(k), blocks.extent()).pattern()));
  }

  /// Whole numbers, where zeros for a repeated node shift the terms of a long run's tree.
  void expect_vector(const element_plan<space>& plan, const test_mesh& mesh, bool whole) {
    const cell_list cells = mesh.cells(plan.block_size(), true);
    std::vector<std::vector<double>> terms(cells.rows);
    std::vector<double> values;
    for (const auto& cell : cells.cells) {
      values.push_back(whole ? random.value<int>() : random.value<double>());
      terms[cell.first].push_back(values.back());
    }
    std::vector<double> expected;
    expected.reserve(terms.size());
    for (const auto& of_unknown : terms) {
      expected.push_back(of_unknown.empty() ? 0 : documented_sum(of_unknown));
    }
    const auto given = to_buffer(exec(), values);
    auto f = plan.assemble_vector(exec(), view(given));
    EXPECT_TRUE(same_bits(to_host(exec(), f), expected));
    plan.refresh_vector(exec(), view(given), view(f), update::add);
    EXPECT_TRUE(same_bits(to_host(exec(), f), twice(expected)));
  }

  random_source random{8};
  const test_mesh two_bars{4, 2, {2, 0, 0, 1}};
};

TEST_F(Elements, ReadsEachMatrixRowMajorAndNodeByNode) {
  const auto plan = plan_of({2, 2, {1, 0}}, {.block_size = 2});
  const auto matrix =
      to_buffer(exec(), std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16});
  EXPECT_EQ(to_host(exec(), plan.assemble(exec(), view(matrix)).values()),
            (std::vector<double>{11, 12, 9, 10, 15, 16, 13, 14, 3, 4, 1, 2, 7, 8, 5, 6}));
  EXPECT_EQ(to_host(exec(), plan.assemble_blocks(exec(), view(matrix)).values()),
            (std::vector<double>{11, 12, 15, 16, 9, 10, 13, 14, 3, 4, 7, 8, 1, 2, 5, 6}));
  EXPECT_EQ(to_host(exec(), plan.assemble_vector(exec(), view(matrix).subview(0, 4))),
            (std::vector<double>{3, 4, 1, 2}));
}

TEST_F(Elements, AMatrixIsRefreshedInTheOrderOfItsFormat) {
  const auto plan = plan_of({2, 2, {1, 0}}, {.block_size = 2});
  const auto ones = to_buffer(exec(), std::vector(16, 1.0));
  const auto matrix =
      to_buffer(exec(), std::vector<double>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
  auto scalars = plan.assemble(exec(), view(ones));
  auto blocks = plan.assemble_blocks(exec(), view(ones));
  plan.refresh(exec(), view(matrix), view(scalars), update::add);
  plan.refresh(exec(), view(matrix), view(blocks), update::add);
  EXPECT_EQ(to_host(exec(), scalars.values()),
            (std::vector<double>{11, 12, 9, 10, 15, 16, 13, 14, 3, 4, 1, 2, 7, 8, 5, 6}));
  EXPECT_EQ(to_host(exec(), blocks.values()),
            (std::vector<double>{11, 12, 15, 16, 9, 10, 13, 14, 3, 4, 7, 8, 1, 2, 5, 6}));

  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), view(matrix), block_csr_view{view(scalars)}); },
                         "blocks of 1 x 1, but block_size is 2"));
  const auto larger = plan_of({3, 2, {1, 0}}, {.block_size = 2});  // with as many values
  EXPECT_TRUE(fails_with([&] { larger.refresh(exec(), view(matrix), view(scalars)); },
                         "the matrix is 4 x 4, but the mesh has 6 unknowns"));
  EXPECT_TRUE(fails_with([&] { larger.refresh(exec(), view(matrix), view(blocks)); }, "4 x 4"));
}

TEST_F(Elements, OneNumberGivesSquareBlocks) {
  const auto ones = to_buffer(exec(), std::vector(16, 1.0));
  const auto scalars = plan_of({2, 2, {1, 0}}, {.block_size = 2}).assemble(exec(), view(ones));
  EXPECT_EQ(to_block_csr(exec(), view(scalars), {2}).extent(), (block_extent{2, 2}));
}

TEST_F(Elements, SumsRandomMeshesWithRepeatedAndUnusedNodes) {
  for (const auto& [per_element, block_size] :
       {std::pair{1, 3}, {3, 1}, {3, 2}, {4, 3}, {8, 3}, {2, 5}, {3, 6}}) {
    SCOPED_TRACE(::testing::Message() << per_element << " nodes of " << block_size);
    const test_mesh mesh = random_mesh(40, per_element, 100 / per_element);
    const auto plan = plan_of(mesh, {.block_size = block_size});
    expect_matrices(plan, mesh);
    expect_vector(plan, mesh, plan.workspace_bytes() > 0);
  }
}

TEST_F(Elements, SumsAFanOfManyElementsAroundAnEdge) {
  test_mesh fan{1200, 3, {}};
  for (int element = 0; element < 1100; ++element) {
    fan.connectivity.insert(fan.connectivity.end(),
                            {1150, element, element < 300 ? 1199 : element + 1});
  }
  const auto plan = plan_of(fan, {.block_size = 2});
  ASSERT_GT(plan.workspace_bytes(), 0);
  expect_matrices(plan, fan);
  expect_vector(plan, fan, false);

  const test_mesh collapsed{3, 20, std::vector(40, 1)};
  expect_matrices(plan_of(collapsed, {.block_size = 3}), collapsed);
  expect_vector(plan_of(collapsed, {.block_size = 3}), collapsed, true);
}

TEST_F(Elements, TakesMeshesWithNoElementsOrNodes) {
  for (const int nodes : {0, 5}) {
    const test_mesh mesh{nodes, 4, {}};
    expect_matrices(plan_of(mesh, {.block_size = 3}), mesh);
    expect_vector(plan_of(mesh, {.block_size = 3}), mesh, false);
  }
}

TEST_F(Elements, SkipsNegativeNodesAndReservesTheDiagonal) {
  const auto plan =
      plan_of({4, 2, {3, 1, -1, 1}},
              {.base = index_base::one, .skip_negative = true, .reserve_diagonal = true});
  constexpr double unread = std::numeric_limits<double>::quiet_NaN();
  const auto matrices =
      to_buffer(exec(), std::vector<double>{1, 2, 3, 4, unread, unread, unread, 8});
  EXPECT_TRUE(is_csr(exec(), plan.assemble(exec(), view(matrices)), {0, 2, 3, 5, 6},
                     {0, 2, 1, 0, 2, 3}, {12, 3, 0, 2, 1, 0}));
  const auto vectors = to_buffer(exec(), std::vector<double>{1, 2, unread, 4});
  EXPECT_EQ(to_host(exec(), plan.assemble_vector(exec(), view(vectors))),
            (std::vector<double>{6, 0, 1, 0}));
}

TEST_F(Elements, NamesWhatIsWrongWithAMesh) {
  const auto refuses = [&](const test_mesh& mesh, element_options options, const char* cause) {
    return fails_with([&] { plan_of(mesh, options); }, "element_plan: ", cause);
  };
  EXPECT_TRUE(refuses({3, 2, {0, 1, 2, 3, 4, 0}}, {}, "element 1 has node 3, outside a mesh of 3"));
  EXPECT_TRUE(refuses({3, 2, {0, -1}}, {}, "element 0 has node -1"));
  EXPECT_TRUE(refuses(two_bars, {.base = index_base::one}, "whose numbers start at 1"));
  EXPECT_TRUE(refuses({3, 2, {0, 1, 2}}, {}, "3 nodes, which is not a multiple"));
  EXPECT_TRUE(refuses({3, 0, {}}, {}, "nodes_per_element must be positive"));
  EXPECT_TRUE(refuses({-1, 2, {}}, {}, "node_count must be from 0"));
  EXPECT_TRUE(refuses(two_bars, {.block_size = 0}, "block_size must be from 1 to 1024, but is 0"));
  EXPECT_TRUE(
      refuses({3, 50000, std::vector(50000, 0)}, {}, "pairs of nodes do not fit in 32-bit"));
}

TEST_F(Elements, RefusesWrongArraysAndAPlanThatHasBeenMovedFrom) {
  auto plan = plan_of(two_bars, {.block_size = 2});
  auto room = make_buffer<double>(exec(), 60);
  const auto matrices = view(room).subview(0, 32);
  const auto result = view(room).subview(32, 28);
  EXPECT_TRUE(
      fails_with([&] { plan.refresh(exec(), result, result); },
                 "element_plan::refresh: the elements' matrices have 28 values, but 32 are needed",
                 "for 2 elements of 2 nodes with a block_size of 2"));
  EXPECT_TRUE(fails_with([&] { return plan.assemble(exec(), result); }, "28 values, but 32"));
  EXPECT_TRUE(
      fails_with([&] { return plan.assemble_blocks(exec(), result); }, "28 values, but 32"));
  EXPECT_TRUE(fails_with([&] { return plan.assemble_vector(exec(), matrices); },
                         "vectors have 32 values, but 8 are needed"));
  EXPECT_TRUE(fails_with([&] { plan.refresh_vector(exec(), matrices, result.subview(0, 8)); },
                         "vectors have 32 values, but 8 are needed"));
  EXPECT_TRUE(fails_with([&] { plan.refresh_blocks(exec(), matrices, matrices.subview(0, 28)); },
                         "overlap"));
  EXPECT_TRUE(fails_with([&] { plan.refresh_vector(exec(), matrices.subview(0, 8), result); },
                         "result has 28 elements, but 8 are needed"));
  const auto taken = std::move(plan);
  // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move): that is the mistake
  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), matrices, result); }, "moved from"));
}

TEST_F(Elements, LeavesTheResultAloneIfAWorkspaceIsShort) {
  const auto plan = plan_of({1, 1, std::vector(300, 0)}, {});
  const auto ones = to_buffer(exec(), std::vector(300, 1.0));
  auto result = to_buffer(exec(), std::vector{7.0});
  auto workspace = make_buffer<std::byte>(exec(), plan.workspace_bytes());
  const auto refresh = [&](size_type bytes) {
    plan.refresh_vector(exec(), view(ones), view(result), update::replace,
                        view(workspace).subview(0, bytes));
  };
  EXPECT_TRUE(fails_with([&] { refresh(workspace.size() - 1); }, "workspace has 15 bytes"));
  EXPECT_EQ(to_host(exec(), result), std::vector{7.0});
  refresh(workspace.size());
  EXPECT_EQ(to_host(exec(), result), std::vector{300.0});
}

TEST_F(Elements, SurvivesEachFailedAllocation) {
  const auto connectivity = to_buffer(exec(), std::vector(18, 1));
  const auto ones = to_buffer(exec(), std::vector(18 * 18, 1.0));
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& on) {
    const element_plan plan{on, 2, 18, view(connectivity)};
    EXPECT_EQ(to_host(on, plan.assemble(on, view(ones)).values()), std::vector{324.0});
  });
}

#ifdef __CUDACC__
TEST_F(Elements, AGraphRefreshesConvertsAndMultiplies) {
  const auto plan = plan_of(two_bars, {.block_size = 3});
  auto matrices = to_buffer(exec(), std::vector(72, 0.0));
  const auto vectors = view(matrices).subview(0, 12);
  auto k = plan.assemble(exec(), view(matrices));
  auto blocks = plan.assemble_blocks(exec(), view(matrices));
  auto f = plan.assemble_vector(exec(), vectors);
  auto y = make_buffer<double>(exec(), plan.unknown_count());
  const blocking_plan blocking{exec(), k.pattern(), {3, 3}};
  const captured_graph graph{exec(), [&] {
                               plan.refresh(exec(), view(matrices), k.values());
                               blocking.refresh(exec(), view(k), blocks.values());
                               plan.refresh_blocks(exec(), view(matrices), blocks.values(),
                                                   update::add);
                               to_csr_values(exec(), view(blocks), k.values());
                               plan.refresh_vector(exec(), vectors, view(f));
                               spmv(exec(), 1, view(blocks), view(f), 0, view(y));
                             }};
  overwrite(exec(), view(matrices), std::vector(72, 1.0));
  graph.replay();
  EXPECT_EQ(to_host(exec(), y), (std::vector<double>{36, 36, 36, 18, 18, 18, 18, 18, 18, 0, 0, 0}));
  EXPECT_EQ(to_host(exec(), k.values().subview(2, 2)), (std::vector<double>{4, 2}));
}
#else
TEST_F(Elements, SumsAMeshLargeEnoughForThreads) {
  const test_mesh mesh = random_mesh(1500, 4, 3200);
  const auto plan = plan_of(mesh, {.block_size = 1});
  expect_matrices(plan, mesh);
  expect_vector(plan, mesh, true);
}

TEST_F(Elements, ThreadsSkipAndReserveAsThePlannerDoes) {
  test_mesh mesh = random_mesh(3000, 4, 4000);
  for (std::size_t corner = 0; corner < mesh.connectivity.size(); corner += 7) {
    mesh.connectivity[corner] = -1;
  }
  const auto values = random.values<double>(mesh.cells(1).size());
  const auto triplets = upload(exec(), mesh.cells(1), values);
  const auto expected =
      to_csr(exec(), view(triplets), {.skip_negative = true, .reserve_diagonal = true});
  const auto k = plan_of(mesh, {.skip_negative = true, .reserve_diagonal = true})
                     .assemble(exec(), view(values));
  EXPECT_TRUE(is_csr(exec(), k, indices_on_host(exec(), expected.row_offsets()),
                     indices_on_host(exec(), expected.columns()),
                     to_host(exec(), expected.values())));
}

TEST_F(Elements, TakesWideIndicesAndFloats) {
  const std::vector<std::int64_t> connectivity{2, 0, 0, 1};
  const element_plan plan{exec(), 3, 2, view(connectivity)};
  const std::vector<float> matrices{1, 2, 3, 4, 5, 6, 7, 8};
  EXPECT_TRUE(is_csr(exec(), plan.assemble(exec(), view(matrices)), {0, 3, 5, 7},
                     {0, 1, 2, 0, 1, 0, 2}, {9, 6, 3, 7, 8, 2, 1}));
}
#endif

}  // namespace
}  // namespace saddle::test
