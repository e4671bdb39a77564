#pragma once

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>

// What all launches of one LU factorisation are given. Fronts on chip hold mirrored entries. Large
// ones are assembled and updated a plane at a time, by neighbouring blocks.
namespace saddle::detail::direct::cuda_fronts {

/// One part of each of some entries.
template <class Entry>
struct part_array {
  const double* first;

  [[nodiscard]] __device__ double operator[](size_type k) const {
    return first[k * part_count<Entry>];
  }
};

/// Both halves of a front hold its diagonal.
template <class Number>
struct doubled_diagonal {
  const Number* values;

  [[nodiscard]] __device__ mirrored<Number> operator[](int k) const {
    return {values[k], values[k]};
  }
};

template <class Number>
struct lu_plane;

template <class Number>
struct lu_job {
  using entry = mirrored<Number>;
  static constexpr int planes = part_count<entry>;

  struct given {
    doubled_diagonal<Number> diagonal;
    const entry* below;
  };

  front_tables<table_pointer> tables;
  given matrix;
  lu_pivots<Number> pivots;
  planar_pointer<entry> factors;
  planar_pointer<entry> terms;
  planar_pointer<entry> updates;
  /// The entries of shared memory for each warp of a group.
  int warp_room;
  gate is_open;

  [[nodiscard]] __device__ static entry one() { return {1, 1}; }
  [[nodiscard]] __device__ static size_type item() { return blockIdx.x / planes; }
  [[nodiscard]] __device__ lu_plane<Number> plane() const {
    const auto own = static_cast<int>(blockIdx.x % planes);
    const size_type offset = own * factors.stride;
    return {tables,
            {{reinterpret_cast<const double*>(matrix.diagonal.values) + own % part_count<Number>},
             {reinterpret_cast<const double*>(matrix.below) + own}},
            {nullptr, reinterpret_cast<double*>(pivots.inverse_diagonal), nullptr},
            factors.first + offset,
            terms.first + offset,
            updates.first + offset,
            pivots.largest,
            factors.stride,
            own};
  }
};

template <class Number>
[[nodiscard]] __device__ int warp_room(const lu_job<Number>& job) {
  return job.warp_room;
}

/// What stands in for a `factor_job`, for one plane.
template <class Number>
struct lu_plane {
  static constexpr int parts = part_count<Number>;
  static constexpr int product_count = parts * parts;

  struct given {
    part_array<Number> diagonal;
    part_array<mirrored<Number>> below;
  };

  const front_tables<table_pointer>& tables;
  given matrix;
  pivot_inverses inverses;
  double* factors;
  double* terms;
  double* updates;
  mirrored<double>* largest;
  size_type stride;
  int own;

  /// Each part of this half meets each part of the other, through the part of the pivot's inverse
  /// that brings their product to this plane.
  [[nodiscard]] __device__ real_product product(int number) const {
    const int left = number / parts;
    const int right = number % parts;
    const int half = own / parts;
    const int quarter_turns = (left + right - own % parts) & 3;
    return {factors + (half * parts + left - own) * stride,
            factors + ((1 - half) * parts + right - own) * stride,
            inverses.diagonal + quarter_turns % 2,
            parts,
            quarter_turns == 1 || quarter_turns == 2 ? -1.0 : 1.0,
            left == 0 ? 1.0 : 0.0};
  }

  /// The panel's slices will raise it.
  __device__ void prepare_pivot(int column) const {
    if (own == 0) {
      largest[column] = {};
    }
  }
};

}  // namespace saddle::detail::direct::cuda_fronts
