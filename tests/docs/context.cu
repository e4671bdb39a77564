// What the code on each page of the manual takes for granted. It is compiled, never linked.

#include <complex>
#include <cstdint>
#include <filesystem>
#include <iostream>

#include <saddle/interop/cusparse.cuh>
#include <saddle/interop/thrust.cuh>
#include <saddle/saddle.cuh>

namespace manual {

using saddle::view;  // NOLINT(misc-unused-using-decls): the pages use it
using space = saddle::device_space;
using reals = saddle::buffer<double, space>;
using integers = saddle::buffer<int, space>;
using real_view = saddle::device_view<double>;
using matrix = saddle::csr_matrix<double, space>;

extern saddle::cuda_executor exec;
extern cudaStream_t stream;
extern int m, n, k;
extern saddle::size_type count;
extern double alpha, beta;
extern saddle::device_view<const bool> bounded;
extern integers status;

namespace core_page {
extern const double* pointer;
extern saddle::size_type length;
}  // namespace core_page

namespace indexing_page {
extern double *in, *out, *matrices;
}

namespace vector_page {
extern real_view x, dx, z, s, d;
}

namespace scenarios_page {
extern saddle::assembly_plan<space> plan;
extern saddle::vector_workspace<space> workspace;
extern real_view triplet_values, values, x, dx, residual, lower, norms, steps;
extern saddle::device_view<const bool> active;
}  // namespace scenarios_page

namespace mpi_page {
extern real_view x, dx, y, rhs;
extern saddle::size_type owned_row_count;
extern saddle::buffer<std::int64_t, space> rows, columns, load_rows, fixed;
extern reals values, new_values, loads, fixed_values;
}  // namespace mpi_page

namespace sparse_page {
extern integers rows, columns;
extern reals values, new_values, result;
}  // namespace sparse_page

namespace products_page {
extern matrix a, b;
extern reals x, y, weights, row_scales, column_scales, fixed_values, rhs;
extern integers fixed;
}  // namespace products_page

namespace blocks_page {
extern saddle::size_type node_count;
extern integers connectivity, block_rows, block_columns;
extern reals element_matrices, element_loads, block_values, x, y;
extern matrix a;
}  // namespace blocks_page

namespace batched_page {
namespace batched = saddle::batched;  // NOLINT(misc-unused-alias-decls): likewise
extern reals storage, rhs;
extern __device__ double b[24];
__device__ double entry(int row, int column);
}  // namespace batched_page

namespace gemm_page {
extern reals j, n;
extern saddle::batch_view<double, space> a, b, c;
}  // namespace gemm_page

namespace kkt_page {
extern integers hessian_rows, hessian_columns, jacobian_rows, jacobian_columns;
extern reals h, j, sigma;
void factor(saddle::csr_view<const double, space> matrix);
}  // namespace kkt_page

namespace kkt_forms_page {
extern saddle::coo_pattern<space> hessian_pattern, jacobian_pattern;
extern reals x_lower, x_upper, c_lower, c_upper, h, j, lower_gap, upper_gap, z_l, z_u, all_reduced;
extern saddle::buffer<saddle::batched::inertia, space> inertias;
}  // namespace kkt_forms_page

namespace direct_page {
extern matrix lower;
extern reals b, x;
}  // namespace direct_page

namespace sparse_lu_page {
extern matrix a;
extern reals b, x;
}  // namespace sparse_lu_page

namespace sparse_batches_page {
extern matrix a;
extern reals values, b, x;
}  // namespace sparse_batches_page

namespace factorisations_page {
namespace kkt = saddle::kkt;
extern saddle::host_executor exec;
extern kkt::newton_system<kkt::form::penalized, double, saddle::host_space> system;
extern kkt::iterate<double, saddle::host_space> iterate;
extern kkt::newton_vector<double, saddle::host_space> rhs, step;
extern saddle::buffer<double, saddle::host_space> reduced;
kkt::regularization<double, saddle::host_space> larger_shifts();
}  // namespace factorisations_page

namespace solver_page {
extern matrix a, lower;
extern reals b, x;
}  // namespace solver_page

#ifdef MPI_VERSION
namespace mpi_solvers_page {
extern saddle::mpi::matrix<double, space> d;
extern reals b, x;
}  // namespace mpi_solvers_page
#endif

#ifdef PETSC_VERSION_MAJOR
namespace petsc_page {
extern saddle::host_executor exec;
extern saddle::mpi::assembly_plan<saddle::host_space> plan;
extern std::vector<double> values, b, x;
extern KSP ksp;
}  // namespace petsc_page
#endif

namespace eigen_page {
extern saddle::host_executor exec;
}

namespace multigrid_page {
extern matrix a, stiffness;
extern reals b, x, modes;
}  // namespace multigrid_page

namespace interop_page {
extern matrix a;
}

namespace matrix_market_page {
extern std::filesystem::path path;
void use(saddle::coo_matrix<double, space>&& triplets);
void use(saddle::coo_matrix<std::complex<double>, space>&& triplets);
}  // namespace matrix_market_page

}  // namespace manual
