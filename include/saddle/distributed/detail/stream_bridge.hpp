#pragma once

#include <cstddef>
#include <cstdint>

#include <saddle/core/detail/executor_base.hpp>
#include <saddle/core/memory_space.hpp>

namespace saddle::detail {
namespace ranks {

/// MPI knows no streams. This is what lies between the two: pinned memory, and events that tell the
/// host when the device has done with a message. The CUDA executor provides
///
///   make_stream_bridge(exec, pinned_bytes) -> std::unique_ptr<stream_bridge>
class stream_bridge {
 public:
  enum class moment : std::uint8_t { packed, consumed };

  stream_bridge() = default;
  stream_bridge(const stream_bridge&) = delete;
  stream_bridge& operator=(const stream_bridge&) = delete;

  /// Waits for both moments, so that no copy outlives the memory.
  virtual ~stream_bridge() = default;

  [[nodiscard]] virtual std::byte* pinned() const noexcept = 0;

  /// The moment comes when the stream has done what it holds now.
  virtual void mark(moment which, device_space::stream_type stream) = 0;
  virtual void hold_stream_until(moment which, device_space::stream_type stream) = 0;
  virtual void wait_for(moment which) = 0;
};

}  // namespace ranks

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/distributed.cuh>", make_stream_bridge)

}  // namespace saddle::detail
