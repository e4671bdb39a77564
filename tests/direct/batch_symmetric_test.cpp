// Batches of Cholesky and LDL^T, and what all batches share.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "direct/batch_test.hpp"
#include "support/matrix_file.hpp"
#include "support/resource_checks.hpp"
#ifndef __CUDACC__
#include "kkt/newton_case.hpp"
#endif

namespace saddle::test::factoring::batches {
namespace {

using symmetric_batch = solver_batch<either_solver>;
using symmetric_members = std::vector<symmetric_problem>;

/// Each value moves by up to a twentieth, and each diagonal entry grows by half.
symmetric_members variations_of(const symmetric_problem& a, int count) {
  symmetric_members members(count, a);
  for (int member = 0; member < count; ++member) {
    const numbers noise = drawn(a.values.size(), member + 1);
    std::size_t k = 0;
    a.for_each_entry([&](std::size_t i, std::size_t j, double value) {
      members[member].values[k] = value * ((i == j ? 1.5 : 1) + noise[k] / 20);
      ++k;
    });
  }
  return members;
}

class SymmetricBatch : public batch_test {
 protected:
  /// The solver does not outlive the call, and its memory is in no pool.
  template <class Solver>
  symmetric_batch batch_of(Solver solver, const symmetric_problem& a, size_type count) {
    const matrix lower = on_executor(a);
    solver.analyse(exec_with(poisoned_), lower.pattern());
    solver.factor(exec_with(poisoned_), view(lower));
    return solver.batch(exec_with(poisoned_), count);
  }

  void expect_all_solved(symmetric_batch& many, const symmetric_members& members) {
    ASSERT_EQ(refactor_all(many, members), std::vector(members.size(), verified));
    const numbers b = drawn(members[0].order);
    const auto x = solve_all(many, b);
    const auto inertias = to_host(exec(), many.inertia());
    const numbers errors = to_host(exec(), many.backward_errors());
    for (std::size_t k = 0; k < members.size(); ++k) {
      EXPECT_EQ(counts(inertias[k]), planted_counts(members[k])) << "member " << k;
      EXPECT_LE(backward_error(members[k], b, x[k]), 10 * accurate) << "member " << k;
      EXPECT_LE(errors[k], accurate) << "member " << k;
    }
  }

