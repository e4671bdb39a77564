// saddle_power_flow's answers, against complex power balances and a graph search written anew here.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/example_program.hpp"

namespace saddle::test {
namespace {

using complex = std::complex<double>;
using voltages = std::vector<complex>;

/// What --output wrote.
struct written_study {
  struct bus {
    std::string kind;
    complex injected;
    double voltage;
  };

  struct line {
    std::size_t from;
    std::size_t to;
    complex series;
    complex shunt;
  };

  explicit written_study(const std::filesystem::path& path) {
    std::ifstream file{path};
    const auto next = [&] {
      double number = NAN;
      file >> number;
      return number;
    };
    for (std::string record; file >> record;) {
      if (record == "bus") {
        file >> record;
        buses.push_back({record, {next(), next()}, next()});
      } else if (record == "line") {
        lines.push_back({static_cast<std::size_t>(next()),
                         static_cast<std::size_t>(next()),
                         {next(), next()},
                         {0, next()}});
      } else if (const auto outage = static_cast<int>(next()); record == "solved") {
        for (std::size_t k = 0; k < buses.size(); ++k) {
          const double magnitude = next();
          solved[outage].push_back(std::polar(magnitude, next()));
        }
      } else {
        (record == "islanded" ? islanded : diverged).insert(outage);
      }
    }
  }

  [[nodiscard]] bool is_split_without(int outage) const {
    std::vector<std::size_t> least_reached(buses.size());
    for (std::size_t k = 0; k < buses.size(); ++k) {
      least_reached[k] = k;
    }
    for (bool changed = true; changed;) {
      changed = false;
      for (int k = 0; k < std::ssize(lines); ++k) {
        std::size_t& a = least_reached[lines[k].from];
        std::size_t& b = least_reached[lines[k].to];
        if (k != outage && a != b) {
          a = b = std::min(a, b);
          changed = true;
        }
      }
    }
    return std::ranges::max(least_reached) > 0;
  }

  /// The most by which a bus misses a power or a voltage that it is given.
  [[nodiscard]] double worst_miss(int outage) const {
    const voltages& v = solved.at(outage);
    voltages currents(v.size());
    for (int k = 0; k < std::ssize(lines); ++k) {
      if (const auto& [from, to, series, shunt] = lines[k]; k != outage) {
        currents[from] += series * (v[from] - v[to]) + shunt * v[from];
        currents[to] += series * (v[to] - v[from]) + shunt * v[to];
      }
    }
    double worst = 0;
    for (std::size_t k = 0; k < v.size(); ++k) {
      const complex surplus = v[k] * std::conj(currents[k]) - buses[k].injected;
      const double miss = buses[k].kind == "load" ? std::abs(surplus)
                          : buses[k].kind == "slack"
                              ? std::abs(v[k] - buses[k].voltage)
                              : std::hypot(surplus.real(), std::abs(v[k]) - buses[k].voltage);
      worst = std::isnan(miss) ? HUGE_VAL : std::max(worst, miss);
    }
    return worst;
  }

  [[nodiscard]] double lowest_load_voltage() const {
    double lowest = HUGE_VAL;
    for (const auto& [outage, v] : solved) {
      for (std::size_t k = 0; k < v.size(); ++k) {
        lowest = outage >= 0 && buses[k].kind == "load" ? std::min(lowest, std::abs(v[k])) : lowest;
      }
    }
    return lowest;
  }

  std::vector<bus> buses;
  std::vector<line> lines;
  std::map<int, voltages> solved;
  std::set<int> islanded;
  std::set<int> diverged;
};

class PowerFlowAnywhere : public example_test {
 protected:
  PowerFlowAnywhere() : example_test{"SADDLE_POWER_FLOW"} {}

  [[nodiscard]] bool lacks_device() const override {
    return run("10 --load 100").ends_with(1, "CUDA");
  }

  struct checked_run {
    example_run ran;
    written_study study;
  };

