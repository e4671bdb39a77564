// Batches of LU.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "../../benchmarks/direct/power_flow_jacobians.hpp"
#include "direct/batch_test.hpp"
#include "direct/lu_reference.hpp"
#include "support/matrix_file.hpp"

namespace saddle::test::factoring::batches {
namespace {

template <class T>
struct square_member {
  std::vector<int> offsets{0};
  std::vector<int> columns;
  std::vector<T> values;

  [[nodiscard]] int order() const { return static_cast<int>(offsets.size() - 1); }

  [[nodiscard]] dense_matrix<T> dense(matrix_form form = matrix_form::as_stored) const {
    dense_matrix<T> rows(order(), std::vector<T>(order()));
    for (int i = 0; i < order(); ++i) {
      for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
        T& entry = form == matrix_form::as_stored ? rows[i][columns[k]] : rows[columns[k]][i];
        entry = values[k];
        if constexpr (complex_scalar<T>) {
          entry = form == matrix_form::conjugate_transposed ? std::conj(entry) : entry;
        }
      }
    }
    return rows;
  }

  /// max |b - A x| / max (|A| |x| + |b|), in the given units.
  [[nodiscard]] long double unscaled_error(const numbers& b, const numbers& x) const {
    long double largest_residual = 0;
    long double largest_bound = 0;
    for (int i = 0; i < order(); ++i) {
      long double residual = b[i];
      long double bound = std::fabs(b[i]);
      for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
        const long double term = static_cast<long double>(values[k]) * x[columns[k]];
        residual -= term;
        bound += std::fabs(term);
      }
      largest_residual = std::max(largest_residual, std::fabs(residual));
      largest_bound = std::max(largest_bound, bound);
    }
    return largest_residual / largest_bound;
  }
};

template <class T>
T drawn_number(random_draws& draws) {
  if constexpr (complex_scalar<T>) {
    return {draws.between(-1, 1), draws.between(-1, 1)};
  } else {
    return draws.between(-1, 1);
  }
}

/// The pattern is not symmetric. Each row has one dominant entry, away from the diagonal, and its
/// own unit.
template <class T>
std::vector<square_member<T>> shuffled_members(random_draws& draws, int order, double density,
                                               int count) {
  std::vector<square_member<T>> members(count);
  const int shift = draws.below(order);
  for (int i = 0; i < order; ++i) {
    const double unit = std::pow(4, draws.below(5));
    for (int j = 0; j < order; ++j) {
      const bool dominates = j == (order - 1 - i + shift) % order;
      if (dominates || draws.chance(density)) {
        for (square_member<T>& member : members) {
          member.columns.push_back(j);
          member.values.push_back(unit *
                                  (drawn_number<T>(draws) + (dominates ? 4 + density * order : 0)));
        }
      }
    }
    for (square_member<T>& member : members) {
      member.offsets.push_back(static_cast<int>(member.columns.size()));
    }
  }
  return members;
}

class LuBatch : public batch_test {
 protected:
  template <class T>
  auto batch_of(const square_member<T>& a, size_type count, const lu_options& options = {}) const {
    const csr_matrix<T, space> given{a.order(), a.order(), to_buffer(exec(), a.offsets),
                                     to_buffer(exec(), a.columns), to_buffer(exec(), a.values)};
    sparse_lu<T, space> solver{exec(), options};
    solver.analyse(exec(), given.pattern());
    solver.factor(exec(), view(given));
    return solver.batch(exec(), count);
  }

  template <class Batch, class T>
  void expect_each_form_solved(Batch& many, const square_member<T>& a, int member,
                               double tolerance) const {
    random_draws draws{9};
    std::vector<T> b(a.order());
    std::ranges::generate(b, [&] { return drawn_number<T>(draws); });
    for (const matrix_form form :
         {matrix_form::as_stored, matrix_form::transposed, matrix_form::conjugate_transposed}) {
      EXPECT_TRUE(
          is_near(solve_all(many, b, form)[member], dense_solution(a.dense(form), b), tolerance))
          << "member " << member << ", form " << static_cast<int>(form);
    }
  }

