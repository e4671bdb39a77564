#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <saddle/batched/detail/solve/problem.hpp>
#include <saddle/batched/options.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>

// Which CUDA kernels exist for the batched solvers, and which one runs.
namespace saddle::detail::cuda_batched {

SADDLE_HOST_DEVICE constexpr bool is_symmetric(method_kind method) {
  return method != method_kind::lu && method != method_kind::unpivoted_lu;
}

/// One compiled kernel: `threads` share a system of any order up to `capacity`. Up to 32 threads
/// make a lane group, and more a block.
struct team_shape {
  int capacity;
  int threads;
  /// Blocks that must fit on a multiprocessor, which caps the registers.
  int least_blocks = 1;
};

SADDLE_HOST_DEVICE constexpr int block_threads(int team_threads) {
  return team_threads > 32 ? team_threads : 64;
}

SADDLE_HOST_DEVICE constexpr int systems_per_block(int team_threads) {
  return block_threads(team_threads) / team_threads;
}

/// The columns that a block's LU factors at once.
inline constexpr int lu_panel_width = 8;

/// A block's LU takes a warp for each sixteenth of an H100's shared memory, since a multiprocessor
/// has the registers for sixteen warps. Estimated.
constexpr int lu_block_threads(int order, int scalar_bytes, int most_threads) {
  constexpr int bytes_per_warp = 14'800;
  return smaller(32 * ceil_div(order * order * scalar_bytes, bytes_per_warp), most_threads);
}

/// Cholesky and unpivoted LDL^T arrange the team as a square.
SADDLE_HOST_DEVICE constexpr int grid_side(int threads) {
  int side = 1;
  while (side * side < threads) {
    ++side;
  }
  return side;
}

constexpr int thread_kernel_block(std::size_t bytes_per_system) {
  return bytes_per_system <= 128 ? 128 : 64;
}

/// With 0 the compiler chooses, and it spills in the largest LU to fit a fourth block.
SADDLE_HOST_DEVICE constexpr int substitution_least_blocks(bool symmetric, int threads) {
  return !symmetric && threads > 128 ? 2 : 0;
}

inline constexpr int general_threads = 256;
inline constexpr int thread_kernel_capacity = 8;

// clang-format off
inline constexpr auto lu_shapes_in_double = std::to_array<team_shape>(
    {{12, 4}, {16, 8}, {24, 8}, {32, 16}, {128, 256, 2}, {160, 256}});
inline constexpr auto lu_shapes_in_float = std::to_array<team_shape>(
    {{12, 4}, {16, 4}, {24, 8}, {32, 8}, {48, 16}, {128, 256, 2}, {160, 256}});
inline constexpr auto unpivoted_symmetric_shapes = std::to_array<team_shape>(
    {{16, 4}, {32, 16}, {48, 16}, {64, 64}, {96, 64}, {128, 256, 2}, {192, 256}});
inline constexpr auto bunch_kaufman_shapes = std::to_array<team_shape>(
    {{16, 4, 8}, {32, 8}, {64, 32}, {128, 128}});
inline constexpr auto substitution_shapes = std::to_array<team_shape>(
    {{8, 4}, {32, 16}, {64, 128}, {128, 256}});
// clang-format on

/// In order of capacity within each family.
constexpr std::span<const team_shape> shapes_for(batched::operation step, method_kind method,
                                                 int scalar_bytes) {
  if (step == batched::operation::solve_factored) {
    return substitution_shapes;
  }
  if (method == method_kind::ldlt) {
    return bunch_kaufman_shapes;
  }
  if (is_symmetric(method)) {
    return unpivoted_symmetric_shapes;
  }
  if (scalar_bytes == sizeof(float)) {
    return lu_shapes_in_float;
  }
  return lu_shapes_in_double;
}

SADDLE_HOST_DEVICE constexpr batched::kernel family_of(team_shape shape) {
  return shape.threads > 32 ? batched::kernel::block : batched::kernel::lane_group;
}

enum class tuned_layout : std::uint8_t { contiguous, interleaved };

/// The first row that matches a problem, and whose kernel fits it, decides; so an island is a row
/// placed before a wider one. `solve_cuda_benchmark` prints rows in this form.
struct tuning_row {
  std::optional<batched::operation> step;
  std::optional<method_kind> method;
  std::optional<int> scalar_bytes;
  std::optional<tuned_layout> layout;
  int first_order;
  int last_order;
  batched::kernel kernel;
  /// The card on which the row was measured, or `estimated`.
  std::string_view measured_on;

  [[nodiscard]] constexpr bool matches(const problem_shape& shape) const {
    const auto its_layout =
        shape.interleaved ? tuned_layout::interleaved : tuned_layout::contiguous;
    return step.value_or(shape.step) == shape.step &&
           method.value_or(shape.method) == shape.method &&
           scalar_bytes.value_or(shape.scalar_bytes) == shape.scalar_bytes &&
           layout.value_or(its_layout) == its_layout && first_order <= shape.order &&
           shape.order <= last_order;
  }
};

namespace table {

using enum batched::kernel;
using enum batched::operation;
using enum method_kind;
using enum tuned_layout;

inline constexpr auto any = std::nullopt;
inline constexpr std::string_view estimated = "estimated";
inline constexpr std::string_view h100 = "NVIDIA H100 80GB HBM3";

// clang-format off
inline constexpr auto rows = std::to_array<tuning_row>({
    {solve, lu, 8, contiguous, 1, 8, thread, h100},
    {solve, lu, 8, contiguous, 9, 32, lane_group, h100},
    {solve, lu, 8, contiguous, 33, 128, block, h100},
    {solve, cholesky, 8, contiguous, 1, 8, thread, h100},
    {solve, cholesky, 8, contiguous, 9, 48, lane_group, h100},
    {solve, cholesky, 8, contiguous, 49, 128, block, h100},
    {solve, ldlt, 8, contiguous, 1, 8, thread, h100},
    {solve, ldlt, 8, contiguous, 9, 64, lane_group, h100},
    {solve, ldlt, 8, contiguous, 65, 128, block, h100},
    {any, any, any, any, 1, 8, thread, estimated},
    {any, any, any, any, 1, 64, lane_group, estimated},
    {any, any, any, any, 1, 192, block, estimated},
});
// clang-format on

}  // namespace table
}  // namespace saddle::detail::cuda_batched
