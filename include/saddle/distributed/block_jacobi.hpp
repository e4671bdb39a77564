#pragma once

// The block-diagonal preconditioner of a distributed matrix.

#include <saddle/batched/options.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/detail/krylov/owned_preconditioner.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/solver/block_jacobi.hpp>

namespace saddle::mpi {

/// `saddle::block_jacobi` across ranks, with its `refresh`, its product and a global
/// `first_bad_row`. Blocks start at each rank's first row, so they are the serial ones if the ranks
/// own whole blocks. Move-only.
template <real_or_complex T, memory_space Space, class Method = batched::cholesky>
class block_jacobi
    : public detail::ranks::owned_preconditioner<T, Space, saddle::block_jacobi<T, Space, Method>> {
 public:
  block_jacobi() = default;

  /// Collective. Allocates and waits, and keeps no pointer to the matrix.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET block_jacobi(const Executor& exec, const matrix<T, Space>& a,
                                 size_type block_size, Method method = {})
      : block_jacobi::owned_preconditioner{
            exec,
            {"mpi::block_jacobi", "mpi::block_jacobi::refresh", "mpi::block_jacobi::first_bad_row"},
            a,
            block_size,
            method} {}
};

}  // namespace saddle::mpi