  /// The second member's first pivot is zero, and the third is singular.
  template <class T>
  void expect_repairs(T unit) {
    const auto two_by_two = [&](double a, double b, double c, double d) {
      return square_member<T>{{0, 2, 4}, {0, 1, 0, 1}, {a * unit, b * unit, c * unit, d * unit}};
    };
    const std::vector members{two_by_two(400, 1, 2, 3), two_by_two(0, 1, 2, 0),
                              two_by_two(1, 2, 3, 6), two_by_two(1, HUGE_VAL, 0, 1)};
    auto many = batch_of(members[0], 4);
    EXPECT_EQ(refactor_all(many, members),
              (std::vector{verified, unverified, unverified, not_finite}));
    EXPECT_TRUE(std::isnan(std::real(solve_all(many, std::vector<T>(2, unit))[1][0])));
    EXPECT_EQ(repair(many), repaired_and_singular(1, 1));
    EXPECT_EQ(to_host(exec(), status_), (std::vector{verified, verified, singular, not_finite}));
    expect_each_form_solved(many, members[0], 0, 1e-15);
    expect_each_form_solved(many, members[1], 1, 1e-15);
  }
};

TEST_F(LuBatch, MatchesADenseSolveWithAndWithoutRefinement) {
  for (int seed = 0; seed < (on_cuda ? 3 : 24); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    // The first is dense, with sums long enough for a launch of their own on a GPU.
    const int order = seed == 0 ? 151 : 1 + draws.below(60);
    const int count = seed == 0 ? 2 : 9;
    const auto members = shuffled_members<double>(draws, order, seed == 0 ? 1 : 2.0 / order, count);
    auto many = batch_of(members[0], count, {.refinement_steps = seed % 2 * 3});
    ASSERT_EQ(refactor_all(many, members), std::vector(count, verified));
    expect_each_form_solved(many, members[count - 1], count - 1, 1e-13);
  }
}

TEST_F(LuBatch, TakesComplexNumbers) {
  random_draws draws{1};
  const auto members = shuffled_members<std::complex<double>>(draws, 30, 0.1, 3);
  auto many = batch_of(members[0], 3, {.refinement_steps = 0});
  ASSERT_EQ(refactor_all(many, members), std::vector(3, verified));
  expect_each_form_solved(many, members[2], 2, 1e-13);
  expect_repairs(std::complex<double>{0.5, -2});
}

TEST_F(LuBatch, RepairsWhatOtherPivotsCanFactor) {
  expect_repairs(1.0);
}

/// A Markov chain with a drift: its rows sum to `leak`, and rounding lifts its last pivot.
TEST_F(LuBatch, DoesNotVerifyASingularMemberThatHasNoSmallPivot) {
  const auto chain = [](double leak, double left, double right) {
    constexpr int order = 20;
    square_member<double> a{{0}, {}, {}};
    for (int row = 0; row < order; ++row) {
      const double back = row > 0 ? left : 0;
      const double forth = row < order - 1 ? right : 0;
      for (int column = std::max(row - 1, 0); column < std::min(row + 2, order); ++column) {
        a.columns.push_back(column);
        a.values.push_back(column < row ? -back : column > row ? -forth : back + forth + leak);
      }
      a.offsets.push_back(static_cast<int>(a.columns.size()));
    }
    return a;
  };
  const std::vector members{chain(1, 0.7, 0.1), chain(0, 0.7, 0.1), chain(0, 0.1, 0.7)};
  auto many = batch_of(members[0], 3);
  EXPECT_EQ(refactor_all(many, members), (std::vector{verified, unverified, unverified}));
}

/// Each row sums to zero, but for rounding.
TEST_F(LuBatch, VerifiesNoneOfManySingularMembers) {
  random_draws draws{4};
  const int count = on_cuda ? 64 : 4000;
  auto members = shuffled_members<double>(draws, 12, 0.5, count);
  auto many = batch_of(members[0], count);
  for (square_member<double>& a : members) {
    for (int row = 0; row < a.order(); ++row) {
      const auto first = a.values.begin() + a.offsets[row];
      *first = -std::accumulate(first + 1, a.values.begin() + a.offsets[row + 1], 0.0);
    }
  }
  EXPECT_EQ(refactor_all(many, members), std::vector(count, unverified));
}

/// A batch with no scales, and its pivots on the diagonal in their order.
class LuBorder : public batch_test {
 protected:
  using source = detail::direct::batch::source;

  struct outcome {
    std::vector<int> status;
    /// Of the first member, and meaningless if the probe ran.
    double border_result;
  };

