#pragma once

// Sorts the indices of triplets once, and then turns any values into CSR values in one pass.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/gather_plan.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/detail/shared/scenario_arrays.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// Sorts the indices of triplets once, so that any values in the same order become CSR values in
/// one pass. Duplicates fold from the left in input order, except that `combine::sum` adds a run of
/// more than 256 in a fixed tree. Results have the same bits on both executors and at any thread
/// count. Its `const` calls are safe to share between threads and streams. Move-only.
template <memory_space Space, index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class assembly_plan {
 public:
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;

  assembly_plan() = default;

  /// Allocates and waits. The plan keeps no pointer to the triplets. Throws, naming the first
  /// triplet that is outside the matrix.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET assembly_plan(const Executor& exec, coo_pattern<Space, Index> triplets,
                                  const assembly_options& options = {})
      : assembly_plan{exec, triplets, options, detail::call_name{"assembly_plan"}} {}

  /// For the library's calls that return a plan.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET assembly_plan(const Executor& exec, coo_pattern<Space, Index> triplets,
                                  const assembly_options& options, detail::call_name call) {
    auto groups = detail::group_triplets<Offset>(exec, triplets, options,
                                                 detail::orientation::by_rows, call.text);
    gather_ = {exec, groups, detail::number_items(triplets.triplet_count(), options)};
    pattern_ = detail::take_pattern(groups, triplets.column_count());
    exec.synchronize();  // the plan may next be used on any stream
  }

  /// The pattern of every result. It lives as long as the plan.
  [[nodiscard]] csr_pattern<Space, Index, Offset> pattern() const {
    token_.require_unmoved("assembly_plan::pattern");
    return pattern_.pattern();
  }

  [[nodiscard]] size_type triplet_count() const noexcept { return gather_.numbering().triplets; }
  [[nodiscard]] size_type entry_count() const noexcept { return pattern_.entry_count(); }

  /// All the memory that the plan holds, its pattern included.
  [[nodiscard]] std::size_t bytes() const noexcept { return gather_.bytes() + pattern_.bytes(); }

  /// The workspace with which `refresh` is fastest. It is 0 unless an entry has over 256 triplets,
  /// or the plan is for a GPU and stages its values because the triplets are many and shuffled.
  [[nodiscard]] size_type workspace_bytes() const noexcept { return gather_.workspace_bytes(); }

  /// The workspace with which `count` scenarios share their launches, however long an entry's run
  /// is.
  [[nodiscard]] size_type workspace_bytes(size_type count) const {
    return detail::scenario_workspace_bytes(count, gather_.sums().bytes_per_set(),
                                            workspace_bytes(), "assembly_plan::workspace_bytes");
  }

  /// A new matrix with its own copy of the pattern. Allocates, and does not wait.
  template <executor_for<Space> Executor, element T,
            combiner_for<std::remove_const_t<T>> Combine = combine::sum>
  [[nodiscard]] SADDLE_PER_TARGET csr_matrix<std::remove_const_t<T>, Space, Index, Offset> assemble(
      const Executor& exec, array_view<T, Space> values, Combine combine = {}) const {
    constexpr const char* call = "assembly_plan::assemble";
    token_.require_unmoved(call);
    auto merged = gather_.assemble(exec, array_view<const T, Space>{values}, combine, call);
    return {pattern_.copy(exec), std::move(merged)};
  }

  /// Merges a value for each triplet into `result`, which has one for each entry. Only enqueues: no
  /// wait and no allocation. Refreshes that need the plan's scratch take turns; those that bring a
  /// `workspace` each, aligned for `T`, run side by side.
  template <executor_for<Space> Executor, element T, detail::readable_as<T> U,
            combiner_for<T> Combine = combine::sum>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> values,
                                 array_view<T, Space> result, update mode = update::replace,
                                 Combine combine = {},
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "assembly_plan::refresh";
    token_.require_unmoved(call);
    pattern_.require_apart_from(result, call);
    gather_.refresh(exec, array_view<const T, Space>{values}, result, mode, combine, workspace,
                    call);
  }

  /// The same for each of `count` scenarios, with the bits of a call of its own. Both arrays hold
  /// them one after another, unless the values are `same_for_all`. Only enqueues: no wait and no
  /// allocation.
  template <executor_for<Space> Executor, element T, combiner_for<T> Combine = combine::sum>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, size_type count,
                                 detail::scenario_input_for<T, Space> values,
                                 array_view<T, Space> result, update mode = update::replace,
                                 Combine combine = {},
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "assembly_plan::refresh";
    token_.require_unmoved(call);
    pattern_.require_apart_from(result, call);
    gather_.refresh_scenarios(exec, count, values, result, mode, combine, workspace, call);
  }

  /// For each triplet, the entry that it goes to, or -1 if it is skipped. Under
  /// `triangle_rule::mirror` that is the entry at its own indices. Allocates, and does not wait.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET buffer<Offset, Space> slots(const Executor& exec) const {
    constexpr const char* call = "assembly_plan::slots";
    token_.require_unmoved(call);
    return gather_.slots(exec, call);
  }

 private:
  detail::owned_pattern<Space, Index, Offset> pattern_;
  detail::gather_plan<Offset, Space> gather_;
  detail::move_token token_;
};

template <executor Executor, class Space, class Index>
assembly_plan(const Executor&, coo_pattern<Space, Index>, const assembly_options& = {})
    -> assembly_plan<Space, Index>;

/// A plan with the offsets asked for: `make_assembly_plan<std::int64_t>(exec, triplets)`.
/// Allocates and waits.
template <index_integer Offset, memory_space Space, index_integer Index,
          executor_for<Space> Executor>
  requires offset_for<Offset, Index>
[[nodiscard]] SADDLE_PER_TARGET assembly_plan<Space, Index, Offset> make_assembly_plan(
    const Executor& exec, coo_pattern<Space, Index> triplets,
    const assembly_options& options = {}) {
  return {exec, triplets, options};
}

}  // namespace saddle
