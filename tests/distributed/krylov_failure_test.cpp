// What goes wrong on one rank of a solve must end the same way on all, and spoil no later call.

#include <gtest/gtest.h>
#include <mpi.h>

#include <cmath>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "distributed/krylov_test.hpp"
#ifdef __CUDACC__
#include "support/graph.cuh"
#endif

namespace saddle::test {
namespace {

class KrylovFailureAcrossRanks : public krylov_ranks_test {
 protected:
  /// Each rank's own, with a `first_bad_row` that counts from its first row.
  using own_jacobi = jacobi<double, space>;

  static_assert(preconditioner_for<mpi::jacobi<double, space>, matrix, executor_type, double>);
  static_assert(preconditioner_for<own_jacobi, matrix, executor_type, double>);
  static_assert(!preconditioner_for<mpi::jacobi<double, space>, callable, executor_type, double>);

  /// A serial operator may have a communicator for its own ends.
  struct on_own_ranks : callable {
    static MPI_Comm communicator() { return MPI_COMM_SELF; }
  };
  static_assert(!distributed_operator<on_own_ranks>);
  static_assert(preconditioner_for<on_own_ranks, callable, executor_type, double>);

  [[nodiscard]] bool is_culprit() const { return rank() == last_rank(); }

  [[nodiscard]] system usual_system(method chosen = method::cg) const {
    return system_of(problem_for(chosen), even_slice(16));
  }

  /// Runs `spoil` in the culprit's call number `at`, after the work.
  [[nodiscard]] callable spoilt(const callable& work, int at, const callable& spoil) const {
    return [=, this, calls = 0](const executor_type& on, input x, output y) mutable {
      work(on, x, y);
      if (calls++ == at && is_culprit()) {
        spoil(on, x, y);
      }
    };
  }

  static void give_up(const executor_type& /*exec*/, input /*x*/, output /*y*/) {
    throw std::runtime_error{"out of luck"};
  }