  poisoned_resource poisoned_;
};

TEST_F(SymmetricBatch, CholeskyMatchesADenseSolveWithoutRefinement) {
  // The last has a front that takes several stages on a GPU.
  for (const symmetric_problem& a :
       {bench::laplacian_2d(1), bench::laplacian_2d(9), bench::laplacian_3d(5),
        bench::made_definite(arrowhead(40, 3, 1, true)),
        bench::made_definite(arrowhead(3, on_cuda ? 70 : 121, 1))}) {
    const symmetric_members members = variations_of(a, 9);
    auto many = batch_of(cholesky{cholesky_options{.refinement_steps = 0}}, a, 9);
    ASSERT_EQ(refactor_all(many, members), std::vector(9, verified));
    const auto x = solve_all(many, drawn(a.order));
    for (const int k : {0, 7, 8}) {
      EXPECT_TRUE(is_near(x[k], dense_solution(dense_of(members[k]), drawn(a.order)), 1e-13));
    }
    EXPECT_TRUE(all_nan(to_host(exec(), many.backward_errors())));
  }
}

TEST_F(SymmetricBatch, LdltGivesEachInertiaWithPairsAndWithReplacedPivots) {
  random_draws draws{2};
  for (const symmetric_problem& a : {bench::boundary_control(6), random_kkt(draws, 30, 20)}) {
    auto many = batch_of(ldlt{}, a, 10);
    expect_all_solved(many, variations_of(a, 10));
  }
  const symmetric_problem paired = paired_halves(20, 0);
  ldlt solver{ldlt_options{.pivoting = pivot_search::always}};
  analyse_and_factor(solver, paired);
  ASSERT_GT(solver.statistics().pairs, 0);
  auto many = solver.batch(exec(), 3);
  expect_all_solved(many, variations_of(paired, 3));
}

TEST_F(SymmetricBatch, LdltPassesWhatItsSolverDoesOfPublicMatrices) {
  if (!data_folder() || (on_cuda && !large_tests_wanted())) {
    GTEST_SKIP() << "set SADDLE_TEST_DATA, and on CUDA SADDLE_TEST_LARGE too";
  }
  for (const auto& [name, positive] :
       {std::pair{"ACTIVSg200_kkt_01.mtx", 2768}, std::pair{"hangGlider_2.mtx", 914}}) {
    const auto [list, values] = read_triplets(data_folder().value_or("") / "matrices" / name);
    entry_list entries;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (const auto [row, column] = list.cells[k]; row >= column) {
        entries.push_back({static_cast<int>(row), static_cast<int>(column), values[k]});
      }
    }
    const symmetric_problem a = from_entries(static_cast<int>(list.rows), positive, entries);
    // With the second's replaced pivots a step gains under two digits, for its solver too.
    auto many = batch_of(ldlt{ldlt_options{.refinement_steps = 6}}, a, 1);
    expect_all_solved(many, {a});
  }
}

TEST_F(SymmetricBatch, ScalesEachMemberByItself) {
  const symmetric_problem a = bench::boundary_control(4);
  numbers scales = drawn(a.order);
  std::ranges::transform(scales, scales.begin(), [](double x) { return std::pow(10, 3 * x); });
  auto many = batch_of(ldlt{}, a, 3);
  expect_all_solved(many, {scaled(a, numbers(a.order, 1e-100)), scaled(a, scales),
                           scaled(a, numbers(a.order, 1e100))});
}

TEST_F(SymmetricBatch, RandomMembersEndWithTheirTrueInertia) {
  size_type repaired = 0;
  for (int seed = 0; seed < (on_cuda ? 4 : 60); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_draws draws{static_cast<std::uint64_t>(seed)};
    const symmetric_problem a = random_indefinite(draws, 2 + draws.below(16));
    symmetric_members members(5, a);
    for (symmetric_problem& member : members) {
      for (double& value : member.values) {
        value = draws.chance(0.8) ? value + draws.below(2) : draws.between(-1e-9, 1e-9);
      }
    }
    auto many = batch_of(ldlt{}, a, 5);
    refactor_all(many, members);
    repaired += repair(many).first;
    const auto status = to_host(exec(), status_);
    const auto inertias = to_host(exec(), many.inertia());
    const auto x = solve_all(many, drawn(a.order));
    for (int k = 0; k < 5; ++k) {
      const spectrum truth = spectrum_of(members[k]);
      EXPECT_GE(inertias[k].positive, truth.positive);
      EXPECT_GE(inertias[k].negative, truth.negative);
      EXPECT_EQ(status[k], inertias[k].zero == 0 ? verified : singular);
      EXPECT_EQ(all_nan(x[k]), status[k] != verified);
      if (status[k] == verified) {
        EXPECT_LE(backward_error(members[k], drawn(a.order), x[k]), 1e-9);
      }
    }
  }
  EXPECT_TRUE(on_cuda || repaired > 0);
}

TEST_F(SymmetricBatch, FailuresDisturbNoOtherMember) {
  const symmetric_problem a = bench::laplacian_2d(6);
  const symmetric_members sound = variations_of(a, 10);
  symmetric_members spoilt = sound;
  spoilt[1].values[7] = NAN;
  diagonal_of(spoilt[4], 20) = HUGE_VAL;
  diagonal_of(spoilt[9], 5) = -1;
  for (const bool is_definite : {true, false}) {
    auto many = is_definite ? batch_of(cholesky{}, a, 10) : batch_of(ldlt{}, a, 10);
    refactor_all(many, sound);
    const auto expected = solve_all(many, drawn(a.order));
    std::vector status(10, verified);
    status[1] = status[4] = not_finite;
    status[9] = is_definite ? not_definite : verified;
    EXPECT_EQ(refactor_all(many, spoilt), status);
    EXPECT_EQ(repair(many), repaired_and_singular(0, 0));
    const auto x = solve_all(many, drawn(a.order));
    for (int k = 0; k < 9; ++k) {
      EXPECT_TRUE(status[k] == verified ? bool{same_bits(x[k], expected[k])} : all_nan(x[k])) << k;
    }
    EXPECT_EQ(all_nan(x[9]), is_definite);
    EXPECT_EQ(counts(to_host(exec(), many.inertia())[9]),
              is_definite ? counts(0, 0, 36) : counts(35, 1, 0));
  }
}

TEST_F(SymmetricBatch, BitsDependOnNeitherPlaceNorSizeNorThreads) {
  const symmetric_problem a = bench::boundary_control(5);
  const symmetric_members members = variations_of(a, 19);
  auto many = batch_of(ldlt{}, a, 19);
  refactor_all(many, members);
  const auto x = solve_all(many, drawn(a.order));
  auto one = batch_of(ldlt{}, a, 1);  // and so on one thread
  for (const int k : {3, 8, 18}) {
    refactor_all(one, symmetric_members{members[k]});
    EXPECT_TRUE(same_bits(solve_all(one, drawn(a.order))[0], x[k]));
  }
}

TEST_F(SymmetricBatch, MaskedMembersKeepTheirFactorsAndOutputs) {
  const symmetric_problem a = bench::boundary_control(3);
  const symmetric_members first = variations_of(a, 18);
  const symmetric_members second(18, a);
  const numbers b = drawn(a.order);
  auto many = batch_of(ldlt{}, a, 18);
  EXPECT_TRUE(all_nan(solve_all(many, b)[17]));
  refactor_all(many, second);
  const numbers renewed = solve_all(many, b)[0];
  refactor_all(many, first);
  const auto kept = solve_all(many, b);

  std::vector<char> flags(18, 0);  // the middle group has none
  flags[2] = flags[16] = 7;
  const auto active = to_buffer(exec(), flags);
  const auto values = to_buffer(exec(), packed_values(second));
  auto status = to_buffer(exec(), std::vector(18, -1));
  many.refactor(exec(), view(values), view(status), view(active));
  const auto all = solve_all(many, b);
  const auto some = solve_all(many, b, per_scenario{view(active)});
  for (int k = 0; k < 18; ++k) {
    EXPECT_EQ(to_host(exec(), status)[k], flags[k] != 0 ? verified : -1);
    EXPECT_TRUE(same_bits(all[k], flags[k] != 0 ? renewed : kept[k])) << k;
    EXPECT_TRUE(same_bits(some[k], flags[k] != 0 ? renewed : b)) << k;
  }
}

TEST_F(SymmetricBatch, ARepairLastsUntilTheMemberIsRefactored) {
  const symmetric_problem easy = needs_no_pairs();
  const symmetric_problem hard = needs_pairs();
  const symmetric_members members{easy, hard, from_rows({{1}, {1, 1}, {0, 0, 1}, {0, 0, 0, 1}})};
  const numbers b = drawn(4);
  auto many = batch_of(ldlt{}, easy, 3);
  const std::size_t bytes = many.bytes();
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(refactor_all(many, members), (std::vector{verified, unverified, unverified}));
    EXPECT_TRUE(all_nan(solve_all(many, b)[1]));
    EXPECT_EQ(repair(many), repaired_and_singular(1, 1));
    EXPECT_EQ(repair(many), repaired_and_singular(0, 0));
    EXPECT_EQ(to_host(exec(), status_), (std::vector{verified, verified, singular}));
    const auto x = solve_all(many, b);
    EXPECT_LE(backward_error(hard, b, x[1]), accurate);
    EXPECT_TRUE(all_nan(x[2]));
    EXPECT_LE(to_host(exec(), many.backward_errors())[1], accurate);
    const auto inertias = to_host(exec(), many.inertia());
    EXPECT_EQ(counts(inertias[1]), counts(2, 2, 0));
    EXPECT_EQ(counts(inertias[2]), counts(3, 0, 1));
    EXPECT_GT(many.bytes(), bytes);
  }

