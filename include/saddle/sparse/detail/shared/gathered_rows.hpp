#pragma once

#include <cstddef>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/row_plan.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/fold/staging.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail {

template <index_integer Index, index_integer Offset>
struct column_of_term {
  const run_word<Offset>* words;
  const Index* columns;

  SADDLE_HOST_DEVICE Index operator()(size_type position) const {
    return columns[runs_before(words, position + 1) - 1];
  }
};

template <index_integer Offset>
struct first_term_of_row {
  const run_word<Offset>* words;
  const Offset* first_runs;
  size_type terms;

  SADDLE_HOST_DEVICE size_type operator()(size_type row) const {
    size_type first = 0;
    for (size_type end = terms; first < end;) {
      const size_type middle = first + (end - first) / 2;
      if (runs_before(words, middle + 1) <= first_runs[row]) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return first;
  }
};

template <index_integer Index, index_integer Offset>
struct record_item_column {
  const Offset* items;
  const Index* columns;
  Index* item_columns;

  SADDLE_HOST_DEVICE void operator()(size_type position) const {
    item_columns[items[position]] = columns[position];
  }
};

/// As `gathered_term`, for an item. Items are in the order of the values.
template <real_or_complex T, index_integer Index, class Entry>
struct item_term {
  const Index* columns;
  const T* values;
  int mirrored;
  conjugation conjugated;
  Entry entry;

  SADDLE_HOST_DEVICE auto operator()(size_type item) const {
    const bool conjugate = conjugates(conjugated, (item & mirrored) != 0);
    return entry(conjugate_if(conjugate, values[item >> mirrored]), columns[item]);
  }
};

template <element T, index_integer Offset>
struct staged_term {
  const Offset* places;
  const T* staged;

  SADDLE_HOST_DEVICE T operator()(size_type position) const { return staged[places[position]]; }
};

/// Numbers a store's sets from `first`. Only a kernel may choose a set, which reads coefficients.
template <class Store>
struct store_from_set {
  Store store;
  size_type first;

  [[nodiscard]] SADDLE_HOST_DEVICE store_from_set for_set(size_type set) const {
    return {in_set(store, first + set), 0};
  }

  template <element T>
  SADDLE_HOST_DEVICE void operator()(size_type row, T sum) const {
    store(row, sum);
  }
};

/// Whether products over shuffled values stage their terms, which takes memory.
enum class term_staging : bool { never, if_shuffled };

/// The rows of a matrix whose values lie in some other order: the transpose or the mirror image of
/// a CSR matrix, or triplets with duplicates. It holds indices alone, so no value can be stale.
template <memory_space Space, index_integer Index, index_integer Offset>
class gathered_rows {
 public:
  gathered_rows() = default;

  /// Allocates and waits.
  template <executor_for<Space> Executor>
  gathered_rows(const Executor& exec, coo_pattern<Space, Index> triplets,
                const assembly_options& options, orientation order, size_type sets_at_once,
                const char* call, term_staging staged = term_staging::never)
      : mirrored_{number_items(0, options).mirrored} {
    auto groups = group_triplets<Offset>(exec, triplets, options, order, call);
    const run_table<Offset, Space>& runs = groups.runs;
    has_duplicates_ = runs.runs < runs.terms;
    items_ = std::move(groups.items);
    if (has_duplicates_) {
      columns_ =
          tabulate<Index>(exec, runs.terms,
                          column_of_term<Index, Offset>{runs.words.data(), groups.columns.data()});
      offsets_ = tabulate<Offset>(
          exec, groups.row_offsets.size(),
          first_term_of_row<Offset>{runs.words.data(), groups.row_offsets.data(), runs.terms});
    } else {
      columns_ = std::move(groups.columns);
      offsets_ = std::move(groups.row_offsets);
    }
    if (staged == term_staging::if_shuffled && !groups.staged.sources.empty()) {
      item_columns_ = make_zeroed<Index>(exec, groups.staged.sources.size());
      saddle::for_each(
          exec, items_.size(),
          record_item_column<Index, Offset>{items_.data(), columns_.data(), item_columns_.data()});
      staging_ = {exec, std::move(groups.staged)};
    }
    plan_ = {exec, view(offsets_), items_.size(), sets_at_once};
  }

  [[nodiscard]] bool has_duplicates() const noexcept { return has_duplicates_; }
  [[nodiscard]] size_type workspace_bytes() const noexcept {
    return plan_.workspace_bytes() + staging_.workspace_bytes();
  }
  [[nodiscard]] size_type bytes_per_set() const noexcept { return plan_.bytes_per_set(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return items_.bytes() + columns_.bytes() + offsets_.bytes() + plan_.bytes() +
           item_columns_.bytes() + staging_.bytes();
  }

  /// Calls `store(row, sum)` with each row's sum of `entry(value, column)`. Only enqueues.
  template <executor_for<Space> Executor, real_or_complex T, class Entry, class Store>
  void sum(const Executor& exec, vectors<const T> values, const Entry& entry, const Store& store,
           set_count sets = 1, conjugation conjugated = conjugation::none,
           optional_workspace<Space> workspace = {}, const char* call = "") const {
    const gathered_term<T, Index, Offset, Entry> term{items_.data(), columns_.data(), values,
                                                      mirrored_,     conjugated,      entry};
    plan_.template sum<decltype(term(0))>(exec, view(offsets_), term, store, sets, workspace, call);
  }

  /// The same, to the bit, through staged terms if it has them.
  template <executor_for<Space> Executor, real_or_complex T, class Entry, class Store>
  void multiply(const Executor& exec, const T* values, const Entry& entry, const Store& store,
                size_type sets, conjugation conjugated, optional_workspace<Space> workspace,
                const char* call) const {
    if constexpr (stageable<T, Space>) {
      if (staging_.serves(exec, workspace, plan_.workspace_bytes())) {
        for (size_type set = 0; set < sets; ++set) {
          const item_term<T, Index, Entry> term{item_columns_.data(), values, mirrored_, conjugated,
                                                in_set(entry, set)};
          staging_.template with_values<T>(
              exec, term, workspace, plan_.workspace_bytes(), call, [&](const T* staged) {
                plan_.template sum<T>(
                    exec, view(offsets_),
                    staged_term<T, Offset>{staging_.order().places.data(), staged},
                    store_from_set<Store>{store, set}, 1, workspace, call);
              });
        }
        return;
      }
    }
    sum(exec, vectors<const T>{values}, entry, store, sets, conjugated, workspace, call);
  }

 private:
  int mirrored_ = 0;
  bool has_duplicates_ = false;
  buffer<Offset, Space> items_;
  buffer<Index, Space> columns_;
  buffer<Offset, Space> offsets_;
  row_plan<Offset, Space> plan_;
  buffer<Index, Space> item_columns_;
  staging<Offset, Space> staging_;
};

}  // namespace saddle::detail
