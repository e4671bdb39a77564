// Each way that a solve stops short, and each misuse.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include <saddle/solver.hpp>

#include "solver/solver_test.hpp"

namespace saddle::test {
namespace {

using Failure = solver_test;

TEST_F(Failure, StopsAtTheIterationLimit) {
  const auto a = spring_network(80, random);
  const numbers b = draw(a.rows);
  for (const size_type most : {0, 1, 8, 11}) {
    const outcome cut = solve_with_blocks(exec(), a, 0, b, {}, {.max_iterations = most});
    EXPECT_EQ(cut.status, cg_status::iteration_limit);
    EXPECT_EQ(cut.iterations, most);
    EXPECT_NEAR(cut.residual, residual_of(a, b, cut.x), 1e-12);
  }
  const outcome free = solve_with_blocks(exec(), a, 0, b);
  EXPECT_TRUE(same_outcome(
      solve_with_blocks(exec(), a, 0, b, {}, {.max_iterations = free.iterations}), free));
}

TEST_F(Failure, AToleranceBeyondRoundingStagnates) {
  const auto a = spring_network(80, random);
  const numbers b = draw(a.rows);
  const outcome in_float =
      solve_with_blocks<float>(exec(), a, 1, b, {}, {.relative_tolerance = 1e-12});
  const outcome in_double = solve_with_blocks(exec(), a, 1, b, {}, {.relative_tolerance = 0});
  for (const auto& [found, reached] : {std::pair{in_float, 1e-6}, std::pair{in_double, 1e-14}}) {
    EXPECT_EQ(found.status, cg_status::stagnated);
    EXPECT_LT(found.iterations, 300);
    EXPECT_LE(residual_of(a, b, found.x), reached * length(b));
  }
}

TEST_F(Failure, AnIndefiniteMatrixLeavesTheLastSoundIterate) {
  // From b = (1, 1), the first step of diag(3, -1) gives x = (1, 1) and then p = (2, 6).
  const outcome second = solve_with_blocks(exec(), diagonal_matrix({3, -1}), 0, {1, 1});
  EXPECT_TRUE(same_outcome(second, {{cg_status::indefinite, 1, std::sqrt(8.0)}, {1, 1}}));
  for (const numbers& diagonal : {numbers{-1, -2}, numbers{0, 0}}) {
    EXPECT_TRUE(same_outcome(solve_with_blocks(exec(), diagonal_matrix(diagonal), 0, {3, 4}),
                             {{cg_status::indefinite, 0, 5}, {0, 0}}));
  }
}

TEST_F(Failure, InputThatIsNotFiniteLeavesXAlone) {
  const auto a = spring_network(35, random);
  const numbers b = draw(a.rows);
  const numbers guess = draw(a.rows);
  for (const double bad : {nan, inf, -inf}) {
    auto bad_a = a;
    bad_a.entries[{34, 34}] = bad;
    numbers bad_vector = b;
    bad_vector[17] = bad;
    const auto expect_reported = [&](const auto& matrix, const numbers& rhs, const numbers& x) {
      const outcome found = solve_with_blocks(exec(), matrix, 1, rhs, x);
      EXPECT_EQ(found.status, cg_status::not_finite);
      EXPECT_EQ(found.iterations, 0);
      EXPECT_TRUE(same_bits(found.x, x));
    };
    expect_reported(bad_a, b, guess);
    expect_reported(a, bad_vector, guess);
    expect_reported(a, b, bad_vector);
  }
}

TEST_F(Failure, ASolutionThatOverflowsIsReported) {
  const outcome found = solve_with_blocks(exec(), diagonal_matrix({1e-200}), 0, {1e200});
  EXPECT_TRUE(same_outcome(found, {{cg_status::not_finite, 0, 1e200}, {0}}));
}

TEST_F(Failure, ANanInTheMiddleLeavesTheLastSoundIterate) {
  const auto matrix = spring_network(70, random);
  const numbers b = draw(matrix.rows);
  const auto a = matrix_on(exec(), matrix);
  const jacobi diagonal{exec(), view(a)};
  int calls = 0;
  const auto spoil_fifth = [&](const executor_type& on, output_view y) {
    if (++calls == 5) {
      fill(on, nan, y.subview(69, 1));
    }
  };
  const auto product = [&](const executor_type& on, input_view x, output_view y) {
    spmv(on, 1, view(a), x, 0, y);
    spoil_fifth(on, y);
  };
  const auto preconditioner = [&](const executor_type& on, input_view x, output_view y) {
    diagonal(on, x, y);
    spoil_fifth(on, y);
  };

  outcome expected = solve_from(exec(), b, {}, {.max_iterations = 3}, view(a), diagonal);
  expected.status = cg_status::not_finite;
  EXPECT_TRUE(same_outcome(solve_from(exec(), b, {}, {}, product, diagonal), expected));

  expected = solve_from(exec(), b, {}, {.max_iterations = 4}, view(a), diagonal);
  calls = 0;
  const outcome found = solve_from(exec(), b, {}, {}, view(a), preconditioner);
  EXPECT_EQ(found.status, cg_status::bad_preconditioner);
  EXPECT_EQ(found.iterations, 4);
  EXPECT_LE(length(plus(found.x, -1, expected.x)), 1e-14 * length(expected.x));
}

TEST_F(Failure, ANegativePreconditionerIsReported) {
  const auto a = matrix_on(exec(), diagonal_matrix({1, 2}));
  const auto negative = matrix_on(exec(), diagonal_matrix({-1, -1}));
  EXPECT_TRUE(same_outcome(solve_from(exec(), {3, 4}, {}, {}, view(a), view(negative)),
                           {{cg_status::bad_preconditioner, 0, 5}, {0, 0}}));
}

TEST_F(Failure, TheSolverWorksAgainAfterABreakdownOrAnException) {
  const auto a = matrix_on(exec(), diagonal_matrix({2, 2}));
  const auto b = vector_on(exec(), {2, 4});
  auto x = vector_on(exec(), {0, 0});
  conjugate_gradients solver{exec(), 2};
  int calls = 0;
  const auto faulty = [&](const executor_type& on, input_view /*x*/, output_view y) {
    fill(on, ++calls == 1 ? 0 : nan, y);
    if (calls == 2) {
      throw std::domain_error{"the factorisation failed"};
    }
  };
  EXPECT_THROW((void)solver.solve(exec(), faulty, view(b), view(x)), std::domain_error);
  EXPECT_EQ(solver.solve(exec(), faulty, view(b), view(x)).status, cg_status::not_finite);
  EXPECT_TRUE(solver.solve(exec(), view(a), view(b), view(x)).converged());
  EXPECT_EQ(to_host(exec(), x), (numbers{1, 2}));
}

TEST_F(Failure, MisuseIsRefusedBeforeXChanges) {
  auto a = matrix_on(exec(), diagonal_matrix({1, 2, 3}));
  const auto small = matrix_on(exec(), diagonal_matrix({1, 2}));
  const auto wide = matrix_on(exec(), {3, 4});
  auto storage = vector_on(exec(), {1, 2, 3, 4, 5, 6});
  const output_view b = view(storage).subview(0, 3);
  const output_view x = view(storage).subview(3, 3);
  conjugate_gradients solver{exec(), 3};
  const auto refuses = [&](const char* message, const auto&... arguments) {
    return fails_with([&] { (void)solver.solve(exec(), arguments...); }, message);
  };
  const auto whole = view(std::as_const(a));
  const spmv_plan plan{exec(), a.pattern()};

  EXPECT_TRUE(refuses("b has 2 elements, but 3", whole, b.subview(0, 2), x));
  EXPECT_TRUE(refuses("x has 2 elements, but 3", whole, b, x.subview(0, 2)));
  EXPECT_TRUE(refuses("b and x overlap", whole, b, view(storage).subview(2, 3)));
  EXPECT_TRUE(refuses("the matrix and x overlap", whole, b, a.values()));
  EXPECT_TRUE(refuses("the matrix and x overlap", planned_matrix{plan, whole},
                      jacobi{exec(), whole}, b, a.values()));
  EXPECT_TRUE(refuses("the matrix is 3 x 4, but the solver was made for 3 x 3", view(wide), b, x));
  EXPECT_TRUE(refuses("the preconditioner is 2 x 2", whole, jacobi{exec(), view(small)}, b, x));
  EXPECT_TRUE(refuses("relative_tolerance", whole, b, x, cg_options{.relative_tolerance = nan}));
  EXPECT_TRUE(refuses("absolute_tolerance", whole, b, x, cg_options{.absolute_tolerance = -1}));
  EXPECT_TRUE(refuses("max_iterations", whole, b, x, cg_options{.max_iterations = -1}));
  EXPECT_TRUE(refuses("check_every", whole, b, x, cg_options{.check_every = 0}));
  EXPECT_TRUE(fails_with([&] { conjugate_gradients{exec(), -1}; }, "size must not be negative"));

  const auto heir = std::move(solver);
  EXPECT_EQ(heir.size(), 3);
  EXPECT_TRUE(refuses("moved from", whole, b, x));
  EXPECT_EQ(to_host(exec(), storage), (numbers{1, 2, 3, 4, 5, 6}));
}

TEST_F(Failure, OnlySetupAllocatesAndEachAllocationMayFail) {
  const auto a = matrix_on(exec(), spring_network(10, random));
  const auto b = vector_on(exec(), draw(10));
  auto x = vector_on(exec(), numbers(10));
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& counted) {
    conjugate_gradients solver{counted, 10};
    jacobi diagonal{counted, view(a)};
    block_jacobi blocks{counted, view(a), 3};
    EXPECT_FALSE(diagonal.first_bad_row(counted));
    EXPECT_FALSE(blocks.first_bad_block(counted));

    counting_resource<space> counter{exec().resource()};
    const executor_type watched = exec_with(counter);
    diagonal.refresh(watched, view(a));
    blocks.refresh(watched, view(a));
    fill(watched, 0, view(x));
    EXPECT_TRUE(solver.solve(watched, view(a), blocks, view(b), view(x)).converged());
    EXPECT_EQ(counter.allocations(), 0);
  });
}

