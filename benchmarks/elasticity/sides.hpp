#pragma once

// What each library does in the benchmark of whole solves: it goes from element matrices to x.

#include <ctime>
#include <string>
#include <utility>
#include <vector>

#include "elasticity/problems.hpp"

namespace saddle::bench {

/// Of the true residual, relative to the loads.
inline constexpr double solve_tolerance = 1e-8;

/// The process's CPU time, which other work on the machine disturbs less than the wall clock.
class cpu_stopwatch {
 public:
  /// Seconds since the last call, or since construction.
  double lap() {
    const std::clock_t previous = std::exchange(start_, std::clock());
    return static_cast<double>(start_ - previous) / CLOCKS_PER_SEC;
  }

 private:
  std::clock_t start_ = std::clock();
};

/// Times are in seconds.
struct solve_figures {
  double planning = 0;
  double assembly = 0;  ///< of the matrix and the loads, with the fixing of unknowns
  double setup = 0;
  double solve = 0;
  double refresh = 0;  ///< of the preconditioner, for new values. It is not part of the total
  int iterations = 0;

  [[nodiscard]] double total() const { return planning + assembly + setup + solve; }
};

struct solution {
  solve_figures figures;
  std::vector<double> x;
};

// Each side frees the element matrices once it has assembled them. Each throws if it fails.

solution solve_with_saddle(element_problem problem);

/// `options` are PETSc's, as on its command line. A process may call this once.
solution solve_with_petsc(element_problem problem, const std::string& options);

}  // namespace saddle::bench
