#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/small_assembly.cuh>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>

// Fronts near the leaves that take a thread each. All their children are listed.
namespace saddle::detail::direct::cuda_fronts {

/// A team of one.
struct lone_thread {
  static constexpr int threads = 1;

  [[nodiscard]] __device__ static int rank() { return 0; }
  __device__ static void synchronize() {}
};

/// A thread's front, packed in shared memory.
class tiny_front {
 public:
  __device__ tiny_front(const factor_job& job, const front_shape& shape, double* packed)
      : job_{job}, shape_{shape}, packed_{packed} {}

  __device__ void eliminate() const {
    for (int pivot = shape_.order - 1; pivot >= shape_.updates; --pivot) {
      if (job_.inverses.opens_pair(shape_.column_of(pivot))) {
        eliminate_pair(pivot--);
      } else {
        eliminate_single(pivot);
      }
    }
  }

 private:
  [[nodiscard]] __device__ double* column(int k) const { return packed_ + triangle(k); }
  [[nodiscard]] __device__ double* factor_column(int pivot) const {
    return job_.factors + (shape_.factor + triangle(pivot - 1));
  }

  template <class Multiplier>
  __device__ void subtract(int pivot, int rows, const Multiplier& multiplier) const {
    for (int k = 0; k < rows; ++k) {
      const double by = multiplier(k);
      factor_column(pivot)[k] = by;
#pragma unroll 1
      for (int row = 0; row <= k; ++row) {
        column(k)[row] = fma(-column(pivot)[row], by, column(k)[row]);
      }
    }
  }

  __device__ void eliminate_single(int pivot) const {
    const double inverse =
        1 / judged_pivot(column(pivot), pivot, job_.matrix.expected_signs, shape_.column_of(pivot));
    job_.inverses.diagonal[shape_.column_of(pivot)] = inverse;
    subtract(pivot, pivot, [&](int row) { return column(pivot)[row] * inverse; });
  }

  __device__ void eliminate_pair(int pivot) const {
    const double* const first = column(pivot);
    const double* const second = column(pivot - 1);
    const pivot_pair inverse = inverse_of({first[pivot], first[pivot - 1], second[pivot - 1]});
    job_.inverses.record(shape_.column_of(pivot), inverse, true);
    factor_column(pivot)[pivot - 1] = 0;
    subtract(pivot, pivot - 1,
             [&](int row) { return fma(inverse.beside, second[row], inverse.first * first[row]); });
    subtract(pivot - 1, pivot - 1, [&](int row) {
      return fma(inverse.beside, first[row], inverse.second * second[row]);
    });
  }

  const factor_job& job_;
  const front_shape& shape_;
  double* packed_;
};

__device__ inline void eliminate_tiny(const factor_job& job, const front_shape& shape,
                                      double* packed) {
  tiny_front{job, shape, packed}.eliminate();
}

/// Odd, so that the threads' fronts start in different banks.
inline constexpr int tiny_shared_size = triangle(thread_order) | 1;

template <class Job, int Threads>
__global__ __launch_bounds__(Threads) void factor_tiny_kernel(const Job job, interval items) {
  const size_type index = items.low + block_index() * Threads + thread_index();
  if (is_shut(job.is_open) || index >= items.high) {
    return;
  }
  __shared__ typename Job::entry shared[Threads][tiny_shared_size];
  const front_shape shape = job.tables.shapes[index];
  const small_front front = job.tables.fronts[index];
  auto* const packed = shared[thread_index()];
  stage_sparse_part<lone_thread>(job, shape, front, packed);
  eliminate_tiny(job, shape, packed);
  if (front.update < 0) {
    store_listed<lone_thread>(job, shape, front, packed);
  } else {
    for (int place = 0; place < triangle(shape.updates); ++place) {
      job.updates[front.update + place] = packed[place];
    }
  }
}

}  // namespace saddle::detail::direct::cuda_fronts
