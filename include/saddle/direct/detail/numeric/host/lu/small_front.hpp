#pragma once

#include <cstdint>

#include <saddle/batched/detail/shared/host_simd.hpp>
#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/lu/large_front.hpp>
#include <saddle/direct/detail/numeric/host/small_front.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// A small front keeps each entry beside its mirror image. If they are real the two share a
// register, and the symmetric front's straight code eliminates both in as many instructions.
namespace saddle::detail::direct::host_lu {

using real_pair = simd<double, 2>;

/// `columns(j)[i]` is entry (i, j) of a packed triangle.
template <class Entry>
struct packed_columns {
  Entry* entries;
  int order;

  [[nodiscard]] Entry* operator()(int column) const {
    return entries + column_origin(order, column);
  }
};

/// Lane by lane. GCC would compare and then select, which takes three times as long.
template <class Vector>
SADDLE_INLINE Vector larger_lanes(Vector a, Vector b) {
#if defined(__AVX__) && !defined(__CUDA_ARCH__)
  asm("vmaxpd %2, %1, %0" : "=v"(a) : "v"(b), "v"(a));
  return a;
#else
  return b > a ? b : a;
#endif
}

template <class Vector>
SADDLE_INLINE Vector sizes_of(Vector entries) {
  using words = decltype(entries < Vector{});
  return reinterpret_cast<Vector>(reinterpret_cast<words>(entries) & largest<std::int64_t>);
}

/// What the straight code needs beyond the front.
struct real_results {
  lu_pivots<double> pivots;
  /// From L to U.
  size_type stride;
};

template <int Length>
SADDLE_INLINE double invert_pivot(const real_pair* values, const small_front_of<real_pair>& front,
                                  const real_results& results) {
  const double inverse = results.pivots.inverse_of(values[0][0] + front.diagonal[front.column]);
  real_pair largest{};
  SADDLE_HOST_UNROLL
  for (int i = 1; i < Length; ++i) {
    largest = i == 1 ? sizes_of(values[i]) : larger_lanes(largest, sizes_of(values[i]));
  }
  *reinterpret_cast<real_pair*>(results.pivots.largest + front.column) = largest;
  return results.pivots.inverse_diagonal[front.column] = inverse;
}

SADDLE_INLINE real_pair keep_multiplier(double* l, int k, real_pair entries,
                                        const real_results& results) {
  double* u = l + results.stride;
  asm("" : "+r"(u));  // Or else each k's offset from L is worked out ahead, and spilled.
  const real_pair swapped = in_register(real_pair{entries[1], entries[0]});
  l[k] = entries[0];
  u[k] = swapped[0];
  return swapped;
}

/// Where a real small front's update goes.
struct real_handover {
  handover<packed_columns<real_pair>> small;
  /// Takes the place of `small.parent`, unless it is null.
  const planar_columns<double>* large;

  template <int Length>
  SADDLE_INLINE void add_column(const real_pair* values) const {
    if (large == nullptr) {
      small.add_column<Length>(values);
      return;
    }
    const int* const rows = small.rows_end - Length;
    const auto [below, stride] = (*large)(rows[0]);
    SADDLE_HOST_UNROLL
    for (int i = 0; i < Length; ++i) {
      below[rows[i]] += values[i][0];
      (below + stride)[rows[i]] += values[i][1];
    }
  }
};

/// By plain loops. Leaves the update in place, and zeros before it.
template <class Number>
void eliminate_small(const planned_front& front, mirrored<Number>* entries, const Number* diagonal,
                     const lu_pivots<Number>& pivots, planar_pointer<mirrored<Number>> factors) {
  const packed_columns<mirrored<Number>> columns{entries, front.order()};
  for (int k = 0; k < front.pivot_count; ++k) {
    const int column = front.first_column + k;
    mirrored<Number>* const own = columns(k);
    const Number inverse = pivots.inverse_of(own[k].below + diagonal[column]);
    mirrored<double> largest{};
    own[k] = {};
    for (int j = k + 1; j < columns.order; ++j, factors += 1) {
      const mirrored<Number> multiplier = own[j] * inverse;
      factors.store(multiplier);
      take_in(largest, own[j]);
      mirrored<Number>* const target = columns(j);
      for (int i = j; i < columns.order; ++i) {
        target[i] = eliminated(target[i], own[i], multiplier);
      }
      own[j] = {};
    }
    pivots.inverse_diagonal[column] = inverse;
    pivots.largest[column] = largest;
  }
}

}  // namespace saddle::detail::direct::host_lu
