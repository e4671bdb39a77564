#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/std_complex.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/run_sums.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/fold/staging.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/sparse/detail/shared/locate.hpp>
#include <saddle/sparse/detail/shared/scenario_arrays.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail {

/// The value of the triplet behind a term, or zero for a reserved slot.
template <element T, index_integer Offset>
struct gather_value {
  const Offset* items;
  const T* values;
  Offset triplets;
  int mirrored;

  SADDLE_HOST_DEVICE T operator()(Offset position) const {
    const Offset triplet = items[position] >> mirrored;
    return triplet < triplets ? values[triplet] : zero<T>();
  }

  /// For the host to prefetch. A reserved slot gives the end of the array.
  [[nodiscard]] const T* source(Offset position) const {
    return values + smaller<Offset>(items[position] >> mirrored, triplets);
  }
};

template <element T, index_integer Offset>
struct gather_scenario_value : gather_value<T, Offset> {
  size_type stride;

  [[nodiscard]] SADDLE_HOST_DEVICE gather_scenario_value for_set(size_type set) const {
    return {{this->items, this->values + set * stride, this->triplets, this->mirrored}, stride};
  }
};

template <element T>
struct store_scenario_value : store_value<T> {
  size_type stride;

  [[nodiscard]] SADDLE_HOST_DEVICE store_scenario_value for_set(size_type set) const {
    return {{this->results + set * stride, this->mode}, stride};
  }
};

/// As `gather_value`, for an item.
template <element T>
struct item_value {
  const T* values;
  item_numbering numbering;

  SADDLE_HOST_DEVICE T operator()(size_type item) const {
    return item < numbering.triplet_items() ? values[item >> numbering.mirrored] : zero<T>();
  }
};

template <index_integer Offset>
struct record_slot {
  const Offset* items;
  const run_word<Offset>* words;
  item_numbering numbering;
  Offset* slots;

  SADDLE_HOST_DEVICE void operator()(size_type position) const {
    const Offset item = items[position];
    if (item < numbering.triplet_items() && (item & numbering.mirrored) == 0) {
      slots[item >> numbering.mirrored] = runs_before(words, position + 1) - 1;
    }
  }
};

/// What every plan keeps for its refreshes: the runs, and the item behind each of their terms.
template <index_integer Offset, memory_space Space>
class gather_plan {
 public:
  gather_plan() = default;

  /// Takes the items and the runs of a grouping, and leaves it its pattern.
  template <executor_for<Space> Executor, index_integer Index>
  gather_plan(const Executor& exec, grouping<Index, Offset, Space>& groups,
              item_numbering numbering)
      : numbering_{numbering},
        items_{std::move(groups.items)},
        sums_{exec, std::move(groups.runs)},
        staging_{exec, std::move(groups.staged)} {}

  gather_plan(gather_plan&& other) noexcept { *this = std::move(other); }

  // The counts go with the arrays, so that a plan which has been moved from is an empty plan.
  gather_plan& operator=(gather_plan&& other) noexcept {
    numbering_ = std::exchange(other.numbering_, {});
    items_ = std::move(other.items_);
    sums_ = std::move(other.sums_);
    staging_ = std::move(other.staging_);
    return *this;
  }

  ~gather_plan() = default;

