// saddle's main job on a generated problem: heating a plate to a target temperature, with bilinear
// finite elements on a square grid. The variables are the temperature y and the heat source u:
//
//     minimize  (y - target)' M (y - target) / 2 + cost u' M u / 2   subject to   K y - M u = 0

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <saddle/direct.hpp>
#include <saddle/kkt/augmented_matrix.hpp>
#include <saddle/sparse.hpp>
#ifdef __CUDACC__
#include <saddle/direct.cuh>
#include <saddle/sparse.cuh>
#endif

#include "example_support.hpp"

namespace {

using saddle::view;

template <saddle::executor Executor>
using matrix_on = saddle::csr_view<const double, saddle::space_of<Executor>>;

constexpr const char* help = R"(Usage: saddle_demo [ELEMENTS_PER_SIDE]

Assembles a stiffness matrix and a KKT matrix for a square plate, refreshes their
values, solves the KKT system, and times each step. The default is 256 elements
per side.
)";

/// What an element adds between a corner and itself, an adjacent corner, and the opposite one.
using couplings = std::array<double, 3>;

couplings stiffness(double conductivity) {
  return {conductivity * 4 / 6, -conductivity / 6, -conductivity * 2 / 6};
}

couplings mass(int side, double factor) {
  const double unit = factor / (36.0 * side * side);
  return {4 * unit, 2 * unit, unit};
}

/// Triplets as a finite-element code emits them: element by element, unsorted, with duplicates.
struct mesh_triplets {
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;

  void add_block(int side, const couplings& element, int first_row = 0, int first_column = 0) {
    for (int cell = 0; cell < side * side; ++cell) {
      const auto node = [&](int corner) {
        return (cell / side + corner / 2) * (side + 1) + cell % side + corner % 2;
      };
      for (int a = 0; a < 4; ++a) {
        for (int b = 0; b < 4; ++b) {
          rows.push_back(first_row + node(a));
          columns.push_back(first_column + node(b));
          values.push_back(element[(a ^ b) / 2 + (a ^ b) % 2]);
        }
      }
    }
  }

  template <saddle::executor Executor>
  [[nodiscard]] auto copy_to(const Executor& exec, int row_count, int column_count) const {
    return saddle::coo_matrix{
        exec, saddle::coo_view{row_count, column_count, view(rows), view(columns), view(values)}};
  }
};

template <saddle::executor Executor, class Work>
void step(const Executor& exec, std::string_view name, Work work, int runs = 3) {
  double best = example::milliseconds(exec, work);
  for (int run = 1; run < runs; ++run) {
    best = std::min(best, example::milliseconds(exec, work));
  }
  std::cout << "  " << std::left << std::setw(34) << name << std::right << std::setw(10) << best
            << " ms\n";
}

template <saddle::executor Executor>
void assemble_stiffness(const Executor& exec, int side) {
  using space = saddle::space_of<Executor>;
  const int nodes = (side + 1) * (side + 1);
  mesh_triplets steel;
  steel.add_block(side, stiffness(3));
  mesh_triplets copper;
  copper.add_block(side, stiffness(24));
  const auto triplets = steel.copy_to(exec, nodes, nodes);
  const auto new_values = saddle::to_buffer(exec, copper.values);

  std::cout << "\nStiffness matrix K, from " << triplets.triplet_count() << " triplets\n";
  saddle::csr_matrix<double, space> matrix;
  step(exec, "triplets to CSR", [&] { matrix = saddle::to_csr(exec, view(triplets)); });
  const double before = saddle::value_at(exec, view(matrix), 0, 0);

  saddle::assembly_plan<space> plan;
  step(exec, "plan from the indices", [&] { plan = {exec, triplets.pattern()}; });
  step(exec, "refresh with new values",
       [&] { plan.refresh(exec, view(new_values), matrix.values()); });
  std::cout << "  " << nodes << " x " << nodes << ", " << matrix.entry_count()
            << " entries; K(0,0) = " << before << ", then "
            << saddle::value_at(exec, view(matrix), 0, 0) << '\n';
}

