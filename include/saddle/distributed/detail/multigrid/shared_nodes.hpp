#pragma once

#include <mpi.h>

#include <concepts>
#include <cstddef>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/all_reduce.hpp>
#include <saddle/distributed/detail/halo.hpp>
#include <saddle/distributed/detail/multigrid/meetings.hpp>
#include <saddle/distributed/detail/multigrid/node_list.hpp>
#include <saddle/multigrid/detail/shared/ownership.hpp>

namespace saddle::detail::amg {

template <element T>
struct place_ghost_value {
  owned_nodes owned;  // counted in values
  const T* arrived;
  T* values;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    values[owned.local_of_ghost(k)] = arrived[k];
  }
};

/// Items in the order of a `node_list`, with the plan that fetches the ghosts. It answers what
/// `sole_owner` does, and all ranks ask together. Buffers grow to the widest values that it has
/// shared, so a refresh, which repeats calls of the set-up, allocates nothing.
template <memory_space Space, class Plan>
class shared_items {
 public:
  template <class Index>
  using label = size_type;

  shared_items() = default;
  shared_items(Plan&& plan, const owned_nodes& owned) : plan_{std::move(plan)}, owned_{owned} {}

  [[nodiscard]] const mpi::communicator& team() const { return plan_.messages().team(); }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const owned_nodes& owned() const { return owned_; }
  [[nodiscard]] size_type count() const { return owned_.count + plan_.received_count(); }
  [[nodiscard]] std::size_t bytes() const { return plan_.bytes(); }

  [[nodiscard]] size_type total(size_type own) const { return reduced(team(), own, MPI_SUM); }

  [[nodiscard]] size_type total_before(size_type own) const {
    size_type through = 0;
    meet(team());
    MPI_Scan(&own, &through, 1, MPI_INT64_T, MPI_SUM, team().handle());
    return through - own;
  }

  /// Every rank gets the same bits.
  template <class Executor, class T, class Add>
  void add_up(const Executor& exec, T* value, Add add) const {
    T sum = read_value(exec, value);
    meet(team());
    sum = ranks::all_reduce(team(), sum, add);
    copy_bytes(exec, &sum, value, sizeof(T));
    exec.synchronize();
  }

  template <class Executor, element T>
  void share(const Executor& exec, T* values, int width = 1) const {
    plan_.messages().reserve(exec, width * size_type{sizeof(T)});
    meet(team());
    exchange(exec, values, width);
    if constexpr (!std::floating_point<T>) {
      meet(team());  // a failed exchange leaves NaN, which is harmless, or indices, which are not
    }
  }

  /// `share` with no meeting, for values no wider than before. It fails as `exchange::run` does.
  template <class Executor, element T>
  void exchange(const Executor& exec, T* values, int width) const {
    const owned_nodes own{owned_.first_local * width, 0, owned_.count * width};
    const T* const sent = values + own.first_local;
    plan_.forward(exec, sent, width, ranks::no_work{}, [&](const T* arrived) {
      saddle::for_each(exec, plan_.received_count() * width,
                       place_ghost_value<T>{own, arrived, values});
    });
  }

  /// Fills `all` from an array of the owned items alone.
  template <class Executor>
  void spread(const Executor& exec, const double* own, int width, double* all) const {
    saddle::copy(exec, array_view<const double, Space>{own, owned_.count * width},
                 array_view<double, Space>{all + owned_.first_local * width, owned_.count * width});
    share(exec, all, width);
  }

  /// The same, into a new array.
  template <class Executor>
  buffer<double, Space> with_ghosts(const Executor& exec, const double* own, int width) const {
    auto all = make_buffer<double>(exec, count() * width);
    spread(exec, own, width, all.data());
    return all;
  }

 private:
  Plan plan_;
  owned_nodes owned_{};
};

template <memory_space Space>
using shared_nodes = shared_items<Space, ranks::halo<Space>>;

/// The entries of a matrix that has a row for each of some shared nodes.
template <memory_space Space>
using shared_entries = shared_items<Space, ranks::fetch_plan<Space>>;

/// All ranks call it together. Allocates and waits.
template <class Executor, class Space>
shared_nodes<Space> share_nodes(const Executor& exec, const node_owners& owners,
                                const node_list<Space>& nodes) {
  const auto plan = [&] {
    return ranks::halo<Space>{exec,           owners.team,    owners.ranges,
                              nodes.ghosts(), sizeof(double), across_call};
  };
  return {meet(owners.team, plan), nodes.owned()};
}

}  // namespace saddle::detail::amg
