#pragma once

#include <concepts>
#include <cstddef>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/host/row_sums.hpp>
#include <saddle/detail/fold/row_runs.hpp>
#include <saddle/detail/fold/run_sums.hpp>
#include <saddle/detail/scan/scan.hpp>

namespace saddle::detail {

template <index_integer Offset, class Store>
struct store_run_as_row {
  const Offset* rows;  // null where no row is empty
  Store store;

  [[nodiscard]] SADDLE_HOST_DEVICE store_run_as_row for_set(size_type set) const {
    return {rows, in_set(store, set)};
  }

  template <element T>
  SADDLE_HOST_DEVICE void operator()(Offset run, T sum) const {
    store(rows != nullptr ? rows[run] : run, sum);
  }
};

template <element T, index_integer Offset, class Store>
struct store_empty_row {
  const Offset* rows;
  size_type count;
  Store store;

  SADDLE_HOST_DEVICE void operator()(size_type index) const {
    const size_type set = index < count ? 0 : index / count;
    in_set(store, set)(rows[index - set * count], zero<T>());
  }
};

/// Sums over rows of any lengths, with the work shared out by terms.
template <index_integer Offset, memory_space Space>
class row_plan {
 public:
  row_plan() = default;

  /// Allocates and waits.
  template <executor_for<Space> Executor>
  row_plan(const Executor& exec, array_view<const Offset, Space> offsets, size_type terms,
           size_type sets_at_once) {
    const size_type rows = larger(offsets.size() - 1, 0);
    filled_rows_ = list_where<Offset>(exec, rows, has_terms<Offset>{offsets.data(), true});
    sums_ = {exec, runs_of_rows(exec, offsets.data(), filled_rows_, terms), sets_at_once};
    if (filled_rows_.size() == rows) {
      filled_rows_ = {};
    } else {
      empty_rows_ = list_where<Offset>(exec, rows, has_terms<Offset>{offsets.data(), false});
    }
    exec.synchronize();
  }

  [[nodiscard]] size_type workspace_bytes() const noexcept { return sums_.workspace_bytes(); }
  [[nodiscard]] size_type bytes_per_set() const noexcept { return sums_.bytes_per_set(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return sums_.bytes() + filled_rows_.bytes() + empty_rows_.bytes();
  }

  /// Calls `store(row, sum)` for each row of each set. Only enqueues.
  template <element T, executor_for<Space> Executor, class Term, class Store>
  void sum(const Executor& exec, array_view<const Offset, Space> offsets, const Term& term,
           const Store& store, set_count sets, optional_workspace<Space> workspace,
           const char* call) const {
    if (offsets.size() <= 1) {
      return;
    }
    const store_run_as_row<Offset, Store> store_run{filled_rows_.data(), store};
    if constexpr (std::same_as<Space, host_space>) {
      sums_.template with_partials<T>(exec, workspace, call, [&](T* partials) {
        sums_.for_each_range(sets, [&](set_range range) {
          sum_planned_rows(exec, offsets, sums_.table(), range, term, store, store_run, partials);
        });
      });
    } else {
      sums_.template sum<T, sum_in_any_order>(exec, term, store_run, sets, workspace, call);
      saddle::for_each(
          exec, sets.count * empty_rows_.size(),
          store_empty_row<T, Offset, Store>{empty_rows_.data(), empty_rows_.size(), store});
    }
  }

 private:
  run_sums<Offset, Space> sums_;
  buffer<Offset, Space> filled_rows_;
  buffer<Offset, Space> empty_rows_;
};

}  // namespace saddle::detail
