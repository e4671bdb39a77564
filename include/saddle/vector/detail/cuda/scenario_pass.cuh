#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/reduce.cuh>
#include <saddle/core/detail/cuda/warp.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/reduction.hpp>
#include <saddle/vector/detail/cuda/pass_kernels.cuh>
#include <saddle/vector/detail/cuda/tile.cuh>
#include <saddle/vector/detail/scenario_pass.hpp>

// A short scenario goes to a team of a warp's lanes, and a long one to one or more blocks. A pass
// has the teams of its longest job. A shorter job leaves the spare lanes and blocks at the
// identity, which changes no bit, so its own length alone fixes the order of its terms.
namespace saddle::detail::vec {

/// How one scenario is shared out.
struct team_shape {
  int lane_bits;
  int parts;  ///< the teams, which take its tiles in turn; 1 unless they are blocks

  static team_shape for_slots(size_type slots) {
    if (slots <= scenario_tuning.longest_for_warp) {
      return {index_bits(smaller(ceil_div(slots, scenario_tuning.items), warp_lanes)), 1};
    }
    return {index_bits(scenario_tuning.threads),
            static_cast<int>(
                smaller(ceil_div(slots, scenario_tuning.slots_per_block), reduce_partials))};
  }

  [[nodiscard]] SADDLE_HOST_DEVICE int lanes() const { return 1 << lane_bits; }
  [[nodiscard]] __device__ int tile() const { return lanes() * scenario_tuning.items; }

  /// Where a thread starts, which is past every slot if this shape has no use for it.
  [[nodiscard]] __device__ size_type first_slot(int part, int lane) const {
    return part < parts && lane < lanes() ? part * tile() + lane : largest<size_type>;
  }
};

template <std::size_t Jobs>
struct team_shapes {
  team_shape of_pass;
  team_shape of_job[Jobs];
};

/// Takes a thread's items from slot `first` on, and moves that to its next tile.
template <class Rule, class Selection, std::size_t... I, class... Operands, class State>
__device__ State reduce_team_tile(
    const job<Rule, Selection, indexed_record<std::index_sequence<I...>, Operands...>>& work,
    team_shape shape, size_type& first, const State& total) {
  if (first >= work.slots()) {
    return total;
  }
  const thread_items<0, scenario_tuning.items, 1, false, Selection> items{
      first, shape.lanes(), work.size, work.selection};
  first += shape.parts * shape.tile();
  return vec::reduce_loaded(items, work.rule, total,
                            items.load(vec::reader(field<I>(work.operands)))...);
}

/// The jobs take turns on a tile, so a vector that several read comes from memory once.
template <std::size_t... I, class... Jobs>
__device__ auto reduce_share(const indexed_pass<std::index_sequence<I...>, Jobs...>& pass,
                             const team_shapes<sizeof...(Jobs)>& shapes, int part, int lane) {
  size_type first[]{shapes.of_job[I].first_slot(part, lane)...};
  auto total = pass.identity();
  while (((first[I] < field<I>(pass.jobs).slots()) || ...)) {
    total = {{vec::reduce_team_tile(field<I>(pass.jobs), shapes.of_job[I], first[I],
                                    field<I>(total))}...};
  }
  return total;
}

/// Takes the scenarios from `first` up to `end`.
template <class Scenarios, class Shapes>
__global__ __launch_bounds__(scenario_tuning.threads) void scenario_pass_kernel(
    const Scenarios scenarios, const Shapes shapes, size_type first, size_type end,
    typename Scenarios::state* partials) {
  constexpr int threads = scenario_tuning.threads;
  const team_shape team = shapes.of_pass;
  const int lane = thread_index() & (team.lanes() - 1);
  const auto parts = static_cast<unsigned>(team.parts);
  const size_type scenario =
      first + (parts > 1 ? blockIdx.x / parts
                         : (block_index() * threads + thread_index()) >> team.lane_bits);
  // A team past the end repeats the last scenario, so that it can take part in the shuffles.
  const auto pass = scenarios.in(smaller(scenario, end - 1));
  auto total = vec::reduce_share(pass, shapes, parts > 1 ? blockIdx.x % parts : 0, lane);
  if (team.lanes() == threads) {
    total = reduce_block<threads>(total, pass.identity(), pass);
  } else {
    for (int distance = team.lanes() / 2; distance > 0; distance /= 2) {
      total = pass(total, shuffle_down(total, distance));
    }
  }
  if (lane == 0 && parts > 1) {
    partials[block_index()] = total;
  } else if (lane == 0 && scenario < end) {
    scenarios.store(scenario, total);
  }
}

/// A warp merges each scenario's parts.
template <class Scenarios>
__global__ __launch_bounds__(warp_lanes) void finish_scenarios_kernel(
    const Scenarios scenarios, int parts, size_type first,
    const typename Scenarios::state* partials) {
  const auto pass = scenarios.in(first + block_index());
  auto total = pass.identity();
#pragma unroll 8
  for (int part = lane_index(); part < parts; part += warp_lanes) {
    total = pass(total, partials[block_index() * parts + part]);
  }
  total = reduce_warp(total, pass);
  if (lane_index() == 0) {
    scenarios.store(first + block_index(), total);
  }
}

template <std::size_t... I, class... Jobs, class State>
void run_scenario_pass(const cuda_executor& exec,
                       const indexed_scenario_pass<std::index_sequence<I...>, Jobs...>& scenarios,
                       State* partials, size_type room) {
  using pass_type = indexed_scenario_pass<std::index_sequence<I...>, Jobs...>;
  using shapes_type = team_shapes<sizeof...(Jobs)>;
  constexpr int threads = scenario_tuning.threads;
  const team_shape team = team_shape::for_slots(std::max({field<I>(scenarios.jobs).slots()...}));
  const shapes_type shapes{team, {team_shape::for_slots(field<I>(scenarios.jobs).slots())...}};
  // Partial results that fill the workspace stand for millions of elements, so a further pair of
  // launches costs little beside them.
  const size_type at_once = team.parts > 1 ? room / team.parts : scenarios.count;
  for (size_type first = 0; first < scenarios.count; first += at_once) {
    const size_type count = smaller(at_once, scenarios.count - first);
    launch(exec, scenario_pass_kernel<pass_type, shapes_type>,
           {ceil_div(count * team.parts * team.lanes(), threads), threads}, scenarios, shapes,
           first, first + count, partials);
    if (team.parts > 1) {
      launch(exec, finish_scenarios_kernel<pass_type>, {count, warp_lanes}, scenarios, team.parts,
             first, partials);
    }
  }
}

}  // namespace saddle::detail::vec
