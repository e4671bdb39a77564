#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/host/for_each.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/kkt/detail/forms/strided_diagonal.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>

// An iterate as the kernels see it. Nothing here reads an element for an absent bound.
//
// The pass that first reads the caller's vectors also copies them, by `keep`, so that the copy
// costs no launch and no second read. Every later call reads the copy.
namespace saddle::detail::newton {

/// A shift, and where to copy it.
template <std::floating_point T>
struct kept_shift : strided_diagonal<T> {
  T* copy = nullptr;
  /// Describes the copy. It lies in the executor's space, as a replayed graph changes the strides
  /// without the host knowing.
  strided_diagonal<T>* record = nullptr;

  /// What several scenarios share is left to the first.
  [[nodiscard]] SADDLE_HOST_DEVICE kept_shift for_set(size_type set) const {
    const bool writes = set == 0 || this->set_stride != 0;
    return {strided_diagonal<T>::for_set(set), writes ? copy + set * this->set_stride : nullptr,
            set == 0 ? record : nullptr};
  }

  SADDLE_HOST_DEVICE void keep(size_type row) const {
    if (copy != nullptr && (row == 0 || this->row_stride != 0)) {
      copy[row] = (*this)[row];
    }
    if (record != nullptr && row == 0) {
      *record = {copy, this->row_stride, this->set_stride};
    }
  }
};

/// The lower or the upper bounds.
template <std::floating_point T>
struct bound_side {
  const bool* exists = nullptr;
  const T* gaps = nullptr;
  const T* multipliers = nullptr;
  T* gaps_copy = nullptr;
  T* multipliers_copy = nullptr;

  [[nodiscard]] SADDLE_HOST_DEVICE bound_side advanced(size_type count) const {
    return {exists, gaps + count, multipliers + count, gaps_copy + count, multipliers_copy + count};
  }

  [[nodiscard]] SADDLE_HOST_DEVICE T gap(size_type j) const { return exists[j] ? gaps[j] : 1; }
  [[nodiscard]] SADDLE_HOST_DEVICE T of(const T* array, size_type j) const {
    return exists[j] ? array[j] : 0;
  }
  [[nodiscard]] SADDLE_HOST_DEVICE T multiplier(size_type j) const { return of(multipliers, j); }
  [[nodiscard]] SADDLE_HOST_DEVICE T over_gap(const T* array, size_type j) const {
    return exists[j] ? array[j] / gaps[j] : 0;
  }

  /// A retry reads the copy, and so has nothing to keep.
  SADDLE_HOST_DEVICE void keep(size_type j) const {
    if (gaps != gaps_copy && exists[j]) {
      const T own_gap = gaps[j];
      const T own_multiplier = multipliers[j];
      gaps_copy[j] = own_gap;
      multipliers_copy[j] = own_multiplier;
    }
  }
};

template <std::floating_point T, index_integer Index>
struct point : kinds<T, Index> {
  T* hessian_diagonal = nullptr;  // with its duplicates merged
  bound_side<T> lower;
  bound_side<T> upper;
  kept_shift<T> rho;
  kept_shift<T> delta;

  [[nodiscard]] SADDLE_HOST_DEVICE point for_set(size_type set) const {
    return {*this,
            hessian_diagonal + set * this->variables,
            lower.advanced(set * this->primals),
            upper.advanced(set * this->primals),
            rho.for_set(set),
            delta.for_set(set)};
  }

  [[nodiscard]] SADDLE_HOST_DEVICE T sigma(size_type j) const {
    return rho[j] + lower.over_gap(lower.multipliers, j) + upper.over_gap(upper.multipliers, j);
  }

  /// Copies what belongs to one row of a pass whose constraints start at `first_dual`. A slack with
  /// no row of its own belongs to its constraint's.
  SADDLE_HOST_DEVICE void keep(size_type row, size_type first_dual) const {
    size_type j = row < first_dual ? row : -1;
    const size_type i = row - first_dual;
    const bool is_constraint = i >= 0 && i < this->constraints;
    if (is_constraint && first_dual < this->primals) {
      j = this->slack_of(i);
    }
    if (j >= 0) {
      lower.keep(j);
      upper.keep(j);
      rho.keep(j);
    }
    if (is_constraint) {
      delta.keep(i);
    }
  }
};

template <class Context, class Operation>
struct in_scenarios {
  Context context;
  Operation operation;
  size_type count;

  SADDLE_HOST_DEVICE void operator()(size_type index) const {
    const size_type set = index < count ? 0 : index / count;
    in_set(operation, set)(in_set(context, set), index - set * count);
  }
};

/// Calls `operation(context, k)` for each k below `count` in each scenario, in one launch.
template <executor Executor, class Context, class Operation>
void for_each_in_scenarios(const Executor& exec, size_type scenarios, size_type count,
                           const Context& context, const Operation& operation) {
  saddle::for_each(exec, scenarios * count,
                   in_scenarios<Context, Operation>{context, operation, count});
}

template <class Context, class Operation>
[[gnu::flatten]] void run_span(Context context, Operation operation, size_type first,
                               size_type end) {
  for (size_type k = first; k < end; ++k) {
    operation(context, k);
  }
}

/// A host thread finds a scenario's arrays once for a span, as that costs more than an element.
template <class Context, class Operation>
void for_each_in_scenarios(const host_executor& exec, size_type scenarios, size_type count,
                           const Context& context, const Operation& operation) {
  const size_type total = scenarios * count;
  run_tasks(exec, ceil_div(total, host_grain), [&](size_type task) {
    const size_type end = smaller(total, (task + 1) * host_grain);
    for (size_type index = task * host_grain; index < end;) {
      const size_type set = index / count;
      const size_type stop = smaller(end, (set + 1) * count);
      run_span(in_set(context, set), in_set(operation, set), index - set * count,
               stop - set * count);
      index = stop;
    }
  });
}

}  // namespace saddle::detail::newton
