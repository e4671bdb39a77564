#pragma once

// Reductions of vectors that are spread over the ranks of a communicator in contiguous slices, in
// rank order. Each rank passes views of its own slice, which may be empty.

#include <mpi.h>

#include <concepts>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/detail/rank_reports.hpp>
#include <saddle/vector.hpp>

namespace saddle::mpi {

/// `saddle::evaluate` over whole vectors, in one pass and one collective. Every rank must call it
/// with the same kinds of reduction. Masks and index lists refer to the rank's own slice; a
/// position in a result refers to the whole vector. Allocates, and waits.
///
/// All ranks get the same bits, which repeat for the same slices. If the call fails on one rank,
/// every rank throws an error that names that rank and the cause. MPI sees host memory only.
template <executor Executor, reduction_in<space_of<Executor>>... Reductions>
  requires detail::vec::one_pass<Reductions...>
[[nodiscard]] SADDLE_PER_TARGET auto evaluate(const Executor& exec, MPI_Comm communicator,
                                              const Reductions&... reductions) {
  using namespace detail::ranks;
  const auto reports = gather_reports(exec, communicator, "mpi::evaluate", reductions...);
  return merge_reports(std::index_sequence_for<Reductions...>{}, reports, reductions...);
}

// The commonest reductions on their own, each one `mpi::evaluate`.

/// Allocates, and waits. Repeats bit for bit.
template <number T, detail::readable_as<T> U, memory_space Space, executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET auto dot(const Executor& exec, MPI_Comm communicator,
                                         array_view<T, Space> x, array_view<U, Space> y) {
  return mpi::evaluate(exec, communicator, reduction::dot(x, y));
}

/// Allocates, and waits. Repeats bit for bit.
template <std::floating_point T, memory_space Space, executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET std::remove_const_t<T> norm2(const Executor& exec,
                                                             MPI_Comm communicator,
                                                             array_view<T, Space> x) {
  return mpi::evaluate(exec, communicator, reduction::norm2(x));
}

/// Allocates, and waits. Repeats bit for bit.
template <number T, memory_space Space, executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET auto norm_inf(const Executor& exec, MPI_Comm communicator,
                                              array_view<T, Space> x) {
  return mpi::evaluate(exec, communicator, reduction::norm_inf(x));
}

}  // namespace saddle::mpi
