// saddle_elasticity under mpirun. Each rank meshes, assembles and solves for its own slab.

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __CUDACC__
#include <saddle/distributed.cuh>
#endif

#include "../example_support.hpp"
#include "beam_theory.hpp"
#include "solve_mpi.hpp"

namespace {

constexpr const char* help =
    R"(Usage: mpirun -n RANKS saddle_elasticity_mpi [ACROSS] [--executor auto|host|cuda] [--gpu-aware]

Bends a steel cantilever under its own weight, by finite elements and multigrid
across MPI ranks, and compares the deflection of its tip with beam theory.

  ACROSS       the number of elements through the depth, 1 to 400. The default,
               16, gives 111843 unknowns.
  --executor   where to work. The default, auto, is a GPU if there is one.
               The ranks of a node take its GPUs in turn.
  --gpu-aware  says that MPI can send from a GPU's memory.
  -h, --help   shows this text.

The exit status is 0 if the solve converges and agrees with beam theory, and otherwise 1.
)";

constexpr double tolerance = 1e-7;

struct request {
  example::where executor = example::where::automatic;
  saddle::mpi::communicator_options messages;
};

/// Makes current the GPU that goes with this rank's place among those of its node. Collective.
void choose_gpu([[maybe_unused]] example::where executor) {
#ifdef __CUDACC__
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int rank_in_node = 0;
  MPI_Comm_rank(node, &rank_in_node);
  MPI_Comm_free(&node);
  int devices = 0;
  if (executor != example::where::host && cudaGetDeviceCount(&devices) == cudaSuccess &&
      devices > 0 && cudaSetDevice(rank_in_node % devices) != cudaSuccess) {
    throw std::runtime_error{"cannot use GPU " + std::to_string(rank_in_node % devices)};
  }
#endif
}

int run(const example::operands& given, const request& asked) {
  using namespace elasticity;
  const int across = example::only_number(given, "the number of elements across", {1, 400}, 16);
  choose_gpu(asked.executor);
  const mpi::communicator ranks{MPI_COMM_WORLD, asked.messages};
  const slab part{MPI_COMM_WORLD, across};
  const material steel;
  std::vector<double> u;
  example::run_on(asked.executor, [&](const auto& exec, const std::string& name) {
    std::printf("A cantilever of %d unknowns, on %d ranks, the first on %s\n\n", part.unknown_count,
                ranks.size(), name.c_str());
    u = displacements(exec, ranks, part, steel, tolerance);
  });
  const bool owns_tip = !cantilever::section(part.owned, cantilever::length).empty();
  double tip = owns_tip ? tip_deflection(part.owned, u) : 0;
  MPI_Allreduce(MPI_IN_PLACE, &tip, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  check_deflection(tip, beam_deflection(steel), allowed_difference(across));
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const bool only_first_prints = rank == 0 || std::freopen("/dev/null", "w", stdout) != nullptr;

  request asked;
  const auto take_gpu_aware = [&](const std::string& /*none*/) { asked.messages.gpu_aware = true; };
  const example::program program{
      "saddle_elasticity_mpi",
      help,
      {example::executor_flag(asked.executor), {"gpu-aware", take_gpu_aware, false}}};
  const auto body = [&](const example::operands& given) { return run(given, asked); };
  // The serial calls can fail on one rank alone, and the others would then wait for it.
  if (!only_first_prints || program.run(argc, argv, body) != EXIT_SUCCESS) {
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Finalize();
}
