// The product A A on the GPU beside cuSPARSE, and a Galerkin product in blocks. Rows are named
// PROBLEM/ROUTE. `peak_over_result` is the most memory held, over that of the result.
//
//   --mesh=N       each mesh has about N^3 nodes; may be repeated (80; 16 if simulated)
//   --matrix=FILE  also the pattern of a square Matrix Market file; may be repeated

#include <cusparse.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include <saddle/sparse.cuh>
#include <saddle/vector.cuh>

#include "sparse/square_problems.hpp"
#include "support/counting_resource.hpp"
#include "support/cuda_timing.cuh"
#include "support/cusparse_peers.cuh"
#include "support/product_problem.hpp"
#include "support/read_pattern.hpp"
#include "support/resident.hpp"

namespace saddle::bench {
namespace {

using device_csr = csr_view<const double, device_space>;
using route = std::function<void(cuda_case&, const product_problem&, device_csr)>;

/// Arrays that have not been validated, which would take a peer's time.
struct loose_matrix {
  buffer<int, device_space> offsets;
  buffer<int, device_space> columns;
  buffer<double, device_space> values;

  [[nodiscard]] device_csr square_view() const {
    return {offsets.size() - 1, offsets.size() - 1, view(offsets), view(columns), view(values)};
  }
};

/// All the phases of `cusparseSpGEMM`.
loose_matrix cusparse_square(const cuda_executor& exec, cusparseHandle_t handle, device_csr a,
                             cusparseSpGEMMAlg_t algorithm) {
  loose_matrix c{make_buffer<int>(exec, a.row_count() + 1), {}, {}};
  const auto factor = describe_csr(a);
  const auto result =
      describe_csr(a.row_count(), a.row_count(), 0, c.offsets.data(), nullptr, nullptr);
  cusparseSpGEMMDescr_t plan{};
  check_cusparse(cusparseSpGEMM_createDescr(&plan), "cusparseSpGEMM_createDescr");
  const std::shared_ptr<cusparseSpGEMMDescr> owner{plan, cusparseSpGEMM_destroyDescr};
  const auto phase = [&](auto function, auto... last) {
    constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    check_cusparse(function(handle, plain, plain, &peer_alpha, factor.get(), factor.get(),
                            &peer_beta, result.get(), CUDA_R_64F, algorithm, plan, last...),
                   "cusparseSpGEMM");
  };
  const auto scratch = [&](std::size_t bytes) {
    return make_buffer<std::byte>(exec, static_cast<size_type>(bytes) + 1);
  };

  std::size_t bytes = 0;
  phase(cusparseSpGEMM_workEstimation, &bytes, nullptr);
  auto work = scratch(bytes);
  phase(cusparseSpGEMM_workEstimation, &bytes, work.data());
  if (algorithm == CUSPARSE_SPGEMM_ALG2) {
    std::size_t estimate_bytes = 0;
    phase(cusparseSpGEMM_estimateMemory, 1.0F, &estimate_bytes, nullptr, nullptr);
    phase(cusparseSpGEMM_estimateMemory, 1.0F, &estimate_bytes, scratch(estimate_bytes).data(),
          &bytes);
  } else {
    phase(cusparseSpGEMM_compute, &bytes, nullptr);
  }
  auto terms = scratch(bytes);
  phase(cusparseSpGEMM_compute, &bytes, terms.data());

  std::int64_t order = 0;
  std::int64_t entries = 0;
  check_cusparse(cusparseSpMatGetSize(result.get(), &order, &order, &entries),
                 "cusparseSpMatGetSize");
  c.columns = make_buffer<int>(exec, entries);
  c.values = make_buffer<double>(exec, entries);
  check_cusparse(
      cusparseCsrSetPointers(result.get(), c.offsets.data(), c.columns.data(), c.values.data()),
      "cusparseCsrSetPointers");
  phase(cusparseSpGEMM_copy);
  return c;
}

bool holds_square(const cuda_executor& exec, const product_problem& problem, device_csr square) {
  const auto found = copy_to_host(exec, square);
  return is_square_of(problem, view(found));
}

template <class Multiply>
void report_peak(cuda_case& row, const Multiply& multiply) {
  test::counting_resource<device_space> counter{row.exec().resource()};
  const auto square = multiply(cuda_executor{row.exec().stream(), counter});
  row.report("peak_over_result",
             static_cast<double>(counter.peak_bytes()) / static_cast<double>(counter.live_bytes()));
}

void whole_product(cuda_case& row, const product_problem& problem, device_csr a) {
  const auto multiply = [&](const cuda_executor& exec) { return product(exec, a, a); };
  csr_matrix<double, device_space> square;
  row.measure({.call = [&] { square = multiply(row.exec()); },
               .restore = [&] { square = {}; },
               .check = [&] { return holds_square(row.exec(), problem, view(square)); }});
  report_peak(row, multiply);
}

void refresh(cuda_case& row, const product_problem& problem, device_csr a) {
  const cuda_executor exec = row.exec();
  auto square = product(exec, a, a);
  row.measure({.call = [&] { refresh_product(exec, a, a, view(square)); },
               .restore = [&] { fill(exec, 0, square.values()); },
               .check = [&] { return holds_square(exec, problem, view(square)); }});
}

route vendor(cusparseSpGEMMAlg_t algorithm) {
  return [=](cuda_case& row, const product_problem& problem, device_csr a) {
    const auto handle = make_cusparse(row.exec());
    const auto multiply = [&](const cuda_executor& exec) {
      return cusparse_square(exec, handle.get(), a, algorithm);
    };
    loose_matrix square;
    row.measure({.call = [&] { square = multiply(row.peer_exec()); },
                 .restore = [&] { square = {}; },
                 .check = [&] { return holds_square(row.exec(), problem, square.square_view()); }});
    report_peak(row, multiply);
  };
}

void vendor_refresh(cuda_case& row, const product_problem& problem, device_csr a) {
  const cusparse_product square{row.exec(), a, a};
  row.measure({.call = std::ref(square),
               .check = [&] { return holds_square(row.exec(), problem, view(square.result)); }});
}

/// P^T (A P), made whole or refreshed. It must have the host's bits.
void galerkin(cuda_case& row, int side, bool values_alone) {
  const galerkin_factors factors{side};
  const host_executor host;
  const auto host_pt = transposed(host, view(factors.p));
  const auto host_ap = product(host, view(factors.a), view(factors.p));
  const auto expected = to_host(host, product(host, view(host_pt), view(host_ap)).values());

  const cuda_executor exec = row.exec();
  const block_csr_matrix a{exec, view(factors.a)};
  const block_csr_matrix p{exec, view(factors.p)};
  const auto pt = transposed(exec, view(p));
  block_csr_matrix<double, device_space> ap;
  block_csr_matrix<double, device_space> coarse;
  const std::function<void()> whole = [&] {
    ap = product(exec, view(a), view(p));
    coarse = product(exec, view(pt), view(ap));
  };
  const std::function<void()> values = [&] {
    refresh_product(exec, view(a), view(p), view(ap));
    refresh_product(exec, view(pt), view(ap), view(coarse));
  };
  whole();
  row.measure({.call = values_alone ? values : whole,
               .restore = [&] { fill(exec, 0, coarse.values()); },
               .check = [&] { return to_host(exec, coarse.values()) == expected; }});
}

void add_cases(cuda_suite& suite) {
  const resident<product_problem> held;
  const auto add = [&](const std::string& name, const std::function<triplet_problem()>& make) {
    const auto on = [&](const route& measure) {
      return [=](cuda_case& row) {
        const product_problem& problem = held.get(name, make);
        const csr_matrix a{row.exec(), view(problem.matrix)};
        measure(row, problem, view(a));
      };
    };
    suite.add(name + "/saddle_product", on(whole_product));
    suite.add_vendor(name + "/cusparse_alg1", on(vendor(CUSPARSE_SPGEMM_ALG1)));
    suite.add_vendor(name + "/cusparse_alg2", on(vendor(CUSPARSE_SPGEMM_ALG2)));
    suite.add(name + "/saddle_refresh", on(refresh));
    suite.add_vendor(name + "/cusparse_reuse", on(vendor_refresh));
  };
  for (const int side : suite.arguments().take_positive("mesh", {suite.simulated() ? 16 : 80})) {
    for (const auto& [name, make] : meshes(side)) {
      add(name, make);
    }
    const std::string name = "galerkin_" + std::to_string(side);
    suite.add(name + "/saddle_product", [=](cuda_case& row) { galerkin(row, side, false); });
    suite.add(name + "/saddle_refresh", [=](cuda_case& row) { galerkin(row, side, true); });
  }
  for (const std::filesystem::path path : suite.arguments().take_all("matrix")) {
    add(path.stem().string(), [=] { return read_pattern(path); });
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::run_cuda_benchmarks(argc, argv, saddle::bench::add_cases);
}
