#pragma once

// The preconditioner of algebraic multigrid, by smoothed aggregation.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/detail/shared_scratch.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/multigrid/detail/shared/description.hpp>
#include <saddle/multigrid/detail/shared/hierarchy.hpp>
#include <saddle/multigrid/detail/shared/input.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/multigrid/reports.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/dense.hpp>

namespace saddle {

/// One V-cycle, as a preconditioner for a symmetric positive definite or semidefinite matrix. That
/// is a `csr_view` or a `block_csr_view`, with both triangles stored. Levels and results repeat bit
/// for bit on one kind of executor, at any host thread count, and its `const` calls are safe to
/// share. Move-only.
template <real_scalar T, memory_space Space, index_integer Index = std::int32_t,
          offset_for<Index> Offset = Index>
class multigrid {
 public:
  /// Tells a solver that an iteration costs more than a wait.
  static constexpr bool is_costly = true;

  multigrid() = default;

  /// Builds the levels on the executor, with a constant mode for each unknown of a node. Values
  /// that it cannot serve are no error: see `diagnose`. Allocates and waits, and keeps no pointer
  /// to `a`.
  template <executor_for<Space> Executor, detail::amg::matrix_of<T, Space, Index, Offset> Matrix>
  SADDLE_PER_TARGET multigrid(const Executor& exec, const Matrix& a,
                              const multigrid_options& options = {}) {
    set_up(exec, matrix_view{a}, std::nullopt, options);
  }

  /// The same, with a column of `modes` for each vector that A sends nearly to zero, such as the
  /// rigid motions of an elastic body. They need not be orthogonal, nor zero on fixed unknowns.
  template <executor_for<Space> Executor, detail::amg::matrix_of<T, Space, Index, Offset> Matrix>
  SADDLE_PER_TARGET multigrid(const Executor& exec, const Matrix& a,
                              std::type_identity_t<dense_view<const T, Space>> modes,
                              const multigrid_options& options = {}) {
    set_up(exec, matrix_view{a}, modes, options);
  }

  [[nodiscard]] size_type row_count() const noexcept { return levels_.row_count(); }
  [[nodiscard]] size_type column_count() const noexcept { return row_count(); }

  /// Finest first.
  [[nodiscard]] std::vector<multigrid_level> levels() const { return levels_.summaries(); }

  /// The entries of all levels over those of the finest.
  [[nodiscard]] double operator_complexity() const {
    return detail::amg::operator_complexity(levels());
  }

  /// The levels as a table, for people to read.
  [[nodiscard]] std::string describe() const { return detail::amg::describe(levels()); }

  /// All the memory that it holds.
  [[nodiscard]] std::size_t bytes() const {
    return finest_.bytes() + levels_.bytes() + static_cast<std::size_t>(workspace_bytes());
  }

  [[nodiscard]] size_type workspace_bytes() const noexcept { return scratch_.size(); }

  /// Takes new values in the same pattern. It keeps the aggregates and prolongators, so make a new
  /// one when the iterations have doubled. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor, detail::amg::matrix_of<T, Space, Index, Offset> Matrix>
  SADDLE_PER_TARGET void refresh(const Executor& exec, const Matrix& a) {
    constexpr const char* call = "multigrid::refresh";
    require_unmoved(call);
    detail::require(levels_.complete(), call,
                    ": the set-up failed, as `diagnose` explains, so there are no levels to "
                    "refresh; make a new multigrid");
    const matrix_view given{a};
    finest_.require_same(exec, given, call);
    with_scratch(exec, std::nullopt, call, [&](double* scratch) {
      levels_.refresh(exec, finest_.load(exec, given).values(), scratch);
    });
  }

  /// Whether the latest values can be served. If not, a cycle gives NaN, and a solve stops with
  /// `bad_preconditioner`. Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET multigrid_diagnosis diagnose(const Executor& exec) const {
    constexpr const char* call = "multigrid::diagnose";
    require_unmoved(call);
    require_not_capturing(exec, call);
    return levels_.diagnose(exec);
  }

  /// The row that `diagnose` names, if any. Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET std::optional<size_type> first_bad_row(
      const Executor& exec) const {
    const size_type row = diagnose(exec).row;
    return row < 0 ? std::nullopt : std::optional{row};
  }

  /// y = one cycle on A y = x, from zero. Calls take turns at the scratch, unless they bring
  /// `workspace_bytes` of their own. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void operator()(const Executor& exec, array_view<const T, Space> x,
                                    array_view<T, Space> y,
                                    detail::optional_workspace<Space> workspace = {}) const {
    constexpr const char* call = "multigrid";
    require_unmoved(call);
    detail::require_size(y, row_count(), call, "y");
    detail::require_input(x, row_count(), y, call, "x");
    if (workspace) {
      detail::require_apart(x, *workspace, call, "x", "workspace");
      detail::require_apart(y, *workspace, call, "y", "workspace");
    }
    with_scratch(exec, workspace, call,
                 [&](double* scratch) { levels_.apply(exec, x.data(), y.data(), scratch); });
  }

 private:
  using matrix_view = block_csr_view<const T, Space, Index, Offset>;

  void require_unmoved(const char* call) const { token_.require_unmoved(call, "preconditioner"); }

  template <class Executor>
  SADDLE_PER_TARGET void set_up(const Executor& exec, matrix_view a,
                                const std::optional<dense_view<const T, Space>>& modes,
                                const multigrid_options& options) {
    constexpr const char* call = "multigrid";
    require_not_capturing(exec, call);
    const int block_size = detail::amg::require_suitable(a, options);
    auto table = detail::amg::first_modes(exec, a.row_count(), block_size, modes);
    finest_ = {exec, a, block_size};
    a = {detail::checked_pattern(exec, a.pattern(), call), a.extent(), a.values()};
    levels_ = {exec, finest_.load(exec, a), std::move(table), options,
               detail::amg::relative_noise<T>};
    scratch_ = {exec, levels_.scratch_size() * size_type{sizeof(double)}};
  }

  /// Does nothing for a matrix with no rows.
  template <class Executor, class Work>
  SADDLE_PER_TARGET void with_scratch(const Executor& exec,
                                      detail::optional_workspace<Space> workspace, const char* call,
                                      const Work& work) const {
    if (row_count() > 0) {
      scratch_.lend(exec, workspace, call, [&](array_view<std::byte, Space> bytes) {
        work(detail::scratch_as<double>(bytes, levels_.scratch_size(), call));
      });
    }
  }

  detail::amg::finest_matrix<T, Space, Index, Offset> finest_;
  detail::amg::hierarchy<Space, Index, Offset> levels_;
  detail::shared_scratch<Space> scratch_;
  detail::move_token token_;
};

template <executor Executor, class Matrix>
multigrid(const Executor&, const Matrix&, const multigrid_options& = {})
    -> multigrid<typename Matrix::value_type, typename Matrix::space, typename Matrix::index_type,
                 typename Matrix::offset_type>;

template <executor Executor, class Matrix, class T, class Space>
multigrid(const Executor&, const Matrix&, dense_view<T, Space>, const multigrid_options& = {})
    -> multigrid<typename Matrix::value_type, typename Matrix::space, typename Matrix::index_type,
                 typename Matrix::offset_type>;

}  // namespace saddle
