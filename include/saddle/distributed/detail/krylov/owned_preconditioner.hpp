#pragma once

#include <optional>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/all_reduce.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/matrix_checks.hpp>
#include <saddle/distributed/matrix.hpp>

namespace saddle::detail::ranks {

/// A serial preconditioner of each rank's owned block, which fails on all ranks or on none.
template <class T, memory_space Space, class Serial>
class owned_preconditioner {
 public:
  [[nodiscard]] const mpi::communicator& communicator() const noexcept { return communicator_; }
  [[nodiscard]] size_type owned_row_count() const noexcept { return serial_.row_count(); }

  /// Takes any matrix with the same ranks and owned rows, whatever its pattern. Collective: it
  /// waits to agree on the argument, and the work itself is only enqueued. Does not allocate.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void refresh(const Executor& exec, const mpi::matrix<T, Space>& a) {
    together(communicator_, calls_.refresh, [&] {
      require_not_capturing(exec, calls_.refresh);
      require_square(a, "the matrix");
      require(a.owned_row_count() == owned_row_count(), "this rank owns ", a.owned_row_count(),
              " rows of the matrix, but ", owned_row_count(), " of the preconditioner",
              owned_row_count() == 0 ? "; has it been moved from?" : "");
    });
    together(communicator_, calls_.refresh, [&] { serial_.refresh(exec, a.owned_block()); });
  }

  /// The serial preconditioner's, as a global row. Collective, and the same on every rank.
  /// Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::optional<size_type> first_bad_row(
      const Executor& exec) const {
    const auto own =
        together(communicator_, calls_.first_bad_row, [&] { return serial_.first_bad_row(exec); });
    return first_named_row(communicator_, owned_row_count(), own);
  }

  /// On this rank's parts. Only enqueues: no message, no wait and no allocation.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, Space> x,
                                    array_view<T, Space> y) const {
    serial_(exec, x, y);
  }

 protected:
  struct call_names {
    const char* type;
    const char* refresh;
    const char* first_bad_row;
  };

  owned_preconditioner() = default;

  template <class Executor, class... Options>
  SADDLE_PER_TARGET owned_preconditioner(const Executor& exec, call_names calls,
                                         const mpi::matrix<T, Space>& a, const Options&... options)
      : communicator_{a.communicator()}, calls_{calls} {
    together(communicator_, calls.type, [&] {
      require_square(a, "the matrix");
      serial_ = Serial{exec, a.owned_block(), options...};
    });
  }

  [[nodiscard]] const Serial& serial() const noexcept { return serial_; }

 private:
  mpi::communicator communicator_;
  call_names calls_{};
  Serial serial_;
};

}  // namespace saddle::detail::ranks
