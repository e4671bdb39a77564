// Multigrid across ranks, beside the serial one and beside plain references.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <saddle/distributed.hpp>
#include <saddle/multigrid.hpp>

#include "distributed/ranks_test.hpp"
#include "multigrid/problems.hpp"
#include "sparse/operations.hpp"

namespace saddle::test {
namespace {

class MultigridAcrossRanks : public ranks_test {
 protected:
  using spread_multigrid = mpi::multigrid<double, space>;
  using serial_multigrid = multigrid<double, space>;

  static constexpr bool on_host = std::same_as<space, host_space>;
  /// Levels of over 14 rows then stay spread out.
  static constexpr multigrid_options deep{.coarse_size = 2};

  struct problem {
    std::string name;
    reference_matrix<> a;
    multigrid_options options = deep;
    numbers modes = {};

    [[nodiscard]] size_type mode_count() const { return std::ssize(modes) / a.rows; }
  };

  template <class T = double>
  [[nodiscard]] mpi::matrix<T, space> spread(const reference_matrix<>& a, mpi::slice own) const {
    std::vector<int> rows;
    std::vector<int> columns;
    std::vector<T> values;
    for (const auto& [at, value] : a.entries) {
      rows.push_back(static_cast<int>(at.first));
      columns.push_back(static_cast<int>(at.second));
      values.push_back(static_cast<T>(value));
    }
    return distributed(a.rows, own, rows, columns, values);
  }

  [[nodiscard]] spread_multigrid across(const problem& given,
                                        const mpi::matrix<double, space>& a) const {
    if (given.modes.empty()) {
      return mpi::multigrid{exec(), a, given.options};
    }
    const mpi::slice own = a.owned_rows();
    numbers rows;
    for (size_type k = 0; k < given.mode_count(); ++k) {
      const numbers part = part_of(given.modes, {k * given.a.rows + own.first, own.size});
      rows.insert(rows.end(), part.begin(), part.end());
    }
    const auto modes = to_buffer(exec(), rows);
    return mpi::multigrid{exec(), a, dense_view{view(modes), own.size, given.mode_count()},
                          given.options};
  }

  [[nodiscard]] serial_multigrid serial(const problem& given) const {
    const auto a = csr_of(exec(), given.a);
    const auto modes = to_buffer(exec(), given.modes);
    return given.modes.empty()
               ? multigrid{exec(), view(a), given.options}
               : multigrid{exec(), view(a),
                           dense_view{view(modes), given.a.rows, given.mode_count()},
                           given.options};
  }

  template <class T = double, class Multigrid>
  [[nodiscard]] numbers own_cycle(const Multigrid& m, const numbers& x, mpi::slice own) const {
    const auto input = put_part(std::vector<T>(x.begin(), x.end()), own);
    auto y = make_buffer<T>(exec(), own.size);
    m(exec(), view(input), view(y));
    const auto found = to_host(exec(), y);
    return {found.begin(), found.end()};
  }

  [[nodiscard]] numbers cycle(const spread_multigrid& m, const numbers& x, mpi::slice own) const {
    return gathered(own_cycle(m, x, own));
  }

  [[nodiscard]] numbers cycle(const serial_multigrid& m, const numbers& x) const {
    return own_cycle(m, x, {0, std::ssize(x)});
  }

  /// Of conjugate gradients. If they converge, a plain product must confirm it.
  krylov_result solve(const reference_matrix<>& whole, const mpi::matrix<double, space>& a,
                      const spread_multigrid& m) const {
    const numbers b = whole.times(drawn(whole.rows, 3));
    const auto own_b = put_part(b, a.owned_rows());
    auto x = put_part(numbers(b.size()), a.owned_rows());
    conjugate_gradients solver{exec(), a.owned_row_count()};
    const krylov_result result =
        solver.solve(exec(), a, m, view(own_b), view(x), {.relative_tolerance = 1e-8});
    if (result.converged()) {
      EXPECT_LE(residual_of(whole, b, gathered(x)), 1.01e-8 * length(b));
    }
    return result;
  }

