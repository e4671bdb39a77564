// Solves that multigrid preconditions, on the matrices that have broken other libraries too.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "multigrid/multigrid_test.hpp"

namespace saddle::test {
namespace {

using MultigridSolve = multigrid_test;

TEST_F(MultigridSolve, IterationsHardlyGrowWithTheGrid) {
  const auto small = laplacian({6, 6, 6});
  const auto large = laplacian(on_cuda ? lattice{12, 12, 12} : lattice{28, 28, 28});
  const size_type on_small = iterations(small, set_up(small));
  const preconditioner m = set_up(large);
  EXPECT_GE(m.levels().size(), 3U);
  EXPECT_LT(m.operator_complexity(), 1.5);
  EXPECT_LE(on_small, 12);
  EXPECT_LE(iterations(large, m), on_small + 3);
}

TEST_F(MultigridSolve, ServesLinesAndPlanes) {
  for (const lattice grid : {lattice{500, 1, 1}, lattice{30, 30, 1}}) {
    const auto a = laplacian(grid);
    EXPECT_LE(iterations(a, set_up(a)), 14);
  }
}

TEST_F(MultigridSolve, RigidModesSpeedUpABeam) {
  for (const int axes : {2, 3}) {
    const lattice grid = axes == 2 ? lattice{60, 4, 1} : lattice{24, 3, 3};
    const auto a = clamped_truss(grid, axes);
    const multigrid_options options{.block_size = axes, .coarse_size = few};
    const preconditioner m = set_up(a, options, rigid_modes(grid, axes));
    EXPECT_EQ(m.levels().at(1).block_size, axes == 2 ? 3 : 6);
    const size_type with_modes = iterations(a, m);
    EXPECT_LE(with_modes, 20);
    EXPECT_GE(iterations(a, set_up(a, options)), 3 * with_modes / 2);
  }
}

TEST_F(MultigridSolve, ASmallMatrixIsInverted) {
  const auto a = spring_network(40, random);
  const numbers b = draw(a.rows);
  const preconditioner m = set_up(a, {.block_size = 2});
  ASSERT_EQ(m.levels().size(), 1U);
  EXPECT_EQ(m.levels().front().method, level_method::inverted);
  EXPECT_LE(length(plus(cycle(m, b), -1, solve_blocks(a, a.rows, b))), 1e-13 * length(b));
}

TEST_F(MultigridSolve, ALargeDiagonalTakesOneLevelAndOneIteration) {
  numbers diagonal = draw(2000);
  std::ranges::transform(diagonal, diagonal.begin(), [](double x) { return std::exp(4 * x); });
  const auto a = diagonal_matrix(diagonal);
  const preconditioner m = set_up(a, {});
  EXPECT_EQ(m.levels(), (std::vector<multigrid_level>{{2000, 2000, 1, level_method::smoothed}}));
  EXPECT_EQ(iterations(a, m), 1);
}

TEST_F(MultigridSolve, SingularSystemsWithASolutionConverge) {
  const auto membrane = neumann_laplacian({20, 20, 1}, {0.1, 0.1, 0});
  EXPECT_LE(iterations(membrane, set_up(membrane)), 14);

  const auto tiny = neumann_laplacian({4, 4, 1}, {0.1, 0.3, 0});
  EXPECT_EQ(iterations(tiny, set_up(tiny)), 1);

  const lattice grid{8, 3, 3};
  const auto body = free_truss(grid, 3);
  const multigrid_options options{.block_size = 3, .coarse_size = few};
  EXPECT_LE(iterations(body, set_up(body, options, rigid_modes(grid, 3))), 14);
}

// The last pivots lie in the soft half, and inherit the rounding errors of the stiff one.
TEST_F(MultigridSolve, SingularSystemsWithAJumpConverge) {
  const lattice grid{12, 24, 1};
  for (int trial = 0; trial < (on_cuda ? 2 : 12); ++trial) {
    const auto a = composite(grid, [&](std::int64_t node) {
      return (grid.place(node, 1) < 12 ? 1e6 : 1) * static_cast<double>(50 + random.below(50));
    });
    EXPECT_LE(iterations(a, set_up(a, {.coarse_size = 100})), 14);
  }
}

// The net load that rounding leaves in a residual must not flow to one soft node.
TEST_F(MultigridSolve, ASingularTreeOfVeryUnequalSpringsConverges) {
  const std::int64_t order = on_cuda ? 200 : 3000;
  for (int trial = 0; trial < (on_cuda ? 1 : 4); ++trial) {
    reference_matrix<> tree{order, order};
    numbers b(order);
    for (std::int64_t node = 1; node < order; ++node) {
      const std::int64_t parent = node - 1 - random.below(std::min<std::int64_t>(node, 5));
      add_spring(tree, node, parent, std::pow(1e5, 1e-3 * static_cast<double>(random.below(1000))));
      const auto load = static_cast<double>(random.below(100));
      b[node] += load;
      b[random.below(order)] -= load;
    }
    const outcome found = solve(tree, set_up(tree, {.coarse_size = on_cuda ? few : 100}), b);
    EXPECT_EQ(found.status, krylov_status::converged);
    EXPECT_LE(residual_of(tree, b, found.x), 1.1 * tolerance * length(b));
  }
}

TEST_F(MultigridSolve, SingularSystemsConvergeInFloat) {
  const auto expect_solved = [&](const reference_matrix<>& matrix, int block_size,
                                 const numbers& modes) {
    const auto wide = matrix_on(exec(), matrix);
    const auto values = vector_on<float>(exec(), to_host(exec(), wide.values()));
    const csr_view a{wide.pattern(), view(values)};
    const auto table = vector_on<float>(exec(), modes);
    const multigrid m{exec(),
                      a,
                      dense_view{view(table), matrix.rows, std::ssize(modes) / matrix.rows},
                      {.block_size = block_size, .coarse_size = 100}};
    const numbers b = matrix.times(draw(matrix.rows));
    const auto rhs = vector_on<float>(exec(), b);
    auto x = vector_on<float>(exec(), numbers(b.size()));
    conjugate_gradients<float, space> solver{exec(), matrix.rows};
    const krylov_result found = solver.solve(exec(), product_with<float>{a}, m, view(rhs), view(x),
                                             {.relative_tolerance = 1e-5, .max_iterations = 12});
    EXPECT_EQ(found.status, krylov_status::converged) << m.describe();
    const auto solution = to_host(exec(), x);
    EXPECT_LE(residual_of(matrix, b, {solution.begin(), solution.end()}), 2e-5 * length(b));
  };
  const auto stiffness = [&](std::int64_t /*node*/) {
    return 0.01 * static_cast<double>(1 + random.below(99));
  };
  for (int trial = 0; trial < (on_cuda ? 1 : 6); ++trial) {
    expect_solved(composite({16, 16, 1}, stiffness), 1, numbers(256, 1));
    const lattice grid{10, 10, 1};
    expect_solved(times(stiffness(0), free_truss(grid, 2)), 2, rigid_modes(grid, 2));

    reference_matrix<> pieces{450, 450};
    for (std::int64_t i = 0; i < pieces.rows; ++i) {
      add_spring(pieces, i, i - i % 3 + (i + 1) % 3, stiffness(i));
    }
    expect_solved(pieces, 1, numbers(450, 1));
  }
}

// The constant's energy is 4e-13 of its diagonal's, which is still well above rounding error.
TEST_F(MultigridSolve, ASoftModeIsNotTakenForANullVector) {
  auto a = neumann_laplacian({8, 8, 1});
  a.entries[{0, 0}] += 1e-10;
  const numbers ones(a.rows, 1);
  for (const size_type coarse_size : {size_type{1}, few, a.rows}) {
    const numbers y = cycle(set_up(a, {.coarse_size = coarse_size}), a.times(ones));
    EXPECT_LE(length(plus(y, -1, ones)), 0.1 * length(ones)) << coarse_size;
  }
}

// Each piece becomes a coarse unknown whose diagonal is only rounding error.
TEST_F(MultigridSolve, ManyFloatingPiecesConverge) {
  reference_matrix<> a{300, 300};
  for (std::int64_t i = 0; i < a.rows; ++i) {
    add_spring(a, i, i - i % 3 + (i + 1) % 3, 0.1 * static_cast<double>(1 + random.below(9)));
  }
  EXPECT_LE(iterations(a, set_up(a)), 8);
}

TEST_F(MultigridSolve, ModesMayVanishOrDependOnEachOther) {
  // Collinear nodes do not turn about their own line.
  const lattice line{60, 1, 1};
  reference_matrix<> a{180, 180};
  for (const auto& [at, value] : laplacian(line).entries) {
    for (int axis = 0; axis < 3; ++axis) {
      a.entries[{3 * at.first + axis, 3 * at.second + axis}] = value;
    }
  }
  const multigrid_options options{.block_size = 3, .coarse_size = few};
  const preconditioner on_line = set_up(a, options, rigid_modes(line, 3));
  EXPECT_GE(on_line.levels().size(), 3U);
  EXPECT_LE(iterations(a, on_line), 12);

  // The constant on one half, then twice on the whole.
  const auto plane = laplacian({16, 16, 1});
  numbers modes(3 * plane.rows, 0.7);
  std::fill_n(modes.begin(), plane.rows / 2, 0);
  const preconditioner on_plane = set_up(plane, {.coarse_size = few}, modes);
  EXPECT_GE(on_plane.levels().size(), 3U);
  EXPECT_LE(iterations(plane, on_plane), 14);
}

TEST_F(MultigridSolve, AFixedUnknownIsLeftToItself) {
  const lattice grid{10, 4, 1};
  const auto fixed = [&](std::int64_t row) { return row == 0 || (row % 2 == 1 && row < 20); };
  const auto a = with_fixed(free_truss(grid, 2), fixed);
  const preconditioner m = set_up(a, {.block_size = 2, .coarse_size = few}, rigid_modes(grid, 2));
  EXPECT_LE(iterations(a, m), 14);
  numbers x = draw(a.rows);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    x[row] = fixed(row) ? 0 : x[row];
  }
  const numbers y = cycle(m, x);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    EXPECT_EQ(y[row] == 0, fixed(row)) << row;
  }
}

