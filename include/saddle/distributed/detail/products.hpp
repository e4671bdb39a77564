#pragma once

#include <concepts>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/host/row_sums.hpp>
#include <saddle/distributed/detail/split_pattern.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/shape.hpp>

namespace saddle::detail::ranks {

/// This rank's checks of y = alpha op(A) x + beta y.
template <class Executor, real_or_complex T, memory_space Space>
void require_product(const Executor& exec, const coefficient<T, Space>& alpha,
                     const mpi::matrix<T, Space>& a, bool transposed, array_view<const T, Space> x,
                     const coefficient<T, Space>& beta, array_view<T, Space> y, const char* call) {
  require_not_capturing(exec, call);
  const size_type rows = a.owned_rows().size;
  const size_type columns = a.owned_columns().size;
  checked_operands(transposed ? shape{columns, rows} : shape{rows, columns}, alpha, a.owned_block(),
                   x, beta, y, call);
  require_apart(a.ghost_block(), y, call, "y");
  pattern_of(a).neighbours.messages().announce();
}

/// y = alpha A x + beta y, for operands that the ranks have agreed on. It talks to neighbours
/// alone, and fails as `exchange::run` does.
template <real_or_complex T, memory_space Space, executor_for<Space> Executor>
void multiply(const Executor& exec, coefficient_for<T, Space> alpha, const mpi::matrix<T, Space>& a,
              const T* x, coefficient_for<T, Space> beta, T* y) {
  const split_pattern<Space>& pattern = pattern_of(a);
  const auto owned_product = [&] {
    const auto term = terms_of(exec, a.owned_block(), times_vector<T>{{x}}, 1);
    const update_vector<T, Space> store{alpha, beta, {y}};
    const auto offsets = pattern.owned.row_offsets();
    if constexpr (std::same_as<Space, device_space>) {
      pattern.owned_rows.template sum<T>(exec, offsets, term, store, 1, {}, "mpi::spmv");
    } else if (pattern.owned.row_count() > 0) {
      sum_rows<T>(exec, offsets, pattern.owned.entry_count(), set_range{}, term, store);
    }
  };
  pattern.neighbours.forward(exec, x, 1, owned_product, [&](const T* ghosts) {
    const auto block = a.ghost_block();
    pattern.boundary.add_product(exec, alpha, block.columns().data(), block.values().data(), ghosts,
                                 y);
  });
}

/// The owner's part in a transposed product.
template <real_or_complex T, memory_space Space>
struct add_scaled {
  coefficient<T, Space> alpha;
  T* y;

  SADDLE_HOST_DEVICE void operator()(size_type row, T sum) const {
    y[row] = plus(y[row], times_unless_zero(alpha.get(), sum));
  }
};

}  // namespace saddle::detail::ranks
