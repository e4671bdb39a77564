#pragma once

// The examples are .cu files that a plain C++ compiler also builds, for the host alone.

#include <chrono>
#include <concepts>
#include <memory>
#include <stdexcept>
#include <string>

#include <saddle/core.hpp>
#ifdef __CUDACC__
#include <saddle/core.cuh>
#endif

#include "program.hpp"

namespace example {

enum class where { automatic, host, cuda };

inline where parse_executor(const std::string& name) {
  if (name == "auto") {
    return where::automatic;
  }
  if (name == "host") {
    return where::host;
  }
  if (name == "cuda") {
    return where::cuda;
  }
  misuse("--executor takes auto, host or cuda, not '" + name + "'");
}

/// `--executor auto|host|cuda`, which sets `choice`.
inline flag executor_flag(where& choice) {
  return {"executor", [&choice](const std::string& name) { choice = parse_executor(name); }};
}

/// Calls `job(exec, name)` with the chosen executor and a description of it.
template <class Job>
void run_on(where choice, Job job) {
#ifdef __CUDACC__
  if (choice == where::cuda || (choice == where::automatic && saddle::cuda_available())) {
    // If there is no device to make a stream on, the executor says so.
    cudaStream_t stream{};
    cudaStreamCreate(&stream);
    const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> owner{stream,
                                                                           cudaStreamDestroy};
    const saddle::cuda_executor exec{stream};
    cudaDeviceProp device{};
    cudaGetDeviceProperties(&device, exec.device());
    job(exec, "the GPU (" + std::string{device.name} + ")");
    return;
  }
  int devices = 0;
  // Asking would start the driver, which a run on the host has no use for.
  const cudaError_t found = choice == where::host ? cudaSuccess : cudaGetDeviceCount(&devices);
  const std::string reason =
      "no CUDA device was found (" + std::string{cudaGetErrorString(found)} + ")";
#else
  const std::string reason = "this program was built without CUDA";
  if (choice == where::cuda) {
    throw std::runtime_error{reason};
  }
#endif
  const saddle::host_executor exec;
  job(exec, "the host (threads: " + std::to_string(exec.threads()) + ")" +
                (choice == where::host ? "" : ", as " + reason));
}

/// The wall time of `work`, and of all that it enqueues.
template <saddle::executor Executor, std::invocable Work>
double milliseconds(const Executor& exec, Work work) {
  exec.synchronize();
  const auto start = std::chrono::steady_clock::now();
  work();
  exec.synchronize();
  return std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}
      .count();
}

}  // namespace example
