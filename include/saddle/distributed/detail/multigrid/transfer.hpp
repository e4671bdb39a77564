#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/distributed/detail/multigrid/ghost_rows.hpp>
#include <saddle/distributed/detail/multigrid/node_list.hpp>
#include <saddle/distributed/detail/multigrid/rank_rows.hpp>
#include <saddle/distributed/detail/multigrid/shared_nodes.hpp>
#include <saddle/multigrid/detail/shared/level.hpp>
#include <saddle/multigrid/detail/shared/scaling.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/shared/row_product/phases.hpp>
#include <saddle/sparse/product.hpp>

// What a rank stores of a level, and between two of them. All ranks call what takes an executor
// together.
namespace saddle::detail::amg {

template <memory_space Space>
struct rank_level : level<Space, int, int> {
  shared_nodes<Space> nodes;

  /// The first of the owned nodes' `width` values each.
  [[nodiscard]] size_type first_owned(int width) const { return nodes.owned().first_local * width; }
};

template <memory_space Space>
class rank_transfer {
 public:
  using matrix = block_csr_matrix<double, Space>;
  using matrix_view = block_csr_view<const double, Space>;
  using scaled_view = block_csr_view<const float, Space>;

  /// Forms the coarse matrix from the owned `rows` of P, and gives its pattern too. Nothing if that
  /// or A P has over `most_blocks` on all ranks together. Allocates and waits.
  template <class Executor>
  static std::optional<std::pair<rank_transfer, level_pattern<Space>>> make(
      const Executor& exec, matrix_view a, const shared_nodes<Space>& nodes, const matrix& p,
      const owned_nodes& rows, const node_list<Space>& columns, const node_owners& fine,
      const node_owners& coarse, size_type most_blocks) {
    rank_transfer made;
    auto wide_p = with_ghost_rows(exec, nodes, p, rows, columns);
    made.own_ap_ = pattern_of_product(exec, a.pattern(), wide_p.matrix.pattern(), across_call);
    if (nodes.total(made.own_ap_.entry_count()) > most_blocks) {
      return std::nullopt;
    }
    auto r = transposed_across(exec, p, rows, columns, fine, coarse);
    auto wide_ap = extend_pattern(exec, r.shared_columns, made.own_ap_.pattern(), nodes.owned(),
                                  wide_p.columns);
    auto rap = pattern_of_product(exec, r.matrix.pattern(), wide_ap.pattern.pattern(), across_call);
    if (nodes.total(rap.entry_count()) > most_blocks) {
      return std::nullopt;
    }
    auto pattern =
        squared(exec, rank_rows<Space>{rap.pattern(), r.rows, wide_ap.columns.numbers()});
    made.coarse_ = unset_matrix(exec, std::move(rap), {p.extent().columns, p.extent().columns});
    made.p_ = std::move(wide_p.matrix);
    made.p_columns_ = share_nodes(exec, coarse, wide_p.columns);
    made.r_ = std::move(r.matrix);
    made.r_columns_ = std::move(r.shared_columns);
    made.ap_ = unset_matrix(exec, std::move(wide_ap.pattern), p.extent());
    made.ap_entries_ = std::move(wide_ap.entries);
    made.magnitudes_ = {exec, made.r_.row_count()};
    made.scaled_p_ = {exec, made.p_.values().size()};
    made.scaled_r_ = {exec, made.r_.values().size()};
    made.refresh_coarse_matrix(exec, a);
    return {{std::move(made), std::move(pattern)}};
  }

  [[nodiscard]] array_view<const double, Space> coarse_values() const { return coarse_.values(); }

  /// Of the owned coarse unknowns, once `restrict_magnitudes` has run.
  [[nodiscard]] array_view<const double, Space> magnitudes() const { return view(magnitudes_); }

  /// It has the rows of the fine level's ghosts too, which saves a cycle one exchange.
  [[nodiscard]] scaled_view prolongator() const {
    return {p_.pattern(), p_.extent(), view(scaled_p_)};
  }
  [[nodiscard]] scaled_view restriction() const {
    return {r_.pattern(), r_.extent(), view(scaled_r_)};
  }
  [[nodiscard]] const shared_nodes<Space>& prolongator_columns() const { return p_columns_; }
  [[nodiscard]] const shared_nodes<Space>& restriction_columns() const { return r_columns_; }

  /// The doubles of scratch that `restrict_magnitudes` and `scale` need.
  [[nodiscard]] size_type scratch_size() const {
    return larger(p_.column_count() * p_.extent().columns, r_.column_count() * r_.extent().columns);
  }

  [[nodiscard]] std::size_t bytes() const {
    return matrix_bytes(p_) + matrix_bytes(r_) + matrix_bytes(ap_) + matrix_bytes(coarse_) +
           own_ap_.bytes() + p_columns_.bytes() + r_columns_.bytes() + ap_entries_.bytes() +
           magnitudes_.bytes() + scaled_p_.bytes() + scaled_r_.bytes();
  }

  /// Sends only the values of A P's ghost rows.
  template <class Executor>
  void refresh_coarse_matrix(const Executor& exec, matrix_view a) {
    const int size = ap_.extent().size();
    const owned_nodes& own = ap_entries_.owned();
    const block_csr_view<double, Space> own_rows{
        own_ap_.pattern(), ap_.extent(),
        ap_.values().subview(own.first_local * size, own.count * size)};
    saddle::refresh_product(exec, a, reading(p_), own_rows);
    ap_entries_.share(exec, ap_.values().data(), size);
    saddle::refresh_product(exec, reading(r_), reading(ap_), view(coarse_));
  }

  template <class Executor>
  void restrict_magnitudes(const Executor& exec, const rank_level<Space>& fine, double* scratch) {
    const int n = r_.extent().columns;
    r_columns_.spread(exec, fine.diagonal.magnitudes.data() + fine.first_owned(n), n, scratch);
    amg::restrict_magnitudes(exec, reading(r_), scratch, magnitudes_.data());
  }

  /// Scales P and R to fit both levels. `inverse_roots` are those of the owned coarse nodes.
  template <class Executor>
  void scale(const Executor& exec, const rank_level<Space>& fine, const double* inverse_roots,
             double* scratch) {
    const auto [n, m] = p_.extent();
    const double* const roots = fine.diagonal.roots.data();
    p_columns_.spread(exec, inverse_roots, m * m, scratch);
    scale_blocks(exec, roots, reading(p_), scratch, scaled_p_.data());
    r_columns_.spread(exec, roots + fine.first_owned(n * n), n * n, scratch);
    scale_blocks(exec, inverse_roots, reading(r_), scratch, scaled_r_.data());
  }

 private:
  /// One type of view, so that each product is compiled once.
  static matrix_view reading(const matrix& a) { return view(a); }

  template <class Executor>
  static matrix unset_matrix(const Executor& exec, owned_pattern<Space, int, int>&& pattern,
                             block_extent extent) {
    auto values = make_buffer<double>(exec, pattern.entry_count() * extent.size());
    return {std::move(pattern), extent, std::move(values)};
  }

  matrix p_;  // with a row for each node of the fine level
  shared_nodes<Space> p_columns_;
  matrix r_;  // with the owned rows
  shared_nodes<Space> r_columns_;
  matrix ap_;  // with a row for each column of R
  shared_entries<Space> ap_entries_;
  owned_pattern<Space, int, int> own_ap_;  // the owned part of `ap_`, in P's columns
  matrix coarse_;
  buffer<double, Space> magnitudes_;
  buffer<float, Space> scaled_p_;
  buffer<float, Space> scaled_r_;
};

}  // namespace saddle::detail::amg
