#pragma once

#include <cstddef>
#include <optional>

#include <saddle/core/array_view.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/sparse/block_csr.hpp>

// `find_asymmetry` and `read_entry` for block CSR, with rows and columns that count scalars.
namespace saddle::detail {

/// The first column of a row whose entry its mirror image does not match, or -1.
template <class Matrix>
SADDLE_HOST_DEVICE size_type first_unmatched_column(const Matrix& a, size_type row) {
  const int rows = a.extent().rows;
  const int columns = a.extent().columns;
  const auto offsets = a.pattern().row_offsets();
  for (size_type slot = offsets[row / rows]; slot < offsets[row / rows + 1]; ++slot) {
    for (int k = 0; k < columns; ++k) {
      const size_type column = size_type{a.pattern().columns()[slot]} * columns + k;
      if (differ_beyond_rounding(a, row, column, a.block(slot)[row % rows * columns + k],
                                 a.value_at(column, row))) {
        return column;
      }
    }
  }
  return -1;
}

template <class Matrix>
struct unmatched_entry_of_row {
  Matrix a;

  SADDLE_HOST_DEVICE asymmetry operator()(size_type row) const {
    const size_type column = detail::first_unmatched_column(a, row);
    return {column < 0 ? a.row_count() : row, column};
  }
};

struct earlier_asymmetry {
  SADDLE_HOST_DEVICE asymmetry operator()(asymmetry a, asymmetry b) const {
    return b.row < a.row ? b : a;
  }
};

inline constexpr size_type block_symmetry_workspace_bytes = 2 * reduce_workspace_bytes<asymmetry>;

/// Takes a search for each entry, and waits.
template <class Executor, real_scalar T, class Space, class Index, class Offset>
std::optional<asymmetry> find_asymmetry(const Executor& exec,
                                        block_csr_view<const T, Space, Index, Offset> a,
                                        array_view<std::byte, Space> workspace) {
  const asymmetry first =
      reduce_within(exec, workspace, a.row_count(), asymmetry{a.row_count(), -1},
                    unmatched_entry_of_row<decltype(a)>{a}, earlier_asymmetry{});
  return first.column < 0 ? std::nullopt : std::optional{first};
}

template <class Matrix>
struct one_entry {
  Matrix a;
  size_type row;
  size_type column;

  SADDLE_HOST_DEVICE double operator()(size_type /*only*/) const { return a.value_at(row, column); }
};

/// One entry, for a message. Allocates and waits.
template <class Executor, class T, class Space, class Index, class Offset>
double read_entry(const Executor& exec, const block_csr_view<T, Space, Index, Offset>& a,
                  size_type row, size_type column) {
  using matrix = block_csr_view<T, Space, Index, Offset>;
  return saddle::reduce(exec, 1, 0.0, one_entry<matrix>{a, row, column}, combine::sum{});
}

/// Allocates and waits.
template <class Executor, real_scalar T, class Space, class Index, class Offset>
void require_symmetric(const Executor& exec, block_csr_view<const T, Space, Index, Offset> a,
                       const char* call, const char* remedy) {
  auto workspace = make_buffer<std::byte>(exec, block_symmetry_workspace_bytes);
  if (const auto at = detail::find_asymmetry(exec, a, view(workspace))) {
    detail::fail_on_asymmetry(exec, a, *at, call, "the matrix", remedy);
  }
}

}  // namespace saddle::detail
