// Fixing unknowns more than once, for the right-hand side alone, and with a repeated index.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <saddle/sparse.hpp>

#include "sparse/operations.hpp"

namespace saddle::test {
namespace {

class Fixing : public operation_test {
 protected:
  using matrix_type = csr_matrix<double, space>;

  [[nodiscard]] reference_matrix<> random_matrix() {
    reference_matrix<> matrix = with_whole_values(arrowhead_cells(order), random);
    matrix.entries[{0, order - 1}] = 7;  // A coupling that is never zero.
    return matrix;
  }

  [[nodiscard]] std::vector<double> expected_rhs(const reference_matrix<>& matrix,
                                                 const std::vector<double>& values,
                                                 double diagonal = 1) const {
    std::vector<double> x(order);
    for (std::size_t k = 0; k < fixed.size(); ++k) {
      x[fixed[k]] = values[k];
    }
    std::vector<double> rhs = matrix.times(x);
    std::ranges::transform(rhs, rhs.begin(), [](double moved) { return 1 - moved; });
    for (const int unknown : fixed) {
      rhs[unknown] = diagonal * x[unknown];
    }
    return rhs;
  }

  [[nodiscard]] fixing_plan<space> plan_for(const matrix_type& a) const {
    const auto listed = vector_of<int>(fixed);
    return {exec(), a.pattern(), view(listed)};
  }

  /// The right-hand side starts as ones.
  std::vector<double> apply(const fixing_plan<space>& plan, matrix_type& a,
                            const std::vector<double>& values, double diagonal = 1) const {
    const auto given = vector_of(values);
    auto rhs = vector_of(std::vector(order, 1.0));
    plan.apply(exec(), view(given), view(a), view(rhs), diagonal);
    return to_host(exec(), rhs);
  }

  std::vector<double> apply_to_rhs(const fixing_plan<space>& plan, const matrix_type& a,
                                   const std::vector<double>& values) const {
    const auto given = vector_of(values);
    auto rhs = vector_of(std::vector(order, 1.0));
    plan.apply_to_rhs(exec(), view(given), view(a), view(rhs));
    return to_host(exec(), rhs);
  }

  void expect_misuse(const fixing_plan<space>& plan, matrix_type& a,
                     const std::vector<double>& values, const char* message) const {
    if (on_cuda) {
      EXPECT_TRUE(std::isnan(apply(plan, a, values)[fixed[0]]));
    } else {
      EXPECT_TRUE(fails_with([&] { apply(plan, a, values); }, message));
    }
  }

