#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// What all launches of one factorisation, or of one solve, are given.
namespace saddle::detail::direct::cuda_fronts {

template <class T>
using table_pointer = const T*;

/// Every kernel begins with this, and returns if it is true.
__device__ inline bool is_shut(gate is_open) {
  return *is_open == 0;
}

/// A block asks for the start of part of an array to be brought into the L2 cache.
template <class T>
__device__ void prefetch(const T* array, size_type first, size_type end) {
  constexpr size_type most_bytes = 128 << 10;
  constexpr int step = 64;
  const auto bytes = static_cast<int>(smaller((end - first) * size_type{sizeof(T)}, most_bytes));
#pragma unroll 1
  for (int k = thread_index() * step; k < bytes; k += static_cast<int>(blockDim.x) * step) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(
        __cvta_generic_to_global(reinterpret_cast<const char*>(array + first) + k)));
  }
}

template <class T>
__device__ void prefetch(planar_pointer<T> array, size_type first, size_type end) {
  for (int part = 0; part < part_count<T>; ++part) {
    prefetch(array.first + part * array.stride, first, end);
  }
}

/// A row of the inverse of D.
struct inverse_row {
  double diagonal;
  double beside;
  /// The column of the other pivot of a pair, less this one's; or 0.
  int partner;
};

/// The inverse of D.
struct pivot_inverses {
  const std::uint8_t* pair_flags;
  double* diagonal;
  double* beside;

  [[nodiscard]] __device__ bool opens_pair(int column) const {
    return pair_flags != nullptr && pair_flags[column] != 0;
  }

  /// A single pivot has only `inverse.first`.
  __device__ void record(int column, pivot_pair inverse, bool is_pair) const {
    diagonal[column] = inverse.first;
    if (is_pair) {
      diagonal[column + 1] = inverse.second;
      beside[column] = inverse.beside;
    }
  }

  [[nodiscard]] __device__ inverse_row row(int column) const {
    const int partner = opens_pair(column) ? 1 : column > 0 && opens_pair(column - 1) ? -1 : 0;
    return {diagonal[column], partner == 0 ? 0 : beside[partner < 0 ? column - 1 : column],
            partner};
  }

  /// One element of the product with a vector, whose element for that column is `*y`, and for the
  /// next column is `y[stride]`.
  [[nodiscard]] __device__ double times(int column, const double* y, int stride) const {
    const double own = *y;
    const inverse_row by = row(column);
    return by.partner == 0 ? by.diagonal * own
                           : fma(by.beside, y[by.partner * stride], by.diagonal * own);
  }
};

/// The pivot `column[rows]`, or what replaces it if the entries before it dwarf it.
[[nodiscard]] __device__ inline double judged_pivot(const double* column, int rows,
                                                    const std::int8_t* expected_signs, int index) {
  if (expected_signs == nullptr) {
    return column[rows];
  }
  double most = 0;
#pragma unroll 1
  for (int row = 0; row < rows; ++row) {
    most = std::fmax(most, std::fabs(column[row]));
  }
  return is_dwarfed(column[rows], most) ? replacement_pivot(most, expected_signs[index])
                                        : column[rows];
}

/// One of the products of real columns that update a large front.
struct real_product {
  /// The factors' planes for a tile's rows, and for its columns.
  const double* left;
  const double* right;
  /// With `sign`, what divides the right one by its pivots.
  const double* inverses;
  int inverse_stride;
  double sign;
  /// The left one's part of the number 1.
  double unit;
};

/// The kernels take this or an `lu_job`. Those that work on real numbers alone take its `plane()`.
struct factor_job {
  using entry = double;
  static constexpr int product_count = 1;

  front_tables<table_pointer> tables;
  matrix_values matrix;
  pivot_inverses inverses;
  double* factors;
  double* terms;
  double* updates;
  gate is_open;

  [[nodiscard]] __device__ static double one() { return 1; }
  [[nodiscard]] __device__ const factor_job& plane() const { return *this; }
  [[nodiscard]] __device__ static size_type item() { return block_index(); }
  [[nodiscard]] __device__ real_product product(int /*number*/) const {
    return {factors, factors, inverses.diagonal, 1, 1, 1};
  }
  /// Called as a large front is assembled.
  __device__ static void prepare_pivot(int /*column*/) {}
};

template <class Plane>
[[nodiscard]] __device__ double* large_column_in(const Plane& plane, const large_task& task,
                                                 int column) {
  const size_type in_updates =
      plane.updates - plane.factors + task.update + triangle<size_type>(column);
  const size_type in_factors = task.front.large_column(column);
  return plane.factors + (column < task.front.updates ? in_updates : in_factors);
}

/// Going up the tree solves L y = b, and going down solves D L^T x = y.
enum class sweep : bool { forward, backward };

struct complex_inverses {
  const complex_number* diagonal;

  [[nodiscard]] __device__ complex_number times(int column, const complex_number* y,
                                                int /*stride*/) const {
    return diagonal[column] * *y;
  }
};

/// One right-hand side, with its scratch.
template <class Number>
struct solve_side {
  Number* values;
  Number* terms;
  /// For large fronts: the right-hand side between bands, and the solution of L y = b.
  Number* partial;
  Number* halfway;
};

template <class Number>
struct solve_job {
  front_tables<table_pointer> tables;
  std::conditional_t<std::same_as<Number, double>, pivot_inverses, complex_inverses> inverses;
  factor_pointer<Number> factors;
  solve_side<Number> first_side;
  int side_count;
  int column_count;
  size_type scratch_size;
  gate is_open;

  /// Neighbouring blocks do the same for different sides, so that they share what they read.
  [[nodiscard]] __device__ int item() const {
    return static_cast<int>(blockIdx.x / static_cast<unsigned>(side_count));
  }

  [[nodiscard]] __device__ solve_side<Number> side() const {
    const size_type side = blockIdx.x % static_cast<unsigned>(side_count);
    const size_type scratch = side * scratch_size;
    return {first_side.values + side * column_count, first_side.terms + scratch,
            first_side.partial + scratch, first_side.halfway + scratch};
  }
};

}  // namespace saddle::detail::direct::cuda_fronts
