#pragma once

#include <mpi.h>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/multigrid/coarsening.hpp>
#include <saddle/distributed/detail/multigrid/gathered.hpp>
#include <saddle/distributed/detail/multigrid/meetings.hpp>
#include <saddle/distributed/detail/multigrid/transfer.hpp>
#include <saddle/multigrid/detail/shared/diagnosis.hpp>
#include <saddle/multigrid/detail/shared/hierarchy.hpp>
#include <saddle/multigrid/detail/shared/updates.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/multigrid/reports.hpp>

namespace saddle::detail::amg {

/// A level of at most this many times `coarse_size` is gathered. Estimated.
inline constexpr size_type gathered_over_coarse = 7;

/// One rank's part of the levels, and the cycle over them. All ranks call what takes an executor
/// together and, but for `apply`, inside `collectively`. It checks no argument.
template <memory_space Space>
class rank_hierarchy {
 public:
  using matrix_view = block_csr_view<const double, Space>;
  using values_view = array_view<const double, Space>;

  rank_hierarchy() = default;

  /// `a` is square over `finest`, and the modes are those of the owned nodes. Stops at a level that
  /// fails. Allocates and waits.
  template <class Executor>
  rank_hierarchy(const Executor& exec, node_owners owners, const node_list<Space>& finest,
                 matrix_view a, mode_table<Space> modes, const multigrid_options& options,
                 double noise)
      : team_{owners.team} {
    level_pattern<Space> coarse;
    for (const node_list<Space>* nodes = &finest;; nodes = &coarse.nodes) {
      const int n = a.extent().rows;
      const size_type rows = owners.ranges.total() * n;
      if (team_.size() == 1 || rows <= gathered_over_coarse * options.coarse_size) {
        gathered_.emplace(exec, owners, *nodes, a, std::move(modes), magnitudes_at(levels_.size()),
                          options, noise);
        adopt_gathered(exec);
        break;
      }
      const level_type& here = add_level(exec, owners, *nodes, a, noise);
      complete_ = here.nodes.total(!is_sound(exec, here)) == 0;
      if (!complete_) {
        break;
      }
      modes.values = here.nodes.with_ghosts(exec, modes.values.data(), n * modes.count);
      auto next = coarsen_across(exec, a, here, *nodes, owners, modes, options.strength_threshold);
      if (!next && options.strength_threshold > 0) {
        next = coarsen_across(exec, a, here, *nodes, owners, modes, 0);
      }
      if (!next) {
        break;
      }
      summaries_.back().method = level_method::coarsened;
      auto& transfer = transfers_.emplace_back(std::move(next->transfer));
      reserve_scratch(exec, transfer.scratch_size());
      transfer.restrict_magnitudes(exec, here, scratch_.data());
      coarse = std::move(next->pattern);
      owners = std::move(next->owners);
      modes = std::move(next->modes);
      a = {coarse.square.pattern(), {modes.count, modes.count}, transfer.coarse_values()};
    }
    lay_out_vectors(exec);
  }

  /// False if the set-up met a level that failed, and so made no coarser ones.
  [[nodiscard]] bool complete() const noexcept { return complete_; }

  /// Over all ranks.
  [[nodiscard]] const std::vector<multigrid_level>& summaries() const noexcept {
    return summaries_;
  }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t total = scratch_.bytes() + (gathered_ ? gathered_->bytes() : 0);
    for (const level_type& each : levels_) {
      total += each.bytes() + each.nodes.bytes();
    }
    for (const rank_transfer<Space>& each : transfers_) {
      total += each.bytes();
    }
    return total;
  }

  /// With a global row. Allocates and waits.
  template <class Executor>
  [[nodiscard]] multigrid_diagnosis diagnose(const Executor& exec) const {
    const auto of_gathered = gathered_ ? gathered_->levels().diagnose(exec) : multigrid_diagnosis{};
    if (levels_.empty()) {
      return of_gathered;
    }
    bool sound = of_gathered.ready();
    for (const level_type& each : levels_) {
      sound = sound && is_sound(exec, each);
    }
    if (reduced(team_, sound ? 0 : 1, MPI_MAX) == 0) {
      return {};
    }
    const auto pivot = first_of_all(first_bad_pivot(exec, levels_.front()));
    return pivot.row >= 0 ? pivot : first_of_all(first_not_finite(exec, levels_.front()));
  }

