// A mixed plan beside uniform batches on a GPU. Under ptxsim with PTXSIM_TIME set, the times are
// its estimates, for PTXSIM_SCALE times as many systems.

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <utility>

#include <saddle/batched/mixed_plan.cuh>
#include <saddle/core.cuh>

#include "batched/mixed_orders.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {
namespace {

using detail::check_cuda;

double time_on_default_stream(const std::function<void()>& call) {
  cudaEvent_t start{};
  cudaEvent_t stop{};
  check_cuda(cudaEventCreate(&start), "make an event");
  check_cuda(cudaEventCreate(&stop), "make an event");
  check_cuda(cudaEventRecord(start), "record an event");
  call();
  check_cuda(cudaEventRecord(stop), "record an event");
  check_cuda(cudaEventSynchronize(stop), "wait for an event");
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start, stop), "read an event");
  check_cuda(cudaEventDestroy(start), "destroy an event");
  check_cuda(cudaEventDestroy(stop), "destroy an event");
  return 1e3 * milliseconds;
}

void run(command_line arguments) {
  cudaDeviceProp device{};
  if (!cuda_available() || cudaGetDeviceProperties(&device, 0) != cudaSuccess) {
    std::puts("No CUDA device: nothing was measured.");
    return;
  }
  const bool simulated = std::string_view{device.name} == "ptxsim";
  if (simulated && std::getenv("PTXSIM_TIME") == nullptr) {
    std::puts("Simulated device: the results are checked, but the times are the simulator's own.");
  } else {
    std::printf("%s on %s\n", simulated ? "Estimated" : "Measured", device.name);
  }
  compare_mixed_with_uniform(std::move(arguments), cuda_executor{nullptr}, time_on_default_stream,
                             simulated ? 1 << 20 : 1 << 27, simulated ? 1 : 7);
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
