#pragma once

// Finite-element assembly: from a mesh's connectivity to CSR, block CSR and load vectors.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/blocks/block_sums.hpp>
#include <saddle/sparse/detail/blocks/expansion.hpp>
#include <saddle/sparse/detail/blocks/host/group_pairs.hpp>
#include <saddle/sparse/detail/blocks/node_loads.hpp>
#include <saddle/sparse/detail/blocks/node_pairs.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// Plans a mesh once, on pairs of nodes, and then sums element matrices and vectors where they lie.
/// An element's unknowns go node by node. Its matrix is row-major, and elements lie end to end.
///
/// Sums are in element order. A matrix has the bits that `assembly_plan` would give it, and all
/// results have the same bits on both executors and at any thread count. Its `const` calls are safe
/// to share between threads and streams. Move-only.
template <memory_space Space, index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class element_plan {
 public:
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;

  element_plan() = default;

  /// `connectivity` lists the nodes of each element in turn; the plan keeps no pointer to it.
  /// Allocates and waits. Throws, naming the first element with a node that is outside the mesh.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET element_plan(const Executor& exec, size_type node_count,
                                 size_type nodes_per_element,
                                 array_view<const Index, Space> connectivity,
                                 const element_options& options = {}) {
    constexpr const char* call = "element_plan";
    const auto mesh = detail::checked_mesh<Offset>(exec, node_count, nodes_per_element,
                                                   connectivity, options, call);
    using detail::group_node_pairs;
    pairs_ = {exec,
              group_node_pairs<Offset>(exec, mesh, call),
              node_count,
              {mesh.pair_count(), {options.block_size, options.block_size}, nodes_per_element},
              call};
    loads_ = {exec, pairs_, call};
    exec.synchronize();  // the plan may next be used on any stream
  }

  /// Which nodes share an element: the pattern of `assemble_blocks`. It lives as long as the plan.
  [[nodiscard]] csr_pattern<Space, Index, Offset> node_pattern() const {
    return pairs_.pattern("element_plan::node_pattern");
  }
  [[nodiscard]] int block_size() const noexcept { return pairs_.input().extent.rows; }

  /// The order of a matrix, and the length of a vector.
  [[nodiscard]] size_type unknown_count() const noexcept {
    return loads_.node_count() * block_size();
  }

  /// The number of values in a matrix of either format.
  [[nodiscard]] size_type value_count() const noexcept { return pairs_.result_count(); }

  /// All the memory that the plan holds, its pattern included.
  [[nodiscard]] std::size_t bytes() const noexcept { return pairs_.bytes() + loads_.bytes(); }

  /// The size of a workspace for the refreshes, which use it as `assembly_plan::refresh` does. It
  /// is 0 unless a block has over 256 terms.
  [[nodiscard]] size_type workspace_bytes() const noexcept { return pairs_.workspace_bytes(); }

  /// A new CSR matrix. Allocates and waits. Throws if the index types cannot hold it.
  template <executor_for<Space> Executor, real_or_complex T>
  [[nodiscard]] SADDLE_PER_TARGET csr_matrix<std::remove_const_t<T>, Space, Index, Offset> assemble(
      const Executor& exec, array_view<T, Space> matrices) const {
    constexpr const char* call = "element_plan::assemble";
    require_matrices(matrices.size(), call);
    auto scalars =
        detail::pattern_of_scalars(exec, pairs_.pattern(call), pairs_.input().extent, call);
    return {std::move(scalars), pairs_.sum(exec, array_view<const T, Space>{matrices},
                                           detail::value_layout::scalars, call)};
  }

  /// A new block CSR matrix. Allocates, and does not wait.
  template <executor_for<Space> Executor, real_or_complex T>
  [[nodiscard]] SADDLE_PER_TARGET block_csr_matrix<std::remove_const_t<T>, Space, Index, Offset>
  assemble_blocks(const Executor& exec, array_view<T, Space> matrices) const {
    constexpr const char* call = "element_plan::assemble_blocks";
    require_matrices(matrices.size(), call);
    return pairs_.assemble(exec, array_view<const T, Space>{matrices}, call);
  }

  /// A new vector, such as a load vector, from a vector for each element. It is zero at a node that
  /// is in no element. Allocates, and does not wait.
  template <executor_for<Space> Executor, real_or_complex T>
  [[nodiscard]] SADDLE_PER_TARGET buffer<std::remove_const_t<T>, Space> assemble_vector(
      const Executor& exec, array_view<T, Space> vectors) const {
    constexpr const char* call = "element_plan::assemble_vector";
    require_not_capturing(exec, call);
    require_vectors(vectors.size(), call);
    auto result = make_buffer<std::remove_const_t<T>>(exec, unknown_count());
    auto workspace = make_buffer<std::byte>(exec, workspace_bytes());  // to wait for no other call
    loads_.refresh(exec, pairs_, array_view<const T, Space>{vectors}, view(result), update::replace,
                   view(workspace), call);
    return result;
  }

  /// Sums into a matrix from `assemble`. Its sizes are checked, but not the places of its entries.
  /// Only enqueues: no wait and no allocation.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> matrices,
                                 csr_view<T, Space, Index, Offset> result,
                                 update mode = update::replace,
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    require_order(result, "element_plan::refresh");
    refresh(exec, matrices, result.values(), mode, workspace);
  }

  /// The same for a matrix from `assemble_blocks`.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> matrices,
                                 block_csr_view<T, Space, Index, Offset> result,
                                 update mode = update::replace,
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "element_plan::refresh";
    require_order(result, call);
    detail::require(result.extent() == pairs_.input().extent, call, ": the matrix has blocks of ",
                    result.extent().rows, " x ", result.extent().columns, ", but block_size is ",
                    block_size());
    refresh_values(exec, matrices, result.values(), detail::value_layout::blocks, mode, workspace,
                   call);
  }

  /// The same for bare values, in the order of CSR.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> matrices,
                                 array_view<T, Space> result, update mode = update::replace,
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    refresh_values(exec, matrices, result, detail::value_layout::scalars, mode, workspace,
                   "element_plan::refresh");
  }

  /// The same for bare values, in the order of block CSR.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh_blocks(
      const Executor& exec, array_view<U, Space> matrices, array_view<T, Space> result,
      update mode = update::replace,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    refresh_values(exec, matrices, result, detail::value_layout::blocks, mode, workspace,
                   "element_plan::refresh_blocks");
  }

  /// The same for a vector.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> U>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh_vector(
      const Executor& exec, array_view<U, Space> vectors, array_view<T, Space> result,
      update mode = update::replace,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    constexpr const char* call = "element_plan::refresh_vector";
    require_vectors(vectors.size(), call);
    loads_.refresh(exec, pairs_, array_view<const T, Space>{vectors}, result, mode, workspace,
                   call);
  }

 private:
  void require_matrices(size_type given, const char* call) const {
    require_element_values(given, pairs_.input().value_count(), "matrices", call);
  }

  void require_vectors(size_type given, const char* call) const {
    const detail::block_input& input = pairs_.input();
    require_element_values(given, input.count / input.across * block_size(), "vectors", call);
  }

  /// Describes the mesh, since the usual cause is a `block_size` that was left out.
  void require_element_values(size_type given, size_type needed, const char* name,
                              const char* call) const {
    pairs_.require_unmoved(call);
    const detail::block_input& input = pairs_.input();
    detail::require(given == needed, call, ": the elements' ", name, " have ", given,
                    " values, but ", needed, " are needed for ",
                    input.count / input.across / input.across, " elements of ", input.across,
                    " nodes with a block_size of ", block_size());
  }

  template <class Matrix>
  void require_order(const Matrix& result, const char* call) const {
    pairs_.require_unmoved(call);
    detail::require(
        result.row_count() == unknown_count() && result.column_count() == unknown_count(), call,
        ": the matrix is ", result.row_count(), " x ", result.column_count(), ", but the mesh has ",
        unknown_count(), " unknowns");
  }

  template <class Executor, class U, class T>
  SADDLE_PER_TARGET void refresh_values(const Executor& exec, array_view<U, Space> matrices,
                                        array_view<T, Space> result, detail::value_layout layout,
                                        update mode, detail::optional_workspace<Space> workspace,
                                        const char* call) const {
    require_matrices(matrices.size(), call);
    pairs_.refresh(exec, array_view<const T, Space>{matrices}, result, layout, mode, workspace,
                   call);
  }

  detail::block_sums<Space, Index, Offset> pairs_;
  detail::node_loads<Space, Index, Offset> loads_;
};

template <executor Executor, class Index, class Space>
element_plan(const Executor&, size_type, size_type, array_view<Index, Space>,
             const element_options& = {}) -> element_plan<Space, std::remove_const_t<Index>>;

}  // namespace saddle
