// What one cycle is as an operator: its symmetry, its bits, its forms of input and its refresh.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "multigrid/multigrid_test.hpp"
#include "support/callers.hpp"

namespace saddle::test {
namespace {

class MultigridCycle : public multigrid_test {
 protected:
  /// How much of the error's energy norm is left by the worst of some cycles, used as a solver.
  double contraction(const reference_matrix<>& a, const preconditioner& m, numbers error) {
    double worst = 0;
    const double first = energy_of(a, error);
    for (int step = 0; step < 6 && energy_of(a, error) > 1e-20 * first; ++step) {
      const double before = energy_of(a, error);
      error = plus(error, -1, cycle(m, a.times(error)));
      worst = combine::max{}(worst, std::sqrt(energy_of(a, error) / before));
    }
    return worst;
  }
};

TEST_F(MultigridCycle, IsSymmetricAndContractsOnRandomNetworks) {
  for (int trial = 0; trial < (on_cuda ? 6 : 40); ++trial) {
    SCOPED_TRACE(trial);
    const multigrid_options options{.block_size = 1 + trial % 3,
                                    .strength_threshold = trial % 2 == 0 ? 0 : 0.1,
                                    .coarse_size = 1 + random.below(few)};
    const auto a = spring_network(options.block_size * (1 + random.below(120)), random);
    const preconditioner m = set_up(a, options, draw(a.rows * (trial % 4)));
    const numbers x = draw(a.rows);
    const numbers y = draw(a.rows);
    EXPECT_NEAR(inner(x, cycle(m, y)), inner(y, cycle(m, x)), 1e-9 * length(x) * length(y));
    EXPECT_LT(contraction(a, m, x), 0.9);
  }
}

// Its largest eigenvalue is over three times the others, and belongs to six rows of many.
TEST_F(MultigridCycle, ContractsDespiteAHiddenEigenvalue) {
  auto a = laplacian({on_cuda ? 20 : 120, 50, 1}, {0.05, 0.05, 0});
  numbers error(a.rows);
  for (std::int64_t i = 0; i < a.rows; ++i) {
    a.entries[{i, i}] += 1;
  }
  for (std::int64_t i = 505; i < 511; ++i) {
    error[i] = i % 2 == 0 ? 1 : -1;
    for (std::int64_t j = 505; j < 511; ++j) {
      a.entries[{i, j}] += (i + j) % 2 == 0 ? 10 : -10;
    }
  }
  EXPECT_LT(contraction(a, set_up(a), error), 0.95);
}

TEST_F(MultigridCycle, ContractsOnMildConvection) {
  const lattice grid{16, 16, 1};
  auto a = neumann_laplacian(grid);
  for (std::int64_t node = 0; node < a.rows; ++node) {
    a.entries[{node, node}] += 0.25;
    if (grid.place(node, 0) > 0) {
      a.entries[{node, node - 1}] -= 0.25;
    }
  }
  EXPECT_LT(contraction(a, set_up(a), draw(a.rows)), 0.9);
}

TEST_F(MultigridCycle, EveryFormOfInputGivesTheSameCycle) {
  const lattice grid{8, 3, 2};
  auto matrix = times(6, clamped_truss(grid, 3));
  for (auto& entry : matrix.entries) {
    entry.second = std::round(entry.second);  // exact as a float
  }
  const numbers modes = rigid_modes(grid, 3);
  const numbers x = draw(matrix.rows);
  const numbers expected = cycle(set_up(matrix, {.block_size = 3, .coarse_size = few}, modes), x);

  numbers by_rows(modes.size());
  for (std::size_t k = 0; k < modes.size(); ++k) {
    by_rows[k % x.size() * 6 + k / x.size()] = modes[k];
  }
  auto table = vector_on(exec(), by_rows);
  const auto scalars = matrix_on(exec(), matrix);
  auto blocks = to_block_csr(exec(), view(scalars), {3, 3});
  multigrid m{exec(),
              view(blocks),
              dense_view{view(table), matrix.rows, 6, dense_layout::row_major},
              {.coarse_size = few}};
  EXPECT_TRUE(same_bits(cycle(m, x), expected));
  m.refresh(exec(), view(blocks));
  EXPECT_TRUE(same_bits(cycle(m, x), expected));

  const block_csr_view wide = view(blocks);
  const numbers values = to_host(exec(), wide.values());
  const auto narrow = vector_on<float>(exec(), values);
  const auto narrow_modes = vector_on<float>(exec(), modes);
  const auto narrow_x = vector_on<float>(exec(), x);
  auto y = make_buffer<float>(exec(), matrix.rows);
  const multigrid in_float{exec(),
                           block_csr_view{wide.pattern(), wide.extent(), view(narrow)},
                           dense_view{view(narrow_modes), matrix.rows, 6},
                           {.coarse_size = few}};
  in_float(exec(), view(narrow_x), view(y));
  EXPECT_TRUE(same_bits(to_host(exec(), y), {expected.begin(), expected.end()}));
}

TEST_F(MultigridCycle, TheScaleOfTheMatrixDoesNotMatter) {
  const auto a = laplacian({12, 12, 1});
  const numbers x = draw(a.rows);
  const numbers expected = cycle(set_up(a), x);
  for (const double scale : {0x1p-600, 0x1p600}) {
    const numbers y = cycle(set_up(times(scale, a)), x);
    EXPECT_TRUE(same_bits(plus(numbers(x.size()), scale, y), expected));
  }
}

TEST_F(MultigridCycle, ARefreshDependsOnlyOnItsValues) {
  const lattice grid{12, 3, 3};
  const auto a = clamped_truss(grid, 3);
  const numbers x = draw(a.rows);
  preconditioner m = set_up(a, {.block_size = 3, .coarse_size = 6}, rigid_modes(grid, 3));
  ASSERT_GE(m.levels().size(), 3U);
  const numbers first = cycle(m, x);
  refresh(m, times(0.25, a));
  EXPECT_TRUE(same_bits(cycle(m, x), plus(numbers(x.size()), 4, first)));
  refresh(m, a);
  EXPECT_TRUE(same_bits(cycle(m, x), first));
}

// The largest eigenvalue of the scaled matrix grows from 1.1 to 2, so the old smoother would
// diverge.
TEST_F(MultigridCycle, ARefreshFollowsTheSpectrum) {
  const auto stiff = laplacian({20, 20, 1});
  auto heavy = stiff;
  for (std::int64_t i = 0; i < heavy.rows; ++i) {
    heavy.entries[{i, i}] += 40;
  }
  preconditioner m = set_up(heavy);
  refresh(m, stiff);
  EXPECT_LT(contraction(stiff, m, draw(stiff.rows)), 0.95);
}

TEST_F(MultigridCycle, SettingUpAgainGivesTheSameLevelsAndBits) {
  const int side = large_tests_wanted() ? 200 : on_cuda ? 8 : 26;
  const lattice grid{side, side, side};
  std::vector<int> offsets{0};
  std::vector<int> columns;
  numbers values;
  for (std::int64_t node = 0; node < grid.nodes(); ++node) {
    for (const int step : {-3, -2, -1, 0, 1, 2, 3}) {
      const int axis = std::max(std::abs(step) - 1, 0);
      const int sign = std::clamp(step, -1, 1);
      if (const std::int64_t at = grid.place(node, axis) + sign; at >= 0 && at < side) {
        columns.push_back(static_cast<int>(node + sign * grid.stride(axis)));
        values.push_back(step == 0 ? 6 : -1);
      }
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }
  const csr_matrix a{grid.nodes(), grid.nodes(), to_buffer(exec(), offsets),
                     to_buffer(exec(), columns), to_buffer(exec(), values)};
#ifdef __CUDACC__
  const executor_type other = exec();
#else
  const executor_type other{1};
#endif
  const multigrid first{exec(), view(a), {.coarse_size = few}};
  const multigrid second{other, view(a), {.coarse_size = few}};
  EXPECT_EQ(first.levels(), second.levels());
  const auto x = vector_on(exec(), draw(a.row_count()));
  auto y = make_buffer<double>(exec(), a.row_count());
  second(other, view(x), view(y));
  EXPECT_TRUE(same_bits(to_host(exec(), y), cycle(first, to_host(exec(), x))));
}

TEST_F(MultigridCycle, CallersMayShareIt) {
  const auto a = laplacian({10, 10, 1});
  const preconditioner m = set_up(a);
  const std::vector sides{draw(a.rows), draw(a.rows), draw(a.rows)};
  const std::vector expected{cycle(m, sides[0]), cycle(m, sides[1]), cycle(m, sides[2])};
  from_several_callers([&](const executor_type& own, int caller) {
    const auto x = vector_on(own, sides[caller - 1]);
    auto y = make_buffer<double>(own, a.rows);
    auto workspace = make_buffer<std::byte>(own, m.workspace_bytes());
    if (caller == 1) {
      m(own, view(x), view(y), view(workspace));
    } else {
      m(own, view(x), view(y));
    }
    EXPECT_TRUE(same_bits(to_host(own, y), expected[caller - 1]));
  });
}

TEST_F(MultigridCycle, CountsItsMemoryAndAllocatesOnlyToSetUp) {
  const auto a = matrix_on(exec(), clamped_truss({10, 4, 1}, 2));
  const auto x = vector_on(exec(), draw(a.row_count()));
  auto y = make_buffer<double>(exec(), a.row_count());
  counting_resource<space> counter{exec().resource()};
  const executor_type counted = exec_with(counter);
  multigrid m{counted, view(a), {.block_size = 2, .coarse_size = few}};
  EXPECT_NEAR(static_cast<double>(m.bytes()), static_cast<double>(counter.live_bytes()),
              0.02 * static_cast<double>(m.bytes()));
  const std::int64_t allocations = counter.allocations();
  m.refresh(counted, view(a));
  m(counted, view(x), view(y));
  EXPECT_EQ(counter.allocations(), allocations);
}

TEST_F(MultigridCycle, DescribesItsLevels) {
  // Ten triangles, each of which must become one aggregate.
  auto a = diagonal_matrix(numbers(30, 1));
  for (std::int64_t i = 0; i < a.rows; ++i) {
    add_spring(a, i, i - i % 3 + (i + 1) % 3, 1);
  }
  EXPECT_EQ(set_up(a).describe(),
            "level        rows       entries  block  method\n"
            "    0          30            90      1  coarsened\n"
            "    1          10            10      1  inverted\n"
            "operator complexity 1.11\n");
}

TEST_F(MultigridCycle, AMatrixMayHaveNoRows) {
  preconditioner m = set_up({0, 0}, {.block_size = 3});
  refresh(m, {0, 0});
  EXPECT_TRUE(m.levels().empty());
  EXPECT_TRUE(m.diagnose(exec()).ready());
  EXPECT_TRUE(cycle(m, {}).empty());
}

}  // namespace
}  // namespace saddle::test
