#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/row_plan.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/distributed/detail/halo.hpp>
#include <saddle/distributed/detail/partition.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>

namespace saddle::detail::ranks {

struct matrix_access;

/// The few rows of a matrix that have entries. A product with them touches no other.
template <memory_space Space>
class listed_rows {
 public:
  listed_rows() = default;

  /// Allocates and waits.
  template <executor_for<Space> Executor>
  listed_rows(const Executor& exec, buffer<int, Space>&& rows, buffer<int, Space>&& offsets,
              size_type entries)
      : rows_{std::move(rows)},
        offsets_{std::move(offsets)},
        plan_{exec, view(offsets_), entries, 1} {}

  [[nodiscard]] array_view<const int, Space> rows() const noexcept { return view(rows_); }
  [[nodiscard]] array_view<const int, Space> offsets() const noexcept { return view(offsets_); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return rows_.bytes() + offsets_.bytes() + plan_.bytes();
  }

  /// y += alpha A x. Only enqueues.
  template <executor_for<Space> Executor, real_or_complex T>
  void add_product(const Executor& exec, coefficient_for<T, Space> alpha, const int* columns,
                   const T* values, const T* x, T* y) const {
    const stored_term<T, int, times_vector<T>> term{columns, values, {{x}}, false};
    const store_run_as_row<int, update_vector<T, Space>> store{rows_.data(), {alpha, 1, {y}}};
    plan_.template sum<T>(exec, offsets(), term, store, 1, {}, "mpi::spmv");
  }

 private:
  buffer<int, Space> rows_;
  buffer<int, Space> offsets_;
  row_plan<int, Space> plan_;
};

/// A rank's entries as one CSR pattern: its rows within the owned columns, and then the boundary
/// rows again, with their ghost columns. So one sort plans both blocks, and one fold fills them.
template <memory_space Space>
struct stacked_pattern {
  buffer<int, Space> offsets;
  buffer<int, Space> columns;
  std::uint64_t fingerprint = no_fingerprint;
  std::vector<int> boundary_rows;  // those that have a ghost column
  std::vector<size_type> ghosts;
};

/// The offsets of the lower part of a stack, for its own rows or, given their list, for all.
struct lower_offset {
  const int* offsets;
  const int* listed;
  size_type listed_count;

  SADDLE_HOST_DEVICE int operator()(size_type row) const {
    const size_type place =
        listed != nullptr ? first_above(listed, size_type{0}, listed_count, row - 1) : row;
    return offsets[listed_count > 0 ? place : 0] - offsets[0];
  }
};

/// All of a distributed matrix but its values. A plan and its matrices share it.
template <memory_space Space>
struct split_pattern : std::enable_shared_from_this<split_pattern<Space>> {
  partition rows;
  partition columns;
  halo<Space> neighbours;

  csr_pattern<Space> owned;
  csr_pattern<Space> ghost;
  buffer<size_type, Space> ghost_columns;
  row_plan<int, Space> owned_rows;  // for a GPU; the host is as fast with no plan
  listed_rows<Space> boundary;      // the rows of `ghost` that have entries

  /// Does not communicate. Allocates and waits.
  template <executor_for<Space> Executor>
  split_pattern(const Executor& exec, partition row_owners, partition column_owners,
                halo<Space>&& planned, stacked_pattern<Space>&& stack, const char* call)
      : rows{std::move(row_owners)},
        columns{std::move(column_owners)},
        neighbours{std::move(planned)},
        ghost_columns{to_buffer(exec, stack.ghosts)},
        offsets_{std::move(stack.offsets)},
        columns_{std::move(stack.columns)} {
    const size_type row_count = rows.own().size;
    const int* const lower = offsets_.data() + row_count;
    const size_type owned_entries = read_value(exec, lower);
    const size_type ghost_entries = columns_.size() - owned_entries;
    auto listed = to_buffer(exec, stack.boundary_rows);
    const size_type count = listed.size();
    ghost_offsets_ = tabulate<int>(exec, row_count + 1, lower_offset{lower, listed.data(), count});
    boundary = {exec, std::move(listed),
                tabulate<int>(exec, count + 1, lower_offset{lower, nullptr, count}), ghost_entries};

    owned = {row_count, columns.own().size, view(offsets_).subview(0, row_count + 1),
             view(columns_).subview(0, owned_entries)};
    owned = count == 0 ? with_fingerprint(owned, stack.fingerprint)
                       : checked_pattern(exec, owned, call);
    ghost = {row_count, ghost_columns.size(), view(ghost_offsets_),
             view(columns_).subview(owned_entries, ghost_entries)};
    ghost = count == 0 ? with_fingerprint(ghost, fingerprint_from(0))
                       : checked_pattern(exec, ghost, call);
    if constexpr (std::same_as<Space, device_space>) {
      owned_rows = {exec, owned.row_offsets(), owned_entries, 1};
    }
  }

  [[nodiscard]] size_type entry_count() const noexcept { return columns_.size(); }
  [[nodiscard]] std::size_t bytes() const {
    return rows.bytes() + neighbours.bytes() + ghost_columns.bytes() + owned_rows.bytes() +
           boundary.bytes() + offsets_.bytes() + columns_.bytes() + ghost_offsets_.bytes();
  }

 private:
  buffer<int, Space> offsets_;
  buffer<int, Space> columns_;
  buffer<int, Space> ghost_offsets_;
};

}  // namespace saddle::detail::ranks
