#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/csr.hpp>

// What both backends are given to compute the values of C = A B.
namespace saddle::detail {

/// A block of A is `rows` x `inner`, and one of B is `inner` x `columns`.
struct any_extents {
  int rows;
  int inner;
  int columns;
};

/// The same, known to the compiler.
template <int Rows, int Inner, int Columns>
struct fixed_extents {
  static constexpr int rows = Rows;
  static constexpr int inner = Inner;
  static constexpr int columns = Columns;
};

using scalar_extents = fixed_extents<1, 1, 1>;

template <class... Fixed, class Call>
void with_one_of(any_extents given, const Call& call) {
  const auto call_if_same = [&]<class Extents>(Extents fixed) {
    const bool same = given.rows == Extents::rows && given.inner == Extents::inner &&
                      given.columns == Extents::columns;
    if (same) {
      call(fixed);
    }
    return same;
  };
  if (!(call_if_same(Fixed{}) || ...)) {
    call(given);
  }
}

/// Calls `call(extents)`, with fixed extents for the blocks that multigrid makes of elasticity in
/// two and three dimensions.
template <real_or_complex T, class Call>
void with_extents(any_extents given, const Call& call) {
  if constexpr (complex_scalar<T>) {
    with_one_of<scalar_extents>(given, call);
  } else {
    with_one_of<scalar_extents, fixed_extents<2, 2, 2>, fixed_extents<2, 2, 3>,
                fixed_extents<3, 2, 3>, fixed_extents<3, 3, 3>, fixed_extents<3, 3, 6>,
                fixed_extents<6, 3, 6>, fixed_extents<6, 6, 6>>(given, call);
  }
}

template <real_or_complex T, memory_space Space, index_integer Index, index_integer Offset>
struct row_product {
  csr_pattern<Space, Index, Offset> a;
  csr_pattern<Space, Index, Offset> b;
  csr_pattern<Space, Index, Offset> c;
  const T* a_values;
  const T* b_values;
  T* c_values;
};

/// Adding to -0 changes no bit, so a sum that starts here equals one that starts at its first term.
template <real_or_complex T>
SADDLE_HOST_DEVICE constexpr T empty_sum() {
  if constexpr (complex_scalar<T>) {
    return complex_of<T>(-0.0F, -0.0F);
  } else {
    return -0.0F;
  }
}

}  // namespace saddle::detail