  static void add_entry(source& pattern, int row, int column) {
    pattern.entries.push_back({row, column, static_cast<int>(pattern.slot_count++)});
    pattern.slot_scales.push_back(1);
  }

  [[nodiscard]] outcome refactor(source pattern, int order, const numbers& values) const {
    namespace batch = detail::direct::batch;
    pattern.rows = pattern.columns = natural_order(order);
    const size_type count = std::ssize(values) / pattern.slot_count;
    const batch::batch_plan plan{pattern, {}, 1, batch::backend<space>::tuned, "test"};
    batch::lane_factors<batch::family<false, false>, space> lanes{exec(), plan, count};
    const auto given = to_buffer(exec(), values);
    auto status = make_buffer<int>(exec(), count);
    lanes.refactor(exec(), given.data(), status.data(), nullptr);
    const numbers border = lanes.fetch(exec(), 0, plan.layout().upper, 2 * size_type{order});
    double result = lanes.arrays().plan.weighted_probe;
    for (std::size_t k = 0; k < border.size(); k += 2) {
      result -= border[k] * border[k + 1];
    }
    return {to_host(exec(), status), result};
  }
};

/// A wrong border would only cost time, as the probe would then run.
TEST_F(LuBorder, SparesASoundMemberTheProbe) {
  constexpr int order = 70;
  random_draws draws{5};
  source pattern;
  numbers values;
  for (int row = 0; row < order; ++row) {
    for (int column = 0; column < order; ++column) {
      if (row == column || draws.chance(0.03)) {
        add_entry(pattern, row, column);
        values.push_back(draws.between(-1, 1) + (row == column ? 6 : 0));
      }
    }
  }
  const outcome found = refactor(pattern, order, values);
  EXPECT_NEAR(found.border_result, 0, 1e-13);
  EXPECT_EQ(found.status, std::vector{verified});
}

/// The identity, but for two parallel columns whose weights in the border cancel.
TEST_F(LuBorder, DoesNotVerifyAMemberWhoseNullVectorItCannotSee) {
  constexpr int order = 5000;
  constexpr std::array twins{3200, 3399};
  const auto weight = [](int pivot) {
    return static_cast<float>(detail::direct::probe_start(order + pivot));
  };
  const double sign = weight(twins[0]) / weight(twins[1]);
  ASSERT_EQ(std::fabs(sign), 1);
  const auto is_twin = [&](int row) { return row == twins[0] || row == twins[1]; };
  source pattern;
  for (int row = 0; row < order; ++row) {
    add_entry(pattern, row, is_twin(row) ? twins[0] : row);
    if (is_twin(row)) {
      add_entry(pattern, row, twins[1]);
    }
  }
  random_draws draws{6};
  numbers values;
  for (int k = 0; k < 8 * order; ++k) {
    values.push_back(is_twin(k % order) ? draws.between(1, 2) : 1);
    if (is_twin(k % order)) {
      values.push_back(sign * values.back());
    }
  }
  EXPECT_EQ(refactor(pattern, order, values).status, std::vector(8, unverified));
}

TEST_F(LuBatch, RepairsAMemberInFarUnitsUnlessItsScaledValuesUnderflow) {
  const auto in_units = [](double unit) {
    return square_member<double>{{0, 2, 4}, {0, 1, 0, 1}, {3 * unit, unit, -unit, 0.7 * unit}};
  };
  const std::vector members{in_units(1e100), in_units(1e60), in_units(1e-50), in_units(1e-220)};
  auto many = batch_of(members[0], 4);
  EXPECT_EQ(refactor_all(many, members), (std::vector{verified, verified, unverified, unverified}));
  EXPECT_EQ(repair(many), repaired_and_singular(1, 0));
  EXPECT_EQ(to_host(exec(), status_), (std::vector{verified, verified, verified, unverified}));
  const auto x = solve_all(many, numbers{4, -0.3});
  EXPECT_NEAR(x[1][0] * 1e60, 1, 1e-14);
  EXPECT_NEAR(x[2][1] * 1e-50, 1, 1e-14);
  EXPECT_TRUE(all_nan(x[3]));
}

