// saddle_nlp's answers, against the conditions for an optimum of a model that is written anew here.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <fstream>
#include <iterator>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "support/example_program.hpp"

namespace saddle::test {
namespace {

using numbers = std::vector<double>;
using complex = std::complex<double>;

constexpr std::size_t states = 4;
constexpr std::size_t inputs = 5;
constexpr std::array<double, inputs> limits{0.8, HUGE_VAL, HUGE_VAL, HUGE_VAL, 12};

/// The equations of motion, as a mass matrix and forces, solved by Cramer's rule.
std::array<complex, states> rates(const complex* at) {
  constexpr double cart = 1;
  constexpr double pole = 0.3;
  constexpr double length = 0.5;
  const complex coupling = pole * length * std::cos(at[1]);
  const complex push = at[4] + pole * length * at[3] * at[3] * std::sin(at[1]);
  const complex torque = -pole * 9.81 * length * std::sin(at[1]);
  const double inertia = pole * length * length;
  const complex determinant = (cart + pole) * inertia - coupling * coupling;
  return {at[2], at[3], (inertia * push - coupling * torque) / determinant,
          ((cart + pole) * torque - coupling * push) / determinant};
}

/// What --output wrote.
class solution {
 public:
  solution(std::size_t stages, const numbers& all) : stages_{stages} {
    auto part = [next = all.begin()](std::size_t count) mutable {
      const auto first = next;
      std::advance(next, count);
      return numbers(first, next);
    };
    x_ = part(stages * inputs + states);
    y_ = part(stages * states);
    lower_z_ = part(x_.size());
    upper_z_ = part(x_.size());
  }

  static std::size_t size_for(std::size_t stages) {
    return 3 * (stages * inputs + states) + stages * states;
  }

  [[nodiscard]] const numbers& x() const { return x_; }

  [[nodiscard]] double objective() const {
    const std::vector<complex> x(x_.begin(), x_.end());
    double sum = 0;
    for (std::size_t stage = 0; stage < stages_; ++stage) {
      sum += cost(x, stage).real();
    }
    return sum;
  }

  void expect_feasible() const {
    const std::vector<complex> x(x_.begin(), x_.end());
    for (std::size_t stage = 0; stage < stages_; ++stage) {
      for (const complex defect : defects(x, stage)) {
        ASSERT_LE(std::abs(defect), 1e-8) << "stage " << stage;
      }
    }
    EXPECT_EQ(numbers(x_.begin(), x_.begin() + states), numbers(states));
    EXPECT_EQ(numbers(x_.end() - states, x_.end()), (numbers{0, std::numbers::pi, 0, 0}));
  }

  /// A step along the imaginary axis gives a derivative with no cancellation.
  void expect_stationary() const {
    constexpr double step = 1e-30;
    std::vector<complex> x(x_.begin(), x_.end());
    for (std::size_t j = states; j < x.size() - states; ++j) {
      x[j].imag(step);
      const std::size_t stage = j / inputs;
      const complex change = lagrangian(x, stage) + (stage > 0 ? lagrangian(x, stage - 1) : 0);
      ASSERT_NEAR(change.imag() / step, lower_z_[j] - upper_z_[j], 1e-6) << "variable " << j;
      x[j].imag(0);
    }
  }

  [[nodiscard]] bool presses_on_a_bound() const {
    return std::max(std::ranges::max(lower_z_), std::ranges::max(upper_z_)) > 1e-3;
  }

  void expect_complementary() const {
    for (std::size_t j = 0; j < x_.size(); ++j) {
      const double limit = limits[j % inputs];
      for (const auto& [gap, z] :
           {std::pair{limit + x_[j], lower_z_[j]}, std::pair{limit - x_[j], upper_z_[j]}}) {
        EXPECT_TRUE(gap > 0 && (z == 0 || (z > 0 && gap * z < 1e-7))) << "variable " << j;
      }
    }
  }

 private:
  static complex cost(const std::vector<complex>& x, std::size_t stage) {
    const complex* const at = &x[stage * inputs];
    return at[4] * at[4] / 20.0 + 1.0 + std::cos(at[1]);
  }

  [[nodiscard]] std::array<complex, states> defects(const std::vector<complex>& x,
                                                    std::size_t stage) const {
    const complex* const at = &x[stage * inputs];
    std::array<complex, states> found = rates(at);
    for (std::size_t i = 0; i < states; ++i) {
      found[i] = at[i] + 2.0 / static_cast<double>(stages_) * found[i] - at[inputs + i];
    }
    return found;
  }

