// Starts and ends MPI around the tests, and ends the job when one rank cannot go on.

#include <gtest/gtest.h>
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/slice.hpp>

#include "distributed/mpi_calls.hpp"
#include "support/executor_test.hpp"

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  ++saddle::test::mpi_calls.gathers;
  return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  ++saddle::test::mpi_calls.reductions;
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  int size = 0;
  MPI_Type_size(datatype, &size);
  ++saddle::test::mpi_calls.sends;
  saddle::test::mpi_calls.bytes_sent += static_cast<std::int64_t>(count) * size;
  saddle::test::mpi_calls.last_sent = buf;
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Sendrecv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status* status) {
  ++saddle::test::mpi_calls.trades;
  return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
                       source, recvtag, comm, status);
}

namespace saddle::test {
namespace {

/// A rank that leaves a test early, by an assertion or an exception, would leave the others
/// waiting. A test that hangs all the same is ended by an alarm.
class job_guard : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& /*test*/) override {
    constexpr unsigned most_seconds = 120;
    alarm(most_seconds);
  }

  void OnTestPartResult(const ::testing::TestPartResult& result) override {
    int ranks = 0;
    if (result.fatally_failed() && MPI_Comm_size(MPI_COMM_WORLD, &ranks) == MPI_SUCCESS &&
        ranks > 1) {
      std::fflush(stdout);
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
  }
};

class mpi_lifetime : public ::testing::Environment {
  static void expect_refusal() {
    EXPECT_TRUE(fails_with([] { return mpi::even_slice(MPI_COMM_WORLD, 1); },
                           "between MPI_Init and MPI_Finalize"));
  }

  void SetUp() override {
    expect_refusal();
    EXPECT_TRUE(fails_with([] { return mpi::even_slice(MPI_COMM_WORLD, 1); }, "link MPI before"));
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    ::testing::UnitTest::GetInstance()->listeners().Append(new job_guard);
  }

  void TearDown() override {
    const mpi::communicator outlives_mpi{MPI_COMM_WORLD};
    MPI_Finalize();
    expect_refusal();
    EXPECT_TRUE(fails_with([&] { detail::ranks::agree(outlives_mpi, "late"); }, "MPI_Finalize"));
  }
};

[[maybe_unused]] const auto* const lifetime = ::testing::AddGlobalTestEnvironment(new mpi_lifetime);

}  // namespace
}  // namespace saddle::test
