#pragma once

#include <atomic>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/executor_base.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/vector/detail/host/map.hpp>
#include <saddle/vector/detail/shared/selections.hpp>

// Work at the positions of a list, which the caller has found to be in range.
namespace saddle::detail::vec {

/// The first slot below `count` at which `holds` does, or `count`.
template <class Predicate>
size_type first_slot(const host_executor& exec, size_type count, const Predicate& holds) {
  std::atomic<bool> anywhere{false};
  run_tasks(exec, ceil_div(count, host_tile), [&](size_type tile) {
    const size_type end = smaller(count, (tile + 1) * host_tile);
    int found = 0;
#pragma omp simd reduction(| : found)
    for (size_type slot = tile * host_tile; slot < end; ++slot) {
      found |= holds(slot) ? 1 : 0;
    }
    if (found != 0) {
      anywhere = true;
    }
  });
  size_type slot = anywhere ? 0 : count;
  while (slot < count && !holds(slot)) {
    ++slot;
  }
  return slot;
}

/// Calls `visit(slot, position)` for each listed position, in any order.
template <class Index, class Visit>
void visit_listed(const host_executor& exec, host_view<const Index> list, size_type /*size*/,
                  const Visit& visit) {
  saddle::for_each(exec, list.size(), [list, visit](size_type slot) {
    if (list[slot] != no_position) {
      visit(slot, list[slot]);
    }
  });
}

/// Sets `output[position] = value(slot, position)` as a loop over the list would. Threads share the
/// list only if it ascends, which shows that no position repeats.
template <class Index, class T, class Value>
void update_in_order(const host_executor& exec, host_view<const Index> list, host_view<T> output,
                     const Value& value) {
  const auto stalls = [list](size_type slot) { return list[slot + 1] <= list[slot]; };
  const size_type steps = list.size() - 1;
  const bool shared = exec.threads() > 1 && list.size() > host_tile &&
                      vec::first_slot(exec, steps, stalls) == steps;
  vec::visit_listed(
      shared ? exec : host_executor{1, exec.resource()}, list, output.size(),
      [output, value](size_type slot, size_type at) { output[at] = value(slot, at); });
}

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/vector.cuh>", first_slot)
SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/vector.cuh>", visit_listed)
SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/vector.cuh>", update_in_order)
SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/vector.cuh>", repeat_list)

}  // namespace saddle::detail::vec
