#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/assembly/collect.hpp>
#include <saddle/distributed/detail/assembly/routed_values.hpp>
#include <saddle/distributed/detail/assembly/stacking.hpp>
#include <saddle/distributed/detail/assembly/strays.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/halo.hpp>
#include <saddle/distributed/detail/partition.hpp>
#include <saddle/distributed/detail/routes.hpp>
#include <saddle/distributed/detail/split_pattern.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/detail/shared/gather_plan.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/detail/shared/triplet_list.hpp>
#include <saddle/sparse/options.hpp>

// Assembly across ranks. Triplets go to the owners of their rows unsummed. An owner numbers its
// items as serial assembly would meet them: those from lower ranks, its own, those from higher
// ranks, and last the reserved diagonal. The serial planner and fold do the rest.
namespace saddle::detail::ranks {

/// What the plans of matrices and of vectors keep for their refreshes.
template <memory_space Space>
class routed_triplets {
 public:
  /// Collective; it agrees first and last. `refuse(triplet)` throws for one outside the matrix.
  /// Allocates and waits.
  template <executor_for<Space> Executor, index_integer Index, class Refuse>
  stacked_pattern<Space> plan(const Executor& exec, const mpi::communicator& team,
                              const partition& rows, const partition& columns,
                              coo_pattern<Space, Index> triplets, const assembly_options& options,
                              const Refuse& refuse, const char* call) {
    const given_items<Index> items{triplets.rows().data(), triplets.columns().data(),
                                   make_rule(triplets, options),
                                   number_items(triplets.triplet_count(), options)};
    if (team.size() == 1 && larger(rows.total(), columns.total()) < largest<int>) {
      return together(team, call, [&] {  // the indices are local already
        auto groups = group_alone(exec, triplets, options, call);
        if (groups.first_invalid >= 0) {
          refuse(groups.first_invalid >> items.numbering.mirrored);
        }
        values_ = {exec, team, {}, {}, {}, usual_value_bytes};
        return keep(exec, groups, items.numbering, surface{});
      });
    }

    surface edge{{rows.own(), columns.own()}};
    outgoing foreign;
    ranks::attempt(team, [&] {
      assembly_options unreserved = options;  // a rank reserves only its own part of the diagonal
      unreserved.reserve_diagonal = false;
      count_items<int>(exec, triplets, unreserved, call);
      std::vector<stray> strays = collect<stray>(exec, items.numbering.triplet_items(),
                                                 find_stray<Index>{items, edge.owned});
      if (const auto bad = std::ranges::find_if(strays, &stray::invalid); bad != strays.end()) {
        refuse(bad->triplet);
      }
      foreign = sort_strays(std::move(strays), rows, edge);
    });
    route_list receives = discover_senders(team, foreign.routes, call);
    const auto received = deliver(team, foreign.routes, receives, foreign.cells, call);

    return together(team, call, [&] {
      for (const route& from : receives) {
        from_below_ += from.rank < team.rank() ? from.count : 0;
      }
      values_ = {exec,
                 team,
                 std::move(foreign.routes),
                 std::move(receives),
                 foreign.triplets,
                 usual_value_bytes};
      foreign = {};
      const size_type diagonal = smaller(columns.total() - rows.own().first, rows.own().size);
      auto groups = group(exec, items, received, options.reserve_diagonal ? larger(diagonal, 0) : 0,
                          edge, call);
      return keep(exec, groups, items.numbering, std::move(edge));
    });
  }

