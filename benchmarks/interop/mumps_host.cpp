// The linear algebra of an interior-point run by `mumps_solver`, beside the same MUMPS driven with
// Ipopt's defaults. The problem is the optimal control of Poisson's equation on a grid. Rows are
// named ROUTE/DIMENSIONS/SIDE/FREE, where FREE is 1 if only the controls have bounds.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include <saddle/interop/mumps.hpp>
#include <saddle/sparse.hpp>

#include "support/peer_blas.hpp"
#include "support/registered_rows.hpp"

namespace saddle::bench {
namespace {

constexpr int iterations = 10;

/// The lower triangle of each iteration's KKT matrix. The barrier spreads as the run goes on.
class control_run {
 public:
  explicit control_run(const benchmark::State& state) {
    const size_type dimensions = state.range(0);
    const size_type side = state.range(1);
    const bool states_are_free = state.range(2) != 0;
    const int nodes = static_cast<int>(std::pow(side, dimensions));
    const double area = 1 / static_cast<double>(side * side);
    for (int k = 0; k < 3 * nodes; ++k) {
      add(k, k, 0);
    }
    for (int k = 0; k < nodes; ++k) {
      add(2 * nodes + k, k, 2 * static_cast<double>(dimensions));
      add(2 * nodes + k, nodes + k, -area);
      for (int stride = 1; stride < nodes; stride *= static_cast<int>(side)) {
        if (k / stride % side > 0) {
          add(2 * nodes + k, k - stride, -1);
          add(2 * nodes + k - stride, k, -1);
        }
      }
    }
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const double mu = std::pow(10, -iteration);
      std::minstd_rand random;
      for (int k = 0; k < 2 * nodes; ++k) {
        const double barrier = random() % 5 == 0 ? 1 / mu : mu;
        values_[k] = states_are_free && k < nodes ? 1e-3 * area : area + barrier;
      }
      const coo_view triplets{3 * size_type{nodes}, 3 * size_type{nodes}, view(rows_),
                              view(columns_), view(values_)};
      matrices.push_back(to_csr(host_executor{1}, triplets));
    }
  }

  /// Fails the row unless `x` solves the last system, whose right-hand side is all ones.
  void check(benchmark::State& state, const std::vector<double>& x) const {
    std::vector<double> residuals(x.size(), 1);
    std::vector<double> bounds(x.size(), 1);
    const auto subtract = [&](int row, double term) {
      residuals[row] -= term;
      bounds[row] += std::fabs(term);
    };
    for (std::size_t k = 0; k < values_.size(); ++k) {
      subtract(rows_[k], values_[k] * x[columns_[k]]);
      if (rows_[k] != columns_[k]) {
        subtract(columns_[k], values_[k] * x[rows_[k]]);
      }
    }
    const double allowed = 1e-10 * std::ranges::max(bounds);
    if (!std::isfinite(allowed) ||
        !std::ranges::all_of(residuals, [&](double r) { return std::fabs(r) <= allowed; })) {
      state.SkipWithError("the result is wrong");
    }
  }

  std::vector<csr_matrix<double, host_space>> matrices;

 private:
  void add(int row, int column, double value) {
    rows_.push_back(row);
    columns_.push_back(column);
    values_.push_back(value);
  }

  std::vector<int> rows_;
  std::vector<int> columns_;
  std::vector<double> values_;
};

void saddle_defaults(benchmark::State& state) {
  const control_run run{state};
  const host_executor exec{1};
  const std::vector<double> rhs(run.matrices[0].row_count(), 1);
  std::vector<double> x(rhs.size());
  for ([[maybe_unused]] const auto repetition : state) {
    mumps_solver solver;
    solver.analyse(exec, run.matrices[0].pattern());
    for (const auto& matrix : run.matrices) {
      solver.factor(exec, view(matrix));
      solver.solve(exec, view(rhs), view(x));
    }
    state.counters["delayed"] = static_cast<double>(solver.statistics().delayed_pivots);
  }
  run.check(state, x);
}

/// Ipopt refines every step at least once. Only that one refinement is counted here.
void ipopt_defaults(benchmark::State& state) {
  const control_run run{state};
  const host_executor exec{1};
  const auto triplets = to_coo(exec, view(run.matrices[0]));
  auto rows = to_host(exec, triplets.rows());
  auto columns = to_host(exec, triplets.columns());
  for (auto* indices : {&rows, &columns}) {
    std::ranges::for_each(*indices, [](int& index) { ++index; });
  }
  std::vector<double> x(triplets.row_count());
  for ([[maybe_unused]] const auto repetition : state) {
    detail::mumps_instance mumps{"Ipopt's defaults"};
    mumps.icntl(6) = mumps.icntl(7) = 7;
    mumps.icntl(8) = 77;
    mumps.icntl(10) = -1;
    mumps.icntl(14) = 1000;
    mumps.icntl(24) = 0;
    mumps.cntl(1) = 1e-6;
    mumps.data.n = static_cast<MUMPS_INT>(triplets.row_count());
    mumps.data.nnz = triplets.triplet_count();
    mumps.data.irn = rows.data();
    mumps.data.jcn = columns.data();
    for (const auto& matrix : run.matrices) {
      auto values = to_host(exec, matrix.values());
      mumps.data.a = values.data();
      if (&matrix == &run.matrices.front()) {
        mumps.run(detail::mumps_job::analyse);
      }
      mumps.factor();
      std::ranges::fill(x, 1);
      mumps.data.rhs = x.data();
      mumps.run(detail::mumps_job::solve);
      mumps.check("Ipopt's defaults");
    }
    state.counters["delayed"] = mumps.infog(13);
  }
  run.check(state, x);
}

void on_grids(benchmark::internal::Benchmark* rows) {
  rows->Args({2, 150, 0})
      ->Args({2, 150, 1})
      ->Args({3, 20, 0})
      ->Args({3, 20, 1})
      ->Unit(benchmark::kMillisecond);
}

BENCHMARK(saddle_defaults)->Apply(on_grids);
BENCHMARK(ipopt_defaults)->Apply(on_grids);

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  benchmark::AddCustomContext("BLAS", saddle::bench::use_one_blas_thread());
  return saddle::bench::run_registered_rows(argc, argv);
}
