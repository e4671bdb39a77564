// What goes wrong on one rank is thrown on all, and the next call works.

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <saddle/distributed/assembly_plan.hpp>
#include <saddle/distributed/fail_together.hpp>
#include <saddle/distributed/spmv.hpp>
#include <saddle/distributed/vector_assembly_plan.hpp>

#include "distributed/triplet_cases.hpp"

namespace saddle::test {
namespace {

class RanksFailure : public triplets_test {
 protected:
  static constexpr int order = 20;

  cell_list list_ = random_cells(order, order, 100);
  std::vector<double> values_ = exact_values(list_.size());
};

TEST_F(RanksFailure, PlanningNamesTheFirstRankWithBadInput) {
  const mpi::communicator team{MPI_COMM_WORLD};
  const bool guilty = rank() >= rank_count() / 2;
  const std::string named = "mpi::assembly_plan: the call " + failed_on(rank_count() / 2);
  const mpi::slice share = even_slice(list_.size());
  const shape owned{even_slice(order).size, 0};

  cell_list outside = list_;
  outside.cells[share.first + 2] = {3, guilty ? order : 0};
  EXPECT_TRUE(fails_with([&] { return plan_of(exec(), team, outside, share, owned); },
                         named + "triplet 2 is at (3, 20), outside the 20 x 20 matrix"));
  cell_list larger = list_;
  larger.rows = larger.columns = order + (guilty ? 1 : 0);
  EXPECT_TRUE(fails_with([&] { return plan_of(exec(), team, larger, share, owned); },
                         named + "the ranks own 20 rows", "21 x 21"));
  EXPECT_TRUE(
      fails_with([&] { return plan_of(exec(), team, list_, share, {guilty ? -1 : owned.rows, 0}); },
                 named + "owned_row_count must be from 0", "-1"));
  const auto indices = to_buffer(exec(), std::vector{0, guilty ? order : 1});
  EXPECT_TRUE(
      fails_with([&] { return mpi::vector_assembly_plan{exec(), team, owned.rows, view(indices)}; },
                 failed_on(rank_count() / 2) + "index 1 is 20, outside a vector of 20"));

  const auto given = put_evenly(values_);
  const reference_assembly expected{list_};
  expect_matrix(plan_of(exec(), team, list_, share, owned).assemble(exec(), view(given)), expected,
                expected.sums(values_));
  EXPECT_TRUE(fails_with([&] { return plan_of(exec(), MPI_COMM_NULL, list_, share, owned); },
                         "MPI_COMM_NULL"));
}

TEST_F(RanksFailure, ABadArgumentOnOneRankLeavesEveryOutputUntouched) {
  auto plan = plan_of(list_);
  const auto given = put_evenly(values_);
  const auto others = put_evenly(exact_values(list_.size()));
  auto a = plan.assemble(exec(), view(given));
  auto foreign = plan_of(list_).assemble(exec(), view(given));
  const mpi::spmv_plan transposed{exec(), a, matrix_form::transposed};
  const auto start = exact_values(order);
  const auto x = put_evenly(start);
  auto y = put_evenly(start);
  const bool guilty = rank() == last_rank();
  const std::string named = failed_on(last_rank());
  const auto cut = [&](const auto& whole) {
    return view(whole).subview(0, whole.size() - (guilty ? 1 : 0));
  };

  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), cut(others), a); }, named + "values has"));
  EXPECT_TRUE(fails_with([&] { return plan.assemble(exec(), cut(others)); }, named + "values has"));
  EXPECT_TRUE(fails_with([&] { plan.refresh(exec(), view(others), guilty ? foreign : a); },
                         named + "the matrix was assembled by another plan"));
  EXPECT_TRUE(fails_with([&] { mpi::spmv(exec(), 1, a, cut(x), 0, view(y)); }, named + "x has"));
  EXPECT_TRUE(
      fails_with([&] { transposed.multiply(exec(), 1, a, guilty ? view(y) : view(x), 0, view(y)); },
                 named + "x and y overlap"));
  EXPECT_TRUE(
      fails_with([&] { transposed.multiply(exec(), 1, guilty ? foreign : a, view(x), 0, view(y)); },
                 named + "the matrix comes from another"));
  EXPECT_TRUE(fails_with([&] { return mpi::spmv_plan{exec(), a, matrix_form::symmetric}; },
                         "triangle_rule::mirror"));
  const auto mismatched = [&] {
    guilty ? plan.refresh(exec(), view(given), a) : mpi::spmv(exec(), 1, a, view(x), 0, view(y));
  };
  EXPECT_EQ(static_cast<bool>(fails_with(mismatched, "making different calls")), rank_count() > 1);
  const reference_assembly expected{list_};
  expect_matrix(a, expected, expected.sums(values_));
  EXPECT_EQ(gathered(y), start);

  mpi::matrix<double, space> kept;
  mpi::assembly_plan<space> kept_plan;
  if (guilty) {
    kept = std::move(a);
    kept_plan = std::move(plan);
  }
  // NOLINTBEGIN(bugprone-use-after-move): that is the misuse
  EXPECT_TRUE(fails_with([&] { mpi::spmv(exec(), 1, a, view(x), 0, view(y)); }, named, "moved"));
  EXPECT_TRUE(fails_with([&] { return plan.assemble(exec(), view(given)); }, named, "moved"));
  mpi::spmv(exec(), 0, guilty ? kept : a, view(x), 0, view(y));
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_EQ(gathered(y), std::vector<double>(order));
}

