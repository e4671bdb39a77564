#pragma once

// What the program prints while it works. Each line is flushed, so that it shows through a pipe.

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>

#include <saddle/solver/options.hpp>
#include <saddle/sparse.hpp>
#include <saddle/vector.hpp>

namespace elasticity {

template <saddle::executor Executor>
class stage_log {
 public:
  explicit stage_log(const Executor& exec) : exec_{exec} {}

  /// Waits for the stage's work, and prints the time since the last stage.
  void finished(const char* stage) {
    exec_.synchronize();
    const std::chrono::duration<double, std::milli> time = clock::now() - start_;
    std::printf("%-10s %10.1f ms\n", stage, time.count());
    std::fflush(stdout);
    start_ = clock::now();
  }

 private:
  using clock = std::chrono::steady_clock;

  Executor exec_;
  clock::time_point start_ = clock::now();
};

/// Prints how a solve ended, and throws unless it converged.
inline void require_converged(const saddle::krylov_result& result, double relative_residual) {
  std::printf("\nstatus: %s\niterations: %d\nrelative residual: %.2e\n", to_string(result.status),
              static_cast<int>(result.iterations), relative_residual);
  if (!result.converged()) {
    throw std::runtime_error{std::string{"the solve ended with "} + to_string(result.status)};
  }
}

/// Watches the u of K u = f while a solver improves it.
template <saddle::executor Executor>
class residual_log {
 public:
  using space = saddle::space_of<Executor>;
  using matrix = saddle::block_csr_view<const double, space>;
  using vector = saddle::array_view<const double, space>;

  residual_log(const Executor& exec, matrix k, vector f, vector u)
      : k_{k}, f_{f}, u_{u}, residual_{exec, f.size()}, load_norm_{saddle::norm2(exec, f)} {}

  [[nodiscard]] double relative(double residual) const { return residual / load_norm_; }

  /// At every fifth call, prints |f - K u| / |f|, which costs a product and a wait.
  void count_cycle(const Executor& exec) {
    if (++cycles_ % 5 == 0) {
      saddle::copy(exec, f_, view(residual_));
      saddle::spmv(exec, -1, k_, u_, 1, view(residual_));
      std::printf("  cycle %3d, residual %.1e\n", cycles_,
                  relative(saddle::norm2(exec, view(residual_))));
      std::fflush(stdout);
    }
  }

 private:
  matrix k_;
  vector f_;
  vector u_;
  saddle::buffer<double, space> residual_;
  double load_norm_;
  int cycles_ = 0;
};

}  // namespace elasticity
