#pragma once

#include <algorithm>
#include <concepts>
#include <limits>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/solver/detail/krylov/progress.hpp>
#include <saddle/solver/detail/krylov/solve_context.hpp>
#include <saddle/solver/detail/krylov/vector_set.hpp>
#include <saddle/solver/detail/shared/option_checks.hpp>
#include <saddle/solver/operators.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/reductions.hpp>

// Stopping, restarts and polling, for every method. A solve is a series of cycles, each of which
// starts from the true residual. A recurrence has
// - `value_type`, and `scalars`, whose member `run` is a `progress`;
// - `vector_count()`, and `at_start`, which says how to reset the vectors;
// - `begin(context)` and `step(context, k)`, which enqueue a cycle's start and its iteration k;
// - `cycle_length()` and `end(context)`, if x moves only when a cycle ends.
namespace saddle::detail::krylov {

/// What error messages call a method.
struct method_names {
  const char* type;
  const char* solve;
  const char* iterate;
};

template <class Recurrence, memory_space Space>
class driver {
  using T = typename Recurrence::value_type;
  using real = real_of<T>;
  using scalars = typename Recurrence::scalars;

  static constexpr bool on_host = std::same_as<Space, host_space>;
  static constexpr bool has_cycle_length = requires(Recurrence& r) { r.cycle_length(); };

 public:
  template <class Executor>
  driver(const Executor& exec, size_type size, Recurrence recurrence)
      : recurrence_{std::move(recurrence)},
        vectors_{exec, size, recurrence_.vector_count(), Recurrence::names.type},
        norms_{exec, 1},
        scalars_{exec, 1},
        summary_{exec, 1} {
    saddle::for_each(exec, 1, clear_summary{summary_.data()});
  }

  [[nodiscard]] size_type size() const noexcept { return vectors_.size(); }
  [[nodiscard]] array_view<const krylov_summary, Space> summary() const { return view(summary_); }

  [[nodiscard]] bool is_flexible() const {
    if constexpr (requires { recurrence_.is_flexible(); }) {
      return recurrence_.is_flexible();
    } else {
      return false;
    }
  }

  /// The iterations between restarts, or 0 if the method has none.
  [[nodiscard]] size_type cycle_length() const {
    return has_cycle_length ? steps_within(largest<size_type>) : 0;
  }

  /// Free between solves.
  array_view<T, Space> scratch(size_type k) { return vectors_[k]; }

  template <class Executor, class Reducer, class Operator, class Preconditioner>
  auto context(const Executor& exec, Reducer& reducer, Operator& a, Preconditioner& m,
               array_view<const T, Space> b, array_view<T, Space> x, const char* call) {
    return solve_context<T, scalars, Executor, Reducer, Operator, Preconditioner>{
        exec, reducer, a, m, b, x, vectors_, scalars_.data(), call};
  }

  /// A recurrence's residual drifts from the true one. Where only the recurrence has converged, or
  /// it has broken down, it starts again for as long as that halves the residual. Waits.
  template <class Context>
  krylov_result solve(const Context& on, const krylov_options& options) {
    norms<real> now = read_norms(on);
    if (now.asks_for_zero()) {
      on.clear(on.x);
      now = read_norms(on);
    }
    const bool costly = costly_operator<decltype(on.a)> || costly_operator<decltype(on.m)> ||
                        std::remove_reference_t<decltype(on.reducer)>::waits;
    const size_type batch = on_host ? 1 : options.check_every.value_or(costly ? 1 : 8);
    cycle_start start{cg::tolerances_of(options)};
    const double target = now.target(start.tolerances);

    progress run{};
    run.status = krylov_status::iteration_limit;
    double at_last_stop = now.residual;
    double at_last_cycle = std::numeric_limits<double>::infinity();
    const auto result = [&](krylov_status status) {
      return krylov_result{status, run.iterations, now.residual};
    };
    while (now.finite() && now.residual > target) {
      const bool stopped = run.status != krylov_status::iteration_limit;
      // A long first run can drift far from the true residual, yet leave an error that is easy to
      // remove, so it always earns a restart.
      const bool is_first_drift = !run.failed() && !start.retries;
      const bool helped = stopped ? is_first_drift || now.residual <= at_last_stop / 2
                                  : now.residual < at_last_cycle;
      const bool spent = run.iterations == options.max_iterations;
      if (run.failed() && (run.status != krylov_status::breakdown || !helped || spent)) {
        return result(run.status);
      }
      if (spent || !helped) {
        return result(spent ? krylov_status::iteration_limit : krylov_status::stagnated);
      }
      if (stopped) {
        at_last_stop = now.residual;
        start.retries = true;
      }
      at_last_cycle = now.residual;
      run = watch_cycle(on, start, steps_within(options.max_iterations - run.iterations), batch);
      start.resumes = true;
      now = read_norms(on);
    }
    return result(now.finite() ? krylov_status::converged : krylov_status::not_finite);
  }

