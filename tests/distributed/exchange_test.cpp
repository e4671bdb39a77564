#include <gtest/gtest.h>
#include <mpi.h>

#include <numeric>
#include <stdexcept>
#include <vector>

#include <saddle/distributed/detail/halo.hpp>

#include "distributed/ranks_test.hpp"

namespace saddle::test {
namespace {

/// Rank r owns rows 4 r to 4 r + 3, and has the first two of every other rank's as ghosts.
class RanksExchange : public ranks_test {
 protected:
  static constexpr int owned = 4;

  [[nodiscard]] std::vector<size_type> ghosts() const {
    std::vector<size_type> list;
    for (size_type row = 0; row < owned * rank_count(); ++row) {
      if (row / owned != rank() && row % owned < 2) {
        list.push_back(row);
      }
    }
    return list;
  }

  [[nodiscard]] detail::ranks::halo<space> make_halo(size_type item_bytes) const {
    return {exec(), team_, {team_, owned, "test"}, ghosts(), item_bytes, "test"};
  }

  mpi::communicator team_{MPI_COMM_WORLD};
};

TEST_F(RanksExchange, MovesItemsOfSeveralValuesBothWays) {
  constexpr int width = 3;
  const auto neighbours = make_halo(width * sizeof(double));
  std::vector<double> own(owned * width);
  std::iota(own.begin(), own.end(), rank() * owned * width);
  auto values = to_buffer(exec(), own);
  auto fetched = make_buffer<double>(exec(), neighbours.received_count() * width);
  neighbours.fetch(exec(), values.data(), fetched.data(), width);
  std::vector<double> expected;
  for (const size_type row : ghosts()) {
    for (int part = 0; part < width; ++part) {
      expected.push_back(static_cast<double>(row * width + part));
    }
  }
  EXPECT_EQ(to_host(exec(), fetched), expected);

  neighbours.return_to_owners(exec(), fetched.data(), values.data(), width);
  for (int k = 0; k < 2 * width; ++k) {
    own[k] *= rank_count();
  }
  EXPECT_EQ(to_host(exec(), values), own);
}

TEST_F(RanksExchange, FetchesRowsOfAnyLength) {
  const auto row_of = [](size_type row) {
    return std::vector<int>(row % 3, static_cast<int>(row));
  };
  const auto matrix_of = [&](const std::vector<size_type>& rows) {
    std::pair<std::vector<int>, std::vector<int>> csr{{0}, {}};
    for (const size_type row : rows) {
      const auto entries = row_of(row);
      csr.second.insert(csr.second.end(), entries.begin(), entries.end());
      csr.first.push_back(static_cast<int>(csr.second.size()));
    }
    return csr;
  };
  std::vector<size_type> own(owned);
  std::iota(own.begin(), own.end(), rank() * owned);
  const auto offsets = to_buffer(exec(), matrix_of(own).first);
  const auto entries = to_buffer(exec(), matrix_of(own).second);
  const auto rows = make_halo(8).rows_of(exec(), offsets.data(), sizeof(int), "test");
  auto fetched = make_buffer<int>(exec(), rows.entries.received_count());
  rows.entries.fetch(exec(), entries.data(), fetched.data());
  EXPECT_EQ(to_host(exec(), rows.offsets), matrix_of(ghosts()).first);
  EXPECT_EQ(to_host(exec(), fetched), matrix_of(ghosts()).second);
}

TEST_F(RanksExchange, ALongMessageGoesInPieces) {
  const int next = (rank() + 1) % rank_count();
  const int previous = (rank() + last_rank()) % rank_count();
  const detail::ranks::route_list sends{{next, 0, 5}};
  const auto receives = detail::ranks::discover_senders(team_, sends, "test");
  const auto list_of = [](int from) { return std::vector{from, 1 - from, 2, 3, 4 * from}; };
  const std::vector sent = list_of(rank());
  std::vector<int> received(5);
  detail::ranks::mailbox mail{sends, receives, sizeof(int), 6};
  const int before = mpi_calls.sends;
  mail.receive(team_, receives, sizeof(int), received.data());
  mail.send(team_, sends, sizeof(int), sent.data());
  EXPECT_TRUE(mail.finish());
  EXPECT_EQ(mpi_calls.sends - before, 4);
  EXPECT_EQ(received, list_of(previous));
}

TEST_F(RanksExchange, ARankThatHasFailedKeepsCommunicating) {
  const auto neighbours = make_halo(8);
  const auto values = to_buffer(exec(), std::vector(owned, 7));
  const std::vector untouched(neighbours.received_count(), 0);
  auto fetched = to_buffer(exec(), untouched);
  detail::ranks::attempt(team_, [&] {
    if (rank() == last_rank()) {
      throw std::runtime_error{"the cause"};
    }
  });
  neighbours.fetch(exec(), values.data(), fetched.data());
  EXPECT_EQ(to_host(exec(), fetched),
            rank() == last_rank() ? untouched : std::vector(untouched.size(), -1));
  EXPECT_TRUE(fails_with([&] { detail::ranks::agree(team_, "solve"); },
                         "solve: the call " + failed_on(last_rank()) + "the cause"));

  neighbours.fetch(exec(), values.data(), fetched.data());
  EXPECT_EQ(to_host(exec(), fetched), std::vector(untouched.size(), 7));
}

TEST_F(RanksExchange, LeavesTheCallersMessagesAlone) {
  int mine = -1;
  MPI_Request pending = MPI_REQUEST_NULL;
  MPI_Irecv(&mine, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &pending);
  EXPECT_EQ(make_halo(8).received_count(), 2 * last_rank());
  const int sent = 42;
  MPI_Send(&sent, 1, MPI_INT, rank(), 0, MPI_COMM_WORLD);
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  EXPECT_EQ(mine, sent);
}

}  // namespace
}  // namespace saddle::test
