#pragma once

#include <cmath>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/multigrid/detail/shared/aggregation.hpp>
#include <saddle/multigrid/detail/shared/graph.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_transpose.hpp>

// The tentative prolongator T: an orthonormal basis of the modes on each aggregate.
namespace saddle::detail::amg {

template <class Index>
struct is_assigned_at {
  const Index* aggregates;

  SADDLE_HOST_DEVICE bool operator()(size_type node) const {
    return aggregates[node] != unassigned;
  }
};

/// Copies a node's modes to its block of T. They are zero on a fixed unknown, which is one that
/// depends on no other.
template <class Matrix>
struct place_modes {
  using index = typename Matrix::index_type;

  Matrix a;
  const index* aggregates;
  const size_type* slots;
  const double* modes;
  int mode_count;
  index* columns;
  double* blocks;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    if (aggregates[node] == unassigned) {
      return;
    }
    const int n = a.extent().rows;
    columns[slots[node]] = aggregates[node];
    for (int i = 0; i < n; ++i) {
      const bool fixed = is_fixed(node, i);
      for (int k = 0; k < mode_count; ++k) {
        blocks[(slots[node] * n + i) * mode_count + k] =
            fixed ? 0 : modes[(node * n + i) * mode_count + k];
      }
    }
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool is_fixed(size_type node, int i) const {
    const int n = a.extent().rows;
    const auto pattern = a.pattern();
    for (auto slot = pattern.row_offsets()[node]; slot < pattern.row_offsets()[node + 1]; ++slot) {
      for (int j = 0; j < n; ++j) {
        if (a.block(slot)[i * n + j] != 0 && (pattern.columns()[slot] != node || j != i)) {
          return false;
        }
      }
    }
    return true;
  }
};

/// Gram-Schmidt, twice, on the rows of T' that belong to one aggregate. The triangular factor is
/// the next level's modes. A mode that depends on the earlier ones becomes zero.
template <class Matrix>
struct orthonormalise_modes {
  static constexpr double dependent = 1e-10;

  Matrix transpose;
  double* coarse_modes;

  SADDLE_HOST_DEVICE void operator()(size_type aggregate) const {
    const int m = transpose.extent().rows;
    const auto offsets = transpose.pattern().row_offsets();
    const members nodes{transpose.block(offsets[aggregate]),
                        offsets[aggregate + 1] - offsets[aggregate], transpose.extent()};
    double* const factor = coarse_modes + aggregate * m * m;
    for (int k = 0; k < m; ++k) {
      for (int i = 0; i < m; ++i) {
        factor[i * m + k] = 0;
      }
      const double first_length = std::sqrt(nodes.dot(k, k));
      for (int step = 0; step < 2 * k; ++step) {
        const int i = step % k;
        const double overlap = nodes.dot(i, k);
        nodes.combine(1, k, -overlap, i);
        factor[i * m + k] += overlap;
      }
      const double length = std::sqrt(nodes.dot(k, k));
      const bool independent = length > dependent * first_length;
      nodes.combine(independent ? 1 / length : 0, k, 0, k);
      factor[k * m + k] = independent ? length : 0;
    }
  }

  struct members {
    double* blocks;
    size_type count;
    block_extent extent;

    [[nodiscard]] SADDLE_HOST_DEVICE double dot(int i, int k) const {
      const int n = extent.columns;
      double sum = 0;
      for (const double* block = blocks; block < end(); block += extent.size()) {
        for (int j = 0; j < n; ++j) {
          sum += block[i * n + j] * block[k * n + j];
        }
      }
      return sum;
    }

    /// Mode k becomes `keep` times itself plus `add` times mode i.
    SADDLE_HOST_DEVICE void combine(double keep, int k, double add, int i) const {
      const int n = extent.columns;
      for (double* block = blocks; block < end(); block += extent.size()) {
        for (int j = 0; j < n; ++j) {
          block[k * n + j] = keep * block[k * n + j] + add * block[i * n + j];
        }
      }
    }

    [[nodiscard]] SADDLE_HOST_DEVICE double* end() const { return blocks + count * extent.size(); }
  };
};

/// The modes are T times the coarse ones, which are an upper triangular block for each aggregate.
template <memory_space Space, index_integer Index, offset_for<Index> Offset>
struct tentative_basis {
  block_csr_matrix<double, Space, Index, Offset> matrix;
  mode_table<Space> coarse_modes;
};

/// T before it is orthonormalised. Allocates and waits.
template <class Executor, class Space, class Index, class Offset>
block_csr_matrix<double, Space, Index, Offset> modes_by_aggregate(
    const Executor& exec, block_csr_view<const double, Space, Index, Offset> a,
    const aggregation<Space, Index>& groups, const mode_table<Space>& modes) {
  const size_type nodes = a.pattern().row_count();
  const block_extent extent{a.extent().rows, modes.count};
  const auto slots = sum_prefixes(exec, nodes, is_assigned_at<Index>{groups.aggregates.data()});
  auto columns = make_buffer<Index>(exec, slots.total);
  auto blocks = make_buffer<double>(exec, slots.total * extent.size());
  saddle::for_each(
      exec, nodes,
      place_modes<decltype(a)>{a, groups.aggregates.data(), slots.before.data(),
                               modes.values.data(), modes.count, columns.data(), blocks.data()});
  auto offsets = tabulate<Offset>(exec, nodes + 1, element_at<size_type>{slots.before.data()});
  return {private_pattern(groups.count, std::move(offsets), std::move(columns)), extent,
          std::move(blocks)};
}

/// Turns the transpose of `modes_by_aggregate`, in which each aggregate's blocks lie together, into
/// T'. Returns the coarse modes. Allocates.
template <class Executor, class Space, class Index, class Offset>
mode_table<Space> orthonormalise(const Executor& exec,
                                 block_csr_view<double, Space, Index, Offset> transpose) {
  const int count = transpose.extent().rows;
  auto factors = make_buffer<double>(exec, transpose.row_count() * count);
  saddle::for_each(exec, transpose.pattern().row_count(),
                   orthonormalise_modes<decltype(transpose)>{transpose, factors.data()});
  return {std::move(factors), count};
}

/// Allocates and waits.
template <class Executor, class Space, class Index, class Offset>
tentative_basis<Space, Index, Offset> tentative_prolongator(
    const Executor& exec, block_csr_view<const double, Space, Index, Offset> a,
    const aggregation<Space, Index>& groups, const mode_table<Space>& modes) {
  const auto pieces = modes_by_aggregate(exec, a, groups, modes);
  auto transpose = saddle::transposed(exec, view(pieces));
  auto coarse_modes = orthonormalise(exec, view(transpose));
  return {saddle::transposed(exec, view(std::as_const(transpose))), std::move(coarse_modes)};
}

}  // namespace saddle::detail::amg
