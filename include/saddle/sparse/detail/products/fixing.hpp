#pragma once

#include <concepts>
#include <cstddef>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/shared_scratch.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/offset_ends.hpp>
#include <saddle/detail/fold/row_plan.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/products/coupling_table.hpp>
#include <saddle/sparse/detail/products/fixed_entries.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>

// Fixing unknowns takes five steps: inspect the fixed rows and columns; claim the matrix's record;
// stage the couplings, from the matrix or the record; subtract them from the right-hand side; and
// write the fixed equations.
namespace saddle::detail {

/// What the steps of one call pass to each other.
struct fixing_progress {
  fixing_findings found;
  coupling_claim claim;
};

/// The caller's arguments.
template <real_or_complex T, memory_space Space>
struct fixing_operands {
  const T* fixed_values;
  const T* values;
  T* cleared_values;  // `values`, or null where the matrix is to stay as it is
  T* rhs;
  coefficient<T, Space> diagonal;
};

/// One call, as its kernels see it.
template <real_or_complex T, memory_space Space, index_integer Index, index_integer Offset>
struct fixing_call : fixing_operands<T, Space> {
  array_view<const Index, Space> unknowns;
  const Index* first_places;
  const Offset* diagonal_slots;
  const Offset* cleared_slots;
  array_view<const Offset, Space> coupling_slots;
  coupling_table* table;
  std::byte* records;
  fixing_progress* progress;
  T* staged;

  [[nodiscard]] SADDLE_HOST_DEVICE T present_diagonal() const {
    return this->values[diagonal_slots[0]];
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool conflicts(size_type k) const {
    return !(any_scalar::of(this->fixed_values[k]) ==
             any_scalar::of(this->fixed_values[first_places[k]]));
  }

  [[nodiscard]] SADDLE_HOST_DEVICE T* record(size_type number) const {
    return reinterpret_cast<T*>(records + number * coupling_slots.size() * partial_bytes);
  }
};

/// The fixed unknowns come first, and then the entries to clear.
template <class Call>
struct inspect_fixed {
  Call call;

  SADDLE_HOST_DEVICE fixing_findings operator()(size_type k) const {
    if (k >= call.unknowns.size()) {
      return {!is_cleared_value(call.values[call.cleared_slots[k - call.unknowns.size()]]), false,
              false};
    }
    const bool even = any_scalar::of(call.values[call.diagonal_slots[k]]) ==
                      any_scalar::of(call.present_diagonal());
    return {false, !even, call.conflicts(k)};
  }
};

struct merge_fixing_findings {
  SADDLE_HOST_DEVICE fixing_findings operator()(fixing_findings a, fixing_findings b) const {
    return {a.off_diagonal || b.off_diagonal, a.uneven_diagonal || b.uneven_diagonal,
            a.conflicting_values || b.conflicting_values};
  }
};

template <class Call>
struct claim_couplings {
  Call call;

  SADDLE_HOST_DEVICE void operator()(size_type /*only*/) const {
    call.progress->claim = call.table->claim(
        call.values, call.progress->found, any_scalar::of(call.present_diagonal()),
        any_scalar::of(call.diagonal.get()), call.cleared_values != nullptr,
        !call.coupling_slots.empty());
  }
};

template <class Call>
struct stage_coupling {
  Call call;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    const coupling_claim claim = call.progress->claim;
    if (claim.source == coupling_source::record) {
      call.staged[k] = call.record(claim.record)[k];
      return;
    }
    call.staged[k] = call.values[call.coupling_slots[k]];
    if (claim.record >= 0 && call.cleared_values != nullptr) {
      call.record(claim.record)[k] = call.staged[k];
    }
  }
};

/// The fixed unknowns come first, and then the entries to clear. Misuse gives NaN in `rhs`.
template <real_or_complex T, class Call>
struct write_fixed {
  Call call;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    if (k >= call.unknowns.size()) {
      call.cleared_values[call.cleared_slots[k - call.unknowns.size()]] = cleared_value<T>();
      return;
    }
    const auto [found, claim] = *call.progress;
    if (k == 0) {
      call.table->release(claim);
    }
    if (call.first_places[k] != k) {
      return;
    }
    T diagonal = call.diagonal.get();
    if (call.cleared_values != nullptr && claim.source != coupling_source::lost) {
      call.cleared_values[call.diagonal_slots[k]] = diagonal;
    } else if (claim.source == coupling_source::record) {
      diagonal = call.present_diagonal();
    }
    const bool misused = found.conflicting_values || claim.source == coupling_source::lost;
    call.rhs[call.unknowns[k]] =
        misused ? undefined_value<T>() : times(diagonal, call.fixed_values[k]);
  }
};

/// The inside of `fixing_plan`. It does not know the value type, so it reserves `partial_bytes`
/// for each value.
template <memory_space Space, index_integer Index, index_integer Offset>
class unknown_fixer {
 public:
  unknown_fixer() = default;