TEST_F(MultigridSolve, APenaltyServesAsWellAsFixing) {
  const lattice grid{30, 30, 1};
  auto penalised = neumann_laplacian(grid);
  for (std::int64_t node = 0; node < penalised.rows; node += grid.stride(1)) {
    penalised.entries[{node, node}] += 1e30;
  }
  const auto fixed = laplacian(grid);
  const numbers b = draw(fixed.rows);
  const outcome found = solve(penalised, set_up(penalised), b);
  EXPECT_EQ(found.status, krylov_status::converged);
  EXPECT_LE(found.iterations, solve(fixed, set_up(fixed), b).iterations + 1);
}

TEST_F(MultigridSolve, APenaltyMayHoldPartOfANode) {
  const lattice grid{12, 8, 1};
  const auto is_held = [](std::int64_t row) { return row == 0 || (row % 2 == 1 && row < 24); };
  auto penalised = free_truss(grid, 2);
  const auto fixed = with_fixed(penalised, is_held);
  const numbers modes = rigid_modes(grid, 2);
  for (std::int64_t row = 0; row < fixed.rows; ++row) {
    penalised.entries[{row, row}] += is_held(row) ? 1e30 : 0;
  }
  const multigrid_options options{.block_size = 2, .coarse_size = few};
  const numbers b = draw(fixed.rows);
  const outcome found = solve(penalised, set_up(penalised, options, modes), b);
  EXPECT_EQ(found.status, krylov_status::converged);
  EXPECT_LE(found.iterations, 2 * solve(fixed, set_up(fixed, options, modes), b).iterations);
}