  const auto values = to_buffer(exec(), packed_values(symmetric_members(3, easy)));
  const auto others = to_buffer(exec(), std::vector{true, false, true});
  many.refactor(exec(), view(values), view(status_), view(others));
  EXPECT_LE(backward_error(hard, b, solve_all(many, b)[1]), accurate);
  EXPECT_EQ(solve_all(many, b, view(others))[1], b);
  const auto middle = to_buffer(exec(), std::vector{false, true, false});
  many.refactor(exec(), view(values), view(status_), view(middle));
  EXPECT_LE(backward_error(easy, b, solve_all(many, b)[1]), accurate);
  repair(many);
  EXPECT_EQ(many.bytes(), bytes);
}

TEST_F(SymmetricBatch, RepairsAVerifiedMemberWhoseRefinementStalls) {
  const symmetric_problem easy = from_rows({{4}, {1, 1}, {1, 1, -1}});
  symmetric_problem slow = easy;  // its first pivot is replaced, and it is nearly singular
  slow.values = {0, 1, 1, 1, 0, -1 + 1e-5};
  const matrix lower = on_executor(easy);
  const std::vector order{0, 1, 2};
  ldlt solver{ldlt_options{.refinement_steps = 1}};
  solver.analyse(exec(), lower.pattern(), triangle::lower, view(order));
  solver.factor(exec(), view(lower));
  auto many = solver.batch(exec(), 2);
  const numbers b = drawn(3);
  ASSERT_EQ(refactor_all(many, symmetric_members{easy, slow}), std::vector(2, verified));
  EXPECT_GT(backward_error(slow, b, solve_all(many, b)[1]), 1e-13);
  EXPECT_EQ(repair(many), repaired_and_singular(1, 0));
  EXPECT_LE(backward_error(slow, b, solve_all(many, b)[1]), accurate);
  EXPECT_EQ(repair(many), repaired_and_singular(0, 0));
}

