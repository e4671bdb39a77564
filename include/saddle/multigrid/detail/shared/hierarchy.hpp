#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/multigrid/detail/dense_inverse.hpp>
#include <saddle/multigrid/detail/shared/aggregation.hpp>
#include <saddle/multigrid/detail/shared/diagnosis.hpp>
#include <saddle/multigrid/detail/shared/graph.hpp>
#include <saddle/multigrid/detail/shared/level.hpp>
#include <saddle/multigrid/detail/shared/prolongator.hpp>
#include <saddle/multigrid/detail/shared/scaling.hpp>
#include <saddle/multigrid/detail/shared/smoother.hpp>
#include <saddle/multigrid/detail/shared/tentative.hpp>
#include <saddle/multigrid/detail/shared/updates.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/multigrid/reports.hpp>

namespace saddle::detail::amg {

/// Each vector starts on a line of the cache.
constexpr size_type padded(size_type rows) {
  return round_up(rows, 16);
}

/// One level's right-hand side, solution and residual.
struct level_vectors {
  static constexpr int count = 3;

  level_vectors(double* scratch, size_type rows)
      : b{scratch}, x{b + padded(rows)}, r{x + padded(rows)}, end{r + padded(rows)} {}

  double* b;
  double* x;
  double* r;
  double* end;
};

/// On a mesh, A P and the coarse matrix have about as many blocks as A, or fewer. On a graph with
/// no locality they have over this many times more. Such a graph needs no smoothing of P.
inline constexpr size_type most_fill = 2;

/// The levels, finest first, and the cycle over them. It checks no argument.
template <memory_space Space, index_integer Index, offset_for<Index> Offset>
class hierarchy {
 public:
  using matrix_view = block_csr_view<const double, Space, Index, Offset>;

  hierarchy() = default;

  /// `noise` is the `relative_noise` of the values. There are `magnitudes` if `a` is a coarse level
  /// of other levels. Stops at a level that fails. Allocates and waits.
  template <class Executor>
  hierarchy(const Executor& exec, matrix_view a, mode_table<Space> modes,
            const multigrid_options& options, double noise,
            array_view<const double, Space> magnitudes = {}) {
    if (a.row_count() == 0) {
      return;
    }
    auto scratch = make_buffer<double>(exec, tuning_scratch_size(a.row_count()));
    levels_.emplace_back(exec, a, a.row_count() <= options.coarse_size, noise);
    compute_first(exec, a, magnitudes, scratch.data());
    while (true) {
      complete_ = is_sound(exec, levels_.back());
      if (!complete_ || a.row_count() <= options.coarse_size) {
        break;
      }
      auto next = coarsen(exec, a, options.strength_threshold, modes);
      if (!next && options.strength_threshold > 0) {
        next = coarsen(exec, a, 0, modes);  // which makes larger aggregates
      }
      if (!next) {
        break;
      }
      a = transfers_.emplace_back(std::move(*next)).coarse_matrix();
      levels_.emplace_back(exec, a, a.row_count() <= options.coarse_size, noise);
      transfers_.back().compute(exec, levels_[transfers_.size() - 1], levels_.back(),
                                scratch.data());
    }
  }

  [[nodiscard]] size_type row_count() const noexcept {
    return levels_.empty() ? 0 : levels_.front().row_count();
  }

  /// False if the set-up met a level that failed, and so made no coarser ones.
  [[nodiscard]] bool complete() const noexcept { return complete_; }

  /// The doubles of scratch that `refresh` and `apply` need.
  [[nodiscard]] size_type scratch_size() const {
    size_type for_cycle = 0;
    for (const level_type& each : levels_) {
      for_cycle += level_vectors::count * padded(each.row_count());
    }
    return larger(for_cycle, tuning_scratch_size(row_count()));
  }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t total = 0;
    for (const level_type& each : levels_) {
      total += each.bytes();
    }
    for (const transfer_type& each : transfers_) {
      total += each.bytes();
    }
    return total;
  }

  [[nodiscard]] std::vector<multigrid_level> summaries() const {
    std::vector<multigrid_level> list;
    list.reserve(levels_.size());
    for (const level_type& each : levels_) {
      const level_method method = list.size() < transfers_.size() ? level_method::coarsened
                                  : each.inverse.empty()          ? level_method::smoothed
                                                                  : level_method::inverted;
      list.push_back(
          {each.row_count(), each.scaled.values().size(), each.scaled.extent().rows, method});
    }
    return list;
  }

  /// Allocates and waits.
  template <class Executor>
  [[nodiscard]] multigrid_diagnosis diagnose(const Executor& exec) const {
    for (const level_type& each : levels_) {
      if (!is_sound(exec, each)) {
        const multigrid_diagnosis pivot = first_bad_pivot(exec, levels_.front());
        return pivot.ready() ? first_not_finite(exec, levels_.front()) : pivot;
      }
    }
    return {};
  }