  [[nodiscard]] complex lagrangian(const std::vector<complex>& x, std::size_t stage) const {
    complex sum = cost(x, stage);
    const std::array<complex, states> found = defects(x, stage);
    for (std::size_t i = 0; i < states; ++i) {
      sum += y_[stage * states + i] * found[i];
    }
    return sum;
  }

  std::size_t stages_;
  numbers x_, y_, lower_z_, upper_z_;
};

class Nlp : public example_test {
 protected:
  struct answer {
    example_run ran;
    solution found;
  };

  Nlp() : example_test{"SADDLE_NLP"} {}

  [[nodiscard]] bool lacks_device() const override {
    return run("20 --executor cuda").ends_with(1, "CUDA");
  }

  /// A file of the wrong length fails the test, and gives zeros.
  [[nodiscard]] answer solve(std::size_t stages, const std::string& flags = "") const {
    const auto path = folder() / "solution";
    const example_run ran = run(std::to_string(stages) + " --output " + quoted(path) + " " + flags);
    std::ifstream file{path};
    numbers all{std::istream_iterator<double>{file}, {}};
    EXPECT_EQ(all.size(), solution::size_for(stages)) << ran.output << ran.errors;
    all.resize(solution::size_for(stages));
    return {ran, {stages, all}};
  }

  static void expect_optimal(const answer& given) {
    EXPECT_TRUE(given.ran.reaches(given.found.objective()));
    given.found.expect_feasible();
    given.found.expect_stationary();
    given.found.expect_complementary();
    EXPECT_GT(given.ran.number("corrections"), 0);
    EXPECT_GT(given.ran.number("factorisations"), given.ran.number("iterations"));
  }
};

class NlpOnCuda : public Nlp {};

TEST_P(Nlp, MeetsTheConditionsForAnOptimum) {
  for (const std::size_t stages : {20, 33, 100, 257, 1000}) {
    SCOPED_TRACE(stages);
    const answer given = solve(stages);
    expect_optimal(given);
    EXPECT_TRUE(stages < 100 || given.found.presses_on_a_bound());
  }
}

TEST_P(Nlp, GoesOnAfterReplans) {
  const answer given = solve(100, "--replan");
  expect_optimal(given);
  EXPECT_GE(given.ran.number("replans"), 3);
}

// A saddle point would meet those conditions too. The optimum is that found by Ipopt.
TEST_P(Nlp, FindsTheKnownMinimum) {
  EXPECT_TRUE(run("500").reaches(1274.91538));
}

TEST_P(Nlp, ExplainsItsArguments) {
  EXPECT_TRUE(run("--help").says("Usage: saddle_nlp"));
  for (const char* const bad : {"19", "1000001", "50x", "50 60"}) {
    EXPECT_TRUE(run(bad).ends_with(1, "the number of stages, 20 to 1000000")) << bad;
  }
  EXPECT_TRUE(run("20 --output").ends_with(1, "the name of a file"));
  EXPECT_TRUE(run("20 --output " + quoted(folder())).ends_with(1, "cannot write to"));
}

TEST_P(NlpOnCuda, ReplaysAGraphAndAgreesWithTheHost) {
  constexpr std::size_t stages = 100;
  const answer device = solve(stages);
  const answer host = solve(stages, "--executor host");
  expect_optimal(device);
  EXPECT_TRUE(device.ran.says("on the GPU") && host.ran.says("on the host"));
  for (std::size_t j = 0; j < host.found.x().size(); ++j) {
    ASSERT_NEAR(device.found.x()[j], host.found.x()[j], 1e-6) << "variable " << j;
  }
  EXPECT_GE(device.ran.number("captures"), 1);
  EXPECT_LE(device.ran.number("captures"), 1 + device.ran.number("replans"));
}

// A stale graph would show as a search at every factorisation.
TEST_P(NlpOnCuda, CapturesAgainAfterEachReplan) {
  const answer given = solve(40, "--replan");
  expect_optimal(given);
  EXPECT_GE(given.ran.number("captures"), 3);
  EXPECT_LE(given.ran.number("replans"), 1 + given.ran.number("factorisations") / 5);
}

INSTANTIATE_TEST_SUITE_P(host, Nlp, ::testing::Values("host"));
INSTANTIATE_TEST_SUITE_P(cuda, NlpOnCuda, ::testing::Values("cuda"));

}  // namespace
}  // namespace saddle::test