TEST_F(SymmetricBatch, QuasidefiniteMembersStayUnverifiedAndAreSolved) {
  const symmetric_problem a = paired_halves(10, 1);
  auto many = batch_of(ldlt{ldlt_options{.quasidefinite = true}}, a, 2);
  EXPECT_EQ(refactor_all(many, symmetric_members{a, paired_halves(10, 0)}),
            (std::vector{unverified, not_finite}));
  EXPECT_EQ(repair(many), repaired_and_singular(0, 0));
  EXPECT_LE(backward_error(a, drawn(20), solve_all(many, drawn(20))[0]), accurate);
}

TEST_F(SymmetricBatch, TakesEitherTriangleOrBoth) {
  const symmetric_problem a = bench::laplacian_2d(4);
  for (const triangle stored : {triangle::upper, triangle::full}) {
    const matrix given = upload(exec(), a, stored);
    ldlt solver;
    solver.analyse(exec(), given.pattern(), stored);
    solver.factor(exec(), view(given));
    symmetric_members members(3, a);
    members[0].values = members[1].values = members[2].values = to_host(exec(), given.values());
    members[1].values[1] *= 1.5;  // above the diagonal
    members[2].values[1] = NAN;
    auto many = solver.batch(exec(), 3);
    const int lopsided = stored == triangle::full ? int(factor_status::not_symmetric) : verified;
    EXPECT_EQ(refactor_all(many, members), (std::vector{verified, lopsided, not_finite}));
    EXPECT_EQ(repair(many), repaired_and_singular(0, 0));
    EXPECT_LE(backward_error(a, drawn(16), solve_all(many, drawn(16))[0]), accurate);
  }
  using indices = std::vector<int>;  // in the last, only the columns tell that mirrors are missing
  for (const auto& [offsets, columns, values] :
       {std::tuple{indices{0, 2, 3, 4}, indices{0, 1, 1, 2}, numbers{1, 0, 1, 1}},
        std::tuple{indices{0, 1, 2, 4}, indices{0, 1, 0, 2}, numbers{1, 1, 0, 1}},
        std::tuple{indices{0, 2, 3, 5}, indices{0, 1, 1, 0, 2}, numbers{1, 0, 1, 0, 1}}}) {
    const matrix uneven{3, 3, to_buffer(exec(), offsets), to_buffer(exec(), columns),
                        to_buffer(exec(), values)};
    ldlt solver;
    solver.analyse(exec(), uneven.pattern(), triangle::full);
    solver.factor(exec(), view(uneven));
    EXPECT_TRUE(fails_with([&] { static_cast<void>(solver.batch(exec(), 1)); }, "mirror image"));
  }
}

TEST_F(SymmetricBatch, MayHaveNoMembersOrNoRows) {
  auto none = batch_of(ldlt{}, needs_no_pairs(), 0);
  EXPECT_TRUE(refactor_all(none, symmetric_members{}).empty());
  EXPECT_TRUE(solve_all(none, drawn(4)).empty());
  const symmetric_problem empty = from_rows({});
  auto many = batch_of(ldlt{}, empty, 2);
  EXPECT_EQ(refactor_all(many, symmetric_members(2, empty)), std::vector(2, verified));
  EXPECT_EQ(solve_all(many, numbers{}).size(), 2U);
}

