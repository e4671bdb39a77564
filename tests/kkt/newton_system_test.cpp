// Known matrices, limits and errors of kkt::newton_system.

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <saddle/batched/in_thread.hpp>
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
  const kkt::form::condensed every_row{.longest_row = kkt::any_length};
  EXPECT_TRUE(fails_with([&] { plan_system(on, every_row, dense); }, "2450035000 terms",
                         "32-bit offsets", "Jacobian row, 1, has 70000 entries"));
  EXPECT_TRUE(fails_with([&] { plan_system(on, kkt::form::dense_augmented{}, dense); },
                         "70004 x 70004", "term_limit"));

  const auto triplets = upload(on, jacobian, numbers(n));
  const kkt::model_pattern<space> model{{n, n, {}, {}}, triplets.pattern()};
  const product_size size = kkt::size_of_matrix(on, every_row, model, kkt::bounds<double, space>{});
  EXPECT_EQ(size.terms, 2'450'035'000);
  EXPECT_EQ(size.least_entries, 2'450'035'000);
  EXPECT_EQ(size.most_entries, 2'450'035'000);
  EXPECT_LT(counter.peak_bytes(), 32U << 20);

  dense.constraint_upper[1] = 0;  // an equality that is kept has no products
  EXPECT_EQ(plan_system(exec(), every_row, dense).matrix().entry_count(), 2 * n + 1);
}

TEST_F(NewtonSystem, ARowIsKeptOutOnceItHasMoreThanAThousandEntries) {
  constexpr int n = 1002;
  cell_list jacobian{3, n};
  for (int column = 0; column < n - 1; ++column) {
    jacobian.add(0, column);
    jacobian.add(2, column + 1);
  }
  jacobian.add(1, 0, n);  // duplicates count once
  const auto system = plan_system(exec(), kkt::form::condensed{}, bounded_below({n, n}, jacobian));
  EXPECT_EQ(to_host(exec(), system.long_rows()), (std::vector{0, 2}));
  EXPECT_EQ(system.order(), n + 2);
  EXPECT_EQ(system.matrix().entry_count(), 3 * n);
  EXPECT_TRUE(system.expected_inertia() == (kkt::inertia{n, 2, 0}));

  const auto triplets = upload(exec(), jacobian, numbers(jacobian.size()));
  const kkt::model_pattern<space> model{{n, n, {}, {}}, triplets.pattern()};
  const kkt::bounds<double, space> none{};
  const product_size size = kkt::size_of_matrix(exec(), kkt::form::condensed{}, model, none);
  EXPECT_EQ(size.terms, 1);
  EXPECT_EQ(size.least_entries, n + 2);
  EXPECT_GE(size.most_entries, 3 * n);
  EXPECT_EQ(kkt::size_of_matrix(exec(), kkt::form::condensed{n - 1}, model, none).terms,
            (n - 1) * n + 1);
}

TEST_F(NewtonSystem, ALongRowMayHaveAnyWeight) {
  for (const double weight : {0.0, 1e-14, 1.0, 1e14}) {
    SCOPED_TRACE(::testing::Message() << "weight " << weight);
    plain_iterate given = values;
    given.delta = {0, 0};
    given.lower_gap[2] = 1 / std::sqrt(std::max(weight, 1e-14));
    given.lower_multiplier[2] = weight * given.lower_gap[2];
    auto system = plan_system(exec(), kkt::form::condensed{.longest_row = 1}, problem);
    const uploaded_iterates<double> at{exec(), {given}};
    const auto rhs = converted<double>(exec(), given.rhs);
    auto reduced = make_buffer<double>(exec(), 4);
    auto step = make_buffer<double>(exec(), system.vector_size());
    system.refresh(exec(), at.iterate(), at.shifts());
    system.reduce(exec(), system.split(view(rhs)), view(reduced));
    overwrite(exec(), view(reduced),
              solved(matrix_of(exec(), system, 0, kkt::triangle::lower), to_host(exec(), reduced)));
    system.recover(exec(), system.split(view(rhs)), view(reduced), system.split(view(step)));
    EXPECT_TRUE(close_to(to_host(exec(), step), full_newton_step(problem, given), 1e-13));
  }
}

TEST_F(NewtonSystem, LongRowsAreCountedAndSurviveEachFailedAllocation) {
  const kkt::form::condensed none_condensed{.longest_row = 0};
  counting_resource<space> counter{exec().resource()};
  const auto system = plan_system(exec_with(counter), none_condensed, problem);
  EXPECT_EQ(system.bytes(), counter.live_bytes());
  expect_survives_each_failed_allocation(
      exec(), [&](const executor_type& on) { plan_system(on, none_condensed, problem); });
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

TEST_F(NewtonSystem, ABoundIsInfiniteFromIpoptsValueOn) {
  const double finite = std::nextafter(1e19, 0.0);
  const plain_problem wide{{3, 3},  {1, 3}, {-1e19, -2e19, -finite}, {2e19, 1e19, finite},
                           {-1e19}, {1e19}};
  const auto system = plan_system(exec(), kkt::form::augmented{}, wide);
  const std::vector bounded{false, false, true, false};
  EXPECT_EQ(to_host(exec(), system.layout().has_lower()), bounded);
  EXPECT_EQ(to_host(exec(), system.layout().has_upper()), bounded);
  EXPECT_EQ(to_host(exec(), system.layout().upper()),
            (numbers{HUGE_VAL, HUGE_VAL, finite, HUGE_VAL}));
}

TEST_F(NewtonSystem, AFullHessianMayLoseNoTripletThatCounts) {
  const kkt::options full{.hessian = kkt::hessian_storage::full};
  const auto upper = triplets_of(exec(), 2, 2, {{0, 1, 1}});
  const kkt::model_pattern<space> model{upper.pattern(), {}};
  EXPECT_TRUE(fails_with(
      [&] {
        return kkt::size_of_matrix(exec(), kkt::form::condensed{}, model,
                                   kkt::bounds<double, space>{}, full);
      },
      "kkt::size_of_matrix", "none is at (1, 0)"));

  plain_problem one_fixed = bounded_below({2, 2, {{0, 1}}}, {0, 2});
  one_fixed.variable_upper[1] = 0;
  EXPECT_EQ(plan_system(exec(), kkt::form::augmented{}, one_fixed, full).matrix().entry_count(), 2);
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
  EXPECT_TRUE(refuses(kkt::form::condensed{-1}, as_it_is, "longest_row must not be negative"));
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
  EXPECT_TRUE(fails_with([&] { system.refresh(exec(), short_one); }, "upper_gap has 2 elements",
                         "but 3 are needed", "a slack for each inequality"));
  EXPECT_TRUE(fails_with([&] { system.regularize(exec(), {.primal = parts.dual}); },
                         "primal shift has 2 elements, but 1 or 3"));
  EXPECT_TRUE(fails_with([&] { system.reduce(exec(), parts, view(rhs).subview(0, 5)); },
                         "reduced overlaps"));
  EXPECT_TRUE(
      fails_with([&] { system.recover(exec(), parts, view(reduced), parts); }, "step overlaps"));
  EXPECT_TRUE(fails_with([&] { system.multiply_transposed(exec(), parts.dual, view(reduced)); },
                         "product has 5 elements, but 3"));
  const auto residual_of = [&](array_view<double, space> gradient) {
    system.dual_residual(exec(), gradient, parts.dual, parts.lower, parts.upper, parts.upper);
  };
  EXPECT_TRUE(fails_with([&] { residual_of(parts.primal); }, "gradient has 3 elements, but 2"));
  EXPECT_TRUE(fails_with([&] { residual_of(parts.dual); }, "z_upper overlaps the output"));
  EXPECT_TRUE(fails_with([&] { return system.split(view(reduced)); }, "has 5 elements, but 11"));
  EXPECT_TRUE(fails_with([&] { return system.matrix(1); }, "scenario 1 is not among"));
  EXPECT_TRUE(same_bits(to_host(exec(), system.values()), before));
}

TEST_F(NewtonSystem, RefusesEveryCallOnceMovedFrom) {
  auto system = plan_system(exec(), kkt::form::condensed{}, problem);
  const uploaded_iterates<double> at{exec(), {values}};
  system.refresh(exec(), at.iterate(), at.shifts());
  const auto heir = std::move(system);
  const auto refuses = [](const auto& call) { return fails_with(call, "moved from"); };
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_TRUE(refuses([&] { system.refresh(exec(), {}); }));
  EXPECT_TRUE(refuses([&] { system.regularize(exec(), {}); }));
  EXPECT_TRUE(refuses([&] { system.reduce(exec(), {}, {}); }));
  EXPECT_TRUE(refuses([&] { system.recover(exec(), {}, {}, {}); }));
  EXPECT_TRUE(refuses([&] { system.multiply(exec(), {}, {}); }));
  EXPECT_TRUE(refuses([&] { return system.matrix(); }));
  EXPECT_TRUE(refuses([&] { return system.values(); }));
  EXPECT_TRUE(refuses([&] { return system.layout().lower(); }));
  EXPECT_TRUE(refuses([&] { return system.split(array_view<double, space>{}); }));
  // NOLINTEND(bugprone-use-after-move)

  const auto rhs = converted<double>(exec(), values.rhs);
  auto reduced = make_buffer<double>(exec(), 3);
  heir.reduce(exec(), heir.split(view(rhs)), view(reduced));
  EXPECT_EQ(to_host(exec(), reduced), (numbers{7, 12, 3}));
}

TEST_F(NewtonSystem, AnOutputMayTakeThePlaceOfTheIterateOrOfAShift) {
  auto system = plan_system(exec(), kkt::form::condensed{}, problem);
  const uploaded_iterates<double> at{exec(), {values}};
  const auto rhs = converted<double>(exec(), values.rhs);
  auto gaps = converted<double>(exec(), values.lower_gap);
  auto shifts = converted<double>(exec(), {0, 0.25, 0});
  auto given = at.iterate();
  given.lower_gap = view(gaps);
  system.refresh(exec(), given, {.dual = view(shifts).subview(0, 2)});
  for (auto* output : {&gaps, &shifts, &gaps}) {
    system.reduce(exec(), system.split(view(rhs)), view(*output));
    EXPECT_EQ(to_host(exec(), *output), (numbers{7, 12, 3}));
  }
}

TEST_F(NewtonSystem, ThreadsShareItsConstCalls) {
  // One variable in every constraint, so that its sum needs scratch too.
  constexpr int m = 3000;
  cell_list jacobian{m, 1};
  for (int row = 0; row < m; ++row) {
    jacobian.add(row, 0);
  }
  auto system = plan_system(exec(), kkt::form::condensed{}, bounded_below({1, 1}, jacobian));
  const numbers ones(m + 1, 1);
  const uploaded_iterates<double> at{exec(),
                                     {{{}, numbers(m, 1), ones, ones, ones, ones, {}, {}, {}}}};
  system.refresh(exec(), at.iterate());

  const auto work = [this, &shared = std::as_const(system)](double scale, bool own_workspace) {
    const auto rhs = converted<double>(exec(), numbers(shared.vector_size(), scale));
    auto reduced = make_buffer<double>(exec(), 1);
    auto product = make_buffer<double>(exec(), shared.vector_size());
    auto bytes = make_buffer<std::byte>(exec(), shared.workspace_bytes());
    const auto workspace = own_workspace ? std::optional{view(bytes)} : std::nullopt;
    for (int turn = 0; turn < (on_cuda ? 5 : 100); ++turn) {
      shared.reduce(exec(), shared.split(view(rhs)), view(reduced), workspace);
      shared.multiply(exec(), shared.split(view(rhs)), shared.split(view(product)), workspace);
      ASSERT_EQ(to_host(exec(), reduced).front(), scale * (2 + 3 * m));
      ASSERT_EQ(to_host(exec(), product).front(), scale * (m - 1));
    }
  };
  const std::jthread threads[] = {std::jthread{work, 1, false}, std::jthread{work, 2, false},
                                  std::jthread{work, 3, true}};
}

TEST_F(NewtonSystem, RefusesABadWorkspace) {
  auto system = plan_system(exec(), kkt::form::condensed{}, problem);
  const uploaded_iterates<double> at{exec(), {values}};
  system.refresh(exec(), at.iterate());
  auto rhs = converted<double>(exec(), values.rhs);
  auto reduced = converted<double>(exec(), {1, 2, 3});
  auto bytes = make_buffer<std::byte>(exec(), system.workspace_bytes() + 1);
  const auto reduce_in = [&](array_view<std::byte, space> workspace) {
    return [&, workspace] {
      system.reduce(exec(), system.split(view(rhs)), view(reduced), workspace);
    };
  };
  EXPECT_TRUE(fails_with(reduce_in(view(bytes).subview(0, 8)), "workspace has 8 bytes"));
  EXPECT_TRUE(fails_with(reduce_in(view(bytes).subview(1, bytes.size() - 1)), "aligned"));
  EXPECT_TRUE(fails_with(reduce_in({reinterpret_cast<std::byte*>(rhs.data()), bytes.size()}),
                         "rhs.primal overlaps the workspace"));
  EXPECT_EQ(to_host(exec(), reduced), (numbers{1, 2, 3}));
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
  EXPECT_EQ(system.matrices().count(), 2);
  EXPECT_EQ(to_host(exec(), system.matrices().matrix(1).values()), (numbers{21, 21}));
  system.regularize(exec(), {.primal = view(shifts)});
  EXPECT_EQ(to_host(exec(), system.values()), (numbers{11, 21, 11, 21}));
}

/// The batched LDL^T at one order, as a call with a run-time order would compile them all.
struct solve_order_three {
  batch_view<const double, space> matrices;
  double* sides;
  batched::inertia* inertias;

  SADDLE_HOST_DEVICE void operator()(size_type system) const {
    double a[3][3];
    double b[3];
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        a[i][j] = matrices(system, i, j);
      }
      b[i] = sides[3 * system + i];
    }
    inertias[system] = batched::in_thread::solve(batched::ldlt{}, a, b).inertia;
    for (int i = 0; i < 3; ++i) {
      sides[3 * system + i] = b[i];
    }
  }
};

TEST_F(NewtonSystem, ADenseFormGoesStraightToTheBatchedSolver) {
  auto system = plan_system(exec(), kkt::form::dense_condensed{}, problem, {.scenarios = 2});
  const uploaded_iterates<double> at{exec(), {values, values}};
  const auto rhs = converted<double>(exec(), part_by_part(problem, {values.rhs, values.rhs}));
  auto reduced = make_buffer<double>(exec(), 2 * system.order());
  system.refresh(exec(), at.iterate(), at.shifts());
  system.reduce(exec(), system.split(view(rhs)), view(reduced));
  auto inertias = make_buffer<batched::inertia>(exec(), 2);
  saddle::for_each(exec(), 2, solve_order_three{system.matrix(), reduced.data(), inertias.data()});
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
