#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/detail/shared/summed_pattern.hpp>

// A plan's long runs, as a table of their own that the fold can sum without the short ones.
namespace saddle::detail {

template <index_integer Offset>
struct long_run_length {
  const long_run<Offset>* runs;

  SADDLE_HOST_DEVICE size_type operator()(size_type index) const {
    return runs[index].end - runs[index].begin;
  }
};

/// Which long run a term is in, where their terms lie end to end.
struct long_run_of_term {
  const size_type* terms_before;
  size_type run_count;

  SADDLE_HOST_DEVICE size_type operator()(size_type term) const {
    return first_above(terms_before, size_type{0}, run_count, term) - 1;
  }
};

template <index_integer Offset>
struct item_of_long_term {
  long_run_of_term run_of;
  const long_run<Offset>* runs;
  const Offset* items;

  SADDLE_HOST_DEVICE Offset operator()(size_type term) const {
    const size_type index = run_of(term);
    return items[runs[index].begin + (term - run_of.terms_before[index])];
  }
};

/// Run k of the result is `runs[k]`, and its sources are that run's items. Allocates and waits.
template <index_integer Index, index_integer Offset, memory_space Space,
          executor_for<Space> Executor>
summed_pattern<Offset, Space, Index, Offset> plan_long_runs(
    const Executor& exec, array_view<const long_run<Offset>, Space> runs, const Offset* items,
    size_type sets_at_once, const char* call) {
  if (runs.empty()) {
    return {};
  }
  const auto terms = sum_prefixes(exec, runs.size(), long_run_length<Offset>{runs.data()});
  const long_run_of_term run_of{terms.before.data(), runs.size()};
  const auto indices = tabulate<Index>(exec, terms.total, run_of);
  summed_pattern<Offset, Space, Index, Offset> sums{
      exec,         coo_pattern{runs.size(), runs.size(), view(indices), view(indices)},
      {},           item_of_long_term<Offset>{run_of, runs.data(), items},
      sets_at_once, call};
  sums.forget_pattern();
  return sums;
}

}  // namespace saddle::detail
