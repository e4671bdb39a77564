#pragma once

// Converts between CSR and block CSR, once or with a refresh of the values.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/conversion.hpp>
#include <saddle/sparse/detail/blocks/expansion.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>

// Values are only copied, or rounded between `float` and `double`, so they have the same bits on
// both executors.
namespace saddle {

/// Stores each block that holds an entry, with zero for its other values. `to_block_csr<float>`
/// changes the precision. Allocates and waits. Throws unless the extent divides the shape.
template <class Value = void, element T, memory_space Space, index_integer Index,
          index_integer Offset, executor_for<Space> Executor>
  requires detail::storable_as<T, detail::value_or<Value, T>>
[[nodiscard]] SADDLE_PER_TARGET block_csr_matrix<detail::value_or<Value, T>, Space, Index, Offset>
to_block_csr(const Executor& exec, csr_view<T, Space, Index, Offset> a, block_extent extent) {
  constexpr const char* call = "to_block_csr";
  auto blocks = detail::pattern_of_blocks(exec, detail::checked_pattern(exec, a.pattern(), call),
                                          extent, call);
  auto values = make_buffer<detail::value_or<Value, T>>(exec, blocks.entry_count() * extent.size());
  detail::gather_blocks(exec, a, blocks.pattern(), extent, values.data());
  return {std::move(blocks), extent, std::move(values)};
}

/// `to_block_csr` for many matrices of one pattern. It holds only the pattern of the blocks. Its
/// `const` calls are safe to share between threads and streams. Move-only.
template <memory_space Space, index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class blocking_plan {
 public:
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;

  blocking_plan() = default;

  /// Allocates and waits. Throws unless the extent divides the shape.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET blocking_plan(const Executor& exec, csr_pattern<Space, Index, Offset> a,
                                  block_extent extent)
      : scalars_{exec, a, "blocking_plan"},
        blocks_{detail::pattern_of_blocks(exec, a, extent, "blocking_plan")},
        extent_{extent} {}

  /// The pattern of the blocks. It lives as long as the plan.
  [[nodiscard]] csr_pattern<Space, Index, Offset> pattern() const { return blocks_.pattern(); }
  [[nodiscard]] block_extent extent() const noexcept { return extent_; }

  /// The number of values in all the blocks.
  [[nodiscard]] size_type value_count() const noexcept {
    return blocks_.entry_count() * extent_.size();
  }

  /// All the memory that the plan holds.
  [[nodiscard]] std::size_t bytes() const noexcept { return scalars_.bytes() + blocks_.bytes(); }

  /// A new matrix with its own copy of the pattern; `convert<float>` changes the precision.
  /// Allocates, and waits only to check adopted arrays.
  template <class Value = void, executor_for<Space> Executor, element T>
    requires detail::storable_as<T, detail::value_or<Value, T>>
  [[nodiscard]] SADDLE_PER_TARGET block_csr_matrix<detail::value_or<Value, T>, Space, Index, Offset>
  convert(const Executor& exec, csr_view<T, Space, Index, Offset> a) const {
    scalars_.require_same_waiting(exec, a.pattern(), "blocking_plan::convert");
    auto values = make_buffer<detail::value_or<Value, T>>(exec, value_count());
    detail::gather_blocks(exec, a, pattern(), extent_, values.data());
    return {blocks_.copy(exec), extent_, std::move(values)};
  }

  /// Writes the values of all the blocks. Refuses a matrix of another pattern. Only enqueues: no
  /// wait and no allocation.
  template <executor_for<Space> Executor, element T, detail::storable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, csr_view<U, Space, Index, Offset> a,
                                 array_view<T, Space> result) const {
    constexpr const char* call = "blocking_plan::refresh";
    scalars_.require_same(exec, a.pattern(), call);
    detail::require_size(result, value_count(), call, "result");
    detail::require_apart(a, result, call, "result");
    blocks_.require_apart_from(result, call);
    detail::gather_blocks(exec, a, pattern(), extent_, result.data());
  }

 private:
  detail::planned_pattern<Space> scalars_;
  detail::owned_pattern<Space, Index, Offset> blocks_;
  block_extent extent_;
};

template <executor Executor, class Space, class Index, class Offset>
blocking_plan(const Executor&, csr_pattern<Space, Index, Offset>, block_extent)
    -> blocking_plan<Space, Index, Offset>;

/// Writes the values of `to_csr(exec, a)`, which refreshes that matrix. Only enqueues: no wait and
/// no allocation. Adopted arrays that are not canonical are refused, as by `to_dense`.
template <element T, detail::storable_as<T> U, memory_space Space, index_integer Index,
          index_integer Offset, executor_for<Space> Executor>
  requires(!std::is_const_v<T>)
SADDLE_PER_TARGET void to_csr_values(const Executor& exec,
                                     block_csr_view<U, Space, Index, Offset> a,
                                     array_view<T, Space> result) {
  constexpr const char* call = "to_csr_values";
  detail::require_size(result, a.values().size(), call, "result");
  detail::require_apart(a, result, call, "result");
  using detail::require_canonical;
  require_canonical(exec, a.pattern(), call);
  using read_only = block_csr_view<const U, Space, Index, Offset>;
  detail::spread_blocks(exec, a.pattern(), a.extent(), detail::value_in_block<read_only>{a},
                        result.data());
}

/// The CSR matrix that stores every value of every block, zeros too. Allocates and waits. Throws if
/// the index types cannot hold it.
template <element T, memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET csr_matrix<std::remove_const_t<T>, Space, Index, Offset> to_csr(
    const Executor& exec, block_csr_view<T, Space, Index, Offset> a) {
  constexpr const char* call = "to_csr";
  a = {detail::checked_pattern(exec, a.pattern(), call), a.extent(), a.values()};
  auto scalars = detail::pattern_of_scalars(exec, a.pattern(), a.extent(), call);
  auto values = make_buffer<std::remove_const_t<T>>(exec, scalars.entry_count());
  saddle::to_csr_values(exec, a, view(values));
  return {std::move(scalars), std::move(values)};
}

}  // namespace saddle
