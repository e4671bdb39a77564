// <saddle/interop/petsc.hpp>. It is here to share the program that starts ranks.

#include <gtest/gtest.h>
#include <petscksp.h>

#include <string>
#include <utility>
#include <vector>

#include <saddle/interop/petsc.hpp>

#include "distributed/krylov_test.hpp"

namespace saddle::test {
namespace {

class Petsc : public krylov_ranks_test {
 protected:
  using solver = detail::petsc::reference<KSP, KSPDestroy>;

  static void SetUpTestSuite() {
    std::vector<double> none;
    EXPECT_TRUE(fails_with([&] { petsc::vector{MPI_COMM_WORLD, view(none)}; }, "PetscInitialize"));
    PetscOptionsSetValue(nullptr, "-no_signal_handler", nullptr);
    ASSERT_EQ(PetscInitializeNoArguments(), 0);
    PetscPushErrorHandler(PetscReturnErrorHandler, nullptr);
  }

  static void TearDownTestSuite() {
    std::vector<double> none;
    const petsc::vector outlives_petsc{MPI_COMM_WORLD, view(none)};
    EXPECT_EQ(PetscFinalize(), 0);
  }

  static solver solver_for(Mat a, const std::string& preconditioner) {
    solver made;
    PC pc = nullptr;
    EXPECT_EQ(KSPCreate(PETSC_COMM_WORLD, made.out()), 0);
    EXPECT_EQ(KSPSetOperators(made.get(), a, a), 0);
    EXPECT_EQ(KSPSetTolerances(made.get(), 1e-12, 0, PETSC_DEFAULT, 100), 0);
    EXPECT_EQ(KSPGetPC(made.get(), &pc), 0);
    EXPECT_EQ(PCSetType(pc, preconditioner.c_str()), 0);
    return made;
  }

  struct outcome {
    std::vector<double> x;
    PetscInt iterations = 0;
  };

