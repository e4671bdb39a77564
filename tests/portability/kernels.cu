// Uses every module's kernels and checks a result of each. nvcc builds it for the CUDA executor,
// and a plain compiler, given `-x c++`, for the host. The tests compile it where there is no GPU,
// and `.ci/run portability` for the compilers and architectures that they leave out.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <sstream>
#include <vector>

#ifdef __CUDACC__
#include <saddle/saddle.cuh>
#else
#include <saddle/saddle.hpp>
#endif

namespace saddle {
namespace {

#ifdef __CUDACC__
using executor_type = cuda_executor;
#else
using executor_type = host_executor;
#endif

void expect_near(double found, double expected, const char* what) {
  detail::require(std::abs(found - expected) <= 1e-12 * expected, what, " gave ", found, ", not ",
                  expected);
}

auto filled(const executor_type& exec, size_type size, double value) {
  return to_buffer(exec, std::vector(size, value));
}

/// 2 I, from two triplets for each entry in a scattered order.
void check_sparse(const executor_type& exec) {
  constexpr int n = 5000;
  std::vector<int> places(size_type{2} * n);
  for (int k = 0; k < 2 * n; ++k) {
    places[k] = k * 1237 % n;
  }
  const auto indices = to_buffer(exec, places);
  const auto ones = filled(exec, indices.size(), 1);
  const assembly_plan plan{exec, coo_pattern{n, n, view(indices), view(indices)}};
  const auto a = plan.assemble(exec, view(ones));
  auto y = filled(exec, n, 0);
  spmv_plan{exec, a.pattern()}.multiply(exec, 1, view(a), view(ones).subview(0, n), 0, view(y));
  const auto [length, largest] =
      evaluate(exec, reduction::norm2(view(y)), reduction::norm_inf(view(y)));
  expect_near(length, 2 * std::sqrt(n), "norm2 of a product");
  expect_near(largest, 2, "norm_inf of a product");
  const auto square = product(exec, view(a), view(a));
  expect_near(norm2(exec, square.values()), 4 * std::sqrt(n), "norm2 of a matrix's square");
}

/// I + 1 1^T, whose rows add up to n + 1.
void check_batched(const executor_type& exec, size_type n) {
  std::vector entries(n * n, 1.0);
  for (size_type k = 0; k < n; ++k) {
    entries[k * n + k] = 2;
  }
  const auto storage = to_buffer(exec, entries);
  const batch_view a{view(storage), 1, n, n};
  const auto row_sum = static_cast<double>(n + 1);

  const auto check_solve = [&](auto method, const char* name) {
    auto x = filled(exec, n, row_sum);
    auto status = make_buffer<int>(exec, 1);
    auto workspace = make_buffer<std::byte>(
        exec, batched::workspace_bytes(exec, batched::operation::solve, method, a));
    batched::solve(exec, method, a, batch_view{view(x), 1, n, 1}, view(status),
                   {.workspace = view(workspace)});
    expect_near(to_host(exec, x).back(), 1, name);
  };
  check_solve(batched::lu{}, "LU");
  check_solve(batched::ldlt{}, "LDL^T");

  auto square = filled(exec, n * n, 0);
  batched::gemm(exec, 1.0, a, a, 0.0, batch_view{view(square), 1, n, n});
  expect_near(to_host(exec, square).back(), row_sum + 2, "GEMM");
}

/// The same matrix as one front.
void check_direct(const executor_type& exec, int n) {
  std::vector offsets{0};
  std::vector<int> columns;
  std::vector<double> values;
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column <= row; ++column) {
      columns.push_back(column);
      values.push_back(column == row ? 2 : 1);
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }
  const csr_matrix lower{exec, csr_view{n, n, view(offsets), view(columns), view(values)}};
  // Refinement or a replan could hide a wrong kernel.
  sparse_ldlt solver{exec, {.refinement_steps = 0, .pivoting = pivot_search::never}};
  solver.analyse(exec, lower.pattern());
  solver.factor(exec, view(lower));
  auto x = filled(exec, n, n + 1);
  solver.solve(exec, view(x), view(x));
  expect_near(to_host(exec, x).back(), 1, "sparse LDL^T");
}

void check_other_modules(const executor_type& exec) {
  std::stringstream file{"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 4\n"};
  const auto triplets = read_matrix_market(exec, file);
  const auto one = filled(exec, 1, 1);

  const kkt::model_pattern model{triplets.pattern(), triplets.pattern()};
  kkt::augmented_matrix augmented{exec, model};
  augmented.refresh(
      exec, {.hessian = triplets.values(), .jacobian = triplets.values(), .barrier = view(one)});
  expect_near(to_host(exec, augmented.matrix().values()).front(), 5, "the augmented system");
  const kkt::newton_system condensed{exec, kkt::form::condensed{}, model,
                                     kkt::bounds<double, space_of<executor_type>>{}};
  expect_near(static_cast<double>(condensed.order()), 1, "the condensed order");

  const auto a = to_csr(exec, view(triplets));
  block_jacobi blocks{exec, view(a), 1};
  conjugate_gradients solver{exec, 1};
  auto x = filled(exec, 1, 0);
  detail::require(solver.solve(exec, view(a), blocks, view(one), view(x)).converged(),
                  "conjugate gradients did not converge");
  expect_near(to_host(exec, x).front(), 0.25, "conjugate gradients");

  auto y = filled(exec, 1, 0);
  gmres{exec, 1}.iterate(exec, view(a), view(one), view(y), 1);
  expect_near(to_host(exec, y).front(), 0.25, "GMRES");
}

}  // namespace
}  // namespace saddle

int main() try {
#ifdef __CUDACC__
  const saddle::cuda_executor exec{cudaStreamLegacy};
#else
  const saddle::host_executor exec;
#endif
  saddle::check_other_modules(exec);
  saddle::check_sparse(exec);
  // The last orders need more shared memory than some cards have.
  for (const int order : {1, 4, 12, 16, 32, 48, 64, 80, 96, 128, 180}) {
    saddle::check_batched(exec, order);
    saddle::check_direct(exec, order);
  }
  return EXIT_SUCCESS;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return EXIT_FAILURE;
}
