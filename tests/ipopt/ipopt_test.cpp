// The plug-in inside an unmodified Ipopt. SADDLE_IPOPT is the library's path, and before Ipopt 3.14
// its folder must be in LD_LIBRARY_PATH.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include <saddle/core.hpp>

#include "../../benchmarks/nlp/problems.hpp"
#include "../../examples/nlp/cart_pole.hpp"
#include "ipopt/heap.hpp"
#include "support/ipopt_driver.hpp"
#include "support/repeated_constraints.hpp"

namespace saddle::test {
namespace {

using any_problem = nlp::problem<host_executor>;
using swing_up = nlp::control_problem<nlp::cart_pole, host_executor>;
using configuration = std::function<void(ipopt_driver&)>;

const host_executor serial{1};

std::string library_path() {
  const char* const path = std::getenv("SADDLE_IPOPT");
  detail::require(path != nullptr, "SADDLE_IPOPT must be the path of libsaddle_ipopt.so");
  return path;
}

ipopt_driver with_saddle(any_problem& problem) {
  ipopt_driver ipopt{problem};
  if (IPOPT_VERSION_MAJOR > 3 || IPOPT_VERSION_MINOR >= 14) {
    ipopt.set("hsllib", library_path());
  }
  return ipopt.set("linear_solver", "ma27");
}

ipopt_driver with_mumps(any_problem& problem) {
  return ipopt_driver{problem}.set("linear_solver", "mumps");
}

void expect_same_optimum(const ipopt_outcome& found, const ipopt_outcome& expected) {
  ASSERT_TRUE(expected.is_optimal()) << expected.status;
  ASSERT_TRUE(found.is_optimal()) << found.status;
  EXPECT_NEAR(found.objective / expected.objective, 1, 1e-7);
  for (std::size_t k = 0; k < expected.x.size(); ++k) {
    ASSERT_NEAR(found.x.at(k), expected.x[k], 1e-4) << "variable " << k;
  }
}

/// Returns what Ipopt found with saddle.
ipopt_outcome expect_like_mumps(
    any_problem& problem, const configuration& configure = [](auto&) {}) {
  ipopt_driver ours = with_saddle(problem);
  ipopt_driver theirs = with_mumps(problem);
  configure(ours);
  configure(theirs);
  ipopt_outcome found = ours.solve();
  const ipopt_outcome expected = theirs.solve();
  expect_same_optimum(found, expected);
  EXPECT_LE(found.iterations, 2 + 1.2 * expected.iterations);
  return found;
}

// It comes first, because Ipopt 3.11 would itself keep the library loaded.
TEST(Ipopt, CannotUnloadTheLibrary) {
  void* const library = dlopen(library_path().c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  dlclose(library);
  EXPECT_NE(dlopen(library_path().c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST(Ipopt, ReachesTheOptimaThatItDoesWithMumps) {
  swing_up cart{serial, 60};
  bench::reacting_plate plate{12};
  bench::heated_boundary square{12, 2};
  bench::heated_boundary cube{5, 3};
  for (any_problem* const problem : std::vector<any_problem*>{&cart, &plate, &square, &cube}) {
    SCOPED_TRACE(problem->shape().variables());
    expect_like_mumps(*problem);
  }
}

TEST(Ipopt, WorksWithItsOtherMethodsAndMa27sOptions) {
  bench::reacting_plate plate{8};
  const std::vector<configuration> choices{
      [](ipopt_driver& ipopt) { ipopt.set("mu_strategy", "adaptive"); },
      [](ipopt_driver& ipopt) { ipopt.set("mehrotra_algorithm", "yes"); },
      [](ipopt_driver& ipopt) { ipopt.set("hessian_approximation", "limited-memory"); },
      [](ipopt_driver& ipopt) { ipopt.set("ma27_pivtol", 1e-4); },
      [](ipopt_driver& ipopt) {
        ipopt.set("ma27_liw_init_factor", 1.0).set("ma27_la_init_factor", 1.0);
      }};
  for (std::size_t k = 0; k < choices.size(); ++k) {
    SCOPED_TRACE(k);
    expect_like_mumps(plate, choices[k]);
  }
}

TEST(Ipopt, SurvivesDependentConstraints) {
  swing_up cart{serial, 60};
  repeated_constraints repeated_cart{std::make_unique<swing_up>(serial, 60), 7};
  expect_same_optimum(expect_like_mumps(repeated_cart), with_mumps(cart).solve());

  bench::reacting_plate plate{12};
  repeated_constraints repeated_plate{std::make_unique<bench::reacting_plate>(12), 2};
  expect_same_optimum(expect_like_mumps(repeated_plate), with_mumps(plate).solve());
}

TEST(Ipopt, ReturnsFromTheRestorationPhase) {
  swing_up cart{serial, 60};
  const ipopt_outcome found =
      expect_like_mumps(cart, [](ipopt_driver& ipopt) { ipopt.set("start_with_resto", "yes"); });
  EXPECT_GT(found.restoration_iterations, 0);
}

TEST(Ipopt, FindsInTheRestorationPhaseThatAProblemIsInfeasible) {
  swing_up too_few_pushes{serial, 5};
  const ipopt_outcome found = with_saddle(too_few_pushes).solve();
  EXPECT_EQ(found.status, Ipopt::Infeasible_Problem_Detected);
  EXPECT_GT(found.restoration_iterations, 0);
  EXPECT_EQ(with_mumps(too_few_pushes).solve().status, found.status);
}

TEST(Ipopt, StartsWarmEvenAfterManyOtherSolves) {
  swing_up cart{serial, 60};
  ipopt_driver ipopt = with_saddle(cart);
  const ipopt_outcome cold = ipopt.solve();
  ipopt.set("warm_start_init_point", "yes").set("warm_start_same_structure", "yes");
  ipopt.set("mu_init", 1e-6);
  bench::reacting_plate plate{3};
  std::vector<ipopt_driver> others;
  for (const int between : {0, 10}) {
    while (std::ssize(others) < between) {
      ASSERT_TRUE(others.emplace_back(with_saddle(plate)).solve().is_optimal());
    }
    const ipopt_outcome warm = ipopt.solve();
    expect_same_optimum(warm, cold);
    EXPECT_LT(warm.iterations, cold.iterations / 2);
  }
}

TEST(Ipopt, TwoThreadsGiveTheBitsOfOne) {
  const auto solve_many = [](int stages) {
    std::vector<std::vector<double>> solutions(5);
    for (std::vector<double>& x : solutions) {
      swing_up cart{serial, stages++};
      const ipopt_outcome found = with_saddle(cart).solve();
      EXPECT_TRUE(found.is_optimal());
      x = found.x;
    }
    return solutions;
  };
  // These come first, because Ipopt 3.11 takes no lock to load the library.
  const auto first_alone = solve_many(50);
  const auto second_alone = solve_many(60);
  auto first = std::async(std::launch::async, solve_many, 50);
  auto second = std::async(std::launch::async, solve_many, 60);
  EXPECT_EQ(first.get(), first_alone);
  EXPECT_EQ(second.get(), second_alone);
}

TEST(Ipopt, MemoryIsFlatOverAThousandSolves) {
  bench::reacting_plate plate{3};
  long early = 0;
  for (int k = 0; k < 1000; ++k) {
    ASSERT_TRUE(with_saddle(plate).solve().is_optimal());
    early = k == 100 ? heap_bytes() : early;
  }
  EXPECT_LT(heap_bytes() - early, 50'000);
}

}  // namespace
}  // namespace saddle::test
