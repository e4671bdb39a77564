#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/large_solve.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/runs.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/small_solve.cuh>
#include <saddle/direct/detail/numeric/cuda/plan/plan.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// A plan on the device: a list of launches for a factorisation, symmetric or not, and another for a
// solve.
namespace saddle::detail::direct::cuda_fronts {

template <class T>
using device_table = buffer<T, device_space>;

inline schedule_tuning device_tuning(const cuda_executor& exec) {
  const device_scope scope{exec.device()};
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "query the device's memory");
  return {.multiprocessors = limits_of(exec).multiprocessors,
          .memory_bytes = static_cast<size_type>(total_bytes)};
}

/// The kernel for a step.
template <class Job>
struct step_kernel {
  void (*entry)(Job, interval);
  int threads;
  int items_per_block = 1;
  std::size_t shared_bytes = 0;
  /// How many times over the step has its blocks.
  int copies = 1;

  [[nodiscard]] step_kernel times(int count) const {
    return {entry, threads, items_per_block, shared_bytes, count};
  }

  void enqueue(const cuda_executor& exec, const Job& job, const step& next) const {
    const size_type blocks = ceil_div(next.items.size(), items_per_block);
    launch(exec, entry, {blocks * copies, threads, shared_bytes}, job, next.items);
  }
};

template <class Number>
step_kernel<solve_job<Number>> solve_kernel_for(const step& next) {
  switch (next.kind) {
    case step_kind::forward_tiny:
      return {solve_tiny_kernel<sweep::forward, Number>, tiny_threads, tiny_threads};
    case step_kind::forward_groups:
      return {solve_groups_kernel<sweep::forward, Number>, group_threads};
    case step_kind::forward_bands:
      return {column_products_kernel<sweep::forward, Number>, product_threads};
    case step_kind::forward_updates:
      return {row_products_kernel<sweep::forward, Number>, product_threads};
    case step_kind::backward_updates:
      return {column_products_kernel<sweep::backward, Number>, product_threads};
    case step_kind::backward_bands:
      return {row_products_kernel<sweep::backward, Number>, product_threads};
    case step_kind::backward_groups:
      return {solve_groups_kernel<sweep::backward, Number>, group_threads};
    case step_kind::backward_tiny:
      return {solve_tiny_kernel<sweep::backward, Number>, tiny_threads, tiny_threads};
    default:
      return {row_chunks_kernel<Number>, chunk_threads, chunk_warps};
  }
}

/// The inverse of a band's triangle is found by eliminating rows of the identity, so that of L lies
/// among the columns of U, and that of U among those of L.
inline bool reads_lower_factor(step_kind kind) {
  return kind == step_kind::forward_tiny || kind == step_kind::forward_groups ||
         kind == step_kind::forward_updates || kind == step_kind::backward_bands;
}

/// A template, so that only a source which solves compiles the kernels.
template <memory_space Space>
class device_plan {
 public:
  device_plan(const cuda_executor& exec, front_tree&& tree, const schedule_tuning& tuning)
      : column_count_{tree.column_count()} {
    front_plan plan = plan_fronts(std::move(tree), tuning);
    fits_device_ = plan.fits_device;
    sizes_ = plan.sizes;
    factor_steps_ = std::move(plan.factor_steps);
    solve_steps_ = std::move(plan.solve_steps);
    tables_ = plan.tables.converted<device_table>([&](const auto& table) {
      auto copy = to_buffer(exec, table);
      table_bytes_ += static_cast<size_type>(copy.bytes());
      return copy;
    });
  }

  [[nodiscard]] size_type table_bytes() const { return table_bytes_; }
  [[nodiscard]] const storage_sizes& sizes() const { return sizes_; }

  /// These three are of one plane, which begins with its factor.
  [[nodiscard]] size_type updates_offset() const { return sizes_.factors; }
  [[nodiscard]] size_type terms_offset() const {
    return sizes_.factors + sizes_.updates + sizes_.entry_terms.chunked;
  }
  [[nodiscard]] size_type storage_size() const {
    return terms_offset() + sizes_.entry_terms.direct;
  }

  [[nodiscard]] size_type solve_scratch_size() const {
    return sizes_.row_terms.total() + 2 * sizes_.scratch_rows;
  }

  [[nodiscard]] front_tables<table_pointer> pointers() const {
    return tables_.template converted<table_pointer>(
        [](const auto& table) { return table.data(); });
  }

  void require_fit(size_type factor_bytes) const {
    require(fits_device_, "the factor takes ", factor_bytes, " bytes, which is more than the ",
            "CUDA device's memory");
  }

  /// Each kind of job has its `kernel_for`.
  template <class Job>
  void factor(const cuda_executor& exec, const Job& job) const {
    for (const step& next : factor_steps_) {
      kernel_for(job, next).enqueue(exec, job, next);
    }
  }

  template <class Number, class Inverses>
  void solve(const cuda_executor& exec, factor_pair<Number> factors, Inverses inverses,
             sides_of<Number> sides, gate is_open) const {
    Number* const partial = sides.scratch + sizes_.row_terms.total();
    solve_job<Number> job{.tables = pointers(),
                          .inverses = inverses,
                          .factors = {},
                          .first_side = {sides.values, sides.scratch + sizes_.row_terms.chunked,
                                         partial, partial + sizes_.scratch_rows},
                          .side_count = sides.count,
                          .column_count = column_count_,
                          .scratch_size = solve_scratch_size(),
                          .is_open = is_open};
    for (const step& next : solve_steps_) {
      job.factors = reads_lower_factor(next.kind) ? factors.lower : factors.upper;
      solve_kernel_for<Number>(next).times(sides.count).enqueue(exec, job, next);
    }
  }

 private:
  int column_count_;
  bool fits_device_;
  size_type table_bytes_ = 0;
  storage_sizes sizes_;
  std::vector<step> factor_steps_;
  std::vector<step> solve_steps_;
  front_tables<device_table> tables_;
};

}  // namespace saddle::detail::direct::cuda_fronts
