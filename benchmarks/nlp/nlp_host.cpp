// Whole interior-point solves on one thread: saddle_nlp's method beside Ipopt with MUMPS. Both have
// the same derivative code, start and test of convergence, and both times include the analysis.

#include <memory>
#include <string>
#include <vector>

#include <saddle/core.hpp>

#include "../../examples/nlp/cart_pole.hpp"
#include "../../examples/nlp/interior_point.hpp"
#include "nlp/ipopt_peer.hpp"
#include "nlp/problems.hpp"
#include "support/command_line.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {
namespace {

constexpr double tolerance = 1e-8;

void prepare_ipopt(test::ipopt_driver& ipopt, const ipopt_settings& how) {
  // Both methods then stop by one test, on one problem.
  ipopt.set("tol", tolerance).set("nlp_scaling_method", "none").set("bound_relax_factor", 0.0);
  if (how.lean) {  // so Ipopt too does without its refinement and first multipliers
    ipopt.set("min_refinement_steps", 0).set("fast_step_computation", "yes");
    ipopt.set("constr_mult_init_max", 0.0);
  }
}

nlp_outcome solve_with_saddle(any_problem& problem) {
  const nlp::result found =
      nlp::interior_point{host_executor{1}, problem, {.tolerance = tolerance}}.run();
  return {found.optimal, found.last.iteration, found.last.objective};
}

std::unique_ptr<any_problem> make_problem(const std::string& kind, int size) {
  const host_executor exec{1};
  if (kind == "cart_pole") {
    return std::make_unique<nlp::control_problem<nlp::cart_pole, host_executor>>(exec, size);
  }
  if (kind == "drone") {
    return std::make_unique<nlp::control_problem<drone, host_executor>>(exec, size);
  }
  return std::make_unique<reacting_plate>(size);
}

void run(command_line arguments) {
  const std::vector<std::string> kinds{"cart_pole", "drone", "plate"};
  const name_filter chosen{arguments, "problem", kinds};
  const std::vector<int> stages = arguments.take_positive("stages", {100, 1000, 5000});
  const std::vector<int> sides = arguments.take_positive("side", {20, 50, 100});
  const int rounds = arguments.take_positive("rounds", {3}).back();
  arguments.require_all_taken();

  ipopt_contest contest{{.solve_ours = solve_with_saddle,
                         .prepare_peer = prepare_ipopt,
                         .tries_adaptive_barrier = true},
                        rounds};
  for (const std::string& kind : kinds) {
    if (!chosen.has(kind)) {
      continue;
    }
    for (const int size : kind == "plate" ? sides : stages) {
      contest.add_row(kind + "/" + std::to_string(size), *make_problem(kind, size));
    }
  }
  contest.print_means();
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
