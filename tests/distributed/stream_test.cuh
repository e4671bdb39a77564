#pragma once

// What only streams and device memory can get wrong.

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

#include <saddle/distributed.cuh>

#include "distributed/triplet_cases.hpp"
#include "support/streams.cuh"

namespace saddle::test {
namespace {

/// Memory that both kernels and any MPI can reach, so that the direct path runs everywhere.
class mapped_resource final : public memory_resource<device_space> {
 public:
  [[nodiscard]] bool gave(const void* pointer) const {
    const auto after = ends_.upper_bound(pointer);
    return after != ends_.end() && after->second <= pointer;
  }

  void* allocate(std::size_t bytes, stream_type /*stream*/) override {
    void* pointer = nullptr;
    detail::check_cuda(cudaMallocHost(&pointer, bytes), "allocate");
    ends_[static_cast<std::byte*>(pointer) + bytes] = pointer;
    return pointer;
  }

  void deallocate(void* pointer, std::size_t bytes, stream_type stream) noexcept override {
    ends_.erase(static_cast<std::byte*>(pointer) + bytes);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    EXPECT_EQ(cudaFreeHost(pointer), cudaSuccess);
  }

 private:
  std::map<const void*, const void*> ends_;  // and their beginnings
};

class RanksStreams : public triplets_test {
 protected:
  static constexpr int order = 24;

  [[nodiscard]] std::vector<double> times(const std::vector<double>& x) const {
    std::vector<double> y(order);
    for (size_type k = 0; k < list_.size(); ++k) {
      y[list_.cells[k].first] += values_[k] * x[list_.cells[k].second];
    }
    return y;
  }

  cell_list list_ = random_cells(order, order, 150);
  std::vector<double> values_ = exact_values(list_.size());
};

TEST_F(RanksStreams, MessagesWaitForSlowKernelsStagedOrDirect) {
  for (const bool gpu_aware : {false, true}) {
    mapped_resource memory;
    const auto on = exec_with(memory);
    const auto plan = plan_of(on, {MPI_COMM_WORLD, {.gpu_aware = gpu_aware}}, list_,
                              even_slice(list_.size()), {even_slice(order).size, 0});
    const auto given = put_evenly(values_);
    const auto start = exact_values(order);
    const auto x = put_evenly(start);
    auto y = make_buffer<double>(exec(), x.size());
    auto z = make_buffer<double>(exec(), x.size());
    auto w = make_buffer<double>(exec(), x.size());
    const extra_stream other;

    stall(on);
    const auto a = plan.assemble(on, view(given));
    on.synchronize();
    stall(on);
    mpi::spmv(on, 1, a, view(x), 0, view(y));
    mpi::spmv(on, 1, a, view(y), 0, view(z));
    mpi::spmv(other.exec(), 1, a, view(x), 0, view(w));  // must not overwrite the ghosts of y
    other.exec().synchronize();
    EXPECT_EQ(gathered(z), times(times(start)));
    EXPECT_EQ(gathered(w), times(start));
    if (rank_count() > 1) {
      EXPECT_EQ(memory.gave(mpi_calls.last_sent), gpu_aware);
    }
  }
}

// Plans stage shuffled values that do not fit in the cache, so this executor claims to have none.
TEST_F(RanksStreams, StagedValuesKeepTheSerialBits) {
  cuda_executor on = exec();
  const_cast<detail::device_limits&>(limits_of(on)).l2_bytes = 0;
  const size_type rows = 20'000 * std::min(rank_count(), 2);
  const cell_list list = random_cells(rows, rows, 9000 * std::min(rank_count(), 2));
  const mpi::slice share = even_slice(list.size());
  const shape owned{rank() < 2 ? 20'000 : 0, 0};
  const auto plan = plan_of(on, MPI_COMM_WORLD, list, share, owned);
  const auto plain = plan_of(exec(), MPI_COMM_WORLD, list, share, owned);
  EXPECT_EQ(plan.bytes() > plain.bytes(), rank() < 2);
  const auto values = random_.values<double>(list.size());
  const auto given = put_part(values, share);
  const reference_assembly expected{list};
  expect_matrix(plan.assemble(on, view(given)), expected, expected.sums(values));
}

TEST_F(RanksStreams, HostAndDeviceRanksMayMix) {
  const auto start = exact_values(order);
  const mpi::slice share = even_slice(list_.size());
  const auto multiply = [&](const auto& on) {
    std::vector<int> rows;
    std::vector<int> columns;
    for (const auto& [row, column] : part_of(list_.cells, share)) {
      rows.push_back(static_cast<int>(row));
      columns.push_back(static_cast<int>(column));
    }
    const coo_matrix triplets{order, order, to_buffer(on, rows), to_buffer(on, columns),
                              to_buffer(on, part_of(values_, share))};
    const auto x = to_buffer(on, part_of(start, even_slice(order)));
    auto y = make_buffer<double>(on, x.size());
    const mpi::assembly_plan plan{on, MPI_COMM_WORLD, x.size(), triplets.pattern()};
    mpi::spmv(on, 1, plan.assemble(on, triplets.values()), view(x), 0, view(y));
    return to_host(on, y);
  };
  EXPECT_EQ(gathered(rank() % 2 == 0 ? multiply(exec()) : multiply(host_executor{1})),
            times(start));
}

TEST_F(RanksStreams, ACaptureOnOneRankIsRefusedOnAll) {
  const auto plan = plan_of(list_);
  const auto given = put_evenly(values_);
  auto a = plan.assemble(exec(), view(given));
  const auto x = put_evenly(exact_values(order));
  auto y = make_buffer<double>(exec(), x.size());
  const auto expect_refused = [&](call_ref<> call) {
    EXPECT_TRUE(rank() == 0 ? refuses_capture(exec(), call)
                            : fails_with(call, failed_on(0), "CUDA graph"));
  };
  expect_refused([&] { mpi::spmv(exec(), 1, a, view(x), 0, view(y)); });
  expect_refused([&] { plan.refresh(exec(), view(given), a); });
}

}  // namespace
}  // namespace saddle::test