/// A `symmetric_factorization` of positive diagonal matrices, so that HyKKT needs no other library.
struct diagonal_factorization {
  jacobi<double, space> inverse;

  static void analyse(const executor_type& /*exec*/, csr_pattern<space> /*pattern*/,
                      kkt::triangle /*stored*/) {}
  void factor(const executor_type& exec, csr_view<const double, space> a) { inverse = {exec, a}; }
  [[nodiscard]] kkt::inertia inertia() const { return {inverse.row_count(), 0, 0}; }
  void solve(const executor_type& exec, input_view b, output_view x) const { inverse(exec, b, x); }
};

TEST_F(Failure, HykktSurvivesEachFailedAllocation) {
  const auto a =
      matrix_on(exec(), {3, 3, {{{0, 0}, 2}, {{1, 1}, 4}, {{2, 0}, 2}, {{2, 1}, 4}, {{2, 2}, -2}}});
  const auto b = vector_on(exec(), {4, 12, 8});
  expect_survives_each_failed_allocation(exec(), [&](const executor_type& counted) {
    hykkt_solver<diagonal_factorization, space> solver{{}, 2};
    solver.analyse(counted, a.pattern());
    solver.factor(counted, view(a));
    auto x = vector_on(exec(), numbers(3));
    EXPECT_TRUE(solver.solve(counted, view(b), view(x)).converged());
    EXPECT_EQ(to_host(exec(), x), (numbers{1, 2, 1}));
  });
}

}  // namespace
}  // namespace saddle::test
