#pragma once

// Algebraic multigrid for a matrix whose rows are spread over MPI ranks.

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/matrix_checks.hpp>
#include <saddle/distributed/detail/multigrid/hierarchy.hpp>
#include <saddle/distributed/detail/multigrid/input.hpp>
#include <saddle/distributed/detail/multigrid/meetings.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/multigrid/detail/shared/description.hpp>
#include <saddle/multigrid/detail/shared/input.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/multigrid/reports.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/dense.hpp>

namespace saddle::mpi {

/// `saddle::multigrid` across ranks. Up to rounding it has the same levels for any partition, and
/// its results repeat bit for bit for one. Every call that takes an executor is collective and
/// waits. If one of them fails on a rank, it throws on all and names that rank.
/// Move-only.
template <real_scalar T, memory_space Space>
class multigrid {
 public:
  /// Tells a solver that an iteration costs more than a wait.
  static constexpr bool is_costly = true;

  multigrid() = default;

  /// Builds the levels on the executor, with a constant mode for each unknown of a node. All ranks
  /// give the same options, and own whole nodes. Values that it cannot serve are no error: see
  /// `diagnose`. Allocates. It shares the pattern of `a`, and keeps no pointer to its values.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET multigrid(const Executor& exec, const matrix<T, Space>& a,
                              const multigrid_options& options = {})
      : communicator_{a.communicator()} {
    set_up(exec, a, std::nullopt, options);
  }

  /// The same, with this rank's rows of the vectors that A sends nearly to zero.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET multigrid(const Executor& exec, const matrix<T, Space>& a,
                              std::type_identity_t<dense_view<const T, Space>> modes,
                              const multigrid_options& options = {})
      : communicator_{a.communicator()} {
    set_up(exec, a, modes, options);
  }

  [[nodiscard]] const mpi::communicator& communicator() const noexcept { return communicator_; }

  [[nodiscard]] size_type owned_row_count() const {
    token_.require_unmoved(detail::amg::across_call, "preconditioner");
    return finest_.row_count();
  }

  /// Finest first, and counted over all ranks.
  [[nodiscard]] std::vector<multigrid_level> levels() const { return levels_.summaries(); }

  /// The entries of all levels over those of the finest.
  [[nodiscard]] double operator_complexity() const {
    return detail::amg::operator_complexity(levels());
  }

  /// The levels as a table, for people to read.
  [[nodiscard]] std::string describe() const { return detail::amg::describe(levels()); }

  /// The memory that this rank holds in the executor's space.
  [[nodiscard]] std::size_t bytes() const { return finest_.bytes() + levels_.bytes(); }

  /// Takes new values in the same pattern, and sends values alone. It keeps the aggregates and
  /// prolongators. For a matrix of the same plan it does not allocate.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void refresh(const Executor& exec, const matrix<T, Space>& a) {
    detail::ranks::collectively(communicator_, detail::amg::across_call, [&] {
      require_usable(exec, "refresh");
      detail::require(levels_.complete(),
                      "refresh: the set-up failed, as `diagnose` explains, so there are no levels "
                      "to refresh; make a new multigrid");
      finest_.require_same(exec, a);
      detail::amg::meet(communicator_);
      levels_.refresh(exec, finest_.load(exec, a).values());
      exec.synchronize();
    });
  }

  /// Whether the latest values can be served, with a global row. If not, a cycle gives NaN, and a
  /// solve stops with `bad_preconditioner`. All ranks get the same answer. Allocates.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET multigrid_diagnosis diagnose(const Executor& exec) const {
    multigrid_diagnosis found;
    detail::ranks::collectively(communicator_, detail::amg::across_call, [&] {
      require_usable(exec, "diagnose");
      found = levels_.diagnose(exec);
    });
    return found;
  }

  /// The row that `diagnose` names, if any. Allocates.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::optional<size_type> first_bad_row(
      const Executor& exec) const {
    const size_type row = diagnose(exec).row;
    return row < 0 ? std::nullopt : std::optional{row};
  }

  /// y = one cycle on A y = x, from zero, on the owned rows. It does not allocate. It agrees on its
  /// arguments as `mpi::spmv` does, except where a solver calls it.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, Space> x,
                                    array_view<T, Space> y) const {
    namespace ranks = detail::ranks;
    constexpr const char* call = detail::amg::across_call;
    const auto check = [&] {
      require_usable(exec, call);
      detail::require_size(y, owned_row_count(), call, "y");
      detail::require_input(x, owned_row_count(), y, call, "x");
    };
    ranks::together(communicator_, call, check, ranks::signature_of<T>(ranks::call_kind::cycle));
    apply_within_solve(exec, *this, x, y);
    ranks::conclude(communicator_, call);
  }

  /// For the library: a cycle on operands that the ranks have agreed on. It only notes a failure.
  /// It does not serve a derived class, which may have another product.
  template <executor_for<Space> Executor, std::same_as<multigrid> Self>
  SADDLE_PER_TARGET friend void apply_within_solve(const Executor& exec, const Self& m,
                                                   array_view<const T, Space> x,
                                                   array_view<T, Space> y) {
    m.levels_.apply(exec, x.data(), y.data());
    detail::ranks::attempt(m.communicator_, [&] { exec.synchronize(); });
  }

 private:
  template <class Executor>
  SADDLE_PER_TARGET void require_usable(const Executor& exec, const char* call) const {
    token_.require_unmoved(call, "preconditioner");
    require_not_capturing(exec, call);
  }

  template <class Executor>
  SADDLE_PER_TARGET void set_up(const Executor& exec, const matrix<T, Space>& a,
                                const std::optional<dense_view<const T, Space>>& modes,
                                const multigrid_options& options) {
    using namespace detail::amg;
    detail::ranks::collectively(communicator_, across_call, [&] {
      require_usable(exec, "multigrid");
      detail::ranks::require_square(a, "the matrix");
      const int block_size =
          require_suitable(block_csr_view<const T, Space>{a.owned_block()}, options);
      auto table = first_modes(exec, a.owned_row_count(), block_size, modes);
      require_same_settings(communicator_, options, table.count);
      auto owners = owners_of(communicator_, a.owned_row_count() / block_size);
      finest_ = {exec, a, block_size};
      const auto joined = finest_.load(exec, a);
      require_both_triangles(exec, communicator_, joined.pattern());
      levels_ = {exec,    std::move(owners), finest_.nodes(), joined, std::move(table),
                 options, relative_noise<T>};
      exec.synchronize();
    });
  }

  mpi::communicator communicator_;
  detail::amg::rank_matrix<T, Space> finest_;
  detail::amg::rank_hierarchy<Space> levels_;
  detail::move_token token_;
};

}  // namespace saddle::mpi
