#pragma once

#include <cstddef>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/run_sums.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/block_sums.hpp>
#include <saddle/sparse/detail/blocks/run_bounds.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>

// Load vectors need no plan of their own, because the run of a node's diagonal block lists the
// node's corners, each paired with itself.
namespace saddle::detail {

/// The first term of a node's diagonal run, or -1 if it has none or a long one.
template <memory_space Space, index_integer Index, index_integer Offset>
struct diagonal_head {
  csr_pattern<Space, Index, Offset> pattern;
  array_view<const run_word<Offset>, Space> words;

  SADDLE_HOST_DEVICE size_type operator()(size_type node) const {
    const Offset run = pattern.find(node, node);
    if (run < 0) {
      return -1;
    }
    const size_type head = head_of_run(words.data(), words.size(), run);
    return end_of_short_run(words.data(), head) > head ? head : -1;
  }
};

/// One component of the load of a term's corner. It is zero for a reserved slot, and for a pair of
/// two corners, as where an element has a node twice.
template <real_or_complex T, index_integer Offset>
struct corner_load {
  using unsigned_offset = std::make_unsigned_t<Offset>;

  const Offset* items;
  const T* loads;
  unsigned_offset per_element;
  unsigned_offset pair_count;
  int block_size;

  [[nodiscard]] SADDLE_HOST_DEVICE corner_load for_set(size_type component) const {
    return {items, loads + component, per_element, pair_count, block_size};
  }
  SADDLE_HOST_DEVICE T operator()(size_type position) const {
    const auto pair = static_cast<unsigned_offset>(items[position]);
    const unsigned_offset corner = pair / per_element;
    const bool with_itself = pair < pair_count && corner % per_element == pair % per_element;
    return with_itself ? loads[static_cast<size_type>(corner) * block_size] : zero<T>();
  }
};

template <real_or_complex T, index_integer Offset>
struct sum_short_load {
  const Offset* heads;
  const run_word<Offset>* words;
  corner_load<T, Offset> loads;
  store_value<T> store;

  SADDLE_HOST_DEVICE void operator()(size_type unknown) const {
    T sum = zero<T>();
    if (const size_type head = heads[unknown / loads.block_size]; head >= 0) {
      const auto load = loads.for_set(unknown % loads.block_size);
      sum = load(head);
      for (size_type position = head + 1; !is_head(words, position); ++position) {
        sum = plus(sum, load(position));
      }
    }
    store(unknown, sum);
  }
};

/// Adds the sum of a long run to its node's load, if the run is on the diagonal.
template <real_or_complex T, memory_space Space, index_integer Index, index_integer Offset>
struct add_long_load {
  csr_pattern<Space, Index, Offset> pattern;
  const long_run<Offset>* runs;
  T* result;
  int block_size;

  [[nodiscard]] SADDLE_HOST_DEVICE add_long_load for_set(size_type component) const {
    return {pattern, runs, result + component, block_size};
  }
  SADDLE_HOST_DEVICE void operator()(size_type index, T sum) const {
    const size_type node = pattern.columns()[runs[index].run];
    if (node == row_of_entry(pattern, runs[index].run)) {
      result[node * block_size] = plus(result[node * block_size], sum);
    }
  }
};

/// What load vectors need beside the `block_sums` of a mesh's node pairs.
template <memory_space Space, index_integer Index, index_integer Offset>
class node_loads {
 public:
  node_loads() = default;

  template <executor_for<Space> Executor>
  node_loads(const Executor& exec, const block_sums<Space, Index, Offset>& pairs, const char* call)
      : heads_{tabulate<Offset>(
            exec, pairs.pattern(call).row_count(),
            diagonal_head<Space, Index, Offset>{pairs.pattern(call), view(pairs.runs().words)})} {}

  [[nodiscard]] size_type node_count() const noexcept { return heads_.size(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return heads_.bytes(); }

  template <executor_for<Space> Executor, real_or_complex T>
  void refresh(const Executor& exec, const block_sums<Space, Index, Offset>& pairs,
               array_view<const T, Space> values, array_view<T, Space> result, update mode,
               optional_workspace<Space> workspace, const char* call) const {
    using unsigned_offset = std::make_unsigned_t<Offset>;
    const block_input& input = pairs.input();
    const int block_size = input.extent.rows;
    pairs.require_arrays(values, input.count / input.across * block_size, result,
                         node_count() * block_size, workspace, call);

    corner_load<T, Offset> loads{pairs.items(), values.data(),
                                 static_cast<unsigned_offset>(input.across),
                                 static_cast<unsigned_offset>(input.count), block_size};
    saddle::for_each(exec, result.size(),
                     sum_short_load<T, Offset>{
                         heads_.data(), pairs.runs().words.data(), loads, {result.data(), mode}});
    loads.items = pairs.long_sums().sources();
    pairs.long_sums().sums().template sum<T>(
        exec, loads,
        add_long_load<T, Space, Index, Offset>{pairs.pattern(call), pairs.runs().long_runs.data(),
                                               result.data(), block_size},
        block_size, workspace, call);
  }

 private:
  buffer<Offset, Space> heads_;
};

}  // namespace saddle::detail
