// Batched GEMM on one host thread: each kernel forced, the dispatcher's choice, and a loop over
// OpenBLAS where it is installed. The rates are products a second.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <saddle/batched/gemm.hpp>

#include "support/registered_rows.hpp"

#ifdef SADDLE_HAS_OPENBLAS
template <class T>
using blas_gemm = void(const char*, const char*, const int*, const int*, const int*, const T*,
                       const T*, const int*, const T*, const int*, const T*, T*, const int*);

extern "C" {
void openblas_set_num_threads(int threads);
blas_gemm<float> sgemm_;
blas_gemm<double> dgemm_;
}
#endif

namespace saddle::bench {
namespace {

using batched::gemm_kernel;

/// Times `multiply(a, b, c)` on about 3 MB of matrices, once its last entry has proved right.
template <class T, class Multiply>
void time_products(benchmark::State& state, batch_layout layout, Multiply multiply) {
  const size_type n = state.range(0);
  const size_type count = detail::round_up(1'000'000 / (n * n * size_type{sizeof(T)}), 16);
  std::vector<T> a(static_cast<std::size_t>(count * n * n));
  std::vector<T> b(a.size());
  std::vector<T> c(a.size());
  std::mt19937 random{1};
  const auto small_integer = [&] { return static_cast<T>(random() % 16); };
  std::ranges::generate(a, small_integer);
  std::ranges::generate(b, small_integer);
  const auto batch = [&](std::vector<T>& storage) {
    return batch_view{view(storage), count, n, n, {layout}};
  };

  multiply(batch(a), batch(b), batch(c));
  T expected = 0;
  for (size_type k = 0; k < n; ++k) {
    expected += batch(a)(count - 1, n - 1, k) * batch(b)(count - 1, k, n - 1);
  }
  if (c.back() != expected) {
    state.SkipWithError("the result is wrong");
  }
  for ([[maybe_unused]] const auto iteration : state) {
    multiply(batch(a), batch(b), batch(c));
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * count);
}

template <class T, class Multiply>
void add_orders(const std::string& candidate, batch_layout layout, Multiply multiply) {
  std::string name = sizeof(T) == sizeof(float) ? "float/" : "double/";
  name.append(layout == batch_layout::interleaved ? "interleaved/" : "column_major/");
  benchmark::RegisterBenchmark(name.append(candidate).c_str(), [=](benchmark::State& state) {
    time_products<T>(state, layout, multiply);
  })->ArgsProduct({{1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 33, 64, 128}});
}

template <class T>
void add_candidates() {
  for (const auto layout : {batch_layout::column_major, batch_layout::interleaved}) {
    for (const auto kernel : {gemm_kernel::automatic, gemm_kernel::entry,
                              gemm_kernel::register_tile, gemm_kernel::double_buffered}) {
      if (kernel != gemm_kernel::double_buffered || layout != batch_layout::interleaved) {
        add_orders<T>(detail::name_of(kernel), layout, [kernel](auto a, auto b, auto c) {
          batched::gemm(host_executor{1}, 1, a, b, 0, c, {.kernel = kernel});
        });
      }
    }
  }
#ifdef SADDLE_HAS_OPENBLAS
  openblas_set_num_threads(1);
  add_orders<T>("OpenBLAS", batch_layout::column_major, [](auto a, auto b, auto c) {
    const auto n = static_cast<int>(c.rows());
    const auto gemm = std::get<blas_gemm<T>*>(std::pair{&sgemm_, &dgemm_});
    const T one = 1;
    const T zero = 0;
    for (size_type k = 0; k < c.count(); ++k) {
      gemm("N", "N", &n, &n, &n, &one, &a(k, 0, 0), &n, &b(k, 0, 0), &n, &zero, &c(k, 0, 0), &n);
    }
  });
#endif
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  saddle::bench::add_candidates<double>();
  saddle::bench::add_candidates<float>();
  return saddle::bench::run_registered_rows(argc, argv);
}
