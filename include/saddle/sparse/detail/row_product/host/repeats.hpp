#pragma once

#include <algorithm>
#include <cstdint>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/sparse/csr.hpp>

// Rows whose columns follow from those of the row before, and so need not be found again.
namespace saddle::detail::host_product {

enum class repeat : std::uint8_t {
  none,
  same,     ///< as among the unknowns of one node
  shifted,  ///< each is one more, as along a line of a grid
};

template <class Index, class Offset>
repeat repeat_of(const csr_pattern<host_space, Index, Offset>& pattern, size_type row) {
  const Offset* const offsets = pattern.row_offsets().data() + row;
  const Offset length = offsets[1] - offsets[0];
  if (row == 0 || length == 0 || length != offsets[0] - offsets[-1]) {
    return repeat::none;
  }
  const Index* const columns = pattern.columns().data() + offsets[0];
  const Index step = columns[0] - columns[-length];
  if ((step != 0 && step != 1) ||
      !std::equal(columns, columns + length, columns - length,
                  [step](Index column, Index before) { return column - before == step; })) {
    return repeat::none;
  }
  return step == 0 ? repeat::same : repeat::shifted;
}

/// For each row of A B.
template <class Index, class Offset>
buffer<repeat, host_space> repeats_of_product(const host_executor& exec,
                                              csr_pattern<host_space, Index, Offset> a,
                                              csr_pattern<host_space, Index, Offset> b) {
  auto of_b = make_buffer<repeat>(exec, b.row_count());
  saddle::for_each(exec, b.row_count(),
                   [&](size_type row) { of_b.data()[row] = repeat_of(b, row); });
  auto of_c = make_buffer<repeat>(exec, a.row_count());
  saddle::for_each(exec, a.row_count(), [&](size_type row) {
    const repeat of_a = repeat_of(a, row);
    const Index* const named = a.columns().data();
    const bool broken = of_a == repeat::shifted &&
                        std::any_of(named + a.row_offsets()[row], named + a.row_offsets()[row + 1],
                                    [&](Index k) { return of_b.data()[k] != repeat::shifted; });
    of_c.data()[row] = broken ? repeat::none : of_a;
  });
  return of_c;
}

}  // namespace saddle::detail::host_product
