// Known matrices, limits and errors of kkt::newton_system.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include <saddle/batched.hpp>
#include <saddle/kkt.hpp>

#include "kkt/newton_case.hpp"
#include "support/resource_checks.hpp"

namespace saddle::test {
namespace {

class NewtonSystem : public executor_test {
 protected:
  /// Every variable and slack has a lower bound alone, one unit away.
  static plain_problem bounded_below(const cell_list& hessian, const cell_list& jacobian) {
    return {hessian,
            jacobian,
            numbers(hessian.rows),
            numbers(hessian.rows, no_bound),
            numbers(jacobian.rows),
            numbers(jacobian.rows, no_bound)};
  }

  /// The condensed values, where `sigma` is the barrier and then the constraints' weights.
  numbers condensed_values(const plain_problem& problem, const numbers& hessian,
                           const numbers& jacobian, const numbers& sigma) {
    auto system = plan_system(exec(), kkt::form::condensed{}, problem);
    const numbers unread(sigma.size(), never_read);
    const uploaded_iterates<double> at{
        exec(), {{hessian, jacobian, numbers(sigma.size(), 1), unread, sigma, unread, {}, {}, {}}}};
    system.refresh(exec(), at.iterate());
    return to_host(exec(), system.values());
  }

  const plain_problem problem = exact_case().first;
  const plain_iterate values = exact_case().second;
};

TEST_F(NewtonSystem, TheCondensedMatrixOfTheExactCase) {
  auto system = plan_system(exec(), kkt::form::condensed{}, problem);
  const uploaded_iterates<double> at{exec(), {values}};
  system.refresh(exec(), at.iterate(), at.shifts());
  EXPECT_TRUE(
      is_csr(exec(), system.matrix(), {0, 1, 3, 6}, {0, 0, 1, 0, 1, 2}, {6, -1, 5, 1, 1, 0}));
  const auto rhs = converted<double>(exec(), values.rhs);
  auto reduced = make_buffer<double>(exec(), 3);
  system.reduce(exec(), system.split(view(rhs)), view(reduced));
  EXPECT_EQ(to_host(exec(), reduced), (numbers{7, 12, 3}));
}

TEST_F(NewtonSystem, CondensesWithAWeightAndMergesDuplicatesFirst) {
  EXPECT_EQ(condensed_values(bounded_below(problem.hessian, {1, 2, {{0, 0}, {0, 1}}}), {2, 1, 3},
                             {1, 4}, {10.5, 20.5, 2}),
            (numbers{14.5, 9, 55.5}));
  EXPECT_EQ(condensed_values(bounded_below({1, 1}, {1, 1, {{0, 0}, {0, 0}}}), {}, {1, 2}, {0, 1}),
            (numbers{9}));
}

TEST_F(NewtonSystem, OneVariableInEveryConstraint) {
  const int m = on_cuda && !large_tests_wanted() ? 100'000 : 1'000'000;
  cell_list jacobian{m, 1};
  for (int row = 0; row < m; ++row) {
    jacobian.add(row, 0);
  }
  EXPECT_EQ(condensed_values(bounded_below({1, 1}, jacobian), {}, numbers(m, 3), numbers(m + 1, 2)),
            (numbers{18.0 * m + 2}));
}

TEST_F(NewtonSystem, ADenseRowIsRefusedBeforeTheLargeAllocation) {
  constexpr int n = 70'000;
  cell_list jacobian{2, n};
  for (int column = 0; column < n; ++column) {
    jacobian.add(1, column);
  }
  plain_problem dense = bounded_below({n, n}, jacobian);
  counting_resource<space> counter{exec().resource()};
  const executor_type on = exec_with(counter);
  EXPECT_TRUE(fails_with([&] { plan_system(on, kkt::form::condensed{}, dense); },
                         "2450035000 terms", "32-bit offsets",
                         "Jacobian row, 1, has 70000 entries"));
  EXPECT_TRUE(fails_with([&] { plan_system(on, kkt::form::dense_augmented{}, dense); },
                         "70004 x 70004", "term_limit"));

  const auto triplets = upload(on, jacobian, numbers(n));
  const kkt::model_pattern<space> model{{n, n, {}, {}}, triplets.pattern()};
  const product_size size =
      kkt::size_of_matrix(on, kkt::form::condensed{}, model, kkt::bounds<double, space>{});
  EXPECT_EQ(size.terms, 2'450'035'000);
  EXPECT_EQ(size.least_entries, 2'450'035'000);
  EXPECT_EQ(size.most_entries, 2'450'035'000);
  EXPECT_LT(counter.peak_bytes(), 32U << 20);

  dense.constraint_upper[1] = 0;  // an equality that is kept has no products
  EXPECT_EQ(plan_system(exec(), kkt::form::condensed{}, dense).matrix().entry_count(), 2 * n + 1);
}

TEST_F(NewtonSystem, TheLayoutDescribesTheBounds) {
  const plain_problem mixed{{2, 2}, {3, 2}, {4, -no_bound}, {4, 1}, {-200, 0, 0.5}, {-200, 1, 0.5}};
  const auto kept = plan_system(exec(), kkt::form::augmented{}, mixed);
  const auto& layout = kept.layout();
  EXPECT_EQ(to_host(exec(), layout.lower()), (numbers{4, -HUGE_VAL, 0}));
  EXPECT_EQ(to_host(exec(), layout.has_lower()), (std::vector{false, false, true}));
  EXPECT_EQ(to_host(exec(), layout.has_upper()), (std::vector{false, true, true}));
  EXPECT_EQ(to_host(exec(), layout.is_fixed()), (std::vector{true, false, false}));
  EXPECT_EQ(to_host(exec(), layout.slack_rows()), (std::vector{1}));
  EXPECT_EQ(to_host(exec(), layout.equality_rows()), (std::vector{0, 2}));
  const auto lifted = plan_system(exec(), kkt::form::lifted{0.25}, mixed);
  EXPECT_EQ(to_host(exec(), lifted.layout().upper()), (numbers{4, 1, -150, 1, 0.75}));
}

TEST_F(NewtonSystem, RefusesABadModel) {
  const auto refuses = [&](auto form, auto change, const char* message, kkt::options how = {}) {
    plain_problem changed = problem;
    change(changed);
    return fails_with([&] { plan_system(exec(), form, changed, how); }, message);
  };
  const kkt::form::augmented k2;
  const auto as_it_is = [](plain_problem& /*unchanged*/) {};
  EXPECT_TRUE(
      refuses(k2, [](auto& p) { p.variable_lower[0] = 6; }, "variable 0, which are 6 and 5"));
  EXPECT_TRUE(refuses(k2, [](auto& p) { p.constraint_upper[1] = never_read; }, "constraint 1"));
  EXPECT_TRUE(refuses(k2, [](auto& p) { p.constraint_lower[1] = no_bound; }, "constraint 1"));
  EXPECT_TRUE(refuses(k2, [](auto& p) { p.variable_upper.push_back(1); }, "variable_upper has 3"));
  EXPECT_TRUE(
      refuses(k2, [](auto& p) { p.jacobian.add(2, 0); }, "Jacobian triplet 4 is at (2, 0)"));
  EXPECT_TRUE(refuses(k2, [](auto& p) { p.hessian.add(0, -1); }, "Hessian triplet 3"));
  EXPECT_TRUE(refuses(k2, [](auto& p) { p.hessian.add(0, 1); }, "above the diagonal"));
  EXPECT_TRUE(refuses(k2, as_it_is, "scenarios must be", {.scenarios = 0}));
  EXPECT_TRUE(refuses(kkt::form::normal{}, as_it_is, "triplet 1 is off the diagonal"));
  EXPECT_TRUE(refuses(kkt::form::lifted{0}, as_it_is, "tolerance must be positive"));
  EXPECT_TRUE(refuses(kkt::form::penalized{-1}, as_it_is, "gamma must be positive"));
  EXPECT_TRUE(refuses(kkt::form::condensed{}, as_it_is, "term_limit of 2", {.term_limit = 2}));
}

TEST_F(NewtonSystem, RefusesBadArraysAndKeepsItsMatrix) {
  auto system = plan_system(exec(), kkt::form::augmented{}, problem);
  const uploaded_iterates<double> at{exec(), {values}};
  auto rhs = converted<double>(exec(), values.rhs);
  const auto parts = system.split(view(rhs));
  auto reduced = make_buffer<double>(exec(), system.order());
  EXPECT_TRUE(
      fails_with([&] { system.reduce(exec(), parts, view(reduced)); }, "refresh must come"));
  system.refresh(exec(), at.iterate());
  const auto before = to_host(exec(), system.values());

  auto short_one = at.iterate();
  short_one.upper_gap = short_one.upper_gap.subview(0, 2);
  EXPECT_TRUE(fails_with([&] { system.refresh(exec(), short_one); }, "upper_gap has 2 elements"));
  EXPECT_TRUE(fails_with([&] { system.regularize(exec(), {.primal = parts.dual}); },
                         "primal shift has 2 elements, but 1 or 3"));
  EXPECT_TRUE(fails_with([&] { system.reduce(exec(), parts, view(rhs).subview(0, 5)); },
                         "reduced overlaps"));
  EXPECT_TRUE(
      fails_with([&] { system.recover(exec(), parts, view(reduced), parts); }, "step overlaps"));
  EXPECT_TRUE(fails_with([&] { return system.split(view(reduced)); }, "has 5 elements, but 11"));
  EXPECT_TRUE(fails_with([&] { return system.matrix(1); }, "scenario 1 is not among"));
  auto overwritten = at.iterate();
  overwritten.lower_gap = view(reduced).subview(0, 3);
  EXPECT_TRUE(same_bits(to_host(exec(), system.values()), before));

  saddle::copy(exec(), at.iterate().lower_gap, view(reduced).subview(0, 3));
  const auto refresh = [&] { system.refresh(exec(), overwritten); };
  refresh();
  EXPECT_TRUE(fails_with([&] { system.reduce(exec(), parts, view(reduced)); },
                         "reduced overlaps the iterate"));
  const auto heir = std::move(system);
  EXPECT_TRUE(fails_with(refresh, "moved from"));
}

TEST_F(NewtonSystem, EachScenarioMayHaveItsOwnShift) {
  // As many scenarios as rows, so that the length alone could not tell the two apart.
  auto system =
      plan_system(exec(), kkt::form::augmented{}, bounded_below({2, 2}, {0, 2}), {.scenarios = 2});
  const auto ones = converted<double>(exec(), numbers(4, 1));
  const auto shifts = converted<double>(exec(), {10, 20});
  system.refresh(exec(), {{}, {}, view(ones), view(ones), view(ones), view(ones)},
                 {.primal = kkt::per_scenario{view(shifts)}});
  EXPECT_EQ(to_host(exec(), system.values()), (numbers{11, 11, 21, 21}));
  system.regularize(exec(), {.primal = view(shifts)});
  EXPECT_EQ(to_host(exec(), system.values()), (numbers{11, 21, 11, 21}));
}

TEST_F(NewtonSystem, ADenseFormGoesStraightToTheBatchedSolver) {
  auto system = plan_system(exec(), kkt::form::dense_condensed{}, problem, {.scenarios = 2});
  const uploaded_iterates<double> at{exec(), {values, values}};
  const auto rhs = converted<double>(exec(), part_by_part(problem, {values.rhs, values.rhs}));
  auto reduced = make_buffer<double>(exec(), 2 * system.order());
  auto status = make_buffer<int>(exec(), 2);
  auto inertias = make_buffer<batched::inertia>(exec(), 2);
  system.refresh(exec(), at.iterate(), at.shifts());
  system.reduce(exec(), system.split(view(rhs)), view(reduced));
  batched::solve(exec(), batched::ldlt{}, system.matrix(),
                 batch_view{view(reduced), 2, system.order(), 1}, view(status),
                 {.inertia = view(inertias)});
  EXPECT_TRUE(close_to(to_host(exec(), reduced), {1, 2, 3, 1, 2, 3}, 1e-14));
  EXPECT_TRUE(to_host(exec(), inertias).back() == system.expected_inertia());
}

TEST_F(NewtonSystem, RowMaximaOfTriplets) {
  const auto jacobian = triplets_of(
      exec(), 4, 2, {{1, 1, -3}, {3, 2, 2}, {3, 2, -5}, {3, 1, 4}, {-1, 1, 9}, {4, 1, never_read}});
  const auto maxima = to_host(
      exec(),
      kkt::row_maxima(exec(), view(jacobian), {.base = index_base::one, .skip_negative = true}));
  EXPECT_EQ(numbers(maxima.begin(), maxima.begin() + 3), (numbers{3, 0, 5}));
  EXPECT_TRUE(std::isnan(maxima.at(3)));
}

TEST_F(NewtonSystem, QueriesSurviveEachFailedAllocation) {
  const auto jacobian = triplets_of(exec(), 2, 2, {{1, 0, 2}, {1, 1, -3}, {1, 0, 1}});
  const kkt::model_pattern<space> model{{2, 2, {}, {}}, jacobian.pattern()};
  const kkt::bounds<double, space> none{};
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& on) {
    EXPECT_EQ(to_host(exec(), kkt::row_maxima(on, view(jacobian))), (numbers{0, 3}));
    EXPECT_EQ(kkt::size_of_matrix(on, kkt::form::condensed{}, model, none).terms, 3);
  });
}

}  // namespace
}  // namespace saddle::test
