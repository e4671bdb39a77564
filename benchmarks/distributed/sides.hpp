#pragma once

// What each library does in the benchmark across ranks: it goes from one rank's triplets to x.

#include <mpi.h>

#include <algorithm>
#include <ctime>
#include <iterator>
#include <limits>
#include <string>
#include <vector>

#include <saddle/distributed/slice.hpp>

#include "elasticity/problems.hpp"
#include "elasticity/sides.hpp"

namespace saddle::bench {

/// One rank's share of a problem: an even share of the elements, and of the nodes.
struct rank_problem {
  MPI_Comm ranks;
  int order;
  int block_size;
  mpi::slice owned;
  /// The nodes that the elements reach, and their connectivity, counted from the first of those.
  mpi::slice reached{};
  int nodes_per_element;
  std::vector<int> connectivity;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  std::vector<int> load_rows;
  std::vector<double> loads;
  bool has_fixed;  // on any rank
  std::vector<int> fixed;
  double fixed_diagonal;
  int mode_count;
  std::vector<double> modes;
  /// What the timed products multiply.
  std::vector<double> probe;

  rank_problem(MPI_Comm communicator, const element_problem& whole)
      : ranks{communicator},
        order{whole.unknown_count()},
        block_size{whole.block_size},
        owned{scaled(mpi::even_slice(ranks, whole.node_count), block_size)},
        nodes_per_element{whole.nodes_per_element},
        has_fixed{!whole.fixed.empty()},
        fixed_diagonal{whole.fixed_diagonal},
        mode_count{whole.mode_count()} {
    const int width = whole.element_unknowns();
    const mpi::slice share = scaled(mpi::even_slice(ranks, std::ssize(whole.loads) / width), width);
    loads = part_of(whole.loads, share);
    values = part_of(whole.matrices, scaled(share, width));
    for (size_type k = 0; k < share.size; ++k) {
      load_rows.push_back(whole.unknown_of(share.first + k));
    }
    for (size_type k = 0; k < share.size; ++k) {
      const auto element = load_rows.begin() + k / width * width;
      rows.insert(rows.end(), width, load_rows[k]);
      columns.insert(columns.end(), element, element + width);
    }
    if (share.size > 0) {
      const auto [least, most] = std::ranges::minmax(load_rows);
      reached = {least / block_size, (most - least + 1) / block_size};
    }
    for (size_type k = 0; k < share.size; k += block_size) {
      connectivity.push_back(static_cast<int>(load_rows[k] / block_size - reached.first));
    }
    std::ranges::copy_if(whole.fixed, std::back_inserter(fixed),
                         [&](int unknown) { return owned.contains(unknown); });
    for (size_type k = 0; k < mode_count; ++k) {
      std::ranges::copy(part_of(whole.modes, {k * order + owned.first, owned.size}),
                        std::back_inserter(modes));
    }
    for (size_type row = owned.first; row < owned.first + owned.size; ++row) {
      probe.push_back(static_cast<double>(row * row % 101));
    }
  }

  /// Collective. Every rank gets all the ranks' parts.
  [[nodiscard]] std::vector<double> whole_vector(const std::vector<double>& part) const {
    std::vector<double> whole(order);
    std::ranges::copy(part, whole.begin() + owned.first);
    MPI_Allreduce(MPI_IN_PLACE, whole.data(), order, MPI_DOUBLE, MPI_SUM, ranks);
    return whole;
  }

 private:
  static mpi::slice scaled(mpi::slice part, int by) { return {part.first * by, part.size * by}; }

  static std::vector<double> part_of(const std::vector<double>& all, mpi::slice part) {
    return {all.begin() + part.first, all.begin() + part.first + part.size};
  }
};

/// Times what all ranks do together, by the slowest of them.
class rank_stopwatch {
 public:
  /// CPU time suits a machine that is busy with other work, if MPI yields when it is idle.
  rank_stopwatch(MPI_Comm ranks, bool counts_cpu) : ranks_{ranks}, counts_cpu_{counts_cpu} {}

  void start() {
    MPI_Barrier(ranks_);
    start_ = now();
  }

  /// Seconds since the last call, or since `start`.
  double lap() {
    double taken = now() - start_;
    MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_DOUBLE, MPI_MAX, ranks_);
    start_ = now();
    return taken;
  }

  /// The mean time of a call, in the fastest of five batches.
  template <class Work>
  double fastest(int calls, const Work& work) {
    double best = std::numeric_limits<double>::infinity();
    for (int batch = 0; batch < 5; ++batch) {
      start();
      for (int call = 0; call < calls; ++call) {
        work();
      }
      best = std::min(best, lap() / calls);
    }
    return best;
  }

 private:
  [[nodiscard]] double now() const {
    return counts_cpu_ ? static_cast<double>(std::clock()) / CLOCKS_PER_SEC : MPI_Wtime();
  }

  MPI_Comm ranks_;
  bool counts_cpu_;
  double start_ = 0;
};

inline constexpr int refreshes_in_batch = 2;
inline constexpr int products_in_batch = 10;

/// Vectors are this rank's part.
struct rank_solution {
  solve_figures figures;  // whose `refresh` is the matrix's
  double product_time = 0;
  std::vector<double> x;
  std::vector<double> product;  // of the refreshed matrix with the probe
};

// Each is collective, and throws if it fails.

rank_solution solve_across_ranks(const rank_problem& problem, rank_stopwatch clock);

/// Each rank first sums its own elements, as saddle_elasticity_mpi does.
rank_solution solve_elements_across_ranks(const rank_problem& problem, rank_stopwatch clock);

/// By the serial calls, for a problem on one rank.
rank_solution solve_serially(const rank_problem& problem, rank_stopwatch clock);

/// PETSc must be running. `options` are its own, as on its command line.
rank_solution solve_across_ranks_with_petsc(rank_problem problem, const std::string& options,
                                            rank_stopwatch clock);

}  // namespace saddle::bench