  [[nodiscard]] checked_run solve_and_check(const std::string& arguments) const {
    const auto path = folder() / "solutions";
    const checked_run done{run(arguments + " --output " + quoted(path)), written_study{path}};
    const auto& [ran, study] = done;
    EXPECT_EQ(ran.exit_status, 0) << ran.errors;
    EXPECT_TRUE(study.solved.contains(-1));
    for (int line = 0; line < std::ssize(study.lines); ++line) {
      EXPECT_EQ(study.solved.count(line) + study.islanded.count(line) + study.diverged.count(line),
                1U);
      EXPECT_EQ(study.islanded.contains(line), study.is_split_without(line)) << "line " << line;
    }
    for (const auto& [outage, v] : study.solved) {
      EXPECT_LT(study.worst_miss(outage), 2e-8) << "without line " << outage;
    }
    EXPECT_EQ(ran.number("solved"), study.solved.size() - 1);
    EXPECT_EQ(ran.number("islanded"), study.islanded.size());
    EXPECT_EQ(ran.number("diverged"), study.diverged.size());
    EXPECT_NEAR(ran.number("low voltage"), study.lowest_load_voltage(), 1e-4);
    return done;
  }
};

class PowerFlowOnHost : public PowerFlowAnywhere {};

TEST_P(PowerFlowAnywhere, SolvesEveryOutageThatIslandsNothingInOneBatch) {
  const auto [ran, study] = solve_and_check(on_host() ? "200" : "20");
  EXPECT_FALSE(study.islanded.empty());
  EXPECT_TRUE(study.diverged.empty());
  EXPECT_LE(ran.number("most steps"), 5);
  EXPECT_EQ(ran.number("batches"), 1);
  EXPECT_EQ(ran.number("captures"), on_host() ? 0 : 1);
}

TEST_P(PowerFlowAnywhere, TellsCasesThatDivergeFromIslands) {
  const auto [ran, study] = solve_and_check("20 --load 8");
  EXPECT_FALSE(study.diverged.empty());
  EXPECT_GT(study.solved.size(), study.diverged.size());
}

TEST_P(PowerFlowAnywhere, RepairsTheCasesThatTheSharedPivotsFail) {
  const auto [ran, study] = solve_and_check("10 --poor-pivots");
  EXPECT_GT(ran.number("repairs"), 0);
  EXPECT_TRUE(study.diverged.empty());
  EXPECT_EQ(ran.number("captures"), on_host() ? 0 : 1);
}

TEST_P(PowerFlowOnHost, SolvesGridsOfManySeedsAndSizes) {
  for (int seed = 0; seed < 12; ++seed) {
    const std::string arguments = std::to_string(10 + 9 * seed) + " --seed " + std::to_string(seed);
    EXPECT_TRUE(solve_and_check(arguments).study.diverged.empty()) << arguments;
  }
}

// Some of these cases pass the check with pivots so small that only refinement gives a sound step.
TEST_P(PowerFlowOnHost, PoorPivotsLoseNoCase) {
  EXPECT_TRUE(solve_and_check("100 --poor-pivots").study.diverged.empty());
}

TEST_P(PowerFlowOnHost, GivesTheSameBitsInSeveralBatchesWithinItsMemory) {
  const auto whole = solve_and_check("100");
  const auto parts = solve_and_check("100 --memory 2");
  EXPECT_GT(parts.ran.number("batches"), 1);
  EXPECT_LE(parts.ran.number("batch in MB"), 2);
  EXPECT_TRUE(parts.study.solved == whole.study.solved);
}

// A sanitizer needs terabytes of addresses. So does a preloaded simulator, which this run drops.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_P(PowerFlowOnHost, TakesSeveralBatchesWhereMemoryIsShort) {
  const example_run ran = run("500", "ulimit -v 100000; LD_PRELOAD= OMP_NUM_THREADS=1 ");
  EXPECT_EQ(ran.exit_status, 0) << ran.errors;
  EXPECT_TRUE(ran.says("The free memory allows"));
  EXPECT_LT(ran.number("batch in MB"), 77);
  EXPECT_EQ(ran.number("diverged"), 0);
}
#endif

TEST_P(PowerFlowOnHost, ReportsAnIntactGridWithNoSolutionAndBadArguments) {
  EXPECT_TRUE(run("30 --load 100").ends_with(5, "diverged on the intact grid"));
  EXPECT_TRUE(run("9").ends_with(1, "the number of buses, 10 to 20000"));
  EXPECT_TRUE(run("--load nan").ends_with(1, "--load takes 0 to 100, not 'nan'"));
  EXPECT_TRUE(run("--seed 1x").ends_with(1, "--seed takes"));
  EXPECT_TRUE(run("10 --output " + quoted(folder())).ends_with(1, "cannot write"));
  EXPECT_TRUE(run("10 --output --poor-pivots").ends_with(1, "a file, not '--poor-pivots'"));
}

INSTANTIATE_TEST_SUITE_P(host, PowerFlowOnHost, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(host, PowerFlowAnywhere, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(cuda, PowerFlowAnywhere, ::testing::Values("cuda"));

}  // namespace
}  // namespace saddle::test
