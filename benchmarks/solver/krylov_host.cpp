// An iteration of each Krylov method beside PETSc's, with Jacobi, on one thread.
//
//   krylov_host_benchmark [--problem NAME]... [--method NAME]... [--unknowns N]... [--rounds N]
//
// Each side takes the same number of iterations from zero. A time is that of the whole solve, with
// its checks, over that number: the least processor time of the rounds, in which the sides take
// turns. PETSc's is that of its fastest choice of side and norm.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <saddle/solver.hpp>

#include "support/command_line.hpp"
#include "support/peer_blas.hpp"
#include "support/petsc.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {
namespace {

using matrix = csr_matrix<double, host_space>;

/// Each solve takes this many products: four of GMRES(30)'s cycles.
constexpr int products = 120;

struct stencil {
  std::string name;
  int dimensions;
  bool corners;
};

/// Diffusion on a grid, with a wind along the first axis unless that is 0.
matrix diffusion(const host_executor& exec, const stencil& shape, int unknowns, double wind) {
  const auto side = static_cast<int>(std::lround(std::pow(unknowns, 1.0 / shape.dimensions)));
  const int layers = shape.dimensions == 3 ? side : 1;
  const int order = side * side * layers;
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  const auto inside = [](int position, int end) { return position >= 0 && position < end; };
  for (int row = 0; row < order; ++row) {
    for (int k = 0; k < 27; ++k) {
      const int x = k % 3 - 1;
      const int y = k / 3 % 3 - 1;
      const int z = k / 9 - 1;
      const int reach = std::abs(x) + std::abs(y) + std::abs(z);
      if ((shape.corners || reach <= 1) && inside(row % side + x, side) &&
          inside(row / side % side + y, side) && inside(row / side / side + z, layers)) {
        columns.push_back(row + x + (y + z * side) * side);
        values.push_back(reach > 0 ? wind * x - 1 : shape.corners ? 26 : 2 * shape.dimensions);
      }
    }
    offsets.push_back(static_cast<std::int32_t>(columns.size()));
  }
  return {order, order, to_buffer(exec, offsets), to_buffer(exec, columns),
          to_buffer(exec, values)};
}

struct petsc_choice {
  PCSide side;
  KSPNormType norm;
};

struct method {
  std::string name;
  KSPType petsc_type;
  bool symmetric;
  int iterations;
  std::vector<petsc_choice> choices;
};

/// One way to solve, with its least time so far and the residual that it leaves.
struct contender {
  std::function<size_type()> solve;  // gives the iterations that it took
  double seconds = std::numeric_limits<double>::infinity();
  double residual = 0;
};

class comparison {
 public:
  comparison(const stencil& shape, int unknowns, const method& how)
      : how_{how},
        a_{diffusion(exec_, shape, unknowns, how.symmetric ? 0 : 0.02)},
        b_{exec_, a_.row_count()},
        x_{exec_, a_.row_count()} {
    for (size_type i = 0; i < b_.size(); ++i) {
      b_.data()[i] = 1 + std::sin(static_cast<double>(i * i % 1009));
    }
  }

  /// Prints a row, and returns the speed-up.
  template <class Solver>
  double run(const std::string& problem, Solver solver, int rounds) {
    const jacobi diagonal{exec_, view(a_)};
    const krylov_options options{.relative_tolerance = 0, .max_iterations = how_.iterations};
    contender ours{[&] {
      fill(exec_, 0, view(x_));
      return solver.solve(exec_, view(a_), diagonal, view(b_), view(x_), options).iterations;
    }};

    const petsc::matrix a = petsc::borrow(view(a_));
    const petsc::vector b = petsc::borrow(view(b_));
    const petsc::vector x = petsc::borrow(view(x_));
    std::vector<petsc::solver> solvers;
    std::vector<contender> theirs;
    for (const petsc_choice& choice : how_.choices) {
      KSP ksp = solvers.emplace_back(petsc_solver(a, choice));
      theirs.push_back({[&, ksp] {
        PetscInt taken = 0;
        petsc::check(KSPSolve(ksp, b, x));
        petsc::check(KSPGetIterationNumber(ksp, &taken));
        return size_type{taken};
      }});
    }
    for (int round = 0; round < rounds; ++round) {
      time(ours);
      std::ranges::for_each(theirs, [&](contender& each) { time(each); });
    }

    const contender best = std::ranges::min(theirs, {}, &contender::seconds);
    // BiCGStab's residual is erratic, so rounding alone can move it by a factor of ten.
    const double slack = how_.name == "bicgstab" ? 100 : 2;
    detail::require(ours.residual < slack * best.residual + 1e-12, problem, ", ", how_.name,
                    ": saddle's residual is ", ours.residual, ", and PETSc's ", best.residual);
    const double to_microseconds = 1e6 / how_.iterations;
    std::printf("%-9s %9ld %-9s %10.1f %10.1f %9.2f %10.1e %10.1e\n", problem.c_str(),
                static_cast<long>(b_.size()), how_.name.c_str(), ours.seconds * to_microseconds,
                best.seconds * to_microseconds, best.seconds / ours.seconds, ours.residual,
                best.residual);
    std::fflush(stdout);
    return best.seconds / ours.seconds;
  }

