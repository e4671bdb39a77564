#pragma once

// Planned assembly of a dense vector, such as a load vector, from indices and values.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/detail/shared/gather_plan.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/detail/shared/scenario_arrays.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// `assembly_plan` for a dense vector, such as a load vector: value k goes to element `indices[k]`,
/// and an element that gets none is zero. Values merge in the same order, with the same bits on
/// both executors. Move-only.
template <memory_space Space, index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class vector_assembly_plan {
 public:
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;

  vector_assembly_plan() = default;

  /// Allocates and waits. The plan keeps no pointer to the indices. Throws, naming the first index
  /// that is outside the vector.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET vector_assembly_plan(const Executor& exec, size_type size,
                                         array_view<const Index, Space> indices,
                                         const vector_assembly_options& options = {}) {
    constexpr const char* call = "vector_assembly_plan";
    detail::require(size >= 0 && size <= detail::largest<Index>, call, ": size must be from 0 to ",
                    detail::largest<Index>, ", but is ", size);
    detail::require_size(indices, detail::larger(indices.size(), 0), call, "indices");

    // The vector is the diagonal of a matrix that stores all of its diagonal and nothing else.
    const assembly_options as_diagonal{
        .base = options.base, .skip_negative = options.skip_negative, .reserve_diagonal = true};
    auto groups =
        detail::try_group_triplets<Offset>(exec, coo_pattern{size, size, indices, indices},
                                           as_diagonal, detail::orientation::by_rows, call);
    if (groups.first_invalid >= 0) {
      detail::fail(call, ": index ", groups.first_invalid, " is ",
                   detail::read_value(exec, indices.data() + groups.first_invalid),
                   ", outside a vector of ", size, " elements, whose indices start at ",
                   options.base == index_base::one ? 1 : 0);
    }
    gather_ = {exec, groups, detail::number_items(indices.size(), as_diagonal)};
    exec.synchronize();  // the plan may next be used on any stream
  }

  /// The length of the vector.
  [[nodiscard]] size_type size() const noexcept { return gather_.run_count(); }
  [[nodiscard]] size_type index_count() const noexcept { return gather_.numbering().triplets; }

  /// All the memory that the plan holds.
  [[nodiscard]] std::size_t bytes() const noexcept { return gather_.bytes(); }

  /// As `assembly_plan::workspace_bytes`.
  [[nodiscard]] size_type workspace_bytes() const noexcept { return gather_.workspace_bytes(); }

  /// The workspace with which `count` scenarios share their launches, however long an element's run
  /// is.
  [[nodiscard]] size_type workspace_bytes(size_type count) const {
    return detail::scenario_workspace_bytes(count, gather_.sums().bytes_per_set(),
                                            workspace_bytes(),
                                            "vector_assembly_plan::workspace_bytes");
  }

  /// A new vector. Allocates, and does not wait.
  template <executor_for<Space> Executor, element T,
            combiner_for<std::remove_const_t<T>> Combine = combine::sum>
  [[nodiscard]] SADDLE_PER_TARGET buffer<std::remove_const_t<T>, Space> assemble(
      const Executor& exec, array_view<T, Space> values, Combine combine = {}) const {
    constexpr const char* call = "vector_assembly_plan::assemble";
    token_.require_unmoved(call);
    return gather_.assemble(exec, array_view<const T, Space>{values}, combine, call);
  }

  /// As `assembly_plan::refresh`. Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor, element T, detail::readable_as<T> U,
            combiner_for<T> Combine = combine::sum>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> values,
                                 array_view<T, Space> result, update mode = update::replace,
                                 Combine combine = {},
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "vector_assembly_plan::refresh";
    token_.require_unmoved(call);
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
    constexpr const char* call = "vector_assembly_plan::refresh";
    token_.require_unmoved(call);
    gather_.refresh_scenarios(exec, count, values, result, mode, combine, workspace, call);
  }

 private:
  detail::gather_plan<Offset, Space> gather_;
  detail::move_token token_;
};

template <executor Executor, class Index, class Space>
vector_assembly_plan(const Executor&, size_type, array_view<Index, Space>,
                     const vector_assembly_options& = {})
    -> vector_assembly_plan<Space, std::remove_const_t<Index>>;

}  // namespace saddle
