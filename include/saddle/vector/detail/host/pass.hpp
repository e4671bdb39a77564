#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/executor_base.hpp>
#include <saddle/core/detail/host/unroll.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/reduction.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/vector/detail/formulas.hpp>
#include <saddle/vector/detail/host/map.hpp>
#include <saddle/vector/detail/rules.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/pass.hpp>

namespace saddle::detail::vec {

/// Independent accumulators, which fill several SIMD registers. Their number does not depend on the
/// processor, so the order of the additions does not either.
template <class State>
inline constexpr int host_lanes = static_cast<int>(larger(std::bit_floor(256 / sizeof(State)), 16));

template <class State>
struct lane_states {
  State states[host_lanes<State>];

  [[nodiscard]] State get(int lane) const { return states[lane]; }
  void set(int lane, const State& state) { states[lane] = state; }
};

/// A record is kept field by field, or the loop over the lanes would not vectorise.
template <std::size_t... I, class... T>
struct lane_states<indexed_record<std::index_sequence<I...>, T...>> {
  using state = record<T...>;

  record<T[host_lanes<state>]...> fields;

  [[nodiscard]] state get(int lane) const { return {{field<I>(fields)[lane]}...}; }
  void set(int lane, const state& value) {
    ((static_cast<record_field<I, T[host_lanes<state>]>&>(fields).value[lane] = field<I>(value)),
     ...);
  }
};

template <class Rule, class Selection, class... Readers>
typename Rule::state reduce_in_lanes(size_type first, size_type end, size_type size,
                                     const Rule rule, const Selection selection,
                                     const Readers... readers) {
  constexpr int lanes = host_lanes<typename Rule::state>;
  lane_states<typename Rule::state> partial;
  const auto take = [&](int lane) {
    const size_type position = selection.position(first + lane);
    if (selection.takes(position, size)) {
      partial.set(lane, rule.merge(partial.get(lane), rule.term(position, readers[position]...)));
    }
  };
  const auto fold = [&](int lane, int other) {
    partial.set(lane, rule.merge(partial.get(lane), partial.get(other)));
  };

  for (int lane = 0; lane < lanes; ++lane) {
    partial.set(lane, rule.identity());
  }
  for (; first + lanes <= end; first += lanes) {
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      take(lane);
    }
  }
  for (int lane = 0; lane < end - first; ++lane) {
    take(lane);
  }
  SADDLE_HOST_UNROLL
  for (int half = lanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) {
      fold(lane, lane + half);
    }
  }
  return partial.get(0);
}

template <class Rule, class... Arguments>
typename Rule::state reduce_slots(size_type first, size_type end, size_type size, const Rule& rule,
                                  const Arguments&... arguments) {
  return vec::reduce_in_lanes(first, end, size, rule, arguments...);
}

/// Scaling costs several times what a plain sum of squares does, and few tiles need it.
template <class T, class Selection, class Reader>
typename norm2_rule<T>::state reduce_slots(size_type first, size_type end, size_type size,
                                           const norm2_rule<T>& rule, const Selection& selection,
                                           const Reader& x) {
  const auto sum_of = [&](auto function) {
    return vec::reduce_in_lanes(first, end, size, folding(0.0, function, combine::sum{}), selection,
                                x);
  };
  const double squares = sum_of(formula::square_in_double{});
  if (rule.needs_no_scaling(squares) || (squares == 0 && sum_of(formula::magnitude{}) == 0)) {
    return {{0}, {squares}, {0}};
  }
  return vec::reduce_in_lanes(first, end, size, rule, selection, x);
}

/// The consecutive tiles that go into each partial result. It depends on the job's own length
/// alone, so neither the threads nor the other jobs of a pass change its bits.
inline size_type tiles_per_partial(size_type slots) {
  return larger(ceil_div(slots, host_tile * reduce_partials), 1);
}

