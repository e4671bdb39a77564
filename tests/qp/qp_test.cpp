// saddle_qp's verdicts: on public problems, on harder copies of them, and on made and random ones.

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "qp/problems.hpp"
#include "qp/program.hpp"
#include "qp/random_problems.hpp"
#include "support/executor_test.hpp"

namespace saddle::test {
namespace {

constexpr const char* forms[] = {"augmented", "unreduced", "scaled", "condensed"};
constexpr const char* no_data = "set SADDLE_TEST_DATA to the folder of public matrices";

struct published {
  std::filesystem::path folder;
  size_type variables = 0;
  double constant = 0;
  double optimum = 0;
};

std::vector<published> collection(size_type most_variables, const char* place = "qp") {
  const std::filesystem::path root = data_folder().value() / place;
  std::ifstream table{root / "expected.tsv"};
  std::vector<published> problems;
  std::string unused;
  std::getline(table, unused);
  for (std::string name; table >> name; std::getline(table, unused)) {
    published next{root / name};
    table >> next.variables >> unused >> unused >> unused >> next.constant >> next.optimum;
    if (next.variables <= most_variables) {
      problems.push_back(next);
    }
  }
  EXPECT_FALSE(problems.empty());
  return problems;
}

class Qp : public qp_program_test {};
class QpOnHost : public qp_program_test {};

// The simulator is slow, so there the forms take turns beside the augmented one.
TEST_P(Qp, ReachesThePublishedOptima) {
  if (!data_folder()) {
    GTEST_SKIP() << no_data;
  }
  int turn = 0;
  for (const published& known : collection(on_host() ? 1'000'000 : 800)) {
    const int other = 1 + turn++ % 3;
    for (int form = 0; form < 4; ++form) {
      if (on_host() || form == 0 || form == other) {
        EXPECT_TRUE(run_in(known.folder, forms[form]).reaches(known.optimum, known.constant))
            << " of " << known.folder << ", " << forms[form];
      }
    }
  }
}

TEST_P(QpOnHost, ReachesMorePublishedOptima) {
  if (!data_folder()) {
    GTEST_SKIP() << no_data;
  }
  for (const published& known : collection(1'000'000, "more/qp")) {
    EXPECT_TRUE(run_in(known.folder).reaches(known.optimum, known.constant)) << known.folder;
  }
}

TEST_P(Qp, JudgesThePublicMpsFiles) {
  if (!data_folder()) {
    GTEST_SKIP() << no_data;
  }
  const std::filesystem::path root = data_folder().value() / "mps";
  std::ifstream table{root / "expected.tsv"};
  std::string unused;
  std::getline(table, unused);
  int judged = 0;
  size_type entries = 0;
  for (std::string name, status, optimum;
       table >> name >> unused >> unused >> entries >> unused >> status >> optimum;) {
    if (on_host() || entries <= 150) {
      const example_run ran = run_in(root / name);
      EXPECT_TRUE(status == "optimal" ? ran.reaches(std::stod(optimum))
                                      : ran.ends_with(status == "infeasible" ? 2 : 3, status))
          << name;
      ++judged;
    }
  }
  EXPECT_GE(judged, 10);
}

TEST_P(QpOnHost, SolvesRescaledAndDegenerateCopies) {
  if (!data_folder()) {
    GTEST_SKIP() << no_data;
  }
  int turn = 0;
  for (const published& known : collection(300)) {
    const char* const form = forms[turn++ % 4];
    SCOPED_TRACE(known.folder.string() + ", " + form);
    const qp::problem problem = qp::read_problem(known.folder);
    EXPECT_TRUE(
        solve(rescaled(problem, 1e6), form).reaches(1e6 * known.optimum, 1e6 * known.constant));
    EXPECT_TRUE(
        solve(magnified(problem, 1e4), form).reaches(1e4 * known.optimum, 1e4 * known.constant));
    EXPECT_TRUE(solve(degenerate(problem), form).reaches(known.optimum, known.constant));
  }
}

// The optimum is that found by Clarabel.
TEST_P(Qp, SolvesTheGeneratedProblem) {
  const example_run ran = run("");
  EXPECT_TRUE(ran.reaches(27.0686481));
  EXPECT_TRUE(ran.says(on_host() ? "on the host" : "on the GPU")) << ran.output;
  EXPECT_TRUE(ran.says(", assembly ") && ran.says(", factorisation ")) << ran.output;
}

#ifdef SADDLE_HAS_MUMPS
TEST_P(Qp, CanFactorWithMumps) {
  EXPECT_TRUE(run("--factor mumps").reaches(27.0686481));
}
#else
TEST_P(QpOnHost, SaysThatItHasNoMumps) {
  EXPECT_TRUE(run("--factor mumps").ends_with(1, "built without MUMPS"));
}
#endif

TEST_P(Qp, SolvesCornerCases) {
  const qp::problem linear = with_hessian(bowl(), 0, 0, 0);
  const std::pair<qp::problem, double> cases[] = {
      {bowl(), -5},
      {{}, 0},
      {with_row(with_row(bowl(), -inf, 1, 1, inf), 0, 0, 0, 0), -5},
      {with_row(with_row(bowl(), 1, 1, 1, 1), 2, 2, 2, 2), -3},
      {with_row(with_row(bowl(), 1, 1, 1, inf), -inf, 1, 1, 1), -3},
      {with_row(with_bounds(bowl(), 0, 3, 3), -inf, 1, 1, 4), 0},
      {with_bounds(with_bounds(bowl(), 0, 0, 0), 1, 1, 1), -3},
      {with_bounds(bowl(), 1, -1e15, 1e15), -5},
      {with_row(with_bounds(bowl(), 1, -1e19, 1e19), -2e19, 1, 1, 2e19), -5},
      {with_bounds(bowl(), 1, 1, 1 + 1e-13), -4},
      {with_row(linear, -inf, 1, 2, 3), -6},
      {with_row(linear, -inf, 1, 2, 1e12), -2e12},
      {with_hessian(bowl(), 2, 0, 1e-12), -1 - 8e12},
      // Rounding has left this singular matrix indefinite.
      {with_row(with_hessian(bowl(), 1, 2, 3.9999999), 0, 1, 0, 1), -2}};
  int turn = 0;
  for (const auto& [problem, optimum] : cases) {
    for (int k = 0; k < (on_host() ? 4 : 1); ++k) {
      const char* const form = forms[turn++ % 4];
      const example_run ran = solve(problem, form);
      EXPECT_TRUE(ran.reaches(optimum)) << ", " << form;
    }
  }
}

TEST_P(Qp, ExplainsWhyThereIsNoSolution) {
  const qp::problem trough = with_hessian(bowl(), 2, 0, 0);
  qp::problem gentle = trough;
  gentle.q = {-1e3, -1e-4};
  qp::problem flat = with_hessian(bowl(), 0, 0, 0);
  flat.q = {0, 0};
  const struct {
    qp::problem problem;
    int status;
    const char* reason;
  } cases[] = {
      {with_bounds(bowl(), 1, 2, 1), 2,
       "infeasible: no number lies within the bounds of variable 2"},
      {with_row(bowl(), inf, 1, 1, inf), 2, "constraint 1"},
      {with_row(bowl(), 1, 0, 0, 2), 2, "infeasible"},
      {with_row(with_row(bowl(), 1, 1, 1, 1), 2.001, 2, 2, 2.001), 2, "infeasible"},
      {with_row(with_row(bowl(), 2, 1, 1, inf), -inf, 1, 1, 1), 2, "infeasible"},
      {with_row(with_bounds(with_bounds(bowl(), 0, 1, 1), 1, 0, 1), 3, 1, 1, 4), 2, "infeasible"},
      {with_row(with_bounds(trough, 0, 0, 1), 2, 1, 0, 3), 2, "infeasible"},
      {with_row(with_row(with_bounds(flat, 0, 1e10, 1e10), 1, 0, 1, 1), 2, 0, 1, 2), 2,
       "infeasible"},
      {trough, 3, "unbounded"},
      {with_bounds(trough, 1, 0, 1e19), 3, "unbounded"},
      {with_bounds(gentle, 1, 0, inf), 3, "unbounded"},
      {with_row(with_bounds(trough, 1, 0, inf), 1, 1, 1, inf), 3, "unbounded"},
      {with_row(with_hessian(bowl(), 1, -1, 1), 1, 1, -1, 1), 3, "unbounded"},
      {with_hessian(bowl(), 2, 0, -1e-9), 4, "nonconvex"},
      {with_bounds(with_hessian(bowl(), 1, 1.01, 1), 0, 0, 1), 4, "nonconvex"}};
  int turn = 0;
  for (const auto& [problem, status, reason] : cases) {
    for (int k = 0; k < (on_host() ? 4 : 1); ++k) {
      const char* const form = forms[turn++ % 4];
      EXPECT_TRUE(solve(problem, form).ends_with(status, reason)) << reason << ", " << form;
    }
  }
}

// The scales of a problem, or of its solution, must not decide its verdict.
TEST_P(Qp, SolvesProblemsOfExtremeMagnitudes) {
  const qp::problem linear = with_hessian(bowl(), 0, 0, 0);
  const qp::problem positive = with_bounds(with_costs(linear, 0, 1), 1, 0, inf);
  const std::pair<qp::problem, double> cases[] = {
      {with_costs(with_hessian(bowl(), 1, 0, 1e-10), -1, -1), -0.5 - 5e9},
      {with_row(with_costs(with_hessian(bowl(), 1, 0, 1), 0, 0), 1e-22, 1e-22, 0, 1e-22), 0.5},
      {with_row(with_bounds(positive, 0, 0, 0), 1, 1, 1e-10, inf), 1e10},
      {with_row(with_row(positive, 1, 1, -1, inf), -inf, 1, -1 - 0x1p-20, 0), 0x1p20},
      {with_costs(with_hessian(bowl(), 61, 0, 2e9), 0, 0), 0},
      // P nearly cancels along (1, -1), but by more than its rounding.
      {with_costs(with_hessian(bowl(), 1, 1, 1 + 0x1p-43), 0, -0x1p-30), -0x1p-18},
      // The rows conflict by rounding alone.
      {with_row(with_row(bowl(), 0, 1, -1, 0), 0.1 + 0.2 - 0.3, 1, -1, 0.1 + 0.2 - 0.3), -4.5}};
  for (const auto& [problem, optimum] : cases) {
    EXPECT_TRUE(solve(problem).reaches(optimum));
  }
  const qp::problem box = within(linear, -1e10, 1e10);
  EXPECT_TRUE(solve(with_costs(box, 1e300, 1)).ends_with(5, "overflowed"));
}

TEST_P(Qp, FindsRaysAndConflictsThatAreFaint) {
  const qp::problem trough = with_hessian(bowl(), 2, 0, 0);
  const qp::problem gentle = with_costs(trough, -1, -1e-9);
  EXPECT_TRUE(solve(gentle).ends_with(3, "unbounded"));
  EXPECT_TRUE(solve(with_row(with_bounds(gentle, 1, 0, inf), 0, 1, 1, inf)).ends_with(3, "ray"));
  const qp::problem linear = with_costs(with_hessian(bowl(), 0, 0, 0), 1, -1 - 1e-9);
  EXPECT_TRUE(solve(with_row(within(linear, 0, inf), 1, 1, -1, inf)).ends_with(3, "ray"));
  EXPECT_TRUE(solve(with_hessian(linear, 1, -1, 1)).ends_with(3, "ray"));
  const qp::problem conflict =
      with_row(with_row(with_costs(linear, -1, 0), 0.01, 1, -1, inf), -inf, 1, -1, 0);
  EXPECT_TRUE(solve(within(conflict, 0, 1e12)).ends_with(2, "infeasible"));
  EXPECT_TRUE(solve(within(conflict, 1e11, 1e12)).ends_with(2, "infeasible"));
  const qp::problem far_bounds = within(bowl(), -1e15, 1e15);
  EXPECT_TRUE(solve(with_row(with_row(far_bounds, 1, 1, 1, inf), -inf, 1, 1, 0.9999))
                  .ends_with(2, "infeasible"));
  EXPECT_TRUE(
      solve(with_row(with_row(with_costs(bowl(), 0, 0), 2e-15, 1, 1, inf), -inf, 1, 1, 1e-15))
          .ends_with(2, "infeasible"));
}

TEST_P(Qp, TellsRoundingFromNegativeCurvature) {
  EXPECT_TRUE(solve(ones_except(30, 1.0002)).ends_with(4, "nonconvex"));
  EXPECT_TRUE(solve(ones_except(30, 1.000002)).reaches(0));
  // No 2 x 2 minor is negative, and a margin in proportion to the row sums would hide (1, 1, -2).
  EXPECT_TRUE(solve(ones_except(100, 0.9997)).ends_with(4, "nonconvex"));
}

TEST_P(Qp, JudgesRandomProblems) {
  for (unsigned seed = 1; seed <= (on_host() ? 120 : 3); ++seed) {
    SCOPED_TRACE(seed);
    const double cost = seed % 3 == 0 ? 1e4 : 1;
    const auto posed = [&](const qp::problem& problem) {
      return solve(cost == 1 ? problem : rescaled(problem, cost, seed), forms[seed / 3 % 4]);
    };
    const auto [problem, optimum] = random_problems{seed}.optimal();
    EXPECT_TRUE(posed(problem).reaches(cost * optimum));
    EXPECT_TRUE(posed(random_problems{seed}.infeasible(0.01)).ends_with(2, "infeasible"));
    EXPECT_TRUE(posed(random_problems{seed}.unbounded()).ends_with(3, "unbounded"));
  }
}

// Neither could finish if a variable were eliminated before its rows, which takes a dense 10 GB.
TEST_P(QpOnHost, SolvesWithOneVariableInEveryRow) {
  constexpr int rows = 50'000;
  qp::problem copies = bowl();
  qp::problem star{{}, {}, {1}, {-inf}, {inf}, {}, {}};
  for (int i = 0; i < rows; ++i) {
    copies = with_row(std::move(copies), 1, 1, 1, 1);
    star.a.add(i, 0, 1);
    star.l.push_back(i % 7);
    star.u.push_back(inf);
  }
  EXPECT_TRUE(solve(copies).reaches(-3));
  EXPECT_TRUE(solve(star).reaches(6));
}

INSTANTIATE_TEST_SUITE_P(host, Qp, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(host, QpOnHost, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(cuda, Qp, ::testing::Values("cuda"));

}  // namespace
}  // namespace saddle::test