/// The 2-norm of b - A x over that of b, from A's lower triangle and by a plain loop.
template <saddle::executor Executor>
double relative_residual(const Executor& exec, matrix_on<Executor> lower,
                         const std::vector<double>& x, const std::vector<double>& b) {
  const auto offsets = saddle::to_host(exec, lower.row_offsets());
  const auto columns = saddle::to_host(exec, lower.columns());
  const auto values = saddle::to_host(exec, lower.values());
  std::vector<double> r = b;
  for (int row = 0; row < lower.row_count(); ++row) {
    for (int k = offsets[row]; k < offsets[row + 1]; ++k) {
      r[row] -= values[k] * x[columns[k]];
      r[columns[k]] -= columns[k] == row ? 0 : values[k] * x[row];
    }
  }
  return std::sqrt(std::inner_product(r.begin(), r.end(), r.begin(), 0.0) /
                   std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
}

template <saddle::executor Executor>
void solve_kkt(const Executor& exec, matrix_on<Executor> lower) {
  const std::vector<double> ones(lower.row_count(), 1);
  const auto b = saddle::to_buffer(exec, ones);
  auto x = saddle::make_buffer<double>(exec, b.size());

  std::cout << "\nKKT system, by sparse LDL^T; each step is timed once\n";
  saddle::sparse_ldlt direct{exec};
  step(exec, "order and analyse", [&] { direct.analyse(exec, lower.pattern()); }, 1);
  step(exec, "factor", [&] { direct.factor(exec, lower); }, 1);
  step(exec, "solve", [&] { direct.solve(exec, view(b), view(x)); }, 1);

  const double residual = relative_residual(exec, lower, saddle::to_host(exec, x), ones);
  std::cout << "  " << direct.factor_entry_count() << " entries in L; " << direct.inertia().positive
            << " positive and " << direct.inertia().negative
            << " negative eigenvalues\n  relative residual " << std::scientific
            << std::setprecision(1) << residual << '\n';
  if (!(residual < 1e-12)) {
    throw std::runtime_error{"the solution is not accurate"};
  }
}

template <saddle::executor Executor>
void assemble_and_solve_kkt(const Executor& exec, int side) {
  constexpr double cost = 0.01;
  const int nodes = (side + 1) * (side + 1);
  const int variables = 2 * nodes;
  mesh_triplets objective;
  objective.add_block(side, mass(side, 1));
  objective.add_block(side, mass(side, cost), nodes, nodes);
  mesh_triplets constraints;
  constraints.add_block(side, stiffness(3));
  constraints.add_block(side, mass(side, -1), 0, nodes);
  const auto hessian = objective.copy_to(exec, variables, variables);
  const auto jacobian = constraints.copy_to(exec, nodes, variables);
  const auto barrier = saddle::to_buffer(exec, std::vector<double>(variables, 10));

  std::cout << "\nKKT matrix, lower triangle, from " << hessian.triplet_count() << " Hessian and "
            << jacobian.triplet_count() << " Jacobian triplets\n";
  const saddle::kkt::model_pattern model{hessian.pattern(), jacobian.pattern()};
  saddle::kkt::augmented_matrix<double, saddle::space_of<Executor>> kkt;
  step(exec, "plan from the indices",
       [&] { kkt = {exec, model, {.hessian = saddle::kkt::hessian_storage::full}}; });
  step(exec, "refresh with an iterate's values",
       [&] { kkt.refresh(exec, {hessian.values(), jacobian.values(), view(barrier)}); });
  const double before = saddle::value_at(exec, kkt.matrix(), 0, 0);

  step(exec, "change the regularization",
       [&] { kkt.regularize(exec, {.primal = 0.5, .dual = 0.25}); });
  std::cout << "  " << kkt.matrix().row_count() << " x " << kkt.matrix().column_count() << ", "
            << kkt.matrix().entry_count() << " entries; KKT(0,0) = " << before << ", then "
            << saddle::value_at(exec, kkt.matrix(), 0, 0) << '\n';
  solve_kkt(exec, kkt.matrix());
}

int run(const example::operands& given) {
  const int side = example::only_number(given, "the number of elements per side", {1, 4096}, 256);
  std::cout << std::fixed << std::setprecision(3);
  example::run_on(example::where::automatic, [side](const auto& exec, const std::string& name) {
    std::cout << "Running on " << name << ".\nA plate of " << side << " x " << side
              << " elements. Each time is the best of three.\n";
    assemble_stiffness(exec, side);
    assemble_and_solve_kkt(exec, side);
  });
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  return example::program{"saddle_demo", help}.run(argc, argv, run);
}
