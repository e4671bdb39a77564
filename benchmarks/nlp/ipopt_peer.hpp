#pragma once

// Timed solves by Ipopt, and the settings of MUMPS that may speed them.

#include <algorithm>
#include <cmath>
#include <ctime>
#include <functional>
#include <string>

#include <saddle/core.hpp>

#include "support/ipopt_driver.hpp"

/// Null unless Ipopt's BLAS is OpenBLAS.
extern "C" [[gnu::weak]] void openblas_set_num_threads(int threads);

namespace saddle::bench {

using any_problem = nlp::problem<host_executor>;

inline void keep_blas_to_one_thread() {
  if (openblas_set_num_threads != nullptr) {
    openblas_set_num_threads(1);
  }
}

struct nlp_outcome {
  bool optimal = false;
  int iterations = 0;
  double objective = 0;
};

inline nlp_outcome solve_with(test::ipopt_driver& ipopt) {
  const test::ipopt_outcome found = ipopt.solve();
  return {found.is_optimal(), found.iterations, found.objective};
}

/// The least processor time, in milliseconds, of the solves that reached an optimum.
struct timed_solve {
  nlp_outcome outcome;
  double time = HUGE_VAL;

  void run(const std::function<nlp_outcome()>& solve) {
    const std::clock_t start = std::clock();
    outcome = solve();
    if (outcome.optimal) {
      time = std::min(time, 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
  }
};

/// The relative difference of two objectives. Throws unless they are the same optimum.
inline double require_same_optimum(const std::string& name, const nlp_outcome& ours,
                                   const nlp_outcome& theirs) {
  const double difference = std::abs(ours.objective / theirs.objective - 1);
  detail::require(ours.optimal && theirs.optimal && difference < 1e-6, name, ": saddle ends at ",
                  ours.objective, ours.optimal ? "" : " with no optimum", ", and its peer at ",
                  theirs.objective, theirs.optimal ? "" : " with no optimum");
  return difference;
}

struct mumps_settings {
  int ordering = 7;  ///< ICNTL(7)
  /// Leaves out the scaling and matching that make MUMPS robust.
  bool lean = false;

  void apply_to(test::ipopt_driver& ipopt) const {
    ipopt.set("linear_solver", "mumps").set("mumps_pivot_order", ordering);
    if (lean) {
      ipopt.set("mumps_scaling", 0).set("mumps_permuting_scaling", 0).set("mumps_mem_percent", 100);
    }
  }
};

/// AMD, AMF, nested dissection and QAMD.
inline constexpr mumps_settings tuned_mumps[]{{0, true}, {2, true}, {5, true}, {6, true}};

}  // namespace saddle::bench
