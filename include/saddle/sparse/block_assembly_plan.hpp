#pragma once

// Sorts the indices of block triplets once, and then turns any blocks into block CSR in one pass.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/detail/blocks/block_sums.hpp>
#include <saddle/sparse/detail/blocks/extent_checks.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// `assembly_plan` for triplets whose values are dense blocks, row-major and end to end. Duplicates
/// add. Each value has the bits that `assembly_plan` would give it, on both executors and at any
/// thread count. Its `const` calls are safe to share between threads and streams. Move-only.
template <memory_space Space, index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class block_assembly_plan {
 public:
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;

  block_assembly_plan() = default;

  /// The triplets' shape and indices count blocks. Allocates and waits. Throws, naming the first
  /// triplet that is outside the matrix, and for a triangle rule that folds or mirrors.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET block_assembly_plan(const Executor& exec, coo_pattern<Space, Index> triplets,
                                        block_extent extent, const assembly_options& options = {}) {
    constexpr const char* call = "block_assembly_plan";
    detail::require_extent(extent, call);
    detail::require(!detail::moves_across_diagonal(options.triangle), call,
                    ": blocks cannot be folded or mirrored, which would have to transpose them");
    sums_ = {
        exec,
        detail::group_triplets<Offset>(exec, triplets, options, detail::orientation::by_rows, call),
        triplets.column_count(),
        {triplets.triplet_count(), extent},
        call};
    exec.synchronize();  // the plan may next be used on any stream
  }

  /// The pattern of the blocks of every result. It lives as long as the plan.
  [[nodiscard]] csr_pattern<Space, Index, Offset> pattern() const {
    return sums_.pattern("block_assembly_plan::pattern");
  }
  [[nodiscard]] block_extent extent() const noexcept { return sums_.input().extent; }

  /// The number of values in a result.
  [[nodiscard]] size_type value_count() const noexcept { return sums_.result_count(); }

  /// All the memory that the plan holds, its pattern included.
  [[nodiscard]] std::size_t bytes() const noexcept { return sums_.bytes(); }

  /// The size of a workspace for `refresh`. It is 0 unless a block has over 256 triplets.
  [[nodiscard]] size_type workspace_bytes() const noexcept { return sums_.workspace_bytes(); }

  /// A new matrix with its own copy of the pattern. Allocates, and does not wait.
  template <executor_for<Space> Executor, real_or_complex T>
  [[nodiscard]] SADDLE_PER_TARGET block_csr_matrix<std::remove_const_t<T>, Space, Index, Offset>
  assemble(const Executor& exec, array_view<T, Space> values) const {
    return sums_.assemble(exec, array_view<const T, Space>{values},
                          "block_assembly_plan::assemble");
  }

  /// Sums a block for each triplet into the values of a block matrix. Only enqueues: no wait and no
  /// allocation. The workspace is as in `assembly_plan::refresh`.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> values,
                                 array_view<T, Space> result, update mode = update::replace,
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    sums_.refresh(exec, array_view<const T, Space>{values}, result, detail::value_layout::blocks,
                  mode, workspace, "block_assembly_plan::refresh");
  }

 private:
  detail::block_sums<Space, Index, Offset> sums_;
};

template <executor Executor, class Space, class Index>
block_assembly_plan(const Executor&, coo_pattern<Space, Index>, block_extent,
                    const assembly_options& = {}) -> block_assembly_plan<Space, Index>;

}  // namespace saddle
