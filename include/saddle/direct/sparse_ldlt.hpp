#pragma once

// Sparse LDL^T, for any symmetric matrix.

#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/direct/options.hpp>
#include <saddle/direct/symmetric_solver.hpp>

namespace saddle {

/// Solves any symmetric system, and gives its inertia. The pivots are fixed by a plan, and a probe
/// verifies each factorisation. When it fails, the calls that wait search for pivots on the host
/// and replan. `symmetric_solver` has the calls.
template <memory_space Space>
class sparse_ldlt : public symmetric_solver<Space> {
 public:
  sparse_ldlt() : sparse_ldlt{ldlt_options{}} {}
  explicit sparse_ldlt(const ldlt_options& options) : symmetric_solver<Space>{options} {}

  /// The executor only gives the memory space. Neither waits nor allocates.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET explicit sparse_ldlt(const Executor& /*exec*/, const ldlt_options& options = {})
      : symmetric_solver<Space>{options} {}
};

template <executor Executor>
sparse_ldlt(const Executor&, const ldlt_options& = {}) -> sparse_ldlt<space_of<Executor>>;

}  // namespace saddle
