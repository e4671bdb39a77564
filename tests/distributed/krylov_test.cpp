// The Krylov methods and their simple preconditioners across ranks, beside the serial textbook.

#include "distributed/krylov_test.hpp"

#include <gtest/gtest.h>
#include <mpi.h>

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace saddle::test {
namespace {

class KrylovAcrossRanks : public krylov_ranks_test {
 protected:
  static textbook::vector textbook_cg(const textbook::matrix& a, const textbook::matrix& m,
                                      textbook::vector r, size_type steps) {
    using namespace textbook;
    vector x(r.size());
    vector p = m.times(r);
    for (size_type step = 0; step < steps; ++step) {
      const scalar rho = textbook::dot(r, m.times(r));
      const scalar alpha = rho / textbook::dot(p, a.times(p));
      x = add(x, alpha, p);
      r = add(r, -alpha, a.times(p));
      p = add(m.times(r), textbook::dot(r, m.times(r)) / rho, p);
    }
    return x;
  }

  /// With Jacobi.
  static textbook::vector iterate_of(method chosen, const textbook::matrix& a, size_type steps) {
    const textbook::matrix m = textbook::inverse_diagonal(a, false);
    const textbook::vector b = side(a.rows);
    switch (chosen) {
      case method::cg:
        return textbook_cg(a, m, b, steps);
      case method::minres:
        return textbook::least_residual(a, m, m, b, steps, steps);
      case method::bicgstab:
        return textbook::bicgstab(a, m, b, steps);
      default:
        return textbook::least_residual(a, m, textbook::identity(a.rows), b, steps, restart);
    }
  }

  static void expect_solves(const textbook::matrix& a, const solution& found) {
    const double residual = textbook::norm(textbook::residual(a, side(a.rows), found.x));
    EXPECT_TRUE(found.converged()) << to_string(found.status);
    EXPECT_LE(residual, 1.001e-10 * textbook::norm(side(a.rows)));
    EXPECT_NEAR(found.residual, residual, 1e-13);
  }
};

TEST_F(KrylovAcrossRanks, TakesTheSerialStepsOnEveryPartition) {
  constexpr size_type steps = 4;
  for (const method chosen : methods) {
    SCOPED_TRACE(static_cast<int>(chosen));
    const textbook::matrix a = problem_for(chosen);
    for (const mpi::slice own : partitions(a.rows)) {
      system given = system_of(a, own);
      const mpi::jacobi m{exec(), given.a};
      const solution found = solve(chosen, given, std::cref(m), {.max_iterations = steps});
      EXPECT_EQ(found.status, krylov_status::iteration_limit);
      EXPECT_EQ(found.iterations, steps);
      EXPECT_LE(distance(found.x, iterate_of(chosen, a, steps)), 1e-12);
    }
  }
}

TEST_F(KrylovAcrossRanks, ConvergesWithTheSameBitsEachTime) {
  for (const method chosen : methods) {
    SCOPED_TRACE(static_cast<int>(chosen));
    const textbook::matrix a = problem_for(chosen);
    system given = system_of(a, even_slice(a.rows));
    const solution first = solve(chosen, given, identity);
    expect_solves(a, first);
    const solution again =
        solve(chosen, given, identity, {.relative_tolerance = 1e-10, .check_every = 5});
    EXPECT_EQ(again.iterations, first.iterations);
    EXPECT_TRUE(same_bits(again.x, first.x));
  }
}

TEST_F(KrylovAcrossRanks, SolvesSystemsWithFewerRowsThanRanks) {
  // BiCGStab's first shadow vector is orthogonal to A r here, so it needs a new one.
  const textbook::matrix turn{2, 2, {{{0, 1}, 1}, {{1, 0}, -1}}};
  system turning = system_of(turn, even_slice(2));
  expect_solves(turn, solve(method::bicgstab, turning, identity));
  for (const size_type n : {0, 1}) {
    system given = system_of(textbook::identity(n), even_slice(n));
    for (const method chosen : methods) {
      const solution found = solve(chosen, given, identity);
      expect_solves(textbook::identity(n), found);
      EXPECT_EQ(found.iterations, n);
    }
  }
}

TEST_F(KrylovAcrossRanks, JudgesTheWholeRightHandSide) {
  const textbook::matrix a = problem_for(method::cg);
  const mpi::slice own = even_slice(a.rows);
  system given = system_of(a, own);
  std::vector<double> b(a.rows);
  b.back() = 1e-200;  // which the other ranks do not see, and whose square underflows
  given.b = put_part(b, own);
  const solution found = solve(method::cg, given, identity);
  EXPECT_TRUE(found.converged());
  EXPECT_GT(found.x.front().real(), 0);

  b.back() = std::nan("");
  given.b = put_part(b, own);
  EXPECT_EQ(solve(method::gmres, given, identity).status, krylov_status::not_finite);
}

TEST_F(KrylovAcrossRanks, TakesACallableAndIteratesAsItSolves) {
  const textbook::matrix a = problem_for(method::cg);
  system given = system_of(a, partitions(a.rows)[rank_count() > 1 ? 1 : 0]);
  const mpi::jacobi m{exec(), given.a};
  const mpi::collective_operator product{MPI_COMM_WORLD,
                                         callable{[&](const executor_type& on, input x, output y) {
                                           mpi::spmv(on, 1, given.a, x, 0, y);
                                         }}};
  conjugate_gradients solver{exec(), given.a.owned_row_count()};
  const solution found = outcome(
      solver.solve(exec(), product, m, view(given.b), view(given.x), {.relative_tolerance = 1e-10}),
      given);
  expect_solves(a, found);

  fill(exec(), 0, view(given.x));
  solver.iterate(exec(), product, m, view(given.b), view(given.x), found.iterations + 2, {1e-10});
  const krylov_summary summary = to_host(exec(), solver.summary())[0];
  EXPECT_TRUE(summary.converged());
  EXPECT_EQ(summary.iterations, found.iterations);
  EXPECT_TRUE(same_bits(gathered(given.x), reals(found.x)));
}

TEST_F(KrylovAcrossRanks, SumsComplexNumbers) {
  using number = std::complex<float>;
  constexpr size_type n = 6;
  const mpi::slice own = even_slice(n);
  std::vector<number> diagonal(n);
  for (size_type i = 0; i < n; ++i) {
    diagonal[i] = {2, static_cast<float>(i % 3)};
  }
  const auto entries = put_part(diagonal, own);
  const mpi::collective_operator a{
      MPI_COMM_WORLD, [&](const executor_type& on, auto x, auto y) {
        for_each(on, own.size,
                 detail::multiply_by_diagonal<number>{entries.data(), x.data(), y.data()});
      }};
  const auto b = to_buffer(exec(), std::vector<number>(own.size, 1));
  auto x = to_buffer(exec(), std::vector<number>(own.size));
  const auto result = gmres<number, space>{exec(), own.size}.solve(exec(), a, view(b), view(x));
  EXPECT_TRUE(result.converged());
  EXPECT_EQ(result.iterations, 3);  // one for each eigenvalue
  const std::vector<number> whole = gathered(x);
  for (size_type i = 0; i < n; ++i) {
    EXPECT_LE(std::abs(whole[i] * diagonal[i] - 1.0F), 1e-5);
  }
}

TEST_F(KrylovAcrossRanks, InvertsTheSerialBlocksAndFollowsARefresh) {
  constexpr size_type block = 2;
  const textbook::matrix blocks =
      problem_for(method::cg).where([](auto i, auto j) { return i / block == j / block; });
  for (const mpi::slice own : partitions(blocks.rows, block)) {
    system given = system_of(blocks, own);
    const matrix unit = spread(textbook::identity(blocks.rows), own);
    mpi::block_jacobi by_blocks{exec(), unit, block};
    EXPECT_GT(solve(method::cg, given, std::cref(by_blocks)).iterations, 1);
    by_blocks.refresh(exec(), given.a);
    const solution found = solve(method::cg, given, std::cref(by_blocks));
    expect_solves(blocks, found);
    EXPECT_EQ(found.iterations, 1);

    mpi::jacobi by_rows{exec(), unit};
    by_rows.refresh(exec(), given.a);
    EXPECT_EQ(gathered(to_host(exec(), by_rows.inverse_diagonal())),
              reals(textbook::inverse_diagonal(blocks, false).values()));
  }
}

TEST_F(KrylovAcrossRanks, InvertsBlocksThatAreNotSymmetric) {
  const textbook::matrix blocks =
      problem_for(method::gmres).where([](auto i, auto j) { return i / 2 == j / 2; });
  system given = system_of(blocks, partitions(blocks.rows, 2).front());
  EXPECT_TRUE(fails_with([&] { mpi::block_jacobi{exec(), given.a, 2}; }, "not symmetric"));
  const mpi::block_jacobi m{exec(), given.a, 2, batched::lu{}};
  const solution found = solve(method::gmres, given, std::cref(m));
  expect_solves(blocks, found);
  EXPECT_EQ(found.iterations, 1);
}

TEST_F(KrylovAcrossRanks, SpendsFewSumsOnAnIteration) {
  const auto most_steps = static_cast<int>(std::bit_width(static_cast<unsigned>(rank_count()))) + 1;
  const int before_one = mpi_calls.trades;
  static_cast<void>(detail::ranks::all_reduce(mpi::communicator{MPI_COMM_WORLD}, 1, std::plus{}));
  const int steps = mpi_calls.trades - before_one;
  EXPECT_LE(steps, most_steps);
  EXPECT_EQ(steps > 0, rank_count() > 1);
  for (const method chosen : methods) {
    system given = system_of(problem_for(chosen), even_slice(16));
    const auto calls_in = [&](size_type iterations) {
      const mpi_call_counts before = mpi_calls;
      solve(chosen, given, identity, {.max_iterations = iterations});
      return mpi_calls.trades - before.trades + mpi_calls.reductions - before.reductions +
             mpi_calls.gathers - before.gathers;
    };
    EXPECT_EQ(calls_in(2) - calls_in(1), (chosen == method::bicgstab ? 3 : 2) * steps);
  }
}

TEST_F(KrylovAcrossRanks, AllRanksGetTheSameSum) {
  const mpi::communicator team{MPI_COMM_WORLD};
  std::vector<double> values = random_source{static_cast<std::uint64_t>(rank())}.values<double>(50);
  const std::vector<double> terms = gathered(values);
  std::vector<double> theirs(values.size());
  detail::ranks::all_reduce(team, std::span{values}, theirs.data(), std::plus{});
  EXPECT_TRUE(same_bits(values, part_of(gathered(values), {0, 50})));
  for (std::size_t k = 0; k < terms.size(); ++k) {
    values[k % values.size()] -= terms[k];
  }
  for (const double error : values) {
    EXPECT_NEAR(error, 0, 1e-12);
  }
}

}  // namespace
}  // namespace saddle::test
