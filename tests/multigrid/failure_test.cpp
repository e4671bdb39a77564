// Matrices that multigrid cannot serve, and misuse.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "multigrid/multigrid_test.hpp"

namespace saddle::test {
namespace {

class MultigridFailure : public multigrid_test {
 protected:
  /// A solve must stop at once, and name the row too.
  void expect_fault(const preconditioner& m, multigrid_status status, size_type row) {
    EXPECT_EQ(m.diagnose(exec()), (multigrid_diagnosis{status, row}));
    const outcome found = solve(sound, m, draw(sound.rows));
    EXPECT_EQ(found.status, krylov_status::bad_preconditioner);
    EXPECT_EQ(found.bad_row, row);
    EXPECT_EQ(found.x, numbers(sound.rows));
  }

  [[nodiscard]] reference_matrix<> with_entry(std::int64_t i, std::int64_t j, double value) const {
    auto changed = sound;
    changed.entries[{i, j}] = changed.entries[{j, i}] = value;
    return changed;
  }

  const reference_matrix<> sound = laplacian({8, 6, 1});
};

TEST_F(MultigridFailure, NamesTheRowOfABadDiagonal) {
  const auto absent = sound.where([](auto i, auto j) { return i != 21 || j != 21; });
  const auto empty = sound.where([](auto i, auto j) { return i != 21 && j != 21; });
  for (const size_type coarse_size : {few, sound.rows}) {
    for (const auto& a : {absent, empty, with_entry(21, 21, 0), with_entry(21, 21, -4)}) {
      expect_fault(set_up(a, {.coarse_size = coarse_size}), multigrid_status::bad_diagonal, 21);
    }
  }
  // The entries are positive, but the block is not positive definite.
  expect_fault(set_up(with_entry(20, 21, 5), {.block_size = 2, .coarse_size = few}),
               multigrid_status::bad_diagonal, 21);
}

TEST_F(MultigridFailure, NamesTheRowOfAValueThatIsNotFinite) {
  for (const size_type coarse_size : {few, sound.rows}) {
    for (const double value : {nan, inf}) {
      for (const std::int64_t column : {21, 29}) {
        expect_fault(set_up(with_entry(21, column, value), {.coarse_size = coarse_size}),
                     multigrid_status::not_finite, 21);
      }
    }
  }
}

TEST_F(MultigridFailure, RecoversFromABadRefreshButNotFromABadSetUp) {
  preconditioner m = set_up(sound);
  const numbers x = draw(sound.rows);
  const numbers first = cycle(m, x);
  refresh(m, with_entry(13, 13, 0));
  expect_fault(m, multigrid_status::bad_diagonal, 13);
  refresh(m, with_entry(13, 14, nan));
  expect_fault(m, multigrid_status::not_finite, 13);
  refresh(m, sound);
  EXPECT_EQ(m.diagnose(exec()), multigrid_diagnosis{});
  EXPECT_TRUE(same_bits(cycle(m, x), first));

  m = set_up(with_entry(13, 13, 0));
  EXPECT_TRUE(fails_with([&] { refresh(m, sound); }, "the set-up failed", "make a new multigrid"));
}

// The cycle stays positive definite, so the solver can blame the matrix.
TEST_F(MultigridFailure, AnIndefiniteMatrixIsCalledSo) {
  auto a = laplacian({16, 16, 1});
  for (std::int64_t i = 0; i < a.rows; ++i) {
    a.entries[{i, i}] -= 0.5;
  }
  for (const size_type coarse_size : {size_type{1}, size_type{60}}) {
    const preconditioner m = set_up(a, {.coarse_size = coarse_size});
    EXPECT_EQ(solve(a, m, draw(a.rows)).status, krylov_status::indefinite);
  }
}

TEST_F(MultigridFailure, RefusesBadArguments) {
  const auto refuses = [&](const multigrid_options& options, const char* message) {
    return fails_with([&] { set_up(sound, options); }, message);
  };
  EXPECT_TRUE(refuses({.block_size = 0}, "block_size must be from 1 to 32, but is 0"));
  EXPECT_TRUE(refuses({.block_size = 48}, "block_size must be from 1 to 32, but is 48"));
  EXPECT_TRUE(refuses({.block_size = 5}, "block_size is 5, which does not divide the 48 rows"));
  EXPECT_TRUE(refuses({.strength_threshold = nan}, "at least 0 and below 1"));
  EXPECT_TRUE(refuses({.coarse_size = 0}, "coarse_size must be from 1 to 2048, but is 0"));
  EXPECT_TRUE(refuses({.coarse_size = 2049}, "coarse_size must be from 1 to 2048, but is 2049"));
  EXPECT_TRUE(fails_with([&] { set_up({2, 3}); }, "must be square, but is 2 x 3"));
  EXPECT_TRUE(fails_with([&] { set_up(sound.lower()); }, "one triangle"));
  EXPECT_TRUE(fails_with([&] { set_up(sound.lower().transposed()); }, "one triangle"));

  numbers modes(33 * sound.rows, 1);
  EXPECT_TRUE(fails_with([&] { set_up(sound, {}, modes); }, "1 to 32 columns, but has 33"));
  modes.resize(2 * sound.rows);
  modes[sound.rows + 7] = inf;
  EXPECT_TRUE(fails_with([&] { set_up(sound, {}, modes); }, "entry (7, 1) of modes is not finite"));

  const auto a = matrix_on(exec(), sound);
  const auto table = vector_on(exec(), modes);
  EXPECT_TRUE(fails_with([&] { multigrid{exec(), view(a), dense_view{view(table), 47, 1}}; },
                         "modes has 47 rows, but the matrix has 48"));
  const auto oblong = to_block_csr(exec(), view(a), {2, 3});
  EXPECT_TRUE(fails_with([&] { multigrid{exec(), view(oblong)}; }, "square, but are 2 x 3"));
  const auto pairs = to_block_csr(exec(), view(a), {2, 2});
  EXPECT_TRUE(fails_with([&] { multigrid{exec(), view(pairs), {.block_size = 3}}; },
                         "block_size is 3, but the matrix has blocks of 2 x 2"));

  const auto offsets = to_buffer(exec(), std::vector{0, 1, 2});
  const auto columns = to_buffer(exec(), std::vector{0, 9});
  const csr_view broken{2, 2, view(offsets), view(columns), view(table).subview(0, 2)};
  EXPECT_TRUE(fails_with([&] { multigrid{exec(), broken}; }, "multigrid", "row 1"));
}

TEST_F(MultigridFailure, RefusesMisuseOfItsCalls) {
  preconditioner m = set_up(sound);
  auto x = vector_on(exec(), numbers(sound.rows));
  auto y = vector_on(exec(), numbers(sound.rows));
  auto bytes = make_buffer<std::byte>(exec(), 8);
  EXPECT_TRUE(fails_with([&] { cycle(m, numbers(3)); }, "y has 3 elements, but 48 are needed"));
  EXPECT_TRUE(fails_with([&] { m(exec(), view(x), view(x)); }, "overlap"));
  EXPECT_TRUE(fails_with([&] { m(exec(), view(x), view(y), view(bytes)); }, "workspace has 8"));
  EXPECT_TRUE(fails_with([&] { refresh(m, laplacian({6, 8, 1})); }, "another pattern"));
  const auto a = matrix_on(exec(), sound);
  const auto pairs = to_block_csr(exec(), view(a), {2, 2});
  EXPECT_TRUE(fails_with([&] { m.refresh(exec(), view(pairs)); }, "are 2 x 2, but were 1 x 1"));

  const numbers side = draw(sound.rows);
  const numbers first = cycle(m, side);
  const preconditioner taken = std::move(m);
  EXPECT_TRUE(same_bits(cycle(taken, side), first));
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(fails_with([&] { cycle(m, side); }, "moved from"));
}

TEST_F(MultigridFailure, LeaksNothingWhenMemoryRunsOut) {
  const auto a = matrix_on(exec(), laplacian({8, 1, 1}));
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& counted) {
    EXPECT_EQ((multigrid{counted, view(a), {.coarse_size = 4}}.levels().size()), 2U);
  });
}

}  // namespace
}  // namespace saddle::test
