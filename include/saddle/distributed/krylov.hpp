#pragma once

// Lets every Krylov method solve across ranks: with an `mpi::matrix`, or with a wrapped callable.

#include <concepts>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/krylov/solve_team.hpp>
#include <saddle/solver/bicgstab.hpp>
#include <saddle/solver/conjugate_gradients.hpp>
#include <saddle/solver/gmres.hpp>
#include <saddle/solver/minres.hpp>

namespace saddle::mpi {

/// Tells a Krylov method that a callable's vectors are spread over ranks, so that it sums over
/// them all. `callable(exec, x, y)` sets this rank's part of y, and does its own communication.
///
/// Every rank calls it equally often. It runs as in `fail_together`, so a callable that throws must
/// first send and receive whatever the other ranks wait for outside saddle's calls on
/// `communicator`.
template <std::move_constructible Callable>
class collective_operator {
 public:
  /// Keeps the callable, which may be a `std::ref`. To duplicate an `MPI_Comm` is collective, and
  /// waits; a matrix's `communicator()` is only shared.
  collective_operator(const mpi::communicator& communicator, Callable callable)
      : communicator_{communicator}, callable_{std::move(callable)} {}

  [[nodiscard]] const mpi::communicator& communicator() const noexcept { return communicator_; }

  /// Collective. Waits for one reduction, and allocates and repeats as the callable does.
  template <executor Executor, real_or_complex T>
    requires std::invocable<Callable&, const Executor&, array_view<const T, space_of<Executor>>,
                            array_view<T, space_of<Executor>>>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, space_of<Executor>> x,
                                    array_view<T, space_of<Executor>> y) const {
    detail::ranks::collectively(communicator_, "mpi::collective_operator",
                                [&] { callable_(exec, x, y); });
  }

 private:
  mpi::communicator communicator_;
  mutable Callable callable_;  // as in `std::function`
};

}  // namespace saddle::mpi
