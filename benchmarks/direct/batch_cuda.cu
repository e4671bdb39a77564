// A batch of sparse LUs on the GPU, beside cuDSS's uniform batch.
//
//   --buses=N     power-flow Jacobians, each with another line out; repeatable
//   --cube=SIDE   3-D convection in their place, whose fronts are large; repeatable
//   --members=N   1,024 by default
//
// The share of copy bandwidth counts each member's matrix and factors once. Our times include the
// checks and the refinement, and cuDSS refines only if it must. With PTXSIM_TIME the times are
// estimates, and under PTXSIM_SCALE=K a K-th of the members run.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/direct.cuh>

#include "direct/lu_problems.hpp"
#include "support/cuda_timing.cuh"

#ifdef SADDLE_HAS_CUDSS
#include "direct/cudss_contender.cuh"
#endif

namespace saddle::bench {
namespace {

constexpr double target_share = 0.3;

/// `count` members, which take the problem's sets of values in turn.
lu_problem with_members(lu_problem problem, int count) {
  std::vector<double> values;
  for (int member = 0; member < count; ++member) {
    const auto set = problem.set(member % problem.set_count());
    values.insert(values.end(), set.begin(), set.end());
  }
  problem.values = std::move(values);
  return problem;
}

class batch_trial {
 public:
  batch_trial(timing_device& device, lu_problem problem, int scale)
      : device_{device}, exec_{device.exec()}, problem_{std::move(problem)}, scale_{scale} {
    const std::vector<double> side = problem_.right_side();
    for (int member = 0; member < problem_.set_count(); ++member) {
      sides_.insert(sides_.end(), side.begin(), side.end());
    }
  }

  void run() {
    const int count = problem_.set_count();
    const auto entries = std::ssize(problem_.columns);
    const auto values = to_buffer(exec_, problem_.values);
    const csr_matrix<double, device_space> first{
        problem_.order(), problem_.order(), to_buffer(exec_, problem_.offsets),
        to_buffer(exec_, problem_.columns), to_buffer(exec_, view(values).subview(0, entries))};
    sparse_lu direct{exec_};
    direct.analyse(exec_, first.pattern());
    direct.factor(exec_, view(first));
    auto many = direct.batch(exec_, count);
    auto status = make_buffer<int>(exec_, count);
    const auto b = to_buffer(exec_, sides_);
    auto x = make_buffer<double>(exec_, b.size());

    const double refactoring =
        seconds_of([&] { many.refactor(exec_, view(values), view(status)); });
    const double solving = seconds_of([&] { many.solve_factored(exec_, view(b), view(x)); });
    const double worst = worst_error(to_host(exec_, x));
    detail::require(worst < 1e-13, problem_.name, ": the backward error is ", worst);
    const size_type factor_entries = direct.factor_entry_count();
    std::printf("%s: %d members, %.1f entries of L + U a row, largest front %d\n",
                problem_.name.c_str(), count * scale_,
                static_cast<double>(factor_entries) / problem_.order(),
                static_cast<int>(direct.statistics().largest_front));
    if (!device_.timed()) {
      return;
    }
    const double bytes = 8.0 * count * scale_ * static_cast<double>(entries + factor_entries);
    std::printf("  refactor %9.0f us  %4.1f%% of copy bandwidth (target %.0f%%)\n",
                1e6 * refactoring, 100 * bytes / refactoring / copy_bandwidth(),
                100 * target_share);
    std::printf("  solve    %9.0f us\n", 1e6 * solving);
    if (scale_ == 1) {
      const double one = seconds_of([&] { direct.refactor(exec_, view(first)); });
      std::printf("  one sparse_lu::refactor %.0f us: the batch is %.2fx a loop over it\n",
                  1e6 * one, one * count / refactoring);
    }
#ifdef SADDLE_HAS_CUDSS
    if (!device_.simulated()) {
      compare_with_cudss(refactoring, solving);
    }
#endif
  }

 private:
  /// After one call that warms up. 0 where there is no clock.
  double seconds_of(const std::function<void()>& call) {
    call();
    timed_work work;
    work.call = call;
    return device_.timed() ? median_of(device_.seconds_of(work)) : 0;
  }