  [[nodiscard]] item_numbering numbering() const noexcept { return numbering_; }
  [[nodiscard]] const Offset* items() const noexcept { return items_.data(); }
  [[nodiscard]] const run_sums<Offset, Space>& sums() const noexcept { return sums_; }
  [[nodiscard]] size_type run_count() const noexcept { return sums_.table().runs; }
  [[nodiscard]] size_type workspace_bytes() const noexcept {
    return sums_.workspace_bytes() + staging_.workspace_bytes();
  }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return items_.bytes() + sums_.bytes() + staging_.bytes();
  }

  template <element T>
  void require_operands(array_view<const T, Space> values, array_view<T, Space> results,
                        update mode, const char* call,
                        optional_workspace<Space> workspace = {}) const {
    require_size(values, numbering_.triplets, call, "values");
    require_size(results, run_count(), call, "result");
    require_usable(values, results, mode, workspace, call);
  }

  /// Checks the caller's arrays, then folds one value for each triplet into `results`.
  template <executor_for<Space> Executor, element T, class Combine>
  void refresh(const Executor& exec, array_view<const T, Space> values,
               array_view<T, Space> results, update mode, const Combine& combine,
               optional_workspace<Space> workspace, const char* call) const {
    refuse_std_complex<Space, Combine, T>();
    require_operands(values, results, mode, call, workspace);
    fold(exec,
         gather_value<T, Offset>{items(), values.data(), static_cast<Offset>(numbering_.triplets),
                                 numbering_.mirrored},
         item_value<T>{values.data(), numbering_}, store_value<T>{results.data(), mode}, combine,
         workspace, call);
  }

  /// Folds values from anywhere, unchecked. `term(position)` is `value_of` the item there.
  template <executor_for<Space> Executor, element T, class Term, class Value, class Combine>
  void fold(const Executor& exec, const Term& term, [[maybe_unused]] const Value& value_of,
            store_value<T> store, const Combine& combine, optional_workspace<Space> workspace,
            const char* call) const {
    const auto fold_terms = [&](const auto& terms) {
      sums_.template fold<T>(exec, terms, combine, store, workspace, call);
    };
    if constexpr (stageable<T, Space>) {
      if (staging_.serves(exec, workspace, sums_.workspace_bytes())) {
        staging_.template with_values<T>(
            exec, value_of, workspace, sums_.workspace_bytes(), call, [&](const T* staged) {
              fold_terms(gather_value<T, Offset>{staging_.order().places.data(), staged,
                                                 largest<Offset>, 0});
            });
        return;
      }
    }
    fold_terms(term);
  }

  /// The same for `count` scenarios, each a set of the fold. No value is staged.
  template <executor_for<Space> Executor, element T, class Combine>
  void refresh_scenarios(const Executor& exec, size_type count, scenario_input<T, Space> given,
                         array_view<T, Space> results, update mode, const Combine& combine,
                         optional_workspace<Space> workspace, const char* call) const {
    refuse_std_complex<Space, Combine, T>();
    const size_type stride = given.checked_stride(count, numbering_.triplets, call, "values");
    require_scenarios(results, count, run_count(), call, "result");
    require_usable(given.values, results, mode, workspace, call);
    const gather_scenario_value<T, Offset> term{
        {items(), given.values.data(), static_cast<Offset>(numbering_.triplets),
         numbering_.mirrored},
        stride};
    sums_.template sum<T, Combine>(
        exec, term, store_scenario_value<T>{{results.data(), mode}, run_count()},
        {count, workspace ? workspace->size() : 0}, workspace, call, combine);
  }

  /// As `refresh`, into a new array.
  template <executor_for<Space> Executor, element T, class Combine>
  buffer<T, Space> assemble(const Executor& exec, array_view<const T, Space> values,
                            const Combine& combine, const char* call) const {
    require_not_capturing(exec, call);
    require_size(values, numbering_.triplets, call, "values");
    auto results = make_buffer<T>(exec, run_count());
    auto workspace = make_buffer<std::byte>(exec, workspace_bytes());  // to wait for no other call
    refresh(exec, values, view(results), update::replace, combine, view(workspace), call);
    return results;
  }

  /// The run of each triplet, or -1.
  template <executor_for<Space> Executor>
  buffer<Offset, Space> slots(const Executor& exec, const char* call) const {
    require_not_capturing(exec, call);
    auto slots = make_buffer<Offset>(exec, numbering_.triplets);
    if (!slots.empty()) {
      constexpr int every_bit = 0xff;
      set_bytes(exec, slots.data(), every_bit, slots.bytes());
      saddle::for_each(
          exec, sums_.table().terms,
          record_slot<Offset>{items(), sums_.table().words.data(), numbering_, slots.data()});
    }
    return slots;
  }

 private:
  template <class T>
  static void require_usable(array_view<const T, Space> values, array_view<T, Space> results,
                             update mode, optional_workspace<Space> workspace, const char* call) {
    require(!overlap(values, results), call, ": values and result overlap");
    require(addable<T> || mode == update::replace, call,
            ": update::add needs a value type with operator+");
    require(!workspace || (!overlap(*workspace, values) && !overlap(*workspace, results)), call,
            ": workspace overlaps values or result");
  }

  item_numbering numbering_;
  buffer<Offset, Space> items_;
  run_sums<Offset, Space> sums_;
  staging<Offset, Space> staging_;
};

}  // namespace saddle::detail