TEST_F(SymmetricBatch, TellsItsMemoryAndRefusesTooMuch) {
  const symmetric_problem a = bench::laplacian_2d(5);
  cholesky solver{cholesky_options{.memory_limit = 1 << 20}};
  const auto make = [&](size_type count) { static_cast<void>(solver.batch(exec(), count)); };
  analyse(solver, a);
  EXPECT_TRUE(fails_with([&] { make(1); }, "sparse_cholesky::batch", "factor must come first"));
  factor(solver, a);
  counting_resource<space> counter{exec().resource()};
  {
    const auto many = solver.batch(exec_with(counter), 11);
    EXPECT_EQ(many.bytes(), counter.live_bytes());
    EXPECT_EQ(many.bytes(), solver.batch_bytes(exec(), 11));
  }
  EXPECT_GT(solver.batch_bytes(exec(), size_type{1} << 32), std::size_t{1} << 42);
  EXPECT_TRUE(fails_with([&] { make(-1); }, "count", "-1"));
  EXPECT_TRUE(fails_with([&] { make(1000); }, "1000 members need", "memory_limit is 1048576"));
  EXPECT_TRUE(fails_with([&] { make(std::numeric_limits<size_type>::max()); }, "be addressed"));
  expect_survives_each_failed_allocation(
      exec(), [&](const executor_type& counted) { static_cast<void>(solver.batch(counted, 2)); });
}

TEST_F(SymmetricBatch, ChecksItsArguments) {
  auto many = batch_of(ldlt{}, needs_no_pairs(), 2);
  auto values = to_buffer(exec(), numbers(20, 1));
  auto status = to_buffer(exec(), std::vector{-1, -1});
  const auto short_mask = to_buffer(exec(), std::vector{true});
  const auto part = [&](int first, int count) { return view(values).subview(first, count); };
  EXPECT_TRUE(fails_with([&] { many.refactor(exec(), part(0, 10), view(status)); },
                         "solver_batch::refactor: values has 10 elements, but 20"));
  EXPECT_TRUE(fails_with([&] { many.refactor(exec(), view(values), view(status).subview(0, 1)); },
                         "status has 1 element"));
  EXPECT_TRUE(
      fails_with([&] { many.refactor(exec(), view(values), view(status), view(short_mask)); },
                 "active has 1 element"));
  EXPECT_TRUE(
      fails_with([&] { many.solve_factored(exec(), part(0, 4), part(8, 8)); }, "rhs has 4"));
  EXPECT_TRUE(fails_with([&] { many.solve_factored(exec(), part(0, 8), part(4, 8)); }, "overlap"));
  EXPECT_EQ(to_host(exec(), status), (std::vector{-1, -1}));
  EXPECT_EQ(to_host(exec(), values), numbers(20, 1));
  const symmetric_batch moved = std::move(many);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(fails_with([&] { many.repair(exec(), view(status)); }, "moved from"));
}

// Newton systems have CUDA tests of their own, and are slow to compile.
#ifndef __CUDACC__
TEST_F(SymmetricBatch, TakesTheScenariosOfANewtonSystem) {
  random_source random{3};
  const plain_problem problem = exact_case().first;
  std::vector<plain_iterate> scenarios(11);
  std::ranges::generate(scenarios, [&] { return draw_iterate(problem, random, 0.02); });
  auto system = plan_system(exec(), kkt::form::condensed{}, problem, {.scenarios = 11});
  const uploaded_iterates<double> at{exec(), scenarios};
  system.refresh(exec(), at.iterate(), at.shifts());

  ldlt solver;
  solver.analyse(exec(), system.matrix().pattern());
  solver.factor(exec(), system.matrix());
  auto many = solver.batch(exec(), system.scenario_count());
  auto status = make_buffer<int>(exec(), 11);
  many.refactor(exec(), system.values(), view(status));
  const numbers b = drawn(system.order());
  const auto x = solve_all(many, b);
  EXPECT_EQ(to_host(exec(), status), std::vector(11, verified));
  for (int k = 0; k < 11; ++k) {
    EXPECT_TRUE(many.inertia()[k] == system.expected_inertia());
    EXPECT_TRUE(is_near(x[k], dense_solution(matrix_of(exec(), system, k, triangle::lower), b)));
  }
}
#endif

}  // namespace
}  // namespace saddle::test::factoring::batches
