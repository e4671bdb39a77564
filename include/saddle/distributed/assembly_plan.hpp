#pragma once

// Planned assembly of a distributed matrix, from triplets that any rank gives for any row.

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/assembly/routed_triplets.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/halo.hpp>
#include <saddle/distributed/detail/partition.hpp>
#include <saddle/distributed/detail/split_pattern.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/options.hpp>
#include <saddle/sparse/shape.hpp>

namespace saddle::mpi {

/// `saddle::assembly_plan` across ranks, which own consecutive rows in rank order. Duplicates fold
/// by source rank and then in input order, so a matrix has the same bits as serial assembly of the
/// ranks' triplets end to end, whoever owns its rows. Move-only.
///
/// Planning, `assemble` and `refresh` are collective. If one fails on any rank, every rank throws
/// an error that names that rank and the cause.
template <memory_space Space>
class assembly_plan {
 public:
  using space = Space;

  assembly_plan() = default;

  /// For a square matrix. `triplets` has the global shape and global indices. The plan keeps no
  /// pointer to them. Allocates and waits.
  template <executor_for<Space> Executor, index_integer Index>
  SADDLE_PER_TARGET assembly_plan(const Executor& exec, const mpi::communicator& communicator,
                                  size_type owned_row_count, coo_pattern<Space, Index> triplets,
                                  const assembly_options& options = {})
      : communicator_{communicator} {
    const detail::ranks::partition rows{communicator_, owned_row_count, planning};
    plan(exec, rows, rows, triplets, options);
  }

  /// For any shape: `owned.columns` is the length of this rank's part of x, in y = A x. Allocates
  /// and waits.
  template <executor_for<Space> Executor, index_integer Index>
  SADDLE_PER_TARGET assembly_plan(const Executor& exec, const mpi::communicator& communicator,
                                  shape owned, coo_pattern<Space, Index> triplets,
                                  const assembly_options& options = {})
      : communicator_{communicator} {
    const detail::ranks::partition rows{communicator_, owned.rows, planning, "owned.rows"};
    const detail::ranks::partition columns{communicator_, owned.columns, planning, "owned.columns"};
    plan(exec, rows, columns, triplets, options);
  }

  [[nodiscard]] const mpi::communicator& communicator() const noexcept { return communicator_; }

  /// The triplets that this rank gives, and the entries that it owns.
  [[nodiscard]] size_type triplet_count() const noexcept { return triplets_.triplet_count(); }
  [[nodiscard]] size_type entry_count() const noexcept { return triplets_.result_count(); }

  /// The memory that this rank's plan holds, the pattern included and pinned memory apart.
  [[nodiscard]] std::size_t bytes() const {
    return triplets_.bytes() + (pattern_ ? pattern_->bytes() : 0);
  }

  /// A new matrix, from a value for each of this rank's triplets. Allocates, and waits as `refresh`
  /// does.
  template <executor_for<Space> Executor, element T,
            combiner_for<std::remove_const_t<T>> Combine = combine::sum>
  [[nodiscard]] SADDLE_PER_TARGET matrix<std::remove_const_t<T>, Space> assemble(
      const Executor& exec, array_view<T, Space> values, Combine combine = {}) const {
    namespace ranks = detail::ranks;
    using value = std::remove_const_t<T>;
    constexpr const char* call = "mpi::assembly_plan::assemble";
    const array_view<const value, Space> given{values};
    const auto prepare = [&] {
      require_not_capturing(exec, call);
      auto merged = make_buffer<value>(exec, entry_count());
      triplets_.prepare(exec, given, view(merged), update::replace, call);
      if constexpr (real_or_complex<value>) {  // so that no product allocates
        pattern_->neighbours.messages().reserve(exec, sizeof(value));
      }
      return matrix<value, Space>{pattern_, std::move(merged)};
    };
    auto result = ranks::together(communicator_, call, prepare,
                                  ranks::signature_of<value>(ranks::call_kind::refresh));
    triplets_.refresh(exec, given, result.values(), update::replace, combine, call);
    ranks::conclude(communicator_, call);
    return result;
  }

  /// Merges new values into a matrix that this plan assembled. Only the values of other ranks' rows
  /// travel, beside the reductions of `mpi::spmv`. It waits for those, and the matrix is then
  /// complete in the order of the stream. Does not allocate.
  template <executor_for<Space> Executor, element T, detail::readable_as<T> U,
            combiner_for<T> Combine = combine::sum>
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> values,
                                 matrix<T, Space>& result, update mode = update::replace,
                                 Combine combine = {}) const {
    namespace ranks = detail::ranks;
    constexpr const char* call = "mpi::assembly_plan::refresh";
    const array_view<const T, Space> given{values};
    const auto prepare = [&] {
      detail::require(&pattern_of(result) == pattern_.get() || !pattern_,
                      "the matrix was assembled by another plan");
      triplets_.prepare(exec, given, result.values(), mode, call);
    };
    ranks::together(communicator_, call, prepare,
                    ranks::signature_of<T>(ranks::call_kind::refresh));
    triplets_.refresh(exec, given, result.values(), mode, combine, call);
    ranks::conclude(communicator_, call);
  }

 private:
  static constexpr const char* planning = "mpi::assembly_plan";

  template <class Executor, class Index>
  SADDLE_PER_TARGET void plan(const Executor& exec, const detail::ranks::partition& rows,
                              const detail::ranks::partition& columns,
                              coo_pattern<Space, Index> triplets, const assembly_options& options) {
    namespace ranks = detail::ranks;
    ranks::attempt(communicator_, [&] {
      detail::require(
          rows.total() == triplets.row_count() && columns.total() == triplets.column_count(),
          "the ranks own ", rows.total(), " rows and ", columns.total(),
          " columns in all, but the shape of the triplets is ", triplets.row_count(), " x ",
          triplets.column_count());
    });
    const auto refuse = [&](size_type triplet) {
      detail::fail_on_triplet(exec, triplets, detail::make_rule(triplets, options), triplet,
                              planning, "triplet");
    };
    auto stack =
        triplets_.plan(exec, communicator_, rows, columns, triplets, options, refuse, planning);
    ranks::halo<Space> neighbours{
        exec, communicator_, columns, stack.ghosts, ranks::usual_value_bytes, planning};
    pattern_ = ranks::together(communicator_, planning, [&] {
      return std::make_shared<ranks::split_pattern<Space>>(
          exec, rows, columns, std::move(neighbours), std::move(stack), planning);
    });
  }

  mpi::communicator communicator_;
  detail::ranks::routed_triplets<Space> triplets_;
  std::shared_ptr<const detail::ranks::split_pattern<Space>> pattern_;
};

}  // namespace saddle::mpi