  /// Allocates and waits.
  template <executor_for<Space> Executor>
  unknown_fixer(const Executor& exec, csr_pattern<Space, Index, Offset> pattern, int block_size,
                array_view<const Index, Space> fixed, bool mirrored, const char* call)
      : entries_{exec, pattern, block_size, fixed, mirrored, call},
        table_{make_zeroed<coupling_table>(exec, 1)},
        records_{exec, coupling_records * staged_bytes()},
        writable_table_{table_.data()},
        writable_records_{records_.data()},
        scratch_{exec, staged_bytes() + entries_.couplings.workspace_bytes() + progress_bytes +
                           reduce_workspace_bytes<fixing_findings>} {
    exec.synchronize();
  }

  [[nodiscard]] size_type fixed_count() const noexcept { return entries_.unknowns.size(); }
  [[nodiscard]] size_type workspace_bytes() const noexcept { return scratch_.size(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return entries_.bytes() + table_.bytes() + records_.bytes() +
           static_cast<std::size_t>(scratch_.size());
  }

  /// Only enqueues.
  template <executor_for<Space> Executor, real_or_complex T>
  void run(const Executor& exec, const fixing_operands<T, Space>& operands,
           optional_workspace<Space> workspace, const char* call) const {
    scratch_.lend(exec, workspace, call, [&](array_view<std::byte, Space> bytes) {
      if (fixed_count() > 0) {
        run_in(exec, operands, bytes, call);
      }
    });
  }

 private:
  static constexpr size_type progress_bytes = round_up(size_type{sizeof(fixing_progress)}, 16);

  [[nodiscard]] size_type staged_bytes() const noexcept {
    return entries_.coupling_slots.size() * size_type{partial_bytes};
  }

  template <class Executor, class T>
  void run_in(const Executor& exec, const fixing_operands<T, Space>& operands,
              array_view<std::byte, Space> bytes, const char* name) const {
    using call_type = fixing_call<T, Space, Index, Offset>;
    const auto take = [&bytes](size_type size) {
      const auto part = bytes.subview(0, size);
      bytes = bytes.subview(size, bytes.size() - size);
      return part;
    };
    T* const staged = scratch_as<T>(bytes, 1, name);
    take(staged_bytes());
    const auto partials = take(entries_.couplings.workspace_bytes());
    auto* const progress = scratch_as<fixing_progress>(take(progress_bytes), 1, name);
    const call_type call{operands,
                         view(entries_.unknowns),
                         entries_.first_places.data(),
                         entries_.diagonal_slots.data(),
                         entries_.cleared_slots.data(),
                         view(entries_.coupling_slots),
                         writable_table_,
                         writable_records_,
                         progress,
                         staged};

    const size_type touched = fixed_count() + entries_.cleared_slots.size();
    saddle::reduce(exec, touched, fixing_findings{}, inspect_fixed<call_type>{call},
                   merge_fixing_findings{}, array_view<fixing_findings, Space>{&progress->found, 1},
                   bytes);
    require_no_conflict(call, name);
    saddle::for_each(exec, 1, claim_couplings<call_type>{call});
    require_not_lost(call, name);
    saddle::for_each(exec, call.coupling_slots.size(), stage_coupling<call_type>{call});
    const store_run_as_row<Index, update_vector<T, Space>> subtract{
        entries_.coupled_unknowns.data(), {-1, 1, {call.rhs}}};
    entries_.couplings.sum(exec, vectors<const T>{staged}, times_vector<T>{{call.fixed_values}},
                           subtract, 1, conjugation::none, partials, name);
    saddle::for_each(exec, call.cleared_values != nullptr ? touched : fixed_count(),
                     write_fixed<T, call_type>{call});
  }

  // The host sees what a step has found, so it throws before anything is written.

  template <class Call>
  static void require_no_conflict(const Call& call, const char* name) {
    if constexpr (std::same_as<Space, host_space>) {
      for (size_type k = 0; call.progress->found.conflicting_values; ++k) {
        const Index first = call.first_places[k];
        require(!call.conflicts(k), name, ": fixed lists unknown ", call.unknowns[k],
                " more than once, but fixed_values[", first, "] and fixed_values[", k, "] differ");
      }
    }
  }

  template <class Call>
  static void require_not_lost(const Call& call, const char* name) {
    if constexpr (std::same_as<Space, host_space>) {
      require(call.progress->claim.source != coupling_source::lost, name,
              ": the fixed rows and columns of the matrix are already cleared, but it is not one "
              "of the last ",
              coupling_records,
              " matrices that this plan cleared, or their diagonal has changed since; refresh its "
              "values first");
    }
  }

  fixed_entries<Space, Index, Offset> entries_;
  buffer<coupling_table, Space> table_;
  buffer<std::byte, Space> records_;
  // The table guards itself and the records, so const calls may write both.
  coupling_table* writable_table_ = nullptr;
  std::byte* writable_records_ = nullptr;
  shared_scratch<Space> scratch_;
};

}  // namespace saddle::detail
