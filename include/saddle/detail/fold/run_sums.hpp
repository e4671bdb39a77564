#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/shared_scratch.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/host/fold.hpp>
#include <saddle/detail/fold/runs.hpp>

namespace saddle::detail {

template <class T>
concept addable = requires(T value) { static_cast<T>(value + value); };

/// Writes a run's result to the element with its number.
template <element T>
struct store_value {
  T* results;
  update mode;

  template <index_integer Offset>
  SADDLE_HOST_DEVICE void operator()(Offset run, T value) const {
    if constexpr (addable<T>) {
      if (mode == update::add) {
        value = combine::sum{}(results[run], value);
      }
    }
    results[run] = value;
  }
};

/// A run table with the scratch to sum over it. Its calls only enqueue, and are safe to share. One
/// that has been moved from has no runs.
template <index_integer Offset, memory_space Space>
class run_sums {
 public:
  run_sums() = default;

  /// Up to `sets_at_once` sets share their launches even where long runs need scratch.
  template <executor_for<Space> Executor>
  run_sums(const Executor& exec, run_table<Offset, Space>&& runs, size_type sets_at_once = 1)
      : runs_{std::move(runs)},
        sets_at_once_{sets_at_once},
        scratch_{exec, sets_at_once * bytes_per_set()} {}

  run_sums(run_sums&& other) noexcept { *this = std::move(other); }

  // The table's counts must go with its arrays.
  run_sums& operator=(run_sums&& other) noexcept {
    runs_ = std::exchange(other.runs_, {});
    sets_at_once_ = other.sets_at_once_;
    scratch_ = std::move(other.scratch_);
    return *this;
  }

  ~run_sums() = default;

  [[nodiscard]] const run_table<Offset, Space>& table() const noexcept { return runs_; }
  [[nodiscard]] size_type workspace_bytes() const noexcept { return scratch_.size(); }
  [[nodiscard]] size_type bytes_per_set() const noexcept {
    return runs_.chunks * size_type{partial_bytes};
  }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return runs_.bytes() + static_cast<std::size_t>(scratch_.size());
  }

  /// Calls `work(partials)` with room for the sums of the chunks: in the caller's workspace, or
  /// else in this object's own scratch, when its turn comes.
  template <element T, class Combine = combine::sum, executor_for<Space> Executor, class Work>
  void with_partials(const Executor& exec, optional_workspace<Space> workspace, const char* call,
                     const Work& work) const {
    scratch_.lend(exec, workspace, call, [&](array_view<std::byte, Space> bytes) {
      work(scratch_as<T>(bytes, folds_in_chunks<Combine, T> ? runs_.chunks : 0, call));
    });
  }

  /// Calls `visit(range)` for as many sets at a time as the scratch can serve.
  template <class Visit>
  void for_each_range(set_count sets, const Visit& visit) const {
    // A GPU stores a run of one chunk at once.
    const bool needs_scratch =
        runs_.chunks > (std::same_as<Space, host_space> ? 0 : runs_.long_runs.size());
    const size_type step =
        needs_scratch ? larger(sets_at_once_, sets.workspace_bytes / bytes_per_set()) : sets.count;
    for (size_type first = 0; first < sets.count; first += step) {
      visit(set_range{first, smaller(step, sets.count - first)});
    }
  }

  /// Calls `store(run, sum)` for each run of each set.
  template <element T, class Sum = combine::sum, executor_for<Space> Executor, class Term,
            class Store>
  void sum(const Executor& exec, const Term& term, const Store& store, set_count sets = 1,
           optional_workspace<Space> workspace = {}, const char* call = "",
           const Sum& add = {}) const {
    with_partials<T, Sum>(exec, workspace, call, [&](T* partials) {
      if (runs_.runs > 0) {
        for_each_range(sets, [&](set_range range) {
          fold_sets<T>(exec, runs_, range, term, add, store, partials);
        });
      }
    });
  }

  /// The same for one set, with any combiner.
  template <element T, executor_for<Space> Executor, class Term, class Combine, class Store>
  void fold(const Executor& exec, const Term& term, const Combine& combine, const Store& store,
            optional_workspace<Space> workspace = {}, const char* call = "") const {
    with_partials<T, Combine>(exec, workspace, call, [&](T* partials) {
      if (runs_.runs > 0) {
        fold_runs<T>(exec, runs_, term, combine, store, partials);
      }
    });
  }

 private:
  run_table<Offset, Space> runs_;
  size_type sets_at_once_ = 1;
  shared_scratch<Space> scratch_;
};

}  // namespace saddle::detail