  static numbers drawn(size_type count, unsigned seed) {
    random_source source{seed};
    return whole_numbers(count, source);
  }

  /// Cycles read matrices in `float`, where a last bit of the eigenvalue can show.
  static void expect_close(const numbers& actual, const numbers& expected) {
    EXPECT_LE(length(plus(actual, -1, expected)), 1e-5 * length(expected));
  }

  static reference_matrix<> shuffled(const reference_matrix<>& a) {
    std::vector<std::int64_t> places(a.rows);
    std::iota(places.begin(), places.end(), 0);
    std::ranges::shuffle(places, std::mt19937{1});
    return a.moved(a.rows, a.rows, [&](auto i, auto j) { return std::pair{places[i], places[j]}; });
  }

  /// The simulator takes the first two, and one partition for each.
  static std::vector<problem> problems() {
    const lattice sheet{{6, 4, 1}};
    const auto is_coupled = [truss = clamped_truss(sheet, 2)](auto i, auto j) {
      return truss.entries.at({i, j}) != 0;
    };
    std::vector<problem> all{{"shuffled", shuffled(laplacian({on_host ? 24 : 14, 12, 1}))},
                             {"broken blocks",
                              clamped_truss(sheet, 2).where(is_coupled),
                              {.block_size = 2, .coarse_size = 4},
                              rigid_modes(sheet, 2)}};
    if (on_host) {
      const lattice beam{{12, 3, 3}};
      random_source source{7};
      all.insert(
          all.end(),
          {{"gathered at once", laplacian({6, 5, 1}), {.coarse_size = 8}},
           {"anisotropic", laplacian({6, 6, 10}, {1, 1e-3, 1})},
           {"singular", neumann_laplacian({7, 6, 5})},
           {"jumping",
            with_fixed(composite({8, 6, 6}, [](auto node) { return node / 20 % 3 == 0 ? 1e4 : 1; }),
                       [](auto node) { return node == 0; })},
           {"elastic",
            clamped_truss(beam, 3),
            {.block_size = 3, .coarse_size = 6},
            rigid_modes(beam, 3)},
           {"no locality", spring_network(400, source)},
           {"diagonal", diagonal_matrix(numbers(30, 2))},
           {"fewer nodes than ranks", clamped_truss({3, 1, 1}, 1), {.coarse_size = 1}}});
    }
    return all;
  }

