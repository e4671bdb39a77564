// Bends a steel cantilever under its own weight, and checks the result against beam theory.

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>
#include <vector>

#ifdef __CUDACC__
#include <saddle/multigrid.cuh>
#endif

#include "../example_support.hpp"
#include "beam_theory.hpp"
#include "solve.hpp"
#include "vtk.hpp"

namespace {

constexpr const char* help =
    R"(Usage: saddle_elasticity [ACROSS] [--executor auto|host|cuda] [--vtk FILE]

Bends a steel cantilever under its own weight, by finite elements and multigrid,
and compares the deflection of its tip with beam theory.

  ACROSS       the number of elements through the depth, 1 to 40. The default,
               16, gives 111843 unknowns.
  --executor   where to work. The default, auto, is the GPU if there is one.
  --vtk        writes the mesh and its displacements to FILE, for ParaView.
  -h, --help   shows this text.

The exit status is 0 if the solve converges and agrees with beam theory, and otherwise 1.
)";

constexpr double tolerance = 1e-7;

struct request {
  example::where executor = example::where::automatic;
  std::string vtk;
};

void require_writable(const std::ofstream& file, const std::string& path) {
  if (!file) {
    throw std::system_error{errno, std::generic_category(), "cannot write to '" + path + "'"};
  }
}

int run(const example::operands& given, const request& asked) {
  using namespace elasticity;
  const int across = example::only_number(given, "the number of elements across", {1, 40}, 16);
  const hexahedral_mesh mesh = cantilever::mesh(across);
  const material steel;
  std::ofstream file;
  std::vector<double> u;
  example::run_on(asked.executor, [&](const auto& exec, const std::string& name) {
    if (!asked.vtk.empty()) {  // a bad path should not cost a solve
      file.open(asked.vtk);
      require_writable(file, asked.vtk);
    }
    std::printf("A cantilever of %d hexahedra and %d unknowns, on %s\n\n",
                static_cast<int>(mesh.element_count()), mesh.unknown_count(), name.c_str());
    u = displacements(exec, mesh, steel, tolerance);
  });
  if (file.is_open()) {
    write_vtk(file, mesh, u);
    file.close();
    require_writable(file, asked.vtk);
  }
  check_deflection(tip_deflection(mesh, u), beam_deflection(steel), allowed_difference(across));
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  request asked;
  const auto take_vtk = [&](const std::string& path) {
    if (path.empty()) {
      example::misuse("--vtk takes the name of a file");
    }
    asked.vtk = path;
  };
  const example::program program{
      "saddle_elasticity",
      help,
      {example::executor_flag(asked.executor), {.name = "vtk", .take = take_vtk}}};
  return program.run(argc, argv, [&](const example::operands& given) { return run(given, asked); });
}
