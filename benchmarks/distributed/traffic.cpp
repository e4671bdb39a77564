// Stands in front of every call by which saddle sends anything.

#include "distributed/traffic.hpp"

#include <mpi.h>

#include <cstdint>
#include <numeric>

namespace {

saddle::bench::traffic counted;

std::int64_t bytes_of(std::int64_t count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  return count * size;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

void count_message(int count, MPI_Datatype type) {
  ++counted.messages;
  counted.bytes += bytes_of(count, type);
}

}  // namespace

saddle::bench::traffic saddle::bench::traffic_so_far() {
  return counted;
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  count_message(count, datatype);
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  count_message(count, datatype);
  return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

// Only the solvers' fixed tree calls this. Ranks 0 and 1 meet once in each of its reductions.
int MPI_Sendrecv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status* status) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  counted.reductions += rank == 0 && source == 1 ? 1 : 0;
  return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
                       source, recvtag, comm, status);
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  ++counted.reductions;
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Scan(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
             MPI_Comm comm) {
  ++counted.reductions;
  return PMPI_Scan(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  ++counted.reductions;
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  ++counted.reductions;
  return PMPI_Ibarrier(comm, request);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  ++counted.reductions;
  return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  counted.gathered_bytes += bytes_of(recvcount, recvtype) * size_of(comm);
  return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allgatherv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                   MPI_Comm comm) {
  counted.gathered_bytes +=
      bytes_of(std::accumulate(recvcounts, recvcounts + size_of(comm), std::int64_t{0}), recvtype);
  return PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm);
}
