// Every rank runs every test. None may leave one early, or the others would wait for it.

#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include <saddle/interop/mpi.hpp>

#include "distributed/mpi_calls.hpp"
#include "vector/reference.hpp"
#include "vector/vector_test.hpp"

namespace saddle::test {
namespace {

class Mpi : public vector_test {
 protected:
  Mpi() {
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &ranks_);
  }

  template <class T>
  array_view<T, space> put_slice(const std::vector<T>& whole, mpi::slice own) {
    return put(std::vector(whole.begin() + own.first, whole.begin() + own.first + own.size));
  }

  real_view put_evenly(const reals& whole) {
    return put_slice(whole, mpi::even_slice(world_, std::ssize(whole)));
  }

  /// Every rank makes the whole sample, and passes only its own slice.
  void expect_global(const sample& of, mpi::slice own) {
    const auto mask = put_slice(of.mask, own);
    const auto reduce = [&] {
      return of_each_kind(
          put_slice(spoiled(of.x, of.mask), own), put_slice(spoiled(of.slack, of.mask), own),
          [&](const auto&... each) { return mpi::evaluate(exec(), world_, each...); },
          [&](const auto& described) { return described.where(mask); });
    };
    const int before = mpi_calls.gathers;
    const results found = reduce();
    EXPECT_EQ(mpi_calls.gathers - before, 1);
    expect_matches(found, of);
    EXPECT_EQ(reduce(), found);

    const reals sums{std::get<0>(found), std::get<1>(found), std::get<2>(found)};
    reals of_first_rank = sums;
    MPI_Bcast(of_first_rank.data(), 3, MPI_DOUBLE, 0, world_);
    EXPECT_TRUE(same_bits(sums, of_first_rank));
  }

