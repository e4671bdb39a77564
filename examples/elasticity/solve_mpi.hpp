#pragma once

// From one rank's slab of the mesh to its displacements, on either executor.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

#include <saddle/distributed.hpp>

#include "element.hpp"
#include "integrate.hpp"
#include "mesh.hpp"
#include "progress.hpp"

namespace elasticity {

namespace mpi = saddle::mpi;
using saddle::view;

/// A rank owns some consecutive sections of nodes, perhaps none, and has the elements that follow
/// each. So its last elements also touch the next rank's first section.
struct slab {
  /// The owned nodes, which are also the first of `mesh`.
  hexahedral_mesh owned;
  hexahedral_mesh mesh;
  /// In the whole mesh.
  int first_unknown;
  int unknown_count;

  slab(MPI_Comm ranks, int across) {
    const int sections = cantilever::section_count(across);
    const int in_section = axes * (across + 1) * (across + 1);
    const mpi::slice own = mpi::even_slice(ranks, sections);
    const auto first = static_cast<int>(own.first);
    const auto count = static_cast<int>(own.size);
    owned = cantilever::piece(across, first, count);
    mesh = cantilever::piece(across, first, std::min(count + 1, sections - first));
    first_unknown = first * in_section;
    unknown_count = sections * in_section;
  }
};

struct make_global {
  int first_unknown;
  int* rows;
  int* columns;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    rows[k] += first_unknown;
    columns[k] += first_unknown;
  }
};

/// What one rank's elements add to the whole system.
template <saddle::memory_space Space>
struct contribution {
  saddle::coo_matrix<double, Space> stiffness;  // with the slab's own indices
  saddle::buffer<double, Space> loads;
};

/// Summing within the rank first leaves less than half the triplets to plan and to send.
template <saddle::executor Executor>
contribution<saddle::space_of<Executor>> sum_elements(const Executor& exec,
                                                      const hexahedral_mesh& mesh,
                                                      const material& solid) {
  const auto connectivity = saddle::to_buffer(exec, mesh.connectivity);
  const saddle::element_plan plan{
      exec, mesh.node_count(), corners, view(connectivity), {.block_size = axes}};
  auto [matrices, loads] = integrate(exec, mesh, connectivity.data(), solid);
  const auto stiffness = plan.assemble(exec, view(matrices));
  matrices = {};
  return {saddle::to_coo(exec, view(stiffness)), plan.assemble_vector(exec, view(loads))};
}

template <saddle::memory_space Space>
struct distributed_system {
  mpi::matrix<double, Space> stiffness;
  saddle::buffer<double, Space> loads;
};

template <saddle::executor Executor>
distributed_system<saddle::space_of<Executor>> assemble(const Executor& exec,
                                                        const mpi::communicator& ranks,
                                                        const slab& part, const material& solid,
                                                        stage_log<Executor>& log) {
  auto [k, f] = sum_elements(exec, part.mesh, solid);
  log.finished("elements");

  const int owned = part.owned.unknown_count();
  saddle::for_each(exec, k.triplet_count(),
                   make_global{part.first_unknown, k.rows().data(), k.columns().data()});
  const mpi::assembly_plan matrix_plan{
      exec, ranks, owned,
      saddle::coo_pattern{part.unknown_count, part.unknown_count, k.rows(), k.columns()}};
  std::vector<int> unknowns(part.mesh.unknown_count());
  std::iota(unknowns.begin(), unknowns.end(), part.first_unknown);
  const auto load_rows = saddle::to_buffer(exec, unknowns);
  const mpi::vector_assembly_plan load_plan{exec, ranks, owned, view(load_rows)};
  log.finished("plan");

  return {matrix_plan.assemble(exec, k.values()), load_plan.assemble(exec, view(f))};
}

/// Of the owned nodes. Collective. Throws unless the solve converges.
template <saddle::executor Executor>
std::vector<double> displacements(const Executor& exec, const mpi::communicator& ranks,
                                  const slab& part, const material& solid, double tolerance) {
  stage_log log{exec};
  auto [k, f] = assemble(exec, ranks, part, solid, log);
  log.finished("assemble");

  // The clamp is in the first section, whose own indices are the global ones.
  const auto fixed = saddle::to_buffer(exec, cantilever::clamped_unknowns(part.owned));
  const auto zeros = saddle::to_buffer(exec, std::vector<double>(fixed.size()));
  mpi::fixing_plan{exec, k, view(fixed)}.apply(exec, view(zeros), k, view(f),
                                               solid.youngs_modulus * cantilever::depth);
  log.finished("clamp");

  const size_type n = k.owned_row_count();
  const auto modes = saddle::to_buffer(exec, rigid_body_modes(part.owned));
  const mpi::multigrid amg{
      exec, k, saddle::dense_view{view(modes), n, rigid_motions}, {.block_size = axes}};
  log.finished("set up");
  std::printf("\n%s\n", amg.describe().c_str());

  auto u = saddle::to_buffer(exec, std::vector<double>(n));
  saddle::conjugate_gradients krylov{exec, n};
  const auto result =
      krylov.solve(exec, k, amg, view(f), view(u), {.relative_tolerance = tolerance});
  log.finished("solve");
  require_converged(result, result.residual / mpi::norm2(exec, ranks.handle(), view(f)));
  return saddle::to_host(exec, u);
}

}  // namespace elasticity