TEST_F(LuBatch, RefinesAMemberWithASmallPivot) {
  const auto with_corner = [](double corner) {
    return square_member<double>{{0, 2, 4}, {0, 1, 0, 1}, {corner, 0.3, 0.7, corner}};
  };
  const std::vector members{with_corner(1), with_corner(1e-9)};
  auto many = batch_of(members[0], 2);
  ASSERT_EQ(refactor_all(many, members), std::vector(2, verified));
  expect_each_form_solved(many, members[1], 1, 1e-15);
  auto unrefined = batch_of(members[0], 2, {.refinement_steps = 0});
  refactor_all(unrefined, members);
  EXPECT_FALSE(is_near(solve_all(unrefined, drawn(2))[1],
                       dense_solution(members[1].dense(), drawn(2)), 1e-12));
}

TEST_F(LuBatch, ReportsAnErrorThatItsSharedScalesWouldHide) {
  const int count = on_cuda ? 64 : 2000;
  random_draws draws{2};
  auto members = shuffled_members<double>(draws, 12, 0.25, count);
  for (square_member<double>& a : members) {
    for (double& value : a.values) {
      value *= std::pow(10, draws.between(-8, 8));
    }
  }
  auto many = batch_of(members[0], count);
  const std::vector<int> status = refactor_all(many, members);
  ASSERT_GT(std::ranges::count(status, verified), count / 10);
  const numbers b = drawn(12);
  const auto x = solve_all(many, b);
  const numbers reported = to_host(exec(), many.backward_errors());
  for (int member = 0; member < count; ++member) {
    if (status[member] == verified) {
      EXPECT_LT(members[member].unscaled_error(b, x[member]), 2 * reported[member] + 2e-14)
          << member;
    }
  }
}

TEST_F(LuBatch, FailsJustTheOutagesThatIsland) {
  const bench::power_flow_jacobians grid{on_cuda ? 40 : 80};
  const square_member<double> whole{grid.offsets(), grid.columns(), grid.values()};
  std::vector members(grid.line_count(), whole);
  for (int line = 0; line < grid.line_count(); ++line) {
    members[line].values = grid.values(line);
  }
  auto many = batch_of(whole, grid.line_count());
  const std::vector<int> status = refactor_all(many, members);
  const numbers b = drawn(grid.order());
  const auto x = solve_all(many, b);
  ASSERT_GT(std::ranges::count(status, unverified), 0);
  auto one = batch_of(whole, 1);
  for (int line = 0; line < grid.line_count(); ++line) {
    EXPECT_EQ(status[line] != verified, grid.islands(line)) << "line " << line;
    EXPECT_EQ(all_nan(x[line]), grid.islands(line)) << "line " << line;
    if (line % 13 == 5 && !grid.islands(line)) {
      EXPECT_TRUE(is_near(x[line], dense_solution(members[line].dense(), b)));
      refactor_all(one, std::vector{members[line]});
      EXPECT_TRUE(same_bits(solve_all(one, b)[0], x[line]));
    }
  }
}

TEST_F(LuBatch, SolvesPublicMatricesWithTheirSolversPivots) {
  if (!data_folder()) {
    GTEST_SKIP() << "set SADDLE_TEST_DATA to the folder of public matrices";
  }
  std::vector names{"matrices/west0479.mtx"};
  if (!on_cuda || large_tests_wanted()) {
    names.insert(names.end(), {"matrices/adder_dcop_05.mtx", "matrices/cryg2500.mtx",
                               "more/matrices/rajat19.mtx"});
  }
  for (const char* const name : names) {
    const auto [list, values] = read_triplets(data_folder().value_or("") / name);
    square_problem given{static_cast<int>(list.rows), {}};
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto [row, column] = list.cells[k];
      given.entries.push_back({static_cast<int>(row), static_cast<int>(column), values[k]});
    }
    square_member<double> a{std::vector<int>(given.order + 1), {}, {}};
    given = given.canonical();
    for (const auto& [row, column, value] : given.entries) {
      a.columns.push_back(column);
      a.values.push_back(value.real());
      ++a.offsets[row + 1];
    }
    std::partial_sum(a.offsets.begin(), a.offsets.end(), a.offsets.begin());
    auto many = batch_of(a, 1);
    ASSERT_EQ(refactor_all(many, std::vector{a})[0], verified) << name;
    const numbers b = drawn(given.order);
    const numbers x = solve_all(many, b)[0];
    EXPECT_LT(
        backward_error(given, any_numbers(b.begin(), b.end()), any_numbers(x.begin(), x.end())),
        1e-13)
        << name;
  }
}

}  // namespace
}  // namespace saddle::test::factoring::batches
