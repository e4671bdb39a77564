#pragma once

#include <algorithm>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/executor_base.hpp>
#include <saddle/core/detail/host/unroll.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/solver/detail/krylov/projection.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>

namespace saddle::detail::krylov {

/// Some rows of w, which stay in the nearest cache while the basis streams past in groups.
template <real_or_complex T>
class host_projection_tile {
 public:
  static constexpr int most_rows = 1024;

  host_projection_tile(const projection<T>& job, size_type first)
      : basis_{job.basis + first},
        stride_{job.stride},
        w_{job.w + first},
        rows_{static_cast<int>(smaller(job.size - first, most_rows))} {
    std::transform(w_, w_ + rows_, values_, [](T value) { return widen(value); });
  }

  /// Subtracts vectors `k` to `count`, in groups that halve as they run out.
  template <int Group = 4>
  void subtract(const wide<T>* coefficients, int k, int count) {
    for (; k + Group <= count; k += Group) {
      subtract_group<Group>(basis_ + k * stride_, coefficients + k);
    }
    if constexpr (Group > 1) {
      subtract<Group / 2>(coefficients, k, count);
    }
  }

  void store_scaled(double scale) {
    T* const w = w_;
    const int rows = rows_;
#pragma omp simd
    for (int i = 0; i < rows; ++i) {
      values_[i] = store(w[i], scale * values_[i]);
    }
  }

  /// Adds the inner products with vectors `k` to `count`.
  template <int Group = 4>
  void measure(wide<T>* sums, int k, int count) const {
    for (; k + Group <= count; k += Group) {
      measure_group<Group>(basis_ + k * stride_, sums + k);
    }
    if constexpr (Group > 1) {
      measure<Group / 2>(sums, k, count);
    }
  }

 private:
  /// Independent accumulators. Their number does not depend on the processor, so the order of the
  /// additions does not either.
  static constexpr int lanes = 8;

  template <int Group>
  void subtract_group(const T* vectors, const wide<T>* coefficients) {
    wide<T> by[Group];
    std::copy_n(coefficients, Group, by);
    const size_type stride = stride_;
    const int rows = rows_;
#pragma omp simd
    for (int i = 0; i < rows; ++i) {
      wide<T> value = values_[i];
      SADDLE_HOST_UNROLL
      for (int k = 0; k < Group; ++k) {
        value = value - by[k] * widen(vectors[k * stride + i]);
      }
      values_[i] = value;
    }
  }

  template <int Group>
  void measure_group(const T* vectors, wide<T>* sums) const {
    wide<T> partial[Group][lanes] = {};
    const auto take = [&](int first, int lane) {
      SADDLE_HOST_UNROLL
      for (int k = 0; k < Group; ++k) {
        partial[k][lane] = partial[k][lane] +
                           inner(widen(vectors[k * stride_ + first + lane]), values_[first + lane]);
      }
    };
    int first = 0;
    for (; first + lanes <= rows_; first += lanes) {
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) {
        take(first, lane);
      }
    }
    for (int lane = 0; lane < rows_ - first; ++lane) {
      take(first, lane);
    }
    for (int k = 0; k < Group; ++k) {
      for (const wide<T>& lane : partial[k]) {
        sums[k] = sums[k] + lane;
      }
    }
  }

  const T* basis_;
  size_type stride_;
  T* w_;
  int rows_;
  alignas(64) wide<T> values_[most_rows];
};

template <real_or_complex T>
void project(const host_executor& exec, const projection<T>& job) {
  using tile = host_projection_tile<T>;
  const int count = job.plan->count;
  if (count == 0) {
    return;
  }
  const int width = count + 1;
  const size_type share =
      round_up(ceil_div(larger(job.size, 1), projection_shares(job.size)), 4 * tile::most_rows);
  const size_type shares = ceil_div(job.size, share);
  const auto sweep_share = [&](size_type task) {
    wide<T>* const sums = job.partials + task * width;
    std::fill_n(sums, width, wide<T>{});
    const size_type end = smaller(job.size, (task + 1) * share);
    for (size_type first = task * share; first < end; first += tile::most_rows) {
      tile rows{job, first};
      if (job.coefficients != nullptr) {
        rows.subtract(job.coefficients, 0, count);
        rows.store_scaled(job.plan->scale);
      }
      if (job.sums != nullptr) {
        rows.measure(sums, 0, width);
      }
    }
  };
  // A subtraction follows a sweep that only measured, so it starts with the rows that are still in
  // the thread's cache. Each share has its own sums, so their order changes no bit.
  const size_type threads = smaller(shares, exec.threads());
  run_tasks(exec, threads, [&](size_type thread) {
    const size_type first = shares * thread / threads;
    const size_type end = shares * (thread + 1) / threads;
    for (size_type k = 0; k < end - first; ++k) {
      sweep_share(job.coefficients != nullptr ? end - 1 - k : first + k);
    }
  });
  for (int k = 0; k < width && job.sums != nullptr; ++k) {
    wide<T> total{};
    for (size_type task = 0; task < shares; ++task) {
      total = total + job.partials[task * width + k];
    }
    job.sums[k] = total;
  }
}

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/solver.cuh>", project)

}  // namespace saddle::detail::krylov
