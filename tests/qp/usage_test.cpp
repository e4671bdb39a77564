// What saddle_qp reads and writes, and its options.

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>

#include "qp/problems.hpp"
#include "qp/program.hpp"

namespace saddle::test {
namespace {

/// Maximise 3 x + 2 y + 10 with x + y <= 4, x - y <= 5 and 0 <= x <= 2.5, where x is marked as an
/// integer. The relaxation's optimum is 20.5, at (2.5, 1.5).
constexpr const char* workshop = R"(NAME WORKSHOP
OBJSENSE MAX
ROWS
 N profit
 L hours
 L balance
COLUMNS
 m 'MARKER' 'INTORG'
 chairs profit 3 hours 1
 chairs balance 1
 m 'MARKER' 'INTEND'
 glue profit 2 hours 1
 glue balance -1
RHS
 rhs profit -10 hours 4
 rhs balance 5
BOUNDS
 UP bound chairs 2.5
ENDATA
)";

class QpUsage : public qp_program_test {
 protected:
  [[nodiscard]] std::string saved(const char* text) const {
    std::ofstream{folder() / "model.mps"} << text;
    return quoted(folder() / "model.mps");
  }
};

class QpSolution : public QpUsage {};

TEST_P(QpUsage, SolvesAnMpsFileInItsOwnSense) {
  for (const std::string source : {"", "- <"}) {
    const example_run ran = run(source + saved(workshop));
    EXPECT_TRUE(ran.reaches(20.5));
    EXPECT_TRUE(ran.says("warning: integer variables are relaxed")) << ran.output;
  }
  EXPECT_TRUE(run(saved("NAME\nROWS\n X cost\nENDATA\n")).ends_with(1, "model.mps, line 3"));
}

TEST_P(QpSolution, HoldsValuesAndDualsByName) {
  const std::filesystem::path file = folder() / "solution.tsv";
  for (int turn = 0; turn < (on_host() ? 2 : 1); ++turn) {  // it may replace its own kind
    ASSERT_TRUE(run(saved(workshop) + " --solution " + quoted(file)).reaches(20.5));
  }
  std::ifstream table{file};
  std::string text;
  std::getline(table, text);
  EXPECT_EQ(text, "kind\tname\tvalue\tdual");
  const struct {
    const char *kind, *name;
    double value, dual;
  } rows[] = {{"variable", "chairs", 2.5, 1},
              {"variable", "glue", 1.5, 0},
              {"constraint", "hours", 4, 2},
              {"constraint", "balance", 1, 0}};
  for (const auto& expected : rows) {
    std::string name;
    double value = NAN;
    double dual = NAN;
    table >> text >> name >> value >> dual;
    EXPECT_EQ(text, expected.kind);
    EXPECT_EQ(name, expected.name);
    EXPECT_NEAR(value, expected.value, 1e-6);
    EXPECT_NEAR(dual, expected.dual, 1e-6);
  }
  EXPECT_FALSE(table >> text);
}

TEST_P(QpUsage, LosesNothingToItsSolutionFile) {
  const std::string model = saved(workshop);
  EXPECT_TRUE(run(model + " --solution " + model).ends_with(1, "other than a solution"));
  EXPECT_TRUE(run(model).reaches(20.5));
  EXPECT_TRUE(run("--solution " + quoted(folder() / "absent/x")).ends_with(1, "does not exist"));
  EXPECT_TRUE(run("--solution " + quoted(folder())).ends_with(1, "not the name of a file"));
  for (const char* const output : {" --solution -", " --solution /dev/stdout"}) {
    const example_run ran = run(model + output);
    EXPECT_TRUE(ran.reaches(20.5));
    EXPECT_TRUE(ran.says("\nconstraint\thours\t")) << ran.output;
  }
  const example_run full = run(model + " --solution /dev/full");
  EXPECT_TRUE(full.exit_status == 1 && full.errors.find("No space left") != std::string::npos);

  write(with_bounds(bowl(), 0, 1, 0));
  EXPECT_TRUE(
      run(quoted(folder()) + " --solution " + quoted(folder() / "x")).ends_with(2, "bounds"));
  EXPECT_FALSE(std::filesystem::exists(folder() / "x"));
}

TEST_P(QpUsage, TakesAToleranceAndATimeLimit) {
  const example_run loose = run("--tolerance 0.1");
  const example_run tight = run("--tolerance 1e-10 --time-limit 1000");
  EXPECT_TRUE(tight.reaches(27.0686481));
  EXPECT_NEAR(loose.number("objective"), 27.0686481, 2.7);
  EXPECT_LT(loose.number("iterations"), tight.number("iterations"));
  const example_run late = run("--time-limit 0");
  EXPECT_TRUE(late.ends_with(5, "the time limit was reached"));
  EXPECT_EQ(late.number("iterations"), 0);
}

TEST_P(QpUsage, NeedsNoPForALinearProgram) {
  write(with_row(bowl(), -inf, 1, 2, 3));
  std::filesystem::remove(folder() / "P.mtx");
  const example_run ran = run_in(folder());
  EXPECT_TRUE(ran.reaches(-6));
  EXPECT_TRUE(ran.says("there is no P.mtx")) << ran.output;
}

TEST_P(QpUsage, AcceptsRoundingNoiseInAGeneralP) {
  write(bowl());
  write("P", "general", 2, 2, {{0, 0, 1, 1}, {0, 1, 0, 1}, {1, 1e-17, -2e-17, 1}});
  EXPECT_TRUE(run_in(folder()).reaches(-10));
}

TEST_P(QpUsage, NamesTheMalformedFile) {
  const auto after = [&](auto spoil) {
    write(with_row(bowl(), 0, 1, 1, 1));
    spoil();
    return run_in(folder());
  };
  EXPECT_TRUE(after([&] { std::filesystem::remove(folder() / "u.mtx"); }).ends_with(1, "u.mtx"));
  EXPECT_TRUE(after([&] { std::ofstream{folder() / "A.mtx"} << "1 2\n"; }).ends_with(1, "A.mtx"));
  EXPECT_TRUE(after([&] { write("q", {1, 2, 3}); }).ends_with(1, "q.mtx: it is 3 x 1"));
  EXPECT_TRUE(after([&] { write("q", {1, inf}); }).ends_with(1, "q.mtx: the entry in row 2"));
  EXPECT_TRUE(after([&] { write("xl", {NAN, 0}); }).ends_with(1, "xl.mtx: the entry in row 1"));
  EXPECT_TRUE(after([&] {
                write("P", "general", 2, 2, with_hessian(bowl(), 2, 1, 2).p);
              }).ends_with(1, "P.mtx: it is not symmetric"));
  EXPECT_TRUE(run_in(folder() / "absent").ends_with(1, "No such file"));
}

TEST_P(QpUsage, ExplainsItsArguments) {
  const example_run help = run("--help");
  EXPECT_TRUE(help.exit_status == 0 && help.says("Usage: saddle_qp"));
  EXPECT_TRUE(run("--kkt=normal").ends_with(1, "--kkt does not take 'normal'"));
  EXPECT_TRUE(run("--kkt").ends_with(1, "--kkt"));
  for (const char* const tolerance : {"0", "1", "1e-6x", "0,001", "nan", "''"}) {
    EXPECT_TRUE(run(std::string{"--tolerance "} + tolerance).ends_with(1, "from 1e-14 to 0.1"));
  }
  EXPECT_TRUE(run("--time-limit -1").ends_with(1, "a number of seconds"));
  EXPECT_TRUE(run("--fast").ends_with(1, "unknown option"));
  EXPECT_TRUE(run("one two").ends_with(1, "one folder"));
  EXPECT_TRUE(run("--factor cudss").ends_with(1, "needs the CUDA executor"));
}

TEST_P(QpUsage, FailsIfItsOutputIsLost) {
  EXPECT_TRUE(run(">/dev/full").ends_with(1, "cannot write to standard output"));
  EXPECT_TRUE(run("--help >/dev/full").ends_with(1, "No space left"));
}

INSTANTIATE_TEST_SUITE_P(host, QpUsage, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(host, QpSolution, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(cuda, QpSolution, ::testing::Values("cuda"));

}  // namespace
}  // namespace saddle::test
