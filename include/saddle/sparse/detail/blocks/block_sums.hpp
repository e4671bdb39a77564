#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/detail/blocks/block_folds.hpp>
#include <saddle/sparse/detail/blocks/long_runs.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>
#include <saddle/sparse/detail/shared/summed_pattern.hpp>

namespace saddle::detail {

/// How the caller's values are cut into blocks, as in `given_blocks`.
struct block_input {
  size_type count = 0;
  block_extent extent;
  size_type across = 1;

  [[nodiscard]] size_type value_count() const noexcept { return count * extent.size(); }
};

/// A pattern whose every block is a sum of the caller's blocks. Its calls are safe to share.
template <memory_space Space, index_integer Index, index_integer Offset>
class block_sums {
 public:
  block_sums() = default;

  /// Item k of the grouping is block k of the input. Allocates, and may leave work on the stream.
  template <executor_for<Space> Executor>
  block_sums(const Executor& exec, grouping<Index, Offset, Space> groups, size_type column_count,
             block_input input, const char* call)
      : input_{input},
        pattern_{take_pattern(groups, column_count)},
        items_{std::move(groups.items)},
        runs_{std::move(groups.runs)},
        long_sums_{plan_long_runs<Index, Offset, Space>(
            exec, view(runs_.long_runs), items_.data(),
            smaller(input.extent.size(), most_sets_at_once), call)} {}

  [[nodiscard]] const block_input& input() const noexcept { return input_; }
  [[nodiscard]] const Offset* items() const noexcept { return items_.data(); }
  [[nodiscard]] const run_table<Offset, Space>& runs() const noexcept { return runs_; }
  [[nodiscard]] const auto& long_sums() const noexcept { return long_sums_; }

  void require_unmoved(const char* call) const { token_.require_unmoved(call); }

  [[nodiscard]] csr_pattern<Space, Index, Offset> pattern(const char* call) const {
    token_.require_unmoved(call);
    return pattern_.pattern();
  }
  [[nodiscard]] size_type result_count() const noexcept {
    return pattern_.entry_count() * input_.extent.size();
  }
  [[nodiscard]] size_type workspace_bytes() const noexcept {
    return long_sums_.sums().workspace_bytes();
  }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return pattern_.bytes() + items_.bytes() + runs_.bytes() + long_sums_.bytes();
  }

  /// Throws, before anything is written, unless a call can take these arrays.
  template <class T>
  void require_arrays(array_view<const T, Space> values, size_type value_count,
                      array_view<T, Space> result, size_type result_count,
                      optional_workspace<Space> workspace, const char* call) const {
    token_.require_unmoved(call);
    require_size(result, result_count, call, "result");
    require_input(values, value_count, result, call, "values");
    pattern_.require_apart_from(result, call);
    workspace_check<Space>{workspace, call}
        .apart_from(values, "values")
        .apart_from(result, "result");
    if (workspace) {
      scratch_as<T>(*workspace, ceil_div(workspace_bytes(), sizeof(T)), call);
      require_size(*workspace, workspace->size(), call, "workspace");
    }
  }

  template <executor_for<Space> Executor, real_or_complex T>
  void refresh(const Executor& exec, array_view<const T, Space> values, array_view<T, Space> result,
               value_layout layout, update mode, optional_workspace<Space> workspace,
               const char* call) const {
    require_arrays(values, input_.value_count(), result, result_count(), workspace, call);
    const given_blocks<T, Offset> given{values.data(), input_.extent,
                                        static_cast<std::make_unsigned_t<Offset>>(input_.across),
                                        static_cast<Offset>(input_.count)};
    const summed_blocks<T, Space, Index, Offset> results{
        pattern_.pattern(), input_.extent, layout, {result.data(), mode}};
    long_sums_.sums().template sum<T>(
        exec, long_run_term<T, Offset>{long_sums_.sources(), given},
        store_long_run<T, Space, Index, Offset>{runs_.long_runs.data(), results},
        input_.extent.size(), workspace, call);

    if constexpr (std::same_as<Space, host_space>) {
      if (has_tiles_of(3)) {
        return sum_short_runs<3>(exec, given, results);
      }
      if (has_tiles_of(2)) {
        return sum_short_runs<2>(exec, given, results);
      }
    }
    sum_short_runs<1>(exec, given, results);
  }

  /// The same, into a new array.
  template <executor_for<Space> Executor, real_or_complex T>
  [[nodiscard]] buffer<T, Space> sum(const Executor& exec, array_view<const T, Space> values,
                                     value_layout layout, const char* call) const {
    require_not_capturing(exec, call);
    auto result = make_buffer<T>(exec, result_count());
    auto workspace = make_buffer<std::byte>(exec, workspace_bytes());  // to wait for no other call
    refresh(exec, values, view(result), layout, update::replace, view(workspace), call);
    return result;
  }

  template <executor_for<Space> Executor, real_or_complex T>
  [[nodiscard]] block_csr_matrix<T, Space, Index, Offset> assemble(
      const Executor& exec, array_view<const T, Space> values, const char* call) const {
    auto summed = sum(exec, values, value_layout::blocks, call);
    return {pattern_.copy(exec), input_.extent, std::move(summed)};
  }

 private:
  /// Bounds the scratch of long runs, where blocks are large.
  static constexpr int most_sets_at_once = 36;

  [[nodiscard]] bool has_tiles_of(int side) const {
    return input_.extent.rows % side == 0 && input_.extent.columns % side == 0;
  }

  template <int Side, class Executor, class T>
  void sum_short_runs(const Executor& exec, const given_blocks<T, Offset>& given,
                      const summed_blocks<T, Space, Index, Offset>& results) const {
    const sum_short_block_runs<Side, T, Space, Index, Offset> body{runs_.words.data(), items(),
                                                                   runs_.terms, given, results};
    saddle::for_each(exec, body.call_count(), body);
  }

  block_input input_;
  owned_pattern<Space, Index, Offset> pattern_;
  buffer<Offset, Space> items_;
  run_table<Offset, Space> runs_;
  summed_pattern<Offset, Space, Index, Offset> long_sums_;
  move_token token_;
};

}  // namespace saddle::detail