  /// Takes new values for the finest matrix, which has at least one row. Only enqueues.
  template <class Executor>
  void refresh(const Executor& exec, array_view<const double, Space> values, double* scratch,
               array_view<const double, Space> magnitudes = {}) {
    matrix_view a = levels_.front().with_values(values);
    compute_first(exec, a, magnitudes, scratch);
    for (std::size_t k = 0; k < transfers_.size(); ++k) {
      transfers_[k].refresh_coarse_matrix(exec, a);
      transfers_[k].compute(exec, levels_[k], levels_[k + 1], scratch);
      a = transfers_[k].coarse_matrix();
    }
  }

  /// y = W' cycle(W x), for a matrix with at least one row. Only enqueues.
  template <class Executor, class T>
  void apply(const Executor& exec, const T* x, T* y, double* scratch) const {
    const level_type& finest = levels_.front();
    const level_vectors own{scratch, row_count()};
    multiply_by_inverse_roots<false>(exec, finest.diagonal, finest.whole().owned(), x, own.b);
    cycle(exec, 0, own);
    multiply_by_inverse_roots<true>(exec, finest.diagonal, finest.whole().owned(), own.x, y);
  }

  [[nodiscard]] const diagonal_factors<Space>& first_diagonal() const {
    return levels_.front().diagonal;
  }

  /// A V-cycle from x = 0, in six launches on each level but the last.
  template <class Executor>
  // NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels.
  void cycle(const Executor& exec, std::size_t depth, const level_vectors& own) const {
    const level_type& here = levels_[depth];
    if (!here.inverse.empty()) {
      multiply_densely(exec, here.row_count(), here.inverse.data(), own.b, own.x);
      return;
    }
    const auto a = view(here.scaled);
    const linear_polynomial* const smoother = &here.weights.data()->polynomial;
    const row_update residual{.y = own.r, .base = own.b, .sign = -1};
    update_rows(exec, a, own.b, {.y = own.x, .polynomial = smoother});
    if (depth == transfers_.size()) {
      return;
    }
    const level_vectors next{own.end, levels_[depth + 1].row_count()};
    update_rows(exec, a, own.x, residual);
    update_rows(exec, transfers_[depth].restriction(), own.r, {.y = next.b});
    cycle(exec, depth + 1, next);
    update_rows(exec, transfers_[depth].prolongator(), next.x, {.y = own.x, .base = own.x});
    update_rows(exec, a, own.x, residual);
    update_rows(exec, a, own.r, {.y = own.x, .base = own.x, .polynomial = smoother});
  }

 private:
  using level_type = level<Space, Index, Offset>;
  using transfer_type = transfer<Space, Index, Offset>;

  template <class Executor>
  void compute_first(const Executor& exec, matrix_view a,
                     array_view<const double, Space> magnitudes, double* scratch) {
    level_type& first = levels_.front();
    if (!magnitudes.empty()) {
      saddle::copy(exec, magnitudes, view(first.diagonal.magnitudes));
    }
    first.compute(exec, a, first.whole(), magnitudes.empty(), scratch);
  }

  /// Nothing if the last level, whose matrix is `a`, would shrink too little. Replaces the modes by
  /// the next level's.
  template <class Executor>
  std::optional<transfer_type> coarsen(const Executor& exec, matrix_view a, double threshold,
                                       mode_table<Space>& modes) const {
    const level_type& fine = levels_.back();
    auto graph =
        strength_graph(exec, a, fine.scaled.values().data(), modes, threshold, fine.whole());
    const auto groups = aggregate(exec, graph, fine.whole());
    if (!shrinks_enough(a.row_count(), groups.count * modes.count)) {
      return std::nullopt;
    }
    auto tentative = tentative_prolongator(exec, a, groups, modes);
    auto p = smoothed_prolongator(exec, a, graph.edges.pattern(), modes, tentative, fine.diagonal,
                                  fine.weights.data());
    modes = std::move(tentative.coarse_modes);
    graph = {};
    auto ap = saddle::product(exec, a, view(std::as_const(p)));
    const size_type most_blocks = most_fill * a.block_count();
    if (ap.block_count() <= most_blocks) {
      transfer_type smoothed{exec, std::move(p), std::move(ap)};
      if (smoothed.coarse_matrix().block_count() <= most_blocks) {
        return smoothed;
      }
    }
    ap = saddle::product(exec, a, view(std::as_const(tentative.matrix)));
    return transfer_type{exec, std::move(tentative.matrix), std::move(ap)};
  }

  std::vector<level_type> levels_;
  std::vector<transfer_type> transfers_;  // from each level to the next
  bool complete_ = true;
};

}  // namespace saddle::detail::amg
