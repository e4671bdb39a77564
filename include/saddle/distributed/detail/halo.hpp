#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/exchange.hpp>
#include <saddle/distributed/detail/partition.hpp>
#include <saddle/distributed/detail/routes.hpp>

// A ghost is a row that a rank reads and another owns. An item, owned or ghost, is `width` values
// side by side. The exchanges here fail as `exchange::run` does.
namespace saddle::detail::ranks {

template <element T>
struct pack_items {
  const int* items;
  const T* owned;
  T* packed;
  int width;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    packed[k] = owned[width == 1 ? items[k] : size_type{items[k / width]} * width + k % width];
  }
};

/// Sends listed items of each rank's array to the ranks that want them.
template <memory_space Space>
class fetch_plan {
 public:
  fetch_plan() = default;

  /// `sent` lists the items in the order of the routes. Does not communicate. Allocates and waits.
  template <executor_for<Space> Executor>
  fetch_plan(const Executor& exec, const mpi::communicator& team, route_list sends,
             route_list receives, const std::vector<int>& sent, size_type item_bytes)
      : messages_{exec, team, std::move(sends), std::move(receives), item_bytes},
        sent_{to_buffer(exec, sent)} {}

  [[nodiscard]] const exchange<Space>& messages() const noexcept { return messages_; }
  [[nodiscard]] array_view<const int, Space> sent() const noexcept { return view(sent_); }
  [[nodiscard]] size_type received_count() const { return length_of(messages_.receives()); }
  [[nodiscard]] std::size_t bytes() const noexcept { return messages_.bytes() + sent_.bytes(); }

  /// Runs `overlap()` while the items travel, and then `use(const T* received)`.
  template <executor_for<Space> Executor, element T, class Overlap, class Use>
  void forward(const Executor& exec, const T* owned, int width, const Overlap& overlap,
               const Use& use) const {
    const auto pack = [&](T* packed) {
      saddle::for_each(exec, sent_.size() * width,
                       pack_items<T>{sent_.data(), owned, packed, width});
    };
    messages_.template run<T>(exec, direction::forward, width, pack, overlap, use);
  }

  /// The same, into an array.
  template <executor_for<Space> Executor, element T>
  void fetch(const Executor& exec, const T* owned, T* received, int width = 1) const {
    forward(exec, owned, width, no_work{}, [&](const T* arrived) {
      const size_type count = received_count() * width;
      saddle::copy(exec, array_view<const T, Space>{arrived, count},
                   array_view<T, Space>{received, count});
    });
  }

 private:
  exchange<Space> messages_;
  buffer<int, Space> sent_;
};

/// Gives `merge` what each rank returns for one value of a row, in rank order.
template <element T, class Merge>
struct merge_returned {
  const int* rows;
  const int* offsets;
  const int* places;
  const T* returned;
  int width;
  Merge merge;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    const size_type shared = k / width;
    const size_type part = k % width;
    for (int term = offsets[shared]; term < offsets[shared + 1]; ++term) {
      merge(size_type{rows[shared]} * width + part,
            returned[size_type{places[term]} * width + part]);
    }
  }
};

template <element T, class Combine>
struct combine_into {
  T* owned;
  Combine combine;

  SADDLE_HOST_DEVICE void operator()(size_type at, T value) const {
    owned[at] = combine(owned[at], value);
  }
};

/// Sorted rows, each once, and where each begins in the list that they came from.
struct distinct_rows {
  std::vector<int> rows;
  std::vector<int> offsets;

  template <class Row>
  distinct_rows(size_type count, const Row& row_of) {
    for (int k = 0; k < count; ++k) {
      if (rows.empty() || rows.back() != row_of(k)) {
        rows.push_back(row_of(k));
        offsets.push_back(k);
      }
    }
    offsets.push_back(static_cast<int>(count));
  }
};

/// The ghosts' rows of a CSR matrix. `entries` fetches any array with an item for each entry.
template <memory_space Space>
struct ghost_rows {
  buffer<int, Space> offsets;
  fetch_plan<Space> entries;
};

struct row_extent {
  int begin;
  int end;
};

struct extent_of_listed_row {
  const int* rows;
  const int* offsets;

  SADDLE_HOST_DEVICE row_extent operator()(size_type k) const {
    return {offsets[rows[k]], offsets[rows[k] + 1]};
  }
};

/// The routes of the entries of rows that take these routes.
inline route_list routes_of_entries(const route_list& routes, const std::vector<int>& lengths) {
  route_list longer;
  for (const route& one : routes) {
    const auto first = lengths.begin() + one.first;
    append_route(longer, one.rank, std::accumulate(first, first + one.count, size_type{0}));
  }
  return longer;
}

/// Brings a rank its ghosts, and takes what it has for them back to their owners.
template <memory_space Space>
class halo : public fetch_plan<Space> {
 public:
  halo() = default;

