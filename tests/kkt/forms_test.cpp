// Every form gives the step of the full Newton system.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <saddle/kkt.hpp>

#include "kkt/newton_case.hpp"
#include "support/compiled_batched.hpp"
#include "support/counting_resource.hpp"
#include "support/resource_checks.hpp"

namespace saddle::test {
namespace {

namespace form = kkt::form;

/// Reduces, solves each matrix serially and recovers. Returns the steps.
template <class Executor, class System, class T = typename System::value_type>
std::vector<T> steps_through(const Executor& exec, const System& system, const numbers& rhs,
                             kkt::triangle stored, double tolerance) {
  const auto given = converted<T>(exec, rhs);
  const size_type order = system.order();
  auto reduced = make_buffer<T>(exec, system.scenario_count() * order);
  system.reduce(exec, system.split(view(given)), view(reduced));
  const auto sides = to_host(exec, reduced);
  numbers solutions;
  for (size_type scenario = 0; scenario < system.scenario_count(); ++scenario) {
    const auto first = sides.begin() + scenario * order;
    const numbers own = solved(matrix_of(exec, system, scenario, stored), {first, first + order});
    solutions.insert(solutions.end(), own.begin(), own.end());
  }
  const auto solution = converted<T>(exec, solutions);
  auto step = make_buffer<T>(exec, system.vector_size());
  system.recover(exec, system.split(view(given)), view(solution), system.split(view(step)));

  auto product = make_buffer<T>(exec, system.vector_size());
  system.multiply(exec, system.split(view(step)), system.split(view(product)));
  numbers read = rhs;
  std::ranges::replace_if(read, [](double value) { return std::isnan(value); }, 0);
  EXPECT_TRUE(close_to(to_host(exec, product), read, tolerance)) << ", in the Newton product";
  return to_host(exec, step);
}

template <class Form, class T = double, class Index = std::int32_t, class Offset = Index>
void expect_random_steps(const executor_type& exec, int problems, double tolerance) {
  constexpr bool normal = std::same_as<Form, form::normal>;
  poisoned_resource memory;
  const executor_type on = with_resource(exec, memory);
  for (int seed = 0; seed < problems; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_source random{static_cast<std::uint64_t>(seed)};
    plain_problem problem = draw_problem(random, normal);
    problem.lifted = std::same_as<Form, form::lifted>;
    const bool convex = normal || seed % 2 == 0 || std::same_as<T, float>;
    const kkt::options how{.hessian = static_cast<kkt::hessian_storage>(random.below(4)),
                           .output = static_cast<kkt::triangle>(random.below(3)),
                           .base = static_cast<index_base>(random.below(2)),
                           .skip_negative = random.below(2) == 0,
                           .scenarios = 1 + 2 * random.below(2)};
    const plain_problem given = declared(problem, how);
    std::vector<plain_iterate> iterates;
    std::vector<numbers> sides;
    std::vector<numbers> steps;
    for (size_type scenario = 0; scenario < how.scenarios; ++scenario) {
      iterates.push_back(draw_iterate(problem, random, convex ? 0.02 : 3));
      sides.push_back(iterates.back().rhs);
      steps.push_back(full_newton_step(problem, iterates.back()));
      iterates.back().hessian.resize(given.hessian.size(), never_read);
    }

    Form chosen{};
    if constexpr (requires { chosen.longest_row; }) {
      chosen.longest_row = seed % 3 == 0 ? kkt::any_length : random.below(3);
    }
    auto system = plan_system<Form, T, Index, Offset>(on, chosen, given, how);
    // Each call's arrays are spoiled as soon as it has been made.
    const auto with_arrays = [&](const auto& call) {
      uploaded_iterates<T> at{on, iterates};
      call(at);
      at.spoil(on);
    };
    const auto step = [&] {
      return steps_through(on, system, part_by_part(problem, sides), how.output, tolerance);
    };
    with_arrays([&](const auto& at) { system.refresh(on, at.iterate(), at.shifts()); });
    const auto refreshed = to_host(on, system.values());
    const auto first_step = step();
    EXPECT_TRUE(close_to(first_step, part_by_part(problem, steps), tolerance));

    with_arrays(
        [&](const auto& at) { system.refresh(on, at.iterate(), {.primal = 7, .dual = 3}); });
    system.regularize(on, {.primal = 100});
    with_arrays([&](const auto& at) { system.regularize(on, at.shifts()); });
    EXPECT_TRUE(same_bits(to_host(on, system.values()), refreshed));
    EXPECT_TRUE(same_bits(step(), first_step));
    if (convex) {
      const auto [positive, negative] = pivot_signs(matrix_of(on, system, 0, how.output));
      EXPECT_TRUE(system.expected_inertia() == (kkt::inertia{positive, negative, 0}));
    }
  }
}

template <class Form>
class Forms : public executor_test {};

using every_form = ::testing::Types<form::augmented, form::slack_free, form::unreduced,
                                    form::scaled, form::condensed, form::lifted, form::penalized,
                                    form::normal, form::dense_augmented, form::dense_condensed>;
TYPED_TEST_SUITE(Forms, every_form);

TYPED_TEST(Forms, GiveTheFullStepOnRandomProblems) {
  expect_random_steps<TypeParam>(this->exec(), on_cuda ? 30 : 300, 1e-9);
}

TYPED_TEST(Forms, GiveTheDualResidualAndTheTransposedProduct) {
  const executor_type& on = this->exec();
  for (int seed = 0; seed < (on_cuda ? 6 : 60); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    random_source random{static_cast<std::uint64_t>(seed)};
    plain_problem problem = draw_problem(random, true);
    problem.lifted = std::same_as<TypeParam, form::lifted>;
    std::vector<plain_iterate> iterates;
    numbers gradients;
    numbers ys;
    numbers residuals;
    numbers products;
    const auto append = [](numbers& all, const numbers& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    for (int scenario = 0; scenario < 2; ++scenario) {
      plain_iterate at = iterates.emplace_back(draw_iterate(problem, random, 1));
      // The right-hand side is NaN for a fixed variable.
      const numbers gradient(at.rhs.begin(), at.rhs.begin() + problem.hessian.rows);
      const auto first_dual = at.rhs.begin() + problem.primals();
      const numbers y(first_dual, first_dual + problem.jacobian.rows);
      append(gradients, gradient);
      append(ys, y);
      append(residuals, dual_residual_of(problem, at, gradient, y));
      at.lower_multiplier = at.upper_multiplier = numbers(problem.primals());
      append(products, dual_residual_of(problem, at, numbers(gradient.size()), y));
    }

    auto system = plan_system(on, TypeParam{}, problem, {.scenarios = 2});
    const uploaded_iterates<double> at{on, iterates};
    const auto gradient = converted<double>(on, gradients);
    const auto y = converted<double>(on, ys);
    auto result = make_buffer<double>(on, std::ssize(residuals));
    system.refresh(on, at.iterate(), at.shifts());
    system.dual_residual(on, view(gradient), view(y), at.iterate().lower_multiplier,
                         at.iterate().upper_multiplier, view(result));
    EXPECT_TRUE(close_to(to_host(on, result), residuals, 1e-14));
    system.multiply_transposed(on, view(y), view(result));
    EXPECT_TRUE(close_to(to_host(on, result), products, 1e-14));
  }
}

TYPED_TEST(Forms, GiveTheExactCase) {
  auto [problem, values] = exact_case();
  numbers step{1, 2, -1, 3, -4, 2, 0, 4, -2, 0, 0};
  // These two forms solve a nearby problem: one with a diagonal Hessian, or with no equality.
  if constexpr (std::same_as<TypeParam, form::normal>) {
    problem.hessian.cells[1] = {0, 0};
    step = full_newton_step(problem, values);
  } else if constexpr (std::same_as<TypeParam, form::lifted>) {
    problem.lifted = true;
    random_source random{1};
    values = draw_iterate(problem, random, 1);
    std::ranges::fill(values.delta, 0);
    step = full_newton_step(problem, values);
  }
  auto system = plan_system(this->exec(), TypeParam{}, problem);
  const uploaded_iterates<double> at{this->exec(), {values}};
  system.refresh(this->exec(), at.iterate(), at.shifts());
  EXPECT_TRUE(close_to(steps_through(this->exec(), system, values.rhs, kkt::triangle::lower, 1e-11),
                       step, 1e-12));
}

/// The worked case, as far as the form can take it.
template <class Form>
plain_problem small_problem() {
  plain_problem problem = exact_case().first;
  if (std::same_as<Form, form::normal>) {
    problem.hessian.cells[1] = {0, 0};
  }
  problem.lifted = std::same_as<Form, form::lifted>;
  return problem;
}

TYPED_TEST(Forms, KeepEveryKindOfShift) {
  const executor_type& on = this->exec();
  const plain_problem problem = small_problem<TypeParam>();
  random_source random{7};
  std::vector iterates{draw_iterate(problem, random, 0.02), draw_iterate(problem, random, 0.02)};
  auto system = plan_system(on, TypeParam{}, problem, {.scenarios = 2});
  const uploaded_iterates<double> at{on, iterates};
  system.refresh(on, at.iterate(), at.shifts());

  const numbers amounts{0.5, 0.75, 1, 1.25};
  enum kind : std::uint8_t { by_row, number, by_scenario, view_of_one };
  for (const kind given : {by_row, number, by_scenario, view_of_one}) {
    SCOPED_TRACE(::testing::Message() << "kind " << int{given});
    auto array = converted<double>(on, amounts);
    const auto shift = [&](size_type rows) -> kkt::shift<double, space> {
      if (given == number) {
        return amounts[0];
      }
      if (given == by_scenario) {
        return kkt::per_scenario{view(array).subview(0, 2)};
      }
      return view(array).subview(0, given == by_row ? rows : 1);
    };
    system.regularize(on, {shift(problem.primals()), shift(problem.jacobian.rows)});
    overwrite(on, view(array), numbers(4, never_read));

    std::vector<numbers> steps;
    for (std::size_t scenario = 0; scenario < 2; ++scenario) {
      for (numbers* diagonal : {&iterates[scenario].rho, &iterates[scenario].delta}) {
        for (std::size_t row = 0; row < diagonal->size(); ++row) {
          (*diagonal)[row] = amounts[given == by_row ? row : given == by_scenario ? scenario : 0];
        }
      }
      steps.push_back(full_newton_step(problem, iterates[scenario]));
    }
    const numbers rhs = part_by_part(problem, {iterates[0].rhs, iterates[1].rhs});
    EXPECT_TRUE(close_to(steps_through(on, system, rhs, kkt::triangle::lower, 1e-9),
                         part_by_part(problem, steps), 1e-9));
  }
}

TYPED_TEST(Forms, GiveTheSameStepInLessMemoryWithoutMultiply) {
  counting_resource<space> counter{this->exec().resource()};
  const executor_type counted = this->exec_with(counter);
  const executor_type& on = this->exec();
  const plain_problem problem = small_problem<TypeParam>();
  random_source random{8};
  const plain_iterate values = draw_iterate(problem, random, 0.02);
  const uploaded_iterates<double> at{on, {values}};
  const auto rhs = converted<double>(on, values.rhs);

  auto lean = plan_system(counted, TypeParam{}, problem, {.omit_multiply = true});
  const auto whole = plan_system(counted, TypeParam{}, problem);
  EXPECT_LT(lean.bytes(), whole.bytes());
  EXPECT_EQ(lean.bytes() + whole.bytes(), counter.live_bytes());

  auto reduced = make_buffer<double>(on, lean.order());
  auto step = make_buffer<double>(on, lean.vector_size());
  lean.refresh(on, at.iterate(), at.shifts());
  lean.reduce(on, lean.split(view(rhs)), view(reduced));
  overwrite(on, view(reduced),
            solved(matrix_of(on, lean, 0, kkt::triangle::lower), to_host(on, reduced)));
  lean.recover(on, lean.split(view(rhs)), view(reduced), lean.split(view(step)));
  EXPECT_TRUE(fails_with([&] { lean.multiply(on, lean.split(view(rhs)), lean.split(view(step))); },
                         "kkt::newton_system::multiply", "omit_multiply"));
  EXPECT_TRUE(fails_with(
      [&] {
        lean.multiply_transposed(on, lean.split(view(rhs)).dual, lean.split(view(step)).primal);
      },
      "multiply_transposed", "omit_multiply"));
  EXPECT_TRUE(close_to(to_host(on, step), full_newton_step(problem, values), 1e-9));
}

TYPED_TEST(Forms, RefuseAnUpperTriangleThatIsDeclaredFull) {
  plain_problem problem = exact_case().first;
  problem.hessian.cells[1] = {0, 1};
  for (const kkt::triangle output :
       {kkt::triangle::lower, kkt::triangle::upper, kkt::triangle::full}) {
    const kkt::options how{
        .hessian = kkt::hessian_storage::full, .output = output, .base = index_base::one};
    EXPECT_TRUE(fails_with([&] { plan_system(this->exec(), TypeParam{}, problem, how); },
                           "Hessian triplet 1 is at (1, 2), and none is at (2, 1)"));
  }
}

TYPED_TEST(Forms, SurviveEachFailedAllocation) {
  const plain_problem problem = small_problem<TypeParam>();
  expect_survives_each_failed_allocation(this->exec(), [&](const executor_type& on) {
    plan_system(on, TypeParam{}, problem, {.scenarios = 2});
  });
}

/// Enough terms for the tiled fold and its long runs, and more scenarios than share a host group.
TYPED_TEST(Forms, ScenariosHaveTheBitsOfSingleSystems) {
  random_source random{5};
  plain_problem problem{{4, 4}, {kkt::dense_formulation<TypeParam> ? 30 : 1100, 4}};
  problem.lifted = std::same_as<TypeParam, form::lifted>;
  problem.variable_lower = {0, 0, -1, -no_bound};
  problem.variable_upper = {1, no_bound, -1, no_bound};
  problem.hessian.add(1, 1, 1100);
  for (std::int64_t row = 0; row < problem.jacobian.rows; ++row) {
    problem.jacobian.add(row, std::same_as<TypeParam, form::normal> && row > 20 ? 2 : 0);
    problem.constraint_lower.push_back(0);
    problem.constraint_upper.push_back(row % 50 == 0 ? 0 : 1);
  }
  problem.jacobian.add(3, 3, 1100);
  std::vector<plain_iterate> iterates(9);
  std::ranges::generate(iterates, [&] { return draw_iterate(problem, random, 1e-4); });

  const auto results = [&](const std::vector<plain_iterate>& some) {
    auto system = plan_system(this->exec(), TypeParam{}, problem, {.scenarios = std::ssize(some)});
    const uploaded_iterates<double> at{this->exec(), some};
    system.refresh(this->exec(), at.iterate(), at.shifts());
    std::vector<numbers> sides(some.size());
    std::ranges::transform(some, sides.begin(), &plain_iterate::rhs);
    const auto rhs = converted<double>(this->exec(), part_by_part(problem, sides));
    auto reduced = make_buffer<double>(this->exec(), std::ssize(some) * system.order());
    system.reduce(this->exec(), system.split(view(rhs)), view(reduced));
    const auto last = [&](array_view<const double, space> all) {
      const size_type each = all.size() / std::ssize(some);
      return to_host(this->exec(), all.subview(all.size() - each, each));
    };
    return std::pair{last(system.values()), last(view(reduced))};
  };
  const auto together = results(iterates);
  const auto alone = results({iterates.back()});
  EXPECT_TRUE(same_bits(together.first, alone.first));
  EXPECT_TRUE(same_bits(together.second, alone.second));
}

// The CUDA kernels are the same templates for these types, and slow to compile.
#ifndef __CUDACC__
class OtherTypes : public executor_test {};

TEST_F(OtherTypes, GiveTheFullStep) {
  expect_random_steps<form::scaled, float, std::int32_t, std::int64_t>(exec(), 30, 1e-3);
  expect_random_steps<form::condensed, double, std::int64_t>(exec(), 30, 1e-9);
}
#endif

}  // namespace
}  // namespace saddle::test
