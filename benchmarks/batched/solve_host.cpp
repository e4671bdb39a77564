// Batched solves on one host thread. The solve/ cases stand beside OpenBLAS and fixed-size Eigen,
// in double. The tune/ cases force each kernel, and give the host's tuning table.

#include "batched/solve_host.hpp"

#include <benchmark/benchmark.h>

#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

#include <saddle/batched.hpp>

#include "support/registered_rows.hpp"

namespace saddle::bench {
namespace {

using batched::kernel;

template <class T>
batch_view<T, host_space> batch_of(std::vector<T>& values, int rows, int columns) {
  return {view(values), std::ssize(values) / (size_type{rows} * columns), rows, columns};
}

template <class T, class Method>
void add_fused(const std::string& name, matrix_kind kind, int order, kernel forced) {
  add_solve<T>(name, kind, order, [=](dense_systems<T>& systems) {
    return [=, &systems, status = std::vector<int>(systems.count)]() mutable {
      batched::solve(host_executor{1}, Method{}, batch_of(systems.matrices, order, order),
                     batch_of(systems.solutions, order, 1), view(status), {.kernel = forced});
    };
  });
}

template <class T, class Method>
void add_factored(const std::string& name, matrix_kind kind, int order, kernel forced) {
  add_solve<T>(name, kind, order, [=](dense_systems<T>& systems) {
    const host_executor exec{1};
    std::vector<T> factors = systems.matrices;
    std::vector<int> pivots(systems.count * order);
    std::vector<int> status(systems.count);
    if constexpr (batched::pivoting_method<Method>) {
      batched::factor(exec, Method{}, batch_of(factors, order, order), view(pivots), view(status));
    } else {
      batched::factor(exec, Method{}, batch_of(factors, order, order), view(status));
    }
    return [=, &systems]() mutable {
      const auto a = batch_of(factors, order, order);
      const auto b = batch_of(systems.solutions, order, 1);
      if constexpr (batched::pivoting_method<Method>) {
        batched::solve_factored(exec, Method{}, a, view(pivots), b, {}, forced);
      } else {
        batched::solve_factored(exec, Method{}, a, b, {}, forced);
      }
    };
  });
}

template <class T, class Method>
void add_tuning(const std::string& method, matrix_kind kind) {
  const std::string prefix = "tune/" + method + (std::same_as<T, float> ? "/float/" : "/double/");
  for (const int order : {4, 8, 12, 16, 24, 32, 40, 48}) {
    for (const kernel forced : {kernel::thread, kernel::general}) {
      const std::string suffix =
          std::to_string(order) + (forced == kernel::thread ? "/thread" : "/general");
      add_fused<T, Method>((prefix + "solve/").append(suffix), kind, order, forced);
      add_factored<T, Method>((prefix + "solve_factored/").append(suffix), kind, order, forced);
    }
  }
}

template <class Method>
void add_method(const char* method, matrix_kind kind) {
  add_tuning<float, Method>(method, kind);
  add_tuning<double, Method>(method, kind);
}

void add_cases() {
  for (const int order : {2, 3, 4, 6, 8, 12, 16, 24, 32, 33, 48, 64, 96, 128}) {
    const auto name = [order](const char* method) { return solve_name(method, order, "saddle"); };
    add_fused<double, batched::lu>(name("lu"), matrix_kind::general, order, {});
    add_fused<double, batched::cholesky>(name("cholesky"), matrix_kind::definite, order, {});
    add_fused<double, batched::ldlt>(name("ldlt"), matrix_kind::indefinite, order, {});
    add_peer_solves(order);
  }
  add_method<batched::lu>("lu", matrix_kind::general);
  add_method<batched::unpivoted_lu>("unpivoted_lu", matrix_kind::definite);
  add_method<batched::cholesky>("cholesky", matrix_kind::definite);
  add_method<batched::ldlt>("ldlt", matrix_kind::indefinite);
  add_method<batched::unpivoted_ldlt>("unpivoted_ldlt", matrix_kind::definite);
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  saddle::bench::add_cases();
  return saddle::bench::run_registered_rows(argc, argv);
}
