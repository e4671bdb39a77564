#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/routes.hpp>
#include <saddle/distributed/detail/stream_bridge.hpp>

namespace saddle::detail::ranks {

/// A plan does not know its value type. Wider values make room at their first use.
inline constexpr size_type usual_value_bytes = sizeof(double);

enum class direction : bool { forward, reverse };

/// For an exchange with nothing to do while its messages travel.
struct no_work {
  void operator()() const noexcept {}
};

/// Messages whose lengths are planned, with their buffers in the executor's space.
template <memory_space Space>
class exchange {
 public:
  exchange() = default;

  /// Does not communicate. Allocates and waits.
  template <executor_for<Space> Executor>
  exchange(const Executor& exec, const mpi::communicator& team, route_list sends,
           route_list receives, size_type item_bytes)
      : team_{team},
        sends_{std::move(sends)},
        receives_{std::move(receives)},
        stamp_{state_of(team).agreements} {
    state_of(team).has_gpu |= !on_host;
    reserve(exec, item_bytes);
  }

  [[nodiscard]] const mpi::communicator& team() const noexcept { return team_; }
  [[nodiscard]] const route_list& sends() const noexcept { return sends_; }
  [[nodiscard]] const route_list& receives() const noexcept { return receives_; }

  /// Has the next agreement check that every rank means this exchange, and not another plan's.
  void announce() const { state_of(team_).announced += stamp_; }

  /// In the executor's space. A GPU's messages take as much pinned memory again.
  [[nodiscard]] std::size_t bytes() const noexcept {
    return room_ ? room_->sent.bytes() + room_->received.bytes() : 0;
  }

  /// Makes room for wider items. Does not communicate, so the ranks must agree before they use it.
  /// Allocates and waits, unless there is room already.
  template <executor_for<Space> Executor>
  void reserve(const Executor& exec, size_type item_bytes) const {
    if (room_ && room_->item_bytes >= item_bytes) {
      return;
    }
    auto wider = std::make_unique<room>();
    wider->item_bytes = item_bytes;
    wider->mail = {sends_, receives_, item_bytes};
    wider->sent = {exec, length_of(sends_) * item_bytes};
    wider->received = {exec, length_of(receives_) * item_bytes};
    if constexpr (!on_host) {
      if (const size_type bytes = wider->sent.size() + wider->received.size(); bytes > 0) {
        wider->bridge = make_stream_bridge(exec, team_.gpu_aware() ? 0 : bytes);
        exec.synchronize();
      }
    }
    room_ = std::move(wider);
  }

  /// Collective among neighbours, with `width` values to an item. `pack(T*)` writes what is sent,
  /// `overlap()` runs while it travels, and `unpack(const T*)` reads what came; each enqueues on
  /// `exec`, and none communicates. It waits for the messages, and does not allocate.
  ///
  /// The three run inside `attempt`, so their errors wait for the next agreement. A neighbour of a
  /// rank that has failed unpacks bytes of all ones, which are NaN or -1.
  template <element T, executor_for<Space> Executor, class Pack, class Overlap, class Unpack>
  void run(const Executor& exec, direction way, int width, const Pack& pack, const Overlap& overlap,
           const Unpack& unpack) const {
    const trip now = trip_for(way, width * size_type{sizeof(T)});
    ranks::attempt(team_, [&] {
      before_packing(exec);
      pack(reinterpret_cast<T*>(now.from.data));
      after_packing(exec, now);
    });
    // The host sends before it computes. A device computes while the host waits for the packing.
    if constexpr (on_host) {
      post(now);
      ranks::attempt(team_, overlap);
    } else {
      ranks::attempt(team_, overlap);
      post(now);
    }
    const bool complete = room_->mail.finish();
    ranks::attempt(team_, [&] {
      before_unpacking(exec, now, complete);
      unpack(reinterpret_cast<const T*>(now.to.data));
      after_unpacking(exec);
    });
  }

 private:
  using moment = stream_bridge::moment;
  static constexpr bool on_host = std::same_as<Space, host_space>;

  struct room {
    size_type item_bytes = 0;
    mailbox mail;
    buffer<std::byte, Space> sent;
    buffer<std::byte, Space> received;
    std::unique_ptr<stream_bridge> bridge;  // last, so that it waits before the buffers are freed
  };

  struct side {
    const route_list* routes;
    std::byte* data;
    std::byte* for_mpi;  // `data`, or its pinned copy
    std::size_t bytes;
  };

  struct trip {
    side from;
    side to;
    size_type item_bytes;
  };

  [[nodiscard]] trip trip_for(direction way, size_type item_bytes) const {
    require(room_ && item_bytes <= room_->item_bytes,
            "exchange: no room was reserved for items of ", item_bytes, " bytes");
    std::byte* const pinned = room_->bridge ? room_->bridge->pinned() : nullptr;
    const auto side_of = [&](const route_list& routes, std::byte* data, size_type offset) {
      return side{&routes, data, pinned != nullptr ? pinned + offset : data,
                  static_cast<std::size_t>(length_of(routes) * item_bytes)};
    };
    const side sent = side_of(sends_, room_->sent.data(), 0);
    const side received = side_of(receives_, room_->received.data(), room_->sent.size());
    return way == direction::forward ? trip{sent, received, item_bytes}
                                     : trip{received, sent, item_bytes};
  }

  template <class Executor>
  void before_packing([[maybe_unused]] const Executor& exec) const {
    if constexpr (!on_host) {
      if (room_->bridge) {  // the last exchange may have been on another stream
        room_->bridge->hold_stream_until(moment::consumed, exec.stream());
      }
    }
  }

  template <class Executor>
  void after_packing([[maybe_unused]] const Executor& exec,
                     [[maybe_unused]] const trip& now) const {
    if constexpr (!on_host) {
      if (now.from.bytes > 0) {
        if (now.from.for_mpi != now.from.data) {
          copy_bytes(exec, now.from.data, now.from.for_mpi, now.from.bytes);
        }
        room_->bridge->mark(moment::packed, exec.stream());
      }
    }
  }

  // The waits are made even after a failure: a message must not overwrite what an earlier call,
  // which succeeded, has yet to read.
  void post(const trip& now) const {
    const auto wait_for = [&](moment which) {
      if (room_->bridge) {
        state_of(team_).failure.guard([&] { room_->bridge->wait_for(which); });
      }
    };
    wait_for(moment::consumed);
    room_->mail.receive(team_, *now.to.routes, now.item_bytes, now.to.for_mpi);
    wait_for(moment::packed);
    room_->mail.send(team_, *now.from.routes, now.item_bytes, now.from.for_mpi);
  }

  template <class Executor>
  void before_unpacking(const Executor& exec, const trip& now, bool complete) const {
    if (!complete) {
      constexpr int every_bit = 0xff;
      set_bytes(exec, now.to.data, every_bit, now.to.bytes);
    } else if (now.to.for_mpi != now.to.data && now.to.bytes > 0) {
      copy_bytes(exec, now.to.for_mpi, now.to.data, now.to.bytes);
    }
  }

  template <class Executor>
  void after_unpacking([[maybe_unused]] const Executor& exec) const {
    if constexpr (!on_host) {
      if (room_->bridge) {
        room_->bridge->mark(moment::consumed, exec.stream());
      }
    }
  }

  mpi::communicator team_;
  route_list sends_;
  route_list receives_;
  std::uint32_t stamp_ = 0;             // every rank makes its part between the same two agreements
  mutable std::unique_ptr<room> room_;  // scratch: calls on one communicator come one at a time
};

}  // namespace saddle::detail::ranks
