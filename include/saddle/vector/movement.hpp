#pragma once

// Moves elements between vectors: gather and scatter by a list, compact and expand by a mask.

#include <saddle/core/array_view.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/vector/detail/arguments.hpp>
#include <saddle/vector/detail/index_checks.hpp>
#include <saddle/vector/detail/moves.hpp>
#include <saddle/vector/distinct_indices.hpp>
#include <saddle/vector/selection.hpp>
#include <saddle/vector/workspace.hpp>

// Each of these stores `combine(old, new)` in the elements of `to` that it reaches: by default, the
// new value. They throw if `from` and `to` overlap, and treat indices as `at_indices` does.
namespace saddle {

/// Throws, naming the first index that is not from 0 to `size` - 1. Allocates, and waits.
template <detail::vec::list_index Index, memory_space Space, executor_for<Space> Executor>
SADDLE_PER_TARGET void validate_indices(const Executor& exec, array_view<Index, Space> indices,
                                        size_type size) {
  detail::vec::check_indices(exec, at_indices(indices).array, 0, size, "validate_indices");
}

/// to[i] = from[indices[i]]. An index of -1 leaves to[i] as it is.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, detail::vec::list_index Index,
          memory_space Space, executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void gather(const Executor& exec, array_view<U, Space> from,
                              array_view<Index, Space> indices, array_view<T, Space> to,
                              Combine combine = {}) {
  detail::vec::move_listed<detail::vec::toward::packed>(exec, "gather", from, at_indices(indices),
                                                        to, combine);
}

/// The same, with a list that has been checked.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, index_integer Index,
          memory_space Space, executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void gather(const Executor& exec, array_view<U, Space> from,
                              const distinct_indices<Space, Index>& indices,
                              array_view<T, Space> to, Combine combine = {}) {
  detail::vec::move_listed<detail::vec::toward::packed>(exec, "gather", from, at_indices(indices),
                                                        to, combine);
}

/// The same in each of several scenarios, with positions that count from a scenario's start.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, detail::vec::list_index Index,
          memory_space Space, executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void gather(const Executor& exec, array_view<U, Space> from,
                              same_for_all<Index, Space> indices, array_view<T, Space> to,
                              Combine combine = {}) {
  detail::vec::move_listed_in_each<detail::vec::toward::packed>(
      exec, "gather", from, at_indices(indices.values), to, combine);
}

/// to[indices[i]] = from[i]. Values that go to one element are combined in the list's order, with
/// the same bits on both executors. An index of -1 drops its value.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, detail::vec::list_index Index,
          memory_space Space, executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void scatter(const Executor& exec, array_view<U, Space> from,
                               array_view<Index, Space> indices, array_view<T, Space> to,
                               Combine combine = {}) {
  detail::vec::move_listed<detail::vec::toward::spread>(exec, "scatter", from, at_indices(indices),
                                                        to, combine);
}

/// The same, with a list that has been checked.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, index_integer Index,
          memory_space Space, executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void scatter(const Executor& exec, array_view<U, Space> from,
                               const distinct_indices<Space, Index>& indices,
                               array_view<T, Space> to, Combine combine = {}) {
  detail::vec::move_listed<detail::vec::toward::spread>(exec, "scatter", from, at_indices(indices),
                                                        to, combine);
}

/// The same in each of several scenarios, with positions that count from a scenario's start.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, detail::vec::list_index Index,
          memory_space Space, executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void scatter(const Executor& exec, array_view<U, Space> from,
                               same_for_all<Index, Space> indices, array_view<T, Space> to,
                               Combine combine = {}) {
  detail::vec::move_listed_in_each<detail::vec::toward::spread>(
      exec, "scatter", from, at_indices(indices.values), to, combine);
}

/// Puts the elements of `from` that `where(mask)` or `unless(mask)` selects at the start of `to`,
/// in order, and returns their number. Throws if they do not fit.
/// Allocates, and waits. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET size_type compact(const Executor& exec, array_view<U, Space> from,
                                    detail::vec::by_mask<Space> selection, array_view<T, Space> to,
                                    Combine combine = {}) {
  return detail::vec::move_all_masked<detail::vec::toward::packed>(exec, "compact", from, selection,
                                                                   to, combine);
}

/// The same, but it stops when `to` is full, and `count` gets the number selected.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void compact(const Executor& exec, array_view<U, Space> from,
                               detail::vec::by_mask<Space> selection, array_view<T, Space> to,
                               array_view<size_type, Space> count,
                               vector_workspace<Space>& workspace, Combine combine = {}) {
  detail::vec::move_masked<detail::vec::toward::packed>(exec, "compact", from, selection, to, count,
                                                        workspace, combine);
}

/// Puts the first elements of `from` at the selected positions of `to`, in order, and returns their
/// number. Throws if `from` has too few.
/// Allocates, and waits. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET size_type expand(const Executor& exec, array_view<U, Space> from,
                                   detail::vec::by_mask<Space> selection, array_view<T, Space> to,
                                   Combine combine = {}) {
  return detail::vec::move_all_masked<detail::vec::toward::spread>(exec, "expand", from, selection,
                                                                   to, combine);
}

/// The same, but it stops when `from` runs out, and `count` gets the number selected.
/// Only enqueues: no wait and no allocation. Repeats bit for bit.
template <detail::vec::writable T, detail::readable_as<T> U, memory_space Space,
          executor_for<Space> Executor, combiner_for<T> Combine = combine::last>
SADDLE_PER_TARGET void expand(const Executor& exec, array_view<U, Space> from,
                              detail::vec::by_mask<Space> selection, array_view<T, Space> to,
                              array_view<size_type, Space> count,
                              vector_workspace<Space>& workspace, Combine combine = {}) {
  detail::vec::move_masked<detail::vec::toward::spread>(exec, "expand", from, selection, to, count,
                                                        workspace, combine);
}

}  // namespace saddle