  [[nodiscard]] size_type order() const { return b_.size(); }

 private:
  [[nodiscard]] petsc::solver petsc_solver(Mat a, petsc_choice choice) const {
    petsc::solver ksp;
    PC preconditioner = nullptr;
    petsc::check(KSPCreate(PETSC_COMM_SELF, ksp.out()));
    petsc::check(KSPSetOperators(ksp, a, a));
    petsc::check(KSPSetType(ksp, how_.petsc_type));
    petsc::check(KSPSetPCSide(ksp, choice.side));
    petsc::check(KSPSetNormType(ksp, choice.norm));
    petsc::check(KSPSetTolerances(ksp, 0, 0, 1e300, how_.iterations));
    petsc::check(KSPGetPC(ksp, &preconditioner));
    petsc::check(PCSetType(preconditioner, PCJACOBI));
    petsc::check(KSPSetUp(ksp));
    return ksp;
  }

  void time(contender& each) {
    const std::clock_t start = std::clock();
    const size_type taken = each.solve();
    each.seconds =
        std::min(each.seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    detail::require(taken == how_.iterations, how_.name, " stopped after ", taken, " of ",
                    how_.iterations, " iterations; use more unknowns");
    auto r = to_buffer(exec_, view(b_));
    spmv(exec_, -1, view(a_), view(x_), 1, view(r));
    each.residual = norm2(exec_, view(r)) / norm2(exec_, view(b_));
  }

  host_executor exec_{1};
  method how_;
  matrix a_;
  buffer<double, host_space> b_;
  buffer<double, host_space> x_;
};

double compare(const stencil& shape, int unknowns, const method& how, int rounds) {
  const host_executor exec{1};
  comparison both{shape, unknowns, how};
  if (how.name == "cg") {
    return both.run(shape.name, conjugate_gradients{exec, both.order()}, rounds);
  }
  if (how.name == "minres") {
    return both.run(shape.name, minres{exec, both.order()}, rounds);
  }
  return how.name == "gmres" ? both.run(shape.name, gmres{exec, both.order()}, rounds)
                             : both.run(shape.name, bicgstab{exec, both.order()}, rounds);
}

void run(command_line arguments) {
  const petsc_choice left{PC_LEFT, KSP_NORM_PRECONDITIONED};
  const petsc_choice right{PC_RIGHT, KSP_NORM_UNPRECONDITIONED};
  const std::vector<method> methods{
      {"cg", KSPCG, true, products, {left, {PC_LEFT, KSP_NORM_NATURAL}}},
      {"minres", KSPMINRES, true, products, {left}},
      {"bicgstab", KSPBCGS, false, products / 2, {left, right}},
      {"gmres", KSPGMRES, false, products, {left, right}}};
  const std::vector<stencil> stencils{
      {"5-point", 2, false}, {"7-point", 3, false}, {"27-point", 3, true}};
  const name_filter problems{arguments, "problem", {"5-point", "7-point", "27-point"}};
  const name_filter chosen{arguments, "method", {"cg", "minres", "bicgstab", "gmres"}};
  const std::vector<int> sizes = arguments.take_positive("unknowns", {64'000, 512'000});
  const int rounds = arguments.take_positive("rounds", {3}).back();
  arguments.require_all_taken();
  detail::require(std::ranges::max(sizes) <= 50'000'000, "--unknowns must be at most 50,000,000");

  const petsc::runtime running;
  std::printf("PETSc's BLAS is %s.\n", use_one_blas_thread().c_str());
  std::printf("%-9s %9s %-9s %10s %10s %9s %10s %10s\n", "problem", "unknowns", "method",
              "saddle/us", "PETSc/us", "speed-up", "residual", "PETSc's");
  for (const method& how : methods) {
    double logarithms = 0;
    int rows = 0;
    for (const stencil& shape : stencils) {
      for (const int unknowns : sizes) {
        if (chosen.has(how.name) && problems.has(shape.name)) {
          logarithms += std::log(compare(shape, unknowns, how, rounds));
          ++rows;
        }
      }
    }
    if (rows > 0) {
      std::printf("geometric mean for %s: %.2f\n", how.name.c_str(), std::exp(logarithms / rows));
    }
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
