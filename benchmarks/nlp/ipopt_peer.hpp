#pragma once

// Whole solves beside Ipopt with MUMPS, at its default settings and at the fastest of several.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <string>

#include <saddle/core.hpp>

#include "support/ipopt_driver.hpp"
#include "support/peer_blas.hpp"

namespace saddle::bench {

using any_problem = nlp::problem<host_executor>;

struct nlp_outcome {
  bool optimal = false;
  int iterations = 0;
  double objective = 0;
};

inline nlp_outcome solve_with(test::ipopt_driver& ipopt) {
  const test::ipopt_outcome found = ipopt.solve();
  return {found.is_optimal(), found.iterations, found.objective};
}

struct ipopt_settings {
  int ordering = 7;  ///< MUMPS's ICNTL(7)
  /// Leaves out the scaling and matching that make MUMPS robust.
  bool lean = false;
  bool adaptive_barrier = false;
};

/// What tells one program's comparison from the other's.
struct contest_rules {
  nlp_outcome (*solve_ours)(any_problem&);
  /// Sets the peer's options, beyond those of MUMPS.
  void (*prepare_peer)(test::ipopt_driver&, const ipopt_settings&) = nullptr;
  bool tries_adaptive_barrier = false;
};

/// Prints a table, with a row for each problem. Times are the least processor time of the rounds.
class ipopt_contest {
 public:
  ipopt_contest(contest_rules rules, int rounds) : rules_{rules}, rounds_{rounds} {
    std::printf("Ipopt %s. Its BLAS is %s.\n", IPOPT_VERSION, use_one_blas_thread().c_str());
    std::printf("%-15s %9s %9s %4s %10s %4s %8s %9s %4s %8s %9s  %s\n", "problem", "variables",
                "saddle/ms", "its", "default/ms", "its", "speed-up", "tuned/ms", "its", "speed-up",
                "objective", "the tuned settings");
  }

  /// Throws unless all three reach the same optimum.
  void add_row(const std::string& name, any_problem& problem) {
    peer_trial plain;
    run(plain, problem);
    peer_trial tuned = fastest_peer(problem, plain);
    timed_solve ours;
    for (int round = 0; round < rounds_; ++round) {
      ours.run([&] { return rules_.solve_ours(problem); });
      run(tuned, problem);
      if (round > 0) {
        run(plain, problem);
      }
    }
    const double difference = std::max(require_same_optimum(name, ours.outcome, plain.outcome),
                                       require_same_optimum(name, ours.outcome, tuned.outcome));
    std::printf("%-15s %9ld %9.1f %4d %10.1f %4d %8.2f %9.1f %4d %8.2f %9.0e  %s, ordering %d%s\n",
                name.c_str(), static_cast<long>(problem.shape().variables()), ours.milliseconds,
                ours.outcome.iterations, plain.milliseconds, plain.outcome.iterations,
                plain.milliseconds / ours.milliseconds, tuned.milliseconds,
                tuned.outcome.iterations, tuned.milliseconds / ours.milliseconds, difference,
                tuned.how.lean ? "lean" : "robust", tuned.how.ordering,
                tuned.how.adaptive_barrier ? ", adaptive barrier" : "");
    std::fflush(stdout);
    logarithms_over_default_ += std::log(plain.milliseconds / ours.milliseconds);
    logarithms_over_tuned_ += std::log(tuned.milliseconds / ours.milliseconds);
    ++rows_;
  }

  void print_means() const {
    std::printf(
        "geometric mean of the speed-ups: %.2f over the defaults, and %.2f over the tuned\n",
        std::exp(logarithms_over_default_ / rows_), std::exp(logarithms_over_tuned_ / rows_));
  }

 private:
  /// Only a solve that reaches an optimum has a time.
  struct timed_solve {
    nlp_outcome outcome;
    double milliseconds = HUGE_VAL;

    void run(const std::function<nlp_outcome()>& solve) {
      const std::clock_t start = std::clock();
      outcome = solve();
      const double taken = 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      milliseconds = outcome.optimal ? std::min(milliseconds, taken) : milliseconds;
    }
  };

  struct peer_trial : timed_solve {
    ipopt_settings how;
  };

  void run(peer_trial& trial, any_problem& problem, double most_milliseconds = HUGE_VAL) const {
    trial.run([&] {
      test::ipopt_driver ipopt{problem};
      ipopt.set("linear_solver", "mumps").set("mumps_pivot_order", trial.how.ordering);
      if (trial.how.lean) {
        ipopt.set("mumps_scaling", 0).set("mumps_permuting_scaling", 0);
        ipopt.set("mumps_mem_percent", 100);
      }
      if (trial.how.adaptive_barrier) {
        ipopt.set("mu_strategy", "adaptive");
      }
      if (rules_.prepare_peer != nullptr) {
        rules_.prepare_peer(ipopt, trial.how);
      }
      return solve_with(ipopt.set("max_cpu_time", most_milliseconds / 1e3));
    });
  }

  peer_trial fastest_peer(any_problem& problem, peer_trial best) const {
    const auto consider = [&](const ipopt_settings& how) {
      peer_trial trial{{}, how};
      run(trial, problem, best.milliseconds);
      best = trial.milliseconds < best.milliseconds ? trial : best;
    };
    for (const int ordering : {0, 2, 5, 6}) {  // AMD, AMF, nested dissection and QAMD
      consider({.ordering = ordering, .lean = true});
    }
    if (rules_.tries_adaptive_barrier) {
      consider({.ordering = best.how.ordering, .lean = best.how.lean, .adaptive_barrier = true});
    }
    return best;
  }

  /// Returns the objectives' relative difference.
  static double require_same_optimum(const std::string& name, const nlp_outcome& ours,
                                     const nlp_outcome& theirs) {
    const double difference = std::abs(ours.objective / theirs.objective - 1);
    detail::require(ours.optimal && theirs.optimal && difference < 1e-6, name, ": saddle ends at ",
                    ours.objective, ours.optimal ? "" : " with no optimum", ", and its peer at ",
                    theirs.objective, theirs.optimal ? "" : " with no optimum");
    return difference;
  }

  contest_rules rules_;
  int rounds_;
  double logarithms_over_default_ = 0;
  double logarithms_over_tuned_ = 0;
  int rows_ = 0;
};

}  // namespace saddle::bench
