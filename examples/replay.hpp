#pragma once

// Work that is enqueued in the same way again and again.

#include <concepts>
#include <memory>
#include <stdexcept>
#include <string>

#include <saddle/core.hpp>
#ifdef __CUDACC__
#include <saddle/core.cuh>
#endif

namespace example {

/// The host has nothing to gain from a record of the work, so it just does it.
template <saddle::executor Executor>
class replay {
 public:
  template <std::invocable Work>
  void run(const Executor& /*exec*/, Work work) {
    work();
  }

  void forget() {}
  [[nodiscard]] int captures() const { return 0; }
};

#ifdef __CUDACC__
/// Captures the work into a graph once, and from then on launches that.
template <>
class replay<saddle::cuda_executor> {
 public:
  template <std::invocable Work>
  void run(const saddle::cuda_executor& exec, Work work) {
    if (!graph_) {
      check(cudaStreamBeginCapture(exec.stream(), cudaStreamCaptureModeThreadLocal));
      work();
      end_capture(exec.stream());
    }
    check(cudaGraphLaunch(graph_.get(), exec.stream()));
  }

  /// The next `run` captures again.
  void forget() { graph_.reset(); }
  [[nodiscard]] int captures() const { return captures_; }

 private:
  struct destroy_graph {
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };

  static void check(cudaError_t status) {
    if (status != cudaSuccess) {
      throw std::runtime_error{std::string{"a CUDA graph failed: "} + cudaGetErrorString(status)};
    }
  }

  void end_capture(cudaStream_t stream) {
    cudaGraph_t captured{};
    check(cudaStreamEndCapture(stream, &captured));
    cudaGraphExec_t ready{};
    const cudaError_t status = cudaGraphInstantiate(&ready, captured);
    cudaGraphDestroy(captured);
    check(status);
    graph_.reset(ready);
    ++captures_;
  }

  std::unique_ptr<CUgraphExec_st, destroy_graph> graph_;
  int captures_ = 0;
};
#endif

}  // namespace example
