#pragma once

#include <mpi.h>

#include <concepts>
#include <cstddef>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/multigrid/meetings.hpp>
#include <saddle/distributed/detail/multigrid/node_list.hpp>
#include <saddle/distributed/detail/multigrid/rank_rows.hpp>
#include <saddle/multigrid/detail/shared/graph.hpp>
#include <saddle/multigrid/detail/shared/hierarchy.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/sparse/block_csr.hpp>

// A small level costs more in messages than in work. So every rank takes all of it, and goes on
// alone. All ranks call what takes an executor together.
namespace saddle::detail::amg {

/// Gives every rank the items of all.
template <memory_space Space>
class gathering {
 public:
  gathering() = default;
  explicit gathering(node_owners owners)
      : owners_{std::move(owners)}, counts_(owners_.team.size()), firsts_(counts_.size()) {}

  [[nodiscard]] size_type total() const { return owners_.ranges.total(); }

  /// From an array of the owned items. It allocates only for wider values than before.
  template <class Executor, element T>
  void gather(const Executor& exec, array_view<const T, Space> own, int width, T* all) const {
    const size_type bytes = total() * width * size_type{sizeof(T)};
    require_countable<int>(bytes, across_call, "bytes in the gathered level");
    if (!on_host && bytes > std::ssize(staged_)) {
      staged_.resize(bytes);
    }
    saddle::copy(exec, own,
                 array_view<T, Space>{all + owners_.ranges.own().first * width, own.size()});
    meet(owners_.team);
    complete(exec, all, width);
    meet(owners_.team);
  }

  /// The same, into a new array.
  template <class Executor, element T>
  buffer<T, Space> gathered(const Executor& exec, const buffer<T, Space>& own,
                            int width = 1) const {
    auto all = make_buffer<T>(exec, total() * width);
    gather(exec, view(own), width, all.data());
    return all;
  }

  /// Fills in the other ranks' items, with no meeting. A rank that has failed gives NaN.
  template <class Executor, element T>
  void complete(const Executor& exec, T* all, int width) const {
    const mpi::communicator& team = owners_.team;
    const size_type item_bytes = width * size_type{sizeof(T)};
    for (int rank = 0; rank < team.size(); ++rank) {
      counts_[rank] = static_cast<int>(owners_.ranges.of(rank).size * item_bytes);
      firsts_[rank] = static_cast<int>(owners_.ranges.of(rank).first * item_bytes);
    }
    auto* const bytes = reinterpret_cast<std::byte*>(all);
    std::byte* const for_mpi = on_host ? bytes : staged_.data();
    const int first = firsts_[team.rank()];
    const auto stage = [&](const std::byte* from, std::byte* to, size_type count) {
      ranks::attempt(team, [&] {
        if (!on_host && count > 0) {
          copy_bytes(exec, from, to, static_cast<std::size_t>(count));
          exec.synchronize();
        }
      });
    };
    stage(bytes + first, for_mpi + first, counts_[team.rank()]);
    if (ranks::has_failed(team) && counts_[team.rank()] > 0) {
      constexpr int every_bit = 0xff;
      std::memset(for_mpi + first, every_bit, counts_[team.rank()]);
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, for_mpi, counts_.data(), firsts_.data(), MPI_BYTE,
                   team.handle());
    stage(for_mpi, bytes, total() * item_bytes);
  }

 private:
  static constexpr bool on_host = std::same_as<Space, host_space>;

  node_owners owners_;
  // Scratch: calls on one communicator come one at a time.
  mutable std::vector<int> counts_;
  mutable std::vector<int> firsts_;
  mutable std::vector<std::byte> staged_;
};

struct length_at {
  const int* offsets;

  SADDLE_HOST_DEVICE size_type operator()(size_type row) const {
    return offsets[row + 1] - offsets[row];
  }
};

template <memory_space Space>
class gathered_levels {
 public:
  using matrix_view = block_csr_view<const double, Space>;
  using values_view = array_view<const double, Space>;

  /// `a` is square over `nodes`. The modes are those of the owned nodes, and so are the magnitudes,
  /// which the finest level lacks. A lone rank copies nothing. Allocates and waits.
  template <class Executor>
  gathered_levels(const Executor& exec, const node_owners& owners, const node_list<Space>& nodes,
                  matrix_view a, mode_table<Space> modes, std::optional<values_view> magnitudes,
                  const multigrid_options& options, double noise)
      : team_{owners.team},
        owned_{nodes.owned().first_global, nodes.owned().first_global, nodes.owned().count},
        block_size_{a.extent().rows} {
    if (team_.size() == 1) {
      levels_ = {exec, a, std::move(modes), options, noise};
      return;
    }
    nodes_ = gathering<Space>{owners};
    entries_ = gathering<Space>{owners_of(team_, a.block_count())};
    const size_type count = nodes_.total();
    const int* const own_offsets = a.pattern().row_offsets().data() + nodes.owned().first_local;
    const auto lengths =
        nodes_.gathered(exec, tabulate<size_type>(exec, owned_.count, length_at{own_offsets}));
    const auto starts = sum_prefixes(exec, count, element_at<size_type>{lengths.data()});
    const renumber_column to_global{
        a.pattern().columns().data(), nodes.numbers(), {{0, 0, count}, nullptr, 0}};
    auto columns = entries_.gathered(exec, tabulate<int>(exec, a.block_count(), to_global));
    const auto pattern = private_pattern(
        count, tabulate<int>(exec, count + 1, element_at<size_type>{starts.before.data()}),
        std::move(columns));
    modes.values = nodes_.gathered(exec, modes.values, block_size_ * modes.count);
    values_ = {exec, entries_.total() * a.extent().size()};
    magnitudes_ = {exec, magnitudes ? count * block_size_ : 0};
    gather_values(exec, a.values(), magnitudes);
    levels_ = {exec,
               matrix_view{pattern.pattern(), a.extent(), view(values_)},
               std::move(modes),
               options,
               noise,
               view(magnitudes_)};
  }

  [[nodiscard]] const hierarchy<Space, int, int>& levels() const { return levels_; }

  /// Among all the nodes of the first level.
  [[nodiscard]] const owned_nodes& owned() const { return owned_; }

  [[nodiscard]] std::size_t bytes() const {
    return levels_.bytes() + values_.bytes() + magnitudes_.bytes();
  }

  template <class Executor>
  void refresh(const Executor& exec, values_view values, std::optional<values_view> magnitudes,
               double* scratch) {
    if (team_.size() > 1) {
      gather_values(exec, values, magnitudes);
      values = view(values_);
    }
    levels_.refresh(exec, values, scratch, view(magnitudes_));
  }

  /// The owned part of b must be in its place. It notes a failure, and never throws.
  template <class Executor>
  void cycle(const Executor& exec, const level_vectors& all) const {
    if (team_.size() > 1) {
      nodes_.complete(exec, all.b, block_size_);
    }
    ranks::attempt(team_, [&] { levels_.cycle(exec, 0, all); });
  }

 private:
  template <class Executor>
  void gather_values(const Executor& exec, values_view values,
                     std::optional<values_view> magnitudes) {
    entries_.gather(exec, values, block_size_ * block_size_, values_.data());
    if (magnitudes) {
      nodes_.gather(exec, *magnitudes, block_size_, magnitudes_.data());
    }
  }

  mpi::communicator team_;
  owned_nodes owned_;
  int block_size_;
  gathering<Space> nodes_;
  gathering<Space> entries_;
  buffer<double, Space> values_;
  buffer<double, Space> magnitudes_;
  hierarchy<Space, int, int> levels_;
};

}  // namespace saddle::detail::amg
