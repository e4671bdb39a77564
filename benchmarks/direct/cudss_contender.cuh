#pragma once

// cuDSS, called directly: no copy, check or wait surrounds the calls that are timed.

#include <cudss.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include <saddle/core.cuh>
#include <saddle/interop/detail/cudss_instance.cuh>

#include "direct/contender.hpp"
#include "direct/workload.hpp"
#include "support/kept_memory.cuh"

namespace saddle::bench {

/// Each departs from cuDSS's defaults, which are nested dissection and pivoting within supernodes.
struct cudss_settings {
  bool minimum_degree = false;
  bool multiblock = false;
  bool unpivoted = false;
};

class cudss_contender final : public contender {
 public:
  cudss_contender(const cuda_executor& exec, const workload& work, bool cholesky,
                  cudss_settings settings)
      : cudss_contender{exec, work.first, work.rhs,
                        cholesky ? CUDSS_MTYPE_SPD : CUDSS_MTYPE_SYMMETRIC, settings} {}

  /// Several sets of values and as many right-hand sides, end to end, make a uniform batch.
  template <class Problem>
  cudss_contender(const cuda_executor& exec, const Problem& matrix, const std::vector<double>& rhs,
                  cudssMatrixType_t type, cudss_settings settings)
      : exec_{exec},
        memory_{exec},
        offsets_{to_buffer(exec, matrix.offsets)},
        columns_{to_buffer(exec, matrix.columns)},
        values_{to_buffer(exec, matrix.values)},
        rhs_{to_buffer(exec, rhs)},
        solution_{detail::make_zeroed<double>(exec, rhs_.size())},
        type_{type} {
    exec.synchronize();
    start();
    // These two values have kept their meaning while their names have changed.
    constexpr int amd = 3;
    constexpr int multiblock = 1;
    if (settings.minimum_degree) {
      set(CUDSS_CONFIG_REORDERING_ALG, amd);
    }
    if (settings.multiblock) {
      set(CUDSS_CONFIG_FACTORIZATION_ALG, multiblock);
    }
    if (settings.unpivoted) {
      set(CUDSS_CONFIG_PIVOT_TYPE, CUDSS_PIVOT_NONE);
    }
    if (values_.size() > columns_.size()) {
      set(CUDSS_CONFIG_UBATCH_SIZE, static_cast<int>(values_.size() / columns_.size()));
    }
    set(CUDSS_CONFIG_IR_N_STEPS, steps_);
    describe_operands();
  }

  ~cudss_contender() override { cudaStreamSynchronize(exec_.stream()); }

  void set_values(const std::vector<double>& values) override {
    copy(exec_, view(values), view(values_));
    wait();
  }

  void analyse() override { run(CUDSS_PHASE_ANALYSIS, "analyse"); }
  void factor() override { run(CUDSS_PHASE_FACTORIZATION, "factor"); }
  void refactor() override { run(CUDSS_PHASE_REFACTORIZATION, "refactor"); }
  void solve() override { run(CUDSS_PHASE_SOLVE, "solve"); }
  void wait() override { exec_.synchronize(); }

  bool refine_more() override {
    if (steps_ == most_refinement_steps) {
      return false;
    }
    set(CUDSS_CONFIG_IR_N_STEPS, ++steps_);
    return true;
  }

  std::vector<double> take_solution() override {
    std::vector<double> x = to_host(exec_, view(solution_));
    detail::set_bytes(exec_, solution_.data(), 0, solution_.bytes());
    wait();
    return x;
  }

  /// A figure that cuDSS withholds is -1.
  figures describe() override {
    wait();
    detail::dss::require_no_failure(read(CUDSS_DATA_INFO, 0), call);
    const bool cholesky = type_ == CUDSS_MTYPE_SPD;
    const auto inertia = cholesky ? std::array{static_cast<int>(rhs_.size()), 0}
                                  : read(CUDSS_DATA_INERTIA, std::array{-1, -1});
    return {{"positive", inertia[0]},
            {"negative", inertia[1]},
            {"factor_entries", read(CUDSS_DATA_LU_NNZ, std::int64_t{-1})},
            {"replaced_pivots", cholesky ? 0 : read(CUDSS_DATA_NPIVOTS, -1)},
            {"refinement_steps", steps_},
            {"threaded_analysis", threaded_}};
  }

 private:
  static constexpr const char* call = "the peer";

  template <class Object>
  using owned = detail::dss::owned<Object>;

  static void check(cudssStatus_t status, const char* step) {
    detail::dss::check(status, call, step);
  }