  /// Takes new values for the finest matrix. Waits, and does not allocate.
  template <class Executor>
  void refresh(const Executor& exec, values_view values) {
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      compute_level(exec, k, values);
      if (k < transfers_.size()) {
        transfers_[k].refresh_coarse_matrix(exec, levels_[k].with_values(values));
        transfers_[k].restrict_magnitudes(exec, levels_[k], scratch_.data());
        values = transfers_[k].coarse_values();
      }
    }
    if (gathered_ && !summaries_.empty()) {
      gathered_->refresh(exec, values, magnitudes_at(levels_.size()), scratch_.data());
      scale_transfer_to(exec, levels_.size());
    }
  }

  /// y = W' cycle(W x), on the owned rows. It notes a failure, and never throws. A rank that has
  /// failed leaves y alone, and still sends its messages.
  template <class Executor, class T>
  void apply(const Executor& exec, const T* x, T* y) const {
    if (summaries_.empty()) {
      return;
    }
    const level_vectors own = owned_vectors(0);
    ranks::attempt(team_, [&] {
      multiply_by_inverse_roots<false>(exec, diagonal_at(0), owned_at(0), x, own.b);
    });
    cycle(exec, 0);
    ranks::attempt(team_, [&] {
      multiply_by_inverse_roots<true>(exec, diagonal_at(0), owned_at(0), own.x, y);
    });
  }

 private:
  using level_type = rank_level<Space>;

  /// Where a level's vectors are in the scratch. Each has room on both sides of its owned part for
  /// the ghosts of any matrix that reads it.
  struct vector_layout {
    size_type start;
    size_type first_owned;
    size_type size;
  };

  [[nodiscard]] const diagonal_factors<Space>& diagonal_at(std::size_t depth) const {
    return depth < levels_.size() ? levels_[depth].diagonal : gathered_->levels().first_diagonal();
  }

  [[nodiscard]] const owned_nodes& owned_at(std::size_t depth) const {
    return depth < levels_.size() ? levels_[depth].nodes.owned() : gathered_->owned();
  }

  [[nodiscard]] std::optional<values_view> magnitudes_at(std::size_t depth) const {
    return depth == 0 ? std::nullopt : std::optional{transfers_[depth - 1].magnitudes()};
  }

  template <class Executor>
  void reserve_scratch(const Executor& exec, size_type size) {
    if (size > scratch_.size()) {
      scratch_ = {exec, size};
    }
  }

  template <class Executor>
  const level_type& add_level(const Executor& exec, const node_owners& owners,
                              const node_list<Space>& nodes, matrix_view a, double noise) {
    const int n = a.extent().rows;
    levels_.push_back({{exec, a, false, noise}, share_nodes(exec, owners, nodes)});
    summaries_.push_back({owners.ranges.total() * n, reduced(team_, a.values().size(), MPI_SUM), n,
                          level_method::smoothed});
    reserve_scratch(exec, tuning_scratch_size(a.row_count()));
    compute_level(exec, levels_.size() - 1, a.values());
    return levels_.back();
  }

  template <class Executor>
  void adopt_gathered(const Executor& exec) {
    const auto& rest = gathered_->levels();
    const auto more = rest.summaries();
    summaries_.insert(summaries_.end(), more.begin(), more.end());
    complete_ = reduced(team_, rest.complete() ? 0 : 1, MPI_MAX) == 0;
    scale_transfer_to(exec, levels_.size());
  }

  template <class Executor>
  void compute_level(const Executor& exec, std::size_t depth, values_view values) {
    level_type& here = levels_[depth];
    if (const auto own = magnitudes_at(depth)) {
      const size_type first = here.first_owned(here.diagonal.block_size);
      saddle::copy(exec, *own, view(here.diagonal.magnitudes).subview(first, own->size()));
    }
    here.compute(exec, here.with_values(values), here.nodes, depth == 0, scratch_.data());
    scale_transfer_to(exec, depth);
  }

  template <class Executor>
  void scale_transfer_to(const Executor& exec, std::size_t depth) {
    if (depth > 0) {
      const diagonal_factors<Space>& coarse = diagonal_at(depth);
      const size_type first = owned_at(depth).first_local * coarse.block_size * coarse.block_size;
      transfers_[depth - 1].scale(exec, levels_[depth - 1], coarse.inverse_roots.data() + first,
                                  scratch_.data());
    }
  }

  template <class Executor>
  void lay_out_vectors(const Executor& exec) {
    size_type start = 0;
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      size_type before = 0;
      size_type rest = 0;
      const auto make_room = [&](const shared_nodes<Space>& nodes) {
        before = larger(before, nodes.owned().first_local);
        rest = larger(rest, nodes.count() - nodes.owned().first_local);
      };
      make_room(levels_[k].nodes);
      if (k > 0) {
        make_room(transfers_[k - 1].prolongator_columns());
      }
      if (k < transfers_.size()) {
        make_room(transfers_[k].restriction_columns());
      }
      const int n = levels_[k].diagonal.block_size;
      layouts_.push_back({start, before * n, (before + rest) * n});
      start += level_vectors::count * padded(layouts_.back().size);
    }
    if (gathered_ && !summaries_.empty()) {
      const auto& rest = gathered_->levels();
      layouts_.push_back({start, gathered_->owned().first_local * rest.first_diagonal().block_size,
                          rest.row_count()});
      start += rest.scratch_size();
    }
    reserve_scratch(exec, start);
  }

  /// Pointers to the owned parts, less `margin`.
  [[nodiscard]] level_vectors owned_vectors(std::size_t depth, size_type margin = 0) const {
    const vector_layout& layout = layouts_[depth];
    return {scratch_.data() + layout.start + layout.first_owned - margin, layout.size};
  }

  /// The fault of the lowest global row, among those that each rank has found in its own.
  [[nodiscard]] multigrid_diagnosis first_of_all(const multigrid_diagnosis& found) const {
    constexpr int statuses = 4;
    const owned_nodes& owned = owned_at(0);
    const int n = diagonal_at(0).block_size;
    const size_type row = found.row + (owned.first_global - owned.first_local) * n;
    const bool is_own = found.row >= 0 && owned.has_local(found.row / n);
    const size_type first = reduced(
        team_, is_own ? row * statuses + static_cast<int>(found.status) : largest<size_type>,
        MPI_MIN);
    if (first == largest<size_type>) {
      return {multigrid_status::not_finite, -1};
    }
    return {static_cast<multigrid_status>(first % statuses), first / statuses};
  }

  /// The serial V-cycle, with five exchanges on each level that is not gathered.
  template <class Executor>
  // NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels.
  void cycle(const Executor& exec, std::size_t depth) const {
    if (depth == levels_.size()) {
      gathered_->cycle(exec, owned_vectors(depth, layouts_[depth].first_owned));
      return;
    }
    const level_type& here = levels_[depth];
    const auto a = view(here.scaled);
    const auto multiply = [&](const auto& matrix, double* x, const row_update& update,
                              const shared_nodes<Space>* stale) {
      if (stale != nullptr) {
        stale->exchange(exec, x, matrix.extent().columns);
      }
      ranks::attempt(team_, [&] { update_rows(exec, matrix, x, update); });
    };
    const auto over = [&](std::size_t at, const shared_nodes<Space>& nodes) {
      return owned_vectors(at, nodes.owned().first_local * diagonal_at(at).block_size);
    };
    const level_vectors own = over(depth, here.nodes);
    const linear_polynomial* const smoother = &here.weights.data()->polynomial;
    const row_update residual{.y = own.r, .base = own.b, .sign = -1};
    multiply(a, own.b, {.y = own.x, .polynomial = smoother}, &here.nodes);
    if (depth == transfers_.size()) {
      return;
    }
    const rank_transfer<Space>& transfer = transfers_[depth];
    const shared_nodes<Space>& fine = transfer.restriction_columns();
    const shared_nodes<Space>& coarse = transfer.prolongator_columns();
    multiply(a, own.x, residual, &here.nodes);
    multiply(transfer.restriction(), over(depth, fine).r, {.y = owned_vectors(depth + 1).b}, &fine);
    cycle(exec, depth + 1);
    multiply(transfer.prolongator(), over(depth + 1, coarse).x, {.y = own.x, .base = own.x},
             &coarse);
    multiply(a, own.x, residual, nullptr);
    multiply(a, own.r, {.y = own.x, .base = own.x, .polynomial = smoother}, &here.nodes);
  }

  mpi::communicator team_;
  std::vector<level_type> levels_;
  std::vector<rank_transfer<Space>> transfers_;  // from each level to the next
  std::optional<gathered_levels<Space>> gathered_;
  std::vector<multigrid_level> summaries_;
  std::vector<vector_layout> layouts_;
  mutable buffer<double, Space> scratch_;  // calls on one communicator come one at a time
  bool complete_ = true;
};

}  // namespace saddle::detail::amg
