#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/multigrid/detail/shared/block_loops.hpp>
#include <saddle/multigrid/detail/shared/diagnosis.hpp>
#include <saddle/multigrid/detail/shared/tentative.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/sparse/block_convert.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>

// Checks the caller's matrix, modes and options, and brings them to the form that levels have.
namespace saddle::detail::amg {

/// A CSR or block CSR view, read-only or not.
template <class Matrix, class T, class Space, class Index, class Offset>
concept matrix_of = std::convertible_to<Matrix, csr_view<const T, Space, Index, Offset>> ||
                    std::convertible_to<Matrix, block_csr_view<const T, Space, Index, Offset>>;

template <class Pattern>
struct reaches_past_diagonal {
  Pattern pattern;
  bool above;

  SADDLE_HOST_DEVICE bool operator()(size_type row) const {
    const size_type first = pattern.row_offsets()[row];
    const size_type end = pattern.row_offsets()[row + 1];
    return first < end &&
           (above ? pattern.columns()[end - 1] > row : pattern.columns()[first] < row);
  }
};

/// Whether there is an entry above the diagonal, or else below it. Allocates and waits.
template <class Executor, class Pattern>
bool reaches_side(const Executor& exec, const Pattern& pattern, bool above) {
  return first_where(exec, pattern.row_count(), reaches_past_diagonal<Pattern>{pattern, above}) >=
         0;
}

/// Returns the size of the finest level's blocks.
template <class Matrix>
int require_suitable(const Matrix& a, const multigrid_options& options) {
  constexpr const char* call = "multigrid";
  const block_extent extent = a.extent();
  require(a.row_count() == a.column_count(), call, ": the matrix must be square, but is ",
          a.row_count(), " x ", a.column_count());
  require(extent.rows == extent.columns, call, ": the blocks must be square, but are ", extent.rows,
          " x ", extent.columns);
  require(extent.rows == 1 || options.block_size == 1 || options.block_size == extent.rows, call,
          ": block_size is ", options.block_size, ", but the matrix has blocks of ", extent.rows,
          " x ", extent.columns);
  const int size = extent.rows > 1 ? extent.rows : options.block_size;
  require(size >= 1 && size <= block_limit, call, ": block_size must be from 1 to ", block_limit,
          ", but is ", size);
  require(a.row_count() % size == 0, call, ": block_size is ", size, ", which does not divide the ",
          a.row_count(), " rows");
  require(options.strength_threshold >= 0 && options.strength_threshold < 1, call,
          ": strength_threshold must be at least 0 and below 1, but is ",
          options.strength_threshold);
  require(options.coarse_size >= 1 && options.coarse_size <= multigrid_options::coarse_limit, call,
          ": coarse_size must be from 1 to ", multigrid_options::coarse_limit, ", but is ",
          options.coarse_size);
  return size;
}

template <class T>
struct widen_value {
  const T* from;
  double* to;

  SADDLE_HOST_DEVICE void operator()(size_type k) const { to[k] = from[k]; }
};

/// Gives the caller's matrix as blocks of doubles. It holds a copy only if they are not that
/// already.
template <class T, memory_space Space, index_integer Index, offset_for<Index> Offset>
class finest_matrix {
 public:
  using given_view = block_csr_view<const T, Space, Index, Offset>;
  using matrix_view = block_csr_view<const double, Space, Index, Offset>;

  finest_matrix() = default;

  /// Validates the pattern. Allocates and waits.
  template <class Executor>
  finest_matrix(const Executor& exec, given_view a, int block_size)
      : planned_{exec, a.pattern(), "multigrid"}, given_extent_{a.extent()} {
    require(reaches_side(exec, a.pattern(), true) == reaches_side(exec, a.pattern(), false),
            "multigrid: the matrix is one triangle, but both must be stored");
    if (block_size != given_extent_.rows) {
      blocking_.emplace(exec, a.pattern(), block_extent{block_size, block_size});
      copy_ = make_buffer<double>(exec, blocking_->value_count());
    } else if (!std::same_as<T, double>) {
      copy_ = make_buffer<double>(exec, a.values().size());
    }
  }

  [[nodiscard]] std::size_t bytes() const {
    return planned_.bytes() + copy_.bytes() + (blocking_ ? blocking_->bytes() : 0);
  }

  /// Only enqueues.
  template <class Executor>
  void require_same(const Executor& exec, given_view a, const char* call) const {
    require(a.extent() == given_extent_, call, ": the blocks are ", a.extent().rows, " x ",
            a.extent().columns, ", but were ", given_extent_.rows, " x ", given_extent_.columns);
    planned_.require_same(exec, a.pattern(), call);
  }

  /// Only enqueues.
  template <class Executor>
  matrix_view load(const Executor& exec, given_view a) {
    if (blocking_) {
      blocking_->refresh(exec, csr_view{a.pattern(), a.values()}, view(copy_));
      return {blocking_->pattern(), blocking_->extent(), view(copy_)};
    }
    if constexpr (std::same_as<T, double>) {
      return a;
    } else {
      saddle::for_each(exec, copy_.size(), widen_value<T>{a.values().data(), copy_.data()});
      return {a.pattern(), a.extent(), view(copy_)};
    }
  }

 private:
  planned_pattern<Space> planned_;
  block_extent given_extent_;
  std::optional<blocking_plan<Space, Index, Offset>> blocking_;
  buffer<double, Space> copy_;
};

/// Mode k is 1 on each node's unknown k.
struct constant_mode_entry {
  int block_size;

  SADDLE_HOST_DEVICE double operator()(size_type entry) const {
    return entry / block_size % block_size == entry % block_size ? 1 : 0;
  }
};

template <class T, memory_space Space>
struct given_mode_entry {
  dense_view<const T, Space> modes;

  SADDLE_HOST_DEVICE double operator()(size_type entry) const {
    return modes(entry / modes.column_count(), entry % modes.column_count());
  }
};

/// The caller's modes, or else the constants. Allocates and waits.
template <class Executor, class T, class Space>
mode_table<Space> first_modes(const Executor& exec, size_type rows, int block_size,
                              const std::optional<dense_view<const T, Space>>& given) {
  if (!given) {
    return {tabulate<double>(exec, rows * block_size, constant_mode_entry{block_size}), block_size};
  }
  constexpr const char* call = "multigrid";
  const size_type count = given->column_count();
  require(given->row_count() == rows, call, ": modes has ", given->row_count(),
          " rows, but the matrix has ", rows);
  require(count >= 1 && count <= block_limit, call, ": modes must have 1 to ", block_limit,
          " columns, but has ", count);
  auto values = tabulate<double>(exec, rows * count, given_mode_entry<T, Space>{*given});
  const size_type bad = first_where(exec, values.size(), is_not_finite_at{values.data()});
  require(bad < 0, call, ": entry (", bad / count, ", ", bad % count, ") of modes is not finite");
  return {std::move(values), static_cast<int>(count)};
}

}  // namespace saddle::detail::amg