  MPI_Comm world_ = MPI_COMM_WORLD;
  int rank_ = 0;
  int ranks_ = 0;
  random_source random_{7};
};

TEST_F(Mpi, EvenSlicesFollowEachOtherAndDifferByOneAtMost) {
  for (const size_type n : {size_type{0}, size_type{1}, size_type{11}, (size_type{1} << 40) + 1}) {
    const mpi::slice own = mpi::even_slice(world_, n);
    size_type end = 0;
    MPI_Scan(&own.size, &end, 1, MPI_INT64_T, MPI_SUM, world_);
    EXPECT_EQ(own.first + own.size, end);
    EXPECT_TRUE(own.size == n / ranks_ || own.size == n / ranks_ + 1);
    EXPECT_EQ(end == n, rank_ == ranks_ - 1 || n <= rank_ + 1);
  }
}

TEST_F(Mpi, ReducesEvenSlicesInOneCollective) {
  for (const size_type n : {0, 1, 2, 100, 30'001}) {
    expect_global({random_, n}, mpi::even_slice(world_, n));
  }
}

TEST_F(Mpi, ReducesSeededSlices) {
  for (int round = 0; round < 8; ++round) {
    const size_type n = random_.below(10'000);
    auto cuts = tabulate(ranks_ + 1, [&](size_type) { return random_.below(n + 1); });
    cuts.front() = 0;
    cuts.back() = n;
    std::ranges::sort(cuts);
    expect_global({random_, n}, {cuts[rank_], cuts[rank_ + 1] - cuts[rank_]});
  }
}

TEST_F(Mpi, AllRanksButOneMayBeEmpty) {
  for (int holder = 0; holder < ranks_; ++holder) {
    expect_global({random_, 500}, {0, rank_ == holder ? 500 : 0});
  }
}

TEST_F(Mpi, NormsNeitherOverflowNorHideANan) {
  EXPECT_DOUBLE_EQ(mpi::norm2(exec(), world_, put_evenly({3e200, 0, 4e200})), 5e200);
  EXPECT_DOUBLE_EQ(mpi::norm2(exec(), world_, put_evenly({3e-200, 0, 4e-200})), 5e-200);
  EXPECT_EQ(mpi::norm_inf(exec(), world_, put_evenly({1, -3, 2})), 3);
  EXPECT_EQ(mpi::dot(exec(), world_, put_evenly({1, 2, 3}), put_evenly({4, 5, 6})), 32);
  for (int position = 0; position < 3; ++position) {
    reals values(3, 1e300);
    values[position] = undefined;
    EXPECT_TRUE(std::isnan(mpi::norm2(exec(), world_, put_evenly(values))));
    EXPECT_TRUE(std::isnan(mpi::norm_inf(exec(), world_, put_evenly(values))));
  }
}

TEST_F(Mpi, PositionsCountThroughEachReductionsOwnVector) {
  const auto longer = put_evenly({5, 5, 5, 5, 5, 1, 5, 5, 1});
  const auto shorter = put_evenly({5, 5, 1});
  EXPECT_EQ(
      mpi::evaluate(exec(), world_, reduction::min_index(longer), reduction::min_index(shorter)),
      std::tuple(5, 2));
}

TEST_F(Mpi, UsesOnlyTheRanksOfItsCommunicator) {
  EXPECT_EQ(mpi::norm_inf(exec(), MPI_COMM_SELF, put(reals{-1.0 * rank_})), rank_);
}

TEST_F(Mpi, AnErrorOnOneRankIsThrownOnAll) {
  const auto x = put(reals{1, 2});
  const auto both = put(mask_bytes{1, 1});
  for (int culprit = 0; culprit < ranks_; ++culprit) {
    const bool wrong = rank_ == culprit;
    const auto expect_all_throw = [&](const auto& described, const std::string& cause) {
      EXPECT_TRUE(fails_with([&] { return mpi::evaluate(exec(), world_, described); },
                             "failed on rank " + std::to_string(culprit) + ": " + cause));
      EXPECT_EQ(mpi::dot(exec(), world_, x, x), 5 * ranks_);
    };
    const double fraction = wrong ? undefined : 1;
    expect_all_throw(reduction::dot(x, x.subview(0, wrong ? 1 : 2)), "dot: y has 1 element, but 2");
    expect_all_throw(reduction::step_length(x, x, fraction).where(both), "step_length: fraction");
    expect_all_throw(reduction::step_length(x, x, put(reals{fraction})).where(both),
                     "step_length: fraction");
    expect_all_throw(reduction::step_length(x, x, 1, wrong ? (1LL << 53) + 1 : 0).where(both),
                     "step_length: lower is 9007199254740993");
    expect_all_throw(reduction::dot(x, x).at_indices(put(std::vector{wrong ? 2 : 1})),
                     "dot: index 0 is 2");
  }
}

TEST_F(Mpi, RanksThatAskForDifferentReductionsAllThrow) {
  const auto x = put(reals{1, 2});
  const auto call = [&] {
    return rank_ == 1 ? mpi::norm_inf(exec(), world_, x) : mpi::dot(exec(), world_, x, x);
  };
  EXPECT_EQ(static_cast<bool>(fails_with(call, "rank 1 has other reductions")), ranks_ > 1);
}

TEST_F(Mpi, AStepStaysWithinEveryRanksBounds) {
  const auto x = put_evenly({20, 30, 14});
  const auto dx = put_evenly({-25, -25, -25});
  const auto all = put(mask_bytes(x.size(), 1));
  axpy(exec(), mpi::evaluate(exec(), world_, reduction::step_length(x, dx, 1).where(all)), dx, x);
  for (const double end : get(x)) {
    EXPECT_GE(end, 0);
  }
}

TEST_F(Mpi, ReportsMisuse) {
  EXPECT_TRUE(
      fails_with([&] { return mpi::norm2(exec(), MPI_COMM_NULL, real_view{}); }, "MPI_COMM_NULL"));
  EXPECT_TRUE(fails_with([&] { return mpi::even_slice(world_, -1); }, "negative", "-1"));
}

}  // namespace
}  // namespace saddle::test