  static void write_nan(const executor_type& exec, input /*x*/, output y) {
    fill(exec, std::nan(""), y);
  }
};

TEST_F(KrylovFailureAcrossRanks, APreconditionerThrowsOrFailsOnOneRank) {
  for (const method chosen : methods) {
    system given = usual_system(chosen);
    for (const int at : {0, 1, 3}) {  // the last is where GMRES ends its cycle
      SCOPED_TRACE(std::to_string(static_cast<int>(chosen)) + " at " + std::to_string(at));
      EXPECT_TRUE(fails_with([&] { solve(chosen, given, spoilt(identity, at, give_up)); },
                             "::solve", failed_on(last_rank()) + "out of luck"));
      const solution found = solve(chosen, given, spoilt(identity, at, write_nan));
      EXPECT_EQ(found.status, krylov_status::bad_preconditioner);
      EXPECT_TRUE(std::isfinite(textbook::norm(found.x)));
    }
    EXPECT_TRUE(solve(chosen, given, identity, {.relative_tolerance = 0.01}).converged());
  }
}

TEST_F(KrylovFailureAcrossRanks, AnOperatorThrowsOnOneRank) {
  system given = usual_system();
  const mpi::jacobi m{exec(), given.a};
  conjugate_gradients solver{exec(), given.x.size()};
  const callable product = [&](const executor_type& on, input x, output y) {
    mpi::spmv(on, 1, given.a, x, 0, y);
  };
  for (const int at : {0, 2}) {
    const mpi::collective_operator a{given.a.communicator(), spoilt(product, at, give_up)};
    const auto solving = [&] { return solver.solve(exec(), a, m, view(given.b), view(given.x)); };
    EXPECT_TRUE(fails_with(solving, failed_on(last_rank()) + "out of luck"));
    EXPECT_EQ(gathered(given.x) == std::vector<double>(16), at == 0);
    EXPECT_TRUE(solving().converged());
    fill(exec(), 0, view(given.x));
  }

  // The others are then inside mpi::spmv.
  const callable stumble = spoilt(identity, 2, give_up);
  const callable late_product = [&](const executor_type& on, input x, output y) {
    stumble(on, x, y);
    product(on, x, y);
  };
  const mpi::collective_operator a{given.a.communicator(), late_product};
  const auto solving = [&] { return solver.solve(exec(), a, m, view(given.b), view(given.x)); };
  EXPECT_TRUE(fails_with(solving, "::solve: mpi::collective_operator: the call " +
                                      failed_on(last_rank()) + "out of luck"));
  EXPECT_TRUE(solving().converged());
}

TEST_F(KrylovFailureAcrossRanks, OneRankHasABadArgument) {
  system given = usual_system();
  const size_type n = given.x.size();
  const callable m = identity;
  conjugate_gradients solver{exec(), n};
  const auto refused = [&](input b, output x, const krylov_options& options, const char* cause) {
    return fails_with(
        [&] {
          return is_culprit() ? solver.solve(exec(), given.a, m, b, x, options)
                              : solver.solve(exec(), given.a, m, view(given.b), view(given.x));
        },
        failed_on(last_rank()), cause);
  };
  const input b = view(given.b);
  const output x = view(given.x);
  EXPECT_TRUE(refused(b.subview(0, 1), x, {}, "b has 1 element"));
  EXPECT_TRUE(refused(x, x, {}, "b and x overlap"));
  EXPECT_TRUE(refused(b, given.a.values().subview(0, n), {}, "the matrix and x overlap"));
  EXPECT_TRUE(refused(b, x, {.relative_tolerance = -1}, "relative_tolerance must be"));
  if (rank_count() > 1) {
    EXPECT_TRUE(refused(b, x, {.max_iterations = 7}, "is 7, but on rank 0 it is 1000"));
    EXPECT_TRUE(refused(b, x, {.relative_tolerance = 0.5}, "relative_tolerance is 0.5, but"));
    EXPECT_TRUE(fails_with([&] { solve(is_culprit() ? method::gmres : method::cg, given, m); },
                           failed_on(last_rank()), "the method or the call is not the same"));
    EXPECT_TRUE(
        fails_with([&] { solve(is_culprit() ? method::flexible : method::gmres, given, m); },
                   "flexible is not the same"));
  }
  if (is_culprit()) {
    matrix taken = std::move(given.a);
    EXPECT_TRUE(refused(b, x, {}, "moved from"));  // NOLINT(bugprone-use-after-move)
    given.a = std::move(taken);
  } else {
    EXPECT_TRUE(refused(b, x, {}, "moved from"));
  }
  EXPECT_EQ(gathered(given.x), std::vector<double>(16));
  EXPECT_TRUE(solver.solve(exec(), given.a, m, b, x).converged());
}

TEST_F(KrylovFailureAcrossRanks, RefusesAMatrixThatIsNotSymmetric) {
  const textbook::matrix symmetric = problem_for(method::cg);
  for (const mpi::slice own : partitions(16)) {
    textbook::matrix near = symmetric;
    near.entries[{14, 15}] = -1.001;
    system within = system_of(near, own);
    EXPECT_TRUE(fails_with([&] { solve(method::cg, within, identity); },
                           "the matrix is not symmetric", "entry (14, 15) is -1.001",
                           "entry (15, 14) is -1"));
    textbook::matrix far = symmetric;
    far.entries[{1, 15}] = 0.25;
    system across = system_of(far, own);
    EXPECT_TRUE(fails_with([&] { solve(method::minres, across, identity); },
                           "entry (1, 15) is 0.25, but entry (15, 1) is 0;"));
    EXPECT_EQ(gathered(across.x), std::vector<double>(16));
  }
}

TEST_F(KrylovFailureAcrossRanks, AcceptsASymmetricMatrixThatFoolsTheProbe) {
  // With no diagonal to scale them by, the probes magnify a difference that counts as rounding.
  textbook::matrix a = problem_for(method::cg).where([](auto i, auto j) { return i != j; });
  a.entries[{1, 15}] = 1e9;
  a.entries[{15, 1}] = 1e9 * (1 + 0x1p-42);
  system given = system_of(a, even_slice(16));
  counting_resource<space> counter{exec().resource()};
  const callable m = identity;
  minres solver{exec(), given.x.size()};
  const auto result = solver.solve(exec_with(counter), given.a, m, view(given.b), view(given.x),
                                   {.max_iterations = 1});
  EXPECT_EQ(result.iterations, 1);
  EXPECT_GT(counter.allocations(), 0) << "the entries were not compared";
  expect_survives_failed_allocations(last_rank(), [&](const executor_type& on) {
    static_cast<void>(
        solver.solve(on, given.a, m, view(given.b), view(given.x), {.max_iterations = 0}));
  });
}

TEST_F(KrylovFailureAcrossRanks, NamesTheFirstBadRowOfTheWholeMatrix) {
  textbook::matrix a = problem_for(method::cg);
  a.entries[{11, 11}] = a.entries[{15, 15}] = 0;
  for (const mpi::slice own : partitions(16, 2)) {
    system given = system_of(a, own);
    const mpi::jacobi shared{exec(), given.a};
    const own_jacobi apart{exec(), given.a.owned_block()};
    conjugate_gradients solver{exec(), own.size};
    const auto bad_row_with = [&](const auto& m) {
      const krylov_result result = solver.solve(exec(), given.a, m, view(given.b), view(given.x));
      EXPECT_EQ(result.status, krylov_status::bad_preconditioner);
      return result.bad_row;
    };
    EXPECT_EQ(bad_row_with(shared), 11);
    EXPECT_EQ(bad_row_with(apart), 11);
    EXPECT_EQ((mpi::block_jacobi{exec(), given.a, 2}.first_bad_row(exec())), 10);
  }
}

TEST_F(KrylovFailureAcrossRanks, PreconditionersFailTogether) {
  system given = usual_system();
  EXPECT_TRUE(fails_with([&] { mpi::block_jacobi{exec(), given.a, is_culprit() ? 0 : 2}; },
                         failed_on(last_rank()), "block_size must be"));
  expect_survives_failed_allocations(last_rank(), [&](const executor_type& on) {
    const mpi::block_jacobi m{on, given.a, 2};
    EXPECT_EQ(m.first_bad_row(on), std::nullopt);
  });
  mpi::jacobi m{exec(), given.a};
  const mpi::slice own = given.a.owned_rows();
  const matrix longer =
      spread(textbook::identity(17), {own.first, own.size + (is_culprit() ? 1 : 0)});
  EXPECT_TRUE(fails_with([&] { m.refresh(exec(), longer); }, "mpi::jacobi::refresh",
                         failed_on(last_rank()), "rows of the matrix"));
  conjugate_gradients solver{exec(), own.size};
  const auto solve_with = [&](const mpi::jacobi<double, space>& other) {
    return solver.solve(exec(), given.a, other, view(given.b), view(given.x));
  };
  EXPECT_TRUE(fails_with([&] { return solve_with({exec(), longer}); }, failed_on(last_rank()),
                         "rows of the preconditioner"));
  EXPECT_TRUE(solve_with(m).converged());
}

TEST_F(KrylovFailureAcrossRanks, RefusesAPreconditionerOfOtherRanks) {
  system given = usual_system();
  const mpi::jacobi m{exec(), given.a};
  const mpi::collective_operator alone{MPI_COMM_SELF, callable{identity}};
  conjugate_gradients solver{exec(), given.x.size()};
  const auto solving = [&] { return solver.solve(exec(), alone, m, view(given.b), view(given.x)); };
  EXPECT_EQ(static_cast<bool>(fails_with(solving, "must have the same ranks")), rank_count() > 1);
}

#ifdef __CUDACC__
TEST_F(KrylovFailureAcrossRanks, IterateRefusesToBeCaptured) {
  system given = usual_system();
  const mpi::jacobi m{exec(), given.a};
  const mpi::collective_operator a{MPI_COMM_WORLD, callable{identity}};
  conjugate_gradients solver{exec(), given.x.size()};
  const auto expect_refusal = [&] {
    EXPECT_TRUE(fails_with([&] { solver.iterate(exec(), a, m, view(given.b), view(given.x), 2); },
                           failed_on(last_rank()), "cannot be captured"));
  };
  if (is_culprit()) {
    EXPECT_EQ(captured_graph(exec(), expect_refusal).nodes(), 0U);
  } else {
    expect_refusal();
  }
}
#endif

}  // namespace
}  // namespace saddle::test