  /// Collective; it agrees first and last. `ghosts` are global, ascending and distinct. Allocates
  /// and waits.
  template <executor_for<Space> Executor>
  halo(const Executor& exec, const mpi::communicator& team, const partition& owners,
       const std::vector<size_type>& ghosts, size_type item_bytes, const char* call) {
    route_list receives;
    std::vector<int> wanted;
    ranks::attempt(team, [&] {
      receives = dispatch_to_owners(owners, std::ssize(ghosts), [&](size_type k) {
                   return ghosts[k];
                 }).routes;
      wanted.reserve(ghosts.size());
      for (const route& from : receives) {
        for (size_type k = from.first; k < from.first + from.count; ++k) {
          wanted.push_back(static_cast<int>(ghosts[k] - owners.of(from.rank).first));
        }
      }
    });
    route_list sends = discover_senders(team, receives, call);
    const std::vector<int> sent = deliver(team, receives, sends, wanted, call);
    together(team, call, [&] {
      require_countable<int>(std::ssize(sent), call, "values for other ranks");
      fetch_plan<Space>::operator=(
          {exec, team, std::move(sends), std::move(receives), sent, item_bytes});
      plan_returns(exec, sent);
    });
  }

  [[nodiscard]] std::size_t bytes() const noexcept {
    return fetch_plan<Space>::bytes() + shared_rows_.bytes() + offsets_.bytes() + places_.bytes();
  }

  /// `pack(T*)` writes an item for each ghost, and `overlap()` runs while they travel. The owner's
  /// functor `merge(position, value)` then gets each value, in rank order for one position.
  template <element T, executor_for<Space> Executor, class Pack, class Overlap, class Merge>
  void reverse(const Executor& exec, int width, const Pack& pack, const Overlap& overlap,
               const Merge& merge) const {
    this->messages().template run<T>(
        exec, direction::reverse, width, pack, overlap, [&](const T* returned) {
          saddle::for_each(exec, shared_rows_.size() * width,
                           merge_returned<T, Merge>{shared_rows_.data(), offsets_.data(),
                                                    places_.data(), returned, width, merge});
        });
  }

  /// The same, from an array and into one.
  template <executor_for<Space> Executor, element T, class Combine = combine::sum>
  void return_to_owners(const Executor& exec, const T* ghosts, T* owned, int width = 1,
                        Combine combine = {}) const {
    const size_type count = this->received_count() * width;
    const auto pack = [&](T* packed) {
      saddle::copy(exec, array_view<const T, Space>{ghosts, count},
                   array_view<T, Space>{packed, count});
    };
    reverse<T>(exec, width, pack, no_work{}, combine_into<T, Combine>{owned, combine});
  }

  /// Collective; it agrees first and last. `offsets` are those of this rank's rows of a matrix.
  /// Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] ghost_rows<Space> rows_of(const Executor& exec, const int* offsets,
                                          size_type item_bytes, const char* call) const {
    const exchange<Space>& rows = this->messages();
    std::vector<int> lengths;
    std::vector<int> slots;
    ranks::attempt(rows.team(), [&] {
      const auto extents = tabulate<row_extent>(exec, this->sent().size(),
                                                extent_of_listed_row{this->sent().data(), offsets});
      for (const auto [begin, end] : to_host(exec, extents)) {
        lengths.push_back(end - begin);
        slots.resize(slots.size() + lengths.back());
        std::iota(slots.end() - lengths.back(), slots.end(), begin);
      }
    });
    std::vector<int> theirs = deliver(rows.team(), rows.sends(), rows.receives(), lengths, call);
    return together(rows.team(), call, [&] {
      route_list receives = routes_of_entries(rows.receives(), theirs);
      require_countable<int>(length_of(receives), call, "entries in the rows of ghosts");
      theirs.push_back(0);
      std::exclusive_scan(theirs.begin(), theirs.end(), theirs.begin(), 0);
      return ghost_rows<Space>{to_buffer(exec, theirs),
                               {exec, rows.team(), routes_of_entries(rows.sends(), lengths),
                                std::move(receives), slots, item_bytes}};
    });
  }

 private:
  template <class Executor>
  void plan_returns(const Executor& exec, const std::vector<int>& sent) {
    std::vector<int> places(sent.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::sort(places, {}, [&](int place) { return std::pair{sent[place], place}; });
    const distinct_rows shared{std::ssize(places), [&](int k) { return sent[places[k]]; }};
    shared_rows_ = to_buffer(exec, shared.rows);
    offsets_ = to_buffer(exec, shared.offsets);
    places_ = to_buffer(exec, places);
  }

  // For each row that is another rank's ghost, its places among the items sent.
  buffer<int, Space> shared_rows_;
  buffer<int, Space> offsets_;
  buffer<int, Space> places_;
};

}  // namespace saddle::detail::ranks