  [[nodiscard]] size_type triplet_count() const noexcept { return gather_.numbering().triplets; }
  [[nodiscard]] size_type result_count() const noexcept { return gather_.run_count(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return gather_.bytes() + values_.bytes(); }

  /// This rank's checks before a refresh. Allocates if `T` is wider than any type before it.
  template <executor_for<Space> Executor, element T>
  void prepare(const Executor& exec, array_view<const T, Space> values,
               array_view<T, Space> results, update mode, const char* call) const {
    token_.require_unmoved(call);
    require_not_capturing(exec, call);
    gather_.require_operands(values, results, mode, call);
    values_.messages().reserve(exec, sizeof(T));
    values_.messages().announce();
  }

  /// Once the ranks have agreed on `prepare`. It fails as `exchange::run` does.
  template <executor_for<Space> Executor, element T, class Combine>
  void refresh(const Executor& exec, array_view<const T, Space> values,
               array_view<T, Space> results, update mode, const Combine& combine,
               const char* call) const {
    values_.forward(exec, values.data(), 1, no_work{}, [&](const T* received) {
      if (values_.received_count() == 0) {
        gather_.refresh(exec, values, results, mode, combine, {}, call);
        return;
      }
      const item_numbering numbering = gather_.numbering();
      const routed_value<T> value_of{values.data(),
                                     received,
                                     static_cast<int>(from_below_),
                                     static_cast<int>(numbering.triplet_items()),
                                     static_cast<int>(values_.received_count()),
                                     numbering.mirrored};
      gather_.fold(exec, routed_term<T>{gather_.items(), value_of}, value_of,
                   store_value<T>{results.data(), mode}, combine, {}, call);
    });
  }

 private:
  struct outgoing {
    route_list routes;
    std::vector<coordinates> cells;
    std::vector<int> triplets;
  };

  template <class Executor, class Index>
  static grouping<int, int, Space> group_alone(const Executor& exec,
                                               coo_pattern<Space, Index> triplets,
                                               const assembly_options& options, const char* call) {
    if constexpr (std::same_as<Index, int>) {
      return try_group_triplets<int>(exec, triplets, options, orientation::by_rows, call);
    } else {
      const auto narrowed = [&](array_view<const Index, Space> indices) {
        return tabulate<int>(exec, indices.size(), clamp_index<Index>{indices.data()});
      };
      const auto rows = narrowed(triplets.rows());
      const auto columns = narrowed(triplets.columns());
      const coo_pattern narrow{triplets.row_count(), triplets.column_count(), view(rows),
                               view(columns)};
      return group_alone(exec, narrow, options, call);
    }
  }

  /// Strays in this rank's rows go to the surface, and the others are packed for their owners.
  static outgoing sort_strays(std::vector<stray> strays, const partition& rows, surface& edge) {
    const auto stays = [&](const stray& one) { return edge.owned.rows.contains(one.at.row); };
    for (const stray& one : strays) {
      if (stays(one)) {
        edge.add(one.at);
      }
    }
    std::erase_if(strays, stays);
    dispatch packed =
        dispatch_to_owners(rows, std::ssize(strays), [&](size_type k) { return strays[k].at.row; });
    outgoing foreign{std::move(packed.routes), {}, std::move(packed.order)};
    foreign.cells.reserve(strays.size());
    for (int& item : foreign.triplets) {
      foreign.cells.push_back(strays[item].at);
      item = strays[item].triplet;
    }
    return foreign;
  }

  /// Completes the surface, and sorts every item of this rank's rows into the stack.
  template <class Executor, class Index>
  grouping<int, int, Space> group(const Executor& exec, const given_items<Index>& items,
                                  const std::vector<coordinates>& received, size_type reserved,
                                  surface& edge, const char* call) const {
    const owned_region owned = edge.owned;
    for (const coordinates at : received) {
      edge.add(at);
    }
    for (size_type row = owned.rows.first; row < owned.rows.first + reserved; ++row) {
      edge.add({row, row});
    }
    edge.sort();
    const size_type count = items.numbering.triplet_items() + std::ssize(received) + reserved;
    const shape size{owned.rows.size + std::ssize(edge.rows),
                     larger(owned.columns.size, std::ssize(edge.ghosts))};
    require_countable<int>(count, call, "triplets, given and received,");
    require_countable<int>(size.rows, call, "rows, with those that have ghosts counted twice,");

    const auto boundary_rows = to_buffer(exec, edge.rows);
    const auto ghosts = to_buffer(exec, edge.ghosts);
    const auto cells = to_buffer(exec, received);
    auto given = make_zeroed<bool>(exec, reserved);
    const stack_cell stack{owned,         boundary_rows.data(), boundary_rows.size(),
                           ghosts.data(), ghosts.size(),        given.data()};
    triplet_list<Space, int> list{exec, size, count};
    list.append(exec, from_below_, stack_received{cells.data(), stack});
    list.append(exec, items.numbering.triplet_items(), stack_given<Index>{items, stack});
    list.append(exec, cells.size() - from_below_,
                stack_received{cells.data() + from_below_, stack});
    list.append(exec, reserved, stack_reserved{stack});
    return group_triplets<int>(exec, list.pattern(), assembly_options{.skip_negative = true},
                               orientation::by_rows, call);
  }

  template <class Executor>
  stacked_pattern<Space> keep(const Executor& exec, grouping<int, int, Space>& groups,
                              item_numbering numbering, surface&& edge) {
    gather_ = {exec, groups, numbering};
    exec.synchronize();  // the plan may next be used on any stream
    return {std::move(groups.row_offsets), std::move(groups.columns), groups.fingerprint,
            std::move(edge.rows), std::move(edge.ghosts)};
  }

  fetch_plan<Space> values_;
  gather_plan<int, Space> gather_;
  size_type from_below_ = 0;
  move_token token_;
};

}  // namespace saddle::detail::ranks