/// The tile that starts at slot `first`.
template <class Rule, class Selection, std::size_t... I, class... Operands>
typename Rule::state reduce_from(
    const job<Rule, Selection, indexed_record<std::index_sequence<I...>, Operands...>>& work,
    size_type first) {
  if (first >= work.slots()) {
    return work.rule.identity();
  }
  return vec::reduce_slots(first, smaller(first + host_tile, work.slots()), work.size, work.rule,
                           work.selection, vec::reader(field<I>(work.operands))...);
}

template <class Job>
typename Job::state reduce_host_tile(const Job& work, size_type partial, size_type step) {
  const size_type tiles = tiles_per_partial(work.slots());
  return step < tiles ? vec::reduce_from(work, (partial * tiles + step) * host_tile)
                      : work.rule.identity();
}

inline size_type partials_of(size_type slots) {
  const size_type tiles = ceil_div(slots, host_tile);
  return tiles <= reduce_partials ? tiles : ceil_div(tiles, tiles_per_partial(slots));
}

template <std::size_t... I, class... Jobs>
size_type partials_of(const indexed_pass<std::index_sequence<I...>, Jobs...>& pass) {
  return std::max({vec::partials_of(field<I>(pass.jobs).slots())...});
}

/// One thread merges each partial result as it makes it, and keeps none.
template <class Pass>
size_type kept_partials(const host_executor& exec, const Pass& pass) {
  const size_type count = vec::partials_of(pass);
  return exec.threads() > 1 && count > 1 ? count : 0;
}

/// The jobs take turns tile by tile, so a vector that several read comes from memory once.
template <std::size_t... I, class... Jobs, class State>
State reduce_pass(const host_executor& exec,
                  const indexed_pass<std::index_sequence<I...>, Jobs...>& pass, State* partials) {
  const size_type steps = std::max({tiles_per_partial(field<I>(pass.jobs).slots())...});
  const auto reduce_partial = [&](size_type partial) {
    State total = pass.identity();
    for (size_type step = 0; step < steps; ++step) {
      total = pass(total, State{{vec::reduce_host_tile(field<I>(pass.jobs), partial, step)}...});
    }
    return total;
  };
  const size_type kept = vec::kept_partials(exec, pass);
  run_tasks(exec, kept, [&](size_type partial) { partials[partial] = reduce_partial(partial); });

  const size_type count = vec::partials_of(pass);
  State total = pass.identity();
  for (size_type partial = 0; partial < count; ++partial) {
    total = pass(total, partial < kept ? partials[partial] : reduce_partial(partial));
  }
  return total;
}

/// The same where no job is longer than a tile. That is never shared out, and preparing to would be
/// a fifth of a short call.
template <std::size_t... I, class... Jobs>
auto reduce_one_tile(const indexed_pass<std::index_sequence<I...>, Jobs...>& pass) {
  return pass(pass.identity(), {{vec::reduce_from(field<I>(pass.jobs), 0)}...});
}

template <class Indices, class... Jobs, class State, class Output>
void run_pass(const host_executor& exec, const indexed_pass<Indices, Jobs...>& pass,
              State* partials, const Output& output) {
  const State total = vec::reduce_pass(exec, pass, partials);
  const size_type overflow = output.overflow(pass, total);
  require(overflow == 0, "evaluate: the result ", overflow,
          " does not fit in its view; use one of 64-bit integers");
  output.store(pass, total);
}

template <class Output, std::size_t... I, class... Jobs>
auto wait_for_pass(const host_executor& exec,
                   const indexed_pass<std::index_sequence<I...>, Jobs...>& pass) {
  if (((field<I>(pass.jobs).slots() <= host_tile) && ...)) {
    return vec::reduce_one_tile(pass);
  }
  auto total = pass.identity();
  auto partials = make_buffer<decltype(total)>(exec, vec::kept_partials(exec, pass));
  vec::run_pass(exec, pass, partials.data(), Output{&total, {}});
  return total;
}

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/vector.cuh>", run_pass)
SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/vector.cuh>", wait_for_pass)

}  // namespace saddle::detail::vec