  /// The simulator's copy need only exceed its scaled cache.
  double copy_bandwidth() {
    if (!device_.simulated()) {
      return device_.copy_bandwidth();
    }
    const auto from = detail::make_zeroed<std::byte>(exec_, (size_type{1} << 29) / scale_);
    auto to = make_buffer<std::byte>(exec_, from.size());
    return 2.0 * static_cast<double>(from.size()) * scale_ /
           seconds_of([&] { saddle::copy(exec_, view(from), view(to)); });
  }

  /// NaN if any member's is.
  [[nodiscard]] double worst_error(const std::vector<double>& x) const {
    double worst = 0;
    for (int member = 0; member < problem_.set_count() && !std::isnan(worst); ++member) {
      const double* const own = x.data() + size_type{member} * problem_.order();
      worst = std::max(problem_.backward_error(member, own, sides_.data()), worst);
    }
    return worst;
  }

#ifdef SADDLE_HAS_CUDSS
  /// A setting that cuDSS refuses, or solves badly with, does not cost the others their times.
  void compare_with_cudss(double refactoring, double solving) {
    constexpr double target_ratio = 1.5;
    constexpr double peer_goal = 1e-10;
    const std::pair<const char*, cudss_settings> routes[]{
        {"its defaults", {}},
        {"minimum degree", {.minimum_degree = true}},
        {"multiblock", {.multiblock = true}},
        {"no pivoting", {.unpivoted = true}},
        {"minimum degree, no pivoting", {.minimum_degree = true, .unpivoted = true}}};
    for (const auto& [name, settings] : routes) {
      try {
        cudss_contender peer{exec_, problem_, sides_, CUDSS_MTYPE_GENERAL, settings};
        peer.analyse();
        peer.factor();
        const double theirs = seconds_of([&] { peer.refactor(); });
        double their_solve = 0;
        bool is_accurate = false;
        do {
          their_solve = seconds_of([&] { peer.solve(); });
          is_accurate = worst_error(peer.take_solution()) < peer_goal;
        } while (!is_accurate && peer.refine_more());
        detail::require(is_accurate, "its backward error stays above ", peer_goal);
        std::printf("  cuDSS, %s: refactor %.0f us, %.2fx (target %.1fx); solve %.0f us, %.2fx\n",
                    name, 1e6 * theirs, theirs / refactoring, target_ratio, 1e6 * their_solve,
                    their_solve / solving);
      } catch (const error& thrown) {
        std::printf("  cuDSS, %s: %s\n", name, thrown.what());
      }
    }
  }
#endif

  timing_device& device_;
  cuda_executor exec_;
  lu_problem problem_;
  int scale_;
  std::vector<double> sides_;
};

void run_all(command_line arguments) {
  timing_device device{arguments, 7};
  const char* const scaled_by = std::getenv("PTXSIM_SCALE");
  const int scale = device.estimating() && scaled_by != nullptr ? std::stoi(scaled_by) : 1;
  const bool is_tiny = device.simulated() && scale == 1;
  const int members = arguments.take_positive("members", {is_tiny ? 8 : 1024}).back();
  const std::vector<int> cubes = arguments.take_positive("cube", {});
  const std::vector<int> usual = is_tiny ? std::vector{100} : std::vector{1000, 2000};
  const std::vector<int> grids =
      arguments.take_positive("buses", cubes.empty() ? usual : std::vector<int>{});
  arguments.require_all_taken();
  detail::require(scale > 0 && members % scale == 0, "PTXSIM_SCALE must divide --members");
  std::printf("%s",
              device.simulated() ? device.simulation_notice() : (device.name() + '\n').c_str());
  for (const int buses : grids) {
    batch_trial{device, power_flow_problem(buses, members / scale), scale}.run();
  }
  for (const int side : cubes) {
    batch_trial{device, with_members(convection_problem(3, side), members / scale), scale}.run();
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  if (!saddle::cuda_available()) {
    std::puts("No CUDA device: nothing was measured.");
    return EXIT_SUCCESS;
  }
  try {
    saddle::bench::run_all({argc, argv});
    return EXIT_SUCCESS;
  } catch (const std::exception& thrown) {
    std::fprintf(stderr, "%s: %s\n", argv[0], thrown.what());
    return EXIT_FAILURE;
  }
}
