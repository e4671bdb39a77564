#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/fault.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/cuda/reduce.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/vector/detail/cuda/tile.cuh>
#include <saddle/vector/detail/shared/pass.hpp>

// Tile t of every job goes to block t mod `reduce_partials`, and its items go to the same threads
// whether or not they can be loaded as packs. So a job's length alone fixes the order of its terms.
namespace saddle::detail::vec {

/// A rule that stores an element for each term takes no packs. Its warps' stores would fill only a
/// part of each sector at a time.
template <class Rule>
concept storing_rule = Rule::stores;

template <class Job>
inline constexpr int job_width = 1;

template <class Rule, class Selection, class Indices, class... Operands>
inline constexpr int job_width<job<Rule, Selection, indexed_record<Indices, Operands...>>> =
    storing_rule<Rule> ? 1 : pack_width<Selection, Operands...>;

template <class Items, class Rule, class State, class... Loaded>
__device__ State reduce_loaded(const Items& items, const Rule& rule, State total,
                               const Loaded&... loaded) {
#pragma unroll
  for (int k = 0; k < Items::count; ++k) {
    if (items.taken(k)) {
      total = rule.merge(total, rule.term(items.position(k), loaded[k]...));
    }
  }
  return total;
}

template <int Threads, int Packs, class Rule, class Selection, std::size_t... I, class... Operands,
          class State>
__device__ State reduce_tile(
    const job<Rule, Selection, indexed_record<std::index_sequence<I...>, Operands...>>& work,
    size_type tile, const State& total) {
  constexpr int width = job_width<std::remove_cvref_t<decltype(work)>>;
  constexpr int length = Threads * Packs * width;
  const size_type first = tile * length;
  const auto reduce_items = [&](const auto& items) {
    return vec::reduce_loaded(items, work.rule, total,
                              items.load(vec::reader(field<I>(work.operands)))...);
  };
  if constexpr (!is_list<Selection>) {
    if (first + length <= work.size && (holds_packs<width>(work.selection) && ... &&
                                        holds_packs<width>(field<I>(work.operands)))) {
      return reduce_items(
          thread_items<Threads, Packs, width, true, Selection>{first, work.size, work.selection});
    }
  }
  if (first >= work.slots()) {
    return total;
  }
  return reduce_items(
      thread_items<Threads, Packs, width, false, Selection>{first, work.size, work.selection});
}

/// The jobs take turns on a tile, so a vector that several read comes from memory once.
template <int Threads, int Packs, std::size_t... I, class... Jobs, class State>
__device__ State reduce_tiles(const indexed_pass<std::index_sequence<I...>, Jobs...>& pass,
                              size_type tile, const State& total) {
  return {{vec::reduce_tile<Threads, Packs>(field<I>(pass.jobs), tile, field<I>(total))}...};
}

template <class Pass, class Output>
__device__ void store_results(const Pass& pass, const typename Pass::state& total,
                              const Output& output) {
  if (const size_type overflow = output.overflow(pass, total); overflow != 0) {
    device_fault(
        "saddle: evaluate: the result %lld does not fit in its view; use one of 64-bit integers\n",
        overflow);
  }
  output.store(pass, total);
}

template <int Threads, int Packs, class Pass, class Output>
__global__ __launch_bounds__(Threads) void pass_kernel(const Pass pass, size_type tiles,
                                                       typename Pass::state* partials,
                                                       const Output output) {
  auto total = pass.identity();
  for (size_type tile = block_index(); tile < tiles; tile += reduce_partials) {
    total = vec::reduce_tiles<Threads, Packs>(pass, tile, total);
  }
  total = reduce_block<Threads>(total, pass.identity(), pass);
  if (thread_index() == 0) {
    if (gridDim.x == 1) {
      vec::store_results(pass, total, output);
    } else {
      partials[block_index()] = total;
    }
  }
}

template <int Threads, class Pass, class Output>
__global__ __launch_bounds__(Threads) void finish_pass_kernel(const Pass pass, int count,
                                                              const typename Pass::state* partials,
                                                              const Output output) {
  auto total = pass.identity();
#pragma unroll
  for (int first = 0; first < reduce_partials; first += Threads) {
    const int partial = first + thread_index();
    total = pass(total, partial < count ? partials[partial] : pass.identity());
  }
  total = reduce_block<Threads>(total, pass.identity(), pass);
  if (thread_index() == 0) {
    vec::store_results(pass, total, output);
  }
}

template <int Threads = pass_tile.threads, int Packs = pass_tile.packs, std::size_t... I,
          class... Jobs, class State, class Output>
void run_pass(const cuda_executor& exec,
              const indexed_pass<std::index_sequence<I...>, Jobs...>& pass, State* partials,
              const Output& output) {
  using pass_type = vec::pass<Jobs...>;
  size_type tiles = 1;
  ((tiles =
        larger(tiles, ceil_div(field<I>(pass.jobs).slots(), Threads * Packs * job_width<Jobs>))),
   ...);
  const int blocks = static_cast<int>(smaller(tiles, reduce_partials));
  launch(exec, pass_kernel<Threads, Packs, pass_type, Output>, {blocks, Threads}, pass, tiles,
         partials, output);
  if (blocks > 1) {
    launch(exec, finish_pass_kernel<Threads, pass_type, Output>, {1, Threads}, pass, blocks,
           partials, output);
  }
}

template <class Output, class Pass>
typename Pass::state wait_for_pass(const cuda_executor& exec, const Pass& pass) {
  auto states = make_buffer<typename Pass::state>(exec, reduce_partials + 1);
  auto* const total = states.data() + reduce_partials;
  vec::run_pass(exec, pass, states.data(), Output{total, {}});
  return read_value(exec, total);
}

}  // namespace saddle::detail::vec
