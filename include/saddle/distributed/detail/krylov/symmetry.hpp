#pragma once

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <limits>
#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/partition.hpp>
#include <saddle/distributed/detail/routes.hpp>
#include <saddle/distributed/matrix.hpp>

// The exact test of a distributed matrix for symmetry.
namespace saddle::detail::ranks {

/// An entry in one rank's row and another's column, with the diagonal entry of that row.
struct crossing_entry {
  size_type row;
  size_type column;
  double value;
  double diagonal;
};

/// As much of a matrix as `differ_beyond_rounding` reads.
struct diagonal_pair {
  double entries[2];

  [[nodiscard]] SADDLE_HOST_DEVICE double value_at(size_type k, size_type /*same*/) const {
    return entries[k];
  }
};

template <class Matrix>
struct diagonal_of_row {
  Matrix a;

  SADDLE_HOST_DEVICE double operator()(size_type row) const { return a.value_at(row, row); }
};

template <real_scalar T>
[[noreturn]] void fail_on_entry(const char* name, size_type row, size_type column, double value,
                                double mirror) {
  fail(std::setprecision(std::numeric_limits<T>::digits10), name, " is not symmetric: entry (", row,
       ", ", column, ") is ", value, ", but entry (", column, ", ", row, ") is ", mirror,
       "; assemble one triangle with triangle_rule::mirror, and solve a matrix that is not "
       "symmetric by gmres or bicgstab");
}

/// The ghost block's entries, by row and then by column. Allocates and waits.
template <class Executor, class T, class Space>
std::vector<crossing_entry> crossing_entries(const Executor& exec, const mpi::matrix<T, Space>& a,
                                             const std::vector<double>& diagonal) {
  const auto offsets = to_host(exec, a.ghost_block().row_offsets());
  const auto columns = to_host(exec, a.ghost_block().columns());
  const auto values = to_host(exec, a.ghost_block().values());
  const auto ghosts = to_host(exec, a.ghost_columns());
  std::vector<crossing_entry> entries;
  entries.reserve(values.size());
  for (size_type row = 0; row < a.owned_row_count(); ++row) {
    for (int k = offsets[row]; k < offsets[row + 1]; ++k) {
      entries.push_back({a.owned_rows().first + row, ghosts[columns[k]], values[k], diagonal[row]});
    }
  }
  return entries;
}

inline double value_among(const std::vector<crossing_entry>& entries, size_type row,
                          size_type column) {
  const auto cell = [](const crossing_entry& entry) { return std::pair{entry.row, entry.column}; };
  const auto found = std::ranges::lower_bound(entries, std::pair{row, column}, {}, cell);
  return found != entries.end() && cell(*found) == std::pair{row, column} ? found->value : 0;
}

/// Collective. Compares each entry with its mirror image, by the serial rule, and throws on every
/// rank. The owner of its column judges an entry of a ghost block. Allocates and waits.
template <class Executor, real_scalar T, class Space>
void require_symmetric(const Executor& exec, const mpi::matrix<T, Space>& a, const char* call,
                       const char* name) {
  const mpi::communicator& team = a.communicator();
  std::vector<double> diagonal;
  std::vector<crossing_entry> own;
  std::vector<crossing_entry> packed;
  dispatch sent;
  ranks::attempt(team, [&] {
    const auto block = a.owned_block();
    const size_type first = a.owned_rows().first;
    auto workspace = make_buffer<std::byte>(exec, symmetry_workspace_bytes);
    if (const auto at = find_asymmetry(exec, block, view(workspace))) {
      fail_on_entry<T>(name, first + at->row, first + at->column,
                       read_entry(exec, block, at->row, at->column),
                       read_entry(exec, block, at->column, at->row));
    }
    diagonal = to_host(
        exec, tabulate<double>(exec, block.row_count(), diagonal_of_row<decltype(block)>{block}));
    own = crossing_entries(exec, a, diagonal);
    sent = dispatch_to_owners(pattern_of(a).rows, std::ssize(own),
                              [&](size_type k) { return own[k].column; });
    packed.resize(own.size());
    std::ranges::transform(sent.order, packed.begin(), [&](int k) { return own[k]; });
  });
  const route_list senders = discover_senders(team, sent.routes, call);
  const auto theirs = deliver(team, sent.routes, senders, packed, call);
  together(team, call, [&] {
    for (const crossing_entry& entry : theirs) {
      const double mirror = value_among(own, entry.column, entry.row);
      const diagonal_pair scales{{entry.diagonal, diagonal[entry.column - a.owned_rows().first]}};
      if (differ_beyond_rounding(scales, 0, 1, static_cast<T>(entry.value),
                                 static_cast<T>(mirror))) {
        fail_on_entry<T>(name, entry.row, entry.column, entry.value, mirror);
      }
    }
  });
}

}  // namespace saddle::detail::ranks