TEST_F(RanksFailure, FindsRanksThatMixUpTwoPlansOfOneCommunicator) {
  const mpi::communicator team{MPI_COMM_WORLD};
  const mpi::slice share = even_slice(list_.size());
  const shape owned{even_slice(order).size, 0};
  const auto given = put_evenly(values_);
  const auto first = plan_of(exec(), team, list_, share, owned);
  const auto second = plan_of(exec(), team, random_cells(order, order, 100), share, owned);
  auto a = first.assemble(exec(), view(given));
  auto b = second.assemble(exec(), view(given));
  const auto x = put_evenly(exact_values(order));
  auto y = put_evenly(exact_values(order));
  const bool guilty = rank() == last_rank();
  const auto refresh = [&] {
    (guilty ? second : first).refresh(exec(), view(given), guilty ? b : a);
  };
  const auto multiply = [&] { mpi::spmv(exec(), 1, guilty ? b : a, view(x), 0, view(y)); };
  EXPECT_EQ(static_cast<bool>(fails_with(refresh, "different plans")), rank_count() > 1);
  EXPECT_EQ(static_cast<bool>(fails_with(multiply, "different plans")), rank_count() > 1);
  first.refresh(exec(), view(given), a);
  const reference_assembly expected{list_};
  expect_matrix(a, expected, expected.sums(values_));
}

TEST_F(RanksFailure, TheCallersOwnCodeCanFailOnAllRanks) {
  const auto plan = plan_of(list_);
  const auto given = put_evenly(values_);
  const auto assemble = [&](int failing_step) {
    return mpi::fail_together(plan.communicator(), [&] {
      const auto reach = [&](int step) {
        if (step == failing_step && rank() == last_rank()) {
          throw std::runtime_error{"out of luck"};
        }
      };
      reach(0);
      auto a = plan.assemble(exec(), view(given));
      reach(1);
      return a;
    });
  };
  for (const int step : {0, 1}) {
    EXPECT_TRUE(
        fails_with([&] { return assemble(step); },
                   "mpi::fail_together: the call " + failed_on(last_rank()) + "out of luck"));
  }
  const reference_assembly expected{list_};
  expect_matrix(assemble(-1), expected, expected.sums(values_));
}

TEST_F(RanksFailure, SurvivesEachFailedAllocation) {
  const mpi::communicator team{MPI_COMM_WORLD};
  const auto given = put_evenly(values_);
  const auto indices = to_buffer(exec(), std::vector<int>(given.size(), order - 1 - rank()));
  const size_type owned = even_slice(order).size;
  expect_survives_failed_allocations(
      rank_count() / 2,
      [&](const executor_type& on) {
        const auto a = plan_of(on, team, list_, even_slice(list_.size()), {owned, 0})
                           .assemble(on, view(given));
        const mpi::spmv_plan transposed{on, a, matrix_form::transposed};
        return mpi::vector_assembly_plan{on, team, owned, view(indices)}.assemble(on, view(given));
      },
      on_cuda ? 13 : 1);
}

}  // namespace
}  // namespace saddle::test
