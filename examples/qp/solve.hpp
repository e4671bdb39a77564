#pragma once

#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include <saddle/core.hpp>

#include "problem.hpp"

namespace qp {

enum class form_name { augmented, unreduced, scaled, condensed };
enum class factor_name { automatic, saddle, mumps, cudss };
enum class status { optimal, infeasible, unbounded, nonconvex, failed };

struct settings {
  form_name form = form_name::augmented;
  factor_name factor = factor_name::automatic;
  /// The largest relative residual and duality gap that an optimum may have.
  double tolerance = 1e-6;
  double time_limit = HUGE_VAL;  ///< in seconds from `start`
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  [[nodiscard]] double seconds_spent() const {
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  }
  [[nodiscard]] bool is_out_of_time() const { return seconds_spent() >= time_limit; }
};

/// In milliseconds.
struct timings {
  double planning = 0;
  double assembly = 0;  ///< refreshing the matrix, and shifting it again
  double analysis = 0;
  double factorisation = 0;
  double solves = 0;
};

struct verdict {
  status outcome = status::failed;
  std::string reason{};  ///< for any outcome but `optimal`
};

/// Of the problem as it was given. A dual is the derivative of the least objective by the active
/// bound of its variable or constraint.
struct solution {
  double objective = 0;
  std::vector<double> variables{}, variable_duals{}, activities{}, constraint_duals{};
};

struct result {
  verdict end;
  int iterations = 0;
  solution optimum{};  ///< if the outcome is `optimal`
  /// The optimum passes only because its terms are huge, which could hide a conflict or a ray.
  bool is_doubtful = false;
  timings time{};
};

/// Prints a line for each iteration. attempts.hpp defines it, and each executor's copy is compiled
/// by itself.
template <saddle::executor Executor>
result solve(const Executor& exec, const problem& given, const settings& how);

}  // namespace qp