TEST_F(MultigridSolve, AThresholdFollowsAnisotropy) {
  const auto a = laplacian({30, 30, 1}, {1, 1e-3, 0});
  const preconditioner m = set_up(a);
  const size_type with_threshold = iterations(a, m);
  EXPECT_LE(with_threshold, 14);
  EXPECT_LT(m.operator_complexity(), 2);
  const preconditioner blind = set_up(a, {.strength_threshold = 0, .coarse_size = few});
  EXPECT_GE(iterations(a, blind), 2 * with_threshold);

  // Aggregates along the lines would be no larger than their four modes.
  const preconditioner crowded = set_up(a, {.coarse_size = few}, draw(4 * a.rows));
  EXPECT_EQ(crowded.levels().at(1).row_count, 4 * blind.levels().at(1).row_count);
}

// Each stiff square can move as a whole at almost no cost, so every level must hold its constant.
TEST_F(MultigridSolve, StiffInclusionsCostFewIterations) {
  const lattice grid{32, 32, 1};
  const auto is_stiff = [&](std::int64_t node) {
    return grid.place(node, 0) % 16 >= 3 && grid.place(node, 1) % 16 >= 3;
  };
  auto a = laplacian(grid);
  for (const auto& [at, value] : laplacian(grid).entries) {
    if (at.first < at.second && is_stiff(at.first) && is_stiff(at.second)) {
      add_spring(a, at.first, at.second, 1e6);
    }
  }
  const numbers b = draw(a.rows);
  for (const double threshold : {0.05, 0.4}) {
    const preconditioner m = set_up(a, {.strength_threshold = threshold, .coarse_size = few});
    const outcome found = solve(a, m, b, 1e-6);
    EXPECT_LE(residual_of(a, b, found.x), 1.01e-6 * length(b));
    EXPECT_LE(found.iterations, 14);
  }
}

