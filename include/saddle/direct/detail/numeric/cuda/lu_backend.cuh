#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/device_plan.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/group_factor.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/large_assembly.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/large_panel.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/large_update.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/lu_elimination.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/lu_job.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/runs.cuh>
#include <saddle/direct/detail/numeric/cuda/kernels/tiny_factor.cuh>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/numeric/lu_fronts.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

namespace saddle::detail::direct {

namespace cuda_fronts {

/// Who holds an LU's fronts on chip.
template <class Number>
struct lu_teams {
  static constexpr lu_tuning sizes =
      std::same_as<Number, double> ? real_lu_tuning : complex_lu_tuning;

  using warp = lu_register_front<Number, 8, 4, sizes.warp_order>;
  using block = lu_register_front<Number, 16, 16, sizes.block_order>;
  using panel = lu_register_front<Number, 16, 16, lu_slice_rows + tile_side, lu_slice_rows>;

  static std::size_t shared_bytes(int warp_room, int largest_order) {
    return sizeof(mirrored<Number>) *
           larger(group_warps * warp_room, team_room<block>(largest_order));
  }
};

template <class Number>
step_kernel<lu_job<Number>> kernel_for(const lu_job<Number>& given, const step& next) {
  using job = lu_job<Number>;
  using teams = lu_teams<Number>;
  using panel = typename teams::panel;
  using kernel = step_kernel<job>;
  constexpr int tiny_count = tiny_threads / job::planes;
  switch (next.kind) {
    case step_kind::factor_tiny:
      return {factor_tiny_kernel<job, tiny_count>, tiny_count, tiny_count};
    case step_kind::factor_groups:
      return {factor_groups_kernel<job, typename teams::warp, typename teams::block>, group_threads,
              1, teams::shared_bytes(given.warp_room, next.largest_order)};
    case step_kind::assemble_tiles:
      return kernel{assemble_tiles_kernel<job>, assembly_threads}.times(job::planes);
    case step_kind::factor_panels:
      return kernel{factor_panels_kernel<job, panel, teams::sizes.resident_panels>, panel::threads}
          .times(tile_side / lu_slice_rows);
    case step_kind::update_tiles:
      return kernel{update_tiles_kernel<job>, update_threads}.times(job::planes);
    default:
      return kernel{entry_chunks_kernel<job>, chunk_threads, chunk_warps}.times(job::planes);
  }
}

}  // namespace cuda_fronts

/// The multifrontal LU on a CUDA device. Its storage is a symmetric one's, once for each plane.
template <memory_space Space, lu_scalar T>
  requires std::same_as<Space, device_space>
class lu_fronts<Space, T> {
 public:
  /// Estimated, for an H100 and a real matrix. An entry stands for its mirror image too.
  static constexpr cost_model costs{.flop = 1e-4,
                                    .factor_entry = 0.04,
                                    .update_entry = 0.02,
                                    .front = 0.4,
                                    .front_on_path = 8000,
                                    .column_on_path = 250};

  [[nodiscard]] static cuda_fronts::schedule_tuning tuning_for(const cuda_executor& exec) {
    cuda_fronts::schedule_tuning tuning = cuda_fronts::device_tuning(exec);
    tuning.memory_bytes /= job::planes;
    tuning.largest_warp_order = teams::sizes.warp_order;
    tuning.largest_small_order = teams::sizes.block_order;
    const auto is_too_much = [&](int largest_order) {
      return std::cmp_greater(teams::shared_bytes(warp_room_for(tuning), largest_order),
                              limits_of(exec).shared_bytes_per_block);
    };
    while (is_too_much(0)) {
      --tuning.largest_warp_order;
    }
    while (is_too_much(tuning.largest_small_order)) {
      --tuning.largest_small_order;
    }
    return tuning;
  }

  lu_fronts(const cuda_executor& exec, front_tree&& tree)
      : lu_fronts{exec, std::move(tree), tuning_for(exec)} {}

  lu_fronts(const cuda_executor& exec, front_tree&& tree,
            const cuda_fronts::schedule_tuning& tuning)
      : plan_{exec, std::move(tree), tuning}, warp_room_{warp_room_for(tuning)} {}

  [[nodiscard]] size_type table_bytes() const { return plan_.table_bytes(); }
  [[nodiscard]] size_type factor_bytes() const {
    return plan_.sizes().factors * size_type{sizeof(mirrored<T>)};
  }
  [[nodiscard]] size_type storage_size() const { return 2 * plane_stride(); }
  [[nodiscard]] size_type solve_scratch_size() const { return plan_.solve_scratch_size(); }

  void factor(const cuda_executor& exec, lu_values<T> matrix, lu_storage<T> storage,
              gate is_open) const {
    plan_.require_fit(factor_bytes());
    const planar_pointer<mirrored<number>> planes{reinterpret_cast<double*>(storage.fronts),
                                                  plane_stride()};
    plan_.factor(exec, job{.tables = plan_.pointers(),
                           .matrix = {{reinterpret_cast<const number*>(matrix.diagonal)},
                                      reinterpret_cast<const mirrored<number>*>(matrix.beside)},
                           .pivots = lu_pivots<number>::of(matrix, storage),
                           .factors = planes,
                           .terms = planes + plan_.terms_offset(),
                           .updates = planes + plan_.updates_offset(),
                           .warp_room = warp_room_,
                           .is_open = is_open});
  }

  void solve(const cuda_executor& exec, lu_storage<T> storage, sides_of<T> sides, lu_form form,
             gate is_open) const {
    plan_.solve(exec,
                factor_pair<number>::of(reinterpret_cast<const double*>(storage.fronts),
                                        plane_stride(), form),
                inverses_in(storage), as_numbers(sides), is_open);
  }

 private:
  using number = number_for<T>;
  using job = cuda_fronts::lu_job<number>;
  using teams = cuda_fronts::lu_teams<number>;

  [[nodiscard]] static int warp_room_for(const cuda_fronts::schedule_tuning& tuning) {
    return cuda_fronts::team_room<typename teams::warp>(tuning.largest_warp_order);
  }

  [[nodiscard]] size_type plane_stride() const {
    return round_up(plan_.storage_size(), cuda_fronts::sector_length);
  }

  /// A real solve takes the symmetric one's very kernels.
  [[nodiscard]] static auto inverses_in(const lu_storage<T>& storage) {
    if constexpr (std::same_as<T, double>) {
      return cuda_fronts::pivot_inverses{nullptr, storage.inverse_diagonal, nullptr};
    } else {
      return cuda_fronts::complex_inverses{
          reinterpret_cast<const number*>(storage.inverse_diagonal)};
    }
  }

  cuda_fronts::device_plan<Space> plan_;
  int warp_room_;
};

}  // namespace saddle::detail::direct
