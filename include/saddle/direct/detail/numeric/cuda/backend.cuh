#pragma once

#include <concepts>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/device_plan.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/group_factor.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/large_assembly.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/large_panel.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/large_update.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/runs.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/tiny_factor.cuh>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

namespace saddle::detail::direct {

namespace cuda_fronts {

inline schedule_tuning tuning_for(const cuda_executor& exec) {
  schedule_tuning tuning = device_tuning(exec);
  while (std::cmp_greater(group_shared_bytes(tuning.largest_small_order),
                          limits_of(exec).shared_bytes_per_block)) {
    --tuning.largest_small_order;
  }
  return tuning;
}

/// A template, so that only a source which factors compiles the kernels.
template <std::same_as<factor_job> Job>
step_kernel<Job> kernel_for(const Job& /*job*/, const step& next) {
  switch (next.kind) {
    case step_kind::factor_tiny:
      return {factor_tiny_kernel<Job, tiny_threads>, tiny_threads, tiny_threads};
    case step_kind::factor_groups:
      return {factor_groups_kernel<Job, warp_front, block_front>, group_threads, 1,
              group_shared_bytes(next.largest_order)};
    case step_kind::assemble_tiles:
      return {assemble_tiles_kernel<Job>, assembly_threads};
    case step_kind::factor_panels:
      return {factor_panels_kernel<Job, panel_front, 2>, panel_front::threads};
    case step_kind::update_tiles:
      return {update_tiles_kernel<Job>, update_threads};
    default:
      return {entry_chunks_kernel<Job>, chunk_threads, chunk_warps};
  }
}

}  // namespace cuda_fronts

/// The multifrontal LDL^T on a CUDA device. The plan is a list of launches for the factorisation,
/// and another for a solve.
template <memory_space Space>
  requires std::same_as<Space, device_space>
class multifrontal<Space> {
 public:
  /// Estimated, for an H100.
  static constexpr cost_model costs{.flop = 5e-5,
                                    .factor_entry = 0.02,
                                    .update_entry = 0.01,
                                    .front = 0.3,
                                    .front_on_path = 8000,
                                    .column_on_path = 250};

  multifrontal(const cuda_executor& exec, front_tree&& tree)
      : multifrontal{exec, std::move(tree), cuda_fronts::tuning_for(exec)} {}

  multifrontal(const cuda_executor& exec, front_tree&& tree,
               const cuda_fronts::schedule_tuning& tuning)
      : plan_{exec, std::move(tree), tuning} {}

  [[nodiscard]] size_type table_bytes() const { return plan_.table_bytes(); }
  [[nodiscard]] size_type factor_bytes() const {
    return plan_.sizes().factors * size_type{sizeof(double)};
  }
  [[nodiscard]] size_type storage_size() const { return plan_.storage_size(); }
  [[nodiscard]] size_type solve_scratch_size() const { return plan_.solve_scratch_size(); }

  void factor(const cuda_executor& exec, matrix_values matrix, factor_storage storage,
              gate is_open) const {
    plan_.require_fit(factor_bytes());
    const cuda_fronts::factor_job job{.tables = plan_.pointers(),
                                      .matrix = matrix,
                                      .inverses = inverses_in(storage),
                                      .factors = storage.fronts,
                                      .terms = storage.fronts + plan_.terms_offset(),
                                      .updates = storage.fronts + plan_.updates_offset(),
                                      .is_open = is_open};
    plan_.factor(exec, job);
  }

  void solve(const cuda_executor& exec, factor_storage storage, solve_sides sides,
             gate is_open) const {
    plan_.solve(exec, {storage.fronts, storage.fronts}, inverses_in(storage), sides, is_open);
  }

 private:
  [[nodiscard]] cuda_fronts::pivot_inverses inverses_in(const factor_storage& storage) const {
    return {plan_.pointers().opens_pair, storage.inverse_diagonal, storage.inverse_beside};
  }

  cuda_fronts::device_plan<Space> plan_;
};

}  // namespace saddle::detail::direct