  static constexpr int order = 9;
  std::vector<int> fixed{order - 1, 2};
};

TEST_F(Fixing, IsRightAfterAnySequenceOfRefreshesAndCalls) {
  std::vector<reference_matrix<>> meant;
  std::vector<matrix_type> matrices;
  std::vector<double> diagonals(3, 1.0);
  for (std::size_t k = 0; k < diagonals.size(); ++k) {
    meant.push_back(random_matrix());
    matrices.push_back(csr_of(exec(), meant.back()));
  }
  const auto plan = plan_for(matrices[0]);
  for (int step = 0; step < 60; ++step) {
    SCOPED_TRACE(step);
    const auto which = random.below(std::ssize(matrices));
    const auto values = whole_numbers(2, random);
    double& diagonal = diagonals[which];
    switch (random.below(4)) {
      case 0:
        meant[which] = random_matrix();
        overwrite(exec(), matrices[which].values(), meant[which].values());
        diagonal = 1;
        break;
      case 1:
        ASSERT_TRUE(same_numbers(apply_to_rhs(plan, matrices[which], values),
                                 expected_rhs(meant[which], values, diagonal)));
        break;
      default:
        diagonal = static_cast<double>(1 + random.below(2));
        ASSERT_TRUE(same_numbers(apply(plan, matrices[which], values, diagonal),
                                 expected_rhs(meant[which], values, diagonal)));
    }
  }
}

TEST_F(Fixing, TheRightHandSideAloneLeavesTheMatrix) {
  const auto matrix = random_matrix();
  const auto a = csr_of(exec(), matrix);
  EXPECT_TRUE(same_numbers(apply_to_rhs(plan_for(a), a, {2, 3}), expected_rhs(matrix, {2, 3})));
  EXPECT_TRUE(is_matrix(exec(), a, matrix));
}

TEST_F(Fixing, AChangeToTheFreePartKeepsTheCouplings) {
  const auto matrix = random_matrix();
  auto a = csr_of(exec(), matrix);
  const auto plan = plan_for(a);
  apply(plan, a, {1, 1});
  overwrite(exec(), a.values().subview(0, 1), {99});
  EXPECT_TRUE(same_numbers(apply(plan, a, {2, 3}), expected_rhs(matrix, {2, 3})));
}

TEST_F(Fixing, ACopyOfAClearedMatrixCannotPassForAWholeOne) {
  auto a = csr_of(exec(), random_matrix());
  const auto plan = plan_for(a);
  apply(plan, a, {1, 1});
  matrix_type copied{exec(), view(a)};
  expect_misuse(plan, copied, {2, 3}, "already cleared");
  expect_misuse(plan_for(copied), copied, {2, 3}, "already cleared");
}

TEST_F(Fixing, NorCanOneThatWasShiftedOrScaledSince) {
  auto a = csr_of(exec(), random_matrix());
  const auto plan = plan_for(a);
  apply(plan, a, {1, 1});
  diagonal_plan{exec(), a.pattern()}.shift(exec(), 1e-8, view(a));
  expect_misuse(plan, a, {2, 3}, "diagonal has changed");
  expect_misuse(plan, a, {2, 3}, "diagonal has changed");
}

TEST_F(Fixing, AFreshMatrixMayHaveCouplingsOfZero) {
  auto a = csr_of(exec(), random_matrix());
  const auto plan = plan_for(a);
  apply(plan, a, {1, 1});
  reference_matrix<> identity = random_matrix();
  for (auto& [at, value] : identity.entries) {
    value = at.first == at.second ? 1 : 0;
  }
  auto other = csr_of(exec(), identity);
  overwrite(exec(), a.values(), identity.values());
  EXPECT_TRUE(same_numbers(apply(plan, other, {2, 3}), expected_rhs(identity, {2, 3})));
  EXPECT_TRUE(same_numbers(apply(plan, a, {2, 3}), expected_rhs(identity, {2, 3})));
}

TEST_F(Fixing, AnUnknownMayBeRepeatedWithOneValue) {
  fixed.push_back(fixed[0]);
  const auto matrix = random_matrix();
  auto a = csr_of(exec(), matrix);
  const auto plan = plan_for(a);
  EXPECT_TRUE(same_numbers(apply(plan, a, {2, 3, 2}), expected_rhs(matrix, {2, 3, 2})));
  expect_misuse(plan, a, {2, 3, 4}, "fixed_values[0] and fixed_values[2] differ");
  EXPECT_TRUE(same_numbers(apply(plan, a, {5, 3, 5}), expected_rhs(matrix, {5, 3, 5})));
}

TEST_F(Fixing, BlocksMayBeFixedInPart) {
  for (const int size : {1, 2, 3, 5}) {
    SCOPED_TRACE(size);
    constexpr int nodes = 70;
    cell_list cells = scattered(nodes, nodes, 4 * nodes);
    std::vector<int> unknowns;
    std::vector<double> x(static_cast<std::size_t>(nodes * size));
    for (int k = 0; k < 12; ++k) {
      unknowns.push_back(static_cast<int>(random.below(std::ssize(x))));
      cells.add(unknowns.back() / size, unknowns.back() / size);
      x[unknowns.back()] = k + 1;
    }
    const reference_matrix<> blocks = with_whole_values(cells, random);
    const auto values = whole_numbers(std::ssize(blocks.entries) * size * size, random);

    std::vector<double> expected_values;
    std::vector<double> rhs(x.size(), 1.0);
    for (const auto& block : blocks.entries) {
      for (int k = 0; k < size * size; ++k) {
        const auto row = block.first.first * size + k / size;
        const auto column = block.first.second * size + k % size;
        const double value = values[expected_values.size()];
        rhs[row] = x[row] != 0 ? 2 * x[row] : rhs[row] - value * x[column];
        const double fixed_value = row == column ? 2 : 0;
        expected_values.push_back(x[row] != 0 || x[column] != 0 ? fixed_value : value);
      }
    }

    std::vector<double> held(unknowns.size());
    std::ranges::transform(unknowns, held.begin(), [&](int unknown) { return x[unknown]; });
    const auto structure = csr_of(exec(), blocks);
    auto stored = vector_of(values);
    const block_csr_view a{structure.pattern(), {size, size}, view(stored)};
    const auto listed = vector_of<int>(unknowns);
    const auto given = vector_of(held);
    const fixing_plan plan{exec(), a.pattern(), a.extent(), view(listed)};
    auto first = vector_of(std::vector(x.size(), 1.0));
    auto second = to_buffer(exec(), view(first));
    plan.apply(exec(), view(given), a, view(first), 2);
    plan.apply_to_rhs(exec(), view(given), a, view(second));
    EXPECT_TRUE(same_numbers(to_host(exec(), stored), expected_values));
    EXPECT_TRUE(same_numbers(to_host(exec(), first), rhs));
    EXPECT_TRUE(same_numbers(to_host(exec(), second), rhs));
  }
}

TEST_F(Fixing, BlocksMustBeSquareAndAsPlanned) {
  auto a = csr_of(exec(), random_matrix());
  const auto plan = [&](block_extent extent, const std::vector<int>& unknowns) {
    const auto listed = vector_of<int>(unknowns);
    return fixing_plan{exec(), a.pattern(), extent, view(listed)};
  };
  EXPECT_TRUE(fails_with([&] { plan({2, 3}, fixed); }, "must be square, but are 2 x 3"));
  EXPECT_TRUE(fails_with([&] { plan({0, 0}, fixed); }, "but is 0 x 0"));
  EXPECT_TRUE(fails_with([&] { plan({2, 2}, {17, 18}); }, "fixed[1] is 18"));
  EXPECT_TRUE(fails_with([&] { apply(plan({2, 2}, fixed), a, {2, 3}); },
                         "blocks of 1 x 1, but the plan was made for 2 x 2"));
}

TEST_F(Fixing, ThePlanDoesNotGrowWithTheFreePart) {
  const auto bytes_for = [&](int rows) {
    const auto a = csr_of(exec(), with_whole_values(with_row_lengths(index_list(rows, 3)), random));
    return plan_for(a).bytes();
  };
  EXPECT_LT(bytes_for(2000), bytes_for(20) + 100);
}

}  // namespace
}  // namespace saddle::test