// No aggregate may join two stiff squares through the soft nodes between them, on any level.
TEST_F(MultigridSolve, JumpsDoNotDefeatTheCoarseLevels) {
  const lattice grid = on_cuda ? lattice{32, 32, 1} : lattice{64, 64, 1};
  for (const bool chequered : {true, false}) {
    auto a = composite(grid, [&](std::int64_t node) {
      const std::int64_t x = grid.place(node, 0);
      const std::int64_t y = grid.place(node, 1);
      return (chequered ? (x / 8 + y / 8) % 2 : x / 4 % 2 * (y / 4 % 2)) == 1 ? 1e4 : 1;
    });
    a.entries[{0, 0}] += 1;
    const preconditioner m = set_up(a);
    EXPECT_GE(m.levels().size(), 3U);
    EXPECT_LT(m.operator_complexity(), 1.7);
    const outcome found = solve(a, m, draw(a.rows), 1e-7);
    EXPECT_EQ(found.status, krylov_status::converged);
    EXPECT_LE(found.iterations, 14);
  }
}

TEST_F(MultigridSolve, ScaledUnknownsTakeNoMoreIterations) {
  const auto a = laplacian({20, 20, 1});
  numbers scales(a.rows);
  numbers modes(a.rows);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    scales[row] = std::ldexp(1, static_cast<int>(random.below(10)));
    modes[row] = 1 / scales[row];
  }
  const auto scaled = a.scaled(scales, scales);
  const preconditioner m = set_up(scaled, {.coarse_size = few}, modes);
  const preconditioner plain = set_up(a);
  EXPECT_EQ(m.levels().at(1), plain.levels().at(1));
  EXPECT_LE(iterations(scaled, m), iterations(a, plain) + 2);
}

TEST_F(MultigridSolve, LeavesFollowTheirHubs) {
  const std::int64_t hubs = on_cuda ? 8 : 30;
  reference_matrix<> a{300 * hubs, 300 * hubs};
  for (std::int64_t node = 1; node < a.rows; ++node) {
    add_spring(a, node, node < hubs ? node - 1 : node % hubs, 1);
  }
  a.entries[{0, 0}] += 1;
  const preconditioner m = set_up(a, {});
  EXPECT_EQ(m.levels().at(1).row_count, hubs);
  const outcome found = solve(a, m, draw(a.rows));
  EXPECT_EQ(found.status, krylov_status::converged);
  EXPECT_LE(found.iterations, 6);
}

TEST_F(MultigridSolve, ARowThatMeetsEveryNodeFillsNoLevel) {
  auto a = neumann_laplacian({30, 30, 1});
  const std::int64_t hub = a.rows;
  a.columns = ++a.rows;
  for (std::int64_t node = 0; node < hub; ++node) {
    add_spring(a, node, hub, 1e-3);
  }
  a.entries[{0, 0}] += 1;
  const preconditioner m = set_up(a);
  EXPECT_LT(m.operator_complexity(), 1.3);
  EXPECT_LE(iterations(a, m), 16);
}

TEST_F(MultigridSolve, AGraphWithNoLocalityFillsNoLevel) {
  reference_matrix<> a{on_cuda ? 1500 : 6000, on_cuda ? 1500 : 6000};
  for (std::int64_t node = 1; node < a.rows; ++node) {
    add_spring(a, node, node - 1, 1);
    add_spring(a, node, random.below(a.rows), 1);
  }
  const preconditioner m = set_up(a);
  EXPECT_LT(m.operator_complexity(), 1.7);
  EXPECT_LE(iterations(a, m), 20);
}

// Each new node joins the ends of two earlier edges, so the degrees follow a power law.
TEST_F(MultigridSolve, AWeightedNetworkFillsNoLevel) {
  reference_matrix<> a{on_cuda ? 1000 : 5000, on_cuda ? 1000 : 5000};
  std::vector<std::int64_t> ends{0};
  for (std::int64_t node = 1; node < a.rows; ++node) {
    const std::int64_t earlier = std::ssize(ends);
    for (int edge = 0; edge < 2; ++edge) {
      const std::int64_t other = ends[random.below(earlier)];
      add_spring(a, node, other, std::ldexp(1, static_cast<int>(random.below(20))));
      ends.insert(ends.end(), {node, other});
    }
  }
  const preconditioner m = set_up(a);
  EXPECT_LT(m.operator_complexity(), 3.5);
  EXPECT_LE(iterations(a, m), 30);
}

TEST_F(MultigridSolve, MinresStopsOnTheTrueResidual) {
  const auto matrix = laplacian({16, 16, 1}, {1e6, 1e6, 0});
  const auto a = matrix_on(exec(), matrix);
  const numbers b = draw(matrix.rows);
  const auto rhs = vector_on(exec(), b);
  auto x = vector_on(exec(), numbers(b.size()));
  minres solver{exec(), matrix.rows};
  const preconditioner m = set_up(matrix);
  const product_with<double> product{view(a)};
  EXPECT_TRUE(solver.solve(exec(), product, m, view(rhs), view(x), {tolerance}).converged());
  EXPECT_LE(residual_of(matrix, b, to_host(exec(), x)), 1.01 * tolerance * length(b));
}

}  // namespace
}  // namespace saddle::test
