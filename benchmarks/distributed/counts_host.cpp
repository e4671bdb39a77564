// Counts messages, bytes and memory for each rank as ranks are added, at a fixed size for each.
// Usage: mpiexec -n 64 distributed_counts_benchmark [--side=16]
// It runs on 1, 8, 27, ... ranks, up to as many as there are. Nothing is timed.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <saddle/distributed.hpp>

#include "direct/heap_peak.hpp"
#include "distributed/cube_share.hpp"
#include "distributed/traffic.hpp"
#include "distributed/world.hpp"

namespace saddle::bench {
namespace {

/// Messages, their bytes, the peak of new memory, reductions and gathered bytes.
using counts = std::array<std::int64_t, 5>;

counts counts_of(const std::function<void()>& call) {
  const traffic before = traffic_so_far();
  const auto memory = static_cast<std::int64_t>(heap_peak_of(call));
  const traffic after = traffic_so_far();
  return {after.messages - before.messages, after.bytes - before.bytes, memory,
          after.reductions - before.reductions, after.gathered_bytes - before.gathered_bytes};
}

/// Each step's counts on the last number of ranks.
using history = std::map<std::string, counts>;

class experiment {
 public:
  experiment(MPI_Comm team, int cuts, int side, history& last) : team_{team}, last_{&last} {
    MPI_Comm_rank(team, &rank_);
    MPI_Comm_size(team, &ranks_);
    const cube_share<std::int64_t> cube{cuts, side, rank_};
    std::optional<mpi::assembly_plan<host_space>> plan;
    report("plan",
           counts_of([&] { plan.emplace(exec_, team, cube.owned_rows(), cube.pattern()); }));
    auto a = plan->assemble(exec_, cube.values());
    report("refresh", counts_of([&] { plan->refresh(exec_, cube.values(), a); }));

    const std::vector<double> ones(cube.owned_rows(), 1);
    std::vector<double> b(ones.size());
    report("SpMV", counts_of([&] { mpi::spmv(exec_, 1, a, view(ones), 0, view(b)); }));
    solve(a, b);
  }

 private:
  /// The solution is all ones.
  void solve(const mpi::matrix<double, host_space>& a, const std::vector<double>& b) {
    std::optional<mpi::multigrid<double, host_space>> cycle;
    report("multigrid set-up", counts_of([&] { cycle.emplace(exec_, a); }));
    conjugate_gradients cg{exec_, a.owned_row_count()};
    std::vector<double> x(b.size());
    size_type iterations = 0;
    const auto iterate = [&](size_type most) {
      std::ranges::fill(x, 0);
      return counts_of([&] {
        const krylov_options limits{.relative_tolerance = 1e-8, .max_iterations = most};
        iterations = cg.solve(exec_, a, *cycle, view(b), view(x), limits).iterations;
      });
    };
    counts one = iterate(3);
    std::ranges::transform(one, iterate(2), one.begin(), std::minus{});
    report("one CG iteration", one);

    iterate(100);
    std::ranges::for_each(x, [](double& value) { value -= 1; });
    const double error = mpi::norm_inf(exec_, team_, view(x));
    detail::require(error < 1e-5, "the solution is wrong by ", error);
    if (rank_ == 0) {
      std::printf("%5d  %lld iterations to 1e-8; levels of", ranks_,
                  static_cast<long long>(iterations));
      for (const auto& level : cycle->levels()) {
        std::printf(" %lld", static_cast<long long>(level.row_count));
      }
      std::printf(" rows\n\n");
    }
  }

  /// The most of any rank.
  void report(const char* step, counts own) const {
    PMPI_Allreduce(MPI_IN_PLACE, own.data(), own.size(), MPI_INT64_T, MPI_MAX, team_);
    if (rank_ == 0) {
      std::printf("%5d  %-17s", ranks_, step);
      for (const std::int64_t count : own) {
        std::printf(" %11lld", static_cast<long long>(count));
      }
      if (const counts before = std::exchange((*last_)[step], own); before[1] > 0) {
        std::printf(" %7.2f", static_cast<double>(own[1]) / static_cast<double>(before[1]));
      }
      std::printf("\n");
    }
  }

  host_executor exec_{1};
  MPI_Comm team_;
  history* last_;
  int rank_ = 0;
  int ranks_ = 0;
};

void run(command_line arguments) {
  const int side = arguments.take_positive("side", {16}).back();
  arguments.require_all_taken();
  say("%d^3 rows a rank. Each count is the most of any rank; memory is the peak of new bytes.\n"
      "Growth is in bytes, over the table before. Its target is 1 beyond 27 ranks, where one\n"
      "has all 26 neighbours, but for each level that multigrid adds.\n\n"
      "%5s  %-17s %11s %11s %11s %11s %11s %7s\n",
      side, "ranks", "", "messages", "bytes", "memory", "reductions", "gathered", "growth");
  history last;
  for (int cuts = 1; cuts * cuts * cuts <= world_size(); ++cuts) {
    MPI_Comm team = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() < cuts * cuts * cuts ? 0 : MPI_UNDEFINED,
                   world_rank(), &team);
    if (team != MPI_COMM_NULL) {
      const experiment done{team, cuts, side, last};
      MPI_Comm_free(&team);
    }
    sleep_until_all_arrive();
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::mpi_main(argc, argv, saddle::bench::run);
}
