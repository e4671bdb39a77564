#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <new>

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/cuda_call.cuh>
#include <saddle/core/detail/cuda/device_scope.cuh>
#include <saddle/distributed/detail/stream_bridge.hpp>

namespace saddle::detail {
namespace ranks {

class cuda_stream_bridge final : public stream_bridge {
 public:
  explicit cuda_stream_bridge(int device) : device_{device} {}

  ~cuda_stream_bridge() override {
    const device_scope scope{device_, std::nothrow};
    const relaxed_capture_mode relaxed;
    for (cudaEvent_t event : events_) {
      if (event != nullptr) {
        succeeded(cudaEventSynchronize(event));
        succeeded(cudaEventDestroy(event));
      }
    }
    if (pinned_ != nullptr) {
      succeeded(cudaFreeHost(pinned_));
    }
  }

  /// Apart from the constructor, so that the destructor frees what a failure leaves.
  void acquire(size_type pinned_bytes) {
    const device_scope scope{device_};
    const relaxed_capture_mode relaxed;
    for (cudaEvent_t& event : events_) {
      check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    }
    if (pinned_bytes > 0) {
      check_cuda(cudaMallocHost(&pinned_, static_cast<std::size_t>(pinned_bytes)), "allocate ",
                 pinned_bytes, " bytes of pinned memory");
    }
  }

  [[nodiscard]] std::byte* pinned() const noexcept override {
    return static_cast<std::byte*>(pinned_);
  }

  void mark(moment which, cudaStream_t stream) override {
    const device_scope scope{device_};
    check_cuda(cudaEventRecord(event_of(which), stream), "record an event");
  }

  void hold_stream_until(moment which, cudaStream_t stream) override {
    const device_scope scope{device_};
    check_cuda(cudaStreamWaitEvent(stream, event_of(which)), "order two exchanges");
  }

  void wait_for(moment which) override {
    const relaxed_capture_mode relaxed;
    check_cuda(cudaEventSynchronize(event_of(which)), "finish the work before a message");
  }

 private:
  [[nodiscard]] cudaEvent_t event_of(moment which) const {
    return events_[static_cast<int>(which)];
  }

  int device_;
  cudaEvent_t events_[2] = {};
  void* pinned_ = nullptr;
};

}  // namespace ranks

inline std::unique_ptr<ranks::stream_bridge> make_stream_bridge(const cuda_executor& exec,
                                                                size_type pinned_bytes) {
  auto bridge = std::make_unique<ranks::cuda_stream_bridge>(exec.device());
  bridge->acquire(pinned_bytes);
  return bridge;
}

}  // namespace saddle::detail
