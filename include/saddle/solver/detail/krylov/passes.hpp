#pragma once

#include <cstddef>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/detail/shared/operands.hpp>

// The two kinds of pass over a recurrence's vectors. One sums, and the thread that finishes it also
// takes the decision that follows, so no launch is spent on scalars. The other only updates.
namespace saddle::detail::krylov {

/// Makes a rule of a pass, which has a record of `sums`, `term(position, values...)`, which gives
/// one row's, and `decide(scalars, sums...)`, which changes the scalars. If `term` writes to
/// vectors, the pass should declare `stores`.
template <class Pass, class Scalars>
struct summing_rule {
  using state = typename Pass::sums;

  static constexpr bool stores = requires { Pass::stores; };

  Pass pass;
  const Scalars* shared;

  SADDLE_HOST_DEVICE static state identity() { return {}; }

  template <class... Values>
  SADDLE_HOST_DEVICE state term(size_type position, const Values&... values) const {
    return pass.term(position, values...);
  }

  template <std::size_t... I, class... Sums>
  SADDLE_HOST_DEVICE static state merge(
      const vec::indexed_record<std::index_sequence<I...>, Sums...>& a, const state& b) {
    return {{vec::field<I>(a) + vec::field<I>(b)}...};
  }

  template <std::size_t... I, class... Sums>
  [[nodiscard]] SADDLE_HOST_DEVICE Scalars
  finish(const vec::indexed_record<std::index_sequence<I...>, Sums...>& sums) const {
    Scalars next = *shared;
    pass.decide(next, vec::field<I>(sums)...);
    return next;
  }
};

/// Reports a vector that is not finite to the scalars' `reject`.
struct screen_pass {
  using sums = vec::record<double>;

  krylov_status cause;

  template <real_or_complex T>
  SADDLE_HOST_DEVICE static sums term(size_type /*i*/, T value) {
    return {{square(0.0 * widen(value))}};  // 0 or NaN, however large a finite value is
  }

  template <class Scalars>
  SADDLE_HOST_DEVICE void decide(Scalars& now, double sum) const {
    if (sum != 0) {
      now.reject(cause);
    }
  }
};

template <class Scalars, class Step>
struct step_with_scalars {
  const Scalars* shared;
  Step step;

  SADDLE_HOST_DEVICE void operator()(size_type i) const {
    const Scalars now = *shared;
    step(i, now);
  }
};

/// Calls `step(i, scalars)` for each row.
template <class Executor, class Scalars, class Step>
void update_rows(const Executor& exec, size_type size, const Scalars* shared, const Step& step) {
  saddle::for_each(exec, size, step_with_scalars<Scalars, Step>{shared, step});
}

// Everything comes by value, so that the compiler knows that the stores change none of it.
template <class Scalars, class Step>
void update_tile(size_type first, size_type end, const Scalars now, const Step step) {
  // A step with too many branches to vectorise may offer a form without them.
  if constexpr (requires { step.is_usual(now); }) {
    if (step.is_usual(now)) {
#pragma omp simd
      for (size_type i = first; i < end; ++i) {
        step.template operator()<true>(i, now);
      }
      return;
    }
  }
#pragma omp simd
  for (size_type i = first; i < end; ++i) {
    step(i, now);
  }
}

/// Threads take whole tiles, so a row meets the same instructions at any thread count.
template <class Scalars, class Step>
void update_rows(const host_executor& exec, size_type size, const Scalars* shared,
                 const Step& step) {
  run_tasks(exec, ceil_div(size, host_grain), [&](size_type tile) {
    krylov::update_tile(tile * host_grain, smaller(size, (tile + 1) * host_grain), *shared, step);
  });
}

}  // namespace saddle::detail::krylov