  /// Enqueues so many iterations, and then the summary. The host skips those after a stop.
  template <class Context>
  void iterate(const Context& on, size_type iterations, krylov_tolerances tolerances) {
    cycle_start start{tolerances};
    size_type left = iterations;
    bool started = false;
    do {
      const size_type steps = steps_within(left);
      measure(on);
      begin_cycle(on, start);
      started = may_be_running();
      for (size_type k = 0; k < steps && may_be_running(); ++k) {
        recurrence_.step(on, k);
      }
      if constexpr (has_cycle_length) {
        recurrence_.end(on);
      }
      left -= steps;
      start.resumes = true;
    } while (left > 0 && started);
    measure(on);
    saddle::for_each(
        on.exec, 1,
        conclude<real>{norms_.data(), shared_progress(), tolerances, iterations, summary_.data()});
  }

 private:
  [[nodiscard]] const progress* shared_progress() const { return &scalars_.data()->run; }

  [[nodiscard]] bool may_be_running() const { return !on_host || shared_progress()->running; }

  [[nodiscard]] size_type steps_within(size_type most) const {
    if constexpr (has_cycle_length) {
      return std::min(most, recurrence_.cycle_length());
    } else {
      return most;
    }
  }

  /// Leaves b - A x in the first vector, and its length and b's in `norms_`.
  template <class Context>
  void measure(const Context& on) {
    const array_view<T, Space> r = vectors_[0];
    on.multiply(on.x, r);
    on.reducer.attempt(
        [&] { saddle::for_each(on.exec, size(), subtract_from_rhs<T>{on.b.data(), r.data()}); });
    on.reducer.evaluate(
        on.exec,
        reduction::norm2(array_view<const T, Space>{r})
            .into(array_view<real, Space>{&norms_.data()->residual, 1}),
        reduction::norm2(on.b).into(array_view<real, Space>{&norms_.data()->rhs, 1}));
  }

  template <class Context>
  norms<real> read_norms(const Context& on) {
    measure(on);
    return detail::read_value(on.exec, norms_.data());
  }

  template <class Context>
  void begin_cycle(const Context& on, const cycle_start& start) {
    saddle::for_each(
        on.exec, larger(size(), 1),
        start_cycle<T, scalars>{start, Recurrence::at_start, norms_.data(), scalars_.data(),
                                vectors_[0].data(), vectors_.stride(), on.x.data(), size()});
    recurrence_.begin(on);
  }

  /// Runs a cycle until it stops or has taken `steps`. Waits after each batch of them.
  template <class Context>
  progress watch_cycle(const Context& on, const cycle_start& start, size_type steps,
                       size_type batch) {
    begin_cycle(on, start);
    progress run{};
    size_type k = 0;
    do {
      for (const size_type end = k + std::min(batch, steps - k); k < end; ++k) {
        recurrence_.step(on, k);
      }
      run = detail::read_value(on.exec, shared_progress());
    } while (run.running && k < steps);
    if constexpr (has_cycle_length) {
      recurrence_.end(on);
      run = detail::read_value(on.exec, shared_progress());
    }
    return run;
  }

  Recurrence recurrence_;
  vector_set<T, Space> vectors_;
  buffer<norms<real>, Space> norms_;
  buffer<scalars, Space> scalars_;
  buffer<krylov_summary, Space> summary_;
};

}  // namespace saddle::detail::krylov