  template <class Object>
  void make(owned<Object>& owner, const char* step, auto create) {
    Object* made = nullptr;
    check(create(&made), step);
    owner = {made, {library_.get(), exec_.device()}};
  }

  void start() {
    detail::dss::require_matching_library(call);
    make(library_, "start", cudssCreate);
    check(cudssSetStream(library_.get(), exec_.stream()), "take the stream");
    const cudssDeviceMemHandler_t handler{&memory_, allocate, deallocate, "kept_memory"};
    check(cudssSetDeviceMemHandler(library_.get(), &handler), "take the allocator");
    threaded_ = use_threads();
    make(config_, "make its settings", cudssConfigCreate);
    make(data_, "make its state",
         [&](cudssData_t* made) { return cudssDataCreate(library_.get(), made); });
  }

  /// cuDSS orders on every core if it is given the threading layer that is installed beside it.
  bool use_threads() {
    Dl_info library{};
    if (dladdr(dlsym(RTLD_DEFAULT, "cudssExecute"), &library) == 0) {
      return false;
    }
    const auto layer = std::filesystem::path{library.dli_fname}.replace_filename(
        "libcudss_mtlayer_gomp.so." + std::to_string(CUDSS_VERSION_MAJOR));
    // It stays loaded, since OpenMP's threads outlive the handle.
    return dlopen(layer.c_str(), RTLD_NOW) != nullptr &&
           cudssSetThreadingLayer(library_.get(), layer.c_str()) == CUDSS_STATUS_SUCCESS;
  }

  static int allocate(void* memory, void** pointer, std::size_t bytes, cudaStream_t stream) {
    try {
      *pointer =
          static_cast<kept_memory*>(memory)->allocate(std::max<std::size_t>(bytes, 1), stream);
      return 0;
    } catch (const std::exception&) {
      return 1;
    }
  }

  static int deallocate(void* memory, void* pointer, std::size_t bytes, cudaStream_t stream) {
    static_cast<kept_memory*>(memory)->deallocate(pointer, bytes, stream);
    return 0;
  }

  void describe_operands() {
    const size_type n = offsets_.size() - 1;
    make(matrix_, "describe the matrix", [&](cudssMatrix_t* made) {
      return cudssMatrixCreateCsr(
          made, n, n, columns_.size(), offsets_.data(), nullptr, columns_.data(), values_.data(),
          SADDLE_DETAIL_CUDSS_INDEX_TYPES, detail::dss::real_type, type_,
          type_ == CUDSS_MTYPE_GENERAL ? CUDSS_MVIEW_FULL : CUDSS_MVIEW_LOWER, CUDSS_BASE_ZERO);
    });
    const auto column = [n](double* elements) {
      return [=](cudssMatrix_t* made) {
        return cudssMatrixCreateDn(made, n, 1, n, elements, detail::dss::real_type,
                                   CUDSS_LAYOUT_COL_MAJOR);
      };
    };
    make(rhs_column_, "describe the right-hand side", column(rhs_.data()));
    make(solution_column_, "describe the solution", column(solution_.data()));
  }

  void set(cudssConfigParam_t setting, int value) {
    check(cudssConfigSet(config_.get(), setting, &value, sizeof value), "take a setting");
  }

  template <class Result>
  Result read(cudssDataParam_t which, Result fallback) const {
    Result result{};
    std::size_t written = 0;
    const cudssStatus_t status =
        cudssDataGet(library_.get(), data_.get(), which, &result, sizeof result, &written);
    return status == CUDSS_STATUS_SUCCESS ? result : fallback;
  }

  void run(cudssPhase_t phase, const char* step) {
    check(cudssExecute(library_.get(), phase, config_.get(), data_.get(), matrix_.get(),
                       solution_column_.get(), rhs_column_.get()),
          step);
  }

  cuda_executor exec_;
  kept_memory memory_;  // outlives the objects below, which give it their blocks back
  buffer<int, device_space> offsets_;
  buffer<int, device_space> columns_;
  buffer<double, device_space> values_;
  buffer<double, device_space> rhs_;
  buffer<double, device_space> solution_;
  cudssMatrixType_t type_;
  bool threaded_ = false;
  int steps_ = 0;
  owned<cudssContext> library_;
  owned<cudssConfig> config_;
  owned<cudssData> data_;
  owned<cudssMatrix> matrix_;
  owned<cudssMatrix> rhs_column_;
  owned<cudssMatrix> solution_column_;
};

}  // namespace saddle::bench
