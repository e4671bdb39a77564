#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include <saddle/distributed/fixing_plan.hpp>

#include "distributed/triplet_cases.hpp"

namespace saddle::test {
namespace {

class RanksFixing : public triplets_test {
 protected:
  static constexpr int order = 30;

  RanksFixing() {
    for (int k = 0; k < order; ++k) {
      list_.add(k, k);
    }
    values_ = exact_values(list_.size());
  }

  /// A value for each unknown of the list, the same for those that repeat.
  [[nodiscard]] std::vector<double> fixed_values(double shift) const {
    std::vector<double> values(fixed_.size());
    std::ranges::transform(fixed_, values.begin(), [&](int unknown) { return unknown + shift; });
    return values;
  }

  [[nodiscard]] bool is_fixed(size_type unknown) const {
    return std::ranges::count(fixed_, unknown) > 0;
  }

  [[nodiscard]] std::vector<double> expected_rhs(double shift, double diagonal,
                                                 double scale = 1) const {
    std::vector<double> rhs = rhs_;
    for (size_type k = 0; k < list_.size(); ++k) {
      if (const auto [row, column] = list_.cells[k]; is_fixed(column)) {
        rhs[row] -= scale * values_[k] * (static_cast<double>(column) + shift);
      }
    }
    for (const int unknown : fixed_) {
      rhs[unknown] = diagonal * (unknown + shift);
    }
    return rhs;
  }

  [[nodiscard]] std::vector<double> expected_values(double diagonal) const {
    const reference_assembly pattern{list_};
    std::vector<double> values = pattern.sums(values_);
    for (size_type k = 0; k < list_.size(); ++k) {
      if (const auto [row, column] = list_.cells[k]; is_fixed(row) || is_fixed(column)) {
        values[pattern.slots[k]] = row == column ? diagonal : 0;
      }
    }
    return values;
  }

  cell_list list_ = random_cells(order, order, 200);
  std::vector<double> values_;
  std::vector<double> rhs_ = exact_values(order);
  std::vector<int> fixed_{29, 3, 14, 15, 3, 0, 22, 29, 7, 14};  // ranks list each other's
};

TEST_F(RanksFixing, MatchesTheReferenceAndRemembersWhatItCleared) {
  const auto given = put_evenly(values_);
  const auto fixed = put_evenly(fixed_);
  for (const mpi::slice own : partitions(order)) {
    const auto plan =
        plan_of(exec(), MPI_COMM_WORLD, list_, even_slice(list_.size()), {own.size, 0});
    auto a = plan.assemble(exec(), view(given));
    const mpi::fixing_plan fixing{exec(), a, view(fixed)};
    const auto rhs_after = [&](bool clears, double shift, double diagonal) {
      const auto values = put_evenly(fixed_values(shift));
      auto rhs = put_part(rhs_, own);
      if (clears) {
        fixing.apply(exec(), view(values), a, view(rhs), diagonal);
      } else {
        fixing.apply_to_rhs(exec(), view(values), a, view(rhs), diagonal);
      }
      return gathered(rhs);
    };
    EXPECT_EQ(rhs_after(false, 1, 5), expected_rhs(1, 5));
    EXPECT_EQ(whole_of(a).values, reference_assembly{list_}.sums(values_));
    EXPECT_EQ(rhs_after(true, 2, 3), expected_rhs(2, 3));
    EXPECT_EQ(whole_of(a).values, expected_values(3));
    EXPECT_EQ(rhs_after(false, 4, 9), expected_rhs(4, 3));
    EXPECT_EQ(rhs_after(true, 5, 2), expected_rhs(5, 2));
    EXPECT_EQ(whole_of(a).values, expected_values(2));

    plan.refresh(exec(), view(given), a);
    plan.refresh(exec(), view(given), a, update::add);
    EXPECT_EQ(rhs_after(true, 6, 1), expected_rhs(6, 1, 2));
    EXPECT_EQ(rhs_after(false, 7, 1), expected_rhs(7, 1, 2));
  }
}

TEST_F(RanksFixing, MisuseThrowsOnAllAndWritesNothing) {
  const auto given = put_evenly(values_);
  const auto fixed = put_evenly(fixed_);
  auto a = plan_of(list_).assemble(exec(), view(given));
  const mpi::fixing_plan fixing{exec(), a, view(fixed)};
  auto rhs = put_evenly(rhs_);

  std::vector<double> conflicting = fixed_values(0);
  conflicting[7] += 1;
  const auto wrong = put_evenly(conflicting);
  EXPECT_TRUE(fails_with([&] { fixing.apply(exec(), view(wrong), a, view(rhs)); },
                         failed_on(last_rank()) + "unknown 29 is fixed more than once"));
  const auto right = put_evenly(fixed_values(0));
  const auto shortened = view(rhs).subview(0, rhs.size() - (rank() == 0 ? 1 : 0));
  EXPECT_TRUE(fails_with([&] { fixing.apply(exec(), view(right), a, shortened); },
                         failed_on(0) + "rhs has"));
  EXPECT_EQ(gathered(rhs), rhs_);
  EXPECT_EQ(whole_of(a).values, reference_assembly{list_}.sums(values_));

  fixing.apply(exec(), view(right), a, view(rhs));
  const mpi::fixing_plan stranger{exec(), a, view(fixed)};
  EXPECT_TRUE(fails_with([&] { stranger.apply_to_rhs(exec(), view(right), a, view(rhs)); },
                         "already cleared"));
  if (rank() == 0) {  // the first value is the diagonal of unknown 0
    const std::vector other{2.0};
    copy(exec(), view(other), a.values().subview(0, 1));
    exec().synchronize();
  }
  EXPECT_TRUE(fails_with([&] { fixing.apply_to_rhs(exec(), view(right), a, view(rhs)); },
                         "diagonal has changed"));
  EXPECT_EQ(gathered(rhs), expected_rhs(0, 1));
}

TEST_F(RanksFixing, RefusesAnUnknownThatIsOutsideOrHasNoDiagonal) {
  cell_list hollow{order, order};
  hollow.add(0, 1);
  const auto given = put_evenly(std::vector{1.0});
  const auto a = plan_of(hollow).assemble(exec(), view(given));
  const auto planning = [&](int unknown) {
    const auto fixed = to_buffer(exec(), std::vector<int>(rank() == 0 ? 1 : 0, unknown));
    return mpi::fixing_plan{exec(), a, view(fixed)};
  };
  EXPECT_TRUE(fails_with([&] { return planning(order); }, failed_on(0) + "fixed[0] is 30"));
  EXPECT_TRUE(fails_with([&] { return planning(order - 1); },
                         failed_on(last_rank()) + "row 29 has no diagonal"));
}

TEST_F(RanksFixing, SurvivesEachFailedAllocation) {
  const auto given = put_evenly(values_);
  const auto fixed = put_evenly(fixed_);
  const auto values = put_evenly(fixed_values(0));
  auto a = plan_of(list_).assemble(exec(), view(given));
  auto rhs = put_evenly(rhs_);
  expect_survives_failed_allocations(
      rank_count() / 2,
      [&](const executor_type& on) {
        mpi::fixing_plan{on, a, view(fixed)}.apply_to_rhs(on, view(values), a, view(rhs));
      },
      on_cuda ? 7 : 1);
}

}  // namespace
}  // namespace saddle::test