  outcome solved_by(const solver& krylov, const textbook::matrix& a, mpi::slice own) const {
    std::vector<double> b = part_of(reals(side(a.rows)), own);
    outcome found{std::vector<double>(own.size)};
    EXPECT_EQ(KSPSolve(krylov.get(), petsc::vector{MPI_COMM_WORLD, view(b)},
                       petsc::vector{MPI_COMM_WORLD, view(found.x)}),
              0);
    KSPGetIterationNumber(krylov.get(), &found.iterations);
    found.x = gathered(found.x);
    EXPECT_LE(distance(a.times({found.x.begin(), found.x.end()}), side(a.rows)), 1e-9);
    return found;
  }
};

TEST_F(Petsc, MultipliesAndLeavesTheMatrixAsItWas) {
  const textbook::matrix a = problem_for(method::gmres);
  const std::vector<double> expected = reals(a.times(side(a.rows)));
  for (const mpi::slice own : partitions(a.rows, 2)) {
    system given = system_of(a, own);
    const petsc::matrix wrapped{exec(), given.a, 2};
    PetscInt block_size = 0;
    MatGetBlockSize(wrapped, &block_size);
    EXPECT_EQ(block_size, 2);

    std::vector<double> x = to_host(exec(), given.b);
    std::vector<double> y(own.size);
    const mpi::communicator& team = given.a.communicator();
    EXPECT_EQ(MatMult(wrapped, petsc::vector{team, view(x), 2}, petsc::vector{team, view(y), 2}),
              0);
    EXPECT_EQ(gathered(y), expected);  // whose terms are exact
    mpi::spmv(exec(), 1, given.a, view(given.b), 0, view(given.x));
    EXPECT_EQ(gathered(given.x), expected);
  }
}

TEST_F(Petsc, PreconditionersFollowARefresh) {
  const textbook::matrix before = problem_for(method::cg);
  textbook::matrix after = before;
  for (size_type i = 0; i < after.rows; ++i) {
    after.entries[{i, i}] *= static_cast<double>(1 + i * i);
  }
  std::vector<std::string> preconditioners{PCJACOBI};
  if constexpr (!on_cuda) {
    preconditioners.insert(preconditioners.end(), {PCSOR, PCBJACOBI, PCGAMG});
#ifdef PETSC_HAVE_HYPRE
    preconditioners.emplace_back(PCHYPRE);
#endif
  }
  for (const std::string& name : preconditioners) {
    SCOPED_TRACE(name);
    for (const mpi::slice own : partitions(before.rows)) {
      matrix a = spread(before, own);
      const matrix changed = spread(after, own);
      petsc::matrix wrapped{exec(), a};
      const solver kept = solver_for(wrapped, name);
      solved_by(kept, before, own);

      copy(exec(), changed.values(), a.values());
      wrapped.refresh();
      const outcome refreshed = solved_by(kept, after, own);
      if (name != PCGAMG) {  // which may keep its prolongators
        matrix other = spread(after, own);
        const outcome fresh = solved_by(solver_for(petsc::matrix{exec(), other}, name), after, own);
        EXPECT_EQ(refreshed.iterations, fresh.iterations);
        EXPECT_TRUE(same_bits(refreshed.x, fresh.x));
      }
    }
  }
}

TEST_F(Petsc, ASolverOutlivesTheMatrixAndItsWrapper) {
  const textbook::matrix a = problem_for(method::gmres);
  const mpi::slice own = even_slice(a.rows);
  solver krylov;
  {
    matrix spent = spread(a, own);
    krylov = solver_for(petsc::matrix{exec(), spent}, PCJACOBI);
  }
  solved_by(krylov, a, own);
}

TEST_F(Petsc, AVectorSharesItsArray) {
  const mpi::slice own = even_slice(4);
  std::vector<double> values(own.size);
  petsc::vector wrapped{MPI_COMM_WORLD, view(values)};
  EXPECT_EQ(VecSet(wrapped, 3), 0);
  EXPECT_EQ(gathered(values), std::vector<double>(4, 3));
  values.assign(own.size, 5);
  wrapped.refresh();
  PetscReal norm = 0;
  EXPECT_EQ(VecNorm(wrapped, NORM_2, &norm), 0);
  EXPECT_EQ(norm, 10);
}

TEST_F(Petsc, ServesSomeOfTheRanks) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() % 2, 0, &half);
  std::vector<double> ones(1, 1);
  const petsc::vector wrapped{half, view(ones)};
  MPI_Comm_free(&half);
  PetscScalar sum = 0;
  EXPECT_EQ(VecSum(wrapped, &sum), 0);
  EXPECT_EQ(sum, (rank_count() + 1 - rank() % 2) / 2);
}

TEST_F(Petsc, RefusesBadArgumentsOnEveryRank) {
  const mpi::slice own{2 * rank(), rank() == last_rank() ? 3 : 2};
  matrix a = spread(textbook::identity(2 * rank_count() + 1), own);
  EXPECT_TRUE(fails_with([&] { petsc::matrix{exec(), a, 2}; }, failed_on(last_rank()),
                         "block_size must be positive and divide the 3"));
  petsc::matrix wrapped{exec(), a};
  const petsc::matrix taken = std::move(wrapped);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(fails_with([&] { wrapped.refresh(); }, "moved from"));
}

#ifndef __CUDACC__
TEST_F(Petsc, ChangesValuesButNeverThePattern) {
  const textbook::matrix a = problem_for(method::gmres);
  system given = system_of(a, even_slice(a.rows));
  const petsc::matrix wrapped{exec(), given.a};
  const PetscInt row = 7;
  EXPECT_EQ(MatZeroRows(wrapped, 1, &row, 0, nullptr, nullptr), 0);
  mpi::spmv(exec(), 1, given.a, view(given.b), 0, view(given.x));
  EXPECT_EQ(gathered(given.x),
            reals(a.where([&](auto i, auto /*j*/) { return i != row; }).times(side(a.rows))));
  if (given.a.owned_rows().contains(0)) {
    EXPECT_NE(MatSetValue(wrapped, 0, 15, 1, INSERT_VALUES), 0);
  }
}
#endif

}  // namespace
}  // namespace saddle::test
