#pragma once

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/multigrid/detail/shared/block_loops.hpp>
#include <saddle/multigrid/detail/shared/scaling.hpp>
#include <saddle/multigrid/detail/shared/smoother.hpp>
#include <saddle/multigrid/detail/shared/tentative.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/product.hpp>

// The prolongator: one step of damped block Jacobi on the tentative one, P = T - w inverse(D) A T.
// Weak couplings must not widen P, so only the graph's edges take part in the product. What the
// others do to the modes is added to each node's own aggregate, so P still reproduces the modes.
namespace saddle::detail::amg {

/// Copies the blocks of one row that the graph lists, and multiplies the others by the modes.
template <class Matrix, class Pattern>
struct split_row {
  Matrix a;
  Pattern graph;
  Pattern tentative;
  const double* modes;
  int mode_count;
  double* strong_blocks;
  double* weak_sums;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    const int n = a.extent().rows;
    const auto pattern = a.pattern();
    const auto edges = graph.row_offsets();
    const auto in_aggregate = tentative.row_offsets();
    double* const sums = weak_sums + node * n * mode_count;
    size_type edge = edges[node];
    for (auto slot = pattern.row_offsets()[node]; slot < pattern.row_offsets()[node + 1]; ++slot) {
      const size_type column = pattern.columns()[slot];
      if (edge < edges[node + 1] && graph.columns()[edge] == column) {
        for (int k = 0; k < n * n; ++k) {
          strong_blocks[edge * n * n + k] = a.block(slot)[k];
        }
        ++edge;
      } else if (in_aggregate[column + 1] > in_aggregate[column]) {  // T is zero on the others
        add_product(a.block(slot), modes + column * n * mode_count, sums);
      }
    }
  }

  SADDLE_HOST_DEVICE void add_product(const double* block, const double* rows, double* sums) const {
    const int n = a.extent().rows;
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        for (int k = 0; k < mode_count; ++k) {
          sums[i * mode_count + k] += block[i * n + j] * rows[j * mode_count + k];
        }
      }
    }
  }
};

/// Adds to one row of A T the X for which X times its aggregate's coarse modes is its weak sums.
template <class Matrix, class Pattern>
struct add_weak_sums {
  Matrix tentative;
  const double* coarse_modes;
  double* weak_sums;
  Pattern product;
  double* blocks;

  SADDLE_HOST_DEVICE void operator()(size_type node) const {
    if (product.row_offsets()[node] == product.row_offsets()[node + 1]) {
      return;
    }
    const auto offsets = tentative.pattern().row_offsets();
    const int n = tentative.extent().rows;
    const int m = tentative.extent().columns;
    const size_type aggregate = tentative.pattern().columns()[offsets[node]];
    const double* const triangle = coarse_modes + aggregate * m * m;
    double* const block = blocks + size_type{product.find(node, aggregate)} * n * m;
    for (int i = 0; i < n; ++i) {
      double* const x = weak_sums + (node * n + i) * m;
      for (int k = 0; k < m; ++k) {
        double rest = x[k];
        for (int j = 0; j < k; ++j) {
          rest -= x[j] * triangle[j * m + k];
        }
        x[k] = triangle[k * m + k] == 0 ? 0 : rest / triangle[k * m + k];
        block[i * m + k] += x[k];
      }
    }
  }
};

/// Turns a block of A T into one of P. The inverse of D is W' W.
template <class Extent, class Matrix>
struct damp_block {
  static constexpr double damping = 1.4;

  Extent extent;
  Matrix tentative;
  const double* inverse_roots;
  const smoother_weights* weights;
  double* blocks;

  SADDLE_HOST_DEVICE void operator()(size_type node, size_type aggregate, size_type slot) const {
    const int n = extent.rows;
    const int m = extent.columns;
    const size_type own = tentative.pattern().row_offsets()[node];
    const bool is_own = tentative.pattern().columns()[own] == aggregate;
    const double step = damping / weights->largest_eigenvalue;
    const double* const w = inverse_roots + node * n * n;
    double* const block = blocks + slot * n * m;
    // W is lower triangular, so both products work in place.
    for (int k = 0; k < m; ++k) {
      for (int i = n - 1; i >= 0; --i) {
        double sum = 0;
        for (int j = 0; j <= i; ++j) {
          sum += w[i * n + j] * block[j * m + k];
        }
        block[i * m + k] = sum;
      }
      for (int i = 0; i < n; ++i) {
        double sum = 0;
        for (int j = i; j < n; ++j) {
          sum += w[j * n + i] * block[j * m + k];
        }
        block[i * m + k] = (is_own ? tentative.block(own)[i * m + k] : 0) - step * sum;
      }
    }
  }
};

/// A T, with its weak couplings moved to each node's own aggregate. Allocates and waits.
template <class Executor, class Matrix, class Pattern, class Basis, class Space>
auto strong_product(const Executor& exec, const Matrix& a, const Pattern& graph,
                    const mode_table<Space>& modes, const Basis& basis) {
  const size_type nodes = graph.row_count();
  const Matrix tentative = view(basis.matrix);
  if (graph.entry_count() == a.block_count()) {
    return saddle::product(exec, a, tentative);
  }
  auto strong = make_buffer<double>(exec, graph.entry_count() * a.extent().size());
  auto weak_sums = make_zeroed<double>(exec, modes.values.size());
  saddle::for_each(exec, nodes,
                   split_row<Matrix, Pattern>{a, graph, tentative.pattern(), modes.values.data(),
                                              modes.count, strong.data(), weak_sums.data()});
  auto product = saddle::product(exec, Matrix{graph, a.extent(), view(strong)}, tentative);
  saddle::for_each(
      exec, nodes,
      add_weak_sums<Matrix, Pattern>{tentative, basis.coarse_modes.values.data(), weak_sums.data(),
                                     product.pattern(), product.values().data()});
  return product;
}

/// Allocates and waits.
template <class Executor, class Matrix, class Pattern, class Basis, class Space>
auto smoothed_prolongator(const Executor& exec, const Matrix& a, const Pattern& graph,
                          const mode_table<Space>& modes, const Basis& basis,
                          const diagonal_factors<Space>& diagonal,
                          const smoother_weights* weights) {
  auto p = strong_product(exec, a, graph, modes, basis);
  with_extent(extent_list<fixed_extent<1, 1>>{}, p.extent(), [&](auto extent) {
    for_each_entry(
        exec, p.pattern(),
        damp_block<decltype(extent), Matrix>{
            extent, view(basis.matrix), diagonal.inverse_roots.data(), weights, p.values().data()});
  });
  return p;
}

}  // namespace saddle::detail::amg
