// Times assembly and a product on one MPI rank, beside the serial calls, on one thread.
// Usage: distributed_one_rank_benchmark [--side=64] [--rounds=7]

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <functional>
#include <limits>
#include <vector>

#include <saddle/distributed.hpp>

#include "distributed/cube_share.hpp"
#include "distributed/world.hpp"

namespace saddle::bench {
namespace {

double milliseconds_of(const std::function<void()>& call) {
  const std::clock_t start = std::clock();
  call();
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// The two take turns, and each keeps its best time.
void compare(const char* name, int rounds, const std::function<void()>& serial,
             const std::function<void()>& on_a_rank) {
  double best_serial = std::numeric_limits<double>::infinity();
  double best_rank = best_serial;
  for (int round = 0; round < rounds; ++round) {
    best_serial = std::min(best_serial, milliseconds_of(serial));
    best_rank = std::min(best_rank, milliseconds_of(on_a_rank));
  }
  std::printf("%-8s %10.2f %10.2f %6.2f    1.10\n", name, best_serial, best_rank,
              best_rank / best_serial);
}

template <class Index>
void compare_all(int side, int rounds) {
  const host_executor exec{1};
  const cube_share<Index> cube{1, side, 0};
  std::printf("%lld rows, %lld triplets, %zu-bit indices; CPU time\n%-8s %10s %10s %6s  target\n",
              static_cast<long long>(cube.owned_rows()),
              static_cast<long long>(cube.values().size()), 8 * sizeof(Index), "", "serial ms",
              "1 rank ms", "ratio");

  const auto plan_serial = [&] { return assembly_plan{exec, cube.pattern()}; };
  const auto plan_rank = [&] {
    return mpi::assembly_plan{exec, MPI_COMM_SELF, cube.owned_rows(), cube.pattern()};
  };
  compare("plan", rounds, plan_serial, plan_rank);

  const auto serial = plan_serial();
  const auto across = plan_rank();
  auto a = serial.assemble(exec, cube.values());
  auto d = across.assemble(exec, cube.values());
  std::ranges::fill(d.values(), 0);  // so that only a refresh can pass the check
  compare(
      "refresh", 3 * rounds, [&] { serial.refresh(exec, cube.values(), a.values()); },
      [&] { across.refresh(exec, cube.values(), d); });

  const std::vector<double> x(cube.owned_rows(), 0.3);
  std::vector<double> y(x.size());
  std::vector<double> z(x.size());
  compare(
      "SpMV", 9 * rounds, [&] { spmv(exec, 1, view(a), view(x), 0, view(y)); },
      [&] { mpi::spmv(exec, 1, d, view(x), 0, view(z)); });
  detail::require(std::ranges::equal(a.values(), d.values()) && y == z,
                  "the rank's results differ from the serial ones");
}

void run(command_line arguments) {
  const int side = arguments.take_positive("side", {64}).back();
  const int rounds = arguments.take_positive("rounds", {7}).back();
  arguments.require_all_taken();
  compare_all<std::int32_t>(side, rounds);
  compare_all<std::int64_t>(side, rounds);
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::mpi_main(argc, argv, saddle::bench::run);
}
