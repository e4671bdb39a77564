#pragma once

// Sparse Cholesky, for positive definite matrices.

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/direct/options.hpp>
#include <saddle/direct/symmetric_solver.hpp>

namespace saddle {

/// Solves positive definite systems, in less time than `sparse_ldlt`, and never replans. Any other
/// matrix gets the status `not_definite`, and then every eigenvalue counts as zero.
/// `symmetric_solver` has the calls.
template <memory_space Space>
class sparse_cholesky : public symmetric_solver<Space> {
 public:
  sparse_cholesky() : sparse_cholesky{cholesky_options{}} {}
  explicit sparse_cholesky(const cholesky_options& options) : symmetric_solver<Space>{options} {}

  /// The executor only gives the memory space. Neither waits nor allocates.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET explicit sparse_cholesky(const Executor& /*exec*/,
                                             const cholesky_options& options = {})
      : symmetric_solver<Space>{options} {}
};

template <executor Executor>
sparse_cholesky(const Executor&, const cholesky_options& = {})
    -> sparse_cholesky<space_of<Executor>>;

}  // namespace saddle
