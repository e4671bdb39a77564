#pragma once

#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/solver/detail/shared/solve_team.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/blocks/block_terms.hpp>

namespace saddle::detail {

template <class Operator, class T, class Space>
inline constexpr bool is_csr_of = false;

template <class U, class T, class Space, class Index, class Offset>
inline constexpr bool is_csr_of<csr_view<U, Space, Index, Offset>, T, Space> = readable_as<U, T>;

template <class Operator, class T, class Space>
inline constexpr bool is_block_csr_of = false;

template <class U, class T, class Space, class Index, class Offset>
inline constexpr bool is_block_csr_of<block_csr_view<U, Space, Index, Offset>, T, Space> =
    widens_to<U, T>;

/// A view that `spmv` multiplies by vectors of `T`.
template <class Operator, class T, class Space>
concept stored_matrix = is_csr_of<std::remove_cvref_t<Operator>, T, Space> ||
                        is_block_csr_of<std::remove_cvref_t<Operator>, T, Space>;

/// An `mpi::matrix` of `T`, which this module cannot name.
template <class Operator, class T, class Space>
concept distributed_matrix = names_ranks<Operator> && requires(Operator& op) {
  { op.owned_block() } -> stored_matrix<T, Space>;
};

/// The matrix, read-only, on a pattern that may have gained a fingerprint.
template <class U, class Space, class Index, class Offset>
csr_view<const U, Space, Index, Offset> on_pattern(csr_view<U, Space, Index, Offset> a,
                                                   csr_pattern<Space, Index, Offset> pattern) {
  return {pattern, a.values()};
}

template <class U, class Space, class Index, class Offset>
block_csr_view<const U, Space, Index, Offset> on_pattern(
    block_csr_view<U, Space, Index, Offset> a, csr_pattern<Space, Index, Offset> pattern) {
  return {pattern, a.extent(), a.values()};
}

}  // namespace saddle::detail
