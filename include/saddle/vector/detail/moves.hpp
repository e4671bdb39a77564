#pragma once

#include <concepts>
#include <cstdint>
#include <numeric>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/reduction.hpp>
#include <saddle/core/detail/std_complex.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/vector/detail/host/listed.hpp>
#include <saddle/vector/detail/host/moves.hpp>
#include <saddle/vector/detail/index_checks.hpp>
#include <saddle/vector/detail/mask_chunks.hpp>
#include <saddle/vector/detail/scenario_slices.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>
#include <saddle/vector/detail/shared/selections.hpp>
#include <saddle/vector/workspace.hpp>

// The selected element at some position of a spread vector pairs with the element of a packed one
// whose index is its rank among the selected.
namespace saddle::detail::vec {

enum class toward : std::uint8_t { packed, spread };

template <toward Goal, class T, class Space, class Combine>
struct mover {
  using value_type = T;
  static constexpr bool packs = Goal == toward::packed;
  static constexpr const char* packed_name = packs ? "to" : "from";
  static constexpr const char* spread_name = packs ? "from" : "to";

  array_view<const T, Space> from;
  array_view<T, Space> to;
  Combine combine;

  SADDLE_HOST_DEVICE size_type packed_size() const { return packs ? to.size() : from.size(); }
  SADDLE_HOST_DEVICE size_type spread_size() const { return packs ? from.size() : to.size(); }

  /// Apart from `write`, so that a thread can have several reads in flight.
  SADDLE_HOST_DEVICE T read(size_type position, size_type rank) const {
    return combine(to[packs ? rank : position], from[packs ? position : rank]);
  }

  SADDLE_HOST_DEVICE void write(size_type position, size_type rank, const T& value) const {
    to[packs ? rank : position] = value;
  }

  /// The selection is of one of the spread vector's `scenarios`.
  template <class Executor, class Selection>
  void check(const Executor& exec, const Selection& selection, const char* call,
             size_type scenarios = 1) const {
    refuse_std_complex<Space, Combine, T>();
    require_size(from, from.size(), call, "from");
    require_size(to, to.size(), call, "to");
    vec::check_selection<false>(exec, selection, spread_size() / scenarios, call);
    require(!overlap(from, to), call, ": from and to overlap");
    require(!overlap(selection.array, to), call, ": the selection overlaps the output");
  }
};

template <class Mover>
struct moved_value {
  Mover move;

  SADDLE_HOST_DEVICE auto operator()(size_type rank, size_type position) const {
    return move.read(position, rank);
  }
};

template <class Mover>
struct move_one {
  Mover move;

  SADDLE_HOST_DEVICE void operator()(size_type rank, size_type position) const {
    move.write(position, rank, move.read(position, rank));
  }
};

/// `list` is a view of indices, or on a GPU a `repeated_list`.
template <bool MayRepeat, class Executor, class List, class Mover>
void move_at(const Executor& exec, const List& list, const Mover& move) {
  if constexpr (MayRepeat && !Mover::packs) {
    update_in_order(exec, list, move.to, moved_value<Mover>{move});
  } else {
    visit_listed(exec, list, move.spread_size(), move_one<Mover>{move});
  }
}

template <toward Goal, class Executor, class U, class List, class T, class Space, class Combine>
void move_listed(const Executor& exec, const char* call, array_view<U, Space> from,
                 const List& list, array_view<T, Space> to, const Combine& combine) {
  const mover<Goal, T, Space, Combine> move{from, to, combine};
  move.check(exec, list, call);
  require_size(list.array, move.packed_size(), call, "indices");
  vec::move_at<is_unchecked_list<List>>(exec, list.array, move);
}

/// One list serves each scenario, and its length tells their number.
template <toward Goal, class Executor, class U, class Index, class T, class Space, class Combine>
void move_listed_in_each(const Executor& exec, const char* call, array_view<U, Space> from,
                         by_list<Index, Space> list, array_view<T, Space> to,
                         const Combine& combine) {
  using mover_type = mover<Goal, T, Space, Combine>;
  const mover_type move{from, to, combine};
  scenario_count scenarios{move.packed_size(), call};
  scenarios.note(vec::laid_over(same_for_all{list.array}, move.packed_size()), "indices");
  const size_type count = scenarios.get();
  const bool fits =
      count > 0 ? move.spread_size() % count == 0 : list.array.empty() || move.spread_size() == 0;
  require(fits, call, ": ", move.packed_name, " and indices give ", count, " scenarios, but ",
          move.spread_name, " has ", move.spread_size(), " elements");
  if (count == 0) {
    return;
  }
  move.check(exec, list, call, count);
  if constexpr (std::same_as<Space, host_space>) {
    const auto move_scenario = [&](const host_executor& on, size_type scenario) {
      const mover_type part{scenario_slice{scenario, from.size() / count}.of(from),
                            scenario_slice{scenario, to.size() / count}.of(to), combine};
      vec::move_at<true>(on, list.array, part);
    };
    host_sparse::for_each_job(exec, count, list.array.size(), move_scenario);
  } else {
    vec::move_at<true>(exec, repeat_list(exec, list, count, move.spread_size() / count), move);
  }
}

template <toward Goal, class Executor, class U, class T, class Space, class Combine>
void move_masked(const Executor& exec, const char* call, array_view<U, Space> from,
                 by_mask<Space> mask, array_view<T, Space> to, array_view<size_type, Space> count,
                 vector_workspace<Space>& workspace, const Combine& combine) {
  const mover<Goal, T, Space, Combine> move{from, to, combine};
  move.check(exec, mask, call);
  require_size(count, 1, call, "count");
  require(!overlap(count, from) && !overlap(count, to) && !overlap(count, mask.array), call,
          ": count lies in from, to or the mask");
  const mask_chunks<Space> chunks{mask,
                                  scratch_as<size_type>(view(workspace), reduce_partials, call)};
  count_chunks(exec, chunks);
  move_chunks(exec, chunks, move, count.data());
}

template <toward Goal, class Executor, class U, class T, class Space, class Combine>
size_type move_all_masked(const Executor& exec, const char* call, array_view<U, Space> from,
                          by_mask<Space> mask, array_view<T, Space> to, const Combine& combine) {
  require_not_capturing(exec, call);
  const mover<Goal, T, Space, Combine> move{from, to, combine};
  move.check(exec, mask, call);
  auto counts = make_buffer<size_type>(exec, reduce_partials + 1);
  const mask_chunks<Space> chunks{mask, counts.data()};
  count_chunks(exec, chunks);
  const auto counted = saddle::to_host(exec, view(counts).subview(0, chunks.count()));
  const size_type total = std::accumulate(counted.begin(), counted.end(), size_type{0});
  require(total <= move.packed_size(), call, ": ", move.packed_name, " has ", move.packed_size(),
          " elements, but ", total, " are selected");
  move_chunks(exec, chunks, move, counts.data() + reduce_partials);
  return total;
}

}  // namespace saddle::detail::vec
