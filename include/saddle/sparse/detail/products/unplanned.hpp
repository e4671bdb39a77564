#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/memory_resource.hpp>
#include <saddle/detail/fold/host/row_sums.hpp>
#include <saddle/detail/fold/offset_ends.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/csr_batch.hpp>
#include <saddle/sparse/detail/products/scenario_products.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/detail/validation.hpp>

// Calls with no plan that are right for unsorted and repeated columns, and so need not read them
// twice. They check only the first and the last offset.
namespace saddle::detail {

/// On CUDA the host cannot read the offsets, so the kernels check them and write NaN.
template <class Executor, class Space, class Index, class Offset>
void require_offsets_span(const Executor& exec, csr_pattern<Space, Index, Offset> a,
                          const char* call) {
  if constexpr (std::same_as<Space, host_space>) {
    const auto offsets = a.row_offsets();
    if (!offsets.empty() && !offsets_span(offsets.data(), a.row_count(), a.entry_count())) {
      fail_on_offset(exec, a, offsets[0] != 0 ? 0 : a.row_count(), call);
    }
  }
}

template <class Executor, class T, class U, class Space, class Index, class Offset, bool Strided>
void multiply_unplanned(const Executor& exec, csr_view<U, Space, Index, Offset> a,
                        const product_operands<T, Space, Strided>& operands) {
  require_offsets_span(exec, a.pattern(), "spmv");
  if (a.row_count() > 0) {
    const auto term =
        terms_of(exec, csr_view<const T, Space, Index, Offset>{a}, operands.entry, operands.sets);
    sum_rows<T>(exec, a.row_offsets(), a.entry_count(), set_range{0, operands.sets}, term,
                operands.store);
  }
}

template <class Executor, class T, class U, class Space, class Index, class Offset>
void multiply_unplanned(const Executor& exec, const csr_batch_view<U, Space, Index, Offset>& a,
                        const scenario_operands<T, Space>& operands) {
  const auto pattern = a.pattern();
  require_offsets_span(exec, pattern, "spmv");
  if (pattern.row_count() > 0) {
    sum_rows<T>(exec, pattern.row_offsets(), pattern.entry_count(), set_range{0, a.count()},
                scenario_terms_of(pattern.columns().data(), operands.values, operands.entry),
                operands.store);
  }
}

}  // namespace saddle::detail
