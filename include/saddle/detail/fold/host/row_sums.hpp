#pragma once

#include <algorithm>
#include <ranges>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/host/fold.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/scan/host/shares.hpp>

// Sums over the rows of a matrix. Each executor provides
//
//   sum_rows<T>(exec, offsets, terms, sets, term, store)
//
// which needs no plan, and calls `store(row, sum)` for every row of every set. A host thread reads
// offsets faster than the fold's bits, so the host's planned form is here too.
namespace saddle::detail {
namespace host_sparse {

inline constexpr size_type least_unrolled_row = 16;

/// About 12 MB of a matrix. Beyond that it is likely to come from memory, whose latency the
/// processor's own prefetching does not hide: asking ahead made short rows 1.5 times as fast.
/// Within the cache it costs a tenth. Measured on an AMD EPYC.
inline constexpr size_type least_streamed_terms = 1 << 20;

template <bool Streams, class Term>
[[gnu::always_inline]] inline void fetch_ahead_if(const Term& term, size_type position) {
  if constexpr (Streams) {
    term.fetch_ahead(position);
  }
}

template <class T, class Term>
[[gnu::always_inline]] inline T add_terms(T sum, const Term& term, size_type first, size_type end) {
  for (size_type position = first; position < end; ++position) {
    sum = plus(sum, term(position));
  }
  return sum;
}

/// Four sums at a time hide the latency of an addition.
template <class T, bool Streams, class Term>
[[gnu::always_inline]] inline T sum_unrolled(const Term& term, size_type position, size_type end) {
  T sums[] = {term(position), term(position + 1), term(position + 2), term(position + 3)};
  for (position += 4; end - position >= 4; position += 4) {
    fetch_ahead_if<Streams>(term, position);
    SADDLE_HOST_UNROLL
    for (int k = 0; k < 4; ++k) {
      sums[k] = plus(sums[k], term(position + k));
    }
  }
  return add_terms(plus(plus(sums[0], sums[1]), plus(sums[2], sums[3])), term, position, end);
}

/// Leaves out rows of more than `longest` terms. The functors are copies, which no store can alias.
template <class T, bool Streams = false, index_integer Offset, class Term, class Store>
[[gnu::noinline]] void sum_each_row(const Offset* offsets, size_type first, size_type end,
                                    size_type longest, const Term term, const Store store) {
  size_type begin = offsets[first];
  for (size_type row = first; row < end; ++row) {
    const size_type next = offsets[row + 1];
    fetch_ahead_if<Streams>(term, begin);
    if (next - begin < least_unrolled_row) [[likely]] {
      store(row, add_terms(zero<T>(), term, begin, next));
    } else if (next - begin <= longest) {
      store(row, sum_unrolled<T, Streams>(term, begin, next));
    }
    begin = next;
  }
}

/// A mispredicted row end stops the processor from running ahead, so scattered reads are fetched.
template <class T, index_integer Offset, class Term, class Store>
void sum_row_span(const Offset* offsets, size_type first, size_type end, Offset longest,
                  const Term& term, const Store& store) {
  if constexpr (prefetchable<Term, Offset>) {
    if (reads_scattered<Offset>(term, offsets[first], offsets[end])) {
      constexpr size_type ahead = 48;
      const size_type last = first_above(offsets, first, end, offsets[end] - ahead) - 1;
      const auto fetching = [term](size_type position) {
        __builtin_prefetch(term.source(position + ahead));
        return term(position);
      };
      sum_each_row<T>(offsets, first, last, longest, fetching, store);
      first = last;
    }
  }
  if constexpr (requires { term.fetch_ahead(first); }) {
    if (offsets[end] - offsets[first] >= least_streamed_terms) {
      return sum_each_row<T, true>(offsets, first, end, longest, term, store);
    }
  }
  sum_each_row<T>(offsets, first, end, longest, term, store);
}

/// Whether each set has a matrix of its own, which is best read from end to end.
template <class Term>
bool has_own_values([[maybe_unused]] const Term& term) {
  if constexpr (requires { term.value_stride(); }) {
    return term.value_stride() != 0;
  } else {
    return false;
  }
}

/// Threads take equal shares of rows plus terms. `also(first, end)` gets each share's terms.
template <class T, index_integer Offset, class Term, class Store, class Also>
void sum_shared_rows(const host_executor& exec, host_view<const Offset> offsets, set_range sets,
                     Offset longest, const Term& term, const Store& store, const Also& also) {
  const size_type rows = offsets.size() - 1;
  const auto rows_started_before = [&](size_type step) {
    return *std::ranges::partition_point(std::views::iota(size_type{0}, rows),
                                         [&](size_type row) { return offsets[row] + row < step; });
  };
  const size_type steps = rows + offsets[rows];
  for_each_share(exec, shares_for(exec, steps), steps,
                 [&](size_type /*share*/, size_type first_step, size_type end_step) {
                   const size_type first = rows_started_before(first_step);
                   const size_type end = rows_started_before(end_step);
                   // Several sets take turns on a span of rows while it is in the cache.
                   const size_type span = sets.count > 1 && !has_own_values(term) ? 128 : rows;
                   for (size_type row = first; row < end; row += span) {
                     for (size_type set = sets.first; set < sets.first + sets.count; ++set) {
                       sum_row_span<T>(offsets.data(), row, smaller(row + span, end), longest,
                                       in_set(term, set), in_set(store, set));
                     }
                   }
                   also(first_step - first, end_step - end);
                 });
}

/// Calls `job(executor, range)` for a few sets at a time.
template <class Job>
void for_each_set_group(const host_executor& exec, set_range sets, size_type terms,
                        const Job& job) {
  constexpr size_type group = 8;
  for_each_job(exec, ceil_div(sets.count, group), terms, [&](const host_executor& on, size_type k) {
    job(on, set_range{sets.first + k * group, smaller(group, sets.count - k * group)});
  });
}

}  // namespace host_sparse

template <class T, index_integer Offset, class Term, class Store>
void sum_rows(const host_executor& exec, host_view<const Offset> offsets, size_type terms,
              set_range sets, const Term& term, const Store& store) {
  host_sparse::for_each_set_group(exec, sets, terms, [&](const host_executor& on, set_range few) {
    host_sparse::sum_shared_rows<T>(on, offsets, few, largest<Offset>, term, store,
                                    [](size_type /*first*/, size_type /*end*/) {});
  });
}

/// The same, with the long runs of `runs` summed in chunks and handed to `store_run`.
template <class T, index_integer Offset, class Term, class Store, class StoreRun>
void sum_planned_rows(const host_executor& exec, host_view<const Offset> offsets,
                      const run_table<Offset, host_space>& runs, set_range sets, const Term& term,
                      const Store& store, const StoreRun& store_run, T* partials) {
  const auto partials_of = [&](size_type set) {
    return partials + (set - sets.first) * runs.chunks;
  };
  host_sparse::for_each_set_group(
      exec, sets, runs.terms, [&](const host_executor& on, set_range few) {
        const auto sum_chunks = [&](size_type first, size_type end) {
          const auto long_runs = view(runs.long_runs);
          const auto* run = std::partition_point(long_runs.begin(), long_runs.end(),
                                                 [&](const auto& one) { return one.end <= first; });
          for (; run != long_runs.end() && run->begin < end; ++run) {
            for (size_type set = few.first; set < few.first + few.count; ++set) {
              host_sparse::sum_chunks(*run, first, end, in_set(term, set), partials_of(set));
            }
          }
        };
        host_sparse::sum_shared_rows<T>(on, offsets, few, Offset{longest_short_run}, term, store,
                                        sum_chunks);
        for (size_type set = few.first; set < few.first + few.count; ++set) {
          host_sparse::store_long_runs(on, runs, in_set(store_run, set), partials_of(set));
        }
      });
}

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/sparse.cuh>", sum_rows)

}  // namespace saddle::detail
