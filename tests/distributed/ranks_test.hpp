#pragma once

// Every rank runs every test. Each makes the whole problem from a seed, and passes on its own part.

#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <saddle/distributed/assembly_plan.hpp>
#ifdef __CUDACC__
#include <saddle/distributed.cuh>
#endif

#include "distributed/mpi_calls.hpp"
#include "support/bits.hpp"
#include "support/call_ref.hpp"
#include "support/counting_resource.hpp"
#include "support/executor_test.hpp"

namespace saddle::test {

class ranks_test : public executor_test {
 protected:
  ranks_test() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count_);
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int rank_count() const { return rank_count_; }
  [[nodiscard]] int last_rank() const { return rank_count_ - 1; }

  /// This rank's slice of n rows in three partitions, which cut at multiples of `block`: an even
  /// one; an uneven one, in which the even ranks but the last own nothing; and all on one rank.
  [[nodiscard]] std::vector<mpi::slice> partitions(size_type n, size_type block = 1) const {
    const auto by_weight = [&](const auto& weight_of) {
      std::vector<size_type> before{0};
      for (int other = 0; other < rank_count_; ++other) {
        before.push_back(before.back() + weight_of(other));
      }
      const auto cut = [&](int at) { return n / block * before[at] / before.back() * block; };
      return mpi::slice{cut(rank_), cut(rank_ + 1) - cut(rank_)};
    };
    std::vector slices{by_weight([](int /*other*/) { return 1; })};
    if (rank_count_ > 1) {
      slices.push_back(
          by_weight([&](int other) { return other % 2 == 1 || other == last_rank() ? other : 0; }));
      slices.push_back(by_weight([](int other) { return other == 0 ? 1 : 0; }));
    }
    return slices;
  }

  [[nodiscard]] mpi::slice even_slice(size_type n) const { return partitions(n).front(); }

  template <class T>
  [[nodiscard]] static std::vector<T> part_of(const std::vector<T>& whole, mpi::slice own) {
    return {whole.begin() + own.first, whole.begin() + own.first + own.size};
  }

  template <class T>
  [[nodiscard]] buffer<T, space> put_part(const std::vector<T>& whole, mpi::slice own) const {
    return to_buffer(exec(), part_of(whole, own));
  }

  /// The ranks' lists end to end, on every rank.
  template <class T>
  [[nodiscard]] std::vector<T> gathered(const std::vector<T>& own) const {
    const int bytes = static_cast<int>(own.size() * sizeof(T));
    std::vector<int> counts(rank_count_);
    PMPI_Allgather(&bytes, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<int> firsts(rank_count_ + 1);
    std::partial_sum(counts.begin(), counts.end(), firsts.begin() + 1);
    std::vector<T> whole(firsts.back() / sizeof(T));
    PMPI_Allgatherv(own.data(), bytes, MPI_BYTE, whole.data(), counts.data(), firsts.data(),
                    MPI_BYTE, MPI_COMM_WORLD);
    return whole;
  }

  template <class T>
  [[nodiscard]] std::vector<T> gathered(const buffer<T, space>& own) const {
    return gathered(to_host(exec(), own));
  }

  /// The square matrix of triplets that every rank knows. Each gives an even share of the list,
  /// whoever owns the rows.
  template <class T>
  [[nodiscard]] mpi::matrix<T, space> distributed(size_type order, mpi::slice own,
                                                  const std::vector<int>& rows,
                                                  const std::vector<int>& columns,
                                                  const std::vector<T>& values) const {
    const mpi::slice share = even_slice(std::ssize(values));
    const auto own_rows = put_part(rows, share);
    const auto own_columns = put_part(columns, share);
    const auto own_values = put_part(values, share);
    const mpi::assembly_plan plan{exec(), MPI_COMM_WORLD, own.size,
                                  coo_pattern{order, order, view(own_rows), view(own_columns)}};
    return plan.assemble(exec(), view(own_values));
  }

  /// How an error starts to tell of a rank.
  [[nodiscard]] static std::string failed_on(int culprit) {
    return "failed on rank " + std::to_string(culprit) + ": ";
  }

  /// Makes a collective call once undisturbed, and then once with each `step`-th of the culprit's
  /// allocations refused. Every rank must throw, nothing may leak, and the call must work again.
  void expect_survives_failed_allocations(int culprit, call_ref<const executor_type&> call,
                                          int step = 1) const {
    counting_resource<space> counter{exec().resource()};
    const executor_type counted = exec_with(counter);
    call(counted);
    const std::int64_t allocations = gathered(std::vector{counter.allocations()})[culprit];
    EXPECT_GT(allocations, 0);
    for (std::int64_t refused = 0; refused < allocations; refused += step) {
      if (rank_ == culprit) {
        counter.fail_after(refused);
      }
      EXPECT_TRUE(fails_with([&] { call(counted); }, failed_on(culprit), "allocation refused"))
          << "at " << refused;
      EXPECT_EQ(counter.live_bytes(), 0U) << "at " << refused;
    }
    call(counted);
    EXPECT_EQ(counter.live_bytes(), 0U);
  }

 private:
  int rank_ = 0;
  int rank_count_ = 0;
};

}  // namespace saddle::test