  const reference_matrix<> sound = laplacian({8, 6, 1});
  const mpi::slice even = even_slice(sound.rows);
};

TEST_F(MultigridAcrossRanks, IsTheSerialCycleOnAnyPartition) {
  for (std::size_t turn = 0; const problem& given : problems()) {
    SCOPED_TRACE(given.name);
    const serial_multigrid expected = serial(given);
    const numbers u = drawn(given.a.rows, 1);
    const numbers v = drawn(given.a.rows, 2);
    auto slices = partitions(given.a.rows, given.options.block_size);
    if (!on_host) {
      slices = {slices[turn++ % slices.size()]};
    }
    for (const mpi::slice own : slices) {
      const auto a = spread(given.a, own);
      const spread_multigrid m = across(given, a);
      EXPECT_EQ(m.describe(), expected.describe());
      const numbers m_u = cycle(m, u, own);
      const numbers m_v = cycle(m, v, own);
      expect_close(m_u, cycle(expected, u));
      EXPECT_NEAR(inner(v, m_u), inner(u, m_v), 1e-6 * length(v) * length(m_u));
      if (on_host) {
        EXPECT_TRUE(solve(given.a, a, m).converged());
      }
    }
  }
}

TEST_F(MultigridAcrossRanks, TakesAsFewIterationsOnPoissonAsOneRank) {
  const std::int64_t side = on_host ? 16 : 5;
  const problem poisson{"", laplacian({side, side, side}), {.coarse_size = side}};
  const auto iterations = [&](mpi::slice own) {
    const auto a = spread(poisson.a, own);
    const krylov_result result = solve(poisson.a, a, across(poisson, a));
    EXPECT_TRUE(result.converged());
    return static_cast<double>(result.iterations);
  };
  const double on_one = iterations(partitions(poisson.a.rows).back());
  EXPECT_LE(on_one, 14);
  EXPECT_LE(iterations(even_slice(poisson.a.rows)), 1.3 * on_one);
}

TEST_F(MultigridAcrossRanks, ServesAnUnsymmetricPatternInFloatAndNoRows) {
  const problem lopsided{"", sound.where([](auto i, auto j) { return j != i + 8 || i % 3 != 0; })};
  const numbers x = drawn(sound.rows, 1);
  const mpi::multigrid in_float{exec(), spread<float>(lopsided.a, even), deep};
  expect_close(gathered(own_cycle<float>(in_float, x, even)), cycle(serial(lopsided), x));

  const auto nothing = spread({}, {0, 0});
  mpi::multigrid empty{exec(), nothing};
  empty.refresh(exec(), nothing);
  EXPECT_TRUE(empty.levels().empty());
  EXPECT_TRUE(empty.diagnose(exec()).ready());
  EXPECT_TRUE(cycle(empty, {}, {0, 0}).empty());
}

TEST_F(MultigridAcrossRanks, RefreshesAsTheSerialOneWithNoAllocationAndRepeatsItsBits) {
  const problem first = problems()[on_host ? 0 : 1];
  const mpi::slice own = partitions(first.a.rows, first.options.block_size).front();
  auto heavier = first.a;
  for (std::int64_t row = 0; row < heavier.rows; row += 3) {
    heavier.entries[{row, row}] *= 2;
  }
  const numbers x = drawn(heavier.rows, 1);
  const auto a = spread(first.a, own);
  spread_multigrid m = across(first, a);
  const numbers before = cycle(m, x, own);
  EXPECT_TRUE(same_bits(cycle(across(first, a), x, own), before));

  serial_multigrid expected = serial(first);
  const auto whole = csr_of(exec(), heavier);
  expected.refresh(exec(), view(whole));
  m.refresh(exec(), spread(heavier, own));
  expect_close(cycle(m, x, own), cycle(expected, x));

  const auto input = put_part(x, own);
  auto y = make_buffer<double>(exec(), own.size);
  counting_resource<space> counter{exec().resource()};
  m.refresh(exec_with(counter), a);
  const int reductions = mpi_calls.reductions;
  m(exec_with(counter), view(input), view(y));
  EXPECT_EQ(mpi_calls.reductions - reductions, rank_count() == 1 ? 0 : on_host ? 1 : 2);
  EXPECT_EQ(counter.allocations(), 0);
  EXPECT_TRUE(same_bits(gathered(y), before));
}

TEST_F(MultigridAcrossRanks, NamesTheGlobalRowOfAFault) {
  const auto with_entry = [&](std::int64_t i, std::int64_t j, double value) {
    auto changed = sound;
    changed.entries[{i, j}] = changed.entries[{j, i}] = value;
    return spread(changed, even);
  };
  const auto a = spread(sound, even);
  const auto expect_fault = [&](const spread_multigrid& m, multigrid_status status, size_type row) {
    EXPECT_TRUE((m.diagnose(exec()) == multigrid_diagnosis{status, row}));
    const krylov_result result = solve(sound, a, m);
    EXPECT_TRUE(result.status == krylov_status::bad_preconditioner);
    EXPECT_EQ(result.bad_row, row);
  };
  for (const multigrid_options& options : {deep, multigrid_options{.coarse_size = 8}}) {
    spread_multigrid failed{exec(), with_entry(29, 29, 0), options};
    expect_fault(failed, multigrid_status::bad_diagonal, 29);
    EXPECT_TRUE(fails_with([&] { failed.refresh(exec(), a); }, "the set-up failed"));
    if (!on_host) {
      break;
    }
    spread_multigrid m{exec(), a, options};
    m.refresh(exec(), with_entry(27, 35, std::numeric_limits<double>::quiet_NaN()));
    expect_fault(m, multigrid_status::not_finite, 27);
    m.refresh(exec(), a);
    EXPECT_TRUE(m.diagnose(exec()).ready());
    EXPECT_TRUE(solve(sound, a, m).converged());
  }
}

TEST_F(MultigridAcrossRanks, ThrowsOnEveryRankForTheMisuseOfOne) {
  const bool guilty = rank() == last_rank();
  const std::string culprit = failed_on(last_rank());
  const auto a = spread(sound, even);
  const auto refuses_modes = [&](size_type rows, size_type count, double value, const char* cause) {
    const auto modes = to_buffer(exec(), numbers(2 * sound.rows + 2, guilty ? value : 1));
    const size_type own_rows = guilty ? rows : even.size;
    const size_type own_count = guilty ? count : 1;
    const dense_view table{view(modes).subview(0, own_rows * own_count), own_rows, own_count};
    return fails_with([&] { return mpi::multigrid{exec(), a, table, deep}; }, culprit, cause);
  };
  EXPECT_TRUE(refuses_modes(even.size + 1, 1, 1, "rows, but the matrix has"));
  EXPECT_TRUE(refuses_modes(even.size, 1, HUGE_VAL, "of modes is not finite"));
  if (rank_count() > 1) {
    EXPECT_TRUE(refuses_modes(even.size, 2, 1, "the number of modes is 2, but is 1 on rank 0"));
    const multigrid_options differing{.coarse_size = guilty ? 9 : 2};
    EXPECT_TRUE(fails_with([&] { return mpi::multigrid{exec(), a, differing}; }, culprit,
                           "coarse_size is 9, but is 2 on rank 0"));
  }
  const auto odd =
      spread(diagonal_matrix(numbers(2 * rank_count() + 1, 1)), {2 * rank(), guilty ? 3 : 2});
  EXPECT_TRUE(fails_with([&] { return mpi::multigrid{exec(), odd, {.block_size = 2}}; }, culprit,
                         "does not divide the 3 rows"));
  EXPECT_TRUE(fails_with([&] { return mpi::multigrid{exec(), spread(sound.lower(), even)}; },
                         "one triangle"));

  spread_multigrid m{exec(), a, deep};
  const numbers x = drawn(sound.rows, 1);
  const numbers before = cycle(m, x, even);
  const auto thinner = spread(sound.where([](auto i, auto j) { return i != 47 || j != 39; }), even);
  EXPECT_TRUE(fails_with([&] { m.refresh(exec(), thinner); }, culprit, "another pattern"));
  const auto short_cycle = [&] {
    return own_cycle(m, x, {even.first, even.size - (guilty ? 1 : 0)});
  };
  EXPECT_TRUE(fails_with(short_cycle, culprit + "y has"));
  spread_multigrid kept;
  if (guilty) {
    kept = std::move(m);
  }
  // NOLINTNEXTLINE(bugprone-use-after-move): that is the misuse
  EXPECT_TRUE(fails_with([&] { return own_cycle(m, x, even); }, culprit, "moved from"));
  if (guilty) {
    m = std::move(kept);
  }
  EXPECT_TRUE(same_bits(cycle(m, x, even), before));
}

TEST_F(MultigridAcrossRanks, SurvivesEachFailedAllocationOfOneRank) {
  const auto a = spread(sound, even);
  const int step = !on_host ? 59 : rank_count() == 2 ? 1 : 17;
  expect_survives_failed_allocations(
      rank_count() / 2,
      [&](const executor_type& counted) {
        EXPECT_TRUE(mpi::multigrid(counted, a, deep).diagnose(counted).ready());
      },
      step);
}

}  // namespace
}  // namespace saddle::test
