#pragma once

// The diagonal preconditioner of a distributed matrix.

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/detail/krylov/owned_preconditioner.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/solver/jacobi.hpp>
#include <saddle/solver/options.hpp>

namespace saddle::mpi {

/// `saddle::jacobi` across ranks, with its `refresh`, its product and a global `first_bad_row`. It
/// has the serial one's bits, whoever owns the rows. Move-only.
template <real_or_complex T, memory_space Space>
class jacobi : public detail::ranks::owned_preconditioner<T, Space, saddle::jacobi<T, Space>> {
 public:
  static constexpr bool is_diagonal = true;

  jacobi() = default;

  /// Collective. Allocates and waits, and keeps no pointer to the matrix.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET jacobi(const Executor& exec, const matrix<T, Space>& a,
                           jacobi_form form = saddle::jacobi<T, Space>::default_form)
      : jacobi::owned_preconditioner{
            exec, {"mpi::jacobi", "mpi::jacobi::refresh", "mpi::jacobi::first_bad_row"}, a, form} {}

  /// This rank's part.
  [[nodiscard]] array_view<const T, Space> inverse_diagonal() const {
    return this->serial().inverse_diagonal();
  }
};

}  // namespace saddle::mpi
