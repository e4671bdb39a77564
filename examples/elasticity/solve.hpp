#pragma once

// From a mesh to its displacements, on either executor.

#include <cstdio>
#include <utility>
#include <vector>

#include <saddle/multigrid.hpp>

#include "element.hpp"
#include "integrate.hpp"
#include "mesh.hpp"
#include "progress.hpp"

namespace elasticity {

using saddle::view;

template <saddle::memory_space Space>
struct linear_system {
  saddle::block_csr_matrix<double, Space> stiffness;
  saddle::buffer<double, Space> loads;
};

/// The element matrices take more memory than all the rest, and are freed on return.
template <saddle::executor Executor>
linear_system<saddle::space_of<Executor>> assemble(const Executor& exec,
                                                   const hexahedral_mesh& mesh,
                                                   const material& solid,
                                                   stage_log<Executor>& log) {
  const auto connectivity = saddle::to_buffer(exec, mesh.connectivity);
  const saddle::element_plan plan{
      exec, mesh.node_count(), corners, view(connectivity), {.block_size = axes}};
  log.finished("plan");

  const auto [matrices, loads] = integrate(exec, mesh, connectivity.data(), solid);
  log.finished("integrate");

  return {plan.assemble_blocks(exec, view(matrices)), plan.assemble_vector(exec, view(loads))};
}

/// Holds the listed unknowns at zero.
template <saddle::executor Executor>
void clamp(const Executor& exec, const std::vector<int>& unknowns, double diagonal,
           linear_system<saddle::space_of<Executor>>& system) {
  auto& [k, f] = system;
  const auto fixed = saddle::to_buffer(exec, unknowns);
  const auto zeros = saddle::to_buffer(exec, std::vector<double>(unknowns.size()));
  const saddle::fixing_plan plan{exec, k.pattern(), k.extent(), view(fixed)};
  plan.apply(exec, view(zeros), view(k), view(f), diagonal);
}

/// Throws unless the solve converges.
template <saddle::executor Executor>
std::vector<double> displacements(const Executor& exec, const hexahedral_mesh& mesh,
                                  const material& solid, double tolerance) {
  stage_log log{exec};
  auto system = assemble(exec, mesh, solid, log);
  log.finished("assemble");
  // The clamp's equations get a diagonal of about the size of the others.
  clamp(exec, cantilever::clamped_unknowns(mesh), solid.youngs_modulus * cantilever::depth, system);
  log.finished("clamp");

  const int n = mesh.unknown_count();
  const auto k = view(std::as_const(system.stiffness));
  const auto f = view(std::as_const(system.loads));
  const auto modes = saddle::to_buffer(exec, rigid_body_modes(mesh));
  const saddle::multigrid amg{exec, k, saddle::dense_view{view(modes), n, rigid_motions}};
  log.finished("set up");
  std::printf("\n%s\n", amg.describe().c_str());

  auto u = saddle::to_buffer(exec, std::vector<double>(n));
  residual_log residuals{exec, k, f, view(u)};
  const auto cycle = [&](const Executor& on, auto r, auto z) {
    residuals.count_cycle(on);
    amg(on, r, z);
  };
  saddle::conjugate_gradients krylov{exec, n};
  const auto result =
      krylov.solve(exec, k, cycle, f, view(u), {.relative_tolerance = tolerance, .check_every = 1});
  log.finished("solve");
  require_converged(result, residuals.relative(result.residual));
  return saddle::to_host(exec, u);
}

}  // namespace elasticity
